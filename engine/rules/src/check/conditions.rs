//! Checks conditions: expressions that may bind variables and have several solutions.

use rewright_grammar::ast::{self, ExprKind as Syntax, PatternKind, Span};

use super::Checker;
use super::variables::Binding;
use crate::program::{Cond, CondKind, Expr, ExprKind, Pat};
use crate::types::Ty;
use crate::value::Val;

impl Checker<'_> {
    /// Checks the condition `expr`. The variables that it binds stay in scope.
    pub(super) fn check_condition(&mut self, expr: &ast::Expr) -> Cond {
        let kind = match &expr.kind {
            Syntax::And(parts) => {
                CondKind::And(parts.iter().map(|part| self.check_condition(part)).collect())
            }
            Syntax::Or(parts) => self.check_alternatives(parts, expr.span),
            Syntax::Not(inner) => {
                let negated = self.with_scope(|checker| checker.check_condition(inner));
                if let Syntax::Is(subject, ast::Pattern { kind: PatternKind::Literal(literal), .. }) =
                    &inner.kind
                    && matches!(literal.kind, Syntax::None)
                    && let Some(binding) = self.get_subject_binding(subject)
                {
                    self.scope
                        .bindings
                        .push(Binding { ty: binding.ty.without_optional().clone(), ..binding });
                }
                CondKind::Not(negated.into())
            }
            Syntax::Any(inner) => {
                CondKind::Once(self.with_scope(|checker| checker.check_condition(inner)).into())
            }
            Syntax::All(domain, body) => self.with_scope(|checker| {
                CondKind::All(checker.check_condition(domain).into(), checker.check_condition(body).into())
            }),
            Syntax::Is(subject, pattern) => {
                let (value, ty) = self.check_expr(subject);
                let pat = self.check_narrowing_pattern(subject, &ty, pattern);
                self.make_is_condition(value, pat, pattern)
            }
            Syntax::Let(pattern, value) => return self.check_let_condition(pattern, value, expr.span),
            Syntax::In(pattern, source) => return self.check_in_condition(pattern, source, expr.span),
            _ => CondKind::Holds(self.check_expr_as(expr, &Ty::Bool)),
        };
        Cond { kind, site: self.add_site(expr.span) }
    }

    pub(super) fn check_guard(&mut self, condition: Cond, guard: Option<&ast::Expr>) -> Cond {
        match guard {
            Some(guard) => Cond {
                site: condition.site,
                kind: CondKind::And(vec![condition, self.check_condition(guard)]),
            },
            None => condition,
        }
    }

    pub(super) fn make_true_condition(&mut self, span: Span) -> Cond {
        Cond { kind: CondKind::And(Vec::new()), site: self.add_site(span) }
    }

    /// Checks an `or`. If `parts` bind no variable in common, it has at most one solution.
    fn check_alternatives(&mut self, parts: &[ast::Expr], span: Span) -> CondKind {
        let (conditions, bindings): (Vec<Cond>, Vec<_>) = parts
            .iter()
            .map(|part| self.with_captured_scope(|checker| checker.check_condition(part)))
            .unzip();
        let copies = self.merge_bindings(&bindings);
        if copies[0].is_empty() {
            return CondKind::Once(Cond { kind: CondKind::Or(conditions), site: self.add_site(span) }.into());
        }
        let merged = conditions.into_iter().zip(copies).map(|(condition, copies)| {
            let site = condition.site;
            let copy = |(from, to)| Cond {
                kind: CondKind::Is(Expr { kind: ExprKind::Var(from), site }, Pat::Bind(to)),
                site,
            };
            Cond {
                kind: CondKind::And([condition].into_iter().chain(copies.into_iter().map(copy)).collect()),
                site,
            }
        });
        CondKind::Or(merged.collect())
    }

    fn get_subject_binding(&self, subject: &ast::Expr) -> Option<Binding> {
        match &subject.kind {
            Syntax::Reference { library: None, name, arguments: None } => {
                self.find_binding(&name.text).cloned()
            }
            _ => None,
        }
    }

    /// Checks `pattern` and, if `subject` is a variable, narrows that variable's type and opcodes.
    pub(super) fn check_narrowing_pattern(
        &mut self,
        subject: &ast::Expr,
        ty: &Ty,
        pattern: &ast::Pattern,
    ) -> Pat {
        self.check_opcode_pattern(subject, pattern);
        let (pat, ty) = self.check_pattern(pattern, ty);
        if let Some(binding) = self.get_subject_binding(subject) {
            let opcodes = self.program.derive_scan(&pat).opcodes;
            if !binding.opcodes.is_empty()
                && !opcodes.is_empty()
                && !opcodes.iter().any(|one| binding.opcodes.contains(one))
            {
                let message = format!(
                    "this can never match: `{}` is known to be `{}`",
                    binding.name.text, binding.opcodes[0]
                );
                self.report_error(pattern.span, message);
            }
            let opcodes = if opcodes.is_empty() { binding.opcodes.clone() } else { opcodes };
            self.scope.bindings.push(Binding { ty, opcodes, ..binding });
        }
        pat
    }

    /// Checks `let pattern = value`.
    pub(super) fn check_let_condition(
        &mut self,
        pattern: &ast::Pattern,
        value: &ast::Expr,
        span: Span,
    ) -> Cond {
        let (value, pat) = self.check_let_binding(pattern, value);
        Cond { kind: CondKind::Is(value, pat), site: self.add_site(span) }
    }

    pub(super) fn check_let_binding(&mut self, pattern: &ast::Pattern, value: &ast::Expr) -> (Expr, Pat) {
        let (value, ty) = self.check_expr(value);
        if let PatternKind::Name(name, _) = &pattern.kind
            && self.find_binding(&name.text).is_some()
        {
            self.report_error(name.span, format!("`{}` is bound already", name.text));
        }
        (value, self.check_pattern(pattern, &ty).0)
    }

    /// Checks `match pattern [in source]`.
    pub(super) fn check_match_clause(&mut self, pattern: &ast::Pattern, source: Option<&ast::Expr>) -> Cond {
        if let Some(source) = source {
            return self.check_in_condition(pattern, source, pattern.span.to(source.span));
        }
        let span = pattern.span;
        let name = ast::Name {
            text: if self.is_block_pattern(pattern) { "blocks" } else { "insts" }.to_owned(),
            span,
        };
        let of = ast::Expr { kind: Syntax::ThisFunction, span }.into();
        let mentions = self.references.as_ref().map_or(0, Vec::len);
        let condition = self.check_in_condition(
            pattern,
            &ast::Expr { kind: Syntax::Field { of, name, arguments: None }, span },
            span,
        );
        // The field is implicit, so it is not a reference in the source text.
        if let Some(references) = &mut self.references {
            references.remove(mentions);
        }
        condition
    }

    fn is_block_pattern(&mut self, pattern: &ast::Pattern) -> bool {
        match &pattern.kind {
            PatternKind::Name(_, Some(inner)) => self.is_block_pattern(inner),
            PatternKind::Constructor(name, _) => name.text == "Block",
            PatternKind::Created(name, _) => self
                .resolve_new_definition(name, false)
                .is_some_and(|id| self.program.definitions[id].ty == Ty::Block),
            _ => false,
        }
    }

    /// Checks `pattern in source`.
    fn check_in_condition(&mut self, pattern: &ast::Pattern, source: &ast::Expr, span: Span) -> Cond {
        let site = self.add_site(span);
        if let Some(element) = self.as_expression(pattern) {
            let test =
                Syntax::Operator(ast::Name { text: "in".to_owned(), span }, vec![element, source.clone()]);
            return Cond {
                kind: CondKind::Holds(self.check_expr_as(&ast::Expr { kind: test, span }, &Ty::Bool)),
                site,
            };
        }
        let (mut list, ty) = self.check_expr(source);
        if !matches!(ty, Ty::List(_) | Ty::Never) {
            self.report_error(source.span, format!("expected a list, found {ty}"));
        }
        let (pat, _) = self.check_pattern(pattern, &ty.element_type());
        if let Syntax::Field { of, name, .. } = &source.kind
            && matches!(of.kind, Syntax::ThisFunction)
            && (name.text == "insts" || name.text == "blocks")
        {
            if self.scope.scan.replace(span).is_some() {
                let help = "that takes quadratic time; follow operands, uses or edges, or look things up in a `group`";
                self.report_warning(
                    span,
                    "this scans the function once for each result of another scan",
                    help,
                );
            }
            if name.text == "insts" {
                list.kind = ExprKind::Scan(self.program.derive_scan(&pat));
            }
        }
        Cond { kind: self.make_in_condition(pat, list, pattern), site }
    }

    /// Converts `pattern` to an expression if it is a bound name or a literal, for which `in` tests membership.
    fn as_expression(&self, pattern: &ast::Pattern) -> Option<ast::Expr> {
        match &pattern.kind {
            PatternKind::Name(name, None) if self.find_binding(&name.text).is_some() => Some(ast::Expr {
                kind: Syntax::Reference { library: None, name: name.clone(), arguments: None },
                span: name.span,
            }),
            PatternKind::Literal(literal) => Some((**literal).clone()),
            _ => None,
        }
    }

    /// Checks a condition that is used as a Bool.
    pub(super) fn check_bool_condition(&mut self, expr: &ast::Expr) -> ExprKind {
        ExprKind::Test(self.with_scope(|checker| checker.check_condition(expr)).into())
    }

    pub(super) fn make_literal(&mut self, value: Val, span: Span) -> Expr {
        self.make_expr(ExprKind::Literal(value), span)
    }
}
