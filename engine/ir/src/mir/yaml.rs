//! The YAML around Machine IR.
//!
//! Documents and top-level fields are found by scanning the first column, so their text is
//! preserved exactly. Only a field whose value is needed is passed to the YAML parser.

use std::ops::Range;

use rewright_base::text::find_content_start;
use saphyr_parser::{Event, Parser};

use super::lines::{Line, split_lines};
use crate::{Diagnostic, Span};

/// Returns the range of each non-empty document, from its `---` line through its `...` line.
pub(super) fn split_documents(text: &[u8]) -> Vec<Range<usize>> {
    let first = find_content_start(text);
    let marks = |mark: &'static [u8]| memchr::memmem::find_iter(text, mark).map(|offset| offset + 1);
    let mut starts: Vec<usize> = marks(b"\n---").chain(marks(b"\n...")).chain([first]).collect();
    starts.sort_unstable();

    let mut documents = Vec::new();
    let mut start = first;
    for offset in starts {
        match split_lines(text, offset..text.len()).next() {
            Some(line) if is_marker(&line, b"---") => {
                documents.push(std::mem::replace(&mut start, offset)..offset)
            }
            Some(line) if is_marker(&line, b"...") => {
                documents.push(std::mem::replace(&mut start, line.next)..line.next);
            }
            _ => {}
        }
    }
    documents.push(start..text.len());
    documents.retain(|document| {
        split_lines(text, document.clone())
            .any(|line| !line.is_yaml_trivia() && !matches!(line.text, b"---" | b"..." | [b'%', ..]))
    });
    documents
}

fn is_marker(line: &Line, marker: &[u8]) -> bool {
    line.text_start == line.start
        && line.text.strip_prefix(marker).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}

/// A key in the first column, and its value.
#[derive(Clone, Debug)]
pub(super) struct Field<'a> {
    pub key: &'a [u8],
    /// The text after the colon on the key's line.
    pub inline: &'a [u8],
    /// The key's line.
    pub line: Line<'a>,
    /// The end of the value's last line.
    pub end: usize,
}

/// Iterates over the top-level fields of `document`, in order.
pub(super) fn scan_fields(
    text: &[u8],
    document: Range<usize>,
) -> impl Iterator<Item = Result<Field<'_>, Diagnostic>> {
    let is_content = |line: &Line| {
        let outermost = line.text_start == line.start;
        !(line.text.is_empty()
            || outermost && (line.text[0] == b'#' || is_marker(line, b"---") || is_marker(line, b"...")))
    };
    let mut content = split_lines(text, document).filter(is_content).peekable();
    std::iter::from_fn(move || {
        let line = content.find(|line| !line.is_yaml_trivia())?;
        let colon = if line.text_start == line.start { memchr::memchr(b':', line.text) } else { None };
        let Some(colon) = colon else {
            return Some(Err(Diagnostic::error(
                line.span(),
                "expected a field such as `name:` in the first column",
            )));
        };
        let mut end = line.next;
        while let Some(more) =
            content.next_if(|more| more.text_start > more.start || matches!(more.text[0], b'-' | b']' | b'}'))
        {
            end = more.next;
        }
        let key = line.text[..colon].trim_ascii_end();
        let inline = line.text[colon + 1..].trim_ascii_start();
        Some(Ok(Field { key, inline, line, end }))
    })
}

impl Field<'_> {
    pub fn range(&self) -> Range<usize> {
        self.line.start..self.end
    }

    /// Calls `visit` with the key path, the text and the line span of each scalar in the value.
    pub fn visit_scalars(
        &self,
        text: &[u8],
        mut visit: impl FnMut(&[String], &str, Span) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let source = String::from_utf8_lossy(&text[self.range()]).replace('\t', " ");
        let spans: Vec<Span> = split_lines(text, self.range()).map(|line| line.span()).collect();
        let line_span = |line: usize| spans[line.clamp(1, spans.len()) - 1];
        // For each open collection: `None` for a sequence; for a mapping, whether a key is next.
        let mut open: Vec<Option<bool>> = Vec::new();
        let mut keys: Vec<String> = Vec::new();
        for event in Parser::new_from_str(&source) {
            let (event, span) = event.map_err(|error| {
                Diagnostic::error(line_span(error.marker().line()), format!("invalid YAML: {}", error.info()))
            })?;
            let expects_key = open.last() == Some(&Some(true));
            match event {
                Event::Scalar(key, ..) if expects_key => keys.push(key.into_owned()),
                Event::Scalar(value, ..) => {
                    visit(keys.get(1..).unwrap_or(&[]), &value, line_span(span.start.line()))?
                }
                Event::Alias(_) => {
                    return Err(Diagnostic::error(
                        line_span(span.start.line()),
                        "YAML aliases are not supported",
                    ));
                }
                Event::MappingStart(..) | Event::SequenceStart(..) if expects_key => {
                    return Err(Diagnostic::error(
                        line_span(span.start.line()),
                        "a key must be a plain name",
                    ));
                }
                Event::MappingStart(..) | Event::SequenceStart(..) => {
                    open.push(matches!(event, Event::MappingStart(..)).then_some(true));
                    continue;
                }
                Event::MappingEnd | Event::SequenceEnd => {
                    open.pop();
                }
                Event::StreamEnd => break,
                _ => continue,
            }
            if let Some(Some(key_is_next)) = open.last_mut() {
                *key_is_next = !*key_is_next;
                if *key_is_next {
                    keys.pop();
                }
            }
        }
        Ok(())
    }

    /// Parses the value as a single scalar.
    pub fn parse_scalar(&self, text: &[u8]) -> Result<String, Diagnostic> {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
        if self.end == self.line.next && self.inline.iter().all(plain) {
            return Ok(String::from_utf8_lossy(self.inline).into_owned());
        }
        let mut found = String::new();
        self.visit_scalars(text, |_, value, _| {
            found = value.to_owned();
            Ok(())
        })?;
        Ok(found)
    }
}
