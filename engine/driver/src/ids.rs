//! Typed indices for the parts of a job.

use rewright_ir::{EditedModule, Sym};

/// Identifies one of the passes of a [`Job`](crate::Job), which implements `Index<PassId>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassId(pub(crate) usize);

/// The index of a segment in a schedule. The index after the last segment denotes the end of the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SegmentId(pub usize);

impl SegmentId {
    pub fn next(self) -> SegmentId {
        SegmentId(self.0 + 1)
    }
}

/// A version of the module's items. Each segment that edits the module produces a new one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Generation {
    /// `None` for the items of the input.
    pub producer: Option<SegmentId>,
}

impl Generation {
    pub const INPUT: Generation = Generation { producer: None };

    pub fn after(segment: SegmentId) -> Generation {
        Generation { producer: Some(segment) }
    }
}

/// The index of a stage, counted over all passes of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StageNumber(pub usize);

/// The height of a function in the call graph's DAG of strongly connected components.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Level(pub usize);

impl Level {
    pub const LEAF: Level = Level(0);

    pub fn next(self) -> Level {
        Level(self.0 + 1)
    }
}

/// The index of a function in the order of the input, or in the order in which a segment consumes fuel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position(pub usize);

impl Position {
    /// The position of the module, and of the functions that edits have added.
    pub const LAST: Position = Position(usize::MAX);
}

/// The unit of IR that a stage runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    Module,
    Function(Sym),
}

impl Unit {
    /// Returns the units of `module` that a stage runs on.
    pub fn list(is_module_stage: bool, module: &EditedModule) -> Vec<Unit> {
        if is_module_stage {
            vec![Unit::Module]
        } else {
            module.list_functions().into_iter().map(Unit::Function).collect()
        }
    }

    pub fn as_function(self) -> Option<Sym> {
        match self {
            Unit::Module => None,
            Unit::Function(function) => Some(function),
        }
    }

    /// Returns the name by which the evaluator and `Output::matches` refer to this unit. The module's is empty.
    pub fn to_symbol(self) -> Sym {
        self.as_function().unwrap_or(Sym::EMPTY)
    }
}
