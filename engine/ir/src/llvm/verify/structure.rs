//! The structural invariants that are checked after every stage: phis, pads and terminators are in position,
//! and no operand is erased.

use cranelift_entity::EntityRef;

use crate::{Effects, Function, Value, VerifierError};

pub(in crate::llvm) fn verify_structure(function: &Function) -> Result<(), VerifierError> {
    if function.layout.is_empty() {
        return Err(VerifierError {
            message: "a function needs at least one block".into(),
            locations: Vec::new(),
        });
    }
    let mut is_in_layout = vec![false; function.blocks.len()];
    for block in &function.layout {
        is_in_layout[block.index()] = true;
    }
    for &block in &function.layout {
        let Some(last) = function.last(block) else {
            return Err(VerifierError {
                message: "this block is empty".into(),
                locations: vec![Value::Block(block)],
            });
        };
        let mut after_phis = false;
        let mut after_code = false;
        for inst in function.insts_of(block) {
            let data = &function[inst];
            let position_error = match data.is(Effects::TERMINATOR) {
                true if inst != last => Some("ends its block, but instructions follow it"),
                false if inst == last => Some("is the last in its block, but is not a terminator"),
                _ if data.is(Effects::PHI) && after_phis => {
                    Some("must come before all other instructions of its block")
                }
                _ if data.is(Effects::PAD) && after_code => {
                    Some("must be the first in its block, after any phis")
                }
                _ => None,
            };
            if let Some(problem) = position_error {
                return Err(VerifierError::at(inst, format!("this `{}` {problem}", data.opcode)));
            }
            after_phis |= !data.is(Effects::PHI);
            after_code |= !data.is(Effects::PHI | Effects::DEBUG);
            for &operand in &data.operands {
                let operand_kind = match operand {
                    Value::Inst(used) if function.block_of(used).is_none() => "an instruction",
                    Value::Block(target) if !is_in_layout[target.index()] => "a block",
                    _ => continue,
                };
                let message = format!("this `{}` uses {operand_kind} that is erased", data.opcode);
                return Err(VerifierError { message, locations: vec![Value::Inst(inst), operand] });
            }
        }
    }
    Ok(())
}
