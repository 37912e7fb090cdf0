//! Calls and returns: frames, memoisation, and the scheduling of stratum solvers.

use smallvec::SmallVec;

use super::Machine;
use crate::bytecode::{Bytecode, Instruction, Pc, Reg, RegisterList};
use crate::context::heap::Heap;
use crate::context::{Dependency, Dependent};
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::eval::memo::{Entry, Key, Status};
use crate::eval::solver::{Source, StratumSolver, Task};
use crate::program::{Body, DefId, Strategy};
use crate::value::{OwnedValue, Tag, Val};

type Values = SmallVec<[Val; 6]>;

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub bytecode: &'a Bytecode,
    /// The instruction that is running, or that is waiting for a callee.
    pub pc: Pc,
    /// The index of the frame's first register.
    pub base: usize,
    pub continuation: Continuation,
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub fn current_instruction(&self) -> &'a Instruction {
        &self.bytecode.instructions[self.pc as usize]
    }
}

/// How the result of a frame is used.
#[derive(Clone, Copy)]
pub(super) enum Continuation {
    Root,
    /// The result completes a memo entry. `dependent` is restored in the dependency tracker afterwards.
    Entry {
        to: Reg,
        entry: u32,
        dependent: Dependent,
    },
    /// The first run of a table, for a caller in the same stratum, which then repeats its call.
    FirstRun {
        table: u32,
    },
    /// A solver task. When no task is left, the solver's caller repeats its call.
    Task {
        table: u32,
        consumer: Option<u32>,
        dependent: Dependent,
    },
}

impl Continuation {
    pub fn get_table(self) -> u32 {
        let (Continuation::FirstRun { table } | Continuation::Task { table, .. }) = self else {
            unreachable!("a tabled relation runs only for a table")
        };
        table
    }
}

#[inline(always)]
pub(super) fn make_memo_key(heap: &mut Heap, registers: &[Val], arguments: &[Reg]) -> Key {
    let mut argument = |register: Reg| heap.canonicalize(registers[register as usize]);
    match *arguments {
        [] => (Val::NONE, Val::NONE),
        [only] => (argument(only), Val::NONE),
        [first, second] => (argument(first), argument(second)),
        [first, ref rest @ ..] => (
            argument(first),
            heap.intern_record_from_iter(Tag::TUPLE, rest.iter().map(|&other| registers[other as usize])),
        ),
    }
}

impl<'a> Machine<'a> {
    pub(super) fn read_registers(&self, frame: &Frame<'_>, list: RegisterList) -> Values {
        frame
            .bytecode
            .get_registers(list)
            .iter()
            .map(|&register| self.registers[frame.base + register as usize])
            .collect()
    }

    #[inline(always)]
    pub(super) fn push_frame(
        &mut self,
        frame: &mut Frame<'a>,
        callee: DefId,
        arguments: RegisterList,
        continuation: Continuation,
    ) {
        let bytecode = self.bytecode_cache.get_definition(self.context.pass.program, callee);
        let base = frame.base + frame.bytecode.register_count as usize;
        self.reserve_registers(base, bytecode);
        for (index, &register) in frame.bytecode.get_registers(arguments).iter().enumerate() {
            self.registers[base + index] = self.registers[frame.base + register as usize];
        }
        self.callers.push(std::mem::replace(frame, Frame { bytecode, pc: 0, base, continuation }));
    }

    /// Pops the running frame with the result `value`. Returns `false` if it was the root.
    #[inline(always)]
    pub(super) fn pop_frame(&mut self, frame: &mut Frame<'a>, value: Val) -> bool {
        let to = match frame.continuation {
            Continuation::Root => return false,
            Continuation::Entry { to, entry, dependent } => {
                let finished = &mut self.memo.entries[entry as usize];
                finished.value = value;
                finished.status = Status::Done;
                self.restore_dependent(dependent);
                self.record_result_read(entry);
                Some(to)
            }
            Continuation::FirstRun { table } => {
                self.merge_result(table, value);
                None
            }
            Continuation::Task { table, dependent, .. } => {
                self.merge_result(table, value);
                if self.start_task(frame, dependent) {
                    return true;
                }
                self.finish_solver();
                self.restore_dependent(dependent);
                None
            }
        };
        *frame = self.callers.pop().expect("only the root has no caller");
        // Any other caller executes its call again, and then finds the result in the memo table.
        if let Some(to) = to {
            self.registers[frame.base + to as usize] = value;
            frame.pc = frame.current_instruction().next;
        }
        true
    }

    fn make_call_key(&mut self, frame: &Frame<'a>, arguments: RegisterList) -> Key {
        make_memo_key(
            &mut self.context.heap,
            &self.registers[frame.base..],
            frame.bytecode.get_registers(arguments),
        )
    }

    fn unpack_key(&self, definition: DefId, (first, rest): Key) -> Values {
        match self.context.pass.program.definitions[definition].params.len() {
            count @ 0..=2 => Values::from_slice(&[first, rest][..count]),
            _ => [first].iter().chain(self.context.heap.get_items(rest)).copied().collect(),
        }
    }

    /// Evaluates a call from outside the callee's stratum whose memo entry is not complete.
    #[inline(always)]
    pub(super) fn evaluate_call(
        &mut self,
        frame: &mut Frame<'a>,
        (entry, is_new): (u32, bool),
        key: Key,
        to: Reg,
        callee: DefId,
        arguments: RegisterList,
    ) -> EvalResult<()> {
        if !is_new {
            return Err(self.make_cycle_error(frame, entry));
        }
        self.count_tick(frame)?;
        let dependent = self.begin_dependent(entry);
        let definition = &self.context.pass.program.definitions[callee];
        if definition.is_summary || matches!(definition.body, Body::New(_)) {
            let arguments = self.read_registers(frame, arguments);
            let precomputed = if definition.is_summary {
                self.fetch_summary(callee, &arguments)?
            } else {
                Some(self.context.get_or_create_object(callee, &arguments)?)
            };
            if let Some(value) = precomputed {
                self.callers.push(*frame);
                frame.continuation = Continuation::Entry { to, entry, dependent };
                self.pop_frame(frame, value);
                return Ok(());
            }
        }
        if !matches!(definition.strategy, Strategy::Tabled(_)) {
            self.push_frame(frame, callee, arguments, Continuation::Entry { to, entry, dependent });
            return Ok(());
        }
        if self.solver_depth == self.solvers.len() {
            self.solvers.push(StratumSolver::default());
        }
        self.solvers[self.solver_depth].dependent = self.memo.entries[entry as usize].dependent;
        self.solver_depth += 1;
        let table = self.open_table(entry, callee, key);
        self.push_frame(frame, callee, arguments, Continuation::Task { table, consumer: None, dependent });
        Ok(())
    }

    fn fetch_summary(&mut self, callee: DefId, arguments: &[Val]) -> EvalResult<Option<Val>> {
        let heap = &mut self.context.heap;
        let arguments: Vec<OwnedValue> =
            arguments.iter().map(|&argument| heap.export_value(argument)).collect::<EvalResult<_>>()?;
        Ok(self
            .context
            .pass
            .host
            .get_summary(callee, &arguments)
            .transpose()?
            .map(|value| heap.import_value(&value)))
    }

    /// Completes a new entry of the running stratum if the host has its summary. Returns whether it does.
    fn try_complete_from_summary(&mut self, entry: u32, callee: DefId, key: Key) -> EvalResult<bool> {
        if !self.context.pass.program.definitions[callee].is_summary {
            return Ok(false);
        }
        let Some(value) = self.fetch_summary(callee, &self.unpack_key(callee, key))? else {
            return Ok(false);
        };
        self.memo.entries[entry as usize] =
            Entry { value, status: Status::Done, dependent: self.solvers[self.solver_depth - 1].dependent };
        Ok(true)
    }

    /// Reads the current value of a relation in the caller's own stratum.
    pub(super) fn call_in_stratum(
        &mut self,
        frame: &mut Frame<'a>,
        to: Reg,
        callee: DefId,
        arguments: RegisterList,
    ) -> EvalResult<()> {
        let key = self.make_call_key(frame, arguments);
        let (entry, is_new) = self.memo.find_or_insert(callee, key);
        if is_new && !self.try_complete_from_summary(entry, callee, key)? {
            self.count_tick(frame)?;
            let table = self.open_table(entry, callee, key);
            self.push_frame(frame, callee, arguments, Continuation::FirstRun { table });
            return Ok(());
        }
        self.count_tick(frame)?;
        let Entry { mut value, status: state, .. } = self.memo.entries[entry as usize];
        match state {
            Status::Open(table) if self.may_change(callee, value) => {
                let is_set = self.is_set(callee);
                let solver = &mut self.solvers[self.solver_depth - 1];
                solver.add_dependent(frame.continuation.get_table(), table);
                if is_set {
                    value = self
                        .context
                        .heap
                        .alloc_flat_list(solver.tables[table as usize].answers.iter().copied());
                }
            }
            _ => self.record_result_read(entry),
        }
        self.registers[frame.base + to as usize] = value;
        frame.pc = frame.current_instruction().next;
        Ok(())
    }

    pub(super) fn subscribe_to_set(
        &mut self,
        frame: &Frame<'a>,
        callee: DefId,
        arguments: RegisterList,
    ) -> EvalResult<()> {
        let key = self.make_call_key(frame, arguments);
        let (entry, is_new) = self.memo.find_or_insert(callee, key);
        if is_new && !self.try_complete_from_summary(entry, callee, key)? {
            let table = self.open_table(entry, callee, key);
            self.solvers[self.solver_depth - 1].enqueue_table(table);
        }
        self.record_result_read(entry);
        let source = match self.memo.entries[entry as usize] {
            Entry { status: Status::Open(table), .. } => Source::Open(table),
            Entry { value, .. } => Source::Final(value),
        };
        let registers = &self.registers[frame.base..][..frame.bytecode.register_count as usize];
        self.solvers[self.solver_depth - 1].suspend_consumer(
            frame.continuation.get_table(),
            source,
            frame.current_instruction().next,
            registers,
        );
        self.count_tick(frame)
    }

    /// Returns the initial value of an open table. The answers of a set are kept in its table instead.
    fn get_initial_value(&mut self, definition: DefId) -> Val {
        let definition = &self.context.pass.program.definitions[definition];
        match (&definition.body, &definition.lattice) {
            (&Body::Relation { greatest, .. }, _) => Val::from(greatest),
            (_, Some(lattice)) => {
                let bottom = self.context.heap.import_value(&lattice.bottom);
                self.context.heap.canonicalize(bottom)
            }
            _ => Val::NONE,
        }
    }

    fn is_set(&self, definition: DefId) -> bool {
        matches!(self.context.pass.program.definitions[definition].body, Body::Yields(_))
    }

    /// Returns whether an open table with `value` may still change. A condition flips only once.
    fn may_change(&self, definition: DefId, value: Val) -> bool {
        match self.context.pass.program.definitions[definition].body {
            Body::Relation { greatest, .. } => value == Val::from(greatest),
            _ => true,
        }
    }

    fn open_table(&mut self, entry: u32, definition: DefId, key: Key) -> u32 {
        let value = self.get_initial_value(definition);
        let solver = &mut self.solvers[self.solver_depth - 1];
        let table = solver.open_table(entry, definition, key);
        self.memo.entries[entry as usize] =
            Entry { value, status: Status::Open(table), dependent: solver.dependent };
        table
    }

    /// Merges `value`, the result of one run of `table`, into its memo entry.
    fn merge_result(&mut self, table: u32, value: Val) {
        let open_table = &mut self.solvers[self.solver_depth - 1].tables[table as usize];
        let entry = &mut self.memo.entries[open_table.entry as usize];
        let heap = &mut self.context.heap;
        let definition = &self.context.pass.program.definitions[open_table.definition];
        let value = match (&definition.lattice, &definition.body) {
            (Some(lattice), _) => {
                let widened = match &lattice.widening {
                    Some((max_changes, top))
                        if open_table.change_count >= *max_changes && !heap.are_equal(value, entry.value) =>
                    {
                        heap.import_value(top)
                    }
                    _ => value,
                };
                heap.canonicalize(widened)
            }
            (_, &Body::Relation { greatest, .. }) if value == Val::from(greatest) => return,
            _ => value,
        };
        if std::mem::replace(&mut entry.value, value) != value {
            open_table.change_count += 1;
            self.lattice_change_count += usize::from(definition.lattice.is_some());
            self.solvers[self.solver_depth - 1].enqueue_dependents(table);
        }
    }

    /// Reuses `frame` for the solver's next task. Returns `false` if there is none.
    fn start_task(&mut self, frame: &mut Frame<'a>, dependent: Dependent) -> bool {
        while let Some(task) = self.solvers[self.solver_depth - 1].next_task() {
            let solver = &self.solvers[self.solver_depth - 1];
            let (table, consumer) = match task {
                Task::Run(table) => (table, None),
                Task::Resume(consumer) => (solver.consumers[consumer as usize].owner, Some(consumer)),
            };
            let open_table = &solver.tables[table as usize];
            let definition = open_table.definition;
            let key = open_table.key;
            if !self.may_change(definition, self.memo.entries[open_table.entry as usize].value) {
                continue;
            }
            let bytecode = self.bytecode_cache.get_definition(self.context.pass.program, definition);
            self.reserve_registers(frame.base, bytecode);
            *frame = Frame {
                bytecode,
                pc: 0,
                base: frame.base,
                continuation: Continuation::Task { table, consumer, dependent },
            };
            if let Some(consumer) = consumer {
                let solver = &self.solvers[self.solver_depth - 1];
                let count = bytecode.register_count as usize;
                let consumer = &solver.consumers[consumer as usize];
                self.registers[frame.base..][..count]
                    .copy_from_slice(&solver.saved_registers[consumer.register_offset..][..count]);
                frame.pc = consumer.pc;
            } else {
                let arguments = self.unpack_key(definition, key);
                self.registers[frame.base..][..arguments.len()].copy_from_slice(&arguments);
            }
            return true;
        }
        false
    }

    fn finish_solver(&mut self) {
        self.solver_depth -= 1;
        if self.solver_depth == 0 {
            self.lattice_change_count = 0;
        }
        let solver = &mut self.solvers[self.solver_depth];
        for table in &solver.tables {
            let entry = &mut self.memo.entries[table.entry as usize];
            entry.status = Status::Done;
            if matches!(self.context.pass.program.definitions[table.definition].body, Body::Yields(_)) {
                self.answer_count -= table.answers.len();
                entry.value = self.context.heap.alloc_flat_list(table.answers.iter().copied());
            }
        }
        solver.clear();
    }

    /// Starts the dependent for `entry`, and returns the previously current one.
    #[inline]
    fn begin_dependent(&mut self, entry: u32) -> Dependent {
        let Some(tracker) = &mut self.context.tracker else { return Dependent::default() };
        let interrupted = tracker.current;
        tracker.begin_dependent(None);
        self.memo.entries[entry as usize].dependent = tracker.current;
        interrupted
    }

    #[inline]
    fn restore_dependent(&mut self, dependent: Dependent) {
        if let Some(tracker) = &mut self.context.tracker {
            tracker.current = dependent;
        }
    }

    #[inline]
    fn record_result_read(&mut self, entry: u32) {
        if let Some(tracker) = &mut self.context.tracker {
            tracker.record_read(Dependency::Result(self.memo.entries[entry as usize].dependent));
        }
    }

    #[cold]
    fn make_cycle_error(&mut self, frame: &Frame<'a>, repeated_entry: u32) -> Box<RuleDiagnostic> {
        let frames: Vec<Frame<'a>> = self.callers.iter().chain([frame]).copied().collect();
        let first = frames.iter().position(
            |frame| matches!(frame.continuation, Continuation::Entry { entry, .. } if entry == repeated_entry),
        );
        let cycle = &frames[first.unwrap_or(0)..];
        let mut calls = Vec::new();
        for (frame, id) in cycle.iter().take(8).filter_map(|frame| Some((frame, frame.bytecode.definition?)))
        {
            let definition = &self.context.pass.program.definitions[id];
            let arguments = &self.registers[frame.base..][..definition.params.len()];
            let arguments: Vec<String> =
                arguments.iter().map(|&argument| self.context.format_value(argument)).collect();
            calls.push(format!("{}({})", definition.name, arguments.join(", ")));
        }
        if cycle.len() > 8 {
            calls.push(format!("{} more", cycle.len() - 8));
        }
        calls.extend(calls.first().cloned());
        RuleDiagnostic::error(format!("a function depends on its own result: {}", calls.join(" -> ")))
            .with_help("for a fixpoint, use a `rel`")
    }
}
