//! Built-ins for lists, groups and stacks.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::{Builtin, Role};
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::value::{Tag, Val, ValKind};

pub(super) const ALL: &[Builtin] = builtins! {
    /// The element of a list at an index, counting from 0. It is an error if there is none.
    "[T][Int]: T" (cx, list, index) => {
        let Some(element) = cx.get_element(list, index) else {
            return Err(RuleDiagnostic::error(format!(
                "there is no element {} in a list of {}",
                cx.format_value(index),
                cx.heap.get_items(list).len()
            )));
        };
        element
    },
    /// The element of a list at an index, counting from 0, or `none` if there is none.
    "[T].get(Int): T?" (cx, list, index) => cx.get_element(list, index),
    /// The number of elements in the list.
    "[T].count: Int" (cx, list) => Val::from_usize(cx.heap.get_items(list).len()),
    /// Whether the list has no elements.
    "[T].is_empty: Bool" (cx, list) => cx.heap.get_items(list).is_empty(),
    /// The first element of the list, unless it is empty.
    "[T].first: T?" (cx, list) => cx.heap.get_items(list).first().copied(),
    /// The last element of the list, unless it is empty.
    "[T].last: T?" (cx, list) => cx.heap.get_items(list).last().copied(),
    /// Whether a list contains a value. A long list is searched through a hash index.
    "T in [T]: Bool" (cx, element, list) where role = Role::Membership => {
        cx.heap.find_element(list, element).is_some()
    },
    /// The index of the first occurrence of a value in the list.
    "[T].index_of(T): Int?" (cx, list, element) => cx.heap.find_element(list, element).map(Val::from_usize),
    /// The intersection of two lists: the elements of the first that the second contains.
    "[T] & [T]: [T]" (cx, a, b) where role = Role::NonConstantCost => {
        let mut common = cx.heap.get_items(a).to_vec();
        common.retain(|&element| cx.heap.find_element(b, element).is_some());
        cx.heap.alloc_list(&common)
    },
    /// The concatenation of two lists.
    "[T] ++ [T]: [T]" (cx, a, b) where role = Role::NonConstantCost => match (cx.heap.get_items(a), cx.heap.get_items(b)) {
        ([], _) => b,
        (_, []) => a,
        (first, second) => {
            cx.check_memory_limit(first.len() + second.len())?;
            cx.heap.concat_lists(a, b)
        }
    },
    /// The number of elements in a list, as in `count(u for u in x.uses)`.
    "count([T]): Int" (cx, list) => Val::from_usize(cx.heap.get_items(list).len()),
    /// The first element of a list. A comprehension stops as soon as it has one.
    "first([T]): T?" (cx, list) where role = Role::First => cx.heap.get_items(list).first().copied(),
    /// The last element of a list, unless it is empty.
    "last([T]): T?" (cx, list) => cx.heap.get_items(list).last().copied(),
    /// The minimum element of a list, unless it is empty.
    "min([T]): T?" (cx, list) where role = Role::NonConstantCost => cx.find_extremum(list, Ordering::Less),
    /// The maximum element of a list, unless it is empty.
    "max([T]): T?" (cx, list) where role = Role::NonConstantCost => cx.find_extremum(list, Ordering::Greater),
    /// The sum of a list of integers.
    "sum([Int]): Int" (cx, list) where role = Role::NonConstantCost => {
        cx.copy_elements(list).into_iter().try_fold(Val::int(0), |sum, term| cx.add_integers(sum, term))?
    },
    /// The elements of a list in the order of `<`.
    "sorted([T]): [T]" (cx, list) where role = Role::NonConstantCost => {
        let mut elements = cx.copy_elements(list);
        cx.sort_by_key(&mut elements, |&element| element);
        cx.heap.alloc_flat_list(elements)
    },
    /// A multiset: a key that is equal for the same elements in any order. It is cheaper than `sorted`.
    "bag([T]): Any" (cx, list) where role = Role::NonConstantCost => {
        let mut elements = smallvec::SmallVec::<[Val; 4]>::from_slice(cx.heap.get_items(list));
        elements.sort_unstable_by_key(|element| element.to_bits());
        cx.heap.intern_record(Tag::BAG, &elements)
    },
    /// The elements of a list in reverse order.
    "reversed([T]): [T]" (cx, list) where role = Role::NonConstantCost => {
        cx.heap.alloc_flat_list(cx.copy_elements(list).into_iter().rev())
    },
    /// A list without duplicates. The first occurrence of each element is kept.
    "distinct([T]): [T]" (cx, list) where role = Role::NonConstantCost => {
        let all = cx.heap.get_items(list);
        let mut seen = FxHashSet::default();
        let is_new = |&(index, element): &(usize, &Val)| {
            if all.len() <= 16 { !all[..index].contains(element) } else { seen.insert(*element) }
        };
        let kept: smallvec::SmallVec<[Val; 8]> = all.iter().enumerate().filter(is_new).map(|(_, &new)| new).collect();
        if kept.len() == all.len() { list } else { cx.heap.alloc_flat_list(kept) }
    },
    /// The pairs of elements that have the same index, up to the length of the shorter list.
    "zip([T], [U]): [(T, U)]" (cx, a, b) where role = Role::NonConstantCost => {
        cx.alloc_pairs(cx.copy_elements(a).into_iter().zip(cx.copy_elements(b)))
    },
    /// Each element of a list, paired with its index.
    "indexed([T]): [(Int, T)]" (cx, list) where role = Role::NonConstantCost => {
        cx.alloc_pairs((0..).map(Val::int).zip(cx.copy_elements(list)))
    },
    /// The group with this key, which may be empty.
    "{T => U}[T]: [U]" (cx, groups, key) => {
        let ValKind::Groups(number) = groups.kind() else { unreachable!() };
        let key = cx.heap.canonicalize(key);
        cx.heap.groups[number as usize].lists.get(&key).copied().unwrap_or(Val::EMPTY_LIST)
    },
    /// The keys, in order of first occurrence.
    "{T => U}.keys: [T]" (cx, groups) => {
        let ValKind::Groups(number) = groups.kind() else { unreachable!() };
        cx.heap.groups[number as usize].keys
    },
    /// The state of the stack on entry to an instruction, before that instruction's pushes and pops.
    "Stack<T>[Inst]: Stacked<T>" (cx, stack, inst) => {
        let (_, owner, inst, _) = cx.resolve_inst_and_block(inst)?;
        match stack.kind() {
            ValKind::Stack(number) if owner == cx.current_function => Val::stacked(number, inst),
            _ => return Err(RuleDiagnostic::error("a stack walks only the function being edited")),
        }
    },
    /// The top entry of the stack.
    "Stacked<T>.top: T?" (cx, stacked) => {
        let (number, at) = unpack_stacked(stacked);
        cx.heap.stacks[number].iter_entries(at).next()
    },
    /// The number of entries on the stack.
    "Stacked<T>.height: Int" (cx, stacked) => {
        let (number, at) = unpack_stacked(stacked);
        Val::int(cx.heap.stacks[number].get_height(at).into())
    },
    /// The number of stack entries above the topmost occurrence of a value.
    "Stacked<T>.depth_of(T): Int?" (cx, stacked, entry) => {
        let (number, at) = unpack_stacked(stacked);
        let entry = cx.heap.canonicalize(entry);
        cx.heap.stacks[number].find_depth(at, entry).map(|depth| Val::int(depth.into()))
    },
    /// The entries of the stack, from the top down.
    "Stacked<T>.entries: [T]" (cx, stacked) where role = Role::NonConstantCost => {
        let (number, at) = unpack_stacked(stacked);
        cx.heap.alloc_flat_list(cx.heap.stacks[number].iter_entries(at).collect::<Vec<_>>())
    },
};

fn unpack_stacked(stacked: Val) -> (usize, rewright_ir::Inst) {
    let ValKind::Stacked(number, at) = stacked.kind() else {
        unreachable!("the type checker guarantees a `Stacked` value")
    };
    (number as usize, at)
}

impl EvalContext<'_> {
    pub(crate) fn copy_elements(&self, list: Val) -> Vec<Val> {
        self.heap.get_items(list).to_vec()
    }

    fn get_element(&self, list: Val, index: Val) -> Option<Val> {
        self.heap.get_items(list).get(index.as_index()?).copied()
    }

    fn find_extremum(&mut self, list: Val, side: Ordering) -> Option<Val> {
        self.copy_elements(list)
            .into_iter()
            .reduce(|best, next| if self.compare_values(next, best) == side { next } else { best })
    }

    pub(super) fn alloc_pairs(&mut self, pairs: impl Iterator<Item = (Val, Val)>) -> Val {
        let pairs: Vec<Val> = pairs.map(|(a, b)| self.heap.intern_record(Tag::TUPLE, &[a, b])).collect();
        self.heap.alloc_flat_list(pairs)
    }

    pub(super) fn alloc_string(&mut self, text: &str) -> EvalResult<Val> {
        self.check_memory_limit(text.len() / 8)?;
        Ok(self.heap.alloc_string(text))
    }
}
