//! The cycles of a control-flow graph, found by depth-first search, so that irreducible ones count too.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::{Block, ControlFlowGraph};

/// A depth-first spanning tree of the reachable blocks.
pub(crate) struct DepthFirstTree<'a> {
    pub flow: &'a ControlFlowGraph,
    pub preorder: Vec<Block>,
    /// The preorder numbers in each block's subtree, starting with its own. It is empty for an unreachable block.
    subtrees: SecondaryMap<Block, std::ops::Range<usize>>,
}

impl<'a> DepthFirstTree<'a> {
    pub fn new(flow: &'a ControlFlowGraph, entry: Block) -> DepthFirstTree<'a> {
        let mut tree = DepthFirstTree { flow, preorder: vec![entry], subtrees: SecondaryMap::new() };
        tree.subtrees[entry] = 0..1;
        let mut stack = vec![(entry, flow.successors(entry).iter())];
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(&child) = successors.find(|&&successor| tree.subtrees[successor].is_empty()) {
                tree.subtrees[child] = tree.preorder.len()..tree.preorder.len() + 1;
                tree.preorder.push(child);
                stack.push((child, flow.successors(child).iter()));
            } else {
                tree.subtrees[*block].end = tree.preorder.len();
                stack.pop();
            }
        }
        tree
    }

    pub fn preorder_number(&self, block: Block) -> usize {
        self.subtrees[block].start
    }

    /// A reachable block is its own ancestor. An edge is a back edge if it leads to an ancestor.
    pub fn is_ancestor(&self, ancestor: Block, block: Block) -> bool {
        !self.subtrees[block].is_empty() && self.subtrees[ancestor].contains(&self.subtrees[block].start)
    }

    /// Returns the targets of the back edges that leave `latch`.
    pub fn find_headers(&self, latch: Block) -> impl Iterator<Item = Block> {
        self.flow.successors(latch).iter().copied().filter(move |&target| self.is_ancestor(target, latch))
    }

    /// Returns the predecessors of `block` that are descendants of `header`.
    pub fn find_predecessors_below(&self, header: Block, block: Block) -> impl Iterator<Item = Block> {
        self.flow.predecessors(block).iter().copied().filter(move |&source| self.is_ancestor(header, source))
    }

    /// Returns the blocks of the loop that the back edge from `latch` to `header` closes.
    pub fn collect_loop_blocks(&self, latch: Block, header: Block) -> FxHashSet<Block> {
        let mut blocks = FxHashSet::from_iter([header]);
        let mut worklist = vec![latch];
        while let Some(block) = worklist.pop() {
            if blocks.insert(block) {
                worklist.extend(self.find_predecessors_below(header, block));
            }
        }
        blocks
    }
}

/// The loop nesting forest. A loop is identified by its header.
pub(crate) struct LoopForest<'a> {
    tree: &'a DepthFirstTree<'a>,
    innermost_loops: SecondaryMap<Block, Option<Block>>,
    parent_loops: SecondaryMap<Block, Option<Block>>,
}

impl<'a> LoopForest<'a> {
    pub fn new(tree: &'a DepthFirstTree<'a>) -> LoopForest<'a> {
        let mut forest =
            LoopForest { tree, innermost_loops: SecondaryMap::new(), parent_loops: SecondaryMap::new() };
        // A union-find structure that leads from a block to the outermost loop found around it so far.
        let mut representatives = SecondaryMap::<Block, Option<Block>>::new();
        for &header in tree.preorder.iter().rev() {
            let mut worklist: Vec<Block> = tree.find_predecessors_below(header, header).collect();
            if !worklist.is_empty() {
                forest.innermost_loops[header] = Some(header);
            }
            while let Some(mut block) = worklist.pop() {
                while block != header {
                    match representatives[block].replace(header) {
                        Some(representative) => block = representative,
                        None => break,
                    }
                }
                if block == header {
                    continue;
                }
                match forest.innermost_loops[block] {
                    Some(_) => forest.parent_loops[block] = Some(header),
                    None => forest.innermost_loops[block] = Some(header),
                }
                worklist.extend(tree.find_predecessors_below(header, block));
            }
        }
        forest
    }

    /// Returns the innermost loop that contains all of `blocks`, or `None` if there is none or no block.
    pub fn find_common_loop(&self, mut blocks: impl Iterator<Item = Block>) -> Option<Block> {
        let mut common = self.innermost_loops[blocks.next()?]?;
        for block in blocks {
            let mut other = self.innermost_loops[block]?;
            while other != common {
                if self.tree.preorder_number(other) > self.tree.preorder_number(common) {
                    other = self.parent_loops[other]?;
                } else {
                    common = self.parent_loops[common]?;
                }
            }
        }
        Some(common)
    }
}
