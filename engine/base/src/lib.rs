//! The types that all of Rewright's crates share: spans, diagnostics and source text.
//!
//! This crate is independent of any language, and performs no I/O.

mod diagnostic;
mod span;
pub mod spelling;
pub mod text;
pub mod words;

pub use diagnostic::{Diagnostic, ErrorKind, Label, LimitKind, Severity};
pub use span::Span;
pub use text::Source;
