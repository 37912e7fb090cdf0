//! Checks exception-handling pads, and the edges that lead to them.

use super::funclets;
use crate::llvm::context::LlvmContext;
use crate::llvm::print::format_value;
use crate::llvm::semantics::{Attribute, Opcode, OpcodeClass};
use crate::{Effects, Function, Inst, Value, VerifierError};

#[inline]
pub(super) fn check_instruction(function: &Function, inst: Inst, class: OpcodeClass) -> Result<(), String> {
    let needs_check = function[inst].is(Effects::TERMINATOR | Effects::PAD) && class != OpcodeClass::Unknown;
    if needs_check { check_edges(function, inst, class) } else { Ok(()) }
}

fn check_edges(function: &Function, inst: Inst, class: OpcodeClass) -> Result<(), String> {
    let data = &function[inst];
    let opcode = data.opcode;
    if (data.is(Effects::PAD) || class == OpcodeClass::Resume) && !function.attrs.has(Attribute::Personality)
    {
        return Err(format!("a function with a `{opcode}` needs a `personality`"));
    }
    if data.is(Effects::PAD) && function.block_of(inst) == function.layout.first().copied() {
        return Err(format!("a `{opcode}` cannot be in the entry block"));
    }
    let parent = match Opcode::of(data) {
        Some(Opcode::CatchPad) => Some(Opcode::CatchSwitch),
        Some(Opcode::CatchRet) => Some(Opcode::CatchPad),
        Some(Opcode::CleanupRet) => Some(Opcode::CleanupPad),
        _ => None,
    };
    if let Some(parent) = parent
        && !matches!(data.operands[0], Value::Inst(pad) if function[pad].opcode == parent)
    {
        return Err(format!("a `{opcode}` must name a `{parent}`"));
    }
    let unwinds = matches!(class, OpcodeClass::Invoke | OpcodeClass::CleanupRet)
        || class == OpcodeClass::CatchSwitch && !data.attrs.has(Attribute::ToCaller);
    for (index, &operand) in data.operands.iter().enumerate() {
        let Value::Block(target) = operand else { continue };
        let is_unwind = unwinds && index + 1 == data.operands.len();
        let pad = function.find_pad_inst(target).map(|pad| &function[pad]);
        let reason = match pad.map(Opcode::of) {
            Some(Some(Opcode::CatchSwitch | Opcode::CleanupPad)) if is_unwind => continue,
            Some(Some(Opcode::LandingPad)) if is_unwind && class == OpcodeClass::Invoke => continue,
            _ if is_unwind => "does not start with a pad that it can unwind to",
            Some(Some(Opcode::CatchPad)) if class == OpcodeClass::CatchSwitch => {
                if pad.is_some_and(|pad| pad.operands.first() == Some(&Value::Inst(inst))) {
                    continue;
                }
                "is a handler of another"
            }
            _ if class == OpcodeClass::CatchSwitch => "does not start with a `catchpad`",
            Some(_) => "is a pad that only an exception may reach",
            None => continue,
        };
        return Err(format!("this `{opcode}` goes to `{}`, which {reason}", format_value(function, operand)));
    }
    Ok(())
}

/// Checks that the pads of `function` are consistent with each other.
pub(super) fn check_function(function: &Function, context: &LlvmContext) -> Result<(), VerifierError> {
    let mut exception_type = None;
    let mut has_funclets = false;
    for inst in function.insts().filter(|&inst| function[inst].is(Effects::PAD | Effects::TERMINATOR)) {
        let data = &function[inst];
        let ty = match OpcodeClass::of(data.opcode) {
            OpcodeClass::LandingPad => data.ty,
            OpcodeClass::Resume => function.type_of(data.operands[0]),
            OpcodeClass::FuncletPad | OpcodeClass::CatchSwitch if data.opcode != Opcode::CatchPad => {
                match data.operands[0] {
                    Value::Inst(parent)
                        if OpcodeClass::of(function[parent].opcode) != OpcodeClass::FuncletPad =>
                    {
                        return Err(VerifierError::at(
                            inst,
                            format!("a `{}` must be within a funclet's pad or `none`", data.opcode),
                        ));
                    }
                    _ => {
                        has_funclets = true;
                        continue;
                    }
                }
            }
            _ => continue,
        };
        if *exception_type.get_or_insert(ty) != ty {
            return Err(VerifierError::at(
                inst,
                "all the `landingpad`s and `resume`s of a function must have one type",
            ));
        }
    }
    if has_funclets { funclets::check_funclets(function, context) } else { Ok(()) }
}
