//! Escapes text for HTML and Graphviz.

use std::fmt::{self, Display, Write};

/// Escapes `text` for HTML or SVG content, or for a quoted attribute.
pub(super) fn escape_html(text: &str) -> impl Display {
    fmt::from_fn(move |out| {
        text.chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            '\r' => Ok(()),
            '\n' | '\t' => out.write_char(character),
            _ => out.write_char(replace_invisible(character)),
        })
    })
}

/// Escapes `text` for a quoted Graphviz label, in which both backslashes and entities are interpreted.
pub(super) fn escape_dot(text: &str) -> impl Display {
    fmt::from_fn(move |out| {
        text.chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '"' | '\\' => write!(out, "\\{character}"),
            _ => out.write_char(replace_invisible(character)),
        })
    })
}

/// Truncates `text` to at most `columns` characters. If it is truncated, the last character is an ellipsis.
pub(super) fn truncate_text(text: &str, columns: usize) -> String {
    match text.chars().nth(columns) {
        Some(_) => text.chars().take(columns - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// Replaces control characters and bidirectional overrides, which could disguise the code.
fn replace_invisible(character: char) -> char {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if character.is_control() || reorders { char::REPLACEMENT_CHARACTER } else { character }
}
