//! A module's metadata nodes, parsed on demand.

mod generated;
mod numbering;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use bytes::Bytes;
use num_bigint::BigInt;

pub use self::generated::GeneratedId;
pub(super) use self::generated::{DebugLocation, GeneratedNode, Identity, SubprogramCloner};
pub(super) use self::numbering::{Numbering, expand_placeholders};
use super::lexer::{Kind, Lexer};
use super::read::{ParseResult, Parser};
use super::{quoting, text_search};
use crate::{Const, MetadataRef, Span, Sym, Type};

/// The numbered nodes of a module. Two are equal if their texts are.
#[derive(Default)]
pub struct Metadata {
    /// The text of each sequence of consecutive definitions.
    sections: Vec<Bytes>,
    /// Sorted by number.
    index: OnceLock<Vec<Entry>>,
    /// The `DILocation`s that have been parsed.
    locations: boxcar::Vec<DebugLocation>,
}

struct Entry {
    number: u32,
    section: u32,
    /// The offset after its `=`.
    start: u32,
    /// For a scope or a location, the cached number of its enclosing subprogram.
    subprogram: AtomicU32,
    /// For a location that has been parsed, its index in `locations`.
    location_index: AtomicU32,
}

const NOT_CACHED: u32 = u32::MAX;

/// The maximum nesting depth of scopes. It also stops at a cycle.
const MAX_DEPTH: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// Such as `DILocation`; empty for `!{...}`.
    pub kind: Sym,
    pub is_distinct: bool,
    /// Each operand with its field name, which is empty in a tuple or an expression.
    pub operands: Vec<(Sym, Operand)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Null,
    Node(MetadataRef),
    Text(Sym),
    /// A typed constant. A bare number is an `i64`, and `true` an `i1`.
    Const(Const),
    /// Any other operand, as source text: `DW_OP_deref`, `DIFlagA | DIFlagB`.
    Word(Sym),
}

/// The source position of a debug location.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePosition {
    pub file: Sym,
    /// The directory that `file` is relative to.
    pub directory: Sym,
    /// 0 if the location has no source line.
    pub line: u64,
    pub column: u64,
}

impl Node {
    pub fn get_field(&self, name: &str) -> Option<&Operand> {
        self.operands.iter().find(|(field, _)| field.as_str() == name).map(|(_, operand)| operand)
    }

    pub fn get_reference(&self, name: &str) -> Option<MetadataRef> {
        if let Operand::Node(node) = self.get_field(name)? { Some(*node) } else { None }
    }

    pub fn get_number(&self, name: &str) -> Option<u64> {
        if let Operand::Const(number) = self.get_field(name)? {
            number.to_unsigned()?.try_into().ok()
        } else {
            None
        }
    }

    pub fn get_text(&self, name: &str) -> Option<Sym> {
        if let Operand::Text(text) = self.get_field(name)? { Some(*text) } else { None }
    }

    /// Iterates over the operands that are nodes.
    pub fn references(&self) -> impl Iterator<Item = MetadataRef> {
        self.operands
            .iter()
            .filter_map(|(_, operand)| if let Operand::Node(node) = operand { Some(*node) } else { None })
    }

    /// Iterates over the operands that are constants, such as the bounds of a `!range`.
    pub fn constants(&self) -> impl Iterator<Item = Const> {
        self.operands
            .iter()
            .filter_map(|(_, operand)| if let Operand::Const(value) = operand { Some(*value) } else { None })
    }
}

impl PartialEq for Metadata {
    fn eq(&self, other: &Metadata) -> bool {
        self.sections == other.sections
    }
}

impl Metadata {
    pub(super) fn new(sections: Vec<Bytes>) -> Metadata {
        Metadata { sections, ..Metadata::default() }
    }

    /// Returns `None` if `node` is undefined or cannot be parsed.
    pub fn get_node(&self, node: MetadataRef) -> Option<Node> {
        match node {
            MetadataRef::Generated(id) => id.to_node(self),
            _ => parse_node(&mut self.create_parser(node)?).ok(),
        }
    }

    /// Returns `None` unless `node` is a `DILocation`. A numbered one is parsed once.
    pub(super) fn get_location(&self, node: MetadataRef) -> Option<DebugLocation> {
        if let MetadataRef::Generated(id) = node
            && let GeneratedNode::Location { location, .. } = id.data()
        {
            return Some(*location);
        }
        let entry = self.find_entry(node);
        let cached =
            entry.and_then(|entry| self.locations.get(entry.location_index.load(Ordering::Acquire) as usize));
        if let Some(&location) = cached {
            return Some(location);
        }
        let location = DebugLocation::from_node(node, &self.get_node(node)?)?;
        if let Some(entry) = entry {
            entry.location_index.store(self.locations.push(location) as u32, Ordering::Release);
        }
        Some(location)
    }

    /// A chain of references through more numbered nodes than this is a cycle.
    pub(super) fn max_chain_length(&self) -> usize {
        self.get_index().len()
    }

    fn first_unused_number(&self) -> u64 {
        self.get_index().last().map_or(0, |entry| u64::from(entry.number) + 1)
    }

    /// Returns the kind of `node`, such as `DILocation`, without parsing its operands. It is empty
    /// for `!{...}`.
    pub fn get_kind(&self, node: MetadataRef) -> Option<&str> {
        if let MetadataRef::Generated(id) = node {
            return match *id.data() {
                GeneratedNode::Location { .. } => Some("DILocation"),
                GeneratedNode::Cloned { original, .. } => self.get_kind(original),
                GeneratedNode::Tuple(_) | GeneratedNode::SelfReferential { .. } => Some(""),
            };
        }
        let mut parser = self.create_parser(node)?;
        parser.eat_word("distinct");
        str::from_utf8(parser.text(parser.token.span).get(1..)?).ok()
    }

    pub fn get_source_position(&self, location: MetadataRef) -> Option<SourcePosition> {
        let location = self.get_node(location)?;
        let mut scopes =
            std::iter::successors(Some(location.clone()), |node| self.get_node(node.get_reference("scope")?));
        let file =
            self.get_node(scopes.by_ref().take(MAX_DEPTH).find_map(|node| node.get_reference("file"))?)?;
        Some(SourcePosition {
            file: file.get_text("filename")?,
            directory: file.get_text("directory").unwrap_or(Sym::EMPTY),
            line: location.get_number("line").unwrap_or(0),
            column: location.get_number("column").unwrap_or(0),
        })
    }

    /// Returns the subprogram at the outermost end of the `inlinedAt` chain of `location`.
    pub(super) fn find_outermost_subprogram(&self, location: MetadataRef) -> Option<MetadataRef> {
        let location = generated::skip_generated_links(location);
        self.memoise_subprogram(location, || {
            let calls =
                std::iter::successors(Some(location), |&inner| self.find_reference(inner, "inlinedAt"));
            self.find_subprogram(calls.take(self.max_chain_length() + MAX_DEPTH).last()?)
        })
    }

    /// Returns the subprogram that encloses the scope of a location, a variable or a label.
    pub(super) fn find_subprogram(&self, node: MetadataRef) -> Option<MetadataRef> {
        let scope = self.find_reference(node, "scope")?;
        self.memoise_subprogram(scope, || {
            let scopes = std::iter::successors(Some(scope), |&inner| self.find_reference(inner, "scope"));
            scopes.take(MAX_DEPTH).find(|&scope| self.get_kind(scope) == Some("DISubprogram"))
        })
    }

    fn memoise_subprogram(
        &self,
        node: MetadataRef,
        find: impl FnOnce() -> Option<MetadataRef>,
    ) -> Option<MetadataRef> {
        let Some(entry) = self.find_entry(node) else { return find() };
        match entry.subprogram.load(Ordering::Relaxed) {
            NOT_CACHED => find().inspect(|found| {
                if let MetadataRef::Numbered(number) = *found {
                    entry.subprogram.store(number, Ordering::Relaxed);
                }
            }),
            cached => Some(MetadataRef::Numbered(cached)),
        }
    }

    /// Returns the node that `field` references, without parsing the other fields.
    fn find_reference(&self, node: MetadataRef, field: &str) -> Option<MetadataRef> {
        if let MetadataRef::Generated(id) = node {
            return match (id.data(), field) {
                (GeneratedNode::Location { location, .. }, "scope") => Some(location.scope),
                (GeneratedNode::Location { location, .. }, "inlinedAt") => location.inlined_at,
                _ => id.to_node(self)?.get_reference(field),
            };
        }
        let mut parser = self.create_parser(node)?;
        let mut depth = 0;
        loop {
            let token = parser.bump();
            depth += token.kind.nesting_delta();
            match token.kind {
                Kind::Label
                    if depth == 1 && parser.text(token.span).strip_suffix(b":") == Some(field.as_bytes()) =>
                {
                    return parse_reference(&mut parser).ok();
                }
                Kind::CloseParen | Kind::CloseBrace if depth == 0 => return None,
                Kind::End => return None,
                _ => {}
            }
        }
    }

    fn create_parser(&self, node: MetadataRef) -> Option<Parser<'_>> {
        Some(match node {
            MetadataRef::Inline(text) => Parser::new(text.as_str().as_bytes(), 0, None),
            numbered => {
                let entry = self.find_entry(numbered)?;
                Parser::new(&self.sections[entry.section as usize], entry.start as usize, None)
            }
        })
    }

    fn find_entry(&self, node: MetadataRef) -> Option<&Entry> {
        let MetadataRef::Numbered(number) = node else { return None };
        let index = self.get_index();
        let guess = index.get(number as usize).filter(|entry| entry.number == number);
        guess.or_else(|| Some(&index[index.binary_search_by_key(&number, |entry| entry.number).ok()?]))
    }

    fn get_index(&self) -> &[Entry] {
        self.index.get_or_init(|| self.build_index())
    }

    fn build_index(&self) -> Vec<Entry> {
        let mut index = Vec::new();
        for (text, section) in self.sections.iter().zip(0..) {
            index.extend(scan_definitions(text).filter_map(|(name, start)| {
                let number = quoting::parse_number(&text[name.range()][1..])?.try_into().ok()?;
                Some(Entry {
                    number,
                    section,
                    start: start as u32,
                    subprogram: NOT_CACHED.into(),
                    location_index: NOT_CACHED.into(),
                })
            }));
        }
        index.sort_by_key(|entry| entry.number);
        index
    }
}

/// Iterates over the definitions in `text`, as (name with its `!`, offset after its `=`).
pub(super) fn scan_definitions(text: &[u8]) -> impl Iterator<Item = (Span, usize)> {
    let mut previous = 0;
    text_search::find_in_code(text, b'=').filter_map(move |equals| {
        let mut lexer = Lexer::new(text, previous);
        let before = text[..equals].strip_suffix(b" ").unwrap_or_default();
        previous = equals + 1;
        let digits = before.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let name = match before[..before.len() - digits] {
            [.., b'!'] => Span::new(before.len() - digits - 1, before.len()),
            _ => std::iter::repeat_with(|| lexer.next_token().span)
                .take_while(|span| span.end as usize <= equals)
                .last()?,
        };
        Some((name, previous))
    })
}

/// Parses a metadata string operand, `!"text"`.
pub fn parse_metadata_string(source_text: Sym) -> Option<Sym> {
    let quoted = source_text.as_str().strip_prefix("!\"")?.strip_suffix('"')?;
    Some(Sym::from_bytes(&quoting::unescape(quoted.as_bytes())))
}

fn parse_node(parser: &mut Parser) -> ParseResult<Node> {
    let is_distinct = parser.eat_word("distinct");
    if parser.at(Kind::MetadataString) {
        return parser.fail_expected("a node");
    }
    let name = parser.bump().span;
    let close = if parser.eat(Kind::OpenBrace) {
        Kind::CloseBrace
    } else {
        parser.expect(Kind::OpenParen, "`(`").map(|_| Kind::CloseParen)?
    };
    let mut operands = Vec::new();
    parser.parse_list(close, |parser| {
        let label = parser.at(Kind::Label).then(|| parser.bump().span);
        let field = label.map_or(&[][..], |label| parser.text(label).strip_suffix(b":").unwrap_or_default());
        operands.push((Sym::from_bytes(field), parse_operand(parser)?));
        Ok(())
    })?;
    Ok(Node { kind: Sym::from_bytes(&parser.text(name)[1..]), is_distinct, operands })
}

fn parse_operand(parser: &mut Parser) -> ParseResult<Operand> {
    let start = parser.token.span;
    let text = parser.text(parser.token.span);
    let is_alone = matches!(parser.peek().kind, Kind::Comma | Kind::CloseParen | Kind::CloseBrace);
    let operand = match parser.token.kind {
        Kind::String | Kind::MetadataString => {
            let quoted = text.strip_prefix(b"!").unwrap_or(text);
            Operand::Text(Sym::from_bytes(&quoting::unescape(&quoted[1..quoted.len() - 1])))
        }
        _ if parser.at_metadata() => return parse_reference(parser).map(Operand::Node),
        Kind::Int if is_alone => {
            Operand::Const(Const::big_int(Type::I64, &BigInt::parse_bytes(text, 10).unwrap_or_default()))
        }
        Kind::Word if text == b"null" => Operand::Null,
        Kind::Word if matches!(text, b"true" | b"false") => {
            Operand::Const(Const::int(Type::I1, (text == b"true").into()))
        }
        Kind::Word | Kind::Int if is_alone || parser.peek().kind == Kind::Bar => {
            while parser.peek().kind == Kind::Bar {
                parser.bump();
                parser.bump();
            }
            parser.bump();
            return Ok(Operand::Word(Sym::from_bytes(parser.text(parser.span_since(start)))));
        }
        _ => return parser.parse_typed_constant().map(Operand::Const),
    };
    parser.bump();
    Ok(operand)
}

fn parse_reference(parser: &mut Parser) -> ParseResult<MetadataRef> {
    let number = quoting::parse_number(parser.text(parser.token.span).get(1..).unwrap_or_default());
    match number.and_then(|number| number.try_into().ok()) {
        Some(number) if parser.eat(Kind::MetadataNumber) => Ok(MetadataRef::Numbered(number)),
        _ => parser.parse_metadata().map(MetadataRef::from_sym),
    }
}
