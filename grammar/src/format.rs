//! The formatter. It decides the white space between tokens, and leaves line breaks to the author.
//!
//! The layout depends only on the tokens and on which of them start a line, so formatting is
//! idempotent. A file keeps its kind of line ending, and its byte-order mark.

use rewright_base::Diagnostic;
use rewright_base::text::{BYTE_ORDER_MARK, detect_line_ending};

use crate::parse::{Outline, decode_source, parse};
use crate::tokens::{Token, TokenKind, tokenize_with_outline};

/// Returns the formatted text of the rule file `bytes`, or its syntax errors. Comments need not be UTF-8.
pub fn format(bytes: &[u8]) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let text = decode_source(bytes);
    let (_, errors) = parse(&text);
    if !errors.is_empty() {
        return Err(errors);
    }
    let outline = Outline::new(&text);
    let layout = Layout { text: &text, tokens: tokenize_with_outline(&text, &outline), outline };
    Ok(layout.print(bytes))
}

const INDENT_UNIT: &str = "  ";

struct Layout<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    outline: Outline,
}

/// A pair of brackets, or an expression that starts on a line of its own. Indentation is in levels.
#[derive(Clone, Copy, Default)]
struct Region {
    /// The end offset of an expression, or `None` for brackets.
    end: Option<usize>,
    /// The indentation of the closing bracket.
    closer: usize,
    /// The indentation of a line that starts a statement or an element.
    element: usize,
    /// The indentation of a line that continues one.
    continuation: usize,
    /// The indentation of the last line that started directly in the region.
    line: usize,
    /// An `or` has started a line of the current element.
    has_or: bool,
    /// An `if` has started a line at the level of continuations, and its `then` is still to come.
    in_condition: bool,
}

impl Layout<'_> {
    fn print(&self, bytes: &[u8]) -> Vec<u8> {
        let newline = detect_line_ending(bytes);
        let mut out = Vec::from(if self.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" });
        let mut old_indent = "";
        let mut new_indent = String::new();
        for ((index, token), levels) in self.tokens.iter().enumerate().zip(self.compute_indentation()) {
            if let Some(levels) = levels {
                let gap = self.gap_before(index);
                let is_at_bracket = index == 0 || self.is_opener(index - 1) || self.is_closer(index);
                let max_newlines = usize::from(index > 0) + usize::from(!is_at_bracket);
                old_indent = gap.rsplit('\n').next().unwrap_or(gap).trim_start_matches(BYTE_ORDER_MARK);
                new_indent = INDENT_UNIT.repeat(levels);
                out.extend(
                    (newline.repeat(gap.matches('\n').count().min(max_newlines)) + &new_indent).bytes(),
                );
            } else if self.has_space_before(index) {
                out.push(b' ');
            }
            let mut lines = bytes[token.span.range()].split_inclusive(|&byte| byte == b'\n');
            out.extend(lines.next().unwrap_or_default());
            for line in lines {
                let is_reindented = token.kind == TokenKind::Code && !line.trim_ascii().is_empty();
                match line.strip_prefix(old_indent.as_bytes()) {
                    Some(rest) if is_reindented => out.extend(new_indent.as_bytes().iter().chain(rest)),
                    _ => out.extend(line),
                }
            }
        }
        if !self.tokens.is_empty() {
            out.extend(newline.bytes());
        }
        out
    }

    /// Returns the indentation level of each token that starts a line, and `None` for the others.
    fn compute_indentation(&self) -> Vec<Option<usize>> {
        let mut levels = vec![None; self.tokens.len()];
        let mut regions = vec![Region { continuation: 1, ..Region::default() }];
        let mut previous: Option<usize> = None;
        for index in (0..self.tokens.len()).filter(|&index| !self.is_comment(index)) {
            let start = self.token_start(index);
            while regions.pop_if(|region| region.end.is_some_and(|end| end <= start)).is_some() {}
            let closed = regions.pop_if(|_| self.is_closer(index));
            if self.outline.elements.contains(&start) {
                innermost_region(&mut regions).has_or = false;
            }
            if self.starts_line(index) {
                let level = closed.map_or_else(
                    || self.compute_line_indent(index, previous, &mut regions),
                    |closed| closed.closer,
                );
                innermost_region(&mut regions).line = level;
                levels[index] = Some(level);
                let inside = closed.map_or(level, |closed| closed.element);
                self.indent_comments(&mut levels[..index], previous, inside);
            }
            let region = innermost_region(&mut regions);
            match self.token_text(index) {
                "if" => {
                    region.in_condition |= region.line == region.continuation
                        && (self.starts_line(index) || self.token_text(index - 1) == "else")
                }
                "then" | "{" => region.in_condition = false,
                _ => {}
            }
            if self.is_opener(index) {
                let opened = self.open_region(index, *innermost_region(&mut regions));
                regions.push(opened);
            }
            previous = Some(index);
        }
        self.indent_comments(&mut levels, previous, 0);
        levels
    }

    /// Indents the tokens after `previous`, which are all comments, to `level`.
    fn indent_comments(&self, levels: &mut [Option<usize>], previous: Option<usize>, level: usize) {
        for (comment, slot) in levels.iter_mut().enumerate().skip(previous.map_or(0, |previous| previous + 1))
        {
            *slot = self.starts_line(comment).then_some(level);
        }
    }

    fn compute_line_indent(&self, index: usize, previous: Option<usize>, regions: &mut Vec<Region>) -> usize {
        let start = self.token_start(index);
        let region = innermost_region(regions);
        if self.outline.elements.contains(&start)
            || self.outline.blocks.contains(&start)
            || previous.is_some_and(|previous| self.is_opener(previous))
        {
            return region.element;
        }
        let introducer = previous.map(|previous| self.token_text(previous));
        if let (Some("=" | "=>" | ":" | "then" | "else"), Some(&end)) =
            (introducer, self.outline.expression_ends.get(&start))
        {
            let line = 1 + if introducer == Some("=>") { region.element } else { region.line };
            region.line = line;
            regions.push(Region {
                end: Some(end),
                element: line,
                continuation: line,
                line,
                ..Region::default()
            });
            return line;
        }
        region.has_or |= self.token_text(index) == "or";
        let is_in_condition = region.in_condition && self.token_text(index) != "then";
        region.continuation
            + usize::from(is_in_condition)
            + usize::from(region.has_or && self.token_text(index) == "and")
    }

    fn open_region(&self, index: usize, outer: Region) -> Region {
        // Statements line up under their `if` or `for`, however many lines its condition takes.
        let is_block = self.outline.blocks.contains(&self.token_start(index));
        let closer = if is_block { outer.line.min(outer.element) } else { outer.line };
        let ends_line = self.is_comment(index + 1) || self.starts_line(index + 1);
        let element = closer + 1;
        let extra = usize::from(ends_line && self.token_text(index) == "{");
        let line = if ends_line { element } else { outer.line };
        Region { end: None, closer, element, continuation: element + extra, line, ..Region::default() }
    }

    /// Whether a space separates a token from the one before it on its line.
    fn has_space_before(&self, index: usize) -> bool {
        let left = self.token_text(index - 1);
        let right = self.token_text(index);
        let is_tight = matches!(left, "(" | "[" | "." | "::")
            || matches!(right, ")" | "]" | "," | ":" | "." | "::" | "!" | "?")
            || (left, right) == ("{", "}")
            || (index - 1..=index).any(|dots| {
                self.token_text(dots) == ".." && self.tokens[dots - 1].kind == TokenKind::Integer
            })
            || self.outline.attached.contains(&self.token_start(index))
            || self.outline.prefixes.contains(&self.token_start(index - 1));
        !is_tight || self.is_comment(index)
    }

    fn token_start(&self, index: usize) -> usize {
        self.tokens[index].span.start as usize
    }

    fn token_text(&self, index: usize) -> &str {
        &self.text[self.tokens[index].span.range()]
    }

    fn gap_before(&self, index: usize) -> &str {
        let end_of_last = index.checked_sub(1).map_or(0, |last| self.tokens[last].span.end as usize);
        &self.text[end_of_last..self.token_start(index)]
    }

    fn starts_line(&self, index: usize) -> bool {
        index == 0 || self.gap_before(index).contains('\n')
    }

    fn is_comment(&self, index: usize) -> bool {
        self.tokens[index].kind == TokenKind::Comment
    }

    fn is_opener(&self, index: usize) -> bool {
        matches!(self.token_text(index), "(" | "[" | "{")
    }

    fn is_closer(&self, index: usize) -> bool {
        matches!(self.token_text(index), ")" | "]" | "}")
    }
}

fn innermost_region(regions: &mut [Region]) -> &mut Region {
    regions.last_mut().expect("brackets are balanced in a file that parses")
}
