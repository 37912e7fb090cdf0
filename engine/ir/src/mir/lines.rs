//! Splits text into lines, and classifies the lines of a function's `body:`.

use std::ops::Range;

use crate::Span;

#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// The line without leading and trailing whitespace.
    pub text: &'a [u8],
    pub start: usize,
    /// The offset of `text`.
    pub text_start: usize,
    /// The offset of the next line.
    pub next: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineKind {
    Blank,
    Comment,
    /// The `; predecessors:` comment.
    Predecessors,
    Successors,
    Liveins,
    Label,
    Instruction,
}

pub(super) fn split_lines(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Line<'_>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let rest = text.get(start..range.end).filter(|rest| !rest.is_empty())?;
        let line = Line::new(
            text,
            start,
            memchr::memchr(b'\n', rest).map_or(range.end, |offset| start + offset + 1),
        );
        start = line.next;
        Some(line)
    })
}

/// Iterates over the lines of `range` in reverse order.
pub(super) fn split_lines_backward(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Line<'_>> {
    let mut next = range.end;
    std::iter::from_fn(move || {
        let (_, before) = text.get(range.start..next)?.split_last()?;
        let start = range.start + memchr::memrchr(b'\n', before).map_or(0, |offset| offset + 1);
        let line = Line::new(text, start, next);
        next = start;
        Some(line)
    })
}

/// Returns the start of the line that contains `offset`.
pub(super) fn find_line_start(text: &[u8], offset: usize) -> usize {
    memchr::memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1)
}

/// Parses the decimal number at the start of `text`.
pub(super) fn parse_leading_number(text: &[u8]) -> Option<u32> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&text[..digits]).ok()?.parse().ok()
}

/// Iterates over the `%bb.N` references in `text`, as (block number, range of its digits).
pub(super) fn scan_block_references(text: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    memchr::memchr_iter(b'%', text).filter_map(|offset| {
        let rest = text[offset..].strip_prefix(b"%bb.")?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some((parse_leading_number(rest)?, offset + 4..offset + 4 + digits))
    })
}

impl<'a> Line<'a> {
    fn new(text: &'a [u8], start: usize, next: usize) -> Line<'a> {
        let rest = text[start..next].trim_ascii_start();
        Line { text: rest.trim_ascii_end(), start, text_start: next - rest.len(), next }
    }

    pub fn end(&self) -> usize {
        self.text_start + self.text.len()
    }

    pub fn span(&self) -> Span {
        Span::new(self.text_start, self.end())
    }

    pub fn kind(&self) -> LineKind {
        match self.text {
            [] => LineKind::Blank,
            [b';', rest @ ..] if rest.trim_ascii_start().starts_with(b"predecessors:") => {
                LineKind::Predecessors
            }
            [b';', ..] => LineKind::Comment,
            [b'b', b'b', b'.', ..] => LineKind::Label,
            text if text.starts_with(b"successors:") => LineKind::Successors,
            text if text.starts_with(b"liveins:") => LineKind::Liveins,
            _ => LineKind::Instruction,
        }
    }

    /// Whether the line is blank or a YAML comment.
    pub fn is_yaml_trivia(&self) -> bool {
        matches!(self.text, [] | [b'#', ..])
    }
}
