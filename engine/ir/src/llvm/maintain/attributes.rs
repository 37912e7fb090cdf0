//! Weakens the attributes of functions and call sites until they allow given side effects.

use super::effect_analysis::{find_call_effects, get_callee_key};
use super::postconditions;
use super::side_effects::{Behaviours, PointerUses, SideEffects};
use crate::llvm::context::LlvmContext;
use crate::llvm::semantics::Attribute;
use crate::llvm::semantics::annotations::{MemoryEffects, MemoryLocation};
use crate::{Annotations, AttrValue, Attrs, CalleeEffects, EditLog, Effects, Function, Inst, Slot, Symbols};

/// The function attributes that each behaviour contradicts.
const CONTRADICTED: [(Behaviours, &[Attribute]); 7] = [
    (Behaviours::UNWINDS, &[Attribute::NoUnwind]),
    (Behaviours::DIVERGES, &[Attribute::WillReturn]),
    (Behaviours::LOOPS, &[Attribute::WillReturn, Attribute::MustProgress]),
    (Behaviours::FREES, &[Attribute::NoFree]),
    (Behaviours::SYNCHRONIZES, &[Attribute::NoSync]),
    (Behaviours::CALLS_BACK, &[Attribute::NoRecurse, Attribute::NoCallback]),
    (Behaviours::RETURNS, &[Attribute::NoReturn]),
];

/// Returns the attributes of a function without those that `effects` contradict.
pub(super) fn weaken_header(attrs: Attrs, effects: &SideEffects, context: &LlvmContext) -> Attrs {
    weaken_attributes(attrs, effects, 0, context)
}

/// Weakens each call of a callee that has gained effects, and returns the calls that changed.
pub(super) fn weaken_call_sites(
    function: &mut Function,
    callees: &CalleeEffects,
    context: &LlvmContext,
) -> Vec<Inst> {
    let mut modified = Vec::new();
    for call in function.insts().collect::<Vec<_>>() {
        if let Some(effects) = get_callee_key(&function[call]).and_then(|key| callees.get(&key))
            && weaken_call(function, call, effects, context)
        {
            modified.push(call);
        }
    }
    modified
}

/// The attributes of a direct call described its previous callee. Returns the calls that changed.
pub(super) fn weaken_retargeted_calls(
    function: &mut Function,
    log: &EditLog,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> Vec<Inst> {
    let mut modified = Vec::new();
    for (&call, previous) in &log.modified {
        if previous.callee().is_none() || previous.callee() == function[call].callee() {
            continue;
        }
        let mut without_attributes = function[call].clone();
        without_attributes.attrs = Attrs::EMPTY;
        let mut effects = find_call_effects(&without_attributes, context, symbols);
        effects.behaviours |= Behaviours::RETURNS;
        postconditions::add_all_violations(&mut effects, without_attributes.main_operands().len() - 1);
        if weaken_call(function, call, &effects, context) {
            modified.push(call);
        }
    }
    modified
}

fn weaken_call(function: &mut Function, call: Inst, effects: &SideEffects, context: &LlvmContext) -> bool {
    debug_assert!(function[call].is(Effects::CALL));
    let weakened = weaken_attributes(function[call].attrs, effects, 1, context);
    let is_changed = weakened != function[call].attrs;
    if is_changed {
        function[call].attrs = weakened;
    }
    is_changed
}

/// `first_parameter` is the operand index at which `attrs` describe parameter 0.
fn weaken_attributes(
    attrs: Attrs,
    effects: &SideEffects,
    first_parameter: u32,
    context: &LlvmContext,
) -> Attrs {
    if effects.is_empty() {
        return attrs;
    }
    let mut editor = AttributeEditor { attrs, context };
    let allowed = MemoryEffects::of(context.expand_aliases(attrs).list());
    if !effects.memory.is_within(allowed) {
        let mut memory = allowed.union(effects.memory);
        // LLVM 19 and 20 cannot read the locations that later versions have separated from the default one.
        if !effects.memory.get_access(MemoryLocation::Other).is_empty() {
            memory = memory.with_default_in_new_locations();
        }
        let value = memory.to_attribute().map(|attr| attr.value);
        editor.attrs = context.set_attribute(attrs, Slot::Whole, Attribute::Memory.sym(), value);
    }
    for (behaviour, keys) in CONTRADICTED {
        if effects.behaviours.contains(behaviour) {
            for &key in keys {
                editor.remove(Slot::Whole, key);
            }
        }
    }
    if !effects.memory.get_total_access().is_empty()
        || !(effects.behaviours - Behaviours::RETURNS - Behaviours::CHANGES_RESULT).is_empty()
    {
        editor.remove(Slot::Whole, Attribute::Speculatable);
    }
    if effects.behaviours.contains(Behaviours::CAPTURES_ALLOCATION) {
        editor.remove(Slot::Result, Attribute::NoAlias);
    }
    if effects.behaviours.contains(Behaviours::CHANGES_RESULT) {
        for attr in postconditions::iter_result_attributes(context.expand_aliases(attrs)) {
            editor.attrs = context.set_attribute(editor.attrs, attr.slot, attr.key, None);
        }
    }
    for (index, &uses) in (first_parameter..).zip(&effects.parameters) {
        editor.weaken_parameter(Slot::Operand(index), uses);
    }
    editor.attrs
}

struct AttributeEditor<'a> {
    attrs: Attrs,
    context: &'a LlvmContext,
}

impl AttributeEditor<'_> {
    fn get(&self, slot: Slot, key: Attribute) -> Option<AttrValue> {
        self.context.expand_aliases(self.attrs).get(slot, key)
    }

    fn remove(&mut self, slot: Slot, key: Attribute) {
        if self.get(slot, key).is_some() {
            self.attrs = self.context.set_attribute(self.attrs, slot, key.sym(), None);
        }
    }

    fn weaken_parameter(&mut self, slot: Slot, uses: PointerUses) {
        let was_read_none = self.get(slot, Attribute::ReadNone).is_some();
        let reads = uses.contains(PointerUses::READS);
        let writes = uses.contains(PointerUses::WRITES);
        if reads {
            self.remove(slot, Attribute::WriteOnly);
        }
        if reads || uses.contains(PointerUses::SKIPS_WRITE) {
            self.remove(slot, Attribute::Initializes);
        }
        if writes {
            self.remove(slot, Attribute::ReadOnly);
        }
        if was_read_none && reads != writes {
            let key = if reads { Attribute::ReadOnly } else { Attribute::WriteOnly };
            self.attrs = self.context.set_attribute(self.attrs, slot, key.sym(), Some(AttrValue::Flag));
        }
        if uses.contains(PointerUses::FREES) {
            self.remove(slot, Attribute::NoFree);
        }
        if !self.allows_captures(slot, uses) {
            self.remove(slot, Attribute::Captures);
        }
    }

    fn allows_captures(&self, slot: Slot, uses: PointerUses) -> bool {
        let Some(AttrValue::Word(text)) = self.get(slot, Attribute::Captures) else { return true };
        let components = text.as_str().split("ret:").next().unwrap_or_default();
        let has_component = |name| components.split(',').any(|component| component.trim() == name);
        if uses.contains(PointerUses::CAPTURES) {
            has_component("address") && has_component("provenance")
        } else if uses.contains(PointerUses::COMPARES) {
            has_component("address")
        } else {
            !uses.contains(PointerUses::COMPARES_TO_NULL)
                || has_component("address")
                || has_component("address_is_null")
        }
    }
}
