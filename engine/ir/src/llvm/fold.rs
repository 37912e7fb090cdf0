//! Constant folding of instructions, and the operands that commute.

use super::context::LlvmContext;
use super::semantics::{Attribute, Intrinsic, Opcode, Predicate};
use super::shape;
use crate::arith::{self, Flags, Operation, Scalar};
use crate::{Attr, Const, ConstKind, Function, Inst, InstData, Type};

/// Returns the indices of the two operands of `inst` that commute. `inst` may be part of a pattern.
pub(super) fn find_commuting_operands(inst: &InstData) -> Option<(usize, usize)> {
    let first = if Opcode::of(inst).is_some_and(Opcode::is_commutative)
        || Predicate::of(inst.attrs).is_some_and(Predicate::is_equality)
    {
        0
    } else if Intrinsic::of(inst)?.is_commutative() {
        1
    } else {
        return None;
    };
    (first + 1 < inst.operands.len()).then_some((first, first + 1))
}

/// Returns the result of `inst` on the constant `operands`, or `None` if it cannot be folded.
pub(super) fn fold_instruction(
    context: &LlvmContext,
    function: &Function,
    inst: Inst,
    operands: &[Const],
) -> Option<Const> {
    let data = &function[inst];
    if data.opcode == Opcode::BitCast {
        return fold_bitcast(*operands.first()?, data.ty);
    }
    let operation = match Intrinsic::of(data) {
        Some(intrinsic) => Operation::from_intrinsic(intrinsic)?,
        None => Operation::from_opcode(Opcode::of(data)?, data.attrs)?,
    };
    // In such a function, a floating-point result can depend on the environment. That of a math function
    // depends on the target's library.
    let header = context.inline_groups(function.attrs);
    let is_strict = header.has(Attribute::StrictFp) || header.list().iter().any(Attr::is_denormal_mode);
    let mut types = operands.iter().map(|operand| operand.ty()).chain([data.ty]);
    let has_floats = types.any(|ty| matches!(Scalar::of(shape::get_scalar_type(ty)), Some(Scalar::Float(_))));
    if has_floats && is_strict || matches!(operation, Operation::Math(_)) {
        return None;
    }
    // A violated flag such as `nsw` permits poison, and any value refines poison. LLVM folds to the result
    // without flags, and programs with a signed overflow depend on that.
    Some(arith::fold(operation, Flags::empty(), operands, data.ty)?.ok()?.canonicalize())
}

fn fold_bitcast(constant: Const, ty: Type) -> Option<Const> {
    match (constant.kind(), Scalar::of(ty)?) {
        (&ConstKind::Float(bits), Scalar::Int(_)) => Some(Const::big_int(ty, &bits.into())),
        (&ConstKind::Int(bits), Scalar::Float(_)) => Some(Const::new(ty, ConstKind::Float(bits))),
        _ => None,
    }
}
