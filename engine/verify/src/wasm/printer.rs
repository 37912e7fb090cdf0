//! Formats the events of a WebAssembly trace.

use rewright_ir::{Sym, Type};

use super::events::{Action, CalleeId, Cell, Snapshot, StubOutcome, Thrown, Trace};
use crate::trace::{TraceLine, format_call_ordinal, format_stub_call, keep_significant_lines};

/// Formats a dialect's symbols and values.
pub(super) trait ValueFormatter {
    fn format_symbol(&self, name: Sym) -> String;
    fn format_value(&self, ty: Type, bits: u64) -> String;
}

pub(super) struct TracePrinter<'a> {
    pub formatter: &'a dyn ValueFormatter,
    /// BEFORE's trace.
    pub trace: &'a Trace,
}

impl TracePrinter<'_> {
    /// Returns one line for the entry call, and one for each event before the index `end`.
    pub fn format_trace(&self, entry: Sym, end: usize) -> Vec<String> {
        let (ty, arguments) = &self.trace.arguments;
        let mut description = vec![format!(
            "{} is called with ({})",
            self.formatter.format_symbol(entry),
            self.format_values(ty.signature().0, arguments)
        )];
        let mut lines = Vec::new();
        let mut reads = self.trace.reads.iter().peekable();
        for (index, event) in self.trace.events[..=end].iter().enumerate() {
            while let Some(read) = reads.next_if(|read| read.event_index == index) {
                let [address, value] =
                    [read.address, read.value].map(|bits| self.formatter.format_value(Type::I32, bits));
                let text = format!("the word at {address} reads as {value}");
                lines.push(TraceLine { text, is_significant: true });
            }
            let Action::Call { callee, ordinal, ty, arguments, outcome: response } = &event.action else {
                continue;
            };
            let (params, results) = ty.signature();
            let (outcome, is_significant) = match response {
                _ if index == end => continue,
                StubOutcome::Returns(values) if values.is_empty() => ("returns".into(), false),
                StubOutcome::Returns(values) => (
                    format!("returns {}", self.format_values(results, values)),
                    values.iter().any(|&value| value != 0),
                ),
                StubOutcome::Throws(thrown) => (format!("throws {}", self.format_exception(thrown)), true),
                StubOutcome::Never => ("never returns".into(), true),
            };
            let arguments = self.format_values(params, arguments);
            let text = format_stub_call(&self.format_callee(*callee), *ordinal, &arguments, &outcome);
            lines.push(TraceLine { text, is_significant });
        }
        description.extend(keep_significant_lines(lines));
        description
    }

    pub fn format_action(&self, action: &Action) -> String {
        match action {
            Action::Call { callee, ty, arguments, .. } => {
                format!(
                    "calls {}({})",
                    self.format_callee(*callee),
                    self.format_values(ty.signature().0, arguments)
                )
            }
            Action::Return(_, values) if values.is_empty() => "returns".into(),
            Action::Return(ty, values) => format!("returns {}", self.format_values(ty.signature().1, values)),
            Action::Throw(thrown) => {
                match thrown.thrower.and_then(|event| self.trace.events.get(event)).map(|event| &event.action)
                {
                    Some(&Action::Call { callee, ordinal, .. }) => {
                        format!(
                            "propagates the exception from {}",
                            format_call_ordinal(&self.format_callee(callee), ordinal)
                        )
                    }
                    _ => format!("throws {}", self.format_exception(thrown)),
                }
            }
            Action::Stop(stop) => stop.to_string(),
        }
    }

    /// If the states `a` and `b` differ, returns a suffix for the description of each side's event.
    pub fn describe_state_difference(&self, a: &Snapshot, b: &Snapshot) -> Option<[String; 2]> {
        if a.stack_pointer.is_some() && a.stack_pointer != b.stack_pointer {
            return Some([a, b].map(|state| match state.stack_pointer {
                Some(address) => {
                    format!(" with the stack pointer at {}", self.formatter.format_value(Type::I32, address))
                }
                None => " with the stack pointer where the callee that threw left it".into(),
            }));
        }
        let common = a.changes.iter().zip(&b.changes).take_while(|(a, b)| a == b).count();
        let cell = [a, b].iter().filter_map(|state| Some(state.changes.get(common)?.0)).min()?;
        let name = match cell {
            Cell::Byte { memory: 0, address } => {
                format!("the byte at {}", self.formatter.format_value(Type::I32, address))
            }
            Cell::Byte { memory, address } => format!("the byte at {address} of memory {memory}"),
            Cell::Global(name) => self.formatter.format_symbol(Sym::new(name)),
            Cell::Pages { memory } => format!("the size of memory {memory}"),
            Cell::Element { table, index } => format!("element {index} of table {table}"),
        };
        Some([a, b].map(|state| match state.changes.get(common) {
            Some(&(changed, value)) if changed == cell => format!(" with {name} set to {value}"),
            _ => format!(" with {name} unchanged"),
        }))
    }

    fn format_callee(&self, callee: CalleeId) -> String {
        match callee {
            CalleeId::Named(name) => self.formatter.format_symbol(name),
            CalleeId::Address(address) => {
                format!("the function at {}", self.formatter.format_value(Type::I32, address))
            }
        }
    }

    fn format_exception(&self, thrown: &Thrown) -> String {
        match thrown.tag {
            Some((tag, ty)) => {
                format!(
                    "{}({})",
                    self.formatter.format_symbol(tag),
                    self.format_values(ty.signature().0, &thrown.values)
                )
            }
            None => "a foreign exception".into(),
        }
    }

    fn format_values(&self, types: &[Type], values: &[u64]) -> String {
        types
            .iter()
            .zip(values)
            .map(|(&ty, &bits)| self.formatter.format_value(ty, bits))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
