//! Built-ins for dominance.
//!
//! A program point is encoded as a number: its block's preorder number in the dominator tree, then its position.
//! The points that a block or an instruction dominates then form one range, and any two such ranges nest or are
//! disjoint.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Builtin, Role};
use crate::context::{Dependency, EvalContext};
use crate::diagnostic::EvalResult;
use crate::value::{Tag, Val, ValKind};

pub(super) const ALL: &[Builtin] = builtins! {
    /// The block's immediate dominator, as `DomTreeNode::getIDom`.
    "Block.idom: Block?" (cx, block) => {
        let (function, owner, block) = cx.resolve_block(block)?;
        function.dominators().parent(block).map(|parent| Val::block(owner, parent))
    },
    /// The block's children in the dominator tree, in layout order.
    "Block.children: [Block]" (cx, block) where role = Role::NonConstantCost => {
        cx.list_related_blocks("children", block, |function, block| function.dominators().children(block))?
    },
    /// Whether the block is reachable from the entry, as `DominatorTree::isReachableFromEntry`.
    "Block.is_reachable: Bool" (cx, block) => {
        cx.resolve_block(block).map(|(function, _, block)| function.dominators().is_reachable(block))?
    },
    /// The block's preorder number in the dominator tree, like `DomTreeNode::getDFSNumIn`. A dominator has a lower number than the blocks that it strictly dominates.
    "Block.preorder: Int" (cx, block) => {
        cx.resolve_block(block).map(|(function, _, block)| Val::int(function.dominators().subtree(block).start.into()))?
    },
    /// Whether the value's definition dominates the start of a block, like `DominatorTree::dominates`. A block dominates itself.
    "Value.dominates(Block): Bool" (cx, a, b) => cx.dominates(a, b)?,
    /// Whether the value's definition dominates the point just before an instruction, like `DominatorTree::dominates`.
    "Value.dominates(Inst): Bool" (cx, a, b) => cx.dominates(a, b)?,
    /// Whether the value's definition dominates a point: it is on every path to it. Constants and parameters dominate every reachable point.
    "Value.dominates(Point): Bool" (cx, a, b) => cx.dominates(a, b)?,
    /// The nearest dominator of a point in a list of blocks and instructions. It takes logarithmic time.
    "nearest_dominator([T], Point): T?" (cx, list, at) where role = Role::NonConstantCost => {
        cx.find_nearest_dominator(list, at)?
    },
    /// The nearest dominator of an instruction in a list of blocks and instructions. It takes logarithmic time.
    "nearest_dominator([T], Inst): T?" (cx, list, at) where role = Role::NonConstantCost => {
        cx.find_nearest_dominator(list, at)?
    },
};

impl EvalContext<'_> {
    /// Returns the range from the point `value` (or just before the block or instruction `value`) to the end of its
    /// block's dominator subtree. The range is empty if the block is unreachable.
    #[inline]
    fn get_range_from_point(&mut self, value: Val) -> EvalResult<Range<u64>> {
        let (anchor, tag) = if let Some((tag, start)) = value.as_record() {
            (self.heap.get_cell(start), tag)
        } else {
            (value, Tag::BEFORE)
        };
        let (function, block, position) = match anchor.as_inst() {
            Some((owner, _)) => {
                self.record_dependency(owner, Dependency::Graph);
                let (function, _, inst, block) = self.resolve_inst_and_block(anchor)?;
                let position = function.get_position(inst) + u32::from(tag == Tag::AFTER);
                (function, block, position)
            }
            _ => self
                .resolve_block(anchor)
                .map(|(function, _, block)| (function, block, if tag == Tag::END { u32::MAX } else { 0 }))?,
        };
        let subtree = function.dominators().subtree(block);
        Ok(u64::from(subtree.start) << 32 | u64::from(position)..u64::from(subtree.end) << 32)
    }

    #[inline]
    fn get_dominated_range(&mut self, value: Val) -> EvalResult<Range<u64>> {
        match value.kind() {
            ValKind::Inst(..) => self.get_range_from_point(value).map(|range| range.start + 1..range.end),
            ValKind::Block(..) | ValKind::Fresh(_) => self.get_range_from_point(value),
            _ => Ok(0..u64::MAX),
        }
    }

    fn dominates(&mut self, value: Val, point: Val) -> EvalResult<bool> {
        let point = self.get_range_from_point(point)?;
        Ok(!point.is_empty() && self.get_dominated_range(value)?.contains(&point.start))
    }

    fn find_nearest_dominator(&mut self, list: Val, at: Val) -> EvalResult<Option<Val>> {
        let point = self.get_range_from_point(at)?;
        if point.is_empty() {
            return Ok(None);
        }
        // The cached table records no dependencies, so each caller depends on the whole function.
        if self.heap.get_items(list).len() > 4 && self.tracker.is_some() {
            self.record_dependency(self.current_function, Dependency::Everything);
        }
        if self.heap.get_items(list).len() <= 4 {
            let mut nearest = None;
            for candidate in SmallVec::<[Val; 4]>::from_slice(self.heap.get_items(list)) {
                let range = self.get_dominated_range(candidate)?;
                if range.contains(&point.start) && nearest.is_none_or(|(start, _)| start < range.start) {
                    nearest = Some((range.start, candidate));
                }
            }
            return Ok(nearest.map(|(_, candidate)| candidate));
        }
        if !self.caches.dominator_regions.contains_key(&list) {
            let regions = self.build_dominator_regions(list)?;
            self.caches.dominator_regions.insert(list, regions);
        }
        let regions = &self.caches.dominator_regions[&list];
        Ok(Some(regions[regions.partition_point(|&(start, _)| start <= point.start) - 1].1))
    }

    /// Returns the points at which the nearest dominator in `list` changes, each with the new dominator.
    fn build_dominator_regions(&mut self, list: Val) -> EvalResult<Vec<(u64, Val)>> {
        let count = self.heap.get_items(list).len();
        let mut ranges = Vec::with_capacity(count);
        for candidate in self.copy_elements(list) {
            ranges.push((self.get_dominated_range(candidate)?, candidate));
        }
        ranges.retain(|(range, _)| !range.is_empty());
        ranges.sort_by_key(|(range, _)| range.start);
        let mut regions = Vec::with_capacity(2 * count + 2);
        let mut open = SmallVec::<[(u64, Val); 8]>::new();
        regions.push((0, Val::NONE));
        for (range, candidate) in ranges.into_iter().chain([(u64::MAX..u64::MAX, Val::NONE)]) {
            while let Some(&(end, _)) = open.last().filter(|(end, _)| *end <= range.start) {
                open.pop();
                regions.push((end, open.last().map(|&(_, outer)| outer).into()));
            }
            regions.push((range.start, candidate));
            open.push((range.end, candidate));
        }
        Ok(regions)
    }
}
