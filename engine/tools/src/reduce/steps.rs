//! The reduction steps. A step need not preserve validity, since each candidate is checked.

use std::ops::Range;
use std::sync::Arc;

use rewright_driver::{Job, NoFiles, Output};
use rewright_ir::{Body, Module, Sym};

use super::{Reduction, llvm, measure_size};

/// The steps that try each line or word individually run only on texts of at most this many lines.
const MAX_FINE_GRAINED_LINES: usize = 80;

impl Reduction<'_> {
    /// Runs every step once, coarsest first. Returns whether the text became smaller.
    pub(super) fn run_round(&mut self) -> bool {
        let before = measure_size(&self.text);
        if !self.is_llvm() {
            self.replace_bodies(|_| Vec::new());
            self.remove_chunks(find_line_spans);
            return measure_size(&self.text) < before;
        }
        self.replace_bodies(llvm::convert_to_declaration);
        self.try_candidate(llvm::remove_metadata(&self.text));
        self.try_candidate(llvm::remove_unused_items(&self.text));
        for Body { name, .. } in self.list_bodies() {
            self.apply_in_chunks("reduce/returns", name);
            self.apply_one_at_a_time("reduce/edges", name);
            self.apply_one_at_a_time("reduce/invokes", name);
            self.apply_in_chunks("reduce/instructions", name);
            self.apply_in_chunks("reduce/operands", name);
            self.try_chunks(
                |reduction| {
                    reduction
                        .parse_module()
                        .map_or(0, |module| llvm::find_replaceable_instructions(&*module, name).len())
                },
                |reduction, range| llvm::replace_with_params(&*reduction.parse_module()?, name, range),
            );
            self.apply_one_at_a_time("reduce/jumps", name);
        }
        self.try_candidate(llvm::remove_unused_items(&self.text));
        if measure_size(&self.text).0 <= MAX_FINE_GRAINED_LINES || measure_size(&self.text) == before {
            self.remove_chunks(find_line_spans);
        }
        if measure_size(&self.text).0 <= MAX_FINE_GRAINED_LINES {
            self.remove_each(llvm::find_optional_tokens);
        }
        measure_size(&self.text) < before
    }

    pub(super) fn is_llvm(&self) -> bool {
        self.target.input_name.ends_with(".ll")
    }

    pub(super) fn parse_module(&self) -> Option<Arc<dyn Module>> {
        self.target.engine.module(self.target.set_input(&self.text)).ok()
    }

    fn list_bodies(&self) -> Vec<Body> {
        self.parse_module().map_or_else(Vec::new, |module| module.bodies().to_vec())
    }

    /// Delta debugging: tries `candidate` on chunks of the `count` elements, first on all of them, then on halves,
    /// and so on down to single elements. Chunks are visited from last to first, so that indices remain valid.
    fn try_chunks(
        &mut self,
        count: impl Fn(&Self) -> usize,
        candidate: impl Fn(&Self, Range<usize>) -> Option<Vec<u8>>,
    ) {
        let mut length = count(self);
        while length > 0 {
            for start in (0..count(self)).step_by(length).rev() {
                if self.target.is_past_deadline() {
                    return;
                }
                if let Some(candidate) = candidate(self, start..start + length) {
                    self.try_candidate(candidate);
                }
            }
            length = if length > 4 { length / 2 } else { length - 1 };
        }
    }

    fn replace_bodies(&mut self, replacement: fn(&[u8]) -> Vec<u8>) {
        self.try_chunks(
            |reduction| reduction.list_bodies().len(),
            |reduction, range| {
                let spans = reduction
                    .list_bodies()
                    .into_iter()
                    .take(range.end)
                    .skip(range.start)
                    .map(|body| body.span.range());
                Some(replace_spans(&reduction.text, spans, replacement))
            },
        );
    }

    fn apply_in_chunks(&mut self, step: &str, function: Sym) {
        self.try_chunks(
            |reduction| count_edited_matches(&reduction.apply_step(step, function, 0..usize::MAX)),
            |reduction, range| reduction.apply_step(step, function, range).to_vec(),
        );
    }

    fn apply_one_at_a_time(&mut self, step: &str, function: Sym) {
        let mut index = 0;
        while !self.target.is_past_deadline() {
            let output = self.apply_step(step, function, index..index + 1);
            if count_edited_matches(&output) == 0 {
                return;
            }
            // If the match is removed, the next match takes its index.
            if !output.to_vec().is_some_and(|candidate| self.try_candidate(candidate)) {
                index += 1;
            }
        }
    }

    /// Runs the shipped pass `step` on the matches in `function` whose indices are in `match_range`.
    fn apply_step(&self, step: &str, function: Sym, match_range: Range<usize>) -> Output {
        let pass = self.target.engine.pass(step, &mut NoFiles).expect("it is shipped");
        let mut job = Job::new(self.target.set_input(&self.text), vec![pass]);
        job.options = vec![
            ("target".into(), function.to_string()),
            ("from".into(), match_range.start.to_string()),
            ("to".into(), match_range.end.to_string()),
        ];
        self.target.engine.run(&job)
    }

    /// Removes chunks of the spans that `find_spans` returns.
    fn remove_chunks(&mut self, find_spans: fn(&[u8]) -> Vec<Range<usize>>) {
        self.try_chunks(
            |reduction| find_spans(&reduction.text).len(),
            |reduction, range| {
                let spans = find_spans(&reduction.text).into_iter().take(range.end).skip(range.start);
                Some(replace_spans(&reduction.text, spans, |_| Vec::new()))
            },
        );
    }

    /// Removes the spans that `find_spans` returns, one at a time. They may overlap.
    fn remove_each(&mut self, find_spans: fn(&[u8]) -> Vec<Range<usize>>) {
        let mut index = 0;
        while let Some(span) = find_spans(&self.text).into_iter().nth(index)
            && !self.target.is_past_deadline()
        {
            if !self.try_candidate(replace_spans(&self.text, [span], |_| Vec::new())) {
                index += 1;
            }
        }
    }
}

/// Replaces each of `spans` in `text` by its `replacement`. The spans must be sorted and disjoint.
pub(super) fn replace_spans(
    text: &[u8],
    spans: impl IntoIterator<Item = Range<usize>>,
    replacement: impl Fn(&[u8]) -> Vec<u8>,
) -> Vec<u8> {
    let mut result = Vec::new();
    let mut copied = 0;
    for span in spans {
        result.extend(&text[copied..span.start]);
        copied = span.end;
        result.extend(replacement(&text[span]));
    }
    [&result, &text[copied..]].concat()
}

pub(super) fn find_line_spans(text: &[u8]) -> Vec<Range<usize>> {
    let mut end = 0;
    let span = |line: &[u8]| {
        end += line.len();
        end - line.len()..end
    };
    text.split_inclusive(|&byte| byte == b'\n').map(span).collect()
}

/// Returns the number of edited matches. The first rule of a step fires once for each.
fn count_edited_matches(output: &Output) -> usize {
    output
        .tallies
        .first()
        .and_then(|statistics| statistics.match_counts.values().next())
        .map_or(0, |&count| count as usize)
}
