//! Differential tests of the two integer representations, and tests of constant folding.
//! `testdata/run/against-lli.test` compares the operations with LLVM's.

use num_bigint::BigUint;
use rewright_ir::arith::{Flags, Format, Numbers, Operation, Scalar, Undefined, fold, mask};
use rewright_ir::llvm::semantics::{AtomicRmwOperation, Intrinsic, Opcode, Predicate};
use rewright_ir::{Attrs, Const, ConstKind, Type};

const NAMES: &str = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor sadd.sat usub.sat sshl.sat \
    smul.with.overflow usub.with.overflow smax umin scmp fshl fshr ctpop bitreverse nand uinc_wrap udec_wrap";

/// Returns the operation of the opcode, the intrinsic or the `atomicrmw` operation `name`.
fn find_operation(name: &str) -> Operation {
    let operation = match (Opcode::from_name(name), Intrinsic::from_name(name)) {
        (Some(opcode), _) => Operation::from_opcode(opcode, Attrs::EMPTY),
        (_, Some(intrinsic)) => Operation::from_intrinsic(intrinsic),
        _ => AtomicRmwOperation::from_name(name).and_then(Operation::from_atomic_rmw),
    };
    operation.unwrap()
}

/// Returns the boundary values of width `bits`, which for a small width are all its values.
fn generate_boundary_values(bits: u32) -> Vec<u64> {
    let edges = [0, u64::from(bits), 1 << (bits / 2), 1 << (bits - 1)];
    let mut numbers: Vec<_> = edges
        .iter()
        .flat_map(|edge| (-2..3).map(|step| edge.wrapping_add_signed(step) & mask(bits)))
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

fn assert_representations_agree(operation: Operation, bits: u32, operands: [u64; 3]) {
    let shapes = (1..=3).flat_map(|count| [(count, Scalar::Int(bits)), (count, Scalar::Int(1))]);
    let mut shapes = shapes.map(|(count, result)| (vec![Scalar::Int(bits); count], result));
    let (types, result) = shapes.find(|(types, result)| operation.accepts_types(types, *result)).unwrap();
    for flags in [Flags::NSW, Flags::NUW, Flags::EXACT | Flags::DISJOINT | Flags::SAMESIGN] {
        let narrow = operation.apply(&Numbers::<u64>::PLAIN, flags, &types, result, &operands);
        let wide =
            operation.apply(&Numbers::<BigUint>::PLAIN, flags, &types, result, &operands.map(BigUint::from));
        let case = format!("{operation:?} {flags:?} i{bits} {operands:?}");
        assert_eq!(narrow.undefined, wide.undefined, "{case}");
        if !narrow.undefined {
            assert_eq!((narrow.bits.into(), narrow.poison), (wide.bits, wide.poison), "{case}");
        }
    }
}

#[test]
fn machine_words_agree_with_big_integers() {
    let compares = Predicate::INTEGER
        .iter()
        .map(|predicate| Operation::Compare(predicate.to_integer_comparison().unwrap()));
    for operation in NAMES.split_whitespace().map(find_operation).chain(compares) {
        for bits in [1, 2, 3, 8, 31, 64] {
            for (a, b) in generate_boundary_values(bits)
                .into_iter()
                .flat_map(|a| generate_boundary_values(bits).into_iter().map(move |b| (a, b)))
            {
                assert_representations_agree(operation, bits, [a, b, a ^ b]);
            }
        }
    }
}

#[test]
fn signed_i1_represents_zero_and_minus_one() {
    let truncated = |value: f64| Format::Double.truncate_to_integer(value.to_bits().into(), 1, true);
    assert_eq!([0.0, -0.5, 0.5].map(truncated), [Ok(0); 3]);
    assert_eq!([-1.0, -1.5].map(truncated), [Ok(u128::MAX); 2]);
    assert_eq!(
        [1.0, -2.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY].map(truncated),
        [Err(Undefined::Poison); 5]
    );
}

#[test]
fn folds_constants() {
    let int = |value| Const::int(Type::I32, value);
    let poison = Const::new(Type::I32, ConstKind::Poison);
    let double = |value: f64| Const::new(Type::F64, ConstKind::Float(value.to_bits().into()));
    let folded =
        |name, flags, operands: &[Const]| fold(find_operation(name), flags, operands, operands[0].ty());
    assert_eq!(folded("sdiv", Flags::empty(), &[int(-7), int(2)]), Some(Ok(int(-3))));
    assert_eq!(folded("sdiv", Flags::EXACT, &[int(-7), int(2)]), Some(Ok(poison)));
    assert_eq!(folded("urem", Flags::empty(), &[int(1), int(0)]), Some(Err(Undefined::DivisionByZero)));
    assert_eq!(folded("sdiv", Flags::empty(), &[poison, int(-1)]), Some(Err(Undefined::DivisionOverflow)));
    assert_eq!(folded("bswap", Flags::empty(), &[int(0x0102_0304)]), Some(Ok(int(0x0403_0201))));
    assert_eq!(folded("minimum", Flags::empty(), &[double(0.0), double(-0.0)]), Some(Ok(double(-0.0))));
    assert_eq!(folded("fadd", Flags::empty(), &[int(1), int(2)]), None);
}
