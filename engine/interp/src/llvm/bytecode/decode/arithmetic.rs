//! Decodes arithmetic, comparisons, casts and `select`, one element at a time.

use rewright_ir::arith::{Comparison, Flags, IntOp, Operation, Scalar};
use rewright_ir::llvm::semantics::Opcode;
use rewright_ir::{InstData, Type, TypeKind, Value};

use super::{DecodeResult, Decoder, describe_unsupported};
use crate::llvm::bytecode::{Computation, Op, RegIndex, SlowOp};
use crate::llvm::shape::{ValueClass, format_type, get_lanes};

/// The first register of a value, and its type.
pub(super) type Typed = (RegIndex, Type);

impl Decoder<'_, '_> {
    pub fn get_flags(&self, data: &InstData) -> Flags {
        Flags::of(data.attrs) | self.float_mode
    }

    pub fn decode_arithmetic(&mut self, opcode: Opcode, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let flags = self.get_flags(data);
        let unknown = || describe_unsupported(data);
        let &last = data.operands.last().ok_or_else(unknown)?;
        let from = self.get_register(last)?;
        let count = self.count_registers(data.ty)?;
        match opcode {
            Opcode::BitCast => {
                self.emit_repack(to, data.ty, from, self.type_of(last))?;
                // A poison source element poisons every result element that it overlaps.
                let sources = get_lanes(self.type_of(last)).0;
                let results = get_lanes(data.ty).0;
                if self.program.is_open && !results.is_multiple_of(sources) {
                    for lane in 0..results {
                        self.emit_slow_op(SlowOp::SpreadPoison {
                            first: to + lane * (count / results),
                            count: count / results,
                        });
                    }
                }
            }
            Opcode::Freeze => {
                for (index, leaf) in (0..).zip(self.get_leaves(data.ty)?.iter()) {
                    self.emit_slow_op(SlowOp::Freeze { bits: leaf.bits, to: to + index, from: from + index });
                }
            }
            Opcode::Select => {
                let lanes = get_lanes(self.type_of(data.operands[0])).0;
                let if_true = self.get_register(data.operands[1])?;
                let width = count / lanes;
                for lane in 0..lanes {
                    let condition = self.get_lane_register(data.operands[0], lane)?;
                    let at = lane * width;
                    self.emit_select(to + at, condition, if_true + at, from + at, width);
                }
                self.emit_fast_math_check(to, data)?;
            }
            Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::AddrSpaceCast => {
                self.emit_per_lane(
                    Operation::Resize { is_signed: false },
                    Flags::empty(),
                    (to, data.ty),
                    &[last],
                )?;
                for lane in 0..get_lanes(data.ty).0 {
                    let pointer = self.get_lane_register(last, lane)?;
                    let result = to + lane * count / get_lanes(data.ty).0;
                    match opcode {
                        Opcode::IntToPtr => self.emit_slow_op(SlowOp::Resolve { pointer: result }),
                        Opcode::AddrSpaceCast => {}
                        _ => self.emit_slow_op(SlowOp::Expose { pointer }),
                    }
                    if opcode == Opcode::PtrToAddr {
                        self.emit_binary(IntOp::Or, 64, result, result, result);
                    }
                }
            }
            _ => {
                let operation = Operation::from_opcode(opcode, data.attrs).ok_or_else(unknown)?;
                self.emit_per_lane(operation, flags, (to, data.ty), &data.operands)?;
            }
        }
        Ok(())
    }

    /// Emits the check of the result of a `select`, a `phi` or a `call` against its fast-math flags.
    pub fn emit_fast_math_check(&mut self, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        let flags = Flags::of(data.attrs);
        if flags.intersects(Flags::FAST) {
            for (to, leaf) in (to..).zip(self.get_leaves(data.ty)?.iter()) {
                let ty = [Type::F32, Type::F64, get_lanes(data.ty).1]
                    .into_iter()
                    .rfind(|&ty| Scalar::of(ty).is_some_and(|ty| ty.bits() == leaf.bits));
                if let Some(ty) = ty
                    && leaf.class == ValueClass::Float
                    && self.get_bit_width(get_lanes(data.ty).1) <= 64
                {
                    self.emit_scalar_operation(Operation::Identity, flags, (to, ty), &[(to, ty)])?;
                }
            }
        }
        Ok(())
    }

    /// Emits `operation` for each element of the vector `operands`. A scalar operand is treated as a splat.
    pub fn emit_per_lane(
        &mut self,
        operation: Operation,
        flags: Flags,
        (to, ty): Typed,
        operands: &[Value],
    ) -> DecodeResult<()> {
        let (count, result) = get_lanes(ty);
        for lane in 0..count {
            let typed = |&operand: &Value| {
                Ok((self.get_lane_register(operand, lane)?, get_lanes(self.type_of(operand)).1))
            };
            let operands = operands.iter().map(typed).collect::<DecodeResult<Vec<Typed>>>()?;
            let to = to + lane * self.count_registers(result)?;
            self.emit_scalar_operation(operation, flags, (to, result), &operands)?;
        }
        Ok(())
    }

    fn get_scalar_type(&self, ty: Type) -> DecodeResult<Scalar> {
        let pointer = matches!(ty.kind(), TypeKind::Ptr(_)).then(|| Scalar::Int(self.get_bit_width(ty)));
        pointer.or(Scalar::of(ty)).ok_or_else(|| format!("arithmetic on `{}`", format_type(ty)))
    }

    /// Emits one scalar operation. Common operations on at most 64 bits run in the dispatch loop.
    pub fn emit_scalar_operation(
        &mut self,
        operation: Operation,
        flags: Flags,
        (to, ty): Typed,
        operands: &[Typed],
    ) -> DecodeResult<()> {
        let result = self.get_scalar_type(ty)?;
        let types = operands.iter().map(|&(_, ty)| self.get_scalar_type(ty));
        let types: smallvec::SmallVec<[Scalar; 3]> = types.collect::<DecodeResult<_>>()?;
        if !operation.accepts_types(&types, result) {
            return Err(format!(
                "this operation on `{}`",
                format_type(operands.first().map_or(ty, |&(_, ty)| ty))
            ));
        }
        let a = operands[0].0;
        let b = operands[operands.len() - 1].0;
        let width = types[0].bits();
        let is_narrow = width.max(result.bits()) <= 64;
        let bits = width as u8;
        let is_plain = (flags - Flags::FLUSHES).is_empty();
        match (operation, types[0]) {
            (Operation::Int(op), _) if is_narrow => self.emit_op(Op::Integer { op, flags, bits, to, a, b }),
            (Operation::Compare(predicate), _) if is_narrow => {
                self.emit_op(Op::Compare { predicate, flags, bits, to, a, b })
            }
            (Operation::Resize { is_signed }, _) if is_narrow => self.emit_op(Op::Resize {
                is_signed,
                flags,
                from_bits: bits,
                to_bits: result.bits() as u8,
                to,
                from: a,
            }),
            (Operation::Float(op), Scalar::Float(format)) if is_narrow => {
                self.emit_op(Op::Float { op, flags, format, to, a, b })
            }
            (Operation::CompareFloats(predicate), Scalar::Float(format)) if is_narrow => {
                self.emit_op(Op::CompareFloats { predicate, flags, format, to, a, b })
            }
            // Bitwise operations are applied to each limb, which preserves the positions of undef bits.
            (Operation::Int(op @ (IntOp::And | IntOp::Or | IntOp::Xor)), _) if is_plain => {
                for limb in 0..width.div_ceil(64) {
                    self.emit_binary(op, (width - limb * 64).min(64) as u8, to + limb, a + limb, b + limb);
                }
                self.emit_slow_op(SlowOp::SpreadPoison { first: to, count: width.div_ceil(64) });
            }
            (Operation::Resize { is_signed: false }, _) if is_plain => {
                // Poison in a truncated limb also poisons the result.
                let count = width.div_ceil(64);
                let whole = self.allocate_registers(count);
                self.emit_copy(whole, a, count);
                self.emit_slow_op(SlowOp::SpreadPoison { first: whole, count });
                self.emit_repack(to, ty, whole, operands[0].1)?;
                self.emit_slow_op(SlowOp::SpreadPoison { first: to, count: result.bits().div_ceil(64) });
            }
            _ => {
                let operands = operands.iter().map(|&(register, _)| register).collect();
                self.emit_slow_op(SlowOp::Compute(Computation {
                    operation,
                    flags,
                    types,
                    result,
                    to,
                    operands,
                }));
            }
        }
        Ok(())
    }

    fn emit_binary(&mut self, op: IntOp, bits: u8, to: RegIndex, a: RegIndex, b: RegIndex) {
        self.emit_op(Op::Integer { op, flags: Flags::empty(), bits, to, a, b });
    }

    /// Emits an operation that sets `to` to whether `a` and `b`, of type `ty`, are equal.
    pub fn emit_equality_test(
        &mut self,
        to: RegIndex,
        ty: Type,
        a: RegIndex,
        b: RegIndex,
    ) -> DecodeResult<()> {
        self.emit_scalar_operation(
            Operation::Compare(Comparison::EQUAL),
            Flags::empty(),
            (to, Type::I1),
            &[(a, ty), (b, ty)],
        )
    }

    pub fn emit_select(&mut self, to: RegIndex, condition: RegIndex, a: RegIndex, b: RegIndex, count: u32) {
        for index in 0..count {
            self.emit_op(Op::Select { to: to + index, condition, a: a + index, b: b + index });
        }
    }

    pub fn emit_repack(
        &mut self,
        to: RegIndex,
        to_ty: Type,
        from: RegIndex,
        from_ty: Type,
    ) -> DecodeResult<()> {
        let to_leaves = self.get_leaves(to_ty)?.to_vec();
        let from_leaves = self.get_leaves(from_ty)?.to_vec();
        if to_leaves.iter().map(|leaf| leaf.bits).eq(from_leaves.iter().map(|leaf| leaf.bits)) {
            self.emit_copy(to, from, to_leaves.len() as u32);
        } else {
            self.emit_slow_op(SlowOp::Repack { from_leaves, to_leaves, to, from });
        }
        Ok(())
    }
}
