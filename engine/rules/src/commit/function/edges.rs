//! Updates phis and successor lists after blocks were split and edges were added or removed.

use rewright_base::ErrorKind;
use rewright_ir::{Block, Const, ConstKind, ControlFlowGraph, Effects, Function, Inst, Origin, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::FunctionEditor;
use super::operands::IncomingValues;
use super::placement::SplitOrigins;
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::Edit;
use crate::program::{Action, Site};
use crate::value::Val;

/// Returns the phis that are left without incoming values.
pub(super) fn update_edges(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    origins: &SplitOrigins,
    incoming: &IncomingValues,
) -> EvalResult<FxHashSet<Inst>> {
    for edit in edits {
        match editor.get_action(edit) {
            Action::SetSuccessors { block, successors } => {
                let block = editor.resolve_block(block, edit)?;
                let successors = editor
                    .list_elements(successors)
                    .into_iter()
                    .map(|next| editor.resolve_block(next, edit))
                    .collect::<EvalResult<_>>()?;
                let Some(listed) = &mut editor.function.blocks[block].successors else {
                    return Err(editor.create_error(
                        edit.site,
                        "in this dialect a block's successors are the operands of its terminator",
                        None,
                    ));
                };
                editor.changes.is_graph_changed |= *listed != successors;
                *listed = successors;
            }
            Action::SetUnwindsTo { block, pad } => {
                let block = editor.resolve_block(block, edit)?;
                let pad = (pad != Val::NONE).then(|| editor.resolve_block(pad, edit)).transpose()?;
                editor.changes.is_graph_changed |=
                    std::mem::replace(&mut editor.function.blocks[block].unwinds_to, pad) != pad;
            }
            _ => {}
        }
    }
    if !editor.changes.is_graph_changed && incoming.is_empty() {
        return Ok(FxHashSet::default());
    }
    add_branch_successors(editor);
    let flow = ControlFlowGraph::new(&editor.function);
    let mut empty_phis = FxHashSet::default();
    for block in editor.function.layout.clone() {
        let phis: Vec<Inst> = editor
            .function
            .insts_of(block)
            .take_while(|&inst| editor.function[inst].is(Effects::PHI))
            .collect();
        for phi in phis {
            update_phi(editor, phi, flow.predecessors(block), origins, incoming)?;
            if editor.function[phi].operands.is_empty() {
                empty_phis.insert(phi);
            }
        }
    }
    Ok(empty_phis)
}

/// Distributes the explicit successors of `block` among the `pieces` that it was split into. Each goes to the pieces
/// that branch to it, a landing pad to the last piece that may throw, and any other to the last piece. Each piece
/// falls through to the next.
pub(super) fn distribute_successors(function: &mut Function, block: Block, pieces: &[Block]) {
    if pieces.len() <= 1 {
        return;
    }
    let Some(successors) = function.blocks[block].successors.take() else {
        return;
    };
    let mut successor_lists: Vec<Vec<Block>> = vec![Vec::new(); pieces.len()];
    let mut branches: FxHashMap<Block, Vec<usize>> = FxHashMap::default();
    let mut throwing = pieces.len() - 1;
    for (index, &piece) in pieces.iter().enumerate() {
        for data in function.insts_of(piece).map(|inst| &function[inst]) {
            if data.is(Effects::THROWS) && !matches!(data.origin, Origin::Created(_)) {
                throwing = index;
            }
            for target in data.blocks() {
                branches.entry(target).or_default().push(index);
            }
        }
    }
    for successor in successors {
        match branches.get_mut(&successor) {
            _ if function.is_pad(successor) => successor_lists[throwing].push(successor),
            Some(sources) => {
                sources.dedup();
                for &index in sources.iter() {
                    successor_lists[index].push(successor);
                }
            }
            None => successor_lists[pieces.len() - 1].push(successor),
        }
    }
    for (index, mut successors) in successor_lists.into_iter().enumerate() {
        let mut backward = std::iter::successors(function.last(pieces[index]), |&inst| function.prev(inst));
        let ends_in_barrier = backward
            .find(|&inst| !function[inst].is(Effects::DEBUG))
            .is_some_and(|last| function[last].is(Effects::BARRIER));
        if let Some(&next) = pieces.get(index + 1)
            && !ends_in_barrier
            && !successors.contains(&next)
        {
            successors.push(next);
        }
        function.blocks[pieces[index]].successors = Some(successors);
    }
}

/// Adds the targets of each changed terminator to its block's explicit successors, except for landing pads.
fn add_branch_successors(editor: &mut FunctionEditor<'_, '_>) {
    for &(inst, _) in &editor.changes.changed {
        let Some(block) = editor.function.block_of(inst) else { continue };
        if !editor.function[inst].is(Effects::TERMINATOR) {
            continue;
        }
        let Some(successors) = &editor.function.blocks[block].successors else { continue };
        let mut listed: FxHashSet<Block> = successors.iter().copied().collect();
        let targets = editor.function[inst].blocks().filter(|&target| !editor.function.is_pad(target));
        let added: Vec<Block> = targets.filter(|&target| listed.insert(target)).collect();
        editor.function.blocks[block].successors.get_or_insert_default().extend(added);
    }
}

/// Gives `phi` one incoming value for each of `predecessors`. A piece of a split block inherits that block's value.
fn update_phi(
    editor: &mut FunctionEditor<'_, '_>,
    phi: Inst,
    predecessors: &[Block],
    origins: &SplitOrigins,
    incoming: &IncomingValues,
) -> EvalResult<()> {
    let operands = &editor.function[phi].operands;
    let is_up_to_date = operands.len() == predecessors.len() * 2
        && predecessors.len() <= 8
        && predecessors.iter().enumerate().all(|(index, &from)| {
            operands.contains(&Value::Block(from))
                && !predecessors[..index].contains(&from)
                && !incoming.contains_key(&(phi, from))
        });
    if is_up_to_date {
        return Ok(());
    }
    let mut old: FxHashMap<Value, (usize, Value)> = FxHashMap::default();
    for (position, entry) in operands.chunks_exact(2).enumerate().rev() {
        old.insert(entry[1], (position, entry[0]));
    }
    let mut entries = Vec::with_capacity(predecessors.len());
    for &from in predecessors {
        let entry_for = |block: Block| {
            let existing = old.get(&Value::Block(block)).copied();
            let supplied = incoming.get(&(phi, block));
            supplied.map(|&value| (existing.map_or(usize::MAX, |(position, _)| position), value)).or(existing)
        };
        let unsplit = origins.get(&from).copied().unwrap_or(from);
        let copied = editor
            .copies
            .originals
            .get(&unsplit)
            .and_then(|(original, edit)| Some((*old.get(&Value::Block(*original))?, edit.clone())));
        let (position, value) = match (entry_for(from).or_else(|| entry_for(unsplit)), copied) {
            (Some(entry), _) => entry,
            (None, Some(((_, value), edit))) => (usize::MAX, editor.map_value_by_edit(&edit, value)?),
            (None, None) => return Err(create_missing_incoming_error(editor, phi, from, origins)),
        };
        entries.push((position, value, from));
    }
    let is_existing_entry = |&(position, value, from): &(usize, Value, Block)| {
        position != usize::MAX && old.get(&Value::Block(from)) == Some(&(position, value))
    };
    let mut listed: Vec<Block> = editor.function[phi].blocks().collect();
    let mut expected = predecessors.to_vec();
    listed.sort_unstable();
    expected.sort_unstable();
    if listed != expected || !entries.iter().all(is_existing_entry) {
        entries.sort_by_key(|&(position, ..)| position);
        let is_changed =
            |block: &&Block| listed.binary_search(block).is_ok() != expected.binary_search(block).is_ok();
        let site =
            find_edge_edit(editor, origins, listed.iter().chain(&expected).filter(is_changed).copied());
        editor.mark_changed(phi, site.unwrap_or(editor.default_site), None);
        editor.function[phi].operands =
            entries.into_iter().flat_map(|(_, value, from)| [value, Value::Block(from)]).collect();
    }
    Ok(())
}

/// Returns the edit that changed the outgoing edges of one of `blocks`.
fn find_edge_edit(
    editor: &FunctionEditor<'_, '_>,
    origins: &SplitOrigins,
    blocks: impl IntoIterator<Item = Block>,
) -> Option<Site> {
    blocks
        .into_iter()
        .find_map(|block| {
            editor
                .changes
                .edge_edits
                .get(&block)
                .or_else(|| editor.changes.edge_edits.get(origins.get(&block)?))
        })
        .copied()
}

fn create_missing_incoming_error(
    editor: &FunctionEditor<'_, '_>,
    phi: Inst,
    from: Block,
    origins: &SplitOrigins,
) -> Box<RuleDiagnostic> {
    let context = editor.context.pass.context;
    let function = &editor.function;
    let [name, source] =
        [Value::Inst(phi), Value::Block(from)].map(|value| context.format_value(function, value));
    let error = if let Origin::Created(_) = function[phi].origin {
        RuleDiagnostic::from_kind(
            ErrorKind::InvalidEdit,
            format!("the new phi `{name}` has no value for the edge from `{source}`"),
        )
        .with_label(SourceLocation::Rule(editor.find_edit_site(phi)), "created here")
    } else {
        RuleDiagnostic::from_kind(
            ErrorKind::InvalidEdit,
            format!("an edge from `{source}` was added, and `{name}` has no value for it"),
        )
        .with_label(find_edge_edit(editor, origins, [from]).map(SourceLocation::Rule), "in this edit")
        .with_label(SourceLocation::Code(function.name, function[phi].span), "this phi")
    };
    error.with_help("give it one with `set phi.incoming(block) = value`")
}

/// Erases `empty_phis`, whose blocks have no predecessors left, and replaces their uses by poison.
pub(super) fn erase_empty_phis(editor: &mut FunctionEditor<'_, '_>, empty_phis: &FxHashSet<Inst>) {
    if empty_phis.is_empty() {
        return;
    }
    let site = editor.default_site;
    for user in editor.function.insts().collect::<Vec<_>>() {
        for index in 0..editor.function[user].operands.len() {
            if let Value::Inst(phi) = editor.function[user].operands[index]
                && empty_phis.contains(&phi)
            {
                editor.mark_changed(user, site, None);
                editor.function[user].operands[index] =
                    Value::Const(Const::new(editor.function[phi].ty, ConstKind::Poison));
            }
        }
        if empty_phis.contains(&user) {
            editor.erase_inst(user, site);
        }
    }
}
