//! Splits a file into top-level items without parsing bodies or metadata, which are most of its
//! size.
//!
//! A body ends at the brace that matches its first. Any other item ends where the next one starts.
//! Nothing depends on indentation.

use memchr::{memchr2_iter, memchr3_iter};
use rewright_base::text::find_content_start;

use super::lexer::Kind;
use super::read::{ParseResult, Parser, fail};
use super::text_search::{self, Code};
use crate::Span;

#[derive(Clone, Copy)]
pub(super) struct Item {
    pub kind: ItemKind,
    /// The span from its first token to its last.
    pub span: Span,
    /// The span of its name token, with the sigil.
    pub name: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemKind {
    Definition,
    Declaration,
    /// A variable, alias or ifunc.
    Global,
    Type,
    AttributeGroup,
    /// `target triple` or `target datalayout`.
    Target,
    /// A sequence of consecutive metadata nodes.
    Metadata,
    Other,
}

pub(super) fn split_module(text: &[u8]) -> ParseResult<Vec<Item>> {
    split_items(text).map_err(|error| {
        // A missing quote turns all later code into strings, and strings into code.
        let is_multiline_string = |skipped: &std::ops::Range<usize>| {
            text[skipped.start] == b'"' && text[skipped.clone()].contains(&b'\n')
        };
        match text_search::find_strings_and_comments(text)
            .find(is_multiline_string)
            .map(|string| Span::new(string.start, string.start + 1))
        {
            Some(quote) if error.labels.iter().all(|label| label.span.end != quote.end) => {
                error.label(quote, "this string does not end on its line").into()
            }
            _ => error,
        }
    })
}

fn split_items(text: &[u8]) -> ParseResult<Vec<Item>> {
    let mut items = Vec::new();
    let mut code = Code::new(text);
    let mut parser = Parser::new(text, find_content_start(text), None);
    while !parser.at(Kind::End) {
        let Some(kind) = peek_item_kind(&parser) else {
            return parser.fail_expected("a function, a global, a type, attributes or metadata");
        };
        let first = parser.bump().span;
        let mut name = first;
        match kind {
            ItemKind::Definition => {
                name = skip_header(&mut parser, first)?;
                let Some(end) = find_body_end(text, &mut code, parser.token.span.end as usize) else {
                    return fail(name, format!("the body of {} is never closed", parser.quote_span(name)));
                };
                parser = Parser::new(text, end, None);
            }
            ItemKind::Declaration => {
                name = skip_to_name(&mut parser, first)?;
                skip_to_item(&mut parser)?;
            }
            ItemKind::Metadata => {
                parser = Parser::new(text, skip_metadata_lines(text, &mut code, first.start as usize), None);
                parser.bump();
                skip_to_item(&mut parser)?;
            }
            _ => {
                if kind == ItemKind::AttributeGroup && parser.at(Kind::Group) {
                    name = parser.bump().span;
                }
                skip_to_item(&mut parser)?;
            }
        }
        items.push(Item { kind, span: parser.span_since(first), name });
    }
    Ok(items)
}

fn peek_item_kind(parser: &Parser) -> Option<ItemKind> {
    let kind = match (parser.token.kind, parser.peek_word()) {
        (_, b"define") => return Some(ItemKind::Definition),
        (_, b"declare") => return Some(ItemKind::Declaration),
        (_, b"attributes") => return Some(ItemKind::AttributeGroup),
        (_, b"target") => return (parser.peek().kind == Kind::Word).then_some(ItemKind::Target),
        (_, b"source_filename" | b"module" | b"deplibs" | b"uselistorder" | b"uselistorder_bb") => {
            return Some(ItemKind::Other);
        }
        (Kind::Global, _) => ItemKind::Global,
        (Kind::Local, _) => ItemKind::Type,
        (Kind::Group, _) => ItemKind::AttributeGroup,
        (Kind::MetadataNumber | Kind::MetadataName, _) => ItemKind::Metadata,
        (Kind::Summary, _) | (_, [b'$', ..]) => ItemKind::Other,
        _ => return None,
    };
    (parser.peek().kind == Kind::Equals).then_some(kind)
}

fn skip_to_item(parser: &mut Parser) -> ParseResult<()> {
    while !parser.at(Kind::End) && peek_item_kind(parser).is_none() {
        if parser.at(Kind::Unterminated) {
            return parser.fail_expected("the rest of the item");
        }
        parser.bump();
    }
    Ok(())
}

fn skip_to_name(parser: &mut Parser, keyword: Span) -> ParseResult<Span> {
    while !parser.at(Kind::End) && peek_item_kind(parser).is_none() {
        let token = parser.bump();
        if token.kind == Kind::Global {
            return Ok(token.span);
        }
    }
    fail(keyword, "this function has no name that starts with `@`")
}

/// Advances to the opening brace of the body, and returns the function's name.
fn skip_header(parser: &mut Parser, keyword: Span) -> ParseResult<Span> {
    let name = skip_to_name(parser, keyword)?;
    loop {
        match parser.token.kind {
            Kind::OpenBrace => return Ok(name),
            Kind::OpenParen => _ = parser.skip_brackets()?,
            Kind::Bang if parser.peek().kind == Kind::OpenBrace => {
                parser.bump();
                parser.skip_brackets()?;
            }
            _ if matches!(parser.peek_word(), b"prefix" | b"prologue") => {
                parser.bump();
                parser.parse_typed_constant()?;
            }
            kind if kind == Kind::End || peek_item_kind(parser).is_some() => {
                return fail(
                    name,
                    format!("{} has no body; write `declare` if it should not", parser.quote_span(name)),
                );
            }
            _ => _ = parser.bump(),
        }
    }
}

/// Returns the offset after the closing brace of the body that starts at `start`.
fn find_body_end(text: &[u8], code: &mut Code, start: usize) -> Option<usize> {
    let mut depth = 1;
    let braces = memchr2_iter(b'{', b'}', &text[start..]).map(|offset| start + offset);
    braces.filter(|&brace| code.is_code(brace)).find_map(|brace| {
        depth += if text[brace] == b'{' { 1 } else { -1 };
        (depth == 0).then_some(brace + 1)
    })
}

/// Skips the lines from `start` that each contain one metadata node, and returns the offset of the
/// last one's `!`.
fn skip_metadata_lines(text: &[u8], code: &mut Code, start: usize) -> usize {
    let mut line = start;
    let mut has_node = false;
    for at in memchr3_iter(b'=', b'\n', b'@', &text[start..]).map(|offset| start + offset) {
        match text[at] {
            _ if !code.is_code(at) => {}
            b'=' if !has_node => has_node = true,
            b'\n' if has_node => {
                let next = at + 1 + text[at + 1..].iter().take_while(|&&byte| byte == b' ').count();
                if text.get(next) != Some(&b'!') {
                    break;
                }
                line = next;
                has_node = false;
            }
            _ => break,
        }
    }
    line
}
