//! `rewright fmt`, as edits.

use lsp_types::TextEdit;

use super::positions::Lines;

/// Returns edits for only the lines that differ, which preserves the cursor and marks, or `None` if `text`
/// has syntax errors.
pub(super) fn compute_edits(text: &str) -> Option<Vec<TextEdit>> {
    let formatted = rewright_grammar::format(text.as_bytes()).ok()?;
    let formatted = String::from_utf8_lossy(&formatted);
    let [old, new] = [text, &formatted].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let starts: Vec<usize> =
        std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let lines = Lines::new(text);
    let offset = |line: usize| starts.get(line).copied().unwrap_or(text.len());
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
    let edits = steps.iter().filter(|step| step.tag() != similar::DiffTag::Equal).map(|step| {
        let range = lines.to_range(offset(step.old_range().start)..offset(step.old_range().end));
        TextEdit::new(range, new[step.new_range()].concat())
    });
    Some(edits.collect())
}
