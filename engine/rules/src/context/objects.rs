//! The objects created by `new`, and the module edits that a function has requested.

use rewright_ir::{Const, Declaration, SideEffects, Sym, Value};
use rustc_hash::FxHashMap;

use super::{Dependency, EvalContext, ModuleEdit, PendingModuleEdit};
use crate::diagnostic::EvalResult;
use crate::program::{DefId, RuleId, Site};
use crate::types::Ty;
use crate::value::{OwnedValue, Tag, Val, ValKind};

/// Identifies an object by its `new` definition and that definition's arguments.
pub type Key = (DefId, OwnedValue);

/// An object that was referenced in this round and does not exist yet.
#[derive(Clone, Copy)]
pub(crate) struct Fresh {
    pub definition: DefId,
    pub key: Val,
    /// A new symbol is named immediately, so that it can appear inside a constant.
    pub symbol: Option<Sym>,
}

/// The state that a pass accumulates for one function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Objects {
    /// The existing objects by key, and the inverse map. Both last until the pass ends.
    by_key: FxHashMap<Key, Val>,
    keys: FxHashMap<Val, Key>,
    /// The module edits that are still to be applied, in request order.
    module_edits: Vec<PendingModuleEdit>,
    /// The index of the module edit that adds each symbol.
    declaration_indices: FxHashMap<Sym, usize>,
    /// The original of each function that is to be cloned, by the clone's name.
    originals: FxHashMap<Sym, Sym>,
    /// The index of the module edit that has the function's added side effects.
    side_effects_index: Option<usize>,
    /// Whether the function's attributes excluded one of those side effects.
    pub invalidates_callers: bool,
    /// The number of instructions that the pass has created.
    pub(crate) growth: usize,
}

impl Objects {
    pub fn take_module_edits(&mut self) -> Vec<PendingModuleEdit> {
        self.declaration_indices.clear();
        self.originals.clear();
        self.side_effects_index = None;
        self.invalidates_callers = false;
        std::mem::take(&mut self.module_edits)
    }

    /// Returns whether no object refers to a part of the function.
    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    /// Clears the objects and the growth count at the end of a pass.
    pub fn end_pass(&mut self) {
        self.by_key = FxHashMap::default();
        self.keys = FxHashMap::default();
        self.growth = 0;
    }

    /// Clears the objects after one pass of a pipeline. Returns whether there were any.
    pub(crate) fn clear_objects(&mut self) -> bool {
        self.keys.clear();
        !std::mem::take(&mut self.by_key).is_empty()
    }

    pub(crate) fn get_declaration(&self, name: Sym) -> Option<&Declaration> {
        match &self.module_edits[*self.declaration_indices.get(&name)?].edit {
            ModuleEdit::Add(declaration) => Some(declaration),
            _ => None,
        }
    }

    pub(crate) fn get_clone_original(&self, copy: Sym) -> Option<Sym> {
        self.originals.get(&copy).copied()
    }

    /// Returns the symbols that are to be added, in request order.
    pub fn iter_declared_symbols(&self) -> impl Iterator<Item = std::sync::Arc<rewright_ir::Symbol>> {
        self.module_edits.iter().filter_map(|request| match &request.edit {
            ModuleEdit::Add(declaration) => Some(declaration.symbol.clone()),
            _ => None,
        })
    }

    pub(crate) fn add_module_edit(&mut self, request: PendingModuleEdit) {
        if let ModuleEdit::Add(Declaration { symbol, .. }) = &request.edit {
            let first = *self.declaration_indices.entry(symbol.name).or_insert(self.module_edits.len());
            if self.module_edits.get(first).is_some_and(|first| first.edit == request.edit) {
                return;
            }
        } else if let ModuleEdit::Copy { name, original } = request.edit {
            self.originals.insert(name, original);
        }
        self.module_edits.push(request);
    }

    pub fn has_side_effects(&self) -> bool {
        self.side_effects_index.is_some()
    }

    pub(crate) fn add_side_effects(&mut self, function: Sym, added: &SideEffects, rule: RuleId, site: Site) {
        let index = *self.side_effects_index.get_or_insert_with(|| {
            let edit = ModuleEdit::AddSideEffects { function, effects: SideEffects::default() };
            self.module_edits.push(PendingModuleEdit { edit, rule, site, object: None });
            self.module_edits.len() - 1
        });
        if let ModuleEdit::AddSideEffects { effects, .. } = &mut self.module_edits[index].edit {
            effects.merge(added);
        }
    }

    pub(crate) fn insert(&mut self, key: Key, object: Val) {
        self.keys.insert(object, key.clone());
        self.by_key.insert(key, object);
    }
}

impl EvalContext<'_> {
    /// Returns the object that the `new` definition `definition` denotes for `arguments`.
    pub fn get_or_create_object(&mut self, definition: DefId, arguments: &[Val]) -> EvalResult<Val> {
        let key = self.heap.intern_record(Tag::TUPLE, arguments);
        self.record_dependency(self.current_function, Dependency::Everything);
        if !self.objects.by_key.is_empty()
            && let Some(&existing) = self.objects.by_key.get(&(definition, self.heap.export_value(key)?))
        {
            return Ok(existing);
        }
        let index = self.fresh_objects.len() as u32;
        if !self.pass.program.definitions[definition].ty.is_subtype_of(&Ty::Global) {
            self.fresh_objects.push(Fresh { definition, key, symbol: None });
            return Ok(Val::fresh(index));
        }
        let base_name = self.make_base_name(definition, arguments)?;
        let expected_key = (definition, self.heap.export_value(key)?);
        for name in (0..).map(|suffix| {
            Sym::new(&if suffix == 0 { base_name.clone() } else { format!("{base_name}.{suffix}") })
        }) {
            if self.pass.host.symbol(name).is_none() && !self.fresh_symbols.contains_key(&name) {
                self.fresh_objects.push(Fresh { definition, key, symbol: Some(name) });
                self.fresh_symbols.insert(name, index);
                return Ok(Val::symbol(name));
            } else if self.pass.host.get_object_key(name).as_ref() == Some(&expected_key) {
                return Ok(Val::symbol(name));
            }
        }
        unreachable!("the loop ends at the first unused name")
    }

    /// A new symbol is named after its `new` and its key, so all functions that request it agree on the name.
    fn make_base_name(&mut self, definition: DefId, key: &[Val]) -> EvalResult<String> {
        let mut parts = vec![self.pass.program.definitions[definition].name.clone()];
        for &part in key {
            parts.push(match part.as_operand() {
                Some((Some(owner), operand)) => format!("{owner}.{}", self.format_ordinal(owner, operand)),
                Some((_, Value::Const(constant))) if let Some(name) = constant.as_global() => {
                    name.to_string()
                }
                _ => self.format_for_interpolation(part)?,
            });
        }
        Ok(parts.join("."))
    }

    /// Names `value` by its index in the layout, which printing and reparsing the function preserves.
    fn format_ordinal(&mut self, owner: Sym, value: Value) -> String {
        match (value, self.get_function(owner, Dependency::Everything)) {
            (Value::Inst(inst), Ok(function)) => format!("inst{}", function.get_ordinal(inst)),
            (Value::Block(block), Ok(function)) => {
                format!("block{}", function.get_block_index(block).unwrap_or(u32::MAX))
            }
            (Value::Param(param), _) => param.to_string(),
            (Value::Local(local), _) => local.to_string(),
            _ => String::new(),
        }
    }

    pub(crate) fn get_fresh_object(&self, object: Val) -> Option<Fresh> {
        let index = match object.kind() {
            ValKind::Fresh(index) => index,
            ValKind::Const(symbol) => *self.fresh_symbols.get(&symbol.as_global()?)?,
            _ => return None,
        };
        Some(self.fresh_objects[index as usize])
    }

    pub(crate) fn get_fresh_symbol_key(&self, name: Sym) -> EvalResult<Option<Key>> {
        let fresh = self.get_fresh_object(Val::constant(Const::global(name)));
        fresh.map(|fresh| Ok((fresh.definition, self.heap.export_value(fresh.key)?))).transpose()
    }

    /// Returns the type of `object`, or `None` unless it is an object that does not exist yet.
    pub(crate) fn get_fresh_type(&self, object: Val) -> Option<&Ty> {
        Some(&self.pass.program.definitions[self.get_fresh_object(object)?.definition].ty)
    }

    /// Returns the arguments of `object` as a tuple, or `None` if `definition` did not create it.
    pub fn get_object_key(&mut self, object: Val, definition: DefId) -> Option<Val> {
        if let Some(fresh) = self.get_fresh_object(object) {
            return (fresh.definition == definition).then_some(fresh.key);
        }
        let (creator, key) = match object.kind() {
            ValKind::Const(symbol) => &self.pass.host.get_object_key(symbol.as_global()?)?,
            _ => self.objects.keys.get(&object)?,
        };
        (*creator == definition).then(|| self.heap.import_value(key))
    }
}
