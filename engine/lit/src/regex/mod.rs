//! POSIX extended regular expressions over bytes, as FileCheck uses them.
//!
//! The usual Rust engines use leftmost-first semantics and have no back-references, so their results would differ
//! from LLVM's. Here the match is leftmost-longest. Within it, each item in turn is greedy, which determines the
//! captures. `.` and `[^x]` never match a newline. `^` and `$` match at the boundaries of every line and of the
//! searched text.
//!
//! An NFA finds a candidate match in linear time. It approximates a back-reference by a copy of its group, so a
//! backtracking search, which assigns the captures, confirms or rejects the candidate.

mod nfa;
mod parse;

use std::collections::HashSet;
use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use nfa::{Nfa, StateId};
pub(crate) use parse::parse;

/// One element of an expression. Groups outside repetitions and alternations are flattened into their items.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    Literal(Vec<u8>),
    Node(Node),
    /// Opens a group. Groups are numbered from 0 in the order in which they open.
    Open,
    Close,
    /// Matches the capture of the group that opened this many groups ago; 1 is the most recent.
    BackReference(usize),
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Byte(ByteSet),
    Assertion(Assertion),
    Sequence(Vec<Node>),
    Alternation(Vec<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32> },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Assertion {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

/// A set of bytes. If `negated`, it contains every byte except the listed ones and the newline.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ByteSet {
    bits: [u64; 4],
    negated: bool,
}

impl ByteSet {
    pub const ANY: ByteSet = ByteSet { bits: [0; 4], negated: true };

    pub fn from_bytes(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = ByteSet::default();
        for byte in bytes {
            set.bits[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        set
    }

    fn contains(&self, byte: u8, ignore_case: bool) -> bool {
        let has = |byte: u8| self.bits[usize::from(byte / 64)] >> (byte % 64) & 1 == 1;
        let listed = has(byte) || (ignore_case && byte.is_ascii_alphabetic() && has(byte ^ 0x20));
        if self.negated { !listed && byte != b'\n' } else { listed }
    }
}

impl Node {
    pub fn zero_or_more(set: ByteSet) -> Node {
        Node::Repeat { node: Box::new(Node::Byte(set)), min: 0, max: None }
    }

    /// Returns an upper bound on the number of NFA states for this node.
    fn estimate_state_count(&self) -> usize {
        match self {
            Node::Byte(_) | Node::Assertion(_) => 1,
            Node::Sequence(nodes) | Node::Alternation(nodes) => nodes.iter().fold(1, |sum: usize, node| {
                sum.saturating_add(node.estimate_state_count()).saturating_add(2)
            }),
            Node::Repeat { node, min, max } => {
                node.estimate_state_count().saturating_add(2).saturating_mul(max.unwrap_or(min + 1) as usize)
            }
        }
    }
}

pub(crate) struct Match {
    pub range: Range<usize>,
    pub groups: Vec<Range<usize>>,
}

pub(crate) struct Regex {
    instructions: Vec<Instruction>,
    nfa: Nfa,
    group_count: usize,
    /// The indices of the groups that have back-references.
    referenced_groups: Vec<usize>,
    /// A literal that every match contains, used as a prefilter. `None` if a match can span lines.
    required_literal: Option<Vec<u8>>,
}

enum Instruction {
    Consume(Range<StateId>),
    Open(usize),
    Close(usize),
    BackReference(usize),
}

impl Regex {
    pub fn new(items: &[Item], ignore_case: bool) -> Regex {
        let mut nfa = Nfa::new(ignore_case);
        let mut instructions = Vec::new();
        let mut referenced = Vec::new();
        let mut open = Vec::new();
        let mut groups: Vec<Range<StateId>> = Vec::new();
        for item in items {
            let start = nfa.next_state();
            instructions.push(match item {
                Item::Literal(bytes) => {
                    for &byte in bytes {
                        nfa.add_node(&Node::Byte(ByteSet::from_bytes([byte])));
                    }
                    Instruction::Consume(start..nfa.next_state())
                }
                Item::Node(node) => {
                    nfa.add_node(node);
                    Instruction::Consume(start..nfa.next_state())
                }
                Item::Open => {
                    open.push(groups.len());
                    groups.push(start..start);
                    Instruction::Open(groups.len() - 1)
                }
                Item::Close => {
                    let group = open.pop().expect("groups are balanced");
                    groups[group].end = start;
                    Instruction::Close(group)
                }
                Item::BackReference(distance) => {
                    let group = groups.len() - distance;
                    nfa.add_copy(groups[group].clone());
                    referenced.push(group);
                    Instruction::BackReference(group)
                }
            });
        }
        let literals =
            items.iter().filter_map(|item| if let Item::Literal(text) = item { Some(text) } else { None });
        let required = if ignore_case || nfa.can_match_newline() {
            None
        } else {
            literals.max_by_key(|text| text.len())
        };
        Regex {
            instructions,
            group_count: groups.len(),
            referenced_groups: referenced,
            required_literal: required.cloned(),
            nfa,
        }
    }

    pub fn find(&self, text: &[u8]) -> Option<Match> {
        let Some(required) = self.required_literal.as_ref().filter(|text| !text.is_empty()) else {
            return self.find_within(text, 0..text.len());
        };
        let finder = memmem::Finder::new(required);
        let mut from = 0;
        loop {
            let hit = from + finder.find(&text[from..])?;
            let start = memrchr(b'\n', &text[..hit]).map_or(0, |newline| newline + 1);
            from = memchr(b'\n', &text[hit..]).map_or(text.len(), |newline| hit + newline);
            if let Some(found) = self.find_within(text, start..from) {
                return Some(found);
            }
        }
    }

    fn find_within(&self, text: &[u8], mut window: Range<usize>) -> Option<Match> {
        while window.start <= window.end {
            let range = self.nfa.find(text, window.clone())?;
            if self.group_count == 0 {
                return Some(Match { range, groups: Vec::new() });
            }
            let ends = self.nfa.find_end_offsets(0..self.nfa.next_state(), text, range.clone());
            for end in ends.into_iter().rev() {
                let groups = vec![0..0; self.group_count];
                let mut search =
                    CaptureSearch { regex: self, text, end, groups, failed_states: HashSet::new() };
                if search.assign_captures(0, range.start) {
                    return Some(Match { range: range.start..end, groups: search.groups });
                }
            }
            window.start = range.start + 1;
        }
        None
    }
}

/// A backtracking search that distributes one candidate match among the instructions.
struct CaptureSearch<'a> {
    regex: &'a Regex,
    text: &'a [u8],
    end: usize,
    groups: Vec<Range<usize>>,
    /// The states that are known not to match: an instruction index, an offset and the referenced captures.
    failed_states: HashSet<(usize, usize, Vec<Range<usize>>)>,
}

impl CaptureSearch<'_> {
    fn assign_captures(&mut self, index: usize, offset: usize) -> bool {
        let Regex { instructions, nfa, referenced_groups: referenced, .. } = self.regex;
        match instructions.get(index) {
            None => offset == self.end,
            Some(&Instruction::Open(group)) => {
                self.groups[group] = offset..offset;
                self.assign_captures(index + 1, offset)
            }
            Some(&Instruction::Close(group)) => {
                self.groups[group].end = offset;
                self.assign_captures(index + 1, offset)
            }
            Some(&Instruction::BackReference(group)) => {
                let expected = &self.text[self.groups[group].clone()];
                self.text[offset..self.end].starts_with(expected)
                    && self.assign_captures(index + 1, offset + expected.len())
            }
            Some(Instruction::Consume(states)) => {
                let captured = referenced.iter().map(|&group| self.groups[group].clone()).collect();
                self.failed_states.insert((index, offset, captured))
                    && nfa
                        .find_end_offsets(states.clone(), self.text, offset..self.end)
                        .iter()
                        .rev()
                        .any(|&end| self.assign_captures(index + 1, end))
            }
        }
    }
}
