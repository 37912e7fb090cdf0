//! The default host: it implements WASI's output and exit, and logs calls of other imports.

use std::io::{self, ErrorKind};

use rewright_ir::{Sym, Type};

use super::code::{Code, Pc};
use super::environment::{CallReply, Exec, Stop, Values, unsupported};
use super::host::Host;
use super::memory::Memory;
use super::store::Store;
use super::values::format_values;
use crate::Io;

pub(super) struct Console<'a>(pub Io<'a>);

/// WASI's error numbers.
const BAD_FILE: u64 = 8;
const IO_ERROR: u64 = 29;

impl Host for Console<'_> {
    fn call(
        &mut self,
        store: &mut Store,
        import: Sym,
        ty: Type,
        arguments: &[u64],
        _: Option<(&Code, Pc)>,
    ) -> Exec<CallReply> {
        let wasi = import.as_str().strip_prefix("wasi_snapshot_preview1.");
        let error = match (wasi, arguments, store.memories.first_mut()) {
            (Some("proc_exit"), &[status], _) => return Err(Box::new(Stop::Exit(status as i32))),
            (Some("fd_write"), &[file, iovecs, count, written], Some(memory)) => {
                self.fd_write(memory, file, iovecs, count, written)?
            }
            (Some("args_sizes_get" | "environ_sizes_get"), &[count, size], Some(memory)) => {
                memory.store(count, 4, 0).and_then(|()| memory.store(size, 4, 0)).map(|()| 0)?
            }
            (Some("args_get" | "environ_get"), ..) => 0,
            (Some("fd_close" | "fd_seek" | "fd_fdstat_get" | "fd_prestat_get"), ..) => BAD_FILE,
            _ => return self.log_call(import.as_str(), ty, arguments),
        };
        Ok(CallReply::Return(ty.signature().1.iter().map(|_| error).collect()))
    }
}

impl Console<'_> {
    /// Prints a call that has no result. Any other call is unsupported, since its result is unknown.
    pub fn log_call(&mut self, callee: &str, ty: Type, arguments: &[u64]) -> Exec<CallReply> {
        let (params, []) = ty.signature() else {
            return Err(unsupported(format!("a call of `{callee}`, which has no body")));
        };
        self.print(format!("{callee}({})\n", format_values(params, arguments)).as_bytes())?;
        Ok(CallReply::Return(Values::new()))
    }

    pub fn print(&mut self, bytes: &[u8]) -> Exec<()> {
        self.0.stdout.write_all(bytes).map_err(make_write_error)
    }

    fn fd_write(
        &mut self,
        memory: &mut Memory,
        file: u64,
        iovecs: u64,
        count: u64,
        written: u64,
    ) -> Exec<u64> {
        let stream = match file {
            1 => &mut *self.0.stdout,
            2 => &mut *self.0.stderr,
            _ => return Ok(BAD_FILE),
        };
        let mut total = 0;
        for iovec in (0..count).map(|index| iovecs.saturating_add(8 * index)) {
            let start = memory.load(iovec, 4)?;
            let length = memory.load(iovec.saturating_add(4), 4)?;
            match stream.write_all(memory.read(start, length)?) {
                Ok(()) => total += length,
                // A program that ignores errors would otherwise write for ever.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Err(make_write_error(error)),
                Err(_) => return Ok(IO_ERROR),
            }
        }
        memory.store(written, 4, total).map(|()| 0)
    }
}

fn make_write_error(error: io::Error) -> Box<Stop> {
    Box::new(Stop::Abort(format!("cannot write the output: {error}")))
}
