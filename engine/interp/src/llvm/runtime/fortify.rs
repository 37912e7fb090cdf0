//! The checked functions of `_FORTIFY_SOURCE`. A compiler replaces one by the unchecked function where the check
//! must pass.

use std::ops::Range;

use rewright_ir::llvm::semantics::LibraryFunction;

use super::{Call, NativeFunction, NativeResult, stdio, strings};
use crate::llvm::bytecode::CallSite;
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, stop};

/// Returns the model of the symbol `name`, if it is `__NAME_chk` for a modelled function.
pub(super) fn find_model(name: &str) -> Option<NativeFunction> {
    find_unchecked(name).map(|_| call_checked as NativeFunction)
}

fn find_unchecked(name: &str) -> Option<(LibraryFunction, NativeFunction)> {
    let function = LibraryFunction::from_name(name.strip_prefix("__")?.strip_suffix("_chk")?)?;
    let is_printf = get_printf_check_arguments(function).is_some();
    let model = if is_printf { stdio::find_model(function) } else { strings::find_model(function) };
    Some((function, model?))
}

/// Returns the indices of the extra arguments of a checked `printf`: a flag, and perhaps the size of the buffer.
fn get_printf_check_arguments(function: LibraryFunction) -> Option<Range<usize>> {
    use LibraryFunction as F;
    match function {
        F::Printf | F::Vprintf => Some(0..1),
        F::Fprintf | F::Vfprintf => Some(1..2),
        F::Sprintf | F::Vsprintf => Some(1..3),
        F::Snprintf | F::Vsnprintf => Some(2..4),
        _ => None,
    }
}

fn call_checked(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    use LibraryFunction as F;
    let Some((function, native)) = find_unchecked(m.get_callee_name(call).as_str()) else {
        return Ok(NativeResult::Declined);
    };
    let last = call.site.arguments.len().saturating_sub(1);
    let printf_arguments = get_printf_check_arguments(function);
    let needed = match function {
        F::Snprintf | F::Vsnprintf => call.get_unsigned(1)?,
        F::Strlen => m.read_string(call.get_argument(0))?.len() as u64 + 1,
        F::Strcpy | F::Stpcpy => m.read_string(call.get_argument(1))?.len() as u64 + 1,
        F::Strcat => {
            (m.read_string(call.get_argument(0))?.len() + m.read_string(call.get_argument(1))?.len()) as u64
                + 1
        }
        F::Strncat => {
            (m.read_string(call.get_argument(0))?.len()
                + m.read_bounded_string(call.get_argument(1), call.get_unsigned(2)?)?.len())
                as u64
                + 1
        }
        _ if printf_arguments.is_some() => 0,
        _ => call.get_unsigned(last.saturating_sub(1))?,
    };
    // The other functions take the size of the buffer last.
    let extra = printf_arguments.unwrap_or(last..last + 1);
    if needed > call.get_unsigned(extra.end - 1)? {
        return stop(Stop::Aborted("a buffer overflow is detected".into()));
    }
    let (arguments, values) = call.remove_arguments(extra);
    let site = CallSite {
        arguments,
        result: call.site.result.clone(),
        attributes: None,
        unwind: None,
        ..*call.site
    };
    native(m, &Call { site: &site, callee: call.callee, values })
}
