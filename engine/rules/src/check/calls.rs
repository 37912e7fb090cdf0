//! Checks names, calls, fields and operators.

use rewright_grammar::ast::{self, Argument, Name, Span};
use rewright_ir::Diagnostic;

use super::files::Named;
use super::{Checker, ReferenceKind};
use crate::builtins::{self, Form, ReadScope, Role, Signature};
use crate::program::{Body, DefId, Expr, ExprKind, Location, Variables};
use crate::types::Ty;
use crate::value::{Tag, Val};

const ERROR_EXPR: (ExprKind, Ty) = (ExprKind::Literal(Val::NONE), Ty::Never);

impl Checker<'_> {
    pub(super) fn check_reference(
        &mut self,
        library: Option<&Name>,
        name: &Name,
        arguments: Option<&[Argument]>,
        span: Span,
    ) -> (ExprKind, Ty) {
        if library.is_none()
            && arguments.is_none()
            && let Some(binding) = self.use_variable(name)
        {
            return (ExprKind::Var(binding.var), binding.ty);
        }
        match (self.resolve_name(library, name), arguments) {
            (Some(Named::Option(id)), None) => (ExprKind::Option(id), self.program.options[id].ty.clone()),
            (Some(Named::Variant(tag)), _) => {
                let variant = &self.program.variants[tag as usize];
                let ty = variant.ty.clone();
                let fields: Vec<_> = variant.fields.iter().map(|ty| (String::new(), ty.clone())).collect();
                let values = self.check_arguments(name, arguments.unwrap_or_default(), &fields, span);
                (ExprKind::Record(Tag::variant(tag), values), ty)
            }
            (Some(Named::Definition(id)), _)
                if matches!(self.program.definitions[id].body, Body::Edits(_)) =>
            {
                self.report_error(
                    span,
                    format!("`{0}` is an `edit`, which has no value; write `do {0}(...)`", name.text),
                );
                ERROR_EXPR
            }
            (Some(Named::Definition(id)), _) => {
                let params = self.program.definitions[id].params.clone();
                let ty = self.program.definitions[id].ty.clone();
                if arguments.is_none() && !matches!(ty, Ty::Stack(_)) {
                    self.report_error(span, format!("`{0}` must be called: `{0}(...)`", name.text));
                    return ERROR_EXPR;
                }
                self.record_label_references(id, arguments.unwrap_or_default());
                (
                    ExprKind::Call(
                        id,
                        self.check_arguments(name, arguments.unwrap_or_default(), &params, span),
                    ),
                    ty,
                )
            }
            (Some(_), _) => {
                self.report_error(span, format!("`{}` cannot be used like this", name.text));
                ERROR_EXPR
            }
            (None, None) => {
                let variables: Vec<String> =
                    self.scope.bindings.iter().map(|binding| binding.name.text.clone()).collect();
                self.report_undefined("variable", name, variables.iter().map(String::as_str));
                ERROR_EXPR
            }
            (None, Some(arguments)) => {
                let checked = arguments.iter().map(|argument| self.check_expr(&argument.value)).collect();
                if library.is_some() || builtins::find_by_name(&name.text, Form::Function).next().is_none() {
                    let functions = builtins::all_signatures()
                        .iter()
                        .filter(|signature| signature.form == Form::Function);
                    self.report_undefined(
                        "function or relation",
                        name,
                        functions.map(|signature| signature.name),
                    );
                    return ERROR_EXPR;
                }
                self.check_builtin_call(name, Form::Function, checked)
            }
        }
    }

    /// Records each label in `arguments` as a reference to its parameter.
    fn record_label_references(&mut self, callee: DefId, arguments: &[Argument]) {
        if self.references.is_none() || arguments.iter().all(|argument| argument.label.is_none()) {
            return;
        }
        let at = self.program.sites[self.program.definitions[callee].site];
        let source = self.program.sources[at.source as usize].clone();
        let params = source.tree.items.iter().find_map(|item| match &item.kind {
            ast::ItemKind::Definition(found) if found.name.span == at.span => Some(&found.params),
            _ => None,
        });
        for (argument, (param, ty)) in arguments.iter().zip(params.into_iter().flatten()) {
            if let Some(label) = argument.label.as_ref().filter(|label| label.text == param.text) {
                let defined_at = Location { span: param.span, ..at };
                self.record_reference(label.span, ReferenceKind::Variable, Some(defined_at), |_| {
                    (format!("{}: {}", param.text, &source.text[ty.span.range()]), String::new())
                });
            }
        }
    }

    pub(super) fn check_arguments(
        &mut self,
        callee: &Name,
        arguments: &[Argument],
        params: &[(String, Ty)],
        span: Span,
    ) -> Vec<Expr> {
        if arguments.len() != params.len() {
            let plural = if params.len() == 1 { "" } else { "s" };
            self.report_error(
                span,
                format!("`{}` takes {} argument{plural}, not {}", callee.text, params.len(), arguments.len()),
            );
        }
        let checked = arguments.iter().enumerate().map(|(index, argument)| {
            let Some((name, ty)) = params.get(index) else { return self.check_expr(&argument.value).0 };
            if let Some(label) = argument.label.as_ref().filter(|label| label.text != *name) {
                self.report_error(label.span, format!("this parameter is called `{name}`"));
            }
            self.check_expr_as(&argument.value, ty)
        });
        checked.collect()
    }

    pub(super) fn check_field(
        &mut self,
        of: &ast::Expr,
        name: &Name,
        arguments: Option<&[Argument]>,
    ) -> (ExprKind, Ty) {
        let values = arguments.unwrap_or_default().iter().map(|argument| &argument.value);
        let checked: Vec<(Expr, Ty)> =
            [of].into_iter().chain(values).map(|value| self.check_expr(value)).collect();
        let form = if arguments.is_some() { Form::Method } else { Form::Field };
        let receiver = checked[0].1.clone();
        if builtins::find_by_name(&name.text, form).any(|signature| signature.accepts_receiver(&receiver)) {
            return self.check_builtin_call(name, form, checked);
        }
        self.record_unresolved(name, Some(&receiver));
        let what = if form == Form::Field { "field" } else { "method" };
        let error = Diagnostic::error(name.span, format!("{receiver} has no {what} `{}`", name.text));
        let members = || {
            builtins::all_signatures()
                .iter()
                .filter(|signature| matches!(signature.form, Form::Field | Form::Method))
        };
        let same_name_members = || members().filter(|signature| signature.name == name.text);
        if receiver == Ty::Never {
            return ERROR_EXPR;
        } else if let Some(other) =
            same_name_members().find(|signature| signature.accepts_receiver(&receiver))
        {
            self.report_diagnostic(error.help(format!("it is `{}`", other.builtin.signature)));
        } else if same_name_members().any(|signature| signature.accepts_receiver(receiver.without_optional()))
        {
            self.report_diagnostic(self.with_narrowing_help(error, &receiver, receiver.without_optional()));
        } else if let Some(narrower) =
            same_name_members().find(|signature| signature.params[0].is_subtype_of(&receiver))
        {
            self.report_diagnostic(self.with_narrowing_help(error, &receiver, &narrower.params[0]));
        } else {
            let names = members()
                .filter(|signature| signature.accepts_receiver(receiver.without_optional()))
                .map(|signature| signature.name);
            self.report_diagnostic(error.did_you_mean(&name.text, names));
        }
        ERROR_EXPR
    }

    pub(super) fn check_operator(&mut self, name: &Name, operands: &[&ast::Expr]) -> (ExprKind, Ty) {
        let checked: Vec<(Expr, Ty)> = operands.iter().map(|operand| self.check_expr(operand)).collect();
        if let ("==" | "!=" | "in" | "not in", [a, b]) = (name.text.as_str(), operands) {
            self.check_opcodes(a, b);
            self.check_opcodes(b, a);
        }
        match (name.text.as_str(), &checked[..]) {
            ("==" | "!=", [(_, a), (_, b)]) => self.require_comparable(a, b, name.span),
            ("in", [(_, a), (_, Ty::List(b))]) => self.require_comparable(a, b, operands[0].span),
            _ => {}
        }
        self.check_builtin_call(name, Form::Operator, checked)
    }

    /// Resolves overloads: selects the first built-in called `name` that accepts `arguments`.
    fn check_builtin_call(&mut self, name: &Name, form: Form, arguments: Vec<(Expr, Ty)>) -> (ExprKind, Ty) {
        let (mut values, types): (Vec<Expr>, Vec<Ty>) = arguments.into_iter().unzip();
        let Some((signature, ty)) = builtins::find_by_name(&name.text, form)
            .find_map(|overload| Some((overload, overload.infer_result_type(&types)?)))
        else {
            let found: Vec<String> =
                types.iter().skip(usize::from(form == Form::Method)).map(Ty::to_string).collect();
            let overloads: Vec<String> = builtins::find_by_name(&name.text, form)
                .map(|overload| format!("`{}`", overload.builtin.signature))
                .collect();
            let error =
                Diagnostic::error(name.span, format!("`{}` cannot take ({})", name.text, found.join(", ")));
            self.report_diagnostic(error.help(format!("it is {}", overloads.join(" or "))));
            return ERROR_EXPR;
        };
        if form != Form::Operator {
            let Signature { builtin, .. } = signature;
            self.record_reference(name.span, ReferenceKind::Builtin, None, |_| {
                (builtin.signature.to_owned(), builtin.doc.to_owned())
            });
        }
        if let (Role::Attribute, Some(name)) = (signature.builtin.role, values.last()) {
            self.check_attribute(name);
        }
        // `first` of a comprehension needs only its first solution.
        if signature.builtin.role == Role::First
            && matches!(values[..], [Expr { kind: ExprKind::Collect { order: None, .. }, .. }])
        {
            let Some(Expr { kind: ExprKind::Collect { condition, element, .. }, .. }) = values.pop() else {
                unreachable!()
            };
            let otherwise = (self.make_true_condition(name.span), self.make_literal(Val::NONE, name.span));
            return (ExprKind::Choose(vec![(*condition, *element), otherwise]), ty);
        }
        if signature.builtin.read_scope == ReadScope::AllBodies
            && signature.params.iter().all(Ty::is_module_wide)
        {
            return (ExprKind::Call(self.create_summary_wrapper(signature, name), values), ty);
        }
        let is_uncertain = types.contains(&Ty::Never) && builtins::find_by_name(&name.text, form).count() > 1;
        (ExprKind::Builtin(signature.id, values), if is_uncertain { Ty::Never } else { ty })
    }

    /// Creates a definition that wraps a built-in which reads the whole module. As a summary, it is evaluated once
    /// instead of once for each function.
    fn create_summary_wrapper(&mut self, signature: &'static Signature, name: &Name) -> DefId {
        let id = self.add_definition(&name.text, name.span);
        let variables: Variables = signature.params.iter().map(|_| String::new()).collect();
        let arguments = variables.keys().map(|var| self.make_expr(ExprKind::Var(var), name.span)).collect();
        let body = Body::Function(self.make_expr(ExprKind::Builtin(signature.id, arguments), name.span));
        let definition = &mut self.program.definitions[id];
        definition.params = signature.params.iter().map(|ty| (String::new(), ty.clone())).collect();
        definition.ty = signature.result.clone();
        definition.variables = variables;
        definition.body = body;
        id
    }
}
