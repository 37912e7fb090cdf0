//! The interpreters. Each runs one program in an environment that the caller supplies. This crate knows nothing of
//! rules, files or comparisons.
//!
//! [`run`] gives a program only the standard streams. For another environment, drive the machine of [`llvm`] or
//! [`wasm`] directly.

pub mod body;
pub mod llvm;
mod options;
mod outcome;
pub mod wasm;

use std::io::{Read, Write};

use rewright_ir::Module;

pub use crate::options::{Limit, Limits, RunOptions};
pub use crate::outcome::{Error, Leak, Location, RunResult, RuntimeError, Termination};
pub use crate::wasm::{ScriptReport, run_script};

/// The standard streams of the program being run.
pub struct Io<'a> {
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
}

/// Interprets `module`. The program can access nothing of the host except `io`.
pub fn run(module: &dyn Module, options: &RunOptions, io: Io) -> Result<RunResult, Error> {
    match module.context().dialect().name() {
        "llvm" => llvm::run(module, options, io),
        "mir" => wasm::run_mir(module, options, io),
        "wat" => wasm::run_wat(module, options, io),
        other => Err(Error::Usage(format!("programs in the `{other}` dialect cannot be run"))),
    }
}
