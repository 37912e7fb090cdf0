//! `stdio.h` on the three standard streams. Only an open environment has other files, and only for output.

use std::io::ErrorKind;

use rewright_ir::llvm::semantics::{Access, LibraryFunction, MemoryLocation};

use super::varargs::Arguments;
use super::{Call, NativeFunction, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined};
use crate::llvm::value::Reg;

/// The `FILE` pointers of the standard streams, which point to no object.
const STDIN: u64 = 0x100;
const STDOUT: u64 = 0x200;
pub const STDERR: u64 = 0x300;
const EOF: u64 = u64::MAX;
/// The exit status that a shell reports for a program that wrote to a closed pipe.
const KILLED_BY_SIGPIPE: u64 = 141;

/// Returns the initial value of the runtime's variable `name`.
pub(in crate::llvm) fn get_variable_value(name: &str) -> Option<u64> {
    match name {
        "stdin" | "__stdinp" => Some(STDIN),
        "stdout" | "__stdoutp" => Some(STDOUT),
        "stderr" | "__stderrp" => Some(STDERR),
        "__THREW__" | "__threwValue" => Some(0),
        _ => None,
    }
}

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Printf => |m, call| {
            write_stream(m, STDOUT, |m| m.format_printf(call.get_argument(0), Arguments::Direct(call, 1)))
        },
        F::Fprintf => |m, call| {
            write_stream(m, call.get_unsigned(0)?, |m| {
                m.format_printf(call.get_argument(1), Arguments::Direct(call, 2))
            })
        },
        F::Vprintf => |m, call| write_stream(m, STDOUT, |m| format_list(m, call, 0)),
        F::Vfprintf => |m, call| write_stream(m, call.get_unsigned(0)?, |m| format_list(m, call, 1)),
        F::Sprintf => |m, call| {
            m.format_printf(call.get_argument(1), Arguments::Direct(call, 2))
                .and_then(|text| store_formatted(m, call, &text, u64::MAX))
        },
        F::Snprintf => |m, call| {
            m.format_printf(call.get_argument(2), Arguments::Direct(call, 3))
                .and_then(|text| store_formatted(m, call, &text, call.get_unsigned(1)?))
        },
        F::Vsprintf => {
            |m, call| format_list(m, call, 1).and_then(|text| store_formatted(m, call, &text, u64::MAX))
        }
        F::Vsnprintf => |m, call| {
            format_list(m, call, 2).and_then(|text| store_formatted(m, call, &text, call.get_unsigned(1)?))
        },
        F::Puts => |m, call| {
            write_stream(m, STDOUT, |m| Ok([m.read_string(call.get_argument(0))?, vec![b'\n']].concat()))
        },
        F::Fputs => |m, call| write_stream(m, call.get_unsigned(1)?, |m| m.read_string(call.get_argument(0))),
        F::Putchar => |m, call| write_byte(m, STDOUT, call.get_unsigned(0)? as u8),
        F::Fputc | F::Putc => |m, call| write_byte(m, call.get_unsigned(1)?, call.get_unsigned(0)? as u8),
        F::Fwrite => |m, call| {
            let length = call.get_unsigned(1)?.saturating_mul(call.get_unsigned(2)?);
            let written = write_stream(m, call.get_unsigned(3)?, |m| {
                (0..length).map(|at| m.read_byte(call.get_argument(0), at)).collect()
            })?;
            if matches!(written, NativeResult::Declined) {
                Ok(written)
            } else {
                return_integer(if length == 0 { 0 } else { call.get_unsigned(2)? })
            }
        },
        F::Fflush | F::Ferror | F::Setvbuf | F::Setbuf | F::Clearerr => {
            |_, call| match call.get_argument(0).bits {
                0 | STDIN | STDOUT | STDERR => return_integer(0),
                _ => Ok(NativeResult::Declined),
            }
        }
        F::Getchar => |m, _| read_stream(m, STDIN, |m| return_integer(m.next_input().map_or(EOF, u64::from))),
        F::Getc | F::Fgetc => |m, call| {
            read_stream(m, call.get_unsigned(0)?, |m| return_integer(m.next_input().map_or(EOF, u64::from)))
        },
        F::Feof => {
            |m, call| read_stream(m, call.get_unsigned(0)?, |m| return_integer(m.runtime.is_at_eof.into()))
        }
        F::Ungetc => |m, call| {
            let code = call.get_int(0)?;
            read_stream(m, call.get_unsigned(1)?, |m| {
                if code != -1 {
                    m.runtime.pushed_back_input.push(code as u8);
                }
                return_integer(code as u64)
            })
        },
        F::Fgets => |m, call| {
            read_stream(m, call.get_unsigned(2)?, |m| {
                let line = m.read_input(call.get_int(1)?.max(1) as u64 - 1, Some(b'\n'));
                if line.is_empty() {
                    return_integer(0)
                } else {
                    m.write_string(call.get_argument(0), &line)
                        .map(|()| NativeResult::Value(call.get_argument(0)))
                }
            })
        },
        F::Fread => |m, call| {
            read_stream(m, call.get_unsigned(3)?, |m| {
                let bytes = m.read_input(call.get_unsigned(1)?.saturating_mul(call.get_unsigned(2)?), None);
                m.write_bytes(call.get_argument(0), &bytes)
                    .and(return_integer((bytes.len() as u64).checked_div(call.get_unsigned(1)?).unwrap_or(0)))
            })
        },
        _ => return None,
    })
}

fn format_list(m: &mut Machine, call: &Call, format: usize) -> Exec<Vec<u8>> {
    let arguments = m.read_va_list(call.get_argument(format + 1))?;
    m.format_printf(call.get_argument(format), arguments)
}

/// Stores as much of `text` as fits in `capacity` bytes at the first argument, as `snprintf` does.
fn store_formatted(m: &mut Machine, call: &Call, text: &[u8], capacity: u64) -> Exec<NativeResult> {
    if capacity > 0 {
        m.write_string(call.get_argument(0), &text[..(text.len() as u64).min(capacity - 1) as usize])?;
    }
    return_integer(text.len() as u64)
}

fn write_byte(m: &mut Machine, stream: u64, byte: u8) -> Exec<NativeResult> {
    let written = write_stream(m, stream, |_| Ok(vec![byte]))?;
    Ok(if matches!(written, NativeResult::Declined) {
        written
    } else {
        NativeResult::Value(Reg::new(byte.into()))
    })
}

fn write_stream(
    m: &mut Machine,
    stream: u64,
    text: impl FnOnce(&mut Machine) -> Exec<Vec<u8>>,
) -> Exec<NativeResult> {
    if stream != STDOUT && stream != STDERR && !m.environment.is_open() {
        return Ok(NativeResult::Declined);
    }
    let text = text(m)?;
    if stream == 0 && !text.is_empty() {
        return undefined(UbKind::InvalidLibraryCall, "output to a null stream");
    }
    if !m.get_allowed_location_access(MemoryLocation::Inaccessible).contains(Access::WRITE) {
        return undefined(UbKind::AttributeViolation, "attribute violation: output violates `memory`");
    }
    if m.environment.is_open() {
        m.memory.charge_bytes(text.len() as u64)?;
    }
    match m.environment.write_output(stream, &text)? {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            stop(Stop::Exited(Reg::new(KILLED_BY_SIGPIPE)))
        }
        Err(_) => return_integer(EOF),
        Ok(()) => return_integer(text.len() as u64),
    }
}

/// Runs `read` if `stream` is standard input. An open environment has no input, and stubs the functions that read
/// it.
fn read_stream(
    m: &mut Machine,
    stream: u64,
    read: impl FnOnce(&mut Machine) -> Exec<NativeResult>,
) -> Exec<NativeResult> {
    if stream == STDIN && !m.environment.is_open() { read(m) } else { Ok(NativeResult::Declined) }
}

impl Machine<'_, '_> {
    fn next_input(&mut self) -> Option<u8> {
        let next = self.runtime.pushed_back_input.pop().or_else(|| self.environment.read_input());
        self.runtime.is_at_eof = next.is_none();
        next
    }

    fn read_input(&mut self, limit: u64, last: Option<u8>) -> Vec<u8> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < limit
            && (last.is_none() || bytes.last().copied() != last)
            && let Some(byte) = self.next_input()
        {
            bytes.push(byte);
        }
        bytes
    }
}
