//! Converts between LLVM bitcode and textual IR, through `llvm-dis` and `llvm-as`.

use std::fs;
use std::path::{Path, PathBuf};

use rewright_lit::describe_io_error;

use super::{LLVM_VERSIONS, Tool, create_command, find_program, run_for_stdout};
use crate::{Context, interrupt};

/// Returns the textual IR of `bitcode`, or the reason for the failure.
pub(crate) fn disassemble(bitcode: &[u8], context: &Context) -> Result<Vec<u8>, String> {
    let text = run_converter("llvm-dis", bitcode, context)?;
    // A ThinLTO summary lists what each function refers to, and would be wrong after an edit.
    let summary = memchr::memmem::find(&text, b"\n^0 = ").map_or(text.len(), |at| at + 1);
    Ok(text[..summary].to_vec())
}

pub(crate) fn assemble(text: &[u8], context: &Context) -> Result<Vec<u8>, String> {
    run_converter("llvm-as", text, context)
}

/// Tries each version of a program, since an older LLVM does not read all that a newer one writes.
fn run_converter(program: &str, input: &[u8], context: &Context) -> Result<Vec<u8>, String> {
    let _deferred = interrupt::defer_signals();
    let directory = tempfile::tempdir().map_err(|error| describe_io_error(&error))?;
    fs::write(directory.path().join("input"), input).map_err(|error| describe_io_error(&error))?;
    let mut first_failure = None;
    for path in find_versions(program, context) {
        let mut convert = create_command(&path, context);
        let converted = run_for_stdout(convert.current_dir(directory.path()).args(["input", "-o", "output"]));
        match converted.map(|_| fs::read(directory.path().join("output"))) {
            Ok(Ok(output)) => return Ok(output),
            Ok(Err(_)) if directory.path().join("output.1").exists() => {
                return Err("it contains several modules; `llvm-modextract` extracts one".into());
            }
            Ok(Err(error)) => return Err(describe_io_error(&error)),
            Err(message) => {
                first_failure = first_failure.or(Some(format!("`{}` failed:\n{message}", path.display())))
            }
        }
    }
    Err(first_failure.unwrap_or_else(|| {
        format!(
            "bitcode needs `{program}`, which is not on PATH (on Debian and Ubuntu, install `llvm-{}`)",
            LLVM_VERSIONS.end()
        )
    }))
}

/// Returns the paths of `program` in order of preference: the unversioned name unless it is too old, and then
/// the versioned names, the newest first.
fn find_versions(program: &str, context: &Context) -> Vec<PathBuf> {
    let versioned = LLVM_VERSIONS.rev().filter_map(|llvm| find_program(format!("{program}-{llvm}"), context));
    let mut paths: Vec<PathBuf> = versioned.collect();
    if let Some(plain) = find_program(program, context) {
        let is_old = !paths.is_empty()
            && Tool::identify(Path::new(program), None, context)
                .is_ok_and(|tool| tool.llvm < *LLVM_VERSIONS.start());
        paths.insert(if is_old { paths.len() } else { 0 }, plain);
    }
    paths
}
