//! Lexical scopes of the body being checked. There is no shadowing: a bound name in a pattern is an equality test.

use cranelift_entity::SecondaryMap;
use rewright_grammar::ast::{Name, Span};
use rewright_ir::Sym;

use super::{Checker, ReferenceKind};
use crate::program::{Var, Variables};
use crate::types::Ty;

#[derive(Default)]
pub(super) struct Scope {
    variables: Variables,
    /// The binding span of each variable that has not been read yet.
    unused: SecondaryMap<Var, Option<Span>>,
    /// The bindings in scope, innermost last. Narrowing a variable pushes it again.
    pub bindings: Vec<Binding>,
    /// The enclosing scan of the whole function, if any.
    pub scan: Option<Span>,
    /// Whether the body is that of a module rule.
    pub is_module_scope: bool,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub name: Name,
    pub var: Var,
    pub ty: Ty,
    /// If not empty, the variable is an instruction with one of these opcodes.
    pub opcodes: Vec<Sym>,
}

impl Checker<'_> {
    /// Runs `check` in a nested scope.
    pub(super) fn with_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.with_captured_scope(check).0
    }

    /// Like `with_scope`, but also returns the bindings that `check` added or narrowed.
    pub(super) fn with_captured_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Vec<Binding>) {
        let depth = self.scope.bindings.len();
        let scan = self.scope.scan;
        let result = check(self);
        self.scope.scan = scan;
        (result, self.scope.bindings.split_off(depth))
    }

    pub(super) fn create_temporary(&mut self) -> Var {
        self.scope.variables.push(String::new())
    }

    pub(super) fn bind_variable(&mut self, name: &Name, ty: Ty) -> Var {
        let var = self.bind_parameter(name, ty);
        if !name.text.starts_with('_') {
            self.scope.unused[var] = Some(name.span);
        }
        var
    }

    /// Binds a name that need not be used, such as a parameter.
    pub(super) fn bind_parameter(&mut self, name: &Name, ty: Ty) -> Var {
        let var = self.scope.variables.push(name.text.clone());
        let binding = Binding { name: name.clone(), var, ty, opcodes: Vec::new() };
        self.record_variable_reference(name.span, &binding);
        self.scope.bindings.push(binding);
        var
    }

    pub(super) fn find_binding(&self, name: &str) -> Option<&Binding> {
        self.scope.bindings.iter().rfind(|binding| binding.name.text == name)
    }

    /// Resolves the variable `name` and marks it as used.
    pub(super) fn use_variable(&mut self, name: &Name) -> Option<Binding> {
        let binding = self.find_binding(&name.text)?.clone();
        self.scope.unused[binding.var] = None;
        self.record_variable_reference(name.span, &binding);
        Some(binding)
    }

    fn record_variable_reference(&mut self, span: Span, binding: &Binding) {
        let defined_at = Some(self.make_location(binding.name.span));
        self.record_reference(span, ReferenceKind::Variable, defined_at, |_| {
            (format!("{}: {}", binding.name.text, binding.ty), String::new())
        });
    }

    /// Brings the variables that all `alternatives` bind into scope. Returns the `(from, to)` copies that each
    /// alternative must make.
    pub(super) fn merge_bindings(&mut self, alternatives: &[Vec<Binding>]) -> Vec<Vec<(Var, Var)>> {
        let mut copies = vec![Vec::new(); alternatives.len()];
        let mut seen: Vec<&str> = Vec::new();
        for name in alternatives[0].iter().map(|binding| &binding.name) {
            if seen.contains(&name.text.as_str()) {
                continue;
            }
            let each = alternatives
                .iter()
                .map(|bindings| bindings.iter().rfind(|other| other.name.text == name.text));
            let Some(each) = each.collect::<Option<Vec<_>>>() else { continue };
            seen.push(&name.text);
            let ty = each.iter().try_fold(Ty::Never, |ty, binding| ty.join(&binding.ty)).unwrap_or(Ty::Any);
            if let Some(outer) = self.find_binding(&name.text).cloned() {
                self.scope.bindings.push(Binding { ty, ..outer });
                continue;
            }
            let was_used = each.iter().any(|binding| self.scope.unused[binding.var].is_none());
            let shared = if was_used { self.bind_parameter(name, ty) } else { self.bind_variable(name, ty) };
            for (binding, copies) in each.iter().zip(&mut copies) {
                self.scope.unused[binding.var] = None;
                copies.push((binding.var, shared));
                let own = self.make_location(binding.name.span);
                let first = self.make_location(name.span);
                for reference in self
                    .references
                    .iter_mut()
                    .flatten()
                    .filter(|reference| reference.definition_location == Some(own))
                {
                    reference.definition_location = Some(first);
                }
            }
        }
        copies
    }

    pub(super) fn get_bound_variables(&self) -> Vec<Var> {
        let mut bound: Vec<Var> = self.scope.bindings.iter().map(|binding| binding.var).collect();
        bound.sort();
        bound.dedup();
        bound
    }

    pub(super) fn leave_body(&mut self) -> Variables {
        let scope = std::mem::take(&mut self.scope);
        for (var, span) in scope.unused.iter().filter_map(|(var, span)| Some((var, (*span)?))) {
            self.report_warning(
                span,
                format!("`{}` is bound and never used", scope.variables[var]),
                "write `_` to ignore the value",
            );
        }
        scope.variables
    }
}
