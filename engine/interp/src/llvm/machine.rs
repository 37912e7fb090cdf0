//! The virtual machine and its dispatch loop. Frames are on the heap, so recursion in the program never uses the
//! native stack.

pub(super) mod call;
pub(super) mod compute;
pub(super) mod display;
pub(super) mod run;
mod slow_path;
pub(super) mod stop;
mod undef_tracker;

use std::rc::Rc;

use rewright_ir::arith::{Flags, Operation, Scalar, mask, sign_extend};

use crate::llvm::attribute_checker::AttributeChecker;
use crate::llvm::bytecode::{Code, Op, RegIndex};
use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined};
use crate::llvm::machine::undef_tracker::UndefTracker;
use crate::llvm::memory::allocation::Liveness;
use crate::llvm::memory::image::Image;
use crate::llvm::memory::{Memory, Origin, StackMark};
use crate::llvm::observer::{Environment, MachineOptions};
use crate::llvm::program::Program;
use crate::llvm::runtime::RuntimeState;
use crate::llvm::runtime::unwind::UnwindState;
use crate::llvm::value::{self, Reg, Tag};
use crate::{Limit, Location};

/// The state of one run. Its owner knows the concrete environment type `E`. The methods that execute code are
/// defined for `dyn Environment`, to which it coerces.
pub struct Machine<'a, 'm, E: ?Sized = dyn Environment + 'a> {
    pub(super) program: &'a mut Program<'m>,
    pub(super) image: Rc<Image>,
    pub(super) memory: Memory,
    pub(super) regs: Vec<Reg>,
    pub(super) frames: Vec<Frame>,
    /// The index of the current operation in the innermost frame. `base` is that frame's first register.
    pub(super) pc: u32,
    pub(super) base: usize,
    pub(super) steps: u64,
    pub(super) max_steps: u64,
    pub(super) last_frame_serial: u64,
    /// Whether this run has reached a basic block that no earlier run reached.
    pub(super) has_new_coverage: bool,
    /// Whether every floating-point operation is reported to the environment.
    pub(super) reports_rounding: bool,
    /// Whether the step limit stopped the run at the start of a basic block, from where it can resume.
    pub(super) is_paused: bool,
    pub(super) undef_tracker: UndefTracker,
    pub(super) checker: AttributeChecker,
    pub(super) runtime: RuntimeState,
    pub(super) unwinding: UnwindState,
    pub(super) environment: E,
}

pub(super) struct Frame {
    pub(super) code: Rc<Code>,
    /// The index of the call that this frame is executing. It is stale for the innermost frame, which uses
    /// `Machine::pc`.
    pub(super) pc: u32,
    pub(super) base: usize,
    pub(super) serial: u64,
    /// The height of the stack before the frame was entered.
    pub(super) stack: StackMark,
    /// A pointer to the frame's variadic arguments.
    pub(super) varargs: Reg,
    /// If the frame runs an exception's destructor, the object to release when it ends. Otherwise 0.
    pub(super) destroyed_exception: Tag,
}

impl<'a, 'm, E: Environment> Machine<'a, 'm, E> {
    /// Starts a run of `program`. `memory` may come from an earlier run, and is reset.
    pub fn new(
        program: &'a mut Program<'m>,
        mut memory: Memory,
        options: MachineOptions,
        environment: E,
    ) -> Self {
        let image = program.image.clone();
        memory.reset(&image, options.limits, options.mirrors_addresses);

        Machine {
            program,
            image,
            memory,
            regs: Vec::new(),
            frames: Vec::new(),
            pc: 0,
            base: 0,
            steps: 0,
            max_steps: options.limits.steps,
            last_frame_serial: 0,
            has_new_coverage: false,
            reports_rounding: options.reports_rounding,
            is_paused: false,
            undef_tracker: UndefTracker {
                keeps_frozen_bits_undef: options.keeps_frozen_bits_undef,
                undef_bit_pattern: options.undef_bit_pattern,
                is_widened: false,
            },
            checker: AttributeChecker::new(options.disables_checks),
            runtime: RuntimeState::default(),
            unwinding: UnwindState {
                unwound: options.records_unwinding.then(Default::default),
                ..UnwindState::default()
            },
            environment,
        }
    }
}

impl Machine<'_, '_> {
    /// Calls `function` from outside the program and runs until the machine stops. The frames are kept for a
    /// backtrace.
    pub fn call_entry(&mut self, function: Reg, arguments: &[Reg]) -> Stop {
        self.frames.clear();
        self.checker.clear_active_frames();
        self.enter_function_pointer(function, arguments).map_or_else(|stop| *stop, |()| self.resume())
    }

    /// Continues the run until the machine stops.
    pub fn resume(&mut self) -> Stop {
        self.is_paused = false;
        loop {
            if let Err(stop) = self.run_frame() {
                return *stop;
            }
        }
    }

    /// Appends `line` to the environment's trace. `line` is not evaluated unless a trace is being recorded.
    pub fn record_trace(&mut self, line: impl FnOnce(&mut Self) -> String) {
        if self.environment.trace_mut().is_some() {
            let line = line(self);
            if let Some(trace) = self.environment.trace_mut() {
                trace.push(line);
            }
        }
    }

    /// Runs the innermost frame until control may have passed to another frame.
    fn run_frame(&mut self) -> Exec<()> {
        let code = self.get_current_frame().code.clone();
        let code = &*code;
        let base = self.base;
        let is_open = self.program.is_open;
        let at = |register: RegIndex| base + register as usize;
        let mut pc = self.pc;
        loop {
            self.pc = pc;
            pc += 1;
            match code.ops[pc as usize - 1] {
                Op::Move { to, from } => self.regs[at(to)] = self.regs[at(from)],
                Op::Integer { op, flags, bits, to, a, b } => {
                    let result = value::apply_integer_op(
                        op,
                        flags,
                        bits.into(),
                        self.regs[at(a)],
                        self.regs[at(b)],
                        is_open,
                    )
                    .or_else(|message| undefined(UbKind::Division, message))?;
                    if result.undef != 0 {
                        self.undef_tracker.record_integer_result(
                            op,
                            bits.into(),
                            [self.regs[at(a)], self.regs[at(b)]],
                            result,
                        );
                    }
                    self.regs[at(to)] = result;
                }
                Op::Compare { predicate, flags, bits, to, a, b } => {
                    self.regs[at(to)] = value::compare_integers(
                        predicate,
                        flags,
                        bits.into(),
                        self.regs[at(a)],
                        self.regs[at(b)],
                    );
                }
                Op::Resize { is_signed, flags, from_bits, to_bits, to, from } => {
                    let result =
                        self.regs[at(from)].resize(from_bits.into(), to_bits.into(), is_signed, flags);
                    self.regs[at(to)] =
                        if is_signed { self.undef_tracker.record_imprecise_result(result) } else { result };
                }
                Op::Float { op, flags, format, to, a, b } => {
                    self.execute_float_binary(
                        Operation::Float(op),
                        flags,
                        [Scalar::Float(format); 2],
                        to,
                        [a, b],
                    )?;
                }
                Op::CompareFloats { predicate, flags, format, to, a, b } => {
                    let types = [Scalar::Float(format), Scalar::Int(1)];
                    self.execute_float_binary(Operation::CompareFloats(predicate), flags, types, to, [a, b])?;
                }
                Op::Select { to, condition, a, b } => {
                    let condition = self.regs[at(condition)];
                    let result = value::apply_select(condition, self.regs[at(a)], self.regs[at(b)]);
                    self.regs[at(to)] = if condition.undef == 0 {
                        result
                    } else {
                        self.undef_tracker.record_imprecise_result(result)
                    };
                }
                Op::Offset { step, to, base, index } => {
                    let base = self.regs[at(base)];
                    let index = self.regs[at(index)];
                    let (offset, overflows) =
                        sign_extend(index.bits, step.index_bits.into()).overflowing_mul(step.scale as i64);
                    let result = Reg::pointer(
                        base.tag,
                        base.bits.wrapping_add_signed(offset) & mask(step.bits.into()),
                    );
                    let allocation = &self.memory.allocations[base.tag as usize];
                    let min = if step.flags.contains(Flags::NUW) { 0 } else { -(1 << 30) };
                    let is_inside = allocation.has_fast_reads
                        & allocation.contains(base.bits)
                        & allocation.contains(result.bits);
                    self.regs[at(to)] = match is_inside & !overflows & (min..1 << 30).contains(&offset) {
                        true if base.undef | index.undef == 0 => result,
                        _ => self.compute_offset_slow(step, base, index, result)?,
                    };
                }
                Op::Load { bits, align, class, to, pointer, offset } => {
                    let pointer = self.regs[at(pointer)].add_offset(offset.into());
                    let bits = u32::from(bits);
                    let value = self.load(pointer, bits.div_ceil(8), align, class)?.truncate(bits);
                    self.regs[at(to)] = self.undef_tracker.apply_bit_pattern(value);
                }
                Op::Store { bits, align, from, pointer, offset } => {
                    let pointer = self.regs[at(pointer)].add_offset(offset.into());
                    let mut value = self.regs[at(from)];
                    // A value with undef bits also makes the padding of its last byte undef. LangRef leaves the
                    // padding unspecified for any value, so in an open environment it is always undef.
                    if bits % 8 != 0 && (value.undef != 0 || self.program.is_open) {
                        value = if value.is_poison() {
                            Reg::POISON
                        } else {
                            Reg::with_undef_bits(value.bits, value.undef | !mask(bits.into()))
                        };
                    }
                    self.store(pointer, u32::from(bits).div_ceil(8), align, value)?;
                }
                Op::Alloca { align, in_scope, to, count, size } => {
                    let size = size.saturating_mul(self.get_defined_bits(count, "the size of a slot is")?);
                    let alloca = self.memory.push_alloca(size, 1 << align, self.get_origin())?;
                    self.steps += size / 256;
                    if !in_scope {
                        self.memory.allocations[alloca.tag as usize].set_state(Liveness::OutOfScope);
                    }
                    self.regs[at(to)] = alloca;
                }
                Op::Jump { edge } => pc = self.take_edge(code, edge)?,
                Op::Branch { condition, edge } => {
                    let is_true = match self.regs[at(condition)] {
                        Reg { undef: 0, bits, .. } => bits != 0,
                        value => self.choose_undef_branch(value, 2)? != 0,
                    };
                    pc = self.take_edge(code, edge + u32::from(!is_true))?;
                }
                Op::Switch { value, table } => {
                    let switch = &code.switches[table as usize];
                    let edge = match self.regs[at(value)] {
                        Reg { undef: 0, bits, .. } => switch.find_edge(bits),
                        value => {
                            let successor = self.choose_undef_branch(value, switch.cases.len() + 1)?;
                            switch.cases.get(successor).map(|&(_, edge)| edge).or(switch.default)
                        }
                    };
                    let Some(edge) = edge else {
                        return undefined(
                            UbKind::InvalidBranch,
                            "`indirectbr` to an address that it does not list",
                        );
                    };
                    pc = self.take_edge(code, edge)?;
                }
                Op::Call { site } => return self.execute_call(code, &code.calls[site as usize]),
                Op::Return { from, count } => return self.execute_return(code, at(from)..at(from + count)),
                Op::Slow { index } => {
                    if self.execute_slow_op(&code.slow_ops[index as usize])?.is_break() {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Follows `edge` of the innermost frame, and returns the program counter of its target.
    #[inline(always)]
    pub(crate) fn take_edge(&mut self, code: &Code, edge: u32) -> Exec<u32> {
        let edge = &code.edges[edge as usize];
        for &(to, from) in &code.moves[edge.moves.start as usize..edge.moves.end as usize] {
            self.regs[self.base + to as usize] = self.regs[self.base + from as usize];
        }
        self.has_new_coverage |= !code.covered[edge.block as usize].replace(true);
        if let Err(stop) = self.charge_steps(edge.cost.into()) {
            self.pc = edge.pc;
            self.is_paused = true;
            return Err(stop);
        }
        Ok(edge.pc)
    }

    #[inline]
    pub fn charge_steps(&mut self, steps: u64) -> Exec<()> {
        self.steps += steps;
        if self.steps > self.max_steps { stop(Stop::Limit(Limit::Steps)) } else { Ok(()) }
    }

    #[inline]
    fn get_defined_bits(&self, register: RegIndex, what: &str) -> Exec<u64> {
        let value = self.get_register(register);
        if value.undef == 0 {
            Ok(value.bits)
        } else {
            undefined(UbKind::UndefinedOperand, format!("{what} {}", value.describe_undef()))
        }
    }

    #[inline]
    pub(crate) fn get_register(&self, register: RegIndex) -> Reg {
        self.regs[self.base + register as usize]
    }

    #[inline]
    pub(crate) fn set_register(&mut self, register: RegIndex, value: Reg) {
        self.regs[self.base + register as usize] = value;
    }

    pub fn pointer_size(&self) -> u32 {
        self.image.pointer_bits.div_ceil(8)
    }

    pub(super) fn get_current_frame(&self) -> &Frame {
        self.frames.last().expect("a running machine has a frame")
    }

    #[inline]
    pub fn get_origin(&self) -> Origin {
        let Some(frame) = self.frames.last() else { return Origin::default() };
        Origin { location: Some(frame.code.get_location(self.pc)), frame: frame.serial }
    }

    pub fn get_backtrace(&self) -> Vec<Location> {
        let callers = self.frames.iter().rev().skip(1).map(|frame| frame.code.get_location(frame.pc));
        self.get_origin().location.into_iter().chain(callers).collect()
    }
}
