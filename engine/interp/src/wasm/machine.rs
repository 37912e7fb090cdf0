//! The stack machine that runs [`Code`]. Memory, globals and callees belong to a [`HostEnvironment`].
//!
//! Every way out of a construct is an [`Exit`]. An exit is suspended at each `finally` that it crosses: it is saved
//! in that construct's [`Control`] while the body runs, and continues from the `end`. Any other exit from the body
//! discards the control and the suspended exit.

use std::rc::Rc;

use rewright_base::words::format_count;

use super::code::{Callee, Code, Op, Pc, StorageId, TagId, Target};
use super::environment::{
    BranchEvent, CallReply, Completion, Exception, Exec, HostEnvironment, MEMORY_OUT_OF_BOUNDS, Stop, trap,
    undefined, unsupported,
};
use super::exceptions::Exceptions;
use super::numeric::{Access, AccessKind};
use crate::{Limit, Location};

/// The maximum number of frames. `MAX_STACK_HEIGHT` limits the values and open constructs.
const MAX_CALL_DEPTH: usize = 100_000;
const MAX_STACK_HEIGHT: usize = 1 << 24;
/// The number of controls that are visible to an exception that no `delegate` has forwarded.
const ALL_CONTROLS: usize = usize::MAX;

#[derive(Default)]
pub struct Machine {
    /// Each frame's locals, then its operands.
    stack: Vec<u64>,
    controls: Vec<Control>,
    frames: Vec<Frame>,
    /// Exceptions outlive a run, since a global may refer to one.
    exceptions: Exceptions,
    /// The exception that the most recent handler caught, until [`Op::Caught`] reads it.
    caught: Option<u64>,
    /// It is set when the outermost frame is left.
    termination: Option<Completion>,
    /// The location of the last operation of the most recently popped frame.
    last_location: Option<Location>,
    /// See [`BranchEvent::compared`].
    compared: [u64; 2],
    pub steps: u64,
    memory_limit: u64,
}

struct Frame {
    code: Rc<Code>,
    /// The index of the operation after the current one.
    pc: Pc,
    /// The index of the frame's first local. `controls` is that of its first control.
    base: usize,
    controls: usize,
}

/// An entry of the control stack: an open construct.
#[derive(Clone, Copy)]
struct Control {
    construct: u32,
    /// The height of the value stack below the construct.
    height: usize,
    phase: Phase,
}

#[derive(Clone, Copy)]
enum Phase {
    Body,
    Catch { exception: u64 },
    Finally(Exit),
}

/// A transfer of control out of a construct. Its values are on top of the stack.
#[derive(Clone, Copy)]
enum Exit {
    Branch {
        control: usize,
    },
    Return {
        values: u32,
    },
    TailCall {
        site: u32,
    },
    /// Only the handlers of the first `visible` controls apply; a `delegate` hides the others.
    Throw {
        exception: u64,
        visible: usize,
    },
}

impl Machine {
    pub fn new(memory_limit: u64) -> Machine {
        Machine { memory_limit, ..Machine::default() }
    }

    /// Discards all exceptions. The environment must have been reset, so that no reference to one remains.
    pub fn clear_exceptions(&mut self) {
        self.exceptions = Exceptions::default();
    }

    pub fn run(
        &mut self,
        environment: &mut impl HostEnvironment,
        code: Rc<Code>,
        arguments: &[u64],
        limit: u64,
    ) -> Completion {
        self.stack.clear();
        self.controls.clear();
        self.frames.clear();
        self.steps = 0;
        self.compared = [0; 2];
        self.caught = None;
        self.stack.extend(arguments);
        let mut progress = self.enter_function(code, arguments.len());
        loop {
            match (progress, self.termination.take()) {
                (Err(stop), _) => return Completion::Stopped(*stop),
                (_, Some(termination)) => return termination,
                _ => progress = self.run_frame(environment, limit),
            }
        }
    }

    /// Returns the call stack at the end of the last run, innermost first.
    pub fn get_backtrace(&self) -> Vec<Location> {
        if self.frames.is_empty() {
            return Vec::from_iter(self.last_location);
        }
        self.frames.iter().rev().map(Frame::get_location).collect()
    }

    /// Runs the top frame up to its next call or exit.
    fn run_frame<W: HostEnvironment>(&mut self, environment: &mut W, limit: u64) -> Exec<()> {
        let Frame { ref code, mut pc, base, .. } = *self.get_current_frame();
        let code = code.clone();
        loop {
            let op = code.ops[pc as usize];
            pc += 1;
            self.steps += 1;
            let done = match op {
                Op::Const(value) => self.push(value),
                Op::Get(local) => self.push(self.stack[base + local as usize]),
                Op::Set(local) => {
                    self.stack[base + local as usize] = self.pop();
                    Ok(())
                }
                Op::Tee(local) => {
                    self.stack[base + local as usize] = self.stack[self.stack.len() - 1];
                    Ok(())
                }
                Op::Unary(apply) => apply(self.pop()).map(|result| self.stack.push(result)).map_err(trap),
                Op::Binary(apply) => {
                    let right = self.pop();
                    let left = self.pop();
                    self.compared = [left, right];
                    apply(left, right).map(|result| self.stack.push(result)).map_err(trap)
                }
                Op::Access { access, memory, offset } => {
                    self.execute_access(environment, access, memory, offset)
                }
                Op::BasicBlock(_) if self.steps > limit => Err(Box::new(Stop::Limit(Limit::Steps))),
                Op::BasicBlock(block) => {
                    environment.on_basic_block(&code, block);
                    Ok(())
                }
                _ => {
                    self.get_current_frame().pc = pc;
                    if self.execute_control_op(environment, &code, op)? {
                        return Ok(());
                    }
                    pc = self.get_current_frame().pc;
                    Ok(())
                }
            };
            if done.is_err() {
                self.get_current_frame().pc = pc;
                return done;
            }
        }
    }

    /// Executes an operation that the dispatch loop does not handle. Returns whether the top frame may have
    /// changed.
    fn execute_control_op(
        &mut self,
        environment: &mut impl HostEnvironment,
        code: &Code,
        op: Op,
    ) -> Exec<bool> {
        let pc = self.get_current_frame().pc - 1;
        let compared = self.compared;
        let make_event = |successor, successor_count| BranchEvent {
            pc,
            successor_index: successor,
            successor_count,
            compared,
        };
        let exit = match op {
            Op::Enter(construct) => {
                self.open_construct(code, construct);
                return Ok(false);
            }
            Op::If(index) => {
                let is_true = self.pop() != 0;
                let construct = &code.constructs[index as usize];
                environment.on_branch(code, make_event(is_true.into(), 2));
                if !is_true {
                    self.get_current_frame().pc = construct.else_start.unwrap_or(construct.after - 1);
                }
                self.open_construct(code, index);
                return Ok(false);
            }
            Op::EndConstruct => match self.controls[self.controls.len() - 1].phase {
                Phase::Finally(exit) => exit,
                _ => {
                    self.controls.pop();
                    return Ok(false);
                }
            },
            Op::Branch(target) => return self.execute_branch(environment, code, target),
            Op::BranchIf(target) => {
                let is_true = self.pop() != 0;
                environment.on_branch(code, make_event(is_true.into(), 2));
                return if is_true { self.execute_branch(environment, code, target) } else { Ok(false) };
            }
            Op::BranchTable(table) => {
                let targets = &code.tables[table as usize];
                let successor = self.pop().min(targets.len() as u64 - 1);
                environment.on_branch(code, make_event(successor as u32, targets.len() as u32));
                return self.execute_branch(environment, code, targets[successor as usize]);
            }
            Op::Return(values) => Exit::Return { values },
            Op::Call(site) if code.calls[site as usize].is_tail => Exit::TailCall { site },
            Op::Call(site) => {
                let (reply, arguments) = self.request_call(environment, code, pc, site)?;
                return self.apply_reply(environment, reply, arguments).map(|()| true);
            }
            Op::Throw { tag, values } => {
                let values = self.stack.drain(self.stack.len() - values as usize..).collect();
                let exception = self
                    .register_exception(environment, Exception { tag: Some(tag), values, thrower: None })?;
                Exit::Throw { exception, visible: ALL_CONTROLS }
            }
            Op::Rethrow(depth) => match self.controls[self.controls.len() - 1 - depth as usize].phase {
                Phase::Catch { exception } => Exit::Throw { exception, visible: ALL_CONTROLS },
                _ => unreachable!("a rethrow was verified to be in a catch"),
            },
            Op::ThrowRef => Exit::Throw { exception: self.pop_exception()?, visible: ALL_CONTROLS },
            _ => return self.execute_simple_op(environment, op).map(|()| false),
        };
        self.execute_exit(environment, code, exit)
    }

    fn execute_simple_op(&mut self, environment: &mut impl HostEnvironment, op: Op) -> Exec<()> {
        match op {
            Op::Drop => self.stack.truncate(self.stack.len() - 1),
            Op::Select => {
                let condition = self.pop();
                let second = self.pop();
                let first = self.pop();
                self.stack.push(if condition != 0 { first } else { second });
            }
            Op::GlobalGet(global) => self.stack.push(environment.get_global(global)),
            Op::GlobalSet(global) => environment.set_global(global, self.pop()),
            Op::Storage(op) => self.steps += environment.execute_storage_op(op, &mut self.stack)?,
            Op::Unpack(count) => {
                let exception = self.pop_exception()?;
                let values = self.exceptions[exception].values.get(..count as usize);
                self.stack
                    .extend(values.ok_or_else(|| undefined("a catch takes more values than were thrown"))?);
            }
            Op::Caught => self.stack.push(
                self.caught.take().ok_or_else(|| undefined("a catch is reached without an exception"))?,
            ),
            Op::Trap => return Err(trap("unreachable")),
            Op::Undefined(reason) => return Err(undefined(reason)),
            Op::Unsupported(what) => return Err(unsupported(what)),
            _ => unreachable!("{op:?} has been handled"),
        }
        Ok(())
    }

    #[inline]
    fn execute_access(
        &mut self,
        environment: &mut impl HostEnvironment,
        access: Access,
        memory: StorageId,
        offset: u64,
    ) -> Exec<()> {
        let operand = if access.kind == AccessKind::Load { 0 } else { self.pop() };
        let expected = if access.kind == AccessKind::CompareExchange { self.pop() } else { 0 };
        let address = self.pop().checked_add(offset).ok_or_else(|| trap(MEMORY_OUT_OF_BOUNDS))?;
        if access.is_atomic && !address.is_multiple_of(access.bytes.into()) {
            return Err(trap("unaligned atomic"));
        } else if access.kind == AccessKind::Store {
            return environment.store(memory, address, access.bytes, operand);
        }
        let old = environment.load(memory, address, access.bytes)?;
        self.stack.push(access.extend(old));
        if access.kind == AccessKind::Load {
            Ok(())
        } else {
            environment.store(memory, address, access.bytes, access.apply_update(old, operand, expected))
        }
    }

    fn open_construct(&mut self, code: &Code, construct: u32) {
        let height = self.stack.len() - code.constructs[construct as usize].params as usize;
        self.controls.push(Control { construct, height, phase: Phase::Body });
    }

    /// Branches to `target`. Returns whether the top frame may have changed, as `execute_exit` does.
    fn execute_branch(
        &mut self,
        environment: &mut impl HostEnvironment,
        code: &Code,
        target: Target,
    ) -> Exec<bool> {
        let depth = match target {
            Target::Depth(depth) => depth as usize,
            Target::At(pc) => {
                self.get_current_frame().pc = pc;
                return Ok(false);
            }
        };
        let first = self.get_current_frame().controls;
        let exit = match self.controls.len().checked_sub(depth + 1).filter(|&control| control >= first) {
            Some(control) => Exit::Branch { control },
            None => Exit::Return { values: code.ty.signature().1.len() as u32 },
        };
        self.execute_exit(environment, code, exit)
    }

    /// Executes `exit` up to the next `finally`, or completely if there is none.
    fn execute_exit(
        &mut self,
        environment: &mut impl HostEnvironment,
        code: &Code,
        exit: Exit,
    ) -> Exec<bool> {
        let Frame { base, controls: first, pc, .. } = *self.get_current_frame();
        let (outermost, values) = match exit {
            Exit::Throw { exception, visible } => {
                return self.unwind(environment, exception, visible).map(|()| true);
            }
            Exit::Branch { control } => {
                let construct = &code.constructs[self.controls[control].construct as usize];
                (control, if construct.is_loop { construct.params } else { construct.results } as usize)
            }
            Exit::Return { values } => (first, values as usize),
            Exit::TailCall { site } => {
                let site = &code.calls[site as usize];
                (first, site.ty.signature().0.len() + usize::from(!matches!(site.callee, Callee::Direct(_))))
            }
        };
        if code.has_finally
            && (outermost..self.controls.len())
                .rev()
                .any(|control| self.run_finally(code, control, exit, values))
        {
            return Ok(false);
        }
        match exit {
            Exit::Branch { control } => {
                let construct = &code.constructs[self.controls[control].construct as usize];
                self.drop_below_results(values, self.controls[control].height);
                self.controls.truncate(control + usize::from(construct.is_loop));
                self.get_current_frame().pc =
                    if construct.is_loop { construct.start } else { construct.after };
                return Ok(false);
            }
            Exit::TailCall { site } => {
                self.drop_below_results(values, base);
                let (reply, arguments) = self.request_call(environment, code, pc - 1, site)?;
                self.pop_frame();
                self.apply_reply(environment, reply, arguments)?;
            }
            _ => {
                self.drop_below_results(values, base);
                self.pop_frame();
                self.check_results(code, values)?;
            }
        }
        if self.frames.is_empty() && self.termination.is_none() {
            self.termination = Some(Completion::Returned(self.stack.drain(..).collect()));
        }
        Ok(true)
    }

    /// Checks that the caller expects `values` results. A `mir` file does not check a call against its callee's
    /// type.
    #[inline]
    fn check_results(&self, callee: &Code, values: usize) -> Exec<()> {
        if let Some(caller) = self.frames.last()
            && let Op::Call(site) = caller.code.ops[caller.pc as usize - 1]
            && caller.code.calls[site as usize].ty.signature().1.len() != values
        {
            let values = format_count(values as u64, "value");
            return Err(undefined(format!(
                "`{}` returns {values}, which its caller does not expect",
                callee.name
            )));
        }
        Ok(())
    }

    /// Starts the `finally` of control `index` and returns true, unless it has none or is already running it.
    fn run_finally(&mut self, code: &Code, index: usize, exit: Exit, values: usize) -> bool {
        let control = self.controls[index];
        let Some(start) = code.constructs[control.construct as usize].finally else { return false };
        if matches!(control.phase, Phase::Finally(_)) {
            return false;
        }
        self.drop_below_results(values, control.height);
        self.controls.truncate(index + 1);
        self.controls[index].phase = Phase::Finally(exit);
        self.get_current_frame().pc = start;
        true
    }

    fn unwind(
        &mut self,
        environment: &mut impl HostEnvironment,
        exception: u64,
        mut visible: usize,
    ) -> Exec<()> {
        let tag = self.exceptions[exception].tag;
        let catches = |expected: Option<TagId>| expected.is_none() || expected == tag;
        while let Some(&Frame { ref code, pc, base, controls: first }) = self.frames.last() {
            let code = code.clone();
            for index in (first..self.controls.len()).rev() {
                let control = self.controls[index];
                let construct = &code.constructs[control.construct as usize];
                if index < visible && matches!(control.phase, Phase::Body) {
                    if let Some(handler) = construct.handlers.iter().find(|handler| catches(handler.tag)) {
                        self.stack.truncate(control.height);
                        if handler.takes_values {
                            self.stack.extend(&self.exceptions[exception].values);
                        }
                        if handler.takes_reference {
                            self.stack.push(exception);
                        }
                        self.controls[index].phase = Phase::Catch { exception };
                        self.caught = Some(exception);
                        self.controls.truncate(index + usize::from(matches!(handler.target, Target::At(_))));
                        self.execute_branch(environment, &code, handler.target)?;
                        return Ok(());
                    }
                    visible =
                        construct.delegate.map_or(visible, |depth| index.saturating_sub(depth as usize));
                }
                if self.run_finally(&code, index, Exit::Throw { exception, visible }, 0) {
                    return Ok(());
                }
            }
            let invoked = code.invokes.get(&(pc - 1)).map(|&pad| &code.pads[pad]);
            let mut chain =
                std::iter::successors(invoked, |pad| Some(&code.pads[pad.outer?])).take(code.pads.len());
            if let Some(pad) = chain.find(|pad| catches(pad.tag)) {
                self.stack.truncate(base + code.locals as usize);
                self.stack[base + pad.local as usize] = exception;
                self.get_current_frame().pc = pad.start;
                environment.on_landing_pad(&code);
                return Ok(());
            }
            self.pop_frame();
            visible = ALL_CONTROLS;
        }
        self.termination = Some(Completion::Threw(self.exceptions[exception].clone()));
        Ok(())
    }

    /// Requests the call `site` from the environment, and leaves the arguments on the stack. Returns the reply and
    /// the argument count.
    fn request_call(
        &mut self,
        environment: &mut impl HostEnvironment,
        code: &Code,
        pc: Pc,
        site: u32,
    ) -> Exec<(CallReply, usize)> {
        let site = &code.calls[site as usize];
        let pointer = if let Callee::Direct(_) = site.callee { 0 } else { self.pop() };
        let arguments = site.ty.signature().0.len();
        Ok((
            environment.call(code, pc, site, pointer, &self.stack[self.stack.len() - arguments..])?,
            arguments,
        ))
    }

    /// Applies `reply` to a call whose `arguments` are on top of the stack.
    fn apply_reply(
        &mut self,
        environment: &mut impl HostEnvironment,
        reply: CallReply,
        arguments: usize,
    ) -> Exec<()> {
        match reply {
            CallReply::Enter(code) => self.enter_function(code, arguments),
            CallReply::Return(values) => {
                self.stack.truncate(self.stack.len() - arguments);
                self.stack.extend(values);
                Ok(())
            }
            CallReply::Throw(exception) => {
                let exception = self.register_exception(environment, exception)?;
                self.unwind(environment, exception, ALL_CONTROLS)
            }
        }
    }

    fn enter_function(&mut self, code: Rc<Code>, arguments: usize) -> Exec<()> {
        let expected = code.ty.signature().0.len();
        if arguments != expected {
            let expected = format_count(expected as u64, "argument");
            return Err(undefined(format!("`{}` takes {expected}, and is given {arguments}", code.name)));
        }
        if self.frames.len() == MAX_CALL_DEPTH || self.stack.len() + self.controls.len() > MAX_STACK_HEIGHT {
            return Err(Box::new(Stop::StackOverflow));
        }
        let base = self.stack.len() - arguments;
        self.stack.resize(base + code.locals as usize, 0);
        self.frames.push(Frame { code, pc: 0, base, controls: self.controls.len() });
        Ok(())
    }

    fn pop_frame(&mut self) {
        if let Some(frame) = self.frames.pop() {
            self.controls.truncate(frame.controls);
            self.last_location = Some(frame.get_location());
        }
    }

    /// Stores `exception` and returns a reference to it. It may trigger a garbage collection.
    fn register_exception(&mut self, environment: &impl HostEnvironment, exception: Exception) -> Exec<u64> {
        let reference = self.exceptions.add(exception);
        if self.exceptions.is_full() {
            let held = self.controls.iter().filter_map(|control| match control.phase {
                Phase::Catch { exception } | Phase::Finally(Exit::Throw { exception, .. }) => Some(exception),
                _ => None,
            });
            let mut roots = held.chain(self.stack.iter().copied()).chain([reference]).collect();
            environment.add_gc_roots(&mut roots);
            self.exceptions.collect_garbage(roots, self.memory_limit)?;
        }
        Ok(reference)
    }

    fn pop_exception(&mut self) -> Exec<u64> {
        let reference = Some(self.pop()).filter(|&reference| self.exceptions.contains(reference));
        reference.ok_or_else(|| trap("null exception reference"))
    }

    /// Moves the top `values` of the stack down to `height`, and discards those between.
    fn drop_below_results(&mut self, values: usize, height: usize) {
        self.stack.drain(height..self.stack.len() - values);
    }

    #[inline]
    fn push(&mut self, value: u64) -> Exec<()> {
        self.stack.push(value);
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> u64 {
        self.stack.pop().expect("verified code has its operands")
    }

    #[inline]
    fn get_current_frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is running")
    }
}

impl Frame {
    fn get_location(&self) -> Location {
        self.code.get_location(self.pc.saturating_sub(1))
    }
}
