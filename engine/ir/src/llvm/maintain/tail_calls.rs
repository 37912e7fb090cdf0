//! Drops `tail` from the calls that may access their caller's frame after an edit.

use super::underlying_objects::{find_underlying_objects, is_local};
use crate::llvm::semantics::{Attribute, annotations};
use crate::{EditLog, Effects, Function, Inst, InstData, Slot};

/// Returns the calls that changed. If `has_new_escape`, any callee may reach an alloca through memory.
pub(super) fn drop_tail_markers(function: &mut Function, log: &EditLog, has_new_escape: bool) -> Vec<Inst> {
    let is_tail_call = |data: &InstData| data.is(Effects::CALL) && data.attrs.has(Attribute::Tail);
    let calls: Vec<Inst> = if has_new_escape {
        function.insts().filter(|&inst| is_tail_call(&function[inst])).collect()
    } else {
        (log.created.iter().chain(log.modified.keys()).copied())
            .filter(|&inst| is_tail_call(&function[inst]) && passes_local(function, &function[inst]))
            .collect()
    };
    for &call in &calls {
        function[call].attrs =
            annotations::set_attribute(function[call].attrs, Slot::Whole, Attribute::Tail.sym(), None);
    }
    calls
}

/// A `byval` argument is copied, so the callee does not access it.
fn passes_local(function: &Function, call: &InstData) -> bool {
    (0..).zip(call.main_operands()).any(|(index, &argument)| {
        call.attrs.get(Slot::Operand(index), Attribute::ByVal).is_none()
            && find_underlying_objects(function, argument, None)
                .iter()
                .any(|&object| is_local(function, object))
    })
}
