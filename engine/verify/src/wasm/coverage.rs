//! Coverage feedback: suggests choices that should take a run along an edge that no run has taken.
//!
//! A branch point is a branch, or a stubbed call that may return or throw. For each of its uncovered
//! successors, the run that reached it is repeated with one draw changed: the call's outcome, or an input
//! that the program received before the branch. Edges are distinguished by the kind of exception thrown last,
//! because one cleanup may have to pass different exceptions to different handlers.

use std::collections::VecDeque;
use std::rc::Rc;

use rewright_interp::wasm::code::Pc;
use rewright_interp::wasm::environment::BranchEvent;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stubs::encode_exact_draw;
use crate::choices::{Choices, mix_bits};

/// The maximum number of runs from which one edge is targeted.
const MAX_ATTEMPTS_PER_EDGE: u32 = 3;
/// The maximum number of successors of one branch table that are targeted from one run.
const MAX_TARGETED_SUCCESSORS: usize = 64;
/// The number of most recent inputs that are searched for an operand of a branch's comparison.
const MAX_RECENT_INPUTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub pc: Pc,
    pub successor: u32,
    /// The successor index of the most recent call that threw, or 0.
    pub last_throw: u32,
}

/// The edges that one run took, and the inputs that it received.
#[derive(Default)]
pub(super) struct BranchTrace {
    /// The first traversal of each edge.
    pub visits: Vec<EdgeVisit>,
    /// Each input as `(key, value)`.
    pub inputs: Vec<(u64, u64)>,
}

pub(super) struct EdgeVisit {
    pub edge: Edge,
    pub branch: BranchEvent,
    /// The number of inputs received before the branch.
    pub input_count: usize,
    /// For a call, the key whose draw selects the successor.
    pub outcome_key: Option<u64>,
}

#[derive(Default)]
pub(super) struct CoverageFeedback {
    covered_edges: FxHashSet<Edge>,
    attempts: FxHashMap<Edge, u32>,
    /// Those that are certain to reach their edge are at the front.
    suggestions: VecDeque<Suggestion>,
    random: u64,
}

struct Suggestion {
    target_edge: Edge,
    base_choices: Rc<Choices>,
    key: u64,
    value: u64,
}

impl CoverageFeedback {
    /// Records `branch_trace`, the result of `choices`, and returns whether it covered a new edge.
    pub fn record_run(&mut self, branch_trace: &BranchTrace, choices: &Choices) -> bool {
        let covered_count = self.covered_edges.len();
        self.covered_edges.extend(branch_trace.visits.iter().map(|visit| visit.edge));
        let base_choices = std::cell::LazyCell::new(|| Rc::new(choices.with_overrides([])));
        for visit in &branch_trace.visits {
            let edges = (0..visit.branch.successor_count).map(|successor| Edge { successor, ..visit.edge });
            let edges: Vec<Edge> = edges
                .filter(|edge| !self.covered_edges.contains(edge))
                .take(MAX_TARGETED_SUCCESSORS)
                .collect();
            for edge in edges {
                let attempts = self.attempts.entry(edge).or_default();
                *attempts += 1;
                let suggestion = |(key, value)| Suggestion {
                    target_edge: edge,
                    base_choices: Rc::clone(&base_choices),
                    key,
                    value,
                };
                match visit.outcome_key {
                    _ if *attempts > MAX_ATTEMPTS_PER_EDGE => {}
                    Some(key) => self.suggestions.push_front(suggestion((key, edge.successor.into()))),
                    None => {
                        let guesses = self.guess_overrides(
                            visit.branch,
                            edge.successor,
                            &branch_trace.inputs[..visit.input_count],
                        );
                        self.suggestions.extend(guesses.into_iter().map(suggestion));
                    }
                }
            }
        }
        self.covered_edges.len() > covered_count
    }

    /// Returns `(key, value)` overrides that may make `branch` take `successor`, the most likely first.
    fn guess_overrides(
        &mut self,
        branch: BranchEvent,
        successor: u32,
        inputs: &[(u64, u64)],
    ) -> Vec<(u64, u64)> {
        let latest = |count: usize| inputs.iter().rev().take(count).copied();
        let [left, right] = branch.compared;
        let mut guesses = Vec::new();
        if branch.successor_count > 2 {
            let shift = u64::from(successor).wrapping_sub(branch.successor_index.into());
            guesses.extend(
                latest(2)
                    .flat_map(|(key, value)| [(key, value.wrapping_add(shift)), (key, successor.into())]),
            );
        }
        // An input may be compared directly, tested for zero, or compared after an addition.
        for (operand, other) in [(left, right), (right, left)] {
            if let Some((key, _)) = latest(MAX_RECENT_INPUTS).find(|&(_, value)| value == operand) {
                guesses.extend([0, 1, u64::MAX].map(|delta| (key, other.wrapping_add(delta))));
            }
        }
        guesses.extend(latest(2).map(|(key, value)| (key, u64::from(value == 0))));
        guesses.extend(latest(3).map(|(key, value)| (key, value.wrapping_add(right).wrapping_sub(left))));
        if !inputs.is_empty() {
            self.random = mix_bits(self.random);
            guesses.push((inputs[self.random as usize % inputs.len()].0, self.random >> 56));
        }
        let mut seen: FxHashSet<(u64, u64)> = latest(MAX_RECENT_INPUTS).collect();
        guesses.retain(|&guess| seen.insert(guess));
        guesses
    }

    pub fn suggest_choices(&mut self) -> Option<Choices> {
        let next = std::iter::from_fn(|| self.suggestions.pop_front())
            .find(|next| !self.covered_edges.contains(&next.target_edge))?;
        Some(next.base_choices.with_overrides([(next.key, encode_exact_draw(next.value))]))
    }
}
