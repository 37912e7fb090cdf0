//! Finds the stages whose result could depend on thread scheduling.
//!
//! All functions share the evaluation of summaries. A recursive lattice may reach another fixpoint, and a recursive
//! set may list its answers in another order, depending on which of its calls is evaluated first.

use cranelift_entity::SecondaryMap;

use super::scopes::find_transitive_callers;
use super::strata::{CallGraph, collect_monotone_calls};
use crate::program::{
    Body, DefId, Definition, EditKind, Expr, ExprKind, Program, Strategy, Walk, for_each_edit,
};

pub(super) fn mark_sequential_stages(program: &mut Program, callers: &CallGraph) {
    let is_shared_fixpoint = |definition: &Definition| {
        definition.is_summary
            && !definition.params.is_empty()
            && matches!(definition.strategy, Strategy::Tabled(_))
    };
    let unordered = find_unordered_lists(program, callers, is_shared_fixpoint);
    let varying = find_transitive_callers(program, callers, |definition| {
        is_shared_fixpoint(definition) && definition.lattice.is_some()
            || observes_order(definition, &unordered)
    });
    let is_order_dependent = |id: DefId| varying[id] || unordered[id];
    for stage in &mut program.stages {
        let mut is_sequential = stage.guard.is_some_and(is_order_dependent);
        for rule in stage.rules.iter().map(|&rule| &program.rules[rule]) {
            let mut visit = |expr: &Expr| {
                is_sequential |= matches!(expr.kind, ExprKind::Call(id, _) if is_order_dependent(id))
            };
            rule.conditions.walk(&mut visit);
            rule.edits.walk(&mut visit);
            for_each_edit(&rule.edits, &mut |kind, _| {
                is_sequential |= matches!(kind, EditKind::Apply(id) if is_order_dependent(id))
            });
        }
        stage.is_sequential = is_sequential;
    }
}

/// Returns the shared sets, and the definitions that compute a list from one.
fn find_unordered_lists(
    program: &Program,
    callers: &CallGraph,
    is_shared_fixpoint: impl Fn(&Definition) -> bool,
) -> SecondaryMap<DefId, bool> {
    let is_shared_set = |definition: &Definition| {
        is_shared_fixpoint(definition) && matches!(definition.body, Body::Yields(_))
    };
    let mut worklist: Vec<DefId> =
        program.definitions.keys().filter(|&id| is_shared_set(&program.definitions[id])).collect();
    let mut unordered = SecondaryMap::new();
    while let Some(id) = worklist.pop() {
        if returns_list(&program.definitions[id]) && !std::mem::replace(&mut unordered[id], true) {
            worklist.extend(&callers[id]);
        }
    }
    unordered
}

fn returns_list(definition: &Definition) -> bool {
    matches!(definition.ty, crate::types::Ty::List(_))
}

/// Whether `definition` does more with an unordered list than search it, or map it to another list.
fn observes_order(definition: &Definition, unordered: &SecondaryMap<DefId, bool>) -> bool {
    let mut searches = Vec::new();
    if let Body::Relation { condition, .. } = &definition.body {
        collect_monotone_calls(condition, &mut searches);
    }
    let mut is_observed = false;
    definition.body.walk(&mut |expr| {
        is_observed |=
            matches!(expr.kind, ExprKind::Call(id, _) if unordered[id] && !searches.contains(&expr.site));
    });
    is_observed && !returns_list(definition)
}
