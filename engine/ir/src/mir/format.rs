//! Formats instructions and operands from their fields.

use std::fmt::Write;

use super::names::{Numbering, format_symbol, is_physical};
use super::register_classes::get_class_name;
use crate::{Attr, AttrValue, Const, ConstKind, Function, InstData, Local, Slot, Type, Value, sym};

pub(super) struct InstFormatter<'a> {
    pub function: &'a Function,
    pub numbering: &'a Numbering,
}

impl InstFormatter<'_> {
    /// `is_defined` returns whether a register has a def. If it has none, its class is printed at
    /// each use.
    pub fn format_instruction(&self, data: &InstData, is_defined: impl Fn(Local) -> bool) -> String {
        let mut out = String::new();
        let attrs = data.attrs.list();
        let flags = |out: &mut String, slot: Slot| {
            for attr in attrs.iter().filter(|attr| attr.slot == slot && attr.value == AttrValue::Flag) {
                let _ = write!(out, "{} ", attr.key);
            }
        };
        let operand = |out: &mut String, index: usize| {
            let value = data.operands[index];
            if let Value::Local(_) = value {
                flags(out, Slot::Operand(index as u32));
            }
            self.write_value(out, value);
            if let Value::Local(local) = value
                && !is_physical(self.function.locals[local].name)
                && (index < data.defs.into() || !is_defined(local))
                && let Some(class) = get_class_name(self.function.locals[local].ty)
            {
                let _ = write!(out, ":{class}");
            }
        };
        let defs = usize::from(data.defs);
        for index in 0..defs {
            operand(&mut out, index);
            out.push_str(if index + 1 == defs { " = " } else { ", " });
        }
        flags(&mut out, Slot::Whole);
        out.push_str(data.opcode.as_str());
        let mut separator = " ";
        for index in defs..data.operands.len() {
            out.push_str(std::mem::replace(&mut separator, ", "));
            operand(&mut out, index);
        }
        let word = |key| match data.attrs.get(Slot::Whole, key) {
            Some(AttrValue::Word(word)) => Some(word),
            _ => None,
        };
        if let Some(location) = data.location {
            let _ = write!(out, "{separator}debug-location {location}");
        }
        if let Some(memory) = word(sym!("memory-operands")) {
            let _ = write!(out, " :: {memory}");
        }
        out
    }

    pub fn write_value(&self, out: &mut String, value: Value) {
        let _ = match value {
            Value::Block(block) => write!(out, "%bb.{}", self.numbering.blocks[block]),
            Value::Local(local) => {
                let name = self.function.locals[local].name;
                let sigil = if is_physical(name) { "" } else { "%" };
                match self.numbering.get_new_register_number(local) {
                    Some(number) => write!(out, "%{number}"),
                    None => write!(out, "{sigil}{}", self.function.resolve_name(name).unwrap_or_default()),
                }
            }
            Value::Const(constant) => {
                write!(out, "{}", format_constant(constant).unwrap_or_else(|| "?".into()))
            }
            Value::Word(word) => write!(out, "{word}"),
            Value::Type(ty) => write!(out, "{}", get_class_name(ty).unwrap_or("?")),
            Value::Inst(inst) => write!(out, "{}", self.function[inst].opcode),
            Value::Param(_) | Value::Hole(_) => write!(out, "?"),
        };
    }
}

/// Returns `None` if `constant` cannot be an operand.
pub(super) fn format_constant(constant: Const) -> Option<String> {
    match (constant.kind(), constant.ty()) {
        (ConstKind::Int(value), Type::I1) => Some(value.to_string()),
        (ConstKind::Int(_), _) => constant.as_i128().map(|value| value.to_string()),
        (ConstKind::Global(name), _) => Some(format_symbol(*name)),
        (ConstKind::Float(bits), Type::F64) => Some(format!("double 0x{bits:016X}")),
        (ConstKind::Float(bits), Type::F32) => {
            Some(format!("float 0x{:016X}", f64::from(f32::from_bits(*bits as u32)).to_bits()))
        }
        _ => None,
    }
}

/// Formats a block attribute, such as `landing-pad` or `align 4`.
pub(super) fn format_block_attribute(attr: &Attr) -> String {
    match attr.value {
        AttrValue::Word(value) => format!("{} {value}", attr.key),
        AttrValue::Int(value) => format!("{} {value}", attr.key),
        _ => attr.key.to_string(),
    }
}
