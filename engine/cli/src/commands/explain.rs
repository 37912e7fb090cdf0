//! `rewright explain`.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use rewright_driver::{Answer, Question};
use rewright_ir::Diagnostic;

use crate::pipeline::{LoadedJob, PassArgs, report_capped};
use crate::render::sanitize_text;
use crate::status::ignore_closed_pipe;
use crate::{Context, Failure, Renderer, Source, Status, Stream};

/// Explain why each rule did or did not fire
#[derive(clap::Args)]
#[command(
    mut_arg("passes", |arg| arg.required(true)),
    after_help = "\
Examples:
  rewright explain -p heap2stack a.ll:12
  rewright explain -p ./mine.rules --rule fold --function main a.ll"
)]
pub struct Args {
    /// The module; with a line, only the matches that bind the instruction there
    #[arg(value_name = "FILE[:LINE]")]
    input: PathBuf,
    /// Only this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Only this stage
    #[arg(long, value_name = "NAME")]
    stage: Option<String>,
    /// Only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// How many matches of each rule to explain, and how many failures
    #[arg(long, value_name = "N", default_value_t = 3)]
    limit: usize,
    /// How many calls deep to follow the facts behind a rule that fired
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(..=1000))]
    depth: u16,
    /// Follow every call, also those that lead to no other instruction
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    passes: PassArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let (path, line) = split_file_and_line(&args.input, &context.cwd)?;
    let loaded = args.passes.load_job(path, context)?;
    let Args { rule, stage, function, limit, depth, full, .. } = args;
    let question = Question { line, function, stage, rule, limit, depth: depth.into(), in_full: full };
    let answer = context.shared.engine.explain(&loaded.job, &question);
    print_answer(answer, &loaded, context)
}

/// Prints `answer`. An `Err` is reported as a usage error.
pub(super) fn print_answer(
    answer: Result<Answer, Diagnostic>,
    loaded: &LoadedJob,
    context: &mut Context,
) -> Result<Status, Failure> {
    let sources = loaded.collect_sources();
    let answer = answer.map_err(|error| context.report_usage_error(&error, &sources))?;
    ignore_closed_pipe(write_answer(&answer, &sources, &mut context.stdout))?;
    report_capped(context, &answer.errors, &sources);
    Ok(Status::success_if(answer.errors.is_empty()))
}

fn write_answer(answer: &Answer, sources: &[Source], out: &mut Stream) -> io::Result<()> {
    let renderer = Renderer::new(sources, out.has_colour());
    for (remark, lines) in &answer.explanations {
        out.write_all(renderer.render(remark).as_bytes())?;
        lines.iter().try_for_each(|line| writeln!(out, "{}", sanitize_text(line)))?;
        if !remark.labels.is_empty() || !lines.is_empty() {
            writeln!(out)?;
        }
    }
    answer.rows.iter().try_for_each(|row| writeln!(out, "{}", sanitize_text(row)))
}

/// Parses `FILE[:LINE[:COLUMN]]` and ignores the column. If a file is named `input`, nothing is split off.
fn split_file_and_line<'p>(input: &'p Path, cwd: &Path) -> Result<(&'p Path, Option<usize>), Failure> {
    let split_number = |text: &'p str| {
        let (file, digits) = text.rsplit_once(':')?;
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        (is_number && !cwd.join(text).exists()).then_some((file, digits))
    };
    let Some(last) = input.to_str().and_then(split_number) else {
        return Ok((input, None));
    };
    let (file, digits) = split_number(last.0).unwrap_or(last);
    let line: NonZeroUsize =
        digits.parse().map_err(|_| Failure::Usage(format!("there is no line {digits} in `{file}`")))?;
    Ok((Path::new(file), Some(line.get())))
}
