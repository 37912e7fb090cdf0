//! The dispatch loop of the bytecode interpreter.

use super::calls::{Continuation, Frame, make_memo_key};
use super::{Edit, Machine, Match};
use crate::bytecode::{Op, Pc, Reg, RegisterList};
use crate::context::Dependency;
use crate::context::stacks::Stack;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::eval::memo::{Entry, Status};
use crate::eval::solver::Source;
use crate::program::Scan;
use crate::value::{Val, ValKind};

impl<'a> Machine<'a> {
    /// Runs until the root frame returns. After an error, `frame` is at the instruction that failed.
    ///
    /// Only the common operations are inline, so that the bytecode, the registers and the program counter stay in
    /// CPU registers.
    pub(super) fn execute(&mut self, frame: &mut Frame<'a>) -> EvalResult<Val> {
        loop {
            let bytecode = frame.bytecode;
            let mut pc = frame.pc;
            let instructions = &bytecode.instructions[..];
            let registers = &mut self.registers[frame.base..];
            macro_rules! reg {
                ($register:expr) => {
                    registers[$register as usize]
                };
            }
            loop {
                let instruction = &instructions[pc as usize];
                frame.pc = pc;
                pc = instruction.next;
                macro_rules! unless {
                    ($holds:expr, $fail:expr) => {
                        if !$holds {
                            pc = $fail;
                        }
                    };
                }
                match instruction.op {
                    Op::Load { to, value } => reg!(to) = value,
                    Op::Copy { to, from } => reg!(to) = reg!(from),
                    Op::Opcode { to, inst } => {
                        reg!(to) = Val::string(self.context.get_inst_data(reg!(inst))?.opcode)
                    }
                    Op::Builtin { to, implementation, arguments: [a, b] } => {
                        reg!(to) = implementation(&mut self.context, reg!(a), reg!(b), Val::NONE)?
                    }
                    Op::BuiltinWith { to, receiver, literal, implementation } => {
                        reg!(to) = implementation(
                            &mut self.context,
                            reg!(receiver),
                            bytecode.literals[literal as usize],
                            Val::NONE,
                        )?
                    }
                    Op::Record { to, tag, fields } => {
                        reg!(to) = self.context.heap.intern_record_from_iter(
                            tag,
                            bytecode.get_registers(fields).iter().map(|&field| reg!(field)),
                        )
                    }

                    Op::Call { to, callee, arguments } => {
                        let key = make_memo_key(
                            &mut self.context.heap,
                            registers,
                            bytecode.get_registers(arguments),
                        );
                        let (entry, is_new) = self.memo.find_or_insert(callee, key);
                        let Entry { value, status: Status::Done, dependent } =
                            self.memo.entries[entry as usize]
                        else {
                            self.evaluate_call(frame, (entry, is_new), key, to, callee, arguments)?;
                            break;
                        };
                        if let Some(tracker) = &mut self.context.tracker {
                            tracker.record_read(Dependency::Result(dependent));
                        }
                        reg!(to) = value;
                    }
                    Op::Return { .. } | Op::ReturnLiteral { .. } => {
                        let value = match instruction.op {
                            Op::Return { value } => reg!(value),
                            Op::ReturnLiteral { value } => value,
                            _ => unreachable!(),
                        };
                        if self.pop_frame(frame, value) {
                            break;
                        }
                        return Ok(value);
                    }

                    Op::Jump { fail } => pc = fail,
                    Op::SaveRetry { to, fail } => reg!(to) = Val::int(fail.into()),
                    Op::Retry { from } => pc = reg!(from).as_index().unwrap_or_default() as Pc,
                    Op::Test { value, fail } => unless!(reg!(value) == Val::TRUE, fail),
                    Op::TestBuiltin { implementation, arguments: [a, b], fail } => {
                        unless!(
                            implementation(&mut self.context, reg!(a), reg!(b), Val::NONE)? == Val::TRUE,
                            fail
                        )
                    }
                    Op::TestBuiltinWith { fail, receiver, literal, implementation } => {
                        let literal = bytecode.literals[literal as usize];
                        unless!(
                            implementation(&mut self.context, reg!(receiver), literal, Val::NONE)?
                                == Val::TRUE,
                            fail
                        )
                    }
                    Op::Equal { a, b, fail } => unless!(self.context.heap.are_equal(reg!(a), reg!(b)), fail),
                    Op::EqualTo { value, literal, fail } => unless!(reg!(value) == literal, fail),
                    Op::IsOneOf { value, literals, fail } => {
                        let value = reg!(value);
                        unless!(
                            bytecode
                                .get_literals(literals)
                                .iter()
                                .find(|&&literal| literal == value)
                                .is_some(),
                            fail
                        )
                    }
                    Op::Switch { value, ref table } => pc = table.get_target(reg!(value)),
                    Op::IsSome { value, fail } => unless!(reg!(value) != Val::NONE, fail),
                    Op::IsKind { value, ref kind, fail } => {
                        unless!(self.context.is_kind(reg!(value), kind), fail)
                    }
                    Op::Unpack { value, tag, to, fail } => match reg!(value).as_record() {
                        Some((found, _)) if found == tag => {
                            let fields = self.context.heap.get_items(reg!(value));
                            for (register, &field) in (to..).zip(fields) {
                                reg!(register) = field;
                            }
                        }
                        _ => pc = fail,
                    },
                    Op::UnpackList { value, len, rest, to, fail } => {
                        let list = reg!(value);
                        let rest = (rest < len).then_some(rest as usize);
                        unless!(
                            self.context.heap.destructure_list(
                                list,
                                rest,
                                &mut registers[to as usize..][..len as usize]
                            ),
                            fail
                        )
                    }
                    Op::HasEffect { value, effects, fail } => {
                        unless!(self.context.get_inst_data(reg!(value))?.is(effects), fail)
                    }
                    Op::MatchInst { value, pattern, to, fail, next_pattern_table } => {
                        let subject = reg!(value);
                        let pattern = &self.context.pass.program.patterns[pattern];
                        if let Err(opcode) =
                            self.context.match_instruction(pattern, subject, &mut registers[to as usize..])
                        {
                            pc = next_pattern_table
                                .expand()
                                .map_or(fail, |table| bytecode.jump_tables[table].get_target(opcode));
                        }
                    }
                    Op::Next { list, to, fail } => match reg!(list).split_first() {
                        Some((first, rest)) => {
                            reg!(list) = rest;
                            reg!(to) = self.context.heap.get_cell(first);
                            self.ticks = self.ticks.wrapping_add(1);
                            if self.ticks.is_multiple_of(super::LIMIT_CHECK_INTERVAL) {
                                self.check_limits(frame)?;
                                frame.pc = pc;
                                break;
                            }
                        }
                        None => pc = fail,
                    },

                    Op::BeginCollect { to } => reg!(to) = Val::from_usize(self.scratch.len()),
                    Op::Push { value } => self.scratch.push(reg!(value)),
                    Op::EndCollect { to, from, ordered, grouped } => {
                        let from = reg!(from).as_index().unwrap_or_default();
                        reg!(to) = self.context.finish_comprehension(&self.scratch[from..], ordered, grouped);
                        self.scratch.truncate(from);
                    }
                    Op::Exhausted { condition, solved, fail } => {
                        self.failed_conditions[condition as usize] |=
                            solved.is_none_or(|solved| reg!(solved) == Val::FALSE);
                        pc = fail;
                    }
                    _ => {
                        self.execute_slow_path(frame)?;
                        break;
                    }
                }
            }
        }
    }

    /// Executes one uncommon instruction, and advances `frame` to the next.
    #[inline(never)]
    fn execute_slow_path(&mut self, frame: &mut Frame<'a>) -> EvalResult<()> {
        let bytecode = frame.bytecode;
        let instruction = frame.current_instruction();
        let base = frame.base;
        macro_rules! reg {
            ($register:expr) => {
                self.registers[base + $register as usize]
            };
        }
        let mut next = instruction.next;
        match instruction.op {
            Op::LoadBig { to, ref value } => reg!(to) = self.context.heap.alloc_big_int((**value).clone()),
            Op::LoadOption { to, option } => {
                reg!(to) = self.context.heap.import_value(&self.context.pass.options[option])
            }
            Op::Ternary { to, implementation, arguments } => {
                let [a, b, c] = std::array::from_fn(|index| reg!(bytecode.get_registers(arguments)[index]));
                reg!(to) = implementation(&mut self.context, a, b, c)?;
            }
            Op::Scan { to, ref scan } => reg!(to) = self.scan_to_list(scan, false)?,
            Op::LoadList { to, literals } => {
                reg!(to) = self.context.heap.alloc_flat_list(bytecode.get_literals(literals).iter().copied())
            }
            Op::List { to, elements } => {
                reg!(to) = self.context.heap.alloc_list(&self.read_registers(frame, elements))
            }

            Op::CallInStratum { to, callee, arguments } => {
                return self.call_in_stratum(frame, to, callee, arguments);
            }
            Op::Subscribe { callee, arguments, fail } => {
                self.subscribe_to_set(frame, callee, arguments)?;
                next = fail;
            }
            Op::Answer { to } => match self.next_answer(frame) {
                Some(answer) => reg!(to) = answer,
                None => {
                    self.pop_frame(frame, Val::NONE);
                    return Ok(());
                }
            },
            Op::Yield { value } => {
                let answer = self.context.heap.canonicalize(reg!(value));
                let table = frame.continuation.get_table();
                self.answer_count +=
                    usize::from(self.solvers[self.solver_depth - 1].add_answer(table, answer));
                self.count_tick(frame)?;
            }

            Op::UnpackKey { value, definition, to, fail } => {
                match self.context.get_object_key(reg!(value), definition) {
                    Some(key) => {
                        let fields = self.context.heap.get_items(key);
                        self.registers[base + to as usize..][..fields.len()].copy_from_slice(fields);
                    }
                    None => next = fail,
                }
            }
            Op::NoMatchError => {
                return Err(RuleDiagnostic::error("no pattern here matches the value")
                    .with_help("add a last arm, `_ => ...`, or test before the `let`"));
            }

            Op::NewStack { to, insts, ref scan, backward } => {
                reg!(insts) = self.scan_to_list(scan, backward)?;
                reg!(to) = Val::stack(self.context.heap.stacks.len() as u32);
                self.context.heap.stacks.push(Stack::default());
            }
            Op::EndStack { stack, backward } => {
                let body = self.context.get_body(self.context.current_function)?;
                self.get_stack_mut(reg!(stack)).fill_gaps(&body, backward);
            }
            Op::RecordStackState { stack, inst } => {
                if let Some((_, inst)) = reg!(inst).as_inst() {
                    self.get_stack_mut(reg!(stack)).record_state(inst);
                }
            }
            Op::PushEntry { stack, value } => {
                let value = self.context.heap.canonicalize(reg!(value));
                self.get_stack_mut(reg!(stack)).push(value);
            }
            Op::PopEntry { stack, inst } => {
                if self.get_stack_mut(reg!(stack)).pop().is_none() {
                    return Err(RuleDiagnostic::error("this pops an empty stack")
                        .with_label(self.context.get_location(reg!(inst)), "at this instruction"));
                }
            }

            Op::Match { rule, bound } => {
                let root = reg!(bytecode.root).as_inst().map(|(_, root)| root);
                let bound = self.save_arguments(frame, bound);
                self.matches.push(Match { rule, root, bound });
            }
            Op::Edit { kind, arguments } => {
                let arguments = self.save_arguments(frame, arguments);
                let match_index = self.matches.len().saturating_sub(1);
                self.edits.push(Edit {
                    kind,
                    site: instruction.site,
                    arguments,
                    match_index,
                    for_object: None,
                });
            }
            _ => unreachable!("`execute` handles the common operations"),
        }
        frame.pc = next;
        Ok(())
    }

    fn save_arguments(&mut self, frame: &Frame<'_>, list: RegisterList) -> std::ops::Range<usize> {
        let start = self.arguments.len();
        let registers = &self.registers[frame.base..];
        self.arguments.extend(
            frame.bytecode.get_registers(list).iter().map(|&register: &Reg| registers[register as usize]),
        );
        start..self.arguments.len()
    }

    fn scan_to_list(&mut self, scan: &Scan, backward: bool) -> EvalResult<Val> {
        let mut insts = self.context.scan_instructions(scan)?;
        let current_function = self.context.current_function;
        if backward {
            insts.reverse();
        }
        Ok(self.context.heap.alloc_flat_list(insts.into_iter().map(|inst| Val::inst(current_function, inst))))
    }

    fn get_stack_mut(&mut self, stack: Val) -> &mut Stack {
        let ValKind::Stack(index) = stack.kind() else { unreachable!("the register holds a stack") };
        &mut self.context.heap.stacks[index as usize]
    }

    fn next_answer(&mut self, frame: &Frame<'_>) -> Option<Val> {
        let Continuation::Task { consumer: Some(index), .. } = frame.continuation else {
            unreachable!("only a consumer takes answers")
        };
        let solver = &mut self.solvers[self.solver_depth - 1];
        let consumer = &mut solver.consumers[index as usize];
        let answers = match consumer.source {
            Source::Open(table) => &solver.tables[table as usize].answers[..],
            Source::Final(list) => self.context.heap.get_items(list),
        };
        let answer = answers.get(consumer.cursor).copied();
        match answer {
            Some(_) => consumer.cursor += 1,
            None => solver.mark_consumer_idle(index),
        }
        answer
    }
}
