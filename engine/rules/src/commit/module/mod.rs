//! Applies the module edits that all functions have made in one stage.
//!
//! Identical edits are merged, and two that conflict are an error that names both rules. Items without a body are
//! changed and verified here. The consequences for function bodies are recorded as [`Rewrite`]s, which each function
//! applies to itself when it next runs.

mod apply;
mod rewrite;
mod side_effects;

use std::sync::Arc;

use rewright_ir::{EditedModule, Sym, Symbol};
use rustc_hash::FxHashMap;

use crate::context::Key;
use crate::context::PendingModuleEdit;
use crate::diagnostic::EvalResult;
use crate::host::PassContext;
pub use rewrite::{Rewrite, RewriteKind};
pub(crate) use rewrite::{apply_rewrites, verify_calls};
pub(crate) use side_effects::inherit_side_effects;

/// The module between two stages.
#[derive(Clone)]
pub struct Snapshot {
    pub module: EditedModule,
    /// Maps each symbol that a `new` of the current pass has created to that `new` and its arguments.
    pub objects: FxHashMap<Sym, Key>,
    /// Maps each edited symbol to its rewrites. They apply to that function, and to those that reference the symbol.
    pub rewrites: FxHashMap<Sym, Vec<Rewrite>>,
}

impl Snapshot {
    pub fn new(module: EditedModule) -> Snapshot {
        Snapshot { module, objects: FxHashMap::default(), rewrites: FxHashMap::default() }
    }

    /// Returns the module after a stage. `headers` are those that functions have changed for themselves. The host must
    /// return the bodies in their state after the stage.
    pub fn apply_edits(
        mut self,
        pass: PassContext<'_>,
        headers: Vec<Arc<Symbol>>,
        requests: &[&PendingModuleEdit],
    ) -> EvalResult<Snapshot> {
        for header in headers {
            self.module.set_header(header);
        }
        side_effects::propagate_side_effects(pass, &mut self, requests)?;
        apply::apply_edits(pass, &mut self, requests)?;
        Ok(self)
    }
}
