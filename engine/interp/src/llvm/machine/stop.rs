//! The reasons why the machine stops.

use std::any::Any;

use rewright_ir::Diagnostic;

use crate::llvm::machine::call::Values;
use crate::llvm::value::{Reg, Tag};
use crate::{Limit, Location};

/// The error is boxed to keep the results of the hot paths small.
pub type Exec<T> = Result<T, Box<Stop>>;

pub enum Stop {
    Returned(Vec<Reg>),
    /// An exception with this object propagates out of the entry function.
    Threw(Reg),
    /// A `longjmp` with this value leaves the entry function.
    Jumped(Reg),
    /// The current call is of this function, which has no body, with these arguments.
    Calls(Tag, Values),
    Exited(Reg),
    Aborted(String),
    /// A function that the environment stubs does not return.
    NeverReturns,
    Undefined(UbKind, String, Notes),
    Unsupported(String),
    Limit(Limit),
    Invalid(Diagnostic),
    /// The environment stopped the run. The payload is its own error, which the interpreter does not inspect.
    Interrupted(Box<dyn Any>),
}

/// The cause of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UbKind {
    AttributeViolation,
    /// A division by zero, or one that overflows.
    Division,
    FailedAssumption,
    InvalidAccess,
    InvalidBranch,
    /// The callee is no function, or the call does not match its signature or funclet.
    InvalidCall,
    InvalidFree,
    /// The arguments violate a precondition of a library function or an intrinsic.
    InvalidLibraryCall,
    /// An exception or a `longjmp` has no valid destination.
    InvalidUnwind,
    StackOverflow,
    /// An operand that must be defined is undef or poison.
    UndefinedOperand,
    Unreachable,
}

/// Locations that explain an error, each with a label.
pub type Notes = Vec<(Location, String)>;

#[cold]
pub fn stop<T>(stop: Stop) -> Exec<T> {
    Err(Box::new(stop))
}

#[cold]
pub fn undefined<T>(kind: UbKind, what: impl Into<String>) -> Exec<T> {
    stop(Stop::Undefined(kind, what.into(), Vec::new()))
}

#[cold]
pub fn unsupported<T>(what: impl Into<String>) -> Exec<T> {
    stop(Stop::Unsupported(what.into()))
}
