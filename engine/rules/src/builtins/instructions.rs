//! Built-ins for instructions.

use std::ops::Range;

use rewright_ir::{Const, Effects, Function, Inst, InstData, Slot, Type, TypeKind, Value};

use super::{Builtin, Role};
use crate::context::{Dependency, EvalContext};
use crate::diagnostic::EvalResult;
use crate::value::Val;

pub(super) const ALL: &[Builtin] = builtins! {
    /// The instruction's opcode name in its dialect, as `Instruction::getOpcodeName`.
    "Inst.opcode: String" (cx, inst) where role = Role::Opcode => Val::string(cx.get_inst_data(inst)?.opcode),
    /// The instruction's operands in written order; a call's callee comes first.
    "Inst.operands: [Value]" (cx, inst) => cx.list_operands("operands", inst, false, get_main_operand_range)?,
    /// The instruction's operands as uses, in written order.
    "Inst.operand_uses: [Use]" (cx, inst) => cx.list_operands("operand uses", inst, true, get_main_operand_range)?,
    /// The registers that the instruction defines, as `MachineInstr::defs`.
    "Inst.defs: [Value]" (cx, inst) => cx.list_operands("defs", inst, false, |data| 0..data.defs.into())?,
    /// The instruction's trailing operands: the labels of an invoke, bundle operands, and implicit operands.
    "Inst.trailing: [Value]" (cx, inst) => {
        cx.list_operands("trailing", inst, false, |data| get_main_operand_range(data).end..data.operands.len())?
    },
    /// The blocks among the instruction's operands and trailing operands. For a phi, those are its predecessors.
    "Inst.targets: [Block]" (cx, inst) => {
        let (_, owner, of) = cx.resolve_inst(inst)?;
        cx.get_or_build_list("targets", inst, (owner, Dependency::Inst(of)), |function, heap| {
            heap.alloc_flat_list(function.body[of].blocks().map(|block| Val::block(owner, block)))
        })?
    },
    /// The allocated type of an `alloca` or the source element type of a `getelementptr`, as `getAllocatedType` and `getSourceElementType`. For most other instructions it is `void`.
    "Inst.inner_type: Type" (cx, inst) => Val::from_type(cx.get_inst_data(inst)?.aux),
    /// The function type of a call, as `CallBase::getFunctionType`, or of a `wat` construct.
    "Inst.signature: Type" (cx, inst) => {
        let (function, _, inst) = cx.resolve_inst(inst)?;
        let data = &function.body[inst];
        let params: smallvec::SmallVec<[Type; 8]> =
            data.operands[get_argument_range(data)].iter().map(|&argument| function.body.type_of(argument)).collect();
        Val::from_type(if let TypeKind::Function { .. } = data.aux.kind() {
            data.aux
        } else {
            Type::function(&params, &[data.ty], false)
        })
    },
    /// The callee of a direct call, like `CallBase::getCalledFunction`.
    "Inst.callee: Function?" (cx, inst) => {
        let data = cx.get_inst_data(inst)?;
        let callee = data.callee().map(|name| match data.main_operands()[0] {
            Value::Const(written) if written.ty() == Type::PTR => (name, written),
            _ => (name, Const::global(name)),
        });
        callee.filter(|&(name, _)| cx.is_function(name)).map(|(_, callee)| Val::constant(callee))
    },
    /// The arguments of a call, as `CallBase::args`.
    "Inst.arguments: [Value]" (cx, inst) => cx.list_operands("arguments", inst, false, get_argument_range)?,
    /// The arguments of a call as uses. Spliced into a template they bring their attributes.
    "Inst.argument_uses: [Use]" (cx, inst) => cx.list_operands("argument uses", inst, true, get_argument_range)?,
    /// The incoming values of a phi, each with its incoming block.
    "Inst.entries: [(Value, Block)]" (cx, phi) => {
        let operands = cx.list_operands("operands", phi, false, get_main_operand_range)?;
        let operands = if cx.get_inst_data(phi)?.is(Effects::PHI) { cx.copy_elements(operands) } else { Vec::new() };
        cx.alloc_pairs(operands.chunks_exact(2).map(|entry| (entry[0], entry[1])))
    },
    /// A phi's incoming value for a predecessor, as `PHINode::getIncomingValueForBlock`.
    "Inst.incoming(Block): Value?" (cx, phi, from) => {
        let operands = cx.list_operands("operands", phi, false, get_main_operand_range)?;
        let position = if cx.get_inst_data(phi)?.is(Effects::PHI) { cx.heap.find_element(operands, from) } else { None };
        position.and_then(|position| Some(cx.heap.get_items(operands)[position.checked_sub(1)?]))
    },
    /// The instruction's parent block, as `Instruction::getParent`.
    "Inst.block: Block" (cx, inst) => cx.resolve_inst_and_block(inst).map(|(_, owner, _, block)| Val::block(owner, block))?,
    /// The function that contains the instruction, as `Instruction::getFunction`.
    "Inst.function: Function" (cx, inst) where role = Role::Owner => cx.get_parent_function(inst)?,
    /// The next instruction in the same block, skipping debug records.
    "Inst.next: Inst?" (cx, inst) => cx.get_adjacent_inst(inst, Function::next)?,
    /// The previous instruction in the same block, skipping debug records.
    "Inst.prev: Inst?" (cx, inst) => cx.get_adjacent_inst(inst, Function::prev)?,
    /// The half-open range of instructions from the first to the second, or else to the end of the block.
    "Inst .. Inst: [Inst]" (cx, from, to) where role = Role::NonConstantCost => {
        let (_, owner, from, block) = cx.resolve_inst_and_block(from)?;
        let function = cx.get_function(owner, Dependency::Block(block))?;
        let range = std::iter::successors(Some(from), |&inst| function.body.next(inst))
            .filter(|&inst| function.is_non_debug(inst));
        let range: Vec<Val> =
            range.map(|inst| Val::inst(owner, inst)).take_while(|&inst| inst != to).collect();
        cx.heap.alloc_flat_list(range)
    },
    /// Whether the instruction has a flag, attribute or attachment, under any alias. Those of a call's callee count too, as in `CallBase::hasFnAttr`.
    "Inst.has(String): Bool" (cx, inst, key) where role = Role::Attribute => {
        cx.get_inst_data(inst)?;
        cx.get_inst_attribute(inst, Slot::Whole, key.as_sym()).is_some()
    },
    /// Whether the instruction itself has a flag, attribute or attachment. A callee's do not count.
    "Inst.has_own(String): Bool" (cx, inst, key) where role = Role::Attribute => {
        let attrs = cx.get_inst_data(inst)?.attrs;
        let own = cx.expand_attributes(attrs);
        cx.look_up_attribute(own, Slot::Whole, key.as_sym()).is_some()
    },
    /// The text of an attribute of the instruction or of its callee: `"0,1"` for `allocsize(0,1)`.
    "Inst.attribute(String): String?" (cx, inst, key) where role = Role::Attribute => {
        cx.get_inst_data(inst)?;
        cx.get_inst_attribute(inst, Slot::Whole, key.as_sym()).map(|value| Val::string(cx.format_attribute_value(value)))
    },
    /// The text of a return attribute of a call, as `CallBase::getRetAttr`.
    "Inst.result_attribute(String): String?" (cx, inst, key) where role = Role::Attribute => {
        cx.get_inst_data(inst)?;
        cx.get_inst_attribute(inst, Slot::Result, key.as_sym()).map(|value| Val::string(cx.format_attribute_value(value)))
    },
    /// The instruction's flags, attributes and attachments as text: everything except operands, types and the debug location.
    "Inst.attributes: String" (cx, inst) => {
        let attrs = cx.get_inst_data(inst)?.attrs;
        Val::string(cx.format_attributes(attrs))
    },
    /// The part of `attributes` that determines the operation, like the state that `Instruction::hasSameSpecialState` compares. It omits the flags and hints that `merge` may drop.
    "Inst.essential_attributes: String" (cx, inst) => {
        let &InstData { opcode, attrs, .. } = cx.get_inst_data(inst)?;
        Val::string(cx.format_essential_attributes(opcode, attrs))
    },
    /// The instruction's poison-generating and fast-math flags, such as `nsw` and `nnan`.
    "Inst.flags: [String]" (cx, inst) => {
        let attrs = cx.get_inst_data(inst)?.attrs;
let dialect = cx.pass.context.dialect();
        let is_flag = |attr: &&rewright_ir::Attr| {
            (attr.slot, attr.value) == (Slot::Whole, rewright_ir::AttrValue::Flag)
                && matches!(dialect.attribute_class(attr.key), Some("poison" | "choice"))
        };
        cx.heap.alloc_flat_list(attrs.list().iter().filter(is_flag).map(|attr| Val::string(attr.key)))
    },
    /// Constant folding, like `ConstantFoldInstOperands`: the result of the instruction on these operands, or of an intrinsic call on these arguments. It is `none` unless they are numbers or `poison`, and for undefined behaviour. Flags such as `nsw` are ignored, so an overflow gives the wrapped value.
    "Inst.fold([Value]): Constant?" (cx, inst, operands) => {
        let operands: Option<Vec<_>> = cx.heap.get_items(operands).iter().copied().map(Val::as_constant).collect();
        let context = cx.pass.context;
        let (function, _, inst) = cx.resolve_inst(inst)?;
        operands.and_then(|operands| context.fold_constant(&function.body, inst, &operands)).map(Val::constant)
    },
    /// The tags of a call's operand bundles.
    "Inst.bundles: [String]" (cx, inst) => {
        let attrs = cx.get_inst_data(inst)?.attrs;
        let tags = cx.pass.context.get_bundle_tags(attrs);
        cx.heap.alloc_flat_list(tags.into_iter().map(Val::string))
    },
    /// The class of a flag or an attribute: `poison`, `undefined`, `promise`, `choice`, `abi`, `semantic` or `hint`.
    "attribute_class(String): String?" (cx, key) where role = Role::Attribute => {
        cx.pass.context.dialect().attribute_class(key.as_sym()).map(Val::from_text)
    },
};

fn get_main_operand_range(data: &InstData) -> Range<usize> {
    data.defs.into()..data.operands.len() - data.trailing as usize
}

fn get_argument_range(data: &InstData) -> Range<usize> {
    let main = get_main_operand_range(data);
    if data.is(Effects::CALL) { (main.start + 1).min(main.end)..main.end } else { 0..0 }
}

impl EvalContext<'_> {
    #[inline]
    fn list_operands(
        &mut self,
        kind: &'static str,
        of: Val,
        as_uses: bool,
        which: impl Fn(&InstData) -> Range<usize>,
    ) -> EvalResult<Val> {
        let Some((owner, inst)) = of.as_inst() else { return Err(self.make_uncommitted_error(of)) };
        self.get_or_build_list(kind, of, (owner, Dependency::Inst(inst)), |function, heap| {
            let operands: &[Value] = &function.body[inst].operands;
            let range = which(&function.body[inst]);
            heap.alloc_flat_list(range.map(|index| {
                if as_uses {
                    Val::from_use(owner, inst, index as u32)
                } else {
                    Val::from_operand(owner, operands[index])
                }
            }))
        })
    }

    #[inline]
    fn get_adjacent_inst(
        &mut self,
        of: Val,
        step: fn(&Function, Inst) -> Option<Inst>,
    ) -> EvalResult<Option<Val>> {
        let (function, owner, inst) = self.resolve_inst(of)?;
        Ok(function.find_non_debug(step(&function.body, inst), step).map(|inst| Val::inst(owner, inst)))
    }
}
