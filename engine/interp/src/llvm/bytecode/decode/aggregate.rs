//! Decodes the instructions that access elements of aggregates and vectors.

use rewright_ir::llvm::semantics::Opcode;
use rewright_ir::{Const, ConstKind, InstData, TypeKind, Value};

use super::{DecodeResult, Decoder, as_constant_integer};
use crate::llvm::bytecode::{RegIndex, SlowOp};
use crate::llvm::shape::get_lanes;

impl Decoder<'_, '_> {
    pub fn decode_member_access(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let is_insert = data.opcode == Opcode::InsertValue;
        let whole = self.get_register(data.operands[0])?;
        let mut ty = self.type_of(data.operands[0]);
        let mut first = 0;
        for &index in &data.operands[1 + usize::from(is_insert)..] {
            let index = as_constant_integer(index).unwrap_or(0) as u64;
            let types = self.program.shapes.types;
            let element = |index| types.get_element_type(ty, index).ok_or("this index");
            first += match *ty.kind() {
                TypeKind::Array(_, element) => index as u32 * self.count_registers(element)?,
                _ => (0..index)
                    .map(|index| self.count_registers(element(index)?))
                    .sum::<DecodeResult<u32>>()?,
            };
            ty = element(index)?;
        }
        let count = self.count_registers(ty)?;
        if is_insert {
            let all = self.count_registers(data.ty)?;
            let part = self.get_register(data.operands[1])?;
            self.emit_copy(to, whole, all);
            self.emit_copy(to + first, part, count);
        } else {
            self.emit_copy(to, whole + first, count);
        }
        Ok(())
    }

    pub fn decode_element_access(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let is_insert = data.opcode == Opcode::InsertElement;
        let (lanes, ty) = get_lanes(self.type_of(data.operands[0]));
        let position = data.operands[data.operands.len() - 1];
        let width = self.count_registers(ty)?;
        let mut vector = self.get_register(data.operands[0])?;
        let index = self.get_register(position)?;
        let mut element = to;
        if is_insert {
            self.emit_copy(to, vector, lanes * width);
            vector = to;
            element = self.get_register(data.operands[1])?;
        }
        let index_width = self.count_registers(self.type_of(position))?;
        self.emit_slow_op(SlowOp::Element { is_insert, lanes, width, vector, index, index_width, element });
        Ok(())
    }

    pub fn decode_shuffle(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let (lanes, element) = get_lanes(self.type_of(data.operands[0]));
        let Value::Const(mask) = data.operands[2] else { return Err("a mask that is not constant".into()) };
        let width = self.count_registers(element)?;
        for (lane, choice) in (0..).zip(self.program.evaluate_constant(mask)?) {
            let from = match data.operands[..2].get((choice.bits / u64::from(lanes)) as usize) {
                Some(&vector) if choice.undef == 0 => self.get_lane_register(vector, choice.bits as u32)?,
                _ => self.get_register(Value::Const(Const::new(element, ConstKind::Poison)))?,
            };
            self.emit_copy(to + lane * width, from, width);
        }
        Ok(())
    }
}
