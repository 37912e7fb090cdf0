//! Detects directives that are echoed in FileCheck's input.
//!
//! `opt` drops comments, but `rewright opt` preserves unchanged text byte for byte. A directive that reappears in
//! the output would match itself.

use std::collections::HashSet;

use rewright_base::text::strip_byte_order_mark;

use super::Options;
use super::scan::{RawDirective, scan_directives};
use crate::text::{COMMENT_MARKERS, contains_substring, find_code_before_comment};
use crate::{Diagnostic, Severity, Source};

pub(super) fn check_for_echoes(checks: Source, input: Source, options: &Options) -> Option<Diagnostic> {
    let echo = find_echoes(checks.text, input.text, options).into_iter().next()?;
    let warning =
        Diagnostic::new(Severity::Warning, "the input contains the directives, so they can match themselves");
    let help = "`rewright test` removes the check file's comments from the input; elsewhere, use `grep -v`";
    Some(warning.with_label(input.create_label(echo.head, "")).help(help))
}

/// Returns `input` without the comments of `checks`, or `None` if `input` repeats no directive of `checks`.
pub(crate) fn strip_echoes(checks: &[u8], input: &[u8], options: &Options) -> Option<Vec<u8>> {
    let mut echoes = find_echoes(checks, input, options).into_iter().peekable();
    echoes.peek()?;
    let comments: HashSet<_> = checks.split(|&byte| byte == b'\n').filter_map(extract_comment).collect();
    let mut kept = Vec::with_capacity(input.len());
    let mut start = 0;
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        let echo = echoes.next_if(|echo| echo.head.start < start + line.len());
        match echo {
            _ if extract_comment(line).is_some_and(|comment| comments.contains(comment)) => {}
            Some(echo) => {
                if let Some(code) = find_code_before_comment(&input[start..echo.head.start]) {
                    kept.extend(code);
                    kept.push(b'\n');
                }
            }
            None => kept.extend(line),
        }
        start += line.len();
    }
    Some(kept)
}

/// Returns the directives of `input` that also occur in `checks`.
fn find_echoes<'a>(checks: &[u8], input: &[u8], options: &'a Options) -> Vec<RawDirective<'a>> {
    let prefixes = options.prefixes();
    if prefixes.iter().all(|prefix| prefix.is_empty() || !contains_substring(input, prefix)) {
        return Vec::new();
    }
    fn get_directive_text<'t>(text: &'t [u8], found: &RawDirective) -> &'t [u8] {
        text[found.head.start..found.pattern.end].trim_ascii_end()
    }
    let directives =
        |text| scan_directives(text, &prefixes, &options.comment_prefixes()).into_iter().flatten();
    let own_directives: HashSet<_> =
        directives(checks).map(|found| get_directive_text(checks, &found)).collect();
    directives(input).filter(|found| own_directives.contains(get_directive_text(input, found))).collect()
}

/// Returns the trimmed `line` if it contains only a comment. `; Function Attrs:` is excluded, because `opt` prints
/// it and tests check it.
fn extract_comment(line: &[u8]) -> Option<&[u8]> {
    let line = strip_byte_order_mark(line).trim_ascii();
    (COMMENT_MARKERS.contains(line.first()?) && !line.starts_with(b"; Function Attrs:")).then_some(line)
}
