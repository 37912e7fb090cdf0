//! Syntax errors: the position at which an invalid item fails to parse, and the tokens expected there.

use std::sync::{Mutex, PoisonError};

use pest::Parser as _;
use pest::error::InputLocation;
use rewright_base::text::{BYTE_ORDER_MARK, reject_carriage_returns};

use super::{Builder, Grammar, Rule};

pub(super) const MAX_NESTING: usize = 200;

impl Builder<'_> {
    /// Returns `false` and reports an error if brackets nest deeper than `MAX_NESTING`, since pest recurses
    /// on them.
    pub(super) fn check_bracket_depth(&self) -> bool {
        let mut depth = 0usize;
        let mut closer = None;
        let bytes = self.text.as_bytes();
        for (at, &byte) in bytes.iter().enumerate() {
            match (closer, byte) {
                (Some(end), _) if byte == end => closer = None,
                (None, b'/') if bytes.get(at + 1) == Some(&b'/') => closer = Some(b'\n'),
                (None, b'`') => closer = Some(b'`'),
                (None, b'(' | b'[' | b'{') => depth += 1,
                (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > MAX_NESTING {
                self.report_error(
                    self.span_at(at, at + 1),
                    format!("this is nested more than {MAX_NESTING} deep"),
                );
                return false;
            }
        }
        true
    }

    pub(super) fn check_line_endings(&self) -> bool {
        let Err(error) = reject_carriage_returns(self.text.as_bytes()) else { return true };
        self.errors.borrow_mut().push(error.located(&"".into(), self.offset));
        false
    }

    /// Reports the syntax error in the range `part`, by parsing it again as `rule` and tracking the expected
    /// tokens.
    pub(super) fn report_syntax_error(&self, rule: Rule, part: std::ops::Range<usize>) {
        let start = part.start;
        let end = part.start + self.text[part].trim_end().len();
        // The setting is global and slows down other threads that are parsing, but does not change their
        // results.
        static DETAIL: Mutex<()> = Mutex::new(());
        let guard = DETAIL.lock().unwrap_or_else(PoisonError::into_inner);
        pest::set_error_detail(true);
        let result = Grammar::parse(rule, &self.text[start..end]);
        pest::set_error_detail(false);
        drop(guard);
        let Err(error) = result else { return };

        let (InputLocation::Pos(coarse) | InputLocation::Span((coarse, _))) = error.location;
        let Some(attempts) = error.parse_attempts() else {
            let at = start + coarse;
            return self.report_error(self.span_at(at, at), error.variant.message());
        };
        let expected: Vec<String> = attempts.expected_tokens().iter().map(ToString::to_string).collect();
        let at = self.find_word_start(start + attempts.max_position.max(coarse)).max(start);
        let found = get_first_token(&self.text[at..end]);
        let item = self.text[start..end].trim_start_matches(BYTE_ORDER_MARK);
        if found.is_empty() && item.matches('`').count() % 2 == 1 {
            let open = self.text[..end].rfind('`').unwrap_or(at);
            return self.report_error(self.span_at(open, open + 1), "this backtick is never closed");
        }
        if matches!(found, "when" | "match") {
            let message = format!("`{found}` is not allowed here; a rule's conditions come before its edits");
            return self.report_error(self.span_at(at, at + found.len()), message);
        }
        let found_text = match found {
            "" if rule == Rule::single_item => "the end of the item".to_owned(),
            "" => "the end of the text".to_owned(),
            "\n" | "\r" => "the end of the line".to_owned(),
            "`" => "code in backticks".to_owned(),
            _ => format!("`{}`", found.escape_debug().to_string().replace("\\\"", "\"")),
        };
        let descriptions = if rule == Rule::single_item && at == start {
            EXPECTED_ITEM.to_owned()
        } else {
            describe_expected(&expected)
        };
        self.report_error(
            self.span_at(at, at + found.len()),
            format!("expected {descriptions}, found {found_text}"),
        );
    }

    /// Returns the start of the word at `at`. A keyword lookahead can leave pest inside a word, or just past
    /// it.
    fn find_word_start(&self, at: usize) -> usize {
        let at = self.text.floor_char_boundary(at);
        if self.text[at..].starts_with(|c| is_word_character(c) || c == ' ') {
            self.text[..at].trim_end_matches(is_word_character).len()
        } else {
            at
        }
    }
}

const EXPECTED_ITEM: &str = "an item, such as `rule`, `stage`, `fn` or `rel`";

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn get_first_token(text: &str) -> &str {
    let word = text.len() - text.trim_start_matches(is_word_character).len();
    &text[..if word > 0 { word } else { text.chars().next().map_or(0, char::len_utf8) }]
}

/// Summarises the `expected` tokens. Operators are omitted, since one may follow any expression.
fn describe_expected(expected: &[String]) -> String {
    let tried = |token: &str| expected.iter().any(|other| other == token);
    let mut descriptions: Vec<String> = Vec::new();
    if tried("0x") {
        descriptions.push(if tried("group") { "an expression" } else { "a pattern" }.to_owned());
    } else if tried("A..Z") && tried("[") {
        descriptions.push("a type".to_owned());
    } else if tried("_") && tried("a..z") && !tried("0..9") {
        descriptions.push("a name".to_owned());
    } else {
        let closers = ["(", ")", "]", "{", "}", ",", ":", "=", "=>", "->", "`", "\""];
        let continues_expression = |token: &str| token == "(" && tried("+");
        descriptions.extend(closers.iter().filter(|token| tried(token) && !continues_expression(token)).map(
            |token| match *token {
                "`" => "code in backticks".to_owned(),
                _ => format!("`{token}`"),
            },
        ));
        if tried("at") && tried("before") {
            descriptions.push("an insertion point: `before`, `after` or `at`".to_owned());
        }
        if tried("remark") {
            descriptions.push("an edit".to_owned());
        }
        if tried("dialect") && tried("greatest") && descriptions.is_empty() {
            descriptions.push(EXPECTED_ITEM.to_owned());
        }
    }
    match descriptions.as_slice() {
        [] => "a keyword or an operator".to_owned(),
        [only] => only.clone(),
        [first @ .., last] => format!("{} or {last}", first.join(", ")),
    }
}
