//! Starting the wrapped program, and passing on its exit status.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};

use rewright_lit::describe_io_error;
use rewright_process::{log_command, log_exit};
use tempfile::NamedTempFile;

use crate::commands::filter::RUN_LOG_VARIABLE;
use crate::toolchain::{self, Tool, require_program};
use crate::{Context, Failure, Status};

const COMPILER_CACHES: [&str; 3] = ["ccache", "sccache", "buildcache"];

/// A command line of the form `LAUNCHER... PROGRAM ARGUMENT...`.
pub(super) struct Invocation<'a> {
    /// Programs that each run the rest of the command line, such as ccache.
    pub launchers: &'a [OsString],
    pub program: &'a Path,
    pub args: &'a [OsString],
}

impl<'a> Invocation<'a> {
    /// Recognises the known compiler caches as launchers. `command` must not be empty.
    pub fn parse(command: &'a [OsString]) -> Self {
        let index = command.iter().position(|word| !is_compiler_cache(word.as_ref()));
        Invocation::with_program_index(command, index.unwrap_or(0))
    }

    pub fn with_program_index(command: &'a [OsString], index: usize) -> Self {
        Invocation {
            launchers: &command[..index],
            program: command[index].as_ref(),
            args: &command[index + 1..],
        }
    }

    /// Splits `args` after rustup's `+toolchain`, which must stay first.
    pub fn split_toolchain(&self) -> (Option<&'a OsStr>, &'a [OsString]) {
        match self.args.split_first() {
            Some((first, rest)) if first.as_encoded_bytes().starts_with(b"+") => (Some(first), rest),
            _ => (None, self.args),
        }
    }

    pub fn identify_tool(&self, context: &Context) -> Result<Tool, Failure> {
        Tool::identify(self.program, self.split_toolchain().0, context)
    }

    /// Whether the outputs of `tool` may come from a cache, in which case the plugin is never loaded.
    pub fn may_be_cached(&self, tool: &Tool) -> bool {
        !self.launchers.is_empty() || tool.path.canonicalize().is_ok_and(|path| is_compiler_cache(&path))
    }

    /// A command for the launchers and the program, without `args`.
    pub fn create_command(&self, context: &Context) -> Result<Command, Failure> {
        let mut words = self.launchers.iter().map(Path::new).chain([self.program]);
        let first = words.next().expect("the program is always present");
        let mut command = toolchain::create_command(&require_program(first, context)?, context);
        command.args(words);
        Ok(command)
    }
}

fn is_compiler_cache(program: &Path) -> bool {
    program.file_stem().is_some_and(|stem| COMPILER_CACHES.iter().any(|name| stem == *name))
}

/// A temporary file to which `rewright filter` appends the name of each module that it processes.
pub(super) struct RunLog(NamedTempFile);

impl RunLog {
    pub fn attach(command: &mut Command) -> Result<RunLog, Failure> {
        let file = write_temporary_file(b"")?;
        command.env(RUN_LOG_VARIABLE, file.path());
        Ok(RunLog(file))
    }

    /// Deletes the log, and returns whether the passes ran on any module.
    pub fn finish(self) -> bool {
        self.0.as_file().metadata().is_ok_and(|metadata| metadata.len() > 0)
    }
}

pub(super) fn write_temporary_file(contents: &[u8]) -> Result<NamedTempFile, Failure> {
    let write = || {
        let mut file = NamedTempFile::with_prefix("rewright-")?;
        file.write_all(contents).map(|()| file)
    };
    write().map_err(|error| {
        Failure::Error(format!("cannot write a temporary file: {}", describe_io_error(&error)))
    })
}

pub(super) fn describe_spawn_error(command: &Command, error: &io::Error) -> Failure {
    Failure::Error(format!("cannot run `{}`: {}", command.get_program().display(), describe_io_error(error)))
}

pub(super) fn run_to_completion(mut command: Command) -> Result<ExitStatus, Failure> {
    log_command(&command);
    command
        .status()
        .inspect(|&status| log_exit(status))
        .map_err(|error| describe_spawn_error(&command, &error))
}

#[cfg(unix)]
pub(super) fn replace_process(mut command: Command) -> Result<Status, Failure> {
    log_command(&command);
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    Err(describe_spawn_error(&command, &error))
}

#[cfg(not(unix))]
pub(super) fn replace_process(command: Command) -> Result<Status, Failure> {
    run_to_completion(command).map(propagate_status)
}

/// If a signal terminated the child, raises that signal and does not return.
pub(super) fn propagate_status(status: ExitStatus) -> Status {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status.code().and_then(|code| code.try_into().ok()).map_or(Status::Finding, Status::Other)
}
