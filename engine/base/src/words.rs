//! Formats numbers for English messages.

use std::fmt::Display;

/// Formats `number` as an ordinal, such as `first` or `21st`. `number` must not be 0.
pub fn format_ordinal(number: u32) -> String {
    const WORDS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
    if let Some(word) = WORDS.get(number as usize - 1) {
        return word.to_string();
    }
    match (number % 100, number % 10) {
        (11..=13, _) => format!("{number}th"),
        (_, 1) => format!("{number}st"),
        (_, 2) => format!("{number}nd"),
        (_, 3) => format!("{number}rd"),
        _ => format!("{number}th"),
    }
}

/// Formats `count` with `noun` in the singular or plural: `1 block`, `2 blocks`.
pub fn format_count(count: impl Display, noun: &str) -> String {
    match count.to_string().as_str() {
        "1" => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
