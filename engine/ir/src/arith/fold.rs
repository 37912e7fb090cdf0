//! The constant folder.

use num_bigint::BigUint;

use super::{Flags, Number, Numbers, Operation, Scalar, Undefined, Value};
use crate::{Const, ConstKind, Type, TypeKind};

/// Applies `operation` to constants and returns a constant of type `ty`, which may be `poison`. Vectors are
/// folded by element.
///
/// Returns `None` if an operand is neither a number nor poison, or if the operation is not defined on the
/// types. An error means undefined behaviour. Where several results are allowed, it returns the one that
/// `run` computes.
pub fn fold(
    operation: Operation,
    flags: Flags,
    operands: &[Const],
    ty: Type,
) -> Option<Result<Const, Undefined>> {
    let TypeKind::Vector { len, element, scalable: false } = *ty.kind() else {
        return fold_scalars(operation, flags, operands, ty);
    };
    let lane = |index| {
        let operands =
            operands.iter().map(|&operand| get_lane(operand, index)).collect::<Option<Vec<_>>>()?;
        fold_scalars(operation, flags, &operands, element)
    };
    let lanes: Result<Box<[Const]>, Undefined> = (0..len as usize).map(lane).collect::<Option<_>>()?;
    Some(lanes.map(|lanes| Const::new(ty, ConstKind::Aggregate(lanes))))
}

/// Returns element `index` of `operand`. A scalar is treated as a splat.
fn get_lane(operand: Const, index: usize) -> Option<Const> {
    let TypeKind::Vector { element, .. } = *operand.ty().kind() else { return Some(operand) };
    match operand.kind() {
        ConstKind::Aggregate(lanes) => lanes.get(index).copied(),
        ConstKind::Splat(lane) => Some(*lane),
        ConstKind::Zero => Some(Const::zero(element)),
        ConstKind::Poison => Some(Const::new(element, ConstKind::Poison)),
        _ => None,
    }
}

fn fold_scalars(
    operation: Operation,
    flags: Flags,
    operands: &[Const],
    ty: Type,
) -> Option<Result<Const, Undefined>> {
    let types = operands.iter().map(|operand| Scalar::of(operand.ty())).collect::<Option<Vec<_>>>()?;
    let result = Scalar::of(ty).filter(|&result| operation.accepts_types(&types, result))?;
    let value = |operand: &Const| match operand.kind() {
        &ConstKind::Int(bits) | &ConstKind::Float(bits) => Some(Value { bits: bits.into(), poison: false }),
        ConstKind::WideInt(bits) => Some(Value { bits: bits.clone(), poison: false }),
        ConstKind::Poison => Some(Value { bits: BigUint::ZERO, poison: true }),
        _ => None,
    };
    let values = operands.iter().map(value).collect::<Option<Vec<_>>>()?;
    let outcome = operation.evaluate(&Numbers::<BigUint>::PLAIN, flags, &types, result, &values);
    Some(match result {
        _ if outcome.undefined && values[1].bits == BigUint::ZERO => Err(Undefined::DivisionByZero),
        _ if outcome.undefined => Err(Undefined::DivisionOverflow),
        _ if outcome.poison => Ok(Const::new(ty, ConstKind::Poison)),
        Scalar::Int(_) => Ok(Const::big_int(ty, &outcome.bits.into())),
        Scalar::Float(_) => Ok(Const::new(ty, ConstKind::Float(outcome.bits.low_bits()))),
    })
}
