//! `diff` in a RUN line.

use rewright_base::text::strip_byte_order_mark;

use super::streams::Streams;
use super::{CommandResult, ExitState, Shell, write_output};
use crate::Source;
use crate::text::format_unified_diff;

/// With any other flag, the system's `diff` is run.
pub(super) const FLAGS: &[&str] = &["-u", "-b", "-w", STRIP_CR];
const STRIP_CR: &str = "--strip-trailing-cr";

impl Shell<'_> {
    pub(super) fn run_diff(
        &mut self,
        names: [&str; 2],
        flags: &[&str],
        streams: &mut Streams,
    ) -> CommandResult {
        let old = normalize_text(&self.read_operand(names[0], streams)?, flags);
        let new = normalize_text(&self.read_operand(names[1], streams)?, flags);
        if old != new {
            let report = describe_difference(
                Source { name: names[0], text: &old },
                Source { name: names[1], text: &new },
            );
            write_output(&mut streams.stdout, report)?;
        }
        Ok(ExitState::from_success(old == new))
    }
}

/// Returns a unified diff, or a description if the difference would be invisible in a diff.
fn describe_difference(old: Source, new: Source) -> String {
    let only = if normalize_text(old.text, &[STRIP_CR]) == normalize_text(new.text, &[STRIP_CR]) {
        "in their line endings, which `--strip-trailing-cr` ignores"
    } else if strip_byte_order_mark(old.text) == strip_byte_order_mark(new.text) {
        "in a byte-order mark"
    } else if String::from_utf8_lossy(old.text) == String::from_utf8_lossy(new.text) {
        "in bytes that are not UTF-8"
    } else {
        return format_unified_diff(old, new);
    };
    format!("`{}` and `{}` differ only {only}\n", old.name, new.name)
}

/// Normalises `text` to remove the differences that `flags` ignore.
fn normalize_text(text: &[u8], flags: &[&str]) -> Vec<u8> {
    if flags.iter().all(|flag| *flag == "-u") {
        return text.to_vec();
    }
    let normalise_line = |line: &[u8]| {
        let mut line = line.strip_suffix(b"\n").unwrap_or(line).to_vec();
        line.pop_if(|last| *last == b'\r');
        if flags.contains(&"-w") {
            line.retain(|byte| !byte.is_ascii_whitespace());
        } else if flags.contains(&"-b") {
            line =
                line.trim_ascii_end().iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
            line.dedup_by(|a, b| *a == b' ' && *b == b' ');
        }
        line.push(b'\n');
        line
    };
    text.split_inclusive(|&byte| byte == b'\n').flat_map(normalise_line).collect()
}
