//! The concrete domain: machine words for up to 64 bits, and big integers for any width.

use std::cmp::Ordering;
use std::marker::PhantomData;

use num_bigint::{BigInt, BigUint};
use num_traits::{ToPrimitive, Zero};

use super::{ChoiceKind, Domain, FloatOp, Format, IntOp, MathFunction, Rounding};

/// A [`Domain`] whose values are zero-extended bit patterns. `N` is `u64`, or `BigUint` if any type is wider
/// than 64 bits.
pub struct Numbers<'a, N> {
    chooser: &'a dyn Fn(ChoiceKind) -> u64,
    number: PhantomData<N>,
}

impl<'a, N> Numbers<'a, N> {
    /// Resolves every nondeterministic choice to its first alternative.
    pub const PLAIN: Numbers<'static, N> = Numbers { chooser: &|_| 0, number: PhantomData };

    /// Resolves nondeterministic choices with `chooser`, which is called only if the alternatives differ. It
    /// must return 0 or 1, except for [`ChoiceKind::Bits`].
    #[inline(always)]
    pub fn with_chooser(chooser: &'a dyn Fn(ChoiceKind) -> u64) -> Numbers<'a, N> {
        Numbers { chooser, number: PhantomData }
    }
}

/// The integer arithmetic of [`Domain`], on one representation.
pub trait Number: Clone + Ord {
    fn new(bits: u32, value: u128) -> Self;
    /// Returns the low 128 bits.
    fn low_bits(&self) -> u128;
    fn apply_int_op(&self, op: IntOp, bits: u32, other: &Self) -> Self;
    fn overflows(&self, op: IntOp, is_signed: bool, bits: u32, other: &Self) -> bool;
    fn is_less_signed(&self, bits: u32, other: &Self) -> bool;
    fn resize(&self, is_signed: bool, from: u32, to: u32) -> Self;
}

/// Returns a mask of the low `bits` bits. `bits` must be from 1 to 64.
#[inline(always)]
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

#[inline(always)]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

pub fn to_signed(value: &BigUint, bits: u32) -> BigInt {
    let unsigned = BigInt::from(value.clone());
    if value.bit(u64::from(bits) - 1) { unsigned - (BigInt::from(1) << bits) } else { unsigned }
}

/// Returns the low `bits` bits of `value` in two's complement.
pub fn wrap(value: &BigInt, bits: u32) -> BigUint {
    (value & ((BigInt::from(1) << bits) - 1u8)).into_parts().1
}

impl Number for u64 {
    #[inline(always)]
    fn new(bits: u32, value: u128) -> u64 {
        value as u64 & mask(bits)
    }

    #[inline(always)]
    fn low_bits(&self) -> u128 {
        (*self).into()
    }

    #[inline(always)]
    fn apply_int_op(&self, op: IntOp, bits: u32, &b: &u64) -> u64 {
        let a = *self;
        let signed = |value| sign_extend(value, bits);
        mask(bits)
            & match op {
                IntOp::Add => a.wrapping_add(b),
                IntOp::Sub => a.wrapping_sub(b),
                IntOp::Mul => a.wrapping_mul(b),
                IntOp::UDiv => a.checked_div(b).unwrap_or(0),
                IntOp::SDiv => signed(a).checked_div(signed(b)).unwrap_or(0) as u64,
                IntOp::URem => a.checked_rem(b).unwrap_or(0),
                IntOp::SRem => signed(a).checked_rem(signed(b)).unwrap_or(0) as u64,
                IntOp::Shl => a.unbounded_shl(b.min(64) as u32),
                IntOp::LShr => a.unbounded_shr(b.min(64) as u32),
                IntOp::AShr => (signed(a) >> b.min(63)) as u64,
                IntOp::And => a & b,
                IntOp::Or => a | b,
                IntOp::Xor => a ^ b,
            }
    }

    #[inline(always)]
    fn overflows(&self, op: IntOp, is_signed: bool, bits: u32, &b: &u64) -> bool {
        // With the operands shifted to the top of a word, the 64-bit operation overflows exactly if the
        // narrow one does.
        let a = *self << (64 - bits);
        let shifted_b = b << (64 - bits);
        match (op, is_signed) {
            (IntOp::Add, true) => (a as i64).checked_add(shifted_b as i64).is_none(),
            (IntOp::Add, false) => a.checked_add(shifted_b).is_none(),
            (IntOp::Sub, true) => (a as i64).checked_sub(shifted_b as i64).is_none(),
            (IntOp::Sub, false) => a < shifted_b,
            (_, true) => (a as i64).checked_mul(sign_extend(b, bits)).is_none(),
            (_, false) => a.checked_mul(b).is_none(),
        }
    }

    #[inline(always)]
    fn is_less_signed(&self, bits: u32, &other: &u64) -> bool {
        ((*self << (64 - bits)) as i64) < (other << (64 - bits)) as i64
    }

    #[inline(always)]
    fn resize(&self, is_signed: bool, from: u32, to: u32) -> u64 {
        mask(to) & if is_signed { sign_extend(*self, from) as u64 } else { *self }
    }
}

fn to_big_int(value: &BigUint, is_signed: bool, bits: u32) -> BigInt {
    if is_signed { to_signed(value, bits) } else { value.clone().into() }
}

/// Returns the result of `op` with unbounded precision.
fn compute_exact(op: IntOp, is_signed: bool, bits: u32, a: &BigUint, b: &BigUint) -> BigInt {
    let amount = b.to_u32().unwrap_or(bits).min(bits);
    let a = to_big_int(a, is_signed, bits);
    let b = to_big_int(b, is_signed, bits);
    match op {
        _ if op.is_division() && b.is_zero() => b,
        IntOp::Add => a + b,
        IntOp::Sub => a - b,
        IntOp::Mul => a * b,
        IntOp::UDiv | IntOp::SDiv => a / b,
        IntOp::URem | IntOp::SRem => a % b,
        IntOp::Shl => a << amount,
        IntOp::LShr | IntOp::AShr => a >> amount,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
    }
}

impl Number for BigUint {
    fn new(bits: u32, value: u128) -> BigUint {
        (value & u128::MAX >> 128u32.saturating_sub(bits)).into()
    }

    fn low_bits(&self) -> u128 {
        self.iter_u64_digits().take(2).zip([0, 64]).map(|(digit, shift)| u128::from(digit) << shift).sum()
    }

    fn apply_int_op(&self, op: IntOp, bits: u32, other: &BigUint) -> BigUint {
        wrap(
            &compute_exact(op, matches!(op, IntOp::SDiv | IntOp::SRem | IntOp::AShr), bits, self, other),
            bits,
        )
    }

    fn overflows(&self, op: IntOp, is_signed: bool, bits: u32, other: &BigUint) -> bool {
        let exact = compute_exact(op, is_signed, bits, self, other);
        to_big_int(&wrap(&exact, bits), is_signed, bits) != exact
    }

    fn is_less_signed(&self, bits: u32, other: &BigUint) -> bool {
        to_signed(self, bits) < to_signed(other, bits)
    }

    fn resize(&self, is_signed: bool, from: u32, to: u32) -> BigUint {
        wrap(&to_big_int(self, is_signed, from), to)
    }
}

impl<N: Number> Domain for Numbers<'_, N> {
    type Bool = bool;
    type Bits = N;

    #[inline(always)]
    fn bool_constant(&self, value: bool) -> bool {
        value
    }

    #[inline(always)]
    fn not(&self, a: bool) -> bool {
        !a
    }

    #[inline(always)]
    fn and(&self, a: bool, b: bool) -> bool {
        a & b
    }

    #[inline(always)]
    fn or(&self, a: bool, b: bool) -> bool {
        a | b
    }

    #[inline(always)]
    fn constant(&self, bits: u32, value: u128) -> N {
        N::new(bits, value)
    }

    #[inline(always)]
    fn select(&self, condition: bool, if_true: N, if_false: N) -> N {
        if condition { if_true } else { if_false }
    }

    #[inline(always)]
    fn select_lazy(&self, condition: bool, if_true: impl FnOnce() -> N, if_false: N) -> N {
        if condition { if_true() } else { if_false }
    }

    #[inline(always)]
    fn apply_int_op(&self, op: IntOp, bits: u32, a: &N, b: &N) -> N {
        a.apply_int_op(op, bits, b)
    }

    #[inline(always)]
    fn overflows(&self, op: IntOp, is_signed: bool, bits: u32, a: &N, b: &N) -> bool {
        a.overflows(op, is_signed, bits, b)
    }

    #[inline(always)]
    fn is_equal(&self, a: &N, b: &N) -> bool {
        a == b
    }

    #[inline(always)]
    fn is_less(&self, is_signed: bool, bits: u32, a: &N, b: &N) -> bool {
        if is_signed { a.is_less_signed(bits, b) } else { a < b }
    }

    #[inline(always)]
    fn resize(&self, is_signed: bool, from: u32, to: u32, a: &N) -> N {
        a.resize(is_signed, from, to)
    }

    #[inline(always)]
    fn apply_float_op(&self, op: FloatOp, format: Format, a: &N, b: &N) -> N {
        N::new(format.bits(), op.apply(format, a.low_bits(), b.low_bits()))
    }

    fn fused_multiply_add(&self, format: Format, [a, b, c]: [&N; 3]) -> N {
        N::new(format.bits(), format.fused_multiply_add(a.low_bits(), b.low_bits(), c.low_bits()))
    }

    /// A double has over twice the precision of each narrower format, so rounding twice does no harm.
    fn square_root(&self, format: Format, a: &N) -> N {
        let root = f64::from_bits(format.convert(a.low_bits(), Format::Double) as u64).sqrt();
        N::new(format.bits(), Format::Double.convert(root.to_bits().into(), format))
    }

    fn round(&self, rounding: Rounding, format: Format, a: &N) -> N {
        N::new(format.bits(), format.round(a.low_bits(), rounding))
    }

    #[inline(always)]
    fn is_float_less(&self, format: Format, a: &N, b: &N) -> bool {
        format.compare(a.low_bits(), b.low_bits()) == Some(Ordering::Less)
    }

    fn convert(&self, from: Format, to: Format, a: &N) -> N {
        N::new(to.bits(), from.convert(a.low_bits(), to))
    }

    fn float_to_integer(&self, format: Format, is_signed: bool, bits: u32, a: &N) -> (N, bool) {
        let result = format.truncate_to_integer(a.low_bits(), bits, is_signed);
        (N::new(bits, result.unwrap_or(0)), result.is_ok())
    }

    fn integer_to_float(&self, is_signed: bool, bits: u32, format: Format, a: &N) -> N {
        let shift_amount = if is_signed { 128 - bits } else { 0 };
        N::new(
            format.bits(),
            format
                .convert_integer(((a.low_bits() as i128) << shift_amount >> shift_amount) as u128, is_signed),
        )
    }

    fn apply_math(&self, function: MathFunction, format: Format, operands: &[N]) -> N {
        let result = function.compute(format, operands[0].low_bits(), operands.get(1).map_or(0, N::low_bits));
        N::new(if function == MathFunction::Exponent { 32 } else { format.bits() }, result)
    }

    fn choose_bool(&self, kind: ChoiceKind) -> bool {
        (self.chooser)(kind) != 0
    }

    fn choose_bits(&self, bits: u32) -> N {
        N::new(bits, (self.chooser)(ChoiceKind::Bits) as i64 as u128)
    }
}
