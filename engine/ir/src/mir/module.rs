//! A `.mir` file: an optional YAML document of LLVM IR, then one document for each function.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use memchr::memmem;
use rewright_base::text::detect_line_ending;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::MirContext;
use super::embedded::EmbeddedIr;
use super::header::has_signature;
use super::lines::split_lines;
use super::names::{format_symbol, scan_references};
use super::print::{PrintOptions, print_function};
use super::register_classes::lower_signature;
use super::version::TargetInfo;
use super::{annotate, for_llc, yaml};
use crate::{
    Attrs, Body, Context, Declaration, Diagnostic, Module, OutputOptions, PrintedBody, Severity, Span, Sym,
    Symbol, SymbolKind, Symbols, Type,
};

pub(super) struct MirModule {
    text: Bytes,
    bodies: Vec<Body>,
    /// The span of each function's name, whether or not it has a body.
    functions: FxHashMap<Sym, Span>,
    /// The offset of the first document.
    start: usize,
    shared: Arc<MirContext>,
    context: Arc<dyn Context>,
    referenced_symbols: OnceLock<(Vec<Sym>, FxHashSet<Sym>)>,
}

impl MirModule {
    pub fn parse(text: Bytes) -> Result<MirModule, Diagnostic> {
        if u32::try_from(text.len()).is_err() {
            return Err(Diagnostic::new(Severity::Error, "a file must be smaller than 4 GiB"));
        }
        let documents = yaml::split_documents(&text);
        let ir = documents.first().and_then(|first| EmbeddedIr::find(&text, first.clone()));
        let mut bodies = Vec::new();
        let mut functions = FxHashMap::default();
        let mut without_signature = Vec::new();
        let mut unnamed = ir.iter().flat_map(EmbeddedIr::unnamed_functions);
        for document in &documents[ir.iter().len()..] {
            let (written, span) = parse_function_name(&text, document.clone())?;
            let name = written.or_else(|| unnamed.next()).ok_or_else(|| {
                Diagnostic::error(
                    span,
                    "this function's name is empty, and the IR module defines no unnamed function for it",
                )
            })?;
            if let Some(first) = functions.insert(name, span) {
                return Err(
                    Diagnostic::error(span, format!("`{name}` is defined twice")).label(first, "first here")
                );
            }
            let own = &text[document.clone()];
            if let Some(body) = memmem::find(own, b"\nbody").or(own.starts_with(b"body").then_some(0)) {
                bodies.push(Body { name, span: Span::new(document.start, document.end) });
                if !has_signature(&own[..body]) && !has_signature(&own[body..]) {
                    without_signature.push(name);
                }
            }
        }

        let first = bodies.first().map_or(0..0, |first| first.span.range());
        let code = &text[if bodies.is_empty() { text.len() } else { first.start }..];
        let mut shared = MirContext {
            target_info: TargetInfo::infer(&text[first], code),
            uses_64_bit_addresses: [&b"_A64 "[..], b"_I64 &__stack_pointer"]
                .iter()
                .any(|hint| memmem::find(code, hint).is_some()),
            signatures: FxHashMap::default(),
            ir,
        };
        for name in without_signature {
            let symbol = shared.ir.as_ref().and_then(|ir| ir.get_module()?.symbol(name));
            let signature = symbol.and_then(|symbol| lower_signature(symbol.ty, shared.pointer_type()));
            if let Some(signature) = signature {
                shared.signatures.insert(name, signature);
            }
        }
        let shared = Arc::new(shared);
        let start = documents.first().map_or(text.len(), |first| first.start);
        Ok(MirModule {
            text,
            bodies,
            functions,
            start,
            context: shared.clone(),
            shared,
            referenced_symbols: OnceLock::new(),
        })
    }

    fn ir_module(&self) -> Option<&Arc<dyn Module>> {
        self.shared.ir.as_ref()?.get_module()
    }

    /// Returns the symbols that the code references, which are the only symbols of a file without
    /// IR.
    fn referenced_symbols(&self) -> &(Vec<Sym>, FxHashSet<Sym>) {
        self.referenced_symbols.get_or_init(|| {
            let mut seen = FxHashSet::default();
            let all = self.bodies.iter().flat_map(|body| scan_references(&self.text[body.span.range()]));
            (all.filter(|&name| seen.insert(name)).collect(), seen)
        })
    }

    fn function_names(&self) -> Vec<Sym> {
        let mut names: Vec<Sym> = self.functions.keys().copied().collect();
        names.sort_by_key(|name| self.functions[name].start);
        names
    }

    /// Returns the insertion offset and the text of the `added` declarations. A file without IR
    /// gets a new IR module.
    fn format_declarations(&self, added: &[Declaration]) -> (usize, String) {
        let eol = detect_line_ending(&self.text);
        let indented = |items: &mut dyn Iterator<Item = String>, indent: usize| -> String {
            items
                .map(|item| item.lines().map(|line| format!("{:indent$}{line}{eol}", "")).collect::<String>())
                .collect()
        };
        let mut items = added.iter().map(|declaration| declaration.text.clone());
        if let Some(ir) = &self.shared.ir {
            let separator = if self.text[..ir.range.end].ends_with(b"\n") { "" } else { eol };
            let indent = if ir.range.is_empty() { 2 } else { ir.indent };
            return (ir.range.end, separator.to_owned() + &indented(&mut items, indent));
        }
        let stubs =
            self.symbol_names().into_iter().filter(|name| !name.as_str().starts_with('&')).map(|name| {
                match self.functions.contains_key(&name) {
                    true => format!("define void {}() {{ unreachable }}", format_symbol(name)),
                    false => format!("declare void {}()", format_symbol(name)),
                }
            });
        let marker = if self.text[self.start..].starts_with(b"---") { "" } else { "---\n" };
        (self.start, format!("--- |{eol}{}...{eol}{marker}", indented(&mut stubs.chain(items), 2)))
    }

    /// Reprints a function's document with the annotations and workarounds that `options` request.
    fn reprint_function(
        &self,
        ordinal: usize,
        text: Bytes,
        options: OutputOptions,
    ) -> Result<Bytes, Diagnostic> {
        let body = self.bodies[ordinal];
        let mut function = self
            .context
            .parse_body(body.name, text)
            .map_err(|error| error.located(&"".into(), body.span.start))?;
        let mut style = PrintOptions { renumber_blocks: options.for_llc, ..PrintOptions::default() };
        if options.for_llc {
            for_llc::apply_workarounds(&mut function, ordinal);
        }
        if options.annotate {
            style.annotations = annotate::compute_annotations(&function);
        }
        Ok(print_function(&function, &style).into())
    }
}

/// Parses the `name:` field. It is `None` for a function such as `@0`, whose name llc leaves empty.
fn parse_function_name(
    text: &[u8],
    document: std::ops::Range<usize>,
) -> Result<(Option<Sym>, Span), Diagnostic> {
    for field in yaml::scan_fields(text, document.clone()) {
        let field = field?;
        if field.key == b"name" {
            let name = field.parse_scalar(text)?;
            return Ok(((!name.is_empty()).then(|| Sym::new(&name)), field.line.span()));
        }
    }
    let first = split_lines(text, document).find(|line| !line.is_yaml_trivia()).map(|line| line.span());
    Err(Diagnostic::error(first.unwrap_or_default(), "this function has no `name:`"))
}

impl Symbols for MirModule {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        let plain = |kind, defined| {
            let ty = if kind == SymbolKind::Function { Type::function(&[], &[], true) } else { Type::VOID };
            Some(Arc::new(Symbol { name, kind, ty, attrs: Attrs::EMPTY, defined, value: None }))
        };
        match name.as_str() {
            "&__stack_pointer" | "&__memory_base" | "&__table_base" | "&__tls_base" => {
                plain(SymbolKind::Variable, false)
            }
            "&__cpp_exception" | "&__c_longjmp" => plain(SymbolKind::Other, false),
            external if external.starts_with('&') => plain(SymbolKind::Function, false),
            _ if let Some(symbol) = self.ir_module().and_then(|ir| ir.symbol(name)) => Some(symbol),
            _ if self.functions.contains_key(&name) => plain(SymbolKind::Function, true),
            _ if self.ir_module().is_none() && self.referenced_symbols().1.contains(&name) => {
                plain(SymbolKind::Function, false)
            }
            _ => None,
        }
    }
}

impl Module for MirModule {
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
        let names = match self.ir_module() {
            Some(ir) => [ir.symbol_names(), self.function_names()],
            None => [self.function_names(), self.referenced_symbols().0.clone()],
        };
        let mut seen = FxHashSet::default();
        names.into_iter().flatten().filter(|&name| seen.insert(name)).collect()
    }

    fn check_items(&self) -> Vec<Diagnostic> {
        self.shared.ir.as_ref().map_or_else(Vec::new, EmbeddedIr::check_module)
    }

    fn assemble(
        &self,
        changed: &[Option<&PrintedBody>],
        items: &crate::ItemChanges,
        options: OutputOptions,
    ) -> Result<Vec<Bytes>, Diagnostic> {
        let added = &items.added[..];
        if options.binary {
            return Err(Diagnostic::new(Severity::Error, "Machine IR has no binary form")
                .help("compile it with `llc -start-after`"));
        }
        let mut chunks = Vec::new();
        let mut copied = 0;
        if !added.is_empty() {
            let (offset, text) = self.format_declarations(added);
            chunks.extend([self.text.slice(..offset), text.into()]);
            copied = offset;
        }
        for (ordinal, (body, printed)) in self.bodies.iter().zip(changed).enumerate() {
            let mut text = printed.map(|printed| printed.text.clone());
            if options.annotate || options.for_llc {
                let plain = text.unwrap_or_else(|| self.text.slice(body.span.range()));
                text = Some(self.reprint_function(ordinal, plain, options)?);
            }
            if let Some(text) = text {
                chunks.extend([self.text.slice(copied..body.span.start as usize), text]);
                copied = body.span.end as usize;
            }
        }
        chunks.push(self.text.slice(copied..));
        Ok(chunks)
    }
}
