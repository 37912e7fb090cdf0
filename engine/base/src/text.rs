//! Source text, which need not be UTF-8, may have a byte-order mark, and may use LF or CRLF line endings.
//!
//! Text is never normalised, so that offsets are those of the file and untouched bytes stay as they were.

use std::ops::Range;

use crate::{Diagnostic, Label, Span};

/// A named file. Its text need not be UTF-8.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

impl Source<'_> {
    pub fn create_label(&self, span: Range<usize>, message: impl Into<String>) -> Label {
        Label { file: self.name.into(), span: Span::new(span.start, span.end), message: message.into() }
    }
}

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Returns the offset after the byte-order mark of `text`, or 0 if it has none.
#[inline]
pub fn find_content_start(text: &[u8]) -> usize {
    if text.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK.len() } else { 0 }
}

pub fn strip_byte_order_mark(text: &[u8]) -> &[u8] {
    &text[find_content_start(text)..]
}

/// Returns the line ending of the first line of `text`, which added lines should use too.
pub fn detect_line_ending(text: &[u8]) -> &'static str {
    match memchr::memchr(b'\n', text) {
        Some(at) if text[..at].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// Returns the 1-based number of the line that contains `offset`.
pub fn get_line_number(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_ref()[..offset]).count()
}

/// Returns an error if the lines of `text` end in CR alone, since its first comment would then extend to its end.
pub fn reject_carriage_returns(text: &[u8]) -> Result<(), Diagnostic> {
    if memchr::memchr(b'\n', text).is_none()
        && let Some(at) = memchr::memchr(b'\r', text.trim_ascii_end())
    {
        let error =
            Diagnostic::error(Span::new(at, at), "the lines of this file end in a carriage return alone");
        return Err(error.help("save it with LF or CRLF line ends"));
    }
    Ok(())
}

/// Returns whether `text` has the byte-order mark of UTF-16, or starts with three ASCII characters in it.
pub fn is_utf16(text: &[u8]) -> bool {
    matches!(
        text,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=127, 0, 1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, 0, 1..=127, ..]
    )
}

/// Maps between byte offsets and 0-based line indices.
pub struct LineIndex<'a> {
    pub text: &'a [u8],
    line_starts: Vec<usize>,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let later = memchr::memchr_iter(b'\n', text).map(|end| end + 1).filter(|&start| start < text.len());
        LineIndex { text, line_starts: std::iter::once(find_content_start(text)).chain(later).collect() }
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    pub fn get_line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// Returns the byte range of `line`, without its line ending.
    pub fn get_line_range(&self, line: usize) -> Range<usize> {
        let start = self.line_starts[line];
        let text = &self.text[start..self.line_starts.get(line + 1).copied().unwrap_or(self.text.len())];
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        start..start + text.strip_suffix(b"\r").unwrap_or(text).len()
    }
}
