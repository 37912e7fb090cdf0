//! Checks patterns other than instruction patterns.

use rewright_grammar::ast::{self, Name, PatternKind, Span};

use super::Checker;
use super::files::Named;
use crate::program::{Body, DefId, ExprKind, Pat};
use crate::types::{NAMED, Ty};
use crate::value::Tag;

impl Checker<'_> {
    /// Checks a pattern against a subject of type `ty`, and returns the type of what it matches.
    pub(super) fn check_pattern(&mut self, pattern: &ast::Pattern, ty: &Ty) -> (Pat, Ty) {
        let span = pattern.span;
        match &pattern.kind {
            PatternKind::Wildcard | PatternKind::Rest(None) => (Pat::Any, ty.clone()),
            PatternKind::Name(name, None) | PatternKind::Rest(Some(name)) => {
                (self.check_name_pattern(name, ty), ty.clone())
            }
            PatternKind::Name(name, Some(inner)) => {
                let (inner, ty) = self.check_pattern(inner, ty);
                let named = self.check_name_pattern(name, &ty);
                let opcodes = self.program.derive_scan(&inner).opcodes;
                if let (Pat::Bind(_), Some(binding)) = (&named, self.scope.bindings.last_mut()) {
                    binding.opcodes = opcodes;
                }
                (Pat::And(inner.into(), named.into()), ty)
            }
            PatternKind::Literal(literal) => {
                let (value, literal_ty) = self.check_expr(literal);
                self.require_comparable(ty, &literal_ty, span);
                (Pat::Equal(value), ty.clone())
            }
            PatternKind::Code(code) => self.check_code_pattern(code, ty),
            PatternKind::Commuted(code) => self.check_commuted_pattern(code, ty),
            PatternKind::Constructor(name, fields) => self.check_type_or_variant_pattern(name, fields, ty),
            PatternKind::Some(inner) => {
                if !matches!(ty, Ty::Optional(_) | Ty::Never | Ty::Any) {
                    self.report_error(span, format!("`some` is for an optional value, and this is {ty}"));
                }
                let (inner, ty) = self.check_pattern(inner, ty.without_optional());
                (Pat::And(Pat::Some.into(), inner.into()), ty)
            }
            PatternKind::Created(name, key) => {
                let Some(id) = self.resolve_new_definition(name, true) else {
                    return self.recover_from_pattern_error(key);
                };
                let definition = &self.program.definitions[id];
                let (made, params): (Ty, Vec<Ty>) =
                    (definition.ty.clone(), definition.params.iter().map(|(_, ty)| ty.clone()).collect());
                (
                    Pat::NewObject(id, self.check_subpatterns(key, &params, span)),
                    self.narrow_type(ty, made, span),
                )
            }
            PatternKind::Tuple(parts) => match ty.without_optional() {
                Ty::Tuple(types) => (
                    Pat::Record(Tag::TUPLE, self.check_subpatterns(parts, types, span)),
                    ty.without_optional().clone(),
                ),
                other => self.report_shape_mismatch("a tuple", other, parts, span),
            },
            PatternKind::List(parts) => match ty.without_optional() {
                list @ Ty::List(element) => {
                    let is_rest = |part: &ast::Pattern| matches!(part.kind, PatternKind::Rest(_));
                    if parts.iter().filter(|part| is_rest(part)).count() > 1 {
                        self.report_error(span, "a list pattern has at most one `...`");
                    }
                    let checked = parts
                        .iter()
                        .map(|part| self.check_pattern(part, if is_rest(part) { list } else { element }).0)
                        .collect();
                    let rest = parts.iter().position(is_rest);
                    (Pat::List { parts: checked, rest }, list.clone())
                }
                other => self.report_shape_mismatch("a list", other, parts, span),
            },
            PatternKind::Alternatives(alternatives) => {
                let (checked, bindings): (Vec<(Pat, Ty)>, Vec<_>) = alternatives
                    .iter()
                    .map(|alternative| {
                        self.with_captured_scope(|checker| checker.check_pattern(alternative, ty))
                    })
                    .unzip();
                let joined = checked.iter().try_fold(Ty::Never, |joined, (_, ty)| joined.join(ty));
                let pats = checked.into_iter().map(|(pat, _)| pat).zip(self.merge_bindings(&bindings));
                (Pat::Or(pats.collect()), joined.unwrap_or_else(|| ty.clone()))
            }
        }
    }

    pub(super) fn check_name_pattern(&mut self, name: &Name, ty: &Ty) -> Pat {
        match self.use_variable(name) {
            Some(bound) => {
                self.require_comparable(ty, &bound.ty, name.span);
                Pat::Equal(self.make_expr(ExprKind::Var(bound.var), name.span))
            }
            None => Pat::Bind(self.bind_variable(name, ty.clone())),
        }
    }

    fn check_type_or_variant_pattern(&mut self, name: &Name, fields: &[ast::Pattern], ty: &Ty) -> (Pat, Ty) {
        let is_hidden = !Ty::is_reserved(&name.text) && self.resolve_name(None, name).is_some();
        if fields.is_empty()
            && !is_hidden
            && let Some(kind) = Ty::from_name(&name.text)
        {
            let narrowed = self.narrow_type(ty, kind.clone(), name.span);
            return (if ty.is_subtype_of(&kind) { Pat::Any } else { Pat::Kind(kind) }, narrowed);
        }
        let Some(Named::Variant(tag)) = self.resolve_name(None, name) else {
            self.report_undefined("type or variant", name, NAMED.iter().map(|(name, _)| *name));
            return self.recover_from_pattern_error(fields);
        };
        let variant = &self.program.variants[tag as usize];
        let of = variant.ty.clone();
        let types = variant.fields.clone();
        (
            Pat::Record(Tag::variant(tag), self.check_subpatterns(fields, &types, name.span)),
            self.narrow_type(ty, of, name.span),
        )
    }

    fn check_subpatterns(&mut self, parts: &[ast::Pattern], types: &[Ty], span: Span) -> Vec<Pat> {
        if parts.len() != types.len() {
            self.report_error(
                span,
                format!("this pattern has {} parts, but what it matches has {}", parts.len(), types.len()),
            );
        }
        parts
            .iter()
            .enumerate()
            .map(|(index, part)| self.check_pattern(part, types.get(index).unwrap_or(&Ty::Never)).0)
            .collect()
    }

    /// Returns the intersection of `ty` and `tested`, and reports an error if it is empty.
    pub(super) fn narrow_type(&mut self, ty: &Ty, tested: Ty, span: Span) -> Ty {
        if *ty != Ty::Never && ty.without_optional().is_subtype_of(&tested) {
            return ty.without_optional().clone();
        }
        if !tested.is_subtype_of(ty) && *ty != Ty::Never {
            self.report_error(
                span,
                format!("this can never match: it is for {tested}, and the value is {ty}"),
            );
        }
        tested
    }

    pub(super) fn require_comparable(&mut self, a: &Ty, b: &Ty, span: Span) {
        let optional_meets_none = |a: &Ty, b: &Ty| {
            *a != Ty::Never.into_optional() || matches!(b, Ty::Optional(_) | Ty::Never | Ty::Any)
        };
        let related = a.without_optional().is_subtype_of(b.without_optional())
            || b.without_optional().is_subtype_of(a.without_optional());
        let is_compound = matches!(a.without_optional(), Ty::List(_) | Ty::Tuple(_));
        if !(related || is_compound && a.join(b).is_some())
            || !optional_meets_none(a, b)
            || !optional_meets_none(b, a)
        {
            self.report_error(span, format!("{a} is never equal to {b}"));
        }
    }

    pub(super) fn resolve_new_definition(&mut self, name: &Name, report_errors: bool) -> Option<DefId> {
        match self.resolve_name(None, name) {
            Some(Named::Definition(id)) if matches!(self.program.definitions[id].body, Body::New(_)) => {
                return Some(id);
            }
            Some(_) if report_errors => {
                self.report_error(name.span, format!("`{}` is not defined with `new`", name.text))
            }
            None if report_errors => self.report_undefined("`new` called", name, []),
            _ => {}
        }
        None
    }

    fn report_shape_mismatch(
        &mut self,
        what: &str,
        ty: &Ty,
        parts: &[ast::Pattern],
        span: Span,
    ) -> (Pat, Ty) {
        if *ty != Ty::Never {
            self.report_error(span, format!("this can never match: it is for {what}, and the value is {ty}"));
        }
        self.recover_from_pattern_error(parts)
    }

    /// Binds the names in an erroneous pattern, so that their uses cause no further errors.
    fn recover_from_pattern_error(&mut self, parts: &[ast::Pattern]) -> (Pat, Ty) {
        for part in parts {
            self.check_pattern(part, &Ty::Never);
        }
        (Pat::Any, Ty::Never)
    }
}
