//! Quoting of symbol names, and numbering of blocks and registers.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::lines::parse_leading_number;
use crate::{Block, Function, Local, Name, Sym};

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$')
}

/// Returns `None` unless `text` is exactly one plain or quoted name.
pub(super) fn unquote_name(text: &[u8]) -> Option<Sym> {
    let [b'"', inside @ .., b'"'] = text else {
        return (!text.is_empty() && text.iter().all(|&byte| is_name_byte(byte)))
            .then(|| Sym::from_bytes(text));
    };
    let mut name = Vec::new();
    let mut rest = inside;
    loop {
        let hex = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let (byte, length) = match rest {
            [] => return Some(Sym::from_bytes(&name)),
            [b'"', ..] => return None,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let Some(byte) = hex(&[*high, *low]) => (byte, 3),
            [byte, ..] => (*byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}

/// Formats `@name`, quoted if necessary. The name of an external symbol already includes its `&`.
pub(super) fn format_symbol(name: Sym) -> String {
    let name = name.as_str();
    let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
    let is_plain = name.bytes().all(is_name_byte) && !name.starts_with(|first: char| first.is_ascii_digit());
    match name {
        _ if name.starts_with('&') => name.to_owned(),
        _ if !name.is_empty() && (is_number || is_plain) => format!("@{name}"),
        _ => format!("@\"{}\"", escape_string(name)),
    }
}

pub(super) fn escape_string(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => escaped.push(byte as char),
            _ => escaped += &format!("\\{byte:02X}"),
        }
    }
    escaped
}

/// Returns the distinct symbols that `text` references, in order.
pub(super) fn scan_references(text: &[u8]) -> Vec<Sym> {
    let mut seen = FxHashSet::default();
    let name_at = |offset: usize| {
        let rest = &text[offset + 1..];
        let length = match rest {
            [b'"', inside @ ..] => memchr::memchr2(b'"', b'\n', inside)? + 2,
            _ => rest.iter().take_while(|&&byte| is_name_byte(byte)).count(),
        };
        let name = unquote_name(&rest[..length])?;
        Some(if text[offset] == b'&' { Sym::from_bytes(&text[offset..=offset + length]) } else { name })
    };
    memchr::memchr2_iter(b'@', b'&', text).filter_map(name_at).filter(|&name| seen.insert(name)).collect()
}

/// Returns the number of a block or register in the source text.
pub(super) fn get_source_number(function: &Function, name: Name) -> Option<u32> {
    match name {
        Name::Source(span) => parse_leading_number(function.text(span)),
        _ => None,
    }
}

pub(super) fn is_physical(name: Name) -> bool {
    matches!(name, Name::Hint(name) if name.as_str().starts_with('$'))
}

/// Blocks and registers keep their source numbers, and new ones are numbered after those.
#[derive(Default)]
pub(super) struct Numbering {
    pub blocks: SecondaryMap<Block, u32>,
    /// The virtual registers that edits created, in order. Their numbers are consecutive.
    pub new_registers: Vec<Local>,
    pub first_new_register: u64,
}

impl Numbering {
    /// `declared` returns the highest number under `registers:`, which may be unused by
    /// instructions.
    pub fn new(function: &Function, declared: impl FnOnce() -> Option<u32>) -> Numbering {
        let mut numbering = Numbering::default();
        let mut next = 0;
        for (block, data) in &function.blocks {
            let number = get_source_number(function, data.name);
            numbering.blocks[block] = number.unwrap_or(u32::MAX);
            next = next.max(number.map_or(0, |number| number + 1));
        }
        for block in function.layout.iter().copied().chain(function.blocks.keys()) {
            if numbering.blocks[block] == u32::MAX {
                numbering.blocks[block] = next;
                next += 1;
            }
        }
        let is_new = |name| !matches!(name, Name::Source(_)) && !is_physical(name);
        numbering.new_registers =
            function.locals.keys().filter(|&local| is_new(function.locals[local].name)).collect();
        if !numbering.new_registers.is_empty() {
            let written =
                function.locals.values().filter_map(|local| get_source_number(function, local.name));
            numbering.first_new_register =
                written.chain(declared()).max().map_or(0, |last| u64::from(last) + 1);
        }
        numbering
    }

    /// Numbers the blocks from 0 in layout order. Erased blocks get the entry's number.
    pub fn renumber_blocks(&mut self, function: &Function) {
        self.blocks.clear();
        for (number, &block) in (0..).zip(&function.layout) {
            self.blocks[block] = number;
        }
    }

    pub fn get_new_register_number(&self, local: Local) -> Option<u64> {
        Some(self.first_new_register + self.new_registers.binary_search(&local).ok()? as u64)
    }
}
