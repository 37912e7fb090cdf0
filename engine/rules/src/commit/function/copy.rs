//! Clones instructions and blocks, from any function.
//!
//! Every copy is allocated before any is filled in, so copies may refer to each other in any order.

use std::sync::Arc;

use rewright_ir::{
    Block, BlockOrigin, CopiedRegion, CopyTarget, Effects, Function, Inst, InstData, Name, Sym, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::editor::{FunctionEditor, SourcePosition};
use super::placement::{Item, Point};
use crate::context::VisibleSymbols;
use crate::diagnostic::EvalResult;
use crate::eval::Edit;
use crate::program::Action;
use crate::value::{Tag, Val, ValKind};

/// Selects the value map that `copied` reads: that of the copies with one key, or of the keyless copies of one match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CopyScope {
    Key(Val),
    Match(usize),
    /// One keyless copy, identified by the start index of its edit's arguments. No other copy remaps its operands.
    Edit(usize),
}

/// The value that an original is mapped to.
#[derive(Clone, Copy)]
enum MappedValue {
    Resolved(Value),
    /// A value from `replacing`, which may itself be a copy.
    Unresolved(Val),
    /// The value is being resolved. Reaching it again means a cycle.
    InProgress,
}

#[derive(Default)]
pub(super) struct Copies {
    value_map: FxHashMap<(CopyScope, Val), MappedValue>,
    pub scopes: FxHashSet<CopyScope>,
    /// The label of each copied block.
    pub labels: FxHashSet<Block>,
    /// Maps each copy of one of this function's own blocks to the original and the edit.
    pub originals: FxHashMap<Block, (Block, Edit)>,
    /// Maps each instruction of those originals to the block that contained it.
    pub original_blocks: FxHashMap<Inst, Block>,
    /// Those originals and their copies, each with the start index of its edit's arguments, which identifies the edit.
    pub members: FxHashSet<(usize, Block)>,
}

/// The originals of one `copy of`, with their copies.
pub(super) struct Region {
    scope: CopyScope,
    parts: Vec<(Val, Value)>,
    are_blocks: bool,
    has_substitutions: bool,
}

impl Copies {
    /// Updates the value map for the copies that have been replaced.
    pub fn apply_replacements(&mut self, replacement: impl Fn(Value) -> Option<Value>) {
        for mapped in self.value_map.values_mut() {
            if let MappedValue::Resolved(value) = mapped {
                *value = replacement(*value).unwrap_or(*value);
            }
        }
    }
}

impl FunctionEditor<'_, '_> {
    pub(super) fn get_copy_scope(&mut self, key: Val, edit: &Edit) -> CopyScope {
        if key == Val::NONE {
            CopyScope::Match(edit.match_index)
        } else {
            CopyScope::Key(self.context.heap.canonicalize(key))
        }
    }

    fn get_scope_of_edit(&mut self, key: Val, edit: &Edit) -> CopyScope {
        if key == Val::NONE { CopyScope::Edit(edit.arguments.start) } else { self.get_copy_scope(key, edit) }
    }

    /// Returns the value to which the copies of `scope` map `original`, or `original` itself if they do not map it.
    pub(super) fn map_value(&mut self, scope: CopyScope, original: Val, edit: &Edit) -> EvalResult<Value> {
        match self.copies.value_map.get(&(scope, original)).copied() {
            None => self.resolve_value(original, edit),
            Some(MappedValue::Resolved(value)) => Ok(value),
            Some(MappedValue::InProgress) => {
                Err(self.create_error(edit.site, "these copies are each replaced by the other", None))
            }
            Some(MappedValue::Unresolved(given)) => {
                self.copies.value_map.insert((scope, original), MappedValue::InProgress);
                let value = self.resolve_value(given, edit)?;
                self.copies.value_map.insert((scope, original), MappedValue::Resolved(value));
                Ok(value)
            }
        }
    }

    /// Returns the value to which `edit`, a copy of blocks, maps `value` of this function.
    pub(super) fn map_value_by_edit(&mut self, edit: &Edit, value: Value) -> EvalResult<Value> {
        let Action::Copy { key, .. } = self.get_action(edit) else { unreachable!("it copied a block") };
        let scope = self.get_scope_of_edit(key, edit);
        self.map_value(scope, Val::from_operand(self.function.name, value), edit)
    }
}

/// In `replacing`, `copied(v)` is the value to which the match's earlier copies map `v`.
fn map_substitution(editor: &FunctionEditor<'_, '_>, new: Val, edit: &Edit) -> MappedValue {
    match (new.kind(), editor.context.heap.get_items(new)) {
        (ValKind::Record(Tag::COPIED, ..), &[original]) => editor
            .copies
            .value_map
            .get(&(CopyScope::Match(edit.match_index), original))
            .copied()
            .unwrap_or(MappedValue::Unresolved(original)),
        _ => MappedValue::Unresolved(new),
    }
}

/// Returns the body of `owner`, or `None` if it is the function being edited, which the context does not contain.
fn load_foreign_body(editor: &mut FunctionEditor<'_, '_>, owner: Sym) -> EvalResult<Option<Arc<Function>>> {
    (owner != editor.function.name).then(|| editor.context.get_body(owner)).transpose()
}

pub(super) fn allocate_copies(editor: &mut FunctionEditor<'_, '_>, edit: &Edit) -> EvalResult<Region> {
    let Action::Copy { what, key, replacing, .. } = editor.get_action(edit) else {
        unreachable!("it is a copy")
    };
    let mut region = Region {
        scope: editor.get_scope_of_edit(key, edit),
        parts: Vec::new(),
        are_blocks: false,
        has_substitutions: false,
    };
    editor.copies.scopes.insert(region.scope);
    let mut replaced = FxHashSet::default();
    let mut entries = Vec::new();
    for pair in editor.list_elements(replacing) {
        let &[old, new] = editor.context.heap.get_items(pair) else {
            unreachable!("the type checker guarantees a pair")
        };
        entries.push((old, map_substitution(editor, new, edit)));
        replaced.insert(old);
        region.has_substitutions |= match old.kind() {
            ValKind::Inst(owner, inst) if owner == editor.function.name => {
                !editor.function[inst].is(Effects::PHI)
            }
            kind => !matches!(kind, ValKind::Block(..)),
        };
    }
    for original in editor.list_elements(what) {
        match original.kind() {
            ValKind::Inst(..) => {
                region.parts.push((original, Value::Inst(editor.create_inst(Name::Unnamed))))
            }
            ValKind::Block(owner, block) => {
                let foreign = load_foreign_body(editor, owner)?;
                let from = foreign.as_deref().unwrap_or(&editor.function);
                let name = get_copy_name(from, from.blocks[block].name);
                let insts: Vec<Val> = from.insts_of(block).map(|inst| Val::inst(owner, inst)).collect();
                let label = editor.create_block(name);
                editor.copies.labels.insert(label);
                if foreign.is_none() {
                    editor.copies.originals.insert(label, (block, edit.clone()));
                    editor
                        .copies
                        .original_blocks
                        .extend(editor.function.insts_of(block).map(|inst| (inst, block)));
                    editor.copies.members.extend([block, label].map(|member| (edit.arguments.start, member)));
                }
                region.parts.push((original, Value::Block(label)));
                for inst in insts.into_iter().filter(|inst| !replaced.contains(inst)) {
                    region.parts.push((inst, Value::Inst(editor.create_inst(Name::Unnamed))));
                }
                region.are_blocks = true;
            }
            _ => {
                return Err(editor.create_error(
                    edit.site,
                    "only existing instructions and blocks can be copied",
                    None,
                ));
            }
        }
    }
    // A block that `replacing` names is still copied, but branches to it go elsewhere.
    let mapped = region
        .parts
        .iter()
        .filter(|(old, _)| !matches!(old.kind(), ValKind::Block(..)) || !replaced.contains(old));
    entries.extend(mapped.map(|&(old, new)| (old, MappedValue::Resolved(new))));
    let mut add_to_scope = |scope| {
        editor.copies.value_map.extend(entries.iter().map(|&(old, mapped)| ((scope, old), mapped)));
    };
    add_to_scope(region.scope);
    if key == Val::NONE {
        add_to_scope(CopyScope::Match(edit.match_index));
    }
    Ok(region)
}

pub(super) fn copy_region(
    editor: &mut FunctionEditor<'_, '_>,
    region: Region,
    point: Point,
    inlined_at: Val,
    edit: &Edit,
) -> EvalResult<SmallVec<[Item; 2]>> {
    let position = point.get_source_position(&editor.function);
    let call = (inlined_at != Val::NONE).then(|| editor.resolve_inst(inlined_at, edit)).transpose()?;
    let is_block =
        |&(old, new): &(Val, Value)| matches!(old.kind(), ValKind::Block(..)).then_some((old, new));
    let labels: FxHashMap<Val, Value> = region.parts.iter().filter_map(is_block).collect();
    let (target, contents) = adapt_copies(editor, &region, position, call)?;
    let mut contents = contents.into_iter();
    let mut logged = CopiedRegion {
        target,
        originals: Vec::new(),
        copies: Vec::new(),
        has_substitutions: region.has_substitutions,
    };
    let mut items = SmallVec::new();
    for &(original, copy) in &region.parts {
        if let Value::Block(label) = copy {
            items.push(Item::Label(Some(label)));
            let origin = match (target, original.as_block()) {
                (CopyTarget::Inlined(_), _) => BlockOrigin::Inlined,
                (CopyTarget::SameFunctionBlocks, Some((_, block))) => BlockOrigin::CopyOf(block),
                _ => continue,
            };
            editor.changes.log.copied_blocks.insert(label, origin);
        }
        let (Some((owner, inst)), Value::Inst(copy)) = (original.as_inst(), copy) else { continue };
        let is_foreign = owner != editor.function.name;
        let mut data = contents.next().expect("each instruction has been adapted");
        if !target.is_same_function() && data.is(Effects::DEBUG) && data.location.is_none() {
            continue;
        }
        logged.copies.push(copy);
        if !is_foreign {
            logged.originals.push(inst);
        }
        if region.are_blocks && data.is(Effects::PHI) {
            let mut entries = SmallVec::new();
            for entry in data.operands.chunks_exact(2) {
                // An incoming value from outside the copied blocks is not remapped.
                match labels.get(&Val::from_operand(owner, entry[1])) {
                    Some(&label) => entries.extend([
                        editor.map_value(region.scope, Val::from_operand(owner, entry[0]), edit)?,
                        label,
                    ]),
                    None if !is_foreign => entries.extend_from_slice(entry),
                    None => {}
                }
            }
            data.operands = entries;
        } else {
            for operand in &mut data.operands {
                *operand = editor.map_value(region.scope, Val::from_operand(owner, *operand), edit)?;
            }
        }
        let position = SourcePosition {
            span: if is_foreign { position.span } else { data.span },
            location: data.location,
        };
        editor.initialize_inst(copy, data, position, edit);
        items.push(Item::Inst(copy));
    }
    editor.changes.log.copies.push(logged);
    Ok(items)
}

/// Returns the instructions of `region` with the metadata that they need at `position`, or when inlined at `call`.
fn adapt_copies(
    editor: &mut FunctionEditor<'_, '_>,
    region: &Region,
    position: SourcePosition,
    call: Option<Inst>,
) -> EvalResult<(CopyTarget, Vec<InstData>)> {
    let mut target =
        if region.are_blocks { CopyTarget::SameFunctionBlocks } else { CopyTarget::SameFunction };
    let mut contents = Vec::with_capacity(region.parts.len());
    for (owner, inst) in region.parts.iter().filter_map(|(original, _)| original.as_inst()) {
        let foreign = load_foreign_body(editor, owner)?;
        let source = foreign.as_deref().unwrap_or(&editor.function);
        contents.push(InstData { name: get_copy_name(source, source[inst].name), ..source[inst].clone() });
        if foreign.is_some() {
            target = CopyTarget::Elsewhere(position.location);
        }
    }
    if let Some(call) = call {
        target = CopyTarget::Inlined(editor.function[call].location);
    }
    let symbols = VisibleSymbols(editor.context.pass.host, &editor.context.objects);
    editor.context.pass.context.adapt_copies(
        &mut contents,
        target,
        editor.function.create_copy_id(),
        &symbols,
    );
    Ok((target, contents))
}

fn get_copy_name(from: &Function, name: Name) -> Name {
    let name =
        from.resolve_name(name).filter(|name| !name.starts_with(|c: char| c.is_ascii_digit() || c == '"'));
    name.map_or(Name::Unnamed, |name| Name::Hint(Sym::new(&name)))
}
