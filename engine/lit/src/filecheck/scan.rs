//! Finds the directives in a check file.

use std::ops::Range;

use pest::Parser;

use super::text::replace_non_ascii;
use super::{Grammar, Rule};
use crate::error::SpannedError;

/// The maximum number of bytes after a prefix that are passed to the parser.
const MAX_SUFFIX_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Count(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

impl Kind {
    pub(super) fn requires_previous_match(self) -> bool {
        matches!(self, Kind::Next | Kind::Same | Kind::Empty)
    }

    pub(super) fn is_unordered(self) -> bool {
        matches!(self, Kind::Not | Kind::Dag)
    }
}

pub(crate) struct RawDirective<'a> {
    pub prefix: &'a str,
    pub kind: Kind,
    pub is_literal: bool,
    /// The span from the prefix to the colon, inclusive.
    pub head: Range<usize>,
    /// The span of the rest of the line.
    pub pattern: Range<usize>,
    /// The 1-based line number.
    pub line: usize,
}

/// Returns the directives of `text` in order. A directive or a comment prefix consumes the rest of its line.
pub(crate) fn scan_directives<'a>(
    text: &[u8],
    prefixes: &[&'a str],
    comments: &[&str],
) -> Vec<Result<RawDirective<'a>, SpannedError>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut line = 1;
    let finders: Vec<_> = prefixes.iter().map(memchr::memmem::Finder::new).collect();
    for line_text in text.split(|byte| matches!(byte, b'\n' | b'\r')) {
        let end = start + line_text.len();
        if finders.iter().any(|finder| finder.find(line_text).is_some()) {
            found.extend(scan_line(text, start..end, line, prefixes, comments));
        }
        line += usize::from(text.get(end) == Some(&b'\n'));
        start = end + 1;
    }
    found
}

fn scan_line<'a>(
    text: &[u8],
    range: Range<usize>,
    line: usize,
    prefixes: &[&'a str],
    comments: &[&str],
) -> Option<Result<RawDirective<'a>, SpannedError>> {
    for start in range.clone().filter(|&offset| offset == 0 || !is_word_byte(text[offset - 1])) {
        let rest = &text[start..range.end];
        let is_comment =
            |prefix: &&str| rest.strip_prefix(prefix.as_bytes()).is_some_and(|rest| rest.starts_with(b":"));
        if comments.iter().any(is_comment) {
            return None;
        }
        let candidates = prefixes.iter().filter(|prefix| rest.starts_with(prefix.as_bytes()));
        let Some(&prefix) = candidates.max_by_key(|prefix| prefix.len()) else { continue };
        let after = &rest[prefix.len()..];
        let suffix = replace_non_ascii(&after[..after.len().min(MAX_SUFFIX_BYTES)]);
        let Some(suffix) = Grammar::parse(Rule::suffix, &suffix).ok().and_then(|mut pairs| pairs.next())
        else {
            continue;
        };
        let head = start..start + prefix.len() + suffix.as_str().len();
        let pattern = head.end..range.end;
        let mut found = RawDirective { prefix, kind: Kind::Plain, is_literal: false, head, pattern, line };
        return Some(match suffix.into_inner().try_for_each(|part| found.apply_suffix(part)) {
            Ok(()) => Ok(found),
            Err(message) => Err(SpannedError::new(found.head, message)),
        });
    }
    None
}

impl RawDirective<'_> {
    fn apply_suffix(&mut self, part: pest::iterators::Pair<Rule>) -> Result<(), &'static str> {
        const BAD_COUNT: &str = "`-COUNT-` must be followed by a positive number and a colon";
        match (part.as_rule(), part.as_str()) {
            (Rule::underscore, _) => return Err("misspelled directive: its suffix must follow `-`, not `_`"),
            (Rule::negated_kind, _) => return Err("`-NOT` cannot be combined with another suffix"),
            (Rule::bad_count, _) => return Err(BAD_COUNT),
            (Rule::literal, _) => self.is_literal = true,
            (Rule::digits, digits) => {
                let count = digits.parse::<i32>().ok().filter(|&count| count > 0).ok_or(BAD_COUNT)?;
                self.kind = Kind::Count(count.unsigned_abs());
            }
            (_, "NEXT") => self.kind = Kind::Next,
            (_, "SAME") => self.kind = Kind::Same,
            (_, "EMPTY") => self.kind = Kind::Empty,
            (_, "NOT") => self.kind = Kind::Not,
            (_, "DAG") => self.kind = Kind::Dag,
            (_, _) => self.kind = Kind::Label,
        }
        Ok(())
    }
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}
