//! Resolves the nondeterministic choices of one run, wherever the language allows several results.
//!
//! AFTER is incorrect if it has a run that BEFORE cannot match. AFTER's choices are therefore drawn like any
//! input. BEFORE's start with the same values, and `search` then explores the alternatives.

mod search;

use rewright_interp::llvm::Choice;

use crate::choices::{Choices, hash_key, mix_bits};

/// Later choices are not recorded, and so are not varied individually.
const MAX_RECORDED_CHOICES: usize = 1 << 18;

/// A position in the trace, as the number of events and the number of output bytes.
pub(super) type TracePosition = (usize, usize);

#[derive(Clone, Copy)]
pub(super) struct ResolvedChoice {
    pub choice: Choice,
    pub value: u64,
    pub position: TracePosition,
}

/// Specifies how BEFORE's choices are resolved.
#[derive(Clone, Default)]
pub(super) struct ChoicePolicy {
    /// The values of the first choices, and one value for all the rest. If `None`, they are drawn as AFTER's
    /// are.
    pub sequence: Option<(Vec<u64>, u64)>,
    /// The perturbation of each result that fast-math flags allow to be rewritten. See [`Choice::Rounding`].
    pub perturbation: u64,
    /// The sizes of the allocations that may fail in AFTER: those that failed in BEFORE's first run.
    pub failing_sizes: Option<Vec<u64>>,
    /// Whether `freeze` leaves BEFORE's bits undef, so that the run represents every value that it could
    /// choose.
    pub keeps_frozen_bits_undef: bool,
    /// The bit pattern that replaces AFTER's undef bits.
    pub undef_bit_pattern: Option<u64>,
}

#[derive(Default)]
pub(super) struct ChoiceResolver {
    pub policy: ChoicePolicy,
    /// BEFORE's choices, in order.
    pub resolved: Vec<ResolvedChoice>,
    pub is_truncated: bool,
    /// The first results of `freeze` in AFTER.
    pub frozen_values: Vec<u64>,
    /// Whether BEFORE ran an operation with rewriting fast-math flags, and whether either program then
    /// rounded.
    pub has_rewrites: bool,
    pub has_rounded: bool,
    /// The number of choices of each kind that the current program has drawn.
    draw_counts: [u64; 3],
}

impl ChoiceResolver {
    pub fn new(policy: ChoicePolicy) -> ChoiceResolver {
        ChoiceResolver { policy, ..ChoiceResolver::default() }
    }

    pub fn switch_to_after(&mut self) {
        let failed = |resolved: &ResolvedChoice| {
            if let (Choice::AllocationFailure(size), 1) = (resolved.choice, resolved.value) {
                Some(size)
            } else {
                None
            }
        };
        self.policy.failing_sizes.get_or_insert_with(|| self.resolved.iter().filter_map(failed).collect());
        self.draw_counts = [0; 3];
    }

    /// If `choices` is `None`, every draw is 0.
    pub fn resolve_before(
        &mut self,
        choice: Choice,
        choices: Option<&mut Choices>,
        position: TracePosition,
    ) -> u64 {
        let drawn = match choice {
            Choice::Rounding { is_exact, .. } => {
                self.has_rewrites = true;
                self.has_rounded = self.has_rounded || !is_exact;
                return self.policy.perturbation;
            }
            Choice::Comparison { has_flag } => {
                self.has_rewrites |= has_flag;
                return u64::from(self.has_rewrites) & self.policy.perturbation;
            }
            _ => self.draw_choice(choice, choices),
        };
        let Some(drawn) = drawn else { return 0 };
        let specified = self
            .policy
            .sequence
            .as_ref()
            .map(|(first, rest)| *first.get(self.resolved.len()).unwrap_or(rest));
        let value = match (choice, specified.unwrap_or(drawn)) {
            (Choice::OneOf(count) | Choice::Path(count) | Choice::RemovedCalls(count), value) => {
                value % count
            }
            (Choice::Estimate | Choice::AllocationFailure(_), value) => value & 1,
            (_, value) => value,
        };
        self.is_truncated |= self.resolved.len() == MAX_RECORDED_CHOICES;
        if !self.is_truncated {
            self.resolved.push(ResolvedChoice { choice, value, position });
        }
        value
    }

    pub fn resolve_after(&mut self, choice: Choice, choices: Option<&mut Choices>) -> u64 {
        match choice {
            Choice::Rounding { has_flag, is_exact } => {
                self.has_rounded |= !is_exact;
                u64::from(
                    has_flag
                        && !self.has_rewrites
                        && choices.is_some_and(|choices| draw_nondeterminism_seed(choices) != 0),
                )
            }
            Choice::Comparison { .. } => 0,
            Choice::AllocationFailure(size) => {
                let may_fail = self.policy.failing_sizes.iter().flatten().any(|&failed| failed == size);
                self.draw_choice(choice, choices).unwrap_or(0) & u64::from(may_fail)
            }
            _ => {
                let value = self.draw_choice(choice, choices).unwrap_or(0);
                if matches!(choice, Choice::Bits(_)) && self.frozen_values.len() < 8 {
                    self.frozen_values.push(value);
                }
                value
            }
        }
    }

    /// Returns `None` if `choice` has only one possible result in this run.
    fn draw_choice(&mut self, choice: Choice, choices: Option<&mut Choices>) -> Option<u64> {
        let mut next = |kind: usize| {
            self.draw_counts[kind] += 1;
            self.draw_counts[kind]
        };
        let random = |seed: u64, ordinal: u64| if seed == 0 { 0 } else { mix_bits(seed ^ ordinal) };
        match (choice, choices) {
            (Choice::AllocationFailure(_), choices) => {
                let failure_draw = choices?.draw_bits(hash_key("scarcity"));
                (failure_draw % 8 == 7).then(|| u64::from(next(0) == 1 + (failure_draw >> 8) % 3))
            }
            (Choice::OneOf(count), Some(choices)) => {
                Some(random(draw_nondeterminism_seed(choices), next(1)) % count)
            }
            (Choice::Bits(_), Some(choices)) => {
                let ordinal = next(2);
                let draw = random(draw_nondeterminism_seed(choices), ordinal);
                choices
                    .get_override(get_freeze_key(ordinal))
                    .or(Some([0, u64::MAX, 1, mix_bits(draw)][draw as usize % 4]))
            }
            _ => Some(0),
        }
    }
}

/// Returns the key under which a solver's model overrides the result of `freeze` number `ordinal`, counted
/// from 1.
pub(super) fn get_freeze_key(ordinal: u64) -> u64 {
    hash_key(("frozen", ordinal))
}

/// Returns the key that has an override if a solver has shown that no choices of BEFORE match AFTER.
pub(super) fn get_refuted_key() -> u64 {
    hash_key("refuted")
}

/// Returns the seed of the nondeterministic choices. In two runs out of three it is 0, and so is every
/// choice.
fn draw_nondeterminism_seed(choices: &mut Choices) -> u64 {
    let draw = choices.draw_bits(hash_key("contrariness"));
    if draw % 3 == 2 { draw } else { 0 }
}
