//! The options and resource limits of a run.

use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// The function to call. The default is `main`.
    pub entry: Option<String>,
    /// For `main`, the command-line arguments after the program name. For any other function, its arguments.
    pub args: Vec<String>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The maximum number of instructions to execute.
    pub steps: u64,
    /// The maximum number of bytes allocated at one time.
    pub memory: u64,
    /// The size of the stack in bytes. A program that needs more has undefined behaviour.
    pub stack: u64,
}

/// A resource limit that ended a run. Reaching it is not an error of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Steps,
    Memory,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { steps: u64::MAX, memory: 1 << 30, stack: 8 << 20 }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Steps => "reached the step limit, which `--max-steps` raises",
            Limit::Memory => "reached the memory limit, which `--max-memory` raises",
        })
    }
}
