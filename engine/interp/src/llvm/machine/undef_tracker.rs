//! Records where the tracking of undef bits is imprecise.
//!
//! The tracking over-approximates: a bit that it marks as defined depends on no undef bit, but one that it marks as
//! undef may in fact be constant.

use rewright_ir::arith::{IntOp, mask};

use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::observer::Choice;
use crate::llvm::value::Reg;

#[derive(Default)]
pub struct UndefTracker {
    /// See `MachineOptions::keeps_frozen_bits_undef`.
    pub keeps_frozen_bits_undef: bool,
    /// See `MachineOptions::undef_bit_pattern`.
    pub undef_bit_pattern: Option<u64>,
    /// Whether some result may have more bits marked as undef than really are.
    pub is_widened: bool,
}

impl UndefTracker {
    /// Returns `result`, which comes from an operation that does not track each undef bit exactly.
    #[inline]
    pub(crate) fn record_imprecise_result(&mut self, result: Reg) -> Reg {
        self.is_widened |= result.undef != 0 && !result.is_poison();
        result
    }

    /// Records an integer operation whose `result` has undef bits.
    #[cold]
    pub(crate) fn record_integer_result(&mut self, op: IntOp, bits: u32, [a, b]: [Reg; 2], result: Reg) {
        let is_exact = match op {
            IntOp::And | IntOp::Or | IntOp::Xor => true,
            IntOp::Add | IntOp::Sub => a.undef == mask(bits) || b.undef == mask(bits),
            IntOp::Shl | IntOp::LShr => b.undef == 0,
            _ => false,
        };
        if !is_exact {
            self.record_imprecise_result(result);
        }
    }

    #[inline]
    pub(crate) fn apply_bit_pattern(&self, value: Reg) -> Reg {
        match self.undef_bit_pattern {
            Some(filling) if !value.is_poison() => {
                Reg { bits: value.bits | filling & value.undef, undef: 0, ..value }
            }
            _ => value,
        }
    }

    /// Returns whether the undef bits of `value` may be the result of a `freeze`.
    pub(crate) fn may_be_frozen(&self, value: Reg) -> bool {
        self.keeps_frozen_bits_undef && !value.is_poison()
    }
}

impl Machine<'_, '_> {
    /// Returns the index of the successor that a branch on the undef or poison `value` takes.
    #[cold]
    pub(crate) fn choose_undef_branch(&mut self, value: Reg, successor_count: usize) -> Exec<usize> {
        if !self.undef_tracker.may_be_frozen(value) {
            return undefined(
                UbKind::UndefinedOperand,
                format!("a branch depends on {}", value.describe_undef()),
            );
        }
        Ok(self.environment.choose(Choice::Path(successor_count as u64)) as usize)
    }
}
