//! The options that select an SMT solver and its timeouts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rewright_verify::Solver;

use crate::toolchain::{find_program, require_program};
use crate::{Context, Failure};

/// The default timeout for each function with `--prove`.
const PROVE_TIMEOUT_SECONDS: u32 = 15;
/// The default timeouts without `--prove`, for each function and for the module.
const FUNCTION_TIMEOUT_SECONDS: u32 = 2;
const MODULE_TIMEOUT_SECONDS: u32 = 5;

#[derive(clap::Args)]
pub struct SolverArgs {
    /// Succeed only if a solver proves every function
    #[arg(long)]
    pub prove: bool,
    /// A program that reads SMT-LIB, or `none` [default: z3, bitwuzla or cvc5, if one is on PATH]
    #[arg(long, value_name = "PROGRAM")]
    solver: Option<PathBuf>,
    /// The solver's timeout for each function [default: 15 with `--prove`; otherwise 2, and 5 for all]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    solver_time: Option<u32>,
}

impl SolverArgs {
    pub fn find_solver(&self, context: &Context) -> Result<Option<Solver>, Failure> {
        let program = match &self.solver {
            Some(name) if name == Path::new("none") => None,
            Some(name) => Some(require_program(name, context)?),
            None => Solver::NAMES.into_iter().find_map(|name| find_program(name, context)),
        };
        let seconds = |count: u32| Duration::from_secs(count.into());
        let (per_function, total) = match self.solver_time.or(self.prove.then_some(PROVE_TIMEOUT_SECONDS)) {
            Some(per_function) => (per_function, None),
            None => (FUNCTION_TIMEOUT_SECONDS, Some(MODULE_TIMEOUT_SECONDS)),
        };
        Ok(program.map(|program| Solver {
            program,
            time_per_function: seconds(per_function),
            total_time: total.map(seconds),
        }))
    }
}
