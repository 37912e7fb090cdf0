//! External tools: finding them on `PATH`, identifying their versions, and the cache of what is built for
//! them.

pub(crate) mod bitcode;
pub(crate) mod external;
pub(crate) mod plugin;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fs, io};

use rewright_lit::describe_io_error;

use crate::{Context, Failure, output};

/// The versions of LLVM that read what Rewright writes.
pub(crate) const LLVM_VERSIONS: RangeInclusive<u32> = 19..=22;

/// A program that is built on LLVM.
pub(crate) struct Tool {
    pub path: PathBuf,
    pub kind: ToolKind,
    /// The major version.
    pub llvm: u32,
    /// Its complete version output.
    version: String,
    toolchain: Option<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Clang,
    Rustc {
        is_nightly: bool,
    },
    /// Such as opt and lld.
    Other,
}

impl Tool {
    /// Finds a program as a shell does, and queries its version. `toolchain` is rustup's `+nightly`.
    pub fn identify(name: &Path, toolchain: Option<&OsStr>, context: &Context) -> Result<Tool, Failure> {
        let path = require_program(name, context)?;
        let query = |flag: &str| {
            let args: Vec<&OsStr> = toolchain.into_iter().chain([flag.as_ref()]).collect();
            query_program(&path, &args, context).unwrap_or_default()
        };
        // Clippy's driver reports rustc's version only for `-vV`.
        let is_rustc = name.file_stem().is_some_and(|stem| stem == "rustc" || stem == "clippy-driver");
        let mut output_text = query(if is_rustc { "-vV" } else { "--version" });
        if !is_rustc && output_text.starts_with("rustc ") {
            output_text = query("-vV");
        }
        let after = |label: &str| parse_major_version(output_text.split_once(label)?.1);
        let (kind, llvm) = match after("clang version ") {
            Some(llvm) => (ToolKind::Clang, Some(llvm)),
            None if output_text.starts_with("rustc ") => {
                let is_nightly = output_text.contains("-nightly") || output_text.contains("-dev");
                (ToolKind::Rustc { is_nightly }, after("LLVM version: "))
            }
            None => (ToolKind::Other, after("LLVM version ").or_else(|| after("LLD "))),
        };
        let llvm = llvm.ok_or_else(|| {
            Failure::Usage(format!("`{}` is not clang, rustc or another of LLVM's tools", name.display()))
        })?;
        Ok(Tool { path, kind, llvm, version: output_text, toolchain: toolchain.map(Into::into) })
    }

    /// Returns whether this rustc defaults to the legacy symbol mangling, and not to `v0`.
    pub fn has_legacy_mangling(&self, context: &Context) -> bool {
        let entry = get_cache_directory(context)
            .ok()
            .map(|directory| directory.join("tools").join(compute_digest(&self.version)));
        let empty_test = get_or_cache(entry, || {
            let mut rustc = create_command(&self.path, context);
            // The answer must not depend on whether this variable enables unstable flags.
            rustc.env("RUSTC_BOOTSTRAP", "-1");
            run_for_stdout(rustc.args(&self.toolchain).args(["-", "--test", "--emit=llvm-ir", "-o", "-"]))
                .ok()
        });
        empty_test.is_some_and(|module| module.contains("@_ZN8rust_out4main"))
    }
}

fn parse_major_version(text: &str) -> Option<u32> {
    text.split_once('.')?.0.parse().ok()
}

pub(crate) fn find_program(name: impl AsRef<Path>, context: &Context) -> Option<PathBuf> {
    let search_path = context.get_variable("PATH").unwrap_or_default();
    rewright_lit::find_program(name.as_ref().to_str()?, &context.cwd, &search_path)
}

pub(crate) fn require_program(name: &Path, context: &Context) -> Result<PathBuf, Failure> {
    find_program(name, context)
        .ok_or_else(|| Failure::Usage(format!("there is no program `{}`", name.display())))
}

/// Creates a command for `program` with the working directory and the environment of `context`.
pub(crate) fn create_command(program: &Path, context: &Context) -> Command {
    let mut command = Command::new(program);
    configure_command(&mut command, &context.cwd, &context.environment);
    command
}

fn configure_command(command: &mut Command, cwd: &Path, environment: &BTreeMap<String, Option<String>>) {
    command.current_dir(cwd);
    for (name, value) in environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Like [`Command::output`], with logging.
pub(crate) fn capture_output(command: &mut Command) -> io::Result<Output> {
    rewright_process::log_command(command);
    command.output().inspect(|output| rewright_process::log_exit(output.status))
}

/// Runs `command` to completion and returns its standard output. The error is its standard error, or the
/// reason why it did not start.
fn run_for_stdout(command: &mut Command) -> Result<String, String> {
    let output = capture_output(command.stdin(Stdio::null())).map_err(|error| describe_io_error(&error))?;
    match String::from_utf8_lossy(&output.stderr).trim_end() {
        _ if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        "" => Err(output.status.to_string()),
        output_text => Err(output_text.into()),
    }
}

/// Returns the output of `program` for `args`, which query its version or configuration.
///
/// Starting clang costs as much as compiling a small file, so its output is cached until its binary changes.
/// The output of a script, or of a proxy such as ccache or rustup, is not cached, since the program behind it
/// may change.
fn query_program(program: &Path, args: &[&OsStr], context: &Context) -> Option<String> {
    const MIN_BINARY_BYTES: u64 = 16 << 10;
    let entry = || {
        let canonical = program.canonicalize().ok()?;
        let metadata = program.metadata().ok()?;
        let name = canonical.file_name()?.to_str()?;
        let is_llvm = name.starts_with("clang") || name.starts_with("llvm-");
        if !is_llvm || metadata.len() < MIN_BINARY_BYTES {
            return None;
        }
        let key = compute_digest((&canonical, metadata.len(), metadata.modified().ok()?, args));
        let directory = get_cache_directory(context).ok()?;
        Some(directory.join("tools").join(key))
    };
    get_or_cache(entry(), || run_for_stdout(create_command(program, context).args(args)).ok())
}

fn get_or_cache(entry: Option<PathBuf>, query: impl FnOnce() -> Option<String>) -> Option<String> {
    if let Some(entry) = &entry
        && let Ok(cached_text) = fs::read_to_string(entry)
    {
        tracing::debug!("using the cached output in {entry:?}");
        return Some(cached_text);
    }
    let output_text = query()?;
    if let Some(entry) = entry {
        // If the output cannot be stored, the next run queries the program again.
        let _ = store_entry(&entry, output_text.as_bytes());
    }
    Some(output_text)
}

/// Returns Rewright's cache directory.
pub(crate) fn get_cache_directory(context: &Context) -> io::Result<PathBuf> {
    let directory = |name| context.get_variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = directory("XDG_CACHE_HOME")
        .or_else(|| directory("LOCALAPPDATA"))
        .or_else(|| Some(directory("HOME")?.join(".cache")));
    Ok(cache.ok_or_else(|| io::Error::other("set XDG_CACHE_HOME or HOME"))?.join("rewright"))
}

/// Hashes `key` to a file name for a cache entry.
pub(crate) fn compute_digest(key: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(key))
}

/// A digest of the path, size and modification time of `executable`, as ccache identifies a compiler.
pub(crate) fn identify_executable(executable: &Path) -> io::Result<String> {
    let metadata = executable.metadata()?;
    Ok(compute_digest((executable, metadata.len(), metadata.modified()?)))
}

#[cfg(unix)]
pub(crate) fn create_symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
pub(crate) fn create_symlink(_target: &Path, _link: &Path) -> io::Result<()> {
    Err(io::Error::other("LLVM loads plugins only on Unix"))
}

fn store_entry(entry: &Path, bytes: &[u8]) -> io::Result<()> {
    entry.parent().map_or(Ok(()), fs::create_dir_all)?;
    output::write_atomically(entry, |out| out.write_all(bytes))
}

/// Creates the cache file `entry` unless it exists: `make` writes a temporary file, which is then renamed. A
/// lock makes concurrent processes wait for the one that creates it.
pub(crate) fn create_cache_entry(entry: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    if entry.exists() {
        return Ok(());
    }
    entry.parent().map_or(Ok(()), fs::create_dir_all)?;
    let lock = fs::File::create(entry.with_added_extension("lock"))?;
    lock.lock()?;
    if !entry.exists() {
        let partial = entry.with_added_extension("partial");
        // An interrupted run may have left one.
        let _ = fs::remove_file(&partial);
        make(&partial)?;
        fs::rename(partial, entry)?;
    }
    Ok(())
}
