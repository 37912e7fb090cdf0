//! The state of a `stack` definition at every instruction, as a persistent stack in linear space.

use cranelift_entity::SecondaryMap;
use rewright_ir::Inst;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::value::Val;

#[derive(Default)]
pub(crate) struct Stack {
    /// Every pushed entry. A node's ID is its index plus one; 0 is the empty stack.
    nodes: Vec<Node>,
    current: StackState,
    state_at: SecondaryMap<Inst, StackState>,
    visited: SecondaryMap<Inst, bool>,
    /// For each value, the times at which its topmost occurrence changed and the new heights; 0 means absent.
    history: FxHashMap<Val, SmallVec<[(u32, u32); 2]>>,
}

#[derive(Clone, Copy, Default)]
struct StackState {
    top: u32,
    time: u32,
}

#[derive(Clone, Copy)]
struct Node {
    value: Val,
    below: u32,
    height: u32,
    /// The height of the next lower occurrence of `value`.
    shadowed_height: u32,
}

impl Stack {
    pub fn record_state(&mut self, inst: Inst) {
        self.state_at[inst] = self.current;
        self.visited[inst] = true;
    }

    /// Gives each instruction that the traversal skipped, since no step can match it, the state of the next visited
    /// one.
    pub fn fill_gaps(&mut self, function: &rewright_ir::Function, backward: bool) {
        let mut reverse_order: Vec<Inst> = function.insts().collect();
        if !backward {
            reverse_order.reverse();
        }
        self.state_at.resize(function.inst_count());
        let mut state = self.current;
        for inst in reverse_order {
            if self.visited[inst] {
                state = self.state_at[inst];
            }
            self.state_at[inst] = state;
        }
    }

    pub fn push(&mut self, value: Val) {
        let height = self.get_node(self.current.top).map_or(0, |top| top.height) + 1;
        let history = self.history.entry(value).or_default();
        let shadowed_height = history.last().map_or(0, |&(_, height)| height);
        self.nodes.push(Node { value, below: self.current.top, height, shadowed_height });
        self.current = StackState { top: self.nodes.len() as u32, time: self.current.time + 1 };
        history.push((self.current.time, height));
    }

    /// Returns `None` if the stack is empty.
    pub fn pop(&mut self) -> Option<()> {
        let top = self.get_node(self.current.top)?;
        self.current = StackState { top: top.below, time: self.current.time + 1 };
        self.history.get_mut(&top.value)?.push((self.current.time, top.shadowed_height));
        Some(())
    }

    fn get_node(&self, node_id: u32) -> Option<Node> {
        Some(self.nodes[node_id.checked_sub(1)? as usize])
    }

    /// Returns the entries at the instruction `at`, from the top down.
    pub fn iter_entries(&self, at: Inst) -> impl Iterator<Item = Val> {
        std::iter::successors(self.get_node(self.state_at[at].top), |node| self.get_node(node.below))
            .map(|node| node.value)
    }

    pub fn get_height(&self, at: Inst) -> u32 {
        self.get_node(self.state_at[at].top).map_or(0, |top| top.height)
    }

    /// Returns the number of entries above the topmost occurrence of `value` at the instruction `at`.
    pub fn find_depth(&self, at: Inst, value: Val) -> Option<u32> {
        let history = self.history.get(&value)?;
        let changes = history.partition_point(|&(time, _)| time <= self.state_at[at].time);
        let (_, height) = history[changes.checked_sub(1)?];
        (height > 0).then(|| self.get_height(at) - height)
    }
}
