//! Parsing and formatting of numbers, strings and identifiers.

use wast::parser::{Parse, ParseBuffer};

use super::lexer::{ParseResult, Token};
use crate::{Const, ConstKind, Diagnostic, Sym, Type};

/// Parses `token` as a constant of the number type `ty`.
pub(super) fn parse_number(ty: Type, token: &Token) -> ParseResult<Const> {
    let text = token.to_str_lossy();
    let constant = match ty {
        Type::F32 => parse_with_wast::<wast::token::F32>(&text)
            .map(|value| Const::new(ty, ConstKind::Float(value.bits.into()))),
        Type::F64 => parse_with_wast::<wast::token::F64>(&text)
            .map(|value| Const::new(ty, ConstKind::Float(value.bits.into()))),
        _ => ty.bits().and_then(|bits| {
            let magnitude =
                i128::from(parse_unsigned(text.strip_prefix(['+', '-']).unwrap_or(&text).as_bytes())?);
            let value = if text.starts_with('-') { -magnitude } else { magnitude };
            (-(1 << (bits - 1))..1 << bits).contains(&value).then(|| Const::int(ty, value))
        }),
    };
    constant.ok_or_else(|| {
        token.create_unexpected_error(&format!("a number that fits `{}`", super::types::format_type(ty)))
    })
}

pub(super) fn parse_unsigned(text: &[u8]) -> Option<u64> {
    let (digits, radix) = text.strip_prefix(b"0x").map_or((text, 10), |digits| (digits, 16));
    let mut value = 0u64;
    for group in digits.split(|&byte| byte == b'_') {
        group.first()?;
        for &digit in group {
            value =
                value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())?;
        }
    }
    Some(value)
}

fn parse_with_wast<T: for<'a> Parse<'a>>(text: &str) -> Option<T> {
    wast::parser::parse(&ParseBuffer::new(text).ok()?).ok()
}

/// Returns `None` unless `constant` has one of the four number types.
pub(super) fn format_number(constant: Const) -> Option<String> {
    let nan = |negative: bool, payload: u128| format!("{}nan:{payload:#x}", if negative { "-" } else { "" });
    Some(match (constant.kind(), constant.ty()) {
        (ConstKind::Int(_), _) => constant.as_i128()?.to_string(),
        (&ConstKind::Float(bits), Type::F32) => match f32::from_bits(bits as u32) {
            value if value.is_nan() => nan(value.is_sign_negative(), bits & ((1 << 23) - 1)),
            value => format!("{value:?}"),
        },
        (&ConstKind::Float(bits), Type::F64) => match f64::from_bits(bits as u64) {
            value if value.is_nan() => nan(value.is_sign_negative(), bits & ((1 << 52) - 1)),
            value => format!("{value:?}"),
        },
        _ => return None,
    })
}

/// Parses the string literal `quoted`, which includes its quotes.
pub(super) fn parse_string_bytes(quoted: &[u8]) -> Option<Vec<u8>> {
    let mut lexer = wast::lexer::Lexer::new(str::from_utf8(quoted).ok()?);
    lexer.allow_confusing_unicode(true);
    let buffer = ParseBuffer::new_with_lexer(lexer).ok()?;
    wast::parser::parse::<&[u8]>(&buffer).ok().map(<[u8]>::to_vec)
}

pub(super) fn parse_string(token: &Token) -> ParseResult<Sym> {
    let bytes = parse_string_bytes(token.text.strip_prefix(b"$").unwrap_or(token.text));
    bytes
        .map(|bytes| Sym::from_bytes(&bytes))
        .ok_or_else(|| Diagnostic::error(token.span, "this string has an invalid escape or character"))
}

pub(super) fn escape_string(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => escaped.push(byte as char),
            _ => escaped += &format!("\\{byte:02x}"),
        }
    }
    escaped
}

/// Parses `$name` or `$"name"`.
pub(super) fn parse_identifier(token: &Token) -> ParseResult<Sym> {
    match token.text {
        b"$" | b"$\"\"" => Err(Diagnostic::error(token.span, "an identifier cannot be empty")),
        [b'$', b'"', ..] => parse_string(token),
        text => Ok(Sym::from_bytes(&text[1..])),
    }
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\",;()[]{}".contains(&byte)
}

/// Formats `$name`, or `$"name"` if `name` needs quotes.
pub(super) fn format_quoted_identifier(name: &str) -> String {
    if name.bytes().all(is_identifier_byte) {
        format!("${name}")
    } else {
        format!("$\"{}\"", escape_string(name))
    }
}

/// Formats an identifier for tools that predate `$"name"`: invalid bytes are percent-encoded, as in
/// `%5b`.
pub(super) fn format_escaped_identifier(name: &str) -> String {
    let mut safe = String::from("$");
    for byte in name.bytes() {
        if is_identifier_byte(byte) { safe.push(byte as char) } else { safe += &format!("%{byte:02x}") }
    }
    safe
}
