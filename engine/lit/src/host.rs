//! The interface between the runner and the program that embeds it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Diagnostic, Source};

pub trait Host: Send + Sync {
    /// Runs `rewright` in this process. A panic counts as a crash of the command.
    fn run_command(&self, call: Invocation) -> InvocationResult;

    /// Returns the `rewright` arguments `args` without their passes, or `None` if they apply no pass.
    fn strip_passes(&self, args: &[String]) -> Option<Vec<String>>;

    /// Whether `args` select a command that must run in its own process.
    fn needs_process(&self, _args: &[String]) -> bool {
        false
    }

    /// The `rewright` binary, for commands that need a process: under `env`, or inside `sh -c`.
    fn executable(&self) -> &Path;

    /// The stack size, in bytes, that a thread needs to call [`Host::run_command`].
    fn stack_size(&self) -> usize;

    fn render_diagnostics(&self, diagnostics: &[Diagnostic], sources: &[Source]) -> String;

    /// Replaces the file at `path` atomically.
    fn write_file(&self, path: &Path, bytes: &[u8]) -> std::io::Result<()>;
}

pub struct Invocation<'a> {
    /// The arguments, excluding the program name.
    pub args: &'a [String],
    pub cwd: &'a Path,
    /// Overrides of the process's environment variables. `None` unsets a variable.
    pub environment: &'a BTreeMap<String, Option<String>>,
    pub stdin: &'a [u8],
    pub stdout: &'a mut (dyn Write + Send),
    pub stderr: &'a mut (dyn Write + Send),
}

pub struct InvocationResult {
    pub status: u8,
    /// Every file that the command tried to read.
    pub files_read: Vec<PathBuf>,
}
