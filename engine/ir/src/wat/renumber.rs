//! Renumbers numeric references, since new imports and erased items shift the indices of a module's
//! definitions.

use super::items::{Items, Space};
use super::literals::parse_unsigned;
use super::references::{replace_tokens, scan_references};
use crate::{Diagnostic, ItemChanges};

pub(super) struct Renumbering<'a> {
    items: &'a Items,
    /// The number of added imports in each space.
    imports: [u64; Space::ALL.len()],
    /// The sorted erased indices in each space.
    erased: [Vec<u64>; Space::ALL.len()],
}

impl<'a> Renumbering<'a> {
    pub fn new(items: &'a Items, changes: &ItemChanges) -> Renumbering<'a> {
        let mut erased: [Vec<u64>; Space::ALL.len()] = Default::default();
        for (space, index) in changes.erased.iter().filter_map(|&name| items.locate_symbol(name)) {
            erased[space as usize].push(index.into());
        }
        for indices in &mut erased {
            indices.sort_unstable();
        }
        Renumbering { items, imports: Default::default(), erased }
    }

    pub fn add_import(&mut self, space: Space) {
        self.imports[space as usize] += 1;
    }

    pub fn adds_imports(&self) -> bool {
        self.imports.iter().any(|&count| count > 0)
    }

    pub fn erases_items(&self) -> bool {
        self.erased.iter().any(|indices| !indices.is_empty())
    }

    pub fn is_needed(&self) -> bool {
        self.erases_items() || self.adds_imports()
    }

    /// Renumbers `text`, which is the whole output with the indices of the input.
    pub fn apply(&self, text: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let imported = Space::ALL.map(|space| self.items.count_imports(space) as u64);
        let mut changes = Vec::new();
        for (space, token) in scan_references(text) {
            let Some(old) = parse_unsigned(token.text) else { continue };
            let Err(erased_before) = self.erased[space as usize].binary_search(&old) else {
                return Err(Diagnostic::unplaced(format!(
                    "{} {old} is erased, but still referenced",
                    space.display_name()
                )));
            };
            let added = if old < imported[space as usize] { 0 } else { self.imports[space as usize] };
            let new = (old - erased_before as u64).saturating_add(added);
            if new != old {
                changes.push((token, new.to_string()));
            }
        }
        Ok(replace_tokens(text, changes.into_iter()))
    }
}
