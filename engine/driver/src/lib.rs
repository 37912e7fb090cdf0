//! Rewright's incremental engine: text in, transformed text out.
//!
//! ```
//! use rewright_driver::{Engine, Job, NoFiles};
//!
//! let engine = Engine::default();
//! let input = engine.input("a.ll", "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n");
//! let pass = engine.pass("constfold", &mut NoFiles).expect("it is shipped");
//! let output = engine.run(&Job::new(input, vec![pass]));
//! assert!(output.diagnostics.is_empty());
//! assert_eq!(output.to_vec().unwrap(), b"define i32 @f(i32 %x) {\n  ret i32 %x\n}\n");
//! ```
//!
//! An engine memoizes its results. After it is given a new text under an old name, it transforms again only
//! the functions that changed, or that depend on something which did.
//!
//! This is the only crate that uses salsa, and it performs no I/O. A few items expose types of
//! `rewright-ir` or `rewright-rules` that are not exported here, such as [`Engine::history`] and
//! [`Pass::checked`]. They follow those crates, which may change in any release.

mod call_graph;
mod database;
mod engine;
mod explain;
mod history;
mod hosts;
mod ids;
mod imports;
mod input;
mod job;
mod options;
mod output;
mod passes;
mod queries;
mod schedule;
mod segment_runner;
mod state;

pub use engine::Engine;
pub use explain::{Answer, Question};
pub use history::{Change, FunctionHistory, RuleRef, RuleSite, StageChange};
pub use ids::PassId;
pub use imports::{Files, NoFiles};
pub use input::Input;
pub use job::Job;
pub use output::Output;
pub use passes::Pass;
pub use rewright_base::{Diagnostic, ErrorKind, Label, LimitKind, Severity, Span};
pub use rewright_ir::OutputOptions;
pub use rewright_rules::Limits;
