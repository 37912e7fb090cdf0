//! Translation validation: checks that a transformed program (AFTER, the target) refines the original
//! (BEFORE, the source), by differential testing and with an SMT solver. This crate is independent of rules
//! and files.
//!
//! Each dialect implements `ProgramPair`, which runs both programs on one set of `Choices` and compares their
//! traces of observable events. `search` selects the choices to try next, and shrinks a counterexample. `smt`
//! communicates with the solver, which proves a function or finds further counterexamples.

mod choices;
mod difference;
mod llvm;
mod options;
mod report;
mod search;
mod smt;
mod trace;
mod wasm;

use rewright_ir::Module;

pub use rewright_interp::llvm::UbKind;

pub use crate::difference::{Difference, DifferenceKind};
pub use crate::llvm::annotations::format_annotation_table;
pub use crate::options::{CompareOptions, Pattern};
pub use crate::report::{Error, Progress, Report, Side, Verdict};
pub use crate::smt::Solver;
pub use crate::trace::TracePoint;

/// Searches for a run in which `after` does not refine `before`.
pub fn compare(
    before: &dyn Module,
    after: &dyn Module,
    options: &CompareOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Report, Error> {
    match [before, after].map(|module| module.context().dialect().name()) {
        ["llvm", "llvm"] => search::search_for_difference(
            &mut llvm::LlvmPair::new(before, after, options)?,
            options,
            progress,
        ),
        ["mir", "mir"] => {
            search::search_for_difference(&mut wasm::mir_pair([before, after], options)?, options, progress)
        }
        ["wat", "wat"] => {
            search::search_for_difference(&mut wasm::wat_pair([before, after], options)?, options, progress)
        }
        [a, b] => Err(Error::Usage(format!("a program in `{a}` cannot be compared with one in `{b}`"))),
    }
}
