//! The Rewright rule language as text: grammar, syntax tree and formatter.
//!
//! Parsing never fails: it returns the valid items, and an error for each invalid one.
//! Code between backticks is opaque here, and no name is resolved.

pub mod ast;
mod conditions;
mod format;
mod parse;
mod tokens;

pub use conditions::find_conditions;
pub use format::format;
pub use parse::{decode_source, parse, parse_expression};
pub use tokens::{Token, TokenKind, have_same_tokens, tokenize};
