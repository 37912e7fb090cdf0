//! The result of one run of a program.

use rewright_ir::{Diagnostic, Span, Sym};

use crate::Limit;

#[derive(Clone, Debug)]
pub struct RunResult {
    pub termination: Termination,
    /// Sorted by size, descending.
    pub leaks: Vec<Leak>,
    pub steps: u64,
}

#[derive(Clone, Debug)]
pub enum Termination {
    /// `main` returned this status, or `exit` was called with it.
    Exited(i32),
    /// An entry function other than `main` returned. The string has its formatted results, and may be empty.
    Returned(String),
    /// A trap, a call of `abort` or an uncaught exception.
    Aborted(RuntimeError),
    Undefined(RuntimeError),
    Unsupported(RuntimeError),
    /// A resource limit was reached, with this backtrace.
    Limit(Limit, Vec<Location>),
}

#[derive(Clone, Debug, Default)]
pub struct RuntimeError {
    pub message: String,
    /// The call stack, with the innermost call first.
    pub backtrace: Vec<Location>,
    /// Related locations with their labels, such as where an allocation was freed.
    pub notes: Vec<(Location, String)>,
}

/// The location of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub function: Sym,
    /// The span, relative to the text of the whole module.
    pub span: Span,
}

/// The heap allocations from one site that were neither freed nor reachable at exit.
#[derive(Clone, Copy, Debug)]
pub struct Leak {
    pub allocation_site: Location,
    pub allocation_count: u64,
    pub bytes: u64,
}

/// An error that prevents a run.
#[derive(Clone, Debug)]
pub enum Error {
    /// The options do not match the program: the entry function is missing, or the arguments are wrong.
    Usage(String),
    /// The program is invalid. Spans are relative to the text of the whole module.
    Invalid(Diagnostic),
}
