//! Restores SSA form after blocks were copied within their function.
//!
//! A value of a copied block has a version in each copy. A use outside the copied blocks gets the version that
//! reaches it, through new phis where several do.

use rewright_ir::{Block, Const, ConstKind, ControlFlowGraph, Effects, Inst, InstData, Name, Origin, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::FunctionEditor;
use super::placement::SplitOrigins;
use crate::eval::Edit;

/// A reaching definition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReachingDefinition {
    Value(Value),
    /// The definition that reaches the entry of this block.
    Entry(Block),
}

/// A use: the user, the operand index, and the block in which it is read (for a phi, the predecessor).
type Use = (Inst, usize, Block);

pub(super) fn repair_ssa(editor: &mut FunctionEditor<'_, '_>, origins: &SplitOrigins) {
    if editor.copies.originals.is_empty() {
        return;
    }
    let mut copies: FxHashMap<Block, Vec<(Block, Edit)>> = FxHashMap::default();
    for &copy in &editor.function.layout {
        if let Some((original, edit)) = editor.copies.originals.get(&copy) {
            copies.entry(*original).or_default().push((copy, edit.clone()));
        }
    }
    let flow = ControlFlowGraph::new(&editor.function);
    let mut values = repair_values(editor, origins, &copies, &flow, None);
    for _ in 0..copies.len() {
        if !values.is_empty() {
            values = repair_values(editor, origins, &copies, &flow, Some(&values));
        }
    }
}

/// Rewrites the uses of the values in `only`, or of all values for `None`. A version from `replacing` may itself be a
/// value of a copied block. Returns those values, since they may have new uses.
fn repair_values(
    editor: &mut FunctionEditor<'_, '_>,
    origins: &SplitOrigins,
    copies: &FxHashMap<Block, Vec<(Block, Edit)>>,
    flow: &ControlFlowGraph,
    only: Option<&FxHashSet<Inst>>,
) -> FxHashSet<Inst> {
    let mut newly_used = FxHashSet::default();
    for (value, original_block, uses) in collect_outside_uses(editor, origins, copies) {
        if only.is_some_and(|only| !only.contains(&value)) {
            continue;
        }
        let mut versions: FxHashMap<Block, Value> =
            editor.function.block_of(value).map(|block| (block, Value::Inst(value))).into_iter().collect();
        for (copy, edit) in &copies[&original_block] {
            let Ok(version) = editor.map_value_by_edit(edit, Value::Inst(value)) else { continue };
            if let Value::Inst(inst) = version
                && editor.copies.original_blocks.contains_key(&inst)
            {
                newly_used.insert(inst);
            }
            let placed = if let Value::Inst(inst) = version { editor.function.block_of(inst) } else { None };
            versions
                .insert(placed.filter(|block| origins.get(block) == Some(copy)).unwrap_or(*copy), version);
        }
        rewrite_uses(editor, value, &versions, &uses, flow, &copies[&original_block][0].1);
    }
    newly_used
}

/// Returns each value of a copied block with that block, and with the uses that another version may reach.
fn collect_outside_uses(
    editor: &FunctionEditor<'_, '_>,
    origins: &SplitOrigins,
    copies: &FxHashMap<Block, Vec<(Block, Edit)>>,
) -> Vec<(Inst, Block, Vec<Use>)> {
    let function = &editor.function;
    let mut found = Vec::new();
    let mut indices = FxHashMap::default();
    let get_unsplit_block = |block: Block| origins.get(&block).copied().unwrap_or(block);
    for user in function.insts().filter(|&user| !function[user].is(Effects::DEBUG)) {
        let data = &function[user];
        for (index, &operand) in data.operands.iter().enumerate() {
            let Value::Inst(value) = operand else { continue };
            let Some(&original_block) = editor.copies.original_blocks.get(&value) else { continue };
            let use_block = match data.operands.get(index + 1) {
                Some(&Value::Block(from)) if data.is(Effects::PHI) => from,
                _ => function.block_of(user).expect("it is placed"),
            };
            // Inside the originals and inside a copy, the rule has already selected the version.
            let is_inside =
                |(_, edit): &(Block, Edit)| is_copied_by(editor, edit, get_unsplit_block(use_block));
            if !copies.get(&original_block).is_none_or(|copies| copies.iter().any(is_inside)) {
                let entry = *indices.entry(value).or_insert(found.len());
                if entry == found.len() {
                    found.push((value, original_block, Vec::new()));
                }
                found[entry].2.push((user, index, use_block));
            }
        }
    }
    found
}

/// Returns whether `block` is an original or a copy of `edit`.
fn is_copied_by(editor: &FunctionEditor<'_, '_>, edit: &Edit, block: Block) -> bool {
    editor.copies.members.contains(&(edit.arguments.start, block))
}

fn rewrite_uses(
    editor: &mut FunctionEditor<'_, '_>,
    value: Inst,
    versions: &FxHashMap<Block, Value>,
    uses: &[(Inst, usize, Block)],
    flow: &ControlFlowGraph,
    edit: &Edit,
) {
    let poison = Value::Const(Const::new(editor.function[value].ty, ConstKind::Poison));
    let get_live_out = |block: Block| {
        versions
            .get(&block)
            .map_or(ReachingDefinition::Entry(block), |&version| ReachingDefinition::Value(version))
    };
    let mut live = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Block> = uses.iter().map(|&(.., use_block)| use_block).collect();
    while let Some(block) = pending.pop() {
        if !versions.contains_key(&block) && seen.insert(block) {
            live.push(block);
            pending.extend(flow.predecessors(block));
        }
    }

    // Eliminates trivial phis: a block needs none if a single definition other than its own reaches it.
    let mut same_as: FxHashMap<Block, ReachingDefinition> = FxHashMap::default();
    let resolve = |same_as: &mut FxHashMap<Block, ReachingDefinition>, from: ReachingDefinition| {
        let step = |link: &ReachingDefinition| {
            if let ReachingDefinition::Entry(block) = link { same_as.get(block).copied() } else { None }
        };
        let chain: smallvec::SmallVec<[ReachingDefinition; 8]> =
            std::iter::successors(Some(from), step).collect();
        let (&end, links) = chain.split_last().expect("the chain contains `from`");
        same_as.extend(links.iter().filter_map(|link| {
            if let ReachingDefinition::Entry(block) = link { Some((*block, end)) } else { None }
        }));
        end
    };
    live.reverse();
    loop {
        let count = live.len();
        live.retain(|&block| {
            let inputs =
                flow.predecessors(block).iter().map(|&from| resolve(&mut same_as, get_live_out(from)));
            let mut inputs = inputs.filter(|&input| input != ReachingDefinition::Entry(block));
            let first = inputs.next().unwrap_or(ReachingDefinition::Value(poison));
            let is_trivial = inputs.all(|input| input == first);
            if is_trivial {
                same_as.insert(block, first);
            }
            !is_trivial
        });
        if live.len() == count {
            break;
        }
    }

    let Some(empty_phi) = editor.context.pass.context.dialect().create_phi(editor.function[value].ty) else {
        return;
    };
    let origin = Origin::Created(editor.rules[edit.match_index].as_u32());
    let phis: FxHashMap<Block, Inst> =
        live.iter().map(|&block| (block, editor.create_inst(Name::Unnamed))).collect();
    let mut get_live_out_value = |block: Block| match resolve(&mut same_as, get_live_out(block)) {
        ReachingDefinition::Value(version) => version,
        ReachingDefinition::Entry(join) => Value::Inst(phis[&join]),
    };
    for &block in &live {
        let operands = flow
            .predecessors(block)
            .iter()
            .flat_map(|&from| [get_live_out_value(from), Value::Block(from)])
            .collect();
        editor.function[phis[&block]] =
            InstData { operands, origin, span: editor.function[value].span, ..empty_phi.clone() };
        editor.insert_inst(phis[&block], block, editor.function.first(block));
        editor.mark_changed(phis[&block], edit.site, None);
    }
    for &(user, index, use_block) in uses {
        let version = get_live_out_value(use_block);
        if version != Value::Inst(value) {
            editor.mark_changed(user, edit.site, None);
            editor.function[user].operands[index] = version;
        }
    }
}
