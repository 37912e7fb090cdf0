//! SMT formulas over bit vectors and floats, and the interface to a solver. This module is independent of the
//! IR's functions; `llvm::smt` encodes those.

mod domain;
mod process;
mod response;
mod script;
mod solver;
mod terms;
#[cfg(test)]
mod tests;

pub use self::solver::Solver;
pub(crate) use self::solver::{Model, Session};
pub(crate) use self::terms::{Term, Terms};
