//! Repairs the item that is being typed so that it parses, since the checker skips an item that does not.

use std::ops::Range;

use rewright_grammar::{TokenKind, parse, tokenize};

/// The placeholder identifier at the cursor. It is unlikely to collide with a user's name.
pub(super) const PLACEHOLDER: &str = "yetToBeTyped";

/// The suffixes that may complete an unfinished expression before its brackets are closed.
const COMPLETING_SUFFIXES: [&str; 7] = ["", " {}", " then 0 else 0", " else 0", " with 0", " ``", " = 0"];

const ITEM_KEYWORDS: [&str; 17] = [
    "dialect", "use", "include", "option", "enum", "needs", "fn", "rel", "greatest", "stack", "new",
    "declare", "stage", "rule", "edit", "lattice", "pipeline",
];

/// Returns `text` with `word` replaced by [`PLACEHOLDER`] and the enclosing item completed or truncated, or
/// `None` if no repair parses. Offsets up to `word` are preserved.
pub(super) fn insert_placeholder(text: &str, word: Range<usize>) -> Option<String> {
    let starts_item =
        |&line: &usize| ITEM_KEYWORDS.contains(&text[line..].split([' ', '\t']).next().unwrap_or_default());
    let lines = || text.match_indices('\n').map(|(at, _)| at + 1);
    let start = lines().take_while(|&line| line <= word.start).filter(starts_item).last().unwrap_or(0);
    let end = lines().filter(|&line| line > word.end).find(starts_item).unwrap_or(text.len());
    let head = &text[start..word.start];
    let rest = &text[word.end..end];
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');

    let (quotes, brackets) = compute_closers(head);
    let (inner, outer) = brackets.split_at(brackets.find('}').unwrap_or(brackets.len()));
    let completed = COMPLETING_SUFFIXES.iter().map(|ending| format!("{head}{PLACEHOLDER}{ending}{rest}"));
    let truncated = COMPLETING_SUFFIXES.iter().flat_map(|ending| {
        [
            format!("{head}{PLACEHOLDER}{quotes}{ending}{inner}{outer}\n"),
            format!("{head}{PLACEHOLDER}{quotes}{inner}{ending}{outer}\n"),
        ]
    });
    // The placeholder is invalid at the start of a statement or clause, but the preceding text is still
    // useful.
    let without_placeholder = [format!("{head}{rest}"), format!("{head}{brackets}\n")];
    let item = completed.chain(truncated).chain(without_placeholder).find(|item| parse(item).1.is_empty())?;
    Some(format!("{}{item}{}", &text[..start], &text[end..]))
}

/// Returns the offset after the last `?{` in `code`, if that splice is unclosed.
pub(super) fn find_open_splice(code: &str) -> Option<usize> {
    let start = code.rfind("?{")? + 2;
    (code[start..].matches('{').count() >= code[start..].matches('}').count()).then_some(start)
}

/// Returns the delimiters that close the string or code at the end of `text`, and those that close its open
/// brackets.
fn compute_closers(text: &str) -> (String, String) {
    let tokens = tokenize(text);
    let mut brackets = Vec::new();
    for token in &tokens {
        match &text[token.span.range()] {
            "(" => brackets.push(')'),
            "[" => brackets.push(']'),
            "{" => brackets.push('}'),
            ")" | "]" | "}" => {
                brackets.pop();
            }
            _ => {}
        }
    }
    let quotes =
        match tokens.last().map(|token| (token.kind, &text[token.span.range()])) {
            Some((TokenKind::Code, code)) if !code[1..].ends_with('`') => {
                if find_open_splice(code).is_some() { "}`" } else { "`" }
            }
            Some((TokenKind::String, string)) if !string[1..].ends_with('"') => "}\"",
            _ => "",
        };
    (quotes.to_owned(), brackets.into_iter().rev().collect())
}
