//! `rewright check`.

use std::path::{Path, PathBuf};

use rewright_base::Source;
use rewright_ir::Diagnostic;

use crate::pipeline::{collect_sources, load_input, report_capped};
use crate::{Context, Failure, Status};

/// Check rule files, or read and verify all of a module
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright check mine.rules
  rewright check a.ll b.mir c.wat")]
pub struct Args {
    /// `.rules` files and modules; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Treat warnings as errors
    #[arg(long)]
    deny_warnings: bool,
    /// Threads to use [default: one for each core]
    #[arg(short = 'j', long = "jobs", value_name = "N", default_value_t = 0, hide_default_value = true)]
    threads: usize,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let mut status = Status::Success;
    for file in &args.files {
        let file_status = match check_file(file, args.threads, context) {
            Ok(diagnostics) => Status::success_if(
                !diagnostics.iter().any(|diagnostic| args.deny_warnings || diagnostic.is_error()),
            ),
            Err(failure) => failure.report(context),
        };
        status = std::cmp::max_by_key(status, file_status, |status| status.code());
    }
    Ok(status)
}

/// Prints and returns the diagnostics for `file`.
fn check_file(file: &Path, threads: usize, context: &mut Context) -> Result<Vec<Diagnostic>, Failure> {
    let shared = context.shared.clone();
    if file.extension().is_some_and(|extension| extension == "rules") {
        let pass = shared
            .engine
            .pass(&file.to_string_lossy(), context)
            .map_err(|error| Failure::Usage(error.message))?;
        // Warnings in an imported library are reported only when that library is checked.
        let root_name = pass.sources().next().map(|(name, _)| name);
        let is_in_root =
            |diagnostic: &Diagnostic| diagnostic.labels.first().map(|label| &*label.file) == root_name;
        let diagnostics: Vec<Diagnostic> = pass
            .diagnostics()
            .iter()
            .filter(|diagnostic| diagnostic.is_error() || is_in_root(diagnostic))
            .cloned()
            .collect();
        report_capped(context, &diagnostics, &collect_sources(std::slice::from_ref(&pass)));
        return Ok(diagnostics);
    }
    let (input, name, text) = load_input(&shared.engine, file, context)?;
    let diagnostics = shared.engine.check(input, threads);
    report_capped(context, &diagnostics, &[Source { name: &name, text: &text }]);
    Ok(diagnostics)
}
