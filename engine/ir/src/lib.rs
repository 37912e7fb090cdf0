//! Rewright's in-memory intermediate representation (IR), and the dialects that parse and print it.
//!
//! A [`Dialect`] splits text into a [`Module`] without parsing any body. The module's [`Context`]
//! parses, verifies and prints one [`Function`] at a time. This crate does not depend on rules or
//! on files.

mod annotations;
pub mod arith;
mod attribute;
mod braces;
mod cache;
mod components;
mod constant;
mod dialect;
mod dominators;
mod edit_log;
mod fingerprint;
mod flow;
mod function;
mod graph;
mod instruction;
mod intern;
pub mod llvm;
mod loops;
pub mod mir;
mod module;
mod snippet;
mod types;
pub mod wat;

pub use annotations::Annotations;
pub use attribute::{Attr, AttrValue, Attrs, Slot};
pub use bytes::Bytes;
pub use components::Components;
pub use constant::{Const, ConstData, ConstKind};
pub use dialect::{Changes, Context, Dialect, EffectPropagation, Layout, VerificationScope, VerifierError};
pub use dominators::Dominators;
pub use edit_log::{
    AnnotationUpdate, BlockOrigin, CalleeEffects, CopiedRegion, CopyId, CopyTarget, EditLog, GraphSnapshot,
};
pub use flow::ControlFlowGraph;
pub use function::{Block, BlockData, Function, Local, LocalData, Name, Param, ParamData};
pub use graph::Graph;
pub use instruction::{Effects, Inst, InstData, MetadataRef, Origin, Value};
pub use intern::Sym;
pub use llvm::SideEffects;
pub use llvm::metadata::Metadata;
pub use module::{
    Body, Declaration, EditedModule, ItemChanges, ItemEditor, Module, OutputOptions, PrintedBody, Symbol,
    SymbolKind, Symbols,
};
pub use rewright_base::{Diagnostic, Label, Severity, Span};
pub use snippet::{Hole, HoleData, HoleKind, Snippet, SnippetKind};
pub use types::{FloatKind, Type, TypeKind};

/// Every dialect, in the order in which content detection tries them.
pub static DIALECTS: &[&dyn Dialect] = &[
    // One line for each dialect.
    &mir::Mir,
    &wat::Wat,
    &llvm::Llvm,
];

/// Returns the dialect that a rule file or a command line calls `name`.
pub fn find_dialect(name: &str) -> Option<&'static dyn Dialect> {
    DIALECTS.iter().copied().find(|dialect| dialect.name() == name)
}

/// Detects the dialect of a file from the extension of `file_name` or, failing that, from `text`.
pub fn detect_dialect(file_name: &str, text: &[u8]) -> Option<&'static dyn Dialect> {
    let extension = file_name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let mut dialects = DIALECTS.iter().copied();
    dialects
        .clone()
        .find(|dialect| dialect.extensions().contains(&extension))
        .or_else(|| dialects.find(|dialect| dialect.recognises_text(text)))
}
