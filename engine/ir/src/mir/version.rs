//! Infers the LLVM version that printed a file and its exception-handling style, which the file
//! does not record.

use memchr::memmem;

use super::lines::find_line_start;
use super::names::is_name_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TargetInfo {
    pub version: u32,
    pub is_exnref: bool,
}

const LATEST_VERSION: u32 = 22;

/// Fields of a function, each with the first version that prints it.
const FIELDS: [(&str, u32); 8] = [
    ("hasEHContTarget:", 21),
    ("hasFakeUses:", 20),
    ("noPhis:", 20),
    ("isCalleeSavedInfoValid:", 19),
    ("isOutlined:", 17),
    ("debugInstrRef:", 16),
    ("callsEHReturn:", 15),
    ("failsVerification:", 14),
];

impl TargetInfo {
    /// `first` is the first function's document and `all` is the text of every function.
    pub fn infer(first: &[u8], all: &[u8]) -> TargetInfo {
        let field = FIELDS.into_iter().find(|(field, _)| contains_word(first, field));
        let mut version = field.map_or(13, |(_, version)| version);
        if version == 21 && contains_word(first, "frameInfo:") && !contains_word(first, "savePoint:") {
            version = 22;
        }
        let uses_any = |words: &[&str]| words.iter().any(|word| contains_word(all, word));
        let uses_exnref = uses_any(&["TRY_TABLE", "THROW_REF", "CATCH_REF", "CATCH_ALL_REF"]);
        // A file without llc's fields is hand-written, and targets the latest version that can
        // parse it.
        let is_hand_written = field.is_none() && !contains_word(first, "exposesReturnsTwice:");
        let is_old = || {
            uses_any(&["CATCH", "CATCH_ALL"]) || uses_any(&["CLEANUPRET"]) && !uses_any(&["CLEANUPRET %bb"])
        };
        if version < 20 && (uses_exnref || uses_any(&["CATCH_LEGACY", "CATCH_ALL_LEGACY"])) {
            version = if is_hand_written { LATEST_VERSION } else { 20 };
        } else if is_hand_written && !is_old() {
            version = LATEST_VERSION;
        } else if version < 19 && uses_any(&["RETHROW %bb", "CLEANUPRET %bb"]) {
            version = 19;
        }
        TargetInfo { version, is_exnref: uses_exnref || version >= 20 && uses_any(&["CATCH", "CATCH_ALL"]) }
    }
}

/// Whether `word` occurs in `text` as a whole word, outside comments.
fn contains_word(text: &[u8], word: &str) -> bool {
    memmem::find_iter(text, word).any(|offset| {
        let joins = |byte: Option<&u8>| {
            byte.is_some_and(|&byte| byte != b'.' && is_name_byte(byte) || b"@&\"".contains(&byte))
        };
        let before = &text[find_line_start(text, offset)..offset];
        !joins(text.get(offset + word.len()))
            && before.last().is_none_or(u8::is_ascii_whitespace)
            && !before.iter().any(|byte| b";#".contains(byte))
            && !before.starts_with(b"name:")
    })
}
