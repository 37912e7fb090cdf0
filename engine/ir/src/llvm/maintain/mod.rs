//! Updates the annotations that edits invalidate, so that no rule has to.

mod attributes;
mod branch_weights;
mod copies;
mod effect_analysis;
mod loop_ids;
mod postconditions;
mod side_effects;
mod tail_calls;
mod underlying_objects;

use self::attributes::weaken_header;
pub(super) use self::copies::{adapt_cloned_function, adapt_copies};
pub(super) use self::loop_ids::tracks_loops;
use self::side_effects::Behaviours;
pub use self::side_effects::SideEffects;
use super::context::LlvmContext;
use super::semantics::{Attribute, annotations};
use crate::{
    AnnotationUpdate, AttrValue, Attrs, CalleeEffects, EditLog, EffectPropagation, Function, Inst,
    MetadataRef, Slot, Sym, Symbols,
};

/// See [`Context::update_annotations`](crate::Context::update_annotations).
pub(super) fn update_annotations(
    function: &mut Function,
    log: &EditLog,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> AnnotationUpdate {
    let mut editor = AttachmentEditor { function, modified: Vec::new() };
    copies::separate_alias_scopes(&mut editor, log, symbols);
    branch_weights::update(&mut editor, log, symbols);
    let has_new_cycle = loop_ids::update(&mut editor, log);
    let mut modified = editor.modified;
    modified.extend(attributes::weaken_retargeted_calls(function, log, context, symbols));

    let (mut added_effects, has_new_escape) =
        effect_analysis::find_added_effects(function, log, context, symbols);
    modified.extend(tail_calls::drop_tail_markers(function, log, has_new_escape));
    if has_new_cycle {
        added_effects.behaviours |= Behaviours::LOOPS;
    }
    postconditions::add_violations(&mut added_effects, function, log);
    let mut essential_effects = added_effects.clone();
    essential_effects.remove_benign_effects();
    let invalidates_callers = weaken_header(function.attrs, &essential_effects, context) != function.attrs;
    let weakened = weaken_header(function.attrs, &added_effects, context);
    if weakened == function.attrs {
        added_effects = essential_effects;
    }
    function.attrs = weakened;
    AnnotationUpdate { modified, added_effects, invalidates_callers }
}

impl EffectPropagation for LlvmContext {
    fn find_inherited_effects(
        &self,
        function: &Function,
        callees: &CalleeEffects,
        symbols: &dyn Symbols,
    ) -> SideEffects {
        effect_analysis::find_inherited_effects(function, callees, self, symbols)
    }

    fn find_replacement_effects(&self, old: Sym, new: Sym, symbols: &dyn Symbols) -> SideEffects {
        effect_analysis::find_replacement_effects(old, new, self, symbols)
    }

    fn weaken_header(&self, attrs: Attrs, effects: &SideEffects) -> Attrs {
        weaken_header(attrs, effects, self)
    }

    fn weaken_call_sites(&self, function: &mut Function, callees: &CalleeEffects) -> Vec<Inst> {
        attributes::weaken_call_sites(function, callees, self)
    }
}

/// Sets metadata attachments, and records the instructions that change.
struct AttachmentEditor<'a> {
    function: &'a mut Function,
    modified: Vec<Inst>,
}

impl AttachmentEditor<'_> {
    fn set_attachment(&mut self, inst: Inst, key: Attribute, node: Option<MetadataRef>) {
        if get_attachment(self.function[inst].attrs, key) != node {
            self.function[inst].attrs = with_attachment(self.function[inst].attrs, key, node);
            self.modified.push(inst);
        }
    }
}

pub(super) fn get_attachment(attrs: Attrs, key: Attribute) -> Option<MetadataRef> {
    attrs.get_word(key).map(MetadataRef::from_sym)
}

fn with_attachment(attrs: Attrs, key: Attribute, node: Option<MetadataRef>) -> Attrs {
    annotations::set_attribute(attrs, Slot::Whole, key.sym(), node.map(|node| AttrValue::Word(node.to_sym())))
}
