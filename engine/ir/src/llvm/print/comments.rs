//! Finds the comments in a span of source text.

use memchr::memrchr;

use crate::Span;
use crate::llvm::text_search;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    /// On its own line, with no code before it in the span.
    Above,
    /// After code on the same line.
    Trailing,
    Below,
}

/// Iterates over the comments in `span`, each with its leading whitespace and without its line
/// ending.
pub(super) fn find_comments(source: &[u8], span: Span) -> impl Iterator<Item = (Position, &[u8])> {
    let text = source.get(span.range()).unwrap_or_default();
    let mut offset = 0;
    let mut after_code = false;
    let mut is_line_full = false;
    text_search::find_strings_and_comments(text).filter_map(move |skipped| {
        let from = std::mem::replace(&mut offset, skipped.end);
        let is_string = text[skipped.start] == b'"';
        let code_end = from + text[from..skipped.start].trim_ascii_end().len();
        after_code |= is_string || code_end > from;
        let line = memrchr(b'\n', &text[code_end..skipped.start]).map(|line| code_end + line + 1);
        let position = match line {
            _ if is_string => return None,
            _ if !after_code => Position::Above,
            None if !is_line_full => Position::Trailing,
            _ => Position::Below,
        };
        // Nothing can follow a `;` comment on its line.
        is_line_full |= after_code && text[skipped.start] == b';';
        Some((position, text[line.unwrap_or(code_end)..skipped.end].trim_ascii_end()))
    })
}
