//! Stubs the functions that have no body. Within its [`CallEffects`], such a function may read and write the
//! memory that it can reach, and then return, throw, `longjmp` or never return.

pub(super) mod call_effects;
pub(super) mod library;
pub(super) mod pure_calls;
mod writes;

use std::rc::Rc;

use rewright_base::words::format_ordinal;
use rewright_interp::llvm::{
    AllocationKind, Call, Code, Exec, Reg, Stop, Tag, TailKind, UbKind, stop, undefined,
};
use rewright_ir::llvm::semantics::{Access, Attribute};
use rewright_ir::{Layout, Slot, Type};

use self::call_effects::{CallAttributes, CallEffects};
use self::writes::Write;
use super::inputs::{StubProfile, ValueRequirements};
use super::refinement::snapshot::{Root, Scope, Snapshot};
use super::{Action, RefinementChecker, Run, stop_at_difference};
use crate::choices::{hash_key, mix_bits};
use crate::trace::format_stub_call;
use crate::{Difference, DifferenceKind, TracePoint};

/// The cost of a stubbed call in steps, so that a loop of calls soon reaches the step limit.
const STEPS_PER_CALL: u64 = 100;

/// One call in the trace.
pub(super) struct StubbedCall {
    pub callee: Tag,
    arguments: Vec<Reg>,
    pub effects: CallEffects,
    /// The number of calls of `callee` since the previous event that were pure although their attributes
    /// allow effects.
    pub preceding_pure_calls: u64,
    snapshot: Snapshot,
    writes: Vec<Write>,
    outcome: StubOutcome,
}

enum StubOutcome {
    Returns(Vec<Reg>),
    ReturnsArgument(usize),
    /// Returns an allocation of BEFORE that escaped in an earlier call.
    ReturnsAllocation(Tag),
    /// Throws an object of a type.
    Throws(Reg, Tag),
    /// Calls `longjmp` with a value, to one of the program's calls of `setjmp`.
    JumpsBack(usize, Reg),
    /// Calls `longjmp` with a value, on a buffer of the entry function's caller.
    JumpsOut(Reg, Reg),
    NeverReturns,
}

impl Run<'_, '_> {
    pub(super) fn stub_call(&mut self, code: &Code, mut call: Call) -> Exec<()> {
        let attributes = self.get_call_attributes(&call);
        if self.checker_mut().callees.ignored.contains(&call.callee) {
            let requirements = ValueRequirements {
                may_be_poison: false,
                ..ValueRequirements::from_call_result(&call, &attributes)
            };
            let result = self.generate_value_once(
                hash_key(self.image().format_name(call.callee)),
                call.site.result.ty,
                &requirements,
            )?;
            return self.finish_call(code, &result);
        }
        // Allocation is not observable, even where its size is unknown.
        let alloc_kinds = attributes.attrs.get_word(Attribute::AllocKind).map_or("", |kinds| kinds.as_str());
        if alloc_kinds.split(',').any(|kind| kind == "alloc") {
            let count = self.count_call(call.callee);
            let requirements = ValueRequirements {
                may_be_poison: false,
                is_noalias: true,
                ..ValueRequirements::from_call_result(&call, &attributes)
            };
            let result = self.generate_value_once(
                hash_key((self.image().format_name(call.callee), count)),
                call.site.result.ty,
                &requirements,
            )?;
            return self.finish_call(code, &result);
        }
        let stack = self.memory().stack();
        self.prepare_arguments(&mut call, &attributes)?;
        let effects = self.compute_call_effects(&call, attributes);
        if self.is_pure_call(&call, &effects) {
            let result = self.generate_pure_result(&call, &effects)?;
            self.memory_mut().pop_allocas(stack);
            return self.finish_call(code, &result);
        }
        if call.site.tail != TailKind::No {
            self.hide_caller_allocas(stack);
        }
        self.charge_steps(STEPS_PER_CALL)?;
        self.memory_mut().charge_bytes(size_of::<StubbedCall>() as u64)?;
        for (&value, _) in
            call.values.iter().zip(&effects.uses).filter(|(_, usage)| usage.access.contains(Access::WRITE))
        {
            self.mark_written_by_stub(value);
        }
        let may_return = effects.attributes.decoded.may_return;
        let must_return = effects.must_return;
        let may_throw = effects.may_throw;
        let count = self.count_call(call.callee);
        let event = if self.checker_mut().cursor.is_after {
            self.check_call(&call, &effects, count)?
        } else {
            self.record_call(&call, effects, count)?
        };
        self.checker_mut().cursor.pure_call_counts.clear();
        self.checker_mut().cursor.epoch +=
            u64::from((event.effects.other | event.effects.inaccessible).contains(Access::WRITE));
        for &write in &event.writes {
            self.apply_write(write);
        }
        self.memory_mut().pop_allocas(stack);
        let name = || self.image().format_name(call.callee);
        match event.outcome {
            StubOutcome::Returns(_) | StubOutcome::ReturnsArgument(_) | StubOutcome::ReturnsAllocation(_)
                if !may_return =>
            {
                undefined(UbKind::AttributeViolation, format!("{} is `noreturn`, but returns", name()))
            }
            StubOutcome::Throws(..) if !may_throw => {
                undefined(UbKind::AttributeViolation, format!("{} is `nounwind`, but throws", name()))
            }
            StubOutcome::NeverReturns if must_return => undefined(
                UbKind::AttributeViolation,
                format!("{} does not return, which violates `willreturn`", name()),
            ),
            StubOutcome::Returns(ref values) => self.finish_call(code, values),
            StubOutcome::ReturnsArgument(index) => self.finish_call(code, call.get_registers(index)),
            StubOutcome::ReturnsAllocation(tag) => {
                let pointer = self.find_counterpart(tag).map_or(Reg::POISON, |tag| self.get_address(tag, 0));
                self.finish_call(code, &[pointer])
            }
            StubOutcome::Throws(object, ty) => self.throw(object, ty),
            StubOutcome::JumpsBack(target, value) => {
                let buffer = self.iter_jump_buffers().nth(target).map_or(Reg::ZERO, |(buffer, _)| buffer);
                self.long_jump(buffer, value)
            }
            StubOutcome::JumpsOut(buffer, value) => self.long_jump(buffer, value),
            StubOutcome::NeverReturns => stop(Stop::NeverReturns),
        }
    }

    /// Counts a call of `callee`, and returns its ordinal.
    fn count_call(&mut self, callee: Tag) -> u32 {
        let count = self.checker_mut().cursor.call_counts.entry(callee).or_default();
        *count += 1;
        *count
    }

    /// Makes the copies that `byval` requires, and sets the ranges that the callee `initializes` to undef.
    fn prepare_arguments(&mut self, call: &mut Call, attributes: &CallAttributes) -> Exec<()> {
        let mut register_index = 0;
        for (argument, parameter) in call.site.arguments.iter().zip(&attributes.decoded.parameters) {
            let pointer = call.values.get(register_index).copied().unwrap_or(Reg::ZERO);
            if let Some(Layout { size, align }) = argument.byval_layout {
                let origin = self.get_origin();
                call.values[register_index] = self.memory_mut().push_alloca(size, align, origin)?;
                self.copy_bytes(call.values[register_index], pointer, size)?;
            }
            for range in &parameter.initializes {
                self.fill_bytes(
                    call.values[register_index].add_offset(range.start as u64),
                    Reg::undef(8),
                    range.end.abs_diff(range.start),
                )?;
            }
            let root = self.get_underlying_tag(pointer.tag);
            self.materialize_object(root)?;
            register_index += argument.count as usize;
        }
        Ok(())
    }

    pub(super) fn format_call(&mut self, call: &Call) -> String {
        let arguments = self.format_arguments(call);
        format!("{}({arguments})", self.image().format_name(call.callee))
    }

    fn format_arguments(&mut self, call: &Call) -> String {
        let arguments = call.site.arguments.iter().enumerate();
        let arguments: Vec<_> = arguments
            .map(|(index, argument)| self.format_value(argument.ty, call.get_registers(index)))
            .collect();
        arguments.join(", ")
    }

    fn observe_arguments(&mut self, call: &Call) -> Vec<Reg> {
        let arguments = call.site.arguments.iter().enumerate();
        arguments
            .flat_map(|(index, argument)| self.observe_values(argument.ty, call.get_registers(index)))
            .collect()
    }

    /// In BEFORE, chooses the behaviour of `call` and appends it to the trace.
    fn record_call(&mut self, call: &Call, mut effects: CallEffects, count: u32) -> Exec<Rc<StubbedCall>> {
        // A pass may remove a call of a `nounwind` function together with the calls in its body.
        effects.may_throw &= self.may_throw();
        let arguments = self.observe_arguments(call);
        let uses = || arguments.iter().copied().zip(&effects.uses);
        let roots: Vec<_> = uses()
            .map(|(value, usage)| Root {
                value,
                is_read: usage.access.contains(Access::READ),
                is_captured: usage.is_captured,
            })
            .collect();
        let writable: Vec<_> = uses()
            .filter(|(_, usage)| usage.access.contains(Access::WRITE))
            .map(|(value, _)| value)
            .collect();
        let snapshot = self.take_snapshot(
            &roots,
            if effects.other.contains(Access::READ) { Scope::Public } else { Scope::Arguments },
        )?;
        let profile = self.checker_mut().inputs.draw_stub_profile();
        let call_key = hash_key((
            self.image().format_name(call.callee),
            if profile == StubProfile::ConstantResult { 0 } else { count },
        ));
        let mut writes = self.initialize_undef_bytes(call_key, &writable);
        let flip = if profile == StubProfile::Arbitrary {
            self.choose_bit_flip(call_key, &writable, effects.other.contains(Access::WRITE))
        } else {
            None
        };
        writes.extend(flip);
        let outcome = self.choose_outcome(call, &effects, call_key)?;
        let outcome_text = self.format_if_describing(|run| run.format_outcome(call, count, flip, &outcome));
        let call_text = self.format_if_describing(|run| format!("calls {}", run.format_call(call)));
        let preceding_pure_calls = self.choose_remaining_pure_calls(call.callee);
        let event = Rc::new(StubbedCall {
            callee: call.callee,
            arguments,
            effects,
            preceding_pure_calls,
            snapshot,
            writes,
            outcome,
        });
        self.checker_mut().record_event(call_text, Action::Calls(event.clone()));
        self.describe_event(|_| outcome_text);
        Ok(event)
    }

    /// In AFTER, checks `call` against the trace.
    fn check_call(&mut self, call: &Call, effects: &CallEffects, count: u32) -> Exec<Rc<StubbedCall>> {
        let arguments = self.observe_arguments(call);
        let name = self.image().format_name(call.callee);
        let mut kind = DifferenceKind::Calls;
        let mut expected_arguments = Vec::new();
        if let Some(Action::Calls(event)) = self
            .checker_mut()
            .seek_event(|action| matches!(action, Action::Calls(event) if event.callee == call.callee))
        {
            let event = event.clone();
            let point = TracePoint::Call { callee: name, ordinal: count };
            if !self.check_refinement(&event.snapshot, &event.arguments, &arguments, &point)? {
                kind = DifferenceKind::Arguments { point };
                expected_arguments.extend_from_slice(&event.arguments);
            } else if let Some(conflict) = event.effects.find_conflict(effects) {
                return undefined(UbKind::AttributeViolation, format!("{point}, AFTER {conflict}"));
            } else {
                self.checker_mut().cursor.event_index += 1;
                return Ok(event);
            }
        }
        let after = self.format_if_describing(|run| format!("calls {}", run.format_call(call)));
        let difference = Difference::new(kind, self.checker_mut().describe_expected(), after);
        stop_at_difference(difference.with_values(&expected_arguments, &arguments))
    }

    fn choose_outcome(&mut self, call: &Call, effects: &CallEffects, call_key: u64) -> Exec<StubOutcome> {
        if let Some(outcome) = self.choose_unwinding(effects, call_key) {
            return Ok(outcome);
        }
        let decoded = &effects.attributes.decoded;
        let requirements = ValueRequirements::from_call_result(call, &effects.attributes);
        if !decoded.may_return {
            return Ok(StubOutcome::NeverReturns);
        }
        if let Some(index) = decoded.returned_parameter {
            return Ok(StubOutcome::ReturnsArgument(index));
        }
        if call.site.result.ty == Type::PTR && !requirements.is_noalias {
            let mut candidates = Vec::new();
            let mut register_index = 0;
            for (index, argument) in call.site.arguments.iter().enumerate() {
                if argument.ty == Type::PTR && effects.uses[register_index].may_be_returned {
                    candidates.push(StubOutcome::ReturnsArgument(index));
                }
                register_index += argument.count as usize;
            }
            let is_local = |tag: &Tag| {
                matches!(self.get_allocation(*tag).kind, AllocationKind::Stack | AllocationKind::Heap(_))
            };
            if effects.other.contains(Access::READ) {
                let escaped = self.0.environment().cursor.escaped.iter().map(|allocation| allocation.tag);
                candidates.extend(escaped.filter(is_local).map(StubOutcome::ReturnsAllocation));
            }
            if !candidates.is_empty()
                && let draw = self.checker_mut().inputs.choices.draw_bits(hash_key((call_key, "given")))
                && draw % 4 == 3
            {
                return Ok(candidates.swap_remove((draw >> 8) as usize % candidates.len()));
            }
        }
        self.generate_value(hash_key((call_key, "result")), call.site.result.ty, &requirements, 1)
            .map(StubOutcome::Returns)
    }

    /// Returns `None` if the call returns normally. It occasionally throws, calls `longjmp` or never returns,
    /// and does so more often if it is `noreturn`.
    fn choose_unwinding(&mut self, effects: &CallEffects, call_key: u64) -> Option<StubOutcome> {
        let may_throw = effects.may_throw && self.may_throw();
        let may_return = effects.attributes.decoded.may_return;
        let targets: Vec<usize> = self
            .iter_jump_buffers()
            .enumerate()
            .filter(|(_, (_, is_live))| *is_live)
            .map(|(index, _)| index)
            .collect();
        let RefinementChecker { inputs, is_whole_program, .. } = self.checker_mut();
        let may_jump = inputs.hints.may_jump && !effects.must_return && effects.other.is_all();
        if may_return && inputs.draw_stub_profile() != StubProfile::Arbitrary {
            return None;
        }
        let draw = inputs.choices.draw_bits(call_key);
        let selector = (draw >> 8) as usize;
        let value = Reg::new((draw >> 4) % 4);
        match draw % if may_return { 16 } else { 4 } {
            1 | 2 if may_throw => {
                // The extra alternative is a type that the program does not reference.
                let types = &inputs.hints.exception_types;
                let ty = types.get(selector % (types.len() + 1)).copied().unwrap_or(0);
                Some(StubOutcome::Throws(inputs.allocate_full_object(mix_bits(call_key))?, ty))
            }
            3 | 4 if may_jump && !targets.is_empty() => {
                Some(StubOutcome::JumpsBack(targets[selector % targets.len()], value))
            }
            3 | 5 if may_jump && !*is_whole_program => {
                Some(StubOutcome::JumpsOut(inputs.allocate_full_object(mix_bits(call_key))?, value))
            }
            6 if !effects.must_return && selector.is_multiple_of(2) => Some(StubOutcome::NeverReturns),
            _ => None,
        }
    }

    fn format_outcome(
        &mut self,
        call: &Call,
        count: u32,
        flip: Option<Write>,
        outcome: &StubOutcome,
    ) -> String {
        let change = flip.map_or(String::new(), |flip| {
            format!("flips the lowest bit at {} and ", self.format_pointer(self.get_write_address(flip)))
        });
        let action = match outcome {
            StubOutcome::Returns(values) => {
                format!("returns {}", self.format_value(call.site.result.ty, values))
            }
            StubOutcome::ReturnsArgument(index) => {
                format!("returns its {} argument", format_ordinal(*index as u32 + 1))
            }
            StubOutcome::ReturnsAllocation(tag) => {
                format!("returns {}, which has escaped", self.describe_allocation(*tag))
            }
            StubOutcome::Throws(_, 0) => "throws".into(),
            StubOutcome::Throws(_, ty) => format!("throws a `{}`", self.image().format_name(*ty)),
            StubOutcome::JumpsBack(target, value) => {
                let buffer = self.format_pointer(
                    self.iter_jump_buffers().nth(*target).map_or(Reg::ZERO, |(buffer, _)| buffer),
                );
                format!("calls `longjmp` on {buffer} with value {}", value.bits.max(1))
            }
            StubOutcome::JumpsOut(_, value) => {
                format!("calls `longjmp` on a buffer from outside with value {}", value.bits.max(1))
            }
            StubOutcome::NeverReturns => "does not return".into(),
        };
        let arguments = self.format_arguments(call);
        format_stub_call(
            &self.image().format_name(call.callee),
            count,
            &arguments,
            &(change + action.trim_end()),
        )
    }
}

impl ValueRequirements {
    pub(super) fn from_call_result(call: &Call, attributes: &CallAttributes) -> ValueRequirements {
        let constraints = call.site.result.constraints.clone();
        let is_noalias = attributes.attrs.get(Slot::Result, Attribute::NoAlias).is_some();
        ValueRequirements {
            may_be_poison: !constraints.noundef,
            bounds: constraints.bounds,
            is_noalias,
            is_byval: false,
        }
    }
}
