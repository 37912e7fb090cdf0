//! Checks the unwind edges between funclets, following "Funclet transitions" in LLVM's "Exception Handling".

use rustc_hash::FxHashMap;

use crate::llvm::call_fixup;
use crate::llvm::context::LlvmContext;
use crate::llvm::semantics::{Attribute, FUNCLET_TAG, Opcode, OpcodeClass, iter_bundle_operands};
use crate::{Effects, Function, Inst, InstData, Value, VerifierError};

/// Maps each pad to its unwind destination, where `None` is the caller.
type Exits = FxHashMap<Inst, Option<Inst>>;

pub(super) fn check_funclets(function: &Function, context: &LlvmContext) -> Result<(), VerifierError> {
    let mut exits = Exits::default();
    for inst in function.insts() {
        let data = &function[inst];
        let from = match OpcodeClass::of(data.opcode) {
            OpcodeClass::Invoke => match get_funclet_pad(data) {
                None if !call_fixup::needs_funclet(data, context) => continue,
                pad => pad,
            },
            OpcodeClass::CleanupRet => get_parent_pad(function, inst),
            OpcodeClass::CatchSwitch => Some(inst),
            _ => continue,
        };
        check_edge(function, inst, from, &mut exits).map_err(|message| VerifierError::at(inst, message))?;
    }
    let mut first_reached_from = FxHashMap::default();
    for start in function.insts().filter(|&inst| function[inst].is(Effects::PAD)) {
        for pad in std::iter::successors(Some(start), |pad| *exits.get(pad)?) {
            match first_reached_from.insert(pad, start) {
                Some(earlier) if earlier == start => {
                    return Err(VerifierError::at(pad, "these pads unwind to each other in a cycle"));
                }
                Some(_) => break,
                None => {}
            }
        }
    }
    Ok(())
}

/// Follows the unwind edge of `inst` out of the pad `from` and its enclosing pads.
fn check_edge(
    function: &Function,
    inst: Inst,
    mut from: Option<Inst>,
    exits: &mut Exits,
) -> Result<(), &'static str> {
    const CONFLICT_MESSAGE: &str = "all unwind edges out of one funclet must have the same destination";
    let to = get_unwind_destination(function, inst);
    let class = OpcodeClass::of(function[inst].opcode);
    let common_parent = to.and_then(|pad| get_parent_pad(function, pad));
    match class {
        OpcodeClass::CleanupRet if from == common_parent => {
            return Err("a `cleanupret` must leave its own `cleanuppad`");
        }
        // A `catchswitch` that never unwinds must also be written as `unwind to caller`.
        OpcodeClass::CatchSwitch if to.is_none() => return Ok(()),
        _ => {}
    }
    while from != common_parent {
        let pad = from.ok_or("this unwinds to a pad within a funclet that it is not in")?;
        if Some(pad) == to {
            return Err("a pad cannot handle an exception that is raised within it");
        }
        // The outer pads are checked with the first edge that left this one, or with its `catchswitch`.
        let is_switch = pad != inst && function[pad].opcode == Opcode::CatchSwitch;
        let expected =
            if is_switch { Some(get_unwind_destination(function, pad)) } else { exits.insert(pad, to) };
        if let Some(expected) = expected {
            return if expected == to { Ok(()) } else { Err(CONFLICT_MESSAGE) };
        }
        from = get_parent_pad(function, pad);
    }
    Ok(())
}

/// Returns the parent of the pad `inst`, or the pad that the `cleanupret` `inst` leaves.
fn get_parent_pad(function: &Function, inst: Inst) -> Option<Inst> {
    match function[inst].operands.first() {
        Some(&Value::Inst(pad)) if function[pad].is(Effects::PAD) => Some(pad),
        _ => None,
    }
}

fn get_unwind_destination(function: &Function, inst: Inst) -> Option<Inst> {
    match function[inst].operands.last() {
        Some(&Value::Block(block)) if !function[inst].attrs.has(Attribute::ToCaller) => {
            function.find_pad_inst(block)
        }
        _ => None,
    }
}

/// Returns the pad in the "funclet" bundle of `call`.
fn get_funclet_pad(call: &InstData) -> Option<Inst> {
    match iter_bundle_operands(call).find(|&(tag, _)| tag == FUNCLET_TAG)? {
        (_, &[Value::Inst(pad)]) => Some(pad),
        _ => None,
    }
}
