//! The result of running a test.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct TestResult {
    pub verdict: Verdict,
    /// The rendered reason why the test failed or was skipped.
    pub details: String,
    /// Rendered warnings about a test that passed.
    pub warnings: String,
    /// The diff of the test file, if it was blessed.
    pub bless_diff: String,
    /// Each command that succeeded, with its output.
    pub transcript: String,
    /// The files that the verdict depends on, including the test and its suite's `lit.toml`.
    pub files_read: Vec<PathBuf>,
    pub elapsed: Duration,
}

impl TestResult {
    pub(crate) fn new(verdict: Verdict, details: impl Into<String>) -> Self {
        TestResult {
            verdict,
            details: details.into(),
            warnings: String::new(),
            bless_diff: String::new(),
            transcript: String::new(),
            files_read: Vec::new(),
            elapsed: Duration::ZERO,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pass,
    ExpectedFailure,
    Unsupported,
    Fail,
    UnexpectedPass,
    /// The test's directives are invalid.
    Unresolved,
    Timeout,
}

impl Verdict {
    pub fn is_failure(self) -> bool {
        !matches!(self, Verdict::Pass | Verdict::ExpectedFailure | Verdict::Unsupported)
    }

    /// Returns the result code that lit prints.
    pub fn code(self) -> &'static str {
        match self {
            Verdict::Pass => "PASS",
            Verdict::ExpectedFailure => "XFAIL",
            Verdict::Unsupported => "UNSUPPORTED",
            Verdict::Fail => "FAIL",
            Verdict::UnexpectedPass => "XPASS",
            Verdict::Unresolved => "UNRESOLVED",
            Verdict::Timeout => "TIMEOUT",
        }
    }
}
