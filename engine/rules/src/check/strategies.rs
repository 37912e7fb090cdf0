//! Chooses the evaluation strategy of each definition: inlining, memoisation or tabling.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::strata::CallGraph;
use crate::builtins::Role;
use crate::program::{Body, Cond, CondKind, DefId, ExprKind, Program, Strategy, Walk};
use crate::types::Ty;

/// The number of expressions up to which inlining is faster than memoising. Those of inlined callees count, so this
/// also bounds the growth of the bytecode.
const INLINE_THRESHOLD: usize = 48;
/// The threshold for a definition whose parameters are blocks, symbols and types, since its arguments recur often.
const COARSE_INLINE_THRESHOLD: usize = 16;
/// The cost of a call that is not inlined, in expressions.
const CALL_COST: usize = 8;

/// Sets the strategy of every definition. `cycles` maps each recursive definition to its cycle's representative.
pub(super) fn choose_strategies(
    program: &mut Program,
    callees: &CallGraph,
    cycles: &FxHashMap<DefId, DefId>,
) {
    let mut inlined_sizes = SecondaryMap::new();
    for id in sort_callees_first(program, callees) {
        let definition = &mut program.definitions[id];
        let is_coarse = !definition.params.is_empty()
            && definition
                .params
                .iter()
                .all(|(_, ty)| matches!(ty, Ty::Block | Ty::Function | Ty::Global | Ty::Type));
        definition.strategy = match (&definition.body, cycles.get(&id)) {
            (Body::Relation { .. } | Body::Yields(_), Some(&representative)) => {
                Strategy::Tabled(representative)
            }
            (_, Some(&representative)) if definition.lattice.is_some() => Strategy::Tabled(representative),
            (Body::Yields(_), None) => Strategy::Tabled(id),
            (body, None)
                if let Some(size) = get_loop_free_size(body, &inlined_sizes)
                    && size <= if is_coarse { COARSE_INLINE_THRESHOLD } else { INLINE_THRESHOLD } =>
            {
                inlined_sizes[id] = Some(size);
                Strategy::Direct
            }
            _ => Strategy::Memoised,
        };
    }
}

/// Returns all definitions in postorder: each after its callees, except within a cycle.
fn sort_callees_first(program: &Program, callees: &CallGraph) -> Vec<DefId> {
    let mut order = Vec::new();
    let mut is_entered = SecondaryMap::<DefId, bool>::new();
    let mut pending: Vec<(DefId, bool)> = program.definitions.keys().map(|id| (id, false)).collect();
    while let Some((id, is_leaving)) = pending.pop() {
        if is_leaving {
            order.push(id);
        } else if !std::mem::replace(&mut is_entered[id], true) {
            pending.push((id, true));
            pending.extend(callees[id].iter().map(|&callee| (callee, false)));
        }
    }
    order
}

/// Returns the size of `body` in expressions, or `None` if its cost can grow with the size of the function.
fn get_loop_free_size(body: &Body, inlined_sizes: &SecondaryMap<DefId, Option<usize>>) -> Option<usize> {
    let mut has_loop = match body {
        Body::Function(_) => false,
        Body::Relation { condition, .. } => contains_loop(condition),
        _ => return None,
    };
    let mut size = 0;
    body.walk(&mut |expr| {
        size += 1;
        match &expr.kind {
            ExprKind::Collect { .. } | ExprKind::Scan(_) => has_loop = true,
            ExprKind::Builtin(builtin, _) => has_loop |= builtin.get_builtin().role == Role::NonConstantCost,
            ExprKind::Test(condition) => has_loop |= contains_loop(condition),
            ExprKind::Choose(arms) => has_loop |= arms.iter().any(|(condition, _)| contains_loop(condition)),
            ExprKind::Call(callee, _) => size += inlined_sizes[*callee].unwrap_or(CALL_COST),
            _ => {}
        }
    });
    (!has_loop).then_some(size)
}

fn contains_loop(condition: &Cond) -> bool {
    match &condition.kind {
        CondKind::And(parts) | CondKind::Or(parts) => parts.iter().any(contains_loop),
        CondKind::Not(inner) | CondKind::Once(inner) => contains_loop(inner),
        CondKind::All(..) | CondKind::In(..) => true,
        CondKind::Holds(_) | CondKind::Is(..) => false,
    }
}
