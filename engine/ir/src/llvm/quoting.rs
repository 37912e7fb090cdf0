//! Quoting and escaping of names and strings.
//!
//! A name is an arbitrary byte string, but a [`Sym`] is UTF-8. An invalid byte is therefore mapped
//! to a private-use character, as are the digits of `@"0"`, which is a different symbol from `@0`.

use std::borrow::Cow;

use super::lexer::is_identifier_byte;
use crate::Sym;

const RAW_BYTES: u32 = 0x10_FF00;

/// Parses a possibly quoted name. `source_text` has no sigil.
#[inline]
pub(super) fn parse_name(source_text: &[u8]) -> Sym {
    let [b'"', quoted @ .., b'"'] = source_text else {
        return Sym::from_bytes(strip_leading_zeros(source_text));
    };
    let bytes = unescape(quoted);
    let raw = |byte: &u8| char::from_u32(RAW_BYTES + u32::from(*byte));
    if is_number(&bytes) {
        return Sym::new(&bytes.iter().filter_map(raw).collect::<String>());
    }
    if let Ok(text) = str::from_utf8(&bytes) {
        return Sym::new(text);
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(raw));
    }
    Sym::new(&text)
}

/// Strips the leading zeros of a number, since `@01` is `@1`.
fn strip_leading_zeros(source_text: &[u8]) -> &[u8] {
    let zeros = source_text.iter().take_while(|&&byte| byte == b'0').count();
    if zeros > 0 && is_number(source_text) {
        &source_text[zeros.min(source_text.len() - 1)..]
    } else {
        source_text
    }
}

/// Returns the attribute key of the group reference `source_text`, which includes its `#`.
pub(super) fn parse_group_key(source_text: &[u8]) -> Sym {
    Sym::from_bytes(&[b"#", strip_leading_zeros(&source_text[1..])].concat())
}

/// Returns a lookup key that is equal for the quoted and unquoted forms of a local name.
#[inline]
pub(super) fn to_lookup_key(source_text: &[u8]) -> Cow<'_, [u8]> {
    match source_text {
        [b'"', quoted @ .., b'"'] => unescape(quoted),
        _ => source_text.into(),
    }
}

#[inline]
pub(super) fn is_number(source_text: &[u8]) -> bool {
    !source_text.is_empty() && source_text.iter().all(u8::is_ascii_digit)
}

/// Parses decimal `digits`. Returns `None` if they are invalid or overflow.
#[inline]
pub(super) fn parse_number(digits: &[u8]) -> Option<u64> {
    let digit = |byte: &u8| Some(u64::from(byte.wrapping_sub(b'0'))).filter(|&digit| digit < 10);
    match digits.len() {
        0 => None,
        // Up to 19 digits cannot overflow.
        1..20 => digits.iter().try_fold(0, |value, byte| Some(value * 10 + digit(byte)?)),
        _ => digits.iter().try_fold(0u64, |value, byte| value.checked_mul(10)?.checked_add(digit(byte)?)),
    }
}

pub(super) fn unescape(quoted: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', quoted).is_none() {
        return quoted.into();
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(quoted.len());
    let mut rest = quoted;
    loop {
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (hex(high) << 4 | hex(low), 3)
            }
            [byte, ..] => (*byte, 1),
            [] => return bytes.into(),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

pub(super) fn write_escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    const DIGITS: &[u8] = b"0123456789ABCDEF";
    for &byte in bytes {
        match byte {
            b'\\' => out.extend(b"\\\\"),
            b' ' | b'!' | b'#'..=b'~' => out.push(byte),
            _ => out.extend([b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]),
        }
    }
}

/// Writes a name without its sigil, in quotes where LLVM would use them.
pub(super) fn write_name(out: &mut Vec<u8>, name: &str) {
    let bytes = name.as_bytes();
    let plain = bytes.first().is_some_and(|first| !first.is_ascii_digit())
        && bytes.iter().all(|&byte| is_identifier_byte(byte) && byte != b'$');
    if plain || is_number(bytes) {
        return out.extend_from_slice(bytes);
    }
    out.push(b'"');
    for character in name.chars() {
        match u32::from(character).checked_sub(RAW_BYTES) {
            Some(byte) => write_escaped(out, &[byte as u8]),
            None => write_escaped(out, character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    out.push(b'"');
}

#[inline]
pub(super) fn write_number(out: &mut Vec<u8>, mut value: u64) {
    let mut digits = [0; 20];
    let mut start = 20;
    loop {
        start -= 1;
        digits[start] = b'0' + (value % 10) as u8;
        value /= 10;
        if value == 0 {
            return out.extend_from_slice(&digits[start..]);
        }
    }
}
