//! Infers what each definition and stage reads, and the scope of its edits.

use cranelift_entity::SecondaryMap;

use super::strata::CallGraph;
use crate::builtins::{self, ReadScope, Role};
use crate::program::{
    Body, DefId, Definition, EditKind, Expr, ExprKind, Program, Scope, Stmt, Walk, for_each_edit,
};
use crate::types::Ty;

pub(super) fn infer_scopes(program: &mut Program, callers: &CallGraph) {
    let find_containing = |predicate: &dyn Fn(&Expr) -> bool| {
        find_transitive_callers(program, callers, |definition| {
            let mut found = false;
            definition.body.walk(&mut |expr| found |= predicate(expr));
            found
        })
    };
    let reads_module = find_containing(&reads_other_bodies);
    let scans_all_functions = find_containing(
        &|expr| matches!(expr.kind, ExprKind::Builtin(builtin, _) if builtin.get_builtin().read_scope == ReadScope::AllBodies),
    );
    let reads_this = find_containing(&|expr| match expr.kind {
        ExprKind::Builtin(builtin, _) => builtin.get_builtin().read_scope == ReadScope::ThisFunction,
        ExprKind::Call(id, _) => matches!(program.definitions[id].body, Body::New(_) | Body::Stack { .. }),
        ExprKind::Scan(_) => true,
        _ => false,
    });
    let editing = [Scope::Headers, Scope::Module].map(|scope| {
        let reaches = find_transitive_callers(program, callers, |definition| match &definition.body {
            Body::New(edits) | Body::Edits(edits) => get_edit_scope(program, edits) >= scope,
            _ => false,
        });
        (scope, reaches)
    });

    let mut stages = std::mem::take(&mut program.stages);
    for stage in &mut stages {
        let mut called: Vec<DefId> = stage.guard.into_iter().collect();
        for rule in stage.rules.iter().map(|&rule| &program.rules[rule]) {
            let mut visit = |expr: &Expr| {
                stage.reads_module |= reads_other_bodies(expr);
                if let ExprKind::Call(id, _) = expr.kind {
                    called.push(id);
                }
            };
            rule.conditions.walk(&mut visit);
            rule.edits.walk(&mut visit);
            for_each_edit(&rule.edits, &mut |kind, _| {
                if let EditKind::Apply(id) = kind {
                    called.push(id);
                }
            });
            stage.edits = stage.edits.max(get_edit_scope(program, &rule.edits));
        }
        stage.reads_module |= stage.is_module_scope || called.iter().any(|&id| reads_module[id]);
        let through_calls = editing.iter().filter(|(_, reaches)| called.iter().any(|&id| reaches[id]));
        stage.edits = through_calls.fold(stage.edits, |widest, &(scope, _)| widest.max(scope));
    }
    program.stages = stages;

    for (id, definition) in program.definitions.iter_mut() {
        let is_module_wide =
            definition.params.iter().map(|(_, ty)| ty).chain([&definition.ty]).all(Ty::is_module_wide);
        let edits = matches!(definition.body, Body::New(_) | Body::Edits(_));
        definition.scans_all_functions = scans_all_functions[id];
        definition.is_summary = reads_module[id] && !reads_this[id] && is_module_wide && !edits;
    }
}

/// Returns the widest scope of `edits`, without following calls.
fn get_edit_scope(program: &Program, edits: &[Stmt]) -> Scope {
    let mut widest = Scope::Body;
    for_each_edit(edits, &mut |kind, site| {
        widest = widest.max(match kind {
            EditKind::Declare(_) => Scope::Headers,
            EditKind::Insert(id) | EditKind::Rewrite(id)
                if !program.templates[id].required_declarations.is_empty() =>
            {
                Scope::Headers
            }
            _ if kind.is_module_edit() => Scope::Module,
            _ => program
                .header_edits
                .iter()
                .find(|(of, _)| *of == site)
                .map_or(Scope::Body, |&(_, scope)| scope),
        });
    });
    widest
}

fn reads_other_bodies(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Builtin(builtin, operands) => match builtin.get_builtin().read_scope {
            ReadScope::Body => !is_loaded_function(&operands[0]),
            reach => reach == ReadScope::AllBodies,
        },
        _ => false,
    }
}

fn is_loaded_function(function: &Expr) -> bool {
    matches!(function.kind, ExprKind::Builtin(builtin, _) if builtin == builtins::THIS_FUNCTION || builtin.get_builtin().role == Role::Owner)
}

/// Returns the definitions that satisfy `predicate`, and their transitive callers.
pub(super) fn find_transitive_callers(
    program: &Program,
    callers: &CallGraph,
    predicate: impl Fn(&Definition) -> bool,
) -> SecondaryMap<DefId, bool> {
    let mut pending: Vec<DefId> = program
        .definitions
        .iter()
        .filter(|(_, definition)| predicate(definition))
        .map(|(id, _)| id)
        .collect();
    let mut reached = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut reached[id], true) {
            pending.extend(&callers[id]);
        }
    }
    reached
}
