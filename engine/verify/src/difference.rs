//! Counterexamples to refinement, and their classification.

use std::fmt;

use rewright_interp::RuntimeError;
use rewright_interp::llvm::{Reg, UbKind};
use rewright_ir::Sym;

use crate::TracePoint;

/// A run in which AFTER does not refine BEFORE.
#[derive(Clone, Debug)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// The entry function. Selecting it, with the same seed, reproduces the run.
    pub entry: Option<Sym>,
    /// Whether a solver found the inputs.
    pub is_solved: bool,
    /// The events that both programs share, in order: "@f is called with (1)", "the second call of @g throws".
    pub trace: Vec<String>,
    /// The next action of each program, as a phrase without a subject: "returns 2".
    pub before: String,
    pub after: String,
    /// Whether the values that differ have undef bits in both programs.
    pub has_undef_in_both: bool,
    /// The text of `kind`, and AFTER's backtrace, whose first location is in the miscompiled function.
    pub error: RuntimeError,
}

impl Difference {
    pub(crate) fn new(kind: DifferenceKind, before: String, after: String) -> Difference {
        let error = RuntimeError { message: kind.to_string(), ..RuntimeError::default() };
        Difference {
            kind,
            entry: None,
            is_solved: false,
            trace: Vec::new(),
            before,
            after,
            has_undef_in_both: false,
            error,
        }
    }

    /// Records whether the differing values `before` and `after` both have undef bits.
    pub(crate) fn with_values(self, before: &[Reg], after: &[Reg]) -> Difference {
        let has_undef = |values: &[Reg]| values.iter().any(|value| value.undef != 0 && !value.is_poison());
        Difference { has_undef_in_both: has_undef(before) && has_undef(after), ..self }
    }
}

/// Identifies a difference across runs: what differs, and which symbol, object or event it concerns.
///
/// Objects and addresses are identified by their printed names, because tags and addresses vary between runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum DifferenceKind {
    /// Other modules can no longer use `symbol` as they could.
    Interface { symbol: Sym, is_function: bool },
    Output,
    OutputStream,
    /// AFTER makes a call that is not the next event of BEFORE's trace.
    Calls,
    Arguments { point: TracePoint },
    Memory { address: String, point: TracePoint },
    /// The environment can reach `object`, whose lifetime has ended in AFTER.
    DeadObject { object: String, point: TracePoint },
    VolatileAccesses { point: TracePoint },
    Result,
    Exception,
    /// The programs terminate in different ways, or with different exit statuses or `longjmp` values.
    Termination,
    EarlyTermination,
    NonTermination,
    Leak { object: String },
    ExtraFree { object: String },
    StackGrowth,
    /// `cause` is the interpreter's description of the undefined behaviour.
    UndefinedBehaviour { kind: UbKind, cause: String },
    // The remaining kinds occur only in `wat` and `mir`.
    ParameterTypes { function: String },
    ResultTypes { function: String },
    /// The traces of `function` differ.
    Behaviour { function: String },
    MissingExport { name: String },
    InitialState { export: String },
}

impl fmt::Display for DifferenceKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Interface { symbol, is_function } => {
                let verb = if *is_function { "called" } else { "used" };
                write!(f, "`@{symbol}` can no longer be {verb} as it was")
            }
            Self::Output => f.write_str("the output differs"),
            Self::OutputStream => f.write_str("the output goes to another stream"),
            Self::Calls => f.write_str("the calls differ"),
            Self::Arguments { point } => write!(f, "the arguments differ {point}"),
            Self::Memory { address, point } => write!(f, "the memory at {address} differs {point}"),
            Self::DeadObject { object, point } => write!(f, "{object} is visible but not live {point}"),
            Self::VolatileAccesses { point } => write!(f, "the volatile accesses differ {point}"),
            Self::Result => f.write_str("the results differ"),
            Self::Exception => f.write_str("different exceptions escape"),
            Self::Termination => f.write_str("the programs end differently"),
            Self::EarlyTermination => f.write_str("AFTER ends too soon"),
            Self::NonTermination => f.write_str("AFTER never ends"),
            Self::Leak { object } => write!(f, "AFTER leaks {object}"),
            Self::ExtraFree { object } => write!(f, "AFTER frees {object}"),
            Self::StackGrowth => f.write_str("the stack grows"),
            Self::UndefinedBehaviour { cause, .. } => f.write_str(cause),
            Self::ParameterTypes { function } => write!(f, "{function} takes other parameters"),
            Self::ResultTypes { function } => write!(f, "{function} gives results of other types"),
            Self::Behaviour { function } => write!(f, "{function} behaves differently"),
            Self::MissingExport { name } => write!(f, "the export `{name}` is gone"),
            Self::InitialState { export } => write!(f, "the export `{export}` starts out differently"),
        }
    }
}
