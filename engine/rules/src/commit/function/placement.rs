//! Inserts, moves and erases instructions, and splits blocks.
//!
//! Labels and moved instructions are first inserted as placeholders, so that every insertion point keeps the meaning
//! that it had before the commit. An insertion relative to a new instruction is deferred until that is inserted.

use cranelift_entity::EntityRef;
use rewright_ir::{Block, Effects, Function, Inst, Name, Origin, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::edges::distribute_successors;
use super::editor::{FunctionEditor, SourcePosition};
use crate::context::Dependency;
use crate::diagnostic::EvalResult;
use crate::eval::{Edit, Machine};
use crate::program::{Action, Site};
use crate::value::Val;

/// Maps each block that a split has created to the block that was split.
pub(super) type SplitOrigins = FxHashMap<Block, Block>;

/// An insertion point.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Point {
    Start(Block),
    Before(Inst),
    /// Later than `Before`, and earlier than `After`.
    Instead(Inst),
    After(Inst),
    End(Block),
}

impl Point {
    /// Returns the position that code inserted at this point inherits: that of the nearest non-debug instruction.
    pub fn get_source_position(self, function: &Function) -> SourcePosition {
        let find_non_debug = |first: Option<Inst>, step: fn(&Function, Inst) -> Option<Inst>| {
            std::iter::successors(first, |&inst| step(function, inst))
                .find(|&inst| !function[inst].is(Effects::DEBUG))
        };
        let nearest = match self {
            Point::Before(inst) | Point::Instead(inst) | Point::After(inst) => Some(inst),
            Point::Start(block) => find_non_debug(function.first(block), Function::next),
            Point::End(block) => find_non_debug(function.last(block), Function::prev),
        };
        match nearest {
            Some(inst) => SourcePosition { span: function[inst].span, location: function[inst].location },
            None => SourcePosition::default(),
        }
    }

    fn get_anchor(self) -> Option<Inst> {
        if let Point::Before(inst) | Point::Instead(inst) | Point::After(inst) = self {
            Some(inst)
        } else {
            None
        }
    }
}

pub(super) struct Insertion {
    pub point: Point,
    pub rank: usize,
    pub items: SmallVec<[Item; 2]>,
    pub site: Site,
}

#[derive(Clone, Copy)]
pub(super) enum Item {
    Inst(Inst),
    Moved(Inst),
    /// Splits the block. `None` does so only if there are instructions on both sides.
    Label(Option<Block>),
}

/// Returns the indices of the edits that insert something. Those for one point are sorted by their `order by`, then
/// by the definition order of their `new`, then by the order of rules and matches.
pub(super) fn order_insertions(machine: &mut Machine<'_>, edits: &[Edit]) -> Vec<usize> {
    let mut by_point: FxHashMap<Val, usize> = FxHashMap::default();
    let mut groups: Vec<SmallVec<[usize; 2]>> = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let anchor = match edit.to_action(&machine.arguments) {
            Action::Rewrite { old, .. } => Some(old),
            action => action.get_insertion_point().map(|(at, _)| at),
        };
        if let Some(anchor) = anchor {
            let group = *by_point.entry(anchor).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), SmallVec::new());
            groups[group].push(index);
        }
    }
    for group in groups.iter_mut().filter(|group| group.len() > 1) {
        group.sort_by_key(|&index| edits[index].for_object.map_or(usize::MAX, EntityRef::index));
        machine.context.sort_by_key(group, |&index| {
            edits[index].to_action(&machine.arguments).get_insertion_point().map(|(_, order)| order).into()
        });
    }
    groups.into_iter().flatten().collect()
}

/// The instructions and the blocks to erase, each with the edit responsible.
type PendingErasures = (Vec<(Inst, Site)>, FxHashMap<Block, Site>);

/// The placeholders that have been inserted but not yet resolved.
#[derive(Default)]
struct Placeholders {
    /// Each entry is (moved instruction, placeholder, edit).
    moves: Vec<(Inst, Inst, Site)>,
    labels: FxHashMap<Inst, Option<Block>>,
    /// The blocks into which a label or a terminator was inserted.
    blocks_to_split: Vec<(Block, Site)>,
}

pub(super) fn apply_insertions(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    mut insertions: Vec<Insertion>,
) -> EvalResult<SplitOrigins> {
    let mut origins = SplitOrigins::default();
    let (mut insts_to_erase, blocks_to_erase) = collect_erasures(editor, edits)?;
    let mut is_first_iteration = true;
    while is_first_iteration || !insertions.is_empty() {
        let is_new = |inst: Inst| inst.index() >= editor.first_new_inst;
        let mut placed_blocks: Option<FxHashSet<Block>> = None;
        let (ready, waiting): (Vec<_>, Vec<_>) =
            insertions.into_iter().partition(|insertion| match insertion.point {
                Point::Before(inst) | Point::Instead(inst) | Point::After(inst) => {
                    !is_new(inst) || editor.function.block_of(inst).is_some()
                }
                Point::Start(block) | Point::End(block) => {
                    editor.function.first(block).is_some()
                        || placed_blocks
                            .get_or_insert_with(|| editor.function.layout.iter().copied().collect())
                            .contains(&block)
                }
            });
        if ready.is_empty()
            && !is_first_iteration
            && let Some(unplaceable) = waiting.first()
        {
            return Err(editor
                .create_error(unplaceable.site, "this insertion point is not in any block", None)
                .with_help("it was erased, or two objects of `new` are each placed by the other"));
        }
        let placeholders = insert_items(editor, ready);
        for &(inst, placeholder, site) in &placeholders.moves {
            editor.detach_inst(inst);
            editor.insert_inst(
                inst,
                editor.function.block_of(placeholder).expect("it was just placed"),
                Some(placeholder),
            );
            editor.function.remove_inst(placeholder);
            if editor.function[inst].is(Effects::TERMINATOR) {
                editor.mark_edges_changed(inst, site);
            }
            editor.mark_changed(inst, site, None);
        }
        // A new instruction is not erased while a deferred insertion is anchored to it.
        let anchors: FxHashSet<Inst> =
            waiting.iter().filter_map(|insertion| insertion.point.get_anchor()).collect();
        insts_to_erase.retain(|&(inst, site)| {
            let is_deferred = inst.index() >= editor.first_new_inst
                && (anchors.contains(&inst) || editor.function.block_of(inst).is_none());
            if !is_deferred {
                editor.erase_inst(inst, site);
            }
            is_deferred
        });
        editor.changes.erased.sort_unstable();
        is_first_iteration = false;
        split_blocks(editor, placeholders, &mut origins)?;
        insertions = waiting;
    }
    set_unwinding(editor, edits, &mut origins)?;
    erase_blocks(editor, blocks_to_erase, &origins)?;
    Ok(origins)
}

/// Converts calls to invokes and back. An invoke ends its block, and a former invoke is followed by a jump.
fn set_unwinding(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    origins: &mut SplitOrigins,
) -> EvalResult<()> {
    let dialect = editor.context.pass.context.dialect();
    let mut insertions = Vec::new();
    for edit in edits {
        let Action::SetUnwinding { call, pad } = editor.get_action(edit) else { continue };
        let call = editor.resolve_inst(call, edit)?;
        let pad = (pad != Val::NONE).then(|| editor.resolve_block(pad, edit)).transpose()?;
        let normal = editor.function[call].blocks().next();
        if editor.function.block_of(call).is_none() || (normal, pad) == (None, None) {
            continue;
        }
        editor.mark_modified(call, edit);
        editor.log_modification(call);
        editor.mark_edges_changed(call, edit.site);
        let next = normal.unwrap_or_else(|| editor.create_block(Name::Unnamed));
        if !dialect.set_unwind_targets(&mut editor.function[call], pad.map(|pad| [next, pad])) {
            return Err(editor.create_error(
                edit.site,
                "this instruction cannot gain or lose an unwind destination",
                Some(call),
            ));
        }
        let item = match dialect.create_jump(next) {
            Some(jump) if pad.is_none() => {
                let inst = editor.create_inst(Name::Unnamed);
                editor.initialize_inst(
                    inst,
                    jump,
                    Point::After(call).get_source_position(&editor.function),
                    edit,
                );
                Item::Inst(inst)
            }
            _ if normal.is_none() => Item::Label(Some(next)),
            _ => continue,
        };
        insertions.push(Insertion {
            point: Point::After(call),
            rank: 0,
            items: smallvec::smallvec![item],
            site: edit.site,
        });
    }
    let placeholders = insert_items(editor, insertions);
    split_blocks(editor, placeholders, origins)
}

fn insert_items(editor: &mut FunctionEditor<'_, '_>, mut insertions: Vec<Insertion>) -> Placeholders {
    let mut placeholders = Placeholders::default();
    // Instructions that are inserted before the same instruction keep their insertion order.
    let function = &editor.function;
    let mut positions: Vec<(Block, Option<Inst>)> = Vec::with_capacity(insertions.len());
    let is_phi = |item: &Item| matches!(*item, Item::Inst(inst) if function[inst].is(Effects::PHI));
    insertions.sort_by_key(|insertion| {
        let priority = match insertion.point {
            Point::Start(_) | Point::After(_) => 0,
            Point::Before(_) | Point::End(_) => 1,
            Point::Instead(_) => 2,
        };
        (!insertion.items.iter().all(is_phi), priority)
    });
    let block_of = |inst| function.block_of(inst).expect("its anchor was checked");
    positions.extend(insertions.iter().map(|insertion| match insertion.point {
        Point::Start(block) => (block, function.first(block)),
        Point::Before(inst) | Point::Instead(inst) => (block_of(inst), Some(inst)),
        Point::After(inst) => (block_of(inst), function.next(inst)),
        Point::End(block) => (block, None),
    }));
    for (Insertion { items, site, .. }, (block, next)) in insertions.into_iter().zip(positions) {
        for item in items {
            let inst = if let Item::Inst(inst) = item { inst } else { editor.create_inst(Name::Unnamed) };
            editor.insert_inst(inst, block, next);
            match item {
                Item::Moved(moved) => {
                    editor.changes.log.moved.push(moved);
                    placeholders.moves.push((moved, inst, site));
                }
                Item::Label(label) => {
                    placeholders.labels.insert(inst, label);
                }
                Item::Inst(_) => {}
            }
            if matches!(item, Item::Label(_)) || editor.function[inst].is(Effects::TERMINATOR) {
                placeholders.blocks_to_split.push((block, site));
                editor.mark_edges_changed(inst, site);
            }
        }
    }
    placeholders
}

fn collect_erasures(editor: &mut FunctionEditor<'_, '_>, edits: &[Edit]) -> EvalResult<PendingErasures> {
    let mut insts = Vec::with_capacity(edits.len());
    let mut blocks = FxHashMap::default();
    for edit in edits {
        let action = editor.get_action(edit);
        let (Action::Erase { what }
        | Action::Merge { what, .. }
        | Action::Replace { old: what, .. }
        | Action::Rewrite { old: what, .. }) = action
        else {
            continue;
        };
        for what in editor.list_elements(what) {
            match editor.resolve_value(what, edit)? {
                Value::Inst(inst) => insts.push((inst, edit.site)),
                Value::Block(block) if matches!(action, Action::Erase { .. }) => {
                    blocks.insert(block, edit.site);
                }
                _ => {}
            }
        }
    }
    Ok((insts, blocks))
}

fn erase_blocks(
    editor: &mut FunctionEditor<'_, '_>,
    mut erased_blocks: FxHashMap<Block, Site>,
    origins: &SplitOrigins,
) -> EvalResult<()> {
    if erased_blocks.is_empty() {
        return Ok(());
    }
    let pieces: Vec<(Block, Site)> =
        origins.iter().filter_map(|(&piece, origin)| Some((piece, *erased_blocks.get(origin)?))).collect();
    erased_blocks.extend(pieces);
    if let Some(&site) = erased_blocks.get(&editor.function.layout[0]) {
        return Err(editor.create_error(site, "the entry block cannot be erased", None));
    }
    for block in editor.function.layout.clone().into_iter().filter(|block| erased_blocks.contains_key(block))
    {
        while let Some(inst) = editor.function.first(block) {
            editor.erase_inst(inst, erased_blocks[&block]);
        }
    }
    editor.changes.erased.sort_unstable();
    editor.function.layout.retain(|block| !erased_blocks.contains_key(block));
    for data in editor.function.blocks.values_mut() {
        if let Some(successors) = &mut data.successors {
            successors.retain(|block| !erased_blocks.contains_key(block));
        }
        data.unwinds_to = data.unwinds_to.filter(|block| !erased_blocks.contains_key(block));
    }
    editor.changes.is_graph_changed = true;
    Ok(())
}

fn split_blocks(
    editor: &mut FunctionEditor<'_, '_>,
    mut placeholders: Placeholders,
    origins: &mut SplitOrigins,
) -> EvalResult<()> {
    let mut pieces_of: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    for (block, site) in std::mem::take(&mut placeholders.blocks_to_split) {
        if let std::collections::hash_map::Entry::Vacant(pieces) = pieces_of.entry(block) {
            pieces.insert(split_block(editor, block, &placeholders.labels, site, origins)?);
        }
    }
    if pieces_of.values().any(|pieces| pieces.len() > 1) {
        let layout = editor
            .function
            .layout
            .iter()
            .flat_map(|block| pieces_of.get(block).map_or(std::slice::from_ref(block), Vec::as_slice));
        editor.function.layout = layout.copied().collect();
    }
    Ok(())
}

/// Splits `block` at `labels` and after each terminator. Returns the resulting blocks in order.
fn split_block(
    editor: &mut FunctionEditor<'_, '_>,
    block: Block,
    labels: &FxHashMap<Inst, Option<Block>>,
    site: Site,
    origins: &mut SplitOrigins,
) -> EvalResult<Vec<Block>> {
    let dialect = editor.context.pass.context.dialect();
    let falls_through = dialect.create_jump(block).is_none();
    let mut pieces: Vec<(Option<Block>, Vec<Inst>)> = vec![(None, Vec::new())];
    let mut is_split_requested = false;
    while let Some(inst) = editor.function.first(block) {
        editor.function.remove_inst(inst);
        match labels.get(&inst) {
            Some(None) => is_split_requested = true,
            Some(&label) => pieces.push((label, Vec::new())),
            None => {
                let last = pieces.last().and_then(|(_, insts)| insts.last());
                let is_terminated =
                    !falls_through && last.is_some_and(|&last| editor.function[last].is(Effects::TERMINATOR));
                if std::mem::take(&mut is_split_requested) && last.is_some() || is_terminated {
                    pieces.push((None, Vec::new()));
                }
                pieces.last_mut().expect("there is always a piece").1.push(inst);
                editor.invalidate_dependency(Dependency::Inst(inst));
            }
        }
    }
    if !pieces.iter().any(|(label, _)| *label == Some(block)) {
        pieces[0].0 = Some(block);
    }
    let blocks: Vec<Block> =
        pieces.iter().map(|(label, _)| label.unwrap_or_else(|| editor.create_block(Name::Unnamed))).collect();
    for (index, (_, insts)) in pieces.into_iter().enumerate() {
        let piece = blocks[index];
        if piece != block && (piece.index() < editor.first_new_block || origins.contains_key(&piece))
            || blocks[..index].last() == Some(&piece)
        {
            return Err(editor.create_error(
                site,
                "a label is either an object of `new` or the block that is being cut",
                insts.first().copied(),
            ));
        }
        if piece != block && !editor.copies.labels.contains(&piece) {
            origins.insert(piece, origins.get(&block).copied().unwrap_or(block));
        }
        for inst in insts {
            editor.function.insert_inst(inst, piece, None);
        }
        editor.invalidate_dependency(Dependency::Block(piece));
        let last = editor.function.last(piece);
        if let Some(mut jump) = blocks.get(index + 1).and_then(|&next| dialect.create_jump(next))
            && !last.is_some_and(|last| editor.function[last].is(Effects::TERMINATOR))
        {
            jump.span = last.map_or(editor.function.blocks[block].span, |last| editor.function[last].span);
            jump.origin = Origin::Created(u32::MAX);
            jump.location = last.and_then(|last| editor.function[last].location);
            let inst = editor.create_inst(Name::Unnamed);
            editor.function[inst] = jump;
            editor.function.insert_inst(inst, piece, None);
            editor.mark_changed(inst, site, None);
        }
    }
    distribute_successors(&mut editor.function, block, &blocks);
    Ok(blocks)
}
