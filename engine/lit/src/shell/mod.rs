//! The shell that runs RUN lines.
//!
//! The commands of a pipeline run sequentially, each on the complete output of the previous one. `rewright`,
//! `FileCheck` and the common utilities run in this process, so most tests spawn no child process.

mod builtins;
mod diff;
mod filecheck;
mod process;
mod split_file;
mod streams;
pub(crate) mod syntax;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use crate::files::format_read_error;
use crate::suite::Suite;
use crate::{Invocation, Runner, Test};
pub(crate) use filecheck::CheckCall;
pub(crate) use process::CancellationToken;
pub(crate) use split_file::parse_part_name;
use streams::{Sink, Streams};
use syntax::{Command, Redirection, RunCondition, Word};

/// The maximum nesting depth of `not` and `env` around one command.
const MAX_WRAPPER_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Normal,
    /// `rewright` is called with its passes left out.
    WithoutPasses,
    /// FileCheck, when it is given the test's own directives, only records its input.
    Recording,
}

/// The side effects of a script that the runner needs to know.
#[derive(Default)]
pub(crate) struct Trace {
    pub files_read: Vec<PathBuf>,
    pub checks: Vec<CheckCall>,
    pub ran_a_pass: bool,
}

pub(crate) struct Shell<'a> {
    runner: &'a Runner,
    test: &'a Test,
    suite: &'a Suite,
    mode: Mode,
    cancel: &'a CancellationToken,
    keeps_echoes: bool,
    cwd: PathBuf,
    /// Overrides of this process's environment variables. `None` unsets a variable.
    environment: BTreeMap<String, Option<String>>,
    /// The `not` and `env` commands that enclose the current command.
    wrappers: Wrappers,
    pub trace: Trace,
}

#[derive(Clone, Copy, Default)]
struct Wrappers {
    count: usize,
    has_not: bool,
    has_env: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum ExitState {
    Code(i32),
    Crash(String),
}

impl ExitState {
    const SUCCESS: ExitState = ExitState::Code(0);

    fn from_success(succeeded: bool) -> ExitState {
        ExitState::Code(i32::from(!succeeded))
    }
}

/// The exit status of a command, or the reason why it could not run. `not` and `||` cannot turn an `Err` into
/// success.
type CommandResult = Result<ExitState, String>;

impl<'a> Shell<'a> {
    pub fn new(
        runner: &'a Runner,
        test: &'a Test,
        mode: Mode,
        keeps_echoes: bool,
        cancel: &'a CancellationToken,
    ) -> Self {
        let environment =
            test.suite.environment.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect();
        Shell {
            runner,
            test,
            suite: &test.suite,
            mode,
            cancel,
            keeps_echoes,
            cwd: test.directory().into(),
            environment,
            wrappers: Wrappers::default(),
            trace: Trace::default(),
        }
    }

    /// Executes `line`. Returns its output, and the reason if it failed.
    pub fn run_line(&mut self, line: &str) -> (Vec<u8>, Option<String>) {
        let log = Sink::new_buffer();
        let failure = self.run_list(line, &log).unwrap_or_else(Some);
        (log.take(), failure)
    }

    /// Returns the failure of the last pipeline that ran, or `Err` if a pipeline could not be run.
    fn run_list(&mut self, line: &str, log: &Sink) -> Result<Option<String>, String> {
        let mut failure = None;
        for pipeline in syntax::parse_line(line)? {
            match (pipeline.condition, &failure) {
                (RunCondition::OnSuccess, Some(_)) | (RunCondition::OnFailure, None) => {}
                _ => failure = self.run_pipeline(&pipeline.commands, log)?,
            }
        }
        Ok(failure)
    }

    /// Returns the first failure, which is the likely cause of any others.
    fn run_pipeline(&mut self, commands: &[Command], log: &Sink) -> Result<Option<String>, String> {
        let mut failure = None;
        let mut piped = Vec::new();
        for (index, command) in commands.iter().enumerate() {
            let is_last = index + 1 == commands.len();
            let pipe = if is_last { log.clone() } else { Sink::new_buffer() };
            let mut streams =
                Streams { stdin: std::mem::take(&mut piped), stdout: pipe.clone(), stderr: log.clone() };
            for redirection in &command.redirections {
                self.apply_redirection(redirection, &mut streams)?;
            }
            let words: Vec<_> = command.words.iter().flat_map(|word| self.expand_glob(word)).collect();
            let words = words.iter().map(|word| self.expand_readfile(word)).collect::<Result<Vec<_>, _>>()?;
            let exit = self.run_command(&words, &mut streams)?;
            if !is_last {
                piped = pipe.take();
            }
            if failure.is_none() && (is_last || self.suite.pipefail) {
                failure = describe_failure(&words, exit);
            }
        }
        Ok(failure)
    }

    fn run_command(&mut self, words: &[String], streams: &mut Streams) -> CommandResult {
        if self.cancel.is_cancelled() {
            return Err("the test was stopped".into());
        }
        let (name, args) = words.split_first().ok_or("a command is missing")?;
        match name.as_str() {
            "not" | "!" => self.run_not(args, streams),
            "env" => self.run_env(args, streams),
            "rewright" => self.run_rewright(args, streams),
            "FileCheck" => self.run_filecheck(args, streams),
            _ => self
                .run_builtin(name, args, streams)
                .unwrap_or_else(|| self.spawn_program(name, args, streams)),
        }
    }

    fn run_not(&mut self, args: &[String], streams: &mut Streams) -> CommandResult {
        let expects_crash = args.first().is_some_and(|first| first == "--crash");
        let wrappers = Wrappers { has_not: true, ..self.wrappers };
        Ok(match self.run_wrapped(wrappers, &args[usize::from(expects_crash)..], streams)? {
            ExitState::Crash(_) if expects_crash => ExitState::SUCCESS,
            ExitState::Code(code) => ExitState::from_success(code != 0 && !expects_crash),
            crash => crash,
        })
    }

    fn run_env(&mut self, mut args: &[String], streams: &mut Streams) -> CommandResult {
        let saved = self.environment.clone();
        loop {
            args = match args {
                [flag, name, rest @ ..] if flag == "-u" => {
                    self.environment.insert(name.clone(), None);
                    rest
                }
                [assignment, rest @ ..] if self.set_variable(assignment) => rest,
                _ => break,
            };
        }
        let exit = match args.first() {
            Some(name) if !name.starts_with('-') => {
                self.run_wrapped(Wrappers { has_env: true, ..self.wrappers }, args, streams)
            }
            _ => self.spawn_program("env", args, streams),
        };
        self.environment = saved;
        exit
    }

    /// Applies `assignment` if it has the form `NAME=VALUE`, and returns whether it does.
    fn set_variable(&mut self, assignment: &str) -> bool {
        match assignment.split_once('=') {
            Some((name, value)) if !name.is_empty() && !name.starts_with('-') => {
                self.environment.insert(name.into(), Some(value.into()));
                true
            }
            _ => false,
        }
    }

    fn run_wrapped(&mut self, wrappers: Wrappers, words: &[String], streams: &mut Streams) -> CommandResult {
        if wrappers.count == MAX_WRAPPER_DEPTH {
            return Err("`not` and `env` are nested too deeply".into());
        }
        let outer = std::mem::replace(&mut self.wrappers, Wrappers { count: wrappers.count + 1, ..wrappers });
        let exit = self.run_command(words, streams);
        self.wrappers = outer;
        exit
    }

    fn run_rewright(&mut self, args: &[String], streams: &mut Streams) -> CommandResult {
        let host = &*self.runner.host;
        let without_passes = host.strip_passes(args);
        self.trace.ran_a_pass |= without_passes.is_some();
        let args = match &without_passes {
            Some(stripped_args) if self.mode == Mode::WithoutPasses => stripped_args,
            _ => args,
        };
        if self.wrappers.has_env || host.needs_process(args) {
            return self.spawn_program(&host.executable().to_string_lossy(), args, streams);
        }
        let Streams { stdin, stdout, stderr } = streams;
        match panic::catch_unwind(AssertUnwindSafe(|| {
            host.run_command(Invocation {
                args,
                cwd: &self.cwd,
                environment: &self.environment,
                stdin,
                stdout,
                stderr,
            })
        })) {
            Ok(result) => {
                self.trace.files_read.extend(result.files_read);
                Ok(ExitState::Code(result.status.into()))
            }
            Err(payload) => {
                let message =
                    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
                Ok(ExitState::Crash(format!("panic: {}", message.unwrap_or("no message"))))
            }
        }
    }

    fn apply_redirection(&mut self, redirection: &Redirection, streams: &mut Streams) -> Result<(), String> {
        match redirection {
            Redirection::Input(path) => streams.stdin = self.read_file(path)?,
            Redirection::StderrToStdout => streams.stderr = streams.stdout.clone(),
            Redirection::StdoutToStderr => streams.stdout = streams.stderr.clone(),
            Redirection::Output { path, stdout, stderr, append } => {
                let sink = match path.as_str() {
                    "/dev/stdout" => streams.stdout.clone(),
                    "/dev/stderr" => streams.stderr.clone(),
                    _ => Sink::open_file(&self.cwd.join(path), *append).map_err(|error| {
                        format!("cannot write `{path}`: {}", crate::describe_io_error(&error))
                    })?,
                };
                if *stdout {
                    streams.stdout = sink.clone();
                }
                if *stderr {
                    streams.stderr = sink;
                }
            }
        }
        Ok(())
    }

    /// Expands `word` as a glob. A glob that matches no file is kept literally.
    fn expand_glob(&self, word: &Word) -> Vec<String> {
        let Some(pattern) = &word.glob else { return vec![word.text.clone()] };
        let is_relative = Path::new(pattern).is_relative();
        let absolute = Path::new(&glob::Pattern::escape(&self.cwd.to_string_lossy())).join(pattern);
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(&absolute.to_string_lossy(), options).into_iter().flatten().flatten();
        let shown = |path: PathBuf| match path.strip_prefix(&self.cwd) {
            Ok(relative) if is_relative => relative.display().to_string(),
            _ => path.display().to_string(),
        };
        let matches: Vec<_> = paths.map(shown).collect();
        if matches.is_empty() { vec![word.text.clone()] } else { matches }
    }

    /// Replaces each `%{readfile:PATH}` in `word` with the contents of the file when the command starts.
    fn expand_readfile(&mut self, word: &str) -> Result<String, String> {
        let mut segments = word.split("%{readfile:");
        let mut expanded = segments.next().unwrap_or_default().to_owned();
        for segment in segments {
            let (path, rest) = segment.split_once('}').ok_or("`%{readfile:` is never closed")?;
            expanded += &String::from_utf8_lossy(&self.read_file(path)?);
            expanded += rest;
        }
        Ok(expanded)
    }

    fn read_file(&mut self, path: impl AsRef<Path>) -> Result<Vec<u8>, String> {
        let resolved = self.cwd.join(&path);
        let bytes = fs::read(&resolved);
        self.trace.files_read.push(resolved);
        bytes.map_err(|error| format_read_error(path, &error))
    }
}

fn describe_failure(words: &[String], exit: ExitState) -> Option<String> {
    let name = match words {
        [not, name, ..] if not == "not" => format!("not {name}"),
        _ => words[0].clone(),
    };
    match exit {
        ExitState::SUCCESS => None,
        ExitState::Code(code) => Some(format!("`{name}` exited with status {code}")),
        ExitState::Crash(cause) => Some(format!("`{name}` crashed ({cause})")),
    }
}

fn write_output(sink: &mut Sink, bytes: impl AsRef<[u8]>) -> Result<(), String> {
    sink.write_all(bytes.as_ref())
        .map_err(|error| format!("cannot write the output: {}", crate::describe_io_error(&error)))
}
