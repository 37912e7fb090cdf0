//! The coverage-guided search for choices under which two programs differ. It serves all dialects.
//!
//! Choices that reached a new basic block join a corpus, and most later runs mutate a few draws of a corpus
//! element. A counterexample is shrunk by setting each draw to 0 if the programs still differ then. If no run
//! differs, the solver is queried about each function, and its models are replayed like any other choices.

use std::cmp::Reverse;
use std::time::Instant;

use rewright_interp::body::MAIN_NAMES;
use rewright_ir::Sym;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::choices::{Choices, hash_key, mix_bits};
use crate::smt::Session;
use crate::{CompareOptions, Difference, Error, Progress, Report, Solver, Verdict};

/// Two programs of one dialect.
pub(crate) trait ProgramPair {
    /// Returns the entry functions, in the order in which to test them.
    fn get_entries(&self) -> Vec<Sym>;

    /// Returns whether a pass may have specialised `entry` for the arguments of its callers. Those callers
    /// precede it among the entries.
    fn is_internal(&self, _entry: Sym) -> bool {
        false
    }

    /// Returns whether the internal function `entry` has no callers.
    fn is_dead(&self, _entry: Sym) -> bool {
        false
    }

    /// Returns the number of argument lists, if that is small enough for [`Choices::from_enumeration_index`].
    fn count_argument_lists(&mut self, _entry: Sym) -> Option<u64> {
        None
    }

    /// Returns the other symbols that changed and were not checked, each with the reason. Call it after all
    /// entries have been tested.
    fn collect_unchecked(&mut self) -> Vec<(Sym, String)>;

    /// Returns the changed symbols that are not entries, which no proof covers.
    fn get_indirect_symbols(&self) -> Vec<Sym> {
        Vec::new()
    }

    /// See [`Report::notes`].
    fn collect_notes(&self, proved: &[Sym]) -> Vec<String>;

    /// Queries the solver about `entry`. The error explains why there is neither a proof nor a
    /// counterexample.
    fn prove_refinement(&mut self, _entry: Sym, _session: &Session) -> Result<ProofResult, String> {
        Err("only LLVM IR is encoded".into())
    }

    /// Queries the solver for choices with which BEFORE may have no undefined behaviour.
    fn find_defined_input(&mut self, _entry: Sym, _session: &Session) -> Option<Choices> {
        None
    }

    /// Calls `entry` in both programs and compares the traces. `steps` is BEFORE's step limit.
    fn run_pair(&mut self, entry: Sym, choices: &mut Choices, steps: u64) -> Result<RunResult, Error>;

    /// Returns choices that are expected to increase coverage. They are tried before any others.
    fn suggest_choices(&mut self, _entry: Sym) -> Option<Choices> {
        None
    }

    /// Returns the number of basic blocks of `entry` that were reached in AFTER, and their total number.
    fn get_coverage(&mut self, entry: Sym) -> (usize, usize);
}

pub(crate) enum ProofResult {
    Proved,
    /// The solver expects a difference with these choices.
    Refuted(Choices),
}

pub(crate) struct RunResult {
    pub verdict: RunVerdict,
    /// Whether either program reached a block that no run had reached.
    pub has_new_coverage: bool,
    pub steps: u64,
}

pub(crate) enum RunVerdict {
    Same,
    /// BEFORE had this undefined behaviour.
    Undefined(String),
    /// The reason is a phrase that can follow "3 runs", such as "reached the step limit".
    Inconclusive(String),
    /// AFTER reached its step limit although BEFORE terminated. The phrase is like that of `Inconclusive`.
    AfterTimeout(String),
    Differs(Box<Difference>),
}

impl RunVerdict {
    /// `slowdown` is the ratio of AFTER's step limit to the steps that BEFORE took.
    pub fn from_timeout(slowdown: u64) -> RunVerdict {
        RunVerdict::AfterTimeout(format!(
            "took over {slowdown} times as many steps in AFTER, and may not end there"
        ))
    }
}

/// The step budget for shrinking a counterexample, and the fixed cost that each run adds to its own steps.
const MAX_SHRINK_STEPS: u64 = 20_000_000;
const STEPS_PER_RUN: u64 = 10_000;
/// The number of times that a solver's model is replayed, with different values for the choices that it
/// leaves open.
const REPLAY_COUNT: u64 = 32;

pub(crate) fn search_for_difference(
    pair: &mut dyn ProgramPair,
    options: &CompareOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Report, Error> {
    let entries = pair.get_entries();
    let mut search = Search {
        pair,
        options,
        entry_count: entries.len() as u64,
        report: Report::default(),
        inconclusive_counts: FxHashMap::default(),
        differing_internals: FxHashSet::default(),
    };
    for (done, &function) in entries.iter().enumerate() {
        progress(Progress { done, total: entries.len(), function });
        search.report.functions += 1;
        let was_reached = search.pair.is_internal(function) && search.pair.get_coverage(function).0 > 0;
        let Some(difference) = search.test_entry(function)? else { continue };
        if !search.pair.is_internal(function) {
            search.report.verdict =
                Verdict::Differs(Box::new(Difference { entry: Some(function), ..*difference }));
            break;
        }
        let reason =
            "it differs when called by itself, but is internal, and no caller was seen to make it differ";
        search.report.unchecked.push((function, reason.into()));
        search.differing_internals.insert(function);
        if !was_reached && !search.pair.is_dead(function) {
            search.report.unconfirmed_difference.get_or_insert((
                function,
                "differs when called by itself, and no run reached it through a caller".into(),
            ));
        }
    }
    if !matches!(search.report.verdict, Verdict::Differs(_)) {
        search.prove_entries(&entries, progress)?;
    }
    let Search { mut report, inconclusive_counts: reasons, pair, .. } = search;
    for &function in &entries[..report.functions] {
        let (covered, blocks) = pair.get_coverage(function);
        report.blocks_covered += covered;
        report.blocks += blocks;
    }
    report.unchecked.extend(pair.collect_unchecked());
    let unchecked: FxHashSet<Sym> = report.unchecked.iter().map(|&(name, _)| name).collect();
    let indirect = pair.get_indirect_symbols().into_iter().filter(|name| !unchecked.contains(name));
    report.tested.extend(indirect.map(|name| (name, "only the code that uses it is run".into())));
    report.notes = pair.collect_notes(&report.proved);
    if matches!(report.verdict, Verdict::Inconclusive)
        && report.checked > 0
        && report.unconfirmed_difference.is_none()
    {
        report.verdict = Verdict::Same;
    }
    report.inconclusive = reasons.into_iter().collect();
    report.inconclusive.sort_by_cached_key(|(reason, count)| (Reverse(*count), reason.clone()));
    Ok(report)
}

struct Search<'a> {
    pair: &'a mut dyn ProgramPair,
    options: &'a CompareOptions,
    entry_count: u64,
    report: Report,
    inconclusive_counts: FxHashMap<String, u64>,
    /// The internal functions that differ when they are called directly.
    differing_internals: FxHashSet<Sym>,
}

/// A summary of the runs of one entry function.
#[derive(Default)]
struct EntryStatistics {
    is_checked: bool,
    /// Whether any run was inconclusive.
    has_inconclusive_run: bool,
    last_reason: String,
}

impl Search<'_> {
    fn test_entry(&mut self, entry: Sym) -> Result<Option<Box<Difference>>, Error> {
        let (runs, mut budget) = self.get_entry_budget();
        let mut statistics = EntryStatistics::default();
        let mut random = hash_key((self.options.seed, entry.as_str()));
        let mut corpus = Vec::new();
        for run in 0..self.options.runs.map_or(u64::MAX, u64::from) {
            let mut choices = match self.pair.suggest_choices(entry) {
                _ if self.options.deadline.is_some_and(|deadline| Instant::now() >= deadline) => {
                    return Ok(None);
                }
                Some(suggested) => suggested,
                None if run == 0 => Choices::default(),
                None if run < runs => generate_choices(&corpus, &mut random),
                None => break,
            };
            let steps = self.get_step_limit(entry, run);
            let result = self.pair.run_pair(entry, &mut choices, steps)?;
            if let Some(difference) = self.record_verdict(entry, result.verdict, &mut statistics) {
                return self.shrink_counterexample(entry, choices, steps, difference).map(Some);
            }
            budget = budget.saturating_sub(if run == 0 { 0 } else { result.steps });
            if choices.drawn_keys().is_empty() || budget == 0 {
                break;
            }
            if result.has_new_coverage && run > 0 {
                corpus.push(choices);
            }
        }
        if let Some(difference) = self.test_exhaustively(entry, &mut statistics)? {
            return Ok(Some(difference));
        }
        if statistics.is_checked {
            self.report.checked += 1;
        } else {
            self.report.unchecked.push((entry, statistics.last_reason));
        }
        Ok(None)
    }

    /// Classifies each checked function as proved or tested. Stops at the first confirmed counterexample.
    fn prove_entries(&mut self, entries: &[Sym], progress: &mut dyn FnMut(Progress)) -> Result<(), Error> {
        let start = Instant::now();
        let unchecked: FxHashSet<Sym> = self.report.unchecked.iter().map(|&(name, _)| name).collect();
        for (done, &function) in entries.iter().enumerate() {
            let mut is_checked = !unchecked.contains(&function);
            let Some(solver @ Solver { time_per_function, total_time, .. }) = &self.options.solver else {
                if is_checked {
                    let reason = "there is no solver, such as z3, bitwuzla or cvc5";
                    self.report.tested.push((function, reason.into()));
                }
                continue;
            };
            progress(Progress { done, total: entries.len(), function });
            let function_deadline = Instant::now() + *time_per_function;
            let session = Session {
                solver,
                deadline: total_time.map_or(function_deadline, |total| function_deadline.min(start + total)),
            };
            let unproved_reason = match self.pair.prove_refinement(function, &session) {
                Ok(ProofResult::Proved) => {
                    let may_differ = self.differing_internals.contains(&function);
                    is_checked = is_checked || !may_differ && self.run_defined_input(function, &session)?;
                    None
                }
                Ok(ProofResult::Refuted(choices)) => match self.replay_model(function, &choices)? {
                    Some(_) if self.pair.is_internal(function) => {
                        Some("it differs when called by itself, but is internal".into())
                    }
                    Some(difference) => {
                        let difference = Difference { entry: Some(function), is_solved: true, ..*difference };
                        self.report.verdict = Verdict::Differs(Box::new(difference));
                        break;
                    }
                    None => Some("the solver suspects a difference, which no run confirms".into()),
                },
                Err(reason) => Some(reason),
            };
            match unproved_reason {
                _ if !is_checked => {}
                Some(reason) => self.report.tested.push((function, reason)),
                None => self.report.proved.push(function),
            }
        }
        Ok(())
    }

    /// Runs `entry` on an input from the solver, and returns whether that run was conclusive. A proof is
    /// vacuous if BEFORE always has undefined behaviour, so it counts only after such a run.
    fn run_defined_input(&mut self, entry: Sym, session: &Session) -> Result<bool, Error> {
        let Some(mut choices) = self.pair.find_defined_input(entry, session) else { return Ok(false) };
        let steps = self.get_step_limit(entry, 0);
        let mut statistics = EntryStatistics::default();
        let result = self.pair.run_pair(entry, &mut choices, steps)?;
        self.record_verdict(entry, result.verdict, &mut statistics);
        if statistics.is_checked {
            self.report.checked += 1;
            self.report.unchecked.retain(|&(name, _)| name != entry);
        }
        Ok(statistics.is_checked)
    }

    fn replay_model(&mut self, entry: Sym, model: &Choices) -> Result<Option<Box<Difference>>, Error> {
        let steps = self.get_step_limit(entry, 1);
        for seed in 0..REPLAY_COUNT {
            let mut choices =
                if seed == 0 { model.with_overrides([]) } else { model.with_seed(mix_bits(seed)) };
            if let RunVerdict::Differs(difference) = self.pair.run_pair(entry, &mut choices, steps)?.verdict {
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    /// Tests every argument list, if there are few enough and `options.runs` allows that many.
    fn test_exhaustively(
        &mut self,
        entry: Sym,
        statistics: &mut EntryStatistics,
    ) -> Result<Option<Box<Difference>>, Error> {
        let max_runs = self.options.runs.map_or(u64::MAX, u64::from);
        let Some(count) = self.pair.count_argument_lists(entry).filter(|&count| count <= max_runs) else {
            return Ok(None);
        };
        let steps = self.get_step_limit(entry, 1);
        let mut steps_used = 0;
        statistics.has_inconclusive_run = false;
        for input in 0..count {
            let result = self.pair.run_pair(entry, &mut Choices::from_enumeration_index(input), steps)?;
            steps_used += result.steps;
            let difference = self.record_verdict(entry, result.verdict, statistics);
            if difference.is_some() || steps_used > self.options.limits.steps / 4 {
                return Ok(difference);
            }
        }
        self.report.exhausted += usize::from(statistics.is_checked && !statistics.has_inconclusive_run);
        Ok(None)
    }

    /// Adds `verdict` to the report's counts, or returns its difference if it has one.
    fn record_verdict(
        &mut self,
        entry: Sym,
        verdict: RunVerdict,
        statistics: &mut EntryStatistics,
    ) -> Option<Box<Difference>> {
        if let RunVerdict::AfterTimeout(reason) = &verdict
            && self.report.unconfirmed_difference.is_none()
            && !self.pair.is_internal(entry)
        {
            self.report.unconfirmed_difference = Some((entry, reason.clone()));
        }
        match verdict {
            RunVerdict::Differs(difference) => return Some(difference),
            RunVerdict::Same => {
                self.report.runs += 1;
                statistics.is_checked = true;
            }
            RunVerdict::Undefined(cause) => {
                self.report.undefined += 1;
                statistics.last_reason = format!("BEFORE has undefined behaviour: {cause}");
            }
            RunVerdict::Inconclusive(reason) | RunVerdict::AfterTimeout(reason) => {
                statistics.last_reason = format!("it {reason}");
                statistics.has_inconclusive_run = true;
                *self.inconclusive_counts.entry(reason).or_default() += 1;
            }
        }
        None
    }

    /// Returns the number of runs per function, and the step budget of all its runs but the first. Unless
    /// `options.runs` is set, both are shares of a fixed total.
    fn get_entry_budget(&self) -> (u64, u64) {
        const SHARED_RUNS: u64 = 20_000;
        if let Some(runs) = self.options.runs {
            return (runs.into(), u64::MAX);
        }
        let limit = self.options.limits.steps;
        ((SHARED_RUNS / self.entry_count).clamp(32, 1000), (limit / 4 / self.entry_count).max(limit / 200))
    }

    /// Generated arguments often cause an infinite loop, so only run 0, the simplest, gets a high step limit.
    fn get_step_limit(&self, entry: Sym, run: u64) -> u64 {
        let limit = self.options.limits.steps;
        match run {
            0 if MAIN_NAMES.contains(&entry.as_str()) => limit,
            0 => limit.div_ceil(16),
            _ => limit.div_ceil(1000),
        }
    }

    fn shrink_counterexample(
        &mut self,
        entry: Sym,
        mut choices: Choices,
        steps: u64,
        mut difference: Box<Difference>,
    ) -> Result<Box<Difference>, Error> {
        let mut index = 0;
        let mut steps_used = 0;
        while index < choices.drawn_keys().len() && steps_used < MAX_SHRINK_STEPS {
            let key = choices.drawn_keys()[index];
            index += 1;
            if choices.peek_bits(key) == 0 {
                continue;
            }
            let mut simpler = choices.with_overrides([(key, 0)]);
            let result = self.pair.run_pair(entry, &mut simpler, steps)?;
            steps_used += result.steps + STEPS_PER_RUN;
            if let RunVerdict::Differs(shrunk) = result.verdict {
                choices = simpler;
                difference = shrunk;
            }
        }
        Ok(difference)
    }
}

/// Returns new random choices, or an element of `corpus` with one or two draws mutated.
fn generate_choices(corpus: &[Choices], random: &mut u64) -> Choices {
    let mut next = || {
        *random = mix_bits(*random);
        *random
    };
    if corpus.is_empty() || next() % 3 == 0 {
        return Choices::from_seed(next());
    }
    // Later corpus elements reached deeper code, and a late draw is the most likely to guard the next branch.
    let mut draw_late_index = |count: usize| (next() % count as u64).max(next() % count as u64) as usize;
    let parent = &corpus[draw_late_index(corpus.len())];
    let keys: Vec<u64> = (0..=draw_late_index(3) % 2)
        .map(|_| parent.drawn_keys()[draw_late_index(parent.drawn_keys().len())])
        .collect();
    parent.with_overrides(keys.into_iter().map(|key| (key, next())))
}
