//! Dependency tracking for incremental matching: a `repeat` retries only the match attempts that its edits
//! invalidate.
//!
//! A dependent is a match attempt or a memoised result. A result is in turn a dependency of its callers, so
//! invalidation propagates from the IR through results to attempts.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rewright_ir::{Block, Inst, Value};

use super::epoch_map::EpochMap;
use crate::program::RuleId;

/// One attempt to match a rule, with the root instruction if the rule starts with a scan.
pub(crate) type MatchAttempt = (RuleId, Option<Inst>);

/// A part of the current function that a commit may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependency {
    /// The instruction's fields, parent block and neighbours.
    Inst(Inst),
    Uses(Value),
    /// The block's instruction list.
    Block(Block),
    /// The blocks, their order and edges, and all attributes but those of instructions.
    Graph,
    Everything,
    /// The memoised result that this dependent computed.
    Result(Dependent),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dependent(u32);
entity_impl!(Dependent);

#[derive(Default)]
pub(crate) struct DependencyTracker {
    pub current: Dependent,
    /// `None` for a dependent that is a memoised result.
    attempts: PrimaryMap<Dependent, Option<MatchAttempt>>,
    /// The dependents of each dependency form a linked list. These maps hold the index of its first link.
    heads: [EpochMap; 4],
    links: Vec<Link>,
    /// The most recent read, which consecutive patterns often repeat.
    last_read: (Dependent, usize, usize),
}

#[derive(Clone, Copy)]
struct Link {
    dependent: Dependent,
    next: Option<u32>,
}

impl Dependency {
    /// Returns which map of `DependencyTracker::heads` has this dependency, and its key there.
    #[inline]
    fn to_slot(self) -> (usize, usize) {
        match self {
            Dependency::Inst(inst) => (0, inst.index()),
            Dependency::Uses(Value::Inst(inst)) => (1, inst.index()),
            Dependency::Result(dependent) => (2, dependent.index()),
            Dependency::Graph => (3, 0),
            Dependency::Block(block) => (3, block.index() * 4 + 4),
            Dependency::Uses(Value::Block(block)) => (3, block.index() * 4 + 5),
            Dependency::Uses(Value::Param(param)) => (3, param.index() * 4 + 6),
            Dependency::Uses(Value::Local(local)) => (3, local.index() * 4 + 7),
            Dependency::Everything | Dependency::Uses(_) => (3, 1),
        }
    }
}

impl DependencyTracker {
    /// Must be called before first use.
    pub fn clear(&mut self) {
        self.attempts.clear();
        self.links.clear();
        self.last_read.1 = usize::MAX;
        self.heads.iter_mut().for_each(EpochMap::clear);
        self.begin_dependent(None);
    }

    /// Creates a dependent for `attempt` and makes it current.
    #[inline]
    pub fn begin_dependent(&mut self, attempt: Option<MatchAttempt>) {
        self.current = self.attempts.push(attempt);
    }

    #[inline(always)]
    pub fn record_read(&mut self, dependency: Dependency) {
        let (kind, index) = dependency.to_slot();
        if std::mem::replace(&mut self.last_read, (self.current, kind, index)) != self.last_read {
            self.add_link(kind, index);
        }
    }

    #[inline(never)]
    fn add_link(&mut self, kind: usize, index: usize) {
        let next = self.heads[kind].get(index);
        if next.is_none_or(|first| self.links[first as usize].dependent != self.current) {
            self.heads[kind].insert(index, self.links.len() as u32);
            self.links.push(Link { dependent: self.current, next });
        }
    }

    /// Removes and returns every match attempt that depends on an element of `changed`, directly or through a
    /// memoised result.
    pub fn invalidate_dependents(&mut self, mut changed: Vec<Dependency>) -> Vec<MatchAttempt> {
        let mut attempts = Vec::new();
        self.last_read.1 = usize::MAX;
        while let Some(dependency) = changed.pop() {
            let (kind, index) = dependency.to_slot();
            let mut link = self.heads[kind].remove(index);
            while let Some(Link { dependent, next }) = link.map(|link| self.links[link as usize]) {
                link = next;
                match self.attempts[dependent].take() {
                    Some(attempt) => attempts.push(attempt),
                    None => changed.push(Dependency::Result(dependent)),
                }
            }
        }
        attempts
    }
}
