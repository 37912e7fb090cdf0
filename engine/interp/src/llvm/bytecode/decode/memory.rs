//! Decodes memory accesses and addresses.

use rewright_ir::arith::{Flags, Operation, sign_extend};
use rewright_ir::llvm::semantics::{AtomicRmwOperation, Attribute, Opcode};
use rewright_ir::{Const, ConstKind, Inst, InstData, Slot, Sym, Type, TypeKind, Value};

use super::{DecodeResult, Decoder};

use crate::llvm::bytecode::constant::PACKED_VECTOR;
use crate::llvm::bytecode::{Op, RegIndex, SlowOp};
use crate::llvm::machine::compute::OffsetStep;
use crate::llvm::shape::{Leaf, ValueClass, format_type, get_lanes};

impl Decoder<'_, '_> {
    /// Returns the base-2 logarithm of the alignment with which `data` accesses a `ty`.
    fn get_alignment_log2(&self, data: &InstData, ty: Type) -> DecodeResult<u8> {
        let align = match data.attrs.get_alignment(Slot::Whole) {
            Some(align) => align,
            // LLVM's default data layout aligns wide integers to only four bytes, except in an alloca.
            None if ty.bits() >= Some(64) && data.opcode != Opcode::Alloca && !self.program.has_target => 4,
            None => self.program.shapes.get_layout(ty)?.align,
        };
        Ok(align.trailing_zeros().min(32) as u8)
    }

    pub fn decode_alloca(&mut self, to: RegIndex, inst: Inst) -> DecodeResult<()> {
        let data = &self.function[inst];
        let count = match data.operands.first() {
            Some(&count) => self.get_register(count)?,
            None => self.get_integer_register(32, 1)?,
        };
        let size = self.program.shapes.get_layout(data.aux)?.size;
        let align = self.get_alignment_log2(data, data.aux)?;
        self.emit_op(Op::Alloca { align, in_scope: !self.lifetime_allocas.contains(&inst), to, count, size });
        Ok(())
    }

    pub fn decode_memory_access(
        &mut self,
        opcode: Opcode,
        to: RegIndex,
        data: &InstData,
    ) -> DecodeResult<()> {
        let regs = data
            .operands
            .iter()
            .map(|&operand| self.get_register(operand))
            .collect::<DecodeResult<Vec<RegIndex>>>()?;
        let (pointer, ty) = match opcode {
            Opcode::Load => (regs[0], data.ty),
            Opcode::Store => (regs[1], self.type_of(data.operands[0])),
            _ => (regs[0], self.type_of(data.operands[1])),
        };
        let align = self.get_alignment_log2(data, ty)?;
        if data.attrs.has(Attribute::Volatile) {
            self.emit_slow_op(SlowOp::Volatile { pointer });
        }
        self.decode_alias_metadata(data, pointer, self.program.shapes.get_layout(ty)?.size);
        if opcode == Opcode::Store {
            self.emit_store(regs[0], ty, pointer, align)?;
            return self.clear_padding(ty, pointer);
        }
        self.emit_load(to, ty, pointer, align)?;
        if opcode != Opcode::Load {
            let new = self.emit_atomic_update(data, ty, to, &regs[1..])?;
            return self.emit_store(new, ty, pointer, align);
        }
        // This is how clang loads a `bool`.
        if data.attrs.has(Attribute::MdRange)
            && self
                .program
                .get_value_constraints(data.attrs, Slot::Result, ty, false)
                .bounds
                .is_some_and(|bounds| bounds.ranges == [[(0, 2)]])
            && let Some(Op::Load { bits: 8, class, .. }) = self.code.ops.last_mut()
        {
            *class = ValueClass::Boolean;
        }
        if self.program.is_open {
            self.emit_result_constraints(to, data);
        }
        Ok(())
    }

    /// A store of an aggregate leaves its padding undefined.
    fn clear_padding(&mut self, ty: Type, pointer: RegIndex) -> DecodeResult<()> {
        if !self.program.is_open || get_lanes(ty).1 != ty || self.program.shapes.iter_elements(ty).is_none() {
            return Ok(());
        }
        let from = self.get_register(Value::Const(Const::new(Type::I8, ConstKind::Undef)))?;
        let mut end = 0;
        let size = self.program.shapes.get_layout(ty)?.size;
        let leaves = self.get_leaves(ty)?;
        for (start, bytes) in
            leaves.iter().map(|leaf| (leaf.offset.unwrap_or(0), leaf.bits.div_ceil(8))).chain([(size, 0)])
        {
            for offset in end..start.min(end + 64) {
                self.emit_op(Op::Store { bits: 8, align: 0, from, pointer, offset: offset as u32 });
            }
            end = start + u64::from(bytes);
        }
        Ok(())
    }

    /// Emits the computation of the value that an `atomicrmw` or a `cmpxchg` stores, and returns its register.
    /// `old` has the loaded value.
    fn emit_atomic_update(
        &mut self,
        data: &InstData,
        ty: Type,
        old: RegIndex,
        operands: &[RegIndex],
    ) -> DecodeResult<RegIndex> {
        let count = self.count_registers(ty)?;
        let operand = operands[0];
        let new = self.allocate_registers(count);
        match AtomicRmwOperation::of(data.attrs) {
            _ if data.opcode == Opcode::CmpXchg => {
                let succeeded = old + count;
                self.emit_equality_test(succeeded, ty, old, operand)?;
                self.emit_select(new, succeeded, operands[1], old, count);
            }
            Some(AtomicRmwOperation::Xchg) => self.emit_copy(new, operand, count),
            operation => {
                let operation = operation.and_then(Operation::from_atomic_rmw).ok_or_else(|| {
                    format!(
                        "the operation `{}`",
                        data.attrs.get_word(Attribute::Operation).unwrap_or(Sym::EMPTY)
                    )
                })?;
                let (lanes, element) = get_lanes(ty);
                for at in (0..lanes).map(|lane| lane * count / lanes) {
                    let operands = [(old + at, element), (operand + at, element)];
                    self.emit_scalar_operation(operation, self.float_mode, (new + at, element), &operands)?;
                }
            }
        }
        Ok(new)
    }

    /// If `ty` is a vector of sub-byte elements, returns its integer type in memory and a temporary for it.
    fn get_packed_type(&mut self, ty: Type) -> DecodeResult<Option<(Type, RegIndex)>> {
        if !matches!(ty.kind(), TypeKind::Vector { .. }) || self.get_leaves(ty)?[0].offset.is_some() {
            return Ok(None);
        }
        let packed = Type::int(self.get_bit_width(ty));
        let count = self.count_registers(packed)?;
        Ok(Some((packed, self.allocate_registers(count))))
    }

    fn emit_load(&mut self, to: RegIndex, ty: Type, pointer: RegIndex, align: u8) -> DecodeResult<()> {
        if let Some((packed, whole)) = self.get_packed_type(ty)? {
            self.emit_load(whole, packed, pointer, align)?;
            return self.emit_repack(to, ty, whole, packed);
        }
        for (to, leaf) in (to..).zip(self.get_leaves(ty)?.iter()) {
            let (offset, align) = get_offset_and_alignment(leaf, align)?;
            let class = if leaf.bits == 1 { ValueClass::Boolean } else { leaf.class };
            self.emit_op(Op::Load { bits: leaf.bits as u8, align, class, to, pointer, offset });
        }
        Ok(())
    }

    fn emit_store(&mut self, from: RegIndex, ty: Type, pointer: RegIndex, align: u8) -> DecodeResult<()> {
        if let Some((packed, whole)) = self.get_packed_type(ty)? {
            self.emit_repack(whole, packed, from, ty)?;
            return self.emit_store(whole, packed, pointer, align);
        }
        for (from, leaf) in (from..).zip(self.get_leaves(ty)?.iter()) {
            let (offset, align) = get_offset_and_alignment(leaf, align)?;
            self.emit_op(Op::Store { bits: leaf.bits as u8, align, from, pointer, offset });
        }
        Ok(())
    }

    pub fn decode_getelementptr(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let flags = Flags::of(data.attrs);
        let pointer = get_lanes(data.ty).1;
        let null_is_valid = self.code.null_is_valid || pointer != Type::PTR;
        let step = OffsetStep {
            flags,
            bits: self.get_bit_width(pointer).min(64) as u8,
            index_bits: 64,
            null_is_valid,
            scale: 1,
        };
        for lane in 0..get_lanes(data.ty).0 {
            // Small positive constant offsets are summed, since each satisfies the flags if their sum does.
            let mut ty = data.aux;
            let mut fixed = 0u64;
            let mut attributes = Vec::new();
            for (position, &index) in data.operands[1..].iter().enumerate() {
                let register = self.get_lane_register(index, lane)?;
                let cached =
                    register.checked_sub(self.code.first_constant).map(|at| self.code.constants[at as usize]);
                let index_bits = self.get_bit_width(get_lanes(self.type_of(index)).1).min(64);
                let constant = cached
                    .filter(|index| index.undef == 0)
                    .map(|index| sign_extend(index.bits, index_bits) as u64);
                let found = self.program.step_into_type(&mut ty, position == 0, constant);
                let (scale, offset) = found.ok_or_else(|| format!("indexing `{}`", format_type(data.aux)))?;
                match constant.and_then(|index| index.checked_mul(scale)?.checked_add(offset)) {
                    Some(small) if small < 0x1000 || scale == 0 => fixed += small,
                    _ => {
                        if fixed != 0 {
                            attributes.push((
                                self.get_integer_register(64, std::mem::take(&mut fixed).into())?,
                                step,
                            ));
                        }
                        attributes
                            .push((register, OffsetStep { index_bits: index_bits as u8, scale, ..step }));
                    }
                }
            }
            if fixed != 0 || attributes.is_empty() {
                attributes.push((self.get_integer_register(64, fixed.into())?, step));
            }
            let mut base = self.get_lane_register(data.operands[0], lane)?;
            let to = to + lane;
            for (index, step) in attributes {
                self.emit_op(Op::Offset { step, to, base, index });
                base = to;
            }
        }
        Ok(())
    }
}

/// Returns the offset of `leaf` and its alignment, given the alignment `align` of the whole value.
fn get_offset_and_alignment(leaf: &Leaf, align: u8) -> DecodeResult<(u32, u8)> {
    let offset = leaf.offset.and_then(|offset| offset.try_into().ok()).ok_or(PACKED_VECTOR)?;
    Ok((offset, if offset == 0 { align } else { 0 }))
}
