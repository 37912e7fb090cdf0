//! The definitions of the operations on integers.

use super::domain::DomainExt;
use super::{Comparison, Domain, Flags, OperationResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

use IntOp::*;

impl IntOp {
    #[inline]
    pub fn is_division(self) -> bool {
        matches!(self, UDiv | SDiv | URem | SRem)
    }

    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Shl | LShr | AShr)
    }

    /// Applies the operation. Each arm passes a constant `IntOp`, so that a concrete domain does not dispatch
    /// on it again.
    #[inline(always)]
    pub fn apply<D: Domain>(
        self,
        d: &D,
        flags: Flags,
        bits: u32,
        a: &D::Bits,
        b: &D::Bits,
    ) -> OperationResult<D> {
        match self {
            Add => apply_wrapping(d, Add, flags, bits, a, b),
            Sub => apply_wrapping(d, Sub, flags, bits, a, b),
            Mul => apply_wrapping(d, Mul, flags, bits, a, b),
            UDiv | SDiv | URem | SRem => apply_division(d, self, flags, bits, a, b),
            Shl => apply_shift(d, Shl, flags, bits, a, b),
            LShr => apply_shift(d, LShr, flags, bits, a, b),
            AShr => apply_shift(d, AShr, flags, bits, a, b),
            And => d.make_defined(d.apply_int_op(And, bits, a, b)),
            Or => {
                let overlap = || d.not(d.is_zero(bits, &d.apply_int_op(And, bits, a, b)));
                d.poison_if(
                    d.and_lazy(flags.contains(Flags::DISJOINT), overlap),
                    d.apply_int_op(Or, bits, a, b),
                )
            }
            Xor => d.make_defined(d.apply_int_op(Xor, bits, a, b)),
        }
    }
}

#[inline(always)]
fn apply_wrapping<D: Domain>(
    d: &D,
    op: IntOp,
    flags: Flags,
    bits: u32,
    a: &D::Bits,
    b: &D::Bits,
) -> OperationResult<D> {
    let signed =
        if flags.contains(Flags::NSW) { d.overflows(op, true, bits, a, b) } else { d.bool_constant(false) };
    let unsigned =
        if flags.contains(Flags::NUW) { d.overflows(op, false, bits, a, b) } else { d.bool_constant(false) };
    d.poison_if(d.or(signed, unsigned), d.apply_int_op(op, bits, a, b))
}

#[inline]
fn apply_division<D: Domain>(
    d: &D,
    op: IntOp,
    flags: Flags,
    bits: u32,
    a: &D::Bits,
    b: &D::Bits,
) -> OperationResult<D> {
    let is_signed = matches!(op, SDiv | SRem);
    let overflows = d.and_lazy(is_signed, || {
        d.and(d.is_equal(a, &d.get_limits(true, bits).0), d.is_equal(b, &d.all_ones(bits)))
    });
    let has_remainder =
        || d.not(d.is_zero(bits, &d.apply_int_op(if is_signed { SRem } else { URem }, bits, a, b)));
    OperationResult {
        bits: d.apply_int_op(op, bits, a, b),
        poison: d.and_lazy(flags.contains(Flags::EXACT) && matches!(op, UDiv | SDiv), has_remainder),
        undefined: d.or(d.is_zero(bits, b), overflows),
    }
}

#[inline(always)]
fn apply_shift<D: Domain>(
    d: &D,
    op: IntOp,
    flags: Flags,
    bits: u32,
    a: &D::Bits,
    b: &D::Bits,
) -> OperationResult<D> {
    let result = d.apply_int_op(op, bits, a, b);
    let loses_bits = |flag, inverse| {
        d.and_lazy(flags.contains(flag), || d.is_unequal(&d.apply_int_op(inverse, bits, &result, b), a))
    };
    let violates_flag = match op {
        Shl => d.or(loses_bits(Flags::NUW, LShr), loses_bits(Flags::NSW, AShr)),
        _ => loses_bits(Flags::EXACT, Shl),
    };
    d.poison_if(d.or(d.not(d.is_less(false, bits, b, &d.constant(bits, bits.into()))), violates_flag), result)
}

impl Comparison {
    /// Computes `icmp`.
    #[inline(always)]
    pub fn apply<D: Domain>(
        self,
        d: &D,
        flags: Flags,
        bits: u32,
        a: &D::Bits,
        b: &D::Bits,
    ) -> OperationResult<D> {
        let signs_differ = || d.is_negative(bits, &d.apply_int_op(Xor, bits, a, b));
        d.poison_if(
            d.and_lazy(flags.contains(Flags::SAMESIGN), signs_differ),
            d.bool_to_bit(self.compare_integers(d, bits, a, b)),
        )
    }

    #[inline(always)]
    pub(super) fn compare_integers<D: Domain>(self, d: &D, bits: u32, a: &D::Bits, b: &D::Bits) -> D::Bool {
        let is_signed = self.contains(Comparison::SIGNED);
        let less = d.and(d.bool_constant(self.contains(Comparison::LESS)), d.is_less(is_signed, bits, a, b));
        let greater =
            d.and(d.bool_constant(self.contains(Comparison::GREATER)), d.is_less(is_signed, bits, b, a));
        d.or(d.or(less, greater), d.and(d.bool_constant(self.contains(Comparison::EQUAL)), d.is_equal(a, b)))
    }
}

/// Computes `trunc`, `zext` or `sext`.
#[inline(always)]
pub(super) fn resize<D: Domain>(
    d: &D,
    is_signed: bool,
    flags: Flags,
    from: u32,
    to: u32,
    a: &D::Bits,
) -> OperationResult<D> {
    let result = d.resize(is_signed, from, to, a);
    let loses_bits = |flag, is_signed| {
        d.and_lazy(flags.contains(flag), || d.is_unequal(&d.resize(is_signed, to, from, &result), a))
    };
    let is_negative = d.and_lazy(flags.contains(Flags::NNEG), || d.is_negative(from, a));
    d.poison_if(d.or(is_negative, d.or(loses_bits(Flags::NUW, false), loses_bits(Flags::NSW, true))), result)
}

pub(super) fn abs<D: Domain>(d: &D, bits: u32, a: &D::Bits, min_is_poison: &D::Bits) -> OperationResult<D> {
    let result =
        d.select(d.is_negative(bits, a), d.apply_int_op(Sub, bits, &d.constant(bits, 0), a), a.clone());
    d.poison_if(d.and(d.not(d.is_zero(1, min_is_poison)), d.is_negative(bits, &result)), result)
}

/// Extracts the `count` bits of `a` that start at bit `low`.
fn extract_bits<D: Domain>(d: &D, bits: u32, a: &D::Bits, low: u32, count: u32) -> D::Bits {
    d.with_constant(And, bits, &d.with_constant(LShr, bits, a, low.into()), (1 << count) - 1)
}

pub(super) fn count_ones<D: Domain>(d: &D, bits: u32, a: &D::Bits) -> D::Bits {
    (0..bits).fold(d.constant(bits, 0), |count, index| {
        d.apply_int_op(Add, bits, &count, &extract_bits(d, bits, a, index, 1))
    })
}

/// Computes `ctlz` or `cttz`.
pub(super) fn count_zeros<D: Domain>(
    d: &D,
    is_leading: bool,
    bits: u32,
    a: &D::Bits,
    zero_is_poison: &D::Bits,
) -> OperationResult<D> {
    let count = (0..bits).rev().fold(d.constant(bits, bits.into()), |higher_count, count| {
        let bit = extract_bits(d, bits, a, if is_leading { bits - 1 - count } else { count }, 1);
        d.select(d.is_zero(bits, &bit), higher_count, d.constant(bits, count.into()))
    });
    d.poison_if(d.and(d.not(d.is_zero(1, zero_is_poison)), d.is_zero(bits, a)), count)
}

/// Reverses the order of the groups of `unit` bits.
pub(super) fn reverse_units<D: Domain>(d: &D, unit: u32, bits: u32, a: &D::Bits) -> D::Bits {
    (0..bits / unit).fold(d.constant(bits, 0), |result, index| {
        d.apply_int_op(
            Or,
            bits,
            &d.with_constant(Shl, bits, &result, unit.into()),
            &extract_bits(d, bits, a, index * unit, unit),
        )
    })
}

pub(super) fn funnel_shift<D: Domain>(
    d: &D,
    is_left: bool,
    bits: u32,
    [high, low, amount]: [&D::Bits; 3],
) -> D::Bits {
    let amount = d.with_constant(URem, bits, amount, bits.into());
    let rest = d.apply_int_op(Sub, bits, &d.constant(bits, bits.into()), &amount);
    let (up, down) = if is_left { (amount, rest) } else { (rest, amount) };
    d.apply_int_op(Or, bits, &d.apply_int_op(Shl, bits, high, &up), &d.apply_int_op(LShr, bits, low, &down))
}

/// Computes `op`, which is `Add`, `Sub` or `Shl`, and clamps the result to the range of the type.
pub(super) fn apply_saturating<D: Domain>(
    d: &D,
    op: IntOp,
    is_signed: bool,
    bits: u32,
    a: &D::Bits,
    b: &D::Bits,
) -> OperationResult<D> {
    let wrapped = op.apply(d, Flags::empty(), bits, a, b);
    let (min, max) = d.get_limits(is_signed, bits);
    let wraps = op.apply(d, if is_signed { Flags::NSW } else { Flags::NUW }, bits, a, b).poison;
    let is_below = if is_signed { d.is_negative(bits, a) } else { d.bool_constant(op == Sub) };
    d.poison_if(wrapped.poison, d.select(wraps, d.select(is_below, min, max), wrapped.bits))
}

/// Computes `scmp` or `ucmp`.
pub(super) fn compare_three_way<D: Domain>(
    d: &D,
    is_signed: bool,
    bits: u32,
    to: u32,
    a: &D::Bits,
    b: &D::Bits,
) -> D::Bits {
    let not_less = d.select(d.is_equal(a, b), d.constant(to, 0), d.constant(to, 1));
    d.select(d.is_less(is_signed, bits, a, b), d.all_ones(to), not_less)
}

/// Returns the value that `atomicrmw uinc_wrap` stores.
pub(super) fn increment_wrapping<D: Domain>(d: &D, bits: u32, old: &D::Bits, limit: &D::Bits) -> D::Bits {
    d.select(d.is_less(false, bits, old, limit), d.with_constant(Add, bits, old, 1), d.constant(bits, 0))
}

/// Returns the value that `atomicrmw udec_wrap` stores.
pub(super) fn decrement_wrapping<D: Domain>(d: &D, bits: u32, old: &D::Bits, limit: &D::Bits) -> D::Bits {
    let wraps = d.or(d.is_zero(bits, old), d.is_less(false, bits, limit, old));
    d.select(wraps, limit.clone(), d.with_constant(Sub, bits, old, 1))
}
