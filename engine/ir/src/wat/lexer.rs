//! The lexer for WebAssembly text. Comments and annotations count as whitespace.

use rewright_base::text::find_content_start;

use crate::{Diagnostic, HoleData, Span, Sym};

pub(super) type ParseResult<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Open,
    Close,
    /// A keyword, number or identifier.
    Atom,
    String,
    /// Only in a snippet.
    Hole,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub span: Span,
}

/// A position in text. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    pub text: &'a [u8],
    /// The end offset of the last consumed token.
    pub offset: usize,
    pub has_holes: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Lexer<'a> {
        Lexer { text, offset: find_content_start(text), has_holes: false }
    }

    /// Creates a lexer at `offset` in `text`.
    pub fn starting_at(text: &'a [u8], offset: usize) -> Lexer<'a> {
        Lexer { text, offset, has_holes: false }
    }

    pub fn next(&mut self) -> ParseResult<Token<'a>> {
        let start = self.skip_trivia()?;
        let (kind, end) = match self.text.get(start) {
            None => (Kind::End, start),
            Some(b'(') => (Kind::Open, start + 1),
            Some(b')') => (Kind::Close, start + 1),
            Some(b'"') => (Kind::String, self.find_string_end(start)?),
            _ if self.has_holes
                && let Some((_, end)) = HoleData::scan(self.text, start)? =>
            {
                (Kind::Hole, end)
            }
            Some(b'$') if self.text.get(start + 1) == Some(&b'"') => {
                (Kind::Atom, self.find_string_end(start + 1)?)
            }
            _ => {
                let ends =
                    |byte: &u8| matches!(byte, b'(' | b')' | b'"' | b';') || byte.is_ascii_whitespace();
                let rest = &self.text[start + 1..];
                (Kind::Atom, start + 1 + rest.iter().position(ends).unwrap_or(rest.len()))
            }
        };
        self.offset = end;
        Ok(Token { kind, text: &self.text[start..end], span: Span::new(start, end) })
    }

    pub fn peek(mut self) -> ParseResult<Token<'a>> {
        self.next()
    }

    /// Iterates over the tokens up to the end of the text or the first lexical error.
    pub fn into_tokens(mut self) -> impl Iterator<Item = Token<'a>> {
        std::iter::from_fn(move || self.next().ok().filter(|token| token.kind != Kind::End))
    }

    /// Consumes the next token if it satisfies `test`.
    pub fn next_if(&mut self, test: impl FnOnce(&Token) -> bool) -> ParseResult<Option<Token<'a>>> {
        let mut ahead = *self;
        let token = Some(ahead.next()?).filter(test);
        if token.is_some() {
            *self = ahead;
        }
        Ok(token)
    }

    pub fn eat_identifier(&mut self) -> ParseResult<Option<Token<'a>>> {
        self.next_if(|token| token.is_identifier())
    }

    /// Consumes `(keyword` if it is next, and returns its start offset.
    pub fn eat_open(&mut self, keyword: &str) -> ParseResult<Option<usize>> {
        let mut ahead = *self;
        let open = ahead.next()?;
        if open.kind != Kind::Open || ahead.next()?.text != keyword.as_bytes() {
            return Ok(None);
        }
        *self = ahead;
        Ok(Some(open.start()))
    }

    pub fn expect(&mut self, kind: Kind, description: &str) -> ParseResult<Token<'a>> {
        let token = self.next()?;
        if token.kind == kind { Ok(token) } else { Err(token.create_unexpected_error(description)) }
    }

    pub fn expect_close(&mut self) -> ParseResult<Token<'a>> {
        self.expect(Kind::Close, "`)`")
    }

    /// Skips past the `)` that matches the already consumed `(` at `open`.
    pub fn finish_group(&mut self, open: usize) -> ParseResult<()> {
        let mut depth = 1usize;
        while depth > 0 {
            let rest = &self.text[self.offset..];
            self.offset += rest
                .iter()
                .position(|byte| matches!(byte, b'(' | b')' | b'"' | b';'))
                .ok_or_else(|| create_unclosed_error(open, "("))?;
            self.offset = match self.text[self.offset..] {
                [b'"', ..] => self.find_string_end(self.offset)?,
                [b'(' | b';', b';', ..] => self.find_comment_end(self.offset)?,
                [byte, ..] => {
                    depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
                    self.offset + 1
                }
                [] => self.offset,
            };
        }
        Ok(())
    }

    /// Returns the start offset of the next token.
    fn skip_trivia(&self) -> ParseResult<usize> {
        let mut offset = self.offset;
        loop {
            offset = self.text.len() - self.text[offset..].trim_ascii_start().len();
            if !starts_comment(&self.text[offset..]) {
                return Ok(offset);
            }
            offset = self.find_comment_end(offset)?;
        }
    }

    /// Returns the end offset of the comment or annotation at `start`.
    pub fn find_comment_end(&self, start: usize) -> ParseResult<usize> {
        let rest = &self.text[start..];
        if rest[0] == b';' {
            return Ok(start + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        } else if rest[1] == b'@' {
            let mut inside = Lexer { offset: start + 1, ..*self };
            return inside.finish_group(start).map(|()| inside.offset);
        }
        let mut depth = 1;
        let mut offset = 2;
        while depth > 0 {
            (depth, offset) = match rest[offset..] {
                [b'(', b';', ..] => (depth + 1, offset + 2),
                [b';', b')', ..] => (depth - 1, offset + 2),
                [_, ..] => (depth, offset + 1),
                [] => return Err(create_unclosed_error(start, "(;")),
            };
        }
        Ok(start + offset)
    }

    fn find_string_end(&self, open: usize) -> ParseResult<usize> {
        let mut offset = open + 1;
        loop {
            let found = self.text.get(offset..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest));
            offset += found.ok_or_else(|| create_unclosed_error(open, "\""))?;
            match self.text[offset] {
                b'\\' => offset += 2,
                b'\n' => return Err(create_unclosed_error(open, "\"")),
                _ if str::from_utf8(&self.text[open..offset]).is_ok() => return Ok(offset + 1),
                _ => {
                    return Err(Diagnostic::error(
                        Span::new(open, offset + 1),
                        "a string must be UTF-8; write other bytes as in `\\ff`",
                    ));
                }
            }
        }
    }

    /// Iterates over the comments and annotations up to `end`. That range must contain no string
    /// outside them.
    pub fn iter_comments(mut self, end: usize) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || self.next_comment(end).map(|comment| &self.text[comment]))
    }

    /// Consumes the first of [`Lexer::iter_comments`], and returns its range.
    pub fn next_comment(&mut self, end: usize) -> Option<std::ops::Range<usize>> {
        let start = (self.offset..end).find(|&offset| starts_comment(&self.text[offset..]))?;
        self.offset = self.find_comment_end(start).ok()?;
        Some(start..self.offset)
    }
}

pub(super) fn starts_comment(text: &[u8]) -> bool {
    matches!(text, [b';' | b'(', b';', ..] | [b'(', b'@', ..])
}

fn create_unclosed_error(offset: usize, opener: &str) -> Diagnostic {
    Diagnostic::error(Span::new(offset, offset + opener.len()), format!("this `{opener}` is never closed"))
}

impl<'a> Token<'a> {
    pub fn start(&self) -> usize {
        self.span.start as usize
    }

    pub fn is_identifier(&self) -> bool {
        self.kind == Kind::Atom && self.text[0] == b'$'
    }

    pub fn is_number(&self) -> bool {
        self.kind == Kind::Atom && matches!(self.text[0], b'0'..=b'9' | b'+' | b'-')
    }

    pub fn is_index(&self) -> bool {
        self.is_identifier() || self.is_number()
    }

    pub fn to_str_lossy(self) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.text)
    }

    /// Creates the error for an identifier that is not in `names`, or an index that is out of
    /// range.
    pub fn create_unknown_error(&self, description: &str, names: impl Iterator<Item = Sym>) -> Diagnostic {
        let identifiers: Vec<String> = names.map(|name| format!("${name}")).collect();
        Diagnostic::error(self.span, format!("unknown {description} `{}`", self.to_str_lossy()))
            .did_you_mean(&self.to_str_lossy(), identifiers.iter().map(String::as_str))
    }

    pub fn create_unexpected_error(&self, expected: &str) -> Diagnostic {
        let found =
            if self.kind == Kind::End { "the end".into() } else { format!("`{}`", self.to_str_lossy()) };
        Diagnostic::error(self.span, format!("expected {expected}, found {found}"))
    }
}
