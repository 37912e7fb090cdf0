//! A coverage-guided fuzzer that searches for an LLVM function which passes, or a tool, fail on or miscompile.
//!
//! Fuzzing proceeds in rounds of numbered batches. A batch depends only on the seed, its index and the results of
//! earlier rounds, and results are merged in index order. So the first failure is deterministic across machines and
//! thread counts; only the point at which a deadline stops the search varies.

mod batch;
mod constraints;
mod dictionary;
mod feedback;
mod generate;
mod random;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rewright_driver::RuleRef;
use rewright_ir::{Bytes, Diagnostic};
use rewright_rules::program::Program;
use rewright_verify::CompareOptions;

use self::batch::{Batch, BatchGenerator};
use self::feedback::CoverageFeedback;
pub use self::feedback::{RuleCoverage, is_guard};
use crate::{Blame, Failure, FuzzTarget, parse_output};

/// The number of executions of each function, and the interpreter's limits. Testing many functions finds more bugs
/// than many executions of one, and mutants often recurse infinitely.
const RUNS_PER_FUNCTION: u32 = 24;
const MAX_STEPS: u64 = 2_000_000;
const MAX_MEMORY_BYTES: u64 = 16 << 20;
const MAX_STACK_BYTES: u64 = 16 << 10;

/// After this timeout, a failure is reported with its partially reduced input.
const REDUCTION_TIMEOUT: Duration = Duration::from_secs(20);

const MAX_BATCHES_PER_ROUND: usize = 64;
const MAX_CORPUS_MODULES: usize = 256;
const THREAD_STACK_BYTES: usize = 256 << 20;

pub struct Options<'a> {
    pub seed: u64,
    /// The search ends after `functions` functions or at `deadline`, whichever comes first.
    pub functions: Option<u64>,
    pub deadline: Option<Instant>,
    /// Valid modules to mutate.
    pub seeds: &'a [Bytes],
}

/// Counts of tested functions.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub functions: u64,
    /// The functions that a rule rejected with an `error` statement, which is not a failure.
    pub rejected: u64,
    /// The functions that changed, and were therefore compared.
    pub compared: u64,
    /// The compared functions for which at least one execution completed.
    pub checked: u64,
}

pub struct FuzzResult<'a> {
    pub totals: Totals,
    pub coverage: Vec<RuleCoverage<'a>>,
    /// A module on which the target fails.
    pub failing_module: Option<Vec<u8>>,
    /// The longest time that the target had spent on one module when the deadline expired.
    pub interrupted_run_time: Duration,
}

/// A reduced module on which a target fails.
pub struct Reproducer {
    pub text: Vec<u8>,
    pub failure: Failure,
    /// An error that names the responsible rule.
    pub blame: Option<Diagnostic>,
    /// The `verify` options that reproduce the failure. Empty if the defaults do.
    pub arguments: String,
}

fn make_quick_compare_options() -> CompareOptions {
    let mut options = CompareOptions { runs: Some(RUNS_PER_FUNCTION), ..CompareOptions::default() };
    options.limits.steps = MAX_STEPS;
    options.limits.memory = MAX_MEMORY_BYTES;
    options.limits.stack = MAX_STACK_BYTES;
    options
}

/// Fuzzes with one thread for each element of `targets`, which must be equivalent and have separate engines.
/// `progress` is called with the number of functions in each completed batch.
pub fn find_failure<'a>(
    targets: &'a [FuzzTarget],
    options: &Options<'a>,
    progress: &(dyn Fn(u64) + Sync),
) -> FuzzResult<'a> {
    let programs: Vec<&Program> = targets[0].job.passes.iter().map(|pass| &pass.checked().program).collect();
    let mut generator = BatchGenerator {
        feedback: CoverageFeedback::new(&programs),
        seeds: options.seeds,
        corpus: Vec::new(),
        compare: make_quick_compare_options(),
        seed: options.seed,
    };
    let targets: Vec<FuzzTarget> =
        targets.iter().map(|target| target.with_deadline(options.deadline)).collect();
    let mut totals = Totals::default();
    let mut failing = None;
    let mut interrupted_run_time = Duration::ZERO;
    let mut next_index = 0;
    let function_limit = options.functions.unwrap_or(u64::MAX);
    while failing.is_none() && totals.functions < function_limit && !targets[0].is_past_deadline() {
        let length = (next_index / 2).clamp(4, MAX_BATCHES_PER_ROUND);
        let needed = (function_limit - totals.functions)
            .div_ceil(batch::FUNCTIONS_PER_BATCH as u64)
            .min(length as u64) as usize;
        for batch in run_round(&targets, &generator, next_index..next_index + needed, progress) {
            interrupted_run_time = interrupted_run_time.max(batch.interrupted_run_time);
            totals.functions += batch.totals.functions;
            totals.rejected += batch.totals.rejected;
            totals.compared += batch.totals.compared;
            totals.checked += batch.totals.checked;
            let is_new_coverage = generator.feedback.record_batch(&batch.statistics, batch.changed);
            if batch.has_failed {
                failing = Some(batch.text);
                break;
            }
            if is_new_coverage && !batch.text.is_empty() && generator.corpus.len() < MAX_CORPUS_MODULES {
                generator.corpus.push(batch.text.into());
            }
        }
        next_index += needed;
    }
    FuzzResult {
        totals,
        coverage: generator.feedback.coverage,
        failing_module: failing,
        interrupted_run_time,
    }
}

/// Runs the batches at `indices`, and returns in order those that completed before a failure or the deadline.
fn run_round(
    targets: &[FuzzTarget],
    generator: &BatchGenerator,
    indices: Range<usize>,
    progress: &(dyn Fn(u64) + Sync),
) -> Vec<Batch> {
    let next_index = AtomicUsize::new(indices.start);
    let should_stop = AtomicBool::new(false);
    let work = |target: &FuzzTarget| {
        let mut done = Vec::new();
        while !should_stop.load(SeqCst)
            && let index = next_index.fetch_add(1, SeqCst)
            && indices.contains(&index)
        {
            let batch = generator.run_batch(target, index);
            should_stop.fetch_or(batch.has_failed || target.is_past_deadline(), SeqCst);
            progress(batch.totals.functions);
            done.push((index, batch));
        }
        done
    };
    let mut done = std::thread::scope(|scope| {
        let start = |target| {
            std::thread::Builder::new()
                .stack_size(THREAD_STACK_BYTES)
                .spawn_scoped(scope, move || work(target))
        };
        // If a thread cannot be spawned, the other threads run its batches.
        let others: Vec<_> = targets[1..].iter().filter_map(|target| start(target).ok()).collect();
        let mut done = work(&targets[0]);
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, batch)| batch).collect()
}

/// Reduces the `failing` module that [`find_failure`] returned. Returns `None` if the failure does not reproduce.
pub fn create_reproducer(target: &FuzzTarget, failing: &[u8]) -> Option<Reproducer> {
    let thorough = CompareOptions { runs: Some(4 * RUNS_PER_FUNCTION), ..make_quick_compare_options() };
    let time_limited = target.with_deadline(Some(Instant::now() + REDUCTION_TIMEOUT));
    let text = crate::reduce_module(&time_limited, failing, thorough.clone(), &mut |_| {})
        .unwrap_or_else(|| failing.to_vec());
    let mut options = CompareOptions::default();
    let mut arguments = String::new();
    let mut run = target.test_module(&text, &options);
    if run.failure.is_none() {
        options = thorough;
        arguments = format!(" --runs {} --max-steps {MAX_STEPS}", 4 * RUNS_PER_FUNCTION);
        run = target.test_module(&text, &options);
    }
    let failure = run.failure?;
    let job = target.create_job(&text);
    let before = target.engine.module(job.input).ok()?;
    let blame = match &failure {
        Failure::Differs(difference) => parse_output(&*before, &run.output).and_then(|after| {
            let engine = target.engine;
            let before = &*before;
            let after = &*after;
            Blame { engine, job: &job, before, after, difference, options }.find_responsible_rule(&run.output)
        }),
        Failure::Error(_) => {
            let fired = job.pass_ids().zip(&run.output.tallies).flat_map(|(pass, statistics)| {
                statistics
                    .match_counts
                    .iter()
                    .filter(|(_, count)| **count > 0)
                    .map(move |(rule, _)| RuleRef { pass, rule })
            });
            let names: Vec<String> = fired.map(|rule| crate::blame::describe_rule(&job, rule)).collect();
            (!names.is_empty()).then(|| Diagnostic::unplaced(format!("it comes after {}", names.join("; "))))
        }
    };
    Some(Reproducer { text, failure, blame, arguments })
}
