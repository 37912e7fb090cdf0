//! The C++ runtime's exception functions, and those that Emscripten's lowering calls instead of pads.

use rewright_ir::llvm::semantics::LibraryFunction;
use rewright_ir::sym;

use super::{Call, NativeFunction, NativeResult, return_integer};
use crate::llvm::bytecode::Clause;
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, stop};
use crate::llvm::memory::allocation::AllocationKind;
use crate::llvm::runtime::unwind::{Exception, get_selector};
use crate::llvm::shape::ValueClass;
use crate::llvm::value::Reg;

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::CxaAllocateException => |m, call| {
            m.memory
                .allocate(AllocationKind::Library, call.get_unsigned(0)?, 16, m.get_origin())
                .map(NativeResult::Value)
        },
        F::CxaFreeException => |m, call| {
            release_exception(m, call.get_argument(0));
            return_integer(0)
        },
        F::CxaThrow => |m, call| {
            let exception = Exception {
                ty: m.resolve_pointer(call.get_argument(1)).tag,
                destructor: call.get_argument(2),
                ..Exception::default()
            };
            let object = m.resolve_pointer(call.get_argument(0));
            m.unwinding.exceptions.insert(object.tag, exception);
            throw_exception(m, object)
        },
        F::CxaRethrow => |m, _| {
            let Some(&object) = m.unwinding.caught.last() else {
                return terminate("`throw;` with no exception being handled");
            };
            m.unwinding.exceptions.entry(object.tag).or_default().is_rethrown = true;
            throw_exception(m, object)
        },
        F::CxaBeginCatch => |m, call| {
            let object = m.resolve_pointer(call.get_argument(0));
            let exception = m.unwinding.exceptions.entry(object.tag).or_default();
            exception.handlers += 1;
            exception.is_rethrown = false;
            m.unwinding.caught.push(object);
            get_caught_value(m, object)
        },
        F::CxaGetExceptionPtr => |m, call| {
            let object = m.resolve_pointer(call.get_argument(0));
            get_caught_value(m, object)
        },
        F::CxaEndCatch => end_catch,
        F::UnwindResume => resume_unwinding,
        F::Terminate | F::CxaCallUnexpected => |_, _| terminate("`std::terminate` is called"),
        F::CxaPureVirtual => |_, _| terminate("a pure virtual function is called"),
        F::CxaGuardAcquire => |m, call| {
            return_integer((m.load(call.get_argument(0), 1, 0, ValueClass::Boolean)? == Reg::ZERO).into())
        },
        F::CxaGuardRelease => {
            |m, call| m.store(call.get_argument(0), 1, 0, Reg::new(1)).and(return_integer(0))
        }
        F::CxaGuardAbort => |_, _| return_integer(0),
        F::LlvmEhTypeidFor => get_type_id,
        F::GetTempRet0 => |m, _| Ok(NativeResult::Value(m.unwinding.temp_ret)),
        F::SetTempRet0 => |m, call| {
            m.unwinding.temp_ret = call.get_argument(0);
            return_integer(0)
        },
        F::CxaFindMatchingCatch => |m, call| {
            let clauses: Vec<_> =
                call.values.iter().map(|&ty| Clause::Catch(m.resolve_pointer(ty).tag)).collect();
            m.unwinding.temp_ret = Reg::new(m.select_clause(&clauses)?.unwrap_or(0).into());
            Ok(NativeResult::Value(m.unwinding.in_flight))
        },
        _ => return None,
    })
}

pub(super) fn get_type_id(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    return_integer(get_selector(m.resolve_pointer(call.get_argument(0)).tag).into())
}

pub(super) fn resume_unwinding(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    m.raise_exception(call.get_argument(0)).map(|()| NativeResult::Transferred)
}

pub(super) fn throw_bad_alloc(m: &mut Machine) -> Exec<NativeResult> {
    // Use the most derived class that the program can name.
    let ty = m
        .image
        .find_tag(sym!("_ZTISt9bad_alloc"))
        .or(m.image.find_tag(sym!("_ZTISt9exception")))
        .unwrap_or(0);
    let object = m.memory.allocate(AllocationKind::Library, m.pointer_size().into(), 16, m.get_origin())?;
    m.unwinding.exceptions.insert(object.tag, Exception { ty, ..Exception::default() });
    throw_exception(m, object)
}

fn terminate(reason: &str) -> Exec<NativeResult> {
    stop(Stop::Aborted(reason.into()))
}

fn throw_exception(m: &mut Machine, object: Reg) -> Exec<NativeResult> {
    // In an open environment, the caller of the entry function may catch the exception.
    if !m.environment.is_open() && !m.is_handled(object)? {
        return terminate(&format!("nothing catches {}", m.format_exception(object)));
    }
    m.record_trace(|m| format!("@{} throws {}", m.get_current_frame().code.name, m.format_exception(object)));
    m.raise_exception(object).map(|()| NativeResult::Transferred)
}

/// Returns the value that a handler receives: `object` adjusted to the caught class, or the pointer that was
/// thrown.
fn get_caught_value(m: &mut Machine, object: Reg) -> Exec<NativeResult> {
    let exception = m.unwinding.exceptions.get(&object.tag).copied().unwrap_or_default();
    let is_pointer =
        m.image.globals.get(exception.ty as usize).is_some_and(|ty| ty.name.as_str().starts_with("_ZTIP"));
    Ok(NativeResult::Value(if is_pointer {
        m.load_pointer(object)?
    } else {
        object.add_offset(exception.adjustment)
    }))
}

fn end_catch(m: &mut Machine, _: &Call) -> Exec<NativeResult> {
    let Some(object) = m.unwinding.caught.pop() else { return return_integer(0) };
    let exception = m.unwinding.exceptions.entry(object.tag).or_default();
    exception.handlers = exception.handlers.saturating_sub(1);
    if exception.handlers > 0 || exception.is_rethrown {
        return return_integer(0);
    }
    let destructor = m.unwinding.exceptions.remove(&object.tag).unwrap_or_default().destructor;
    let name = m.image.globals.get(destructor.tag as usize).map(|global| global.name);
    // The destructors of the standard exceptions are in the library, and release only the library's own memory.
    if !name.is_some_and(|name| m.program.bodies.contains_key(&name)) {
        release_exception(m, object);
        return return_integer(0);
    }
    m.enter_function_pointer(destructor, &[object])?;
    if m.memory.allocations[object.tag as usize].kind == AllocationKind::Library {
        m.frames.last_mut().expect("just entered").destroyed_exception = object.tag;
    }
    Ok(NativeResult::Transferred)
}

fn release_exception(m: &mut Machine, object: Reg) {
    let object = m.resolve_pointer(object);
    if m.memory.allocations[object.tag as usize].kind == AllocationKind::Library {
        m.memory.release(object.tag, m.get_origin().location);
    }
}
