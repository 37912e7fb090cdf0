//! Loads one test, runs its script and determines its verdict.

use std::ops::Range;
use std::path::Path;

use tempfile::TempDir;

use crate::filecheck::lint::{Lint, lint_file};
use crate::files::{format_read_error, read_text};
use crate::lints::Linter;
use crate::scratch;
use crate::script::{self, Script};
use crate::shell::{CancellationToken, Mode, Shell, Trace};
use crate::{Diagnostic, Runner, Severity, Source, Test, TestResult, Verdict};

/// The maximum number of bytes that are kept of one command's output.
const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// A parsed test that is supported on this machine.
pub(crate) struct TestCase<'a> {
    pub runner: &'a Runner,
    pub test: &'a Test,
    pub cancel: &'a CancellationToken,
    pub text: Vec<u8>,
    pub script: Script,
}

/// One run of a script.
pub(crate) struct ScriptRun {
    transcript: String,
    /// The command that failed, its output and the cause.
    pub failure: Option<String>,
    pub trace: Trace,
    /// The span of the first RUN line that applied a pass.
    first_pass: Option<Range<usize>>,
    pub scratch: Option<TempDir>,
}

impl<'a> TestCase<'a> {
    /// Reads and parses `test`. The error is the result of a test that is invalid or unsupported.
    pub fn load(
        runner: &'a Runner,
        test: &'a Test,
        cancel: &'a CancellationToken,
    ) -> Result<Self, Box<TestResult>> {
        let unresolved = |errors: &[Diagnostic], sources: &[Source]| {
            Box::new(TestResult::new(Verdict::Unresolved, runner.host.render_diagnostics(errors, sources)))
        };
        let text = read_text(&test.path).map_err(|error| {
            unresolved(&[Diagnostic::unplaced(format_read_error(&test.name, &error))], &[])
        })?;
        let source = Source { name: &test.name, text: &text };
        let script = Script::parse(&text, test).map_err(|parse_error| {
            let error = Diagnostic::unplaced(parse_error.message)
                .with_label(source.create_label(parse_error.span, ""));
            unresolved(&[error], &[source])
        })?;
        if let Some(reason) = &script.unsupported {
            return Err(Box::new(make_skipped_result(reason, runner.settings.forbids_skips)));
        }
        if script.commands.is_empty() {
            return Err(unresolved(&explain_missing_commands(source), &[source]));
        }
        Ok(TestCase { runner, test, cancel, text, script })
    }

    pub fn run_to_verdict(&self) -> TestResult {
        let mut run = self.run_script(Mode::Normal);
        for _ in 0..self.script.retries {
            if run.failure.is_none() || self.cancel.is_cancelled() {
                break;
            }
            run = self.run_script(Mode::Normal);
        }
        let ScriptRun { transcript, failure, trace, first_pass, scratch } = run;
        let directory = scratch.as_ref().map(TempDir::path);
        let mut result = match (failure, self.script.expects_failure) {
            (Some(failure), true) => TestResult::new(Verdict::ExpectedFailure, failure),
            (Some(failure), false) => TestResult::new(Verdict::Fail, failure),
            (None, true) => TestResult::new(
                Verdict::UnexpectedPass,
                "error: the test passed, but `XFAIL:` says that it fails\n",
            ),
            (None, false) => match self.render_lints(&trace, directory) {
                errors if errors.is_empty() => TestResult {
                    warnings: self.check_pass_has_effect(first_pass),
                    ..TestResult::new(Verdict::Pass, "")
                },
                errors => TestResult::new(Verdict::Fail, errors),
            },
        };
        result.transcript = transcript;
        result.files_read = trace.files_read;
        result.files_read.retain(|path| directory.is_none_or(|directory| !path.starts_with(directory)));
        if let Some(mut scratch) = scratch {
            scratch.disable_cleanup(self.runner.settings.keeps_scratch && result.verdict.is_failure());
        }
        result
    }

    pub fn run_script(&self, mode: Mode) -> ScriptRun {
        let mut shell = Shell::new(self.runner, self.test, mode, self.allows_lint(Lint::Echo), self.cancel);
        let mut transcript = String::new();
        let mut failure = None;
        let mut first_pass = None;
        let mut scratch = None;
        for command in &self.script.commands {
            let line = match script::substitute_scratch_directory(&command.text, || {
                scratch::get_or_create_directory(&mut scratch)
            }) {
                Ok(line) => line,
                Err(cause) => {
                    failure = Some(format!("error: {cause}\n"));
                    break;
                }
            };
            let (output, cause) = shell.run_line(&line);
            let step = format!("$ {}\n{}", script::format_command(&line), truncate_output(&output));
            if let Some(cause) = cause {
                failure = Some(format!("{step}{}:{}: {cause}\n", self.test.name, command.line));
                break;
            }
            transcript += &step;
            if shell.trace.ran_a_pass && first_pass.is_none() {
                first_pass = Some(command.span.clone());
            }
        }
        ScriptRun { transcript, failure, trace: shell.trace, first_pass, scratch }
    }

    fn render_lints(&self, trace: &Trace, scratch: Option<&Path>) -> String {
        let host = &*self.runner.host;
        let allowed = &self.script.allowed_lints;
        Linter { host, test: self.test, text: &self.text, allowed, calls: &trace.checks }
            .render_errors(scratch)
    }

    fn check_pass_has_effect(&self, first_pass: Option<Range<usize>>) -> String {
        let is_enabled = self.runner.settings.warns_of_no_change && !self.allows_lint(Lint::NoChange);
        let Some(span) = first_pass else { return String::new() };
        if !is_enabled || self.run_script(Mode::WithoutPasses).failure.is_some() {
            return String::new();
        }
        let source = Source { name: &self.test.name, text: &self.text };
        let warning = Diagnostic::new(Severity::Warning, "the test also passes with the pass left out")
            .with_label(source.create_label(span, ""))
            .help("check something that the pass changes, or add the line `ALLOW_LINT: no-change`");
        self.runner.host.render_diagnostics(&[warning], &[source])
    }

    fn allows_lint(&self, lint: Lint) -> bool {
        self.script.allowed_lints.contains(&lint)
    }
}

fn make_skipped_result(reason: &str, is_forbidden: bool) -> TestResult {
    if is_forbidden {
        TestResult::new(
            Verdict::Fail,
            format!("error: skipping is forbidden, and the test cannot run: {reason}\n"),
        )
    } else {
        TestResult::new(Verdict::Unsupported, format!("{reason}\n"))
    }
}

fn explain_missing_commands(test: Source) -> Vec<Diagnostic> {
    let message = if test.text.is_empty() { "the test is an empty file" } else { "the test has no RUN line" };
    let help = "a file that is not a test belongs in a directory named `Inputs`";
    let near_misses = lint_file(test, &[], &[]).into_iter().filter(|(lint, _)| *lint == Lint::NearMiss);
    let mut errors = vec![Diagnostic::unplaced(message).help(help)];
    errors.extend(near_misses.map(|(_, error)| error));
    errors
}

/// Returns `output` as newline-terminated text, truncated to `MAX_OUTPUT_BYTES`.
fn truncate_output(output: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(&output[..output.len().min(MAX_OUTPUT_BYTES)]).into_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if output.len() > MAX_OUTPUT_BYTES {
        text += &format!("... and {} more bytes\n", output.len() - MAX_OUTPUT_BYTES);
    }
    text
}
