//! The total order on values, which `<`, `min`, `sorted` and `order by` share.
//!
//! Instructions, blocks and points are ordered by layout, variants by declaration order, and tuples and lists
//! lexicographically. The order never depends on interning indices.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::EvalContext;
use crate::value::{Tag, Val, ValKind};

impl EvalContext<'_> {
    #[inline(always)]
    pub fn compare_values(&mut self, a: Val, b: Val) -> Ordering {
        match (a.as_int(), b.as_int()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => self.compare_values_slow(a, b),
        }
    }

    fn compare_values_slow(&mut self, a: Val, b: Val) -> Ordering {
        if let Some((a, b)) = self.heap.get_i128(a).zip(self.heap.get_i128(b)) {
            return a.cmp(&b);
        }
        if (a.as_block().and(b.as_block()).is_some() || a.as_inst().and(b.as_inst()).is_some())
            && let order @ (Ordering::Less | Ordering::Greater) =
                self.get_sort_rank(a).cmp(&self.get_sort_rank(b))
        {
            return order;
        }
        // A stack of the pairs still to be compared, each with whether it sorts in reverse.
        let mut pending: SmallVec<[(Val, Val, bool); 8]> = smallvec::smallvec![(a, b, false)];
        while let Some((a, b, reversed)) = pending.pop() {
            let order = match (a.kind(), b.kind()) {
                _ if a == b => Ordering::Equal,
                (ValKind::Record(x, ..), ValKind::Record(y, ..)) if x.is_point() && y.is_point() => {
                    self.get_sort_rank(a).cmp(&self.get_sort_rank(b))
                }
                (ValKind::Record(x, ..), ValKind::Record(y, ..)) if x != y => x.cmp(&y),
                (ValKind::Record(Tag::BAG, ..), ValKind::Record(..)) => {
                    let xs = self.get_ordered_items(a);
                    let ys = self.get_ordered_items(b);
                    pending.push((self.heap.alloc_list(&xs), self.heap.alloc_list(&ys), reversed));
                    Ordering::Equal
                }
                (ValKind::Record(..), ValKind::Record(..)) | (ValKind::List(..), ValKind::List(..)) => {
                    let xs = self.heap.get_items(a);
                    let ys = self.heap.get_items(b);
                    let inner = reversed ^ matches!(a.kind(), ValKind::Record(Tag::DESCENDING, ..));
                    // Cells are canonical, so the first pair that differs at all nearly always decides.
                    pending.push((Val::from_usize(xs.len()), Val::from_usize(ys.len()), reversed));
                    pending.extend(
                        xs.iter().zip(ys).filter(|(x, y)| x != y).rev().map(|(&x, &y)| (x, y, inner)),
                    );
                    Ordering::Equal
                }
                (ValKind::Int(_) | ValKind::Big(_), ValKind::Int(_) | ValKind::Big(_)) => {
                    self.heap.get_big_int(a).cmp(&self.heap.get_big_int(b))
                }
                (ValKind::Const(x), ValKind::Const(y)) => x
                    .to_signed()
                    .cmp(&y.to_signed())
                    .then_with(|| self.format_value(a).cmp(&self.format_value(b))),
                (ValKind::Str(x), ValKind::Str(y)) => x.as_str().cmp(y.as_str()),
                _ => self
                    .get_sort_rank(a)
                    .cmp(&self.get_sort_rank(b))
                    .then_with(|| self.format_value(a).cmp(&self.format_value(b))),
            };
            if order.is_ne() {
                return if reversed { order.reverse() } else { order };
            }
        }
        Ordering::Equal
    }

    /// Returns a sort key: the kind of `value`, followed by its position among values of that kind.
    fn get_sort_rank(&mut self, value: Val) -> (u8, u32, u32, u32) {
        let mut block = |block: Val| {
            self.resolve_block(block)
                .ok()
                .and_then(|(view, _, block)| view.get_block_index(block))
                .unwrap_or(u32::MAX)
        };
        match value.kind() {
            ValKind::None => (0, 0, 0, 0),
            ValKind::Bool(value) => (1, value.into(), 0, 0),
            ValKind::Int(_) | ValKind::Big(_) => (2, 0, 0, 0),
            ValKind::Str(_) => (3, 0, 0, 0),
            ValKind::Const(_) => (4, 0, 0, 0),
            ValKind::Param(_, param) => (5, param.as_u32(), 0, 0),
            ValKind::Local(_, local) => (6, local.as_u32(), 0, 0),
            ValKind::Block(..) => (7, block(value), 0, 0),
            ValKind::Inst(..) | ValKind::Use(..) => {
                let index = if let ValKind::Use(_, _, index) = value.kind() { index + 1 } else { 0 };
                let Ok((_, owner, _, block)) = self.resolve_inst_and_block(value) else {
                    return (7, u32::MAX, 0, index);
                };
                let (_, block, ..) = self.get_sort_rank(Val::block(owner, block));
                (
                    7,
                    block,
                    self.resolve_inst(value).map_or(0, |(view, _, inst)| view.get_position(inst)),
                    index,
                )
            }
            ValKind::Record(tag, start) if tag.is_point() => {
                let (_, block, position, _) = self.get_sort_rank(self.heap.get_cell(start));
                (8, block, if tag == Tag::END { u32::MAX } else { position }, u32::from(tag == Tag::AFTER))
            }
            ValKind::Record(..) => (9, 0, 0, 0),
            ValKind::List(..) => (10, 0, 0, 0),
            ValKind::Fresh(number) => (11, u32::MAX, number, 0),
            _ => (12, 0, 0, 0),
        }
    }

    /// Returns the value of a comprehension. Each row has a sort key if `ordered`, a group key if `grouped`, and an
    /// element.
    #[inline]
    pub fn finish_comprehension(&mut self, rows: &[Val], ordered: bool, grouped: bool) -> Val {
        if ordered || grouped {
            self.sort_and_group_rows(rows, ordered, grouped)
        } else {
            self.heap.alloc_list(rows)
        }
    }

    fn sort_and_group_rows(&mut self, rows: &[Val], ordered: bool, grouped: bool) -> Val {
        let mut rows: Vec<&[Val]> = rows.chunks(1 + usize::from(ordered) + usize::from(grouped)).collect();
        if ordered {
            self.sort_by_key(&mut rows, |row| row[0]);
        }
        if grouped {
            return self.heap.alloc_groups(rows.iter().map(|row| (row[row.len() - 2], row[row.len() - 1])));
        }
        self.heap.alloc_list(&rows.iter().map(|row| row[1]).collect::<Vec<_>>())
    }

    /// Returns the items of a list or record. The items of a bag are sorted.
    pub(super) fn get_ordered_items(&mut self, value: Val) -> Vec<Val> {
        let mut items = self.copy_elements(value);
        if let ValKind::Record(Tag::BAG, ..) = value.kind() {
            self.sort_by_key(&mut items, |&item| item);
        }
        items
    }

    /// Sorts `items` stably by the order of their keys.
    pub fn sort_by_key<T>(&mut self, items: &mut [T], key: impl Fn(&T) -> Val) {
        items.sort_by(|a, b| self.compare_values(key(a), key(b)));
    }
}
