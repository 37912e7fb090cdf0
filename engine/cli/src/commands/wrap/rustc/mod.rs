//! Wrapping rustc.

mod options;

use std::fs;
use std::path::Path;
use std::process::Command;

use rewright_lit::describe_io_error;
use tempfile::NamedTempFile;

pub(super) use self::options::Options;
use super::depfile::{self, Syntax};
use super::process::{Invocation, RunLog, propagate_status, run_to_completion, write_temporary_file};
use super::{Configuration, ExtensionPoint, join_flag, reject_command};
use crate::toolchain::{Tool, ToolKind};
use crate::{Context, Failure, Status};

/// Who runs rustc, and so who reads its depfile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    User,
    Cargo,
}

pub(super) fn run_rustc(
    rustc: &Tool,
    invocation: &Invocation,
    configuration: &Configuration,
    caller: Caller,
    context: &mut Context,
) -> Result<Status, Failure> {
    let (toolchain, args) = invocation.split_toolchain();
    let options = Options::expand(args, &context.cwd)?;
    let mut command = invocation.create_command(context)?;
    command.args(toolchain);
    let mut args = options.to_nonincremental_arguments();
    let mut log = None;
    if needs_plugin(&options, configuration.at)? {
        let plugin = configuration.install_plugin(rustc, context)?;
        let flags = create_plugin_flags(&mut command, rustc, &plugin, &options, context)?;
        let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        args.splice(end..end, flags);
        if !invocation.may_be_cached(rustc) {
            log = Some(RunLog::attach(&mut command)?);
        }
    }
    let response_file = add_arguments(&mut command, &args, options.has_response_file)?;
    let status = run_to_completion(command)?;
    drop(response_file);
    let has_skipped_passes = log.is_some_and(|log| !log.finish());
    if status.success() {
        if has_skipped_passes {
            return Err(Failure::Usage(format!(
                "`{}` succeeded without running the passes; do not use its output",
                invocation.program.display()
            )));
        }
        if let Some(path) = options.find_depfile(&context.cwd) {
            extend_depfile(&path, configuration, caller, context)?;
        }
    }
    Ok(propagate_status(status))
}

/// Whether the passes must run in this compile. Fails if they must and cannot.
fn needs_plugin(options: &Options, at: ExtensionPoint) -> Result<bool, Failure> {
    if !options.generates_code() {
        return Ok(false);
    }
    if options.is_enabled("no-prepopulate-passes") {
        return Err(reject_command("`-C no-prepopulate-passes` disables LLVM's pass pipeline"));
    }
    if let Some(backend) = options.find_unstable_option("codegen-backend").filter(|name| *name != "llvm") {
        return Err(reject_command(&format!("`-Z codegen-backend={backend}` does not use LLVM")));
    }
    if at != ExtensionPoint::Lto {
        return Ok(true);
    }
    // The passes run on a library's functions when it is linked into another crate.
    let mut crate_types = options.list_crate_types().peekable();
    if crate_types.peek().is_some() && crate_types.all(|kind| kind == "lib" || kind == "rlib") {
        return Ok(false);
    }
    if !options.is_enabled("lto") {
        return Err(Failure::Usage(
            "`--at lto` needs rustc's `-C lto`; with cargo, set `lto = true` in the profile".into(),
        ));
    }
    if options.is_enabled("linker-plugin-lto") {
        return Err(reject_command("`-C linker-plugin-lto` leaves link-time optimisation to the linker"));
    }
    if options.find_codegen_option("lto") == Some("thin") && !options.is_optimised() {
        return Err(reject_command("unoptimised ThinLTO has no extension point; use `lto = true`"));
    }
    Ok(true)
}

/// Returns the flags that load `plugin`. They are unstable, so if necessary this enables them in the
/// environment of `command`.
fn create_plugin_flags(
    command: &mut Command,
    rustc: &Tool,
    plugin: &Path,
    options: &Options,
    context: &Context,
) -> Result<Vec<String>, Failure> {
    if plugin.to_string_lossy().contains(char::is_whitespace) {
        return Err(Failure::Error(format!(
            "rustc cannot load `{}`, since the path has a space; set XDG_CACHE_HOME to one without",
            plugin.display()
        )));
    }
    let mut flags = vec![format!("-Zllvm-plugins={}", plugin.display())];
    let crate_name = options.find_values("--crate-name").last();
    // If the user's own `-Z` flag is not allowed, rustc must reject it as it does without `wrap`.
    if allows_unstable_flags(rustc, crate_name, context) || options.find_values("-Z").next().is_some() {
        return Ok(flags);
    }
    // Naming the crate keeps any compiler that a procedural macro starts on the stable channel.
    command.env("RUSTC_BOOTSTRAP", crate_name.unwrap_or("1"));
    flags.push("-Zallow-features=".into());
    // With unstable flags enabled, rustc also defaults to the nightly symbol mangling.
    let is_mangling_chosen = options.find_codegen_option("symbol-mangling-version").is_some()
        || options.is_enabled("instrument-coverage");
    if !is_mangling_chosen && rustc.has_legacy_mangling(context) {
        flags.extend(["-Zunstable-options".into(), "-Csymbol-mangling-version=legacy".into()]);
    }
    Ok(flags)
}

/// `RUSTC_BOOTSTRAP` is `1` for every crate, `-1` for none even on nightly, or a list of crate names.
fn allows_unstable_flags(rustc: &Tool, crate_name: Option<&str>, context: &Context) -> bool {
    let bootstrap = context.get_variable("RUSTC_BOOTSTRAP").unwrap_or_default();
    match &*bootstrap.to_string_lossy() {
        "1" => true,
        "-1" => false,
        names if names.split(',').any(|name| Some(name) == crate_name) => true,
        _ => rustc.kind == ToolKind::Rustc { is_nightly: true },
    }
}

/// Arguments that came in response files may exceed the system's limit, so they go into a new one, which
/// the caller must keep until rustc exits.
fn add_arguments(
    command: &mut Command,
    args: &[String],
    had_response_file: bool,
) -> Result<Option<NamedTempFile>, Failure> {
    if !had_response_file || args.iter().any(|arg| arg.contains(['\n', '\r'])) {
        command.args(args);
        return Ok(None);
    }
    let lines: String = args.iter().flat_map(|arg| [arg, "\n"]).collect();
    let file = write_temporary_file(lines.as_bytes())?;
    command.arg(join_flag("@", file.path()));
    Ok(Some(file))
}

fn extend_depfile(
    path: &Path,
    configuration: &Configuration,
    caller: Caller,
    context: &mut Context,
) -> Result<(), Failure> {
    let text = fs::read_to_string(context.cwd.join(path)).map_err(|error| {
        Failure::Error(format!(
            "cannot add the rule files to `{}`: {}",
            path.display(),
            describe_io_error(&error)
        ))
    })?;
    let syntax = if caller == Caller::Cargo { Syntax::Cargo } else { Syntax::Make };
    let prerequisites = depfile::choose_paths(&configuration.rule_files, syntax, context)?;
    let mut text = depfile::add_prerequisites(&text, &prerequisites, syntax);
    if caller == Caller::Cargo {
        // The wrapper's name is a digest of the configuration, so cargo rebuilds when that changes.
        let wrapper = context.get_variable("RUSTC_WRAPPER").unwrap_or_default();
        let escaped =
            wrapper.to_string_lossy().replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
        text += &format!("# env-dep:RUSTC_WRAPPER={escaped}\n");
    }
    context.write_output(Some(path), text.as_bytes())
}
