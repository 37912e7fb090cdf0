"""Gives random directives and inputs to two FileChecks, and fails where their verdicts differ.

Usage: compare.py SCRATCH_FILE LLVM_FILECHECK FIRST_SEED END_SEED
"""

import random
import subprocess
import sys

ATOMS = ["a", "a", "b", "1", " ", ".", "[ab]", "[^a]", "[a-c1]", "[[:space:]]", r"\."]
OPERANDS = ["N", "N", "M", "1", "2", "-3", "0x10", "010", "@LINE"]
FORMATS = ["", "", "%u,", "%d,", "%x,", "%X,", "%#x,", "%.2u,", "%.3d,"]
SUFFIXES = ["", "", "", "-LABEL", "-NOT", "-DAG", "-DAG", "-NEXT", "-SAME", "-COUNT-2", "{LITERAL}"]
PATTERNS = ["a", "b", "1", "a", "b", "1", "[[#N:]]", "[[#N]]", "[[V:.]]", "[[V]]", "{{a*}}"]
FLAGS = ["-enable-var-scope", "-DV=a", "-D#N=1", "--implicit-check-not=2", "--match-full-lines",
         "--strict-whitespace", "--ignore-case", "--allow-deprecated-dag-overlap"]


def regex(dice, depth=0):
    def atom():
        if depth < 2 and dice.random() < 0.25:
            return f"({regex(dice, depth + 1)}|{regex(dice, depth + 1)})"
        return dice.choice(ATOMS)

    return "".join(atom() + dice.choice(["", "", "*", "+", "?", "{1,2}b"]) for _ in range(dice.randint(1, 2)))


def expression(dice, depth=0):
    if depth == 2 or dice.random() < 0.5:
        return dice.choice(OPERANDS)
    form = dice.choice(["{}+{}", "({} - {})", "mul({}, {})", "div({},{})", "min({},{})", "max({},{})"])
    return form.format(expression(dice, depth + 1), expression(dice, depth + 1))


def captures(dice):
    later = dice.choice(["CHECK-SAME: {{^}}a", "CHECK: [[X]]", "CHECK-NOT: [[Y]]"])
    checks = f"CHECK: [[X:{regex(dice)}]]{dice.choice(['', '', '[[X]]'])}[[Y:{regex(dice)}]]\n{later}\n"
    return checks, "".join(dice.choices("aaabb1 \n.", k=60)), []


def numbers(dice):
    spellings = ["%d", "%x", "%X", "0x%x", "%02d", "%03d"]
    text = " ".join(dice.choice(spellings) % dice.randint(-4, 20) for _ in range(100))
    checks = f"CHECK: [[#{dice.choice(FORMATS)}M:]]\nCHECK: [[#{dice.choice(FORMATS)}{expression(dice)}]]\n"
    return checks, text, ["-D#N=4"]


def directives(dice):
    lines = [" ".join(dice.choices("ab12", k=dice.randint(0, 3))) for _ in range(14)]
    checks = "".join(f"CHECK{dice.choice(SUFFIXES)}: {dice.choice(PATTERNS)}\n" for _ in range(3))
    return checks, dice.choice(["\n", "\r\n"]).join(lines), [flag for flag in FLAGS if dice.random() < 0.2]


def main(scratch, llvm, first, end):
    verdicts = set()
    for seed in range(int(first), int(end)):
        kind = [captures, numbers, directives][seed % 3]
        checks, text, flags = kind(random.Random(seed))
        with open(scratch, "w") as file:
            file.write(checks)
        ours, theirs = (
            subprocess.run([*program, scratch, *flags], input=text.encode(), capture_output=True, check=False).returncode
            for program in (["rewright", "filecheck"], [llvm]))
        # LLVM crashes on some back-references.
        if ours != theirs and theirs >= 0:
            sys.exit(f"seed {seed}: status {ours}, but LLVM's is {theirs}, for {flags} {checks!r} on {text!r}")
        verdicts.add((kind, ours == 0))
    if len(verdicts) < 6:
        sys.exit("some kind of case always passed or always failed")


main(*sys.argv[1:])
