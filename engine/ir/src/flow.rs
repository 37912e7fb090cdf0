//! The control-flow graph (CFG) of a function, as successor and predecessor lists.

use cranelift_entity::EntityRef;

use crate::{Block, Function};

/// Successors in their own order and predecessors in layout order, with one entry for each edge.
pub struct ControlFlowGraph {
    successors: AdjacencyLists,
    predecessors: AdjacencyLists,
}

impl ControlFlowGraph {
    pub fn new(function: &Function) -> ControlFlowGraph {
        let mut edges: Vec<(Block, Block)> = Vec::with_capacity(function.layout.len() * 2);
        for &from in &function.layout {
            function.successors(from).for_each(|to| edges.push((from, to)));
        }
        let blocks = function.blocks.len();
        ControlFlowGraph {
            successors: AdjacencyLists::new(blocks, edges.iter().copied()),
            predecessors: AdjacencyLists::new(blocks, edges.iter().map(|&(from, to)| (to, from))),
        }
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.get_row(block)
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get_row(block)
    }
}

/// Adjacency lists in compressed sparse row form.
pub(crate) struct AdjacencyLists {
    starts: Vec<u32>,
    items: Vec<Block>,
}

impl AdjacencyLists {
    pub(crate) fn new(
        blocks: usize,
        pairs: impl DoubleEndedIterator<Item = (Block, Block)> + Clone,
    ) -> AdjacencyLists {
        let mut starts = vec![0u32; blocks + 1];
        for (row, _) in pairs.clone() {
            starts[row.index()] += 1;
        }
        for row in 1..=blocks {
            starts[row] += starts[row - 1];
        }
        let mut items = vec![Block::new(0); starts[blocks] as usize];
        for (row, item) in pairs.rev() {
            starts[row.index()] -= 1;
            items[starts[row.index()] as usize] = item;
        }
        AdjacencyLists { starts, items }
    }

    #[inline]
    pub(crate) fn get_row(&self, block: Block) -> &[Block] {
        &self.items[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
