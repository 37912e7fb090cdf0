//! What a commit reports to the dialect, so that the dialect can update the annotations that the edits invalidate.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::{Block, ControlFlowGraph, Function, Inst, InstData, MetadataRef, SideEffects, Sym, Value};

/// The edits of one commit to one function. Erased instructions are still readable in the function's arena.
#[derive(Default)]
pub struct EditLog {
    /// The instructions created from templates.
    pub created: Vec<Inst>,
    pub erased: Vec<Inst>,
    pub moved: Vec<Inst>,
    /// The instructions whose operands or opcode an edit set, each with its previous contents.
    pub modified: FxHashMap<Inst, InstData>,
    /// Each value whose uses were redirected, with its replacement.
    pub replacements: Vec<(Value, Value)>,
    pub copies: Vec<CopiedRegion>,
    /// `None` if no edge changed, or if the dialect [does not need it](crate::Context::tracks_loops).
    pub old_graph: Option<GraphSnapshot>,
    /// The origin of each block that is a copy.
    pub copied_blocks: FxHashMap<Block, BlockOrigin>,
    replacement_map: OnceCell<FxHashMap<Value, Value>>,
}

impl EditLog {
    pub fn find_replacement(&self, value: Value) -> Option<Value> {
        self.replacement_map.get_or_init(|| self.replacements.iter().copied().collect()).get(&value).copied()
    }
}

/// The instructions of one `copy of`.
pub struct CopiedRegion {
    pub target: CopyTarget,
    /// It is empty if the originals are in another function.
    pub originals: Vec<Inst>,
    pub copies: Vec<Inst>,
    /// Whether `replacing` substitutes a value other than a phi or a block.
    pub has_substitutions: bool,
}

/// Where the copy of a region goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopyTarget {
    /// The same function, as whole blocks.
    SameFunctionBlocks,
    /// The same function, as single instructions.
    SameFunction,
    /// Another function, at an instruction with this location.
    Elsewhere(Option<MetadataRef>),
    /// Replacing a call with this location.
    Inlined(Option<MetadataRef>),
}

impl CopyTarget {
    pub fn is_same_function(self) -> bool {
        matches!(self, CopyTarget::SameFunctionBlocks | CopyTarget::SameFunction)
    }
}

/// Identifies one copy operation, independently of thread scheduling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopyId {
    pub function: Sym,
    pub serial_number: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockOrigin {
    /// A copy of this block of the same function.
    CopyOf(Block),
    Inlined,
}

/// The control-flow graph before a commit.
pub struct GraphSnapshot {
    pub entry: Block,
    pub flow: ControlFlowGraph,
    /// `None` for a block that did not exist.
    pub terminators: SecondaryMap<Block, Option<Inst>>,
}

impl GraphSnapshot {
    pub fn new(function: &Function) -> GraphSnapshot {
        let mut terminators = SecondaryMap::with_capacity(function.blocks.len());
        for &block in &function.layout {
            terminators[block] = function.last(block);
        }
        GraphSnapshot { entry: function.layout[0], flow: ControlFlowGraph::new(function), terminators }
    }
}

/// The result of updating a function's annotations.
#[derive(Default)]
pub struct AnnotationUpdate {
    /// The instructions whose annotations changed.
    pub modified: Vec<Inst>,
    /// What the function now does and did not do before, which its callers inherit.
    pub added_effects: SideEffects,
    /// Whether the function's attributes excluded one of these effects, so that its callers may rely on its absence.
    pub invalidates_callers: bool,
}

/// Maps a callee to the side effects that it has gained. The key `None` is the target of any indirect call.
pub type CalleeEffects = FxHashMap<Option<Sym>, SideEffects>;
