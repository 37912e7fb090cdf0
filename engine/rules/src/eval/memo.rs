//! The memo table: the results of the calls made so far in a stage.

use std::hash::BuildHasher;

use cranelift_entity::EntityRef;
use hashbrown::HashTable;
use rewright_ir::Sym;
use rustc_hash::FxBuildHasher;

use crate::context::Dependent;
use crate::context::epoch_map::{EpochMap, recycle_table};
use crate::program::DefId;
use crate::value::Val;

/// The first argument, and the second or a tuple of the rest. A missing argument is `Val::NONE`.
pub(super) type Key = (Val, Val);

#[derive(Default)]
pub(super) struct Memo {
    pub entries: Vec<Entry>,
    /// For each definition, its index in `indexes`.
    index_by_definition: EpochMap,
    /// The first `used` are in use. The others are kept to reuse their allocations.
    indexes: Vec<DenseIndex>,
    used: usize,
    /// The function whose instructions and blocks, as sole arguments, are looked up without hashing.
    dense_function: Sym,
    /// The calls that no dense index covers, which `by_hash` indexes. One small table for all definitions stays in
    /// the CPU cache, whereas one table per definition would not.
    hashed_calls: Vec<(Key, DefId, u32)>,
    by_hash: HashTable<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub value: Val,
    pub status: Status,
    /// The dependent under which the computation's reads were recorded.
    pub dependent: Dependent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    /// The fixpoint is not reached yet. The field is the index of its table in the innermost solver.
    Open(u32),
    Done,
}

/// The dense maps from arguments to entry indices, for one definition.
#[derive(Default)]
struct DenseIndex {
    without_arguments: Option<u32>,
    by_inst: EpochMap,
    by_block: EpochMap,
    by_number: EpochMap,
}

impl Memo {
    /// Must be called before first use.
    pub fn clear(&mut self, dense_function: Sym) {
        self.entries.clear();
        self.index_by_definition.clear();
        self.hashed_calls.clear();
        recycle_table(&mut self.by_hash);
        self.used = 0;
        self.dense_function = dense_function;
    }

    /// Returns the index of the entry for a call, and whether it was just created with the status `Running`.
    #[inline(always)]
    pub fn find_or_insert(&mut self, definition: DefId, key: Key) -> (u32, bool) {
        let position = self
            .index_by_definition
            .get(definition.index())
            .map_or_else(|| self.add_index(definition), |position| position as usize);
        let index = &mut self.indexes[position];
        let next = self.entries.len() as u32;
        let entry = match key {
            (first, Val::NONE)
                if let Some((owner, inst)) = first.as_inst()
                    && owner == self.dense_function =>
            {
                index.by_inst.get_or_insert(inst.index(), next)
            }
            (first, Val::NONE)
                if let Some((owner, block)) = first.as_block()
                    && owner == self.dense_function =>
            {
                index.by_block.get_or_insert(block.index(), next)
            }
            (Val::NONE, Val::NONE) => *index.without_arguments.get_or_insert(next),
            (first, Val::NONE) if let Some(number @ 0..=0xf_ffff) = first.as_int() => {
                index.by_number.get_or_insert(number as usize, next)
            }
            _ => self.find_or_insert_hashed(definition, key, next),
        };
        if entry == next {
            self.entries.push(Entry {
                value: Val::NONE,
                status: Status::Running,
                dependent: Dependent::default(),
            });
        }
        (entry, entry == next)
    }

    /// Looks up a call by hash. If it is absent, registers and returns the entry index `next`.
    #[inline(never)]
    fn find_or_insert_hashed(&mut self, definition: DefId, key: Key, next: u32) -> u32 {
        let hashed_calls = &mut self.hashed_calls;
        let hash = |key: Key, definition: DefId| FxBuildHasher.hash_one((key, definition));
        let is_same = |&candidate: &u32| {
            (hashed_calls[candidate as usize].0, hashed_calls[candidate as usize].1) == (key, definition)
        };
        let rehash =
            |&candidate: &u32| hash(hashed_calls[candidate as usize].0, hashed_calls[candidate as usize].1);
        let number = *self
            .by_hash
            .entry(hash(key, definition), is_same, rehash)
            .or_insert(hashed_calls.len() as u32)
            .get();
        if number as usize == hashed_calls.len() {
            hashed_calls.push((key, definition, next));
        }
        hashed_calls[number as usize].2
    }

    #[cold]
    fn add_index(&mut self, definition: DefId) -> usize {
        if self.used == self.indexes.len() {
            self.indexes.push(DenseIndex::default());
        }
        let index = &mut self.indexes[self.used];
        index.without_arguments = None;
        index.by_inst.clear();
        index.by_block.clear();
        index.by_number.clear();
        self.index_by_definition.insert(definition.index(), self.used as u32);
        self.used += 1;
        self.used - 1
    }
}
