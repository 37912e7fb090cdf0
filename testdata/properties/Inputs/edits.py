"""Makes random edits of real functions. Whatever `rewright opt` writes, LLVM's verifier must accept.

Usage: edits.py OPT DIRECTORY SEED COUNT
"""

import random
import re
import subprocess
import sys
from pathlib import Path


def words(text):
    return text.split()


FLAGS = words("""nsw nuw exact disjoint nneg samesign inbounds nusw fast nnan reassoc volatile atomic weak tail musttail notail
    inalloca swifterror fastcc coldcc swifttailcc x86_stdcallcc nounwind noreturn convergent speculatable builtin
    strictfp readnone readonly cleanup align !range !prof !tbaa !dbg""")
OF_VALUES = words("""noundef nonnull noalias nocapture readonly writeonly readnone signext zeroext inreg returned nest
    swiftself swifterror swiftasync immarg writable dead_on_unwind allocptr allocalign nofree byval sret""")
OF_FUNCTIONS = words("""internal private weak linkonce_odr available_externally common appending external hidden protected
    dso_local dllexport unnamed_addr comdat naked noinline alwaysinline optnone minsize optsize optdebug cold hot
    readnone argmemonly convergent strictfp jumptable speculatable fastcc tailcc amdgpu_kernel x86_intrcc personality
    presplitcoroutine uwtable !dbg""")
SETTINGS = [
    ("align", "1"),
    ("align", "4096"),
    ("predicate", '"ult"'),
    ("predicate", '"oeq"'),
    ("ordering", '"acquire"'),
    ("ordering", '"unordered"'),
    ("syncscope", '"singlethread"'),
    ("memory", '"argmem: read"'),
    ("allocsize", '"0"'),
]
VALUE_SETTINGS = [
    ("align", "8"),
    ("dereferenceable", "4"),
    ("range", '"i32 0, 4"'),
    ("byval", "`i64`"),
    ("sret", "`i64`"),
    ("nofpclass", '"nan"'),
    ("captures", '"address"'),
    ("initializes", '"(0, 4)"'),
]


def toggle(rng, words, target):
    word = rng.choice(words)
    return f'remove "{word}" from {target}' if rng.random() < 0.3 else f'add "{word}" to {target}'


def setting(rng, settings, target, field="attribute"):
    key, value = rng.choice(settings)
    return f'set {target}.{field}("{key}") = {value}'


def random_edit(rng):
    """A condition and an edit. `a` and `b` are instructions, `u` and `v` operands of `a`, and `w` one of `b`."""
    return rng.choice(
        [
            ("true", toggle(rng, FLAGS, "a")),
            ("a.is_call", toggle(rng, FLAGS, "a")),
            ("true", setting(rng, SETTINGS, "a")),
            ("u.argument is some _", toggle(rng, OF_VALUES, "u")),
            ("u.argument is some _", setting(rng, VALUE_SETTINGS, "u")),
            ("a.is_call", setting(rng, VALUE_SETTINGS, "a", "result_attribute")),
            ("u.value is p: Param", toggle(rng, OF_VALUES, "p")),
            ("u.value is p: Param", setting(rng, VALUE_SETTINGS, "p")),
            ("true", toggle(rng, OF_FUNCTIONS, "function")),
            ("u.value is g: Global", toggle(rng, OF_FUNCTIONS, "g")),
            ("u != v", "set u.value = v.value set v.value = u.value"),
            ("u.value.type == w.value.type", "set u.value = w.value"),
            ("u.value.type == b.type", "set u.value = b"),
            ("u.value is not Block", "set u.value = poison(u.value.type)"),
            ("u.value is Block", "set u.value = b.block"),
            ("a.users.is_empty", "erase a"),
            ("a.type != `void`", "replace a with poison(a.type)"),
            ("a != b and a.type == b.type", "replace a with b"),
            ("a != b and a.opcode == b.opcode", "merge a into b"),
            ("a != b", "move a before b"),
            ("a != b", "move a after b speculate a"),
            ("true", "insert before b copy of a"),
            ("true", "insert after b.block.last! copy of [a.block]"),
            ("true", "cut before a"),
            ("true", "set a.location = b.location"),
        ]
    )


def random_rules(rng, name):
    condition, edit = random_edit(rng)
    n = [rng.randrange(10**6) for _ in range(6)]
    return f"""dialect llvm
fn near(n: Int) -> [Inst] = [function.insts[(n + k) % function.insts.count] for k in 0 .. min(function.insts.count, 40)]
fn operand(inst: Inst, n: Int) -> Use? = inst.operand_uses.get(n % max(inst.operand_uses.count, 1))
fn fits(a: Inst, b: Inst) -> Bool =
  operand(a, {n[2]}) is some u and operand(a, {n[3]}) is some v and operand(b, {n[4]}) is some w and {condition}
rule random {{
  when function.name == "{name}"
  let (a, b) = first((x, y) for x in near({n[0]}) and y in near({n[1]}) and fits(x, y))
  when operand(a, {n[2]}) is some u and operand(a, {n[3]}) is some v and operand(b, {n[4]}) is some w and {condition}
  {edit}
}}
"""


def main():
    opt, directory, seed, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])

    def complaint(text):
        command = [opt, "-passes=verify", "-disable-output"]
        done = subprocess.run(command, input=text, capture_output=True, check=False)
        # Invalid debug information gets only a warning.
        return done.stderr.decode() if done.returncode or b"invalid debug info" in done.stderr else None

    names = {path: re.findall(rb"^define [^@]*@([\w.]+)\(", path.read_bytes(), re.MULTILINE) for path in directory.rglob("*.ll")}
    paths = sorted(path for path in names if names[path])
    rng, is_valid, written, failures = random.Random(seed), {}, 0, 0
    for _ in range(count):
        path = rng.choice(paths)
        rules = random_rules(rng, rng.choice(names[path]).decode())
        Path("random.rules").write_text(rules)
        done = subprocess.run(["rewright", "opt", "-p", "./random.rules", path], capture_output=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"{path}: status {done.returncode}\n{rules}{done.stderr.decode()}")
        if done.returncode or done.stdout == path.read_bytes():
            continue
        written += 1
        fault = complaint(done.stdout)
        if fault and path not in is_valid:
            is_valid[path] = not complaint(path.read_bytes())
        if fault and is_valid[path]:
            failures += 1
            print(f"INVALID {path}\n{rules}{fault}")
    print(f"{written} of {count} edits were written, and {failures} are invalid")
    sys.exit(failures > 0 or written < count // 5)


main()
