//! Registers, and the propagation of undef bits and poison through arithmetic.
//!
//! Every value occupies one or more registers of up to 64 bits: see `shape`.

use rewright_ir::arith::{Comparison, Flags, IntOp, Number, Numbers, Operation, Scalar, mask};

/// Identifies an allocation, and so is a pointer's provenance. 0 means no allocation.
pub type Tag = u32;

/// A bit that is set in `undef` is uninitialised, or poison if it is set in `bits` too. One poison bit
/// poisons whatever is computed from the value, but a copy keeps the other bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reg {
    pub bits: u64,
    pub undef: u64,
    /// The allocation that the value points into. If it is 0, an access finds the allocation by address.
    pub tag: Tag,
}

impl Reg {
    pub const ZERO: Reg = Reg::new(0);
    pub const POISON: Reg = Reg { bits: u64::MAX, undef: u64::MAX, tag: 0 };

    #[inline]
    pub const fn new(bits: u64) -> Reg {
        Reg { bits, undef: 0, tag: 0 }
    }

    pub fn undef(bits: u32) -> Reg {
        Reg::with_undef_bits(0, mask(bits))
    }

    pub fn with_undef_bits(bits: u64, undef: u64) -> Reg {
        Reg { bits: bits & !undef, undef, tag: 0 }
    }

    pub fn pointer(tag: Tag, address: u64) -> Reg {
        Reg { bits: address, undef: 0, tag }
    }

    #[inline]
    pub fn is_poison(self) -> bool {
        self.bits & self.undef != 0
    }

    #[inline]
    pub fn add_offset(self, offset: u64) -> Reg {
        Reg { bits: self.bits.wrapping_add(offset), ..self }
    }

    #[inline]
    pub fn truncate(self, bits: u32) -> Reg {
        Reg { bits: self.bits & mask(bits), undef: self.undef & mask(bits), tag: self.tag }
    }

    /// Describes a value that has undef or poison bits, for a message.
    pub fn describe_undef(self) -> &'static str {
        if self.is_poison() { "poison" } else { "an uninitialised value" }
    }

    #[inline]
    pub fn resize(self, from: u32, to: u32, is_signed: bool, flags: Flags) -> Reg {
        let types = [Scalar::Int(from)];
        let d = &Numbers::<u64>::PLAIN;
        let resize = |bits| Operation::Resize { is_signed }.apply(d, flags, &types, Scalar::Int(to), &[bits]);
        let result = resize(self.bits);
        let undef = self.undef.resize(is_signed, from, to);
        let breaks =
            |filling: &fn(u32, bool) -> u64| resize(self.bits | self.undef & filling(from, true)).poison;
        let bits = result.bits;
        let is_broken = result.poison || self.undef != 0 && UNDEF_BIT_PATTERNS.iter().any(breaks);
        // A pointer that is extended and truncated again keeps its provenance.
        let tag = if bits == self.bits { self.tag } else { 0 };
        if is_broken || self.is_poison() { Reg::POISON } else { Reg { bits, undef, tag } }
    }
}

/// Applies `op` to `a` and `b`. With `is_strict`, undef bits that could violate `flags` make the result poison. The
/// error describes undefined behaviour.
#[inline(always)]
pub fn apply_integer_op(
    op: IntOp,
    flags: Flags,
    bits: u32,
    a: Reg,
    b: Reg,
    is_strict: bool,
) -> Result<Reg, &'static str> {
    if a.undef | b.undef != 0 {
        return apply_integer_op_to_undef(op, is_strict.then_some(flags), bits, a, b);
    }
    let outcome = op.apply(&Numbers::<u64>::PLAIN, flags, bits, &a.bits, &b.bits);
    if outcome.undefined {
        return Err(describe_division_error(b.bits == 0));
    }
    Ok(if outcome.poison { Reg::POISON } else { Reg::new(outcome.bits) })
}

pub fn describe_division_error(is_by_zero: bool) -> &'static str {
    if is_by_zero { "division by zero" } else { "division of the least integer by -1" }
}

/// The patterns that are substituted for undef bits to test whether an operation can fail: zero, all ones, and the
/// signed minimum and maximum. Each receives a limb's width and whether it is the most significant one.
pub const UNDEF_BIT_PATTERNS: [fn(u32, bool) -> u64; 4] = [
    |_, _| 0,
    |_, _| u64::MAX,
    |bits, is_top| u64::from(is_top) << (bits - 1),
    |bits, is_top| !(u64::from(is_top) << (bits - 1)),
];

/// Returns every combination of `a` and `b` with their undef bits replaced by `UNDEF_BIT_PATTERNS`.
fn iter_filled_operands(bits: u32, a: Reg, b: Reg) -> impl Iterator<Item = (u64, u64)> {
    let tried = move |value: Reg| {
        UNDEF_BIT_PATTERNS
            .map(|filling| (value.bits & !value.undef | filling(bits, true) & value.undef) & mask(bits))
    };
    tried(a).into_iter().flat_map(move |a| tried(b).map(|b| (a, b)))
}

pub const UNDEFINED_DIVISOR: &str = "division by poison or by an uninitialised value";

#[cold]
fn apply_integer_op_to_undef(
    op: IntOp,
    flags: Option<Flags>,
    bits: u32,
    a: Reg,
    b: Reg,
) -> Result<Reg, &'static str> {
    if op.is_division() && (b.is_poison() || b.bits == 0) {
        return Err(if b.undef == 0 { "division by zero" } else { UNDEFINED_DIVISOR });
    }
    let apply = |flags, a: u64, b: u64| op.apply(&Numbers::<u64>::PLAIN, flags, bits, &a, &b);
    let dividend = if a.is_poison() { Reg::undef(bits) } else { a };
    if flags.is_some()
        && op.is_division()
        && iter_filled_operands(bits, dividend, b).any(|(a, b)| apply(Flags::empty(), a, b).undefined)
    {
        return Err(describe_division_error(false));
    }
    let may_break = |flags| iter_filled_operands(bits, a, b).any(|(a, b)| apply(flags, a, b).poison);
    if a.is_poison() || b.is_poison() || flags.is_some_and(may_break) {
        return Ok(Reg::POISON);
    }
    let either = a.undef | b.undef;
    let plain = |a, b| {
        Some(apply(Flags::empty(), a, b)).filter(|result| !result.poison).map(|result| result.bits).ok_or(())
    };
    let undef = match op {
        IntOp::And => Ok(either & (a.bits | a.undef) & (b.bits | b.undef)),
        IntOp::Or => Ok(either & !(a.bits | b.bits)),
        IntOp::Xor => Ok(either),
        IntOp::Mul if a.bits | a.undef == 0 || b.bits | b.undef == 0 => Ok(0),
        // A carry propagates an undef bit only upward.
        IntOp::Add | IntOp::Sub | IntOp::Mul => Ok((either | either.wrapping_neg()) & mask(bits)),
        _ if op.is_shift() && b.undef == 0 => plain(a.undef, b.bits),
        _ => Ok(mask(bits)),
    };
    Ok(undef.map_or(Reg::POISON, |undef| Reg::with_undef_bits(plain(a.bits, b.bits).unwrap_or(0), undef)))
}

#[inline(always)]
pub fn compare_integers(predicate: Comparison, flags: Flags, bits: u32, a: Reg, b: Reg) -> Reg {
    if a.undef | b.undef != 0 {
        return compare_undef_integers(predicate, flags, bits, a, b);
    }
    let outcome = predicate.apply(&Numbers::<u64>::PLAIN, flags, bits, &a.bits, &b.bits);
    if outcome.poison { Reg::POISON } else { Reg::new(outcome.bits) }
}

/// The result is defined if it is the same whatever the uninitialised bits are.
#[cold]
fn compare_undef_integers(predicate: Comparison, flags: Flags, bits: u32, a: Reg, b: Reg) -> Reg {
    let may_break = iter_filled_operands(bits, a, b)
        .any(|(a, b)| predicate.apply(&Numbers::<u64>::PLAIN, flags, bits, &a, &b).poison);
    if a.is_poison() || b.is_poison() || may_break {
        return Reg::POISON;
    }
    let bias = if predicate.contains(Comparison::SIGNED) { 1 << (bits - 1) } else { 0 };
    let range = |value: Reg| ((value.bits ^ bias) & !value.undef, (value.bits ^ bias) | value.undef);
    let (a_min, a_max) = range(a);
    let (b_min, b_max) = range(b);
    let mut possible = Comparison::empty();
    possible.set(Comparison::LESS, a_min < b_max);
    possible.set(Comparison::GREATER, a_max > b_min);
    possible.set(Comparison::EQUAL, (a.bits ^ b.bits) & !(a.undef | b.undef) == 0);
    if predicate.contains(possible) || !predicate.intersects(possible) {
        Reg::new(predicate.contains(possible).into())
    } else {
        Reg::undef(1)
    }
}

#[inline]
pub fn apply_select(condition: Reg, a: Reg, b: Reg) -> Reg {
    match condition {
        Reg { undef: 0, bits, .. } => {
            if bits != 0 {
                a
            } else {
                b
            }
        }
        _ if condition.is_poison() || a.is_poison() || b.is_poison() => Reg::POISON,
        _ if a == b => a,
        _ => Reg::with_undef_bits(a.bits, a.undef | b.undef | (a.bits ^ b.bits)),
    }
}

/// Returns the result of an operation that any undef or poison operand makes entirely undef or poison, or `None` if
/// all `operands` are defined.
pub fn propagate_undef(operands: impl IntoIterator<Item = Reg>) -> Option<Reg> {
    let undefined_operands = operands.into_iter().filter(|operand| operand.undef != 0);
    undefined_operands
        .map(Reg::is_poison)
        .max()
        .map(|is_poison| if is_poison { Reg::POISON } else { Reg::undef(64) })
}
