//! Evaluates constants into registers and memory. An error describes the unsupported construct.

use std::hash::BuildHasher;

use rewright_ir::arith::{Flags, Operation, mask, sign_extend};
use rewright_ir::llvm::semantics::{Attribute, Opcode, Predicate};
use rewright_ir::{Attrs, Const, ConstKind, Sym, SymbolKind, Type, TypeKind};
use rustc_hash::FxBuildHasher;

use crate::llvm::memory::allocation::{self, Word};
use crate::llvm::program::Program;
use crate::llvm::shape::get_lanes;
use crate::llvm::value::{self, Reg};

/// The maximum length of a chain of aliases.
const MAX_ALIASES: u32 = 32;

/// The range of offsets from a function's address that its block addresses have.
pub const LABEL_OFFSETS: std::ops::Range<u64> = 1 << 29..1 << 30;

pub const PACKED_VECTOR: &str = "a vector whose elements are not whole bytes, in this position";

impl Program<'_> {
    pub fn evaluate_constant(&mut self, constant: Const) -> Result<Vec<Reg>, String> {
        let mut regs = Vec::new();
        self.flatten_constant(constant, &mut regs, 0)?;
        Ok(regs)
    }

    /// Writes the initialiser `constant` at `offset` in the zeroed `words`. A compiler emits zeros for `undef` too,
    /// but a pass may exploit it, so `keeps_undef` preserves it.
    pub fn write_constant(
        &mut self,
        words: &mut [Word],
        offset: u64,
        constant: Const,
        keeps_undef: bool,
    ) -> Result<(), String> {
        match constant.kind() {
            ConstKind::Undef if keeps_undef => {
                for (at, size) in
                    allocation::split_range(offset, self.shapes.get_layout(constant.ty())?.size, 8)
                {
                    allocation::write_bytes(words, at, size, Reg::undef(64));
                }
            }
            ConstKind::Zero | ConstKind::Undef => {}
            ConstKind::Bytes(bytes) => {
                for (at, &byte) in (offset..).zip(bytes) {
                    allocation::write_bytes(words, at, 1, Reg::new(byte.into()));
                }
            }
            ConstKind::Aggregate(parts) if let Some(elements) = self.shapes.iter_elements(constant.ty()) => {
                for ((_, at), &part) in elements.zip(parts) {
                    self.write_constant(words, offset + at.ok_or(PACKED_VECTOR)?, part, keeps_undef)?;
                }
            }
            _ => {
                for (leaf, value) in
                    self.shapes.get_leaves(constant.ty())?.iter().zip(self.evaluate_constant(constant)?)
                {
                    let at = offset + leaf.offset.ok_or(PACKED_VECTOR)?;
                    allocation::write_bytes(words, at, leaf.bits.div_ceil(8), value);
                }
            }
        }
        Ok(())
    }

    fn flatten_constant(&mut self, constant: Const, regs: &mut Vec<Reg>, aliases: u32) -> Result<(), String> {
        let ty = constant.ty();
        let leaves = self.shapes.get_leaves(constant.ty())?;
        let mut limbs = |limbs: &[u64]| {
            regs.extend((0..leaves.len()).map(|index| Reg::new(limbs.get(index).copied().unwrap_or(0))))
        };
        match constant.kind() {
            &ConstKind::Int(bits) | &ConstKind::Float(bits) => limbs(&[bits as u64, (bits >> 64) as u64]),
            ConstKind::WideInt(value) => limbs(&value.to_u64_digits()),
            ConstKind::Zero => limbs(&[]),
            ConstKind::Undef => regs.extend(leaves.iter().map(|leaf| Reg::undef(leaf.bits))),
            ConstKind::Poison => regs.extend(leaves.iter().map(|_| Reg::POISON)),
            ConstKind::Bytes(bytes) => regs.extend(bytes.iter().map(|&byte| Reg::new(byte.into()))),
            ConstKind::Aggregate(parts) => {
                for &part in parts {
                    self.flatten_constant(part, regs, aliases)?;
                }
            }
            &ConstKind::Splat(lane) => {
                for _ in 0..get_lanes(ty).0 {
                    self.flatten_constant(lane, regs, aliases)?;
                }
            }
            &ConstKind::Global(name) => regs.push(self.get_global_address(name, aliases)?),
            &ConstKind::BlockAddress { function, label } => {
                regs.push(self.get_label_address(function, label)?)
            }
            ConstKind::Expr { opcode, aux, attrs, operands } if leaves.len() == 1 => {
                let mut values = Vec::new();
                for &operand in operands {
                    self.flatten_constant(operand, &mut values, aliases)?;
                }
                let result = (values.len() == operands.len()).then(|| {
                    self.evaluate_expression(*opcode, *aux, *attrs, operands, &values, leaves[0].bits)
                });
                regs.push(result.flatten().ok_or_else(|| format!("this constant `{opcode}` expression"))?);
            }
            _ => {
                return Err(format!(
                    "the constant `{}`",
                    self.module.context().dialect().format_constant(constant)
                ));
            }
        }
        Ok(())
    }

    fn get_global_address(&mut self, name: Sym, aliases: u32) -> Result<Reg, String> {
        match (self.module.symbol(name), self.image.find_tag(name)) {
            (Some(symbol), _) if symbol.kind == SymbolKind::Alias => {
                let mut regs = Vec::new();
                match symbol.value {
                    Some(target) if aliases < MAX_ALIASES && !symbol.attrs.has(Attribute::Ifunc) => {
                        self.flatten_constant(target, &mut regs, aliases + 1)?
                    }
                    _ => {}
                }
                regs.pop().ok_or_else(|| format!("the alias `@{name}`"))
            }
            (_, Some(tag)) => Ok(self.image.get_pointer(tag)),
            _ => Err(format!("the address of `@{name}`")),
        }
    }

    /// Returns the `blockaddress` of `label`. It only needs to differ from those of the other labels of `function`.
    pub fn get_label_address(&mut self, function: Sym, label: Sym) -> Result<Reg, String> {
        let number = label.as_str().parse().unwrap_or_else(|_| FxBuildHasher.hash_one(label.as_str()) >> 35);
        Ok(self
            .get_global_address(function, 0)?
            .add_offset(LABEL_OFFSETS.start)
            .add_offset(number)
            .truncate(self.image.pointer_bits))
    }

    fn evaluate_expression(
        &self,
        opcode: Sym,
        aux: Type,
        attrs: Attrs,
        operands: &[Const],
        values: &[Reg],
        bits: u32,
    ) -> Option<Reg> {
        let width =
            |index: usize| Some(self.shapes.types.get_bit_width(operands[index].ty())?.min(64) as u32);
        let opcode = Opcode::from_sym(opcode)?;
        match (opcode, values) {
            (Opcode::GetElementPtr, [base, indices @ ..]) => {
                let mut ty = aux;
                let mut pointer = *base;
                for (position, index) in indices.iter().enumerate() {
                    let index = sign_extend(index.bits, width(position + 1)?) as u64;
                    let (scale, offset) = self.step_into_type(&mut ty, position == 0, Some(index))?;
                    pointer = pointer.add_offset(index.wrapping_mul(scale)).add_offset(offset);
                }
                Some(Reg { bits: pointer.bits & mask(bits), ..pointer })
            }
            (
                Opcode::PtrToInt
                | Opcode::PtrToAddr
                | Opcode::IntToPtr
                | Opcode::BitCast
                | Opcode::AddrSpaceCast
                | Opcode::Trunc
                | Opcode::ZExt
                | Opcode::SExt,
                [value],
            ) => Some(value.resize(width(0)?, bits, opcode == Opcode::SExt, Flags::empty())),
            (Opcode::Select, &[condition, a, b]) => Some(value::apply_select(condition, a, b)),
            (Opcode::ICmp, &[a, b]) => {
                let predicate = Predicate::of(attrs)?.to_integer_comparison()?;
                Some(value::compare_integers(predicate, Flags::empty(), width(0)?, a, b))
            }
            (_, &[a, b]) => {
                let Operation::Int(op) = Operation::from_opcode(opcode, attrs)? else { return None };
                value::apply_integer_op(op, Flags::of(attrs), bits, a, b, false).ok()
            }
            _ => None,
        }
    }

    /// Advances `ty` by one index of a `getelementptr`. Returns the index's scale and a constant offset, in bytes.
    pub fn step_into_type(&self, ty: &mut Type, is_first: bool, constant: Option<u64>) -> Option<(u64, u64)> {
        let types = self.shapes.types;
        if !is_first {
            let outer = types.resolve_type(*ty)?;
            match *outer.kind() {
                TypeKind::Array(_, element) | TypeKind::Vector { element, .. } => *ty = element,
                _ => {
                    *ty = types.get_element_type(outer, constant?)?;
                    return Some((0, types.compute_field_offsets(outer)?[constant? as usize]));
                }
            }
        }
        Some((types.get_layout(*ty)?.size, 0))
    }
}
