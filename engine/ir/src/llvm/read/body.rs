//! Parses a function body or a snippet: its blocks, and the resolution of local names.
//!
//! A forward reference is first parsed as a [`Value::Local`] of the written type, a variant that
//! LLVM IR does not otherwise use. All of those are replaced at the end.

use std::borrow::Cow;

use bytes::Bytes;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::line_cache::Line;
use super::{ParseResult, Parser, fail};
use crate::llvm::lexer::{Kind, Lexer, Token};
use crate::llvm::print::format_type;
use crate::llvm::text_search::find_logical_line_end;
use crate::llvm::{TypeTable, quoting};
use crate::{
    Attrs, Block, Diagnostic, Effects, Function, Hole, HoleData, HoleKind, Inst, InstData, LocalData, Name,
    ParamData, Snippet, SnippetKind, Span, Sym, Type, TypeKind, Value, sym,
};

pub(super) struct BodyParser<'a> {
    pub parser: Parser<'a>,
    pub function: Function,
    /// The instruction being parsed.
    pub data: InstData,
    /// Whether the comma before `align` or an attachment has been consumed.
    pub after_comma: bool,
    pub line: Line,
    pub opcode_holes: Vec<(Inst, Hole)>,
    result_holes: Vec<(Inst, Hole)>,
    label_holes: Vec<(Block, Hole)>,
    named: FxHashMap<Cow<'a, [u8]>, Value>,
    /// In ascending order, and nearly always without gaps.
    numbered: Vec<(u64, Value)>,
    /// The instructions with forward references.
    unresolved: Vec<Inst>,
}

pub(in crate::llvm) fn parse_body(name: Sym, text: &Bytes, types: &TypeTable) -> ParseResult<Function> {
    let mut body_parser =
        BodyParser::new(Parser::new(text, 0, Some(types)), Function::new(name, text.clone()));
    // Reserve extra capacity, since rules add instructions.
    let lines = memchr::memchr_iter(b'\n', text).count();
    body_parser.function.reserve(lines + lines / 8);
    body_parser.function.blocks.reserve(lines / 6);
    body_parser.function.layout.reserve(lines / 6);
    body_parser.function.locals.reserve(lines / 5);
    body_parser.unresolved.reserve(lines / 6);
    body_parser.numbered.reserve(lines);
    let header = body_parser.parser.parse_header()?;
    body_parser.function.ty = header.ty;
    body_parser.function.attrs = header.attrs;
    for (token, &ty) in header.params.iter().zip(header.ty.signature().0) {
        let param = body_parser.function.params.next_key();
        let name =
            body_parser.define_name(token.map(|token| strip_sigil(token.span)), Value::Param(param))?;
        body_parser.function.params.push(ParamData { name, ty });
    }
    body_parser.parser.expect(Kind::OpenBrace, "`{`")?;
    body_parser.parse_blocks()?;
    body_parser.resolve_forward_references()?;
    Ok(body_parser.function)
}

pub(in crate::llvm) fn parse_snippet(text: &str, kind: SnippetKind) -> ParseResult<Snippet> {
    let lexer = Lexer { text: text.as_bytes(), offset: 0, allows_holes: true };
    let mut body_parser =
        BodyParser::new(Parser::with_lexer(lexer, None, Some(kind)), Snippet::new(text).code);
    let mut block = body_parser.function.layout[0];
    if kind == SnippetKind::Pattern {
        body_parser.parse_statement(block)?;
        body_parser.parser.expect_end()?;
    }
    while !body_parser.parser.at(Kind::End) {
        if matches!(body_parser.parser.token.kind, Kind::Label | Kind::HoleLabel) {
            block = body_parser.start_block()?;
        } else {
            body_parser.parse_statement(block)?;
        }
    }
    body_parser.resolve_forward_references()?;
    Ok(Snippet {
        code: body_parser.function,
        holes: body_parser.parser.holes,
        opcodes: body_parser.opcode_holes,
        results: body_parser.result_holes,
        labels: body_parser.label_holes,
    })
}

/// Returns the placeholder result type of an unknown instruction, until a use determines it.
pub(super) fn unknown_type() -> Type {
    Type::new(TypeKind::Other(sym!("unknown")))
}

fn strip_sigil(span: Span) -> Span {
    Span { start: span.start + 1, end: span.end }
}

impl<'a> BodyParser<'a> {
    fn new(parser: Parser<'a>, function: Function) -> BodyParser<'a> {
        BodyParser {
            parser,
            function,
            data: InstData::new(Sym::EMPTY),
            after_comma: false,
            line: Line::default(),
            opcode_holes: Vec::new(),
            result_holes: Vec::new(),
            label_holes: Vec::new(),
            named: FxHashMap::default(),
            numbered: Vec::new(),
            unresolved: Vec::new(),
        }
    }

    fn parse_blocks(&mut self) -> ParseResult<()> {
        if self.parser.at(Kind::CloseBrace) {
            return fail(self.parser.token.span, "a function's body needs at least one block");
        }
        while !self.parser.eat(Kind::CloseBrace) {
            // The use-list order is only a hint.
            if self.parser.eat_word("uselistorder") {
                self.parser.parse_type()?;
                self.parser.bump();
                self.parser.expect(Kind::Comma, "`,`")?;
                self.parser.skip_brackets()?;
                continue;
            }
            let block = self.start_block()?;
            let mut last = None;
            while !last.is_some_and(|last| self.function[last].is(Effects::TERMINATOR)) {
                if matches!(self.parser.token.kind, Kind::Label | Kind::CloseBrace) {
                    let span = last.map_or(self.parser.token.span, |last| self.function[last].span);
                    let error = Diagnostic::error(span, "this block does not end with a terminator");
                    return Err(error.help("end it with `br`, `ret`, `unreachable` or the like").into());
                }
                last = Some(self.parse_statement(block)?);
            }
        }
        self.parser.expect_end()
    }

    fn start_block(&mut self) -> ParseResult<Block> {
        let block = self.function.blocks.push(Default::default());
        self.function.layout.push(block);
        let token = self.parser.token;
        let label =
            (token.kind == Kind::Label).then(|| Span { end: self.parser.bump().span.end - 1, ..token.span });
        if token.kind == Kind::HoleLabel {
            self.label_holes.push((block, self.parser.parse_single_hole()?));
        } else {
            self.function.blocks[block].name = self.define_name(label, Value::Block(block))?;
        }
        if matches!(token.kind, Kind::Label | Kind::HoleLabel) {
            self.function.blocks[block].span = token.span;
        }
        Ok(block)
    }

    /// Parses an instruction with its name and its comments.
    fn parse_statement(&mut self, block: Block) -> ParseResult<Inst> {
        let first = self.parser.token;
        let before = self.parser.end as usize;
        let inst = Inst::new(self.function.inst_count());
        let is_named =
            first.kind == Kind::Local || self.parser.at_hole() && self.parser.peek().kind == Kind::Equals;
        let mut name = None;
        if is_named {
            if first.kind == Kind::Local {
                self.reject_name_in_pattern(first)?;
                name = Some(strip_sigil(first.span));
                self.parser.bump_with_equals()?;
            } else {
                self.result_holes.push((inst, self.parser.parse_single_hole()?));
                self.parser.expect(Kind::Equals, "`=`")?;
            }
        }
        let forward = self.function.locals.len();
        self.parse_instruction_cached(inst, name.is_some())?;
        if self.function.locals.len() > forward {
            self.unresolved.push(inst);
        }
        self.data.span = self.parser.span_since(first.span);
        if self.parser.snippet.is_some() {
            if name.is_some() {
                self.data.name = self.define_name(name, Value::Inst(inst))?;
            }
        } else {
            if self.data.ty != Type::VOID {
                self.data.name = self.define_name(name, Value::Inst(inst))?;
            } else if is_named {
                return fail(first.span, "this instruction has no result, so it cannot have a name");
            }
            if first.after_comment || self.parser.token.after_comment || self.data.is(Effects::TERMINATOR) {
                self.data.comments = self.find_comment_span(before, first);
            }
        }
        Ok(self.function.append_inst(block, std::mem::replace(&mut self.data, InstData::new(Sym::EMPTY))))
    }

    /// Returns the span of the instruction just parsed, extended over the comments above it and on
    /// its line. For the last instruction of a block, it extends to the next label.
    fn find_comment_span(&self, before: usize, first: Token) -> Span {
        let text = self.parser.lexer.text;
        let own = self.data.span.range();
        let next = self.parser.token;
        if !first.after_comment
            && !next.after_comment
            && memchr::memchr2(b';', b'/', &text[own.clone()]).is_none()
        {
            return Span::default();
        }
        // The rest of the previous line belongs to the instruction or label there.
        let start =
            if text[before - 1] == b'{' { before } else { find_logical_line_end(&text[..own.start], before) };
        let end = match next.kind {
            Kind::Label | Kind::CloseBrace => next.span.start as usize,
            _ => find_logical_line_end(&text[..next.span.start as usize], own.end),
        };
        if memchr::memchr2(b';', b'/', &text[start..end]).is_some() {
            Span::new(start, end)
        } else {
            Span::default()
        }
    }

    fn define_name(&mut self, span: Option<Span>, value: Value) -> ParseResult<Name> {
        let next = self.numbered.last().map_or(0, |&(number, _)| number + 1);
        let Some(span) = span else {
            self.numbered.push((next, value));
            return Ok(Name::Unnamed);
        };
        let source_text = self.parser.text(span);
        if self.parser.snippet.is_none()
            && next <= u32::MAX.into()
            && quoting::parse_number(source_text) == Some(next)
        {
            self.numbered.push((next, value));
        } else if self.is_numbered(source_text) {
            let number = u64::from(self.parser.parse_number_in::<u32>(span)?);
            if number < next {
                return fail(
                    span,
                    format!("unnamed values are numbered in order, so this must be at least `%{next}`"),
                );
            }
            self.numbered.push((number, value));
        } else if let Some(earlier) = self.named.insert(quoting::to_lookup_key(source_text), value) {
            let message = format!("`%{}` is defined twice", String::from_utf8_lossy(source_text));
            return Err(self.label_definition(
                Diagnostic::error(span, message),
                earlier,
                "first defined here",
            ));
        }
        Ok(if self.parser.snippet.is_some() {
            Name::Hint(quoting::parse_name(source_text))
        } else {
            Name::Source(span)
        })
    }

    #[inline]
    fn is_numbered(&self, source_text: &[u8]) -> bool {
        self.parser.snippet.is_none() && quoting::is_number(source_text)
    }

    #[inline(always)]
    fn lookup_name(&self, source_text: &[u8]) -> Option<Value> {
        let number = if self.parser.snippet.is_none() { quoting::parse_number(source_text) } else { None };
        let Some(number) = number else {
            return if self.is_numbered(source_text) {
                None
            } else {
                self.named.get(&*quoting::to_lookup_key(source_text)).copied()
            };
        };
        match self.numbered.get(number as usize) {
            Some(&(found, value)) if found == number => Some(value),
            _ if self.numbered.last()?.0 < number => None,
            _ => self
                .numbered
                .binary_search_by_key(&number, |entry| entry.0)
                .ok()
                .map(|index| self.numbered[index].1),
        }
    }

    /// Parses `%name` as a value of type `ty`, or of any type if `ty` is `void`.
    pub fn parse_local(&mut self, ty: Type) -> ParseResult<Value> {
        let token = self.parser.bump();
        self.reject_name_in_pattern(token)?;
        let span = strip_sigil(token.span);
        let value = self.resolve_local(span, ty)?;
        self.line.parsed_locals.push((span, ty, value));
        Ok(value)
    }

    #[inline]
    pub fn resolve_local(&mut self, span: Span, ty: Type) -> ParseResult<Value> {
        match self.lookup_name(self.parser.text(span)) {
            Some(value) => self.check_type(span, value, ty).map(|()| value),
            None => {
                let local = LocalData { name: Name::Source(span), ty, attrs: Attrs::EMPTY };
                Ok(Value::Local(self.function.locals.push(local)))
            }
        }
    }

    #[inline]
    fn reject_name_in_pattern(&self, token: Token) -> ParseResult<()> {
        if self.parser.snippet != Some(SnippetKind::Pattern) {
            return Ok(());
        }
        let name = self.parser.get_name(token);
        let error = Diagnostic::error(token.span, "a pattern cannot name a value of the program");
        Err(error.help(format!("write `?{name}` to bind it, or `_` to ignore it")).into())
    }

    #[inline]
    fn check_type(&mut self, name: Span, value: Value, ty: Type) -> ParseResult<()> {
        let actual = self.function.type_of(value);
        if actual == ty || ty == Type::VOID { Ok(()) } else { self.reconcile_types(name, value, actual, ty) }
    }

    #[cold]
    fn reconcile_types(&mut self, name: Span, value: Value, actual: Type, ty: Type) -> ParseResult<()> {
        let is_open = |ty: Type| ty == Type::VOID || format_type(ty).contains('?');
        match value {
            Value::Inst(inst) if actual == unknown_type() && ty != Type::LABEL => self.function[inst].ty = ty,
            _ if self.parser.snippet.is_some() && (is_open(actual) || is_open(ty)) => {}
            _ => {
                let span = Span { start: name.start - 1, ..name };
                let name = self.parser.quote_span(span);
                let actual = format_type(actual);
                let ty = format_type(ty);
                let error =
                    Diagnostic::error(span, format!("{name} has type `{actual}`, but is used as `{ty}`"));
                return Err(self.label_definition(error, value, "defined here"));
            }
        }
        Ok(())
    }

    fn label_definition(&self, error: Diagnostic, value: Value, label: &str) -> Box<Diagnostic> {
        let name = match value {
            Value::Inst(inst) => self.function[inst].name,
            Value::Param(param) => self.function.params[param].name,
            Value::Block(block) => self.function.blocks[block].name,
            _ => Name::Unnamed,
        };
        Box::new(if let Name::Source(span) = name { error.label(span, label) } else { error })
    }

    fn resolve_forward_references(&mut self) -> ParseResult<()> {
        let mut values = Vec::with_capacity(self.function.locals.len());
        for (_, local) in std::mem::take(&mut self.function.locals) {
            let Name::Source(name) = local.name else {
                unreachable!("a forward reference has a source name")
            };
            let Some(value) = self.lookup_name(self.parser.text(name)) else {
                return Err(self.create_undefined_error(name, local.ty));
            };
            self.check_type(name, value, local.ty)?;
            values.push(value);
        }
        for &inst in &self.unresolved {
            for operand in &mut self.function[inst].operands {
                if let Value::Local(local) = *operand {
                    *operand = values[local.index()];
                }
            }
        }
        Ok(())
    }

    fn create_undefined_error(&self, name: Span, ty: Type) -> Box<Diagnostic> {
        let span = Span { start: name.start - 1, ..name };
        let what = if ty == Type::LABEL { "label" } else { "value" };
        let error =
            Diagnostic::error(span, format!("the {what} {} is not defined", self.parser.quote_span(span)));
        let name = String::from_utf8_lossy(self.parser.text(name));
        let error = match self.parser.snippet {
            Some(_) => error.help(format!("a variable of the rule is written `?{name}`")),
            None => error,
        };
        error.did_you_mean(&name, self.named.keys().filter_map(|name| str::from_utf8(name).ok())).into()
    }

    /// Creates a wildcard hole for a type that a pattern omits.
    pub fn create_wildcard_type(&mut self) -> Type {
        let hole = HoleData { kind: HoleKind::Wildcard, span: Span::default(), is_variadic: false, ty: None };
        Type::new(TypeKind::Hole(self.parser.holes.push(hole)))
    }
}
