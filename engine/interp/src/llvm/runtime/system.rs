//! The process and the operating system: there are no files and no environment variables, and the clock is
//! constant.

use rewright_ir::llvm::semantics::LibraryFunction;
use rewright_ir::sym;

use super::{Call, NativeFunction, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, stop};
use crate::llvm::value::Reg;

/// The number of `char *` fields of `struct lconv`, which come first.
const LOCALE_STRINGS: u64 = 10;
const NO_SUCH_FILE: u64 = 2;

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Exit => |_, call| stop(Stop::Exited(call.get_argument(0))),
        F::ImmediateExit => |m, call| {
            m.runtime.at_exit.clear();
            stop(Stop::Exited(call.get_argument(0)))
        },
        F::Abort => |_, _| stop(Stop::Aborted("`abort` is called".into())),
        F::AssertFail => |m, call| {
            stop(Stop::Aborted(format!(
                "the assertion `{}` fails",
                m.read_string(call.get_argument(0))?.escape_ascii()
            )))
        },
        F::Atexit | F::CxaAtexit => |m, call| {
            if_whole_program(m, |m| {
                m.runtime.at_exit.push((call.get_argument(0), call.get_argument(1)));
                return_integer(0)
            })
        },
        F::ErrnoLocation => |m, _| get_errno_location(m).map(NativeResult::Value),
        F::Time => |m, call| {
            if_whole_program(m, |m| {
                if call.get_argument(0) == Reg::ZERO {
                    return_integer(0)
                } else {
                    m.store_pointer(call.get_argument(0), Reg::ZERO).and(return_integer(0))
                }
            })
        },
        F::Clock | F::Getenv => |m, _| if_whole_program(m, |_| return_integer(0)),
        F::Difftime => |_, call| {
            return_integer(
                (call.get_unsigned(0)? as i64 as f64 - call.get_unsigned(1)? as i64 as f64).to_bits(),
            )
        },
        F::Fopen | F::Fopen64 | F::Freopen | F::Tmpfile => {
            |m, _| if_whole_program(m, |m| fail_with_enoent(m, 0))
        }
        F::Remove | F::Rename => |m, _| if_whole_program(m, |m| fail_with_enoent(m, u64::MAX)),
        F::Strerror => strerror,
        F::Setlocale => |m, _| if_whole_program(m, |m| intern_string(m, "C\0").map(NativeResult::Value)),
        F::Localeconv => |m, _| m.get_or_create_object("locale", create_locale).map(NativeResult::Value),
        _ => return None,
    })
}

/// Runs `model` in a whole program. When a single function is run, the environment stubs the call.
fn if_whole_program(
    m: &mut Machine,
    model: impl FnOnce(&mut Machine) -> Exec<NativeResult>,
) -> Exec<NativeResult> {
    if m.environment.is_whole_program() { model(m) } else { Ok(NativeResult::Declined) }
}

fn get_errno_location(m: &mut Machine) -> Exec<Reg> {
    m.get_or_create_object("errno", |m| m.allocate_bytes(&[0; 4]))
}

impl Machine<'_, '_> {
    /// Sets `errno` to `error`, unless the program cannot read it.
    pub(super) fn set_errno(&mut self, error: u64) -> Exec<()> {
        if self.image.find_tag(sym!("__errno_location")).is_none() {
            return Ok(());
        }
        let errno = get_errno_location(self)?;
        self.store(errno, 4, 2, Reg::new(error))
    }
}

fn fail_with_enoent(m: &mut Machine, result: u64) -> Exec<NativeResult> {
    m.set_errno(NO_SUCH_FILE).and(return_integer(result))
}

fn intern_string(m: &mut Machine, text: &'static str) -> Exec<Reg> {
    m.get_or_create_object(text, |m| m.allocate_bytes(text.as_bytes()))
}

fn strerror(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    match call.get_unsigned(0)? {
        0 => intern_string(m, "Success\0").map(NativeResult::Value),
        NO_SUCH_FILE => intern_string(m, "No such file or directory\0").map(NativeResult::Value),
        _ => Ok(NativeResult::Declined),
    }
}

fn create_locale(m: &mut Machine) -> Exec<Reg> {
    let size = u64::from(m.pointer_size());
    let locale = m.allocate_bytes(&vec![127; (LOCALE_STRINGS * size + 16) as usize])?;
    for field in 0..LOCALE_STRINGS {
        let value = intern_string(m, if field == 0 { ".\0" } else { "\0" })?;
        m.store_pointer(locale.add_offset(field * size), value)?;
    }
    Ok(locale)
}
