"""Runs random pairs of shipped passes on random modules. `-p a,b` must give what `-p a | -p b` gives.

Usage: pairs.py DIRECTORY SEED COUNT
"""

import difflib
import random
import re
import subprocess
import sys
from pathlib import Path


def opt(passes, text):
    """Nothing if a pass rejects the module."""
    done = subprocess.run(["rewright", "opt", "-p", passes], input=text, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{passes}: status {done.returncode}\n{done.stderr.decode()}")
    return None if done.returncode else done.stdout


def main():
    directory, seed, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    listing = subprocess.run(["rewright", "passes"], capture_output=True, text=True, check=True).stdout
    passes = re.findall(r"^(\S+) +llvm ", listing, re.MULTILINE)
    paths = sorted(directory.rglob("*.ll"))
    rng, telling, failures = random.Random(seed), 0, 0
    for _ in range(count):
        path = rng.choice(paths)
        text = path.read_bytes()
        # Only a first pass that changes the module can show anything, and a pass changes its own tests.
        first = path.parent.name if path.parent.name in passes and rng.random() < 0.7 else rng.choice(passes)
        between = opt(first, text)
        if between in (None, text):
            continue
        # Likewise, a second pass shows most if it changes what the first left.
        for second in rng.sample(passes, 5):
            piped = opt(second, between)
            if piped not in (None, between):
                telling += 1
                break
        together = opt(f"{first},{second}", text)
        if piped != together:
            failures += 1
            lines = [(out or b"rejected").decode(errors="replace").splitlines() for out in (piped, together)]
            print(f"DIFFERENT {path} -p {first},{second}", *difflib.unified_diff(*lines, lineterm=""), sep="\n")
    print(f"both passes changed the module in {telling} of {count} pairs, and {failures} differ")
    sys.exit(failures > 0 or telling < count // 10)


main()
