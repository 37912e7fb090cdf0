//! Built-ins for strings.

use super::{Builtin, Role};
use crate::value::Val;

pub(super) const ALL: &[Builtin] = builtins! {
    /// The concatenation of two strings. `"{a}{b}"` does the same for any values.
    "String ++ String: String" (cx, a, b) => cx.alloc_string(&[a.as_str(), b.as_str()].concat())?,
    /// The number of bytes in the string.
    "String.length: Int" (_, text) => Val::from_usize(text.as_str().len()),
    /// Whether the string has this prefix.
    "String.starts_with(String): Bool" (_, text, part) => text.as_str().starts_with(part.as_str()),
    /// Whether the string has this suffix.
    "String.ends_with(String): Bool" (_, text, part) => text.as_str().ends_with(part.as_str()),
    /// Whether another string occurs in this one.
    "String.contains(String): Bool" (_, text, part) => text.as_str().contains(part.as_str()),
    /// The string with each occurrence of the first argument replaced by the second.
    "String.replace(String, String): String" (cx, text, old, new) where role = Role::NonConstantCost => match text.as_str().contains(old.as_str()) {
        true => {
            cx.check_memory_limit(text.as_str().matches(old.as_str()).count().saturating_mul(new.as_str().len()) / 8)?;
            cx.alloc_string(&text.as_str().replace(old.as_str(), new.as_str()))?
        }
        false => text,
    },
    /// The substrings between separators, with surrounding whitespace trimmed.
    "String.split(String): [String]" (cx, text, separator) where role = Role::NonConstantCost => {
        cx.heap.alloc_flat_list(text.as_str().split(separator.as_str()).map(|piece| Val::from_text(piece.trim())))
    },
    /// The concatenation of the strings, with a separator between them.
    "[String].join(String): String" (cx, list, separator) where role = Role::NonConstantCost => {
        let pieces: Vec<&str> = cx.heap.get_items(list).iter().map(|piece| piece.as_str()).collect();
        cx.check_memory_limit(pieces.iter().map(|piece| piece.len() + separator.as_str().len()).sum::<usize>() / 8)?;
        cx.alloc_string(&pieces.join(separator.as_str()))?
    },
    /// The string in upper case.
    "String.upper: String" (cx, text) => cx.alloc_string(&text.as_str().to_uppercase())?,
    /// The string parsed as a decimal integer.
    "String.to_int: Int?" (cx, text) => text.as_str().parse().ok().map(|value| cx.heap.alloc_big_int(value)),
};
