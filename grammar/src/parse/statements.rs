//! Edits and the statements around them.

use super::{Builder, Children, Pair, Rule};
use crate::ast::{Copied, Expr, Pattern, Severity, Stmt, StmtKind};

impl Builder<'_> {
    pub(super) fn build_block(&self, block: Pair<'_>) -> Vec<Stmt> {
        block.into_inner().map(|statement| self.build_statement(statement)).collect()
    }

    pub(super) fn build_statement(&self, pair: Pair<'_>) -> Stmt {
        let span = self.get_span(&pair);
        let mut parts = Children::new(pair.clone());
        let kind = match pair.as_rule() {
            Rule::binding => {
                let (pattern, value) = self.build_binding(pair);
                StmtKind::Let(pattern, value)
            }
            Rule::if_stmt => {
                let condition = self.build_expr(parts.next());
                let then = self.build_block(parts.next());
                let otherwise = match parts.take_if(Rule::block) {
                    Some(block) => self.build_block(block),
                    None => self
                        .with_nesting(span, 1, || {
                            parts.take_all(Rule::if_stmt, |next| self.build_statement(next))
                        })
                        .unwrap_or_default(),
                };
                StmtKind::If(condition, then, otherwise)
            }
            Rule::for_stmt => StmtKind::For(self.build_expr(parts.next()), self.build_block(parts.next())),
            Rule::yield_stmt => StmtKind::Yield(self.build_expr(parts.next())),
            Rule::insert => {
                let at = self.build_expr(parts.next());
                let what = parts.next();
                let order = self.build_order_keys(&mut parts);
                match what.as_rule() {
                    Rule::code => StmtKind::Insert { at, code: self.build_code(what), order },
                    _ => {
                        let mut copy = Children::new(what);
                        let range = self.build_expr(copy.next());
                        let mut clause = |rule| {
                            copy.take_if(rule).map(|clause| self.build_expr(Children::new(clause).next()))
                        };
                        let key = clause(Rule::copy_key);
                        let replacing = clause(Rule::replacing);
                        let what = Copied { range, key, replacing, inlined_at: clause(Rule::inlined_at) };
                        StmtKind::Copy { at, what: what.into(), order }
                    }
                }
            }
            Rule::replace => {
                let uses_only = parts.take_if(Rule::uses_of).is_some();
                let old = self.build_expr(parts.next());
                let new = parts.next();
                match new.as_rule() {
                    Rule::code if !uses_only => StmtKind::Rewrite { old, code: self.build_code(new) },
                    _ => StmtKind::Replace { old, new: self.build_expr(new), uses_only },
                }
            }
            Rule::erase => StmtKind::Erase(self.build_expr(parts.next())),
            Rule::speculate => StmtKind::Speculate(self.build_expr(parts.next())),
            Rule::merge => {
                StmtKind::Merge { what: self.build_expr(parts.next()), into: self.build_expr(parts.next()) }
            }
            Rule::append => StmtKind::Append {
                element: self.build_expr(parts.next()),
                table: self.build_expr(parts.next()),
            },
            Rule::duplicate => StmtKind::Duplicate(self.build_expr(parts.next())),
            Rule::do_stmt => StmtKind::Apply(self.build_expr(parts.next())),
            Rule::move_stmt => StmtKind::Move {
                what: self.build_expr(parts.next()),
                at: self.build_expr(parts.next()),
                order: self.build_order_keys(&mut parts),
            },
            Rule::cut => StmtKind::Cut {
                at: self.build_expr(parts.next()),
                label: parts.take_if(Rule::binary_expr).map(|label| self.build_expr(label)),
                order: self.build_order_keys(&mut parts),
            },
            Rule::set => StmtKind::Set(self.build_expr(parts.next()), self.build_expr(parts.next())),
            kind @ (Rule::add | Rule::remove) => StmtKind::Attribute {
                name: self.build_expr(parts.next()),
                target: self.build_expr(parts.next()),
                present: kind == Rule::add,
            },
            Rule::declare => StmtKind::Declare(self.build_code(parts.next())),
            _ => StmtKind::Report {
                severity: match parts.next().as_str() {
                    "remark" => Severity::Remark,
                    "warning" => Severity::Warning,
                    _ => Severity::Error,
                },
                message: self.build_expr(parts.next()),
                locations: parts.take_all(Rule::binary_expr, |location| self.build_expr(location)),
            },
        };
        Stmt { kind, span }
    }

    pub(super) fn build_binding(&self, pair: Pair<'_>) -> (Pattern, Expr) {
        let mut parts = Children::new(pair);
        (self.build_pattern(parts.next()), self.build_expr(parts.next()))
    }

    pub(super) fn build_order_keys(&self, parts: &mut Children<'_>) -> Vec<Expr> {
        parts
            .take_if(Rule::order)
            .map_or_else(Vec::new, |order| order.into_inner().map(|key| self.build_expr(key)).collect())
    }
}
