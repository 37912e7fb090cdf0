//! Aligns the listings of a function before and after a change.
//!
//! Lines are matched by the identity of their instruction or block rather than by text, so a line whose values were
//! only renumbered is unchanged.

use std::collections::{HashMap, HashSet};

use rewright_driver::{Change, RuleSite};
use rewright_ir::{Function, Value};
use similar::{Algorithm, DiffTag};

use super::history::Contexts;
use super::listing::{Line, Listing};

pub(super) struct Comparison<'c> {
    pub before: Side<'c>,
    pub after: Side<'c>,
    /// For each row, the index of its line in `before`, in `after`, or in both.
    pub rows: Vec<(Option<usize>, Option<usize>)>,
}

pub(super) struct Side<'c> {
    pub function: &'c Function,
    pub listing: Listing,
    /// The change status of each line of `listing`.
    pub statuses: Vec<LineStatus>,
    change: &'c Change,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineStatus {
    Same,
    Erased,
    Created,
    Edited,
    Moved,
}

impl LineStatus {
    pub fn css_class(self) -> &'static str {
        ["same", "erased", "made", "edited", "moved"][self as usize]
    }

    pub fn diff_sign(self) -> char {
        [' ', '-', '+', '~', '>'][self as usize]
    }
}

impl<'c> Comparison<'c> {
    pub fn from_change(change: &'c Change, contexts: &Contexts) -> Comparison<'c> {
        let [old, new] = Listing::build_pair([&change.before, &change.after], contexts);
        let [mut before, mut after] =
            [(&change.before, old), (&change.after, new)].map(|(function, listing)| Side {
                function,
                statuses: vec![LineStatus::Same; listing.lines.len()],
                listing,
                change,
            });
        let [old_values, new_values] = [&before.listing, &after.listing]
            .map(|listing| listing.lines.iter().filter_map(|line| line.value).collect::<HashSet<_>>());
        let classify_unmatched = |line: &Line, others: &HashSet<Value>, status| match line.value {
            Some(value) if others.contains(&value) => LineStatus::Moved,
            _ => status,
        };
        let [old, new] = number_lines([&before.listing, &after.listing]);
        let mut rows = Vec::new();
        for step in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (tag, old_range, new_range) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                for (old, new) in old_range.zip(new_range) {
                    let old_line = &before.listing.lines[old];
                    let new_line = &after.listing.lines[new];
                    if old_line.text != new_line.text
                        && old_line.value.is_some_and(|value| has_changed(change, value))
                    {
                        before.statuses[old] = LineStatus::Edited;
                        after.statuses[new] = LineStatus::Edited;
                    }
                    rows.push((Some(old), Some(new)));
                }
                continue;
            }
            // Each unmatched line gets its own row, so that a row has a single cause.
            for old in old_range {
                before.statuses[old] =
                    classify_unmatched(&before.listing.lines[old], &new_values, LineStatus::Erased);
                rows.push((Some(old), None));
            }
            for new in new_range {
                after.statuses[new] =
                    classify_unmatched(&after.listing.lines[new], &old_values, LineStatus::Created);
                rows.push((None, Some(new)));
            }
        }
        Comparison { before, after, rows }
    }
}

impl Side<'_> {
    /// Returns the rule sites whose edits changed the line at index `line`.
    pub fn get_causes(&self, line: usize) -> &[RuleSite] {
        match self.listing.lines[line].value {
            _ if self.statuses[line] == LineStatus::Same => &[],
            Some(Value::Inst(inst)) if let Some(sites) = self.change.edits.get(&inst) => sites,
            _ => self.change.sole_rule.as_slice(),
        }
    }
}

/// Numbers the lines of both listings. Lines get the same number if they show the same value, or show none and have
/// equal text.
fn number_lines(listings: [&Listing; 2]) -> [Vec<usize>; 2] {
    let mut numbers = HashMap::new();
    listings.map(|listing| {
        let identities = listing.lines.iter().map(|line| {
            let text = if line.value.is_some() { "" } else { line.text.as_str() };
            let next = numbers.len();
            *numbers.entry((line.value, text)).or_insert(next)
        });
        identities.collect()
    })
}

fn has_changed(Change { before, after, .. }: &Change, value: Value) -> bool {
    match value {
        Value::Inst(inst) => before[inst] != after[inst],
        Value::Block(block) => before.blocks[block].attrs != after.blocks[block].attrs,
        _ => false,
    }
}
