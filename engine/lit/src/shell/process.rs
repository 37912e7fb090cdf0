//! Runs external programs, and kills them when their test times out.

use std::ffi::OsString;
use std::io::{self, PipeReader, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::{env, thread};

use rewright_process::Child;

use super::streams::{Sink, Streams};
use super::{CommandResult, ExitState, Shell};
use crate::scratch;
use crate::suite::find_program;

impl Shell<'_> {
    pub(super) fn spawn_program(
        &mut self,
        name: &str,
        args: &[String],
        streams: &mut Streams,
    ) -> CommandResult {
        let search_path = self.build_search_path();
        let program = match self.suite.programs.get(name) {
            Some(declared) => declared.clone(),
            None => find_program(name, &self.cwd, &search_path),
        };
        let program = program.ok_or_else(|| format!("`{name}`: no such program"))?;
        // The files that an external program reads cannot be observed, so every argument that names a file is
        // recorded.
        let named = args.iter().map(|arg| self.cwd.join(arg.rsplit('=').next().unwrap_or(arg)));
        self.trace.files_read.extend(named.filter(|path| path.is_file()));
        if name.contains('/') && program.is_file() {
            self.trace.files_read.push(program.clone());
        }

        let mut command = Command::new(program);
        command.args(args).current_dir(&self.cwd);
        for (variable, value) in &self.environment {
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        command.env("PATH", search_path);
        let status = run_with_streams(command, streams, self.cancel);
        let status =
            status.map_err(|error| format!("cannot run `{name}`: {}", crate::describe_io_error(&error)))?;
        Ok(status.code().map_or_else(|| ExitState::Crash(status.to_string()), ExitState::Code))
    }

    /// Returns `PATH` with the directory of `rewright` first, so that a script runs the same executable.
    fn build_search_path(&self) -> OsString {
        let inherited = match self.environment.get("PATH") {
            Some(path) => path.clone().unwrap_or_default().into(),
            None => env::var_os("PATH").unwrap_or_default(),
        };
        let own = self.runner.host.executable().parent().map(Path::to_owned);
        env::join_paths(own.into_iter().chain(env::split_paths(&inherited))).unwrap_or(inherited)
    }
}

fn run_with_streams(
    mut command: Command,
    streams: &Streams,
    cancel: &CancellationToken,
) -> io::Result<ExitStatus> {
    let mut drains: Vec<(PipeReader, Sink)> = Vec::new();
    let mut connect = |sink: &Sink| -> io::Result<(Stdio, Stdio)> {
        if let Sink::File(file) = sink {
            return Ok((file.try_clone()?.into(), file.try_clone()?.into()));
        }
        let (reader, writer) = io::pipe()?;
        drains.push((reader, sink.clone()));
        Ok((writer.try_clone()?.into(), writer.into()))
    };
    // Streams with the same destination share a pipe, which preserves the order of their output.
    let (stdout, stderr) = if streams.stderr.is_same(&streams.stdout) {
        connect(&streams.stdout)?
    } else {
        (connect(&streams.stdout)?.0, connect(&streams.stderr)?.0)
    };
    command.stdin(Stdio::piped()).stdout(stdout).stderr(stderr);
    let child = Arc::new(scratch::create_unless_aborted(|| Child::spawn(&mut command))?);
    // `command` owns the write ends of the pipes, which must be closed for the readers to reach the end of file.
    drop(command);
    cancel.register_child(&child);
    let mut stdin = child.take_stdin();
    thread::scope(|scope| {
        // Errors are ignored: a program need not read all its input, and the pipe is closed if its output exceeds
        // the buffer limit.
        scope.spawn(move || stdin.write_all(&streams.stdin));
        for (mut reader, mut sink) in drains {
            scope.spawn(move || io::copy(&mut reader, &mut sink));
        }
        child.wait()
    })
}

/// Allows another thread to cancel a test.
#[derive(Default)]
pub(crate) struct CancellationToken {
    is_cancelled: AtomicBool,
    /// The process that the test is waiting for, if any.
    child: Mutex<Weak<Child>>,
}

impl CancellationToken {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, SeqCst);
        if let Some(child) = self.child.lock().unwrap_or_else(PoisonError::into_inner).upgrade() {
            child.kill_tree();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(SeqCst)
    }

    fn register_child(&self, child: &Arc<Child>) {
        *self.child.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(child);
        if self.is_cancelled() {
            child.kill_tree();
        }
    }
}
