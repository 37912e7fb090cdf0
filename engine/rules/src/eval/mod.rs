//! The bytecode interpreter, which evaluates rules against an immutable snapshot of a module.
//!
//! The [`Machine`] keeps its frames on the heap, so recursion depth is limited only by memory. It reads the IR
//! through the [`EvalContext`](crate::context::EvalContext), and collects edits without applying them.

mod machine;
mod memo;
mod solver;

pub(crate) use machine::Edit;
pub use machine::{Machine, MachineState};
