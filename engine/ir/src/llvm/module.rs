//! An LLVM module, split into items. Symbols are parsed on first use.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::context::{LlvmContext, create_item_parser};
use super::read::ParseResult;
use super::split::{Item, ItemKind, split_module};
use super::{assemble, check, quoting, references};
use crate::{
    Attrs, Body, Context, Diagnostic, ItemChanges, Metadata, Module, OutputOptions, PrintedBody, Span, Sym,
    Symbol, SymbolKind, Symbols, Type,
};

pub(super) struct LlvmModule {
    pub text: Bytes,
    pub items: Vec<Item>,
    pub context: Arc<LlvmContext>,
    pub entries: Vec<Entry>,
    by_name: FxHashMap<Sym, usize>,
    bodies: Vec<Body>,
    pub metadata: Arc<Metadata>,
    pub comdats: FxHashMap<Sym, Item>,
    dyn_context: Arc<dyn Context>,
}

pub(super) struct Entry {
    pub name: Sym,
    pub item: Item,
    symbol: OnceLock<Arc<Symbol>>,
}

impl LlvmModule {
    pub fn parse(text: Bytes) -> ParseResult<LlvmModule> {
        let items = split_module(&text)?;
        let context = Arc::new(LlvmContext::new(&text, &items)?);
        let mut entries = Vec::<Entry>::new();
        let mut by_name = FxHashMap::default();
        let mut bodies = Vec::new();
        for &item in &items {
            if !matches!(item.kind, ItemKind::Definition | ItemKind::Declaration | ItemKind::Global) {
                continue;
            }
            let name = quoting::parse_name(&text[item.name.range()][1..]);
            if let Some(earlier) = by_name.insert(name, entries.len()) {
                let message =
                    format!("`{}` is declared twice", String::from_utf8_lossy(&text[item.name.range()]));
                let error = Diagnostic::error(item.name, message);
                return Err(error.label(entries[earlier].item.name, "first declared here").into());
            }
            entries.push(Entry { name, item, symbol: OnceLock::new() });
            if item.kind == ItemKind::Definition {
                bodies.push(Body { name, span: item.span });
            }
        }
        let comdat =
            |item: &Item| Some((quoting::parse_name(text[item.name.range()].strip_prefix(b"$")?), *item));
        let comdats = items.iter().filter_map(comdat).collect();
        let sections = items.iter().filter(|item| item.kind == ItemKind::Metadata);
        let metadata = Arc::new(Metadata::new(sections.map(|item| text.slice(item.span.range())).collect()));
        Ok(LlvmModule {
            text,
            items,
            dyn_context: context.clone(),
            context,
            entries,
            by_name,
            bodies,
            metadata,
            comdats,
        })
    }

    pub fn find_entry(&self, name: Sym) -> Option<&Entry> {
        self.by_name.get(&name).map(|&index| &self.entries[index])
    }

    pub fn get_comdat(&self, symbol: &Symbol) -> Option<Sym> {
        self.context.get_comdat(symbol.name, symbol.attrs)
    }

    pub fn parse_symbol(&self, entry: &Entry) -> ParseResult<Symbol> {
        create_item_parser(&self.text, &entry.item, entry.item.span.start, Some(&self.context.types))
            .parse_symbol()
    }
}

impl Symbols for LlvmModule {
    fn metadata(&self) -> Option<Arc<Metadata>> {
        Some(self.metadata.clone())
    }

    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        let entry = self.find_entry(name)?;
        let unreadable = |_| Symbol {
            name,
            kind: SymbolKind::Other,
            ty: Type::VOID,
            attrs: Attrs::EMPTY,
            defined: false,
            value: None,
        };
        Some(
            entry
                .symbol
                .get_or_init(|| Arc::new(self.parse_symbol(entry).unwrap_or_else(unreadable)))
                .clone(),
        )
    }
}

impl Module for LlvmModule {
    fn context(&self) -> &Arc<dyn Context> {
        &self.dyn_context
    }

    fn text(&self) -> &Bytes {
        &self.text
    }

    fn bodies(&self) -> &[Body] {
        &self.bodies
    }

    fn symbol_names(&self) -> Vec<Sym> {
        self.entries.iter().map(|entry| entry.name).collect()
    }

    fn check_items(&self) -> Vec<Diagnostic> {
        check::check_module(self)
    }

    fn collect_item_references(&self, symbol: Sym) -> Vec<Sym> {
        self.span_of(symbol)
            .map_or_else(Vec::new, |span| references::collect_from_item(&self.text[span.range()]))
    }

    fn span_of(&self, symbol: Sym) -> Option<Span> {
        Some(self.find_entry(symbol)?.item.span)
    }

    fn assemble(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &ItemChanges,
        _: OutputOptions,
    ) -> Result<Vec<Bytes>, Diagnostic> {
        assemble::assemble_module(self, changed, items)
    }
}
