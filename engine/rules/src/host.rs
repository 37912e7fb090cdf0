//! The inputs of evaluation: the module, and the configuration of the pass.

use std::sync::Arc;
use std::time::Instant;

use cranelift_entity::PrimaryMap;
use rewright_ir::{Bytes, Context, Function, Sym, Symbols};

use crate::context::Key;
use crate::diagnostic::EvalResult;
use crate::program::{DefId, OptionId, Program};
use crate::value::OwnedValue;

/// The module as it was when the current stage began.
pub trait Host: Symbols {
    /// Returns the body of `function`, or `None` if it is a declaration.
    fn get_body(&self, function: Sym) -> EvalResult<Option<Arc<Function>>>;

    /// Returns the source text of `function`, or `None` if an earlier stage may have changed it.
    fn get_body_text(&self, function: Sym) -> Option<Bytes>;

    /// Returns the symbols that the source text of `function` references, without parsing it.
    fn list_body_references(&self, function: Sym, context: &dyn Context) -> Option<Arc<[Sym]>> {
        Some(context.scan_canonical_references(&self.get_body_text(function)?).into())
    }

    /// Returns the function definitions, in module order.
    fn list_functions(&self) -> Vec<Sym>;

    /// Returns all symbols in module order, with the functions last.
    fn list_symbols(&self) -> Vec<Sym>;

    /// Returns the symbols that `symbol`, which has no body, references. For `None`, returns those that all other
    /// items of the module reference.
    fn list_item_references(&self, symbol: Option<Sym>) -> Vec<Sym>;

    /// Returns the `new` of the current pass that created `symbol`, with its arguments.
    fn get_object_key(&self, symbol: Sym) -> Option<Key>;

    /// Returns the shared value of a definition that [is a summary](crate::program::Definition::is_summary), or
    /// `None` if the caller must evaluate it itself.
    fn get_summary(&self, _definition: DefId, _arguments: &[OwnedValue]) -> Option<EvalResult<OwnedValue>> {
        None
    }
}

/// The state that is constant while a pass runs on a function.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    pub program: &'a Program,
    pub options: &'a PrimaryMap<OptionId, OwnedValue>,
    pub limits: Limits,
    pub context: &'a dyn Context,
    pub host: &'a dyn Host,
    /// Whether to measure the time of each stage, rule and definition.
    pub timed: bool,
}

/// Resource limits for one pass on one function. The defaults are far above what real input needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The maximum number of memoised results, list elements and edits in one stage.
    pub facts: usize,
    /// The maximum number of rounds of a `repeat`, beyond one for each instruction that the function had before it.
    pub rounds: usize,
    /// The maximum number of instructions that edits create, over the whole pass.
    pub growth: usize,
    /// The time at which evaluation stops with a timeout error.
    pub deadline: Option<Instant>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { facts: 20_000_000, rounds: 1000, growth: 2_000_000, deadline: None }
    }
}
