//! Removes duplicate module edits, and detects write conflicts.

use std::collections::hash_map::Entry;

use rewright_ir::{Const, Slot, Sym};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ModuleEditor;
use crate::context::{ModuleEdit, PendingModuleEdit};
use crate::diagnostic::EvalResult;

/// The part of a symbol that an edit writes.
#[derive(PartialEq, Eq, Hash)]
enum Part {
    Attribute(Slot, Sym),
    Initializer,
    Signature,
    Uses,
    Element(Const),
    Param(u32),
    Existence,
}

impl<'r> ModuleEditor<'_, 'r> {
    /// Returns `requests` without duplicates, or an error if two of them conflict.
    pub(super) fn deduplicate_edits(
        &self,
        requests: &[&'r PendingModuleEdit],
    ) -> EvalResult<Vec<&'r PendingModuleEdit>> {
        let mut writers = FxHashMap::default();
        let mut texts = FxHashSet::default();
        let mut kept = Vec::new();
        for &request in requests {
            let (name, part) = match request.edit {
                ModuleEdit::Add(ref item) => {
                    if texts.insert((&item.text, &request.object)) {
                        kept.push(request);
                    }
                    continue;
                }
                ModuleEdit::AddSideEffects { .. } => continue,
                ModuleEdit::Copy { name, .. } | ModuleEdit::Erase { name } => (name, Part::Existence),
                ModuleEdit::SetAttribute { name, slot, key, .. } => (name, Part::Attribute(slot, key)),
                ModuleEdit::SetInitializer { name, .. } => (name, Part::Initializer),
                ModuleEdit::SetSignature { name, .. } => (name, Part::Signature),
                ModuleEdit::Append { table, element } => (table, Part::Element(element)),
                ModuleEdit::Replace { old, .. } => (old, Part::Uses),
                ModuleEdit::EraseParam { function, index } => (function, Part::Param(index)),
            };
            match writers.entry((name, part)) {
                Entry::Vacant(vacant) => kept.push(*vacant.insert(request)),
                Entry::Occupied(first) if first.get().edit == request.edit => {}
                Entry::Occupied(first) => {
                    return Err(self.create_conflict_error(first.get(), request, "change", name));
                }
            }
        }
        for &request in &kept {
            if let ModuleEdit::EraseParam { function, .. } = request.edit
                && let Some(other) = writers.get(&(function, Part::Signature))
            {
                return Err(self.create_conflict_error(other, request, "change", function));
            }
        }
        Ok(kept)
    }
}
