//! Builds the diagnostic for a match event: the directive, the search range and the closest fuzzy match.

use std::ops::Range;

use rewright_base::spelling::{format_suggestion, is_one_edit_apart};
use similar::{ChangeTag, TextDiff};

use super::Files;
use super::matcher::{MatchEvent, MatchResult};
use super::scan::Kind;
use super::script::{Directive, Script};
use super::text::Text;
use crate::{Diagnostic, Label, Severity};

/// These limits bound the cost of fuzzy matching and of the diff.
const MAX_SEARCHED_LINES: usize = 2000;
const MAX_COMPARED_BYTES: usize = 300;
const MAX_DIFF_LINES: usize = 30;

pub(super) fn explain_event(event: &MatchEvent, script: &Script, files: &Files) -> Diagnostic {
    let MatchEvent { directive, search_range: searched, values, .. } = event;
    let name = &directive.name;
    let input = &files.input;
    let source = if directive.line.is_some() { &files.checks } else { &files.command_line };
    let mut labels = vec![source.make_label(directive.span.clone(), describe_substitutions(event, source))];
    let mut help = None;
    let message = match &event.result {
        MatchResult::Matched(found) => {
            labels.push(input.make_label(found.clone(), "found here"));
            format!("{name}: found the expected text")
        }
        MatchResult::Absent => {
            labels.extend(label_search_range(input, searched));
            format!("{name}: the excluded text is absent")
        }
        MatchResult::Missing { previous_matches } => {
            let nearest = find_fuzzy_match(event, input);
            labels.extend(nearest.clone().map(|line| input.make_label(line, "the nearest miss")));
            labels.extend(label_search_range(input, searched));
            help = format_diff(event, nearest, script, files);
            match directive.kind {
                Kind::Count(count) => format!("{name}: found only {previous_matches} of {count} matches"),
                _ => format!("{name}: expected text not found in the input"),
            }
        }
        MatchResult::WrongLine { found, distance } => {
            labels.push(input.make_label(found.clone(), "found here"));
            labels.push(input.make_label(searched.start..searched.start, "the previous match ended here"));
            help = format_diff(event, None, script, files);
            let expected_line = if directive.kind == Kind::Same { "the same" } else { "the next" };
            match distance {
                0 => format!(
                    "{name}: the match is on the same line as the previous one, not on {expected_line}"
                ),
                1 => {
                    format!("{name}: the match is on the line after the previous one, not on {expected_line}")
                }
                _ => format!(
                    "{name}: the match is {distance} lines after the previous one, not on {expected_line} line"
                ),
            }
        }
        MatchResult::ExcludedMatch(found) => {
            labels.push(input.make_label(found.clone(), "found here"));
            labels.extend(label_search_range(input, searched));
            format!("{name}: excluded text found in the input")
        }
        MatchResult::SubstitutionFailed(fault) => {
            let start = directive.span.start;
            labels = vec![source.make_label(start + fault.span.start..start + fault.span.end, "")];
            let used = String::from_utf8_lossy(&source.bytes[start..][fault.span.clone()]);
            let similar = values.strings.keys().filter(|defined| is_one_edit_apart(defined, &used)).min();
            help = similar.map(|defined| format_suggestion(defined));
            format!("{name}: {}", fault.message)
        }
    };
    let severity = if event.is_error() { Severity::Error } else { Severity::Remark };
    Diagnostic { labels, help, ..Diagnostic::new(severity, message) }
}

fn describe_substitutions(event: &MatchEvent, source: &Text) -> String {
    let pattern = &source.bytes[event.directive.span.clone()];
    let describe = |(span, value): (Range<usize>, Vec<u8>)| {
        format!("`{}` is `{}`", String::from_utf8_lossy(&pattern[span]), String::from_utf8_lossy(&value))
    };
    let mut descriptions: Vec<_> =
        event.directive.pattern.collect_substitutions(&event.values).into_iter().map(describe).collect();
    descriptions.dedup();
    descriptions.join(", ")
}

fn label_search_range(input: &Text, range: &Range<usize>) -> Vec<Label> {
    if range.is_empty() {
        return vec![input.make_label(range.clone(), "the range to search is empty")];
    }
    let end = range.end - usize::from(input.bytes[range.end - 1] == b'\n');
    vec![
        input.make_label(range.start..range.start, "searched from here"),
        input.make_label(end..end, "to here"),
    ]
}

/// Returns the line of the search range with the smallest edit distance to the pattern, or `None` if that distance
/// exceeds half the length of the pattern.
pub(super) fn find_fuzzy_match(event: &MatchEvent, input: &Text) -> Option<Range<usize>> {
    let literal_text = event.directive.pattern.collect_literal_text(&event.values);
    let literal_text = literal_text.trim_ascii();
    let literal_text = &literal_text[..literal_text.len().min(MAX_COMPARED_BYTES)];
    let scored = input.lines(event.search_range.clone()).take(MAX_SEARCHED_LINES).map(|line| {
        let text = &input.bytes[line.clone()];
        let start = line.end - text.trim_ascii_start().len();
        let text = text.trim_ascii();
        (
            compute_substring_distance(literal_text, &text[..text.len().min(MAX_COMPARED_BYTES)]),
            start..start + text.len(),
        )
    });
    let (distance, line) = scored.min_by_key(|(distance, _)| *distance)?;
    (distance * 2 <= literal_text.len() && !literal_text.is_empty()).then_some(line)
}

/// Returns the minimum edit distance between `pattern` and any substring of `line`.
fn compute_substring_distance(pattern: &[u8], line: &[u8]) -> usize {
    let mut row = vec![0; line.len() + 1];
    for &byte in pattern {
        let mut diagonal = row[0];
        row[0] += 1;
        for (column, &other) in line.iter().enumerate() {
            let best = (diagonal + usize::from(byte != other)).min(row[column] + 1).min(row[column + 1] + 1);
            diagonal = std::mem::replace(&mut row[column + 1], best);
        }
    }
    row.into_iter().min().unwrap_or_default()
}

/// Returns a diff of the failed directive and the following `CHECK-NEXT`s against the lines that they should match.
fn format_diff(
    event: &MatchEvent,
    nearest: Option<Range<usize>>,
    script: &Script,
    files: &Files,
) -> Option<String> {
    let takes_next_line = |directive: &Directive| matches!(directive.kind, Kind::Next | Kind::Empty);
    let input = &files.input;
    let start = match nearest {
        _ if takes_next_line(event.directive) => input.lines(event.search_range.clone()).nth(1)?.start,
        nearest => nearest?.start,
    };
    let later = script.directives.iter().skip_while(|other| !std::ptr::eq(*other, event.directive)).skip(1);
    let expected: Vec<_> = [event.directive]
        .into_iter()
        .chain(later.take_while(|other| takes_next_line(other)))
        .take(MAX_DIFF_LINES)
        .collect();
    let lines: Vec<_> = input
        .lines(start..event.search_range.end)
        .take(expected.len() + MAX_DIFF_LINES)
        .map(|line| &input.bytes[line])
        .collect();
    let format_line =
        |text: &[u8]| String::from_utf8_lossy(&text[..text.len().min(MAX_COMPARED_BYTES)]).trim().to_owned();

    // Each directive is replaced by the next line that it matches, so that the diff contains only real mismatches.
    let mut values = event.values.clone();
    let mut next = 0;
    let substitute_match = |directive: &&Directive| {
        if directive.kind == Kind::Empty {
            return String::new();
        }
        let search = directive.pattern.compile_leniently(&values);
        let Some(skipped) = lines[next..].iter().position(|line| search.find(line, &mut values).is_some())
        else {
            return format_line(&files.checks.bytes[directive.span.clone()]);
        };
        next += skipped + 1;
        format_line(lines[next - 1])
    };
    let old: Vec<_> = expected.iter().map(substitute_match).collect();
    let new: Vec<_> = lines.iter().take(next.max(expected.len())).map(|line| format_line(line)).collect();
    let old = old.join("\n") + "\n";
    let new = new.join("\n") + "\n";
    let mut text = String::from("the directives (-) against the input (+):");
    for change in TextDiff::from_lines(&old, &new).iter_all_changes() {
        let sign = match change.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        text += format!("\n{sign} {}", change.value()).trim_end_matches('\n').trim_end_matches(' ');
    }
    (old != new).then_some(text)
}
