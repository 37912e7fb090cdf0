//! Converts between byte offsets and the protocol's lines and UTF-16 columns.

use std::ops::Range;

use lsp_types::Position;

pub(super) struct Lines<'t> {
    text: &'t str,
    line_starts: Vec<usize>,
    /// For each character outside ASCII, its end, and how many more bytes than UTF-16 units lie before that.
    extra_bytes: Vec<(usize, usize)>,
}

impl<'t> Lines<'t> {
    /// A line ends with `\n`, `\r\n` or `\r`.
    pub fn new(text: &'t str) -> Lines<'t> {
        let mut starts = vec![0];
        let mut surplus = Vec::new();
        let mut extra = 0;
        for (at, character) in text.char_indices() {
            if character == '\n' || character == '\r' && !text[at..].starts_with("\r\n") {
                starts.push(at + 1);
            } else if !character.is_ascii() {
                extra += character.len_utf8() - character.len_utf16();
                surplus.push((at + character.len_utf8(), extra));
            }
        }
        Lines { text, line_starts: starts, extra_bytes: surplus }
    }

    pub fn to_position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let units = |offset: usize| {
            let wide = self.extra_bytes.partition_point(|&(end, _)| end <= offset);
            offset - self.extra_bytes[..wide].last().map_or(0, |&(_, extra)| extra)
        };
        Position::new(line as u32, (units(offset) - units(self.line_starts[line])) as u32)
    }

    pub fn to_range(&self, bytes: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(
            self.to_position(bytes.start),
            self.to_position(self.text.ceil_char_boundary(bytes.end)),
        )
    }

    /// Returns the byte offset of `position`, clamped to the end of its line or of the text.
    pub fn to_offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        let found = self.text[start..].find(|character: char| {
            units += character.len_utf16();
            units > position.character as usize || character == '\r' || character == '\n'
        });
        found.map_or(self.text.len(), |at| start + at)
    }
}
