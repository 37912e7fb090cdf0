//! Formats values and stop reasons for messages.

use rewright_ir::arith::sign_extend;
use rewright_ir::{Type, TypeKind};

use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::Stop;
use crate::llvm::shape::{Leaf, ValueClass};
use crate::llvm::value::Reg;

const MAX_FORMATTED_LEAVES: usize = 16;
const MAX_FORMATTED_BYTES: usize = 60;

impl Machine<'_, '_> {
    pub fn format_value(&mut self, ty: Type, values: &[Reg]) -> String {
        if let (Some(bits @ 65..=128), [low @ Reg { undef: 0, .. }, high @ Reg { undef: 0, .. }]) =
            (ty.bits(), values)
        {
            return (i128::from(sign_extend(high.bits, bits - 64)) << 64 | i128::from(low.bits)).to_string();
        }
        let leaves = self.program.shapes.get_leaves(ty).unwrap_or_default();
        let mut parts: Vec<_> = leaves
            .iter()
            .zip(values)
            .take(MAX_FORMATTED_LEAVES)
            .map(|(leaf, &value)| self.format_leaf(leaf, value))
            .collect();
        if leaves.len() > MAX_FORMATTED_LEAVES {
            parts.push("...".into());
        }
        match (ty.kind(), parts.join(", ")) {
            (TypeKind::Vector { .. }, parts) => format!("<{parts}>"),
            (_, parts) if leaves.len() > 1 => format!("{{{parts}}}"),
            (_, parts) => parts,
        }
    }

    pub fn format_leaf(&self, leaf: &Leaf, value: Reg) -> String {
        let value = if leaf.class == ValueClass::Pointer { self.resolve_pointer(value) } else { value };
        match (leaf.class, leaf.bits) {
            _ if value.is_poison() => "poison".into(),
            _ if value.undef != 0 => {
                if value.bits == 0 {
                    "undef".into()
                } else {
                    format!("{:#x}, partly undef", value.bits)
                }
            }
            _ if value.tag != 0 => self.format_pointer(value),
            (ValueClass::Pointer, _) => {
                if value.bits == 0 {
                    "null".into()
                } else {
                    format!("{:#x}", value.bits)
                }
            }
            (ValueClass::Float, 32) if f32::from_bits(value.bits as u32).is_nan() => {
                format!("NaN ({:#x})", value.bits)
            }
            (ValueClass::Float, 64) if f64::from_bits(value.bits).is_nan() => {
                format!("NaN ({:#x})", value.bits)
            }
            (ValueClass::Float, 32) => format!("{:?}", f32::from_bits(value.bits as u32)),
            (ValueClass::Float, 64) => format!("{:?}", f64::from_bits(value.bits)),
            (ValueClass::Float, _) => format!("{:#x}", value.bits),
            (_, 1) => (value.bits != 0).to_string(),
            (_, bits) => sign_extend(value.bits, bits).to_string(),
        }
    }

    /// Formats `pointer`, which may be null, undef or poison.
    pub fn format_pointer_value(&self, pointer: Reg) -> String {
        self.format_leaf(&Leaf { offset: None, bits: 64, class: ValueClass::Pointer }, pointer)
    }

    pub fn format_pointer(&self, pointer: Reg) -> String {
        let pointer = Reg { tag: self.get_underlying_tag(pointer.tag), ..pointer };
        let (name, origin) = match pointer.tag < self.image.foreign_tags().end {
            true => (self.image.format_name(pointer.tag), self.image.get_pointer(pointer.tag).bits),
            false => (
                format!("<{}>", self.describe_allocation(pointer.tag)),
                self.memory.allocations[pointer.tag as usize].base,
            ),
        };
        match pointer.bits.wrapping_sub(origin) as i64 {
            0 => name,
            offset => format!("{name}{offset:+}"),
        }
    }

    pub(crate) fn format_exception(&self, object: Reg) -> String {
        match self.get_exception_type(object) {
            0 => "an exception of a type that the program does not name".into(),
            ty => format!("an exception of type `{}`", self.image.format_name(ty)),
        }
    }

    /// Describes `stop` as a verb phrase without a subject. `result` is the result type of the entry function.
    pub fn format_stop(&mut self, stop: &Stop, result: Type) -> String {
        let int = Leaf { offset: None, bits: 32, class: ValueClass::Integer };
        match stop {
            Stop::Returned(values) => {
                format!("returns {}", self.format_value(result, values)).trim_end().into()
            }
            Stop::Threw(object) => format!("lets {} escape", self.format_exception(*object)),
            Stop::Jumped(value) => {
                format!("is left by a `longjmp` with value {}", self.format_leaf(&int, *value))
            }
            Stop::Calls(callee, _) => format!("calls {}", self.image.format_name(*callee)),
            Stop::Exited(status) => format!("exits with status {}", self.format_leaf(&int, *status)),
            Stop::Aborted(reason) => format!("aborts: {reason}"),
            Stop::NeverReturns => "stays in a call that does not return".into(),
            Stop::Undefined(_, what, _) => format!("has undefined behaviour: {what}"),
            Stop::Unsupported(what) => format!("met something unsupported: {what}"),
            Stop::Limit(limit) => limit.to_string(),
            Stop::Invalid(error) => format!("is invalid: {}", error.message),
            Stop::Interrupted(_) => "is stopped by its environment".into(),
        }
    }
}

/// Returns the start of the first line of `text`, escaped and quoted.
pub fn format_output(text: &[u8]) -> String {
    let line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    format!(
        "\"{}\"{}",
        line[..line.len().min(MAX_FORMATTED_BYTES)].escape_ascii(),
        if line.len() > MAX_FORMATTED_BYTES { "..." } else { "" }
    )
}
