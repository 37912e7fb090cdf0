//! Tabled evaluation: the demand-driven fixpoint of one stratum of relations.
//!
//! A solver starts with a call from outside the stratum, and opens a table for each call that this leads to. A
//! condition starts as false (true if `greatest`) and may flip once. A set only grows, and a lattice value only
//! increases.
//!
//! - A `for` over an open set is suspended as a consumer, and resumed once for each answer. That is
//!   semi-naive evaluation: no answer is joined twice.
//! - Any other read of an open table makes the reader a dependent, which runs again if the table changes.
//!
//! When no task is left, every table is final. Solvers nest, but never two for the same stratum.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::memo::Key;
use crate::context::Dependent;
use crate::program::DefId;
use crate::value::Val;

#[derive(Default)]
pub(super) struct StratumSolver {
    pub tables: Vec<Table>,
    pub consumers: Vec<Consumer>,
    /// The registers of suspended consumers.
    pub saved_registers: Vec<Val>,
    pub dependent: Dependent,
    tasks: VecDeque<Task>,
}

pub(super) struct Table {
    pub entry: u32,
    pub definition: DefId,
    pub key: Key,
    pub answers: SmallVec<[Val; 4]>,
    /// A hash set of `answers`, built once there are too many for a linear search.
    seen: FxHashSet<Val>,
    dependents: SmallVec<[u32; 2]>,
    consumers: SmallVec<[u32; 2]>,
    /// The number of times that the table has been run. Each run suspends new consumers.
    run_count: u32,
    is_queued: bool,
    /// The number of times that the table's value has changed.
    pub change_count: u32,
}

pub(super) struct Consumer {
    /// The table that the consumer yields to.
    pub owner: u32,
    pub source: Source,
    pub cursor: usize,
    pub pc: u32,
    /// The offset of the consumer's registers in `saved_registers`.
    pub register_offset: usize,
    run: u32,
    is_queued: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Open(u32),
    Final(Val),
}

#[derive(Clone, Copy)]
pub(super) enum Task {
    Run(u32),
    Resume(u32),
}

impl StratumSolver {
    /// Opens a table, which the caller must run or [`enqueue_table`](Self::enqueue_table).
    pub fn open_table(&mut self, entry: u32, definition: DefId, key: Key) -> u32 {
        self.tables.push(Table {
            entry,
            definition,
            key,
            answers: SmallVec::new(),
            seen: FxHashSet::default(),
            dependents: SmallVec::new(),
            consumers: SmallVec::new(),
            run_count: 0,
            change_count: 0,
            is_queued: false,
        });
        self.tables.len() as u32 - 1
    }

    pub fn enqueue_table(&mut self, table: u32) {
        if !std::mem::replace(&mut self.tables[table as usize].is_queued, true) {
            self.tasks.push_back(Task::Run(table));
        }
    }

    pub fn next_task(&mut self) -> Option<Task> {
        loop {
            let task = self.tasks.pop_front()?;
            match task {
                Task::Run(table) => {
                    let table = &mut self.tables[table as usize];
                    table.is_queued = false;
                    table.run_count += 1;
                }
                Task::Resume(consumer) => {
                    let consumer = &self.consumers[consumer as usize];
                    if consumer.run != self.tables[consumer.owner as usize].run_count {
                        continue;
                    }
                }
            }
            return Some(task);
        }
    }

    pub fn add_dependent(&mut self, dependent: u32, on: u32) {
        let dependents = &mut self.tables[on as usize].dependents;
        if dependents.last() != Some(&dependent) {
            dependents.push(dependent);
        }
    }

    pub fn enqueue_dependents(&mut self, table: u32) {
        for dependent in std::mem::take(&mut self.tables[table as usize].dependents) {
            self.enqueue_table(dependent);
        }
    }

    pub fn suspend_consumer(&mut self, owner: u32, source: Source, pc: u32, registers: &[Val]) {
        let index = self.consumers.len() as u32;
        let run = self.tables[owner as usize].run_count;
        self.consumers.push(Consumer {
            owner,
            source,
            cursor: 0,
            pc,
            register_offset: self.saved_registers.len(),
            run,
            is_queued: true,
        });
        self.saved_registers.extend(registers);
        self.tasks.push_back(Task::Resume(index));
        if let Source::Open(table) = source {
            self.tables[table as usize].consumers.push(index);
        }
    }

    /// Records that `consumer` has processed every answer so far.
    pub fn mark_consumer_idle(&mut self, consumer: u32) {
        self.consumers[consumer as usize].is_queued = false;
    }

    /// Adds `answer`, which must be canonical, to a table. Returns whether it is new.
    pub fn add_answer(&mut self, index: u32, answer: Val) -> bool {
        let table = &mut self.tables[index as usize];
        if table.answers.len() == 16 && table.seen.is_empty() {
            table.seen.extend(&table.answers);
        }
        let is_new =
            if table.seen.is_empty() { !table.answers.contains(&answer) } else { table.seen.insert(answer) };
        if is_new {
            table.answers.push(answer);
            for &consumer in &table.consumers {
                if !std::mem::replace(&mut self.consumers[consumer as usize].is_queued, true) {
                    self.tasks.push_back(Task::Resume(consumer));
                }
            }
            self.enqueue_dependents(index);
        }
        is_new
    }

    pub fn clear(&mut self) {
        self.tables.clear();
        self.consumers.clear();
        self.saved_registers.clear();
        self.tasks.clear();
    }
}
