//! The streams of an interpreted program.
//!
//! Its output is buffered and flushed periodically, so that Ctrl-C on a non-terminating program loses
//! nothing. A write error determines the exit status, however the program handles it.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rewright_interp::Io;

use crate::{Context, Failure, Status, Stream};

/// The status that a shell reports for `SIGPIPE`.
const CLOSED_PIPE: Status = Status::Other(141);

const FLUSH_INTERVAL: Duration = Duration::from_millis(20);

pub fn run_with_streams<T>(context: &mut Context, run: impl FnOnce(Io) -> T) -> Result<T, Failure> {
    let output = Mutex::new(Output { stream: &mut context.stdout, first_error: None });
    let result = thread::scope(|scope| {
        let (_running, finished) = mpsc::channel::<()>();
        let mut stdout = Handle(&output);
        // If the thread cannot start, the output is only delayed.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            while finished.recv_timeout(FLUSH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = stdout.flush();
            }
        });
        run(Io { stdin: &mut context.stdin, stdout: &mut stdout, stderr: &mut context.stderr })
    });
    match output.into_inner().unwrap_or_else(PoisonError::into_inner).first_error.map(Failure::from) {
        None => Ok(result),
        Some(Failure::ClosedPipe) => Err(Failure::Reported(CLOSED_PIPE)),
        Some(failure) => Err(failure),
    }
}

struct Output<'s, 'a> {
    stream: &'s mut Stream<'a>,
    first_error: Option<io::Error>,
}

#[derive(Clone, Copy)]
struct Handle<'h, 's, 'a>(&'h Mutex<Output<'s, 'a>>);

impl Handle<'_, '_, '_> {
    /// Runs `action` unless an earlier one failed. Every error is returned as `BrokenPipe`, which terminates
    /// a program that would ignore any other error.
    fn try_write(self, action: impl FnOnce(&mut Stream) -> io::Result<()>) -> io::Result<()> {
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if output.first_error.is_none() {
            output.first_error = action(output.stream).err();
        }
        if output.first_error.is_none() { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    }
}

impl Write for Handle<'_, '_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.try_write(|stream| stream.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.try_write(|stream| stream.flush())
    }
}
