//! Snapshots of the memory that the environment can observe at one event of BEFORE's run.
//!
//! Globals and foreign objects are the same objects in both programs, so only their changes are recorded. Any
//! other allocation is recorded in full, if it is reachable.

use rewright_interp::llvm::{AllocationKind, Exec, Liveness, Reg, Tag, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::choices::hash_key;
use crate::llvm::AllocationId;
use crate::llvm::Run;
use crate::llvm::globals::Visibility;

#[derive(Default)]
pub(crate) struct Snapshot {
    pub objects: FxHashMap<Tag, Object>,
    /// The allocations that are visible because they escaped at an earlier event.
    pub escaped: Vec<Tag>,
    pub scope: Scope,
    /// The allocations that a `noalias` parameter made inaccessible to the environment.
    pub exclusive: Vec<Tag>,
    /// `None` if volatile accesses are not compared.
    pub volatile_accesses: Option<u64>,
}

pub(crate) struct Object {
    pub base: u64,
    /// `None` if the object was not live or may not be read. An omitted word is unchanged since the start of
    /// the run, or is entirely undef.
    pub words: Option<Vec<(usize, Word)>>,
    /// For a generated object, the initial value of each of `words`, as far as it had been generated at the
    /// snapshot.
    pub initial_words: Vec<Word>,
}

/// Selects the objects that are visible in addition to those that the roots point to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    /// No others, not even those that are reachable from the roots' objects.
    #[default]
    Arguments,
    Public,
    /// Public and private objects, when the entry function returns.
    Everything,
}

/// A value that is passed to the environment.
#[derive(Clone, Copy)]
pub(crate) struct Root {
    pub value: Reg,
    pub is_read: bool,
    pub is_captured: bool,
}

impl Run<'_, '_> {
    /// Returns whether `tag` refers to the same object in both programs.
    pub(crate) fn is_shared(&self, tag: Tag) -> bool {
        self.image().foreign_tags().contains(&tag)
            || self.get_global(tag).is_some_and(|global| global.has_identity)
    }

    /// Returns whether `tag` is shared and has the same initial contents in both programs.
    pub(crate) fn is_comparable_by_changes(&self, tag: Tag) -> bool {
        self.is_shared(tag) && !self.get_global(tag).is_some_and(|global| global.is_changed)
    }

    pub(crate) fn is_in_scope(&self, tag: Tag, scope: Scope) -> bool {
        let visibility = match self.get_global(tag) {
            Some(global) => global.visibility,
            None => self.0.environment().inputs.get_visibility(tag),
        };
        match visibility {
            Visibility::Public => scope != Scope::Arguments,
            Visibility::Private => scope == Scope::Everything,
            Visibility::Hidden => false,
        }
    }

    pub(crate) fn take_snapshot(&mut self, roots: &[Root], scope: Scope) -> Exec<Snapshot> {
        let mut escaped = std::mem::take(&mut self.checker_mut().cursor.escaped);
        escaped.retain(|&AllocationId { tag, serial }| {
            let allocation = self.get_allocation(tag);
            allocation.serial == serial && allocation.state != Liveness::Released
        });
        let cursor = &self.0.environment().cursor;
        let volatile_accesses = (!cursor.has_volatile_copy).then_some(cursor.volatile_accesses);
        let mut snapshot = Snapshot {
            scope,
            volatile_accesses,
            exclusive: self.iter_noalias_allocations().collect(),
            ..Snapshot::default()
        };
        snapshot.escaped = escaped.iter().map(|allocation| allocation.tag).collect();
        let mut escaped_tags: FxHashSet<Tag> = snapshot.escaped.iter().copied().collect();
        let visible_escaped: &[Tag] = if scope == Scope::Arguments { &[] } else { &snapshot.escaped };
        let shared = self.memory().touched().iter().copied().filter(|&tag| self.is_in_scope(tag, scope));
        // An allocation that may not be read is visited last, in case a readable path reaches it too.
        let mut worklist: Vec<Root> = roots.iter().filter(|root| !root.is_read).copied().collect();
        worklist.extend(
            visible_escaped
                .iter()
                .copied()
                .chain(shared)
                .filter(|tag| !snapshot.exclusive.contains(tag))
                .map(|tag| Root { value: Reg::pointer(tag, 0), is_read: true, is_captured: false }),
        );
        worklist.extend(roots.iter().filter(|root| root.is_read));
        while let Some(Root { value: Reg { tag, .. }, is_read, is_captured }) = worklist.pop() {
            if tag != 0
                && is_captured
                && !(self.is_shared(tag) && self.is_in_scope(tag, Scope::Public))
                && escaped_tags.insert(tag)
            {
                escaped.push(AllocationId { tag, serial: self.get_allocation(tag).serial });
            }
            if tag == 0 || snapshot.objects.contains_key(&tag) {
                continue;
            }
            if !self.is_comparable_by_changes(tag) {
                self.materialize_object(tag)?;
            }
            let object = self.snapshot_object(tag, is_read);
            let cost = 1 + self.get_allocation(tag).words.len() as u64 / 32;
            self.charge_steps(cost)?;
            let pointees =
                object.words.iter().flatten().flat_map(|(_, word)| word.tags).filter(|&tag| tag != 0);
            worklist.extend(pointees.map(|tag| Root {
                value: Reg::pointer(tag, 0),
                is_read: scope != Scope::Arguments,
                is_captured: true,
            }));
            let size = 2 * size_of::<Object>() + object.words.as_ref().map_or(0, Vec::len) * 8;
            self.memory_mut().charge_bytes(size as u64)?;
            snapshot.objects.insert(tag, object);
        }
        self.checker_mut().cursor.escaped = escaped;
        Ok(snapshot)
    }

    fn snapshot_object(&self, tag: Tag, is_read: bool) -> Object {
        let allocation = self.get_allocation(tag);
        let all = allocation.words.iter().map(|&word| self.to_external_word(word)).enumerate();
        let words =
            (is_read && matches!(allocation.state, Liveness::Live | Liveness::Untouched)).then(|| match self
                .get_initial_contents(tag)
            {
                _ if !self.is_comparable_by_changes(tag) => {
                    all.filter(|&(_, word)| word != Word::UNDEF).collect()
                }
                Some(initial) => all.filter(|&(index, word)| word != initial[index]).collect(),
                None => Vec::new(),
            });
        let initial =
            if allocation.kind == AllocationKind::Generated { self.get_initial_contents(tag) } else { None };
        let initial_words = words.iter().flatten().filter_map(|&(index, _)| Some(initial?[index])).collect();
        Object { base: allocation.base, words, initial_words }
    }

    /// Hashes the non-pointer words that the program has changed in public memory, except in the allocations
    /// `exclusive`. Returns `None` if it has written undef bits there.
    pub(crate) fn hash_public_changes(&self, exclusive: &[Tag]) -> Option<u64> {
        let public = self
            .memory()
            .written()
            .iter()
            .filter(|(tag, _)| self.is_in_scope(*tag, Scope::Public) && !exclusive.contains(tag));
        let words = public.flat_map(|(tag, old)| {
            (0u64..).zip(old.iter().zip(&self.get_allocation(*tag).words)).map(move |word| (tag, word))
        });
        if words.clone().any(|(_, (_, (old, new)))| new.undef != 0 && new != old) {
            return None;
        }
        let numbers =
            words.filter(|(_, (_, (old, new)))| old.bits != new.bits && new.undef == 0 && new.tags == [0; 2]);
        let hashes = numbers.map(|(tag, (index, (old, new)))| hash_key((tag, index, old.bits ^ new.bits)));
        Some(hashes.fold(0, u64::wrapping_add))
    }

    /// Returns the initial contents of the shared object `tag`, if this run has written to it.
    pub(crate) fn get_initial_contents(&self, tag: Tag) -> Option<&[Word]> {
        self.memory().written().iter().find(|(written, _)| *written == tag).map(|(_, words)| &words[..])
    }
}
