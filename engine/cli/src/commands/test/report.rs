//! Prints each test result as it arrives, a progress bar on a terminal, and the summary.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressDrawTarget};
use rewright_lit::{Test, TestResult, Verdict};

use crate::{Stream, progress};

#[derive(Clone, Copy)]
pub(super) struct Verbosity {
    pub lists_all: bool,
    pub shows_failed_commands: bool,
    pub shows_all_commands: bool,
}

pub(super) struct Report<'s, 'a> {
    out: &'s mut Stream<'a>,
    verbosity: Verbosity,
    test_count: usize,
    results: Vec<(String, TestResult)>,
    failure_count: usize,
    start: Instant,
    bar: ProgressBar,
    /// The first write error. It does not stop the tests, which still determine the exit status.
    write_result: io::Result<()>,
}

impl<'s, 'a> Report<'s, 'a> {
    pub fn new(total: usize, detail: Verbosity, out: &'s mut Stream<'a>) -> Self {
        let bar = progress::create_bar("[{bar:30}] {pos}/{len}, {msg} failed");
        // A stream that is a terminal is the process's own.
        if out.is_terminal {
            bar.set_draw_target(ProgressDrawTarget::stdout());
        }
        bar.set_length(total as u64);
        bar.set_message("0");
        Report {
            out,
            verbosity: detail,
            test_count: total,
            results: Vec::new(),
            failure_count: 0,
            start: Instant::now(),
            bar,
            write_result: Ok(()),
        }
    }

    pub fn failure_count(&self) -> usize {
        self.failure_count
    }

    pub fn add_result(&mut self, test: &Test, outcome: TestResult) {
        let TestResult { verdict, details, warnings, bless_diff: changes, transcript, .. } = &outcome;
        let Verbosity {
            lists_all,
            shows_failed_commands: commands_of_failures,
            shows_all_commands: commands_of_all,
        } = self.verbosity;
        let failed = verdict.is_failure();
        let mut body = String::new();
        if commands_of_all || (failed && commands_of_failures) {
            body += transcript;
        }
        if failed || commands_of_all || (lists_all && *verdict == Verdict::Unsupported) {
            body += details;
        }
        body = body + warnings + changes;
        if lists_all || !body.is_empty() {
            let gap = if body.is_empty() { "" } else { "\n" };
            let code =
                self.colorize_verdict(if changes.is_empty() { verdict.code() } else { "BLESSED" }, failed);
            self.print(&format!("{code}: {}\n{body}{gap}", test.name));
        }
        self.failure_count += usize::from(failed);
        self.results.push((test.name.clone(), outcome));
        self.bar.set_message(self.failure_count.to_string());
        self.bar.inc(1);
    }

    /// Prints the summary, and returns the results with their tests' names.
    pub fn finish(mut self) -> (Vec<(String, TestResult)>, io::Result<()>) {
        self.bar.finish_and_clear();
        let mut text = String::new();
        let mut counts = BTreeMap::new();
        for (name, outcome) in &self.results {
            *counts.entry(outcome.verdict).or_insert(0) += 1;
            if outcome.verdict.is_failure() {
                text += &format!("  {}: {name}\n", self.colorize_verdict(outcome.verdict.code(), true));
            }
        }
        if !text.is_empty() {
            text.insert_str(0, "Failed tests:\n");
        }
        let count =
            |has: fn(&TestResult) -> bool| self.results.iter().filter(|(_, outcome)| has(outcome)).count();
        let others = [
            (self.test_count - self.results.len(), "not run"),
            (count(|outcome| !outcome.bless_diff.is_empty()), "blessed"),
            (count(|outcome| !outcome.warnings.is_empty()), "with warnings"),
        ];
        let counts =
            counts.into_iter().map(|(verdict, count)| (count, describe_verdict(verdict))).chain(others);
        let parts: Vec<_> = counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, phrase)| format!("{count} {phrase}"))
            .collect();
        let parts = if parts.is_empty() { "no tests".into() } else { parts.join(", ") };
        text += &format!(
            "{} in {:.2} s\n",
            self.colorize_verdict(&parts, self.failure_count > 0),
            self.start.elapsed().as_secs_f64()
        );
        self.print(&text);
        (self.results, self.write_result)
    }

    fn print(&mut self, text: &str) {
        if self.write_result.is_ok() {
            self.write_result =
                self.bar.suspend(|| self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush()));
        }
    }

    fn colorize_verdict(&self, text: &str, is_failure: bool) -> String {
        let ansi_colour = if is_failure { 31 } else { 32 };
        if self.out.has_colour() { format!("\x1b[1;{ansi_colour}m{text}\x1b[0m") } else { text.into() }
    }
}

fn describe_verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "passed",
        Verdict::ExpectedFailure => "failed as expected",
        Verdict::Unsupported => "unsupported",
        Verdict::Fail => "failed",
        Verdict::UnexpectedPass => "passed unexpectedly",
        Verdict::Unresolved => "unresolved",
        Verdict::Timeout => "timed out",
    }
}
