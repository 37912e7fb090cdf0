//! Reports the result of fuzzing, and writes a failure as a lit test.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use rewright_base::text::get_line_number;
use rewright_base::words::format_count;
use rewright_base::{ErrorKind, Source};
use rewright_ir::{Diagnostic, Severity};
use rewright_rules::program::{Program, Site};
use rewright_tools::FuzzTarget;
use rewright_tools::fuzz::{FuzzResult, Reproducer, Totals};

use super::{Args, LIMITS};
use crate::pipeline::collect_sources;
use crate::render::sanitize_text;
use crate::{Context, Failure, Status};

const INCONCLUSIVE: Status = Status::Other(3);

/// The maximum number of conditions that are listed.
const MAX_LISTED_CONDITIONS: usize = 10;

/// A module that has run for longer than this at the deadline is reported.
const SLOW_MODULE_THRESHOLD: Duration = Duration::from_secs(2);

pub fn report_no_failure(
    search: &FuzzResult,
    elapsed: Duration,
    is_tool: bool,
    context: &mut Context,
) -> Result<Status, Failure> {
    let Totals { functions, rejected, compared, checked } = search.totals;
    let fired = search.coverage.iter().filter(|target| target.fire_count > 0).count();
    let functions = format_count(functions, "function");
    let seconds = elapsed.as_secs_f64();
    let mut text = format!(
        "no failure in {functions} and {seconds:.1} s: {compared} changed, {checked} of them checked\n"
    );
    if rejected > 0 {
        let _ = writeln!(text, "  the rules rejected {}", format_count(rejected, "function"));
    }
    if search.interrupted_run_time > SLOW_MODULE_THRESHOLD {
        let _ = writeln!(
            text,
            "  one module had taken {:.1} s when the time ran out",
            search.interrupted_run_time.as_secs_f64()
        );
    }
    if !is_tool {
        let _ = writeln!(text, "  {fired} of {} fired", format_count(search.coverage.len(), "rule"));
    }
    let mut conditions = Vec::new();
    for target in &search.coverage {
        let program = target.program;
        if target.fire_count == 0 {
            let _ = writeln!(
                text,
                "  {}: rule `{}` never fired",
                format_site(program, target.rule.site),
                target.rule.name
            );
        } else {
            conditions.extend(target.never_failed.iter().map(|&site| {
                let condition = program.get_source_text(site).lines().next().unwrap_or_default();
                format!("  {}: never failed: {}\n", format_site(program, site), sanitize_text(condition))
            }));
        }
    }
    text.extend(conditions.iter().take(MAX_LISTED_CONDITIONS).cloned());
    if conditions.len() > MAX_LISTED_CONDITIONS {
        let _ = writeln!(
            text,
            "  {} never failed",
            format_count(conditions.len() - MAX_LISTED_CONDITIONS, "more condition")
        );
    }
    context.print(&text)?;
    if checked > 0 {
        return Ok(Status::Success);
    }
    let reason = match compared {
        _ if search.totals.functions == 0 => "the time ran out before any function was done",
        0 if fired == 0 && !is_tool => "no rule ever fired; give a module on which one does as a seed",
        0 => "no function was changed",
        _ => "no function that changed could be run to the end",
    };
    context.print_message(Severity::Error, &format!("inconclusive: {reason}"));
    Ok(INCONCLUSIVE)
}

fn format_site(program: &Program, site: Site) -> String {
    let location = program.sites[site];
    let source = &program.sources[location.source as usize];
    format!("{}:{}", source.name, get_line_number(&source.text, location.span.start as usize))
}

pub fn report_failure(
    reproducer: &Reproducer,
    search: &FuzzResult,
    target: &FuzzTarget,
    args: &Args,
    context: &mut Context,
) -> Result<Status, Failure> {
    let mut trace = Vec::new();
    let error = match &reproducer.failure {
        rewright_tools::Failure::Error(error) => error.clone(),
        rewright_tools::Failure::Differs(difference) => {
            trace.extend(difference.trace.iter().cloned());
            trace.extend([format!("BEFORE {}", difference.before), format!("AFTER  {}", difference.after)]);
            Diagnostic::unplaced(&difference.error.message)
        }
    };
    let mut sources = collect_sources(&target.job.passes);
    sources.push(Source { name: &target.input_name, text: &reproducer.text });
    context.report_diagnostics([&error], &sources);
    for line in &trace {
        context.write_stderr(&format!("  {}\n", sanitize_text(line)));
    }
    context.report_diagnostics(&reproducer.blame, &sources);

    let mut test = format_run_lines(args, &reproducer.arguments, &error, &context.cwd) + ";\n";
    let blame_messages = reproducer.blame.iter().map(|blame| &blame.message);
    for line in [&error.message].into_iter().chain(&trace).chain(blame_messages) {
        let _ = writeln!(test, "; {}", sanitize_text(line));
    }
    context.write_output(args.output.as_deref(), &[test.as_bytes(), b"\n", &reproducer.text].concat())?;
    let mut summary = format!("found among the first {}", format_count(search.totals.functions, "function"));
    if let Some(output) = &args.output {
        let _ = write!(summary, ", and written to `{}`", output.display());
    }
    context.write_stderr(&(summary + "\n"));
    Ok(Status::Finding)
}

/// Returns the RUN lines of a test that fails until the bug is fixed. A rule file under the test's directory
/// is named relative to `%S`.
fn format_run_lines(args: &Args, verify_arguments: &str, error: &Diagnostic, cwd: &Path) -> String {
    if let Some(tool) = &args.tool {
        let tool = sanitize_text(tool).replace('%', "%%");
        return format!("; RUN: {tool} < %s > %t.ll\n; RUN: rewright verify{verify_arguments} %s %t.ll\n");
    }
    let file = cwd.join(args.output.as_deref().unwrap_or("-".as_ref()));
    let directory = file.parent().unwrap_or(cwd);
    let mut line = format!("; RUN: rewright verify{verify_arguments}");
    // A default limit is needed only if the failure reached it.
    let is_redundant = |argument: &str| {
        let is_reached =
            |flag: &str| matches!(error.kind, ErrorKind::LimitExceeded(limit) if limit.flag_name() == flag);
        argument.starts_with("--jobs=")
            || LIMITS.iter().any(|(flag, limit)| argument == format!("--{flag}={limit}") && !is_reached(flag))
    };
    for argument in args.passes.to_arguments(cwd).iter().filter(|argument| !is_redundant(argument)) {
        let (flag, value) = match argument.strip_prefix("--passes=") {
            Some(pass) => match Path::new(pass).strip_prefix(directory) {
                Ok(relative) => ("-p %S/", relative.to_string_lossy()),
                Err(_) => ("-p ", pass.into()),
            },
            None => ("", argument.into()),
        };
        let value = sanitize_text(&value).replace('%', "%%");
        let _ = write!(line, " {flag}{}", shlex::try_quote(&value).unwrap_or_default());
    }
    line + " %s\n"
}
