//! Type-checks expressions other than calls.

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rewright_grammar::ast::{self, Arm, ExprKind as Syntax, Generator, Span};
use rewright_ir::{Diagnostic, Sym};

use super::Checker;
use crate::builtins;
use crate::program::{Cond, CondKind, Expr, ExprKind, Pat};
use crate::types::Ty;
use crate::value::{Tag, Val};

impl Checker<'_> {
    pub(super) fn make_expr(&mut self, kind: ExprKind, span: Span) -> Expr {
        Expr { kind, site: self.add_site(span) }
    }

    pub(super) fn check_expr_as(&mut self, expr: &ast::Expr, expected: &Ty) -> Expr {
        let (checked, ty) = self.check_expr_with_hint(expr, Some(expected));
        self.require_subtype(&ty, expected, expr.span);
        checked
    }

    pub(super) fn require_subtype(&mut self, ty: &Ty, expected: &Ty, span: Span) {
        if !ty.is_subtype_of(expected) && *expected != Ty::Never {
            let error = Diagnostic::error(span, format!("expected {expected}, found {ty}"));
            self.report_diagnostic(self.with_narrowing_help(error, ty, expected));
        }
    }

    pub(super) fn with_narrowing_help(&self, error: Diagnostic, ty: &Ty, expected: &Ty) -> Diagnostic {
        if matches!(ty, Ty::Optional(_)) && ty.without_optional().is_subtype_of(expected) {
            error.help(
                "it may be `none`: test it with `is some x`, give a default with `??`, or unwrap it with `!`",
            )
        } else if expected.is_subtype_of(ty)
            && matches!(
                expected,
                Ty::Inst | Ty::Block | Ty::Param | Ty::Local | Ty::Constant | Ty::Global | Ty::Function
            )
        {
            error.help(format!("test it first with `is {expected}`"))
        } else {
            error
        }
    }

    pub(super) fn check_expr(&mut self, expr: &ast::Expr) -> (Expr, Ty) {
        self.check_expr_with_hint(expr, None)
    }

    /// Checks `expr`. With an `expected` type, the arms of a choice need only be subtypes of it, not of each other.
    fn check_expr_with_hint(&mut self, expr: &ast::Expr, expected: Option<&Ty>) -> (Expr, Ty) {
        let span = expr.span;
        let (kind, ty) = match &expr.kind {
            Syntax::Int(digits) => (parse_integer(digits), Ty::Int),
            Syntax::Bool(value) => (ExprKind::Literal(Val::from(*value)), Ty::Bool),
            Syntax::None => (ExprKind::Literal(Val::NONE), Ty::Never.into_optional()),
            Syntax::Text(text) => (ExprKind::Literal(Val::string(Sym::new(text))), Ty::String),
            Syntax::ThisModule => (ExprKind::Literal(Val::MODULE), Ty::Module),
            Syntax::ThisFunction if self.scope.is_module_scope => {
                let error = Diagnostic::error(span, "a module rule has no function of its own");
                self.report_diagnostic(
                    error.help("name the list to match in, as in `match f in module.functions`"),
                );
                (ExprKind::Literal(Val::NONE), Ty::Never)
            }
            Syntax::ThisFunction => (ExprKind::Builtin(builtins::THIS_FUNCTION, Vec::new()), Ty::Function),
            Syntax::Format(pieces) => {
                let pieces = ExprKind::List(pieces.iter().map(|piece| self.check_expr(piece).0).collect());
                (ExprKind::Builtin(builtins::FORMAT, vec![self.make_expr(pieces, span)]), Ty::String)
            }
            Syntax::Code(code) => self.check_code_literal(code),
            Syntax::Reference { library, name, arguments } => {
                self.check_reference(library.as_ref(), name, arguments.as_deref(), span)
            }
            Syntax::Field { of, name, arguments } => self.check_field(of, name, arguments.as_deref()),
            Syntax::Index(of, index) => {
                self.check_operator(&ast::Name { text: "[]".to_owned(), span }, &[of, index])
            }
            Syntax::Operator(name, operands) => match (name.text.as_str(), &operands[..]) {
                ("??", [value, default]) => self.check_coalesce(value, default, expected),
                (_, _) => self.check_operator(name, &operands.iter().collect::<Vec<_>>()),
            },
            Syntax::Unwrap(inner) => {
                let (value, ty) = self.check_optional(inner);
                (ExprKind::Builtin(builtins::UNWRAP, vec![value]), ty)
            }
            Syntax::And(_) | Syntax::Or(_) | Syntax::Not(_) | Syntax::Any(_) | Syntax::All(..) => {
                (self.check_bool_condition(expr), Ty::Bool)
            }
            Syntax::Is(..) | Syntax::In(..) | Syntax::Let(..) => (self.check_bool_condition(expr), Ty::Bool),
            Syntax::Tuple(parts) => {
                let (values, types): (Vec<Expr>, Vec<Ty>) =
                    parts.iter().map(|part| self.check_expr(part)).unzip();
                (ExprKind::Record(Tag::TUPLE, values), Ty::Tuple(types.into()))
            }
            Syntax::List(elements) => {
                let mut ty = Ty::Never;
                let expected = expected.map(Ty::element_type).filter(|element| *element != Ty::Never);
                let values = elements
                    .iter()
                    .map(|element| self.check_and_join(element, expected.as_ref(), &mut ty))
                    .collect();
                (ExprKind::List(values), ty.into_list())
            }
            Syntax::Comprehension { element, generator } => {
                self.check_comprehension(None, element, generator)
            }
            Syntax::Group { key, element, generator } => {
                self.check_comprehension(Some(key), element, generator)
            }
            Syntax::If(condition, then, otherwise) => {
                let mut ty = Ty::Never;
                let first = self.with_scope(|checker| {
                    (checker.check_condition(condition), checker.check_and_join(then, expected, &mut ty))
                });
                let second = (
                    self.make_true_condition(otherwise.span),
                    self.check_and_join(otherwise, expected, &mut ty),
                );
                (ExprKind::Choose(vec![first, second]), ty)
            }
            Syntax::Case(subject, arms) => self.check_case(subject, arms, expected, span),
            Syntax::Scope(bindings, value) => self.with_scope(|checker| {
                let lets = bindings.iter().map(|(pattern, value)| {
                    checker.check_let_condition(pattern, value, pattern.span.to(value.span))
                });
                let condition = Cond { kind: CondKind::And(lets.collect()), site: checker.add_site(span) };
                let (value, ty) = checker.check_expr_with_hint(value, expected);
                (ExprKind::Choose(vec![(condition, value)]), ty)
            }),
        };
        (self.make_expr(kind, span), ty)
    }

    /// Checks one of several expressions that need a common supertype, and widens `common_type` to include it.
    fn check_and_join(&mut self, expr: &ast::Expr, expected: Option<&Ty>, common_type: &mut Ty) -> Expr {
        if let Some(expected) = expected {
            *common_type = expected.clone();
            return self.check_expr_as(expr, expected);
        }
        let (value, ty) = self.check_expr(expr);
        match common_type.join(&ty) {
            Some(joined) => *common_type = joined,
            None => self.report_error(expr.span, format!("expected {common_type}, found {ty}")),
        }
        value
    }

    fn check_optional(&mut self, expr: &ast::Expr) -> (Expr, Ty) {
        let (value, ty) = self.check_expr(expr);
        if !matches!(ty, Ty::Optional(_) | Ty::Never) {
            self.report_error(expr.span, format!("this is {ty}, which is never `none`"));
        }
        (value, ty.without_optional().clone())
    }

    fn check_coalesce(
        &mut self,
        value: &ast::Expr,
        default: &ast::Expr,
        expected: Option<&Ty>,
    ) -> (ExprKind, Ty) {
        let (checked, mut ty) = self.check_optional(value);
        let var = self.create_temporary();
        if let Some(expected) = expected {
            self.require_subtype(&ty, expected, value.span);
        }
        let present = Cond {
            site: checked.site,
            kind: CondKind::Is(checked, Pat::And(Pat::Some.into(), Pat::Bind(var).into())),
        };
        let first = (present, self.make_expr(ExprKind::Var(var), value.span));
        let second =
            (self.make_true_condition(default.span), self.check_and_join(default, expected, &mut ty));
        (ExprKind::Choose(vec![first, second]), ty)
    }

    fn check_case(
        &mut self,
        subject: &ast::Expr,
        arms: &[Arm],
        expected: Option<&Ty>,
        span: Span,
    ) -> (ExprKind, Ty) {
        let (value, subject_ty) = self.check_expr(subject);
        let var = self.create_temporary();
        let mut ty = Ty::Never;
        let bind = Cond { site: value.site, kind: CondKind::Is(value, Pat::Bind(var)) };
        let arms = arms.iter().map(|arm| {
            self.with_scope(|checker| {
                let value = checker.make_expr(ExprKind::Var(var), subject.span);
                let pat = checker.check_narrowing_pattern(subject, &subject_ty, &arm.pattern);
                let matches = Cond {
                    kind: checker.make_is_condition(value, pat, &arm.pattern),
                    site: checker.add_site(arm.pattern.span),
                };
                (
                    checker.check_guard(matches, arm.guard.as_ref()),
                    checker.check_and_join(&arm.value, expected, &mut ty),
                )
            })
        });
        let choice = ExprKind::Choose(arms.collect());
        (ExprKind::Choose(vec![(bind, self.make_expr(choice, span))]), ty)
    }

    fn check_comprehension(
        &mut self,
        key: Option<&ast::Expr>,
        element: &ast::Expr,
        generator: &Generator,
    ) -> (ExprKind, Ty) {
        self.with_scope(|checker| {
            let condition = checker.check_condition(&generator.condition).into();
            let order = checker.check_order_keys(&generator.order).map(Box::new);
            let key = key.map(|key| checker.check_expr(key));
            let (element, element_ty) = checker.check_expr(element);
            let ty = match &key {
                Some((_, key_ty)) => Ty::Groups(key_ty.clone().into(), element_ty.into()),
                None => element_ty.into_list(),
            };
            let key = key.map(|(key, _)| key.into());
            (ExprKind::Collect { condition, order, key, element: element.into() }, ty)
        })
    }

    /// Checks the `keys` of an `order by`, and returns them as one tuple.
    pub(super) fn check_order_keys(&mut self, keys: &[ast::Expr]) -> Option<Expr> {
        let span = keys.first()?.span.to(keys.last()?.span);
        let keys = keys.iter().map(|key| self.check_expr(key).0).collect();
        Some(self.make_expr(ExprKind::Record(Tag::TUPLE, keys), span))
    }
}

fn parse_integer(text: &str) -> ExprKind {
    let magnitude = text.trim_start_matches('-');
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |digits| (digits, 16));
    let value = BigInt::parse_bytes(digits.as_bytes(), radix).expect("the grammar allows only digits");
    let value = if text.starts_with('-') { -value } else { value };
    value.to_i64().and_then(Val::try_from_int).map_or(ExprKind::BigInt(value), ExprKind::Literal)
}
