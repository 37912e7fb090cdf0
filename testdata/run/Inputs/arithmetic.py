"""Prints a program that prints the bits of many arithmetic results. Usage: arithmetic.py SEED"""

import random
import struct
import sys

rng = random.Random(int(sys.argv[1]))
FLOATS = {"half": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}
lines, declarations = [], set()


def emit(text):
    lines.append(f"  %v{len(lines)} = {text}")
    return f"%v{len(lines) - 1}"


def show(bits, value):
    wide = emit(f"zext i{bits} {value} to i256")
    for shift in range(0, bits, 64):
        limb = emit(f"trunc i256 {emit(f'lshr i256 {wide}, {shift}')} to i64")
        emit(f"call i32 (ptr, ...) @printf(ptr @format, i32 {len(lines)}, i64 {limb})")


def intrinsic(result, name, *arguments):
    declarations.add(f"declare {result} @llvm.{name}({', '.join(ty for ty, _ in arguments)})")
    return emit(f"call {result} @llvm.{name}({', '.join(f'{ty} {value}' for ty, value in arguments)})")


def integer(bits):
    edge = rng.choice([0, 0, 1 << (bits - 1), 1 << rng.randrange(bits), rng.getrandbits(bits)])
    return (edge + rng.randint(-2, 2)) % (1 << bits)


def integers(bits):
    ty, a, b = f"i{bits}", integer(bits), integer(bits)
    for op in ("add", "sub", "mul", "and", "or", "xor"):
        show(bits, emit(f"{op} {ty} {a}, {b}"))
    for op in ("shl", "lshr", "ashr"):
        show(bits, emit(f"{op} {ty} {a}, {b % bits}"))
    for op in ("udiv", "urem", "sdiv", "srem") if b not in (0, (1 << bits) - 1) else ():
        show(bits, emit(f"{op} {ty} {a}, {b}"))
    for predicate in ("eq", "ne", "ult", "uge", "sgt", "sle"):
        show(1, emit(f"icmp {predicate} {ty} {a}, {b}"))
    show(201, emit(f"sext {ty} {a} to i201"))
    for name in ("smax", "umin", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"):
        show(bits, intrinsic(ty, f"{name}.{ty}", (ty, a), (ty, b)))
    for name in ("ctlz", "cttz", "abs"):
        show(bits, intrinsic(ty, f"{name}.{ty}", (ty, a), ("i1", "false")))
    for name in ("ctpop", "bitreverse") + (("bswap",) if bits % 16 == 0 else ()):
        show(bits, intrinsic(ty, f"{name}.{ty}", (ty, a)))
    for name in ("fshl", "fshr"):
        show(bits, intrinsic(ty, f"{name}.{ty}", (ty, a), (ty, b), (ty, integer(bits))))
    # The overflow bits are the conditions under which `nsw` and `nuw` give poison.
    for name in ("sadd", "uadd", "ssub", "usub", "smul", "umul"):
        pair = intrinsic(f"{{{ty}, i1}}", f"{name}.with.overflow.{ty}", (ty, a), (ty, b))
        show(1, emit(f"extractvalue {{{ty}, i1}} {pair}, 1"))


def number(ty):
    value = rng.choice([rng.uniform(-200, 200), rng.randint(1, 9) / 2])
    literal = "0x" + struct.pack(">d", value).hex()
    return literal if ty == "double" else emit(f"{'fptrunc' if FLOATS[ty] < 64 else 'fpext'} double {literal} to {ty}")


def floats(ty):
    bits, a, b = FLOATS[ty], number(ty), number(ty)
    results = [emit(f"{op} {ty} {a}, {b}") for op in ("fadd", "fsub", "fmul", "fdiv")]
    results += [emit(f"fneg {ty} {a}"), emit(f"sitofp i15 {integer(15)} to {ty}"), emit(f"uitofp i64 {integer(64)} to {ty}")]
    for result in results:
        show(bits, emit(f"bitcast {ty} {result} to i{bits}"))
    for predicate in ("oeq", "olt", "uge", "une", "ord"):
        show(1, emit(f"fcmp {predicate} {ty} {a}, {b}"))
    show(9, emit(f"fptosi {ty} {a} to i9"))


for width in (1, 7, 8, 32, 33, 64, 65, 128, 200) * 3:
    integers(width)
for name in list(FLOATS) * 3:
    floats(name)
print('@format = constant [8 x i8] c"%d %lx\\0A\\00"', "declare i32 @printf(ptr, ...)", *sorted(declarations), sep="\n")
print("define i32 @main() {", *lines, "  ret i32 0", "}", sep="\n")
