//! `rewright fuzz`.

mod report;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rewright_driver::Engine;
use rewright_ir::Bytes;
use rewright_tools::fuzz::{self, Options};
use rewright_tools::{FuzzTarget, Tool};

use crate::execution::Program;
use crate::pipeline::{PassArgs, split_pass_names};
use crate::test_hooks::TIGHT_LIMITS;
use crate::toolchain::external::ExternalTool;
use crate::{Context, Failure, Input, Status, progress};

const DEFAULT_SECONDS: u32 = 10;
const MAX_THREADS: usize = 64;

/// Generated functions are small, so lower limits detect non-terminating rules sooner.
static LIMITS: LazyLock<[(&str, String); 3]> = LazyLock::new(|| {
    [
        ("max-facts", TIGHT_LIMITS.facts),
        ("max-rounds", TIGHT_LIMITS.rounds),
        ("max-growth", TIGHT_LIMITS.growth),
    ]
    .map(|(flag, limit)| (flag, limit.to_string()))
});

/// The file name of every generated module.
const INPUT_NAME: &str = "fuzzed.ll";
/// A module that every tool must accept.
const EMPTY_FUNCTION_MODULE: &str = "define void @f() {\n  ret void\n}\n";

/// Fuzz passes with generated LLVM functions, and write the first failure as a reduced test
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright fuzz -p ./mine.rules -o bug.ll
  rewright fuzz -p ./mine.rules tests/*.ll --seconds 600
  rewright fuzz --tool 'opt -S -passes=gvn' tests/*.ll

Exit status: 0 if no failure is found, 1 if one is, 3 if no rule fired or no change could be checked.")]
#[command(mut_args(|arg| match LIMITS.iter().find(|(flag, _)| arg.get_long() == Some(flag)) {
    Some((_, limit)) => arg.default_value(limit.as_str()),
    None => arg,
}))]
pub struct Args {
    /// Modules to mutate, in addition to the generated functions
    seeds: Vec<PathBuf>,
    /// Where to write the test [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Instead of passes, a command that reads a module on standard input and prints another
    #[arg(long, value_name = "COMMAND", conflicts_with = "passes")]
    tool: Option<String>,
    /// Stop after about this many functions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// Stop after this many seconds [default: 10, unless `--runs` is given]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// The seed of the generated functions
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    passes: PassArgs,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    if args.passes.passes.is_empty() && args.tool.is_none() {
        return Err(Failure::Usage(
            "name the passes to fuzz, with `-p`, or a command, with `--tool`".to_owned(),
        ));
    }
    let external = args.tool.as_deref().map(|line| load_checked_tool(line, context)).transpose()?;
    let tool = external.map(|external| move |text: &[u8], deadline| external.run(text, deadline));
    let passes = args.passes.load_passes(context)?;
    for pass in &passes {
        require_llvm(pass.name(), pass.checked().program.dialect.map_or("llvm", |dialect| dialect.name()))?;
    }
    let sources = passes.iter().flat_map(|pass| pass.sources().map(|(name, _)| Path::new(name)));
    check_output_is_not_input(
        args.output.as_deref(),
        sources.chain(args.seeds.iter().map(PathBuf::as_path)),
        context,
    )?;
    let empty_module = Input { name: "<fuzzed>.ll".into(), bytes: EMPTY_FUNCTION_MODULE.into() };
    let base_job = args.passes.create_job(passes, empty_module, context)?.job;
    let seeds = args.seeds.iter().map(|path| {
        let Program { name, module } = Program::load(path, context)?;
        require_llvm(&name, module.context().dialect().name()).map(|()| module.text().clone())
    });
    let seeds = seeds.collect::<Result<Vec<Bytes>, Failure>>()?;

    // Setting an input blocks all queries of its engine, so each thread has its own engine.
    let threads = match args.passes.threads {
        0 => std::thread::available_parallelism().map_or(1, Into::into),
        threads => threads,
    };
    let engines: Vec<Engine> = (0..threads.min(MAX_THREADS)).map(|_| Engine::default()).collect();
    let mut targets = Vec::new();
    for engine in &engines {
        let mut job = base_job.clone();
        job.input = engine.input(INPUT_NAME, EMPTY_FUNCTION_MODULE);
        job.threads = 1;
        job.passes.clear();
        for name in &split_pass_names(&args.passes.passes, &context.cwd) {
            job.passes
                .push(engine.pass(name, context).map_err(|error| context.report_usage_error(&error, &[]))?);
        }
        targets.push(FuzzTarget {
            engine,
            job,
            tool: tool.as_ref().map(|tool| tool as &Tool),
            input_name: INPUT_NAME.into(),
        });
    }

    let start = Instant::now();
    let seconds = args.seconds.or(args.runs.is_none().then_some(DEFAULT_SECONDS));
    let deadline = seconds.map(|seconds| start + Duration::from_secs(seconds.into()));
    let options = Options { seed: args.seed, functions: args.runs, deadline, seeds: &seeds };
    let bar = progress::create_spinner("fuzzing for {elapsed}: {human_pos} functions{msg}", context);
    let search = fuzz::find_failure(&targets, &options, &|functions| bar.inc(functions));
    let elapsed = start.elapsed();
    bar.set_message(", reducing a failure");
    let reproducer =
        search.failing_module.as_ref().map(|failing| fuzz::create_reproducer(&targets[0], failing));
    bar.finish_and_clear();
    match reproducer {
        None => report::report_no_failure(&search, elapsed, tool.is_some(), context),
        Some(Some(reproducer)) => report::report_failure(&reproducer, &search, &targets[0], &args, context),
        Some(None) => {
            context
                .write_output(args.output.as_deref(), search.failing_module.as_deref().unwrap_or_default())?;
            Err(Failure::Error("the failure on this module did not reproduce".to_owned()))
        }
    }
}

/// Fails if `output` is one of `inputs`, the rule files and seeds, which the test would overwrite.
fn check_output_is_not_input<'a>(
    output: Option<&Path>,
    mut inputs: impl Iterator<Item = &'a Path>,
    context: &Context,
) -> Result<(), Failure> {
    let canonicalize = |path: &Path| context.cwd.join(path).canonicalize().ok();
    match output
        .and_then(canonicalize)
        .and_then(|output| inputs.find(|input| canonicalize(input).as_ref() == Some(&output)))
    {
        Some(input) => Err(Failure::Usage(format!("`-o` would overwrite the input `{}`", input.display()))),
        None => Ok(()),
    }
}

/// Parses the command `line` and runs it on an empty function. A failure there is a usage error, not a
/// finding.
fn load_checked_tool(line: &str, context: &Context) -> Result<ExternalTool, Failure> {
    let tool = ExternalTool::new(line, context)?;
    match tool.run(EMPTY_FUNCTION_MODULE.as_bytes(), None) {
        Ok(result) if result.is_empty() || rewright_ir::llvm::is_bitcode(&result) => Err(Failure::Usage(
            format!("`{line}` must print its result as text on standard output, as `opt -S` does"),
        )),
        Ok(_) => Ok(tool),
        Err(reason) => Err(Failure::Usage(format!("even on an empty function, {reason}"))),
    }
}

fn require_llvm(name: &str, dialect: &str) -> Result<(), Failure> {
    match dialect {
        "llvm" => Ok(()),
        _ => Err(Failure::Usage(format!(
            "`fuzz` works on `llvm` only, and the dialect of `{name}` is `{dialect}`"
        ))),
    }
}
