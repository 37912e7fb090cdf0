//! Test case reduction: shrinks a module while passes or a tool still fail on it or miscompile it.

pub(crate) mod llvm;
mod steps;

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use rewright_driver::{ErrorKind, Span};
use rewright_ir::Sym;
use rewright_verify::{CompareOptions, DifferenceKind, UbKind};

use crate::{Failure, FuzzTarget};

/// The interpreter's step limit for candidates, if the failure reproduces within it.
const CANDIDATE_STEP_LIMIT: u64 = 1_000_000;

/// Returns the smallest text found on which `target` fails as it does on `text`, or `None` if it does not fail.
///
/// `progress` is called after each candidate with the smallest text so far.
pub fn reduce_module(
    target: &FuzzTarget,
    text: &[u8],
    options: CompareOptions,
    progress: &mut dyn FnMut(&[u8]),
) -> Option<Vec<u8>> {
    let run = target.test_module(text, &options);
    let is_conclusive = run.is_conclusive();
    let failure = run.failure?;
    progress(text);
    let mut reduction = Reduction {
        target,
        options,
        text: text.to_vec(),
        signature: FailureSignature::new(&failure, target),
        is_conclusive,
        progress,
    };
    reduction.isolate_functions(&failure);
    // Lower the step limit if possible, so that a non-terminating candidate is cheap to reject.
    let original_step_limit = reduction.options.limits.steps;
    reduction.options.limits.steps = original_step_limit.min(CANDIDATE_STEP_LIMIT);
    if !reduction.reproduces_failure(&reduction.text.clone()) {
        reduction.options.limits.steps = original_step_limit;
    }
    while reduction.run_round() && !target.is_past_deadline() {}
    Some(reduction.text)
}

struct Reduction<'a> {
    target: &'a FuzzTarget<'a>,
    options: CompareOptions,
    /// The smallest text so far.
    text: Vec<u8>,
    /// The failure that every candidate must reproduce.
    signature: FailureSignature,
    /// See [`RunResult::is_conclusive`](crate::target::RunResult::is_conclusive). Once it is true it must remain
    /// true, or the text would tend towards infinite loops, which are slow to test and hard to read.
    is_conclusive: bool,
    progress: &'a mut dyn FnMut(&[u8]),
}

/// Returns the line count and the byte count of `text`, which are compared in that order.
fn measure_size(text: &[u8]) -> (usize, usize) {
    (memchr::memchr_iter(b'\n', text).count(), text.len())
}

impl Reduction<'_> {
    /// Accepts `candidate` if it is smaller, valid, and fails in the same way. Returns whether it was accepted.
    fn try_candidate(&mut self, candidate: Vec<u8>) -> bool {
        let candidate = if self.is_llvm() { llvm::join_continuation_lines(&candidate) } else { candidate };
        // Without a data layout, an external tool and `verify` may interpret a module differently.
        let has_layout = |text: &[u8]| memchr::memmem::find(text, b"target datalayout").is_some();
        let loses_layout = self.target.tool.is_some() && has_layout(&self.text) && !has_layout(&candidate);
        let is_better = !loses_layout
            && measure_size(&candidate) < measure_size(&self.text)
            && self.reproduces_failure(&candidate);
        if is_better {
            self.text = candidate;
        }
        (self.progress)(&self.text);
        is_better
    }

    fn reproduces_failure(&mut self, text: &[u8]) -> bool {
        if self.target.is_past_deadline() || !self.target.is_valid(text) {
            return false;
        }
        let run = self.target.test_module(text, &self.options);
        let is_conclusive = run.is_conclusive();
        let fails =
            run.failure.is_some_and(|failure| FailureSignature::new(&failure, self.target) == self.signature)
                && (is_conclusive || !self.is_conclusive);
        self.is_conclusive |= fails && is_conclusive;
        fails
    }

    /// Tries to keep only the functions that `failure` refers to, which avoids most of the search.
    fn isolate_functions(&mut self, failure: &Failure) {
        if !self.is_llvm() {
            return;
        }
        let Some(module) = self.parse_module() else { return };
        let functions: Vec<Sym> = match failure {
            Failure::Differs(difference) => difference
                .error
                .backtrace
                .iter()
                .map(|frame| frame.function)
                .chain(difference.entry)
                .collect(),
            Failure::Error(error) => {
                let labels = || error.labels.iter().filter(|label| *label.file == self.target.input_name);
                let labelled = module.bodies().iter().filter(|body| {
                    labels().any(|label| body.span.range().contains(&(label.span.start as usize)))
                });
                labelled.map(|body| body.name).collect()
            }
        };
        for kept in functions.chunks(1).take(2).chain([&functions[..]]) {
            if self.try_candidate(llvm::extract_functions(&*module, kept)) {
                return;
            }
        }
    }
}

/// Identifies a failure independently of the input that triggers it.
#[derive(PartialEq)]
enum FailureSignature {
    /// The kind of an error, and the file and span of the rule that caused it.
    Error(ErrorKind, Option<(Arc<str>, Span)>),
    /// A failure of an external tool, which only its normalized output identifies.
    Tool(ErrorKind, String),
    /// Undefined behaviour in the output.
    UndefinedBehaviour(UbKind),
    /// Any other difference in behaviour.
    Difference(Discriminant<DifferenceKind>),
}

impl FailureSignature {
    fn new(failure: &Failure, target: &FuzzTarget) -> FailureSignature {
        let error = match failure {
            Failure::Error(error) => error,
            Failure::Differs(difference) => {
                return match &difference.kind {
                    DifferenceKind::UndefinedBehaviour { kind, .. } => {
                        FailureSignature::UndefinedBehaviour(*kind)
                    }
                    kind => FailureSignature::Difference(discriminant(kind)),
                };
            }
        };
        if target.tool.is_some() {
            return FailureSignature::Tool(error.kind, normalize_message(&error.message));
        }
        // The location at which a limit is reached depends on the size of the input.
        if let ErrorKind::LimitExceeded(_) = error.kind {
            return FailureSignature::Error(error.kind, None);
        }
        let rule_label = error.labels.iter().find(|label| *label.file != target.input_name);
        FailureSignature::Error(error.kind, rule_label.map(|label| (label.file.clone(), label.span)))
    }
}

/// Removes from `message` the names and numbers that change as the input shrinks.
fn normalize_message(message: &str) -> String {
    let is_input_specific = |word: &&str| word.contains(|c: char| c.is_ascii_digit() || "%@$".contains(c));
    message
        .split(' ')
        .filter(|word| !is_input_specific(word))
        .map(|word| word.trim_end_matches('s'))
        .collect::<Vec<_>>()
        .join(" ")
}
