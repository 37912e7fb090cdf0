//! The S-expressions of a `.wast` script, parsed one level at a time.

use super::lexer::{Kind, Lexer};
use super::literals::{parse_number, parse_string_bytes};
use crate::{Const, Diagnostic, Span, Type};

/// An atom, a string or a parenthesised list.
#[derive(Clone, Copy, Debug)]
pub struct Sexp<'a> {
    script: &'a [u8],
    pub span: Span,
}

impl<'a> Sexp<'a> {
    /// Parses the top-level S-expressions of `script`.
    pub fn parse(script: &'a [u8]) -> Result<Vec<Sexp<'a>>, Diagnostic> {
        Sexp::parse_sequence(Lexer::new(script), Kind::End)
    }

    fn parse_sequence(mut lexer: Lexer<'a>, until: Kind) -> Result<Vec<Sexp<'a>>, Diagnostic> {
        let mut forms = Vec::new();
        loop {
            let token = lexer.next()?;
            let start = token.start();
            match token.kind {
                kind if kind == until => return Ok(forms),
                Kind::Open => lexer.finish_group(start)?,
                Kind::Atom | Kind::String => {}
                _ => return Err(token.create_unexpected_error("`(`")),
            }
            forms.push(Sexp { script: lexer.text, span: Span::new(start, lexer.offset) });
        }
    }

    pub fn text(&self) -> &'a [u8] {
        &self.script[self.span.range()]
    }

    /// Parses the elements of a list. The result is empty for an atom or a string.
    pub fn parse_items(&self) -> Vec<Sexp<'a>> {
        let inside = Lexer::starting_at(self.script, self.span.start as usize + 1);
        if self.text()[0] == b'(' {
            Sexp::parse_sequence(inside, Kind::Close).unwrap_or_default()
        } else {
            Vec::new()
        }
    }

    /// Parses a string literal into bytes.
    pub fn parse_string(&self) -> Option<Vec<u8>> {
        parse_string_bytes(self.text())
    }

    /// Parses an atom as a constant of the number type `ty`.
    pub fn parse_number(&self, ty: Type) -> Result<Const, Diagnostic> {
        parse_number(ty, &Lexer::starting_at(self.script, self.span.start as usize).peek()?)
    }
}
