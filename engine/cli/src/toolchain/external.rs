//! The command of `--tool`, which reads a module on standard input and prints another.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rewright_lit::describe_io_error;
use rewright_process::Child;

use super::require_program;
use crate::{Context, Failure};

/// The time limit for one module.
const TOOL_TIMEOUT: Duration = Duration::from_secs(60);

/// The output of the tool is limited to ten times the size of its input, plus this.
const MAX_EXTRA_OUTPUT_BYTES: u64 = 64 << 20;

const OUTPUT_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct ExternalTool {
    program: PathBuf,
    arguments: Vec<String>,
    cwd: PathBuf,
    environment: BTreeMap<String, Option<String>>,
}

impl ExternalTool {
    /// `line` is split into words as by a shell, but nothing in it is expanded.
    pub fn new(line: &str, context: &Context) -> Result<ExternalTool, Failure> {
        let words = shlex::split(line).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(Failure::Usage(format!("`--tool` expects a command, found `{line}`")));
        };
        Ok(ExternalTool {
            program: require_program(Path::new(program), context)?,
            arguments: arguments.to_vec(),
            cwd: context.cwd.clone(),
            environment: context.environment.clone(),
        })
    }

    /// Runs the tool on `input`, and returns its standard output or a description of its failure.
    pub fn run(&self, input: &[u8], deadline: Option<Instant>) -> Result<Vec<u8>, String> {
        self.try_run(input, deadline)
            .unwrap_or_else(|error| Err(format!("cannot run the tool: {}", describe_io_error(&error))))
    }

    fn try_run(&self, input: &[u8], deadline: Option<Instant>) -> io::Result<Result<Vec<u8>, String>> {
        // Unlike pipes, anonymous temporary files never block the tool.
        let mut stdin = tempfile::tempfile()?;
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut command = Command::new(&self.program);
        super::configure_command(&mut command, &self.cwd, &self.environment);
        command.args(&self.arguments).stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let child = Child::spawn(&mut command)?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.wait_until(Instant::now() + OUTPUT_POLL_INTERVAL)? {
                break status;
            }
            if start.elapsed() > TOOL_TIMEOUT || deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(Err(format!("the tool times out after {} s", start.elapsed().as_secs())));
            }
            let output_bytes = stdout.metadata()?.len() + stderr.metadata()?.len();
            if output_bytes > 10 * input.len() as u64 + MAX_EXTRA_OUTPUT_BYTES {
                return Ok(Err("the tool does not stop printing".to_owned()));
            }
        };
        if status.success() {
            return Ok(Ok(read_from_start(stdout)?));
        }
        let errors = read_from_start(stderr)?;
        let first_line = String::from_utf8_lossy(&errors).lines().next().map(|line| format!(": {line}"));
        Ok(Err(format!("the tool fails ({status}){}", first_line.unwrap_or_default())))
    }
}

fn read_from_start(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
