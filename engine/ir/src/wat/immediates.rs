//! Parses one instruction: an opcode and its immediates.

use cranelift_entity::EntityRef;

use super::items::{Items, Space};
use super::lexer::{Kind, Lexer, ParseResult, Token};
use super::literals::{parse_identifier, parse_number, parse_unsigned};
use super::opcodes::{self, Form};
use super::parser::{Parser, Source};
use super::types::{TypeUse, format_signature, format_type, parse_value_type};
use crate::{
    Attr, AttrValue, Const, Diagnostic, Effects, Hole, HoleData, Inst, InstData, Local, Slot, Snippet,
    SnippetKind, Sym, Type, TypeKind, Value, sym,
};

/// The clause keywords of a `try_table`, and whether each takes a tag. In the operand list, a
/// clause is its keyword as a `Value::Word`, an optional tag, and a label.
pub(super) const TABLE_CLAUSES: [(&str, bool); 4] =
    [("catch", true), ("catch_ref", true), ("catch_all", false), ("catch_all_ref", false)];

impl<'a> Parser<'a> {
    /// Parses the instruction that starts with `token`. Also returns the label name that it
    /// declares, if any.
    pub fn parse_instruction(
        &mut self,
        inst: Inst,
        token: Token<'a>,
    ) -> ParseResult<(InstData, Option<Sym>)> {
        let (mut data, form) = self.parse_opcode(inst, token)?;
        let mut label = None;
        match form {
            Form::Opener => label = self.parse_opener(inst, &mut data)?,
            Form::Bare | Form::Clause | Form::End => data.operands.extend(self.parse_variadic_hole()?),
            Form::Catch => data.operands.push(self.parse_item_reference(Space::Tag)?.0),
            Form::Label | Form::Delegate => data.operands.push(self.parse_label()?),
            Form::Labels => {
                data.operands.push(self.parse_label()?);
                while self.lexer.peek()?.is_index() || self.is_hole_next()? {
                    data.operands.push(self.parse_label()?);
                }
            }
            Form::LabelAndTypes => data.operands.extend([
                self.parse_label()?,
                self.parse_reference_type()?,
                self.parse_reference_type()?,
            ]),
            Form::Local => data.operands.push(self.parse_local()?),
            Form::Item(space) => {
                let (item, ty) = self.parse_item_reference(space)?;
                data.operands.push(item);
                if data.is(Effects::CALL) {
                    data.aux = ty;
                }
            }
            Form::Indirect => self.parse_indirect_call(&mut data)?,
            Form::Number(ty) => data.operands.push(match self.parse_hole(Some(ty))? {
                Some(hole) => hole,
                None => Value::Const(parse_number(ty, &self.lexer.next()?)?),
            }),
            Form::Access | Form::Indices => {
                self.parse_indices(&mut data)?;
                self.parse_memarg(&mut data)?;
                self.parse_indices(&mut data)?;
                if let (Source::Function(items), true) = (self.source, data.is(Effects::CALL)) {
                    data.aux = get_call_ref_signature(items, &data.operands).unwrap_or(Type::VOID);
                }
            }
            Form::Reference => data.operands.push(self.parse_reference_type()?),
            Form::Select => {
                let type_use = TypeUse::parse(&mut self.lexer)?;
                let (params, results) = type_use.inline_type().signature();
                let word = type_use
                    .has_inline()
                    .then(|| Value::Word(Sym::new(format_signature(params, results).trim_start())));
                data.operands.extend(word.into_iter().chain(self.parse_variadic_hole()?));
            }
            Form::Vector => self.parse_vector_constant(&mut data)?,
        }
        if matches!(self.source, Source::Snippet(SnippetKind::Pattern)) && data.aux == Type::VOID {
            data.aux = Type::new(TypeKind::Hole(self.out.add_wildcard()));
        }
        Ok((data, label))
    }

    fn parse_opcode(&mut self, inst: Inst, token: Token) -> ParseResult<(InstData, Form)> {
        if let Some(opcode) = opcodes::find_by_name(token.text) {
            return Ok((InstData { effects: opcode.effects, ..InstData::new(opcode.name) }, opcode.form));
        }
        let name = match self.source {
            _ if token.kind == Kind::Hole => {
                let hole = push_hole(&mut self.out, self.lexer.text, token.start(), None)?;
                self.out.opcodes.push((inst, hole));
                Sym::EMPTY
            }
            _ if !token.text[0].is_ascii_lowercase() => {
                return Err(token.create_unexpected_error("an instruction"));
            }
            Source::Function(_) => Sym::from_bytes(token.text),
            Source::Snippet(_) => {
                let name = token.to_str_lossy();
                return Err(Diagnostic::error(token.span, format!("unknown opcode `{name}`"))
                    .did_you_mean(&name, opcodes::opcode_names()));
            }
        };
        Ok((InstData { effects: Effects::ANYTHING, ..InstData::new(name) }, Form::Indices))
    }

    fn parse_opener(&mut self, inst: Inst, data: &mut InstData) -> ParseResult<Option<Sym>> {
        let id = self.lexer.eat_identifier()?;
        data.name = self.to_name(id)?;
        if id.is_none()
            && let Some(Value::Hole(hole)) = self.parse_hole(None)?
            && !self.out.holes[hole].is_variadic
        {
            self.out.results.push((inst, hole));
        }
        self.parse_signature(data)?;
        while data.opcode == sym!("try_table") && self.parse_table_clause(data)? {}
        if data.opcode == sym!("try_table") {
            data.operands.extend(self.parse_variadic_hole()?);
        }
        id.map(|id| parse_identifier(&id)).transpose()
    }

    fn parse_table_clause(&mut self, data: &mut InstData) -> ParseResult<bool> {
        for (keyword, has_tag) in TABLE_CLAUSES {
            if self.lexer.eat_open(keyword)?.is_some() {
                data.operands.push(Value::Word(Sym::new(keyword)));
                if has_tag {
                    data.operands.push(self.parse_item_reference(Space::Tag)?.0);
                }
                data.operands.push(self.parse_label()?);
                data.trailing =
                    if let Source::Function(_) = self.source { data.operands.len() as u32 } else { 0 };
                return self.lexer.expect_close().map(|_| true);
            }
        }
        Ok(false)
    }

    /// Parses a type use into `aux`, unless a pattern omits it. A `(type ...)` is kept as the
    /// attribute `type`.
    fn parse_signature(&mut self, data: &mut InstData) -> ParseResult<()> {
        let out = &mut self.out;
        let text = self.lexer.text;
        let start = self.lexer.offset;
        let type_use = TypeUse::parse_with_holes(&mut self.lexer, &mut |token| {
            push_hole(out, text, token.start(), None)
                .map_or(Type::VOID, |hole| Type::new(TypeKind::Hole(hole)))
        })?;
        if let Some(name) = type_use.params.iter().find_map(|&(name, _)| name) {
            return Err(Diagnostic::error(name.span, "only a function's parameters can have names"));
        }
        data.aux = match (self.source, type_use.index) {
            (Source::Function(items), _) => items.resolve_signature(&type_use)?,
            (Source::Snippet(_), Some(index)) => {
                return Err(Diagnostic::error(
                    index.span,
                    "write the signature inline, as `(param ...)` and `(result ...)`",
                ));
            }
            (Source::Snippet(SnippetKind::Pattern), None) if self.lexer.offset == start => Type::VOID,
            (Source::Snippet(_), None) => type_use.inline_type(),
        };
        if let Some(index) = type_use.index {
            data.attrs = data.attrs.with(Attr {
                slot: Slot::Whole,
                key: sym!("type"),
                value: AttrValue::Word(Sym::from_bytes(index.text)),
            });
        }
        Ok(())
    }

    fn parse_indirect_call(&mut self, data: &mut InstData) -> ParseResult<()> {
        let table = self.lexer.next_if(|token| token.is_index())?;
        data.operands
            .extend(table.map(|table| Value::Word(Sym::from_bytes(table.text))).or(self.parse_hole(None)?));
        let table = match (self.source, table) {
            (Source::Function(items), Some(table)) => {
                data.trailing = 1;
                Some(items.resolve_item(Space::Table, &table)?)
            }
            (Source::Function(items), None) => items[Space::Table].first(),
            (Source::Snippet(_), _) => None,
        };
        self.parse_signature(data)?;
        if data.aux != Type::VOID {
            let index =
                if table.is_some_and(|table| table.attrs.has(sym!("i64"))) { Type::I64 } else { Type::I32 };
            data.aux = with_last_param(data.aux, index);
        }
        Ok(())
    }

    fn parse_label(&mut self) -> ParseResult<Value> {
        if let Some(hole) = self.parse_hole(None)? {
            return Ok(hole);
        }
        let token = self.parse_index("a label")?;
        let found = match parse_unsigned(token.text).and_then(|depth| usize::try_from(depth).ok()) {
            Some(depth) if depth == self.labels.len() && matches!(self.source, Source::Function(_)) => {
                return Ok(Value::Block(self.out.code.layout[0]));
            }
            Some(depth) => self.labels.iter().nth_back(depth).map(|&(opener, _)| opener),
            None => {
                self.named_labels.get(&parse_identifier(&token)?).and_then(|openers| openers.last().copied())
            }
        };
        found.map(Value::Inst).ok_or_else(|| {
            let names = self.labels.iter().filter_map(|&(_, name)| name);
            self.create_unknown_error(
                "label",
                &token,
                names,
                "a label outside this code must be a hole, such as `?label`",
            )
        })
    }

    fn parse_local(&mut self) -> ParseResult<Value> {
        if let Some(hole) = self.parse_hole(None)? {
            return Ok(hole);
        }
        let token = self.parse_index("a local")?;
        let found = match parse_unsigned(token.text) {
            Some(index) => (index < self.out.code.locals.len() as u64).then(|| Local::new(index as usize)),
            None => self.locals.get(&parse_identifier(&token)?).copied(),
        };
        found.map(Value::Local).ok_or_else(|| {
            let names = self.locals.keys().copied();
            self.create_unknown_error(
                "local",
                &token,
                names,
                "write a hole such as `?x`, or begin with `(local $x i32)`",
            )
        })
    }

    /// Creates the error for an unresolved `token`. In a snippet, `advice` is its help text if none
    /// of `names` is similar.
    fn create_unknown_error(
        &self,
        description: &str,
        token: &Token,
        names: impl Iterator<Item = Sym>,
        advice: &str,
    ) -> Diagnostic {
        let error = token.create_unknown_error(description, names);
        if error.help.is_none() && matches!(self.source, Source::Snippet(_)) {
            error.help(advice)
        } else {
            error
        }
    }

    /// Parses a reference to a function, global or tag, and returns it with its type if that is
    /// known.
    fn parse_item_reference(&mut self, space: Space) -> ParseResult<(Value, Type)> {
        if let Some(hole) = self.parse_hole(None)? {
            return Ok((hole, Type::VOID));
        }
        let token = self.parse_index(&format!("a {}", space.display_name()))?;
        let (name, ty) = match (self.source, parse_unsigned(token.text)) {
            (Source::Function(items), _) => match items.resolve_item(space, &token) {
                Ok(item) => (item.name, item.ty),
                Err(error) => {
                    let added =
                        token.is_identifier().then(|| self.added?.symbol(parse_identifier(&token).ok()?));
                    let added = added.flatten().filter(|symbol| symbol.kind == space.symbol_kind());
                    added.map(|symbol| (symbol.name, symbol.ty)).ok_or(error)?
                }
            },
            (Source::Snippet(_), Some(index)) => (space.create_indexed_name(index), Type::VOID),
            (Source::Snippet(_), None) => (parse_identifier(&token)?, Type::VOID),
        };
        Ok((Value::Const(Const::global(name)), ty))
    }

    fn parse_index(&mut self, description: &str) -> ParseResult<Token<'a>> {
        let token = self.lexer.next()?;
        if token.is_identifier() || parse_unsigned(token.text).is_some() {
            Ok(token)
        } else {
            Err(token.create_unexpected_error(description))
        }
    }

    fn parse_indices(&mut self, data: &mut InstData) -> ParseResult<()> {
        loop {
            if let Some(index) = self.lexer.next_if(|token| token.is_index())? {
                data.operands.push(Value::Word(Sym::from_bytes(index.text)));
            } else if let Some(hole) = self.parse_hole(None)? {
                data.operands.push(hole);
            } else {
                return Ok(());
            }
        }
    }

    /// Parses `offset=` and `align=` as attributes, so that patterns can omit them.
    fn parse_memarg(&mut self, data: &mut InstData) -> ParseResult<()> {
        for (prefix, key) in [("offset=", sym!("offset")), ("align=", sym!("align"))] {
            let Some(token) = self.lexer.next_if(|token| token.text.starts_with(prefix.as_bytes()))? else {
                continue;
            };
            let mut after = Lexer { offset: token.start() + prefix.len(), ..self.lexer };
            let value = match parse_unsigned(&token.text[prefix.len()..]) {
                Some(value) => AttrValue::Int(value),
                None if token.text.len() > prefix.len()
                    && let Some(hole) = after.next_if(|token| token.kind == Kind::Hole)? =>
                {
                    self.lexer = after;
                    AttrValue::Hole(push_hole(&mut self.out, after.text, hole.start(), Some(Type::I64))?)
                }
                None => return Err(token.create_unexpected_error(&format!("a number after `{prefix}`"))),
            };
            data.attrs = data.attrs.with(Attr { slot: Slot::Whole, key, value });
        }
        Ok(())
    }

    fn parse_reference_type(&mut self) -> ParseResult<Value> {
        if let Some(hole) = self.parse_hole(None)? {
            return Ok(hole);
        }
        Ok(Value::Word(match self.lexer.next_if(|token| token.kind == Kind::Atom)? {
            Some(token) => Sym::from_bytes(token.text),
            None => Sym::new(&format_type(parse_value_type(&mut self.lexer)?)),
        }))
    }

    /// Parses the shape and lanes of a `v128.const` into one operand.
    fn parse_vector_constant(&mut self, data: &mut InstData) -> ParseResult<()> {
        if let Some(hole) = self.parse_hole(None)? {
            data.operands.push(hole);
            return Ok(());
        }
        let shape = self.lexer.next()?;
        let lanes = shape
            .text
            .rsplit(|&byte| byte == b'x')
            .next()
            .and_then(parse_unsigned)
            .filter(|lanes| (2..=16).contains(lanes));
        let mut word = shape.to_str_lossy().into_owned();
        for _ in 0..lanes.ok_or_else(|| shape.create_unexpected_error("a shape such as `i32x4`"))? {
            word = word + " " + &self.lexer.expect(Kind::Atom, "a number")?.to_str_lossy();
        }
        data.operands.push(Value::Word(Sym::new(&word)));
        Ok(())
    }

    /// Whether an operand hole is next. A hole on a later line is the next instruction's opcode.
    fn is_hole_next(&self) -> ParseResult<bool> {
        if !self.lexer.has_holes {
            return Ok(false);
        }
        let token = self.lexer.peek()?;
        Ok(token.kind == Kind::Hole && !self.lexer.text[self.lexer.offset..token.start()].contains(&b'\n'))
    }

    fn parse_hole(&mut self, ty: Option<Type>) -> ParseResult<Option<Value>> {
        if !self.is_hole_next()? {
            return Ok(None);
        }
        let start = self.lexer.next()?.start();
        Ok(Some(Value::Hole(push_hole(&mut self.out, self.lexer.text, start, ty)?)))
    }

    /// Parses a variadic hole, which may follow any opcode.
    fn parse_variadic_hole(&mut self) -> ParseResult<Option<Value>> {
        if self.is_hole_next()? && self.lexer.peek()?.text.ends_with(b"...") {
            self.parse_hole(None)
        } else {
            Ok(None)
        }
    }
}

fn push_hole(snippet: &mut Snippet, text: &[u8], start: usize, ty: Option<Type>) -> ParseResult<Hole> {
    let (hole, _) = HoleData::scan(text, start)?.expect("the lexer found a hole here");
    Ok(snippet.holes.push(HoleData { ty, ..hole }))
}

fn with_last_param(signature: Type, last: Type) -> Type {
    let (params, results) = signature.signature();
    Type::function(&[params, &[last]].concat(), results, false)
}

/// Returns the stack signature of a `call_ref` with these `operands`.
pub(super) fn get_call_ref_signature(items: &Items, operands: &[Value]) -> Option<Type> {
    let [Value::Word(index)] = operands else { return None };
    let signature =
        items.resolve_item(Space::Type, &Lexer::new(index.as_str().as_bytes()).peek().ok()?).ok()?.ty;
    Some(with_last_param(signature, Type::new(TypeKind::Other(Sym::new(&format!("(ref null {index})"))))))
}
