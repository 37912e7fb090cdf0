//! Parses POSIX extended regular expressions, and rejects those that LLVM rejects.

use super::{Assertion, ByteSet, Item, Node};
use crate::error::SpannedError;

const MAX_NESTING_DEPTH: usize = 100;
const MAX_REPETITION_BOUND: u32 = 255;
const MAX_STATES: usize = 1 << 20;

pub(crate) fn parse(text: &[u8]) -> Result<Vec<Item>, SpannedError> {
    let mut parser = Parser { text, offset: 0, depth: 0, groups: Vec::new(), open_count: 0 };
    let items = parser.parse_alternation()?;
    if parser.offset < text.len() {
        return Err(parser.make_error(parser.offset, "this `)` closes nothing"));
    }
    let size = |item: &Item| if let Item::Node(node) = item { node.estimate_state_count() } else { 1 };
    if items.iter().map(size).fold(0, usize::saturating_add) > MAX_STATES {
        return Err(parser.make_error(0, "its repetitions make it too large"));
    }
    Ok(items)
}

struct Parser<'a> {
    text: &'a [u8],
    offset: usize,
    depth: usize,
    /// For each `(` so far, the index of its `Item::Open`. `None` while the group is open, or if it no longer
    /// captures.
    groups: Vec<Option<usize>>,
    open_count: usize,
}

impl Parser<'_> {
    fn parse_alternation(&mut self) -> Result<Vec<Item>, SpannedError> {
        let checkpoint = self.save_checkpoint();
        let first = self.parse_sequence()?;
        if self.peek() != Some(b'|') {
            return Ok(first);
        }
        let mut branches = vec![self.merge_into_node(first, checkpoint)?];
        while self.eat(b"|") {
            let branch = self.parse_sequence()?;
            branches.push(self.merge_into_node(branch, checkpoint)?);
        }
        Ok(vec![Item::Node(Node::Alternation(branches))])
    }

    fn parse_sequence(&mut self) -> Result<Vec<Item>, SpannedError> {
        let start = self.offset;
        let mut items = Vec::new();
        while !matches!(self.peek(), None | Some(b'|' | b')')) {
            for item in self.parse_repetition()? {
                match (items.last_mut(), item) {
                    (Some(Item::Literal(text)), Item::Literal(more)) => text.extend(more),
                    (_, item) => items.push(item),
                }
            }
        }
        if self.offset == start {
            Err(self.make_error(start, "it or one of its alternatives is empty"))
        } else {
            Ok(items)
        }
    }

    fn parse_repetition(&mut self) -> Result<Vec<Item>, SpannedError> {
        let checkpoint = self.save_checkpoint();
        if self.is_at_quantifier() {
            return Err(self.make_error(self.offset, "there is nothing to repeat"));
        }
        let is_caret = self.peek() == Some(b'^');
        let atom = self.parse_atom()?;
        if is_caret || !self.is_at_quantifier() {
            return Ok(atom);
        }
        let (min, max) = match self.next() {
            Some(b'*') => (0, None),
            Some(b'+') => (1, None),
            Some(b'?') => (0, Some(1)),
            _ => self.parse_bounds()?,
        };
        Ok(vec![Item::Node(Node::Repeat {
            node: Box::new(self.merge_into_node(atom, checkpoint)?),
            min,
            max,
        })])
    }

    fn is_at_quantifier(&self) -> bool {
        matches!(self.text[self.offset..], [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn parse_bounds(&mut self) -> Result<(u32, Option<u32>), SpannedError> {
        let start = self.offset - 1;
        let min = self.parse_number().unwrap_or(0);
        let max = if self.eat(b",") { self.parse_number() } else { Some(min) };
        if !self.eat(b"}") {
            return Err(self.make_error(start, "this `{` is never closed; before `}}`, write `(x{2})`"));
        }
        if max.unwrap_or(min) > MAX_REPETITION_BOUND || max.is_some_and(|max| max < min) {
            return Err(self.make_error(start, "the bounds must ascend and be at most 255"));
        }
        Ok((min, max))
    }

    fn parse_number(&mut self) -> Option<u32> {
        let mut value = None;
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            value = Some(value.unwrap_or(0u32).saturating_mul(10).saturating_add(u32::from(digit - b'0')));
            self.offset += 1;
        }
        value
    }

    fn parse_atom(&mut self) -> Result<Vec<Item>, SpannedError> {
        let start = self.offset;
        let look = |look| Item::Node(Node::Assertion(look));
        Ok(vec![match self.next().expect("a sequence stops at the end") {
            b'(' => return self.parse_group(start),
            b'^' => look(Assertion::LineStart),
            b'$' => look(Assertion::LineEnd),
            b'.' => Item::Node(Node::Byte(ByteSet::ANY)),
            b'[' if self.eat(b"[:<:]]") => look(Assertion::WordStart),
            b'[' if self.eat(b"[:>:]]") => look(Assertion::WordEnd),
            b'[' => Item::Node(Node::Byte(self.parse_bracket(start)?)),
            b'\\' => match self.next() {
                None => return Err(self.make_error(start, "it ends in a backslash")),
                Some(digit @ b'1'..=b'9') => match self.groups.get(usize::from(digit - b'1')) {
                    Some(&Some(group)) => Item::BackReference(self.open_count - group),
                    _ => {
                        return Err(
                            self.make_error(start, "this names no earlier group outside `|` and repetitions")
                        );
                    }
                },
                Some(byte) => Item::Literal(vec![byte]),
            },
            byte => Item::Literal(vec![byte]),
        }])
    }

    fn parse_group(&mut self, start: usize) -> Result<Vec<Item>, SpannedError> {
        if self.depth == MAX_NESTING_DEPTH {
            return Err(self.make_error(start, "its groups are nested too deeply"));
        }
        let Checkpoint { group, open_count, .. } = self.save_checkpoint();
        self.groups.push(None);
        self.open_count += 1;
        self.depth += 1;
        let inner =
            if matches!(self.peek(), None | Some(b')')) { Vec::new() } else { self.parse_alternation()? };
        self.depth -= 1;
        if !self.eat(b")") {
            return Err(self.make_error(start, "this `(` is never closed"));
        }
        self.groups[group] = Some(open_count);
        Ok([Item::Open].into_iter().chain(inner).chain([Item::Close]).collect())
    }

    /// Merges `items`, which were parsed since `checkpoint`, into one node. Their groups no longer capture.
    fn merge_into_node(&mut self, items: Vec<Item>, checkpoint: Checkpoint) -> Result<Node, SpannedError> {
        self.groups[checkpoint.group..].fill(None);
        self.open_count = checkpoint.open_count;
        let mut nodes = Vec::new();
        for item in items {
            match item {
                Item::Literal(bytes) => {
                    nodes.extend(bytes.into_iter().map(|byte| Node::Byte(ByteSet::from_bytes([byte]))))
                }
                Item::Node(node) => nodes.push(node),
                Item::Open | Item::Close => {}
                Item::BackReference(_) => {
                    return Err(self.make_error(
                        checkpoint.offset,
                        "a back-reference cannot be repeated or be an alternative",
                    ));
                }
            }
        }
        Ok(Node::Sequence(nodes))
    }

    fn parse_bracket(&mut self, start: usize) -> Result<ByteSet, SpannedError> {
        let negated = self.eat(b"^");
        let mut members = Vec::new();
        if let Some(first @ (b']' | b'-')) = self.peek() {
            members.push(first);
            self.offset += 1;
        }
        while !self.eat(b"]") {
            let term = self.offset;
            if self.eat(b"-") {
                if self.peek() != Some(b']') {
                    return Err(self.make_error(term, "a `-` must be first or last between brackets"));
                }
                members.push(b'-');
            } else if self.eat(b"[:") {
                let class = self
                    .consume_until(b":]")
                    .and_then(find_character_class)
                    .ok_or_else(|| self.make_error(term, "unknown class"))?;
                members.extend((0..128).filter(class));
            } else if self.eat(b"[=") {
                members.push(self.parse_collating_element(b"=]")?);
            } else {
                let low = self.parse_bracket_symbol(start)?;
                let is_range = !self.text[self.offset..].starts_with(b"-]") && self.eat(b"-");
                let high = if is_range { self.parse_bracket_symbol(start)? } else { low };
                if high < low {
                    return Err(self.make_error(term, "this range runs backwards"));
                }
                members.extend(low..=high);
            }
        }
        Ok(ByteSet { negated, ..ByteSet::from_bytes(members) })
    }

    fn parse_bracket_symbol(&mut self, bracket: usize) -> Result<u8, SpannedError> {
        if self.eat(b"[.") {
            return self.parse_collating_element(b".]");
        }
        self.next().ok_or_else(|| self.make_error(bracket, "this `[` is never closed"))
    }

    fn parse_collating_element(&mut self, terminator: &[u8]) -> Result<u8, SpannedError> {
        let start = self.offset;
        match self.consume_until(terminator) {
            Some(&[byte]) => Ok(byte),
            Some(b"newline") => Ok(b'\n'),
            Some(b"tab") => Ok(b'\t'),
            Some(b"space") => Ok(b' '),
            Some(b"hyphen") => Ok(b'-'),
            _ => Err(self.make_error(start, "unknown collating element")),
        }
    }

    fn consume_until(&mut self, terminator: &[u8]) -> Option<&[u8]> {
        let rest = &self.text[self.offset..];
        let length = memchr::memmem::find(rest, terminator)?;
        self.offset += length + terminator.len();
        Some(&rest[..length])
    }

    fn save_checkpoint(&self) -> Checkpoint {
        Checkpoint { offset: self.offset, group: self.groups.len(), open_count: self.open_count }
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.offset).copied()
    }

    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.offset += 1)
    }

    fn eat(&mut self, expected: &[u8]) -> bool {
        let found = self.text[self.offset..].starts_with(expected);
        self.offset += if found { expected.len() } else { 0 };
        found
    }

    fn make_error(&self, start: usize, cause: &str) -> SpannedError {
        SpannedError::new(start..self.offset.max(start + 1), format!("invalid regex: {cause}"))
    }
}

#[derive(Clone, Copy)]
struct Checkpoint {
    offset: usize,
    group: usize,
    open_count: usize,
}

fn find_character_class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
