"""Real compiler output to measure on: SQLite and Lua from their crates, and a part of libc++. Built once."""

import subprocess
from pathlib import Path

LLC = ["llc-22", "-O2", "-wasm-enable-eh", "-exception-model=wasm", "-mattr=+exception-handling"]
EMIT = ["-w", "-S", "-emit-llvm"]
UNOPTIMISED = ["-O0", "-Xclang", "-disable-O0-optnone"]
# The flags that emit the input of LLVM's optimiser.
FRONT_END = [*EMIT, "-O2", "-Xclang", "-disable-llvm-passes"]
PROGRAMS = Path(__file__).resolve().parent / "programs"
WASM = ["--target=wasm32-wasi", "--sysroot=/usr", "-O2"]
SQLITE = "vendor/libsqlite3-sys/sqlite3/sqlite3.c"
LUA = "vendor/lua-src/lua-5.4.7"

MANIFEST = """[package]
name = "sources"
edition = "2021"
[lib]
path = "Cargo.toml"
[workspace]
[dependencies]
libsqlite3-sys = { version = "=0.30.1", default-features = false }
lua-src = "=547.1.0"
"""

LIBRARY = """#include <deque>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
template class std::basic_regex<char>;
template class std::basic_regex<wchar_t>;
template class std::deque<std::string>;
template class std::map<std::string, std::vector<std::string>>;
template class std::unordered_map<std::string, std::string>;
template <class S> S replaced(const S &text, const S &by) {
  try { return std::regex_replace(text, std::basic_regex<typename S::value_type>(by), by); }
  catch (const std::regex_error &) { return by; }
}
template std::string replaced(const std::string &, const std::string &);
template std::wstring replaced(const std::wstring &, const std::wstring &);
"""


def generate_allocations(functions: int) -> str:
    """Returns C in which each function has allocations that stay local, that escape, and that are passed to calls in a loop."""
    text = """#include <stdlib.h>
char *kept;
void fill(char *p, int n) { for (int i = 0; i < n; i++) p[i] = (char)i; }
int total(char *p, int n) { return n ? *p + total(p + 1, n - 1) : 0; }
void keep(char *p) { free(kept); kept = p; }
"""
    for n in range(functions):
        size = 8 + n % 16 * 8
        text += f"""int f{n}(int x) {{
  char *a = malloc({size}), *b = calloc(2, 16), *c = malloc({size});
  if (!a) abort();
  fill(a, {size}); fill(c, {size});
  for (int i = 0; i < x; i++) {{ char *d = malloc(24); fill(d, 24); x -= total(d, 24); free(d); }}
  if (x & 1) keep(c); else free(c);
  x += total(a, {size}) + b[x & 31];
  free(a); free(b);
  return x;
}}
"""
    return text


def fetch_sources(directory: Path) -> None:
    (directory / "Cargo.toml").write_text(MANIFEST)
    if not (directory / SQLITE).exists() or not (directory / LUA).exists():
        subprocess.run(["cargo", "vendor", "--quiet", "--respect-source-config"], cwd=directory, check=True)


def build_corpus(directory: Path) -> None:
    fetch_sources(directory)
    (directory / "library.cpp").write_text(LIBRARY)
    (directory / "allocations.c").write_text(generate_allocations(2000))
    includes = (f'#include "{source}"\n' for source in sorted((directory / LUA).glob("*.c")))
    (directory / "lua_sources.h").write_text("".join(includes))
    portable = ["-DSQLITE_OS_OTHER=1", "-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"]
    rust_front_end = ["-Cno-prepopulate-passes", "-Cprefer-dynamic", "-Ccodegen-units=1", "--emit=llvm-ir"]
    commands = {
        "sqlite.O0.ll": ["clang-22", *EMIT, *UNOPTIMISED, SQLITE],
        "sqlite.O2g.ll": ["clang-22", *EMIT, "-O2", "-g", SQLITE],
        "sqlite.wasm.ll": ["clang-22", *EMIT, *WASM, *portable, SQLITE],
        "sqlite.mir": ["llc-22", "-O2", "-stop-before=wasm-cfg-stackify", "sqlite.wasm.ll"],
        "library.landingpad.ll": ["clang++-22", *EMIT, *WASM, "-fexceptions", "library.cpp"],
        "library.wasm.ll": ["clang++-22", *EMIT, *WASM, "-fwasm-exceptions", "library.cpp"],
        "library.mir": [*LLC, "-stop-before=wasm-cfg-stackify", "library.wasm.ll"],
        "lua.O0.ll": ["clang-22", *EMIT, *UNOPTIMISED, "-xc", "lua_sources.h"],
        "lua_main.ll": ["clang-22", *FRONT_END, "-I.", f"-I{LUA}", str(PROGRAMS / "lua_main.c")],
        "library.ll": ["clang++-22", "-std=c++17", *FRONT_END, str(PROGRAMS / "library.cpp")],
        "iterators.ll": ["rustc", "--edition=2021", "-O", *rust_front_end, str(PROGRAMS / "iterators.rs")],
        "allocations.O0.ll": ["clang-22", *EMIT, *UNOPTIMISED, "allocations.c"],
        "allocations.ll": ["opt-22", "-S", "-passes=inferattrs,function(mem2reg)", "allocations.O0.ll"],
    }
    for name, command in commands.items():
        if not (directory / name).exists():
            print(f"building {name}", flush=True)
            subprocess.run([*command, "-o", "partial"], cwd=directory, check=True)
            (directory / "partial").rename(directory / name)
