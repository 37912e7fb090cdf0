//! A cache of instructions by their text. Most lines of a module differ from an earlier one only in the names
//! of locals and in the debug location, and such a line is not parsed again.
//!
//! A line is cached only if the parser read as locals exactly the names that were removed from its
//! key, so a misidentified name costs time but not correctness.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ParseResult;
use super::body::BodyParser;
use crate::llvm::lexer::{Kind, Lexer, Token, is_identifier_byte};
use crate::llvm::quoting;
use crate::llvm::semantics::OpcodeClass;
use crate::{Inst, InstData, MetadataRef, Span, Type, Value};

const MAX_CACHED_LINES: usize = 1 << 13;
const MAX_LINE_BYTES: usize = 400;
/// The placeholder in a key for a removed name or location. No line contains this byte.
const PLACEHOLDER: u8 = b'\n';
const TYPE_PREFIXES: [&[u8]; 3] = [b"struct.", b"class.", b"union."];

thread_local!(static LINE_CACHE: RefCell<FxHashMap<Box<[u8]>, CachedLine>> = RefCell::default());

struct CachedLine {
    data: InstData,
    /// For each removed name, its operand index and its required type.
    locals: SmallVec<[(u32, Type); 3]>,
}

/// The current line, from its opcode onwards.
#[derive(Default)]
pub(super) struct Line {
    /// The cache key: the module's ID, and the text with placeholders for names and the location.
    key: Vec<u8>,
    names: Vec<Span>,
    location: Option<MetadataRef>,
    end: usize,
    /// The locals that the parser has parsed in this line.
    pub parsed_locals: Vec<(Span, Type, Value)>,
}

impl Line {
    /// Builds the cache key of the line at `start`. Returns `None` if the line is not cacheable.
    fn build_key(&mut self, module: u64, text: &[u8], start: usize) -> Option<()> {
        self.location = None;
        self.names.clear();
        self.key.clear();
        self.key.extend_from_slice(&module.to_le_bytes());
        let rest = &text[start..];
        let mut copied = 0;
        let mut offset = 0;
        let length_of = |from: usize, is_part: fn(u8) -> bool| {
            rest[from..].iter().take_while(|&&byte| is_part(byte)).count()
        };
        let length = loop {
            let sigil = find_next_delimiter(rest, offset).filter(|&sigil| sigil <= MAX_LINE_BYTES)?;
            if rest[sigil] == b'\n' {
                break rest[..sigil].trim_ascii_end().len();
            }
            let first = sigil + 1;
            offset = first + length_of(first, |byte| byte.is_ascii_digit());
            if rest[sigil] == b'!' {
                if !rest[..sigil].ends_with(b"!dbg ") {
                    continue;
                }
                if self.location.is_some() {
                    return None;
                }
                let number = quoting::parse_number(&rest[first..offset])?;
                self.location = Some(MetadataRef::Numbered(number.try_into().ok()?));
            } else {
                if offset == first {
                    offset += length_of(first, is_identifier_byte);
                }
                if offset == first
                    || offset - first > 6
                        && TYPE_PREFIXES.iter().any(|prefix| rest[first..].starts_with(prefix))
                {
                    continue;
                }
                self.names.push(Span::new(start + first, start + offset));
            }
            self.key.extend_from_slice(&rest[copied..first]);
            self.key.push(PLACEHOLDER);
            copied = offset;
        };
        self.end = start + length;
        self.key.extend_from_slice(&rest[copied..length]);
        Some(())
    }

    /// Returns the operand index and type of each name, or `None` if that is ambiguous.
    fn map_names_to_operands(&self, data: &InstData) -> Option<SmallVec<[(u32, Type); 3]>> {
        let is_whole = data.location == self.location
            && self.parsed_locals.iter().map(|read| read.0).eq(self.names.iter().copied());
        let locate = |&(_, ty, value): &(Span, Type, Value)| {
            let mut uses = (0..).zip(&data.operands).filter(|&(_, &operand)| operand == value);
            let (index, _) = uses.next()?;
            (uses.next().is_none() && ty != Type::VOID).then_some((index, ty))
        };
        if is_whole { self.parsed_locals.iter().map(locate).collect() } else { None }
    }
}

/// Returns the offset of the next `%`, `!` or line feed. They are so close together that the setup
/// cost of `memchr3` would dominate.
#[inline(always)]
fn find_next_delimiter(text: &[u8], mut offset: usize) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    while let Some(&chunk) = text[offset..].first_chunk::<8>() {
        // The lowest byte that is zero gets its top bit set, and no byte below it does.
        let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
        let word = u64::from_le_bytes(chunk);
        let found = b"%!\n".iter().fold(0, |found, &mark| found | zeros(word ^ (ONES * u64::from(mark))));
        if found != 0 {
            return Some(offset + found.trailing_zeros() as usize / 8);
        }
        offset += 8;
    }
    Some(offset + text[offset..].iter().position(|byte| b"%!\n".contains(byte))?)
}

impl BodyParser<'_> {
    /// Like [`BodyParser::parse_instruction`], but uses the line cache.
    pub(super) fn parse_instruction_cached(&mut self, inst: Inst, is_named: bool) -> ParseResult<()> {
        self.line.parsed_locals.clear();
        let Some(next) = self.scan_line() else { return self.parse_instruction(inst, is_named) };
        LINE_CACHE.with_borrow_mut(|cache| {
            if let Some(cached) = cache.get(&self.line.key[..]) {
                self.data = InstData {
                    location: self.line.location,
                    operands: SmallVec::from_slice(&cached.data.operands),
                    ..cached.data
                };
                for (number, &(operand, ty)) in cached.locals.iter().enumerate() {
                    self.data.operands[operand as usize] = self.resolve_local(self.line.names[number], ty)?;
                }
                self.parser.skip_to(self.line.end, next);
                return Ok(());
            }
            self.parse_instruction(inst, is_named)?;
            if self.parser.end as usize == self.line.end
                && OpcodeClass::of(self.data.opcode) != OpcodeClass::Unknown
                && let Some(locals) = self.line.map_names_to_operands(&self.data)
            {
                if cache.len() == MAX_CACHED_LINES {
                    cache.clear();
                }
                cache.insert(self.line.key[..].into(), CachedLine { data: self.data.clone(), locals });
            }
            Ok(())
        })
    }

    /// Builds the key of the current line, and returns the token after it unless that might
    /// continue the instruction.
    fn scan_line(&mut self) -> Option<Token> {
        let parser = &self.parser;
        if !parser.at(Kind::Word) {
            return None;
        }
        let module = parser.types?.id;
        self.line.build_key(module, parser.lexer.text, parser.token.span.start as usize)?;
        let next = Lexer::new(parser.lexer.text, self.line.end).next_token_inlined();
        let starts_statement = match next.kind {
            Kind::Word => {
                parser.text(next.span) == b"tail"
                    || OpcodeClass::of(parser.intern_span(next.span)) != OpcodeClass::Unknown
            }
            kind => matches!(kind, Kind::Local | Kind::Label | Kind::Record | Kind::CloseBrace),
        };
        starts_statement.then_some(next)
    }
}
