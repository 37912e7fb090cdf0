//! Module-level edits, as owned values that outlive the stage that requested them.

use rewright_ir::{AttrValue, Const, Declaration, SideEffects, Slot, Sym, Type};

use super::Key;
use crate::program::{RuleId, Site};

#[derive(Clone, Debug, PartialEq)]
pub struct PendingModuleEdit {
    pub edit: ModuleEdit,
    pub rule: RuleId,
    pub site: Site,
    /// The key of the object, if the edit adds the object of a `new`.
    pub object: Option<Key>,
}

impl PendingModuleEdit {
    pub fn side_effects(&self) -> Option<&SideEffects> {
        if let ModuleEdit::AddSideEffects { effects, .. } = &self.edit { Some(effects) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleEdit {
    Add(Declaration),
    Copy {
        name: Sym,
        original: Sym,
    },
    /// Removes the attribute if `value` is `None`.
    SetAttribute {
        name: Sym,
        slot: Slot,
        key: Sym,
        value: Option<AttrValue>,
    },
    SetInitializer {
        name: Sym,
        value: Const,
    },
    SetSignature {
        name: Sym,
        ty: Type,
    },
    Append {
        table: Sym,
        element: Const,
    },
    Replace {
        old: Sym,
        new: Const,
    },
    EraseParam {
        function: Sym,
        index: u32,
    },
    Erase {
        name: Sym,
    },
    /// The commit has found that `function` has gained `effects`, which its callers must allow.
    AddSideEffects {
        function: Sym,
        effects: SideEffects,
    },
}
