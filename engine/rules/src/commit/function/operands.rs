//! Sets operands, and replaces all uses of each replaced value.

use cranelift_entity::EntityRef;
use rewright_ir::{Block, Const, ConstKind, Effects, Inst, Origin, Type, Value};
use rustc_hash::FxHashMap;

use super::annotate::intersect_annotations;
use super::editor::FunctionEditor;
use crate::context::EpochMap;
use crate::diagnostic::{EvalResult, SourceLocation};
use crate::eval::Edit;
use crate::program::{Action, EditKind};
use crate::value::Val;

/// Maps (phi, predecessor) to the incoming value that a rule has set.
pub(super) type IncomingValues = FxHashMap<(Inst, Block), Value>;

pub(super) struct Replacement {
    pub old: Value,
    pub new: Value,
    pub edit: Edit,
}

/// `replaced` is empty scratch space, which will map each replaced instruction to its index in `replacements`.
pub(super) fn update_operands(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    mut replacements: Vec<Replacement>,
    replaced: &mut EpochMap,
) -> EvalResult<IncomingValues> {
    let mut incoming = IncomingValues::default();
    let mut merged = Vec::new();
    for edit in edits {
        match editor.get_action(edit) {
            Action::Replace { old, new }
            | Action::ReplaceUses { old, new }
            | Action::Merge { what: old, into: new } => {
                match (editor.resolve_value(old, edit)?, editor.resolve_value(new, edit)?) {
                    (Value::Block(_), _) if edit.kind == EditKind::Merge => {}
                    (old, new) => {
                        if let (EditKind::Merge, Value::Inst(old), Value::Inst(new)) = (edit.kind, old, new) {
                            merged.push((old, (new, edit)));
                        }
                        replacements.push(Replacement { old, new, edit: edit.clone() });
                    }
                }
            }
            Action::SetOperand { inst, index, value } => {
                let inst = editor.resolve_inst(inst, edit)?;
                let index = index
                    .as_index()
                    .map_or(usize::MAX, |index| index + usize::from(editor.function[inst].defs));
                set_operand(editor, inst, index, value, edit)?;
            }
            Action::SetUse { operand, value } if let Some((owner, inst, index)) = operand.as_use() => {
                let inst = editor.resolve_inst(Val::inst(owner, inst), edit)?;
                set_operand(editor, inst, index as usize, value, edit)?;
            }
            Action::SetIncoming { phi, from, value } => {
                let entry = (editor.resolve_inst(phi, edit)?, editor.resolve_block(from, edit)?);
                let value = editor.resolve_value(value, edit)?;
                incoming.insert(entry, value);
            }
            _ => {}
        }
    }
    editor.check_objects_defined()?;
    replace_all_uses(editor, replacements, replaced, &mut incoming)?;
    intersect_merged(editor, &merged)?;
    Ok(incoming)
}

/// Intersects the annotations of each merged instruction into the last instruction of its chain of merges.
fn intersect_merged(editor: &mut FunctionEditor<'_, '_>, merged: &[(Inst, (Inst, &Edit))]) -> EvalResult<()> {
    let mut into: FxHashMap<Inst, Inst> = merged.iter().map(|&(old, (new, _))| (old, new)).collect();
    for &(old, (_, edit)) in merged {
        let chain: Vec<Inst> = std::iter::successors(Some(old), |link| into.get(link).copied()).collect();
        let (&kept, links) = chain.split_last().expect("the chain contains `old`");
        into.extend(links.iter().map(|&link| (link, kept)));
        intersect_annotations(editor, kept, old, edit)?;
    }
    Ok(())
}

/// Stores `new` as operand `index` of `inst`, and records a changed edge or callee.
#[inline]
fn store_operand(editor: &mut FunctionEditor<'_, '_>, inst: Inst, index: usize, new: Value, edit: &Edit) {
    let data = &editor.function[inst];
    let old = data.operands[index];
    if matches!((old, new), (Value::Block(_), _) | (_, Value::Block(_))) {
        editor.mark_edges_changed(inst, edit.site);
    } else if index == usize::from(data.defs) && data.is(Effects::CALL) && matches!(old, Value::Const(_)) {
        editor.changes.retargeted_calls.push(inst);
        editor.log_modification(inst);
    }
    editor.function[inst].operands[index] = new;
}

fn set_operand(
    editor: &mut FunctionEditor<'_, '_>,
    inst: Inst,
    index: usize,
    value: Val,
    edit: &Edit,
) -> EvalResult<()> {
    let Some(&old) = editor.function[inst].operands.get(index) else {
        return Err(editor.create_error(edit.site, "this instruction has no such operand", Some(inst)));
    };
    let ty = editor.function.type_of(old);
    let new = editor.resolve_typed_value(
        value,
        if ty == Type::LABEL || ty == Type::METADATA { Type::I64 } else { ty },
        edit,
    )?;
    if new != old {
        editor.mark_modified(inst, edit);
        editor.log_modification(inst);
        store_operand(editor, inst, index, new, edit);
        // An indirect call that becomes direct keeps its calling convention, and inherits its missing attributes.
        if !matches!(old, Value::Const(_)) && index == 0 && editor.function[inst].is(Effects::CALL) {
            editor.changes.written_calls.push(inst);
        }
    } else if let Origin::Source | Origin::Edited(_) = editor.function[inst].origin {
        // The operand is unchanged, but the instruction is still attributed to the rule.
        editor.function[inst].origin = Origin::Edited(editor.rules[edit.match_index].as_u32());
    }
    Ok(())
}

/// Resolves each chain of `replacements` to its last value, and rewrites every use to that value.
fn replace_all_uses(
    editor: &mut FunctionEditor<'_, '_>,
    mut replacements: Vec<Replacement>,
    replaced: &mut EpochMap,
    incoming: &mut IncomingValues,
) -> EvalResult<()> {
    replacements.retain(|replacement| {
        replacement.old != replacement.new || replacement.edit.kind != EditKind::ReplaceUses
    });
    if replacements.is_empty() {
        return Ok(());
    }
    let mut replaced_non_insts: FxHashMap<Value, usize> = FxHashMap::default();
    for (replacement_index, replacement) in replacements.iter().enumerate() {
        match replacement.old {
            Value::Inst(old) => {
                replaced.insert(old.index(), replacement_index as u32);
            }
            old => {
                replaced_non_insts.insert(old, replacement_index);
            }
        }
    }
    let find_replacement = |value: Value| match value {
        Value::Inst(inst) => replaced.get(inst.index()).map(|replacement_index| replacement_index as usize),
        _ if replaced_non_insts.is_empty() => None,
        Value::Const(constant) => replaced_non_insts.get(&Value::Const(constant.canonicalize())).copied(),
        _ => replaced_non_insts.get(&value).copied(),
    };
    let mut path = Vec::new();
    for first in 0..replacements.len() {
        let mut last = first;
        while let Some(next) = find_replacement(replacements[last].new) {
            path.push(std::mem::replace(&mut last, next));
            if path.len() > replacements.len() {
                let other = replacements[path[path.len() - 1]].edit.site;
                let inst = if let Value::Inst(inst) = replacements[last].old { Some(inst) } else { None };
                let error = editor.create_error(
                    replacements[last].edit.site,
                    "these replacements form a cycle",
                    inst,
                );
                return Err(error.with_label(
                    (other != replacements[last].edit.site).then_some(SourceLocation::Rule(other)),
                    "and in this one",
                ));
            }
        }
        let end = replacements[last].new;
        for step in path.drain(..) {
            replacements[step].new = end;
        }
    }

    editor.changes.log.replacements =
        replacements.iter().map(|replacement| (replacement.old, replacement.new)).collect();

    // The use lists cover only the instructions that have not changed yet, so the changed ones are scanned.
    let mut users: Vec<Inst> = editor.changes.changed.iter().map(|&(inst, _)| inst).collect();
    if should_consult_use_lists(editor, replacements.len()) {
        for replacement in &replacements {
            for_each_listed_user(editor, replacement.old, |user| users.push(user));
        }
        users.sort_unstable();
        users.dedup();
    } else {
        users = editor.function.insts().collect();
    }
    for user in users {
        for index in usize::from(editor.function[user].defs)..editor.function[user].operands.len() {
            let replacement_index = find_replacement(editor.function[user].operands[index]);
            let Some(Replacement { new, edit, .. }) =
                replacement_index.map(|replacement_index| &replacements[replacement_index])
            else {
                continue;
            };
            // With `replace uses`, the instructions that the same match creates keep using the old value.
            let creator = user
                .index()
                .checked_sub(editor.first_new_inst)
                .and_then(|offset| editor.changes.creating_matches[offset]);
            if edit.kind != EditKind::ReplaceUses || creator != Some(edit.match_index) {
                editor.mark_changed(user, edit.site, Some(editor.rules[edit.match_index]));
                store_operand(editor, user, index, *new, edit);
            }
        }
    }
    replace_in_constants(editor, &replacements);
    editor.copies.apply_replacements(|value| {
        let replacement = &replacements[find_replacement(value)?];
        (replacement.edit.kind != EditKind::ReplaceUses).then_some(replacement.new)
    });
    for value in incoming.values_mut() {
        *value =
            find_replacement(*value).map_or(*value, |replacement_index| replacements[replacement_index].new);
    }
    editor.changes.erasures.retain(|&(inst, _)| replaced.get(inst.index()).is_none());
    Ok(())
}

/// Replaces the uses of symbols inside constant expressions and aggregates.
fn replace_in_constants(editor: &mut FunctionEditor<'_, '_>, replacements: &[Replacement]) {
    for Replacement { old, new, edit } in replacements {
        let (Value::Const(old), Value::Const(new)) = (*old, *new) else { continue };
        let Some(symbol) = old.as_global() else { continue };
        for user in editor.function.insts().collect::<Vec<_>>() {
            for index in 0..editor.function[user].operands.len() {
                if let Value::Const(whole) = editor.function[user].operands[index]
                    && user.index() < editor.first_new_inst
                    && whole.as_global().is_none()
                    && whole.collect_symbols().contains(&symbol)
                {
                    let changed = editor
                        .context
                        .pass
                        .context
                        .replace_in_constant(whole, &|name| (name == symbol).then_some(new));
                    editor.mark_changed(user, edit.site, Some(editor.rules[edit.match_index]));
                    editor.function[user].operands[index] = Value::Const(changed);
                }
            }
        }
    }
}

/// Returns whether to consult the use lists for `value_count` values, rather than scan the whole function.
fn should_consult_use_lists(editor: &mut FunctionEditor<'_, '_>, value_count: usize) -> bool {
    let indexed = &mut editor.context.bodies.functions[editor.body_index];
    if editor.context.tracker.is_some() {
        indexed.uses.get_or_insert_with(|| crate::context::Uses::new(&editor.function));
    } else if value_count * 8 > editor.function.inst_count() {
        return false;
    }
    indexed.uses.is_some()
}

fn for_each_listed_user(editor: &mut FunctionEditor<'_, '_>, value: Value, mut visit: impl FnMut(Inst)) {
    if let Some(uses) = &mut editor.context.bodies.functions[editor.body_index].uses {
        uses.for_each_use(&editor.function, value, |user, _| visit(user));
    }
}

/// Replaces each erased value in a debug record by poison. Any other use of an erased value is an error.
pub(super) fn check_erased_uses(editor: &mut FunctionEditor<'_, '_>) -> EvalResult<()> {
    let mut erasures = std::mem::take(&mut editor.changes.erasures);
    let mut users: Vec<Inst> = editor.changes.changed.iter().map(|&(inst, _)| inst).collect();
    if should_consult_use_lists(editor, erasures.len()) || erasures.is_empty() {
        for &(inst, _) in &erasures {
            for_each_listed_user(editor, Value::Inst(inst), |user| users.push(user));
        }
    } else {
        users = editor.function.insts().collect();
    }
    erasures.sort_unstable();
    for user in users {
        for index in 0..editor.function[user].operands.len() {
            let Value::Inst(erased_inst) = editor.function[user].operands[index] else { continue };
            if editor.function.block_of(erased_inst).is_some() || editor.function.block_of(user).is_none() {
                continue;
            }
            let eraser = erasures
                .binary_search_by_key(&erased_inst, |&(inst, _)| inst)
                .ok()
                .map(|found| erasures[found].1);
            let site = eraser.or_else(|| {
                editor.changes.changed.iter().find(|&&(inst, _)| inst == user).map(|&(_, site)| site)
            });
            let Some(site) = site else { continue };
            if !editor.function[user].is(Effects::DEBUG) {
                let used_at = SourceLocation::Code(editor.function.name, editor.function[user].span);
                return Err(editor
                    .create_error(site, "an erased instruction is still used", Some(erased_inst))
                    .with_label(used_at, "used here"));
            }
            editor.mark_changed(user, site, None);
            editor.function[user].operands[index] =
                Value::Const(Const::new(editor.function[erased_inst].ty, ConstKind::Poison));
        }
    }
    Ok(())
}
