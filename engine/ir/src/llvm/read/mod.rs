//! The LLVM IR parser: recursive descent with one token of lookahead.
//!
//! [`Parser`] parses what does not depend on a function: types, constants, attributes and headers.
//! `body::BodyParser` adds local names and instructions. Snippets use the same code, with holes
//! enabled.

mod attributes;
mod body;
mod call;
mod constant;
mod header;
mod instruction;
mod intern_cache;
mod line_cache;
mod operand;
mod types;

use cranelift_entity::PrimaryMap;

pub(super) use self::body::{parse_body, parse_snippet};
use super::lexer::{Kind, Lexer, Token};
use super::{TypeTable, quoting};
use crate::{Attr, Diagnostic, Hole, HoleData, SnippetKind, Span, Sym};

/// The error is boxed to keep the results of the hot paths in registers.
pub(super) type ParseResult<T> = Result<T, Box<Diagnostic>>;

const MAX_NESTING: usize = 200;

pub(super) struct Parser<'a> {
    lexer: Lexer<'a>,
    pub token: Token,
    /// The end offset of the last consumed token.
    pub end: u32,
    /// Without a module, any named type is accepted.
    types: Option<&'a TypeTable>,
    snippet: Option<SnippetKind>,
    holes: PrimaryMap<Hole, HoleData>,
    /// The attributes parsed so far for the current instruction or header.
    attrs: Vec<Attr>,
    depth: usize,
    /// Whether the text is a declaration in a rule.
    pub is_rule_declaration: bool,
}

pub(super) fn fail<T>(span: Span, message: impl Into<String>) -> ParseResult<T> {
    Err(Box::new(Diagnostic::error(span, message)))
}

/// Returns the name in a `token` of `text` that starts with a sigil.
#[inline]
pub(super) fn name_at(text: &[u8], token: Span) -> Sym {
    match &text[token.range()][1..] {
        needs_normalising @ [b'"' | b'0', ..] => quoting::parse_name(needs_normalising),
        _ => intern_cache::intern_word(text, token.start as usize + 1, token.end as usize),
    }
}

impl<'a> Parser<'a> {
    /// Creates a parser that starts at `offset` in `text`.
    pub fn new(text: &'a [u8], offset: usize, types: Option<&'a TypeTable>) -> Parser<'a> {
        Parser::with_lexer(Lexer::new(text, offset), types, None)
    }

    fn with_lexer(mut lexer: Lexer<'a>, types: Option<&'a TypeTable>, snippet: Option<SnippetKind>) -> Self {
        let end = lexer.offset as u32;
        let token = lexer.next_token();
        Parser {
            lexer,
            token,
            end,
            types,
            snippet,
            holes: PrimaryMap::new(),
            attrs: Vec::new(),
            depth: 0,
            is_rule_declaration: false,
        }
    }

    #[inline]
    pub fn bump(&mut self) -> Token {
        let token = self.token;
        self.advance();
        token
    }

    #[inline(never)]
    fn advance(&mut self) {
        self.end = self.token.span.end;
        self.token = self.lexer.next_token_inlined();
    }

    /// Consumes the next token, and the `=` that must follow it.
    #[inline]
    fn bump_with_equals(&mut self) -> ParseResult<()> {
        if self.lexer.text[self.lexer.offset..].starts_with(b" =") {
            self.lexer.offset += 2;
            self.token.span.end += 2;
            self.advance();
            return Ok(());
        }
        self.advance();
        self.expect(Kind::Equals, "`=`").map(drop)
    }

    /// Continues as if the last token had ended at `end`, and `next` came after it.
    #[inline]
    fn skip_to(&mut self, end: usize, next: Token) {
        self.end = end as u32;
        self.token = next;
        self.lexer.offset = next.span.end as usize;
    }

    #[inline]
    fn intern_span(&self, span: Span) -> Sym {
        intern_cache::intern_word(self.lexer.text, span.start as usize, span.end as usize)
    }

    pub fn peek(&self) -> Token {
        { self.lexer }.next_token()
    }

    #[inline]
    pub fn text(&self, span: Span) -> &'a [u8] {
        &self.lexer.text[span.range()]
    }

    /// Returns the span from `start` through the last consumed token.
    pub fn span_since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.end.max(start.start) }
    }

    pub fn quote_span(&self, span: Span) -> String {
        let text = String::from_utf8_lossy(self.text(span));
        let line = text.lines().next().unwrap_or_default();
        match line.char_indices().nth(60) {
            Some((cut, _)) => format!("`{}...`", &line[..cut]),
            None => format!("`{line}`"),
        }
    }

    /// Returns the name in a `token` that starts with a sigil.
    pub fn get_name(&self, token: Token) -> Sym {
        name_at(self.lexer.text, token.span)
    }

    #[inline]
    pub fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// Returns the next token's text if it is a word, and an empty slice otherwise.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        if self.at(Kind::Word) { self.text(self.token.span) } else { &[] }
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word.as_bytes() && self.eat(Kind::Word)
    }

    #[inline]
    pub fn expect(&mut self, kind: Kind, description: &str) -> ParseResult<Token> {
        if self.at(kind) { Ok(self.bump()) } else { self.fail_expected(description) }
    }

    pub fn expect_word(&mut self, word: &str) -> ParseResult<()> {
        if self.eat_word(word) { Ok(()) } else { self.fail_expected(&format!("`{word}`")) }
    }

    /// Parses a string, and returns the text between its quotes without unescaping it.
    pub fn parse_string(&mut self) -> ParseResult<&'a [u8]> {
        let span = self.expect(Kind::String, "a string")?.span;
        Ok(self.text(Span { start: span.start + 1, end: span.end - 1 }))
    }

    pub fn expect_end(&self) -> ParseResult<()> {
        match self.token.kind {
            Kind::End => Ok(()),
            Kind::Unterminated => self.fail_expected("nothing more"),
            _ => fail(self.token.span, format!("unexpected {}", self.quote_span(self.token.span))),
        }
    }

    #[cold]
    pub fn fail_expected<T>(&self, description: &str) -> ParseResult<T> {
        let span = self.token.span;
        match self.token.kind {
            Kind::End => fail(
                Span { start: self.end, end: self.end },
                format!("expected {description}, but the text ends"),
            ),
            Kind::Unterminated => fail(span, format!("this {} is never closed", self.quote_span(span))),
            _ => fail(span, format!("expected {description}, found {}", self.quote_span(span))),
        }
    }

    #[inline]
    fn parse_number<T: TryFrom<u64>>(&mut self) -> ParseResult<T> {
        let span = self.expect(Kind::Int, "a number")?.span;
        self.parse_number_in(span)
    }

    #[inline]
    fn parse_number_in<T: TryFrom<u64>>(&self, span: Span) -> ParseResult<T> {
        match quoting::parse_number(self.text(span)).and_then(|number| number.try_into().ok()) {
            Some(number) => Ok(number),
            None => fail(span, format!("the number {} is out of range", self.quote_span(span))),
        }
    }

    /// Parses comma-separated items, and then the token `close`.
    pub fn parse_list(
        &mut self,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> ParseResult<()>,
    ) -> ParseResult<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.list_continues(close)? {
                return Ok(());
            }
        }
    }

    fn list_continues(&mut self, close: Kind) -> ParseResult<bool> {
        if self.eat(Kind::Comma) {
            return Ok(true);
        }
        let description = match close {
            Kind::CloseParen => "`,` or `)`",
            Kind::CloseBracket => "`,` or `]`",
            Kind::CloseBrace => "`,` or `}`",
            _ => "`,` or `>`",
        };
        self.expect(close, description).map(|_| false)
    }

    /// Skips from an opening bracket through the matching closing one, and returns the span between
    /// them.
    pub fn skip_brackets(&mut self) -> ParseResult<Span> {
        let open = self.bump();
        let mut depth = 1;
        loop {
            if matches!(self.token.kind, Kind::End | Kind::Unterminated) {
                return fail(open.span, format!("this {} is never closed", self.quote_span(open.span)));
            }
            let token = self.bump();
            depth += token.kind.nesting_delta();
            if depth == 0 {
                return Ok(Span { start: open.span.end, end: token.span.start });
            }
        }
    }

    fn parse_nested<T>(&mut self, read: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth == MAX_NESTING {
            return fail(self.token.span, format!("this is nested more than {MAX_NESTING} levels deep"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn at_hole(&self) -> bool {
        self.snippet.is_some() && matches!(self.token.kind, Kind::Hole | Kind::Ellipsis)
    }

    /// Whether the next token is a variadic hole.
    fn at_variadic_hole(&self) -> bool {
        self.at_hole() && self.text(self.token.span).ends_with(b"...")
    }

    fn parse_hole(&mut self) -> ParseResult<Hole> {
        match HoleData::scan(self.lexer.text, self.token.span.start as usize)? {
            Some((data, _)) => {
                self.bump();
                Ok(self.holes.push(data))
            }
            None => self.fail_expected("a hole"),
        }
    }

    fn parse_single_hole(&mut self) -> ParseResult<Hole> {
        if self.at_variadic_hole() {
            return fail(self.token.span, "expected a single hole here, not a list");
        }
        self.parse_hole()
    }
}
