//! A module: the top-level items of a file, and the edits to them.

mod edited;
mod editor;

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;

pub use self::edited::{EditedModule, ItemChanges};
pub use self::editor::ItemEditor;
use crate::{Attrs, Const, Context, Diagnostic, Metadata, Span, Sym, Type};

/// A file, split into items.
pub trait Module: Symbols + Any + Send + Sync {
    fn context(&self) -> &Arc<dyn Context>;

    /// The text that spans refer to. It is the input, unless that was binary.
    fn text(&self) -> &Bytes;

    /// The functions that have a body, in order. Their names are distinct.
    fn bodies(&self) -> &[Body];

    /// The names of all symbols, in order.
    fn symbol_names(&self) -> Vec<Sym>;

    /// Returns the symbols referenced by the header or the initialiser of `symbol`, which has no
    /// body.
    fn collect_item_references(&self, _symbol: Sym) -> Vec<Sym> {
        Vec::new()
    }

    /// Returns the symbols referenced by non-symbol items, such as the element segments of `wat`.
    fn collect_non_symbol_references(&self) -> Vec<Sym> {
        Vec::new()
    }

    /// Returns the span of the declaration of `symbol`.
    fn span_of(&self, symbol: Sym) -> Option<Span> {
        self.bodies().iter().find(|body| body.name == symbol).map(|body| body.span)
    }

    /// Parses and verifies everything outside the bodies. Spans are relative to the whole text.
    fn check_items(&self) -> Vec<Diagnostic>;

    /// Parses and verifies one body. Spans are relative to the whole text.
    fn check_body(&self, body: &Body) -> Option<Diagnostic> {
        let context = self.context();
        let function = context.parse_body(body.name, self.text().slice(body.span.range()));
        let symbols = AsSymbols(self);
        let verified = function.and_then(|function| {
            context.verify_function(&function, &symbols).map_err(|error| error.to_diagnostic(&function))
        });
        Some(verified.err()?.located(&"".into(), body.span.start))
    }

    /// Returns the whole output, in chunks. `changed` has an entry for each body. Text that neither
    /// `changed` nor `items` affects is copied byte for byte.
    fn assemble(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &ItemChanges,
        options: OutputOptions,
    ) -> Result<Vec<Bytes>, Diagnostic>;

    /// Returns a warning about stale information that [`Module::assemble`] omits.
    fn get_dropped_info_warning(&self, _is_edited: bool, _options: OutputOptions) -> Option<Diagnostic> {
        None
    }
}

/// Looks up the module's symbols.
pub trait Symbols {
    /// An item whose header cannot be parsed is a symbol of kind `Other`, which
    /// `Module::check_items` reports.
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>>;

    /// Returns `None` in a dialect without metadata.
    fn metadata(&self) -> Option<Arc<Metadata>> {
        None
    }
}

impl<F: Fn(Sym) -> Option<Arc<Symbol>>> Symbols for F {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        self(name)
    }
}

struct AsSymbols<'a, M: ?Sized>(&'a M);

impl<M: Symbols + ?Sized> Symbols for AsSymbols<'_, M> {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        self.0.symbol(name)
    }

    fn metadata(&self) -> Option<Arc<Metadata>> {
        self.0.metadata()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Body {
    pub name: Sym,
    /// The function's whole text, header included.
    pub span: Span,
}

/// The header of a top-level item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: Sym,
    pub kind: SymbolKind,
    /// A function's signature, or the type of a variable's contents.
    pub ty: Type,
    /// Linkage, visibility, `constant` and the like are flags here too.
    pub attrs: Attrs,
    /// Whether this module has its body or initialiser.
    pub defined: bool,
    /// A variable's initialiser, or the target of an alias.
    pub value: Option<Const>,
}

impl Symbol {
    pub fn has_body(&self) -> bool {
        self.kind == SymbolKind::Function && self.defined
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Variable,
    Alias,
    Other,
}

/// A top-level item to be added to a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub symbol: Arc<Symbol>,
    pub text: String,
}

/// The new text of a [`Body`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PrintedBody {
    pub text: Bytes,
    /// The changed labels as (old, new), for updating `blockaddress`. The new label of an erased
    /// block is `None`.
    pub relabelled: Vec<(Sym, Option<Sym>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OutputOptions {
    /// The dialect's binary form, if it has one.
    pub binary: bool,
    /// Adds comments with the target of each branch, rethrow and delegate.
    pub annotate: bool,
    /// Applies the workarounds that let `llc -start-after` parse the Machine IR.
    pub for_llc: bool,
}
