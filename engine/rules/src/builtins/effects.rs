//! Built-ins for instruction classes and side effects.

use rewright_ir::Effects;

use super::{Builtin, Role};

/// Each row is a signature, and the effect that it tests an instruction for.
macro_rules! effect_tests {
    ($($(#[doc = $doc:literal])+ $signature:literal => $effect:ident,)*) => {
        builtins! {$(
            $(#[doc = $doc])+
            $signature (cx, inst) where role = Role::Effect(Effects::$effect) => {
                cx.get_inst_data(inst)?.is(Effects::$effect)
            },
        )*}
    };
}

pub(super) const ALL: &[Builtin] = effect_tests! {
    /// Whether the instruction is a call of any kind, as `isa<CallBase>`.
    "Inst.is_call: Bool" => CALL,
    /// Whether the instruction is a phi.
    "Inst.is_phi: Bool" => PHI,
    /// Whether the instruction is a terminator, as `Instruction::isTerminator`.
    "Inst.is_terminator: Bool" => TERMINATOR,
    /// Whether the instruction is a barrier, as `MachineInstr::isBarrier`: control never falls through it.
    "Inst.is_barrier: Bool" => BARRIER,
    /// Whether the instruction is an exception-handling pad, as `Instruction::isEHPad`.
    "Inst.is_pad: Bool" => PAD,
    /// Whether the instruction is immovable although its other effects would allow moving it: it is volatile, an `alloca` or unknown.
    "Inst.is_pinned: Bool" => PINNED,
    /// Whether the opcode may read memory, like `Instruction::mayReadFromMemory` but ignoring attributes.
    "Inst.may_read: Bool" => READS,
    /// Whether the opcode may write memory, like `Instruction::mayWriteToMemory` but ignoring attributes.
    "Inst.may_write: Bool" => WRITES,
    /// Whether the instruction's opcode may trap, or have undefined behaviour, on some operands.
    "Inst.may_trap: Bool" => TRAPS,
    /// Whether the opcode may throw, like `Instruction::mayThrow` but ignoring attributes.
    "Inst.may_throw: Bool" => THROWS,
};
