//! The input module. It is split into items once for each version of its text, and read through projection queries
//! whose results do not change when another item is edited.

use std::path::Path;
use std::sync::Arc;

use rewright_base::ErrorKind;
use rewright_ir::{Bytes, Context, Diagnostic, Function, Metadata, Module, Span, Sym, Symbol};
use rewright_rules::{EvalResult, RuleDiagnostic};
use rustc_hash::FxHashMap;

use crate::database::{Db, File};
use crate::engine::{Engine, FileIdentity};
use crate::ids::{Position, Unit};

/// A handle of an input module in an [`Engine`]. It refers to the latest text that was given under its name.
#[derive(Clone, Copy)]
pub struct Input(pub(crate) File);

impl Engine {
    /// Sets the text of the input `name`. The dialect is inferred from the extension of `name`, or else from `text`.
    pub fn input(&self, name: &str, text: impl Into<Bytes>) -> Input {
        self.input_in(Path::new(""), name, text)
    }

    /// Like [`input`](Self::input), for a `name` that is relative to `directory`. A name between angle brackets is not
    /// a path, and each text given under it is a separate input.
    pub fn input_in(&self, directory: &Path, name: &str, text: impl Into<Bytes>) -> Input {
        let text = text.into();
        let identity = if name.starts_with('<') {
            FileIdentity::Contents(text.clone())
        } else {
            FileIdentity::InDirectory(directory.into())
        };
        Input(self.set_file(identity, name.into(), text))
    }

    /// Parses and verifies a whole module, on `threads` threads; 0 means one for each core.
    pub fn check(&self, input: Input, threads: usize) -> Vec<Diagnostic> {
        self.with_database(|db| {
            let parsed = match parse_input(db, input.0) {
                Ok(parsed) => parsed,
                Err(error) => return vec![error.clone()],
            };
            let module = &parsed.module;
            let name = input.0.name(db);
            // `None` denotes the items other than function bodies.
            let parts: Vec<_> = [None].into_iter().chain(module.bodies().iter().map(Some)).collect();
            let diagnostics =
                self.map_in_parallel(db, threads, module.text().len(), &parts, |_, part| match part {
                    Some(body) => Vec::from_iter(module.check_body(body)),
                    None => module.check_items(),
                });
            let mut diagnostics: Vec<_> = diagnostics
                .into_iter()
                .flatten()
                .map(|diagnostic| diagnostic.with_kind(ErrorKind::InvalidInput).located(&name, 0))
                .collect();
            diagnostics.sort_by_key(|diagnostic| diagnostic.labels.first().map(|label| label.span.start));
            diagnostics
        })
    }

    /// Returns the input split into its items. Function bodies are parsed lazily.
    pub fn module(&self, input: Input) -> Result<Arc<dyn Module>, Diagnostic> {
        self.with_database(|db| {
            parse_input(db, input.0).as_ref().map(|parsed| parsed.module.clone()).map_err(Clone::clone)
        })
    }
}

pub(crate) struct ParsedInput {
    pub module: Arc<dyn Module>,
    /// Maps each function to its index in `module.bodies()`.
    body_indices: FxHashMap<Sym, usize>,
}

impl ParsedInput {
    fn get_body_span(&self, function: Sym) -> Option<Span> {
        Some(self.module.bodies()[*self.body_indices.get(&function)?].span)
    }

    /// Returns the byte offset of the item that defines `symbol`.
    pub fn get_offset(&self, symbol: Sym) -> Option<u32> {
        Some(self.get_body_span(symbol).or_else(|| self.module.span_of(symbol))?.start)
    }

    pub fn get_body_text(&self, function: Sym) -> Option<Bytes> {
        Some(self.module.text().slice(self.get_body_span(function)?.range()))
    }
}

#[salsa::tracked(returns(ref), no_eq)]
pub(crate) fn parse_input(db: &dyn Db, file: File) -> Result<Arc<ParsedInput>, Diagnostic> {
    let name = file.name(db);
    let text = file.text(db);
    let create_error = |reason: &str| {
        Diagnostic::from_kind(ErrorKind::InvalidInput, format!("cannot read `{name}`: {reason}"))
    };
    if u32::try_from(text.len()).is_err() {
        return Err(create_error("it is larger than 4 GiB"));
    }
    let dialect =
        rewright_ir::detect_dialect(&name, &text).ok_or_else(|| create_error("it is in no known dialect"))?;
    let module = dialect
        .parse_module(text)
        .map_err(|error| error.with_kind(ErrorKind::InvalidInput).located(&name, 0))?;
    let body_indices = module.bodies().iter().map(|body| body.name).zip(0..).collect();
    Ok(Arc::new(ParsedInput { module, body_indices }))
}

/// Compares contexts by dialect and fingerprint, so that salsa can detect an unchanged one.
#[derive(Clone)]
pub(crate) struct SharedContext(pub Arc<dyn Context>);

impl PartialEq for SharedContext {
    fn eq(&self, other: &Self) -> bool {
        self.0.dialect().name() == other.0.dialect().name() && self.0.fingerprint() == other.0.fingerprint()
    }
}

#[salsa::tracked(returns(ref))]
pub(crate) fn get_context(db: &dyn Db, file: File) -> Option<SharedContext> {
    Some(SharedContext(parse_input(db, file).as_ref().ok()?.module.context().clone()))
}

#[salsa::tracked(returns(clone))]
pub(crate) fn get_metadata(db: &dyn Db, file: File) -> Option<Arc<Metadata>> {
    parse_input(db, file).as_ref().ok()?.module.metadata()
}

/// Returns the position of `unit` among the functions of the input.
pub(crate) fn get_position(db: &dyn Db, file: File, unit: Unit) -> Position {
    let (Ok(parsed), Unit::Function(function)) = (parse_input(db, file), unit) else { return Position::LAST };
    parsed.body_indices.get(&function).map_or(Position::LAST, |&index| Position(index))
}

/// Returns the text of `function` without its offset, so that an edit above it invalidates nothing.
#[salsa::tracked(returns(clone))]
pub(crate) fn get_body_text(db: &dyn Db, file: File, function: Sym) -> Option<Bytes> {
    parse_input(db, file).as_ref().ok()?.get_body_text(function)
}

/// Returns the symbols that the text of `function` references.
#[salsa::tracked(returns(clone))]
pub(crate) fn list_body_references(db: &dyn Db, file: File, function: Sym) -> Option<Arc<[Sym]>> {
    Some(
        get_context(db, file)
            .as_ref()?
            .0
            .scan_canonical_references(&get_body_text(db, file, function)?)
            .into(),
    )
}

#[salsa::tracked(returns(clone))]
pub(crate) fn get_symbol(db: &dyn Db, file: File, name: Sym) -> Option<Arc<Symbol>> {
    parse_input(db, file).as_ref().ok()?.module.symbol(name)
}

/// Parses `function` for the rules of other functions. Its own rules parse a private copy, which is not memoized.
#[salsa::tracked(returns(clone), no_eq)]
pub(crate) fn parse_shared_body(db: &dyn Db, file: File, function: Sym) -> EvalResult<Option<Arc<Function>>> {
    let Some(context) = get_context(db, file) else { return Ok(None) };
    parse_body(&*context.0, function, get_body_text(db, file, function), &|_| None)
}

pub(crate) fn parse_body(
    context: &dyn Context,
    function: Sym,
    text: Option<Bytes>,
    added_symbols: &dyn rewright_ir::Symbols,
) -> EvalResult<Option<Arc<Function>>> {
    let Some(text) = text else { return Ok(None) };
    let body = context.parse_body_with_symbols(function, text, added_symbols).map_err(|error| {
        RuleDiagnostic::from_function_diagnostic(ErrorKind::InvalidInput, function, error)
    })?;
    context.verify_structure(&body).map_err(|error| {
        RuleDiagnostic::from_function_diagnostic(
            ErrorKind::InvalidInput,
            function,
            error.to_diagnostic(&body),
        )
    })?;
    Ok(Some(Arc::new(body)))
}
