"""Generators of inputs that each grow in one dimension, for checking that time and memory scale linearly."""

from collections.abc import Iterable


def generate_many_functions(n: int) -> str:
    return "".join(generate_allocas(10, f"f{index}") for index in range(n // 10))


def generate_allocas(n: int, name: str = "f") -> str:
    """One function with `n` diamonds, each with a variable of its own."""
    text = f"define i32 @{name}(i32 %v0) {{\n"
    text += "".join(f"  %s{i} = alloca i32\n" for i in range(n))
    for i in range(n):
        text += f"""  store i32 %v{i}, ptr %s{i}
  %c{i} = icmp slt i32 %v{i}, {i}
  br i1 %c{i}, label %then{i}, label %join{i}
then{i}:
  %l{i} = load i32, ptr %s{i}
  %a{i} = add i32 %l{i}, 1
  store i32 %a{i}, ptr %s{i}
  br label %join{i}
join{i}:
  %v{i + 1} = load i32, ptr %s{i}
"""
    return text + f"  ret i32 %v{n}\n}}\n"


def generate_add_chain(n: int) -> str:
    """Each instruction can be folded only after the one before it."""
    adds = "".join(f"  %v{i + 1} = add i32 %v{i}, {i}\n" for i in range(n))
    return f"define i32 @f() {{\n  %v0 = add i32 1, 1\n{adds}  ret i32 %v{n}\n}}\n"


ALLOCATOR = "declare noalias ptr @malloc(i64)\ndeclare void @free(ptr)\ndeclare void @use(i32) nounwind\n"


def generate_live_allocations(n: int) -> str:
    """All of `n` allocations are live across `n` branches."""
    text = ALLOCATOR + "define void @f(i32 %x) {\n" + "".join(f"  %p{i} = call ptr @malloc(i64 4)\n" for i in range(n))
    for i in range(n):
        text += f"""  %c{i} = icmp eq i32 %x, {i}
  br i1 %c{i}, label %then{i}, label %join{i}
then{i}:
  store i32 %x, ptr %p{i}
  br label %join{i}
join{i}:
"""
    return text + "".join(f"  call void @free(ptr %p{i})\n" for i in range(n)) + "  ret void\n}\n"


def generate_wide_phi(n: int) -> str:
    """Each case of a switch allocates, and one phi merges all the pointers."""
    cases = " ".join(f"i32 {i}, label %case{i}" for i in range(1, n))
    text = ALLOCATOR + f"define void @f(i32 %x) {{\n  switch i32 %x, label %case0 [ {cases} ]\n"
    text += "".join(f"case{i}:\n  %p{i} = call ptr @malloc(i64 4)\n  br label %join\n" for i in range(n))
    entries = ", ".join(f"[ %p{i}, %case{i} ]" for i in range(n))
    return text + f"join:\n  %p = phi ptr {entries}\n  store i32 %x, ptr %p\n  call void @free(ptr %p)\n  ret void\n}}\n"


def generate_call_chain(n: int) -> str:
    """Each function passes a pointer and an unused argument to the next."""
    text = "define internal i32 @f0(ptr %p, i32 %unused) {\n  %v = load i32, ptr %p\n  ret i32 %v\n}\n"
    for i in range(1, n):
        text += f"""define internal i32 @f{i}(ptr %p, i32 %unused) {{
  %v = call i32 @f{i - 1}(ptr %p, i32 %unused)
  %w = mul i32 %v, %v
  ret i32 %w
}}
"""
    return text + f"define i32 @main(ptr %p) {{\n  %v = call i32 @f{n - 1}(ptr %p, i32 0)\n  ret i32 %v\n}}\n"


def generate_many_globals(n: int) -> str:
    """Two chains of variables that point at each other, of which one is dead."""
    links = (f"@g{i} = internal global ptr {f'@g{i - 2}' if i > 1 else 'null'}\n" for i in range(n))
    return "".join(links) + f"define ptr @f() {{\n  ret ptr @g{n - 1}\n}}\n"


def generate_many_loops(n: int) -> str:
    """One function with `n` loops in a row, each of four iterations and with an invariant."""
    text = ALLOCATOR + "define void @f(i32 %x) {\nexit0:\n"
    for i in range(n):
        text += f"""  br label %head{i}
head{i}:
  %i{i} = phi i32 [ 0, %exit{i} ], [ %next{i}, %body{i} ]
  %c{i} = icmp slt i32 %i{i}, 4
  br i1 %c{i}, label %body{i}, label %exit{i + 1}
body{i}:
  %m{i} = mul i32 %x, {i + 2}
  call void @use(i32 %m{i})
  %next{i} = add i32 %i{i}, 1
  br label %head{i}
exit{i + 1}:
"""
    return text + "  ret void\n}\n"


def generate_many_calls(n: int) -> str:
    """One block with `n` calls of a small function, and a store after each."""
    text = """define internal i32 @least(i32 %a, i32 %b) {
  %c = icmp slt i32 %a, %b
  br i1 %c, label %yes, label %no
yes:
  ret i32 %a
no:
  ret i32 %b
}
define void @f(i32 %v0, ptr %p) {
"""
    for i in range(n):
        text += f"""  %v{i + 1} = call i32 @least(i32 %v{i}, i32 {i})
  %q{i} = getelementptr i32, ptr %p, i32 {i // 2}
  store i32 %v{i + 1}, ptr %q{i}
"""
    return text + "  ret void\n}\n"


def generate_rules(n: int) -> str:
    each = (f"rule r{i} {{\n  match i: `add _ ?x, {i}`\n  replace i with x\n}}\n" for i in range(n))
    return "dialect llvm\n" + "".join(each)


def format_machine_function(blocks: Iterable[tuple[str, Iterable[int], str]]) -> str:
    """Each block is its attributes, its successors and its instructions."""
    text = "---\nname: f\nbody: |\n"
    for number, (attributes, successors, code) in enumerate(blocks):
        text += f"  bb.{number}{attributes}:\n    successors: {', '.join(f'%bb.{to}' for to in successors)}\n"
        first = "%0:i32 = ARGUMENT_i32 0, implicit $arguments\n" if number == 0 else ""
        for line in (first + code).splitlines():
            text += f"    {line}\n" if "implicit" in line else f"    {line}, implicit-def $arguments\n"
    return text + "...\n"


RETURN = "RETURN implicit-def $arguments"


def generate_switch(n: int) -> str:
    cases = range(1, n + 1)
    table = "BR_TABLE_I32 %0, " + ", ".join(f"%bb.{case}" for case in cases)
    return format_machine_function([("", cases, table), *(("", [], RETURN) for _ in cases)])


def generate_nested_loops(n: int) -> str:
    depth = n // 2
    headers = [("", [i + 1], "") for i in range(depth + 1)]
    latches = [("", [depth - i, depth + i + 2], f"BR_IF %bb.{depth - i}, %0") for i in range(depth)]
    return format_machine_function([*headers, *latches, ("", [], RETURN)])


def generate_nested_tries(n: int) -> str:
    """Each pad calls something that unwinds to the next."""
    catch = "CATCH_ALL_LEGACY implicit-def $arguments\n"
    calls = [(" (landing-pad)" if i else "", [n, i + 1], f"{catch if i else ''}CALL &g\nBR %bb.{n}") for i in range(n - 1)]
    return format_machine_function([*calls, (" (landing-pad)", [n], catch), ("", [], RETURN)])


def generate_nested_tables(n: int) -> str:
    """In the exnref style. Each pad rethrows to the last, past all the others, and so needs a trampoline."""
    depth = n // 2
    calls = [("", [i + 1 if i + 1 < depth else n + 1, n - 1 - i], "CALL &g") for i in range(depth)]
    calls[-1] = ("", calls[-1][1], f"CALL &g\nBR %bb.{n + 1}")
    pads = [(" (landing-pad)", [n], f"%{i}:exnref = CATCH_ALL_REF implicit-def $arguments\nTHROW_REF %{i}") for i in range(1, depth + 1)]
    last = (" (landing-pad)", [n + 1], "CATCH_ALL implicit-def $arguments")
    calls[0] = ("", [*calls[0][1], n], calls[0][2])
    return format_machine_function([*calls, *pads, last, ("", [], RETURN)])


def generate_nested_finallys(n: int) -> str:
    """`n` nested `finally` blocks, and a return that exits all of them."""
    return "(func $g) (func (param i32)\n" + "try local.get 0 br_if 0\n" * n + "return\n" + "finally call $g end\n" * n + ")\n"
