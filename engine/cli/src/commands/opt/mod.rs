//! `rewright opt`.

pub(super) mod statistics;

use std::io::Write;
use std::path::{Path, PathBuf};

use rewright_driver::{Job, OutputOptions};
use rewright_ir::{Diagnostic, Severity};

use crate::format::Format;
use crate::pipeline::{LoadedJob, PassArgs};
use crate::{Context, Failure, Status};

/// Run passes on LLVM IR, Machine IR or WebAssembly
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clang -O1 -S -emit-llvm a.c -o - | rewright opt -p heap2stack | llc
  rewright opt -p mem2reg,constfold,cse,licm,dce a.ll -o b.ll
  rewright opt -p ./mine.rules -D max_size=64 --diff a.ll
  rewright opt -p wasm-finally a.wat -o a.wasm")]
pub struct Args {
    /// The module to read [default: standard input]
    input: Option<PathBuf>,
    /// The output file, written atomically; binary if its name ends in `.wasm` or `.bc`
    /// [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    passes: PassArgs,
    /// Write LLVM bitcode, whatever the name of the output
    #[arg(long)]
    bitcode: bool,
    /// Print a unified diff of the input and the result on standard output, instead of the result
    #[arg(long)]
    diff: bool,
    /// Print how often each rule fired
    #[arg(long)]
    stats: bool,
    /// Print the remarks of rules
    #[arg(long)]
    remarks: bool,
    /// Print the module on standard error after a stage, a pass, or `all` stages
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print the time spent in each pass, rule and relation
    #[arg(long)]
    time_passes: bool,
    /// Commit only the first N matches, counted function by function
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// In Machine IR, comment on where each branch, rethrow and delegate goes
    #[arg(long)]
    annotate: bool,
    /// Repair Machine IR so that `llc -start-after` can read it
    #[arg(long)]
    for_llc: bool,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    let mut loaded = args.passes.load_job(args.input.as_deref().unwrap_or(Path::new("-")), context)?;
    let format = if args.bitcode { Format::Bitcode } else { Format::from_extension(args.output.as_deref()) };
    format.check_dialect(loaded.job.input, args.output.as_deref(), context)?;
    let binary = format == Format::Wasm;
    loaded.job.output = OutputOptions { binary, annotate: args.annotate, for_llc: args.for_llc };
    loaded.job.fuel = args.fuel;
    loaded.job.timed = args.time_passes;
    check_stage_names(&args.print_after, &loaded.job)
        .map_err(|error| context.report_usage_error(&error, &[]))?;
    print_after(&args.print_after, &loaded.job, context);

    let output = context.shared.engine.run(&loaded.job);
    loaded.report_output(&output, args.remarks, context);
    if args.stats {
        context.write_stderr_with(|out| statistics::write_fire_counts(&loaded.job, &output, out));
    }
    if args.time_passes {
        context.write_stderr_with(|out| statistics::write_timings(&loaded.job, &output, out));
    }
    if !output.is_ok() {
        return Ok(Status::Finding);
    }
    if args.output.is_some() || !args.diff {
        format.write_result(&output, args.output.as_deref(), context)?;
    }
    if args.diff {
        print_diff(&loaded, context)?;
    }
    Ok(Status::Success)
}

fn print_diff(loaded: &LoadedJob, context: &mut Context) -> Result<(), Failure> {
    let mut job = loaded.job.clone();
    job.output.binary = false;
    let after = context.shared.engine.run(&job).to_vec().unwrap_or_default();
    let before = String::from_utf8_lossy(&loaded.text);
    let after = String::from_utf8_lossy(&after);
    let mut config = similar::TextDiff::configure();
    // After the timeout the diff is still correct, but not minimal.
    let diff = config.timeout(std::time::Duration::from_secs(5)).diff_lines(&before, &after);
    Ok(write!(context.stdout, "{}", diff.unified_diff().header(&loaded.name, &loaded.name))?)
}

fn check_stage_names(requested: &[String], job: &Job) -> Result<(), Diagnostic> {
    let stages = job.all_stages().map(|(_, stage)| stage.name.as_str());
    let valid_names: Vec<&str> =
        stages.chain(job.passes.iter().map(|pass| pass.name())).chain(["all"]).collect();
    let Some(unknown) = requested.iter().find(|name| !valid_names.contains(&name.as_str())) else {
        return Ok(());
    };
    let error = Diagnostic::new(Severity::Error, format!("there is no stage `{unknown}` in these passes"));
    Err(error
        .help(format!("there is {}", valid_names.join(", ")))
        .did_you_mean(unknown, valid_names.iter().copied()))
}

fn print_after(requested: &[String], job: &Job, context: &mut Context) {
    let stages: Vec<_> = job.all_stages().collect();
    for (stage_index, &(pass_index, stage)) in stages.iter().enumerate() {
        let pass = job.passes[pass_index].name();
        let ends_pass = stages.get(stage_index + 1).is_none_or(|&(next, _)| next != pass_index);
        if !requested.iter().any(|name| name == "all" || *name == stage.name || name == pass && ends_pass) {
            continue;
        }
        let mut partial = job.clone();
        partial.stages = Some(stage_index + 1);
        partial.output = OutputOptions::default();
        let output = context.shared.engine.run(&partial);
        if output.is_ok() {
            context.write_stderr(&format!("*** after {pass}, stage {} ***\n", stage.name));
            context.write_stderr_with(|out| output.write_to(out));
        }
    }
}
