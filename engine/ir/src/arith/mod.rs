//! The semantics of LLVM's scalar instructions and intrinsics, with their poison conditions.
//!
//! Each [`Operation`] is defined once, over a [`Domain`] of bit vectors and floats. The definitions never
//! branch on a value, so a domain's values may be SMT terms. [`Numbers`] is the concrete domain, which the
//! interpreter and the constant folder [`fold`] use. The tests compare it with `lli`.

mod domain;
mod float;
mod fold;
mod format;
mod integer;
mod math;
mod numbers;
mod operation;

use std::cmp::Ordering;

pub use self::domain::{ChoiceKind, Domain, OperationResult, Value};
pub use self::float::{FloatClass, NanRule};
pub use self::fold::fold;
pub use self::format::{FloatOp, Format, Rounding};
pub use self::integer::IntOp;
pub use self::math::MathFunction;
pub use self::numbers::{Number, Numbers, mask, sign_extend, to_signed, wrap};
pub use self::operation::{Operation, Scalar};
use crate::llvm::semantics::Attribute;
use crate::{Attr, Attrs, Slot};

/// The reason why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    Poison,
    /// Undefined behaviour.
    DivisionByZero,
    /// Undefined behaviour: the minimum signed integer divided by -1.
    DivisionOverflow,
}

bitflags::bitflags! {
    /// The poison-generating and fast-math flags of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        const NSW = 1;
        const NUW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const NNAN = 1 << 6;
        const NINF = 1 << 7;
        const NSZ = 1 << 8;
        const ARCP = 1 << 9;
        const CONTRACT = 1 << 10;
        const AFN = 1 << 11;
        const REASSOC = 1 << 12;
        const NUSW = 1 << 13;
        const INBOUNDS = 1 << 14;
        /// The function may flush subnormal numbers to zero. No instruction has this flag itself.
        const FLUSHES = 1 << 15;
        /// These allow a whole expression to be rewritten, so no one operation's definition covers them.
        const REWRITES = Self::ARCP.bits() | Self::CONTRACT.bits() | Self::AFN.bits() | Self::REASSOC.bits();
        const FAST = Self::NNAN.bits() | Self::NINF.bits() | Self::NSZ.bits() | Self::REWRITES.bits();
    }
}

impl Flags {
    /// Returns the flags among `attrs`, the attributes of an instruction.
    pub fn of(attrs: Attrs) -> Flags {
        let to_flags = |attribute| match attribute {
            Attribute::Nsw => Flags::NSW,
            Attribute::Nuw => Flags::NUW,
            Attribute::Exact => Flags::EXACT,
            Attribute::Disjoint => Flags::DISJOINT,
            Attribute::Nneg => Flags::NNEG,
            Attribute::SameSign => Flags::SAMESIGN,
            Attribute::Nnan => Flags::NNAN,
            Attribute::Ninf => Flags::NINF,
            Attribute::Nsz => Flags::NSZ,
            Attribute::Arcp => Flags::ARCP,
            Attribute::Contract => Flags::CONTRACT,
            Attribute::Afn => Flags::AFN,
            Attribute::Reassoc => Flags::REASSOC,
            Attribute::Fast => Flags::FAST,
            Attribute::Nusw => Flags::NUSW,
            Attribute::InBounds => Flags::INBOUNDS | Flags::NUSW,
            _ => Flags::empty(),
        };
        attrs
            .list()
            .iter()
            .filter(|attr| attr.slot == Slot::Whole)
            .filter_map(Attr::attribute)
            .map(to_flags)
            .collect()
    }
}

bitflags::bitflags! {
    /// A comparison predicate, as the set of outcomes for which it is true.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Comparison: u8 {
        const LESS = 1;
        const EQUAL = 1 << 1;
        const GREATER = 1 << 2;
        const UNORDERED = 1 << 3;
        const SIGNED = 1 << 4;
    }
}

impl Comparison {
    /// Returns whether the comparison is true for `ordering`, which is `None` for unordered operands.
    #[inline]
    pub fn is_true_for(self, ordering: Option<Ordering>) -> bool {
        self.bits() >> ordering.map_or(3, |ordering| ordering as i8 + 1) & 1 != 0
    }
}
