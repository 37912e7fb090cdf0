//! Sets attributes and locations, and drops the annotations that `speculate` and `merge` invalidate.

use cranelift_entity::EntityRef;
use rewright_ir::{Attr, AttrValue, Attrs, Context, Effects, Inst, Severity, Slot, Sym, Value};
use rustc_hash::FxHashMap;

use super::editor::FunctionEditor;
use super::operands::Replacement;
use crate::commit::module_edits::find_header_slot;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::eval::Edit;
use crate::program::Action;
use crate::value::{Val, ValKind};

/// Returns `attrs` with `key` set to `value`, or removed for `None`. Returns `attrs` unchanged if they already imply
/// that, in any equivalent form.
pub(in crate::commit) fn with_attribute(
    context: &dyn Context,
    attrs: Attrs,
    slot: Slot,
    key: Sym,
    value: Option<AttrValue>,
) -> Attrs {
    let present = context.expand_aliases(attrs).get(slot, key);
    let is_implied = present.is_some() || slot == Slot::Whole && context.is_default_attribute(attrs, key);
    if present == value || value == Some(AttrValue::Flag) && is_implied {
        attrs
    } else {
        context.set_attribute(attrs, slot, key, value)
    }
}

/// Returns the attributes that `edits` set on the function itself.
pub(super) fn apply_annotations(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    replacements: &[Replacement],
    warnings: &mut Vec<RuleDiagnostic>,
) -> EvalResult<Vec<Attr>> {
    let mut explicit_attrs = Vec::new();
    let mut targets = TargetResolver { edits, replacements, replacement_map: None, warnings };
    for edit in edits {
        match editor.get_action(edit) {
            action @ (Action::SetAttribute { target, key, value }
            | Action::SetResultAttribute { target, key, value }) => {
                let (target, slot) = match (target.kind(), find_header_slot(target)) {
                    (ValKind::Use(owner, inst, index), _) => (
                        Value::Inst(editor.resolve_inst(Val::inst(owner, inst), edit)?),
                        Slot::Operand(index),
                    ),
                    (_, header) => {
                        (editor.resolve_value(target, edit)?, header.map_or(Slot::Whole, |(_, slot)| slot))
                    }
                };
                let slot = if let Action::SetResultAttribute { .. } = action { Slot::Result } else { slot };
                let (key, value) = editor.context.resolve_attribute_edit(key, value).map_err(|error| {
                    error.with_label(crate::SourceLocation::Rule(edit.site), "in this edit")
                })?;
                let target = match target {
                    Value::Inst(inst) => Value::Inst(targets.resolve_target(editor, inst, slot, edit)),
                    other => other,
                };
                let attrs = with_attribute(
                    editor.context.pass.context,
                    *get_attrs_mut(editor, target),
                    slot,
                    key,
                    value,
                );
                if let Value::Inst(inst) = target {
                    log_essential_change(editor, inst, attrs);
                }
                set_attrs(editor, target, attrs, edit);
                if let (Value::Const(_) | Value::Param(_), Some(value)) = (target, value) {
                    explicit_attrs.push(Attr { slot, key, value });
                }
            }
            Action::SetLocation { inst, location } => {
                let inst = editor.resolve_inst(inst, edit)?;
                let inst = targets.resolve_target(editor, inst, Slot::Whole, edit);
                if editor.function[inst].location != location.as_metadata() {
                    editor.mark_modified(inst, edit);
                    editor.function[inst].location = location.as_metadata();
                }
            }
            Action::Speculate { what } => {
                for inst in editor.list_elements(what) {
                    let inst = editor.resolve_inst(inst, edit)?;
                    speculate_inst(editor, inst, edit);
                }
            }
            _ => {}
        }
    }
    Ok(explicit_attrs)
}

/// Drops the annotations of `inst` that may not hold when it executes speculatively. That includes its debug location,
/// at which a debugger would otherwise stop although the line is not reached.
fn speculate_inst(editor: &mut FunctionEditor<'_, '_>, inst: Inst, edit: &Edit) {
    let data = &editor.function[inst];
    let attrs = editor.context.pass.context.drop_unspeculatable_attributes(data.opcode, data.attrs);
    set_attrs(editor, Value::Inst(inst), attrs, edit);
    if editor.function[inst].location.is_some() && !editor.function[inst].is(Effects::DEBUG) {
        editor.mark_modified(inst, edit);
        editor.function[inst].location = None;
        editor.changes.placed.push(inst);
    }
}

/// Restricts the annotations of `kept` to those that `other` has too.
pub(super) fn intersect_annotations(
    editor: &mut FunctionEditor<'_, '_>,
    kept: Inst,
    other: Inst,
    edit: &Edit,
) -> EvalResult<()> {
    let context = editor.context.pass.context;
    let a = &editor.function[kept];
    let b = &editor.function[other];
    if a.attrs == b.attrs && a.opcode == b.opcode {
        return Ok(());
    }
    let essential = |attrs| context.get_essential_attributes(a.opcode, attrs).list();
    let kept_attrs = essential(a.attrs);
    let other_attrs = essential(b.attrs);
    if a.opcode != b.opcode
        || kept_attrs.len() != other_attrs.len()
        || !kept_attrs.iter().all(|attr| other_attrs.contains(attr))
    {
        return Err(editor.create_error(
            edit.site,
            "these instructions perform different operations, so they cannot be merged",
            Some(other),
        ));
    }
    let attrs = context.intersect_attributes(a.opcode, a.attrs, b.attrs);
    set_attrs(editor, Value::Inst(kept), attrs, edit);
    Ok(())
}

/// An essential attribute such as `volatile` may add side effects. A new instruction is in the log already.
fn log_essential_change(editor: &mut FunctionEditor<'_, '_>, inst: Inst, attrs: Attrs) {
    let data = &editor.function[inst];
    let get_essential = |attrs| editor.context.pass.context.get_essential_attributes(data.opcode, attrs);
    if inst.index() < editor.first_new_inst && get_essential(data.attrs) != get_essential(attrs) {
        editor.log_modification(inst);
    }
}

fn set_attrs(editor: &mut FunctionEditor<'_, '_>, target: Value, attrs: Attrs, edit: &Edit) {
    match target {
        _ if attrs == *get_attrs_mut(editor, target) => return,
        Value::Inst(inst) => editor.mark_modified(inst, edit),
        _ => editor.changes.is_graph_changed = true,
    }
    *get_attrs_mut(editor, target) = attrs;
}

fn get_attrs_mut<'e>(editor: &'e mut FunctionEditor<'_, '_>, target: Value) -> &'e mut Attrs {
    match target {
        Value::Inst(inst) => &mut editor.function[inst].attrs,
        Value::Block(block) => &mut editor.function.blocks[block].attrs,
        Value::Local(local) => &mut editor.function.locals[local].attrs,
        _ => &mut editor.function.attrs,
    }
}

/// Redirects an edit of a replaced instruction to the template instruction that replaces it.
struct TargetResolver<'a> {
    edits: &'a [Edit],
    replacements: &'a [Replacement],
    /// Built from `replacements` on first use.
    replacement_map: Option<FxHashMap<Value, Value>>,
    warnings: &'a mut Vec<RuleDiagnostic>,
}

impl TargetResolver<'_> {
    fn resolve_target(
        &mut self,
        editor: &FunctionEditor<'_, '_>,
        inst: Inst,
        slot: Slot,
        edit: &Edit,
    ) -> Inst {
        if editor.function.block_of(inst).is_some() {
            return inst;
        }
        let replacement_map = self.replacement_map.get_or_insert_with(|| {
            self.replacements.iter().map(|replacement| (replacement.old, replacement.new)).collect()
        });
        let subject = Val::inst(editor.function.name, inst);
        let same_match = self
            .edits
            .iter()
            .skip_while(|other| other.match_index != edit.match_index)
            .take_while(|other| other.match_index == edit.match_index);
        let mut actions = same_match.map(|other| editor.get_action(other));
        match replacement_map.get(&Value::Inst(inst)) {
            Some(&Value::Inst(new)) if !matches!(slot, Slot::Operand(_)) => return new,
            None if !actions
                .any(|action| matches!(action, Action::Replace { old, .. } if old == subject)) => {}
            _ => {
                let message = "this edit has no effect, since the same match replaces the instruction";
                let warning = editor.create_error(edit.site, message, Some(inst));
                self.warnings.push(RuleDiagnostic { severity: Severity::Warning, ..*warning });
            }
        }
        inst
    }
}
