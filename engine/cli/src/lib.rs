//! Write a compiler pass as a short rule file, run it on real IR, and verify it.
//!
//! This crate contains the commands. A command accesses its environment only through its [`Context`] and
//! never exits the process, so the test runner can call many of them at once through [`run`]. The one
//! exception is `wrap`, which replaces its process with a compiler.

mod commands;
mod context;
mod execution;
mod format;
mod forwarded;
mod host;
mod input;
mod interrupt;
mod lsp;
mod output;
mod pipeline;
mod progress;
mod render;
mod source_map;
mod status;
mod test_hooks;
mod toolchain;

use std::ffi::OsString;
use std::io::Write;

pub use context::{Context, Shared, Stream};
pub use host::InProcess;
pub use input::Input;
pub use render::Renderer;
pub use rewright_lit::Source;
pub use status::{Failure, Status};

/// The stack that a thread needs to run a command. Untouched pages cost nothing.
pub const STACK_SIZE: usize = 256 << 20;

/// Runs one command line, given without the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>, context: &mut Context) -> Status {
    let args: Vec<OsString> = args.into_iter().collect();
    tracing::debug!("command line: {args:?}");
    let outcome = commands::dispatch_command(args, context);
    let flushed = status::ignore_closed_pipe(context.stdout.flush());
    let status = match (outcome, flushed) {
        (Ok(status), Ok(())) => status,
        (Err(failure), _) | (_, Err(failure)) => failure.report(context),
    };
    // There is nowhere left to report a failure of standard error.
    let _ = context.stderr.flush();
    status
}
