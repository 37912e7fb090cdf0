//! Decodes terminators and pads, and turns phis into moves on edges.

use rewright_ir::llvm::semantics::{Attribute, Opcode};
use rewright_ir::{Block, Effects, InstData, Sym, TypeKind, Value};
use rustc_hash::FxHashSet;

use super::{DecodeResult, Decoder, describe_unsupported};
use crate::llvm::bytecode::{Clause, Edge, Op, RegIndex, SlowOp, Switch, Unwind};
use crate::llvm::machine::stop::UbKind;

impl Decoder<'_, '_> {
    /// Adds the edge that leads to the entry block.
    pub fn add_entry_edge(&mut self) {
        let block = self.block.as_u32();
        self.code.edges.push(Edge { pc: 0, block, cost: self.costs[block as usize], moves: 0..0 });
    }

    /// Adds an edge from the current block to `target`, and returns its index. Indices are consecutive.
    pub fn add_edge(&mut self, target: Value) -> DecodeResult<u32> {
        let (function, Value::Block(target)) = (self.function, target) else {
            return Err("this branch".into());
        };
        let mut moves = Vec::new();
        for phi in function.insts_of(target).take_while(|&inst| function[inst].is(Effects::PHI)) {
            let to = self.get_register(Value::Inst(phi))?;
            let from = self.get_register(self.incoming[&(phi, self.block)])?;
            moves
                .extend((0..self.count_registers(function[phi].ty)?).map(|index| (to + index, from + index)));
        }
        moves.retain(|(to, from)| to != from);
        // Phis are a parallel copy, so a register that one writes and another reads is saved first.
        let overwritten: FxHashSet<RegIndex> = moves.iter().map(|&(to, _)| to).collect();
        let start = self.code.moves.len() as u32;
        for (_, from) in moves.iter_mut().filter(|(_, from)| overwritten.contains(from)) {
            let saved = self.allocate_registers(1);
            self.code.moves.push((saved, std::mem::replace(from, saved)));
        }
        self.code.moves.extend(moves);
        let block = target.as_u32();
        let moves = start..self.code.moves.len() as u32;
        self.code.edges.push(Edge { pc: 0, block, cost: self.costs[block as usize], moves });
        Ok(self.code.edges.len() as u32 - 1)
    }

    pub fn emit_jump(&mut self, target: Value) -> DecodeResult<()> {
        let edge = self.add_edge(target)?;
        self.emit_op(Op::Jump { edge });
        Ok(())
    }

    pub fn decode_control(&mut self, opcode: Opcode, to: RegIndex, data: &InstData) -> DecodeResult<()> {
        match (opcode, &data.operands[..]) {
            (Opcode::Br, &[target]) | (Opcode::CatchRet, &[_, target]) => self.emit_jump(target)?,
            (Opcode::Br, &[condition, if_true, if_false]) => {
                let condition = self.get_register(condition)?;
                let edge = self.add_edge(if_true)?;
                self.add_edge(if_false)?;
                self.emit_op(Op::Branch { condition, edge });
            }
            (Opcode::Ret, []) => self.emit_op(Op::Return { from: 0, count: 0 }),
            (Opcode::Ret, &[value]) => {
                let from = self.get_register(value)?;
                let count = self.count_registers(self.type_of(value))?;
                self.emit_op(Op::Return { from, count });
            }
            (Opcode::Switch, [value, default, cases @ ..]) => self.decode_switch(*value, *default, cases)?,
            (Opcode::IndirectBr, [address, targets @ ..]) => {
                let cases = targets
                    .iter()
                    .map(|&target| Ok((self.get_label_address(target)?, self.add_edge(target)?)));
                let cases = cases.collect::<DecodeResult<_>>()?;
                let value = self.get_register(*address)?;
                self.emit_switch(value, cases, None);
            }
            (Opcode::Unreachable, _) => {
                self.emit_slow_op(SlowOp::Undefined(UbKind::Unreachable, "`unreachable` is reached".into()))
            }
            (Opcode::LandingPad, _) if self.count_registers(data.ty)? == 2 => {
                self.emit_landing_pad(to, &data.operands)?
            }
            (Opcode::CatchPad | Opcode::CleanupPad, [_, clauses @ ..]) => {
                self.emit_landing_pad(to, clauses)?
            }
            // In WebAssembly exception handling, the single handler catches every exception and rethrows those that
            // do not match.
            (Opcode::CatchSwitch, &[_, handler, ..]) if self.program.triple.starts_with("wasm") => {
                self.emit_jump(handler)?
            }
            (Opcode::Resume | Opcode::CleanupRet, &[value]) => {
                let exception = self.get_register(value)?;
                self.emit_slow_op(SlowOp::Resume { exception });
            }
            (Opcode::CleanupRet, &[_, target]) => self.emit_jump(target)?,
            _ => return Err(describe_unsupported(data)),
        }
        Ok(())
    }

    fn get_label_address(&mut self, target: Value) -> DecodeResult<u64> {
        let label = self.program.module.context().format_value(self.function, target);
        Ok(self.program.get_label_address(self.function.name, Sym::new(label[1..].trim_matches('"')))?.bits)
    }

    fn decode_switch(&mut self, value: Value, default: Value, cases: &[Value]) -> DecodeResult<()> {
        let ty = self.type_of(value);
        let bits = self.get_bit_width(self.type_of(value));
        let value = self.get_register(value)?;
        let mut table = Vec::new();
        // A value of over 64 bits is first mapped to the index of the case that it equals.
        let position = if bits > 64 && !cases.is_empty() { self.allocate_registers(1) } else { value };
        let mut otherwise = self.get_integer_register(32, -1)?;
        for (index, case) in (0..).zip(cases.chunks_exact(2)) {
            let constant = self.get_register(case[0])?;
            let mut key = self.code.constants[(constant - self.code.first_constant) as usize].bits;
            if bits > 64 {
                let is_equal = self.allocate_registers(1);
                let this = self.get_integer_register(32, index)?;
                self.emit_equality_test(is_equal, ty, value, constant)?;
                self.emit_select(position, is_equal, this, otherwise, 1);
                key = index as u64;
                otherwise = position;
            }
            table.push((key, self.add_edge(case[1])?));
        }
        let default = self.add_edge(default)?;
        self.emit_switch(position, table, Some(default));
        Ok(())
    }

    fn emit_switch(&mut self, value: RegIndex, mut cases: Vec<(u64, u32)>, default: Option<u32>) {
        cases.sort_unstable();
        self.emit_op(Op::Switch { value, table: self.code.switches.len() as u32 });
        self.code.switches.push(Switch { cases, default });
    }

    fn emit_landing_pad(&mut self, to: RegIndex, clauses: &[Value]) -> DecodeResult<()> {
        let clauses = self.decode_clauses(clauses)?;
        self.emit_slow_op(SlowOp::LandingPad { to, clauses });
        Ok(())
    }

    fn decode_clauses(&mut self, clauses: &[Value]) -> DecodeResult<Vec<Clause>> {
        let clause = |&clause: &Value| {
            let Value::Const(clause) = clause else { return Err("a clause that is not constant".into()) };
            let tags: Vec<_> =
                self.program.evaluate_constant(clause)?.iter().map(|pointer| pointer.tag).collect();
            Ok(match (clause.ty().kind(), &tags[..]) {
                (TypeKind::Ptr(_), &[tag]) => Clause::Catch(tag),
                _ => Clause::Filter(tags),
            })
        };
        clauses.iter().map(clause).collect()
    }

    pub fn decode_unwind_edge(&mut self, target: Block) -> DecodeResult<Unwind> {
        let function = self.function;
        let pad = function
            .insts_of(target)
            .map(|inst| &function[inst])
            .find(|data| data.opcode == Opcode::LandingPad);
        let clauses = self.decode_clauses(pad.map_or(&[], |pad| &pad.operands))?;
        let is_cleanup = pad.is_none_or(|pad| pad.attrs.has(Attribute::Cleanup));
        Ok(Unwind { edge: self.add_edge(Value::Block(target))?, is_cleanup, clauses })
    }
}
