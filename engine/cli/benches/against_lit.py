#!/usr/bin/env python3
"""Times `rewright test` against LLVM's lit on the same tests, and times `--watch`. Run it on an idle machine.

Tests that need a feature or start a shell are excluded: external programs take the same time under any runner.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[3]
TESTS = ROOT / "testdata"
REWRIGHT = Path(os.environ.get("REWRIGHT", ROOT / "target/release/rewright")).resolve()
LIT_CONFIG = """
import lit.formats
config.name = "suite"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".mir", ".wat", ".wast", ".rules", ".test"]
config.test_source_root = {root!r}
config.environment["PATH"] = {path!r} + config.environment["PATH"]
config.substitutions += [("%{{passes}}", {root!r} + "/../passes"), ("%{{root}}", {root!r})]
"""


def list_passing_tests(command: list[str], prefix: str) -> list[str]:
    output = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    return re.findall(rf"^PASS: {re.escape(prefix)}(\S+)", output, re.MULTILINE)


def measure_wall_time(command: list[str], site: Path) -> float:
    for scratch in list(site.rglob("Output")):
        shutil.rmtree(scratch)
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def exclude_tests(pattern: bytes, names: list[str]) -> list[str]:
    return [name for name in names if not re.search(pattern, (TESTS / name).read_bytes())]


def compare_with_lit(llvm: str, site: Path) -> None:
    (site / "lit.cfg").write_text(LIT_CONFIG.format(root=str(TESTS), path=f"{REWRIGHT.parent}:{llvm}:"))

    def make_rewright_command(names: list[str]) -> list[str]:
        return [str(REWRIGHT), "test", *(str(TESTS / name) for name in names)]

    def make_lit_command(names: list[str]) -> list[str]:
        return [f"{llvm}/lit", *(str(site / name) for name in names)]

    listed = subprocess.run([*make_rewright_command([""]), "--show-tests"], capture_output=True, text=True, check=True).stdout
    names = exclude_tests(rb"REQUIRES:|sh -c", [str(Path(path).relative_to(TESTS)) for path in listed.splitlines()])
    names = sorted(list_passing_tests(make_lit_command(list_passing_tests([*make_rewright_command(names), "-v"], f"{TESTS}/")), "suite :: "))
    pass_tests = [name for name in names if name.startswith("passes/")]
    print("| tests that pass under both | number | `rewright test` s | lit s | times as fast |\n|---|---|---|---|---|")
    for title, chosen in [
        ("of the passes, without `verify`", exclude_tests(rb"rewright verify", pass_tests)),
        ("of the passes", pass_tests),
        ("all", names),
    ]:
        pairs = [(measure_wall_time(make_rewright_command(chosen), site), measure_wall_time(make_lit_command(chosen), site)) for _ in range(5)]
        fast, slow = map(median, zip(*pairs))
        print(f"| {title} | {len(chosen)} | {fast:.3f} | {slow:.2f} | {slow / fast:.1f} |", flush=True)


def copy_with_tests(name: str, directory: Path) -> Path:
    """Copies a shipped pass, and its FileCheck tests pointed at the copy."""
    directory.mkdir()
    for test in (TESTS / "passes" / name).iterdir():
        text = re.sub(r".*RUN:.*rewright verify.*", "", test.read_text())
        if "FileCheck" in text:
            (directory / test.name).write_text(text.replace(f"-p {name}", f"-p %S/{name}.rules"))
    return Path(shutil.copy(ROOT / f"passes/{name}.rules", directory))


def measure_watch_latency(rules: Path) -> float:
    """Returns the median time from saving a semantic change of `rules` to the last verdict."""
    command = [str(REWRIGHT), "test", "--watch", "."]
    with subprocess.Popen(command, cwd=rules.parent, stdout=subprocess.PIPE, text=True) as watcher:

        def await_verdicts() -> None:
            for line in watcher.stdout or []:
                if line.startswith("FAIL"):
                    break
                if line.startswith("Watching"):
                    return
            raise SystemExit(f"the tests of {rules.name} do not pass")

        try:
            await_verdicts()
            original, delays = rules.read_text(), []
            for number in range(11):
                time.sleep(0.2)
                start = time.perf_counter()
                rules.write_text(f"{original}\nfn edit() -> Int = {number}\n")
                await_verdicts()
                delays.append(time.perf_counter() - start)
        finally:
            watcher.terminate()
    return median(delays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="/usr/lib/llvm-22/bin", help="the directory with lit and FileCheck")
    llvm = parser.parse_args().llvm
    if "REWRIGHT" not in os.environ:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as site:
        compare_with_lit(llvm, Path(site))
        print("\n| `--watch` on | ms from saving to the verdict |\n|---|---|")
        for name in ("mem2reg", "heap2stack", "emscripten-ehsjlj"):
            print(f"| `{name}` | {measure_watch_latency(copy_with_tests(name, Path(site, name))) * 1000:.0f} |", flush=True)


if __name__ == "__main__":
    main()
