//! Peephole optimisation of bytecode: jump threading, and jump tables for chains of tests.

use super::{Bytecode, Instruction, JumpTable, Op, Pc, Reg};
use crate::program::Program;
use crate::value::Val;

/// A chain of tests for fewer literals than this is faster than a jump table.
const MIN_JUMP_TABLE_CASES: usize = 6;

pub(super) fn optimize_bytecode(bytecode: &mut Bytecode, program: &Program) {
    // Most edges point forward, so in reverse order their targets have been optimised already.
    for index in (0..bytecode.instructions.len()).rev() {
        thread_jumps(&mut bytecode.instructions, index);
    }
    build_literal_jump_tables(bytecode);
    build_opcode_jump_tables(bytecode, program);
}

/// Redirects the instruction at `index` past jumps, and past a test or a return of the value that it stores.
fn thread_jumps(instructions: &mut [Instruction], index: usize) {
    if let Some(fail) = instructions[index].op.failure_target_mut().copied() {
        let fail = follow_jumps(instructions, fail);
        *instructions[index].op.failure_target_mut().expect("the operation has a failure target") = fail;
    }
    let next = follow_jumps(instructions, instructions[index].next);
    instructions[index].next = next;
    let Some(following) = instructions.get(next as usize) else { return };
    let get_target =
        |holds: bool, fail: Pc| follow_jumps(instructions, if holds { following.next } else { fail });
    match (&instructions[index].op, &following.op) {
        (&Op::Load { to, value }, &Op::Return { value: result }) if to == result => {
            instructions[index].op = Op::ReturnLiteral { value }
        }
        (&Op::Copy { to, from }, &Op::Return { value: result }) if to == result => {
            instructions[index].op = Op::Return { value: from }
        }
        (&Op::Load { to, value }, &Op::IsSome { value: tested, fail }) if to == tested => {
            instructions[index].next = get_target(value != Val::NONE, fail)
        }
        (&Op::Load { to, value }, &Op::Test { value: tested, fail }) if to == tested => {
            instructions[index].next = get_target(value == Val::TRUE, fail)
        }
        _ => {}
    }
}

/// Follows unconditional jumps from `target`. Every loop consumes an element or an answer, so they form no cycle.
fn follow_jumps(instructions: &[Instruction], mut target: Pc) -> Pc {
    while let Some(&Instruction { op: Op::Jump { fail }, .. }) = instructions.get(target as usize) {
        target = fail;
    }
    target
}

/// If the instruction at `index` compares a register with literals, returns the register, the literals and the
/// failure target.
fn as_literal_test(bytecode: &Bytecode, index: Pc) -> Option<(Reg, &[Val], Pc)> {
    match &bytecode.instructions[index as usize].op {
        Op::EqualTo { value, literal, fail } => Some((*value, std::slice::from_ref(literal), *fail)),
        &Op::IsOneOf { value, literals, fail } => Some((value, bytecode.get_literals(literals), fail)),
        _ => None,
    }
}

/// Replaces the first test of each long chain with a jump table. The other tests remain for arms whose guards fail.
fn build_literal_jump_tables(bytecode: &mut Bytecode) {
    let mut is_in_chain = vec![false; bytecode.instructions.len()];
    for first in 0..bytecode.instructions.len() {
        if is_in_chain[first] {
            continue;
        }
        let Some((value, ..)) = as_literal_test(bytecode, first as Pc) else { continue };
        let mut cases = Vec::new();
        let mut index = first as Pc;
        while let Some((_, literals, fail)) = as_literal_test(bytecode, index).filter(|test| test.0 == value)
        {
            cases.extend(
                literals.iter().map(|&literal| (literal, bytecode.instructions[index as usize].next)),
            );
            is_in_chain[index as usize] = true;
            if std::mem::replace(&mut index, fail) >= fail {
                break;
            }
        }
        if cases.len() >= MIN_JUMP_TABLE_CASES {
            // The earliest arm for a literal is inserted last, and so takes precedence.
            let table = JumpTable { cases: cases.into_iter().rev().collect(), otherwise: index };
            bytecode.instructions[first].op = Op::Switch { value, table: table.into() };
        }
    }
}

/// The arms of a `case` mostly test one instruction against patterns for other opcodes. So each pattern with
/// successors gets a jump table from an opcode to the next pattern that can match it.
fn build_opcode_jump_tables(bytecode: &mut Bytecode, program: &Program) {
    for index in (0..bytecode.instructions.len()).rev() {
        let Op::MatchInst { value, fail, .. } = bytecode.instructions[index].op else { continue };
        let Op::MatchInst { value: next_value, pattern, fail: otherwise, next_pattern_table, .. } =
            bytecode.instructions[fail as usize].op
        else {
            continue;
        };
        let opcodes = &program.patterns[pattern].opcodes;
        if next_value != value || opcodes.is_empty() || fail as usize <= index {
            continue;
        }
        let mut table = match next_pattern_table.expand() {
            Some(next_pattern_table) => bytecode.jump_tables[next_pattern_table].clone(),
            None => JumpTable { cases: Default::default(), otherwise },
        };
        table.cases.extend(opcodes.iter().map(|&opcode| (Val::string(opcode), fail)));
        if let Op::MatchInst { next_pattern_table, .. } = &mut bytecode.instructions[index].op {
            *next_pattern_table = bytecode.jump_tables.push(table).into();
        }
    }
}
