//! A lenient scanner of LLVM IR text, for tools that edit the text without parsing it.
//!
//! Unlike the lexer, it accepts any input, including fragments, invalid IR and Machine IR. All offsets are in bytes.

use std::ops::Range;

use memchr::memchr;

use super::lexer::is_identifier_byte;

/// Whether `byte` may occur in an unquoted name. Only the name of metadata has backslash escapes.
pub fn is_name_byte(byte: u8) -> bool {
    is_identifier_byte(byte) || byte == b'\\'
}

/// Returns the length of the unquoted or quoted name at the start of `text`, or 0 if its quote is not closed.
pub fn measure_name(text: &[u8]) -> usize {
    match text {
        [b'"', quoted @ ..] => memchr(b'"', quoted).map_or(0, |length| length + 2),
        _ => text.iter().take_while(|&&byte| is_name_byte(byte)).count(),
    }
}

/// Returns the span of each name in `text`, including its sigil. Strings and comments are searched too.
pub fn find_names(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_sigil = |&offset: &usize| {
        b"@%!#$".contains(&text[offset]) && (offset == 0 || !is_name_byte(text[offset - 1]))
    };
    (0..text.len()).filter(is_sigil).map(|start| start..start + 1 + measure_name(&text[start + 1..]))
}

/// Returns the span of the parameter list of the first function header in `text`, excluding the parentheses.
pub fn find_parameter_list(text: &[u8]) -> Option<Range<usize>> {
    let name = memchr(b'@', text)?;
    let open = name + memchr(b'(', &text[name..])?;
    Some(open + 1..find_closing_parenthesis(text, open)?)
}

/// Returns the offset of the `)` that matches the `(` at offset `open`.
pub fn find_closing_parenthesis(text: &[u8], open: usize) -> Option<usize> {
    let mut depth = 0;
    let length = text[open..].iter().position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    Some(open + length?)
}

/// Returns `line` without its comment and trailing whitespace.
pub fn strip_comment(line: &str) -> &str {
    let mut in_string = false;
    let comment_start = line.find(|character| {
        in_string ^= character == '"';
        character == ';' && !in_string
    });
    line[..comment_start.unwrap_or(line.len())].trim_end()
}
