//! Checks statements: edits, `yield`, `if`, `for` and `let`.

use rewright_grammar::ast::{self, ExprKind as Syntax, Span, StmtKind};
use rewright_ir::{Diagnostic, Severity};

use super::Checker;
use super::files::Named;
use crate::program::{Action, Body, Expr, ExprKind, Scope, Site, Stmt, Var};
use crate::types::Ty;
use crate::value::{Tag, Val};

pub(super) enum StatementContext {
    Edits,
    /// Edits, in the body of a `new` whose object is this variable.
    NewBody(Var, Ty),
    Yields(Ty),
}

type CheckedAction = Option<Action<Expr, Vec<Expr>>>;

impl Checker<'_> {
    pub(super) fn check_block(&mut self, statements: &[ast::Stmt], allowed: &StatementContext) -> Vec<Stmt> {
        self.with_scope(|checker| {
            statements.iter().filter_map(|statement| checker.check_statement(statement, allowed)).collect()
        })
    }

    fn check_statement(&mut self, statement: &ast::Stmt, allowed: &StatementContext) -> Option<Stmt> {
        Some(match (&statement.kind, allowed) {
            (StmtKind::Let(pattern, value), _) => {
                let (value, pat) = self.check_let_binding(pattern, value);
                Stmt::Let(value, pat)
            }
            (StmtKind::If(condition, then, otherwise), _) => {
                let (condition, then) = self.with_scope(|checker| {
                    (checker.check_condition(condition), checker.check_block(then, allowed))
                });
                Stmt::If(condition, then, self.check_block(otherwise, allowed))
            }
            (StmtKind::For(condition, body), _) => self.with_scope(|checker| {
                Stmt::For(checker.check_condition(condition), checker.check_block(body, allowed))
            }),
            (StmtKind::Yield(value), StatementContext::Yields(ty)) => {
                Stmt::Yield(self.check_expr_as(value, ty))
            }
            (StmtKind::Yield(_), _) => {
                self.report_error(statement.span, "`yield` belongs in a relation");
                return None;
            }
            (_, StatementContext::Yields(_)) => {
                self.report_error(statement.span, "a relation cannot edit; only a rule or a `new` can");
                return None;
            }
            (StmtKind::Declare(code), _) => self.check_declaration(code)?,
            (edit, _) => {
                let site = self.add_site(statement.span);
                let (kind, operands) = self.check_edit(edit, (statement.span, site), allowed)?.into_parts();
                Stmt::Edit(kind, operands, site)
            }
        })
    }

    fn check_edit(
        &mut self,
        edit: &StmtKind,
        (span, site): (Span, Site),
        allowed: &StatementContext,
    ) -> CheckedAction {
        let insts = [Ty::Inst, Ty::Inst.into_list()];
        Some(match edit {
            StmtKind::Insert { at, code, order } => {
                let (at, order) = self.check_insertion_point(at, order);
                let (template, holes) = self.check_template(code)?;
                Action::Insert { template, at, order, holes }
            }
            StmtKind::Copy { at, what, order } => {
                let replacing = match &what.replacing {
                    Some(pairs) => {
                        self.check_expr_as(pairs, &Ty::Tuple([Ty::Value, Ty::Value].into()).into_list())
                    }
                    None => self.make_expr(ExprKind::List(Vec::new()), span),
                };
                let key = self.check_expr_or_none(&what.key, &Ty::Any, span);
                let inlined_at = self.check_expr_or_none(&what.inlined_at, &Ty::Inst, span);
                let what = self
                    .check_expr_as_one_of(
                        &what.range,
                        &[Ty::Inst, Ty::Inst.into_list(), Ty::Block.into_list()],
                    )
                    .0;
                let (at, order) = self.check_insertion_point(at, order);
                Action::Copy { at, order, what, key, replacing, inlined_at }
            }
            StmtKind::Move { what, at, order } => {
                let what = self.check_expr_as_one_of(what, &insts).0;
                let (at, order) = self.check_insertion_point(at, order);
                Action::Move { at, order, what }
            }
            StmtKind::Cut { at, label, order } => {
                let label = self.check_expr_or_none(label, &Ty::Block.into_optional(), span);
                let (at, order) = self.check_insertion_point(at, order);
                Action::Cut { at, order, label }
            }
            StmtKind::Replace { old, new, uses_only: true } if self.scope.is_module_scope => {
                Action::ReplaceSymbol {
                    old: self.check_expr_as(old, &Ty::Global),
                    new: self.check_expr_as(new, &Ty::Constant),
                }
            }
            StmtKind::Replace { old, new, uses_only: true } => Action::ReplaceUses {
                old: self.check_expr_as(old, &Ty::Value),
                new: self.check_expr_as(new, &Ty::Value),
            },
            StmtKind::Replace { old, new, .. } => Action::Replace {
                old: self.check_expr_as(old, &Ty::Inst),
                new: self.check_expr_as(new, &Ty::Value),
            },
            StmtKind::Rewrite { old, code } => {
                let old = self.check_expr_as(old, &Ty::Inst);
                let (template, holes) = self.check_template(code)?;
                Action::Rewrite { template, old, holes }
            }
            StmtKind::Merge { what, into } => {
                let (what, ty) = self.check_expr_as_one_of(what, &[Ty::Inst, Ty::Block]);
                Action::Merge { what, into: self.check_expr_as(into, &ty) }
            }
            StmtKind::Speculate(what) => {
                Action::Speculate { what: self.check_expr_as_one_of(what, &insts).0 }
            }
            StmtKind::Erase(what) => {
                let code = [Ty::Inst, Ty::Block];
                let items = [Ty::Global, Ty::Param];
                let or_lists = |types: &[Ty]| {
                    [types.to_vec(), types.iter().cloned().map(Ty::into_list).collect()].concat()
                };
                let (what, ty) =
                    self.check_expr_as_one_of(what, &[or_lists(&code), or_lists(&items)].concat());
                if or_lists(&code).iter().any(|code| ty.is_subtype_of(code)) {
                    Action::Erase { what }
                } else {
                    Action::EraseItem { what }
                }
            }
            StmtKind::Attribute { name, target, present } => {
                let value = self.make_literal(Val::from(*present), span);
                Action::SetAttribute {
                    target: self.check_attribute_target(target, name, site),
                    key: self.check_attribute_key(name),
                    value,
                }
            }
            StmtKind::Set(target, value) => self.check_assignment(target, value, site)?,
            StmtKind::Append { element, table } => Action::Append {
                element: self.check_expr_as(element, &Ty::Constant),
                table: self.check_expr_as(table, &Ty::Global),
            },
            StmtKind::Duplicate(original) => {
                let original = self.check_expr_as(original, &Ty::Function);
                let StatementContext::NewBody(copy, Ty::Function) = allowed else {
                    let error = Diagnostic::error(span, "this belongs in the body of a `new` Function");
                    self.report_diagnostic(error.help("code is copied with `insert POINT copy of ...`"));
                    return None;
                };
                Action::CopyFunction { copy: self.make_expr(ExprKind::Var(*copy), span), original }
            }
            StmtKind::Apply(call) => self.check_edit_call(call)?,
            StmtKind::Report { severity, message, locations } => Action::Report {
                severity: match severity {
                    ast::Severity::Remark => Severity::Remark,
                    ast::Severity::Warning => Severity::Warning,
                    ast::Severity::Error => Severity::Error,
                },
                message: self.check_expr_as(message, &Ty::String),
                locations: locations
                    .iter()
                    .map(|location| self.check_expr_as_one_of(location, &[Ty::Value, Ty::Use]).0)
                    .collect(),
            },
            _ => unreachable!("the caller handles the statements that are not edits"),
        })
    }

    fn check_edit_call(&mut self, call: &ast::Expr) -> CheckedAction {
        let Syntax::Reference { library, name, arguments } = &call.kind else {
            unreachable!("the grammar has a reference here")
        };
        match self.resolve_name(library.as_ref(), name) {
            Some(Named::Definition(procedure))
                if matches!(self.program.definitions[procedure].body, Body::Edits(_)) =>
            {
                let params = self.program.definitions[procedure].params.clone();
                let arguments =
                    self.check_arguments(name, arguments.as_deref().unwrap_or_default(), &params, call.span);
                return Some(Action::Apply { procedure, arguments });
            }
            Some(_) => self.report_error(name.span, format!("`{}` is not defined with `edit`", name.text)),
            None => self.report_undefined("`edit` called", name, []),
        }
        None
    }

    /// Checks an insertion point and the keys of its `order by`.
    fn check_insertion_point(&mut self, at: &ast::Expr, order: &[ast::Expr]) -> (Expr, Expr) {
        let point = self.check_expr_as(at, &Ty::Point);
        let order = self
            .check_order_keys(order)
            .unwrap_or_else(|| self.make_expr(ExprKind::Record(Tag::TUPLE, Vec::new()), at.span));
        (point, order)
    }

    fn check_expr_or_none(&mut self, expr: &Option<ast::Expr>, expected: &Ty, span: Span) -> Expr {
        match expr {
            Some(expr) => self.check_expr_as(expr, expected),
            None => self.make_literal(Val::NONE, span),
        }
    }

    fn check_expr_as_one_of(&mut self, expr: &ast::Expr, allowed: &[Ty]) -> (Expr, Ty) {
        let (value, ty) = self.check_expr(expr);
        if !allowed.iter().any(|candidate| ty.is_subtype_of(candidate)) {
            let names: Vec<String> = allowed.iter().map(Ty::to_string).collect();
            let error = Diagnostic::error(expr.span, format!("expected {}, found {ty}", names.join(" or ")));
            self.report_diagnostic(self.with_narrowing_help(error, &ty, &allowed[0]));
        }
        (value, ty)
    }

    fn check_attribute_target(&mut self, target: &ast::Expr, key: &ast::Expr, site: Site) -> Expr {
        let (checked, ty) = self
            .check_expr_as_one_of(target, &[Ty::Inst, Ty::Use, Ty::Block, Ty::Local, Ty::Param, Ty::Global]);
        if ty.is_subtype_of(&Ty::Global) || ty == Ty::Param {
            // `function`, or one of `function.params`.
            let owner = match &target.kind {
                Syntax::Index(list, _)
                    if let Syntax::Field { of, name, .. } = &list.kind
                        && name.text == "params" =>
                {
                    of
                }
                _ => target,
            };
            // A change to an ABI attribute also changes the call sites.
            let class = |word: &str| self.program.dialect?.attribute_class(rewright_ir::Sym::new(word));
            let preserves_abi = matches!(&key.kind, Syntax::Text(word) if class(word) != Some("abi"));
            let is_own = matches!(owner.kind, Syntax::ThisFunction) && preserves_abi;
            let scope = if is_own { Scope::Headers } else { Scope::Module };
            self.program.header_edits.push((site, scope));
        }
        checked
    }

    fn check_attribute_key(&mut self, name: &ast::Expr) -> Expr {
        let checked = self.check_expr_as(name, &Ty::String);
        self.check_attribute(&checked);
        checked
    }

    fn check_assignment(&mut self, target: &ast::Expr, value: &ast::Expr, site: Site) -> CheckedAction {
        let edit = self.try_check_assignment(target, value, site);
        if edit.is_none() {
            self.report_diagnostic(Diagnostic::error(target.span, "this cannot be set").help(
                "the assignable targets are `inst.operands[n]`, `use.value`, `phi.incoming(block)`, `x.attribute(name)`, \
                 `x.result_attribute(name)`, `inst.location`, `block.successors`, `x.unwinds_to`, \
                 `variable.initializer` and `f.signature`",
            ));
        }
        edit
    }

    fn try_check_assignment(&mut self, target: &ast::Expr, value: &ast::Expr, site: Site) -> CheckedAction {
        let (field, index) = match &target.kind {
            Syntax::Index(list, index) => (&list.kind, Some(index)),
            field => (field, None),
        };
        let Syntax::Field { of, name, arguments } = field else { return None };
        let operand = [Ty::Value, Ty::Int];
        Some(match (name.text.as_str(), arguments.as_deref(), index) {
            ("operands", None, Some(index)) => Action::SetOperand {
                inst: self.check_expr_as(of, &Ty::Inst),
                index: self.check_expr_as(index, &Ty::Int),
                value: self.check_expr_as_one_of(value, &operand).0,
            },
            (_, _, Some(_)) => return None,
            ("value", None, _) => Action::SetUse {
                operand: self.check_expr_as(of, &Ty::Use),
                value: self.check_expr_as_one_of(value, &operand).0,
            },
            ("incoming", Some([from]), _) => Action::SetIncoming {
                phi: self.check_expr_as(of, &Ty::Inst),
                from: self.check_expr_as(&from.value, &Ty::Block),
                value: self.check_expr_as(value, &Ty::Value),
            },
            ("successors", None, _) => Action::SetSuccessors {
                block: self.check_expr_as(of, &Ty::Block),
                successors: self.check_expr_as(value, &Ty::Block.into_list()),
            },
            ("unwinds_to", None, _) => {
                match (
                    self.check_expr_as_one_of(of, &[Ty::Block, Ty::Inst]),
                    self.check_expr_as(value, &Ty::Block.into_optional()),
                ) {
                    ((call, Ty::Inst), pad) => Action::SetUnwinding { call, pad },
                    ((block, _), pad) => Action::SetUnwindsTo { block, pad },
                }
            }
            ("location", None, _) => Action::SetLocation {
                inst: self.check_expr_as(of, &Ty::Inst),
                location: self.check_expr_as(value, &Ty::Int.into_optional()),
            },
            ("initializer", None, _) => Action::SetInitializer {
                variable: self.check_expr_as(of, &Ty::Global),
                value: self.check_expr_as(value, &Ty::Constant),
            },
            ("signature", None, _) => Action::SetSignature {
                function: self.check_expr_as(of, &Ty::Function),
                ty: self.check_expr_as(value, &Ty::Type),
            },
            (field @ ("attribute" | "result_attribute"), Some([key]), _) => {
                let value = self.check_expr_as_one_of(value, &[Ty::Int, Ty::String, Ty::Type, Ty::Bool]).0;
                let target = self.check_attribute_target(of, &key.value, site);
                let key = self.check_attribute_key(&key.value);
                match field {
                    "attribute" => Action::SetAttribute { target, key, value },
                    _ => Action::SetResultAttribute { target, key, value },
                }
            }
            _ => return None,
        })
    }
}
