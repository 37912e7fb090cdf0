//! `rewright test`.

mod coverage;
mod mutate;
mod report;

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rewright_ir::Severity;
use rewright_lit::{Filter, Runner, Settings, Test, TestResult, Watcher};

use crate::status::ignore_closed_pipe;
use crate::{Context, Failure, InProcess, Shared, Status, interrupt};
use report::{Report, Verbosity};

/// Run lit-style tests
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright test testdata
  rewright test -v --filter 'heap2stack|dce'
  rewright test --bless tests/new.ll
  rewright test --coverage tests
  rewright test --mutate mine.rules tests
  rewright test --watch tests")]
pub struct Args {
    /// Test files, and directories to search for them [default: testdata if there is one, or else .]
    paths: Vec<PathBuf>,
    /// How many tests to run at once [default: one for each core]
    #[arg(short, long, alias = "workers", alias = "threads", value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// List every test, and show all the commands of one that fails
    #[arg(short, long)]
    verbose: bool,
    /// Show the commands and the output of every test
    #[arg(short = 'a', long)]
    show_all: bool,
    /// List only the tests with failures, warnings or changes, even with -v
    #[arg(short, long)]
    succinct: bool,
    /// Run only the tests whose path matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Filter>,
    /// Skip the tests whose path matches
    #[arg(long, value_name = "REGEX")]
    filter_out: Option<Filter>,
    /// The timeout for each test; 0 disables it
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Stop after this many tests have failed
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,
    /// Divide the tests into this many shards
    #[arg(long, value_name = "M", requires = "run_shard")]
    num_shards: Option<NonZeroUsize>,
    /// Run this shard, counting from 1
    #[arg(long, value_name = "N", requires = "num_shards")]
    run_shard: Option<NonZeroUsize>,
    /// Also write the results as xUnit XML
    #[arg(long, value_name = "FILE")]
    xunit_xml_output: Option<PathBuf>,
    /// List the tests without running them
    #[arg(long)]
    show_tests: bool,
    /// Fail the tests that cannot run on this machine
    #[arg(long)]
    no_skips: bool,
    /// Run this program, such as FileCheck-22, where a test says FileCheck
    #[arg(long, value_name = "PROGRAM")]
    filecheck: Option<String>,
    /// Keep the %t files of the tests that fail
    #[arg(long)]
    keep_temps: bool,
    /// Write the CHECK lines of failing or already blessed tests from their output, and show the diff
    #[arg(long)]
    bless: bool,
    /// Keep running, and rerun the tests that each edit affects
    #[arg(long, conflicts_with_all = ["bless", "show_tests"])]
    watch: bool,
    /// List the rules that never fired, which is a failure, and the conditions that never failed
    #[arg(long, conflicts_with_all = ["watch", "bless"])]
    coverage: bool,
    /// Report coverage for these passes, instead of all that the tests ran
    #[arg(long, value_name = "PASS", conflicts_with_all = ["watch", "bless"])]
    coverage_of: Vec<String>,
    /// Mutation testing: drop each condition of a rule file in turn, and list those that no test catches
    #[arg(long, value_name = "FILE", conflicts_with_all = ["watch", "bless", "coverage", "coverage_of", "xunit_xml_output"])]
    mutate: Option<PathBuf>,
    /// With --mutate, fail if fewer of the dropped conditions are caught
    #[arg(long, value_name = "PERCENT", default_value_t = 100, requires = "mutate", value_parser = clap::value_parser!(u8).range(..=100))]
    min_caught: u8,
}

pub fn run(mut args: Args, context: &mut Context) -> Result<Status, Failure> {
    if args.paths.is_empty() {
        args.paths.push(if context.cwd.join("testdata").is_dir() { "testdata" } else { "." }.into());
    }
    let tests = args.select_tests(&context.cwd)?;
    if args.show_tests {
        tests.iter().try_for_each(|test| writeln!(context.stdout, "{}", test.name))?;
        return Ok(Status::Success);
    }
    interrupt::register_signal_cleanup(move || rewright_lit::abort_running_tests(args.keep_temps));
    if args.mutate.is_some() || !args.coverage_of.is_empty() {
        // Passes that are named on the command line must be resolved with the search path of the tests.
        let search_path = tests.iter().find_map(|test| test.get_environment_variable("REWRIGHT_PATH"));
        if let Some(directories) = search_path {
            context.environment.insert("REWRIGHT_PATH".into(), Some(directories.into()));
        }
    }
    if let Some(file) = &args.mutate {
        return mutate::run(file, &args, &tests, context);
    } else if args.coverage || !args.coverage_of.is_empty() {
        return coverage::run(&args, &tests, context);
    }
    let runner = args.create_runner(context.shared.clone(), context);
    if args.watch {
        watch_tests(&args, &runner, tests, context)
    } else {
        run_tests(&args, &runner, &tests, context, |_, _| ())
    }
}

fn run_tests(
    args: &Args,
    runner: &Runner,
    tests: &[Test],
    context: &mut Context,
    mut observe: impl FnMut(&Test, &TestResult),
) -> Result<Status, Failure> {
    let mut report = Report::new(tests.len(), args.get_verbosity(), &mut context.stdout);
    runner.run_each(tests, |test, outcome| {
        // A test whose child process was killed by Ctrl-C must not be reported as failed.
        interrupt::block_if_terminating();
        observe(test, &outcome);
        report.add_result(test, outcome);
        let reached_limit = args.max_failures.is_some_and(|limit| report.failure_count() >= limit.get());
        if reached_limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let status = Status::success_if(report.failure_count() == 0);
    let (results, printed) = report.finish();
    context.files_read.extend(results.iter().flat_map(|(_, outcome)| outcome.files_read.iter().cloned()));
    if let Some(path) = &args.xunit_xml_output {
        context.write_output(Some(path), rewright_lit::format_xunit(&results).as_bytes())?;
    }
    ignore_closed_pipe(printed)?;
    Ok(status)
}

/// Reruns the affected tests after each edit, until standard output is closed or the process is interrupted.
fn watch_tests(
    args: &Args,
    runner: &Runner,
    mut tests: Vec<Test>,
    context: &mut Context,
) -> Result<Status, Failure> {
    let roots: Vec<_> = args.paths.iter().map(|path| context.cwd.join(path)).collect();
    let mut watcher = Watcher::new(&roots).map_err(Failure::Error)?;
    loop {
        let affected = watcher.select_affected(tests);
        if !affected.is_empty() {
            run_tests(args, runner, &affected, context, |test, outcome| {
                watcher.record_inputs(test, outcome)
            })?;
            context.files_read.clear();
            context.shared.engine.retain_files(Path::exists);
            writeln!(context.stdout, "Watching for changes.\n")?;
            context.stdout.flush()?;
        }
        watcher.wait_for_change();
        tests = match args.select_tests(&context.cwd) {
            Err(Failure::Usage(message)) => {
                context.print_message(Severity::Error, &message);
                Vec::new()
            }
            selected => selected?,
        };
    }
}

impl Args {
    fn select_tests(&self, cwd: &Path) -> Result<Vec<Test>, Failure> {
        let mut tests = rewright_lit::discover_tests(&self.paths, cwd).map_err(Failure::Usage)?;
        let discovered_count = tests.len();
        tests.retain(|test| self.filter.as_ref().is_none_or(|filter| filter.matches(&test.name)));
        tests.retain(|test| self.filter_out.as_ref().is_none_or(|filter| !filter.matches(&test.name)));
        if tests.is_empty() {
            let paths: Vec<_> = self.paths.iter().map(|path| path.to_string_lossy()).collect();
            return Err(Failure::Usage(match discovered_count {
                0 => format!("there are no tests in `{}`", paths.join("`, `")),
                _ => format!("the filter leaves none of the {discovered_count} tests"),
            }));
        }
        let shard = self.run_shard.map_or(1, NonZeroUsize::get);
        let shard_count = self.num_shards.map_or(1, NonZeroUsize::get);
        if shard > shard_count {
            return Err(Failure::Usage(format!("there is no shard {shard} among {shard_count}")));
        }
        Ok(tests.into_iter().skip(shard - 1).step_by(shard_count).collect())
    }

    fn create_runner(&self, shared: Arc<Shared>, context: &Context) -> Runner {
        let executable = context.get_executable().unwrap_or_default();
        // Each test runs in its own directory.
        let resolve_program = |program: &String| {
            if program.contains('/') {
                context.cwd.join(program).display().to_string()
            } else {
                program.clone()
            }
        };
        let settings = Settings {
            jobs: self.jobs,
            timeout: self.timeout.filter(|limit| !limit.is_zero()),
            filecheck: self.filecheck.as_ref().map(resolve_program),
            forbids_skips: self.no_skips,
            warns_of_no_change: true,
            blesses: self.bless,
            keeps_scratch: self.keep_temps,
        };
        Runner { host: Arc::new(InProcess { shared, executable }), settings }
    }

    fn get_verbosity(&self) -> Verbosity {
        Verbosity {
            lists_all: (self.verbose && !self.succinct) || self.show_all,
            shows_failed_commands: self.verbose,
            shows_all_commands: self.show_all,
        }
    }
}

/// Returns the first line of `text`, followed by ` ...` if there are more.
fn abbreviate_condition(text: &str) -> String {
    let first = text.lines().next().unwrap_or_default();
    crate::render::sanitize_text(first) + if first.len() < text.len() { " ..." } else { "" }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}
