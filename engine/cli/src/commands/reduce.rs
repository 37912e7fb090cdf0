//! `rewright reduce`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rewright_tools::{FuzzTarget, Tool};

use super::verify::CompareArgs;
use crate::execution::Program;
use crate::format::Format;
use crate::pipeline::PassArgs;
use crate::toolchain::external::ExternalTool;
use crate::{Context, Failure, Status, progress};

/// How often the smallest module so far is saved.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// Reduce a module on which passes fail, or whose result `verify` rejects
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright reduce -p ./mine.rules big.ll -o small.ll
  rewright reduce --tool 'opt -S -passes=instcombine' big.ll -o small.ll")]
pub struct Args {
    /// The module that reproduces the failure
    input: PathBuf,
    /// The file for the smallest module so far; binary if its name ends in `.wasm` or `.bc` [default:
    /// standard output, at the end]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Instead of passes, a command that reads a module on standard input and prints another
    #[arg(long, value_name = "COMMAND", conflicts_with = "passes")]
    tool: Option<String>,
    #[command(flatten)]
    passes: PassArgs,
    #[command(flatten)]
    compare: CompareArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    if args.passes.passes.is_empty() && args.tool.is_none() {
        return Err(Failure::Usage(
            "name the passes that fail, with `-p`, or a command, with `--tool`".to_owned(),
        ));
    }
    let external = args.tool.as_deref().map(|line| ExternalTool::new(line, context)).transpose()?;
    let tool = external.map(|external| move |text: &[u8], deadline| external.run(text, deadline));
    let loaded = args.passes.load_job(&args.input, context)?;
    let extension = Program::from_job(&loaded, context)?.module.context().dialect().extensions()[0];
    let output = args.output.as_deref();
    let format = Format::from_extension(args.output.as_deref());
    format.check_dialect(loaded.job.input, output, context)?;
    let shared = context.shared.clone();
    let path = context.cwd.join(&*loaded.name);
    let target = FuzzTarget {
        engine: &shared.engine,
        job: loaded.job,
        tool: tool.as_ref().map(|tool| tool as &Tool),
        input_name: format!("{} (reduced).{extension}", path.display()),
    };
    let save = |text: &[u8], context: &mut Context| {
        let name = format!("{} (saved).{extension}", path.display());
        format.write_module(shared.engine.input(&name, text.to_vec()), output, context)
    };

    // A stream or a pipe can be written only once.
    let is_file = output.is_some_and(|output| {
        let is_stream = output == "-" || output.starts_with("/dev");
        !is_stream && context.cwd.join(output).metadata().map_or(true, |metadata| metadata.is_file())
    });
    let bar = progress::create_spinner("reducing for {elapsed}: {pos} candidates, {msg} lines", context);
    let mut saved_length = loaded.text.len();
    let mut saved_at = Instant::now();
    let reduced =
        rewright_tools::reduce_module(&target, &loaded.text, args.compare.to_options(), &mut |best| {
            bar.inc(1);
            bar.set_message(count_lines(best).to_string());
            if is_file && best.len() != saved_length && saved_at.elapsed() > SAVE_INTERVAL {
                // A write error is reported by the final save.
                let _ = save(best, context);
                saved_length = best.len();
                saved_at = Instant::now();
            }
        });
    bar.finish_and_clear();
    let Some(reduced) = reduced else {
        let works = if tool.is_some() { "the tool works" } else { "the passes work" };
        return Err(Failure::Error(format!(
            "there is nothing to reduce: {works} on `{}`, and no run differs",
            loaded.name
        )));
    };
    save(&reduced, context)?;
    context.write_stderr(&format!(
        "reduced from {} lines to {}\n",
        count_lines(&loaded.text),
        count_lines(&reduced)
    ));
    Ok(Status::Success)
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
