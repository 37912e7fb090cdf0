//! The context of a command: its working directory, environment, standard streams and the state shared
//! between runs.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rewright_ir::{Diagnostic, Severity};
use rewright_lit::{Source, describe_io_error};

use crate::render::{self, Renderer};
use crate::status::ignore_closed_pipe;
use crate::{Failure, Input, Status, input, output};

/// The context of one run of a command. A command accesses the process only through this.
pub struct Context<'a> {
    pub(crate) cwd: PathBuf,
    /// The overrides of the process's environment. `None` unsets a variable.
    pub(crate) environment: BTreeMap<String, Option<String>>,
    pub(crate) stdin: Box<dyn Read + Send + 'a>,
    pub(crate) stdout: Stream<'a>,
    pub(crate) stderr: Stream<'a>,
    pub(crate) shared: Arc<Shared>,
    /// Every file that the command tried to read, so that `test --watch` knows what an edit affects.
    pub(crate) files_read: Vec<PathBuf>,
    /// The path of the `rewright` binary, if the current executable may be another program, such as a test
    /// harness.
    pub(crate) executable: Option<PathBuf>,
}

/// State that outlives a command and is shared by all the runs in one process.
#[derive(Default)]
pub struct Shared {
    pub(crate) engine: rewright_driver::Engine,
    pub(crate) test_hooks: crate::test_hooks::TestHooks,
}

impl<'a> Context<'a> {
    pub fn new(cwd: PathBuf, stdin: impl Read + Send + 'a, stdout: Stream<'a>, stderr: Stream<'a>) -> Self {
        Context {
            cwd,
            environment: BTreeMap::new(),
            stdin: Box::new(stdin),
            stdout,
            stderr,
            shared: Arc::default(),
            files_read: Vec::new(),
            executable: None,
        }
    }

    /// Returns the value of the environment variable `name`, or `None` if it is unset or empty.
    pub(crate) fn get_variable(&self, name: &str) -> Option<OsString> {
        let value = self
            .environment
            .get(name)
            .map_or_else(|| env::var_os(name), |overridden| overridden.clone().map(Into::into));
        value.filter(|value| !value.is_empty())
    }

    /// Returns the path of the `rewright` binary.
    pub(crate) fn get_executable(&self) -> io::Result<PathBuf> {
        self.executable.clone().map_or_else(env::current_exe, Ok)
    }

    /// Reads a file, or standard input for `-`. Accepts binary files, and rejects UTF-16 text.
    pub fn read_input(&mut self, path: impl AsRef<Path>) -> Result<Input, Failure> {
        let path = path.as_ref();
        let (name, bytes): (Arc<str>, _) = if path == Path::new("-") || path == Path::new("/dev/stdin") {
            ("<stdin>".into(), input::read_all(&mut self.stdin, 0))
        } else {
            let resolved = self.cwd.join(path);
            let bytes = input::read_file(&resolved);
            self.files_read.push(resolved);
            (path.to_string_lossy().into(), bytes)
        };
        let bytes = bytes.map_err(|error| {
            let message = format!("cannot read `{name}`: {}", describe_io_error(&error));
            match error.kind() {
                io::ErrorKind::InvalidData | io::ErrorKind::FileTooLarge => Failure::Error(message),
                _ => Failure::Usage(message),
            }
        })?;
        Ok(Input { name, bytes })
    }

    /// Writes a command's result to standard output (`None` or `-`), or atomically to a file.
    pub fn write_output(&mut self, path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
        self.write_output_with(path, |out| out.write_all(bytes))
    }

    /// Like [`Context::write_output`], for a result that `produce` writes incrementally.
    pub fn write_output_with(
        &mut self,
        path: Option<&Path>,
        produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let path = path.unwrap_or(Path::new("-"));
        match path.to_str() {
            Some("-" | "/dev/stdout" | "/dev/fd/1") => Ok(produce(&mut self.stdout)?),
            Some("/dev/stderr" | "/dev/fd/2") => Ok(produce(&mut self.stderr)?),
            _ => {
                output::write_atomically(&self.cwd.join(path), produce).map_err(|error| match error.kind() {
                    io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
                    _ => Failure::Error(format!(
                        "cannot write `{}`: {}",
                        path.display(),
                        describe_io_error(&error)
                    )),
                })
            }
        }
    }

    /// Prints part of a report on standard output. A closed pipe does not stop the command.
    pub(crate) fn print(&mut self, text: &str) -> Result<(), Failure> {
        ignore_closed_pipe(self.stdout.write_all(text.as_bytes()).and_then(|()| self.stdout.flush()))
    }

    /// Reports `error` as a usage error, such as an unknown pass or function.
    pub(crate) fn report_usage_error(&mut self, error: &Diagnostic, sources: &[Source]) -> Failure {
        self.report_diagnostics([error], sources);
        Failure::Reported(Status::Usage)
    }

    /// Prints diagnostics on standard error. `sources` contains the files that their labels name.
    pub(crate) fn report_diagnostics<'d>(
        &mut self,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
        sources: &[Source],
    ) {
        let renderer = Renderer::new(sources, self.stderr.has_colour());
        for diagnostic in diagnostics {
            self.write_stderr(&renderer.render(diagnostic));
        }
    }

    /// Prints a diagnostic without a source location, such as `warning: ...`, on standard error.
    pub(crate) fn print_message(&mut self, severity: Severity, message: &str) {
        self.write_stderr(&render::format_headline(severity, message, self.stderr.has_colour()));
    }

    pub(crate) fn write_stderr(&mut self, text: &str) {
        self.write_stderr_with(|out| out.write_all(text.as_bytes()));
    }

    /// Ignores write errors on standard error, which must affect neither the result nor the exit status.
    pub(crate) fn write_stderr_with(&mut self, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        // Flushing keeps the order of the two streams when they share a pipe. An error on standard output is
        // reported by its final flush.
        let _ = self.stdout.flush();
        let _ = produce(&mut self.stderr);
    }
}

/// Standard output or standard error.
pub struct Stream<'a> {
    writer: Box<dyn Write + Send + 'a>,
    pub(crate) is_terminal: bool,
}

impl<'a> Stream<'a> {
    pub fn new(writer: impl Write + Send + 'a) -> Self {
        Stream { writer: Box::new(writer), is_terminal: false }
    }

    pub fn terminal(writer: impl Write + Send + 'a) -> Self {
        Stream { writer: Box::new(writer), is_terminal: true }
    }

    pub(crate) fn has_colour(&self) -> bool {
        self.is_terminal
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|name| name != "dumb")
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
