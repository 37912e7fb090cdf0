//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression and no recursion.

use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::flow::AdjacencyLists;
use crate::{Block, ControlFlowGraph, Function};

pub struct Dominators {
    parents: Vec<Option<Block>>,
    children: AdjacencyLists,
    /// Each block's subtree, as preorder numbers. Empty for an unreachable block.
    subtrees: Vec<Range<u32>>,
}

const NONE: usize = usize::MAX;

impl Dominators {
    pub fn new(function: &Function, flow: &ControlFlowGraph) -> Dominators {
        let blocks = function.blocks.len();
        let search = DepthFirstSearch::new(function, flow);
        let idoms = search.compute_immediate_dominators(flow);

        let mut sizes = vec![1u32; idoms.len()];
        for node in (1..idoms.len()).rev() {
            sizes[idoms[node]] += sizes[node];
        }
        let mut parents = vec![None; blocks];
        let mut subtrees = vec![0..0; blocks];
        let mut free = vec![1u32; idoms.len()];
        for (node, block) in search.blocks.iter().enumerate() {
            let mut start = 0;
            if node > 0 {
                parents[block.index()] = Some(search.blocks[idoms[node]]);
                start = free[idoms[node]];
                free[idoms[node]] += sizes[node];
            }
            free[node] = start + 1;
            subtrees[block.index()] = start..start + sizes[node];
        }
        let edges = function.layout.iter().filter_map(|&block| Some((parents[block.index()]?, block)));
        Dominators { children: AdjacencyLists::new(blocks, edges), parents, subtrees }
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    /// Returns the blocks that `block` immediately dominates, in layout order.
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get_row(block)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        !self.subtrees[block.index()].is_empty()
    }

    /// A reachable block dominates itself. An unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.is_reachable(b) && self.subtrees[a.index()].contains(&self.subtrees[b.index()].start)
    }

    /// Returns the preorder numbers of `block` and of the blocks that it dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> Range<u32> {
        self.subtrees[block.index()].clone()
    }
}

/// A depth-first search from the entry. Nodes are preorder numbers.
struct DepthFirstSearch {
    blocks: Vec<Block>,
    nodes: Vec<usize>,
    parents: Vec<usize>,
}

impl DepthFirstSearch {
    fn new(function: &Function, flow: &ControlFlowGraph) -> DepthFirstSearch {
        let count = function.layout.len();
        let nodes = vec![NONE; function.blocks.len()];
        let mut search =
            DepthFirstSearch { blocks: Vec::with_capacity(count), nodes, parents: Vec::with_capacity(count) };
        let mut pending: Vec<(Block, usize)> = Vec::with_capacity(count);
        pending.extend(function.layout.first().map(|&entry| (entry, 0)));
        while let Some((block, parent)) = pending.pop() {
            if search.nodes[block.index()] == NONE {
                let node = search.blocks.len();
                search.nodes[block.index()] = node;
                search.blocks.push(block);
                search.parents.push(parent);
                pending.extend(flow.successors(block).iter().rev().map(|&next| (next, node)));
            }
        }
        search
    }

    fn compute_immediate_dominators(&self, flow: &ControlFlowGraph) -> Vec<usize> {
        let count = self.blocks.len();
        let mut forest = Forest {
            ancestors: vec![NONE; count],
            best: (0..count).collect(),
            semidominators: (0..count).collect(),
            path: Vec::new(),
        };
        let mut idoms = vec![0; count];
        // For each node, a linked list of the nodes whose semidominator it is.
        let mut heads = vec![NONE; count];
        let mut links = vec![NONE; count];
        for node in (1..count).rev() {
            for from in flow.predecessors(self.blocks[node]).iter().map(|block| self.nodes[block.index()]) {
                if from != NONE {
                    let best = forest.find_min_semidominator(from);
                    forest.semidominators[node] =
                        forest.semidominators[node].min(forest.semidominators[best]);
                }
            }
            links[node] = std::mem::replace(&mut heads[forest.semidominators[node]], node);
            let parent = self.parents[node];
            forest.ancestors[node] = parent;
            let mut waiting = std::mem::replace(&mut heads[parent], NONE);
            while waiting != NONE {
                let best = forest.find_min_semidominator(waiting);
                idoms[waiting] =
                    if forest.semidominators[best] < forest.semidominators[waiting] { best } else { parent };
                waiting = links[waiting];
            }
        }
        for node in 1..count {
            if idoms[node] != forest.semidominators[node] {
                idoms[node] = idoms[idoms[node]];
            }
        }
        idoms
    }
}

struct Forest {
    ancestors: Vec<usize>,
    best: Vec<usize>,
    semidominators: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// Returns the node with the least semidominator on the path from `node` to its root, excluding
    /// the root.
    #[inline]
    fn find_min_semidominator(&mut self, node: usize) -> usize {
        let mut top = node;
        while self.ancestors[top] != NONE && self.ancestors[self.ancestors[top]] != NONE {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestors[below];
            if self.semidominators[self.best[above]] < self.semidominators[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.best[node]
    }
}
