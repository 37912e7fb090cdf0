//! Compares how two runs terminate: the result, the final memory, the leaks and the stack usage.

use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use rewright_base::words::format_count;
use rewright_interp::llvm::{Exec, Leaf, Liveness, Reg, Stop, Tag, ValueClass};
use rewright_ir::Type;
use rustc_hash::FxHashMap;

use super::snapshot::{Root, Scope, Snapshot};
use crate::llvm::{Action, Run, stop_at_difference};
use crate::{Difference, DifferenceKind, TracePoint};

/// AFTER's stack may exceed by this many bytes the sum of BEFORE's peak memory and four times BEFORE's stack
/// with its callees' allocas.
const EXTRA_STACK_BYTES: u64 = 64 << 10;

pub(crate) struct Termination {
    kind: Discriminant<Stop>,
    values: Vec<Reg>,
    /// `None` if the process has exited, so that its memory is not observable.
    snapshot: Option<Snapshot>,
    /// The sizes of the allocations that were not freed.
    unfreed: Vec<u64>,
    /// The environment's objects that were freed.
    freed: Vec<Tag>,
    peak_stack: u64,
    peak_used: u64,
}

impl Run<'_, '_> {
    /// Returns `values` in the form in which they are compared, with each pointer tagged by its allocation.
    pub(crate) fn observe_values(&mut self, ty: Type, values: &[Reg]) -> Vec<Reg> {
        let leaves = self.program_mut().shapes.get_leaves(ty).unwrap_or_default();
        let observe = |(leaf, &value): (&Leaf, &Reg)| {
            let value = self.to_external_value(value).truncate(leaf.bits);
            if leaf.class == ValueClass::Pointer { self.resolve_pointer(value) } else { value }
        };
        leaves.iter().zip(values).map(observe).collect()
    }

    fn get_final_values(&mut self, stop: &Stop, result: Type) -> Vec<Reg> {
        match *stop {
            Stop::Returned(ref values) => self.observe_values(result, values),
            Stop::Threw(object) => vec![object, Reg::new(self.get_exception_type(object).into())],
            Stop::Jumped(value) | Stop::Exited(value) => vec![value],
            _ => Vec::new(),
        }
    }

    fn collect_freed_objects(&self) -> Vec<Tag> {
        self.memory()
            .touched()
            .iter()
            .copied()
            .filter(|&tag| self.get_allocation(tag).state == Liveness::Released)
            .collect()
    }

    pub(crate) fn record_termination(&mut self, stop: &Stop, result: Type) -> Exec<()> {
        let values = self.get_final_values(stop, result);
        let roots: Vec<_> =
            values.iter().map(|&value| Root { value, is_read: true, is_captured: true }).collect();
        let scope = match stop {
            _ if self.checker_mut().is_whole_program => Scope::Arguments,
            Stop::Returned(_) => Scope::Everything,
            _ => Scope::Public,
        };
        let snapshot = matches!(stop, Stop::Returned(_) | Stop::Threw(_) | Stop::Jumped(_))
            .then(|| self.take_snapshot(&roots, scope))
            .transpose()?;
        let description = self.format_if_describing(|run| run.format_stop(stop, result));
        let unfreed = self.memory().get_unfreed().iter().map(|(_, allocation)| allocation.size).collect();
        let peak_stack = self.memory().peak_stack();
        let peak_used = self.memory().peak_used();
        let termination = Termination {
            kind: discriminant(stop),
            values,
            snapshot,
            unfreed,
            freed: self.collect_freed_objects(),
            peak_stack,
            peak_used,
        };
        self.checker_mut().record_event(description, Action::Terminates(Rc::new(termination)));
        Ok(())
    }

    pub(crate) fn check_termination(&mut self, stop: &Stop, result: Type) -> Exec<()> {
        let values = self.get_final_values(stop, result);
        let Some(Action::Terminates(expected)) =
            self.checker_mut().seek_event(|action| matches!(action, Action::Terminates(_)))
        else {
            return stop_at_difference(self.create_termination_difference(
                DifferenceKind::EarlyTermination,
                stop,
                result,
            ));
        };
        let expected = expected.clone();
        let is_same_kind = expected.kind == discriminant(stop);
        let agrees = is_same_kind
            && match &expected.snapshot {
                Some(snapshot) => {
                    self.check_refinement(snapshot, &expected.values, &values, &TracePoint::End)?
                }
                None => expected.values.iter().zip(&values).all(|(old, new)| old.undef != 0 || old == new),
            };
        if !agrees {
            let kind = match stop {
                Stop::Returned(_) if is_same_kind => DifferenceKind::Result,
                Stop::Threw(_) if is_same_kind => DifferenceKind::Exception,
                _ => DifferenceKind::Termination,
            };
            let difference = self.create_termination_difference(kind, stop, result);
            return stop_at_difference(difference.with_values(&expected.values, &values));
        }
        if expected.snapshot.is_some() {
            self.check_frees(&expected.freed)?;
            self.check_leaks(&expected.unfreed)?;
        }
        let old = expected.peak_stack;
        let new = self.memory().peak_stack();
        let inlinable = old.saturating_add(self.checker_mut().inputs.hints.callee_alloca_bytes);
        if new > inlinable.saturating_mul(4).saturating_add(expected.peak_used + EXTRA_STACK_BYTES) {
            let [before, after] = [old, new].map(|bytes| format!("uses {bytes} bytes of it"));
            return stop_at_difference(Difference::new(DifferenceKind::StackGrowth, before, after));
        }
        self.checker_mut().cursor.event_index += 1;
        Ok(())
    }

    /// Describes how AFTER's termination with `stop` does not match the trace.
    fn create_termination_difference(
        &mut self,
        kind: DifferenceKind,
        stop: &Stop,
        result: Type,
    ) -> Difference {
        let before = self.checker_mut().describe_expected();
        let after = self.format_if_describing(|run| run.format_stop(stop, result));
        Difference::new(kind, before, after)
    }

    /// Both programs must free the same objects of the environment.
    fn check_frees(&self, expected: &[Tag]) -> Exec<()> {
        let freed = self.collect_freed_objects();
        if let Some(&tag) = expected.iter().find(|tag| !freed.contains(tag)) {
            let kind = DifferenceKind::Leak { object: self.image().format_name(tag) };
            return stop_at_difference(Difference::new(kind, "frees it".into(), "does not".into()));
        }
        let Some(&tag) = freed.iter().find(|tag| !expected.contains(tag)) else { return Ok(()) };
        let kind = DifferenceKind::ExtraFree { object: self.image().format_name(tag) };
        let mut difference = Difference::new(kind, "does not".into(), "frees it".into());
        if let Some(location) = self.get_allocation(tag).release_site {
            difference.error.notes.push((location, "freed here".into()));
        }
        stop_at_difference(difference)
    }

    /// `expected` contains the sizes of the allocations that BEFORE did not free.
    fn check_leaks(&self, expected: &[u64]) -> Exec<()> {
        let unfreed = self.memory().get_unfreed();
        let sizes: Vec<u64> = unfreed.iter().map(|(_, allocation)| allocation.size).collect();
        if sizes.len() <= expected.len() && sizes.iter().sum::<u64>() <= expected.iter().sum() {
            return Ok(());
        }
        let (tag, allocation) = unfreed[find_first_extra(&sizes, expected).unwrap_or(0)];
        let mut notes =
            Vec::from_iter(allocation.allocation_site.map(|location| (location, "allocated here".into())));
        match self.get_unwind_location(allocation.owner_frame) {
            Some((location, cause)) => {
                notes.push((location, format!("{cause} leaves `@{}` here", location.function)))
            }
            None => notes.extend(self.get_origin().location.map(|end| (end, "still not freed here".into()))),
        }
        let kind = DifferenceKind::Leak { object: self.describe_allocation(tag) };
        let mut difference = Difference::new(kind, describe_unfreed(expected), describe_unfreed(&sizes));
        difference.error.notes = notes;
        difference.error.backtrace.extend(allocation.allocation_site);
        stop_at_difference(difference)
    }
}

/// Returns the index of the first element of `sizes` that has no match in the multiset `expected`.
fn find_first_extra(sizes: &[u64], expected: &[u64]) -> Option<usize> {
    let mut remaining = FxHashMap::<u64, i64>::default();
    for &size in expected {
        *remaining.entry(size).or_default() += 1;
    }
    sizes.iter().position(|&size| {
        let count = remaining.entry(size).or_default();
        *count -= 1;
        *count < 0
    })
}

fn describe_unfreed(sizes: &[u64]) -> String {
    let bytes = format_count(sizes.iter().sum::<u64>(), "byte");
    match sizes.len() {
        0 => "frees all that it allocates".into(),
        1 => format!("leaves 1 block of {bytes}"),
        count => format!("leaves {count} blocks of {bytes} in all"),
    }
}
