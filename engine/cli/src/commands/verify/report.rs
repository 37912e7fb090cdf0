//! Reports the result of a comparison.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use rewright_base::words::format_count;
use rewright_ir::{Severity, Sym};
use rewright_verify::{CompareOptions, Difference, Report, Verdict};

use crate::execution::Program;
use crate::render::sanitize_text;
use crate::{Context, Failure, Status};

pub const INCONCLUSIVE: Status = Status::Other(3);

/// The maximum number of reasons, and of functions, that are listed.
const MAX_LISTED_ITEMS: usize = 5;

pub fn report_comparison(
    report: &Report,
    after: &Program,
    options: &CompareOptions,
    must_prove: bool,
    context: &mut Context,
) -> Result<Status, Failure> {
    match &report.verdict {
        Verdict::Differs(difference) => {
            after.report_runtime_error(
                difference.error.message.clone(),
                "AFTER is here",
                &difference.error,
                context,
            );
            context.write_stderr(&format_trace(difference, options));
            Ok(Status::Finding)
        }
        Verdict::Same => {
            let runs = format_count(report.runs, "run");
            let functions = format_count(report.checked, "function");
            let reached = report.blocks_covered;
            let blocks = format_count(report.blocks, "block");
            context.print(&format!(
                "no difference in {runs} of {functions}, which reached {reached} of {blocks}\n"
            ))?;
            if report.exhausted > 0 {
                context.print(&format!(
                    "  every list of arguments was tried for {}\n",
                    format_count(report.exhausted, "function")
                ))?;
            }
            context.print(&format_unchecked(report, after))?;
            if must_prove || after.module.context().dialect().name() == "llvm" {
                context.print(&format_proofs(report, after, must_prove))?;
            }
            if must_prove && !report.is_proved() {
                context.print_message(Severity::Error, "not every change is proved");
                return Ok(INCONCLUSIVE);
            }
            Ok(Status::Success)
        }
        Verdict::Inconclusive => {
            context.print_message(Severity::Error, &explain_inconclusive(report, after));
            context.write_stderr(&format_unchecked(report, after));
            Ok(INCONCLUSIVE)
        }
    }
}

fn explain_inconclusive(report: &Report, after: &Program) -> String {
    let reason = match &report.unconfirmed_difference {
        Some((function, doubt)) => {
            sanitize_text(&format!("{} {doubt}", after.format_function_name(*function))).to_string()
        }
        None if report.functions == 0 => "there is no function to run".into(),
        None => "nothing could be run to the end".into(),
    };
    format!("inconclusive: {reason}")
}

/// A sentence for every change that `report` does not cover, with no limit on their number.
pub fn list_unchecked_changes(report: &Report, after: &Program) -> Vec<String> {
    let mut lines = Vec::new();
    if matches!(report.verdict, Verdict::Inconclusive) {
        lines.push(explain_inconclusive(report, after));
    }
    lines.extend(report.unchecked.iter().map(|symbol| describe_unchecked(symbol, after)));
    lines.extend_from_slice(&report.notes);
    lines.iter().map(|line| sanitize_text(line).to_string()).collect()
}

fn describe_unchecked((symbol, reason): &(Sym, String), program: &Program) -> String {
    format!("{} is not checked: {reason}", program.format_function_name(*symbol))
}

fn format_trace(difference: &Difference, options: &CompareOptions) -> String {
    let mut text = String::new();
    if !difference.trace.is_empty() {
        text += "  in both programs:\n";
    }
    for line in &difference.trace {
        let _ = writeln!(text, "    {}", sanitize_text(line));
    }
    let _ = writeln!(
        text,
        "  BEFORE {}\n  AFTER  {}",
        sanitize_text(&difference.before),
        sanitize_text(&difference.after)
    );
    if difference.is_solved {
        text += "  note: a solver found these arguments, and a run confirmed them\n";
    }
    if let Some(entry) = difference.entry {
        let _ = writeln!(
            text,
            "  help: to replay this, add `--function {} --seed {}`",
            quote_for_shell(&sanitize_text(entry.as_str())),
            options.seed
        );
    }
    text
}

/// Quotes `word` for a shell, if necessary.
fn quote_for_shell(word: &str) -> String {
    let is_plain = word.starts_with(|character| character != '-')
        && word.chars().all(|character| character.is_ascii_alphanumeric() || "_.-".contains(character));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

/// Lists the functions that are proved, and those that are only tested, grouped by reason.
fn format_proofs(report: &Report, program: &Program, lists_all: bool) -> String {
    let limit = if lists_all { usize::MAX } else { MAX_LISTED_ITEMS };
    let names = |functions: &[Sym]| {
        let shown: Vec<_> =
            functions.iter().take(limit).map(|&name| program.format_function_name(name)).collect();
        let rest = functions.len() - shown.len();
        shown.join(", ") + &if rest == 0 { String::new() } else { format!(" and {rest} more") }
    };
    let mut lines = Vec::new();
    if !report.proved.is_empty() {
        lines.push(format!("proved: {}", names(&report.proved)));
    }
    let mut by_reason = BTreeMap::<&str, Vec<Sym>>::new();
    for (function, reason) in &report.tested {
        by_reason.entry(reason).or_default().push(*function);
    }
    let mut groups = Vec::from_iter(by_reason);
    groups.sort_by_key(|(_, functions)| Reverse(functions.len()));
    let rest: Vec<Sym> =
        groups.drain(groups.len().min(limit)..).flat_map(|(_, functions)| functions).collect();
    if !rest.is_empty() {
        groups.push(("for other reasons, which `--prove` lists", rest));
    }
    lines.extend(
        groups
            .iter()
            .map(|(reason, functions)| format!("tested, not proved: {} ({reason})", names(functions))),
    );
    lines.iter().map(|line| format!("  {}\n", sanitize_text(line))).collect()
}

/// Lists the inconclusive runs and the unchecked functions.
fn format_unchecked(report: &Report, program: &Program) -> String {
    let mut lines = Vec::new();
    if report.undefined > 0 {
        lines.push(format!(
            "{} had undefined behaviour in BEFORE, which allows AFTER anything",
            format_count(report.undefined, "run")
        ));
    }
    let (listed, rest) = report.inconclusive.split_at(report.inconclusive.len().min(MAX_LISTED_ITEMS));
    lines.extend(listed.iter().map(|(reason, count)| format!("{} {reason}", format_count(*count, "run"))));
    if !rest.is_empty() {
        lines.push(format!(
            "{} had other reasons to be inconclusive",
            format_count(rest.iter().map(|(_, count)| count).sum::<u64>(), "run")
        ));
    }
    let (listed, rest) = report.unchecked.split_at(report.unchecked.len().min(MAX_LISTED_ITEMS));
    lines.extend(listed.iter().map(|symbol| describe_unchecked(symbol, program)));
    if !rest.is_empty() {
        lines.push(format!("{} not checked either", format_count(rest.len(), "more symbol")));
    }
    lines.extend(report.notes.iter().cloned());
    lines.iter().map(|line| format!("  {}\n", sanitize_text(line))).collect()
}
