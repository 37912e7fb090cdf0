//! Wrapping clang, whether it compiles, links or only answers a query.
//!
//! The added flags go before the user's, where no `--`, `/link` or response file can turn them into inputs.
//! The driver's [jobs] then show whether the passes would run.

mod jobs;
mod lto;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus};

use rewright_lit::describe_io_error;
use tempfile::NamedTempFile;

use self::jobs::{Job, JobKind, query_jobs};
use super::depfile::{self, Syntax};
use super::process::{
    Invocation, propagate_status, replace_process, run_to_completion, write_temporary_file,
};
use super::{Configuration, ExtensionPoint, join_flag, reject_command};
use crate::toolchain::Tool;
use crate::{Context, Failure, Status};

pub(super) fn run_clang(
    clang: &Tool,
    invocation: &Invocation,
    configuration: &Configuration,
    context: &Context,
) -> Result<Status, Failure> {
    let plugin = configuration.install_plugin(clang, context)?;
    let plugin_flag = join_flag("-fpass-plugin=", &plugin);
    let mut command = invocation.create_command(context)?;
    if invocation.args.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"-cc1")) {
        command.args(add_frontend_flags(clang, invocation.args, plugin_flag, configuration, context)?);
        return replace_process(command);
    }

    let (user_args, response_files) = copy_piped_response_files(invocation.args, &context.cwd)?;
    let is_lto = configuration.at == ExtensionPoint::Lto;
    let (mut args, jobs) = if is_lto {
        let args = insert_flags(&user_args, 0, &lto::DEFAULT_FLAGS.map(OsString::from));
        let jobs = query_jobs(clang, &args, context)?;
        (args, jobs)
    } else {
        add_plugin_flag(clang, &user_args, &plugin_flag, context)?
    };
    let status = match jobs {
        None => {
            command.args(args);
            report_driver_error(command)?
        }
        Some(mut jobs) => {
            reject_unsupported_jobs(&jobs)?;
            if is_lto {
                (args, jobs) = lto::override_flags(clang, args, jobs, &plugin, context)?;
            } else {
                check_code_generation(&jobs, &plugin_flag)?;
            }
            let entries = create_depfile_flags(&jobs, configuration, context)?;
            let entries: Vec<_> = entries.into_iter().flat_map(|entry| ["-Xclang".into(), entry]).collect();
            command.args(insert_flags(&args, 0, &entries));
            match jobs.iter().rfind(|job| is_lto && job.classify() == JobKind::Link) {
                Some(link) => lto::run_link(command, link, context)?,
                None if response_files.is_empty() => return replace_process(command),
                None => run_to_completion(command)?,
            }
        }
    };
    drop(response_files);
    Ok(propagate_status(status))
}

/// Returns `user_args` with `plugin_flag`, and their jobs. sccache caches a compile only if the flag is given
/// to the driver, but some driver modes, such as `cl`, pass it on only after `-Xclang`.
fn add_plugin_flag(
    clang: &Tool,
    user_args: &[OsString],
    plugin_flag: &OsString,
    context: &Context,
) -> Result<(Vec<OsString>, Option<Vec<Job>>), Failure> {
    let args = insert_flags(user_args, 0, std::slice::from_ref(plugin_flag));
    let jobs = query_jobs(clang, &args, context)?;
    if jobs.iter().flatten().any(|job| job.has_argument(plugin_flag)) {
        return Ok((args, jobs));
    }
    let args = insert_flags(user_args, 0, &["-Xclang".into(), plugin_flag.clone()]);
    let jobs = query_jobs(clang, &args, context)?;
    Ok((args, jobs))
}

/// Returns the arguments for a direct call of `clang -cc1` or `clang -cc1as`, which bypasses the driver.
fn add_frontend_flags(
    clang: &Tool,
    args: &[OsString],
    plugin_flag: OsString,
    configuration: &Configuration,
    context: &Context,
) -> Result<Vec<OsString>, Failure> {
    let mut args = args.to_vec();
    if args[0] != "-cc1" {
        return Ok(args);
    }
    if configuration.at == ExtensionPoint::Lto {
        return Err(reject_command("`--at lto` needs the clang driver, and `-cc1` bypasses it"));
    }
    if args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"@")) {
        return Err(Failure::Usage("`wrap` cannot check a response file that follows `-cc1`".into()));
    }
    args.insert(1, plugin_flag.clone());
    let jobs = [Job::new(&clang.path, &args)];
    reject_unsupported_jobs(&jobs)?;
    check_code_generation(&jobs, &plugin_flag)?;
    args.splice(1..1, create_depfile_flags(&jobs, configuration, context)?);
    Ok(args)
}

/// Inserts `flags` at `index`, in such a way that clang does not warn about those that no job uses.
fn insert_flags(args: &[OsString], index: usize, flags: &[OsString]) -> Vec<OsString> {
    if flags.is_empty() {
        return args.to_vec();
    }
    let [start, end] = ["--start-no-unused-arguments", "--end-no-unused-arguments"].map(|flag| [flag.into()]);
    [&args[..index], &start, flags, &end, &args[index..]].concat()
}

/// The driver runs more than once, so each `@FILE` that is a pipe is replaced by a temporary copy.
fn copy_piped_response_files(
    args: &[OsString],
    cwd: &Path,
) -> Result<(Vec<OsString>, Vec<NamedTempFile>), Failure> {
    let mut args = args.to_vec();
    let mut copies = Vec::new();
    for arg in &mut args {
        let Some(path) = arg.to_str().and_then(|arg| arg.strip_prefix('@')).map(|name| cwd.join(name)) else {
            continue;
        };
        if path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            let contents = fs::read(&path).map_err(|error| {
                Failure::Error(format!("cannot read `{}`: {}", path.display(), describe_io_error(&error)))
            })?;
            let copy = write_temporary_file(&contents)?;
            *arg = join_flag("@", copy.path());
            copies.push(copy);
        }
    }
    Ok((args, copies))
}

/// Runs a command that the driver has rejected under `-###`, so that the user gets clang's own diagnostics.
fn report_driver_error(command: Command) -> Result<ExitStatus, Failure> {
    let status = run_to_completion(command)?;
    if status.success() {
        return Err(Failure::Error(
            "cannot tell whether the passes ran, because the compiler fails when given `-###`".into(),
        ));
    }
    Ok(status)
}

fn reject_unsupported_jobs(jobs: &[Job]) -> Result<(), Failure> {
    for job in jobs {
        match job.classify() {
            JobKind::ExternalCompiler => {
                return Err(reject_command(&format!("clang delegates this compile to `{}`", job.program())));
            }
            JobKind::CodeGeneration if job.find_joined_value(&["-fthinlto-index="]).is_some() => {
                return Err(reject_command(
                    "`-fthinlto-index` runs only the back end of distributed ThinLTO",
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks that the passes run on the code of every job. `-save-temps`, `-fembed-bitcode` and offloading
/// split a compile into a producer and a consumer of bitcode, of which only one runs the pipeline.
fn check_code_generation(jobs: &[Job], plugin_flag: &OsString) -> Result<(), Failure> {
    let generators: Vec<&Job> = jobs.iter().filter(|job| job.classify() == JobKind::CodeGeneration).collect();
    let runs_passes =
        |job: &Job| job.has_argument(plugin_flag) && job.find_pipeline_disabling_flag().is_none();
    for job in generators.iter().filter(|job| !runs_passes(job)) {
        let mut neighbours =
            generators.iter().filter(|other| other.consumes_output_of(job) || job.consumes_output_of(other));
        if !neighbours.any(|other| runs_passes(other)) {
            return Err(reject_command(&match job.find_pipeline_disabling_flag() {
                Some(flag) => format!("`{flag}` disables LLVM's pass pipeline"),
                None => "`-fpass-plugin` does not reach `clang -cc1`".into(),
            }));
        }
    }
    Ok(())
}

/// Returns the `-cc1` flags that list the rule files in the depfile, if any job writes one.
fn create_depfile_flags(
    jobs: &[Job],
    configuration: &Configuration,
    context: &Context,
) -> Result<Vec<OsString>, Failure> {
    if !jobs.iter().any(|job| job.has_argument("-dependency-file")) {
        return Ok(Vec::new());
    }
    let paths = depfile::choose_paths(&configuration.rule_files, Syntax::Make, context)?;
    Ok(paths.iter().map(|path| join_flag("-fdepfile-entry=", path.as_ref())).collect())
}
