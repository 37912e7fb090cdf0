//! Confirms a difference by searching BEFORE's nondeterministic choices for a run that AFTER does match.
//!
//! The difference is confirmed if every relevant choice has been enumerated, or if a solver has proved it.
//! Failing that, BEFORE's behaviour at the divergence must be the same in every sampled run, and its frozen
//! values must be shown to be irrelevant. Otherwise the run is inconclusive.

use rewright_interp::llvm::Choice;
use rustc_hash::FxHashSet;

use super::{ChoicePolicy, ResolvedChoice};
use crate::Error;
use crate::llvm::Undefinedness;
use crate::llvm::pair::{ComparisonTarget, Execution, LlvmPair, TestCase};
use crate::search::RunVerdict;

/// The maximum number of combinations of choices to try, and their step budget beyond the cost of a few runs.
const MAX_COMBINATIONS: usize = 160;
const EXTRA_STEPS: u64 = 2_000_000;
/// The maximum number of choices that are flipped individually.
const MAX_SINGLE_FLIPS: usize = 32;
/// The fixed cost that each execution adds to its own steps.
const STEPS_PER_EXECUTION: u64 = 500;
/// A frozen value with at most this many undef bits is enumerated exhaustively.
const MAX_ENUMERATED_BITS: u32 = 4;
/// See [`Choice::Rounding`].
const PERTURBATIONS: [u64; 4] = [1, 2, 3, 1000];
/// The bit patterns that are substituted for AFTER's undef bits.
const UNDEF_BIT_PATTERNS: [u64; 4] = [0, u64::MAX, 0x5555_5555_5555_5555, 0xAAAA_AAAA_AAAA_AAAA];

struct NondeterminismSearch<'a, 'm> {
    pair: &'a mut LlvmPair<'m>,
    test_case: &'a TestCase<'a>,
    first: &'a Execution,
    /// Whether some run of BEFORE behaved differently at the divergence, or continued past it.
    has_varied: bool,
    /// Whether BEFORE froze an undefined value before the divergence.
    has_frozen: bool,
    steps_used: u64,
}

impl LlvmPair<'_> {
    /// Returns the final verdict for `test_case`, whose first execution differed, and the steps that the
    /// search took.
    pub(crate) fn confirm_difference(&mut self, test_case: &TestCase) -> Result<(RunVerdict, u64), Error> {
        let first =
            self.execute_pair(test_case, ComparisonTarget::AfterWithTraceText, ChoicePolicy::default())?;
        if !first.is_undef_widened || test_case.is_solver_counterexample() {
            return self.search_alternatives(test_case, first);
        }
        // AFTER's undef bits may be over-approximated, so only a run with concrete values for them is a
        // counterexample.
        let is_deterministic = first.undefinedness != Some(Undefinedness::UndefinedBehaviour)
            && first.resolver.resolved.is_empty();
        let mut steps_used = first.steps;
        let mut agrees = is_deterministic;
        for bit_pattern in UNDEF_BIT_PATTERNS {
            let policy = ChoicePolicy { undef_bit_pattern: Some(bit_pattern), ..ChoicePolicy::default() };
            let concrete = self.execute_pair(test_case, ComparisonTarget::AfterWithTraceText, policy)?;
            let (verdict, steps) = self.search_alternatives(test_case, concrete)?;
            steps_used += steps;
            match verdict {
                RunVerdict::Differs(_) => return Ok((verdict, steps_used)),
                _ => agrees &= matches!(verdict, RunVerdict::Same),
            }
        }
        let reason = "differed only in bits that may not really be undefined in AFTER";
        Ok((if agrees { RunVerdict::Same } else { RunVerdict::Inconclusive(reason.into()) }, steps_used))
    }

    fn search_alternatives(
        &mut self,
        test_case: &TestCase,
        first: Execution,
    ) -> Result<(RunVerdict, u64), Error> {
        if !matches!(first.verdict, RunVerdict::Differs(_)) {
            return Ok((first.verdict, first.steps));
        }
        let has_frozen = has_frozen_value(&first);
        let steps_used = first.steps;
        let mut search = NondeterminismSearch {
            pair: self,
            test_case,
            first: &first,
            has_varied: false,
            has_frozen,
            steps_used,
        };
        let verdict = search.find_matching_source_run()?;
        let steps_used = search.steps_used;
        Ok((verdict.unwrap_or(first.verdict), steps_used))
    }
}

impl NondeterminismSearch<'_, '_> {
    /// Returns the verdict that replaces the difference, or `None` if the difference is confirmed.
    fn find_matching_source_run(&mut self) -> Result<Option<RunVerdict>, Error> {
        let first = self.first;
        let inconclusive = |reason: &str| Ok(Some(RunVerdict::Inconclusive(reason.into())));
        let choices = get_relevant_choices(first);
        for policy in
            self.generate_uniform_sequences(choices).into_iter().chain(generate_single_flips(choices))
        {
            if !self.is_budget_exhausted()
                && let Err(verdict) = self.try_sequence(policy)?
            {
                return Ok(Some(verdict));
            }
        }
        let mut next_values = (!choices.is_empty()).then(Vec::new);
        let mut is_complete = !first.resolver.is_truncated;
        for _ in 0..MAX_COMBINATIONS {
            if self.is_budget_exhausted() {
                break;
            }
            let Some(values) = next_values.take() else { break };
            let execution = match self.try_sequence((values, 0))? {
                Ok(execution) => execution,
                Err(verdict) => return Ok(Some(verdict)),
            };
            let has_many_values = |choice: &ResolvedChoice| match choice.choice {
                Choice::Bits(undef_mask) => undef_mask.count_ones() > MAX_ENUMERATED_BITS,
                _ => false,
            };
            is_complete &= matches!(execution.verdict, RunVerdict::Differs(_))
                && !get_relevant_choices(&execution).iter().any(has_many_values);
            next_values = get_next_combination(get_relevant_choices(&execution), get_next_value);
        }
        let is_sampled = !(is_complete && next_values.is_none());
        // No concrete value that BEFORE could choose is refined by undef bits.
        let needs_proof = self.has_frozen
            && first.undefinedness != Some(Undefinedness::UndefinedBits)
            && !self.test_case.is_solver_counterexample();
        if is_sampled
            && (self.has_varied && first.undefinedness.is_none()
                || needs_proof && !self.differs_for_all_frozen_values()?)
        {
            return inconclusive(
                "depended on a frozen value or another nondeterministic choice, which may differ",
            );
        }
        if first.resolver.has_rewrites && first.resolver.has_rounded && self.depends_on_rounding()? {
            return inconclusive("differed in a way that fast-math flags may allow");
        }
        if let Some(metadata) = first.violated_metadata {
            return inconclusive(&format!("differed on inputs that violate BEFORE's {metadata}"));
        }
        let mirrored = self.pair.execute_pair(
            self.test_case,
            ComparisonTarget::RelocatedBefore,
            ChoicePolicy::default(),
        )?;
        self.steps_used += mirrored.steps;
        if matches!(mirrored.verdict, RunVerdict::Differs(_)) {
            inconclusive("depended on addresses, which may differ")
        } else {
            Ok(None)
        }
    }

    /// Runs BEFORE with its frozen bits left undef, along each path that they allow. Returns whether all
    /// paths differ.
    fn differs_for_all_frozen_values(&mut self) -> Result<bool, Error> {
        let mut sequence = None;
        let start = self.steps_used;
        for _ in 0..MAX_COMBINATIONS {
            let policy = ChoicePolicy {
                sequence,
                keeps_frozen_bits_undef: true,
                ..self.first.resolver.policy.clone()
            };
            let execution = self.try_policy(policy)?;
            if !matches!(execution.verdict, RunVerdict::Differs(_)) || execution.resolver.is_truncated {
                break;
            }
            let next_path = |choice: &ResolvedChoice| match choice.choice {
                Choice::Path(_) => get_next_value(choice),
                _ => None,
            };
            let Some(values) = get_next_combination(get_relevant_choices(&execution), next_path) else {
                return Ok(true);
            };
            if self.steps_used - start > self.get_step_budget() {
                break;
            }
            sequence = Some((values, 0));
        }
        Ok(false)
    }

    fn get_step_budget(&self) -> u64 {
        self.first.steps.saturating_mul(5).saturating_add(EXTRA_STEPS)
    }

    fn is_budget_exhausted(&self) -> bool {
        self.steps_used > self.get_step_budget()
    }

    /// Returns sequences that use one value for all of `choices`, or for a suffix of them.
    fn generate_uniform_sequences(&self, choices: &[ResolvedChoice]) -> Vec<(Vec<u64>, u64)> {
        let Some(last) = choices.last() else { return Vec::new() };
        let mut values = vec![0, u64::MAX];
        if choices.iter().any(|choice| matches!(choice.choice, Choice::Bits(_) | Choice::SizeBound)) {
            values.extend(
                [1, 0x5555_5555_5555_5555]
                    .iter()
                    .chain(&self.first.resolver.frozen_values)
                    .chain(self.test_case.constants.iter().take(24))
                    .chain(&self.first.inputs),
            );
            // A `freeze` that has moved past an addition must choose a different value for the same result.
            for &frozen in self.first.resolver.frozen_values.iter().take(2) {
                let shifted = |&delta: &u64| [frozen.wrapping_add(delta), frozen.wrapping_sub(delta)];
                values.extend(self.test_case.constants.iter().take(8).flat_map(shifted));
            }
            let mut seen = FxHashSet::default();
            values.retain(|&value| seen.insert(value));
        }
        let mut starts =
            vec![choices.partition_point(|choice| choice.position < last.position), 0, choices.len() - 1];
        starts.dedup();
        let prefix = |start: usize| choices[..start].iter().map(|choice| choice.value).collect();
        starts.into_iter().flat_map(|start| values.iter().map(move |&value| (prefix(start), value))).collect()
    }

    /// The inner error is a verdict that ends the search.
    fn try_sequence(&mut self, sequence: (Vec<u64>, u64)) -> Result<Result<Execution, RunVerdict>, Error> {
        let execution =
            self.try_policy(ChoicePolicy { sequence: Some(sequence), ..self.first.resolver.policy.clone() })?;
        Ok(if matches!(execution.verdict, RunVerdict::Same | RunVerdict::Undefined(_)) {
            Err(execution.verdict)
        } else {
            Ok(execution)
        })
    }

    fn try_policy(&mut self, policy: ChoicePolicy) -> Result<Execution, Error> {
        let execution =
            self.pair.execute_pair(self.test_case, ComparisonTarget::AfterWithTraceText, policy)?;
        self.steps_used += execution.steps + STEPS_PER_EXECUTION;
        self.has_frozen |= has_frozen_value(&execution);
        self.has_varied |=
            execution.position >= self.first.position && !self.matches_first_difference(&execution);
        Ok(execution)
    }

    fn matches_first_difference(&self, execution: &Execution) -> bool {
        let (RunVerdict::Differs(first), RunVerdict::Differs(other)) =
            (&self.first.verdict, &execution.verdict)
        else {
            return false;
        };
        execution.position == self.first.position && first.kind == other.kind && first.before == other.before
    }

    /// Returns whether the difference depends on the result of an operation that fast-math flags allow to be
    /// rewritten.
    fn depends_on_rounding(&mut self) -> Result<bool, Error> {
        for perturbation in PERTURBATIONS {
            let execution =
                self.try_policy(ChoicePolicy { perturbation, ..self.first.resolver.policy.clone() })?;
            if !self.matches_first_difference(&execution) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Returns `choices` with one of the last few flipped, for each of those. The enumeration may never reach
/// these.
fn generate_single_flips(choices: &[ResolvedChoice]) -> impl Iterator<Item = (Vec<u64>, u64)> {
    (0..choices.len()).rev().take(MAX_SINGLE_FLIPS).map(|index| {
        let values =
            choices.iter().enumerate().map(|(position, choice)| choice.value ^ u64::from(position == index));
        (values.collect(), 0)
    })
}

/// Returns the choices that BEFORE had made when the two programs diverged.
fn get_relevant_choices(execution: &Execution) -> &[ResolvedChoice] {
    &execution.resolver.resolved
        [..execution.resolver.resolved.partition_point(|choice| choice.position <= execution.position)]
}

fn has_frozen_value(execution: &Execution) -> bool {
    get_relevant_choices(execution).iter().any(|choice| matches!(choice.choice, Choice::Bits(_)))
}

/// Returns the next value to try for a choice, or `None` after the last.
fn get_next_value(&ResolvedChoice { choice, value, .. }: &ResolvedChoice) -> Option<u64> {
    match choice {
        Choice::OneOf(count) | Choice::Path(count) | Choice::RemovedCalls(count) => {
            Some(value + 1).filter(|&next| next < count)
        }
        Choice::Bits(undef_mask) if undef_mask.count_ones() <= MAX_ENUMERATED_BITS => {
            Some((value | !undef_mask).wrapping_add(1) & undef_mask).filter(|&next| next != 0)
        }
        Choice::Bits(_) => (value == 0).then_some(u64::MAX),
        _ => (value == 0).then_some(1),
    }
}

/// Returns the next combination in lexicographic order. The choices after the returned prefix take the value
/// 0.
fn get_next_combination(
    choices: &[ResolvedChoice],
    successor: impl Fn(&ResolvedChoice) -> Option<u64>,
) -> Option<Vec<u64>> {
    let (index, next) =
        choices.iter().enumerate().rev().find_map(|(index, choice)| Some((index, successor(choice)?)))?;
    Some(choices[..index].iter().map(|choice| choice.value).chain([next]).collect())
}
