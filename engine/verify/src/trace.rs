//! Positions in a trace of observable events, and the text of a trace, for all dialects.
//!
//! Each dialect defines its own events, because the memory models differ. `llvm` checks AFTER against BEFORE's
//! trace as it runs, and `wasm` compares two complete traces.

use std::fmt;

use rewright_base::words;

/// The maximum number of lines that [`elide_middle_lines`] and [`keep_significant_lines`] keep.
const MAX_LINES_AT_ENDS: usize = 24;
const MAX_SIGNIFICANT_LINES: usize = 30;

/// An event at which the states of the two programs are compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TracePoint {
    /// Call number `ordinal` of `callee`, counted from 1.
    Call {
        callee: String,
        ordinal: u32,
    },
    End,
}

impl fmt::Display for TracePoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            TracePoint::Call { callee, ordinal } => write!(f, "at {}", format_call_ordinal(callee, *ordinal)),
            TracePoint::End => f.write_str("at the end"),
        }
    }
}

/// Returns a phrase such as "the second call of @g".
pub(crate) fn format_call_ordinal(callee: &str, ordinal: u32) -> String {
    format!("the {} call of {callee}", words::format_ordinal(ordinal))
}

/// Returns a line such as "the second call of @g, with (1, 2), throws". `arguments` has no parentheses.
pub(crate) fn format_stub_call(callee: &str, ordinal: u32, arguments: &str, outcome: &str) -> String {
    let call = format_call_ordinal(callee, ordinal);
    if arguments.is_empty() {
        format!("{call} {outcome}")
    } else {
        format!("{call}, with ({arguments}), {outcome}")
    }
}

/// If there are too many `lines`, replaces those in the middle by their count.
pub(crate) fn elide_middle_lines(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LINES_AT_ENDS {
        let elided = MAX_LINES_AT_ENDS / 3..lines.len() - 2 * MAX_LINES_AT_ENDS / 3;
        let summary = format!("({} more)", elided.len());
        lines.splice(elided, [summary]);
    }
    lines
}

pub(crate) struct TraceLine {
    pub text: String,
    /// False if the line describes the default behaviour, such as a call that returns 0.
    pub is_significant: bool,
}

/// If there are too many `lines`, keeps only the last significant ones, after a count of the others.
pub(crate) fn keep_significant_lines(mut lines: Vec<TraceLine>) -> Vec<String> {
    let line_count = lines.len();
    let mut kept = Vec::new();
    if line_count > MAX_SIGNIFICANT_LINES {
        lines.retain(|line| line.is_significant);
        lines.drain(..lines.len().saturating_sub(MAX_SIGNIFICANT_LINES));
        let elided_count = line_count - lines.len();
        kept.push(format!("({elided_count} of the {line_count} events that follow are left out)"));
    }
    kept.extend(lines.into_iter().map(|line| line.text));
    kept
}
