//! Classifies the syntactic context of the cursor, from the tokens alone.

use std::ops::Range;

use rewright_grammar::{Token, TokenKind, tokenize};

use super::draft;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CompletionContext<'t> {
    /// In a comment or a string.
    Disabled,
    Dialect,
    /// In the string of a `use` or `include`.
    Path,
    Opcode,
    /// After `?` between backticks.
    Hole,
    Field,
    /// After this alias and `::`.
    Library(&'t str),
    Name,
}

/// Returns the context at `offset`, and the range of the prefix that has been typed.
pub(super) fn classify_context(text: &str, offset: usize) -> (CompletionContext<'_>, Range<usize>) {
    let tokens = tokenize(text);
    let find_word_start = |from: usize, extra: &str| {
        text[..from]
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || extra.contains(c))
            .len()
    };
    let word = find_word_start(offset, "")..offset;
    let token_text = |token: &Token| &text[token.span.range()];
    let earlier = &tokens[..tokens.partition_point(|token| (token.span.start as usize) < word.start)];
    let before = &text[..word.start];
    if let [others @ .., last] = earlier {
        let start = last.span.start as usize;
        let end = last.span.end as usize;
        let is_inside =
            |quote: char| offset < end || offset == end && !token_text(last)[1..].ends_with(quote);
        let is_in_braces =
            text[start..offset].matches('{').count() > text[start..offset].matches('}').count();
        match last.kind {
            TokenKind::Comment if !text[start..offset].contains('\n') => {
                return (CompletionContext::Disabled, word);
            }
            TokenKind::String if is_inside('"') => match others.last().map(token_text) {
                Some("use" | "include") => return (CompletionContext::Path, start + 1..offset),
                _ if !is_in_braces => return (CompletionContext::Disabled, word),
                _ => {}
            },
            TokenKind::Code if is_inside('`') && draft::find_open_splice(&text[start..offset]).is_none() => {
                let opcode = find_word_start(offset, ".");
                return match text[..opcode].chars().next_back() {
                    _ if before.ends_with('?') => (CompletionContext::Hole, word),
                    Some('%' | '@' | '$' | '!' | '?') => (CompletionContext::Disabled, word),
                    _ => (CompletionContext::Opcode, opcode..offset),
                };
            }
            _ if token_text(last) == "dialect" => return (CompletionContext::Dialect, word),
            _ => {}
        }
    }
    let context = match before.strip_suffix("::") {
        Some(alias) => CompletionContext::Library(&alias[find_word_start(alias.len(), "")..]),
        None if before.ends_with('.') && !before.ends_with("..") => CompletionContext::Field,
        None => CompletionContext::Name,
    };
    (context, word)
}
