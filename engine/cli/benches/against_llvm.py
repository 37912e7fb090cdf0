#!/usr/bin/env python3
"""Measures rewright against LLVM 22 in one run. Run it on an idle machine.

It needs clang-22, opt-22, llc-22, lli-22, valgrind, LLVM 22's headers and libc++ for wasm32-wasi. Figures are medians.
"""

import argparse
import os
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import corpus
import generators

ROOT = Path(__file__).resolve().parents[3]
WORK_DIRECTORY = ROOT / "target/benchmark"
REWRIGHT = os.environ.get("REWRIGHT", str(ROOT / "target/release/rewright"))
OPT = ["opt-22", "-S"]
FIVE_PASSES = "mem2reg,constfold,cse,licm,dce"


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure_cost(command: list[str], expected_status: int = 0, measure_memory: bool = True) -> Cost:
    """Runs `command` once. Measuring its peak memory adds a millisecond or two."""
    # A child inherits its parent's peak memory, so a small process, `time`, starts the command.
    time_wrapper = ["/usr/bin/time", "-q", "-f", "%M", "-o", "peak"] if measure_memory else []
    started = time.perf_counter()
    process = subprocess.Popen([*time_wrapper, *command], cwd=WORK_DIRECTORY, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    if os.waitstatus_to_exitcode(status) != expected_status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, int((WORK_DIRECTORY / "peak").read_text()) / 1024 if measure_memory else 0)


def measure_pair(first: list[str], second: list[str], runs: int = 5, measure_memory: bool = True) -> tuple[Cost, Cost]:
    """Returns the median cost of each command. Their runs alternate, so that drift in machine speed affects both alike."""
    rounds = [[astuple(measure_cost(command, measure_memory=measure_memory)) for command in (first, second)] for _ in range(runs)]
    a, b = (Cost(*map(median, zip(*samples))) for samples in zip(*rounds))
    return a, b


def make_opt_command(passes: str, file: str, *options: str) -> list[str]:
    return [REWRIGHT, "opt", "-p", passes, file, "-o", f"ours{Path(file).suffix}", *options]


def print_header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def benchmark_jobs() -> None:
    emscripten = ["-wasm-lower-em-ehsjlj", "-enable-emscripten-sjlj", "-enable-emscripten-cxx-exceptions"]
    five = "-passes=mem2reg,instsimplify,early-cse,loop-mssa(licm),adce"
    print_header("job", "CPU s", "LLVM", "times as fast", "wall s", "LLVM", "MB", "LLVM")
    for name, file, passes, peer in [
        ("read and check", "sqlite.O0.ll", "", ["opt-22", "-disable-output"]),
        ("heap2stack, nothing to do", "sqlite.O2g.ll", "heap2stack", OPT),
        ("heap2stack, many allocations", "allocations.ll", "heap2stack", [*OPT, "-passes=attributor"]),
        ("mem2reg", "sqlite.O0.ll", "mem2reg", [*OPT, "-passes=mem2reg"]),
        ("five passes", "sqlite.O0.ll", FIVE_PASSES, [*OPT, five]),
        ("emscripten-ehsjlj", "library.landingpad.ll", "emscripten-ehsjlj", [*OPT, *emscripten]),
        ("wasm-cfg-stackify", "library.mir", "wasm-cfg-stackify", [*corpus.LLC, "-run-pass=wasm-cfg-stackify"]),
        ("O1 on Lua", "lua_main.ll", "O1", [*OPT, "-O1"]),
        ("O1 on C++", "library.ll", "O1", [*OPT, "-O1"]),
    ]:
        if passes:
            a, b = measure_pair(make_opt_command(passes, file), [*peer, file, "-o", "theirs"])
        else:
            a, b = measure_pair([REWRIGHT, "check", file], [*peer, file])
        times = (f"{a.cpu:.2f}", f"{b.cpu:.2f}", f"{b.cpu / a.cpu:.1f}", f"{a.wall:.2f}", f"{b.wall:.2f}")
        print_row(name, *times, f"{a.megabytes:.0f}", f"{b.megabytes:.0f}")


def sum_reported_times(command: list[str], line: str) -> float:
    """The sum of the seconds on the lines of a timing report that match."""

    def measure_once() -> float:
        report = subprocess.run(command, cwd=WORK_DIRECTORY, capture_output=True, text=True, check=True).stderr
        return sum(map(float, re.findall(line, report, re.MULTILINE)))

    return median(measure_once() for _ in range(3))


def benchmark_pass_time() -> None:
    print_header("time inside the pass, on SQLite", "s", "LLVM with its analyses", "ratio")
    stackify = "WebAssembly CFG Stackify|MachineDominator Tree.*|Machine Natural Loop.*|WebAssembly Exception Info.*"
    for passes, file, peer, names in [
        ("mem2reg", "sqlite.O0.ll", [*OPT, "-passes=mem2reg"], "PromotePass|DominatorTreeAnalysis|AssumptionAnalysis"),
        ("wasm-cfg-stackify", "sqlite.mir", ["llc-22", "-O2", "-run-pass=wasm-cfg-stackify"], stackify + "|Machine Dominance Fr.*"),
    ]:
        a = sum_reported_times(make_opt_command(passes, file, "--time-passes", "-j1"), r"^ *([\d.]+)  pass ")
        b = sum_reported_times([*peer, "-time-passes", file, "-o", "theirs"], rf"([\d.]+) \( *[\d.]+%\)  +(?:{names})$")
        print_row(passes, f"{a:.3f}", f"{b:.3f}", f"{a / b:.1f}")


def benchmark_miscellaneous() -> None:
    print_header("job", "result")
    (WORK_DIRECTORY / "tiny.ll").write_text(generators.generate_add_chain(7))
    a, b = measure_pair(make_opt_command("O1", "tiny.ll"), [*OPT, "-O1", "tiny.ll", "-o", "theirs"], runs=51, measure_memory=False)
    print_row("start-up, `O1` on ten lines", f"{a.wall * 1000:.1f} ms; opt {b.wall * 1000:.1f} ms")

    five = [REWRIGHT, "opt", "-p", FIVE_PASSES, "sqlite.O0.ll"]
    one, two = measure_pair([*five, "-j1", "-o", "j1.ll"], [*five, "-j2", "-o", "j2.ll"])
    same = "identical" if (WORK_DIRECTORY / "j1.ll").read_bytes() == (WORK_DIRECTORY / "j2.ll").read_bytes() else "DIFFERENT"
    print_row("five passes on SQLite, two threads", f"{one.wall / two.wall:.2f} times one thread, {same} output")

    program = ROOT / "testdata/run/Inputs/benchmark.c"
    for level in ("-O0", "-O1"):
        subprocess.run(["clang-22", *corpus.EMIT, level, program, "-o", "program.ll"], cwd=WORK_DIRECTORY, check=True)
        answer = subprocess.run(["lli-22", "program.ll"], cwd=WORK_DIRECTORY, check=False).returncode
        a = measure_cost([REWRIGHT, "run", "program.ll"], answer)
        b = measure_cost(["lli-22", "-force-interpreter", "program.ll"], answer)
        print_row(f"interpreting `benchmark.c` at `{level}`, all checks on", f"{a.cpu:.2f} s; lli {b.cpu:.2f} s")

    warm = ["cargo", "run", "--quiet", "--release", "-p", "rewright-driver", "--example", "warm_edit", "--"]
    edited = subprocess.run([*warm, FIVE_PASSES, WORK_DIRECTORY / "sqlite.O0.ll"], cwd=ROOT, capture_output=True, text=True, check=True)
    print_row("five passes on SQLite, one function edited", edited.stdout.strip())


def profile_module(module: str) -> tuple[str, int, int]:
    """Compiles and runs `module`. Returns its output, its executed instruction count and its code size in bytes."""

    def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=WORK_DIRECTORY, capture_output=True, text=True, check=True)

    rust = Path(run("rustc", "--print=target-libdir").stdout.strip())
    run("llc-22", "-O2", "-relocation-model=pic", "-filetype=obj", module, "-o", "program.o")
    run("clang++-22", "program.o", "-Wl,--as-needed", *rust.glob("libstd-*.so"), f"-Wl,-rpath,{rust}", "-o", "program")
    done = run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", "./program")
    (count,) = re.findall(r"Collected : (\d+)", done.stderr)
    return done.stdout, int(count), int(run("size", "program.o").stdout.splitlines()[1].split()[0])


def benchmark_optimiser() -> None:
    print_header("program", "instructions executed, as times those after `opt -O1`", "size of the code")
    for file in ("lua_main.ll", "library.ll", "iterators.ll"):
        measure_cost(make_opt_command("O1", file))
        measure_cost([*OPT, "-O1", file, "-o", "theirs.ll"])
        a, b = profile_module("ours.ll"), profile_module("theirs.ll")
        if a[0] != b[0]:
            raise SystemExit(f"{file} prints something else after O1")
        print_row(file, f"{a[1] / b[1]:.2f}", f"{a[2] / b[2]:.2f}")


def benchmark_builds() -> None:
    corpus.fetch_sources(WORK_DIRECTORY)
    subprocess.run([REWRIGHT, "plugin", "clang-22"], check=True, stdout=subprocess.DEVNULL)
    sources = sorted((WORK_DIRECTORY / corpus.LUA).glob("*.c"))
    print_header("build", "CPU s", "with `wrap -p heap2stack`", "more")
    # File by file, since a machine's speed drifts within one whole build.
    commands = [["clang-22", "-w", "-O2", "-c", str(source), "-o", "lua.o"] for source in sources]
    pairs = [measure_pair(plain, [REWRIGHT, "wrap", "-p", "heap2stack", *plain], 3, measure_memory=False) for plain in commands]
    a, b = (sum(one.cpu for one in side) for side in zip(*pairs))
    print_row(f"Lua's {len(sources)} files at `-O2`", f"{a:.1f}", f"{b:.1f}", f"{b / a - 1:.0%}")


def benchmark_scaling() -> None:
    print_header("ten times the input", "sizes", "CPU s", "times the time", "times the memory")
    (WORK_DIRECTORY / "tiny.ll").write_text(generators.generate_add_chain(7))
    cases: list[tuple[str, Callable[[int], str], int, str, str]] = [
        ("more functions, five passes", generators.generate_many_functions, 10_000, "grown.ll", FIVE_PASSES),
        ("one huge function, five passes", generators.generate_allocas, 4_000, "grown.ll", FIVE_PASSES),
        ("a longer chain, five passes", generators.generate_add_chain, 20_000, "grown.ll", FIVE_PASSES),
        ("many live blocks, heap2stack", generators.generate_live_allocations, 2_000, "grown.ll", "heap2stack"),
        ("many live blocks, leak-check", generators.generate_live_allocations, 2_000, "grown.ll", "leak-check"),
        ("one wide phi, heap2stack", generators.generate_wide_phi, 2_000, "grown.ll", "heap2stack"),
        ("one wide phi, leak-check", generators.generate_wide_phi, 2_000, "grown.ll", "leak-check"),
        ("many globals, globaldce", generators.generate_many_globals, 10_000, "grown.ll", "globaldce"),
        ("a deep call chain, O1", generators.generate_call_chain, 400, "grown.ll", "O1"),
        ("many slots, O1", generators.generate_allocas, 2_000, "grown.ll", "O1"),
        ("many loops, O1", generators.generate_many_loops, 500, "grown.ll", "O1"),
        ("many calls, O1", generators.generate_many_calls, 1_000, "grown.ll", "O1"),
        ("more rules", generators.generate_rules, 1_000, "grown.rules", "grown.rules"),
        ("one switch, stackify", generators.generate_switch, 4_000, "grown.mir", "wasm-cfg-stackify"),
        ("nested tries, stackify", generators.generate_nested_tries, 4_000, "grown.mir", "wasm-cfg-stackify"),
        ("nested tables, stackify", generators.generate_nested_tables, 4_000, "grown.mir", "wasm-cfg-stackify"),
        ("nested finallys", generators.generate_nested_finallys, 4_000, "grown.wat", "wasm-finally"),
        ("nested loops, stackify", generators.generate_nested_loops, 4_000, "grown.mir", "wasm-cfg-stackify"),
    ]
    for name, generate, size, file, passes in cases:
        commands = []
        for count in (size, size * 10):
            grown = f"{count}.{file}"
            (WORK_DIRECTORY / grown).write_text(generate(count))
            commands.append(make_opt_command(grown, "tiny.ll", "-j1") if file == passes else make_opt_command(passes, grown, "-j1"))
        a, b = measure_pair(commands[0], commands[1])
        ratios = (f"{b.cpu / a.cpu:.1f}", f"{b.megabytes / a.megabytes:.1f}")
        print_row(name, f"{size:,} and {size * 10:,}", f"{a.cpu:.3f} and {b.cpu:.3f}", *ratios)


def benchmark_search() -> None:
    tutorial = ROOT / "book/examples/tutorial"
    print_header("search", "wall s", "result")
    functions = 20_000
    for name, subject in [
        ("fuzz a peephole pass", ["-p", str(tutorial / "halve.rules")]),
        ("fuzz `constfold`", ["-p", "constfold"]),
        ("fuzz `opt -passes=dce`", ["--tool", "opt-22 -S -passes=dce"]),
    ]:
        wall = measure_cost([REWRIGHT, "fuzz", *subject, "--runs", str(functions)]).wall
        print_row(name, f"{wall:.1f}", f"{functions / wall:,.0f} functions a second")
    wrong = str(tutorial / "first/halve.rules")
    wall = measure_cost([REWRIGHT, "reduce", "-p", wrong, "lua.O0.ll", "-o", "reduced.ll"]).wall
    before, after = (len((WORK_DIRECTORY / file).read_text().splitlines()) for file in ("lua.O0.ll", "reduced.ll"))
    print_row("reduce a wrong division in Lua", f"{wall:.1f}", f"from {before:,} lines to {after}")


def main() -> None:
    parts = {
        "jobs": benchmark_jobs,
        "inside": benchmark_pass_time,
        "others": benchmark_miscellaneous,
        "optimiser": benchmark_optimiser,
        "builds": benchmark_builds,
        "scaling": benchmark_scaling,
        "search": benchmark_search,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    only = parser.parse_args().only
    if "REWRIGHT" not in os.environ:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    if only not in ("builds", "scaling"):
        corpus.build_corpus(WORK_DIRECTORY)
    for name, part in parts.items():
        if only in (None, name):
            part()


if __name__ == "__main__":
    main()
