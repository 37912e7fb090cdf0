//! Fast byte searches that skip strings and comments without lexing.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3, memmem};

use super::lexer::find_line_end;

/// Returns the first string or comment at or after `offset`, which must be outside both. An
/// unterminated one extends to the end of `text`.
fn find_string_or_comment(text: &[u8], mut offset: usize) -> Option<Range<usize>> {
    loop {
        let start = offset + memchr3(b'"', b';', b'/', &text[offset..])?;
        let end = match &text[start..] {
            [b';', ..] => Some(find_line_end(text, start)),
            [b'"', rest @ ..] => memchr(b'"', rest).map(|length| start + length + 2),
            [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|length| start + length + 4),
            _ => {
                offset = start + 1;
                continue;
            }
        };
        return Some(start..end.unwrap_or(text.len()));
    }
}

/// Iterates over the strings and comments of `text`, which must start outside both.
pub(super) fn find_strings_and_comments(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(find_string_or_comment(text, 0), |skipped| {
        find_string_or_comment(text, skipped.end)
    })
}

/// Classifies increasing offsets of a text, which must start outside strings and comments.
pub(super) struct Code<'a> {
    text: &'a [u8],
    /// The first string or comment that ends after the last queried offset.
    skipped: Range<usize>,
}

impl<'a> Code<'a> {
    pub fn new(text: &'a [u8]) -> Code<'a> {
        Code { text, skipped: 0..0 }
    }

    /// Whether `offset` is outside all strings and comments.
    #[inline]
    pub fn is_code(&mut self, offset: usize) -> bool {
        while self.skipped.end <= offset {
            self.skipped =
                find_string_or_comment(self.text, self.skipped.end).unwrap_or(usize::MAX..usize::MAX);
        }
        offset < self.skipped.start
    }
}

/// Iterates over the offsets of `byte` in `text`, outside strings and comments.
pub(super) fn find_in_code(text: &[u8], byte: u8) -> impl Iterator<Item = usize> {
    let mut code = Code::new(text);
    memchr_iter(byte, text).filter(move |&offset| code.is_code(offset))
}

/// Returns the end of the line that contains `offset`, ignoring line feeds inside strings and
/// comments.
pub(super) fn find_logical_line_end(text: &[u8], offset: usize) -> usize {
    find_in_code(&text[offset..], b'\n').next().map_or(text.len(), |length| offset + length)
}
