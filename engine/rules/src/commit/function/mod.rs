//! Applies the edits of one round to a function.
//!
//! [`apply_edits`] lists the phases. Each receives the [`FunctionEditor`] and the results of the earlier phases that it
//! needs.
//!
//! The cost is proportional to the number of edits, not to the size of the function, unless blocks or edges change.
//! After an error the function is partly edited, and must be discarded.

mod annotate;
mod build;
mod copy;
mod edges;
mod editor;
mod instance;
mod maintain;
mod merge;
mod operands;
mod placement;
mod resolve;
mod ssa;

use super::CommitResult;
use crate::diagnostic::EvalResult;
use crate::eval::{Edit, Machine};
pub(super) use annotate::with_attribute;
use editor::FunctionEditor;

pub(super) fn apply_edits(
    machine: &mut Machine<'_>,
    edits: &[Edit],
    commit_result: &mut CommitResult,
) -> EvalResult<()> {
    let order = placement::order_insertions(machine, edits);
    let rules = machine.matches.iter().map(|found| found.rule).collect();
    let [changed_set, replaced_set] = &mut machine.scratch_buffers.epoch_maps;
    changed_set.clear();
    replaced_set.clear();
    let mut editor =
        FunctionEditor::new(&mut machine.context, &machine.arguments, rules, edits, changed_set)?;

    // Create the new instructions, outside of any block.
    let (insertions, replacements) = build::build_insertions(&mut editor, edits, &order)?;
    editor.check_objects_defined()?;

    // Insert, move and erase instructions, and split blocks at labels.
    maintain::snapshot_graph(&mut editor, edits, &insertions)?;
    let split_origins = placement::apply_insertions(&mut editor, edits, insertions)?;
    if let Some(journal) = &mut editor.context.edit_log {
        journal.extend(&editor.changes.erasures);
    }

    // Set attributes and operands, and replace uses.
    let explicit_attrs =
        annotate::apply_annotations(&mut editor, edits, &replacements, &mut commit_result.diagnostics)?;
    let incoming_values = operands::update_operands(&mut editor, edits, replacements, replaced_set)?;

    // Restore the invariants of phis, successor lists and SSA form, and merge blocks.
    let empty_phis = edges::update_edges(&mut editor, edits, &split_origins, &incoming_values)?;
    ssa::repair_ssa(&mut editor, &split_origins);
    edges::erase_empty_phis(&mut editor, &empty_phis);
    operands::check_erased_uses(&mut editor)?;
    merge::merge_blocks(&mut editor, edits)?;
    editor.check_objects_defined()?;

    // Let the dialect complete the changed instructions, and update the annotations that the edits invalidate.
    maintain::complete_instructions(&mut editor)?;
    maintain::fix_up_calls(&mut editor)?;
    maintain::maintain_annotations(&mut editor, &explicit_attrs);

    editor.store_objects()?;
    editor.check_growth_limit()?;
    editor.finish(commit_result);
    Ok(())
}
