//! Tools that run passes and analyse the results: blame, fuzzing, test case reduction and visualisation. This crate
//! performs no I/O.

mod blame;
pub mod fuzz;
mod reduce;
mod target;
pub mod view;

use std::sync::Arc;

use rewright_driver::Output;
use rewright_ir::{Diagnostic, Module};

pub use blame::Blame;
pub use reduce::reduce_module;
pub use target::{Failure, FuzzTarget, Tool};

/// Parses the text of `output` in the dialect of `input`. Returns `None` if there is no text or it is invalid.
pub fn parse_output(input: &dyn Module, output: &Output) -> Option<Arc<dyn Module>> {
    input.context().dialect().parse_module(output.to_vec()?.into()).ok()
}

fn find_first_error(module: &dyn Module) -> Option<Diagnostic> {
    let in_bodies = module.bodies().iter().filter_map(|body| module.check_body(body));
    module.check_items().into_iter().chain(in_bodies).find(Diagnostic::is_error)
}
