//! Computes which variables conditions and patterns bind.

use crate::program::{Cond, CondKind, Pat, Rule, Var};
use crate::value::{Tag, Val};

/// The name of a variable, and its value.
pub(super) type Binding = (String, Val);

/// Returns the named variables that the first `held` conditions of `rule` bind.
pub(super) fn get_bound_variables(rule: &Rule, held: usize) -> Vec<Var> {
    rule.bound
        .iter()
        .copied()
        .filter(|&var| rule.conditions[..held].iter().any(|condition| condition_binds(condition, var)))
        .collect()
}

/// Whether a solution of `condition` leaves `var` bound.
pub(super) fn condition_binds(condition: &Cond, var: Var) -> bool {
    match &condition.kind {
        CondKind::And(parts) | CondKind::Or(parts) => parts.iter().any(|part| condition_binds(part, var)),
        CondKind::Is(_, pat) | CondKind::In(pat, _) => pattern_binds(pat, var),
        _ => false,
    }
}

fn pattern_binds(pat: &Pat, var: Var) -> bool {
    match pat {
        Pat::Bind(bound) => *bound == var,
        Pat::And(first, second) => pattern_binds(first, var) || pattern_binds(second, var),
        Pat::Record(_, parts) | Pat::List { parts, .. } | Pat::NewObject(_, parts) => {
            parts.iter().any(|part| pattern_binds(part, var))
        }
        Pat::Inst(_, holes) => holes.iter().any(|(_, part)| pattern_binds(part, var)),
        Pat::Or(alternatives) => alternatives.iter().flat_map(|(_, copies)| copies).any(|&(_, to)| to == var),
        Pat::Any | Pat::Equal(_) | Pat::Kind(_) | Pat::Some => false,
    }
}

impl Pat {
    /// Returns whether the pattern is refutable.
    pub fn is_refutable(&self) -> bool {
        match self {
            Pat::Any | Pat::Bind(_) => false,
            Pat::Record(Tag::TUPLE, parts) => parts.iter().any(Pat::is_refutable),
            Pat::And(first, second) => first.is_refutable() || second.is_refutable(),
            _ => true,
        }
    }
}
