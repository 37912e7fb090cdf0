//! Instructions and operands: the syntax that functions and snippets share.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::names::{is_name_byte, unquote_name};
use super::opcodes;
use super::register_classes::{get_physical_register_type, parse_register_class};
use crate::{
    Attr, AttrValue, Attrs, Block, Const, Diagnostic, Effects, Hole, HoleData, InstData, Local, LocalData,
    Name, Slot, Snippet, SnippetKind, Span, Sym, Type, Value, sym,
};

pub(super) type ParseResult<T> = Result<T, Diagnostic>;

const REGISTER_FLAGS: [&str; 8] =
    ["dead", "killed", "undef", "renamable", "internal", "early-clobber", "debug-use", "def"];

/// The keywords that can follow the main operands, before the debug location.
const TRAILING_KEYWORDS: [&str; 10] = [
    "implicit",
    "implicit-def",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "debug-instr-number",
    "deactivation-symbol",
];

pub(super) struct Parser<'a> {
    /// In a function, this ends with the current line.
    pub text: &'a [u8],
    pub offset: usize,
    /// `None` when parsing a function, which has no holes.
    pub snippet: Option<SnippetKind>,
    pub out: Snippet,
    registers: FxHashMap<&'a [u8], Local>,
    pub blocks: FxHashMap<&'a [u8], Block>,
    /// The span of the first occurrence of each register.
    pub register_spans: Vec<Span>,
    /// The span of the first occurrence of each block.
    pub block_spans: Vec<(Block, Span)>,
    attrs: SmallVec<[Attr; 4]>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], out: Snippet, snippet: Option<SnippetKind>) -> Parser<'a> {
        Parser {
            text,
            offset: 0,
            snippet,
            out,
            registers: FxHashMap::default(),
            blocks: FxHashMap::default(),
            register_spans: Vec::new(),
            block_spans: Vec::new(),
            attrs: SmallVec::new(),
        }
    }

    /// Parses an instruction up to the end of the line or a comment. Also returns its opcode hole,
    /// if any.
    pub fn parse_instruction(&mut self) -> ParseResult<(InstData, Option<Hole>)> {
        let start = self.offset;
        let mut data = InstData::new(Sym::EMPTY);
        self.attrs.clear();
        if self.starts_with_defs()? {
            loop {
                self.parse_register_flags(data.operands.len());
                let def = match self.parse_hole(None)? {
                    Some(hole) => Value::Hole(hole),
                    None if matches!(self.peek(), b'%' | b'$') => self.parse_register()?,
                    None => return Err(self.create_expected_error("a register")),
                };
                data.operands.push(def);
                if !self.eat(b',') {
                    break;
                }
            }
            self.expect(b'=')?;
            data.defs = u16::try_from(data.operands.len()).map_err(|_| {
                Diagnostic::error(Span::new(start, self.offset), "too many registers are defined")
            })?;
        }
        let hole = self.parse_opcode(&mut data)?;
        self.parse_operands(&mut data)?;
        data.attrs = Attrs::new(&self.attrs);
        data.span = Span::new(start, start + self.text[start..self.offset].trim_ascii_end().len());
        if !self.at_line_end() {
            return Err(self.create_expected_error("`,` or the end of the line"));
        }
        Ok((data, hole))
    }

    fn starts_with_defs(&mut self) -> ParseResult<bool> {
        if self.snippet.is_some()
            && let Some((_, end)) = HoleData::scan(self.text, self.offset)?
        {
            return Ok(matches!(self.text[end..].trim_ascii_start(), [b',' | b'=' | b':', ..]));
        }
        Ok(match self.peek() {
            b'%' | b'$' => true,
            b'a'..=b'z' => contains_word(&REGISTER_FLAGS, self.peek_name()),
            _ => false,
        })
    }

    /// Parses the opcode and the flags before it.
    fn parse_opcode(&mut self, data: &mut InstData) -> ParseResult<Option<Hole>> {
        loop {
            if let Some(hole) = self.parse_hole(None)? {
                return Ok(Some(hole));
            }
            if !self.peek().is_ascii_alphabetic() {
                return Err(self.create_expected_error("an opcode"));
            }
            let (name, span) = self.take_name();
            if let Some(opcode) = opcodes::find_by_name(name) {
                data.opcode = opcode.name;
                data.effects = opcode.effects;
                return Ok(None);
            }
            let is_flag = name.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-');
            if is_flag
                && (self.peek().is_ascii_alphabetic() || self.peek() == b'?')
                && !contains_word(&TRAILING_KEYWORDS, self.peek_name())
            {
                self.attrs.push(Attr::flag(Sym::from_bytes(name)));
            } else if self.snippet.is_some() {
                let name = String::from_utf8_lossy(name);
                return Err(Diagnostic::error(span, format!("unknown opcode `{name}`"))
                    .did_you_mean(&name, opcodes::opcode_names()));
            } else {
                data.opcode = Sym::from_bytes(name);
                data.effects = if name.starts_with(b"DBG_") { Effects::DEBUG } else { Effects::ANYTHING };
                return Ok(None);
            }
        }
    }

    fn parse_operands(&mut self, data: &mut InstData) -> ParseResult<()> {
        let mut more = !self.at_line_end() && !self.rest().starts_with(b"::");
        while more {
            let keyword = if self.peek().is_ascii_lowercase() { self.peek_name() } else { b"" };
            if keyword == b"debug-location" {
                self.parse_debug_location(data)?;
            } else if data.trailing > 0 || data.location.is_some() {
                return Err(self.create_expected_error("the end of the instruction"));
            } else if !keyword.is_empty() && contains_word(&TRAILING_KEYWORDS, keyword) {
                data.operands.push(Value::Word(self.parse_trailing_operands()?));
                data.trailing = 1;
            } else {
                self.parse_register_flags(data.operands.len());
                let operand = self.parse_operand()?;
                data.operands.push(operand);
            }
            more = self.eat(b',');
        }
        if self.rest().starts_with(b"::") {
            self.offset += 2;
            self.skip_space();
            let start = self.offset;
            let mut end = self.skip_operand()?;
            while self.eat(b',') {
                end = self.skip_operand()?;
            }
            self.push_text_attribute(sym!("memory-operands"), start, end);
        }
        Ok(())
    }

    fn parse_debug_location(&mut self, data: &mut InstData) -> ParseResult<()> {
        self.take_name();
        let start = self.offset;
        let end = self.skip_operand()?;
        data.location = Some(crate::MetadataRef::from_sym(Sym::from_bytes(&self.text[start..end])));
        Ok(())
    }

    fn push_text_attribute(&mut self, key: Sym, start: usize, end: usize) {
        let value = AttrValue::Word(Sym::from_bytes(&self.text[start..end]));
        self.attrs.push(Attr { slot: Slot::Whole, key, value });
    }

    /// Parses all the implicit operands as one string.
    fn parse_trailing_operands(&mut self) -> ParseResult<Sym> {
        let start = self.offset;
        if self.snippet.is_none()
            && memchr::memchr3(b'!', b':', b';', self.rest()).is_none()
            && !self.rest().ends_with(b",")
        {
            self.offset = self.text.len();
            return Ok(Sym::from_bytes(&self.text[start..]));
        }
        loop {
            let end = self.skip_operand()?;
            let comma = self.offset;
            if !self.eat(b',') || self.rest().starts_with(b"debug-location") {
                self.offset = comma;
                return Ok(Sym::from_bytes(&self.text[start..end]));
            }
        }
    }

    fn parse_operand(&mut self) -> ParseResult<Value> {
        let implied = (self.snippet == Some(SnippetKind::Template)).then_some(Type::I64);
        if let Some(hole) = self.parse_hole(implied)? {
            return Ok(Value::Hole(hole));
        }
        let start = self.offset;
        match self.rest() {
            [b'%', b'b', b'b', b'.', next, ..] if *next != b'-' => {
                return Ok(Value::Block(self.parse_block_reference()?));
            }
            [b'%', rest @ ..] if !is_reference(rest) => return self.parse_register(),
            [b'$', ..] => return self.parse_register(),
            _ => {}
        }
        let end = self.skip_operand()?;
        let word = &self.text[start..end];
        Ok(match word {
            [b'-', b'0'..=b'9', ..] | [b'0'..=b'9', ..] => {
                Value::Const(Const::int(Type::I64, parse_immediate(word, Span::new(start, end))?))
            }
            [b'@', name @ ..] if let Some(name) = unquote_name(name) => Value::Const(Const::global(name)),
            [b'&', name @ ..] if unquote_name(name).is_some() => {
                Value::Const(Const::global(Sym::from_bytes(word)))
            }
            _ => Value::Word(Sym::from_bytes(word)),
        })
    }

    fn parse_register_flags(&mut self, operand: usize) {
        while self.peek().is_ascii_lowercase() && contains_word(&REGISTER_FLAGS, self.peek_name()) {
            let key = Sym::from_bytes(self.take_name().0);
            self.attrs.push(Attr { slot: Slot::Operand(operand as u32), key, value: AttrValue::Flag });
        }
    }

    fn parse_register(&mut self) -> ParseResult<Value> {
        let start = self.offset;
        self.offset += 1;
        let (name, name_span) = self.take_name();
        let span = Span::new(start, name_span.end as usize);
        let source_text = &self.text[span.range()];
        if name.is_empty() {
            return Err(Diagnostic::error(span, "expected the name of a register"));
        } else if source_text == b"$noreg" {
            return Ok(Value::Word(sym!("$noreg")));
        }
        let local = match self.registers.entry(source_text) {
            Entry::Occupied(existing) => *existing.get(),
            Entry::Vacant(vacant) => {
                let (name, ty) = if source_text[0] == b'$' {
                    let ty = get_physical_register_type(source_text).ok_or_else(|| {
                        let name = String::from_utf8_lossy(source_text);
                        Diagnostic::error(span, format!("WebAssembly has no register `{name}`"))
                            .did_you_mean(&name, ["$sp32", "$sp64", "$fp32", "$fp64", "$noreg"])
                    })?;
                    (Name::Hint(Sym::from_bytes(source_text)), ty)
                } else if self.snippet.is_some() {
                    (Name::Hint(Sym::from_bytes(name)), Type::VOID)
                } else {
                    (Name::Source(name_span), Type::VOID)
                };
                self.register_spans.push(span);
                *vacant.insert(self.out.code.locals.push(LocalData { name, ty, attrs: Attrs::EMPTY }))
            }
        };
        if let Some((class, class_span)) = self.parse_class_suffix()? {
            let existing = std::mem::replace(&mut self.out.code.locals[local].ty, class);
            if existing != Type::VOID && existing != class {
                let message = format!("`{}` already has another class", String::from_utf8_lossy(source_text));
                return Err(Diagnostic::error(class_span, message)
                    .label(self.register_spans[local.as_u32() as usize], "first used here"));
            }
        }
        if self.rest().starts_with(b"(tied-def") {
            self.skip_operand()?;
        }
        Ok(Value::Local(local))
    }

    fn parse_class_suffix(&mut self) -> ParseResult<Option<(Type, Span)>> {
        if !matches!(self.rest(), [b':', next, ..] if is_name_byte(*next)) {
            return Ok(None);
        }
        self.offset += 1;
        let (name, span) = self.take_name();
        Ok(Some((parse_register_class(name, span)?, span)))
    }

    pub fn parse_hole(&mut self, implied: Option<Type>) -> ParseResult<Option<Hole>> {
        if self.snippet.is_none() {
            return Ok(None);
        }
        let Some((mut hole, end)) = HoleData::scan(self.text, self.offset)? else { return Ok(None) };
        self.offset = end;
        hole.ty = self.parse_class_suffix()?.map(|(class, _)| class).or(implied);
        self.skip_space();
        Ok(Some(self.out.holes.push(hole)))
    }
}

/// Whether `name`, which follows a `%`, denotes something other than a register.
fn is_reference(name: &[u8]) -> bool {
    const KINDS: [&str; 8] =
        ["bb.", "stack.", "fixed-stack.", "const.", "jump-table.", "ir.", "ir-block.", "subreg."];
    name.first().is_some_and(u8::is_ascii_lowercase)
        && KINDS.iter().any(|kind| name.starts_with(kind.as_bytes()))
}

fn contains_word(words: &[&str], name: &[u8]) -> bool {
    words.iter().any(|word| word.as_bytes() == name)
}

fn parse_immediate(word: &[u8], span: Span) -> ParseResult<i128> {
    let digits = word.split(|&byte| byte == b'/').next().unwrap_or(word).trim_ascii_end();
    let value = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i128>().ok());
    value.filter(|value| (i64::MIN.into()..=u64::MAX.into()).contains(value)).ok_or_else(|| {
        Diagnostic::error(
            span,
            format!("`{}` is not a 64-bit decimal integer", String::from_utf8_lossy(word)),
        )
    })
}
