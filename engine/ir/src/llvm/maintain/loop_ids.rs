//! Keeps `!llvm.loop` on the latches of its loop when edges change, and detects new cycles.
//!
//! A new back edge belongs to the innermost old loop that contained all the old blocks on its cycles.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{AttachmentEditor, get_attachment};
use crate::llvm::context::LlvmContext;
use crate::llvm::semantics::Attribute;
use crate::loops::{DepthFirstTree, LoopForest};
use crate::{
    Annotations, Block, BlockOrigin, ControlFlowGraph, EditLog, Function, GraphSnapshot, MetadataRef,
};

/// Whether `function` has a loop ID, or an attribute that a new cycle contradicts.
pub(in crate::llvm) fn tracks_loops(function: &Function, context: &LlvmContext) -> bool {
    let attrs = context.expand_aliases(function.attrs);
    let mut terminators = function.layout.iter().filter_map(|&block| function.last(block));
    [Attribute::WillReturn, Attribute::MustProgress, Attribute::Speculatable]
        .into_iter()
        .any(|key| attrs.has(key))
        || terminators.any(|terminator| function[terminator].attrs.has(Attribute::MdLlvmLoop))
}

/// Returns whether the edits have created a cycle that is no old loop's.
pub(super) fn update(editor: &mut AttachmentEditor<'_>, log: &EditLog) -> bool {
    let Some(old_graph) = &log.old_graph else { return false };
    let flow = ControlFlowGraph::new(editor.function);
    let tree = DepthFirstTree::new(&flow, editor.function.layout[0]);
    let old_tree = DepthFirstTree::new(&old_graph.flow, old_graph.entry);
    let old_forest = LazyCell::new(|| LoopForest::new(&old_tree));
    let ids_by_header = collect_loop_ids(editor.function, old_graph, &old_tree);
    let old_ids: FxHashSet<MetadataRef> = ids_by_header.values().flatten().copied().collect();

    let find_old_block = |block: Block| match log.copied_blocks.get(&block) {
        Some(&BlockOrigin::CopyOf(original)) => Some(original),
        _ => old_graph.terminators[block].and(Some(block)),
    };
    let find_old_loop = |latch: Block, header: Block| {
        let blocks = tree.collect_loop_blocks(latch, header);
        let old_header =
            old_forest.find_common_loop(blocks.iter().filter_map(|&block| find_old_block(block)))?;
        (find_old_block(header).is_some() || blocks.contains(&old_header)).then_some(old_header)
    };

    let mut has_new_cycle = false;
    for &block in &tree.preorder {
        let Some(terminator) = editor.function.last(block) else { continue };
        let mut headers: SmallVec<[Block; 2]> = tree.find_headers(block).collect();
        headers.sort_by_key(|&header| std::cmp::Reverse(tree.preorder_number(header)));
        headers.dedup();
        let is_unchanged = old_graph.terminators[block] == Some(terminator)
            && headers.iter().all(|&header| old_tree.find_headers(block).any(|old| old == header))
            && old_tree.find_headers(block).all(|old| headers.contains(&old));
        let is_inlined = |header: &Block| log.copied_blocks.get(header) == Some(&BlockOrigin::Inlined);
        if is_unchanged || headers.iter().any(is_inlined) {
            continue;
        }
        let old_loops: SmallVec<[Option<Block>; 2]> =
            headers.iter().map(|&header| find_old_loop(block, header)).collect();
        has_new_cycle |= old_loops.contains(&None);

        let own_id = get_attachment(editor.function[terminator].attrs, Attribute::MdLlvmLoop);
        let mut ids = old_loops.iter().flatten().filter_map(|header| ids_by_header.get(header)).flatten();
        // An ID that no old loop had comes from a rule or from another function.
        if own_id.is_none_or(|id| old_ids.contains(&id) && !ids.clone().any(|&other| other == id)) {
            editor.set_attachment(terminator, Attribute::MdLlvmLoop, ids.next().copied());
        }
    }
    has_new_cycle
}

/// Maps the header of each old loop to the IDs on its latches. A latch of several loops describes the innermost.
fn collect_loop_ids(
    function: &Function,
    old_graph: &GraphSnapshot,
    old_tree: &DepthFirstTree<'_>,
) -> FxHashMap<Block, Vec<MetadataRef>> {
    let mut ids = FxHashMap::<Block, Vec<MetadataRef>>::default();
    for &latch in &old_tree.preorder {
        if let Some(header) =
            old_tree.find_headers(latch).max_by_key(|&header| old_tree.preorder_number(header))
            && let Some(terminator) = old_graph.terminators[latch]
            && let Some(id) = get_attachment(function[terminator].attrs, Attribute::MdLlvmLoop)
        {
            ids.entry(header).or_default().push(id);
        }
    }
    ids
}
