//! Reasons: claims and their causes, which form a directed acyclic graph.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::bindings::Binding;
use crate::program::{DefId, Program, Site};
use crate::value::{Val, ValKind};

/// A true statement about the snapshot.
#[derive(Clone)]
pub(super) struct Reason {
    pub claim: Claim,
    pub holds: bool,
    pub site: Site,
    pub causes: Reasons,
    /// Whether a transitive cause leads back to an enclosing call.
    pub is_circular: bool,
}

pub(super) type Reasons = Vec<Rc<Reason>>;

#[derive(Clone)]
pub(super) enum Claim {
    /// The expression at the site, with the values of its operands.
    Test(Vec<Part>),
    /// The `value` of `subject` matches one of the patterns in `conditions`.
    Matches {
        subject: Site,
        value: Val,
        conditions: Vec<Site>,
    },
    /// The domain at the site has `cases` solutions, of which `failures` are counterexamples, such as `example`.
    All {
        cases: usize,
        failures: usize,
        example: Vec<Binding>,
    },
    /// The conjunct at the site fails in each of `tries` attempts. The cause describes one of them.
    Never {
        tries: usize,
    },
    Call(Goal, Followed),
}

/// The site of an expression, and its value.
pub(super) type Part = (Site, Val);

/// A call and its result.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Goal {
    pub definition: DefId,
    pub arguments: Vec<Val>,
    pub result: Val,
    /// Whether `result` is only one element of the list that the call returns.
    pub is_element: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Followed {
    Fully,
    /// The call is among its own causes.
    Cyclic,
    /// A limit stopped the search here.
    LimitReached,
}

impl Reason {
    /// Returns a list of one reason.
    pub fn new_list(claim: Claim, holds: bool, site: Site, causes: Reasons) -> Reasons {
        vec![Rc::new(Reason { claim, holds, site, is_circular: is_circular(&causes), causes })]
    }

    /// Returns whether the reason is only a pattern mismatch, without further causes.
    pub fn is_plain_mismatch(&self) -> bool {
        matches!(self.claim, Claim::Matches { .. }) && !self.holds && self.causes.is_empty()
    }

    /// Returns the values that the claim references.
    pub fn get_referenced_values(&self) -> Vec<Val> {
        match &self.claim {
            Claim::Test(parts) => parts
                .iter()
                .map(|&(_, value)| value)
                .filter(|value| !matches!(value.kind(), ValKind::Block(..)))
                .collect(),
            Claim::Matches { value, .. } => vec![*value],
            Claim::Never { .. } => Vec::new(),
            Claim::All { example, .. } => example.iter().map(|(_, value)| *value).collect(),
            Claim::Call(goal, _) => [&goal.arguments[..], &[goal.result]].concat(),
        }
    }

    /// Iterates breadth-first over the reason and its causes, each once and with its distance. The sample attempt
    /// of a `Claim::Never` is skipped.
    pub fn iter_with_causes(&self) -> impl Iterator<Item = (&Reason, usize)> {
        const MAX_REASONS: usize = 1000;
        let mut pending = VecDeque::from([(self, 0)]);
        let mut seen = HashSet::new();
        let next = move || {
            let (reason, distance) = pending.pop_front()?;
            if !matches!(reason.claim, Claim::Never { .. }) {
                let unseen = reason.causes.iter().filter(|cause| seen.insert(Rc::as_ptr(cause)));
                pending.extend(unseen.map(|cause| (&**cause, distance + 1)));
            }
            Some((reason, distance))
        };
        std::iter::from_fn(next).take(MAX_REASONS)
    }

    /// Returns the chain of recursive calls below this call, for as long as each has exactly one.
    pub fn get_recursion_chain(&self) -> Vec<&Reason> {
        /// The maximum number of reasons between one call and the next.
        const MAX_DISTANCE: usize = 6;
        let Claim::Call(first, _) = &self.claim else { return Vec::new() };
        let mut calls = Vec::new();
        let mut last = self;
        while let [next] = last.find_calls(first.definition, MAX_DISTANCE)[..]
            && matches!(next.claim, Claim::Call(_, Followed::Fully | Followed::LimitReached))
        {
            calls.push(next);
            last = next;
        }
        calls
    }

    fn find_calls(&self, definition: DefId, max_distance: usize) -> Vec<&Reason> {
        let mut found = Vec::new();
        for cause in &self.causes {
            match &cause.claim {
                Claim::Call(goal, _) if goal.definition == definition => found.push(&**cause),
                _ if max_distance > 1 => found.extend(cause.find_calls(definition, max_distance - 1)),
                _ => {}
            }
        }
        found
    }
}

pub(super) fn is_circular(reasons: &Reasons) -> bool {
    reasons.iter().any(|reason| reason.is_circular)
}

/// Merges the pattern mismatches of each value into one reason.
pub(super) fn merge_mismatches(program: &Program, reasons: Reasons) -> Reasons {
    let as_mismatch = |reason: &Reason| match reason.claim {
        Claim::Matches { subject, value, .. } if !reason.holds => {
            Some((program.get_source_text(subject), value))
        }
        _ => None,
    };
    let mut merged: Reasons = Vec::new();
    for reason in reasons {
        if let Claim::Matches { conditions, .. } = &reason.claim
            && !reason.holds
            && let Some(earlier) =
                merged.iter_mut().find(|earlier| as_mismatch(earlier) == as_mismatch(&reason))
            && let Claim::Matches { conditions: all, .. } = &mut Rc::make_mut(earlier).claim
        {
            all.extend(conditions);
        } else {
            merged.push(reason);
        }
    }
    merged
}
