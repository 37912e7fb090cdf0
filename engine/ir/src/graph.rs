//! The lazily computed control-flow graph and dominator tree of a function.

use std::cell::OnceCell;

use crate::{ControlFlowGraph, Dominators, Function};

/// A cache for one function. It is valid until that function's blocks or edges change.
#[derive(Default)]
pub struct Graph {
    flow: OnceCell<ControlFlowGraph>,
    dominators: OnceCell<Dominators>,
}

impl Graph {
    #[inline]
    pub fn flow(&self, function: &Function) -> &ControlFlowGraph {
        self.flow.get_or_init(|| ControlFlowGraph::new(function))
    }

    #[inline]
    pub fn dominators(&self, function: &Function) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(function, self.flow(function)))
    }
}
