//! Exceptions and `longjmp`, both natively and as Emscripten lowers them.
//!
//! All use one mechanism. UnwindState pops frames until one is at an `invoke` that handles the exception, is the
//! target of the jump, or is in a wrapped call, which stops both and sets `__THREW__`. So a program and its correct
//! lowering behave the same by construction.

use rewright_ir::sym;
use rustc_hash::FxHashMap;

use crate::Location;
use crate::llvm::attribute_checker::Exit;
use crate::llvm::bytecode::{CallSite, Clause, Code};
use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined};
use crate::llvm::machine::{Frame, Machine};
use crate::llvm::memory::{Origin, StackMark};
use crate::llvm::value::{Reg, Tag};

#[derive(Default)]
pub struct UnwindState {
    /// The object of the most recently raised exception.
    pub in_flight: Reg,
    /// The live exceptions, by the tag of their object.
    pub exceptions: FxHashMap<Tag, Exception>,
    /// The exceptions whose handlers are running, the innermost last.
    pub caught: Vec<Reg>,
    /// The calls of `setjmp` whose frames may still be live, the latest last.
    pub targets: Vec<JumpTarget>,
    /// Emscripten's `tempRet0`, the second result of a call.
    pub temp_ret: Reg,
    pub setjmp_count: u64,
    /// Maps the serial number of each unwound frame to its location and the cause. It is `None` unless requested.
    pub unwound: Option<FxHashMap<u64, (Location, &'static str)>>,
}

#[derive(Clone, Copy, Default)]
pub struct Exception {
    /// The tag of the type descriptor, or 0 for a type that no clause names.
    pub ty: Tag,
    pub destructor: Reg,
    pub handlers: u32,
    pub is_rethrown: bool,
    /// The offset in the object of the base class that the matching clause names.
    pub adjustment: u64,
}

#[derive(Clone, Copy)]
pub struct JumpTarget {
    pub buffer: Reg,
    depth: usize,
    serial: u64,
    /// Where `setjmp` returns again. It is `None` in a lowered program, which dispatches the jump itself.
    resume_point: Option<(u32, StackMark)>,
}

/// The maximum number of steps that a `longjmp` is charged.
const MAX_LONGJMP_STEPS: u64 = 100;

/// The selectors of a catch-all clause and of a filter.
const CATCH_ALL: u32 = 0x7FFF_FFFF;
const FILTER: u32 = u32::MAX;

impl Machine<'_, '_> {
    pub(crate) fn raise_exception(&mut self, object: Reg) -> Exec<()> {
        let object = self.resolve_pointer(object);
        if !self.unwinding.exceptions.contains_key(&object.tag) {
            return undefined(
                UbKind::InvalidUnwind,
                "unwinding resumes with something that is not an exception",
            );
        }
        self.unwinding.in_flight = object;
        loop {
            let code = self.get_current_frame().code.clone();
            let site = code.get_call_site(self.pc);
            if let Some(site) = site {
                self.end_tail_call(site);
                if site.is_wrapped {
                    return self.stop_at_wrapper(Reg::new(1), Reg::ZERO);
                }
                if !site.is_nounwind
                    && let Some(unwind) = &site.unwind
                    && (unwind.is_cleanup || self.select_clause(&unwind.clauses)?.is_some())
                {
                    self.pc = self.take_edge(&code, unwind.edge)?;
                    return Ok(());
                }
            }
            if code.is_nounwind || site.is_some_and(|site| site.is_nounwind) {
                return undefined(
                    UbKind::AttributeViolation,
                    format!("an exception passes a `nounwind` call or function in `@{}`", code.name),
                );
            }
            self.unwind_frame("an exception", || Stop::Threw(object))?;
        }
    }

    /// Returns whether an exception raised now would reach a pad, a wrapper or the caller of the entry function.
    pub fn may_throw(&self) -> bool {
        for (site, code) in self.iter_call_sites() {
            match site {
                Some(site) if site.is_nounwind => return false,
                Some(site) if site.is_wrapped || site.unwind.is_some() => return true,
                _ if code.is_nounwind => return false,
                _ => {}
            }
        }
        true
    }

    /// Returns whether any frame has a handler for `object`. Without one, C++ terminates before running cleanups.
    pub(crate) fn is_handled(&mut self, object: Reg) -> Exec<bool> {
        self.unwinding.in_flight = object;
        for depth in (0..self.frames.len()).rev() {
            let code = self.frames[depth].code.clone();
            let pc = if depth + 1 == self.frames.len() { self.pc } else { self.frames[depth].pc };
            let Some(site) = code.get_call_site(pc) else { continue };
            let clauses = site.unwind.as_ref().map_or(&[][..], |unwind| &unwind.clauses);
            let is_funclet = site.unwind.is_some() && self.program.triple.starts_with("wasm");
            if site.is_wrapped || is_funclet || self.select_clause(clauses)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the current call site and the bytecode of each frame, the innermost first.
    fn iter_call_sites(&self) -> impl Iterator<Item = (Option<&CallSite>, &Code)> {
        let frames = self.frames.iter().rev().enumerate();
        frames.map(|(depth, frame)| {
            (frame.code.get_call_site(if depth == 0 { self.pc } else { frame.pc }), &*frame.code)
        })
    }

    /// Pops the innermost frame. If it is the last one, stops the run with `make_stop()`.
    fn unwind_frame(&mut self, cause: &'static str, make_stop: impl FnOnce() -> Stop) -> Exec<()> {
        let Origin { location, frame } = self.get_origin();
        self.pop_checked_frames(Exit::Unwinds)?;
        if let (Some(unwound), Some(location)) = (&mut self.unwinding.unwound, location) {
            unwound.insert(frame, (location, cause));
        }
        if self.frames.len() == 1 {
            self.memory.pop_allocas(self.get_current_frame().stack);
            return stop(make_stop());
        }
        self.pop_frame();
        Ok(())
    }

    fn stop_at_wrapper(&mut self, threw: Reg, value: Reg) -> Exec<()> {
        for (name, size, value) in
            [(sym!("__THREW__"), self.pointer_size(), threw), (sym!("__threwValue"), 4, value)]
        {
            if let Some(tag) = self.image.find_tag(name) {
                self.materialize_object(tag)?;
                let size = size.min(self.memory.allocations[tag as usize].size.max(1) as u32);
                self.store(self.image.get_pointer(tag), size, 0, value)?;
            }
        }
        let code = self.get_current_frame().code.clone();
        // The attributes of the result apply only to a callee that returns.
        let site = code.get_call_site(self.pc).expect("a wrapper is a call");
        for index in 0..site.result.count {
            self.set_register(site.result.first + index, Reg::ZERO);
        }
        self.pc = site.normal.map_or(Ok(self.pc + 1), |edge| self.take_edge(&code, edge))?;
        Ok(())
    }

    /// Returns the selector of the first of `clauses` that matches the exception in flight.
    pub(crate) fn select_clause(&mut self, clauses: &[Clause]) -> Exec<Option<u32>> {
        let object = self.unwinding.in_flight.tag;
        let thrown = self.unwinding.exceptions.get(&object).map_or(0, |exception| exception.ty);
        for clause in clauses {
            match *clause {
                Clause::Catch(ty) => {
                    let Some(offset) =
                        (if ty == 0 { Some(0) } else { self.program.get_base_offset(thrown, ty) })
                    else {
                        continue;
                    };
                    self.unwinding
                        .exceptions
                        .entry(object)
                        .and_modify(|exception| exception.adjustment = offset);
                    return Ok(Some(get_selector(ty)));
                }
                Clause::Filter(ref allowed)
                    if allowed.iter().all(|&ty| self.program.get_base_offset(thrown, ty).is_none()) =>
                {
                    return Ok(Some(FILTER));
                }
                Clause::Filter(_) => {}
            }
        }
        Ok(None)
    }

    /// Records a call of `setjmp` on `buffer`. If `is_native`, a `longjmp` returns again from the current call.
    pub(crate) fn register_setjmp(&mut self, buffer: Reg, is_native: bool) {
        let buffer = self.resolve_pointer(buffer);
        let frames = &self.frames;
        self.unwinding.targets.retain(|target| target.buffer.bits != buffer.bits && target.is_live(frames));
        let resumes = is_native.then_some((self.pc, self.memory.stack));
        self.unwinding.targets.push(JumpTarget {
            buffer,
            depth: frames.len(),
            serial: self.get_current_frame().serial,
            resume_point: resumes,
        });
    }

    pub fn long_jump(&mut self, buffer: Reg, value: Reg) -> Exec<()> {
        // Steps are otherwise counted on edges, and a loop through a jump has none.
        let cost = self.get_current_frame().code.ops.len() as u64;
        self.charge_steps(cost.min(MAX_LONGJMP_STEPS))?;
        let buffer = self.resolve_pointer(buffer);
        let value = if value.truncate(32) == Reg::ZERO { Reg::new(1) } else { value.truncate(32) };
        let target = self.unwinding.targets.iter().find(|target| target.buffer.bits == buffer.bits).copied();
        // A buffer from the environment may belong to a caller of the entry function.
        let is_outer = self.environment.is_open() && (1..self.image.foreign_tags().end).contains(&buffer.tag);
        match target {
            Some(target) if !target.is_live(&self.frames) => {
                return undefined(UbKind::InvalidUnwind, "`longjmp` to a function that has returned");
            }
            None if !is_outer => {
                return undefined(
                    UbKind::InvalidUnwind,
                    "`longjmp` to a buffer that no running function has passed to `setjmp`",
                );
            }
            _ => {}
        }
        loop {
            let code = self.get_current_frame().code.clone();
            if let Some(site) = code.get_call_site(self.pc) {
                self.end_tail_call(site);
                if site.is_wrapped {
                    return self.stop_at_wrapper(buffer, value);
                }
            }
            if let Some(JumpTarget { serial, resume_point: Some((pc, stack)), .. }) = target
                && serial == self.get_current_frame().serial
            {
                self.memory.pop_allocas(stack);
                self.pc = pc;
                return self.finish_call(&code, &[value]);
            }
            self.unwind_frame("a `longjmp`", || Stop::Jumped(value))?;
        }
    }
}

impl JumpTarget {
    pub(in crate::llvm) fn is_live(&self, frames: &[Frame]) -> bool {
        frames.get(self.depth - 1).is_some_and(|frame| frame.serial == self.serial)
    }
}

/// Returns the result of `llvm.eh.typeid.for` for the type descriptor `ty`.
pub fn get_selector(ty: Tag) -> u32 {
    if ty == 0 { CATCH_ALL } else { ty }
}
