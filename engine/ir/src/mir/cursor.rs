//! The cursor operations of the [`Parser`]. Consuming a token also consumes the whitespace after
//! it.

use super::names::is_name_byte;
use super::parser::{ParseResult, Parser};
use crate::{Diagnostic, Span};

impl<'a> Parser<'a> {
    /// Skips one operand of any form, and returns its end offset.
    pub fn skip_operand(&mut self) -> ParseResult<usize> {
        let start = self.offset;
        loop {
            match self.rest() {
                [] | [b',' | b';' | b'\n', ..] | [b':', b':', ..] => break,
                [b'(' | b'<' | b'"', ..] | [b'/', b'*', ..] => {
                    self.offset = self.find_closing_delimiter(self.offset)? + 1
                }
                _ => self.offset += 1,
            }
        }
        match self.text[start..self.offset].trim_ascii_end().len() {
            0 => Err(self.create_expected_error("an operand")),
            length => Ok(start + length),
        }
    }

    /// Returns the offset of the last byte of the bracketed text, string or comment that starts at
    /// `open`.
    pub fn find_closing_delimiter(&self, open: usize) -> ParseResult<usize> {
        let mut depth = 0usize;
        let mut quoted = false;
        let is_comment = self.text[open] == b'/';
        for (offset, &byte) in self.text.iter().enumerate().skip(open) {
            match byte {
                b'\n' => break,
                b'/' if is_comment && offset > open + 2 && self.text[offset - 1] == b'*' => {
                    return Ok(offset);
                }
                _ if is_comment => continue,
                b'"' => quoted = !quoted,
                b'(' | b'<' if !quoted => depth += 1,
                b')' | b'>' if !quoted => depth = depth.saturating_sub(1),
                _ => continue,
            }
            if depth == 0 && !quoted {
                return Ok(offset);
            }
        }
        Err(Diagnostic::error(
            Span::new(open, open + 1),
            format!("this `{}` is never closed", self.text[open] as char),
        ))
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.text.get(self.offset).copied().unwrap_or(b'\n')
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    #[inline]
    pub fn peek_name(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().take_while(|&&byte| is_name_byte(byte)).count()]
    }

    #[inline]
    pub fn take_name(&mut self) -> (&'a [u8], Span) {
        let name = self.peek_name();
        let span = Span::new(self.offset, self.offset + name.len());
        self.offset += name.len();
        self.skip_space();
        (name, span)
    }

    #[inline]
    pub fn skip_space(&mut self) {
        while matches!(self.peek(), b' ' | b'\t' | b'\r') {
            self.offset += 1;
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.offset += 1;
            self.skip_space();
        }
        found
    }

    pub fn expect(&mut self, byte: u8) -> ParseResult<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.create_expected_error(&format!("`{}`", byte as char))) }
    }

    pub fn create_expected_error(&self, description: &str) -> Diagnostic {
        let length = self.rest().iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        Diagnostic::error(Span::new(self.offset, self.offset + length), format!("expected {description}"))
    }
}
