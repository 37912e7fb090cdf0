//! The `rewright` binary: the only code that sees the process's own arguments, streams and exit status.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{self, ExitCode};
use std::{env, thread};

use rewright::{Context, STACK_SIZE, Stream};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    initialize_logging();
    let command = thread::Builder::new().name("rewright".into()).stack_size(STACK_SIZE).spawn(|| {
        let stdout = if io::stdout().is_terminal() {
            Stream::terminal(io::stdout())
        } else {
            Stream::new(BufWriter::new(io::stdout()))
        };
        let stderr = if io::stderr().is_terminal() {
            Stream::terminal(io::stderr())
        } else {
            Stream::new(io::stderr())
        };
        let cwd = env::current_dir().unwrap_or_else(|_| ".".into());
        let mut context = Context::new(cwd, io::stdin(), stdout, stderr);
        let status = rewright::run(env::args_os().skip(1), &mut context);
        // Exiting here avoids freeing every cached result, and the large stack.
        process::exit(status.code().into())
    });
    match command.map(|thread| thread.join()) {
        Ok(Ok(())) => unreachable!("the command's thread ends the process"),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => {
            eprintln!("error: cannot start a thread: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Writes the `tracing` events that `REWRIGHT_LOG` selects to standard error. If the variable is unset, no
/// subscriber is installed, and an event costs one comparison.
fn initialize_logging() {
    let Some(filter) = env::var_os("REWRIGHT_LOG").filter(|filter| !filter.is_empty()) else { return };
    match filter.to_string_lossy().parse::<Targets>() {
        Ok(targets) => {
            let format = tracing_subscriber::fmt::layer()
                .with_writer(io::stderr)
                .with_timer(tracing_subscriber::fmt::time::uptime())
                .log_internal_errors(false);
            tracing_subscriber::registry().with(targets).with(format).init();
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "warning: ignoring REWRIGHT_LOG: {error}");
        }
    }
}
