//! Splits a module into fields, and parses only the parts that other fields and bodies depend on.

use super::implicit::{collect_implicit_types, may_reference_implicit_type};
use super::items::{Item, Items, Space};
use super::lexer::{Kind, Lexer, ParseResult, Token};
use super::literals::{parse_identifier, parse_number, parse_string};
use super::opcodes::{self, Form};
use super::types::{TypeUse, format_type, parse_value_type};
use crate::{Attr, AttrValue, Diagnostic, Slot, Span, Sym, Type, TypeKind, sym};

const FIELDS: [&str; 12] =
    ["type", "rec", "import", "func", "table", "memory", "global", "tag", "export", "start", "elem", "data"];

/// The source locations of a module's fields.
#[derive(Default)]
pub(super) struct ModuleSpans {
    /// The head of each item, such as `(func $f`, by space and index.
    pub items: [Vec<Span>; Space::ALL.len()],
    /// The whole field of each function, global and tag, by space and index.
    pub fields: [Vec<Span>; Space::SYMBOLS.len()],
    pub type_fields: Vec<Span>,
    pub imports: Vec<Span>,
    pub exports: Vec<Span>,
    pub start: Option<Span>,
    /// Each function that has a body.
    pub functions: Vec<FunctionSpan>,
    /// The start of the first field that no import may follow.
    pub first_definition: Option<usize>,
    /// The insertion offset for new fields.
    pub end: usize,
    /// The indentation of the last field that starts a line.
    pub indent: Span,
}

#[derive(Clone, Copy)]
pub(super) struct FunctionSpan {
    pub index: usize,
    pub span: Span,
    /// The offset after its signature.
    pub code_start: usize,
}

pub(super) struct Fields<'a> {
    lexer: Lexer<'a>,
    pub items: Items,
    pub spans: ModuleSpans,
    /// The unresolved type uses, since a type may be defined after its use.
    signatures: Vec<(Space, usize, TypeUse<'a>)>,
    exports: Vec<(Space, Token<'a>, Sym)>,
    /// The signatures of the explicit types that an inline signature can resolve to.
    reusable: Vec<Type>,
}

impl<'a> Fields<'a> {
    pub fn parse_module(text: &'a [u8]) -> ParseResult<Fields<'a>> {
        let mut fields = Fields::new(text);
        let module = fields.lexer.eat_open("module")?;
        if module.is_some() {
            fields.lexer.eat_identifier()?;
        }
        fields.spans.end = fields.lexer.offset;
        while fields.lexer.peek()?.kind == Kind::Open {
            fields.parse_field()?;
        }
        match (module, fields.lexer.next()?) {
            (Some(open), Token { kind: Kind::End, .. }) => fields.lexer.finish_group(open)?,
            (Some(_), Token { kind: Kind::Close, .. }) => {
                fields.lexer.expect(Kind::End, "nothing after the module")?;
            }
            (None, Token { kind: Kind::End, .. }) => {}
            (_, token) => return Err(token.create_unexpected_error("a field such as `(func ...)`")),
        }
        if may_reference_implicit_type(text, fields.items[Space::Type].len()) {
            fields.list_implicit_types()?;
        }
        fields.resolve_signatures()?;
        for (space, index, name) in std::mem::take(&mut fields.exports) {
            let index = fields.items.resolve_index(space, &index)?;
            record_export(&mut fields.items[space][index as usize], name);
        }
        fields.items.assign_symbol_names();
        Ok(fields)
    }

    /// Parses a single field, which may reference undefined items.
    pub fn parse_declaration(text: &'a [u8]) -> ParseResult<Fields<'a>> {
        let mut fields = Fields::new(text);
        fields.parse_field()?;
        fields.lexer.expect(Kind::End, "only one field")?;
        for (space, index, type_use) in std::mem::take(&mut fields.signatures) {
            if let Some(index) = type_use.index
                && !type_use.has_inline()
            {
                return Err(Diagnostic::error(
                    index.span,
                    "a declaration must list its parameters and results inline",
                ));
            }
            fields.items[space][index].ty = type_use.inline_type();
        }
        Ok(fields)
    }

    fn new(text: &'a [u8]) -> Fields<'a> {
        Fields {
            lexer: Lexer::new(text),
            items: Items::default(),
            spans: ModuleSpans::default(),
            signatures: Vec::new(),
            exports: Vec::new(),
            reusable: Vec::new(),
        }
    }

    fn list_implicit_types(&mut self) -> ParseResult<()> {
        for ty in collect_implicit_types(self.lexer.text, &self.items, &self.reusable)? {
            self.add_item(Space::Type, Item { ty, ..Item::new(None) }, Span::default())?;
            self.items.type_fields.push(format!("(type {})", format_type(ty)));
            self.items.implicit_type_count += 1;
        }
        Ok(())
    }

    fn resolve_signatures(&mut self) -> ParseResult<()> {
        for (space, index, type_use) in std::mem::take(&mut self.signatures) {
            self.items[space][index].ty = self.items.resolve_signature(&type_use)?;
        }
        Ok(())
    }

    fn parse_field(&mut self) -> ParseResult<()> {
        let open = self.lexer.expect(Kind::Open, "a field such as `(global ...)`")?.start();
        let keyword = self.lexer.next()?;
        let head = Span::new(open, keyword.span.end as usize);
        let mut whole = self.lexer;
        whole.finish_group(open)?;
        let span = Span::new(open, whole.offset);
        match keyword.text {
            b"type" => {
                let reusable = self.parse_type_definition(open)?;
                self.reusable.extend(reusable);
                self.record_type_field(head, span);
            }
            b"rec" => {
                let mut members = Vec::new();
                while let Some(open) = self.lexer.eat_open("type")? {
                    members.push(self.parse_type_definition(open)?);
                }
                if let [only] = members[..] {
                    self.reusable.extend(only);
                }
                self.record_type_field(head, span);
            }
            b"import" => {
                let import = self.parse_import_name(open)?;
                let open =
                    self.lexer.expect(Kind::Open, "an import descriptor such as `(func ...)`")?.start();
                let space = self.parse_external_space()?;
                self.parse_item(space, open, Some(import), span)?;
            }
            b"export" => {
                let name = self.parse_export_name(open)?;
                self.lexer.expect(Kind::Open, "an export descriptor such as `(func $f)`")?;
                let space = self.parse_external_space()?;
                self.exports.push((space, self.lexer.expect(Kind::Atom, "a name or a number")?, name));
            }
            b"start" => self.spans.start = Some(span),
            _ if let Some(space) = Space::from_keyword(keyword.text) => {
                self.parse_item(space, open, None, span)?
            }
            _ => {
                return Err(keyword
                    .create_unexpected_error("a field such as `func`")
                    .did_you_mean(&keyword.to_str_lossy(), FIELDS));
            }
        }
        self.lexer = whole;
        self.spans.end = whole.offset;
        let indent = self.lexer.text[..open].iter().rev().take_while(|byte| b" \t".contains(byte)).count();
        if self.lexer.text[..open - indent].ends_with(b"\n") {
            self.spans.indent = Span::new(open - indent, open);
        }
        Ok(())
    }

    fn record_type_field(&mut self, head: Span, whole: Span) {
        self.spans.type_fields.push(head);
        self.items.type_fields.push(String::from_utf8_lossy(&self.lexer.text[whole.range()]).into_owned());
    }

    fn parse_external_space(&mut self) -> ParseResult<Space> {
        let keyword = self.lexer.next()?;
        let space = Space::from_keyword(keyword.text)
            .filter(|space| !matches!(space, Space::Type | Space::Elem | Space::Data));
        space.ok_or_else(|| keyword.create_unexpected_error("`func`, `global`, `tag`, `table` or `memory`"))
    }

    /// Parses the two names of an import, and returns the attribute `import` with the value
    /// `module.name`.
    fn parse_import_name(&mut self, open: usize) -> ParseResult<Attr> {
        let module = parse_string(&self.lexer.expect(Kind::String, "the name of a module, in quotes")?)?;
        let name = parse_string(&self.lexer.expect(Kind::String, "a name in quotes")?)?;
        self.spans.imports.push(Span::new(open, self.lexer.offset));
        Ok(Attr {
            slot: Slot::Whole,
            key: sym!("import"),
            value: AttrValue::Word(Sym::new(&format!("{module}.{name}"))),
        })
    }

    fn parse_export_name(&mut self, open: usize) -> ParseResult<Sym> {
        let name = parse_string(&self.lexer.expect(Kind::String, "a name in quotes")?)?;
        self.spans.exports.push(Span::new(open, self.lexer.offset));
        Ok(name)
    }

    fn parse_head(&mut self, open: usize) -> ParseResult<(Item, Span)> {
        let id = self.lexer.eat_identifier()?.map(|id| parse_identifier(&id)).transpose()?;
        Ok((Item::new(id), Span::new(open, self.lexer.offset)))
    }

    /// Parses a type definition. Returns its signature if it is a final function type without a
    /// supertype.
    fn parse_type_definition(&mut self, open: usize) -> ParseResult<Option<Type>> {
        let (mut item, head) = self.parse_head(open)?;
        let mut inside = self.lexer;
        let mut is_plain = true;
        if inside.eat_open("sub")?.is_some() {
            is_plain = inside.next_if(|token| token.text == b"final")?.is_some();
            while inside.next_if(|token| token.kind == Kind::Atom)?.is_some() {
                is_plain = false;
            }
        }
        if inside.eat_open("func")?.is_some() {
            item.ty = TypeUse::parse(&mut inside)?.inline_type();
        }
        self.lexer.finish_group(open)?;
        let reusable = Some(item.ty).filter(|&ty| is_plain && ty != Type::VOID);
        self.add_item(Space::Type, item, head).map(|()| reusable)
    }

    fn parse_item(
        &mut self,
        space: Space,
        open: usize,
        mut import: Option<Attr>,
        span: Span,
    ) -> ParseResult<()> {
        let (mut item, head) = self.parse_head(open)?;
        while let Some(open) = self.lexer.eat_open("export")? {
            record_export(&mut item, self.parse_export_name(open)?);
            self.lexer.expect_close()?;
        }
        if let Some(open) = self.lexer.eat_open("import")? {
            import = Some(self.parse_import_name(open)?);
            self.lexer.expect_close()?;
        }
        match (import, self.spans.first_definition) {
            (Some(_), Some(definition)) => {
                let error = Diagnostic::error(head, "imports must come before all definitions");
                return Err(error.label(Span::new(definition, definition + 1), "the first definition"));
            }
            (Some(import), None) => item.attrs = item.attrs.with(import),
            (None, None) if !matches!(space, Space::Elem | Space::Data) => {
                self.spans.first_definition = Some(open)
            }
            (None, _) => {}
        }
        let index = self.items[space].len();
        match space {
            Space::Func | Space::Tag => {
                let type_use = TypeUse::parse(&mut self.lexer)?;
                item.type_index = type_use.index.map(|index| Sym::from_bytes(index.text));
                self.signatures.push((space, index, type_use));
                if space == Space::Func && import.is_none() {
                    self.spans.functions.push(FunctionSpan { index, span, code_start: self.lexer.offset });
                }
            }
            Space::Global => self.parse_global(&mut item)?,
            Space::Table | Space::Memory | Space::Elem => self.parse_storage_type(&mut item, space, head)?,
            Space::Type | Space::Data => {}
        }
        if let Some(fields) = self.spans.fields.get_mut(space as usize) {
            fields.push(span);
        }
        self.add_item(space, item, head)
    }

    fn parse_global(&mut self, item: &mut Item) -> ParseResult<()> {
        let is_mutable = self.lexer.eat_open("mut")?.is_some();
        item.ty = parse_value_type(&mut self.lexer)?;
        item.attrs = item.attrs.with(Attr::flag(if is_mutable { sym!("mut") } else { sym!("constant") }));
        if is_mutable {
            self.lexer.expect_close()?;
        }
        self.lexer.next_if(|token| token.kind == Kind::Open)?;
        if let Some(Form::Number(ty)) =
            opcodes::find_by_name(self.lexer.next()?.text).map(|opcode| opcode.form)
        {
            let value = parse_number(ty, &self.lexer.next()?)?;
            item.value = (self.lexer.next()?.kind == Kind::Close && self.lexer.peek()?.kind != Kind::Atom)
                .then_some(value);
        }
        Ok(())
    }

    /// Parses the index type and element type of a table, memory or element segment.
    fn parse_storage_type(&mut self, item: &mut Item, space: Space, head: Span) -> ParseResult<()> {
        item.ty = Type::new(TypeKind::Other(sym!("(ref func)")));
        loop {
            let mut ahead = self.lexer;
            let token = ahead.next()?;
            let keyword = if token.kind == Kind::Open { ahead.peek()?.text } else { token.text };
            match keyword {
                _ if matches!(token.kind, Kind::Close | Kind::End) => return Ok(()),
                b"i64" | b"shared" => item.attrs = item.attrs.with(Attr::flag(Sym::from_bytes(keyword))),
                b"elem" | b"data" => {
                    let inline = Item { ty: item.ty, ..Item::new(None) };
                    self.add_item(
                        if space == Space::Table { Space::Elem } else { Space::Data },
                        inline,
                        head,
                    )?;
                }
                _ if keyword.ends_with(b"ref") && !token.is_identifier() => {
                    item.ty = parse_value_type(&mut self.lexer.clone())?
                }
                _ => {}
            }
            if token.kind == Kind::Open {
                ahead.finish_group(token.start())?;
            }
            self.lexer = ahead;
        }
    }

    fn add_item(&mut self, space: Space, item: Item, head: Span) -> ParseResult<()> {
        let id = item.id.unwrap_or(Sym::EMPTY);
        let spans = &mut self.spans.items[space as usize];
        spans.push(head);
        self.items.add_item(space, item).map_err(|first| {
            Diagnostic::error(head, format!("{} `${id}` is defined twice", space.display_name()))
                .label(spans[first as usize], "first here")
        })
    }
}

/// Sets the `export` attribute of `item` to `name`, unless an earlier export has set it.
fn record_export(item: &mut Item, name: Sym) {
    if !item.attrs.has(sym!("export")) {
        item.attrs =
            item.attrs.with(Attr { slot: Slot::Whole, key: sym!("export"), value: AttrValue::Word(name) });
    }
}
