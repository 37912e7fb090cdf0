//! Finds the edits that may violate a function's postconditions: the attributes of its result, and `initializes`.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::side_effects::{Behaviours, PointerUses, SideEffects};
use super::underlying_objects::find_underlying_objects;
use crate::llvm::semantics::{Attribute, OpcodeClass};
use crate::{Attr, Attrs, ConstKind, CopyTarget, EditLog, Effects, Function, Inst, InstData, Slot, Value};

/// Returns the attributes of a function or a call that constrain the returned value.
pub(super) fn iter_result_attributes(attrs: Attrs) -> impl Iterator<Item = Attr> {
    use Attribute::*;
    attrs.list().iter().copied().filter(|attr| {
        matches!(
            (attr.slot, attr.attribute()),
            (Slot::Result, Some(Align | NonNull | Range | NoFpClass | NoAlias))
                | (Slot::Result, Some(Dereferenceable | DereferenceableOrNull))
                | (Slot::Operand(_), Some(Returned))
                | (Slot::Whole, Some(AllocSize | AllocKind | AllocFamily | MdRange))
        )
    })
}

/// Returns whether a function with `new` satisfies the postconditions in `old`.
pub(super) fn are_implied(old: Attrs, new: Attrs) -> bool {
    let initialized = old.list().iter().copied().filter(|attr| attr.key == Attribute::Initializes);
    iter_result_attributes(old).chain(initialized).all(|attr| new.list().contains(&attr))
}

pub(super) fn add_all_violations(effects: &mut SideEffects, parameter_count: usize) {
    effects.behaviours |= Behaviours::CHANGES_RESULT;
    for index in 0..parameter_count {
        effects.add_parameter_uses(index, PointerUses::SKIPS_WRITE);
    }
}

/// Adds to `effects` the violations that the edits in `log` may cause.
pub(super) fn add_violations(effects: &mut SideEffects, function: &Function, log: &EditLog) {
    if changes_result(function, log) {
        effects.behaviours |= Behaviours::CHANGES_RESULT;
    }
    for attr in function.attrs.list().iter().filter(|attr| attr.key == Attribute::Initializes) {
        if let Slot::Operand(index) = attr.slot
            && may_skip_write(function, log, index as usize)
        {
            effects.add_parameter_uses(index as usize, PointerUses::SKIPS_WRITE);
        }
    }
}

fn changes_result(function: &Function, log: &EditLog) -> bool {
    let is_ret = |data: &InstData| OpcodeClass::of(data.opcode) == OpcodeClass::Ret;
    let copies = log.copies.iter().filter(|region| !matches!(region.target, CopyTarget::Inlined(_)));
    let edited_rets: FxHashSet<Inst> = (log.created.iter().chain(log.modified.keys()))
        .chain(copies.flat_map(|region| &region.copies))
        .copied()
        .filter(|&inst| function[inst].is(Effects::TERMINATOR) && is_ret(&function[inst]))
        .collect();
    let retargeted_calls: Vec<Inst> = (log.modified.iter())
        .filter(|&(&call, old)| old.callee().is_some() && old.callee() != function[call].callee())
        .map(|(&call, _)| call)
        .collect();
    if edited_rets.is_empty() && retargeted_calls.is_empty() {
        return false;
    }

    let terminators = function.layout.iter().filter_map(|&block| function.last(block));
    let (new_rets, kept_rets): (Vec<Inst>, Vec<Inst>) =
        terminators.filter(|&inst| is_ret(&function[inst])).partition(|inst| edited_rets.contains(inst));
    let previous_insts = kept_rets.iter().chain(&log.erased).map(|&inst| &function[inst]);
    let previous_rets = previous_insts.chain(log.modified.values()).filter(|data| is_ret(data));
    let previous = collect_returned_values(function, previous_rets, Some(log));
    let added = collect_returned_values(function, new_rets.iter().map(|&inst| &function[inst]), None);
    let is_new_result = |value: &Value| match *value {
        Value::Const(constant) if matches!(constant.kind(), ConstKind::Poison) => false,
        Value::Inst(inst) if !get_alternatives(&function[inst]).is_empty() => false,
        _ => !previous.contains(value),
    };
    added.iter().any(is_new_result)
        || retargeted_calls.iter().any(|&call| previous.contains(&Value::Inst(call)))
}

/// Returns the operands of `rets`, closed under phis and selects. With `log`, it includes their replacements, and the
/// operands that they had before the edits.
fn collect_returned_values<'a>(
    function: &Function,
    rets: impl Iterator<Item = &'a InstData>,
    log: Option<&EditLog>,
) -> FxHashSet<Value> {
    let mut values = FxHashSet::default();
    let mut worklist: Vec<Value> = rets.flat_map(|ret| ret.main_operands()).copied().collect();
    while let Some(value) = worklist.pop() {
        if matches!(value, Value::Block(_)) || !values.insert(value) {
            continue;
        }
        worklist.extend(log.and_then(|log| log.find_replacement(value)));
        if let Value::Inst(inst) = value {
            let previous = log.and_then(|log| log.modified.get(&inst));
            worklist.extend(previous.into_iter().chain([&function[inst]]).flat_map(get_alternatives));
        }
    }
    values
}

/// Returns the operands among which a phi or a select chooses its result.
fn get_alternatives(data: &InstData) -> &[Value] {
    match OpcodeClass::of(data.opcode) {
        OpcodeClass::Phi => &data.operands,
        OpcodeClass::Select => &data.operands[1..],
        _ => &[],
    }
}

/// Returns whether the edits change the control flow, or remove or move an access through the parameter at `index`.
fn may_skip_write(function: &Function, log: &EditLog, index: usize) -> bool {
    let uses_parameter = |data: &InstData| {
        let objects = data.operands.iter().flat_map(|&value| find_underlying_objects(function, value, None));
        objects.into_iter().any(|object| matches!(object, Value::Param(param) if param.index() == index))
    };
    let is_write = |data: &InstData| data.is(Effects::WRITES) && uses_parameter(data);
    let is_access = |data: &InstData| is_write(data) || data.is(Effects::READS) && uses_parameter(data);
    log.created.iter().chain(log.modified.keys()).any(|&inst| function[inst].is(Effects::TERMINATOR))
        || log.erased.iter().any(|&inst| is_write(&function[inst]))
        || log.modified.values().any(is_write)
        || log.moved.iter().any(|&inst| is_access(&function[inst]))
}
