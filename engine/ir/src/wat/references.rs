//! Finds and rewrites the references to functions, globals and tags in text, from its tokens alone.

use super::items::Space;
use super::lexer::{Kind, Lexer, Token};

/// Iterates over the identifiers and indices that reference a symbol, each with its space. It stops
/// at the first lexical error.
pub(super) fn scan_references(text: &[u8]) -> impl Iterator<Item = (Space, Token<'_>)> {
    let mut lexer = Lexer::new(text);
    // The keyword of each open group.
    let mut groups: Vec<&[u8]> = Vec::new();
    let mut previous: &[u8] = b"";
    std::iter::from_fn(move || {
        loop {
            let token = lexer.next().ok().filter(|token| token.kind != Kind::End)?;
            let before = std::mem::replace(&mut previous, token.text);
            match token.kind {
                Kind::Open => groups.push(lexer.peek().ok()?.text),
                Kind::Close => {
                    groups.pop();
                }
                _ if !token.is_index() => {}
                _ => match (before, &groups[..]) {
                    (b"call" | b"return_call" | b"ref.func" | b"start", _) | (_, [.., b"table", b"elem"]) => {
                        return Some((Space::Func, token));
                    }
                    (b"global.get" | b"global.set", _) => return Some((Space::Global, token)),
                    (b"throw" | b"catch" | b"catch_ref", _) => return Some((Space::Tag, token)),
                    (_, [.., b"export", keyword]) if let Some(space) = Space::from_keyword(keyword) => {
                        return Some((space, token));
                    }
                    (b"elem", _) => {}
                    (_, [.., b"elem"]) => return Some((Space::Func, token)),
                    _ => {}
                },
            }
        }
    })
}

/// Returns `text` with the tokens in `changes`, which must be in order, replaced.
pub(super) fn replace_tokens<'a>(text: &[u8], changes: impl Iterator<Item = (Token<'a>, String)>) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let mut copied = 0;
    for (token, replacement) in changes {
        out.extend_from_slice(&text[copied..token.start()]);
        out.extend(replacement.bytes());
        copied = token.span.end as usize;
    }
    out.extend_from_slice(&text[copied..]);
    out
}
