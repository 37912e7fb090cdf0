//! Generates comments with the target of each branch, rethrow and delegate, worded as in llc's
//! assembly.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opcodes::{self, Role, Scope};
use super::scopes::{ScopeStack, to_depth};
use super::try_table::catch_clauses;
use crate::{Function, Inst, sym};

/// Returns the comment for each instruction, up to the first unbalanced scope marker. The result is
/// empty unless `function` is structured.
pub(super) fn compute_annotations(function: &Function) -> FxHashMap<Inst, String> {
    let mut notes = FxHashMap::default();
    if !function.attrs.has(sym!("isCFGStackified")) {
        return notes;
    }
    let mut scopes = ScopeStack::new(function);
    for inst in function.insts() {
        let role = opcodes::get_role(function[inst].opcode);
        let Ok(scope) = scopes.process_inst(function, inst, role) else { break };
        let operands = function[inst].main_operands();
        let mut depths =
            operands[role.target_indices(operands.len())].iter().filter_map(|&target| to_depth(target));
        let unwind = |depth| match scopes.handler_at(depth) {
            Some(handler) => format!("down to catch{}", scopes.open[handler].number),
            None => "to caller".to_owned(),
        };
        let note = match (role, scope.map(|scope| scope.number)) {
            (Role::End(Scope::Loop), _) => continue,
            (Role::Begin(Scope::Loop) | Role::End(_), Some(number)) => format!("label{number}:"),
            (Role::Catch | Role::CatchAll, Some(number)) => format!("catch{number}:"),
            (Role::Delegate, Some(number)) => {
                format!("label/catch{number}: {}", unwind(depths.next().unwrap_or(0)))
            }
            (Role::Rethrow, _) => match depths.next().and_then(|depth| scopes.scope_at(depth)) {
                Some(from) => format!("from catch{}, {}", from.number, unwind(0)),
                None => unwind(0),
            },
            (Role::Begin(Scope::TryTable), _) => {
                let clauses = catch_clauses(&function[inst]).unwrap_or_default();
                format_targets(clauses.iter().filter_map(|clause| to_depth(clause.target)), &scopes, 1)
            }
            _ if role.is_branch() => format_targets(depths, &scopes, 0),
            _ => continue,
        };
        if !note.is_empty() {
            notes.insert(inst, note);
        }
    }
    notes
}

/// Formats the branch targets `depths`, which exclude the innermost `skipped` scopes.
fn format_targets(depths: impl Iterator<Item = usize>, scopes: &ScopeStack, skipped: usize) -> String {
    let mut seen = FxHashSet::default();
    let each =
        depths.filter(|&depth| seen.insert(depth)).map(|depth| match scopes.scope_at(depth + skipped) {
            Some(to) if to.kind == Scope::Loop => format!("{depth}: up to label{}", to.number),
            Some(to) => format!("{depth}: down to label{}", to.number),
            None => format!("{depth}: to caller"),
        });
    each.collect::<Vec<_>>().join(", ")
}

/// Returns an instruction's trailing `comments` without the last one if [`compute_annotations`]
/// could have generated it.
pub(super) fn strip_annotation(comments: &[u8]) -> &[u8] {
    const WORDS: [&[u8]; 8] = [b"", b"label", b"catch", b"from", b"down", b"up", b"to", b"caller"];
    let is_annotation = |&offset: &usize| {
        comments[offset..]
            .split(|byte| byte.is_ascii_digit() || b" ;:,/".contains(byte))
            .all(|word| WORDS.contains(&word))
    };
    memchr::memmem::rfind(comments, b" ; ")
        .filter(is_annotation)
        .map_or(comments, |offset| &comments[..offset])
}
