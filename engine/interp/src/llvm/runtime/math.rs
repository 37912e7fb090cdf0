//! `math.h`. A function computes what the intrinsic of its name does, and sets `errno` as glibc's would.

use num_bigint::BigUint;
use rewright_ir::arith::{Flags, FloatOp, Format, MathFunction, Number, Operation, Rounding, Scalar};
use rewright_ir::llvm::semantics::{Intrinsic, LibraryFunction as F};

use super::{Call, NativeFunction, NativeResult};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::Exec;
use crate::llvm::value::{self, Reg};

const DOMAIN_ERROR: u64 = 33;
pub(super) const RANGE_ERROR: u64 = 34;

/// Returns the operation that the `math.h` function `function` computes, or `None` if it is not modelled.
fn get_operation(function: F) -> Option<Operation> {
    match function {
        F::Fmod => Some(Operation::Float(FloatOp::Rem)),
        F::Scalbn => Some(Operation::Math(MathFunction::Ldexp)),
        F::Frexp => Some(Operation::Math(MathFunction::Fraction)),
        F::Modf => Some(Operation::Round(Rounding::TowardZero)),
        F::Fmin => Operation::from_intrinsic(Intrinsic::Minnum),
        F::Fmax => Operation::from_intrinsic(Intrinsic::Maxnum),
        F::Fminimum => Operation::from_intrinsic(Intrinsic::Minimum),
        F::Fmaximum => Operation::from_intrinsic(Intrinsic::Maximum),
        F::FminimumNum => Operation::from_intrinsic(Intrinsic::Minimumnum),
        F::FmaximumNum => Operation::from_intrinsic(Intrinsic::Maximumnum),
        // `llvm.abs` has an operand that C's `abs` lacks.
        F::Abs => None,
        _ => match Intrinsic::from_name(function.name()) {
            Some(intrinsic) => Operation::from_intrinsic(intrinsic),
            None => MathFunction::from_name(function.name()).map(Operation::Math),
        },
    }
}

pub(super) fn find_model(function: F) -> Option<NativeFunction> {
    get_operation(function).map(|_| call_math_function as NativeFunction)
}

fn call_math_function(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let Some(function) = m.get_library_function(call) else { return Ok(NativeResult::Declined) };
    let Some(operation) = get_operation(function) else { return Ok(NativeResult::Declined) };
    let count = if matches!(function, F::Frexp | F::Modf) { 1 } else { usize::MAX };
    let types: Option<Vec<_>> =
        call.site.arguments.iter().take(count).map(|argument| Scalar::of(argument.ty)).collect();
    let (Some(types), Some(result)) = (types, Scalar::of(call.site.result.ty)) else {
        return Ok(NativeResult::Declined);
    };
    let (Some(&Scalar::Float(format)), true) = (types.first(), operation.accepts_types(&types, result))
    else {
        return Ok(NativeResult::Declined);
    };
    if let Some(undef_value) =
        value::propagate_undef((0..types.len()).flat_map(|index| call.get_registers(index)).copied())
    {
        return Ok(NativeResult::Values(vec![undef_value; 2]));
    }
    let number = |index| {
        call.get_registers(index).iter().rev().fold(0, |number, limb| number << 64 | u128::from(limb.bits))
    };
    let operands: Vec<u128> = (0..types.len()).map(number).collect();
    // C allows `fmin` and `fmax` to return either zero.
    let flags =
        call.site.flags | if matches!(function, F::Fmin | F::Fmax) { Flags::NSZ } else { Flags::empty() };
    let wide: Vec<BigUint> = operands.iter().map(|&operand| operand.into()).collect();
    let (value, is_poison, _) = m.apply_operation(operation, flags, &types, result, &wide);
    let mut value = m.apply_fast_math_choice(operation, flags, (&types, result), &wide, value).low_bits();
    match function {
        F::Frexp => {
            m.store(call.get_argument(1), 4, 0, Reg::new(format.split_exponent(operands[0]).1 as u32 as u64))?
        }
        F::Modf => {
            for (offset, limb) in
                [0, 8].into_iter().zip(split_limbs(value)).take(format.bits().div_ceil(64) as usize)
            {
                m.store(
                    call.get_argument(1).add_offset(offset),
                    (format.bits() / 8 - offset as u32).min(8),
                    0,
                    limb,
                )?;
            }
            let fraction =
                if format.is_infinite(value) { 0 } else { FloatOp::Sub.apply(format, operands[0], value) };
            value = fraction & !format.sign_bit() | operands[0] & format.sign_bit();
        }
        _ => {
            if let Some(error) = get_errno(function, operation, format, &operands, value) {
                m.set_errno(error)?;
            }
        }
    }
    Ok(NativeResult::Values(if is_poison { vec![Reg::POISON; 2] } else { split_limbs(value).into() }))
}

fn split_limbs(number: u128) -> [Reg; 2] {
    [Reg::new(number as u64), Reg::new((number >> 64) as u64)]
}

fn get_errno(
    function: F,
    operation: Operation,
    format: Format,
    operands: &[u128],
    result: u128,
) -> Option<u64> {
    let floats = match operation {
        Operation::Math(math) => &operands[..math.float_operand_count()],
        Operation::SquareRoot | Operation::Float(_) => operands,
        _ => return None,
    };
    let is_zero = |number: u128| number & !format.sign_bit() == 0;
    let may_underflow = matches!(function, F::Exp | F::Exp2 | F::Exp10 | F::Pow | F::Ldexp | F::Scalbn)
        && !is_zero(floats[0]);
    if floats.iter().any(|&operand| format.is_nan(operand)) {
        None
    } else if format.is_nan(result) {
        Some(DOMAIN_ERROR)
    } else {
        let is_outside = format.is_infinite(result) || may_underflow && is_zero(result);
        (is_outside && !floats.iter().any(|&operand| format.is_infinite(operand))).then_some(RANGE_ERROR)
    }
}
