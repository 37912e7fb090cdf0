//! Generates complete values: the arguments of a call from the environment, and the results of stubs.

use rewright_interp::llvm::{Exec, Program, Reg, Tag, ValueClass, get_lanes, unsupported};
use rewright_ir::arith::{Scalar, sign_extend};
use rewright_ir::llvm::semantics::Attribute;
use rewright_ir::{Attrs, Slot, Sym, Type};

use super::ValueRequirements;
use crate::choices::{hash_key, mix_bits};
use crate::llvm::Run;

/// Enough for two bytes, each of which may be poison.
const MAX_ARGUMENT_LISTS: u64 = 257 * 257;

/// Returns the number of argument lists of `entry`, if it is small enough for exhaustive testing.
pub(crate) fn count_argument_lists(program: &mut Program, entry: Sym) -> Option<u64> {
    let attrs = program.get_attributes(entry);
    let mut count = 1u64;
    for (index, &ty) in (0..).zip(program.module.symbol(entry)?.ty.signature().0) {
        let may_be_poison = attrs.get(Slot::Operand(index), Attribute::NoUndef).is_none();
        for leaf in program.shapes.get_leaves(ty).ok()?.iter() {
            if leaf.class == ValueClass::Pointer || leaf.bits > 16 {
                return None;
            }
            count *= (1 << leaf.bits) + u64::from(may_be_poison);
            if count > MAX_ARGUMENT_LISTS {
                return None;
            }
        }
    }
    (count > 1).then_some(count)
}

/// Returns the keys under which a solver's model overrides the bits of one register of an argument, and
/// whether it is poison.
pub(crate) fn get_argument_keys(index: u32, leaf: usize) -> [u64; 2] {
    ["solved bits", "solved poison"].map(|part| hash_key((part, index, leaf)))
}

impl ValueRequirements {
    fn from_parameter(program: &Program, attrs: Attrs, index: u32, ty: Type) -> ValueRequirements {
        let constraints = program.get_value_constraints(attrs, Slot::Operand(index), ty, false);
        let has = |attribute: Attribute| attrs.get(Slot::Operand(index), attribute).is_some();
        let is_noalias = has(Attribute::ByVal) || has(Attribute::NoAlias) || has(Attribute::Sret);
        ValueRequirements {
            may_be_poison: !constraints.noundef,
            bounds: constraints.bounds,
            is_noalias,
            is_byval: has(Attribute::ByVal),
        }
    }
}

impl Run<'_, '_> {
    /// `ordinal` is 0 for the call of the entry function. BEFORE's attributes constrain the arguments of both
    /// programs.
    pub(crate) fn generate_arguments(
        &mut self,
        name: Sym,
        function: Tag,
        ty: Type,
        ordinal: u32,
    ) -> Exec<Vec<Reg>> {
        if let Some(cached) = self.checker_mut().inputs.cached_values.get(&hash_key(("arguments", ordinal))) {
            return Ok(cached.clone());
        }
        let attrs = self
            .program()
            .get_attributes(self.image().globals.get(function as usize).map_or(name, |global| global.name));
        let mut input = if ordinal == 0 { self.checker_mut().inputs.choices.enumeration_index } else { None };
        let mut arguments: Vec<(Type, Vec<Reg>)> = Vec::new();
        for (index, &param) in (0..).zip(ty.signature().0) {
            let requirements = ValueRequirements::from_parameter(self.program(), attrs, index, param);
            let value_key = hash_key(("argument", index)) ^ u64::from(ordinal) << 32;
            let earlier = arguments.iter().rfind(|(other, values)| {
                *other == param && values.iter().all(|value| value.undef == 0 && value.tag == 0)
            });
            let values = match (&mut input, earlier) {
                _ if ordinal == 0
                    && let Some(values) = self.get_model_argument(index, param) =>
                {
                    values
                }
                (Some(input), _) => self.decode_enumerated_value(input, param, requirements.may_be_poison)?,
                (_, Some((_, values)))
                    if requirements.bounds.is_none()
                        && self
                            .checker_mut()
                            .inputs
                            .choices
                            .draw_one_in(hash_key((value_key, "alike")), 12) =>
                {
                    values.clone()
                }
                _ => self.generate_value(value_key, param, &requirements, 0)?,
            };
            arguments.push((param, values));
        }
        self.describe_event(|run| {
            let shown: Vec<_> = arguments.iter().map(|(ty, values)| run.format_value(*ty, values)).collect();
            let with = if shown.is_empty() { String::new() } else { format!(" with ({})", shown.join(", ")) };
            format!("@{name} is called{with}")
        });
        let values: Vec<Reg> = arguments.into_iter().flat_map(|(_, values)| values).collect();
        self.checker_mut().inputs.cached_values.insert(hash_key(("arguments", ordinal)), values.clone());
        Ok(values)
    }

    /// Returns argument `index` of the entry function, if a solver's model specifies it.
    fn get_model_argument(&mut self, index: u32, ty: Type) -> Option<Vec<Reg>> {
        self.checker_mut().inputs.choices.get_override(get_argument_keys(index, 0)[0])?;
        let leaves = self.program_mut().shapes.get_leaves(ty).ok()?;
        let choices = &self.checker_mut().inputs.choices;
        let values = leaves.iter().enumerate().map(|(leaf_index, leaf)| {
            let [bits, is_poison] = get_argument_keys(index, leaf_index).map(|key| choices.get_override(key));
            Some(if is_poison? == 0 { Reg::new(bits?) } else { Reg::POISON.truncate(leaf.bits) })
        });
        values.collect()
    }

    /// Removes one value from `input`, the mixed-radix index of an argument list as [`count_argument_lists`]
    /// counts them.
    fn decode_enumerated_value(&mut self, input: &mut u64, ty: Type, may_be_poison: bool) -> Exec<Vec<Reg>> {
        let leaves = self.program_mut().shapes.get_leaves(ty).or_else(unsupported)?;
        let values = leaves.iter().map(|leaf| {
            let count = (1 << leaf.bits) + u64::from(may_be_poison);
            let digit = std::mem::replace(input, *input / count) % count;
            if digit >> leaf.bits == 0 { Reg::new(digit) } else { Reg::POISON.truncate(leaf.bits) }
        });
        Ok(values.collect())
    }

    /// Like [`Run::generate_value`], but memoised by `value_key`.
    pub(crate) fn generate_value_once(
        &mut self,
        value_key: u64,
        ty: Type,
        requirements: &ValueRequirements,
    ) -> Exec<Vec<Reg>> {
        if let Some(cached) = self.checker_mut().inputs.cached_values.get(&value_key) {
            return Ok(cached.clone());
        }
        self.memory_mut().charge_bytes(64)?;
        let values = self.generate_value(value_key, ty, requirements, 1)?;
        self.checker_mut().inputs.cached_values.insert(value_key, values.clone());
        Ok(values)
    }

    pub(crate) fn generate_value(
        &mut self,
        value_key: u64,
        ty: Type,
        requirements: &ValueRequirements,
        depth: u32,
    ) -> Exec<Vec<Reg>> {
        let leaves = self.program_mut().shapes.get_leaves(ty).or_else(unsupported)?;
        let element = Scalar::of(get_lanes(ty).1);
        // Generate each field separately, so that no wide integer is partly poison.
        if get_lanes(ty).1 == ty
            && let Some(fields) = self.program().shapes.iter_elements(ty)
        {
            let generated = (0..).zip(fields).map(|(index, (ty, _))| {
                self.generate_value(mix_bits(value_key ^ index), ty, requirements, depth)
            });
            return Ok(generated.collect::<Exec<Vec<_>>>()?.concat());
        }
        let inputs = &mut self.checker_mut().inputs;
        let limbs = element.map_or(1, |element| element.bits().div_ceil(64) as usize);
        let mut values: Vec<Reg> = Vec::new();
        for (index, leaf) in leaves.iter().enumerate() {
            let element_key = mix_bits(value_key ^ (index / limbs) as u64);
            let limb = index % limbs;
            let value = match element {
                _ if requirements.may_be_poison
                    && inputs.draw_poison(element_key, if depth == 0 { 3 } else { 6 }) =>
                {
                    Reg::POISON
                }
                Some(Scalar::Float(format)) => {
                    Reg::new((inputs.generate_float(element_key, format) >> (64 * limb)) as u64)
                }
                _ if limb == 0 => inputs.generate_leaf(element_key, leaf, requirements, depth),
                // Half of the high limbs are the sign extension of the limb below.
                _ if inputs.choices.draw_one_in(hash_key((element_key, "wide")), 2) => inputs.generate_leaf(
                    hash_key((element_key, limb)),
                    leaf,
                    &ValueRequirements::default(),
                    depth,
                ),
                _ => Reg::new((sign_extend(values[index - 1].bits, 64) >> 63) as u64),
            };
            values.push(value.truncate(leaf.bits));
        }
        Ok(values)
    }
}
