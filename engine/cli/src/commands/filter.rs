//! `rewright filter`, which the LLVM plugin runs on each module.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use rewright_base::Severity;
use rewright_driver::Pass;
use rewright_ir::Sym;
use rewright_lit::describe_io_error;

use super::opt::statistics;
use super::verify::{self, VerifyArgs};
use crate::forwarded::Forwarded;
use crate::pipeline::{LoadedJob, PassArgs};
use crate::toolchain::compute_digest;
use crate::{Context, Failure, Status, Stream};

/// If this variable names a file, the name of each module that the passes ran on is appended to it.
pub const RUN_LOG_VARIABLE: &str = "REWRIGHT_RUN_LOG";

/// Run passes on the LLVM module on standard input, and print it only if it changes
#[derive(clap::Args)]
pub struct Args {
    /// The source file that the module was compiled from
    #[arg(long, value_name = "NAME")]
    module: String,
    /// Fail unless the texts of the rule files have this digest
    #[arg(long, value_name = "DIGEST")]
    rules_digest: Option<String>,
    /// The value of REWRIGHT_PATH
    #[arg(long, value_name = "DIRECTORIES")]
    search_path: Option<String>,
    #[command(flatten)]
    work: WorkArgs,
}

/// The options that apply to each module of a build.
#[derive(clap::Args)]
#[command(mut_arg("passes", |arg| arg.required(true)))]
#[command(mut_arg("threads", |arg| arg.default_value("1").help("Threads for each module [default: 1]")))]
pub struct WorkArgs {
    /// Print how often each rule fired in each module
    #[arg(long)]
    stats: bool,
    /// Print the remarks of rules
    #[arg(long)]
    remarks: bool,
    /// Run each module that changes before and after, and fail if a run differs
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    pub passes: PassArgs,
    #[command(flatten, next_help_heading = "With --verify")]
    verify_options: Forwarded<VerifyArgs>,
}

impl WorkArgs {
    /// Returns these options as arguments that do not depend on the working directory.
    pub fn to_arguments(&self, context: &Context) -> Result<Vec<String>, Failure> {
        let mut arguments = self.passes.to_arguments(&context.cwd);
        let switches = [("--stats", self.stats), ("--remarks", self.remarks), ("--verify", self.verify)];
        arguments
            .extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(switch, _)| switch.to_owned()));
        if let Some(option) = self.verify_options.arguments.first()
            && !self.verify
        {
            return Err(Failure::Usage(format!("`{option}` needs `--verify`")));
        }
        for argument in &self.verify_options.arguments {
            if argument.starts_with("--solver=")
                && let Some(solver) = self.verify_options.parsed.solver.find_solver(context)?
            {
                arguments.push(format!("--solver={}", solver.program.display()));
            } else {
                arguments.push(argument.clone());
            }
        }
        Ok(arguments)
    }
}

/// A digest of the texts of all sources of `passes`, independent of the paths that name them.
pub fn hash_rule_texts(passes: &[Pass]) -> String {
    compute_digest(passes.iter().flat_map(Pass::sources).map(|(_, text)| text).collect::<BTreeSet<_>>())
}

pub fn run(
    Args { module, rules_digest, search_path, work }: Args,
    context: &mut Context,
) -> Result<Status, Failure> {
    if search_path.is_some() {
        context.environment.insert("REWRIGHT_PATH".into(), search_path);
    }
    let passes = work.passes.load_passes(context)?;
    // A compiler cache would store the result under the key of the old texts.
    if rules_digest.is_some_and(|expected| expected != hash_rule_texts(&passes)) {
        return Err(Failure::Error("a rule file changed during the compile; compile again".into()));
    }
    let mut input = context.read_input("-")?;
    input.name = format!("<IR of {module}>").into();
    let loaded = work.passes.create_job(passes, input, context)?;
    let output = context.shared.engine.run(&loaded.job);
    loaded.report_output(&output, work.remarks, context);
    if work.stats {
        // A single write keeps the table together, since other compiles write to the same stream.
        let mut table = format!("{module}:\n").into_bytes();
        statistics::write_fire_counts(&loaded.job, &output, &mut table)?;
        context.write_stderr_with(|out| out.write_all(&table));
    }
    let changed = output.to_vec().filter(|result| *result != loaded.text);
    if work.verify && (changed.is_some() || !output.is_ok()) {
        verify_module(&module, &loaded, &work, output.is_ok(), context)?;
    }
    if let Some(path) = context.get_variable(RUN_LOG_VARIABLE) {
        // `wrap` reports a missing entry.
        let _ = fs::File::options().append(true).open(path).and_then(|mut log| writeln!(log, "{module}"));
    }
    context.write_output(None, &changed.unwrap_or_default())?;
    Ok(Status::success_if(output.is_ok()))
}

/// Runs `verify` on a copy of the module. If that fails, or the passes have no result, keeps the copy and
/// returns an error with the command that reproduces the failure.
fn verify_module(
    module: &str,
    loaded: &LoadedJob,
    work: &WorkArgs,
    has_result: bool,
    context: &mut Context,
) -> Result<(), Failure> {
    let mut options = work.verify_options.parsed.to_options(context)?;
    // In a build, each function that `--function` names is defined in only some of the modules.
    let has_function_filter = !options.functions.is_empty();
    if let Ok(before) = context.shared.engine.module(loaded.job.input) {
        options.functions.retain(|name| {
            before.symbol(Sym::new(name.trim_start_matches('@'))).is_some_and(|symbol| symbol.defined)
        });
    }
    if has_result && has_function_filter && options.functions.is_empty() {
        let message = format!("`{module}` is not verified: it defines no function that `--function` names");
        context.print_message(Severity::Warning, &message);
        return Ok(());
    }

    let unwritable =
        |error| Failure::Error(format!("cannot write a temporary file: {}", describe_io_error(&error)));
    let directory = tempfile::Builder::new().prefix("rewright-").tempdir().map_err(unwritable)?;
    let file_name = Path::new(module).file_name().unwrap_or("module".as_ref());
    let input = directory.path().join(file_name).with_added_extension("ll");
    fs::write(&input, &loaded.text).map_err(unwritable)?;
    let mut words = vec!["verify".to_owned()];
    words.extend(work.passes.to_arguments(&context.cwd));
    words.extend(
        work.verify_options.arguments.iter().filter(|word| !word.starts_with("--function=")).cloned(),
    );
    words.extend(options.functions.iter().map(|name| format!("--function={name}")));
    words.push(input.display().to_string());

    if has_result {
        let must_prove = work.verify_options.parsed.solver.prove;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let mut inner = Context::new(
            context.cwd.clone(),
            io::empty(),
            Stream::new(&mut stdout),
            Stream::new(&mut stderr),
        );
        inner.shared = context.shared.clone();
        inner.environment = context.environment.clone();
        let outcome = verify::verify_passes(&input, &work.passes, options, must_prove, &mut inner)
            .map_err(|failure| failure.report(&mut inner));
        drop(inner);
        match outcome {
            Ok(outcome) if outcome.status == Status::Success || outcome.is_inconclusive() && !must_prove => {
                for gap in &outcome.unchecked_changes {
                    context.print_message(
                        Severity::Warning,
                        &format!("`{module}` could not be fully verified: {gap}"),
                    );
                }
                return Ok(());
            }
            _ => context.write_stderr_with(|out| out.write_all(&[stdout, stderr].concat())),
        }
    }
    let _kept = directory.keep();
    let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    Err(Failure::Error(format!("`{module}` fails verification; to reproduce:\n  rewright {command}")))
}
