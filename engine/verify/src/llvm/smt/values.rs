//! The encoding of values and their uses.
//!
//! A value that depends on `undef` may differ at each use. It therefore lists its *undef variables*, which
//! represent the samples of `undef`, and each use replaces them with fresh ones. `freeze` fixes them, and so
//! does a use that has undefined behaviour unless all samples give the same value.

use num_bigint::BigUint;
use rewright_interp::llvm::{Program, format_type};
use rewright_ir::arith::{Domain, Format, Scalar};
use rewright_ir::llvm::semantics::Attribute;
use rewright_ir::{Attrs, Const, ConstKind, Slot, Type, TypeKind, Value};

use super::EncodeResult;
use super::encoder::{Encoder, TOO_LARGE};
use crate::smt::{Term, Terms};

const MAX_LANES: usize = 256;
const MAX_UNDEF_VARIABLES: usize = 256;
const MAX_SCALAR_BITS: u32 = 4096;

/// One scalar element of a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Lane {
    pub ty: Scalar,
    pub bits: Term,
    pub poison: Term,
}

impl Lane {
    pub fn select(terms: &Terms, condition: Term, if_true: Lane, if_false: Lane) -> Lane {
        let bits = terms.select(condition, if_true.bits, if_false.bits);
        let poison = terms.select(condition, if_true.poison, if_false.poison);
        Lane { ty: if_true.ty, bits, poison }
    }
}

#[derive(Clone, Default)]
pub(super) struct EncodedValue {
    /// The scalar elements of a vector or an aggregate, in order.
    pub lanes: Vec<Lane>,
    pub undef_variables: Vec<Term>,
}

impl EncodedValue {
    pub fn collect_terms(&self) -> Vec<Term> {
        self.lanes.iter().flat_map(|lane| [lane.bits, lane.poison]).collect()
    }
}

/// Returns the type of each lane of `ty`.
pub(super) fn get_lane_types(program: &Program, ty: Type) -> EncodeResult<Vec<Scalar>> {
    let unsupported = || Err(format!("the type `{}` is not encoded", format_type(ty)));
    match (ty.kind(), Scalar::of(ty)) {
        (TypeKind::Void, _) => return Ok(Vec::new()),
        (TypeKind::Ptr(_), _) => return Err("pointers and memory are not encoded".into()),
        (TypeKind::Vector { scalable: true, .. }, _) | (_, Some(Scalar::Float(Format::X87))) => {
            return unsupported();
        }
        (_, Some(scalar)) if scalar.bits() <= MAX_SCALAR_BITS => return Ok(vec![scalar]),
        _ => {}
    }
    let Some(elements) = program.shapes.types.get_layout(ty).and(program.shapes.iter_elements(ty)) else {
        return unsupported();
    };
    let mut all = Vec::new();
    for (element, _) in elements {
        all.extend(get_lane_types(program, element)?);
        if all.len() > MAX_LANES {
            return unsupported();
        }
    }
    Ok(all)
}

impl Encoder<'_, '_> {
    /// Encodes one use of `value`.
    pub(super) fn encode_operand(&mut self, value: Value) -> EncodeResult<EncodedValue> {
        let known = match value {
            Value::Const(constant) => return self.encode_constant(constant),
            _ => self.values.get(&value).cloned(),
        };
        get_lane_types(self.program, self.function.type_of(value))?;
        self.resample_undef(&*known.ok_or("one of its operands is not encoded")?)
    }

    fn resample_undef(&mut self, value: &EncodedValue) -> EncodeResult<EncodedValue> {
        if value.undef_variables.is_empty() {
            return Ok(value.clone());
        }
        let terms = self.terms;
        let mut undef_variables = Vec::new();
        let renewed = terms.substitute_variables(&value.collect_terms(), |old| {
            if !value.undef_variables.contains(&old) {
                return None;
            }
            let new = terms.new_variable(terms.get_width(old));
            let argument = self.behaviour.undef_variables.get(&old).copied().unwrap_or(Some(old));
            self.behaviour.undef_variables.insert(new, argument);
            undef_variables.push(new);
            Some(new)
        });
        if undef_variables.len() > MAX_UNDEF_VARIABLES {
            return Err(TOO_LARGE.into());
        }
        let lanes = value.lanes.iter().zip(renewed.chunks(2));
        Ok(EncodedValue {
            lanes: lanes.map(|(lane, new)| Lane { bits: new[0], poison: new[1], ..*lane }).collect(),
            undef_variables,
        })
    }

    fn encode_constant(&mut self, constant: Const) -> EncodeResult<EncodedValue> {
        let terms = self.terms;
        let types = get_lane_types(self.program, constant.ty())?;
        let lane = |ty: Scalar, value: BigUint, is_poison| Lane {
            ty,
            bits: terms.intern_constant(ty.bits(), value),
            poison: terms.bool_constant(is_poison),
        };
        let all = |value: BigUint, is_poison| EncodedValue {
            lanes: types.iter().map(|&ty| lane(ty, value.clone(), is_poison)).collect(),
            undef_variables: Vec::new(),
        };
        let parts = match constant.kind() {
            &ConstKind::Int(bits) | &ConstKind::Float(bits) => return Ok(all(bits.into(), false)),
            ConstKind::WideInt(bits) => return Ok(all(bits.clone(), false)),
            ConstKind::Zero => return Ok(all(BigUint::ZERO, false)),
            ConstKind::Poison => return Ok(all(BigUint::ZERO, true)),
            ConstKind::Undef => {
                let mut value = all(BigUint::ZERO, false);
                for lane in &mut value.lanes {
                    lane.bits = terms.new_variable(lane.ty.bits());
                    value.undef_variables.push(lane.bits);
                    self.behaviour.undef_variables.insert(lane.bits, None);
                }
                return Ok(value);
            }
            ConstKind::Bytes(bytes) => {
                bytes.iter().map(|&byte| Const::int(Type::int(8), byte.into())).collect()
            }
            ConstKind::Aggregate(parts) => parts.to_vec(),
            &ConstKind::Splat(part) => vec![part; types.len()],
            _ => return Err("constant expressions are not encoded".into()),
        };
        let mut aggregate = EncodedValue::default();
        for part in parts {
            let EncodedValue { lanes, undef_variables } = self.encode_constant(part)?;
            aggregate.lanes.extend(lanes);
            aggregate.undef_variables.extend(undef_variables);
        }
        Ok(aggregate)
    }

    /// Makes the behaviour undefined if `value` is poison or can differ between two uses.
    pub(super) fn require_defined(&mut self, value: &EncodedValue) -> EncodeResult<EncodedValue> {
        let terms = self.terms;
        let one = self.resample_undef(value)?;
        let other = self.resample_undef(value)?;
        for (one, other) in one.lanes.iter().zip(&other.lanes) {
            self.add_undefined_condition(
                terms.or(one.poison, terms.not(terms.is_equal(&one.bits, &other.bits))),
            );
        }
        if !value.undef_variables.is_empty() {
            let choices = terms.collect_variables(&one.collect_terms()).into_iter();
            self.behaviour
                .use_invariant
                .extend(choices.filter(|choice| !self.behaviour.undef_variables.contains_key(choice)));
        }
        let lanes =
            one.lanes.into_iter().map(|lane| Lane { poison: terms.bool_constant(false), ..lane }).collect();
        Ok(EncodedValue { lanes, undef_variables: Vec::new() })
    }

    pub(super) fn encode_freeze(&mut self, mut value: EncodedValue) -> EncodedValue {
        let terms = self.terms;
        let has_undef = !std::mem::take(&mut value.undef_variables).is_empty();
        for lane in &mut value.lanes {
            let is_chosen =
                terms.and(self.path_condition, terms.or(lane.poison, terms.bool_constant(has_undef)));
            lane.bits = terms.select_lazy(lane.poison, || terms.choose_bits(lane.ty.bits()), lane.bits);
            lane.poison = terms.bool_constant(false);
            self.behaviour.freezes.push((is_chosen, lane.bits));
        }
        self.behaviour.use_invariant.extend(terms.collect_variables(&value.collect_terms()));
        value
    }

    /// Applies the attributes in `slot` of `attrs` to `value`. A violated `range` or `nofpclass` gives
    /// poison, and a violated `noundef` is undefined behaviour.
    pub(super) fn apply_value_attributes(
        &mut self,
        mut value: EncodedValue,
        ty: Type,
        attrs: Attrs,
        slot: Slot,
    ) -> EncodeResult<EncodedValue> {
        let terms = self.terms;
        let constraints = self.program.get_value_constraints(attrs, slot, ty, false);
        let has_range = attrs.get(slot, Attribute::Range).is_some() || attrs.has(Attribute::MdRange);
        if has_range && value.lanes.iter().any(|lane| lane.ty.bits() > 128) {
            return Err("a `range` of over 128 bits is not encoded".into());
        }
        if let Some(bounds) = &constraints.bounds {
            for lane in &mut value.lanes {
                if bounds.element != Some(lane.ty) {
                    return Err("bounds on an aggregate are not encoded".into());
                }
                lane.poison = terms
                    .or(lane.poison, terms.not(bounds.evaluate_in_domain(terms, lane.ty.bits(), &lane.bits)));
            }
        }
        if constraints.noundef { self.require_defined(&value) } else { Ok(value) }
    }
}
