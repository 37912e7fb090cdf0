//! An overlay of added, changed and erased items on a parsed module. Items that no edit has touched
//! are neither copied nor parsed.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Bytes, Const, Declaration, Metadata, Module, Sym, Symbol, SymbolKind, Symbols};

/// The differences between a module's items and its source text, excluding function bodies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ItemChanges {
    /// In the order in which they were added.
    pub added: Vec<Declaration>,
    /// The new text of items without a body.
    pub rewritten: FxHashMap<Sym, Declaration>,
    pub erased: FxHashSet<Sym>,
    /// The symbol replacements, in order, for references outside any symbol's item.
    pub replaced: Vec<(Sym, Const)>,
}

impl ItemChanges {
    /// Whether the only changes are added items.
    pub fn has_only_additions(&self) -> bool {
        self.rewritten.is_empty() && self.erased.is_empty() && self.replaced.is_empty()
    }
}

#[derive(Clone)]
pub struct EditedModule {
    pub original: Arc<dyn Module>,
    /// An added item that was erased again leaves `None`, so that the others keep their indices.
    added: Vec<Option<Declaration>>,
    added_indices: FxHashMap<Sym, usize>,
    rewritten: FxHashMap<Sym, Declaration>,
    /// The headers of functions with a body, whose text is printed with that body.
    headers: FxHashMap<Sym, Arc<Symbol>>,
    erased: FxHashSet<Sym>,
    replaced: Vec<(Sym, Const)>,
}

impl EditedModule {
    pub fn new(original: Arc<dyn Module>) -> EditedModule {
        let (added, numbers, rewritten, headers, erased, replaced) = Default::default();
        EditedModule { original, added, added_indices: numbers, rewritten, headers, erased, replaced }
    }

    /// Returns the item `name` if an edit added it.
    pub fn get_added(&self, name: Sym) -> Option<&Declaration> {
        self.added[*self.added_indices.get(&name)?].as_ref()
    }

    /// Returns the initial text of the added function `name`.
    pub fn get_added_body(&self, name: Sym) -> Option<Bytes> {
        self.get_added(name).filter(|item| self.is_body(item)).map(|item| item.text.clone().into())
    }

    fn is_body(&self, item: &Declaration) -> bool {
        item.symbol.has_body() && self.original.context().can_parse_added_bodies()
    }

    /// Whether the source item `name` has not been erased.
    pub fn is_retained(&self, name: Sym) -> bool {
        !self.erased.contains(&name)
    }

    /// Returns the functions that have a body, in order.
    pub fn list_functions(&self) -> Vec<Sym> {
        let original =
            self.original.bodies().iter().map(|body| body.name).filter(|&name| self.is_retained(name));
        let added = self.added.iter().flatten().filter(|item| self.is_body(item));
        original.chain(added.map(|item| item.symbol.name)).collect()
    }

    /// Returns every symbol: first the non-functions and then the functions, each in order.
    pub fn symbol_names(&self) -> Vec<Sym> {
        let original = self.original.symbol_names().into_iter().filter(|&name| self.is_retained(name));
        let added = self.added.iter().flatten().filter(|item| item.symbol.kind != SymbolKind::Other);
        let mut names: Vec<Sym> = original.chain(added.map(|item| item.symbol.name)).collect();
        names.sort_by_cached_key(|&name| {
            self.symbol(name).is_some_and(|symbol| symbol.kind == SymbolKind::Function)
        });
        names
    }

    /// Returns the text of an item without a body.
    pub fn get_item_text(&self, name: Sym) -> &[u8] {
        match self.get_added(name).or_else(|| self.rewritten.get(&name)) {
            Some(item) => item.text.as_bytes(),
            None => self.original.span_of(name).map_or(&[], |span| &self.original.text()[span.range()]),
        }
    }

    /// Returns the symbols that the item `name`, which has no body, references.
    pub fn collect_item_references(&self, name: Sym) -> Vec<Sym> {
        match self.get_added(name).or_else(|| self.rewritten.get(&name)) {
            Some(item) => self.original.context().scan_canonical_references(item.text.as_bytes()),
            None if self.is_retained(name) => self.original.collect_item_references(name),
            None => Vec::new(),
        }
    }

    /// Returns the symbols that non-symbol items reference.
    pub fn collect_non_symbol_references(&self) -> Vec<Sym> {
        let others = self.added.iter().flatten().filter(|item| item.symbol.kind == SymbolKind::Other);
        let mut names = self.original.collect_non_symbol_references();
        for &(old, new) in &self.replaced {
            for name in names.iter_mut().filter(|name| **name == old) {
                *name = new.as_global().unwrap_or(old);
            }
        }
        names.extend(others.flat_map(|item| self.collect_item_references(item.symbol.name)));
        let added = self.added.iter().flatten().map(|item| &item.symbol);
        let context = self.original.context();
        names
            .extend(added.filter(|symbol| context.is_referenced_by_module(symbol)).map(|symbol| symbol.name));
        names
    }

    /// Returns the references of `symbol`, or those of the non-symbol items if it is `None`.
    pub fn collect_references_from(&self, symbol: Option<Sym>) -> Vec<Sym> {
        symbol.map_or_else(|| self.collect_non_symbol_references(), |name| self.collect_item_references(name))
    }

    /// Adds `item`. The module must not have a symbol with the same name.
    pub fn add_item(&mut self, item: Declaration) {
        self.added_indices.insert(item.symbol.name, self.added.len());
        self.added.push(Some(item));
    }

    /// Replaces the item with the same name as `item`, which must have no body.
    pub fn rewrite_item(&mut self, item: Declaration) {
        match self.added_indices.get(&item.symbol.name) {
            Some(&index) => self.added[index] = Some(item),
            None => {
                self.rewritten.insert(item.symbol.name, item);
            }
        }
    }

    /// Records the new header of a function with a body.
    pub fn set_header(&mut self, header: Arc<Symbol>) {
        self.headers.insert(header.name, header);
    }

    pub fn erase_item(&mut self, name: Sym) {
        self.headers.remove(&name);
        self.rewritten.remove(&name);
        match self.added_indices.remove(&name) {
            Some(index) => self.added[index] = None,
            None => {
                self.erased.insert(name);
            }
        }
    }

    pub fn record_replacement(&mut self, old: Sym, new: Const) {
        self.replaced.push((old, new));
    }

    /// Returns the changes for [`Module::assemble`]. `printed` returns the current text of an added
    /// function that has been edited since.
    pub fn collect_changes(&self, printed: impl Fn(Sym) -> Option<Bytes>) -> ItemChanges {
        let current = |item: &Declaration| match printed(item.symbol.name) {
            Some(text) => {
                Declaration { symbol: item.symbol.clone(), text: String::from_utf8_lossy(&text).into_owned() }
            }
            None => item.clone(),
        };
        ItemChanges {
            added: self.added.iter().flatten().map(current).collect(),
            rewritten: self.rewritten.clone(),
            erased: self.erased.clone(),
            replaced: self.replaced.clone(),
        }
    }
}

impl Symbols for EditedModule {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        let edited = self.get_added(name).or_else(|| self.rewritten.get(&name)).map(|item| &item.symbol);
        match self.headers.get(&name).or(edited) {
            Some(symbol) => Some(symbol.clone()),
            None if self.is_retained(name) => self.original.symbol(name),
            None => None,
        }
    }

    fn metadata(&self) -> Option<Arc<Metadata>> {
        self.original.metadata()
    }
}
