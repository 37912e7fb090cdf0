//! Bytecode: rules and definitions compiled for a register machine.
//!
//! Backtracking is compiled into jumps. Each test has a failure target, and each generator keeps its iteration
//! state in a register, so the bytecode consists of nested loops.

mod compiler;
mod conditions;
mod instruction;
mod peephole;

use std::sync::OnceLock;

use cranelift_entity::PrimaryMap;

use crate::program::{CondKind, DefId, ExprKind, Program, Rule, RuleId, Scan};
use crate::value::Val;
pub(crate) use instruction::{Instruction, Op, Pc, Reg, RegisterList};
use instruction::{JumpTable, Literals, TableId};

/// The bytecode of one program. Each rule and definition is compiled on first use.
pub struct BytecodeCache {
    definitions: PrimaryMap<DefId, OnceLock<Bytecode>>,
    call_stubs: PrimaryMap<DefId, OnceLock<Bytecode>>,
    rules: PrimaryMap<RuleId, OnceLock<Bytecode>>,
}

impl BytecodeCache {
    /// `program` must have been checked without errors.
    pub fn new(program: &Program) -> BytecodeCache {
        BytecodeCache {
            definitions: program.definitions.keys().map(|_| OnceLock::new()).collect(),
            call_stubs: program.definitions.keys().map(|_| OnceLock::new()).collect(),
            rules: program.rules.keys().map(|_| OnceLock::new()).collect(),
        }
    }

    /// Compiles every definition and rule of `program` and discards the result, for the fuzzer.
    #[doc(hidden)]
    pub fn compile_all(program: &Program) {
        for id in program.definitions.keys() {
            compiler::compile_definition(program, id);
        }
        for id in program.rules.keys() {
            compiler::compile_rule(program, id);
        }
    }

    #[inline]
    pub(crate) fn get_definition(&self, program: &Program, id: DefId) -> &Bytecode {
        self.definitions[id].get_or_init(|| compiler::compile_definition(program, id))
    }

    /// Returns a stub that only calls the definition `id`.
    pub(crate) fn get_call_stub(&self, program: &Program, id: DefId) -> &Bytecode {
        self.call_stubs[id].get_or_init(|| compiler::compile_call_stub(program, id))
    }

    #[inline]
    pub(crate) fn get_rule(&self, program: &Program, id: RuleId) -> &Bytecode {
        self.rules[id].get_or_init(|| compiler::compile_rule(program, id))
    }
}

/// Returns the scan that `rule` starts with, if any. The rule's bytecode then runs once for each instruction found.
pub(crate) fn get_root_scan(rule: &Rule) -> Option<&Scan> {
    match &rule.conditions.first()?.kind {
        CondKind::In(_, crate::program::Expr { kind: ExprKind::Scan(scan), .. }) => Some(scan),
        _ => None,
    }
}

pub(crate) struct Bytecode {
    pub instructions: Vec<Instruction>,
    /// The frame size. The variables come first, followed by a rule's root instruction.
    pub register_count: u32,
    pub root: Reg,
    register_lists: Vec<Reg>,
    pub literals: Vec<Val>,
    pub jump_tables: PrimaryMap<TableId, JumpTable>,
    pub definition: Option<DefId>,
}

impl Bytecode {
    #[inline(always)]
    pub fn get_registers(&self, list: RegisterList) -> &[Reg] {
        &self.register_lists[list.start as usize..list.start as usize + list.len as usize]
    }

    #[inline(always)]
    pub fn get_literals(&self, list: Literals) -> &[Val] {
        &self.literals[list.start as usize..list.start as usize + list.len as usize]
    }
}
