//! Small operations on text, which need not be UTF-8.

use std::time::Duration;

use crate::Source;

/// The characters of `;`, `;;`, `#` and `//`.
pub(crate) const COMMENT_MARKERS: &[u8] = b";#/";

pub(crate) fn contains_substring(text: &[u8], substring: &str) -> bool {
    memchr::memmem::find(text, substring.as_bytes()).is_some()
}

/// Returns the code in `line_prefix` before its trailing comment marker, or `None` if there is no code.
pub(crate) fn find_code_before_comment(line_prefix: &[u8]) -> Option<&[u8]> {
    let is_code = |byte: &u8| !COMMENT_MARKERS.contains(byte) && !byte.is_ascii_whitespace();
    line_prefix.iter().rposition(is_code).map(|last| &line_prefix[..=last])
}

pub(crate) fn format_unified_diff(old: Source, new: Source) -> String {
    /// After this timeout, the diff is still correct but may not be minimal.
    const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
    let before = String::from_utf8_lossy(old.text);
    let after = String::from_utf8_lossy(new.text);
    let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&*before, &*after);
    diff.unified_diff().header(old.name, new.name).to_string()
}
