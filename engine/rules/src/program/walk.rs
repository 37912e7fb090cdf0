//! Traversal of the expressions in a body.

use super::{Body, Cond, CondKind, EditKind, Expr, ExprKind, Pat, Site, Stmt};

/// Calls `visit` with each expression in a tree, in preorder.
pub trait Walk {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr));
}

impl<T: Walk> Walk for [T] {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.iter().for_each(|item| item.walk(visit));
    }
}

impl Walk for Expr {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        match &self.kind {
            ExprKind::Call(_, parts)
            | ExprKind::Builtin(_, parts)
            | ExprKind::Record(_, parts)
            | ExprKind::List(parts) => {
                parts.walk(visit);
            }
            ExprKind::Collect { condition, order, key, element } => {
                condition.walk(visit);
                order.iter().chain(key).chain([element]).for_each(|part| part.walk(visit));
            }
            ExprKind::Test(condition) => condition.walk(visit),
            ExprKind::Choose(arms) => {
                for (condition, value) in arms {
                    condition.walk(visit);
                    value.walk(visit);
                }
            }
            _ => {}
        }
    }
}

impl Walk for Cond {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            CondKind::Holds(expr) => expr.walk(visit),
            CondKind::And(parts) | CondKind::Or(parts) => parts.walk(visit),
            CondKind::Not(inner) | CondKind::Once(inner) => inner.walk(visit),
            CondKind::All(domain, body) => {
                domain.walk(visit);
                body.walk(visit);
            }
            CondKind::Is(expr, pat) | CondKind::In(pat, expr) => {
                expr.walk(visit);
                pat.walk(visit);
            }
        }
    }
}

impl Walk for Pat {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Pat::Equal(expr) => expr.walk(visit),
            Pat::And(first, second) => {
                first.walk(visit);
                second.walk(visit);
            }
            Pat::Record(_, parts) | Pat::List { parts, .. } | Pat::NewObject(_, parts) => parts.walk(visit),
            Pat::Inst(_, holes) => holes.iter().for_each(|(_, pat)| pat.walk(visit)),
            Pat::Or(alternatives) => alternatives.iter().for_each(|(pat, _)| pat.walk(visit)),
            Pat::Any | Pat::Bind(_) | Pat::Kind(_) | Pat::Some => {}
        }
    }
}

impl Walk for Stmt {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Stmt::If(condition, then, otherwise) => {
                condition.walk(visit);
                then.walk(visit);
                otherwise.walk(visit);
            }
            Stmt::For(condition, body) => {
                condition.walk(visit);
                body.walk(visit);
            }
            Stmt::Let(value, pat) => {
                value.walk(visit);
                pat.walk(visit);
            }
            Stmt::Yield(value) | Stmt::Push(Some(value), _) => value.walk(visit),
            Stmt::Push(None, _) => {}
            Stmt::Edit(_, arguments, _) => arguments.walk(visit),
        }
    }
}

impl Walk for Body {
    fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Body::Missing => {}
            Body::Function(value) => value.walk(visit),
            Body::Relation { condition, .. } => condition.walk(visit),
            Body::Yields(steps) | Body::New(steps) | Body::Edits(steps) | Body::Stack { steps, .. } => {
                steps.walk(visit)
            }
        }
    }
}

/// Calls `visit` with each edit in `statements`, including those nested in `if` and `for`.
pub fn for_each_edit(statements: &[Stmt], visit: &mut dyn FnMut(EditKind, Site)) {
    for statement in statements {
        match statement {
            Stmt::If(_, then, otherwise) => {
                for_each_edit(then, visit);
                for_each_edit(otherwise, visit);
            }
            Stmt::For(_, body) => for_each_edit(body, visit),
            Stmt::Edit(kind, _, site) => visit(*kind, *site),
            _ => {}
        }
    }
}
