//! The observable events of one WebAssembly run, and the comparison of two traces.

use rewright_interp::wasm::environment::{Stop, Values};
use rewright_interp::wasm::values::are_values_equal;
use rewright_interp::{Limit, Location};
use rewright_ir::{Sym, Type};

use super::pair::MAX_SLOWDOWN;
use super::printer::{TracePrinter, ValueFormatter};
use crate::choices::hash_key;
use crate::search::RunVerdict;
use crate::{Difference, DifferenceKind};

pub(super) struct Trace {
    /// The entry function's type and arguments.
    pub arguments: (Type, Values),
    /// The last event terminates the run.
    pub events: Vec<Event>,
    pub reads: Vec<Read>,
}

/// A read of a generated, nonzero word of memory.
pub(super) struct Read {
    /// The number of events before the read.
    pub event_index: usize,
    pub address: u64,
    pub value: u64,
}

pub(super) struct Event {
    pub action: Action,
    pub state: Snapshot,
    pub backtrace: Vec<Location>,
}

pub(super) enum Action {
    Call { callee: CalleeId, ordinal: u32, ty: Type, arguments: Values, outcome: StubOutcome },
    Return(Type, Values),
    Throw(Thrown),
    Stop(Stop),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CalleeId {
    Named(Sym),
    Address(u64),
}

pub(super) enum StubOutcome {
    Returns(Values),
    Throws(Thrown),
    Never,
}

pub(super) struct Thrown {
    /// `None` for a foreign exception.
    pub tag: Option<(Sym, Type)>,
    pub values: Values,
    /// The index of the event whose stub threw it.
    pub thrower: Option<usize>,
}

#[derive(Default)]
pub(super) struct Snapshot {
    /// The cells that changed since the previous event, sorted.
    pub changes: Vec<(Cell, u64)>,
    /// `None` if it is not observable, or if a callee that threw has left it unspecified.
    pub stack_pointer: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cell {
    Byte { memory: usize, address: u64 },
    Global(&'static str),
    Pages { memory: usize },
    Element { table: usize, index: usize },
}

impl Default for Trace {
    fn default() -> Trace {
        Trace { arguments: (Type::VOID, Values::new()), events: Vec::new(), reads: Vec::new() }
    }
}

impl Trace {
    pub fn has_reached_limit(&self) -> bool {
        matches!(self.events.last(), Some(Event { action: Action::Stop(Stop::Limit(_)), .. }))
    }
}

impl CalleeId {
    /// Returns the key for the choices of call number `ordinal` of this callee.
    pub fn hash_call(self, ordinal: u32) -> u64 {
        match self {
            CalleeId::Named(name) => hash_key((name.as_str(), ordinal)),
            CalleeId::Address(address) => hash_key((address, ordinal)),
        }
    }
}

/// Checks that `after` refines `before`: it must have the same events, unless `before` has undefined
/// behaviour.
pub(super) fn compare_traces(
    entry: Sym,
    before: &Trace,
    after: &Trace,
    formatter: &dyn ValueFormatter,
) -> RunVerdict {
    if let Some(Event { action: Action::Stop(Stop::Undefined(reason)), .. }) = before.events.last() {
        return RunVerdict::Undefined(reason.clone());
    }
    let printer = TracePrinter { formatter, trace: before };
    for (index, (a, b)) in before.events.iter().zip(&after.events).enumerate() {
        if matches!(b.action, Action::Stop(Stop::Limit(Limit::Steps))) && !before.has_reached_limit() {
            return RunVerdict::from_timeout(MAX_SLOWDOWN);
        }
        for event in [a, b] {
            if let Action::Stop(stop @ (Stop::Limit(_) | Stop::Unsupported(_) | Stop::StackOverflow)) =
                &event.action
            {
                return RunVerdict::Inconclusive(stop.to_string());
            }
        }
        let suffixes: [String; 2] = if !is_same_action(&a.action, &b.action) {
            Default::default()
        } else if let Some(suffixes) = printer.describe_state_difference(&a.state, &b.state) {
            suffixes
        } else {
            continue;
        };
        let [before, after] = [(a, &suffixes[0]), (b, &suffixes[1])]
            .map(|(event, suffix)| printer.format_action(&event.action) + suffix);
        let kind = DifferenceKind::Behaviour { function: formatter.format_symbol(entry) };
        let mut difference = Difference::new(kind, before, after);
        difference.trace = printer.format_trace(entry, index);
        difference.error.backtrace.clone_from(&b.backtrace);
        return RunVerdict::Differs(Box::new(difference));
    }
    RunVerdict::Same
}

fn is_same_action(a: &Action, b: &Action) -> bool {
    match (a, b) {
        (
            Action::Call { callee, ty, arguments, outcome, .. },
            Action::Call { callee: other, ty: other_ty, arguments: others, outcome: other_outcome, .. },
        ) => {
            (callee, ty) == (other, other_ty)
                && are_values_equal(ty.signature().0, arguments, others)
                && std::mem::discriminant(outcome) == std::mem::discriminant(other_outcome)
        }
        (Action::Return(ty, a), Action::Return(_, b)) => are_values_equal(ty.signature().1, a, b),
        (Action::Throw(a), Action::Throw(b)) => {
            (a.tag, a.thrower) == (b.tag, b.thrower)
                && are_values_equal(a.tag.map_or(&[], |(_, ty)| ty.signature().0), &a.values, &b.values)
        }
        (Action::Stop(Stop::Trap(_)), Action::Stop(Stop::Trap(_))) => true,
        (Action::Stop(a), Action::Stop(b)) => a == b,
        _ => false,
    }
}
