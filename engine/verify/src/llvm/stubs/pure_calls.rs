//! Calls of functions without a body that write no memory. They are not events, and their result is a
//! function of the arguments and of the memory that they may read.
//!
//! The attributes of the active functions restrict a callee too: in a `memory(read)` body every call is pure,
//! and no call reads the allocation of a `noalias` parameter. Inlining removes such a restriction from AFTER,
//! but the callee is still the same function. So a call in AFTER may get the result that BEFORE got for a
//! subset of its inputs.

use rewright_interp::llvm::{
    AllocationKind, Call, Choice, Environment, Exec, Liveness, Reg, Tag, ValueClass,
};
use rewright_ir::llvm::semantics::Access;
use smallvec::SmallVec;

use super::call_effects::CallEffects;
use crate::choices::hash_key;
use crate::llvm::inputs::ValueRequirements;
use crate::llvm::{Action, Run};

/// The maximum number of read sets that are recorded for one callee.
const MAX_READ_SETS: usize = 16;

/// What BEFORE's pure calls of one function have read.
#[derive(Default)]
pub(crate) struct PureCallee {
    /// Whether the attributes of any call limited it to the memory of its arguments.
    reads_only_arguments: bool,
    read_sets: Vec<ReadSet>,
}

/// The memory on which the result of a pure call depends.
#[derive(Clone, PartialEq)]
struct ReadSet {
    /// For each register of the arguments, whether the callee reads through it.
    arguments: SmallVec<[bool; 8]>,
    /// Whether it reads public memory, except for the allocations in `excluded`.
    reads_other: bool,
    excluded: Vec<Tag>,
}

impl ReadSet {
    fn is_subset_of(&self, other: &ReadSet) -> bool {
        self.arguments.len() == other.arguments.len()
            && self.arguments.iter().zip(&other.arguments).all(|(&reads, &other_reads)| !reads || other_reads)
            && (!self.reads_other
                || other.reads_other && other.excluded.iter().all(|tag| self.excluded.contains(tag)))
    }
}

impl Run<'_, '_> {
    /// Returns whether `call` is pure, and so not an event. AFTER may have lost the attribute that made it
    /// pure in BEFORE, but may not add one.
    pub(crate) fn is_pure_call(&mut self, call: &Call, effects: &CallEffects) -> bool {
        let checker = self.checker_mut();
        let is_pure = if checker.cursor.is_after {
            let expected = match checker.events.get(checker.cursor.event_index).map(|event| &event.action) {
                Some(Action::Calls(next)) if next.callee == call.callee => Some(next),
                _ => None,
            };
            let call_count = checker.cursor.pure_call_counts.get(&call.callee).copied().unwrap_or(0);
            match (checker.pure_callees.contains_key(&call.callee), expected) {
                (true, Some(next)) => effects.is_pure() || call_count < next.preceding_pure_calls,
                (true, None) => true,
                (false, _) => effects.is_pure() && expected.is_none(),
            }
        } else {
            effects.is_pure()
        };
        if is_pure && effects.declared.may_write {
            *checker.cursor.pure_call_counts.entry(call.callee).or_default() += 1;
        }
        is_pure
    }

    /// Chooses how many of BEFORE's pure calls of `callee` since the last event AFTER still makes. AFTER's
    /// attributes may not distinguish them from the event that follows.
    pub(crate) fn choose_remaining_pure_calls(&mut self, callee: Tag) -> u64 {
        let checker = self.checker_mut();
        let Some(&call_count) = checker.cursor.pure_call_counts.get(&callee) else { return 0 };
        call_count - checker.choose(Choice::RemovedCalls(call_count + 1))
    }

    /// Returns an empty vector, which represents poison, if the call reads undef bits.
    pub(crate) fn generate_pure_result(&mut self, call: &Call, effects: &CallEffects) -> Exec<Vec<Reg>> {
        let read_set = self.record_read_set(call, effects);
        let input_key = self.hash_inputs(call, &read_set);
        let other_read_sets = if self.checker_mut().cursor.is_after {
            let recorded = self.0.environment().pure_callees.get(&call.callee).into_iter();
            let recorded = recorded.flat_map(|callee| &callee.read_sets);
            recorded.filter(|&other| *other != read_set && other.is_subset_of(&read_set)).cloned().collect()
        } else {
            // The same call outside the running functions must give the same result.
            let arguments = effects.declared.reads_arguments.clone();
            let declared =
                ReadSet { arguments, reads_other: effects.declared.reads_other, excluded: Vec::new() };
            if declared == read_set { Vec::new() } else { vec![declared] }
        };
        let other_keys: Vec<u64> =
            other_read_sets.iter().filter_map(|other| self.hash_inputs(call, other)).collect();
        let cached = &self.0.environment().inputs.cached_values;
        let known_key = input_key.iter().chain(&other_keys).copied().find(|key| cached.contains_key(key));
        let Some(result_key) = known_key.or(input_key) else { return Ok(Vec::new()) };
        let requirements = ValueRequirements::from_call_result(call, &effects.attributes);
        let result = self.generate_value_once(result_key, call.site.result.ty, &requirements)?;
        if !self.checker_mut().cursor.is_after {
            for key in input_key.into_iter().chain(other_keys) {
                self.checker_mut().inputs.cached_values.entry(key).or_insert_with(|| result.clone());
            }
        }
        self.describe_event(|run| {
            format!("{} gives {}", run.format_call(call), run.format_value(call.site.result.ty, &result))
        });
        Ok(result)
    }

    /// Returns what `call` may read. In BEFORE it also adds that to the record of the callee.
    fn record_read_set(&mut self, call: &Call, effects: &CallEffects) -> ReadSet {
        // Nothing can be read from an empty heap allocation, although a pass may replace it by a larger
        // alloca.
        let is_empty = |value: &Reg| {
            let allocation = self.get_allocation(self.get_underlying_tag(value.tag));
            matches!(allocation.kind, AllocationKind::Heap(_)) && allocation.size == 0
        };
        let uses = call.values.iter().zip(&effects.uses);
        let mut read_set = ReadSet {
            arguments: uses
                .map(|(value, usage)| usage.access.contains(Access::READ) && !is_empty(value))
                .collect(),
            reads_other: !(effects.other | effects.inaccessible).is_empty(),
            excluded: self.iter_noalias_allocations().filter(|&tag| self.is_shared(tag)).collect(),
        };
        let checker = self.checker_mut();
        if checker.cursor.is_after {
            let callee = checker.pure_callees.get(&call.callee);
            read_set.reads_other &= !callee.is_some_and(|callee| callee.reads_only_arguments);
            return read_set;
        }
        let callee = checker.pure_callees.entry(call.callee).or_default();
        callee.reads_only_arguments |= !effects.declared.reads_other;
        read_set.reads_other &= !callee.reads_only_arguments;
        if callee.read_sets.len() < MAX_READ_SETS && !callee.read_sets.contains(&read_set) {
            callee.read_sets.push(read_set.clone());
        }
        read_set
    }

    /// Hashes the callee, the arguments and the memory in `read_set`. Returns `None` if any of that is undefined.
    fn hash_inputs(&mut self, call: &Call, read_set: &ReadSet) -> Option<u64> {
        if call.values.iter().any(|value| value.undef != 0) {
            return None;
        }
        let mut hash = hash_key(self.image().format_name(call.callee));
        for (&value, &is_read) in call.values.iter().zip(&read_set.arguments) {
            let value = Reg { tag: self.get_underlying_tag(value.tag), ..value };
            // Labels are indistinguishable, and the address of a deleted block becomes 1.
            let value = if self.is_label_address(value) { Reg::new(1) } else { value };
            let pointee = if is_read { self.peek_byte(value) } else { None };
            let allocation = self.get_allocation(value.tag);
            let base = if self.is_shared(value.tag) { 0 } else { allocation.base };
            // The contents of a dead object are undefined.
            let is_dead = matches!(allocation.kind, AllocationKind::Stack | AllocationKind::Heap(_))
                && !matches!(allocation.state, Liveness::Live | Liveness::Untouched);
            if pointee.map_or(is_dead && is_read, |byte| byte.undef != 0) {
                return None;
            }
            hash = hash_key((
                hash,
                value.bits.wrapping_sub(base),
                is_read.then_some(pointee.map(|byte| byte.bits)),
            ));
        }
        if read_set.reads_other {
            let changes = self.hash_public_changes(&read_set.excluded)?;
            hash = hash_key((hash, self.checker_mut().cursor.epoch, changes));
        }
        Some(hash)
    }

    /// Returns the byte at `pointer`, if it is readable and not part of an address.
    fn peek_byte(&mut self, pointer: Reg) -> Option<Reg> {
        let byte = self.without_checks(|machine| machine.load(pointer, 1, 0, ValueClass::Text)).ok()?;
        let allocation = self.get_allocation(pointer.tag);
        (allocation.words[(pointer.bits - allocation.base) as usize / 8].tags == [0; 2]).then_some(byte)
    }
}
