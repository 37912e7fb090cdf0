//! The jobs that the clang driver would run, as `-###` prints them.
//!
//! Asking the driver accounts for its modes, response files, configuration files and environment variables,
//! and for a script that stands in for it.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Stdio;

use crate::commands::wrap::process::describe_spawn_error;
use crate::toolchain::{self, Tool};
use crate::{Context, Failure};

/// The `-cc1` actions that write code.
const CODE_GENERATION_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// With one of these, `-cc1` writes code without running its pass pipeline.
const PIPELINE_DISABLING_FLAGS: [&str; 3] =
    ["disable-llvm-passes", "disable-llvm-optzns", "print-pipeline-passes"];

/// The tools, other than compilers and linkers, that the driver runs. A name may have a prefix or a suffix.
const AUXILIARY_TOOLS: [&str; 10] =
    ["as", "ar", "objcopy", "dsymutil", "dwarfdump", "lipo", "ifs", "opt", "ptxas", "fatbinary"];

/// A program followed by its arguments.
pub(super) struct Job(Vec<String>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum JobKind {
    /// `clang -cc1`, writing IR, assembly or an object.
    CodeGeneration,
    /// Another compiler, such as gcc or flang for Fortran.
    ExternalCompiler,
    Link,
    /// Preprocessing, precompiling, assembling and so on.
    Other,
}

/// Returns the jobs for `args`, or `None` if the driver reports an error.
pub(super) fn query_jobs(
    clang: &Tool,
    args: &[OsString],
    context: &Context,
) -> Result<Option<Vec<Job>>, Failure> {
    let mut command = toolchain::create_command(&clang.path, context);
    // If `clang` is a link to ccache, the query stays out of its statistics.
    command.arg("-###").args(args).env("CCACHE_DISABLE", "1").stdin(Stdio::null());
    let output = crate::toolchain::capture_output(&mut command)
        .map_err(|error| describe_spawn_error(&command, &error))?;
    if !output.status.success() {
        return Ok(None);
    }
    // Each job starts a line with a space and a quoted word. An argument may contain a newline.
    let text = format!("\n{}", String::from_utf8_lossy(&output.stderr));
    let jobs = text.split("\n \"").skip(1).map(|job| Job(shlex::Shlex::new(&format!("\"{job}")).collect()));
    Ok(Some(jobs.collect()))
}

impl Job {
    pub fn new(program: &Path, args: &[OsString]) -> Job {
        let words = [program.as_os_str()].into_iter().chain(args.iter().map(OsString::as_os_str));
        Job(words.map(|word| word.to_string_lossy().into_owned()).collect())
    }

    pub fn program(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub fn classify(&self) -> JobKind {
        let name = Path::new(self.program()).file_stem().unwrap_or_default().to_string_lossy();
        let has_name = |candidate: &str| name.split('-').any(|part| part == candidate);
        match self.0.get(1).map(String::as_str) {
            Some("-cc1") if CODE_GENERATION_ACTIONS.iter().any(|action| self.has_argument(action)) => {
                JobKind::CodeGeneration
            }
            Some("-cc1" | "-cc1as") => JobKind::Other,
            Some("-fc1") => JobKind::ExternalCompiler,
            _ if (has_name("gcc") || has_name("g++"))
                && (self.has_argument("-c") || self.has_argument("-S")) =>
            {
                JobKind::ExternalCompiler
            }
            _ if has_name("offload") || AUXILIARY_TOOLS.into_iter().any(has_name) => JobKind::Other,
            _ => JobKind::Link,
        }
    }

    pub fn has_argument(&self, argument: impl AsRef<OsStr>) -> bool {
        let argument = argument.as_ref().to_string_lossy();
        self.0.iter().any(|word| *word == argument)
    }

    /// The rest of the last argument that starts with one of `prefixes`.
    pub fn find_joined_value(&self, prefixes: &[&str]) -> Option<&str> {
        self.0.iter().rev().find_map(|word| prefixes.iter().find_map(|prefix| word.strip_prefix(prefix)))
    }

    pub fn find_output(&self) -> Option<&str> {
        self.0.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| pair[1].as_str())
    }

    /// Whether this job reads the file that `producer` writes.
    pub fn consumes_output_of(&self, producer: &Job) -> bool {
        let output = producer.find_output();
        self.0
            .windows(2)
            .any(|pair| pair[0] != "-o" && pair[0] != "-main-file-name" && Some(&*pair[1]) == output)
    }

    pub fn find_pipeline_disabling_flag(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|word| {
            let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
            word.starts_with('-') && PIPELINE_DISABLING_FLAGS.contains(&name)
        })
    }
}
