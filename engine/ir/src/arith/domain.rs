//! The abstract domain over which operations are defined: concrete numbers or SMT terms.

use super::{FloatOp, Format, IntOp, MathFunction, Rounding};

/// Booleans, bit vectors, and IEEE 754 arithmetic on bit vectors.
///
/// Every method is total and ignores poison. The width is passed as `bits`, so a bit vector need not store
/// it. Where a float result is a NaN, any NaN is acceptable, because the definitions replace it.
pub trait Domain {
    type Bool: Clone;
    type Bits: Clone;

    fn bool_constant(&self, value: bool) -> Self::Bool;
    fn not(&self, a: Self::Bool) -> Self::Bool;
    fn and(&self, a: Self::Bool, b: Self::Bool) -> Self::Bool;
    fn or(&self, a: Self::Bool, b: Self::Bool) -> Self::Bool;

    /// Returns `value`, truncated or zero-extended to `bits` bits.
    fn constant(&self, bits: u32, value: u128) -> Self::Bits;
    fn select(&self, condition: Self::Bool, if_true: Self::Bits, if_false: Self::Bits) -> Self::Bits;
    /// Applies `op` with wrapping. A shift by `bits` or more shifts every bit out, and the result of a
    /// division by zero is unspecified.
    fn apply_int_op(&self, op: IntOp, bits: u32, a: &Self::Bits, b: &Self::Bits) -> Self::Bits;
    /// Returns whether `op`, which is `Add`, `Sub` or `Mul`, overflows.
    fn overflows(&self, op: IntOp, is_signed: bool, bits: u32, a: &Self::Bits, b: &Self::Bits) -> Self::Bool;
    fn is_equal(&self, a: &Self::Bits, b: &Self::Bits) -> Self::Bool;
    fn is_less(&self, is_signed: bool, bits: u32, a: &Self::Bits, b: &Self::Bits) -> Self::Bool;
    /// Truncates or extends `a` from `from` bits to `to` bits.
    fn resize(&self, is_signed: bool, from: u32, to: u32, a: &Self::Bits) -> Self::Bits;

    /// Applies `op` and rounds to nearest, which is the default for all the float methods. `Rem` is C's
    /// `fmod`.
    fn apply_float_op(&self, op: FloatOp, format: Format, a: &Self::Bits, b: &Self::Bits) -> Self::Bits;
    fn fused_multiply_add(&self, format: Format, operands: [&Self::Bits; 3]) -> Self::Bits;
    fn square_root(&self, format: Format, a: &Self::Bits) -> Self::Bits;
    /// Rounds `a` to an integral value of the same format.
    fn round(&self, rounding: Rounding, format: Format, a: &Self::Bits) -> Self::Bits;
    /// Returns false if `a` or `b` is a NaN.
    fn is_float_less(&self, format: Format, a: &Self::Bits, b: &Self::Bits) -> Self::Bool;
    fn convert(&self, from: Format, to: Format, a: &Self::Bits) -> Self::Bits;
    /// Rounds `a` toward zero, and also returns whether the result is in range.
    fn float_to_integer(
        &self,
        format: Format,
        is_signed: bool,
        bits: u32,
        a: &Self::Bits,
    ) -> (Self::Bits, Self::Bool);
    fn integer_to_float(&self, is_signed: bool, bits: u32, format: Format, a: &Self::Bits) -> Self::Bits;
    /// Applies `function`, which a solver may leave uninterpreted. An integer operand or result has 32 bits.
    fn apply_math(&self, function: MathFunction, format: Format, operands: &[Self::Bits]) -> Self::Bits;

    /// Returns a fresh nondeterministic Boolean. False selects the result of an x86 processor.
    fn choose_bool(&self, kind: ChoiceKind) -> Self::Bool;
    /// Returns a fresh nondeterministic bit vector.
    fn choose_bits(&self, bits: u32) -> Self::Bits;

    /// Like `select`, but a concrete domain evaluates `yes` only if `condition` is true.
    #[inline(always)]
    fn select_lazy(
        &self,
        condition: Self::Bool,
        if_true: impl FnOnce() -> Self::Bits,
        if_false: Self::Bits,
    ) -> Self::Bits {
        self.select(condition, if_true(), if_false)
    }

    /// Like `select_lazy`, where `nan` is a NaN that replaces another NaN. Later arithmetic cannot
    /// distinguish the result from `number`.
    #[inline(always)]
    fn replace_nan(
        &self,
        _format: Format,
        is_nan: Self::Bool,
        nan: impl FnOnce() -> Self::Bits,
        number: Self::Bits,
    ) -> Self::Bits {
        self.select_lazy(is_nan, nan, number)
    }
}

/// The kind of a nondeterministic choice among the allowed results of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChoiceKind {
    /// The sign of a zero, whether a product is rounded, whether a subnormal number is flushed.
    Result,
    /// The sign and the payload of a NaN.
    Nan,
    /// An error of one unit in the last place, in a function that need not be correctly rounded.
    LastUlp,
    /// All bits of the result are arbitrary.
    Bits,
}

/// An operand or a result. `bits` is unspecified if `poison` is true.
pub struct Value<D: Domain> {
    pub bits: D::Bits,
    pub poison: D::Bool,
}

/// The result of an operation.
pub struct OperationResult<D: Domain> {
    pub bits: D::Bits,
    pub poison: D::Bool,
    /// Whether the behaviour is undefined.
    pub undefined: D::Bool,
}

/// Helper methods that the definitions share.
pub(super) trait DomainExt: Domain + Sized {
    #[inline(always)]
    fn make_defined(&self, bits: Self::Bits) -> OperationResult<Self> {
        self.poison_if(self.bool_constant(false), bits)
    }

    #[inline(always)]
    fn poison_if(&self, poison: Self::Bool, bits: Self::Bits) -> OperationResult<Self> {
        OperationResult { bits, poison, undefined: self.bool_constant(false) }
    }

    /// Returns `test()` if `has_flag`. Otherwise it returns false, and builds no term for `test`.
    #[inline(always)]
    fn and_lazy(&self, has_flag: bool, test: impl FnOnce() -> Self::Bool) -> Self::Bool {
        if has_flag { test() } else { self.bool_constant(false) }
    }

    #[inline(always)]
    fn is_unequal(&self, a: &Self::Bits, b: &Self::Bits) -> Self::Bool {
        self.not(self.is_equal(a, b))
    }

    #[inline(always)]
    fn is_zero(&self, bits: u32, a: &Self::Bits) -> Self::Bool {
        self.is_equal(a, &self.constant(bits, 0))
    }

    #[inline(always)]
    fn is_negative(&self, bits: u32, a: &Self::Bits) -> Self::Bool {
        self.is_less(true, bits, a, &self.constant(bits, 0))
    }

    #[inline(always)]
    fn with_constant(&self, op: IntOp, bits: u32, a: &Self::Bits, b: u128) -> Self::Bits {
        self.apply_int_op(op, bits, a, &self.constant(bits, b))
    }

    #[inline(always)]
    fn all_ones(&self, bits: u32) -> Self::Bits {
        self.with_constant(IntOp::Sub, bits, &self.constant(bits, 0), 1)
    }

    /// Returns the minimum and the maximum integer of `bits` bits.
    #[inline(always)]
    fn get_limits(&self, is_signed: bool, bits: u32) -> (Self::Bits, Self::Bits) {
        let min =
            self.with_constant(IntOp::Shl, bits, &self.constant(bits, is_signed.into()), (bits - 1).into());
        (min.clone(), self.with_constant(IntOp::Sub, bits, &min, 1))
    }

    /// Converts `holds` to an `i1`.
    #[inline(always)]
    fn bool_to_bit(&self, holds: Self::Bool) -> Self::Bits {
        self.select(holds, self.constant(1, 1), self.constant(1, 0))
    }

    /// Returns `default`, or nondeterministically `other` if `is_allowed`.
    fn choose_between(
        &self,
        kind: ChoiceKind,
        is_allowed: Self::Bool,
        default: Self::Bits,
        other: Self::Bits,
    ) -> Self::Bits {
        let has_choice = self.and(is_allowed, self.is_unequal(&default, &other));
        self.select_lazy(
            has_choice,
            || self.select(self.choose_bool(kind), other, default.clone()),
            default.clone(),
        )
    }
}

impl<D: Domain> DomainExt for D {}
