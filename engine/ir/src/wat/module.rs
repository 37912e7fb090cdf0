//! A WebAssembly module, parsed from text or from a binary.

use std::sync::Arc;

use bytes::Bytes;

use super::assemble::uses_finally;
use super::context::deduplicate_symbols;
use super::encode::validate_binary;
use super::fields::{Fields, ModuleSpans};
use super::items::{Items, Space};
use super::lexer::Lexer;
use super::sections::{find_custom_sections, reject_relocatable_object, report_dropped};
use crate::{
    Body, Context, Diagnostic, ItemChanges, Module, OutputOptions, PrintedBody, Severity, Span, Sym, Symbol,
    Symbols,
};

pub struct WatModule {
    pub(super) text: Bytes,
    /// The input, if it was binary.
    pub(super) binary: Option<Bytes>,
    pub(super) items: Arc<Items>,
    pub(super) spans: ModuleSpans,
    pub(super) bodies: Vec<Body>,
    context: Arc<dyn Context>,
}

impl WatModule {
    pub fn parse(input: Bytes) -> Result<WatModule, Diagnostic> {
        let binary = input.starts_with(b"\0asm").then(|| input.clone());
        let text = if binary.is_some() { disassemble_binary(&input)?.into() } else { input };
        if u32::try_from(text.len()).is_err() {
            return Err(Diagnostic::new(Severity::Error, "a module's text must be smaller than 4 GiB"));
        }
        let Fields { items, spans, .. } = Fields::parse_module(&text)?;
        let body = |function: &super::fields::FunctionSpan| Body {
            name: items[Space::Func][function.index].name,
            span: function.span,
        };
        let bodies = spans.functions.iter().map(body).collect();
        let items = Arc::new(items);
        Ok(WatModule { text, binary, context: items.clone(), items, spans, bodies })
    }

    /// Encodes the module as a valid binary in which every function body is a stub. It fully
    /// describes the imports, tables, memories, globals and segments, even if the bodies use
    /// `finally`.
    pub fn encode_skeleton(&self) -> Result<Vec<u8>, Diagnostic> {
        self.encode_skeleton_with(&[], &ItemChanges::default())
    }

    /// Checks the whole text against the standard grammar, which is stricter than the lazy parser.
    /// A module that uses `finally` is not standard, and is not checked.
    pub fn check_standard(&self) -> Result<(), Diagnostic> {
        if uses_finally(&self.text) {
            return Ok(());
        }
        self.to_binary(&vec![None; self.bodies.len()], &ItemChanges::default(), &[]).map(drop)
    }

    /// Returns the space and index of the function, global or tag `name`.
    pub fn locate_symbol(&self, name: Sym) -> Option<(Space, u32)> {
        self.items.locate_symbol(name)
    }

    /// Returns the symbol name of the function, global or tag at `index`.
    pub fn get_symbol_name(&self, space: Space, index: u32) -> Option<Sym> {
        Some(self.items[space].get(index as usize)?.name)
    }

    /// Resolves a textual operand, such as `$memory` or `1`, to an index in `space`.
    pub fn resolve_index(&self, space: Space, word: &str) -> Option<u32> {
        self.items.resolve_index(space, &Lexer::new(word.as_bytes()).peek().ok()?).ok()
    }

    /// Returns the input if it can be output unchanged, without printing or encoding.
    fn get_unchanged_output(&self, is_edited: bool, options: OutputOptions) -> Option<&Bytes> {
        if is_edited {
            None
        } else if options.binary {
            self.binary.as_ref()
        } else {
            Some(&self.text)
        }
    }
}

fn disassemble_binary(binary: &[u8]) -> Result<String, Diagnostic> {
    let invalid =
        |cause: String| Diagnostic::new(Severity::Error, format!("invalid WebAssembly binary: {cause}"));
    if wasmparser::Parser::is_component(binary) {
        return Err(Diagnostic::new(
            Severity::Error,
            "this is a WebAssembly component; only core modules are supported",
        ));
    }
    validate_binary(binary).map_err(|error| invalid(error.to_string()))?;
    wasmprinter::print_bytes(binary).map_err(|error| invalid(error.to_string()))
}

impl Symbols for WatModule {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        self.items.get_symbol(name).map(Arc::new)
    }
}

impl Module for WatModule {
    fn context(&self) -> &Arc<dyn Context> {
        &self.context
    }

    fn text(&self) -> &Bytes {
        &self.text
    }

    fn bodies(&self) -> &[Body] {
        &self.bodies
    }

    fn symbol_names(&self) -> Vec<Sym> {
        let heads = Space::SYMBOLS
            .into_iter()
            .flat_map(|space| self.spans.items[space as usize].iter().zip(&self.items[space]));
        let mut names: Vec<_> = heads.map(|(head, item)| (head.start, item.name)).collect();
        names.sort_by_key(|&(start, _)| start);
        names.into_iter().map(|(_, name)| name).collect()
    }

    fn collect_item_references(&self, symbol: Sym) -> Vec<Sym> {
        self.span_of(symbol)
            .map_or_else(Vec::new, |span| self.items.scan_canonical_references(&self.text[span.range()]))
    }

    /// Includes inline exports as well as `export` fields.
    fn collect_non_symbol_references(&self) -> Vec<Sym> {
        let mut fields = self.spans.fields.concat();
        fields.sort_by_key(|field| field.start);
        let starts = [0].into_iter().chain(fields.iter().map(|field| field.end as usize));
        let ends = fields.iter().map(|field| field.start as usize).chain([self.text.len()]);
        let between = starts
            .zip(ends)
            .flat_map(|(start, end)| self.items.scan_canonical_references(&self.text[start..end]));
        let symbols = Space::SYMBOLS.into_iter().flat_map(|space| &self.items[space]);
        let exported = symbols.filter(|item| item.attrs.has(crate::sym!("export"))).map(|item| item.name);
        deduplicate_symbols(exported.chain(between))
    }

    fn span_of(&self, symbol: Sym) -> Option<Span> {
        let (space, index) = self.items.locate_symbol(symbol)?;
        self.spans.fields.get(space as usize)?.get(index as usize).copied()
    }

    fn check_items(&self) -> Vec<Diagnostic> {
        self.encode_skeleton().err().into_iter().collect()
    }

    fn assemble(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &ItemChanges,
        options: OutputOptions,
    ) -> Result<Vec<Bytes>, Diagnostic> {
        let is_edited = *items != ItemChanges::default() || changed.iter().any(Option::is_some);
        if let Some(input) = self.get_unchanged_output(is_edited, options) {
            return Ok(vec![input.clone()]);
        }
        let sections = find_custom_sections(&self.text)?;
        reject_relocatable_object(&sections)?;
        if options.binary {
            Ok(vec![self.to_binary(changed, items, &sections)?.into()])
        } else {
            self.to_text(changed, items, &sections)
        }
    }

    fn get_dropped_info_warning(&self, is_edited: bool, options: OutputOptions) -> Option<Diagnostic> {
        match self.get_unchanged_output(is_edited, options) {
            Some(_) => None,
            None => report_dropped(&find_custom_sections(&self.text).ok()?),
        }
    }
}
