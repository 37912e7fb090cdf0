//! Checks that constructs balance, that clauses are in order, and that labels enclose their uses.

use cranelift_entity::SecondaryMap;

use super::opcodes::{self, Form};
use crate::{Function, Inst, Value, VerifierError, sym};

pub(super) fn verify_structure(function: &Function) -> Result<(), VerifierError> {
    if function.layout.len() != 1 {
        return Err(VerifierError {
            message: "a WebAssembly function is one block; use `block` and `end`".into(),
            locations: Vec::new(),
        });
    }
    let mut open: Vec<Inst> = Vec::new();
    // For each construct that is open, its latest clause, or else its opener.
    let mut part = SecondaryMap::<Inst, Option<Inst>>::new();
    for inst in function.insts() {
        let opcode = function[inst].opcode;
        let form = opcodes::get_form(function[inst].opcode);
        if form.continues_construct() {
            let Some(&opener) = open.last() else {
                return Err(VerifierError::at(inst, format!("`{opcode}` is outside every construct")));
            };
            check_order(function, opener, part[opener].unwrap_or(opener), inst)?;
            part[opener] = Some(inst);
            if form.ends_construct() {
                part[opener] = None;
                open.pop();
            }
        }
        for &operand in &function[inst].operands {
            let current = match operand {
                Value::Inst(opener) => {
                    let outside = || VerifierError {
                        message: format!("the label of this `{opcode}` does not enclose it"),
                        locations: vec![Value::Inst(inst), operand],
                    };
                    Some(part[opener].ok_or_else(outside)?)
                }
                Value::Block(_) => None,
                _ => continue,
            };
            if opcode == sym!("rethrow")
                && !current.is_some_and(|part| function[part].is(crate::Effects::PAD))
            {
                let locations = std::iter::once(inst).chain(current).map(Value::Inst).collect();
                return Err(VerifierError {
                    message: "invalid rethrow label: it must name a `try` whose catch this is in".into(),
                    locations,
                });
            }
        }
        if form == Form::Opener {
            open.push(inst);
            part[inst] = Some(inst);
        }
    }
    open.last().map_or(Ok(()), |&opener| {
        Err(VerifierError::at(opener, format!("this `{}` has no `end`", function[opener].opcode)))
    })
}

/// Whether `next` may follow `previous`, which is the construct's opener or its latest clause.
fn check_order(function: &Function, opener: Inst, previous: Inst, next: Inst) -> Result<(), VerifierError> {
    let [construct, before, clause] = [opener, previous, next].map(|inst| function[inst].opcode.as_str());
    let owner = if clause == "else" { "if" } else { "try" };
    let (message, related) = match (before, clause) {
        (_, "end") => return Ok(()),
        _ if construct != owner => {
            (format!("`{clause}` belongs to `{owner}`, but the innermost construct is `{construct}`"), opener)
        }
        ("if" | "try", _) | ("catch", "catch" | "catch_all") | ("catch" | "catch_all", "finally") => {
            return Ok(());
        }
        _ if before == clause => (format!("this `{owner}` has a second `{clause}`"), previous),
        _ => (format!("`{clause}` cannot come after `{before}`"), previous),
    };
    Err(VerifierError { message, locations: vec![Value::Inst(next), Value::Inst(related)] })
}
