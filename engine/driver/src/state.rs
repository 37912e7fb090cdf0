//! The state that one segment passes to the next: of each function, and of the module's items.

use std::sync::Arc;

use rewright_ir::{Attrs, Bytes, Function, PrintedBody, Sym, Symbol};
use rewright_rules::context::Objects;
use rewright_rules::program::Site;
use rewright_rules::{PendingModuleEdit, Rewrite, RuleDiagnostic, Snapshot, Statistics};

use crate::ids::{PassId, StageNumber};
use crate::input::ParsedInput;

/// The result of running one segment on one unit.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SegmentResult {
    pub state: FunctionState,
    /// The printed function, if it has changed and this is the last segment.
    pub printed: Option<PrintedBody>,
    /// The diagnostics of this segment only.
    pub diagnostics: Vec<(PassId, RuleDiagnostic)>,
    /// The statistics of this segment only.
    pub statistics: Vec<(PassId, Statistics)>,
    /// The module edits that the rules have requested.
    pub requests: Vec<PendingModuleEdit>,
    /// In a `callees first` segment, the symbols declared by this function and by the callees that it read.
    pub declared_symbols: Vec<Arc<Symbol>>,
    /// A stage that has added side effects but is not followed by a barrier. If set, the other fields are incomplete.
    pub missing_barrier: Option<StageNumber>,
    /// The function's attributes before and after this segment, if its rules changed them.
    pub attribute_change: Option<(Attrs, Attrs)>,
}

/// The state of a function between two segments.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct FunctionState {
    /// The body, if it has changed and a later stage may read it.
    pub body: Option<Arc<Function>>,
    pub objects: Objects,
    pub has_failed: bool,
    /// The last stage or edit that changed the function since it was verified.
    pub unverified_change: Option<Site>,
    /// The signatures that the current pass has set. Calls must match them when the pass ends.
    pub signature_changes: Vec<Rewrite>,
}

impl SegmentResult {
    /// Returns the function's new header, or `None` if the rules have not changed it.
    pub fn get_updated_header(
        &self,
        get_old_header: impl FnOnce() -> Option<Arc<Symbol>>,
    ) -> Option<Arc<Symbol>> {
        let (before, after) = self.attribute_change?;
        let old = get_old_header()?;
        let attrs = if old.attrs == before {
            after
        } else {
            // In Machine IR, a function's own attributes are a subset of its header's.
            let kept = old.attrs.retain(|attr| after.list().contains(attr) || !before.list().contains(attr));
            let added = after.list().iter().filter(|attr| !before.list().contains(attr));
            added.fold(kept, |attrs, attr| attrs.with(*attr))
        };
        Some(Arc::new(Symbol { attrs, ..Symbol::clone(&old) }))
    }

    pub fn count_matches(&self) -> u64 {
        self.statistics.iter().flat_map(|(_, statistics)| statistics.match_counts.values()).sum()
    }
}

/// The module's items in one generation.
pub(crate) struct ModuleState {
    pub snapshot: Snapshot,
    /// The pass whose edits produced this generation.
    pub pass: PassId,
    /// If the edits failed, the error. `snapshot` then contains the items of the previous generation.
    pub error: Option<RuleDiagnostic>,
}

impl ModuleState {
    /// Returns the text that `function` had when it was read or added.
    pub fn get_original_text(&self, input: &ParsedInput, function: Sym) -> Option<Bytes> {
        let module = &self.snapshot.module;
        if let Some(text) = module.get_added_body(function) {
            return Some(text);
        }
        if module.is_retained(function) { input.get_body_text(function) } else { None }
    }
}
