//! `--dump-input`: prints the input with an annotation for each search range and match.

use std::fmt::Write;
use std::ops::Range;

use super::Options;
use super::explain::find_fuzzy_match;
use super::matcher::{MatchEvent, MatchResult};
use super::options::DumpFilter;
use super::scan::Kind;
use super::text::Text;

const MAX_LINE_BYTES: usize = 240;

struct Annotation {
    /// The kind and line number of the directive, such as `next:12`.
    tag: String,
    range: Range<usize>,
    lines: Range<usize>,
    marker: char,
    note: &'static str,
    is_error: bool,
}

pub(super) fn format_annotated_input(input: &Text, events: &[MatchEvent], options: &Options) -> String {
    let mut lines: Vec<_> = input.lines(0..input.bytes.len()).collect();
    if lines.is_empty() {
        lines.push(0..0);
    }
    let annotations: Vec<_> =
        events.iter().flat_map(|event| build_annotations(event, input, &lines)).collect();
    let is_shown = select_shown_lines(&annotations, lines.len(), options);
    let mut annotations_by_line: Vec<Vec<&Annotation>> = vec![Vec::new(); lines.len()];
    for annotation in &annotations {
        for line in annotation.lines.clone().filter(|&line| is_shown[line]) {
            annotations_by_line[line].push(annotation);
        }
    }

    let tag_widths = annotations.iter().map(|annotation| annotation.tag.len());
    let width = tag_widths.chain([lines.len().to_string().len() + 1]).max().unwrap_or_default();
    let mut out = String::from("Input was:\n<<<<<<\n");
    for (index, line) in lines.iter().enumerate() {
        if !is_shown[index] {
            if index == 0 || is_shown[index - 1] {
                let _ = writeln!(out, "{:>width$}", "...");
            }
            continue;
        }
        let visible = line.start..line.end.min(line.start + MAX_LINE_BYTES);
        let text = String::from_utf8_lossy(&input.bytes[visible.clone()]);
        let text = text.replace('\t', " ").replace(char::is_control, "\u{fffd}");
        let ellipsis = if line.len() > MAX_LINE_BYTES { "…" } else { "" };
        let _ =
            writeln!(out, "{}", format!("{:>width$} {text}{ellipsis}", format!("{}:", index + 1)).trim_end());
        for annotation in &annotations_by_line[index] {
            let annotation_line =
                format!("{:<width$} {}", annotation.tag, annotation.format_underline(input, index, &visible));
            let _ = writeln!(out, "{}", annotation_line.trim_end());
        }
    }
    out + ">>>>>>\n"
}

impl Annotation {
    /// Returns the underline for the `visible` byte range of the input line at `index`.
    fn format_underline(&self, input: &Text, index: usize, visible: &Range<usize>) -> String {
        let column = |offset: usize| {
            let before = visible.start..offset.clamp(visible.start, visible.end);
            String::from_utf8_lossy(&input.bytes[before]).chars().count()
        };
        let start = column(self.range.start);
        let end = column(self.range.end);
        let (mark, note) = if index == self.lines.start { (self.marker, self.note) } else { ('~', "") };
        format!("{:start$}{mark}{} {note}", "", "~".repeat(end.saturating_sub(start + 1)))
    }
}

fn build_annotations(event: &MatchEvent, input: &Text, lines: &[Range<usize>]) -> Vec<Annotation> {
    let kind = match event.directive.kind {
        Kind::Plain => "check",
        Kind::Count(_) => "count",
        Kind::Next => "next",
        Kind::Same => "same",
        Kind::Empty => "empty",
        Kind::Not => "not",
        Kind::Dag => "dag",
        Kind::Label => "label",
    };
    let tag = event.directive.line.map_or(format!("{kind}:imp"), |line| format!("{kind}:{line}"));
    let line_of = |offset: usize| lines.partition_point(|line| line.start <= offset) - 1;
    let new = |range: &Range<usize>, mark, note| {
        let lines = line_of(range.start)..line_of(range.end.saturating_sub(1).max(range.start)) + 1;
        Annotation {
            tag: tag.clone(),
            range: range.clone(),
            lines,
            marker: mark,
            note,
            is_error: event.is_error(),
        }
    };
    match &event.result {
        MatchResult::Matched(found) => vec![new(found, '^', "")],
        MatchResult::Absent => vec![new(&event.search_range, 'X', "")],
        MatchResult::WrongLine { found, .. } => vec![new(found, '!', "error: match on the wrong line")],
        MatchResult::ExcludedMatch(found) => vec![new(found, '!', "error: no match expected")],
        MatchResult::SubstitutionFailed(_) => {
            vec![new(&event.search_range, 'X', "error: the pattern cannot be computed")]
        }
        MatchResult::Missing { .. } => {
            let nearest = find_fuzzy_match(event, input)
                .map(|line| new(&(line.start..line.start), '?', "the nearest miss"));
            [new(&event.search_range, 'X', "error: no match found")].into_iter().chain(nearest).collect()
        }
    }
}

fn select_shown_lines(annotations: &[Annotation], line_count: usize, options: &Options) -> Vec<bool> {
    let filter = options.dump_filter();
    let context = options.dump_context();
    let mut is_shown = vec![filter == DumpFilter::All; line_count];
    for annotation in
        annotations.iter().filter(|annotation| annotation.is_error || filter != DumpFilter::Error)
    {
        let Range { start, end } = annotation.lines;
        let end = if filter == DumpFilter::AnnotationFull { end } else { start + 1 };
        is_shown[start.saturating_sub(context)..end.saturating_add(context).min(line_count)].fill(true);
    }
    is_shown
}
