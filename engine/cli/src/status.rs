//! The exit status and the errors of a command.

use std::io;

use rewright_ir::Severity;
use rewright_lit::describe_io_error;

use crate::Context;

/// The exit status of a command that has completed and has already reported its findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    /// Rejected input, a failed test or a difference.
    Finding,
    Usage,
    /// A status with a meaning particular to one command, such as that of an interpreted program.
    Other(u8),
}

impl Status {
    pub(crate) fn success_if(succeeded: bool) -> Status {
        if succeeded { Status::Success } else { Status::Finding }
    }

    pub fn code(self) -> u8 {
        match self {
            Status::Success => 0,
            Status::Finding => 1,
            Status::Usage => 2,
            Status::Other(code) => code,
        }
    }
}

/// Why a command stopped early. A message is printed after `error: `.
#[derive(Debug)]
pub enum Failure {
    /// The command line asks for something impossible, such as reading a missing file. Status 2.
    Usage(String),
    /// The command failed. Status 1.
    Error(String),
    /// The error has already been printed.
    Reported(Status),
    /// The reader closed standard output, as `head` does. Nothing is printed.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn report(self, context: &mut Context) -> Status {
        let (message, status) = match self {
            Failure::Usage(message) => (message, Status::Usage),
            Failure::Error(message) => (message, Status::Finding),
            Failure::Reported(status) => return status,
            Failure::ClosedPipe => return Status::Success,
        };
        context.print_message(Severity::Error, &message);
        status
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Failure::Reported(status)
    }
}

/// Converts `written` to a command's result, treating a closed pipe as success so that the verdict still
/// determines the exit status.
pub(crate) fn ignore_closed_pipe(written: io::Result<()>) -> Result<(), Failure> {
    match written.map_err(Failure::from) {
        Err(Failure::ClosedPipe) => Ok(()),
        other => other,
    }
}

/// Lets a command use `?` when it writes to its own streams.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Error(format!("cannot write the output: {}", describe_io_error(&error))),
        }
    }
}
