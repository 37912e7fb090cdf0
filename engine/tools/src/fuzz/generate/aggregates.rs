//! Generates `extractvalue` and `insertvalue` on structures and arrays.

use rewright_ir::Type;
use rewright_ir::llvm::semantics::Opcode;

use super::instructions::InstructionSpec;
use super::types::{TypeClass, get_field_types, get_lane_count, make_struct_type, with_lanes};
use super::{Generator, Operand};
use crate::fuzz::constraints::Property;

impl Generator<'_> {
    pub(super) fn emit_aggregate_operation(&mut self, spec: &mut InstructionSpec) -> Operand {
        if spec.opcode == Opcode::InsertValue {
            let ty = spec
                .get_result_type()
                .filter(|&ty| !get_field_types(ty).is_empty())
                .unwrap_or(self.preferences.aggregate);
            let index = self.choose_field_index(spec, 2, ty, None);
            let aggregate = self.emit_operand(spec, 0, ty);
            let field = self.emit_operand(spec, 1, get_field_types(ty)[index]);
            return self.emit_value(ty, format_args!("insertvalue {aggregate}, {field}, {index}"));
        }
        let result_type = spec.get_result_type();
        let ty = self.choose_aggregate_type(spec);
        let index = self.choose_field_index(spec, 1, ty, result_type);
        let aggregate = self.emit_operand(spec, 0, ty);
        self.emit_value(get_field_types(ty)[index], format_args!("extractvalue {aggregate}, {index}"))
    }

    /// Chooses the aggregate type for an `extractvalue`. It is often the result of a `with.overflow` intrinsic.
    fn choose_aggregate_type(&mut self, spec: &mut InstructionSpec) -> Type {
        if let Some(ty) = spec.get_operand_type(0).filter(|&ty| !get_field_types(ty).is_empty()) {
            return ty;
        }
        let result_type = spec.get_result_type();
        let aggregate = spec.get_operand(0);
        let opcode = spec.constraints.get_word(aggregate, Property::Opcode);
        if opcode.map_or_else(|| self.random.next_chance(25), |opcode| opcode == Opcode::Call.name()) {
            *opcode = Some(Opcode::Call.name());
            let number = result_type
                .filter(|&ty| ty != Type::I1)
                .unwrap_or_else(|| self.choose_type_with_lanes(None, TypeClass::Integer));
            return make_struct_type(&[number, with_lanes(get_lane_count(number), Type::I1)]);
        }
        match result_type {
            Some(ty) if !get_field_types(self.preferences.aggregate).contains(&ty) => {
                make_struct_type(&[ty, Type::I8])
            }
            _ => self.preferences.aggregate,
        }
    }

    fn choose_field_index(
        &mut self,
        spec: &mut InstructionSpec,
        operand_index: usize,
        aggregate: Type,
        result_type: Option<Type>,
    ) -> usize {
        let fields = get_field_types(aggregate);
        let node = spec.get_operand(operand_index);
        match spec.constraints.get_constraints(node).constant.and_then(|constant| constant.as_i128()) {
            Some(required) => required as usize % fields.len(),
            None => {
                let weights = fields
                    .iter()
                    .map(|&field| usize::from(result_type.is_none_or(|result_type| result_type == field)));
                self.random.choose_weighted(weights).unwrap_or(0)
            }
        }
    }
}
