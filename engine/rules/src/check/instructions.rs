//! Checks instruction patterns, which may nest and commute.
//!
//! A dialect parses one instruction at a time. So each nested instruction is first replaced by a hole of the same
//! length, and a commuted pattern is checked once for each operand order.

use std::ops::Range;

use cranelift_entity::EntityRef;
use rewright_grammar::ast::{self, Code, PatternKind};
use rewright_ir::{Dialect, HoleData, HoleKind, Inst, SnippetKind, Type, Value};

use super::Checker;
use super::snippets::{Role, classify_holes, get_hole_name};
use crate::program::{Cond, CondKind, Expr, ExprKind, InstPattern, Pat, Site, Var};
use crate::types::Ty;

const MAX_COMMUTING: u32 = 6;
const MAX_NESTING: u32 = 32;

/// The operand order in which a commuted pattern is being checked.
#[derive(Default)]
struct Order {
    /// A bit for each commutative instruction, which is set if its operands are swapped.
    swapped: u64,
    commutative_count: u32,
}

impl Checker<'_> {
    pub(super) fn check_code_pattern(&mut self, code: &Code, ty: &Ty) -> (Pat, Ty) {
        let is_constant =
            |dialect: &dyn Dialect| matches!(dialect.parse_literal(&code.text), Ok(Value::Const(_)));
        if *ty.without_optional() == Ty::Type
            || *ty.without_optional() != Ty::Inst && self.program.dialect.is_some_and(is_constant)
        {
            let (literal, literal_ty) = self.check_code_literal(code);
            return (
                Pat::Equal(self.make_expr(literal, code.span)),
                self.narrow_type(ty, literal_ty, code.span),
            );
        }
        let matched = self.narrow_type(ty, Ty::Inst, code.span);
        (self.check_instruction_pattern(code, &mut Order::default(), 0), matched)
    }

    pub(super) fn check_commuted_pattern(&mut self, code: &Code, ty: &Ty) -> (Pat, Ty) {
        let matched = self.narrow_type(ty, Ty::Inst, code.span);
        let mut first = Order::default();
        let mut orders =
            vec![self.with_captured_scope(|checker| checker.check_instruction_pattern(code, &mut first, 0))];
        let mentions = self.references.take();
        if first.commutative_count > MAX_COMMUTING {
            self.report_error(
                code.span,
                format!("at most {MAX_COMMUTING} instructions of a pattern may commute"),
            );
        } else if first.commutative_count == 0 && !matches!(orders[0].0, Pat::Any) {
            self.report_error(code.span, "no instruction in this pattern is commutative");
        } else {
            for swapped in 1..1 << first.commutative_count {
                orders.push(self.with_captured_scope(|checker| {
                    checker.check_instruction_pattern(code, &mut Order { swapped, commutative_count: 0 }, 0)
                }));
            }
        }
        let (pats, bindings): (Vec<Pat>, Vec<_>) = orders.into_iter().unzip();
        let copies = self.merge_bindings(&bindings);
        self.references = mentions;
        (Pat::Or(pats.into_iter().zip(copies).collect()), matched)
    }

    /// Builds the condition that `value` matches `pat`. Each operand order of a commuted pattern is a separate
    /// solution.
    pub(super) fn make_is_condition(&mut self, value: Expr, pat: Pat, written: &ast::Pattern) -> CondKind {
        if !is_commuted(written) {
            return CondKind::Is(value, pat);
        }
        let subject = self.create_temporary();
        let site = value.site;
        let bind = Cond { kind: CondKind::Is(value, Pat::Bind(subject)), site };
        CondKind::And(vec![bind, expand_operand_orders(subject, pat, self.add_site(written.span))])
    }

    /// Builds the condition that an element of `list` matches `pat`.
    pub(super) fn make_in_condition(&mut self, pat: Pat, list: Expr, written: &ast::Pattern) -> CondKind {
        if !is_commuted(written) {
            return CondKind::In(pat, list);
        }
        let element = self.create_temporary();
        let site = self.add_site(written.span);
        let each = Cond { kind: CondKind::In(Pat::Bind(element), list), site };
        CondKind::And(vec![each, expand_operand_orders(element, pat, site)])
    }

    fn check_instruction_pattern(&mut self, code: &Code, order: &mut Order, depth: u32) -> Pat {
        let Some(dialect) = self.require_dialect(code) else { return Pat::Any };
        if depth > MAX_NESTING {
            self.report_error(code.span, format!("instructions may not nest more than {MAX_NESTING} deep"));
            return Pat::Any;
        }
        let nested = find_nested_instructions(dialect, &code.text);
        let mut flat = code.clone();
        for range in &nested {
            flat.text.replace_range(range.clone(), &format!("?{}", "_".repeat(range.len() - 1)));
        }
        let Some(mut snippet) = self.parse_snippet(&flat, SnippetKind::Pattern) else { return Pat::Any };
        let inst = Inst::new(0);
        if snippet.code.insts().count() != 1 {
            self.report_error(code.span, "a pattern is one instruction");
            return Pat::Any;
        }
        if let Some((a, b)) = dialect.get_commutative_operands(&snippet.code[inst]) {
            if order.swapped.checked_shr(order.commutative_count).is_some_and(|bits| bits & 1 == 1) {
                snippet.code[inst].operands.swap(a, b);
            }
            order.commutative_count += 1;
        }
        let roles = classify_holes(&snippet);
        let mut holes = Vec::new();
        for (hole, data) in snippet.holes.iter().filter(|(_, data)| data.kind != HoleKind::Wildcard) {
            let one = match roles[hole] {
                Role::Operand if data.ty == Some(Type::LABEL) => Ty::Block,
                Role::Operand => Ty::Value,
                Role::Type => Ty::Type,
                Role::Opcode | Role::Attribute { numeric: false } => Ty::String,
                Role::Attribute { numeric: true } => Ty::Int,
                Role::Result | Role::Label => Ty::Inst,
            };
            let ty = if data.is_variadic { one.into_list() } else { one };
            let name = get_hole_name(code, data);
            let pat = match data.kind {
                _ if nested.iter().any(|range| range.start + 1 == data.span.start as usize) => {
                    let span = ast::Span { start: name.span.start, end: name.span.end - 1 };
                    self.narrow_type(&ty, Ty::Inst, span);
                    let text = name.text.strip_suffix(')').unwrap_or_default().to_owned();
                    self.check_instruction_pattern(&Code { text, span }, order, depth + 1)
                }
                HoleKind::Variable => self.check_name_pattern(&name, &ty),
                _ => {
                    let (value, value_ty) = self.check_hole_expr(code, data);
                    self.require_comparable(&ty, &value_ty, name.span);
                    Pat::Equal(value)
                }
            };
            holes.push((hole, pat));
        }
        Pat::Inst(self.program.patterns.push(InstPattern::new(snippet, dialect)), holes)
    }
}

fn is_commuted(pattern: &ast::Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Name(_, Some(inner)) => is_commuted(inner),
        kind => matches!(kind, PatternKind::Commuted(_)),
    }
}

/// Converts `pat`, which selects its first matching alternative, to a condition with one solution for each.
fn expand_operand_orders(subject: Var, pat: Pat, site: Site) -> Cond {
    let is = |var, pat| Cond { kind: CondKind::Is(Expr { kind: ExprKind::Var(var), site }, pat), site };
    let kind = match pat {
        Pat::And(inner, name) => {
            CondKind::And(vec![expand_operand_orders(subject, *inner, site), is(subject, *name)])
        }
        Pat::Or(alternatives) => {
            CondKind::Or(alternatives.into_iter().map(|one| is(subject, Pat::Or(vec![one]))).collect())
        }
        other => return is(subject, other),
    };
    Cond { kind, site }
}

/// Returns the outermost parentheses in `text` that contain an instruction, which starts with an opcode or `?name
/// =`.
fn find_nested_instructions(dialect: &dyn Dialect, text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut at = 0;
    let mut depth = 0usize;
    let mut open = None;
    let mut is_quoted = false;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'?' if let Ok(Some((_, end))) = HoleData::scan(bytes, at) => at = end - 1,
            b'(' => {
                let mut words = text[at + 1..].split_whitespace();
                let opcode = words.next().and_then(|first| {
                    if first.starts_with('?') && words.next() == Some("=") {
                        words.next()
                    } else {
                        Some(first)
                    }
                });
                let stands_alone =
                    text[..at].ends_with(|last: char| last.is_whitespace() || last == '(' || last == ',');
                if open.is_none()
                    && stands_alone
                    && opcode.is_some_and(|opcode| dialect.starts_nested_instruction(opcode))
                {
                    open = Some((at, depth));
                }
                depth += 1;
            }
            b')' => {
                depth = depth.saturating_sub(1);
                if let Some((start, _)) = open.take_if(|&mut (_, outside)| outside == depth) {
                    found.push(start..at + 1);
                }
            }
            _ => {}
        }
        at += 1;
    }
    found
}
