//! `--at lto` for clang: every compile must write bitcode, and the link must run the passes on it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus};

use super::insert_flags;
use super::jobs::{Job, JobKind, query_jobs};
use crate::commands::wrap::process::{RunLog, run_to_completion};
use crate::commands::wrap::{join_flag, reject_command};
use crate::toolchain::Tool;
use crate::{Context, Failure};

/// They precede the user's flags, which may choose ThinLTO or another path to lld.
pub(super) const DEFAULT_FLAGS: [&str; 2] = ["-flto", "-fuse-ld=lld"];

/// The `-cc1` flags of code that never reaches the host's link-time optimisation.
const DEVICE_FLAGS: [&str; 3] = ["-fcuda-is-device", "-fopenmp-is-target-device", "-fsycl-is-device"];

/// Adds the flags that must take precedence over the user's. Returns the new arguments and their jobs.
pub(super) fn override_flags(
    clang: &Tool,
    args: Vec<OsString>,
    jobs: Vec<Job>,
    plugin: &Path,
    context: &Context,
) -> Result<(Vec<OsString>, Vec<Job>), Failure> {
    for job in jobs.iter().filter(|job| job.classify() == JobKind::CodeGeneration) {
        if let Some(flag) = DEVICE_FLAGS.iter().find(|flag| job.has_argument(flag)) {
            return Err(reject_command(&format!("`--at lto` does not reach code compiled with `{flag}`")));
        }
    }
    let flags = list_missing_flags(&jobs, plugin);
    if flags.is_empty() {
        return Ok((args, jobs));
    }
    // The options end at `--`, which may also be inside a response file. The driver tells which index works.
    let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let response_files = (0..end).rev().filter(|&index| args[index].as_encoded_bytes().starts_with(b"@"));
    for index in [end].into_iter().chain(response_files) {
        let args = insert_flags(&args, index, &flags);
        if let Some(jobs) = query_jobs(clang, &args, context)?
            && list_missing_flags(&jobs, plugin).is_empty()
        {
            return Ok((args, jobs));
        }
    }
    let flags = flags.join(" ".as_ref());
    Err(reject_command(&format!(
        "`--at lto` needs `{}`, which has no effect in this command",
        flags.display()
    )))
}

/// Returns the driver flags without which `jobs` would skip the passes.
fn list_missing_flags(jobs: &[Job], plugin: &Path) -> Vec<OsString> {
    let mut flags: Vec<OsString> = Vec::new();
    let mut generators = jobs.iter().filter(|job| job.classify() == JobKind::CodeGeneration);
    if generators.clone().any(|job| job.find_joined_value(&["-flto="]).is_none()) {
        flags.push("-flto".into());
    }
    // A linker may use the machine code of a fat object and ignore its bitcode.
    if generators.any(|job| job.has_argument("-ffat-lto-objects")) {
        flags.push("-fno-fat-lto-objects".into());
    }
    let Some(link) = jobs.iter().rfind(|job| job.classify() == JobKind::Link) else { return flags };
    let plugin_flag = join_flag("--load-pass-plugin=", plugin);
    if !link.has_argument(&plugin_flag) {
        flags.extend(["-Xlinker".into(), plugin_flag]);
    }
    // ThinLTO has no extension point at level 0. What was compiled with `-O0` stays unoptimised.
    if link.find_joined_value(&["-plugin-opt=O", "--plugin-opt=O", "--lto-O"]) == Some("0") {
        flags.push("-Wl,--lto-O1".into());
    }
    // The keys of ThinLTO's cache do not include plugins.
    if link.find_joined_value(&["--thinlto-cache-dir", "-thinlto-cache-dir"]) != Some("=") {
        flags.push("-Wl,--thinlto-cache-dir=".into());
    }
    flags
}

/// Runs `command`, whose last job is `link`. If that writes its output without running the passes, which
/// depends on the contents of its inputs, deletes the output and fails.
pub(super) fn run_link(mut command: Command, link: &Job, context: &Context) -> Result<ExitStatus, Failure> {
    let output = context.cwd.join(link.find_output().unwrap_or("a.out"));
    let read_timestamp = || output.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok();
    let previous_timestamp = read_timestamp();
    let log = RunLog::attach(&mut command)?;
    let status = run_to_completion(command)?;
    if !log.finish() && status.success() && read_timestamp() != previous_timestamp {
        // The error below is the one to report, even if this fails.
        let _ = fs::remove_file(&output);
        return Err(reject_command("the link has no bitcode input, or replaces the LTO pipeline"));
    }
    Ok(status)
}
