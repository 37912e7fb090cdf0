//! Applies the edits of one round, which produces the next snapshot.
//!
//! [`select`] expands and deduplicates the edits, and detects conflicts. [`function`] applies those of the function's
//! own code immediately. [`module_edits`] defers the others, and [`module`] applies them for all functions together
//! when the stage ends.

mod function;
pub mod module;
mod module_edits;
mod select;

use rewright_base::ErrorKind;
use rewright_ir::Inst;

use crate::context::Dependency;
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::{Edit, Machine};
use crate::program::Action;
use crate::value::Val;
pub(crate) use select::{expand_procedures, find_conflicting_matches};

#[derive(Default)]
pub(crate) struct CommitResult {
    pub changed: bool,
    pub diagnostics: Vec<RuleDiagnostic>,
    /// The dependencies to invalidate. Only recorded while dependencies are tracked.
    pub invalidated: Vec<Dependency>,
    /// The new and changed instructions. Only recorded while dependencies are tracked.
    pub changed_insts: Vec<Inst>,
}

/// Applies the edits that `machine` has collected. The caller must clear the caches of `machine` afterwards.
pub(crate) fn commit_edits(machine: &mut Machine<'_>) -> EvalResult<CommitResult> {
    select::expand_objects(machine)?;
    let mut edits = select::deduplicate_edits(machine)?;
    let mut commit_result = CommitResult::default();
    let mut result = Ok(());
    edits.retain(|edit| {
        if let Action::Report { severity, message, locations } = edit.to_action(&machine.arguments) {
            let message = message.as_str().to_owned();
            let subjects = locations.to_vec();
            commit_result.diagnostics.push(RuleDiagnostic {
                kind: ErrorKind::RaisedByRule,
                severity,
                message,
                labels: create_labels(machine, edit, &subjects),
                help: None,
            });
            return false;
        }
        let is_of_module = module_edits::is_module_edit(machine, edit);
        if result.is_ok() && (is_of_module || module_edits::affects_module(machine, edit)) {
            result = module_edits::defer_edit(machine, edit);
        }
        !is_of_module
    });
    result?;
    match edits.first() {
        None => Ok(commit_result),
        Some(edit) if machine.context.is_module_scope() => Err(RuleDiagnostic::from_kind(
            ErrorKind::InvalidEdit,
            "a module rule cannot edit the code of a function",
        )
        .with_label(SourceLocation::Rule(edit.site), "in this edit")
        .with_help("do that in an ordinary rule of another stage")),
        Some(_) => {
            function::apply_edits(machine, &edits, &mut commit_result)?;
            Ok(commit_result)
        }
    }
}

/// Returns a label for each of `subjects`. If none has a location, returns one for the root of the match.
fn create_labels(machine: &mut Machine<'_>, edit: &Edit, subjects: &[Val]) -> Vec<(SourceLocation, String)> {
    let context = &mut machine.context;
    let mut locations: Vec<SourceLocation> =
        subjects.iter().filter_map(|&subject| context.get_location(subject)).collect();
    if locations.is_empty() {
        let root = machine.matches[edit.match_index]
            .root
            .and_then(|root| context.get_location(Val::inst(context.current_function, root)));
        let fallback = if context.is_module_scope() {
            SourceLocation::Rule(edit.site)
        } else {
            SourceLocation::Code(context.current_function, Default::default())
        };
        locations.push(root.unwrap_or(fallback));
    }
    locations.into_iter().map(|location| (location, String::new())).collect()
}
