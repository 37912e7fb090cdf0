//! Finds the integer-valued module flags without parsing the other metadata.

use super::lexer::{Kind, Lexer, Token};
use super::metadata::scan_definitions;
use super::quoting;

/// Returns the name and value of each flag. `metadata` contains the text of each metadata section.
pub(super) fn find_integer_flags<'a>(metadata: &[&'a [u8]]) -> Vec<(&'a [u8], &'a [u8])> {
    const LIST: &[u8] = b"!llvm.module.flags";
    let mut listed = Vec::new();
    for &text in metadata {
        // The list nearly always comes first, so the rest of a long section is skipped.
        let last = memchr::memmem::find_iter(text, LIST).last();
        let before_last = scan_definitions(text).take_while(|(name, _)| Some(name.start as usize) <= last);
        for (_, start) in before_last.filter(|(name, _)| &text[name.range()] == LIST) {
            let nodes = lex_node(text, start).filter(|token| token.kind == Kind::MetadataNumber);
            listed.extend(nodes.filter_map(|token| quoting::parse_number(&text[token.span.range()][1..])));
        }
    }
    let mut flags = Vec::new();
    for &text in metadata {
        let mut nodes = scan_definitions(text);
        while !listed.is_empty()
            && let Some((name, start)) = nodes.next()
        {
            let number = quoting::parse_number(&text[name.range()][1..]);
            let Some(index) = listed.iter().position(|&listed| Some(listed) == number) else { continue };
            listed.swap_remove(index);
            let node: Vec<&[u8]> =
                lex_node(text, start).take(11).map(|token| &text[token.span.range()]).collect();
            if let [b"!", b"{", b"i32", _, b",", [b'!', b'"', name @ .., b'"'], b",", [b'i', ..], value] =
                node[..]
            {
                flags.push((name, value));
            }
        }
    }
    flags
}

/// Iterates over the tokens from `offset` up to the closing brace of the node.
fn lex_node(text: &[u8], offset: usize) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(text, offset);
    std::iter::repeat_with(move || lexer.next_token())
        .take_while(|token| !matches!(token.kind, Kind::CloseBrace | Kind::End))
}
