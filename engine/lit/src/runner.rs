//! Runs tests in parallel, each with an optional timeout.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::shell::CancellationToken;
use crate::suite::SETTINGS_FILE;
use crate::test_case::TestCase;
use crate::{Host, Test, TestResult, Verdict, bless};

#[derive(Clone)]
pub struct Runner {
    pub host: Arc<dyn Host>,
    pub settings: Settings,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The number of worker threads. Defaults to the number of cores.
    pub jobs: Option<NonZeroUsize>,
    pub timeout: Option<Duration>,
    /// An external program to run instead of the built-in FileCheck.
    pub filecheck: Option<String>,
    /// Makes an unsupported test fail.
    pub forbids_skips: bool,
    /// Runs each passing test again without its passes, and warns if it still passes.
    pub warns_of_no_change: bool,
    /// Rewrites the CHECK lines of the tests that need it.
    pub blesses: bool,
    /// Keeps the `%t` files of a test that fails.
    pub keeps_scratch: bool,
}

impl Runner {
    /// Returns the result of each test, in the order of `tests`.
    pub fn run_tests(&self, tests: &[Test]) -> Vec<TestResult> {
        let mut results = Vec::new();
        self.run_each(tests, |_, result| {
            results.push(result);
            ControlFlow::Continue(())
        });
        results
    }

    /// Runs `tests` in parallel, and passes their results to `receive` in order until it breaks.
    pub fn run_each(&self, tests: &[Test], mut receive: impl FnMut(&Test, TestResult) -> ControlFlow<()>) {
        let jobs = self.settings.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let next = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for job in 0..jobs.min(tests.len()) {
                let sender = sender.clone();
                let work = move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(test) = tests.get(index) else { break };
                        if sender.send((index, self.run_and_time_test(test))).is_err() {
                            break;
                        }
                    }
                };
                // The tests can still run on fewer workers than requested.
                let started = self.make_thread_builder().spawn_scoped(scope, work);
                assert!(started.is_ok() || job > 0, "cannot start a thread");
            }
            drop(sender);
            let mut pending = BTreeMap::new();
            let mut next_index = 0;
            for (index, result) in receiver {
                pending.insert(index, result);
                while let Some(result) = pending.remove(&next_index) {
                    if receive(&tests[next_index], result).is_break() {
                        next.store(tests.len(), Ordering::Relaxed);
                        return;
                    }
                    next_index += 1;
                }
            }
        });
    }

    fn make_thread_builder(&self) -> thread::Builder {
        thread::Builder::new().stack_size(self.host.stack_size())
    }

    fn run_and_time_test(&self, test: &Test) -> TestResult {
        let start = Instant::now();
        let mut result = match self.settings.timeout {
            None => self.run_test(test, &CancellationToken::default()),
            Some(timeout) => self.run_with_timeout(test, timeout),
        };
        result.files_read.extend([test.path.clone(), test.suite.root.join(SETTINGS_FILE)]);
        result.files_read.sort();
        result.files_read.dedup();
        TestResult { elapsed: start.elapsed(), ..result }
    }

    /// An in-process command cannot be killed, so its thread is detached after `timeout`.
    fn run_with_timeout(&self, test: &Test, timeout: Duration) -> TestResult {
        const CLEANUP_TIMEOUT: Duration = Duration::from_millis(200);
        let (sender, receiver) = mpsc::channel();
        let cancel = Arc::new(CancellationToken::default());
        let _detached = self.make_thread_builder().spawn({
            let runner = self.clone();
            let test = test.clone();
            let cancel = cancel.clone();
            move || sender.send(runner.run_test(&test, &cancel)).ok()
        });
        match receiver.recv_timeout(timeout) {
            Ok(result) => result,
            Err(RecvTimeoutError::Disconnected) => {
                TestResult::new(Verdict::Unresolved, "error: the test's thread died\n")
            }
            Err(RecvTimeoutError::Timeout) => {
                cancel.cancel();
                let partial =
                    receiver.recv_timeout(CLEANUP_TIMEOUT).unwrap_or(TestResult::new(Verdict::Timeout, ""));
                let details = format!("{}error: the test took more than {timeout:?}\n", partial.details);
                TestResult { verdict: Verdict::Timeout, details, ..partial }
            }
        }
    }

    fn run_test(&self, test: &Test, cancel: &CancellationToken) -> TestResult {
        match TestCase::load(self, test, cancel) {
            Ok(test_case) if self.settings.blesses => bless::bless_test(test_case),
            Ok(test_case) => test_case.run_to_verdict(),
            Err(result) => *result,
        }
    }
}
