//! The canonical text of a file, with a mapping from its offsets to those of the original.

use std::ops::Range;

use rewright_base::Span;
use rewright_base::text::strip_byte_order_mark;

use crate::error::SpannedError;
use crate::{Diagnostic, Label, Source};

pub(super) struct Text<'a> {
    pub name: &'a str,
    pub bytes: Vec<u8>,
    /// Pairs of a canonical offset and the total number of original bytes that were dropped before it.
    dropped: Vec<(usize, usize)>,
}

impl<'a> Text<'a> {
    /// Drops a byte-order mark and the CR of each CRLF. Unless `strict` is set, collapses each run of spaces and
    /// tabs into one space.
    pub fn canonicalize(source: Source<'a>, strict: bool) -> Self {
        let text = source.text;
        let mut bytes = Vec::with_capacity(text.len());
        let mut dropped: Vec<(usize, usize)> = Vec::new();
        let bom_length = text.len() - strip_byte_order_mark(text).len();
        for (offset, &byte) in text.iter().enumerate() {
            let is_space = !strict && is_blank(byte);
            if offset < bom_length
                || (is_space && bytes.last() == Some(&b' '))
                || (byte == b'\r' && text.get(offset + 1) == Some(&b'\n'))
            {
                dropped.pop_if(|(from, _)| *from == bytes.len());
                dropped.push((bytes.len(), offset + 1 - bytes.len()));
            } else {
                bytes.push(if is_space { b' ' } else { byte });
            }
        }
        Text { name: source.name, bytes, dropped }
    }

    pub fn verbatim(source: Source<'a>) -> Self {
        Text { name: source.name, bytes: source.text.to_vec(), dropped: Vec::new() }
    }

    pub fn make_label(&self, span: Range<usize>, message: impl Into<String>) -> Label {
        let start = self.to_original_offset(span.start);
        let end = if span.is_empty() { start } else { self.to_original_offset(span.end - 1) + 1 };
        Label { file: self.name.into(), span: Span::new(start, end), message: message.into() }
    }

    pub fn make_diagnostic(&self, error: SpannedError) -> Diagnostic {
        Diagnostic::unplaced(error.message).with_label(self.make_label(error.span, ""))
    }

    fn to_original_offset(&self, offset: usize) -> usize {
        let earlier = &self.dropped[..self.dropped.partition_point(|&(from, _)| from <= offset)];
        offset + earlier.last().map_or(0, |&(_, count)| count)
    }

    /// Returns the spans of the lines within `range`, excluding their newlines.
    pub fn lines(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut next = range.start;
        self.bytes[range].split_inclusive(|&byte| byte == b'\n').map(move |line| {
            let start = next;
            next += line.len();
            start..next - usize::from(line.ends_with(b"\n"))
        })
    }
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Replaces each non-ASCII byte with `?`, which preserves offsets. pest cannot parse arbitrary bytes.
pub(super) fn replace_non_ascii(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { '?' }).collect()
}
