//! Formats values, for messages and for string interpolation.

use rewright_ir::{Type, Value};

use super::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::value::{Tag, Val, ValKind};

/// In bytes. Values share their parts, so a small value can have an arbitrarily long text.
const MAX_DISPLAY_BYTES: usize = 500;
const MAX_TEXT_BYTES: usize = 1 << 26;

/// An entry in the formatter's stack of pending output.
enum Piece {
    Text(&'static str),
    Value(Val),
}

impl EvalContext<'_> {
    /// Formats `value` in source syntax for a message, truncated to about `MAX_DISPLAY_BYTES`.
    pub fn format_value(&mut self, value: Val) -> String {
        self.format_bounded(value, MAX_DISPLAY_BYTES).unwrap_or_else(|start| start + "...")
    }

    /// Formats `value` without truncation, for string interpolation. A string is not quoted.
    pub fn format_for_interpolation(&mut self, value: Val) -> EvalResult<String> {
        if let ValKind::Str(text) = value.kind() {
            return Ok(text.to_string());
        }
        self.format_bounded(value, MAX_TEXT_BYTES)
            .map_err(|_| RuleDiagnostic::error("the text of this value is longer than 64 MiB"))
    }

    /// Formats `value`. If the text exceeds `limit` bytes, returns its prefix as the error.
    fn format_bounded(&mut self, value: Val, limit: usize) -> Result<String, String> {
        let mut pending = Vec::new();
        let mut text = self.format_prefix(value, &mut pending);
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(piece) => text += piece,
                Piece::Value(_) if text.len() > limit => return Err(text),
                Piece::Value(part) => text += &self.format_prefix(part, &mut pending),
            }
        }
        Ok(text)
    }

    /// Returns the text before the first part of `value`, and pushes the rest on `pending` in reverse order.
    fn format_prefix(&mut self, value: Val, pending: &mut Vec<Piece>) -> String {
        let context = self.pass.context;
        let program = self.pass.program;
        let mut items = |this: &mut Self, open: &str, of: Val, close: &'static str| {
            pending.push(Piece::Text(close));
            for (index, &item) in this.get_ordered_items(of).iter().enumerate().rev() {
                pending.extend([Piece::Value(item), Piece::Text(if index == 0 { "" } else { ", " })]);
            }
            open.to_owned()
        };
        match value.kind() {
            ValKind::None => "none".to_owned(),
            ValKind::Module => "module".to_owned(),
            ValKind::Bool(value) => value.to_string(),
            ValKind::Int(_) | ValKind::Big(_) => self.heap.get_big_int(value).to_string(),
            ValKind::Str(text) => format!("{text:?}"),
            ValKind::Type(ty) => context.dialect().format_type(ty),
            ValKind::Const(constant) => context.dialect().format_constant(constant),
            ValKind::Word(word) => {
                String::from_utf8_lossy(&context.expand_placeholders(word.as_str().into())).into_owned()
            }
            ValKind::Inst(owner, _)
            | ValKind::Block(owner, _)
            | ValKind::Param(owner, _)
            | ValKind::Local(owner, _) => {
                let (Ok(Some(number)), Some((_, operand))) = (self.load_body(owner), value.as_operand())
                else {
                    return "?".to_owned();
                };
                let body = &self.bodies.functions[number].body;
                match operand {
                    Value::Inst(inst) if body[inst].ty == Type::VOID => {
                        format!("`{}`", context.format_inst(body, inst).trim())
                    }
                    _ => context.format_value(body, operand),
                }
            }
            ValKind::Use(owner, user, index) => {
                let index =
                    i64::from(index) - self.get_inst_data(value).map_or(0, |data| i64::from(data.defs));
                format!("operand {index} of {}", self.format_value(Val::inst(owner, user)))
            }
            ValKind::List(..) => items(self, "[", value, "]"),
            ValKind::Record(tag, _) => match (tag, tag.variant_index()) {
                (_, Some(variant)) if self.heap.get_items(value).is_empty() => {
                    program.variants[variant].name.clone()
                }
                (_, Some(variant)) => {
                    items(self, &format!("{}(", program.variants[variant].name), value, ")")
                }
                (Tag::START, _) => items(self, "start of ", value, ""),
                (Tag::BEFORE, _) => items(self, "before ", value, ""),
                (Tag::AFTER, _) => items(self, "after ", value, ""),
                (Tag::END, _) => items(self, "end of ", value, ""),
                (Tag::DESCENDING, _) => items(self, "descending ", value, ""),
                (Tag::COPIED, _) => items(self, "copied(", value, ")"),
                _ => items(self, "(", value, ")"),
            },
            ValKind::Groups(number) => {
                let keys = self.heap.groups[number as usize].keys;
                items(self, "groups of [", keys, "]")
            }
            ValKind::Stack(_) => "a stack".to_owned(),
            ValKind::Stacked(number, at) => {
                let entries: Vec<Val> = self.heap.stacks[number as usize].iter_entries(at).collect();
                let entries = self.heap.alloc_list(&entries);
                items(self, "[", entries, "]")
            }
            ValKind::Fresh(number) => {
                let super::Fresh { definition, key, .. } = self.fresh_objects[number as usize];
                items(self, &format!("{}(", program.definitions[definition].name), key, ")")
            }
        }
    }
}
