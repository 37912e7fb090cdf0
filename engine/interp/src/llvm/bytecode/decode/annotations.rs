//! Decodes the attributes, metadata and operand bundles of an instruction.

use rewright_ir::llvm::metadata::Operand;
use rewright_ir::llvm::semantics::{Attribute, Opcode};
use rewright_ir::{AttrValue, Attrs, Block, Effects, Function, InstData, MetadataRef, Slot, Sym, Value};
use rustc_hash::FxHashSet;

use super::{DecodeResult, Decoder};
use crate::llvm::attribute_checker::values::Assumption;
use crate::llvm::bytecode::{RegIndex, SlowOp};
use crate::llvm::observer::AliasMetadata;

/// The maximum depth of a `!tbaa` type. Type descriptors may form a cycle.
const MAX_TBAA_DEPTH: usize = 32;

impl Decoder<'_, '_> {
    /// Emits the check of the result of a load, an `inttoptr` or an intrinsic against its attributes and metadata.
    pub fn emit_result_constraints(&mut self, to: RegIndex, data: &InstData) {
        let attrs = self.program.expand_attributes(data.attrs);
        self.emit_constraints(to, data.ty, attrs, Slot::Result);
    }

    pub fn emit_constraints(&mut self, first: RegIndex, ty: rewright_ir::Type, attrs: Attrs, slot: Slot) {
        let value = self.make_argument(first, ty, attrs, slot);
        if value.constraints.noundef || value.constraints.bounds.is_some() {
            self.emit_slow_op(SlowOp::ApplyConstraints {
                value,
                role: if slot == Slot::Result { "result" } else { "argument" },
            });
        }
    }

    pub fn decode_assume_bundles(&mut self, data: &InstData) -> DecodeResult<()> {
        let mut rest = data.trailing_operands();
        for (tag, count) in rewright_ir::llvm::semantics::iter_bundles(data.attrs) {
            let bundle_operands = rest.split_off(..count).unwrap_or_default();
            if let Some(assumption) = Assumption::from_bundle_tag(tag) {
                let mut operands = Vec::new();
                for &operand in bundle_operands {
                    let first = self.get_register(operand)?;
                    operands.extend(first..first + self.count_registers(self.type_of(operand))?);
                }
                self.emit_slow_op(SlowOp::Assume { assumption, operands });
            }
        }
        Ok(())
    }

    /// Emits an operation that reports the alias metadata of an access of `size` bytes to an open environment.
    pub fn decode_alias_metadata(&mut self, data: &InstData, pointer: RegIndex, size: u64) {
        if !self.program.is_open {
            return;
        }
        let Some(metadata) = self.program.module.metadata() else { return };
        let operands = |node: MetadataRef| metadata.get_node(node).map_or(Vec::new(), |node| node.operands);
        let attached = |key: Attribute| match data.attrs.get(Slot::Whole, key) {
            Some(AttrValue::Word(node)) => operands(MetadataRef::from_sym(node)),
            _ => Vec::new(),
        };
        let nodes = |operands: &[(Sym, Operand)]| -> Vec<MetadataRef> {
            operands
                .iter()
                .filter_map(|(_, operand)| if let Operand::Node(node) = operand { Some(*node) } else { None })
                .collect()
        };
        let tag = attached(Attribute::MdTbaa);
        let (path, field) = match (&nodes(&tag)[..], tag.get(2)) {
            (&[base, own], Some((_, Operand::Const(offset)))) => {
                (Some(own), (base != own).then_some((base, *offset)))
            }
            (other, _) => (other.first().copied(), None),
        };
        let claim = AliasMetadata {
            is_write: data.opcode != Opcode::Load,
            types: std::iter::successors(path, |&ty| nodes(&operands(ty)).first().copied())
                .take(MAX_TBAA_DEPTH)
                .collect(),
            field,
            scopes: nodes(&attached(Attribute::MdAliasScope)),
            noalias_scopes: nodes(&attached(Attribute::MdNoAlias)),
            is_invariant: data.attrs.has(Attribute::MdInvariantLoad)
                || data.attrs.has(Attribute::MdInvariantGroup),
        };
        if claim != (AliasMetadata { is_write: claim.is_write, ..AliasMetadata::default() }) {
            self.emit_slow_op(SlowOp::RecordAliasMetadata { pointer, size, metadata: claim.into() });
        }
    }
}

/// Returns the blocks that run inside a `catchpad` or a `cleanuppad`.
pub(super) fn find_funclet_blocks(function: &Function) -> FxHashSet<Block> {
    let is_pad = |data: &InstData| data.opcode == Opcode::CatchPad || data.opcode == Opcode::CleanupPad;
    let mut worklist: Vec<Block> = function.layout.clone();
    worklist.retain(|&block| function.insts_of(block).any(|inst| is_pad(&function[inst])));
    let mut inside: FxHashSet<Block> = worklist.iter().copied().collect();
    while let Some(block) = worklist.pop() {
        let Some(last) = function.insts_of(block).last().map(|inst| &function[inst]) else { continue };
        let parent = |value: Value| {
            if let Value::Inst(inst) = value { Some(function[inst].operands[0]) } else { None }
        };
        let stays = match Opcode::of(last) {
            Some(Opcode::CatchRet) => {
                parent(last.operands[0]).and_then(parent).is_some_and(|outer| matches!(outer, Value::Inst(_)))
            }
            Some(Opcode::CleanupRet | Opcode::CatchSwitch) => false,
            _ => true,
        };
        let next = last.blocks().take(if last.is(Effects::CALL) { 1 } else { usize::MAX });
        worklist.extend(next.filter(|&next| stays && inside.insert(next)));
    }
    inside
}
