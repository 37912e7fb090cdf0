//! Reports the edits to the dialect, which completes the changed instructions and updates the annotations that the
//! edits invalidate.

use cranelift_entity::EntityRef;
use rewright_ir::{Attr, Changes, Effects, GraphSnapshot, Inst, Value};

use super::annotate::with_attribute;
use super::editor::FunctionEditor;
use super::placement::{Insertion, Item};
use crate::context::VisibleSymbols;
use crate::diagnostic::EvalResult;
use crate::eval::Edit;
use crate::program::Action;
use crate::value::Val;

/// Records the control-flow graph if `edits` may change it. Nothing may have been placed yet.
pub(super) fn snapshot_graph(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    insertions: &[Insertion],
) -> EvalResult<()> {
    if may_change_graph(editor, edits, insertions)?
        && editor.context.pass.context.tracks_loops(&editor.function)
    {
        editor.changes.log.old_graph = Some(GraphSnapshot::new(&editor.function));
    }
    Ok(())
}

fn may_change_graph(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    insertions: &[Insertion],
) -> EvalResult<bool> {
    let ends_block = |item: &Item| match *item {
        Item::Inst(inst) | Item::Moved(inst) => editor.function[inst].is(Effects::TERMINATOR),
        Item::Label(_) => true,
    };
    if insertions.iter().flat_map(|insertion| &insertion.items).any(ends_block) {
        return Ok(true);
    }
    for edit in edits {
        let subjects = match editor.get_action(edit) {
            Action::SetUnwinding { .. } => return Ok(true),
            Action::Erase { what } | Action::Merge { what, .. } => what,
            Action::Replace { old, .. } | Action::ReplaceUses { old, .. } => old,
            Action::SetOperand { value, .. } | Action::SetUse { value, .. } => value,
            _ => continue,
        };
        for subject in editor.list_elements(subjects) {
            if is_part_of_graph(editor, subject, edit)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Returns whether `subject` is a block or a terminator.
fn is_part_of_graph(editor: &mut FunctionEditor<'_, '_>, subject: Val, edit: &Edit) -> EvalResult<bool> {
    Ok(match editor.resolve_typed_value(subject, rewright_ir::Type::I64, edit)? {
        Value::Block(_) => true,
        Value::Inst(inst) => editor.function[inst].is(Effects::TERMINATOR),
        _ => false,
    })
}

/// `explicit_attrs` are the attributes that rules have set on the function. They override any weakening.
pub(super) fn maintain_annotations(editor: &mut FunctionEditor<'_, '_>, explicit_attrs: &[Attr]) {
    let context = editor.context.pass.context;
    let symbols = VisibleSymbols(editor.context.pass.host, &editor.context.objects);
    let previous_attrs = editor.function.attrs;
    editor.changes.log.erased.clone_from(&editor.changes.erased);
    let update = context.update_annotations(&mut editor.function, &editor.changes.log, &symbols);
    for inst in update.modified {
        editor.mark_changed(inst, editor.default_site, None);
    }
    if editor.function.attrs != previous_attrs {
        for attr in explicit_attrs {
            editor.function.attrs =
                with_attribute(context, editor.function.attrs, attr.slot, attr.key, Some(attr.value));
        }
        editor.changes.is_graph_changed = true;
    }
    editor.context.objects.invalidates_callers |= update.invalidates_callers;
    if !update.added_effects.is_empty() {
        let name = editor.function.name;
        editor.context.objects.add_side_effects(
            name,
            &update.added_effects,
            editor.rules[0],
            editor.default_site,
        );
    }
}

/// Lets the dialect infer the types and effects of each changed instruction, in post-order of the operands.
pub(super) fn complete_instructions(editor: &mut FunctionEditor<'_, '_>) -> EvalResult<()> {
    let symbols = VisibleSymbols(editor.context.pass.host, &editor.context.objects);
    let is_new = |inst: Inst| inst.index() >= editor.first_new_inst;
    let mut visited = vec![false; editor.changes.creating_matches.len()];
    let mut pending: Vec<(Inst, bool)> = Vec::new();
    for &(root, _) in editor.changes.changed.iter().filter(|&&(inst, _)| is_new(inst)) {
        pending.push((root, false));
        while let Some((inst, are_operands_done)) = pending.pop() {
            if are_operands_done {
                if let Err(message) =
                    editor.context.pass.context.complete_inst(&mut editor.function, inst, &symbols)
                {
                    let site = editor.find_edit_site(inst);
                    return Err(editor.create_error(site, message, Some(inst)));
                }
            } else if editor.function.block_of(inst).is_some()
                && !std::mem::replace(&mut visited[inst.index() - editor.first_new_inst], true)
            {
                pending.push((inst, true));
                if editor.function[inst].is(Effects::PHI) {
                    continue;
                }
                pending.extend(editor.function[inst].operands.iter().filter_map(|operand| match *operand {
                    Value::Inst(operand) if is_new(operand) => Some((operand, false)),
                    _ => None,
                }));
            }
        }
    }
    for &(inst, site) in &editor.changes.modified {
        if editor.function.block_of(inst).is_some()
            && let Err(message) =
                editor.context.pass.context.complete_inst(&mut editor.function, inst, &symbols)
        {
            return Err(editor.create_error(site, message, Some(inst)));
        }
    }
    Ok(())
}

pub(super) fn fix_up_calls(editor: &mut FunctionEditor<'_, '_>) -> EvalResult<()> {
    let symbols = VisibleSymbols(editor.context.pass.host, &editor.context.objects);
    let placed = [&editor.changes.placed[..], &editor.changes.retargeted_calls].concat();
    let changes = Changes {
        created: &editor.changes.written_calls,
        retargeted: &editor.changes.retargeted_calls,
        inserted: &placed,
    };
    editor.context.pass.context.fix_up_calls(&mut editor.function, &changes, &symbols).map_err(|error| {
        let inst = error
            .locations
            .iter()
            .find_map(|&value| if let Value::Inst(inst) = value { Some(inst) } else { None });
        editor.create_error(
            inst.map_or(editor.default_site, |inst| editor.find_edit_site(inst)),
            error.message,
            inst,
        )
    })
}
