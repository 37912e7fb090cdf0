//! The options of a comparison.

pub use glob::Pattern;
use rewright_interp::Limits;

use crate::Solver;

#[derive(Clone, Debug)]
pub struct CompareOptions {
    pub seed: u64,
    /// The number of runs per function. By default, the functions share a fixed total.
    pub runs: Option<u32>,
    /// The entry functions. If empty, they are `main` and each function that changed.
    pub functions: Vec<String>,
    /// The functions whose calls do nothing and are not compared.
    pub ignored_calls: Vec<Pattern>,
    pub limits: Limits,
    /// No run starts after this instant, so the report may cover less than it states.
    pub deadline: Option<std::time::Instant>,
    /// If `None`, as by default, functions are only tested.
    pub solver: Option<Solver>,
}

impl CompareOptions {
    pub(crate) fn is_call_ignored(&self, callee: &str) -> bool {
        self.ignored_calls.iter().any(|pattern| pattern.matches(callee))
    }
}

impl Default for CompareOptions {
    fn default() -> CompareOptions {
        let limits = Limits { steps: 100_000_000, memory: 256 << 20, ..Limits::default() };
        CompareOptions {
            seed: 0,
            runs: None,
            functions: Vec::new(),
            ignored_calls: Vec::new(),
            limits,
            deadline: None,
            solver: None,
        }
    }
}
