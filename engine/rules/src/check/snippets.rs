//! Checks snippets, the code between backticks: the dialect parses them, and their holes are bound to variables and
//! expressions.

use cranelift_entity::SecondaryMap;
use rewright_grammar::ast::{self, Code, Name};
use rewright_ir::{
    AttrValue, Diagnostic, Dialect, Hole, HoleData, HoleKind, Snippet, SnippetKind, Type, TypeKind, Value,
};

use super::Checker;
use crate::program::{Action, DeclarationText, Expr, ExprKind, Stmt, Template, TemplateId};
use crate::types::Ty;
use crate::value::Val;

/// The syntactic position of a hole.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Operand,
    Type,
    Opcode,
    Attribute {
        numeric: bool,
    },
    Result,
    Label,
}

impl Checker<'_> {
    pub(super) fn require_dialect(&mut self, code: &Code) -> Option<&'static dyn Dialect> {
        if self.program.dialect.is_none() {
            let error = Diagnostic::error(code.span, "code between backticks needs a dialect");
            self.report_diagnostic(
                error.help("start the file with `dialect llvm`, `dialect mir` or `dialect wat`"),
            );
        }
        self.program.dialect
    }

    fn parse_with_dialect<T>(
        &mut self,
        code: &Code,
        read: impl FnOnce(&dyn Dialect) -> Result<T, Diagnostic>,
    ) -> Option<T> {
        read(self.require_dialect(code)?)
            .map_err(|error| self.report_diagnostic(error.located(&"".into(), code.span.start)))
            .ok()
    }

    /// Parses `code` as a type or a typed constant.
    pub(super) fn check_code_literal(&mut self, code: &Code) -> (ExprKind, Ty) {
        match self.parse_with_dialect(code, |dialect| dialect.parse_literal(&code.text)) {
            Some(Value::Type(ty)) => (ExprKind::Literal(Val::from_type(ty)), Ty::Type),
            Some(Value::Const(constant)) => (ExprKind::Literal(Val::constant(constant)), Ty::Constant),
            _ => (ExprKind::Literal(Val::NONE), Ty::Never),
        }
    }

    /// Checks a template, and returns it with an expression for each of its holes.
    pub(super) fn check_template(&mut self, code: &Code) -> Option<(TemplateId, Vec<Expr>)> {
        let mut plain = code.clone();
        let mut lists = Vec::new();
        for (start, hole, end) in find_flag_holes(&code.text) {
            let (value, ty) = self.check_hole_expr(code, &hole);
            if ty == Ty::String.into_list() {
                plain.text.replace_range(start..end, &" ".repeat(end - start));
            }
            lists.push((hole.span, value, ty));
        }
        let mut snippet = self.parse_snippet(&plain, SnippetKind::Template)?;
        let roles = classify_holes(&snippet);
        let mut values = Vec::new();
        for (hole, data) in snippet.holes.iter() {
            let span = get_hole_name(code, data).span;
            if data.kind == HoleKind::Wildcard {
                self.report_error(span, "a template cannot contain a wildcard");
            }
            let (value, ty) = match lists.iter().position(|(span, ..)| *span == data.span) {
                Some(index) => {
                    let (_, value, ty) = lists.remove(index);
                    (value, ty)
                }
                None => self.check_hole_expr(code, data),
            };
            let (what, allowed): (&str, &[Ty]) = match roles[hole] {
                Role::Operand => ("a Value, a Use or an Int", &[Ty::Value, Ty::Use, Ty::Int, Ty::Type]),
                Role::Type => ("a Type", &[Ty::Type]),
                Role::Opcode => ("a String", &[Ty::String]),
                Role::Attribute { .. } => ("an Int, a String or a Type", &[Ty::Int, Ty::String, Ty::Type]),
                Role::Result => ("an Inst", &[Ty::Inst]),
                Role::Label => ("a Block", &[Ty::Block]),
            };
            if data.is_variadic && !matches!(ty, Ty::List(_) | Ty::Never) {
                self.report_error(span, format!("expected a list before `...`, found {ty}"));
            } else if !can_fill_hole(&ty, allowed, data.is_variadic) {
                self.report_error(
                    span,
                    format!(
                        "expected {what}{}, found {ty}",
                        if data.is_variadic { " in a list" } else { "" }
                    ),
                );
            }
            values.push(value);
        }
        let mut flags = Vec::new();
        for (span, value, _) in lists {
            let owner =
                snippet.code.insts().filter(|&inst| snippet.code[inst].span.start <= span.start).last();
            flags.push((owner?, snippet.add_wildcard()));
            values.push(value);
        }
        let operands = snippet.code.insts().flat_map(|inst| &snippet.code[inst].operands);
        let symbols: Vec<&str> = operands
            .filter_map(
                |operand| if let Value::Const(constant) = operand { constant.as_global() } else { None },
            )
            .map(|symbol| symbol.as_str())
            .collect();
        // The file's own declaration of a name takes precedence over a library's.
        let here = self.namespaces[self.current_namespace].source;
        let elsewhere = |id| self.program.sites[self.program.definitions[id].site].source != here;
        let declaration_of = |symbol: &&str| {
            self.declared
                .iter()
                .filter(|(name, _)| name == symbol)
                .map(|&(_, id)| id)
                .min_by_key(|&id| elsewhere(id))
        };
        let required_declarations = symbols.iter().filter_map(declaration_of).collect();
        Some((self.program.templates.push(Template { snippet, required_declarations, flags }), values))
    }

    pub(super) fn check_declaration(&mut self, code: &Code) -> Option<Stmt> {
        self.require_dialect(code)?;
        let mut pieces = Vec::new();
        let mut values = Vec::new();
        let mut from = 0;
        let mut quoted = false;
        for (at, byte) in code.text.bytes().enumerate() {
            quoted ^= byte == b'"' && at >= from;
            if byte == b'?'
                && at >= from
                && let Some((hole, end)) =
                    self.parse_with_dialect(code, |_| HoleData::scan(code.text.as_bytes(), at))?
            {
                pieces.push((code.text[from..at].to_owned(), quoted));
                values.push(self.check_hole_expr(code, &hole).0);
                from = end;
            }
        }
        if pieces.is_empty() {
            self.parse_with_dialect(code, |dialect| dialect.parse_declaration(&code.text))?;
        }
        let id =
            self.program.declarations.push(DeclarationText { pieces, tail: code.text[from..].to_owned() });
        let (kind, holes) = Action::Declare { text: id, holes: values }.into_parts();
        Some(Stmt::Edit(kind, holes, self.add_site(code.span)))
    }

    /// Parses `code`. On failure its variables are still bound or marked as used, which prevents further errors.
    pub(super) fn parse_snippet(&mut self, code: &Code, kind: SnippetKind) -> Option<Snippet> {
        let snippet = self.parse_with_dialect(code, |dialect| dialect.parse_snippet(&code.text, kind));
        if snippet.is_some() {
            return snippet;
        }
        for (at, _) in code.text.match_indices('?') {
            if let Ok(Some((hole, _))) = HoleData::scan(code.text.as_bytes(), at) {
                let name = get_hole_name(code, &hole);
                if hole.kind == HoleKind::Splice {
                    self.check_hole_expr(code, &hole);
                } else if hole.kind == HoleKind::Variable
                    && self.use_variable(&name).is_none()
                    && kind == SnippetKind::Pattern
                {
                    self.bind_parameter(&name, Ty::Never);
                }
            }
        }
        None
    }

    pub(super) fn check_hole_expr(&mut self, code: &Code, hole: &HoleData) -> (Expr, Ty) {
        let name = get_hole_name(code, hole);
        let span = name.span;
        let expr = match hole.kind {
            HoleKind::Variable => Some(ast::Expr {
                kind: ast::ExprKind::Reference { library: None, name, arguments: None },
                span,
            }),
            HoleKind::Splice => rewright_grammar::parse_expression(&name.text, span.start)
                .map_err(|error| self.report_diagnostic(error))
                .ok(),
            HoleKind::Wildcard => None,
        };
        match expr {
            Some(expr) => self.check_expr(&expr),
            None => (self.make_literal(Val::NONE, span), Ty::Never),
        }
    }
}

/// Returns the variadic holes that directly follow a word, as flags follow an opcode, with their start and end
/// offsets.
fn find_flag_holes(text: &str) -> Vec<(usize, HoleData, usize)> {
    let mut found = Vec::new();
    let mut from = 0;
    for (start, _) in text.match_indices('?') {
        if start >= from
            && let Ok(Some((hole, end))) = HoleData::scan(text.as_bytes(), start)
        {
            from = end;
            if hole.is_variadic
                && text[..start].trim_end().ends_with(|last: char| last.is_ascii_alphanumeric())
            {
                found.push((start, hole, end));
            }
        }
    }
    found
}

pub(super) fn get_hole_name(code: &Code, hole: &HoleData) -> Name {
    let span = hole.span.shifted(code.span.start);
    Name {
        text: code.text[hole.span.range()].to_owned(),
        span: ast::Span { start: span.start, end: span.end },
    }
}

/// Returns whether `ty` is a subtype of one of `allowed`. For a variadic hole (`many`), lists and tuples are
/// flattened.
fn can_fill_hole(ty: &Ty, allowed: &[Ty], many: bool) -> bool {
    match ty {
        Ty::List(element) if many => can_fill_hole(element, allowed, many),
        Ty::Tuple(parts) if many => parts.iter().all(|part| can_fill_hole(part, allowed, many)),
        _ => allowed.iter().any(|one| ty.is_subtype_of(one)),
    }
}

pub(super) fn classify_holes(snippet: &Snippet) -> SecondaryMap<Hole, Role> {
    let mut roles = SecondaryMap::new();
    let mut types: Vec<Type> = snippet.holes.values().filter_map(|hole| hole.ty).collect();
    for data in snippet.code.insts().map(|inst| &snippet.code[inst]) {
        types.extend([data.ty, data.aux]);
        types.extend(data.operands.iter().filter_map(|operand| match *operand {
            Value::Type(ty) => Some(ty),
            Value::Const(constant) => Some(constant.ty()),
            _ => None,
        }));
        for attr in data.attrs.list() {
            match attr.value {
                AttrValue::Hole(hole) => {
                    let key = attr.key.as_str();
                    roles[hole] = Role::Attribute {
                        numeric: key.contains("align") || key.starts_with("deref") || key == "addrspace",
                    };
                }
                AttrValue::Type(ty) => types.push(ty),
                _ => {}
            }
        }
    }
    while let Some(ty) = types.pop() {
        match ty.kind() {
            TypeKind::Hole(hole) => roles[*hole] = Role::Type,
            TypeKind::Array(_, element) | TypeKind::Vector { element, .. } => types.push(*element),
            TypeKind::Struct { fields, .. } => types.extend(fields),
            TypeKind::Function { params, results, .. } => types.extend(params.iter().chain(results)),
            _ => {}
        }
    }
    for &(_, hole) in &snippet.opcodes {
        roles[hole] = Role::Opcode;
    }
    for &(_, hole) in &snippet.results {
        roles[hole] = Role::Result;
    }
    for &(_, hole) in &snippet.labels {
        roles[hole] = Role::Label;
    }
    roles
}
