//! Stratification: finds the cycles among definitions, and checks that their recursion is monotone.

use cranelift_entity::SecondaryMap;
use rewright_ir::{Components, Diagnostic, Severity};
use rustc_hash::FxHashMap;

use super::{Checker, order_dependence, scopes, strategies};
use crate::builtins::Role;
use crate::program::{
    Body, Cond, CondKind, DefId, EditKind, Expr, ExprKind, Site, Stmt, Walk, for_each_edit,
};

pub(super) type CallGraph = SecondaryMap<DefId, Vec<DefId>>;

impl Checker<'_> {
    pub(super) fn stratify_definitions(&mut self) {
        let program = &self.program;
        let mut callees = CallGraph::new();
        let mut callers = CallGraph::new();
        for (id, definition) in program.definitions.iter() {
            callees[id] = collect_callees(&definition.body);
            let mut applied = Vec::new();
            if let Body::New(edits) | Body::Edits(edits) = &definition.body {
                for_each_edit(edits, &mut |kind, _| {
                    if let EditKind::Apply(id) = kind {
                        applied.push(id);
                    }
                });
            }
            for &callee in callees[id].iter().chain(&applied) {
                callers[callee].push(id);
            }
            // Referencing a new object does not run its edits.
            callees[id].retain(|&callee| !matches!(program.definitions[callee].body, Body::New(_)));
        }
        let mut components = Components::default();
        let mut cycles: FxHashMap<DefId, DefId> = FxHashMap::default();
        for id in program.definitions.keys() {
            let (representative, cyclic) = components.find_component(id, |id| callees[id].clone());
            if cyclic {
                cycles.insert(id, representative);
            }
        }
        for id in self.program.definitions.keys().filter(|id| cycles.contains_key(id)) {
            self.check_recursion(id, &cycles);
        }
        strategies::choose_strategies(&mut self.program, &callees, &cycles);
        scopes::infer_scopes(&mut self.program, &callers);
        order_dependence::mark_sequential_stages(&mut self.program, &callers);
    }

    fn check_recursion(&mut self, id: DefId, cycles: &FxHashMap<DefId, DefId>) {
        let definition = &self.program.definitions[id];
        let is_lattice = |id: DefId| self.program.definitions[id].lattice.is_some();
        let kind = |id: DefId| match self.program.definitions[id].body {
            Body::Relation { greatest: true, .. } => "a `greatest rel`",
            Body::Relation { .. } | Body::Yields(_) => "a `rel`",
            _ if is_lattice(id) => "a `lattice fn`",
            _ => "a `fn`",
        };
        let ascends = |id: DefId| is_lattice(id) || kind(id) == "a `rel`";
        let mut positive = Vec::new();
        match &definition.body {
            Body::Relation { condition, .. } => collect_monotone_calls(condition, &mut positive),
            Body::Yields(statements) => collect_monotone_calls_in_statements(statements, &mut positive),
            _ => {}
        }
        let mut errors = Vec::new();
        definition.body.walk(&mut |expr| {
            let ExprKind::Call(callee, _) = expr.kind else { return };
            let name = &self.program.definitions[callee].name;
            let (message, help) = if cycles.get(&callee) != cycles.get(&id)
                // A lattice value only increases; the author is responsible for using it monotonically.
                || ascends(id) && ascends(callee) && (is_lattice(id) || is_lattice(callee))
            {
                return;
            } else if kind(callee) != kind(id) {
                let message = format!(
                    "`{}` is {} and `{name}` is {}, but each depends on the other",
                    definition.name,
                    kind(id),
                    kind(callee)
                );
                (message, "make them the same kind")
            } else if kind(id) != "a `fn`" && !positive.contains(&expr.site) {
                let message = format!(
                    "`{name}` depends on `{}`, so it cannot be negated, counted or branched on here",
                    definition.name
                );
                (
                    message,
                    "a relation may recurse under `and`, `or`, `any`, `for` and after the colon of `all`",
                )
            } else {
                return;
            };
            let labels = vec![self.program.make_label(expr.site, "")];
            errors.push(Diagnostic { labels, ..Diagnostic::new(Severity::Error, message).help(help) });
        });
        for error in errors {
            self.report_diagnostic(error);
        }
    }
}

fn collect_callees(body: &Body) -> Vec<DefId> {
    let mut called = Vec::new();
    body.walk(&mut |expr| {
        if let ExprKind::Call(id, _) = expr.kind {
            called.push(id);
        }
    });
    called
}

/// Appends to `found` the sites of the calls in which `condition` is monotone.
pub(super) fn collect_monotone_calls(condition: &Cond, found: &mut Vec<Site>) {
    match &condition.kind {
        CondKind::And(parts) | CondKind::Or(parts) => {
            parts.iter().for_each(|part| collect_monotone_calls(part, found))
        }
        CondKind::Once(inner) | CondKind::All(_, inner) => collect_monotone_calls(inner, found),
        CondKind::In(_, list) => found.push(list.site),
        CondKind::Holds(value) => collect_monotone_calls_in_expr(value, found),
        CondKind::Not(_) | CondKind::Is(..) => {}
    }
}

fn collect_monotone_calls_in_expr(value: &Expr, found: &mut Vec<Site>) {
    match &value.kind {
        ExprKind::Call(..) => found.push(value.site),
        ExprKind::Test(condition) => collect_monotone_calls(condition, found),
        ExprKind::Choose(arms) => {
            arms.iter().for_each(|(_, value)| collect_monotone_calls_in_expr(value, found))
        }
        ExprKind::Builtin(builtin, operands) if builtin.get_builtin().role == Role::Membership => {
            found.push(operands[1].site)
        }
        _ => {}
    }
}

fn collect_monotone_calls_in_statements(statements: &[Stmt], found: &mut Vec<Site>) {
    for statement in statements {
        match statement {
            Stmt::For(condition, body) => {
                collect_monotone_calls(condition, found);
                collect_monotone_calls_in_statements(body, found);
            }
            Stmt::If(_, then, otherwise) => {
                collect_monotone_calls_in_statements(then, found);
                collect_monotone_calls_in_statements(otherwise, found);
            }
            _ => {}
        }
    }
}
