//! Tokens of LLVM IR. A token is a kind and a span, so lexing allocates nothing.

use memchr::{memchr, memmem};

use crate::{HoleData, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// This avoids padding in `Token`, which would be copied by overlapping moves that defeat store
// forwarding.
#[repr(u16)]
pub(super) enum Kind {
    /// A keyword, a primitive type or a `$comdat`.
    Word,
    /// `name:`, `"name":` or `7:`, with its colon.
    Label,
    Local,
    Global,
    Int,
    /// Any other number, such as `1.5e+3` or `0xK0`.
    Float,
    String,
    /// `c"text"`
    Bytes,
    /// `!dbg` or `!DILocation`
    MetadataName,
    MetadataNumber,
    MetadataString,
    /// The `!` of `!{`.
    Bang,
    /// `#7`
    Group,
    /// `#dbg_value`
    Record,
    /// `^7`
    Summary,
    Comma,
    Equals,
    Star,
    Bar,
    Colon,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenAngle,
    CloseAngle,
    Ellipsis,
    Hole,
    /// A hole with a colon after it.
    HoleLabel,
    /// The `?` of `volatile?`.
    Question,
    /// An unterminated string, comment or splice.
    Unterminated,
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub starts_line: bool,
    /// Whether a comment separates it from the previous token.
    pub after_comment: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    pub text: &'a [u8],
    pub offset: usize,
    pub allows_holes: bool,
}

static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = matches!(byte, b'-' | b'$' | b'.' | b'_') || u8::is_ascii_alphanumeric(&byte);
        byte += 1;
    }
    table
};

/// Whether `byte` is allowed in an unquoted name.
#[inline]
pub(super) fn is_identifier_byte(byte: u8) -> bool {
    NAME_BYTES[byte as usize]
}

/// Returns the end of the line that contains `offset`, before its line feed.
#[inline]
pub(super) fn find_line_end(text: &[u8], offset: usize) -> usize {
    memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length)
}

impl Kind {
    /// Returns the token's effect on the bracket nesting depth.
    pub fn nesting_delta(self) -> isize {
        match self {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace | Kind::OpenAngle => 1,
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace | Kind::CloseAngle => -1,
            _ => 0,
        }
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], offset: usize) -> Lexer<'a> {
        Lexer { text, offset, allows_holes: false }
    }

    pub fn next_token(&mut self) -> Token {
        self.next_token_inlined()
    }

    #[inline(always)]
    pub fn next_token_inlined(&mut self) -> Token {
        let mut starts_line = false;
        let mut after_comment = false;
        let mut start = self.offset + usize::from(self.byte_at(self.offset) == b' ');
        // Test for the most common whitespace and tokens first, since the jump table below is
        // predicted poorly.
        if let Some([b'\n', b' ', b' ', ..]) = self.text.get(start..) {
            starts_line = true;
            start += 3;
        }
        let (kind, end) = loop {
            let Some(&byte) = self.text.get(start) else { break (Kind::End, start) };
            let single = |kind| (kind, start + 1);
            if byte.is_ascii_lowercase() {
                break self.lex_word(start);
            } else if byte == b'%' {
                break self.lex_name(Kind::Local, start);
            } else if byte == b',' {
                break single(Kind::Comma);
            }
            match byte {
                b' ' if self.text[start..].starts_with(b"        ") => start += 8,
                b' ' | b'\t' | b'\r' => start += 1,
                b'\n' => {
                    starts_line = true;
                    start += 1;
                }
                b';' => {
                    after_comment = true;
                    start = find_line_end(self.text, start);
                }
                b'A'..=b'Z' | b'$' => break self.lex_word(start),
                b'0'..=b'9' | b'-' | b'+' => break self.lex_number(start),
                b'@' => break self.lex_name(Kind::Global, start),
                b'=' => break single(Kind::Equals),
                b'(' => break single(Kind::OpenParen),
                b')' => break single(Kind::CloseParen),
                b'[' => break single(Kind::OpenBracket),
                b']' => break single(Kind::CloseBracket),
                b'{' => break single(Kind::OpenBrace),
                b'}' => break single(Kind::CloseBrace),
                b'<' => break single(Kind::OpenAngle),
                b'>' => break single(Kind::CloseAngle),
                b'*' => break single(Kind::Star),
                b'!' => break self.lex_metadata(start),
                b'/' if self.byte_at(start + 1) == b'*' => match memmem::find(&self.text[start + 2..], b"*/")
                {
                    Some(length) => {
                        after_comment = true;
                        start += length + 4;
                    }
                    None => break (Kind::Unterminated, start + 2),
                },
                _ => break self.lex_slow_path(start),
            }
        };
        self.offset = end;
        Token { kind, starts_line, after_comment, span: Span::new(start, end) }
    }

    #[inline]
    fn byte_at(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn find_name_end(&self, mut offset: usize) -> usize {
        while is_identifier_byte(self.byte_at(offset)) {
            offset += 1;
        }
        offset
    }

    #[inline]
    fn find_digits_end(&self, mut offset: usize) -> usize {
        while self.byte_at(offset).is_ascii_digit() {
            offset += 1;
        }
        offset
    }

    fn lex_quoted(&self, kind: Kind, quote: usize) -> (Kind, usize) {
        match memchr(b'"', &self.text[quote + 1..]) {
            Some(length) => (kind, quote + length + 2),
            None => (Kind::Unterminated, quote + 1),
        }
    }

    #[inline(always)]
    fn lex_word(&self, start: usize) -> (Kind, usize) {
        let end = self.find_name_end(start + 1);
        match self.byte_at(end) {
            b':' => (Kind::Label, end + 1),
            b'"' if end == start + 1 && self.text[start] == b'c' => self.lex_quoted(Kind::Bytes, end),
            b'"' if end == start + 1 && self.text[start] == b'$' => self.lex_quoted(Kind::Word, end),
            _ => (Kind::Word, end),
        }
    }

    #[inline(always)]
    fn lex_number(&self, start: usize) -> (Kind, usize) {
        let digits = self.find_digits_end(start + 1);
        let end = self.find_name_end(digits);
        match self.byte_at(end) {
            b':' => (Kind::Label, end + 1),
            _ if !self.text[digits - 1].is_ascii_digit() => (Kind::Invalid, end),
            _ if end == digits => (Kind::Int, end),
            b'+' if matches!(self.text[end - 1], b'e' | b'E') => (Kind::Float, self.find_digits_end(end + 1)),
            _ => (Kind::Float, end),
        }
    }

    #[inline(always)]
    fn lex_name(&self, kind: Kind, sigil: usize) -> (Kind, usize) {
        match self.byte_at(sigil + 1) {
            b'0'..=b'9' => (kind, self.find_digits_end(sigil + 2)),
            b'"' => self.lex_quoted(kind, sigil + 1),
            byte if is_identifier_byte(byte) => (kind, self.find_name_end(sigil + 2)),
            _ => (Kind::Invalid, sigil + 1),
        }
    }

    fn lex_metadata(&self, bang: usize) -> (Kind, usize) {
        match self.byte_at(bang + 1) {
            b'0'..=b'9' => (Kind::MetadataNumber, self.find_digits_end(bang + 2)),
            b'"' => self.lex_quoted(Kind::MetadataString, bang + 1),
            byte if is_identifier_byte(byte) || byte == b'\\' => {
                let mut end = self.find_name_end(bang + 1);
                while self.byte_at(end) == b'\\' {
                    end = self.find_name_end(end + 1);
                }
                (Kind::MetadataName, end)
            }
            _ => (Kind::Bang, bang + 1),
        }
    }

    fn lex_slow_path(&self, start: usize) -> (Kind, usize) {
        if self.text[start..].starts_with(b"...") {
            return (Kind::Ellipsis, start + 3);
        }
        if self.allows_holes {
            match HoleData::scan(self.text, start) {
                Ok(Some((_, end))) if self.byte_at(end) == b':' => return (Kind::HoleLabel, end + 1),
                Ok(Some((_, end))) => return (Kind::Hole, end),
                Ok(None) => {}
                Err(_) => return (Kind::Unterminated, start + 2),
            }
        }
        match self.text[start] {
            b'"' => match self.lex_quoted(Kind::String, start) {
                (Kind::String, end) if self.byte_at(end) == b':' => (Kind::Label, end + 1),
                string => string,
            },
            b'.' | b'_' => self.lex_word(start),
            b'#' if self.byte_at(start + 1).is_ascii_digit() => {
                (Kind::Group, self.find_digits_end(start + 1))
            }
            b'#' => self.lex_name(Kind::Record, start),
            b'^' => self.lex_name(Kind::Summary, start),
            b'|' => (Kind::Bar, start + 1),
            b':' => (Kind::Colon, start + 1),
            b'?' if self.allows_holes => (Kind::Question, start + 1),
            _ => {
                let continuation = self.text[start + 1..].iter().take_while(|&&byte| byte & 0xC0 == 0x80);
                (Kind::Invalid, start + 1 + continuation.count())
            }
        }
    }
}
