//! A batch: one module of generated or mutated functions, and the result of testing it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rewright_driver::{ErrorKind, Job, NoFiles};
use rewright_ir::llvm::Llvm;
use rewright_ir::{Bytes, Dialect};
use rewright_rules::Statistics;
use rewright_verify::CompareOptions;

use super::Totals;
use super::feedback::CoverageFeedback;
use super::generate::{Profile, TestCase, generate_test_case};
use super::random::Random;
use crate::reduce::llvm::extract_functions;
use crate::{Failure, FuzzTarget};

/// The number of functions in one module. Batching amortises the start-up cost of the engine and the interpreter.
pub(super) const FUNCTIONS_PER_BATCH: usize = 32;

/// The number of distinct function names. Names are reused because the engine interns them permanently.
const FUNCTION_NAME_COUNT: usize = 1024;

/// Tools assume different defaults for a module without a data layout.
const DATA_LAYOUT: &str = "target datalayout = \"e-i64:64-i128:128-n8:16:32:64\"\n";

/// The inputs from which batches are generated. They are constant during a round.
pub(super) struct BatchGenerator<'a> {
    pub feedback: CoverageFeedback<'a>,
    pub seeds: &'a [Bytes],
    /// The modules that added coverage.
    pub corpus: Vec<Bytes>,
    pub compare: CompareOptions,
    pub seed: u64,
}

#[derive(Default)]
pub(super) struct Batch {
    pub totals: Totals,
    pub statistics: Vec<Statistics>,
    /// The profiles of the generated functions that changed.
    pub changed: Vec<Profile>,
    /// The module that failed, or else the module to add to the corpus if the batch added coverage.
    pub text: Vec<u8>,
    pub has_failed: bool,
    /// The duration of the run that the deadline interrupted, or zero.
    pub interrupted_run_time: Duration,
}

fn assemble_module<'a>(target: &FuzzTarget, cases: impl IntoIterator<Item = &'a TestCase>) -> Vec<u8> {
    let mut text = if target.tool.is_some() { DATA_LAYOUT } else { "" }.to_owned();
    let mut shared = BTreeMap::new();
    for case in cases {
        text += &case.text;
        shared.extend(&case.shared);
    }
    shared.into_values().fold(text, |text, item| text + item + "\n").into_bytes()
}

fn is_valid(text: Vec<u8>) -> bool {
    Llvm.parse_module(text.into()).is_ok_and(|module| crate::find_first_error(&*module).is_none())
}

impl BatchGenerator<'_> {
    /// Generates and tests the batch at `batch_index`. The first batches are the unmodified seeds.
    pub fn run_batch(&self, target: &FuzzTarget, batch_index: usize) -> Batch {
        let random = &mut Random::new(self.seed, batch_index as u64);
        let (parent, mutations) = match self.seeds.get(batch_index) {
            Some(seed) => (Some(seed), 0),
            None if !self.seeds.is_empty() && random.next_chance(60) => {
                (random.try_choose_element(self.seeds), 1 + random.next_below(4))
            }
            None if random.next_chance(12) => {
                (random.try_choose_element(&self.corpus), 1 + random.next_below(2))
            }
            None => (None, 0),
        };
        let mut batch = Batch::default();
        match parent.and_then(|parent| mutate_module(target, parent, mutations, random)) {
            Some((text, functions)) => {
                batch.totals.functions = functions as u64;
                if self.test_module(target, text, &mut batch).is_none() {
                    batch.totals.rejected = functions as u64;
                }
            }
            None => self.test_generated(target, batch_index, random, &mut batch),
        }
        if !batch.interrupted_run_time.is_zero() {
            return Batch { interrupted_run_time: batch.interrupted_run_time, ..Batch::default() };
        }
        batch
    }

    fn test_generated(
        &self,
        target: &FuzzTarget,
        batch_index: usize,
        random: &mut Random,
        batch: &mut Batch,
    ) {
        let mut cases = Vec::new();
        let mut declared = BTreeMap::new();
        for index in 0..FUNCTIONS_PER_BATCH {
            let name = format!("f{}", (batch_index * FUNCTIONS_PER_BATCH + index) % FUNCTION_NAME_COUNT);
            // A rule's constraints may be unsatisfiable. A retry probably targets another rule.
            for _ in 0..4 {
                let profile = self.feedback.choose_profile(random);
                let rule = self
                    .feedback
                    .coverage
                    .get(profile.rule_index)
                    .map(|rule_coverage| (rule_coverage.program, rule_coverage.rule));
                let case = generate_test_case(&name, &profile, rule, &self.feedback.dictionary, random);
                let is_compatible = case
                    .shared
                    .iter()
                    .all(|(name, item)| declared.get(name).is_none_or(|existing| existing == item));
                if is_compatible && is_valid(assemble_module(target, [&case])) {
                    declared.extend(case.shared.clone());
                    cases.push((name, profile, case));
                    break;
                }
            }
        }
        batch.totals.functions = cases.len() as u64;
        // A pass that rejects one function produces no output for the others, so a rejected group is split.
        let mut groups = vec![&cases[..]];
        let mut changed = Vec::new();
        while !batch.has_failed
            && batch.interrupted_run_time.is_zero()
            && let Some(group) = groups.pop()
        {
            match self.test_module(
                target,
                assemble_module(target, group.iter().map(|(.., case)| case)),
                batch,
            ) {
                Some(names) => changed.extend(names),
                None if group.len() > 1 => groups.extend(group.chunks(group.len().div_ceil(4))),
                None => batch.totals.rejected += 1,
            }
        }
        if !batch.has_failed {
            cases.retain(|(name, ..)| {
                changed.iter().any(|changed_name| changed_name.split('.').next() == Some(name))
            });
            batch.text = assemble_module(target, cases.iter().map(|(.., case)| case));
            batch.changed = cases.into_iter().map(|(_, profile, _)| profile).collect();
        }
    }

    /// Tests the module `text`. Returns the names of the changed functions, or `None` if a rule rejects the module
    /// or the deadline expires.
    fn test_module(
        &self,
        target: &FuzzTarget,
        text: Vec<u8>,
        batch: &mut Batch,
    ) -> Option<Vec<&'static str>> {
        let start = Instant::now();
        let run = target.test_module(&text, &self.compare);
        if run.is_timed_out {
            batch.interrupted_run_time = start.elapsed();
            return None;
        }
        batch.statistics.resize(run.output.tallies.len(), Statistics::default());
        for (total, statistics) in batch.statistics.iter_mut().zip(&run.output.tallies) {
            total.merge(statistics);
        }
        if matches!(&run.failure, Some(Failure::Error(error)) if error.kind == ErrorKind::RaisedByRule) {
            return None;
        }
        let checked = run.report.checked;
        batch.totals.compared += run.report.functions as u64;
        batch.totals.checked += checked as u64;
        batch.text = text;
        batch.has_failed = run.failure.is_some_and(|failure| !failure.may_be_false_positive());
        Some(run.output.changed)
    }
}

/// Applies `fuzz/mutate` `mutations` times to some functions of `parent`. Returns the module and its function
/// count, or `None` if it is invalid or empty.
fn mutate_module(
    target: &FuzzTarget,
    parent: &Bytes,
    mutations: usize,
    random: &mut Random,
) -> Option<(Vec<u8>, usize)> {
    const MAX_MODULE_BYTES: usize = 20_000;
    let module = Llvm.parse_module(parent.clone()).ok()?;
    let bodies = module.bodies();
    let mut text = parent.to_vec();
    let mut functions = bodies.len();
    if text.len() > MAX_MODULE_BYTES && functions > 1 {
        let first = random.next_below(functions);
        let mut size = 0;
        let kept = bodies[first..].iter().take_while(|body| {
            let is_within = size < MAX_MODULE_BYTES / 4;
            size += body.span.range().len();
            is_within
        });
        let kept: Vec<_> = kept.map(|body| body.name).collect();
        text = extract_functions(&*module, &kept);
        functions = kept.len();
    }
    let mutate = target.engine.pass("fuzz/mutate", &mut NoFiles).expect("it is shipped");
    for _ in 0..mutations {
        let mut job = Job::new(target.set_input(&text), vec![mutate.clone()]);
        job.threads = 1;
        job.options = vec![("seed".into(), random.next_below(1 << 30).to_string())];
        text = target.engine.run(&job).to_vec().unwrap_or(text);
    }
    (functions > 0 && target.is_valid(&text)).then_some((text, functions))
}
