//! Checks items: first the signatures of all files, then their bodies.

use std::sync::Arc;

use rewright_grammar::ast::{self, ItemKind, Name, TyKind};
use rewright_ir::Diagnostic;
use rustc_hash::FxHashMap;

use super::files::Named;
use super::statements::StatementContext;
use super::{Checker, Extent};
use crate::program::{
    Action, Body, Cond, CondKind, DefId, EditKind, Expr, ExprKind, Lattice, Stmt, Var, Walk,
};
use crate::source::Source;
use crate::types::{NAMED, Ty};
use crate::value::{OwnedValue, Val};

impl Checker<'_> {
    pub(super) fn check_signatures(&mut self) {
        self.for_each_item(&self.program.sources.clone(), |checker, item| match &item.kind {
            ItemKind::Enum { variants, .. } => {
                for (name, fields) in variants {
                    if let Some(Named::Variant(tag)) = checker.get_own_item(name) {
                        checker.program.variants[tag as usize].fields =
                            fields.iter().map(|ty| checker.resolve_type(ty)).collect();
                    }
                }
            }
            ItemKind::Option { name, ty, .. } => {
                if let Some(Named::Option(id)) = checker.get_own_item(name) {
                    checker.program.options[id].ty = checker.resolve_type(ty);
                }
            }
            ItemKind::Definition(definition) if checker.get_library_argument(definition).is_none() => {
                if let Some(Named::Definition(id)) = checker.get_own_item(&definition.name) {
                    let (params, ty) = checker.resolve_signature(definition);
                    let checked = &mut checker.program.definitions[id];
                    checked.params = params;
                    checked.ty = ty;
                    if matches!(definition.body, ast::Body::New(_) | ast::Body::NewLocal(_)) {
                        checked.body = Body::New(Vec::new());
                    } else if matches!(definition.body, ast::Body::Edits(_)) {
                        checked.body = Body::Edits(Vec::new());
                    }
                }
            }
            _ => {}
        });
    }

    pub(super) fn check_bodies(&mut self, extent: Extent) {
        let sources = self.program.sources.clone();
        self.for_each_item(&sources, |checker, item| {
            if let ItemKind::Declare(code) = &item.kind {
                checker.check_top_level_declaration(code);
            }
        });
        let mut deferred = FxHashMap::default();
        self.for_each_item(&sources, |checker, item| match &item.kind {
            ItemKind::Option { name, default, .. } => checker.check_option(name, default),
            ItemKind::Definition(definition) => match checker.get_own_item(&definition.name) {
                Some(Named::Definition(id))
                    if extent == Extent::Needed && checker.can_defer_check(definition) =>
                {
                    deferred.insert(id, (checker.current_namespace, definition));
                }
                _ => checker.check_definition(definition),
            },
            ItemKind::Enum { name, variants } => {
                for name in variants.iter().map(|(name, _)| name).chain([name]) {
                    checker.resolve_name(None, name);
                }
            }
            _ => {}
        });
        let mut stages = vec![None; self.namespaces.len()];
        for namespace in 1..self.namespaces.len() {
            self.check_stages(namespace, &mut stages);
        }
        self.program.stages = self.check_stages(0, &mut stages);
        while let Some(id) = self.referenced_definitions.pop() {
            if let Some((namespace, definition)) = deferred.remove(&id) {
                self.current_namespace = namespace;
                self.check_definition(definition);
            }
        }
    }

    /// Returns whether `definition` is known to be valid, and so needs checking only if it is called.
    fn can_defer_check(&self, definition: &ast::Definition) -> bool {
        self.current_namespace != 0
            && self.get_current_source().is_trusted
            && !matches!(definition.body, ast::Body::Needed)
    }

    fn for_each_item<'s>(
        &mut self,
        sources: &'s [Arc<Source>],
        mut check: impl FnMut(&mut Self, &'s ast::Item),
    ) {
        for namespace in 0..self.namespaces.len() {
            self.current_namespace = namespace;
            for item in &sources[self.namespaces[namespace].source as usize].tree.items {
                check(self, item);
            }
        }
    }

    /// Returns the item that `name` defines in the current file, or `None` if it duplicates an earlier definition.
    fn get_own_item(&self, name: &Name) -> Option<Named> {
        let (named, site) = self.namespaces[self.current_namespace].names.get(&name.text)?;
        (self.program.sites[*site].span == name.span).then(|| named.clone())
    }

    fn get_library_argument(&self, definition: &ast::Definition) -> Option<(DefId, crate::program::Site)> {
        let mut given = self.namespaces[self.current_namespace].arguments.iter();
        given.find(|(need, ..)| *need == definition.name.text).map(|&(_, id, site)| (id, site))
    }

    fn resolve_signature(&mut self, definition: &ast::Definition) -> (Vec<(String, Ty)>, Ty) {
        let params =
            definition.params.iter().map(|(name, ty)| (name.text.clone(), self.resolve_type(ty))).collect();
        let written = definition.ty.as_ref().map_or(Ty::Bool, |ty| self.resolve_type(ty));
        let ty = match definition.body {
            ast::Body::Yields { .. } => written.into_list(),
            ast::Body::Stack { .. } => Ty::Stack(written.into()),
            _ => written,
        };
        (params, ty)
    }

    pub(super) fn resolve_type(&mut self, ty: &ast::Ty) -> Ty {
        match &ty.kind {
            TyKind::List(inner) => self.resolve_type(inner).into_list(),
            TyKind::Optional(inner) => self.resolve_type(inner).into_optional(),
            TyKind::Tuple(parts) => Ty::Tuple(parts.iter().map(|part| self.resolve_type(part)).collect()),
            TyKind::Groups(key, element) => {
                Ty::Groups(self.resolve_type(key).into(), self.resolve_type(element).into())
            }
            TyKind::Named(text) => {
                let name = Name { text: text.clone(), span: ty.span };
                if !Ty::is_reserved(text)
                    && let Some(Named::Enum(ty)) = self.resolve_name(None, &name)
                {
                    return ty;
                }
                if let Some(ty) = Ty::from_name(text) {
                    return ty;
                }
                self.report_undefined("type", &name, NAMED.iter().map(|(name, _)| *name));
                Ty::Never
            }
        }
    }

    fn check_option(&mut self, name: &Name, default: &ast::Expr) {
        let Some(Named::Option(id)) = self.get_own_item(name) else { return };
        self.resolve_name(None, name);
        let ty = self.program.options[id].ty.clone();
        if !matches!(ty, Ty::Int | Ty::Bool | Ty::String | Ty::Enum(..) | Ty::Never) {
            return self.report_error(name.span, "an option is an Int, a Bool, a String or an enum");
        }
        self.program.options[id].default = self.check_literal(default, &ty, "an option's default");
    }

    fn check_literal(&mut self, value: &ast::Expr, ty: &Ty, what: &str) -> OwnedValue {
        match self.check_expr_as(value, ty).kind {
            ExprKind::Literal(value) => OwnedValue::Plain(value),
            ExprKind::BigInt(value) => OwnedValue::Big(value),
            ExprKind::Record(tag, fields) if fields.is_empty() => OwnedValue::Record(tag, Vec::new()),
            ExprKind::List(elements) if elements.is_empty() => OwnedValue::List(Vec::new()),
            _ => {
                self.report_error(value.span, format!("{what} must be a literal"));
                OwnedValue::NONE
            }
        }
    }

    /// Returns the value of the integer `literal`, or `u32::MAX` if it is out of range.
    pub(super) fn check_count(&mut self, literal: &ast::Expr) -> u32 {
        let value = self.check_expr_as(literal, &Ty::Int).as_literal();
        value.and_then(Val::as_index).and_then(|count| count.try_into().ok()).unwrap_or(u32::MAX)
    }

    /// Desugars the body of a `lattice fn` to `join(itself(parameters), value)`.
    fn check_lattice(
        &mut self,
        id: DefId,
        definition: &ast::Definition,
        lattice: &ast::Lattice,
        ty: &Ty,
    ) -> Expr {
        let bottom = self.check_literal(&lattice.bottom, ty, "the initial value of a lattice");
        let widening = (lattice.widening.as_ref()).map(|(changes, top)| {
            (self.check_count(changes), self.check_literal(top, ty, "the widened value of a lattice"))
        });
        self.program.definitions[id].lattice = Some(Lattice { bottom, widening });
        let reference = |name: &Name, values: Option<Vec<ast::Expr>>| {
            let argument = |value| ast::Argument { label: None, value };
            let arguments = values.map(|values| values.into_iter().map(argument).collect());
            ast::Expr {
                kind: ast::ExprKind::Reference { library: None, name: name.clone(), arguments },
                span: name.span,
            }
        };
        let parameters = definition.params.iter().map(|(name, _)| reference(name, None)).collect();
        let current_value = reference(&definition.name, Some(parameters));
        let joined = self
            .check_expr_as(&reference(&lattice.join, Some(vec![current_value, lattice.value.clone()])), ty);
        if let Some(mentions) = &mut self.references {
            super::dedup_references(mentions);
        }
        joined
    }

    fn check_top_level_declaration(&mut self, code: &ast::Code) {
        let Some(symbol) = self.program.dialect.and_then(|dialect| dialect.find_declared_name(&code.text))
        else {
            if self.program.dialect.is_none() {
                self.check_declaration(code);
                return;
            }
            return self.report_error(
                code.span,
                "a `declare` outside a rule must spell out the name that it declares",
            );
        };
        let id = self.add_definition(symbol, code.span);
        self.declared.push((symbol.to_owned(), id));
        let body = Body::Edits(self.check_declaration(code).into_iter().collect());
        self.finish_definition(id, body);
    }

    fn check_definition(&mut self, definition: &ast::Definition) {
        let Some(Named::Definition(id)) = self.get_own_item(&definition.name) else { return };
        self.resolve_name(None, &definition.name);
        if let Some((given, site)) = self.get_library_argument(definition) {
            return self.check_library_argument(definition, given, site);
        }
        let params = self.program.definitions[id].params.clone();
        let ty = self.program.definitions[id].ty.clone();
        for ((name, _), (_, ty)) in definition.params.iter().zip(params) {
            self.bind_parameter(name, ty);
        }
        let body = match &definition.body {
            ast::Body::Needed => Body::Missing,
            ast::Body::Function(value) => Body::Function(self.check_expr_as(value, &ty)),
            ast::Body::Lattice(lattice) => Body::Function(self.check_lattice(id, definition, lattice, &ty)),
            ast::Body::Relation { greatest, condition } => {
                Body::Relation { greatest: *greatest, condition: self.check_condition(condition) }
            }
            ast::Body::Yields { greatest, statements } => {
                if *greatest {
                    self.report_error(
                        definition.name.span,
                        "a `greatest` relation is a condition, and yields nothing",
                    );
                }
                Body::Yields(self.check_block(statements, &StatementContext::Yields(ty.element_type())))
            }
            ast::Body::New(_) | ast::Body::NewLocal(_) => Body::New(self.check_new_body(definition, &ty)),
            ast::Body::Edits(statements) => {
                Body::Edits(self.check_block(statements, &StatementContext::Edits))
            }
            ast::Body::Stack { backward, steps } => self.check_stack(*backward, steps, &ty.element_type()),
        };
        self.finish_definition(id, body);
    }

    pub(super) fn finish_definition(&mut self, id: DefId, body: Body) {
        self.program.definitions[id].variables = self.leave_body();
        self.program.definitions[id].body = body;
    }

    fn check_library_argument(&mut self, needed: &ast::Definition, given: DefId, site: crate::program::Site) {
        let (params, ty) = self.resolve_signature(needed);
        let given = &self.program.definitions[given];
        let accepts_params = params.len() == given.params.len()
            && params.iter().zip(&given.params).all(|((_, passed), (_, taken))| passed.is_subtype_of(taken));
        if !accepts_params || !given.ty.is_subtype_of(&ty) {
            let message = format!("`{}` does not have the signature that the library needs", given.name);
            let mut error = Diagnostic::new(rewright_ir::Severity::Error, message);
            error.labels.push(self.program.make_label(site, ""));
            self.report_diagnostic(error.label(needed.name.span, "needed here"));
        }
    }

    fn check_new_body(&mut self, definition: &ast::Definition, ty: &Ty) -> Vec<Stmt> {
        let name = &definition.name;
        let itself = self.bind_parameter(name, ty.clone());
        match (&definition.body, ty) {
            (ast::Body::NewLocal(of), Ty::Local) => {
                let local = self.make_expr(ExprKind::Var(itself), name.span);
                let ty = self.check_expr_as(of, &Ty::Type);
                let (kind, operands) = Action::DefineLocal { local, ty }.into_parts();
                return vec![Stmt::Edit(kind, operands, self.add_site(of.span))];
            }
            (ast::Body::New(statements), Ty::Inst | Ty::Block | Ty::Global | Ty::Function) => {
                let mut edits = self.check_block(statements, &StatementContext::NewBody(itself, ty.clone()));
                if *ty == Ty::Inst {
                    self.bind_last_inserted(&mut edits, itself);
                }
                return edits;
            }
            (_, Ty::Never) => {}
            (_, Ty::Local) => self.report_error(name.span, "a new Local is followed by `=` and its type"),
            (_, Ty::Inst | Ty::Block | Ty::Global | Ty::Function) => {
                self.report_error(name.span, "only a new Local is followed by `=`")
            }
            _ => self.report_error(
                name.span,
                format!("`new` makes an Inst, a Block, a Local, a Global or a Function, not {ty}"),
            ),
        }
        Vec::new()
    }

    /// If `edits` never reference the new instruction `itself`, binds it to the last instruction that they insert.
    fn bind_last_inserted(&mut self, edits: &mut [Stmt], itself: Var) {
        let mut is_referenced = false;
        edits.walk(&mut |expr| is_referenced |= matches!(expr.kind, ExprKind::Var(var) if var == itself));
        if !is_referenced
            && let Some(Stmt::Edit(EditKind::Insert(template), arguments, site)) = edits.last_mut()
        {
            let snippet = &mut self.program.templates[*template].snippet;
            let last = snippet.code.insts().last();
            let hole = snippet.add_wildcard();
            if let Some(last) = last {
                snippet.results.push((last, hole));
            }
            arguments.push(Expr { kind: ExprKind::Var(itself), site: *site });
        }
    }

    fn check_stack(&mut self, backward: bool, steps: &[ast::StackStep], entry: &Ty) -> Body {
        let inst = self.create_temporary();
        let mut scans = Vec::new();
        let steps = steps.iter().map(|step| {
            self.with_scope(|checker| {
                let subject = checker.make_expr(ExprKind::Var(inst), step.at.span);
                let (pat, _) = checker.check_pattern(&step.at, &Ty::Inst);
                scans.push(checker.program.derive_scan(&pat));
                let matches = Cond { site: subject.site, kind: CondKind::Is(subject, pat) };
                let condition = checker.check_guard(matches, step.guard.as_ref());
                let pushed = step.pushed.as_ref().map(|pushed| checker.check_expr_as(pushed, entry));
                Stmt::If(condition, vec![Stmt::Push(pushed, checker.add_site(step.span))], Vec::new())
            })
        });
        Body::Stack { backward, inst, steps: steps.collect(), scan: crate::program::Scan::union(&scans) }
    }
}
