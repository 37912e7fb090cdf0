//! A Thompson NFA, simulated on all paths in parallel.
//!
//! States are laid out like instructions: a fragment of the expression occupies a range of states, is entered at
//! the first and exits at the state just past the last. So any fragment can be simulated on its own.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use super::{Assertion, ByteSet, Node};

pub(super) type StateId = usize;

#[derive(Clone, Copy)]
enum NfaState {
    Byte(ByteSet),
    Assertion(Assertion),
    /// Continues both at the next state and at the given one.
    Fork(StateId),
    Jump(StateId),
}

pub(super) struct Nfa {
    states: Vec<NfaState>,
    ignore_case: bool,
    first_bytes: OnceCell<Option<[bool; 256]>>,
}

impl Nfa {
    pub fn new(ignore_case: bool) -> Self {
        Nfa { states: Vec::new(), ignore_case, first_bytes: OnceCell::new() }
    }

    /// Returns the leftmost-longest match within `window`.
    pub fn find(&self, text: &[u8], window: Range<usize>) -> Option<Range<usize>> {
        let mut simulation = Simulation::new(self, 0..self.next_state(), text);
        let mut best: Option<Range<usize>> = None;
        let can_begin = self.first_bytes.get_or_init(|| self.compute_first_bytes());
        let mut offset = window.start;
        loop {
            if best.is_none() {
                if let Some(can_begin) = can_begin
                    && simulation.is_idle()
                {
                    offset +=
                        text[offset..window.end].iter().position(|&byte| can_begin[usize::from(byte)])?;
                }
                simulation.enter_state(0, offset, offset);
            }
            if let Some(start) = simulation.accepted_start.take()
                && best.as_ref().is_none_or(|best| start <= best.start)
            {
                best = Some(start..offset);
                simulation.threads.retain(|thread| thread.start <= start);
            }
            if offset == window.end || (best.is_some() && simulation.threads.is_empty()) {
                return best;
            }
            simulation.advance_threads(offset);
            offset += 1;
        }
    }

    /// Returns, for each byte, whether a match can start with it. Returns `None` if a match can be empty.
    fn compute_first_bytes(&self) -> Option<[bool; 256]> {
        let mut first = [false; 256];
        let mut seen = HashSet::new();
        let mut pending = vec![0];
        while let Some(id) = pending.pop() {
            match *self.states.get(id)? {
                _ if !seen.insert(id) => {}
                NfaState::Byte(set) => {
                    for byte in 0..=255 {
                        first[usize::from(byte)] |= set.contains(byte, self.ignore_case);
                    }
                }
                NfaState::Assertion(_) => pending.push(id + 1),
                NfaState::Fork(to) => pending.extend([to, id + 1]),
                NfaState::Jump(to) => pending.push(to),
            }
        }
        Some(first)
    }

    /// Returns, in ascending order, every offset in `window` at which `fragment` can end if it starts at
    /// `window.start`.
    pub fn find_end_offsets(
        &self,
        fragment: Range<StateId>,
        text: &[u8],
        window: Range<usize>,
    ) -> Vec<usize> {
        let mut simulation = Simulation::new(self, fragment.clone(), text);
        simulation.enter_state(fragment.start, window.start, window.start);
        let mut ends = Vec::new();
        for offset in window.start..=window.end {
            if simulation.accepted_start.take().is_some() {
                ends.push(offset);
            }
            if offset == window.end || simulation.threads.is_empty() {
                break;
            }
            simulation.advance_threads(offset);
        }
        ends
    }

    pub fn next_state(&self) -> StateId {
        self.states.len()
    }

    pub fn can_match_newline(&self) -> bool {
        self.states.iter().any(|state| matches!(state, NfaState::Byte(set) if set.contains(b'\n', false)))
    }

    pub fn add_node(&mut self, node: &Node) {
        match node {
            Node::Byte(set) => self.states.push(NfaState::Byte(*set)),
            Node::Assertion(assertion) => self.states.push(NfaState::Assertion(*assertion)),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.add_node(node)),
            Node::Alternation(nodes) => {
                let Some((last, others)) = nodes.split_last() else { return };
                let mut exits = Vec::new();
                for node in others {
                    let fork = self.reserve_state();
                    self.add_node(node);
                    exits.push(self.reserve_state());
                    self.states[fork] = NfaState::Fork(self.next_state());
                }
                self.add_node(last);
                for exit in exits {
                    self.states[exit] = NfaState::Jump(self.next_state());
                }
            }
            Node::Repeat { node, min, max } => {
                for _ in 0..*min {
                    self.add_node(node);
                }
                for _ in *min..max.unwrap_or(min + 1) {
                    let fork = self.reserve_state();
                    self.add_node(node);
                    if max.is_none() {
                        self.states.push(NfaState::Jump(fork));
                    }
                    self.states[fork] = NfaState::Fork(self.next_state());
                }
            }
        }
    }

    /// Appends a copy of `fragment` without its assertions, which matches any text that `fragment` matched, at any
    /// offset.
    pub fn add_copy(&mut self, fragment: Range<StateId>) {
        let shift = self.next_state() - fragment.start;
        for id in fragment {
            self.states.push(match self.states[id] {
                NfaState::Byte(set) => NfaState::Byte(set),
                NfaState::Assertion(_) => NfaState::Jump(id + shift + 1),
                NfaState::Fork(to) => NfaState::Fork(to + shift),
                NfaState::Jump(to) => NfaState::Jump(to + shift),
            });
        }
    }

    fn reserve_state(&mut self) -> StateId {
        self.states.push(NfaState::Jump(0));
        self.states.len() - 1
    }
}

#[derive(Clone, Copy)]
struct Thread {
    state: StateId,
    start: usize,
}

/// One simulation of a fragment. Threads are ordered by start offset, so the earliest has priority for a state.
struct Simulation<'a> {
    nfa: &'a Nfa,
    fragment: Range<StateId>,
    text: &'a [u8],
    threads: Vec<Thread>,
    scratch_threads: Vec<Thread>,
    pending: Vec<StateId>,
    /// For each state of the fragment, the offset at which it was last entered.
    entered_at: Vec<usize>,
    /// The start offset of the earliest thread that has just exited the fragment.
    accepted_start: Option<usize>,
}

impl<'a> Simulation<'a> {
    fn new(nfa: &'a Nfa, fragment: Range<StateId>, text: &'a [u8]) -> Self {
        let entered_at = vec![usize::MAX; fragment.len() + 1];
        Simulation {
            nfa,
            fragment,
            text,
            threads: Vec::new(),
            scratch_threads: Vec::new(),
            pending: Vec::new(),
            entered_at,
            accepted_start: None,
        }
    }

    fn is_idle(&self) -> bool {
        self.threads.is_empty() && self.accepted_start.is_none()
    }

    fn enter_state(&mut self, state: StateId, start: usize, offset: usize) {
        self.pending.push(state);
        while let Some(state) = self.pending.pop() {
            if std::mem::replace(&mut self.entered_at[state - self.fragment.start], offset) == offset {
                continue;
            }
            if state == self.fragment.end {
                self.accepted_start = Some(start);
                continue;
            }
            match self.nfa.states[state] {
                NfaState::Byte(_) => self.threads.push(Thread { state, start }),
                NfaState::Assertion(assertion) => {
                    if check_assertion(assertion, self.text, offset) {
                        self.pending.push(state + 1);
                    }
                }
                NfaState::Fork(to) => self.pending.extend([to, state + 1]),
                NfaState::Jump(to) => self.pending.push(to),
            }
        }
    }

    /// Advances every thread over the byte at `offset`.
    fn advance_threads(&mut self, offset: usize) {
        let mut waiting = std::mem::replace(&mut self.threads, std::mem::take(&mut self.scratch_threads));
        for Thread { state, start } in waiting.drain(..) {
            if matches!(&self.nfa.states[state], NfaState::Byte(set) if set.contains(self.text[offset], self.nfa.ignore_case))
            {
                self.enter_state(state + 1, start, offset + 1);
            }
        }
        self.scratch_threads = waiting;
    }
}

fn check_assertion(assertion: Assertion, text: &[u8], offset: usize) -> bool {
    let before = text[..offset].last();
    let after = text.get(offset);
    let in_word = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match assertion {
        Assertion::LineStart => matches!(before, None | Some(b'\n')),
        Assertion::LineEnd => matches!(after, None | Some(b'\n')),
        Assertion::WordStart => !in_word(before) && in_word(after),
        Assertion::WordEnd => in_word(before) && !in_word(after),
    }
}
