//! Compares two LLVM IR programs on one run.
//!
//! BEFORE runs first. Each observable action appends an event to a trace: the action, the visible memory, and
//! the environment's response. AFTER is then checked against the trace as it runs and receives the same
//! responses, so it stops at the instruction where it diverges.
//!
//! `inputs` generates arguments and memory, `stubs` models functions without a body, `refinement` compares
//! values and memory, `nondeterminism` searches BEFORE's other runs for a match, and `smt` proves refinement.

pub(crate) mod annotations;
mod changes;
mod driver;
mod entries;
mod globals;
mod inputs;
mod nondeterminism;
mod pair;
mod references;
mod refinement;
mod smt;
mod stubs;
mod write_only;

use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;

use rewright_interp::llvm::{
    AccessKind, AliasMetadata, Allocation, Choice, Environment, Exec, Leaf, Machine, Memory, Reg, Stop, Tag,
    Word, format_output, stop,
};
use rewright_ir::Symbol;
use rustc_hash::FxHashMap;

use self::globals::GlobalInfo;
use self::inputs::InputGenerator;
use self::nondeterminism::ChoiceResolver;
pub(crate) use self::pair::LlvmPair;
use self::refinement::alias_metadata::AliasViolationDetector;
use self::refinement::termination::Termination;
use self::stubs::StubbedCall;
use self::stubs::call_effects::Callees;
use self::stubs::pure_calls::PureCallee;
use crate::trace::elide_middle_lines;
use crate::{Difference, DifferenceKind};

/// The environment of both runs. It records BEFORE's trace, and checks AFTER against it.
struct RefinementChecker {
    inputs: InputGenerator,
    resolver: ChoiceResolver,
    alias_violations: AliasViolationDetector,
    callees: Rc<Callees>,
    is_whole_program: bool,
    events: Vec<Event>,
    /// All output, and each offset in it at which the stream changes.
    output: Vec<u8>,
    streams: Vec<(usize, u64)>,
    /// The functions that BEFORE has called with no effect.
    pure_callees: FxHashMap<Tag, PureCallee>,
    /// The descriptions of what preceded the first event, then of what followed from each event on. It is
    /// `None` except in the rerun that follows the discovery of a difference.
    description: Option<Vec<Vec<String>>>,
    cursor: TraceCursor,
}

struct Event {
    /// The number of output bytes before the event.
    output_offset: usize,
    description: String,
    action: Action,
}

enum Action {
    Calls(Rc<StubbedCall>),
    /// A call from the environment terminates.
    Terminates(Rc<Termination>),
}

/// One program's position in the trace.
#[derive(Default)]
struct TraceCursor {
    is_after: bool,
    event_index: usize,
    output_offset: usize,
    /// The number of stubbed calls that could have written to memory other than their arguments.
    epoch: u64,
    volatile_accesses: u64,
    /// A pass may split a volatile `memcpy` into any number of accesses, so then they are not compared.
    has_volatile_copy: bool,
    /// The number of stubbed calls of each function.
    call_counts: FxHashMap<Tag, u32>,
    /// For each function, the number of calls since the last event that had no effect although their attributes
    /// allow one.
    pure_call_counts: FxHashMap<Tag, u64>,
    /// The allocations whose address the environment may have captured.
    escaped: Vec<AllocationId>,
    /// In AFTER's run, maps each allocation of BEFORE to the corresponding one.
    counterparts: FxHashMap<Tag, AllocationId>,
    undefinedness: Option<Undefinedness>,
}

/// The way in which AFTER is less defined than BEFORE.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undefinedness {
    UndefinedBits,
    Poison,
    UndefinedBehaviour,
}

/// Identifies one allocation, even after its tag has been reused.
#[derive(Clone, Copy)]
struct AllocationId {
    tag: Tag,
    serial: u64,
}

/// Stops the run, because AFTER has diverged from BEFORE's trace.
#[cold]
fn stop_at_difference<T>(difference: Difference) -> Exec<T> {
    stop(Stop::Interrupted(Box::new(difference)))
}

impl RefinementChecker {
    fn record_event(&mut self, description: String, action: Action) {
        self.events.push(Event { output_offset: self.cursor.output_offset, description, action });
        self.cursor.event_index += 1;
    }

    /// Advances AFTER past any calls that a pass may remove, and returns the next event if `is_expected`
    /// accepts it.
    fn seek_event(&mut self, is_expected: impl Fn(&Action) -> bool) -> Option<&Action> {
        let is_removable =
            |action: &Action| matches!(action, Action::Calls(call) if call.effects.is_removable());
        let rest = &self.events[self.cursor.event_index..];
        let skipped =
            rest.iter().position(|event| is_expected(&event.action) || !is_removable(&event.action))?;
        let event = &rest[skipped];
        if !is_expected(&event.action) || event.output_offset != self.cursor.output_offset {
            return None;
        }
        self.cursor.event_index += skipped;
        Some(&event.action)
    }

    /// Describes what BEFORE did at the position that AFTER has reached.
    fn describe_expected(&self) -> String {
        match self.events.get(self.cursor.event_index) {
            Some(event) if event.output_offset <= self.cursor.output_offset => event.description.clone(),
            _ => format!("prints {}", format_output(&self.output[self.find_line_start()..])),
        }
    }

    /// Returns the description of the common prefix of both traces.
    fn take_description(&mut self) -> Vec<String> {
        let lines = self.description.take().unwrap_or_default().into_iter();
        elide_middle_lines(lines.take(self.cursor.event_index + 1).flatten().collect())
    }

    fn find_line_start(&self) -> usize {
        self.output[..self.cursor.output_offset]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1)
    }
}

/// A machine whose environment is a [`RefinementChecker`].
struct Run<'a, 'm>(Machine<'a, 'm, RefinementChecker>);

impl<'a, 'm> Deref for Run<'a, 'm> {
    type Target = Machine<'a, 'm>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Run<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Run<'_, '_> {
    fn checker_mut(&mut self) -> &mut RefinementChecker {
        self.0.environment_mut()
    }

    /// Returns `None` if `tag` is not that of a global.
    fn get_global(&self, tag: Tag) -> Option<&GlobalInfo> {
        self.0.environment().inputs.globals.get(tag as usize)
    }

    /// Returns the result of `format` if the trace is being described, and an empty string otherwise.
    fn format_if_describing(&mut self, format: impl FnOnce(&mut Self) -> String) -> String {
        if self.checker_mut().description.is_some() { format(self) } else { String::new() }
    }

    /// Appends `line` to the description of BEFORE's trace, if that is being recorded.
    fn describe_event(&mut self, line: impl FnOnce(&mut Self) -> String) {
        if self.checker_mut().trace_mut().is_some() {
            let line = line(self);
            Machine::record_trace(self, |_| line);
        }
    }
}

impl Environment for RefinementChecker {
    fn is_open(&self) -> bool {
        true
    }

    fn is_whole_program(&self) -> bool {
        self.is_whole_program
    }

    /// Output is compared as a byte sequence, independently of the calls that write it, so that `printf` may
    /// become `puts`.
    fn write_output(&mut self, stream: u64, text: &[u8]) -> Exec<std::io::Result<()>> {
        let start = self.cursor.output_offset;
        if !self.cursor.is_after {
            if !text.is_empty() && self.streams.last().is_none_or(|&(_, last)| last != stream) {
                self.streams.push((start, stream));
            }
            self.output.extend(text);
            self.cursor.output_offset += text.len();
            return Ok(Ok(()));
        }
        let is_kept =
            |event: &&Event| !matches!(&event.action, Action::Calls(call) if call.effects.is_removable());
        let end = self.events[self.cursor.event_index..]
            .iter()
            .find(is_kept)
            .map_or(self.output.len(), |event| event.output_offset);
        let common_length = self.output[start..end].iter().zip(text).take_while(|(a, b)| a == b).count();
        self.cursor.output_offset += common_length;
        if common_length < text.len() {
            let line =
                [&self.output[self.find_line_start()..self.cursor.output_offset], &text[common_length..]]
                    .concat();
            let after = format!("prints {}", format_output(&line));
            return stop_at_difference(Difference::new(
                DifferenceKind::Output,
                self.describe_expected(),
                after,
            ));
        }
        let first = self.streams.partition_point(|&(from, _)| from <= start).saturating_sub(1);
        let mut used = self.streams[first..]
            .iter()
            .take_while(|&&(from, _)| from < start + common_length && common_length > 0);
        if used.any(|&(_, expected)| expected != stream) {
            let [before, after] =
                ["one stream", "another"].map(|stream| format!("prints {} to {stream}", format_output(text)));
            return stop_at_difference(Difference::new(DifferenceKind::OutputStream, before, after));
        }
        Ok(Ok(()))
    }

    fn get_object_size(&self, tag: Tag) -> Option<u64> {
        self.inputs.get_object_size(tag)
    }

    fn get_object_at_null(&mut self) -> Option<Reg> {
        self.inputs.get_null_object()
    }

    fn get_generated_contents(&self, tag: Tag) -> Option<&[Word]> {
        self.inputs.get_contents(tag)
    }

    fn generate_contents(
        &mut self,
        memory: &mut Memory,
        tag: Tag,
        offset: u64,
        leaf: &Leaf,
        access: AccessKind,
    ) -> Option<Reg> {
        self.inputs.generate_bytes(memory, tag, offset, leaf, access)
    }

    fn overrides_initializer(&mut self, tag: Tag, symbol: &Symbol) -> bool {
        !self.is_whole_program && self.inputs.should_generate_global(tag, symbol)
    }

    /// A whole program often runs only once, so it gets the choices that a real machine would make.
    fn choose(&mut self, choice: Choice) -> u64 {
        let choices = (!self.is_whole_program).then_some(&mut self.inputs.choices);
        match self.cursor.is_after {
            true => self.resolver.resolve_after(choice, choices),
            false => self.resolver.resolve_before(
                choice,
                choices,
                (self.cursor.event_index, self.cursor.output_offset),
            ),
        }
    }

    fn is_in_extent(&mut self, tag: Tag, offsets: Range<u64>) -> bool {
        self.inputs.check_bounds(tag, offsets, self.cursor.is_after)
    }

    fn record_alias_metadata(
        &mut self,
        tag: Tag,
        allocation: &Allocation,
        offsets: Range<u64>,
        metadata: &Rc<AliasMetadata>,
    ) {
        if self.description.is_some() && !self.cursor.is_after && !self.is_whole_program {
            self.alias_violations.record_access(tag, allocation, offsets, metadata);
        }
    }

    fn record_volatile_access(&mut self, pointer: Reg) {
        self.cursor.volatile_accesses += u64::from(pointer.tag < self.inputs.image.foreign_tags().end);
    }

    fn record_volatile_copy(&mut self) {
        self.cursor.has_volatile_copy = true;
    }

    fn trace_mut(&mut self) -> Option<&mut Vec<String>> {
        if self.cursor.is_after {
            return None;
        }
        let description = self.description.as_mut()?;
        description.resize_with(self.cursor.event_index + 1, Vec::new);
        description.last_mut()
    }
}
