//! A host that owns the state of the whole module between two segments.

use std::sync::Arc;

use rewright_ir::{Bytes, Context, Function, Metadata, Sym, Symbol, Symbols};
use rewright_rules::context::Key;
use rewright_rules::{EvalResult, Host};
use rustc_hash::FxHashMap;

use crate::ids::PassId;
use crate::input::{self, ParsedInput};
use crate::state::{FunctionState, ModuleState, SegmentResult};

/// Reading from this host runs no query. The query that creates it depends on every function.
pub(crate) struct SnapshotHost {
    pub input: Arc<ParsedInput>,
    pub module: Arc<ModuleState>,
    /// The latest result of each function on which a segment has run.
    pub results: FxHashMap<Sym, Arc<SegmentResult>>,
    /// The pass that runs next.
    pub pass: Option<PassId>,
}

impl SnapshotHost {
    pub fn get_context(&self) -> &dyn Context {
        &**self.input.module.context()
    }

    pub fn get_function_state(&self, function: Sym) -> Option<&FunctionState> {
        Some(&self.results.get(&function)?.state)
    }

    fn get_changed_body(&self, function: Sym) -> Option<&Arc<Function>> {
        self.get_function_state(function)?.body.as_ref()
    }
}

impl Symbols for SnapshotHost {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        self.module.snapshot.module.symbol(name)
    }

    fn metadata(&self) -> Option<Arc<Metadata>> {
        self.input.module.metadata()
    }
}

impl Host for SnapshotHost {
    fn get_body(&self, function: Sym) -> EvalResult<Option<Arc<Function>>> {
        match (self.module.get_original_text(&self.input, function), self.get_changed_body(function)) {
            (Some(_), Some(changed)) => Ok(Some(changed.clone())),
            (text, _) => input::parse_body(self.get_context(), function, text, self),
        }
    }

    fn get_body_text(&self, function: Sym) -> Option<Bytes> {
        if self.get_changed_body(function).is_some() {
            return None;
        }
        self.module.get_original_text(&self.input, function)
    }

    fn list_functions(&self) -> Vec<Sym> {
        self.module.snapshot.module.list_functions()
    }

    fn list_symbols(&self) -> Vec<Sym> {
        self.module.snapshot.module.symbol_names()
    }

    fn list_item_references(&self, symbol: Option<Sym>) -> Vec<Sym> {
        self.module.snapshot.module.collect_references_from(symbol)
    }

    fn get_object_key(&self, symbol: Sym) -> Option<Key> {
        if self.pass != Some(self.module.pass) {
            return None;
        }
        self.module.snapshot.objects.get(&symbol).cloned()
    }
}
