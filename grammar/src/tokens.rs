//! A rule file as a flat list of tokens, for the formatter and for highlighting.

use crate::ast::Span;
use crate::parse::Outline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A comment or doc comment, without trailing spaces.
    Comment,
    Keyword,
    Name,
    /// A type or a variant.
    UpperName,
    Integer,
    /// A string, including its quotes and interpolations.
    String,
    /// A code snippet, including its backticks. It may span lines.
    Code,
    Operator,
    /// Brackets and separators, and any character that is not part of the language.
    Punctuation,
}

/// Returns the tokens of `text`, which may have syntax errors. Only white space lies between them.
pub fn tokenize(text: &str) -> Vec<Token> {
    tokenize_with_outline(text, &Outline::new(text))
}

/// Returns whether `first` and `second` differ only in comments and in the amount of white space, and so are
/// equivalent.
pub fn have_same_tokens(first: &str, second: &str) -> bool {
    /// Returns the text of each token, and whether it is adjacent to the previous one.
    fn list_token_texts(text: &str) -> impl Iterator<Item = (&str, bool)> {
        let mut end = None;
        let code = tokenize(text).into_iter().filter(|token| token.kind != TokenKind::Comment);
        code.map(move |Token { span, .. }| (&text[span.range()], end.replace(span.end) == Some(span.start)))
    }
    list_token_texts(first).eq(list_token_texts(second))
}

pub(crate) fn tokenize_with_outline(text: &str, outline: &Outline) -> Vec<Token> {
    let mut tokens = Vec::<Token>::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let word = || rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (kind, len) = match first {
            ' ' | '\t' | '\r' | '\n' | '\u{feff}' => {
                start += first.len_utf8();
                continue;
            }
            '/' if rest.starts_with("//") => {
                (TokenKind::Comment, rest.lines().next().unwrap_or(rest).trim_ascii_end().len())
            }
            '`' => (TokenKind::Code, code_length(rest.as_bytes())),
            '"' => (TokenKind::String, string_length(rest.as_bytes())),
            '0'..='9' => (TokenKind::Integer, word()),
            'A'..='Z' => (TokenKind::UpperName, word()),
            'a'..='z' | '_' => {
                let broken = outline.invalid_ranges.partition_point(|range| range.end <= start);
                let is_keyword =
                    if outline.invalid_ranges.get(broken).is_some_and(|range| range.contains(&start)) {
                        !text[..start].ends_with('.')
                            && LIKELY_KEYWORDS.split(' ').any(|keyword| keyword == &rest[..word()])
                    } else {
                        first != '_' && !outline.names.contains(&start)
                    };
                (if is_keyword { TokenKind::Keyword } else { TokenKind::Name }, word())
            }
            _ if rest.starts_with("::") => (TokenKind::Punctuation, 2),
            _ => match OPERATORS.split(' ').find(|operator| rest.starts_with(operator)) {
                Some(operator) => (TokenKind::Operator, operator.len()),
                None => (TokenKind::Punctuation, first.len_utf8()),
            },
        };
        tokens.push(Token { kind, span: Span { start: start as u32, end: (start + len) as u32 } });
        start += len;
    }
    tokens
}

/// Each operator precedes its prefixes, so the first match is the longest.
const OPERATORS: &str = "... .. ++ -> => == != <= >= << >> ?? + - * / % & | ^ < > = ! ?";

/// The words that count as keywords in an item that does not parse.
const LIKELY_KEYWORDS: &str = "after all and any at before by case declare descending dialect else enum erase \
    false fn for function greatest if in include insert is let match module needs new none not of option or \
    order rel replace rule set some stack stage then true use when with yield yields";

fn code_length(text: &[u8]) -> usize {
    text[1..].iter().position(|&byte| byte == b'`').map_or(text.len(), |at| at + 2)
}

/// Returns the length of the string at the start of `text`. An unterminated string ends with its line.
fn string_length(text: &[u8]) -> usize {
    let line_length = |text: &[u8]| text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len());
    // The stack of closing delimiters for the open strings and braces.
    let mut closers = vec![b'"'];
    let mut at = 1;
    while let Some(&closer) = closers.last() {
        match (closer, text.get(at)) {
            (_, None) | (b'"', Some(b'\n')) => return line_length(text),
            (_, Some(&byte)) if byte == closer => closers.truncate(closers.len() - 1),
            (_, Some(b'{')) => closers.push(b'}'),
            (b'"', Some(b'\\')) => at += 1,
            (b'}', Some(b'"')) => closers.push(b'"'),
            (b'}', Some(b'`')) => at += code_length(&text[at..]) - 1,
            (b'}', Some(b'/')) if text[at..].starts_with(b"//") => at += line_length(&text[at..]) - 1,
            _ => {}
        }
        at += 1;
    }
    at
}
