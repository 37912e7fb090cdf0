//! Fixes up the calls that an edit created or moved. It gives them their callee's calling convention and ABI
//! attributes, the bundle of the enclosing funclet, and a debug location.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::context::LlvmContext;
use super::metadata::DebugLocation;
use super::semantics::annotations::{self, Class, Sites, SyntaxPosition};
use super::semantics::{
    Attribute, FUNCLET_TAG, Intrinsic, Opcode, OpcodeClass, calling_convention, is_objc_intrinsic,
    is_reserved_name, iter_bundles, with_bundles,
};
use super::shape;
use crate::{
    Annotations, Attr, Attrs, Block, Changes, Effects, Function, Inst, InstData, MetadataRef, Origin, Slot,
    Symbol, SymbolKind, Symbols, Value, VerifierError,
};

pub(super) fn fix_up_calls(
    function: &mut Function,
    changes: &Changes<'_>,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> Result<(), VerifierError> {
    let filter_calls = |function: &Function, insts: &[Inst]| -> Vec<Inst> {
        let is_call = |&inst: &Inst| function[inst].is(Effects::CALL) && function.block_of(inst).is_some();
        insts.iter().copied().filter(is_call).collect()
    };
    let mut calls_by_callee = None;
    for (insts, is_retargeted) in [(changes.created, false), (changes.retargeted, true)] {
        for call in filter_calls(function, insts) {
            let expected = match function[call].callee().and_then(|callee| symbols.symbol(callee)) {
                Some(callee)
                    if calling_convention::forwards_arguments(callee.attrs)
                        && calling_convention::forwards_arguments(function[call].attrs) =>
                {
                    None
                }
                Some(callee) if callee.kind == SymbolKind::Function => {
                    remove_mismatched_abi(function, call, &callee, is_retargeted)?;
                    Some(callee.attrs.shift_operand_indices(1))
                }
                _ if is_retargeted => None,
                _ => find_similar_call_attributes(
                    function,
                    call,
                    calls_by_callee.get_or_insert_with(|| group_calls_by_callee(function)),
                ),
            };
            let data = &mut function[call];
            if let Some(expected) = expected {
                data.attrs = with_abi_of(data, expected, is_retargeted);
            }
        }
    }

    let placed = filter_calls(function, changes.inserted);
    if placed.is_empty() {
        return Ok(());
    }
    let is_strict = context.expand_aliases(function.attrs).has(Attribute::StrictFp);
    let funclets = if function.attrs.has(Attribute::Personality) { color_funclets(function) } else { None };
    let line_zero = get_subprogram(function.attrs).map(|scope| DebugLocation::line_zero(scope).intern());
    for call in placed {
        let block = function.block_of(call).expect("the call is in a block");
        let data = &mut function[call];
        let is_intrinsic = data.callee().is_some_and(is_reserved_name);
        if is_strict && !context.expand_aliases(data.attrs).has(Attribute::StrictFp) {
            data.attrs = data.attrs.with(Attr::flag(Attribute::StrictFp));
        }
        if !is_intrinsic {
            data.location = data.location.or(line_zero);
        }
        match funclets.as_ref().map_or(Funclet::Outside, |funclets| funclets[block]) {
            Funclet::Unreached => {}
            _ if !needs_funclet(data, context) && iter_bundles(data.attrs).next().is_none() => {}
            Funclet::Outside => set_funclet(data, None),
            Funclet::In(pad) => set_funclet(data, Some(pad)),
            Funclet::Multiple => {
                return Err(VerifierError::at(
                    call,
                    "this call is in a block that several funclets share, so it can have no `funclet` bundle",
                ));
            }
        }
    }
    Ok(())
}

/// Returns the `!dbg` attachment among `attrs`, the attributes of a function.
pub(super) fn get_subprogram(attrs: Attrs) -> Option<MetadataRef> {
    super::maintain::get_attachment(attrs, Attribute::MdDbg)
}

/// Groups the calls of `function`, including erased ones, by callee operand.
fn group_calls_by_callee(function: &Function) -> FxHashMap<Value, Vec<Inst>> {
    let mut calls = FxHashMap::<_, Vec<_>>::default();
    for inst in (0..function.inst_count() as u32).map(Inst::from_u32) {
        if function[inst].is(Effects::CALL) {
            calls.entry(function[inst].operands[0]).or_default().push(inst);
        }
    }
    calls
}

/// Returns the attributes of an earlier call that has the same callee operand and the same types as `call`.
fn find_similar_call_attributes(
    function: &Function,
    call: Inst,
    calls: &FxHashMap<Value, Vec<Inst>>,
) -> Option<Attrs> {
    let types = |inst: Inst| function[inst].main_operands().iter().map(|&operand| function.type_of(operand));
    let similar = calls.get(&function[call].operands[0])?.iter().copied();
    let similar = similar.filter(|&other| {
        other < call && function[other].ty == function[call].ty && types(other).eq(types(call))
    });
    let nearest = similar.min_by_key(|&other| {
        (function[other].span != function[call].span, function[other].origin != Origin::Source)
    });
    nearest.map(|other| function[other].attrs)
}

/// Removes from a retargeted call the ABI attributes that `callee` lacks. A call from a template is rejected
/// if it passes an argument by value where `callee` takes a pointer, since either could be intended.
/// `signext` and `zeroext` stay, because they are harmless and a declaration in a rule may omit them.
fn remove_mismatched_abi(
    function: &mut Function,
    call: Inst,
    callee: &Symbol,
    is_retargeted: bool,
) -> Result<(), VerifierError> {
    let expected = callee.attrs.shift_operand_indices(1);
    let fixed_count = callee.ty.signature().0.len();
    let is_stale = |attr: &Attr| {
        let is_declared = match attr.slot {
            Slot::Whole => false,
            Slot::Result => true,
            Slot::Operand(index) => {
                index as usize <= fixed_count
                    && !matches!(
                        attr.attribute(),
                        Some(
                            Attribute::SignExt
                                | Attribute::ZeroExt
                                | Attribute::ElementType
                                | Attribute::ImmArg
                        )
                    )
            }
        };
        is_declared
            && expected.get(attr.slot, attr.key).is_none()
            && annotations::find_row(attr.key, Sites::PARAMETER).is_some_and(|row| row.class == Class::Abi)
    };
    let attrs = function[call].attrs;
    let is_copy = |attr: &&Attr| {
        matches!(attr.attribute(), Some(Attribute::ByVal | Attribute::InAlloca | Attribute::Preallocated))
    };
    if is_retargeted {
        function[call].attrs = attrs.retain(|attr| !is_stale(attr));
    } else if let Some(attr) = attrs.list().iter().filter(is_copy).find(|attr| is_stale(attr)) {
        let message =
            format!("this call passes an argument `{}`, which `@{}` does not expect", attr.key, callee.name);
        return Err(VerifierError::at(call, message));
    }
    Ok(())
}

/// Returns the attributes of `call` with the calling convention and the ABI attributes of `expected`. Those
/// that a template wrote explicitly stay.
fn with_abi_of(call: &InstData, expected: Attrs, is_retargeted: bool) -> Attrs {
    let is_convention = |attr: &Attr| {
        attr.slot == Slot::Whole && annotations::get_position(attr.key) == SyntaxPosition::Convention
    };
    let mut attrs = call.attrs;
    if is_retargeted
        && annotations::get_calling_convention(attrs) != annotations::get_calling_convention(expected)
    {
        attrs = attrs.retain(|attr| !is_convention(attr));
    }
    let has_convention = attrs.list().iter().any(is_convention);
    let is_abi = |attr: &Attr| match attr.slot {
        Slot::Whole => is_convention(attr) && !has_convention,
        Slot::Operand(index) if index as usize >= call.main_operands().len() => false,
        Slot::Result if call.ty == crate::Type::VOID => false,
        slot if attr.key == Attribute::Align => expected.get(slot, Attribute::ByVal).is_some(),
        _ => {
            let row = annotations::find_row(attr.key, Sites::PARAMETER);
            attr.key != Attribute::ImmArg && row.is_some_and(|row| row.class == Class::Abi)
        }
    };
    let abi = expected.list().iter().filter(|attr| is_abi(attr));
    abi.fold(attrs, |attrs, attr| annotations::set_attribute(attrs, attr.slot, attr.key, Some(attr.value)))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Funclet {
    #[default]
    Unreached,
    Outside,
    In(Inst),
    Multiple,
}

/// Maps each block to its funclet, as `colorEHFunclets` does. Returns `None` if `function` has no funclets.
fn color_funclets(function: &Function) -> Option<SecondaryMap<Block, Funclet>> {
    let is_funclet_pad = |&pad: &Inst| {
        matches!(OpcodeClass::of(function[pad].opcode), OpcodeClass::FuncletPad | OpcodeClass::CatchSwitch)
    };
    let pad_of = |block| function.find_pad_inst(block).filter(is_funclet_pad);
    function.layout.iter().find_map(|&block| pad_of(block))?;
    let parent =
        |pad: Inst| if let Value::Inst(parent) = function[pad].operands[0] { Some(parent) } else { None };
    let mut funclets = SecondaryMap::new();
    let mut worklist = vec![(function.layout[0], Funclet::Outside)];
    while let Some((block, from)) = worklist.pop() {
        let funclet = match (funclets[block], pad_of(block).map_or(from, Funclet::In)) {
            (old_funclet, new) if old_funclet == new || old_funclet == Funclet::Multiple => continue,
            (Funclet::Unreached, new) => new,
            _ => Funclet::Multiple,
        };
        funclets[block] = funclet;
        let successor_funclet =
            match function.last(block).filter(|&last| function[last].opcode == Opcode::CatchRet) {
                Some(exit) => {
                    parent(exit).and_then(parent).and_then(parent).map_or(Funclet::Outside, Funclet::In)
                }
                None => funclet,
            };
        worklist.extend(function.successors(block).map(|next| (next, successor_funclet)));
    }
    Some(funclets)
}

/// Returns whether `call` needs a `funclet` bundle inside a funclet. Code generation needs none on an
/// intrinsic that cannot throw or on inline assembly.
pub(super) fn needs_funclet(call: &InstData, context: &LlvmContext) -> bool {
    match call.callee().filter(|&callee| is_reserved_name(callee)) {
        Some(callee) if is_objc_intrinsic(callee) => true,
        Some(callee) => {
            !call.attrs.has(Attribute::NoUnwind)
                && !context
                    .get_call_attributes(Attrs::EMPTY, callee, Attrs::EMPTY, 1)
                    .has(Attribute::NoUnwind)
        }
        None => {
            !shape::is_inline_assembly(call.operands[0])
                || OpcodeClass::of(call.opcode) == OpcodeClass::Invoke
        }
    }
}

fn set_funclet(call: &mut InstData, pad: Option<Inst>) {
    let mut operand_index = call.main_operands().len();
    let mut bundles: Vec<(&str, usize)> = iter_bundles(call.attrs).collect();
    let index = bundles.iter().position(|&(tag, _)| tag == FUNCLET_TAG);
    operand_index += bundles[..index.unwrap_or(bundles.len())].iter().map(|(_, count)| count).sum::<usize>();
    match (index, pad) {
        (Some(index), Some(pad)) if bundles[index].1 == 1 => {
            call.operands[operand_index] = Value::Inst(pad);
            return;
        }
        (Some(index), None) => {
            let (_, count) = bundles.remove(index);
            call.operands.drain(operand_index..operand_index + count);
            call.trailing -= count as u32;
        }
        (None, Some(pad)) if Intrinsic::of(call) != Some(Intrinsic::Assume) => {
            bundles.push((FUNCLET_TAG, 1));
            call.operands.insert(operand_index, Value::Inst(pad));
            call.trailing += 1;
        }
        _ => return,
    }
    call.attrs = with_bundles(call.attrs, &bundles);
}
