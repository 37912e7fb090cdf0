//! Runs a solver process until it exits or a deadline passes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use rewright_process::Child;

pub(super) const TIMEOUT_MESSAGE: &str = "the solver ran out of time, which `--solver-time` raises";
const MAX_OUTPUT_BYTES: u64 = 1 << 24;

pub(super) struct Transcript {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Writes `script` and `(exit)` to the standard input of `command`. With `model_request`, waits between the
/// two for the response to `script`, and also writes the request if that is `sat`.
pub(super) fn run_solver(
    mut command: Command,
    script: String,
    model_request: Option<String>,
    deadline: Instant,
) -> Result<Transcript, String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = Child::spawn(&mut command).map_err(|error| format!("the solver did not start: {error}"))?;
    let mut stdin = child.take_stdin();
    let (sat_sender, sat_receiver) = mpsc::channel();
    thread::spawn(move || {
        stdin.write_all(script.as_bytes())?;
        if let Some(request) = model_request
            && sat_receiver.recv() == Ok(true)
        {
            stdin.write_all(request.as_bytes())?;
        }
        stdin.write_all(b"(exit)\n")
    });
    let stdout = read_in_background(child.take_stdout(), move |line| {
        if !line.is_empty() && line != b"success" && !line.starts_with(b";") {
            // Only the first response is received.
            let _ = sat_sender.send(line == b"sat");
        }
    });
    let stderr = read_in_background(child.take_stderr(), |_| {});

    let receive =
        |text: Receiver<String>| text.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
    let transcript = receive(stdout).and_then(|stdout| {
        let status = child.wait_until(deadline).ok()??;
        // Standard error matters only as the explanation of a missing response.
        let stderr = if stdout.trim().is_empty() { receive(stderr) } else { None };
        Some(Transcript { status, stdout, stderr: stderr.unwrap_or_default() })
    });
    transcript.ok_or_else(|| TIMEOUT_MESSAGE.into())
}

/// Calls `on_line` with each trimmed line of `stream`, and sends the whole text at its end.
fn read_in_background(
    stream: impl Read + Send + 'static,
    on_line: impl Fn(&[u8]) + Send + 'static,
) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut reader = BufReader::new(stream.take(MAX_OUTPUT_BYTES));
        let mut text = Vec::new();
        while let Ok(length @ 1..) = reader.read_until(b'\n', &mut text) {
            on_line(text[text.len() - length..].trim_ascii());
        }
        // The receiver is gone after a timeout.
        let _ = sender.send(String::from_utf8_lossy(&text).into_owned());
    });
    receiver
}
