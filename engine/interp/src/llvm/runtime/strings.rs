//! `string.h`, in the C locale.

use rewright_ir::llvm::semantics::LibraryFunction;

use super::{Call, NativeFunction, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::observer::Choice;
use crate::llvm::shape::ValueClass;
use crate::llvm::value::{Reg, propagate_undef};

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Memcpy => memcpy,
        F::Memmove => memmove,
        F::Memset => memset,
        F::Mempcpy => |m, call| {
            memcpy(m, call)
                .and(Ok(NativeResult::Value(call.get_argument(0).add_offset(call.get_unsigned(2)?))))
        },
        F::Bcopy => |m, call| {
            m.copy_bytes(call.get_argument(1), call.get_argument(0), call.get_unsigned(2)?)
                .and(return_integer(0))
        },
        F::Bzero => |m, call| {
            m.fill_bytes(call.get_argument(0), Reg::ZERO, call.get_unsigned(1)?).and(return_integer(0))
        },
        F::Memccpy => |m, call| {
            for offset in 0..call.get_unsigned(3)? {
                let byte = m.read_byte(call.get_argument(1), offset)?;
                m.write_bytes(call.get_argument(0).add_offset(offset), &[byte])?;
                if byte == call.get_unsigned(2)? as u8 {
                    return return_position(call, Some(offset as usize + 1));
                }
            }
            return_integer(0)
        },
        F::Memrchr => |m, call| {
            require_dereferenceable(m, call.get_argument(0), call.get_unsigned(2)?)?;
            for offset in (0..call.get_unsigned(2)?).rev() {
                if m.read_byte(call.get_argument(0), offset)? == call.get_unsigned(1)? as u8 {
                    return return_position(call, Some(offset as usize));
                }
            }
            return_integer(0)
        },
        F::Strlcpy => |m, call| {
            let length = m.read_string(call.get_argument(1))?.len() as u64;
            let capacity = call.get_unsigned(2)?;
            if capacity > 0 {
                copy_string(m, call.get_argument(0), call.get_argument(1), capacity - 1)?;
            }
            return_integer(length)
        },
        F::Memcmp | F::Bcmp => |m, call| compare_bytes(m, call, call.get_unsigned(2)?, false),
        F::Strcmp | F::Strcoll => |m, call| compare_bytes(m, call, u64::MAX, true),
        F::Strncmp => |m, call| compare_bytes(m, call, call.get_unsigned(2)?, true),
        F::Strlen => |m, call| return_integer(m.read_string(call.get_argument(0))?.len() as u64),
        F::Strnlen => |m, call| {
            return_integer(m.read_bounded_string(call.get_argument(0), call.get_unsigned(1)?)?.len() as u64)
        },
        F::Memchr => |m, call| find_byte(m, call, call.get_unsigned(2)?, false),
        F::Strchr => |m, call| find_byte(m, call, u64::MAX, true),
        F::Strrchr => |m, call| {
            let needle_byte = call.get_unsigned(1)? as u8;
            let text = m.read_string(call.get_argument(0))?;
            return_position(
                call,
                if needle_byte == 0 {
                    Some(text.len())
                } else {
                    text.iter().rposition(|&byte| byte == needle_byte)
                },
            )
        },
        F::Strstr => |m, call| {
            let text = m.read_string(call.get_argument(0))?;
            let needle = m.read_string(call.get_argument(1))?;
            return_position(call, (0..=text.len()).find(|&offset| text[offset..].starts_with(&needle)))
        },
        F::Strspn => |m, call| return_integer(count_prefix(m, call, true)?),
        F::Strcspn => |m, call| return_integer(count_prefix(m, call, false)?),
        F::Strpbrk => |m, call| {
            let length = count_prefix(m, call, false)?;
            return_position(
                call,
                (m.read_byte(call.get_argument(0), length)? != 0).then_some(length as usize),
            )
        },
        F::Strcpy => |m, call| {
            copy_string(m, call.get_argument(0), call.get_argument(1), u64::MAX)
                .and(Ok(NativeResult::Value(call.get_argument(0))))
        },
        F::Stpcpy => |m, call| {
            copy_string(m, call.get_argument(0), call.get_argument(1), u64::MAX).map(NativeResult::Value)
        },
        F::Strcat => |m, call| append_string(m, call, u64::MAX),
        F::Strncat => |m, call| append_string(m, call, call.get_unsigned(2)?),
        F::Strncpy => |m, call| copy_padded(m, call).map(|_| NativeResult::Value(call.get_argument(0))),
        F::Stpncpy => |m, call| copy_padded(m, call).map(NativeResult::Value),
        _ => return None,
    })
}

pub(super) fn memcpy(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let distance = call.get_argument(0).bits.abs_diff(call.get_argument(1).bits);
    let result = memmove(m, call)?;
    if distance != 0 && distance < call.get_unsigned(2)? {
        undefined(UbKind::InvalidLibraryCall, "the two ranges of a `memcpy` overlap")
    } else {
        Ok(result)
    }
}

pub(super) fn memmove(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    m.copy_bytes(call.get_argument(0), call.get_argument(1), call.get_unsigned(2)?)
        .map(|()| NativeResult::Value(call.get_argument(0)))
}

pub(super) fn memset(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    m.fill_bytes(call.get_argument(0), call.get_argument(1), call.get_unsigned(2)?)
        .map(|()| NativeResult::Value(call.get_argument(0)))
}

/// Checks that `length` bytes at `pointer` can be read, since a function may read a whole array even if it need
/// not.
fn require_dereferenceable(m: &mut Machine, pointer: Reg, length: u64) -> Exec<()> {
    match !m.environment.is_open() || m.is_dereferenceable(pointer, length)? {
        true => Ok(()),
        false => undefined(
            UbKind::InvalidLibraryCall,
            format!(
                "a library function is given {}, which does not have {length} bytes",
                m.format_pointer_value(pointer)
            ),
        ),
    }
}

/// Compares the first two arguments. C specifies only the sign of the result, and for `bcmp` only whether it is
/// zero.
fn compare_bytes(m: &mut Machine, call: &Call, limit: u64, ends_at_nul: bool) -> Exec<NativeResult> {
    let left = call.get_argument(0);
    let right = call.get_argument(1);
    if !ends_at_nul {
        require_dereferenceable(m, left, limit).and(require_dereferenceable(m, right, limit))?;
    }
    for offset in 0..limit {
        if m.environment.is_open() && !ends_at_nul {
            let bytes = [
                m.load(left.add_offset(offset), 1, 0, ValueClass::Text)?,
                m.load(right.add_offset(offset), 1, 0, ValueClass::Text)?,
            ];
            if propagate_undef(bytes).is_some() {
                return Ok(NativeResult::Value(Reg::POISON));
            }
        }
        let difference = i64::from(m.read_byte(left, offset)?) - i64::from(m.read_byte(right, offset)?);
        if difference != 0 {
            let results = [difference, difference.signum(), difference << 7, 1, -1];
            let allowed = if m.get_library_function(call) == Some(LibraryFunction::Bcmp) { 5 } else { 3 };
            return return_integer(results[m.environment.choose(Choice::OneOf(allowed)) as usize] as u64);
        }
        if ends_at_nul && m.read_byte(left, offset)? == 0 {
            break;
        }
    }
    return_integer(0)
}

fn find_byte(m: &mut Machine, call: &Call, limit: u64, ends_at_nul: bool) -> Exec<NativeResult> {
    let text = call.get_argument(0);
    let needle_byte = call.get_unsigned(1)? as u8;
    for offset in 0..limit {
        match m.read_byte(text, offset)? {
            byte if byte == needle_byte => return return_position(call, Some(offset as usize)),
            0 if ends_at_nul => break,
            _ => {}
        }
    }
    return_integer(0)
}

fn return_position(call: &Call, offset: Option<usize>) -> Exec<NativeResult> {
    Ok(NativeResult::Value(offset.map_or(Reg::ZERO, |offset| call.get_argument(0).add_offset(offset as u64))))
}

/// Returns the length of the initial segment whose bytes are in the second argument if `is_member`, or else not in
/// it.
fn count_prefix(m: &mut Machine, call: &Call, is_member: bool) -> Exec<u64> {
    let set = m.read_string(call.get_argument(1))?;
    let mut length = 0;
    loop {
        match m.read_byte(call.get_argument(0), length)? {
            byte if byte != 0 && set.contains(&byte) == is_member => length += 1,
            _ => return Ok(length),
        }
    }
}

/// Copies at most `limit` bytes of the string `from` and a NUL, and returns the end of the copy.
fn copy_string(m: &mut Machine, to: Reg, from: Reg, limit: u64) -> Exec<Reg> {
    let text = m.read_bounded_string(from, limit)?;
    m.write_string(to, &text).map(|()| to.add_offset(text.len() as u64))
}

/// Copies as `strncpy` does, and returns the end of the copied text.
fn copy_padded(m: &mut Machine, call: &Call) -> Exec<Reg> {
    let text = m.read_bounded_string(call.get_argument(1), call.get_unsigned(2)?)?;
    m.fill_bytes(call.get_argument(0), Reg::ZERO, call.get_unsigned(2)?)?;
    m.write_bytes(call.get_argument(0), &text)?;
    Ok(call.get_argument(0).add_offset(text.len() as u64))
}

fn append_string(m: &mut Machine, call: &Call, limit: u64) -> Exec<NativeResult> {
    let end = call.get_argument(0).add_offset(m.read_string(call.get_argument(0))?.len() as u64);
    copy_string(m, end, call.get_argument(1), limit).and(Ok(NativeResult::Value(call.get_argument(0))))
}
