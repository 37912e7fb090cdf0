//! The function bodies that rules have read, each with lazily built indexes.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use rewright_ir::{
    Attrs, Block, Components, ControlFlowGraph, Dominators, Effects, Function, Graph, Inst, Sym, Type, Value,
};
use rustc_hash::FxHashMap;

use super::uses::Uses;
use crate::program::Scan;

#[derive(Default)]
pub struct Bodies {
    pub(crate) functions: Vec<IndexedFunction>,
    index_by_name: FxHashMap<Sym, usize>,
    /// The most recent lookup, which the next one nearly always repeats.
    most_recent: Option<(Sym, usize)>,
}

impl Bodies {
    #[inline(always)]
    pub(crate) fn get_recent(&self, name: Sym) -> Option<usize> {
        self.most_recent.filter(|&(recent, _)| recent == name).map(|(_, index)| index)
    }

    #[inline]
    pub(crate) fn find_index(&mut self, name: Sym) -> Option<usize> {
        self.get_recent(name)
            .or_else(|| Some(self.most_recent.insert((name, *self.index_by_name.get(&name)?)).1))
    }

    pub(crate) fn clear(&mut self) {
        self.functions.clear();
        super::epoch_map::recycle_map(&mut self.index_by_name);
        self.most_recent = None;
    }

    pub(crate) fn add_function(&mut self, function: IndexedFunction) -> usize {
        self.index_by_name.insert(function.body.name, self.functions.len());
        self.functions.push(function);
        self.functions.len() - 1
    }
}

/// Building the opcode index costs about as much as this number of linear scans.
const SCANS_WITHOUT_INDEX: u32 = 3;

/// A function body with its use lists, instruction numbering, opcode index and control-flow analyses.
pub struct IndexedFunction {
    pub body: Arc<Function>,
    pub(crate) uses: Option<Uses>,
    positions: OnceCell<SecondaryMap<Inst, u32>>,
    /// The distance between consecutive positions when they are first assigned.
    gap: u32,
    ordinals: OnceCell<SecondaryMap<Inst, u32>>,
    opcode_index: OnceCell<OpcodeIndex>,
    /// The number of scans since the last edit.
    scan_count: Cell<u32>,
    pub(crate) graph: Graph,
    block_analyses: BlockAnalyses,
    /// The type and the attributes that the function had when it was last verified.
    pub(crate) verified_signature: Option<(Type, Attrs)>,
}

/// Further analyses that depend only on the control-flow graph and the block layout.
#[derive(Default)]
struct BlockAnalyses {
    indices: OnceCell<SecondaryMap<Block, Option<u32>>>,
    components: Components<Block>,
}

/// The instructions of each opcode, as linked lists in one array in layout order.
#[derive(Default)]
struct OpcodeIndex {
    first_link_by_opcode: FxHashMap<Sym, u32>,
    links: Vec<(Inst, Option<u32>)>,
}

impl IndexedFunction {
    pub fn new(body: Arc<Function>) -> IndexedFunction {
        IndexedFunction {
            gap: compute_position_gap(&body),
            body,
            ordinals: OnceCell::new(),
            uses: None,
            positions: OnceCell::new(),
            opcode_index: OnceCell::new(),
            scan_count: Cell::new(0),
            graph: Graph::default(),
            block_analyses: BlockAnalyses::default(),
            verified_signature: None,
        }
    }

    /// Removes the erased instructions and renumbers the others.
    pub(crate) fn compact_instructions(&mut self) {
        Arc::make_mut(&mut self.body).compact();
        let graph = std::mem::take(&mut self.graph);
        let blocks = std::mem::take(&mut self.block_analyses);
        *self = IndexedFunction {
            graph,
            block_analyses: blocks,
            verified_signature: self.verified_signature,
            ..IndexedFunction::new(self.body.clone())
        };
    }

    /// Invalidates the indexes after a commit that inserted or moved the instructions in `inserted`.
    pub fn invalidate_indexes(&mut self, inserted: &[Inst], changed_graph: bool) {
        self.opcode_index.take();
        self.scan_count.set(0);
        self.ordinals.take();
        if let Some(uses) = &mut self.uses {
            uses.mark_edited();
        }
        if changed_graph {
            self.graph = Graph::default();
            self.block_analyses = BlockAnalyses::default();
        }
        if changed_graph || !self.assign_positions_in_gaps(inserted) {
            self.positions.take();
            self.gap = compute_position_gap(&self.body);
        }
    }

    /// Assigns each of `inserted` a position between those of its neighbours. Returns `false` if a gap is too
    /// small.
    fn assign_positions_in_gaps(&mut self, inserted: &[Inst]) -> bool {
        let Some(positions) = self.positions.get_mut() else { return false };
        let body = &self.body;
        for &inst in inserted {
            positions[inst] = 0;
        }
        for &inst in inserted.iter().filter(|&&inst| body.block_of(inst).is_some()) {
            if positions[inst] != 0 {
                continue;
            }
            let unnumbered = |step: fn(&Function, Inst) -> Option<Inst>, from| {
                std::iter::successors(Some(from), move |&inst| step(body, inst))
                    .take_while(|&inst| positions[inst] == 0)
            };
            let unnumbered_run: Vec<Inst> =
                unnumbered(Function::next, unnumbered(Function::prev, inst).last().unwrap_or(inst)).collect();
            let (low, high) =
                match (body.prev(unnumbered_run[0]), body.next(unnumbered_run[unnumbered_run.len() - 1])) {
                    (Some(before), Some(after)) => (positions[before], positions[after]),
                    (None, Some(after)) => {
                        (positions[after].next_multiple_of(self.gap) - self.gap, positions[after])
                    }
                    _ => return false,
                };
            let step = (high - low) / (unnumbered_run.len() as u32 + 1);
            if step < 2 {
                return false;
            }
            for (inst, count) in unnumbered_run.into_iter().zip(1..) {
                positions[inst] = low + step * count;
            }
        }
        true
    }

    /// Returns a nonzero number that increases by at least 2 from each instruction to the next in the layout.
    #[inline]
    pub fn get_position(&self, inst: Inst) -> u32 {
        self.positions.get_or_init(|| self.number_instructions(self.gap))[inst]
    }

    /// Returns the number of instructions before `inst` in the layout.
    pub fn get_ordinal(&self, inst: Inst) -> u32 {
        self.ordinals.get_or_init(|| self.number_instructions(1))[inst].saturating_sub(1)
    }

    fn number_instructions(&self, step: u32) -> SecondaryMap<Inst, u32> {
        let mut positions = SecondaryMap::with_capacity(self.body.inst_count());
        positions.resize(self.body.inst_count());
        for (inst, count) in self.body.insts().zip(1u32..) {
            positions[inst] = count.saturating_mul(step);
        }
        positions
    }

    /// Returns the index of `block` in the layout, or `None` if it was erased.
    #[inline]
    pub fn get_block_index(&self, block: Block) -> Option<u32> {
        self.block_analyses
            .indices
            .get_or_init(|| self.body.layout.iter().copied().zip((0..).map(Some)).collect())[block]
    }

    #[inline]
    pub fn flow(&self) -> &ControlFlowGraph {
        self.graph.flow(&self.body)
    }

    #[inline]
    pub fn dominators(&self) -> &Dominators {
        self.graph.dominators(&self.body)
    }

    /// Returns the representative of the strongly connected component of `block`, and whether `block` is on a
    /// cycle.
    pub fn find_scc(&mut self, block: Block) -> (Block, bool) {
        let body = &self.body;
        // Starting from the entry makes the representative independent of which block is queried first.
        self.block_analyses.components.find_component(body.layout[0], |from| body.successors(from).collect());
        self.block_analyses.components.find_component(block, |from| body.successors(from).collect())
    }

    /// Calls `visit` with the user and operand index of each use of `value`, in layout order even after edits.
    pub fn for_each_use(&mut self, value: Value, mut visit: impl FnMut(&Function, Inst, u32)) {
        let body = &*self.body;
        let uses = self.uses.get_or_insert_with(|| Uses::new(body));
        if uses.is_in_layout_order() {
            return uses.for_each_use(body, value, |user, index| visit(body, user, index));
        }
        let mut found = smallvec::SmallVec::<[(Inst, u32); 16]>::new();
        uses.for_each_use(body, value, |user, index| found.push((user, index)));
        if found.len() > 1 {
            found.sort_unstable_by_key(|&(user, index)| (self.get_position(user), index));
        }
        for (user, index) in found {
            visit(body, user, index);
        }
    }

    #[inline]
    pub fn is_non_debug(&self, inst: Inst) -> bool {
        !self.body[inst].is(Effects::DEBUG)
    }

    /// Returns the first instruction that is not a debug record, starting at `from` and advancing with `step`.
    #[inline]
    pub fn find_non_debug(
        &self,
        from: Option<Inst>,
        step: fn(&Function, Inst) -> Option<Inst>,
    ) -> Option<Inst> {
        std::iter::successors(from, |&inst| step(&self.body, inst)).find(|&inst| self.is_non_debug(inst))
    }

    /// Returns the instructions that `scan` selects, in layout order.
    pub fn scan_instructions(&self, scan: &Scan) -> Vec<Inst> {
        let has_callee = |inst: &Inst| {
            scan.callees.is_empty()
                || self.body[*inst].callee().is_some_and(|callee| scan.callees.contains(&callee))
        };
        if scan.opcodes.is_empty() {
            let mut all = Vec::with_capacity(self.body.inst_count());
            all.extend(self.body.insts().filter(|&inst| self.is_non_debug(inst)));
            return all;
        } else if self.scan_count.replace(self.scan_count.get().saturating_add(1)) < SCANS_WITHOUT_INDEX {
            let found = self.body.insts().filter(|&inst| scan.opcodes.contains(&self.body[inst].opcode));
            return found.filter(has_callee).collect();
        }
        let index = self.opcode_index.get_or_init(|| OpcodeIndex::new(&self.body));
        match &scan.opcodes[..] {
            &[opcode] => index.iter_instructions(opcode).filter(has_callee).collect(),
            opcodes => {
                let mut link_indices: Vec<u32> =
                    opcodes.iter().flat_map(|&opcode| index.iter_link_indices(opcode)).collect();
                link_indices.sort();
                link_indices.dedup();
                link_indices
                    .into_iter()
                    .map(|link_index| index.links[link_index as usize].0)
                    .filter(has_callee)
                    .collect()
            }
        }
    }
}

impl OpcodeIndex {
    fn new(body: &Function) -> OpcodeIndex {
        let mut index = OpcodeIndex {
            first_link_by_opcode: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            links: Vec::with_capacity(body.inst_count()),
        };
        for &block in &body.layout {
            index.links.extend(body.insts_of(block).map(|inst| (inst, None)));
        }
        for (link_index, (inst, next)) in index.links.iter_mut().enumerate().rev() {
            *next = index.first_link_by_opcode.insert(body[*inst].opcode, link_index as u32);
        }
        index
    }

    fn iter_link_indices(&self, opcode: Sym) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_link_by_opcode.get(&opcode).copied(), |&link_index| {
            self.links[link_index as usize].1
        })
    }

    fn iter_instructions(&self, opcode: Sym) -> impl Iterator<Item = Inst> {
        self.iter_link_indices(opcode).map(|link_index| self.links[link_index as usize].0)
    }
}

fn compute_position_gap(body: &Function) -> u32 {
    (u32::MAX / (body.inst_count() as u32 + 2)).min(1 << 16)
}
