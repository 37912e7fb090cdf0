//! `rewright filecheck`.

use std::ffi::OsString;

use rewright_lit::filecheck::{self, COMMAND_LINE, Options, Verdict};

use crate::{Context, Failure, Source, Status, host};

/// Check text against the CHECK lines of a file, as LLVM's FileCheck does
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "\
Options may be written with one dash or two, and are also read from FILECHECK_OPTS.

Examples:
  llc a.ll -o - | rewright filecheck a.ll
  rewright filecheck checks.txt --input-file out.txt --check-prefixes CHECK,WASM -DSIZE=8"
)]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

/// Converts `FILECHECK_OPTS` and `args`, which follow `filecheck`, from LLVM's option syntax to clap's.
pub fn normalize_arguments(args: Vec<OsString>) -> Vec<OsString> {
    let from_environment = std::env::var("FILECHECK_OPTS").unwrap_or_default();
    Options::normalize_arguments(from_environment.split_whitespace().map(Into::into).chain(args))
}

pub fn run(Args { options }: Args, context: &mut Context) -> Result<Status, Failure> {
    let checks = context.read_input(&options.check_file)?;
    let input = context.read_input(&options.input_file)?;
    let report = filecheck::check(&options, checks.source(), input.source());
    let sources = [
        checks.source(),
        input.source(),
        Source { name: COMMAND_LINE, text: report.command_line.as_bytes() },
    ];
    let text =
        host::render_diagnostics(&report.diagnostics, &sources, options.color || context.stderr.has_colour());
    context.write_stderr(&(text + &report.dump));
    Ok(match report.verdict {
        Verdict::Matched => Status::Success,
        Verdict::Mismatched => Status::Finding,
        Verdict::Invalid => Status::Usage,
    })
}
