//! Checks, compiles and evaluates Rewright rules, and commits their edits.
//!
//! ```text
//! Source --check--> Program --bytecode--> Bytecode --eval--> edits --commit--> Function
//! ```
//!
//! Each of `value`, `program`, `context`, `builtins`, `bytecode`, `eval` and `commit` depends only on those before
//! it.
//!
//! This crate reads no file, and is independent of salsa and of any particular pass. It is internal to Rewright:
//! the stable API is `rewright-driver`.

pub mod builtins;
mod bytecode;
mod check;
mod commit;
pub mod context;
mod diagnostic;
pub mod eval;
pub mod explain;
mod host;
pub mod program;
mod source;
mod stage;
mod types;
pub mod value;

pub use bytecode::BytecodeCache;
pub use check::{Checked, Extent, NameReference, ReferenceKind, Unresolved, check};
pub use commit::module::{Rewrite, RewriteKind, Snapshot};
pub use context::PendingModuleEdit;
pub use diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
pub use host::{Host, Limits, PassContext};
pub use source::{Loader, Source};
pub use stage::{StageRunner, Statistics};
pub use types::Ty;
