//! Enforces the constraints that attributes, metadata and `llvm.assume` put on a single value.

use std::rc::Rc;

use rewright_base::words::format_count;
use rewright_ir::arith::{Domain, FloatClass, IntOp, Number, Numbers, Scalar};
use rewright_ir::llvm::semantics::{Attribute, ValueAttributes};
use rewright_ir::{Attr, Attrs, Slot, Type};

use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::memory::allocation::Liveness;
use crate::llvm::program::Program;
use crate::llvm::shape::get_lanes;
use crate::llvm::value::Reg;

#[derive(Clone, Default)]
pub struct ValueConstraints {
    pub noundef: bool,
    /// `None` if there is no constraint besides `noundef`, as for most values.
    pub bounds: Option<Rc<ValueBounds>>,
}

#[derive(Clone, Default, PartialEq)]
pub struct ValueBounds {
    /// The type of each element.
    pub element: Option<Scalar>,
    pub nonnull: bool,
    /// The base-2 logarithm of a pointer's alignment.
    pub align_log2: u32,
    /// The number of bytes that can be read. A null pointer is exempt unless `rejects_null`.
    pub dereferenceable: u64,
    pub rejects_null: bool,
    /// The value is in one range of each list. A range excludes its end, and may wrap.
    pub ranges: Vec<Vec<(u128, u128)>>,
    pub excluded_classes: FloatClass,
}

impl Program<'_> {
    /// Returns the constraints that the attributes in `slot` put on a value of type `ty`. In an open environment
    /// they include dereferenceability and, for a result, the attached metadata.
    pub fn get_value_constraints(
        &self,
        attrs: Attrs,
        slot: Slot,
        ty: Type,
        null_is_valid: bool,
    ) -> ValueConstraints {
        // Metadata is parsed on first use.
        let uses_metadata =
            self.is_open && slot == Slot::Result && attrs.list().iter().any(Attr::is_metadata);
        let metadata = if uses_metadata { self.module.metadata() } else { None };
        let get_size = |ty| Some(self.shapes.types.get_layout(ty)?.size);
        let decoded = ValueAttributes::decode(attrs, slot, metadata.as_deref(), get_size);
        let element = get_lanes(ty).1;
        let mut bounds = ValueBounds {
            nonnull: decoded.is_nonnull,
            align_log2: decoded.align_log2,
            excluded_classes: decoded.excluded_classes,
            ..ValueBounds::default()
        };
        if !decoded.ranges.is_empty()
            && self.shapes.types.get_bit_width(element).is_some_and(|bits| bits <= 128)
        {
            bounds.ranges = decoded.ranges;
        }
        let mut noundef = decoded.is_noundef;
        if self.is_open
            && let Some(size) = decoded.dereferenceable
        {
            noundef = true;
            bounds.dereferenceable = size;
            bounds.rejects_null = decoded.is_always_dereferenceable && !null_is_valid && ty == Type::PTR;
        }
        if bounds == ValueBounds::default() {
            return ValueConstraints { noundef, bounds: None };
        }
        bounds.element = Scalar::of(element);
        ValueConstraints { noundef, bounds: Some(Rc::new(bounds)) }
    }
}

impl ValueBounds {
    /// Returns whether the defined element `number` satisfies the bounds, and so does not become poison.
    pub fn contains(&self, number: u128) -> bool {
        match self.element.map_or(64, Scalar::bits).min(128) {
            bits @ ..=64 => self.evaluate_in_domain(&Numbers::<u64>::PLAIN, bits, &Number::new(bits, number)),
            bits => self.evaluate_in_domain(
                &Numbers::<num_bigint::BigUint>::PLAIN,
                bits,
                &Number::new(bits, number),
            ),
        }
    }

    /// Evaluates [`Self::contains`] in the domain `d`, for an element of width `bits`.
    pub fn evaluate_in_domain<D: Domain>(&self, domain: &D, bits: u32, number: &D::Bits) -> D::Bool {
        let constant = |value| domain.constant(bits, value);
        let is_inside = |&(low, high): &(u128, u128)| {
            let distance = domain.apply_int_op(IntOp::Sub, bits, number, &constant(low));
            domain.is_less(false, bits, &distance, &constant(high.wrapping_sub(low)))
        };
        let is_excluded = match self.element {
            Some(Scalar::Float(format)) => self.excluded_classes.contains_value(domain, format, number),
            _ => domain.and(domain.bool_constant(self.nonnull), domain.is_equal(number, &constant(0))),
        };
        let excess = domain.apply_int_op(IntOp::And, bits, number, &constant((1 << self.align_log2) - 1));
        self.ranges.iter().fold(
            domain.and(domain.not(is_excluded), domain.is_equal(&excess, &constant(0))),
            |all, ranges| {
                domain.and(
                    all,
                    ranges
                        .iter()
                        .fold(domain.bool_constant(false), |any, range| domain.or(any, is_inside(range))),
                )
            },
        )
    }
}

/// An operand bundle of `llvm.assume`.
#[derive(Clone, Copy)]
pub enum Assumption {
    Aligned,
    NotNull,
    Defined,
    Dereferenceable { or_null: bool },
    SeparateStorage,
}

impl Assumption {
    pub fn from_bundle_tag(tag: &str) -> Option<Assumption> {
        Some(match Attribute::from_bundle_tag(tag)? {
            Attribute::Align => Assumption::Aligned,
            Attribute::NonNull => Assumption::NotNull,
            Attribute::NoUndef => Assumption::Defined,
            Attribute::Dereferenceable => Assumption::Dereferenceable { or_null: false },
            Attribute::DereferenceableOrNull => Assumption::Dereferenceable { or_null: true },
            Attribute::SeparateStorage => Assumption::SeparateStorage,
            _ => return None,
        })
    }
}

impl Machine<'_, '_> {
    /// Applies `constraints` to `values`. A violated `range`, `nonnull` or `align` gives poison, and a violated
    /// `noundef` is undefined behaviour. `role` is "argument" or "result", for the error message.
    #[inline]
    pub(crate) fn apply_value_constraints(
        &mut self,
        constraints: &ValueConstraints,
        values: &mut [Reg],
        role: &str,
    ) -> Exec<()> {
        if let Some(bounds) = &constraints.bounds {
            self.apply_value_bounds(bounds, values, role)?;
        }
        match values.iter().find(|value| {
            constraints.noundef && value.undef != 0 && !self.undef_tracker.may_be_frozen(**value)
        }) {
            Some(value) => undefined(
                UbKind::AttributeViolation,
                format!("a `noundef` {role} is {}", value.describe_undef()),
            ),
            None => Ok(()),
        }
    }

    fn apply_value_bounds(&mut self, bounds: &ValueBounds, values: &mut [Reg], role: &str) -> Exec<()> {
        for limbs in
            values.chunks_mut(bounds.element.map_or(1, |element| element.bits().div_ceil(64) as usize))
        {
            let number = |part: fn(&Reg) -> u64| {
                limbs.iter().take(2).rev().fold(0, |number, limb| number << 64 | u128::from(part(limb)))
            };
            // Undef bits may take the value that violates the bounds.
            let min = number(|limb| limb.bits);
            let max = number(|limb| limb.bits | limb.undef);
            if (min == max || self.program.is_open) && !(bounds.contains(min) && bounds.contains(max)) {
                limbs.fill(Reg::POISON);
            }
            let pointer = limbs[0];
            let size = bounds.dereferenceable;
            let is_exempt = size == 0 || pointer.undef != 0 || pointer.bits == 0 && !bounds.rejects_null;
            if !is_exempt && !self.is_dereferenceable(pointer, size)? {
                let bytes = format_count(size, "byte");
                let pointer = self.format_pointer_value(pointer);
                return undefined(
                    UbKind::AttributeViolation,
                    format!("a `dereferenceable` {role} is {pointer}, which does not have {bytes}"),
                );
            }
        }
        Ok(())
    }

    /// Returns whether `size` bytes can be read at `pointer`. A non-null address in no known allocation is assumed
    /// valid.
    pub fn is_dereferenceable(&mut self, pointer: Reg, size: u64) -> Exec<bool> {
        let Reg { tag, bits, undef } = self.resolve_pointer(pointer);
        if tag == 0 || size == 0 {
            return Ok(size == 0 || undef == 0 && bits != 0);
        }
        self.materialize_object(tag)?;
        let allocation = &self.memory.allocations[tag as usize];
        let offset = bits.wrapping_sub(allocation.base);
        Ok(allocation.state != Liveness::Released
            && allocation.contains_range(offset, size)
            && self.environment.is_in_extent(tag, offset..offset + size))
    }

    pub(crate) fn check_assumption(&mut self, assumption: Assumption, operands: &[Reg]) -> Exec<()> {
        let is_true = match (assumption, operands) {
            _ if operands.iter().any(|operand| operand.undef != 0) => false,
            (Assumption::Aligned, [pointer, align, offset @ ..]) => {
                let address = pointer.bits.wrapping_sub(offset.first().map_or(0, |offset| offset.bits));
                address == 0 || align.bits.is_power_of_two() && address.is_multiple_of(align.bits)
            }
            (Assumption::NotNull, [pointer]) => pointer.bits != 0,
            (Assumption::Dereferenceable { or_null }, &[pointer, size]) => {
                or_null && pointer.bits == 0 || self.is_dereferenceable(pointer, size.bits)?
            }
            (Assumption::SeparateStorage, &[a, b]) => {
                a.tag == 0 || self.resolve_pointer(a).tag != self.resolve_pointer(b).tag
            }
            _ => true,
        };
        if is_true {
            Ok(())
        } else {
            undefined(UbKind::FailedAssumption, "an operand bundle of `llvm.assume` does not hold")
        }
    }
}
