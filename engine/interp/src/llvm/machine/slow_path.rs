//! Executes the operations that are kept out of the dispatch loop.

use std::ops::ControlFlow;
use std::rc::Rc;

use rewright_ir::arith::mask;

use crate::llvm::attribute_checker::calls::check_returned_argument;
use crate::llvm::bytecode::{RegIndex, SlowOp};
use crate::llvm::machine::Machine;
use crate::llvm::machine::call::Values;
use crate::llvm::machine::stop::{Exec, undefined, unsupported};
use crate::llvm::observer::{AliasMetadata, Choice};
use crate::llvm::shape::Leaf;
use crate::llvm::value::Reg;

impl Machine<'_, '_> {
    /// Executes `op`. Returns `Break` if it has transferred control.
    pub(crate) fn execute_slow_op(&mut self, op: &SlowOp) -> Exec<ControlFlow<()>> {
        match *op {
            SlowOp::Freeze { bits, to, from } => {
                let value = self.get_register(from);
                let undef_mask = if value.is_poison() { u64::MAX } else { value.undef } & mask(bits);
                if undef_mask != 0 && self.undef_tracker.keeps_frozen_bits_undef {
                    self.set_register(to, Reg::with_undef_bits(value.bits, undef_mask).truncate(bits));
                    return Ok(ControlFlow::Continue(()));
                }
                let chosen_bits =
                    if undef_mask == 0 { 0 } else { self.environment.choose(Choice::Bits(undef_mask)) };
                let tag = if undef_mask == 0 { value.tag } else { 0 };
                self.set_register(
                    to,
                    Reg::pointer(tag, value.bits & !undef_mask | chosen_bits & undef_mask).truncate(bits),
                );
            }
            SlowOp::Expose { pointer } => {
                let tag = self.get_underlying_tag(self.get_register(pointer).tag);
                self.memory.allocations[tag as usize].is_exposed = true;
            }
            SlowOp::Resolve { pointer } => {
                // Globals are not resolved here, since the program may still offset the address into another
                // global.
                let value = self.get_register(pointer);
                if value.tag == 0 && value.undef == 0 {
                    self.set_register(
                        pointer,
                        Reg { tag: self.memory.find_by_address(value.bits).unwrap_or(0), ..value },
                    );
                }
            }
            SlowOp::Volatile { pointer } => {
                let pointer = self.resolve_pointer(self.get_register(pointer));
                self.environment.record_volatile_access(pointer)
            }
            SlowOp::Compute(ref computation) => self.execute_computation(computation)?,
            SlowOp::ApplyConstraints { ref value, role } => {
                let registers =
                    self.base + value.first as usize..self.base + (value.first + value.count) as usize;
                let mut values = Values::from_slice(&self.regs[registers.clone()]);
                self.apply_value_constraints(&value.constraints, &mut values, role)?;
                self.regs[registers].copy_from_slice(&values);
            }
            SlowOp::Assume { assumption, ref operands } => {
                let operands: Values = operands.iter().map(|&operand| self.get_register(operand)).collect();
                self.check_assumption(assumption, &operands)?;
            }
            SlowOp::RecordAliasMetadata { pointer, size, ref metadata } => {
                self.report_alias_metadata(self.get_register(pointer), size, metadata)?
            }
            SlowOp::PropagatePoison { to, from } => {
                if self.get_register(from).is_poison() {
                    self.set_register(to, Reg::POISON);
                }
            }
            SlowOp::CheckReturned { result, argument, count } => {
                for index in 0..count {
                    check_returned_argument(
                        self.get_register(argument + index),
                        self.get_register(result + index),
                    )?;
                }
            }
            SlowOp::SpreadPoison { first, count } => {
                if (first..first + count).any(|limb| self.get_register(limb).is_poison()) {
                    for limb in first..first + count {
                        self.set_register(limb, Reg::POISON);
                    }
                }
            }
            SlowOp::Repack { ref from_leaves, ref to_leaves, to, from } => {
                self.repack_registers((to, to_leaves), (from, from_leaves))
            }
            SlowOp::Element { is_insert, lanes, width, vector, index, index_width, element } => {
                let is_huge = (1..index_width)
                    .map(|limb| self.get_register(index + limb))
                    .any(|limb| limb.bits | limb.undef != 0);
                let index = self.get_register(index);
                let result =
                    if is_insert { vector..vector + lanes * width } else { element..element + width };
                if is_huge || index.undef != 0 || index.bits >= lanes.into() {
                    for register in result {
                        self.set_register(register, Reg::POISON);
                    }
                } else {
                    let lane = vector + index.bits as u32 * width;
                    let (to, from) = if is_insert { (lane, element) } else { (element, lane) };
                    for limb in 0..width {
                        self.set_register(to + limb, self.get_register(from + limb));
                    }
                }
            }
            SlowOp::LandingPad { to, ref clauses } => {
                let selector = self.select_clause(clauses)?.unwrap_or(0);
                self.set_register(to, self.unwinding.in_flight);
                self.set_register(to + 1, Reg::new(selector.into()));
            }
            SlowOp::Resume { exception } => {
                return self.raise_exception(self.get_register(exception)).map(ControlFlow::Break);
            }
            SlowOp::Undefined(kind, ref description) => return undefined(kind, description),
            SlowOp::Unsupported(ref description) => return unsupported(description),
        }
        Ok(ControlFlow::Continue(()))
    }

    pub(crate) fn report_alias_metadata(
        &mut self,
        pointer: Reg,
        size: u64,
        metadata: &Rc<AliasMetadata>,
    ) -> Exec<()> {
        let tag = self.resolve_pointer(pointer).tag;
        self.materialize_object(tag)?;
        let allocation = &self.memory.allocations[tag as usize];
        let offset = pointer.bits.wrapping_sub(allocation.base);
        self.environment.record_alias_metadata(
            tag,
            allocation,
            offset..offset.saturating_add(size),
            metadata,
        );
        Ok(())
    }

    fn repack_registers(
        &mut self,
        (to, to_leaves): (RegIndex, &[Leaf]),
        (from, from_leaves): (RegIndex, &[Leaf]),
    ) {
        let mut sources = (from..).zip(from_leaves);
        let mut source = Reg::ZERO;
        let mut left = 0;
        for (register, leaf) in (to..).zip(to_leaves) {
            let mut value = Reg::ZERO;
            let mut filled = 0;
            while filled < leaf.bits {
                if left == 0 {
                    (source, left) = sources
                        .next()
                        .map_or((Reg::ZERO, 64), |(register, leaf)| (self.get_register(register), leaf.bits));
                    value.tag = if filled == 0 && left == leaf.bits { source.tag } else { 0 };
                }
                let taken = left.min(leaf.bits - filled);
                value.bits |= (source.bits & mask(taken)) << filled;
                value.undef |= (source.undef & mask(taken)) << filled;
                source.bits = source.bits.unbounded_shr(taken);
                source.undef = source.undef.unbounded_shr(taken);
                left -= taken;
                filled += taken;
            }
            self.set_register(register, value);
        }
    }
}
