//! Wrapping cargo, which is given a script as its `RUSTC_WRAPPER`.
//!
//! Unlike `RUSTFLAGS`, that leaves the flags in the user's configuration alone. But cargo does not rebuild
//! when its wrapper changes, so the wrapper has to tell it when to. The user's own wrappers run inside the
//! script, where they see the flags that it adds.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use clap::ValueEnum;
use rewright_base::Severity;
use rewright_lit::describe_io_error;

use super::Configuration;
use super::process::{Invocation, describe_spawn_error, propagate_status, replace_process};
use super::rustc::{self, Caller, Options};
use crate::toolchain::{compute_digest, create_cache_entry, get_cache_directory, identify_executable};
use crate::{Context, Failure, Status};

/// Which crates go through the passes. Build scripts and procedural macros never do.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Crates {
    All,
    /// Only with `--target` does cargo tell the libraries of build scripts from those of the product.
    ForTarget,
}

pub(super) fn run_cargo(
    invocation: &Invocation,
    configuration: &Configuration,
    context: &mut Context,
) -> Result<Status, Failure> {
    let args = invocation.args;
    let options = Options::new(&args[..args.iter().position(|arg| arg == "--").unwrap_or(args.len())]);
    let has_target = options.find_values("--target").next().is_some()
        || context.get_variable("CARGO_BUILD_TARGET").is_some();
    let crates = if has_target { "for-target" } else { "all" };
    let user_wrapper = find_user_wrapper(&options, context);
    let script = write_script(configuration, crates, user_wrapper.as_deref(), context).map_err(|error| {
        Failure::Error(format!("cannot write the wrapper for cargo: {}", describe_io_error(&error)))
    })?;
    let mut command = invocation.create_command(context)?;
    command.args(args).env("RUSTC_WRAPPER", script);
    command.envs(configuration.search_path.iter().map(|path| ("REWRIGHT_PATH", path)));
    replace_process(command)
}

/// The value of `build.rustc-wrapper` that cargo would use without `wrap`.
fn find_user_wrapper(options: &Options, context: &mut Context) -> Option<PathBuf> {
    let cwd = context.cwd.clone();
    // An empty variable disables the configured wrapper, so `Context::get_variable` cannot be used.
    let wrapper = env::var_os("RUSTC_WRAPPER").map(|name| resolve_program(name.as_ref(), &cwd));
    let wrapper = wrapper.or_else(|| {
        options.find_values("--config").filter_map(|value| parse_config_argument(value, &cwd)).last()
    });
    let wrapper = wrapper.or_else(|| match cargo_config2::Config::load_with_cwd(&cwd) {
        Ok(config) => config.build.rustc_wrapper,
        Err(error) => {
            context.print_message(
                Severity::Warning,
                &format!("cannot read cargo's `build.rustc-wrapper`: {error}"),
            );
            None
        }
    });
    wrapper.filter(|path| !path.as_os_str().is_empty())
}

/// The wrapper that `--config VALUE` sets, where `value` is a file or TOML. Cargo reports invalid values.
fn parse_config_argument(value: &str, cwd: &Path) -> Option<PathBuf> {
    let file = cwd.join(value);
    let (text, base_directory) = match fs::read_to_string(&file) {
        Ok(text) => (text, file.ancestors().nth(2).unwrap_or(cwd)),
        Err(_) => (value.to_owned(), cwd),
    };
    let table: toml::Table = text.parse().ok()?;
    Some(resolve_program(table.get("build")?.get("rustc-wrapper")?.as_str()?.as_ref(), base_directory))
}

/// A name without a directory is left for `PATH` to resolve.
fn resolve_program(name: &Path, base_directory: &Path) -> PathBuf {
    if name.components().count() > 1 { base_directory.join(name) } else { name.into() }
}

/// Returns the script's path, which is a digest of `configuration`, the script and this executable.
fn write_script(
    configuration: &Configuration,
    crates: &str,
    user_wrapper: Option<&Path>,
    context: &Context,
) -> io::Result<PathBuf> {
    let directory = get_cache_directory(context)?.join("cargo");
    let executable = context.get_executable()?;
    let mut words = vec![executable.to_string_lossy().into_owned(), "wrap".into()];
    words.extend([format!("--at={}", configuration.at.to_name()), format!("--under-cargo={crates}")]);
    words.extend_from_slice(&configuration.arguments);
    words.push("--".into());
    // A program under `wrap cargo run` inherits that command's script, which a nested `wrap` replaces.
    if let Some(wrapper) = user_wrapper.filter(|wrapper| !wrapper.starts_with(&directory)) {
        words.push(wrapper.to_string_lossy().into_owned());
    }
    let command = shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other)?;
    let text = format!("#!/bin/sh\nexec {command} \"$@\"\n");
    let script = directory.join(compute_digest((&text, configuration, identify_executable(&executable)?)));
    create_cache_entry(&script, |partial| {
        fs::write(partial, &text)?;
        fs::set_permissions(partial, executable.metadata()?.permissions())
    })?;
    Ok(script)
}

/// Runs `[RUSTC_WRAPPER] [RUSTC_WORKSPACE_WRAPPER] RUSTC ARGUMENT...` for the script.
pub(super) fn run_rustc(
    command: &[OsString],
    crates: Crates,
    configuration: &Configuration,
    context: &mut Context,
) -> Result<Status, Failure> {
    // Cargo's first argument for rustc is always a flag or a response file.
    let is_program = |word: &&OsString| !matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@' | b'+'));
    let program_count = command.iter().take_while(is_program).count();
    let invocation = Invocation::with_program_index(command, program_count.saturating_sub(1));
    // A build script that probes the compiler calls it without cargo's variables for a crate.
    if let Some(crate_name) = context.get_variable("CARGO_CRATE_NAME") {
        let options = Options::expand(invocation.args, &context.cwd)?;
        if is_product(&crate_name.to_string_lossy(), &options, crates, context) {
            let rustc = invocation.identify_tool(context)?;
            return rustc::run_rustc(&rustc, &invocation, configuration, Caller::Cargo, context);
        }
    }
    let mut plain = invocation.create_command(context)?;
    plain.args(invocation.args);
    if invocation.args.last().is_some_and(|last| last == "-vV") {
        return print_version(plain, crates, context);
    }
    replace_process(plain)
}

/// Whether `options` compile the crate `crate_name`, and its code belongs to the build's result.
fn is_product(crate_name: &str, options: &Options, crates: Crates, context: &Context) -> bool {
    let has_crate_type = |expected| options.list_crate_types().any(|kind| kind == expected);
    let is_build_script = crate_name.starts_with("build_script_")
        && has_crate_type("bin")
        && context
            .get_variable("CARGO_BIN_NAME")
            .is_none_or(|name| name.to_string_lossy().replace('-', "_") != crate_name);
    options.find_values("--crate-name").any(|name| name == crate_name)
        && !is_build_script
        && !has_crate_type("proc-macro")
        && (crates == Crates::All || options.find_values("--target").next().is_some())
}

/// Cargo rebuilds everything when the text of rustc's version changes, which is how crates that missed the
/// passes are replaced. Only the last line end is changed, since the lines go into the names of symbols.
fn print_version(mut rustc: Command, crates: Crates, context: &mut Context) -> Result<Status, Failure> {
    let output = crate::toolchain::capture_output(rustc.stderr(Stdio::inherit()))
        .map_err(|error| describe_spawn_error(&rustc, &error))?;
    let ending = if crates == Crates::All { "" } else { "\r\n" };
    context.print(&format!("{}{ending}", String::from_utf8_lossy(&output.stdout).trim_end()))?;
    Ok(propagate_status(output.status))
}
