//! Built-ins for basic blocks, control-flow edges and insertion points.

use rewright_ir::{Block, Effects, Function};

use super::{Builtin, Role};
use crate::context::{Dependency, EvalContext, IndexedFunction};
use crate::diagnostic::EvalResult;
use crate::value::{Tag, Val, ValKind};

pub(super) const ALL: &[Builtin] = builtins! {
    /// The block's instructions, excluding debug records, as `BasicBlock::instructionsWithoutDebug`.
    "Block.insts: [Inst]" (cx, of) where role = Role::NonConstantCost => {
        let (_, owner, block) = cx.resolve_block_contents(of)?;
        cx.get_or_build_list("insts", of, (owner, Dependency::Block(block)), |function, heap| {
            heap.alloc_flat_list(
                function.body
                    .insts_of(block)
                    .filter(|&inst| function.is_non_debug(inst))
                    .map(|inst| Val::inst(owner, inst)),
            )
        })?
    },
    /// The block's first instruction.
    "Block.first: Inst?" (cx, block) => {
        let (function, owner, block) = cx.resolve_block_contents(block)?;
        function.find_non_debug(function.body.first(block), Function::next).map(|inst| Val::inst(owner, inst))
    },
    /// The block's last instruction.
    "Block.last: Inst?" (cx, block) => {
        let (function, owner, block) = cx.resolve_block_contents(block)?;
        function.find_non_debug(function.body.last(block), Function::prev).map(|inst| Val::inst(owner, inst))
    },
    /// The block's first terminator, as `BasicBlock::getTerminator` or `MachineBasicBlock::getFirstTerminator`.
    "Block.terminator: Inst?" (cx, block) => {
        let (function, owner, block) = cx.resolve_block_contents(block)?;
        let backward = std::iter::successors(function.body.last(block), |&inst| function.body.prev(inst))
            .filter(|&inst| function.is_non_debug(inst));
        backward
            .take_while(|&inst| function.body[inst].is(Effects::TERMINATOR))
            .last()
            .map(|inst| Val::inst(owner, inst))
    },
    /// The block's successors, as `successors`: in order, and one for each edge.
    "Block.successors: [Block]" (cx, block) where role = Role::NonConstantCost => {
        cx.list_related_blocks("successors", block, |function, block| function.flow().successors(block))?
    },
    /// The block's predecessors, as `predecessors`: in layout order, and one for each edge.
    "Block.predecessors: [Block]" (cx, block) where role = Role::NonConstantCost => {
        cx.list_related_blocks("predecessors", block, |function, block| function.flow().predecessors(block))?
    },
    /// The block's index in the layout, from 0.
    "Block.index: Int" (cx, block) => {
        let (function, _, block) = cx.resolve_block(block)?;
        Val::int(function.get_block_index(block).map_or(-1, i64::from))
    },
    /// The next block in the layout.
    "Block.next: Block?" (cx, block) => cx.get_block_at_offset(block, 1)?,
    /// The previous block in the layout.
    "Block.prev: Block?" (cx, block) => cx.get_block_at_offset(block, -1)?,
    /// The block's parent function, as `BasicBlock::getParent`.
    "Block.function: Function" (cx, block) where role = Role::Owner => cx.get_parent_function(block)?,
    /// Whether the block's label has an attribute, such as `landing-pad`.
    "Block.has(String): Bool" (cx, block, key) => {
        let (function, _, block) = cx.resolve_block(block)?;
        function.body.blocks[block].attrs.has(key.as_sym())
    },
    /// Whether the block's address is taken by a `blockaddress` anywhere in the module, as `BasicBlock::hasAddressTaken`.
    "Block.is_address_taken: Bool" (cx, block) => {
        let context = cx.pass.context;
        let (function, _, block) = cx.resolve_block(block)?;
        context.is_address_taken(&function.body, block)
    },
    /// Whether the block is an exception-handling pad, as `BasicBlock::isEHPad`.
    "Block.is_pad: Bool" (cx, block) => {
        cx.resolve_block(block)?;
        cx.resolve_block_contents(block).map(|(function, _, block)| function.body.is_pad(block))?
    },
    /// The pad's unwind destination in Machine IR, as `WasmEHFuncInfo::getUnwindDest`: the pad that receives the exceptions that this one does not catch.
    "Block.unwinds_to: Block?" (cx, block) => {
        let (function, owner, block) = cx.resolve_block(block)?;
        function.body.blocks[block].unwinds_to.map(|pad| Val::block(owner, pad))
    },
    /// Whether the block is on a cycle of the control-flow graph.
    "Block.on_cycle: Bool" (cx, block) => cx.resolve_block(block).map(|(function, _, block)| function.find_scc(block).1)?,
    /// The representative block of this block's strongly connected component.
    "Block.component: Block" (cx, block) => {
        cx.resolve_block(block).map(|(function, owner, block)| Val::block(owner, function.find_scc(block).0))?
    },
    /// The insertion point just before an instruction. Before a block's first instruction is the start of the block.
    "before Inst: Point" (cx, inst) => cx.make_insertion_point(Tag::BEFORE, inst)?,
    /// The insertion point just after an instruction, which is earlier than the point before the next one.
    "after Inst: Point" (cx, inst) => cx.make_insertion_point(Tag::AFTER, inst)?,
    /// The insertion point at the start of a block, before its phis and debug records.
    "start of Block: Point" (cx, block) => cx.make_insertion_point(Tag::START, block)?,
    /// The insertion point at the end of a block, after its terminators.
    "end of Block: Point" (cx, block) => cx.make_insertion_point(Tag::END, block)?,
    /// The block that contains the insertion point.
    "Point.block: Block" (cx, point) => match cx.heap.get_items(point)[0] {
        inst if inst.as_inst().is_some() => cx.resolve_inst_and_block(inst).map(|(_, owner, _, block)| Val::block(owner, block))?,
        block if block.as_block().is_some() => block,
        other => return Err(cx.make_uncommitted_error(other)),
    },
};

impl EvalContext<'_> {
    /// Returns the canonical form of an insertion point, so that insertions at the same point are ordered together.
    pub(super) fn make_insertion_point(&mut self, tag: Tag, anchor: Val) -> EvalResult<Val> {
        let (tag, anchor) = match (tag, anchor.kind()) {
            (Tag::BEFORE, ValKind::Inst(..)) => match self.resolve_inst_and_block(anchor)? {
                // The start of a block would not give a new instruction the location of a debug record.
                (function, owner, inst, block)
                    if function.body.prev(inst).is_none() && function.is_non_debug(inst) =>
                {
                    (Tag::START, Val::block(owner, block))
                }
                _ => (tag, anchor),
            },
            (Tag::END, ValKind::Block(..)) => match self.resolve_block_contents(anchor)? {
                (function, _, block) if function.body.first(block).is_none() => (Tag::START, anchor),
                _ => (tag, anchor),
            },
            _ => (tag, anchor),
        };
        Ok(self.heap.intern_record(tag, &[anchor]))
    }

    #[inline]
    pub(super) fn list_related_blocks(
        &mut self,
        kind: &'static str,
        of: Val,
        blocks: fn(&IndexedFunction, Block) -> &[Block],
    ) -> EvalResult<Val> {
        let Some((owner, block)) = of.as_block() else { return Err(self.make_uncommitted_error(of)) };
        self.get_or_build_list(kind, of, (owner, Dependency::Graph), |function, heap| {
            heap.alloc_flat_list(blocks(function, block).iter().map(|&block| Val::block(owner, block)))
        })
    }

    fn get_block_at_offset(&mut self, block: Val, distance: isize) -> EvalResult<Option<Val>> {
        let (function, owner, block) = self.resolve_block(block)?;
        let index =
            function.get_block_index(block).and_then(|index| (index as usize).checked_add_signed(distance));
        Ok(index.and_then(|index| function.body.layout.get(index)).map(|&block| Val::block(owner, block)))
    }
}
