//! Adapts the metadata of copied instructions: debug locations, loop IDs and alias scopes.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{AttachmentEditor, get_attachment, with_attachment};
use crate::llvm::metadata::{DebugLocation, GeneratedNode, Identity, Operand, SubprogramCloner};
use crate::llvm::semantics::annotations::{self, Class, Sites};
use crate::llvm::semantics::{Attribute, Intrinsic, Opcode};
use crate::{
    Attr, CopyId, CopyTarget, EditLog, Effects, Function, InstData, Metadata, MetadataRef, Symbols, Value,
};

const SCOPE_ATTACHMENTS: [Attribute; 2] = [Attribute::MdAliasScope, Attribute::MdNoAlias];

/// See [`Context::adapt_copies`](crate::Context::adapt_copies).
pub(in crate::llvm) fn adapt_copies(
    copies: &mut [InstData],
    target: CopyTarget,
    id: CopyId,
    symbols: &dyn Symbols,
) {
    let metadata = symbols.metadata().unwrap_or_default();
    let declared_scopes = collect_declared_scopes(copies.iter(), &metadata);
    let mut mapper = MetadataMapper::new(&metadata, id);
    if let CopyTarget::Inlined(Some(call_site)) = target {
        // Two calls at one source position are still two instances of the callee.
        let identity = Some(Identity { original: call_site, copy: Some(id) });
        mapper.call_site =
            metadata.get_location(call_site).map(|location| DebugLocation { identity, ..location }.intern());
    }
    for copy in copies {
        let attrs = copy.attrs;
        remove_local_attachments(copy, target);
        for key in SCOPE_ATTACHMENTS {
            let Some(list) = get_attachment(attrs, key) else { continue };
            let mapped = map_scope_list(list, key, &metadata, |scope| {
                if declared_scopes.contains(&scope) {
                    Some(mapper.clone_self_referential(scope))
                } else {
                    (target == CopyTarget::SameFunctionBlocks).then_some(scope)
                }
            });
            copy.attrs = with_attachment(copy.attrs, key, mapped);
        }
        if let Some(list) = get_declared_scope_list(copy) {
            let clone_scope = |scope| Some(mapper.clone_self_referential(scope));
            let mapped = map_scope_list(list, Attribute::MdNoAlias, &metadata, clone_scope);
            copy.operands[1] = Value::Word(mapped.unwrap_or(list).to_sym());
        }
        if let CopyTarget::Inlined(location) | CopyTarget::Elsewhere(location) = target {
            mapper.map_loop_id(copy, attrs);
            let inlined = copy.location.and_then(|own| mapper.map_location(own));
            copy.location = if copy.is(Effects::DEBUG) { inlined } else { inlined.or(location) };
            convert_assignment_record(copy);
        }
    }
}

/// Gives `clone`, which is a renamed copy of a function, debug information of its own.
pub(in crate::llvm) fn adapt_cloned_function(
    clone: &mut Function,
    subprogram: Option<MetadataRef>,
    symbols: &dyn Symbols,
) {
    let metadata: Arc<Metadata> = symbols.metadata().unwrap_or_default();
    let mut mapper = MetadataMapper::new(&metadata, CopyId { function: clone.name, serial_number: 0 });
    let cloner = subprogram.map(|subprogram| SubprogramCloner {
        metadata: &metadata,
        subprogram,
        function: clone.name,
    });
    mapper.cloner = cloner.as_ref();
    let cloned_subprogram = cloner.as_ref().map(|cloner| cloner.map_node(cloner.subprogram));
    clone.attrs = with_attachment(clone.attrs, Attribute::MdDbg, cloned_subprogram);
    for inst in clone.insts().collect::<Vec<_>>() {
        let data = &mut clone[inst];
        let attrs = data.attrs;
        remove_local_attachments(data, CopyTarget::Elsewhere(None));
        for key in SCOPE_ATTACHMENTS {
            data.attrs = with_attachment(data.attrs, key, get_attachment(attrs, key));
        }
        mapper.map_loop_id(data, attrs);
        data.location = data.location.and_then(|location| mapper.map_location(location));
        convert_assignment_record(data);
        if let Some(cloner) = &cloner
            && data.is(Effects::DEBUG)
        {
            for operand in &mut data.operands {
                if let Value::Word(node) = operand {
                    *node = cloner.map_node(MetadataRef::from_sym(*node)).to_sym();
                }
            }
        }
    }
}

/// An alias scope holds between two executions of its declaration. Once a declaration has been copied, the
/// instructions outside the copied region can be reached from either one, so they lose that scope.
pub(super) fn separate_alias_scopes(editor: &mut AttachmentEditor<'_>, log: &EditLog, symbols: &dyn Symbols) {
    // For each scope, the instructions that are in every copied region that declares it.
    let mut owners = FxHashMap::<MetadataRef, FxHashSet<_>>::default();
    let mut metadata = None;
    for region in &log.copies {
        let originals = region.originals.iter().map(|&inst| &editor.function[inst]);
        if originals.clone().all(|original| get_declared_scope_list(original).is_none()) {
            continue;
        }
        let metadata = metadata.get_or_insert_with(|| symbols.metadata().unwrap_or_default());
        let members: FxHashSet<_> = region.originals.iter().copied().collect();
        for scope in collect_declared_scopes(originals, metadata) {
            owners.entry(scope).or_insert_with(|| members.clone()).retain(|inst| members.contains(inst));
        }
    }
    let Some(metadata) = metadata else { return };
    for inst in editor.function.insts().collect::<Vec<_>>() {
        for key in SCOPE_ATTACHMENTS {
            let Some(list) = get_attachment(editor.function[inst].attrs, key) else { continue };
            let keep_scope =
                |scope| owners.get(&scope).is_none_or(|owners| owners.contains(&inst)).then_some(scope);
            editor.set_attachment(inst, key, map_scope_list(list, key, &metadata, keep_scope));
        }
    }
}

/// Returns the argument of a call of `llvm.experimental.noalias.scope.decl`.
fn get_declared_scope_list(data: &InstData) -> Option<MetadataRef> {
    match data.operands.get(1) {
        Some(&Value::Word(list)) if Intrinsic::of(data) == Some(Intrinsic::ExperimentalNoaliasScopeDecl) => {
            Some(MetadataRef::from_sym(list))
        }
        _ => None,
    }
}

fn collect_declared_scopes<'a>(
    insts: impl Iterator<Item = &'a InstData>,
    metadata: &Metadata,
) -> FxHashSet<MetadataRef> {
    let mut scopes = FxHashSet::default();
    for list in insts.filter_map(get_declared_scope_list).filter_map(|list| metadata.get_node(list)) {
        scopes.extend(list.references());
    }
    scopes
}

/// Maps each scope in the attachment `key`, and omits those that map to `None`. A shorter `!alias.scope` would claim
/// more, so that attachment is dropped whole.
fn map_scope_list(
    list: MetadataRef,
    key: Attribute,
    metadata: &Metadata,
    map_scope: impl FnMut(MetadataRef) -> Option<MetadataRef>,
) -> Option<MetadataRef> {
    let scopes: Vec<MetadataRef> = metadata.get_node(list)?.references().collect();
    let mapped: Vec<MetadataRef> = scopes.iter().copied().filter_map(map_scope).collect();
    if mapped == scopes {
        Some(list)
    } else if mapped.is_empty() || key == Attribute::MdAliasScope && mapped.len() < scopes.len() {
        None
    } else {
        Some(GeneratedNode::Tuple(mapped.into_iter().map(Operand::Node).collect()).intern())
    }
}

/// Removes the attachments that refer to one function, or to one execution of the original.
fn remove_local_attachments(copy: &mut InstData, target: CopyTarget) {
    let is_local = |attr: &Attr| {
        annotations::find_row(attr.key, Sites::INSTRUCTION)
            .is_some_and(|row| row.is_local && (!target.is_same_function() || row.class != Class::Hint))
    };
    if copy.attrs.list().iter().any(is_local) {
        copy.attrs = copy.attrs.retain(|attr| !is_local(attr));
    }
}

/// The store that a `#dbg_assign` was linked to has lost its `!DIAssignID`.
fn convert_assignment_record(record: &mut InstData) {
    if record.opcode == Opcode::DbgAssign {
        record.opcode = Opcode::DbgValue.sym();
        record.operands.drain(3..6);
    }
}

/// Maps the distinct nodes and the debug locations of one copy operation.
struct MetadataMapper<'a> {
    metadata: &'a Metadata,
    id: CopyId,
    /// For inlined code, the location that is appended to each `inlinedAt` chain.
    call_site: Option<MetadataRef>,
    /// For a cloned function, the mapping of scopes.
    cloner: Option<&'a SubprogramCloner<'a>>,
    mapped: FxHashMap<MetadataRef, MetadataRef>,
}

impl<'a> MetadataMapper<'a> {
    fn new(metadata: &'a Metadata, id: CopyId) -> MetadataMapper<'a> {
        MetadataMapper { metadata, id, call_site: None, cloner: None, mapped: FxHashMap::default() }
    }

    /// Returns `None` if the copy has no debug information.
    fn map_location(&mut self, location: MetadataRef) -> Option<MetadataRef> {
        if self.call_site.is_none() && self.cloner.is_none() {
            return None;
        }
        let mut chain = Vec::new();
        let mut numbered_count = 0;
        let mut outer = self.call_site;
        let mut next = Some(location);
        while let Some(link) = next {
            if let Some(&mapped) = self.mapped.get(&link) {
                outer = Some(mapped);
                break;
            }
            // Only numbered nodes can form a cycle.
            numbered_count += usize::from(matches!(link, MetadataRef::Numbered(_)));
            if numbered_count > self.metadata.max_chain_length() {
                return None;
            }
            let data = self.metadata.get_location(link)?;
            chain.push((link, data));
            next = data.inlined_at;
        }
        for (link, data) in chain.into_iter().rev() {
            let scope = self.cloner.map_or(data.scope, |cloner| cloner.map_node(data.scope));
            let identity = data.identity.and(Some(Identity { original: link, copy: Some(self.id) }));
            let mapped = DebugLocation { scope, inlined_at: outer, identity, ..data }.intern();
            self.mapped.insert(link, mapped);
            outer = Some(mapped);
        }
        outer
    }

    /// Gives `copy` a loop ID of its own if `original_attrs` have one.
    fn map_loop_id(&mut self, copy: &mut InstData, original_attrs: crate::Attrs) {
        if let Some(id) = get_attachment(original_attrs, Attribute::MdLlvmLoop)
            && copy.is(Effects::TERMINATOR)
        {
            copy.attrs =
                with_attachment(copy.attrs, Attribute::MdLlvmLoop, Some(self.clone_self_referential(id)));
        }
    }

    /// Clones an alias scope or a loop ID, whose first operand is its identity.
    fn clone_self_referential(&mut self, original: MetadataRef) -> MetadataRef {
        if let Some(&clone) = self.mapped.get(&original) {
            return clone;
        }
        let mut operands = Vec::new();
        for (_, operand) in self.metadata.get_node(original).unwrap_or_default().operands.into_iter().skip(1)
        {
            match operand {
                Operand::Node(node) if self.metadata.get_kind(node) == Some("DILocation") => {
                    operands.extend(self.map_location(node).map(Operand::Node));
                }
                operand => operands.push(operand),
            }
        }
        let identity = Identity { original, copy: Some(self.id) };
        let clone = GeneratedNode::SelfReferential { operands, identity }.intern();
        self.mapped.insert(original, clone);
        clone
    }
}
