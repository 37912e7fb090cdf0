//! The arguments that a script passes, and the results that its assertions expect.

use rewright_base::words::format_count;
use rewright_ir::Type;
use rewright_ir::wat::{Sexp, decompose_reference_type};

use super::{CommandError, CommandResult, get_keyword, make_failure, parse_string};
use crate::wasm::environment::{Completion, Stop, Values};
use crate::wasm::values::{get_constant_bits, get_wat_dialect, is_nan};

/// Returns a description of what `assertion` expected, or `None` if `end` satisfies it. `rest` follows the action.
pub(super) fn check_assertion(
    assertion: &[u8],
    rest: &[Sexp],
    end: &Completion,
    types: &[Type],
) -> CommandResult<Option<&'static str>> {
    let (is_true, expected) = match (assertion, end, rest) {
        (b"assert_return", Completion::Returned(values), _) if values.len() == rest.len() => {
            let mut is_true = true;
            for (&result, (&ty, &value)) in rest.iter().zip(types.iter().zip(values)) {
                is_true &= matches_result(result, ty, value)?;
            }
            (is_true, "other results")
        }
        (b"assert_return", ..) => (false, "other results"),
        (b"assert_trap", Completion::Stopped(Stop::Trap(trap)), [message]) => {
            let trap = trap.as_bytes();
            let message = parse_string(message)?;
            (trap.starts_with(&message) || message.starts_with(trap), "another trap")
        }
        (b"assert_trap", ..) => (false, "a trap"),
        (b"assert_exception", ..) => (matches!(end, Completion::Threw(_)), "an exception"),
        (b"assert_exhaustion", ..) => {
            (matches!(end, Completion::Stopped(Stop::StackOverflow)), "the stack to overflow")
        }
        _ => (matches!(end, Completion::Stopped(Stop::Invalid(_))), "linking to fail"),
    };
    Ok((!is_true).then_some(expected))
}

pub(super) fn read_arguments(action: Sexp, arguments: &[Sexp], params: &[Type]) -> CommandResult<Values> {
    if params.len() != arguments.len() {
        return Err(make_failure(
            action,
            format!("the function takes {}", format_count(params.len() as u64, "argument")),
        ));
    }
    let value = |(&argument, &ty): (&Sexp, &Type)| {
        parse_constant(argument, ty)?
            .ok_or_else(|| make_failure(argument, "this argument has the wrong type"))
    };
    arguments.iter().zip(params).map(value).collect()
}

/// Returns the bits of a `form` such as `(i32.const 1)` or `(ref.null func)`, or `None` if its type is not `ty`.
fn parse_constant(form: Sexp, ty: Type) -> CommandResult<Option<u64>> {
    match (get_keyword(form), &form.parse_items()[..]) {
        (b"ref.null", _) => Ok(decompose_reference_type(ty).map(|_| 0)),
        (b"ref.extern", [_, number]) => Ok(decompose_reference_type(ty)
            .and(get_constant_bits(number.parse_number(Type::I32)?))
            .map(|number| number + 1)),
        (b"i32.const" | b"i64.const" | b"f32.const" | b"f64.const", [opcode, number]) => {
            let is_same_type = opcode.text().starts_with(get_wat_dialect().format_type(ty).as_bytes());
            Ok(if is_same_type { get_constant_bits(number.parse_number(ty)?) } else { None })
        }
        (b"v128.const", _) => Err(CommandError::Unsupported("a vector".into())),
        (b"ref.host" | b"ref.any" | b"ref.eq" | b"ref.i31" | b"ref.struct" | b"ref.array", _) => {
            Err(CommandError::Unsupported("a garbage-collected value".into()))
        }
        _ => Err(make_failure(form, "expected a value such as `(i32.const 1)` or `(ref.null func)`")),
    }
}

fn matches_result(expected: Sexp, ty: Type, value: u64) -> CommandResult<bool> {
    let quiet = if ty == Type::F32 { 1 << 22 } else { 1 << 51 };
    let items = expected.parse_items();
    let is_own_nan =
        get_keyword(expected).starts_with(get_wat_dialect().format_type(ty).as_bytes()) && is_nan(ty, value);
    Ok(match (get_keyword(expected), items.get(1).map(Sexp::text)) {
        (b"either", _) => {
            let each = items[1..]
                .iter()
                .filter(|&&choice| get_keyword(choice) != b"either")
                .map(|&choice| matches_result(choice, ty, value));
            each.collect::<CommandResult<Vec<bool>>>()?.contains(&true)
        }
        (_, Some(b"nan:canonical")) => is_own_nan && value & (2 * quiet - 1) == quiet,
        (_, Some(b"nan:arithmetic")) => is_own_nan && value & quiet != 0,
        (b"ref.func" | b"ref.extern" | b"ref.exn", None) => {
            decompose_reference_type(ty).is_some() && value != 0
        }
        _ => parse_constant(expected, ty)? == Some(value),
    })
}
