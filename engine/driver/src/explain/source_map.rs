//! Maps between line numbers and function names on one side, and function-relative spans on the other.

use std::sync::Arc;

use rewright_base::ErrorKind;
use rewright_ir::{Diagnostic, Module, Span, Sym};
use rewright_rules::program::Program;
use rewright_rules::{RuleDiagnostic, SourceLocation, explain};
use rustc_hash::FxHashMap;

use super::names::check_name_exists;
use crate::engine::Engine;
use crate::job::Job;

/// An index of the lines and functions of the input.
pub(super) struct SourceMap {
    pub name: Arc<str>,
    module: Arc<dyn Module>,
    line_ends: Vec<u32>,
    /// Maps each function to the byte offset of its text.
    function_offsets: FxHashMap<Sym, u32>,
}

/// The code that a question selects.
pub(super) struct Selection {
    pub function: Option<Sym>,
    /// Relative to the function's text.
    pub line: Option<Span>,
}

impl SourceMap {
    /// Returns `None` if the input cannot be parsed.
    pub fn new(engine: &Engine, job: &Job) -> Option<SourceMap> {
        let module = engine.module(job.input).ok()?;
        let line_ends =
            module.text().iter().zip(0..).filter(|&(&byte, _)| byte == b'\n').map(|(_, at)| at).collect();
        let function_offsets = module.bodies().iter().map(|body| (body.name, body.span.start)).collect();
        Some(SourceMap {
            name: engine.with_database(|db| job.input.0.name(db)),
            module,
            line_ends,
            function_offsets,
        })
    }

    pub fn find_function(&self, name: Option<&str>) -> Result<Option<Sym>, Diagnostic> {
        let bodies = self.module.bodies().iter().map(|body| body.name);
        let strip_sigil = |name: &'_ str| name.trim_start_matches(['@', '$']).to_owned();
        let Some(name) = name else { return Ok(None) };
        let found = bodies.clone().find(|candidate| candidate.as_str() == name).or_else(|| {
            bodies.clone().find(|candidate| strip_sigil(candidate.as_str()) == strip_sigil(name))
        });
        if found.is_none() {
            check_name_exists("function", Some(name), bodies.map(Sym::as_str))?;
        }
        Ok(found)
    }

    /// The first line of a function selects all of it.
    pub fn select_line(&self, line: usize, within: Option<Sym>) -> Result<Selection, Diagnostic> {
        let end_of =
            |line: usize| self.line_ends.get(line - 1).map_or(self.module.text().len() as u32, |end| end + 1);
        let start = if line > 1 { end_of(line - 1) } else { 0 };
        let end = end_of(line.max(1));
        let mut bodies =
            self.module.bodies().iter().filter(|body| within.is_none_or(|name| name == body.name));
        let Some(body) = bodies.find(|body| body.span.start < end && start < body.span.end) else {
            let scope = within.map_or("any function".to_owned(), |name| format!("`{name}`"));
            return Err(Diagnostic::from_kind(
                ErrorKind::Usage,
                format!("line {line} of `{}` is not in {scope}", self.name),
            ));
        };
        let span = (start > body.span.start)
            .then(|| Span { start: start - body.span.start, end: end - body.span.start });
        Ok(Selection { function: Some(body.name), line: span })
    }

    pub fn get_line_number(&self, location: SourceLocation) -> Option<usize> {
        let SourceLocation::Code(function, span) = location else { return None };
        let offset = self.function_offsets.get(&function)? + span.start;
        Some(self.line_ends.partition_point(|&end| end < offset) + 1)
    }

    /// Formats a line of an explanation with its indentation and line numbers, followed by its doc comment if any.
    pub fn format_line(&self, line: &explain::Line) -> Vec<String> {
        let numbers: Vec<String> = line
            .locations
            .iter()
            .filter_map(|&location| self.get_line_number(location))
            .map(|line| line.to_string())
            .collect();
        let numbers = match numbers.len() {
            0 => String::new(),
            1 => format!(" (line {})", numbers[0]),
            _ => format!(" (lines {})", numbers.join(", ")),
        };
        let indent = "  ".repeat(line.depth + 1);
        let doc = (!line.doc.is_empty()).then(|| format!("{indent}  /// {}", line.doc));
        [format!("{indent}{}{numbers}", line.text)].into_iter().chain(doc).collect()
    }

    pub fn resolve_diagnostic(&self, diagnostic: &RuleDiagnostic, program: &Program) -> Diagnostic {
        diagnostic.to_diagnostic(program, |function| {
            Some((self.name.clone(), *self.function_offsets.get(&function)?))
        })
    }
}
