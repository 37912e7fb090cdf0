//! Calls and returns.

use std::ops::Range;
use std::rc::Rc;

use rewright_ir::{Layout, Slot};
use smallvec::SmallVec;

use crate::llvm::attribute_checker::Exit;
use crate::llvm::attribute_checker::calls::{
    NORETURN_RETURNS, check_returned_argument, find_signature_mismatch,
};
use crate::llvm::bytecode::{Argument, CallSite, Callee, Code, TailKind};
use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined, unsupported};
use crate::llvm::machine::{Frame, Machine};
use crate::llvm::memory::allocation::Liveness;
use crate::llvm::program::CallTarget;
use crate::llvm::runtime::{Call, NativeResult};
use crate::llvm::value::{Reg, Tag};

/// The stack size of a frame without its allocas: a return address and a few saved registers.
const FRAME_BYTES: u64 = 32;

pub type Values = SmallVec<[Reg; 8]>;

impl Machine<'_, '_> {
    pub(crate) fn execute_call(&mut self, code: &Code, site: &CallSite) -> Exec<()> {
        let mut values = Values::new();
        for argument in &site.arguments {
            let first = self.base + argument.first as usize;
            let start = values.len();
            values.extend_from_slice(&self.regs[first..first + argument.count as usize]);
            self.apply_value_constraints(&argument.constraints, &mut values[start..], "argument")?;
        }
        let (tag, target) = match site.callee {
            Callee::Direct(tag) => (tag, self.program.get_call_target(tag)?),
            Callee::Indirect(register) => {
                let (tag, target) = self.resolve_call_target(self.get_register(register))?;
                self.check_indirect_call(site, tag, &mut values)?;
                (tag, target)
            }
            Callee::Intrinsic(native) => (0, CallTarget::NativeFunction(native)),
        };
        let first_alloca = self.get_current_frame().stack.allocas;
        let call = Call { site, callee: tag, values };
        let reply = match target {
            CallTarget::Code(callee) => return self.call_code(callee, call),
            CallTarget::NotAFunction => {
                return undefined(
                    UbKind::InvalidCall,
                    format!("call of {}, which is not a function", self.describe_allocation(tag)),
                );
            }
            CallTarget::NativeFunction(native) => {
                if site.tail != TailKind::No {
                    self.memory.set_alloca_states(first_alloca, Liveness::Live, Liveness::Hidden);
                }
                native(self, &call)?
            }
            CallTarget::External => NativeResult::Declined,
        };
        match reply {
            NativeResult::Value(value) => {
                let bits = self.program.shapes.types.get_bit_width(site.result.ty).unwrap_or(64).min(64);
                self.finish_native(code, &call, &[value.truncate(bits as u32)])
            }
            NativeResult::Values(values) => {
                let leaves = self.program.shapes.get_leaves(site.result.ty).or_else(unsupported)?;
                let values: Values =
                    values.iter().zip(leaves.iter()).map(|(value, leaf)| value.truncate(leaf.bits)).collect();
                self.finish_native(code, &call, &values)
            }
            NativeResult::Transferred => Ok(()),
            NativeResult::Declined => stop(Stop::Calls(tag, call.values)),
        }
    }

    /// Completes a call of a native model with the result `values`, after checking `noreturn` and `returned`.
    fn finish_native(&mut self, code: &Code, call: &Call, values: &[Reg]) -> Exec<()> {
        if let Some(attributes) = &call.site.attributes {
            if !attributes.may_return {
                return undefined(UbKind::AttributeViolation, NORETURN_RETURNS);
            }
            let arguments = attributes.returned_parameter.map_or(&[][..], |index| call.get_registers(index));
            for (&argument, &result) in arguments.iter().zip(values) {
                check_returned_argument(argument, result)?;
            }
        }
        self.finish_call(code, values)
    }

    /// Applies to an indirect call of the function `tag` the checks that a direct call gets when it is decoded.
    fn check_indirect_call(&mut self, site: &CallSite, tag: Tag, values: &mut [Reg]) -> Exec<()> {
        if !self.program.is_open || site.is_wrapped {
            return Ok(());
        }
        let global = self.image.globals.get(tag as usize);
        let Some(symbol) = global.and_then(|global| self.program.module.symbol(global.name)) else {
            return Ok(());
        };
        let attrs = self.program.get_attributes(symbol.name);
        if let Some(reason) = find_signature_mismatch(site, symbol.ty, attrs, true) {
            return undefined(UbKind::InvalidCall, format!("`@{}` is called {reason}", symbol.name));
        }
        if symbol.defined {
            return Ok(());
        }
        let mut rest = values;
        for (index, argument) in (0..).zip(&site.arguments) {
            let constraints =
                self.program.get_value_constraints(attrs, Slot::Operand(index), argument.ty, false);
            self.apply_value_constraints(
                &constraints,
                rest.split_off_mut(..argument.count as usize).unwrap_or_default(),
                "argument",
            )?;
        }
        Ok(())
    }

    fn resolve_call_target(&mut self, pointer: Reg) -> Exec<(Tag, CallTarget)> {
        let pointer = self.resolve_pointer(pointer);
        match pointer.tag {
            _ if pointer.undef != 0 => {
                undefined(UbKind::InvalidCall, format!("call of {}", pointer.describe_undef()))
            }
            0 if pointer.bits == 0 => undefined(UbKind::InvalidCall, "call of a null pointer"),
            tag if tag != 0
                && (tag >= self.image.foreign_tags().end || pointer == self.image.get_pointer(tag)) =>
            {
                Ok((tag, self.program.get_call_target(tag)?))
            }
            _ => undefined(
                UbKind::InvalidCall,
                format!("call of address {:#x}, where there is no function", pointer.bits),
            ),
        }
    }

    fn call_code(&mut self, callee: Rc<Code>, mut call: Call) -> Exec<()> {
        let site = call.site;
        let first_alloca = self.get_current_frame().stack.allocas;
        let own_varargs = self.get_current_frame().varargs;
        // `byval` copies and variadic arguments are read from the caller's frame, so with those it cannot be popped
        // first.
        let is_replaced = site.tail == TailKind::Must
            && !callee.is_variadic
            && callee.params.iter().all(|param| param.byval_layout.is_none());
        if is_replaced {
            self.pop_frame();
        }
        if let Some(attributes) = &site.attributes {
            self.push_checked_frame(attributes, self.frames.len() + 1, &site.arguments, &mut call.values)?;
        }
        let end_alloca = self.memory.allocas.len();
        let fixed = callee.params.len();
        let is_variadic = callee.is_variadic;
        self.enter_function(callee, &call.values)?;
        if is_variadic {
            let varargs =
                if site.tail == TailKind::Must { own_varargs } else { self.spill_varargs(&call, fixed)? };
            self.frames.last_mut().expect("just entered").varargs = varargs;
        }
        if site.tail != TailKind::No && !is_replaced {
            for index in first_alloca..end_alloca {
                let allocation = &mut self.memory.allocations[self.memory.allocas[index] as usize];
                if allocation.state == Liveness::Live && (site.tail == TailKind::May || !is_variadic) {
                    allocation.set_state(Liveness::Hidden);
                }
            }
        }
        Ok(())
    }

    /// Enters `function` on behalf of the runtime or the environment, without a call site.
    pub(crate) fn enter_function_pointer(&mut self, function: Reg, values: &[Reg]) -> Exec<()> {
        match self.resolve_call_target(function)? {
            (_, CallTarget::Code(code)) => self.enter_function(code, values),
            (tag, _) => {
                let global = self.image.globals.get(tag as usize);
                let has_body = global.is_some_and(|global| self.program.bodies.contains_key(&global.name));
                let reason = if has_body { "is ignored" } else { "has no body" };
                unsupported(format!(
                    "a call by the runtime of `{}`, which {reason}",
                    self.describe_allocation(tag)
                ))
            }
        }
    }

    pub(crate) fn enter_function(&mut self, code: Rc<Code>, values: &[Reg]) -> Exec<()> {
        let register_count = code.params.last().map_or(0, |param| (param.first + param.count) as usize);
        if values.len() < register_count {
            return undefined(
                UbKind::InvalidCall,
                format!("`@{}` is called with too few arguments", code.name),
            );
        }
        let stack = self.memory.stack;
        self.memory.grow_stack(FRAME_BYTES)?;
        let base = self
            .frames
            .last()
            .map_or(0, |frame| frame.base + frame.code.first_constant as usize + frame.code.constants.len());
        let constants = base + code.first_constant as usize;
        let end = constants + code.constants.len();
        if end >= self.regs.len() {
            self.memory.charge_bytes((end - self.regs.len()) as u64 * 8)?;
            self.regs.resize(end + 1, Reg::ZERO);
        }
        self.regs[constants..end].copy_from_slice(&code.constants);
        if self.undef_tracker.undef_bit_pattern.is_some() {
            for value in &mut self.regs[constants..end] {
                *value = self.undef_tracker.apply_bit_pattern(*value);
            }
        }
        let mut params = Values::from_slice(&values[..register_count]);
        for param in &code.params {
            self.bind_parameter(&mut params[param.first as usize..][..param.count as usize], param)?;
        }
        if let Some(attributes) = &code.attributes {
            if !attributes.may_recurse && self.frames.iter().any(|frame| Rc::ptr_eq(&frame.code, &code)) {
                return undefined(
                    UbKind::AttributeViolation,
                    format!("`@{}` is `norecurse`, but is called while it runs", code.name),
                );
            }
            self.push_checked_frame(attributes, self.frames.len() + 1, &code.params, &mut params)?;
        }
        self.regs[base..base + register_count].copy_from_slice(&params);
        if let Some(caller) = self.frames.last_mut() {
            caller.pc = self.pc;
        }
        self.last_frame_serial += 1;
        let serial = self.last_frame_serial;
        self.frames.push(Frame {
            code: code.clone(),
            pc: 0,
            base,
            serial,
            stack,
            varargs: Reg::ZERO,
            destroyed_exception: 0,
        });
        self.base = base;
        self.pc = 0;
        self.take_edge(&code, 0)?;
        Ok(())
    }

    #[inline]
    fn bind_parameter(&mut self, values: &mut [Reg], param: &Argument) -> Exec<()> {
        self.apply_value_constraints(&param.constraints, values, "argument")?;
        if let (Some(Layout { size, align }), [pointer]) = (param.byval_layout, values) {
            let copy = self.memory.push_alloca(size, align, self.get_origin())?;
            self.copy_bytes(copy, *pointer, size)?;
            *pointer = copy;
        }
        Ok(())
    }

    pub(crate) fn execute_return(&mut self, code: &Code, results: Range<usize>) -> Exec<()> {
        let mut values: SmallVec<[Reg; 2]> = SmallVec::from_slice(&self.regs[results]);
        self.apply_value_constraints(&code.result, &mut values, "result")?;
        self.pop_checked_frames(Exit::Returns(&mut values))?;
        if self.frames.len() == 1 {
            self.memory.pop_allocas(self.get_current_frame().stack);
            return stop(Stop::Returned(values.into_vec()));
        }
        self.pop_frame();
        let caller = self.get_current_frame().code.clone();
        self.finish_call(&caller, &values)
    }

    pub(crate) fn pop_frame(&mut self) {
        let frame = self.frames.pop().expect("a running machine has a frame");
        self.memory.pop_allocas(frame.stack);
        if frame.destroyed_exception != 0 {
            self.memory.release(frame.destroyed_exception, None);
        }
        (self.base, self.pc) = self.frames.last().map_or((0, 0), |caller| (caller.base, caller.pc));
    }

    /// Completes the current call of the innermost frame with the result `values`. `code` is that frame's bytecode.
    pub fn finish_call(&mut self, code: &Code, values: &[Reg]) -> Exec<()> {
        let site = code.get_call_site(self.pc).expect("a frame below another is making a call");
        self.end_tail_call(site);
        let first = self.base + site.result.first as usize;
        let result = |index| values.get(index).copied().unwrap_or(Reg::POISON);
        let mut results: SmallVec<[Reg; 2]> = (0..site.result.count as usize).map(result).collect();
        self.apply_value_constraints(&site.result.constraints, &mut results, "result")?;
        self.regs[first..first + results.len()].copy_from_slice(&results);
        self.pc = match site.normal {
            Some(edge) => self.take_edge(code, edge)?,
            None => self.pc + 1,
        };
        Ok(())
    }

    #[inline]
    pub(crate) fn end_tail_call(&mut self, site: &CallSite) {
        if site.tail != TailKind::No {
            self.memory.set_alloca_states(
                self.get_current_frame().stack.allocas,
                Liveness::Hidden,
                Liveness::Live,
            );
        }
    }
}
