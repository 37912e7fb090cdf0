//! The target that `fuzz` and `reduce` test, and how it is run on one module.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use rewright_driver::{Engine, ErrorKind, Input, Job, Output};
use rewright_ir::Diagnostic;
use rewright_verify::{CompareOptions, Difference, Report, Verdict};

/// An external program that transforms the text of a module. It is killed at the deadline, if there is one. The
/// error describes its failure.
pub type Tool<'a> = dyn Fn(&[u8], Option<Instant>) -> Result<Vec<u8>, String> + Sync + 'a;

/// The transformation under test: `tool` if it is set, and otherwise the passes of `job`.
#[derive(Clone)]
pub struct FuzzTarget<'a> {
    pub engine: &'a Engine,
    /// The job to run. Its input is replaced by each tested module.
    pub job: Job,
    pub tool: Option<&'a Tool<'a>>,
    /// The name of the engine input that stores each tested module, with the dialect's extension. No other thread
    /// may use that input concurrently.
    pub input_name: String,
}

/// A failure of the target.
pub enum Failure {
    /// The target produced no output, or invalid output.
    Error(Diagnostic),
    /// The output behaves differently from the input.
    Differs(Box<Difference>),
}

#[derive(Default)]
pub(crate) struct RunResult {
    /// The output of the job. Empty if the target is an external tool.
    pub output: Output,
    /// The statistics of the executions before the first difference.
    pub report: Report,
    pub failure: Option<Failure>,
    /// Whether the deadline expired, in which case the other fields are empty.
    pub is_timed_out: bool,
}

impl RunResult {
    /// Whether every execution terminated, and any failure is certainly real.
    pub fn is_conclusive(&self) -> bool {
        self.report.inconclusive.is_empty()
            && !self.failure.as_ref().is_some_and(Failure::may_be_false_positive)
    }
}

impl Failure {
    /// Whether the failure may be a false positive, because both programs have a value with undef bits and differ
    /// only in which. Some operations make their whole result undef, whereas equivalent ones track each bit.
    pub(crate) fn may_be_false_positive(&self) -> bool {
        matches!(self, Failure::Differs(difference) if difference.has_undef_in_both)
    }
}

impl FuzzTarget<'_> {
    /// Returns a copy of the target whose runs are aborted at `deadline`.
    pub(crate) fn with_deadline(&self, deadline: Option<Instant>) -> Self {
        let mut target = self.clone();
        target.job.limits.deadline = deadline;
        target
    }

    pub(crate) fn is_past_deadline(&self) -> bool {
        self.job.limits.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub(crate) fn set_input(&self, text: &[u8]) -> Input {
        self.engine.input(&self.input_name, text.to_vec())
    }

    pub(crate) fn create_job(&self, text: &[u8]) -> Job {
        let mut job = self.job.clone();
        job.input = self.set_input(text);
        job
    }

    pub(crate) fn is_valid(&self, text: &[u8]) -> bool {
        !self.engine.check(self.set_input(text), self.job.threads).iter().any(Diagnostic::is_error)
    }

    /// Transforms the valid module `text`, and compares the result with it. A panic counts as a failure, so that
    /// its input is reported.
    pub(crate) fn test_module(&self, text: &[u8], options: &CompareOptions) -> RunResult {
        catch_unwind(AssertUnwindSafe(|| self.transform_and_compare(text, options))).unwrap_or_else(|_| {
            let error = Diagnostic::from_kind(ErrorKind::Internal, "internal error: Rewright panicked");
            RunResult { failure: Some(Failure::Error(error)), ..RunResult::default() }
        })
    }

    fn transform_and_compare(&self, text: &[u8], options: &CompareOptions) -> RunResult {
        let job = self.create_job(text);
        let mut run = RunResult::default();
        let result = match self.tool {
            Some(tool) => tool(text, job.limits.deadline)
                .map_err(|message| Diagnostic::from_kind(ErrorKind::ToolFailure, message)),
            None => {
                run.output = self.engine.run(&job);
                match run.output.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
                    Some(error) => Err(error.clone()),
                    None => Ok(run.output.to_vec().unwrap_or_default()),
                }
            }
        };
        let options = CompareOptions { deadline: job.limits.deadline, ..options.clone() };
        match result.and_then(|result| self.compare_with_input(job.input, result, &options)) {
            _ if self.is_past_deadline() => return RunResult { is_timed_out: true, ..RunResult::default() },
            Ok(mut report) => {
                if let Verdict::Differs(difference) = std::mem::take(&mut report.verdict) {
                    run.failure = Some(Failure::Differs(difference));
                }
                run.report = report;
            }
            Err(error) => run.failure = Some(Failure::Error(error)),
        }
        run
    }

    fn compare_with_input(
        &self,
        input: Input,
        result: Vec<u8>,
        options: &CompareOptions,
    ) -> Result<Report, Diagnostic> {
        let before = self.engine.module(input)?;
        if before.text()[..] == result[..] {
            return Ok(Report::default());
        }
        let invalid = |error: Diagnostic| {
            Diagnostic::from_kind(
                ErrorKind::InvalidOutput,
                format!("the result is invalid: {}", error.message),
            )
        };
        let after = before.context().dialect().parse_module(result.into()).map_err(invalid)?;
        // The engine has already verified the output of passes.
        if self.tool.is_some()
            && let Some(error) = crate::find_first_error(&*after)
        {
            return Err(invalid(error));
        }
        Ok(rewright_verify::compare(&*before, &*after, options, &mut |_| {}).unwrap_or_default())
    }
}
