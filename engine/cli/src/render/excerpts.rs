//! The source excerpts that a diagnostic shows.
//!
//! miette takes one source of valid UTF-8 and scans it from the start for every label. So its source is a
//! concatenation of only the labelled lines, sanitised, and `read_span` returns the original file name and
//! position of each.

use std::ops::{Deref, Range};

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};
use rewright_base::text::LineIndex;
use rewright_ir::Label;

/// A longer line is truncated to a window around its label.
const MAX_LINE_BYTES: usize = 200;
/// The number of bytes of a truncated line that are shown on each side of the label.
const MARGIN_BYTES: usize = 40;
/// A label of more lines is shown on its first line only.
const MAX_LABEL_LINES: usize = 8;
/// Labels with at most this many lines between them share an excerpt.
const MAX_GAP_LINES: usize = 1;

#[derive(Debug, Default)]
pub(super) struct Excerpts {
    text: String,
    excerpts: Vec<Excerpt>,
    labels: Vec<(LabeledSpan, Position)>,
}

#[derive(Debug)]
struct Excerpt {
    file: String,
    first_line: usize,
    /// The range of this excerpt in `Excerpts::text`.
    range: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Position {
    line: usize,
    column: usize,
}

/// A label and the bytes of its file that must be shown with it.
struct LocatedLabel<'a> {
    message: &'a str,
    span: Range<usize>,
    window: Range<usize>,
    is_truncated: bool,
    is_primary: bool,
}

impl Excerpts {
    /// Adds all the labels of one file. The excerpt that contains the first label comes first.
    pub fn add_labels<'a>(&mut self, file: &str, lines: &Lines, labels: impl Iterator<Item = &'a Label>) {
        let mut located: Vec<_> =
            labels.enumerate().map(|(index, label)| lines.locate_label(label, index == 0)).collect();
        located.sort_by_key(|label| label.window.start);
        let mut groups: Vec<_> = located.chunk_by(|a, b| lines.are_near(a, b)).collect();
        groups.sort_by_key(|group| !group.iter().any(|label| label.is_primary));
        for group in groups {
            self.add_excerpt(file, lines, group);
        }
    }

    fn add_excerpt(&mut self, file: &str, lines: &Lines, group: &[LocatedLabel]) {
        let window = group[0].window.start..group.iter().map(|label| label.window.end).max().unwrap_or(0);
        let first_line = lines.get_line_index(window.start);
        let start = self.text.len();
        if window.start > lines.get_line_range(first_line).start {
            self.text.push('…');
        }
        let base = self.text.len();
        let shown = |end: usize| sanitize_bytes(&lines.text[window.start..end]);
        for label in group {
            let span = base + shown(label.span.start).len()..base + shown(label.span.end).len();
            let message = (!label.message.is_empty()).then(|| super::sanitize_text(label.message));
            let new = if label.is_primary {
                LabeledSpan::new_primary_with_span
            } else {
                LabeledSpan::new_with_span
            };
            self.labels.push((new(message, span), lines.compute_position(label.span.start)));
        }
        self.text += &shown(window.end);
        if window.end < lines.get_line_range(lines.get_line_index(window.end)).end {
            self.text.push('…');
        }
        // The space gives a label at the end of the line a character to point at.
        self.text += " \n";
        self.excerpts.push(Excerpt { file: file.into(), first_line, range: start..self.text.len() });
        self.text.push('\n');
    }

    pub fn labels(&self) -> impl Iterator<Item = LabeledSpan> {
        self.labels.iter().map(|(label, _)| label.clone())
    }
}

impl SourceCode for Excerpts {
    /// miette passes nonzero `context_lines` to get the lines to draw, and zero to get the position for the
    /// heading.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        context_lines: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let contains_span = |excerpt: &&Excerpt| {
            excerpt.range.contains(&span.offset()) && span.offset() + span.len() <= excerpt.range.end
        };
        let excerpt = self.excerpts.iter().find(contains_span).ok_or(MietteError::OutOfBounds)?;
        let Position { line, column } = match self.labels.iter().find(|(label, _)| label.inner() == span) {
            Some(&(_, position)) if context_lines == 0 => position,
            _ => Position { line: excerpt.first_line, column: 0 },
        };
        let text = &self.text[excerpt.range.clone()];
        let name = excerpt.file.clone();
        let range = excerpt.range.clone().into();
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            text.as_bytes(),
            range,
            line,
            column,
            text.lines().count(),
        )))
    }
}

/// The line index of a file, with methods that locate labels in it.
pub(super) struct Lines<'a>(pub LineIndex<'a>);

impl<'a> Deref for Lines<'a> {
    type Target = LineIndex<'a>;

    fn deref(&self) -> &LineIndex<'a> {
        &self.0
    }
}

impl Lines<'_> {
    fn compute_position(&self, offset: usize) -> Position {
        let line = self.get_line_index(offset);
        let column = self.text[self.get_line_range(line).start..offset]
            .iter()
            .filter(|&&byte| !is_continuation(byte))
            .count();
        Position { line, column }
    }

    fn locate_label<'l>(&self, label: &'l Label, is_primary: bool) -> LocatedLabel<'l> {
        let start = label.span.start as usize;
        let end = label.span.end as usize;
        let first = self.get_line_index(start);
        let mut last = self.get_line_index(end.saturating_sub(1)).max(first);
        if last - first >= MAX_LABEL_LINES || (first..=last).any(|line| self.is_too_long(line)) {
            last = first;
        }
        let mut window = self.get_line_range(first).start..self.get_line_range(last).end;
        let start = self
            .floor_char_boundary(start.clamp(window.start, self.get_line_range(first).end))
            .max(window.start);
        let mut end = self.floor_char_boundary(end.min(window.end)).max(start);
        let is_cut = self.is_too_long(first);
        if is_cut {
            end = self.floor_char_boundary(end.min(start + MAX_LINE_BYTES - 2 * MARGIN_BYTES)).max(start);
            window.start = self.floor_char_boundary(start.saturating_sub(MARGIN_BYTES)).max(window.start);
            window.end = self.floor_char_boundary(end + MARGIN_BYTES).min(window.end);
        }
        LocatedLabel { message: &label.message, span: start..end, window, is_truncated: is_cut, is_primary }
    }

    fn are_near(&self, earlier: &LocatedLabel, later: &LocatedLabel) -> bool {
        if earlier.is_truncated || later.is_truncated {
            return later.window.start <= earlier.window.end;
        }
        let mut between =
            self.get_line_index(earlier.window.end) + 1..self.get_line_index(later.window.start);
        between.len() <= MAX_GAP_LINES && !between.any(|line| self.is_too_long(line))
    }

    fn is_too_long(&self, line: usize) -> bool {
        self.get_line_range(line).len() > MAX_LINE_BYTES
    }

    /// Returns the start of the UTF-8 character that contains `offset`.
    fn floor_char_boundary(&self, offset: usize) -> usize {
        let offset = offset.min(self.text.len());
        let starts_character = |&at: &usize| self.text.get(at).is_none_or(|&byte| !is_continuation(byte));
        (offset.saturating_sub(3)..=offset).rev().find(starts_character).unwrap_or(offset)
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

fn sanitize_bytes(bytes: &[u8]) -> String {
    super::sanitize_text(&String::from_utf8_lossy(bytes).replace("\r\n", "\n"))
}
