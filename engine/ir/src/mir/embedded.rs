//! The LLVM IR module in a file's first YAML document, parsed on first use.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::lines::split_lines;
use crate::llvm::Llvm;
use crate::{Diagnostic, Dialect, Module, Span, Sym, sym};

pub(super) struct EmbeddedIr {
    file: Bytes,
    /// The byte range of the IR lines.
    pub range: Range<usize>,
    pub indent: usize,
    module: OnceLock<Result<Arc<dyn Module>, Diagnostic>>,
}

impl EmbeddedIr {
    /// Returns `None` unless `document` is a block scalar, `--- |`.
    pub fn find(file: &Bytes, document: Range<usize>) -> Option<EmbeddedIr> {
        let mut lines = split_lines(file, document.clone());
        let marker = lines.next()?;
        marker.text.strip_prefix(b"---")?.trim_ascii_start().strip_prefix(b"|")?;
        let indent = lines.find(|line| !line.text.is_empty()).map_or(0, |line| line.text_start - line.start);
        let mut outside = super::lines::split_lines_backward(file, marker.next..document.end);
        let is_outside = |line: &super::lines::Line| {
            line.text.is_empty()
                || line.text_start == line.start && (line.text == b"..." || line.text[0] == b'#')
        };
        let end = outside.find(|line| !is_outside(line)).map_or(marker.next, |last| last.next);
        Some(EmbeddedIr { file: file.clone(), range: marker.next..end, indent, module: OnceLock::new() })
    }

    pub fn get_module(&self) -> Option<&Arc<dyn Module>> {
        self.parse_once().as_ref().ok()
    }

    /// Returns the numbers of the unnamed functions that llc compiles, in order.
    pub fn unnamed_functions(&self) -> Vec<Sym> {
        let Some(module) = self.get_module() else { return Vec::new() };
        let is_compiled =
            |name| module.symbol(name).is_some_and(|f| !f.attrs.has(sym!("available_externally")));
        let names = module.bodies().iter().map(|body| body.name);
        names.filter(|&name| name.as_str().parse::<u32>().is_ok() && is_compiled(name)).collect()
    }

    fn parse_once(&self) -> &Result<Arc<dyn Module>, Diagnostic> {
        self.module.get_or_init(|| {
            let mut text = Vec::with_capacity(self.range.len());
            for range in self.unindented_lines() {
                text.extend_from_slice(&self.file[range]);
            }
            Llvm.parse_module(text.into())
        })
    }

    /// Iterates over the range of each line without its YAML indentation.
    fn unindented_lines(&self) -> impl Iterator<Item = Range<usize>> {
        split_lines(&self.file, self.range.clone()).map(|line| {
            let spaces =
                self.file[line.start..line.next].iter().take_while(|byte| b" \t".contains(byte)).count();
            line.start + spaces.min(self.indent)..line.next
        })
    }

    /// Parses and verifies all of the IR. Spans are relative to the whole file.
    pub fn check_module(&self) -> Vec<Diagnostic> {
        let mut diagnostics = match self.parse_once() {
            Ok(module) => {
                let mut diagnostics = module.check_items();
                diagnostics.extend(module.bodies().iter().filter_map(|body| module.check_body(body)));
                diagnostics
            }
            Err(error) => vec![error.clone()],
        };
        // The start offset of each line, in the IR and in the file.
        let starts: Vec<(usize, usize)> = self
            .unindented_lines()
            .scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line.start)))
            .collect();
        let in_file =
            |offset: u32| match starts[..starts.partition_point(|&(start, _)| start <= offset as usize)] {
                [.., (start, file_offset)] => file_offset + (offset as usize - start),
                [] => self.range.start,
            };
        for label in diagnostics.iter_mut().flat_map(|diagnostic| &mut diagnostic.labels) {
            label.span = Span::new(in_file(label.span.start), in_file(label.span.end));
        }
        diagnostics
    }
}
