//! Parses block labels and block operands.

use smallvec::SmallVec;

use super::parser::{ParseResult, Parser};
use crate::{Attr, AttrValue, Attrs, Block, BlockData, Diagnostic, Name, Slot, Span, Sym};

impl Parser<'_> {
    /// Parses `%bb.3` or `%bb.3.name`; in a snippet, `%bb.name`.
    pub fn parse_block_reference(&mut self) -> ParseResult<Block> {
        if !self.rest().starts_with(b"%bb.") {
            return Err(self.create_expected_error("a block, such as `%bb.1`"));
        }
        self.offset += 4;
        self.parse_block_name()
    }

    /// Parses the block name after `bb.`.
    pub fn parse_block_name(&mut self) -> ParseResult<Block> {
        let (mut name, mut span) = self.take_name();
        if self.snippet.is_none() {
            name = name.split(|&byte| byte == b'.').next().unwrap_or(name);
            span.end = span.start + name.len() as u32;
            if !name.iter().all(u8::is_ascii_digit) || !(1..=9).contains(&name.len()) {
                return Err(Diagnostic::error(span, "expected the number of a block"));
            }
            while let [b'0', rest @ ..] = name
                && !rest.is_empty()
            {
                name = rest;
            }
        }
        Ok(*self.blocks.entry(name).or_insert_with(|| {
            let mut data = BlockData::default();
            data.name =
                if self.snippet.is_some() { Name::Hint(Sym::from_bytes(name)) } else { Name::Source(span) };
            let block = self.out.code.blocks.push(data);
            self.block_spans.push((block, span));
            block
        }))
    }

    pub fn find_block_by_number(&self, number: u32) -> Option<Block> {
        self.blocks.get(number.to_string().as_bytes()).copied()
    }

    /// Parses the rest of the label that began at `start`, and appends `block` to the layout.
    pub fn finish_label(&mut self, block: Block, start: usize) -> ParseResult<()> {
        let mut attrs = Attrs::EMPTY;
        if self.peek() == b'(' {
            let open = self.offset;
            let close = self.find_closing_delimiter(open)?;
            attrs = parse_label_attributes(&self.text[open + 1..close]);
            self.offset = close + 1;
            self.skip_space();
        }
        let span = Span::new(start, self.offset + 1);
        self.expect(b':')?;
        let data = &mut self.out.code.blocks[block];
        if !data.span.is_empty() {
            return Err(Diagnostic::error(span, "this block is defined twice").label(data.span, "first here"));
        }
        data.span = span;
        data.attrs = attrs;
        self.out.code.layout.push(block);
        Ok(())
    }

    pub fn check_blocks_defined(&self) -> ParseResult<()> {
        match self.block_spans.iter().find(|(block, _)| self.out.code.blocks[*block].span.is_empty()) {
            Some(&(_, span)) => {
                let name = String::from_utf8_lossy(self.out.code.text(span));
                Err(Diagnostic::error(span, format!("there is no block `%bb.{name}`")))
            }
            None => Ok(()),
        }
    }
}

/// Parses the attributes between a label's parentheses, except its `%ir-block`.
pub(super) fn parse_label_attributes(text: &[u8]) -> Attrs {
    let attribute = |item: &[u8]| match item.iter().position(u8::is_ascii_whitespace) {
        None => Attr::flag(Sym::from_bytes(item)),
        Some(space) => Attr {
            slot: Slot::Whole,
            key: Sym::from_bytes(&item[..space]),
            value: AttrValue::Word(Sym::from_bytes(item[space..].trim_ascii_start())),
        },
    };
    let attrs: SmallVec<[Attr; 4]> =
        split_label_items(text).filter(|item| item[0] != b'%').map(attribute).collect();
    Attrs::new(&attrs)
}

pub(super) fn split_label_items(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut quoted = false;
    let separates = move |&byte: &u8| {
        quoted ^= byte == b'"';
        byte == b',' && !quoted
    };
    text.split(separates).map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}
