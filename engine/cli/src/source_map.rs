//! Maps the labels of a diagnostic from the IR to source locations, through debug information.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use rewright_base::text::LineIndex;
use rewright_base::{Diagnostic, Label, Source, Span};
use rewright_ir::{AttrValue, Function, Metadata, MetadataRef, Module};

use crate::render::sanitize_text;
use crate::{Context, Renderer, input};

/// The maximum length of an `inlinedAt` chain that is followed, which also bounds a cyclic one.
const MAX_INLINE_DEPTH: usize = 100;

/// Prints `diagnostics` about `module`, whose file name in their labels is `name`. If the first label has a
/// debug location, the diagnostic starts with it, as a compiler's does, and shows the source before the IR.
pub(crate) fn report_diagnostics(
    diagnostics: &[&Diagnostic],
    (name, module): (&str, &dyn Module),
    sources: &[Source],
    context: &mut Context,
) {
    let Some(metadata) = module.metadata() else {
        return context.report_diagnostics(diagnostics.iter().copied(), sources);
    };
    let mut map = SourceMap { module, metadata, cwd: &context.cwd, function: None, files: HashMap::new() };
    let mut locate = |label: &Label| (*label.file == *name).then(|| map.find_position(label.span)).flatten();
    let positions: Vec<Vec<Option<Position>>> =
        diagnostics.iter().map(|diagnostic| diagnostic.labels.iter().map(&mut locate).collect()).collect();

    let files = map.files;
    let readable = || files.iter().filter_map(|(name, text)| Some(Source { name, text: text.as_ref()? }));
    let lines: HashMap<&str, LineIndex> =
        readable().map(|file| (file.name, LineIndex::new(file.text))).collect();
    let sources: Vec<Source> = sources.iter().copied().chain(readable()).collect();
    let renderer = Renderer::new(&sources, context.stderr.has_colour());
    for (&diagnostic, positions) in diagnostics.iter().zip(&positions) {
        let Some(Some(primary)) = positions.first() else {
            context.write_stderr(&renderer.render(diagnostic));
            continue;
        };
        let located = || {
            diagnostic
                .labels
                .iter()
                .zip(positions)
                .filter_map(|(label, position)| Some((label, position.as_ref()?)))
        };
        let in_source = located().filter_map(|(label, position)| {
            let span = position.find_span(lines.get(&*position.file)?)?;
            Some(Label { file: position.file.clone(), span, message: label.message.clone() })
        });
        let labels = in_source.chain(diagnostic.labels.iter().cloned()).collect();
        let mut text =
            format!("{primary}: {}", renderer.render(&Diagnostic { labels, ..diagnostic.clone() }));
        for (label, position) in located().filter(|(_, position)| *position != primary) {
            let message = if label.message.is_empty() { "this is involved" } else { &label.message };
            let _ = writeln!(text, "{position}: note: {}", sanitize_text(message));
        }
        context.write_stderr(&text);
    }
}

/// Lines and columns count from 1. Column 0 is the whole line.
#[derive(PartialEq)]
struct Position {
    file: Arc<str>,
    line: usize,
    column: usize,
}

impl Position {
    /// Returns the span of the word at this position, or `None` if the file no longer has the line.
    fn find_span(&self, lines: &LineIndex) -> Option<Span> {
        let line = (self.line <= lines.line_count()).then(|| lines.get_line_range(self.line - 1))?;
        let text = &lines.text[line.clone()];
        let Some(rest) = self.column.checked_sub(1).and_then(|column| text.get(column..)) else {
            return Some(Span::new(line.end - text.trim_ascii_start().len(), line.end));
        };
        let word = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let start = line.end - rest.len();
        Some(Span::new(start, start + word.max(1)))
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}:{}", sanitize_text(&self.file), self.line, self.column.max(1))
    }
}

struct SourceMap<'a> {
    module: &'a dyn Module,
    metadata: Arc<Metadata>,
    cwd: &'a Path,
    /// The most recently parsed function. Diagnostics are sorted by function.
    function: Option<Function>,
    /// The text of each source file that has been named, if it can be read.
    files: HashMap<Arc<str>, Option<Vec<u8>>>,
}

impl SourceMap<'_> {
    /// Returns the source position of `span`. For inlined code, that is the innermost location whose file is
    /// readable: a call of the standard library is more useful than a line inside it.
    fn find_position(&mut self, span: Span) -> Option<Position> {
        let (location, subprogram) = self.find_debug_locations(span)?;
        let metadata = self.metadata.clone();
        let get_inlined_at =
            |location: &MetadataRef| metadata.get_node(*location)?.get_reference("inlinedAt");
        let mut innermost = None;
        for location in std::iter::successors(location, get_inlined_at).take(MAX_INLINE_DEPTH) {
            // Code that was merged from several lines has no line number, but still has a scope.
            let scope = || metadata.get_node(location)?.get_reference("scope");
            match self.resolve_position(location).or_else(|| self.resolve_position(scope()?)) {
                Some(position) if self.files[&position.file].is_some() => return Some(position),
                position => innermost = innermost.or(position),
            }
        }
        innermost.or_else(|| self.resolve_position(subprogram?))
    }

    /// The debug location of the instruction or block at `span`, and the subprogram of its function.
    fn find_debug_locations(&mut self, span: Span) -> Option<(Option<MetadataRef>, Option<MetadataRef>)> {
        let bodies = self.module.bodies();
        let body = bodies.get(bodies.partition_point(|body| body.span.end <= span.start))?;
        let offset = span.start.checked_sub(body.span.start)?;
        if self.function.as_ref().is_none_or(|function| function.name != body.name) {
            let text = self.module.text().slice(body.span.range());
            self.function = self.module.context().parse_body(body.name, text).ok();
        }
        let function = self.function.as_ref()?;
        let subprogram = function.attrs.list().iter().find_map(|attr| match attr.value {
            AttrValue::Word(node) if attr.key.as_str() == "!dbg" => Some(MetadataRef::from_sym(node)),
            _ => None,
        });
        let header = function.insts().next().map_or(0, |first| function[first].span.start);
        let inst = function.insts().find(|&inst| offset >= header && function[inst].span.end > offset);
        Some((inst.and_then(|inst| function[inst].location), subprogram))
    }

    /// Returns the position of `node`. The file name is the one given to the compiler, unless it would
    /// resolve to another file in the working directory.
    fn resolve_position(&mut self, node: MetadataRef) -> Option<Position> {
        let position = self.metadata.get_source_position(node).filter(|position| position.line > 0)?;
        let file_name = Path::new(position.file.as_str());
        let directory = Path::new(position.directory.as_str());
        let joined = directory.join(file_name);
        let is_elsewhere = directory != self.cwd && self.cwd.join(&joined).is_file();
        let file: Arc<str> = if is_elsewhere { &joined } else { file_name }.to_string_lossy().into();
        self.files.entry(file.clone()).or_insert_with(|| {
            // Reading a pipe or a device might block forever.
            let path = Some(self.cwd.join(&*file)).filter(|path| path.is_file())?;
            input::read_file(&path).ok()
        });
        Some(Position {
            file,
            line: position.line.try_into().ok()?,
            column: position.column.try_into().ok()?,
        })
    }
}
