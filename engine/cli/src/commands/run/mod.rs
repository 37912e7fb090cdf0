//! `rewright run`.

mod streams;

use std::path::PathBuf;

use rewright_base::words::format_count;
use rewright_interp::{Error, Leak, Limits, RunOptions, RuntimeError, Termination};
use rewright_ir::{Diagnostic, Severity};

use crate::execution::{LimitArgs, Program};
use crate::pipeline::report_capped;
use crate::{Context, Failure, Status};

/// `EX_SOFTWARE`
const UNDEFINED: Status = Status::Other(70);
/// `EX_UNAVAILABLE`
const UNFINISHED: Status = Status::Other(69);
/// The status that a shell reports for `SIGABRT`.
const ABORTED: Status = Status::Other(134);

const MAX_REPORTED_LEAKS: usize = 10;

/// Interpret a program, and report undefined behaviour and leaks
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright run a.ll
  rewright run a.ll --entry gcd 12 18
  rewright run a.ll -- --an-option-of-the-program
  rewright run assertions.wast

The exit status is the program's; or 70 on undefined behaviour, 134 if it aborts or traps,
and 69 if it reaches a limit or something unsupported. Leaks do not affect the status.")]
pub struct Args {
    /// A module, or a `.wast` script; `-` is standard input
    file: PathBuf,
    /// The command line of `main`, or the arguments of another entry
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    args: Vec<String>,
    /// Call this function instead of `main`, and print its result
    #[arg(long, value_name = "FUNCTION")]
    entry: Option<String>,
    /// Print the number of instructions executed
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let limits = args.limits.with_defaults(Limits::default());
    if args.file.extension().is_some_and(|extension| extension == "wast") {
        return run_script(&args, limits, context);
    }
    let program = Program::load(&args.file, context)?;
    let options = RunOptions { entry: args.entry, args: args.args, limits };
    let outcome = match streams::run_with_streams(context, |io| {
        rewright_interp::run(&*program.module, &options, io)
    })? {
        Ok(outcome) => outcome,
        Err(Error::Usage(message)) => return Err(Failure::Usage(message)),
        Err(Error::Invalid(error)) => {
            program.report_diagnostic(error, context);
            return Ok(Status::Finding);
        }
    };
    let status = report_termination(&program, outcome.termination, context)?;
    report_leaks(&program, &outcome.leaks, context);
    if args.stats {
        context.write_stderr(&format!("{} executed\n", format_count(outcome.steps, "instruction")));
    }
    Ok(status)
}

fn report_termination(
    program: &Program,
    termination: Termination,
    context: &mut Context,
) -> Result<Status, Failure> {
    let (headline, fault, status) = match termination {
        Termination::Exited(status) => return Ok(Status::Other(status as u8)),
        Termination::Returned(results) => {
            if !results.is_empty() {
                context.print(&format!("{results}\n"))?;
            }
            return Ok(Status::Success);
        }
        Termination::Undefined(fault) => {
            (format!("undefined behaviour: {}", fault.message), fault, UNDEFINED)
        }
        Termination::Aborted(fault) => (format!("the program aborts: {}", fault.message), fault, ABORTED),
        Termination::Unsupported(fault) => {
            (format!("the interpreter does not support {}", fault.message), fault, UNFINISHED)
        }
        Termination::Limit(limit, backtrace) => (
            format!("the program {limit}"),
            RuntimeError { backtrace, ..RuntimeError::default() },
            UNFINISHED,
        ),
    };
    program.report_runtime_error(headline, "", &fault, context);
    Ok(status)
}

fn report_leaks(program: &Program, leaks: &[Leak], context: &mut Context) {
    for leak in leaks.iter().take(MAX_REPORTED_LEAKS) {
        let message = format!(
            "leak of {} in {}",
            format_count(leak.bytes, "byte"),
            format_count(leak.allocation_count, "block")
        );
        program.report_diagnostic(
            Diagnostic::new(Severity::Warning, message).label(leak.allocation_site.span, "allocated here"),
            context,
        );
    }
    if leaks.len() > MAX_REPORTED_LEAKS {
        context.print_message(
            Severity::Warning,
            &format!("leaks from {}", format_count(leaks.len() - MAX_REPORTED_LEAKS, "more allocation site")),
        );
    }
}

fn run_script(args: &Args, limits: Limits, context: &mut Context) -> Result<Status, Failure> {
    if args.entry.is_some() || !args.args.is_empty() {
        return Err(Failure::Usage("a `.wast` script takes neither `--entry` nor arguments".into()));
    }
    let script = context.read_input(&args.file)?;
    let locate = |diagnostics: &[Diagnostic]| {
        diagnostics.iter().map(|diagnostic| diagnostic.clone().located(&script.name, 0)).collect::<Vec<_>>()
    };
    let report = match streams::run_with_streams(context, |io| {
        rewright_interp::run_script(&script.bytes, limits, io)
    })? {
        Ok(report) => report,
        Err(error) => {
            report_capped(context, &locate(&[error]), &[script.source()]);
            return Ok(Status::Finding);
        }
    };
    report_capped(context, &locate(&report.failures), &[script.source()]);
    report_capped(context, &locate(&report.unsupported), &[script.source()]);
    let skipped = if report.skipped > 0 { format!(", {} skipped", report.skipped) } else { String::new() };
    context.print(&format!("{} passed, {} failed{skipped}\n", report.passed, report.failures.len()))?;
    Ok(Status::success_if(report.failures.is_empty()))
}
