//! Formats an instruction from its fields.

use std::fmt::Write;

use super::immediates::TABLE_CLAUSES;
use super::items::{Items, Space};
use super::lexer::Lexer;
use super::literals::format_number;
use super::opcodes::{self, Form};
use super::types::{format_signature, format_type};
use crate::{AttrValue, Inst, InstData, Local, Slot, Sym, Type, Value, sym};

/// Formats the labels, locals and symbols that an instruction references.
pub(super) trait NameFormatter {
    /// Returns the label name that `opener` declares.
    fn declared_label(&self, opener: Inst) -> Option<String>;
    /// `label` is an opener or the function's block.
    fn format_label(&self, label: Value) -> String;
    fn format_local(&self, local: Local) -> String;
    fn format_symbol(&self, name: Sym) -> String;
    /// Returns the module whose types `(type ...)` may reference.
    fn type_definitions(&self) -> Option<&Items>;
}

pub(super) fn write_instruction(
    out: &mut String,
    inst: Inst,
    data: &InstData,
    formatter: &impl NameFormatter,
) {
    let form = opcodes::get_form(data.opcode);
    out.push_str(data.opcode.as_str());
    let operands = |out: &mut String, operands: &[Value]| {
        for &operand in operands {
            out.push(' ');
            out.push_str(&format_operand(operand, formatter));
        }
    };
    let (params, results) = data.aux.signature();
    match form {
        Form::Opener => {
            out.extend(formatter.declared_label(inst).map(|name| format!(" {name}")));
            out.push_str(&format_type_use(data, params, results, formatter));
            for clause in data.operands.chunk_by(|_, next| !starts_clause(*next)) {
                let _ = write!(out, " ({}", format_operand(clause[0], formatter));
                operands(out, &clause[1..]);
                out.push(')');
            }
        }
        Form::Indirect => {
            operands(out, &data.operands);
            out.push_str(&format_type_use(
                data,
                params.split_last().map_or(params, |(_, rest)| rest),
                results,
                formatter,
            ));
        }
        _ => {
            let lanes = usize::from(form == Form::Access && data.opcode.as_str().ends_with("_lane"));
            let (memory, lane) = data.operands.split_at(data.operands.len().saturating_sub(lanes));
            operands(out, memory);
            for attr in [sym!("offset"), sym!("align")] {
                if let Some(AttrValue::Int(value)) = data.attrs.get(Slot::Whole, attr) {
                    let _ = write!(out, " {attr}={value}");
                }
            }
            operands(out, lane);
        }
    }
}

pub(super) fn format_operand(operand: Value, formatter: &impl NameFormatter) -> String {
    match operand {
        Value::Inst(_) | Value::Block(_) => formatter.format_label(operand),
        Value::Local(local) => formatter.format_local(local),
        Value::Const(constant) if let Some(name) = constant.as_global() => formatter.format_symbol(name),
        Value::Const(constant) => format_number(constant).unwrap_or_else(|| "?".into()),
        Value::Word(word) => word.to_string(),
        Value::Type(ty) => format_type(ty),
        Value::Param(_) | Value::Hole(_) => "?".into(),
    }
}

/// Whether `operand` starts a clause of a `try_table`.
fn starts_clause(operand: Value) -> bool {
    let Value::Word(word) = operand else { return false };
    TABLE_CLAUSES.iter().any(|(keyword, _)| *keyword == word.as_str())
}

/// Formats a signature, using the source's `(type ...)` if that still matches `params` and
/// `results`.
fn format_type_use(
    data: &InstData,
    params: &[Type],
    results: &[Type],
    formatter: &impl NameFormatter,
) -> String {
    if let Some(AttrValue::Word(index)) = data.attrs.get(Slot::Whole, sym!("type"))
        && let Ok(token) = Lexer::new(index.as_str().as_bytes()).peek()
        && let Some(Ok(item)) =
            formatter.type_definitions().map(|items| items.resolve_item(Space::Type, &token))
        && item.ty.signature() == (params, results)
    {
        return format!(" (type {index})");
    }
    format_signature(params, results)
}
