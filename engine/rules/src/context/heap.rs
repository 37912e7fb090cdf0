//! The arena for the lists, records, big integers and groups of one stage.
//!
//! Cells are only appended. Every cell is canonical: a nested list has been interned (hash-consed). So comparing or
//! hashing a value reads at most one level.

use std::hash::BuildHasher;

use cranelift_entity::EntityRef;
use hashbrown::HashTable;
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::epoch_map::{EpochMap, recycle_map, recycle_table};
use super::stacks::Stack;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::value::{OwnedValue, Tag, Val, ValKind};

pub struct Heap {
    /// The fields of a record follow a cell with the field count. All records without fields share cell 0.
    cells: Vec<Val>,
    /// Intern tables for cell ranges: one for list elements and one for record fields.
    intern_tables: [HashTable<InternedRange>; 2],
    /// The start of each record whose only field is a block or an instruction, by that entity's index. Points and
    /// many variants are such records. The first function to use an index bypasses the intern table.
    single_field_records: [EpochMap; 2],
    big_ints: Vec<BigInt>,
    big_int_indices: FxHashMap<BigInt, u32>,
    pub(crate) groups: Vec<Groups>,
    pub(crate) stacks: Vec<Stack>,
    /// The first index of each element, for long lists that were searched more than once.
    element_indices: FxHashMap<Val, Option<FxHashMap<Val, u32>>>,
    /// The memory used by strings and big integers, in cells.
    pub(crate) extra_cells: usize,
}

/// An interned range of cells. The cached hash saves lookups and resizes from reading the cells of other ranges.
struct InternedRange {
    start: u32,
    len: u32,
    hash: u32,
}

pub(crate) struct Groups {
    pub keys: Val,
    pub lists: FxHashMap<Val, Val>,
}

impl Default for Heap {
    fn default() -> Heap {
        Heap {
            cells: vec![Val::from_usize(0)],
            intern_tables: Default::default(),
            single_field_records: Default::default(),
            big_ints: Vec::new(),
            big_int_indices: FxHashMap::default(),
            groups: Vec::new(),
            stacks: Vec::new(),
            element_indices: FxHashMap::default(),
            extra_cells: 0,
        }
    }
}

impl Heap {
    pub(crate) fn clear(&mut self) {
        self.intern_tables.iter_mut().for_each(recycle_table);
        self.cells.truncate(1);
        self.single_field_records.iter_mut().for_each(EpochMap::clear);
        self.big_ints.clear();
        self.groups.clear();
        self.stacks.clear();
        recycle_map(&mut self.big_int_indices);
        recycle_map(&mut self.element_indices);
        self.extra_cells = 0;
    }

    pub fn size(&self) -> usize {
        self.cells.len() + self.extra_cells
    }

    /// Returns the elements of a list or the fields of a record.
    #[inline]
    pub fn get_items(&self, value: Val) -> &[Val] {
        let (start, len) = match (value.as_list(), value.as_record()) {
            (Some((start, len)), _) => (start as usize, len as usize),
            (_, Some((_, start))) => {
                (start as usize, self.get_cell(start - 1).as_index().unwrap_or_default())
            }
            _ => return &[],
        };
        &self.cells[start..start + len]
    }

    /// Returns the elements of `value` if it is a list, and otherwise `value` alone.
    pub(crate) fn flatten_list(&self, value: Val) -> smallvec::SmallVec<[Val; 4]> {
        if value.as_list().is_some() { self.get_items(value).into() } else { smallvec::smallvec![value] }
    }

    #[inline]
    pub(crate) fn get_cell(&self, index: u32) -> Val {
        self.cells[index as usize]
    }

    /// Allocates a list of `items`, which must be canonical. Every value other than a list is.
    #[inline]
    pub(crate) fn alloc_flat_list(&mut self, items: impl IntoIterator<Item = Val>) -> Val {
        let start = self.cells.len();
        self.cells.extend(items);
        Val::list(start as u32, (self.cells.len() - start) as u32)
    }

    #[inline]
    pub fn alloc_list(&mut self, items: &[Val]) -> Val {
        let list = self.alloc_flat_list(items.iter().copied());
        self.canonicalize_cells(self.cells.len() - items.len());
        list
    }

    pub(crate) fn concat_lists(&mut self, first: Val, second: Val) -> Val {
        let start = self.cells.len();
        for (from, len) in [first, second].into_iter().filter_map(Val::as_list) {
            self.cells.extend_from_within(from as usize..from as usize + len as usize);
        }
        Val::list(start as u32, (self.cells.len() - start) as u32)
    }

    /// Interns the lists in the cells from `start` on.
    #[inline]
    fn canonicalize_cells(&mut self, start: usize) {
        for index in start..self.cells.len() {
            self.cells[index] = self.canonicalize(self.cells[index]);
        }
    }

    /// Returns the record with `tag` and no fields, which is the same value in every heap.
    pub(crate) fn unit_record(tag: Tag) -> Val {
        Val::record(tag, 1)
    }

    pub fn intern_record(&mut self, tag: Tag, fields: &[Val]) -> Val {
        self.intern_record_from_iter(tag, fields.iter().copied())
    }

    #[inline]
    pub(crate) fn intern_record_from_iter(
        &mut self,
        tag: Tag,
        fields: impl ExactSizeIterator<Item = Val>,
    ) -> Val {
        self.cells.push(Val::from_usize(fields.len()));
        let start = self.cells.len();
        self.cells.extend(fields);
        Val::record(tag, self.intern_fields(start))
    }

    /// Interns the fields in the cells from `start` on and returns their canonical start. Frees them if they are
    /// duplicates.
    fn intern_fields(&mut self, start: usize) -> u32 {
        self.canonicalize_cells(start);
        let single = match self.cells[start..] {
            [] => Some(1),
            [only] if let Some((_, block)) = only.as_block() => {
                Some(self.single_field_records[0].get_or_insert(block.index(), start as u32))
            }
            [only] if let Some((_, inst)) = only.as_inst() => {
                Some(self.single_field_records[1].get_or_insert(inst.index(), start as u32))
            }
            _ => None,
        };
        let len = self.cells.len() - start;
        let first = single
            .filter(|&existing| len == 0 || self.get_cell(existing) == self.cells[start])
            .unwrap_or_else(|| {
                intern_range(&mut self.intern_tables[1], &self.cells, start as u32, len as u32)
            });
        if first as usize != start {
            self.cells.truncate(start - 1);
        }
        first
    }

    /// Returns the canonical representative of all values equal to `value`.
    #[inline(always)]
    pub fn canonicalize(&mut self, value: Val) -> Val {
        match value.as_list() {
            Some((_, 0)) => Val::EMPTY_LIST,
            Some((start, len)) => {
                Val::list(intern_range(&mut self.intern_tables[0], &self.cells, start, len), len)
            }
            None => value,
        }
    }

    #[inline(always)]
    pub fn are_equal(&self, a: Val, b: Val) -> bool {
        a == b || a.as_list().is_some() && b.as_list().is_some() && self.get_items(a) == self.get_items(b)
    }

    /// Destructures `list` into `parts`, of which the one at index `rest` receives a sublist. Returns `false` if
    /// the length does not match.
    pub fn destructure_list(&self, list: Val, rest: Option<usize>, parts: &mut [Val]) -> bool {
        let (Some((start, _)), items) = (list.as_list(), self.get_items(list)) else { return false };
        match (rest, (items.len() + 1).checked_sub(parts.len())) {
            (None, Some(1)) => parts.iter_mut().zip(items).for_each(|(part, &item)| *part = item),
            (Some(rest), Some(rest_length)) => {
                parts[..rest].copy_from_slice(&items[..rest]);
                parts[rest] = Val::list(start + rest as u32, rest_length as u32);
                parts[rest + 1..].copy_from_slice(&items[rest + rest_length..]);
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn find_element(&mut self, list: Val, element: Val) -> Option<usize> {
        let element = self.canonicalize(element);
        let (start, len) = list.as_list()?;
        let items = &self.cells[start as usize..(start + len) as usize];
        if len > 16 {
            if let Some(index) = self.element_indices.get_mut(&list) {
                let index = index.get_or_insert_with(|| items.iter().copied().zip(0..len).rev().collect());
                return index.get(&element).map(|&position| position as usize);
            }
            self.element_indices.insert(list, None);
        }
        items.iter().position(|&item| item == element)
    }

    /// Groups `(key, element)` pairs by key. Keys and elements keep the order of their first occurrence.
    pub fn alloc_groups(&mut self, pairs: impl ExactSizeIterator<Item = (Val, Val)>) -> Val {
        let count = pairs.len();
        let mut lists: FxHashMap<Val, Val> =
            FxHashMap::with_capacity_and_hasher(count.min(1 << 12), FxBuildHasher);
        let mut keys = Vec::with_capacity(count);
        let mut indexed_elements = Vec::with_capacity(count);
        let mut ends: Vec<u32> = Vec::with_capacity(count);
        // Until the lists are allocated, `lists` maps each key to its index.
        for (key, element) in pairs {
            let key = self.canonicalize(key);
            let index =
                lists.entry(key).or_insert(Val::from_usize(keys.len())).as_index().unwrap_or_default();
            if index == keys.len() {
                keys.push(key);
                ends.push(0);
            }
            ends[index] += 1;
            indexed_elements.push((index, self.canonicalize(element)));
        }
        let mut next = self.cells.len() as u32;
        let mut allocate_list = |end: &mut u32| {
            let list = Val::list(next, *end);
            next += std::mem::replace(end, next);
            list
        };
        let group_lists: Vec<Val> = ends.iter_mut().map(&mut allocate_list).collect();
        lists.values_mut().for_each(|list| *list = group_lists[list.as_index().unwrap_or_default()]);
        self.cells.resize(next as usize, Val::NONE);
        for (index, element) in indexed_elements {
            self.cells[ends[index] as usize] = element;
            ends[index] += 1;
        }
        let keys = self.alloc_flat_list(keys);
        self.groups.push(Groups { keys, lists });
        Val::groups(self.groups.len() as u32 - 1)
    }

    #[inline]
    pub fn alloc_int<T: Copy + TryInto<i64> + Into<BigInt>>(&mut self, value: T) -> Val {
        Val::try_from_int(value).unwrap_or_else(|| self.alloc_big_int(value.into()))
    }

    /// Returns the integer `value`, or `None` if it needs more than 128 bits.
    #[inline]
    pub fn get_i128(&self, value: Val) -> Option<i128> {
        value.as_int().map(i128::from).or_else(|| match value.kind() {
            ValKind::Big(index) => self.big_ints[index as usize].to_i128(),
            _ => None,
        })
    }

    pub fn alloc_big_int(&mut self, value: BigInt) -> Val {
        if let Some(small) = value.to_i64().and_then(Val::try_from_int) {
            return small;
        }
        Val::big(*self.big_int_indices.entry(value).or_insert_with_key(|value| {
            self.extra_cells += 4 + value.bits() as usize / 64;
            self.big_ints.push(value.clone());
            self.big_ints.len() as u32 - 1
        }))
    }

    pub fn get_big_int(&self, value: Val) -> BigInt {
        match value.kind() {
            ValKind::Big(index) => self.big_ints[index as usize].clone(),
            ValKind::Int(small) => small.into(),
            _ => BigInt::ZERO,
        }
    }

    pub(crate) fn alloc_string(&mut self, text: &str) -> Val {
        self.extra_cells += 2 + text.len() / 8;
        Val::from_text(text)
    }

    pub fn export_value(&self, value: Val) -> EvalResult<OwnedValue> {
        self.export_bounded(value, &mut 100_000, 100)
    }

    fn export_bounded(&self, value: Val, budget: &mut usize, depth: usize) -> EvalResult<OwnedValue> {
        let mut items = || -> EvalResult<Vec<OwnedValue>> {
            *budget = budget.saturating_sub(usize::from(depth < 100) * self.get_items(value).len().min(1));
            if depth == 0 || *budget == 0 {
                return Err(RuleDiagnostic::error("this value is nested too deeply to outlive its stage"));
            }
            self.get_items(value).iter().map(|&item| self.export_bounded(item, budget, depth - 1)).collect()
        };
        Ok(match value.kind() {
            ValKind::Big(_) => OwnedValue::Big(self.get_big_int(value)),
            ValKind::List(..) => OwnedValue::List(items()?),
            ValKind::Record(tag, ..) => OwnedValue::Record(tag, items()?),
            ValKind::Groups(_) | ValKind::Stack(_) | ValKind::Stacked(..) => {
                return Err(RuleDiagnostic::error("groups and stacks cannot outlive their stage"));
            }
            _ => OwnedValue::Plain(value),
        })
    }

    pub fn import_value(&mut self, value: &OwnedValue) -> Val {
        match value {
            OwnedValue::Plain(plain) => *plain,
            OwnedValue::Big(big) => self.alloc_big_int(big.clone()),
            OwnedValue::List(items) | OwnedValue::Record(_, items) => {
                let items: Vec<Val> = items.iter().map(|item| self.import_value(item)).collect();
                if let OwnedValue::Record(tag, _) = value {
                    self.intern_record(*tag, &items)
                } else {
                    self.alloc_list(&items)
                }
            }
        }
    }
}

/// Returns the start of the first interned range whose cells equal the `len` cells at `start`.
#[inline(never)]
fn intern_range(table: &mut HashTable<InternedRange>, cells: &[Val], start: u32, len: u32) -> u32 {
    let run = |start: u32| &cells[start as usize..start as usize + len as usize];
    let hash = FxBuildHasher.hash_one(run(start)) as u32;
    // The table uses both the high and the low bits of a hash.
    let widen_hash = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
    let is_same = |existing: &InternedRange| {
        (existing.hash, existing.len) == (hash, len) && run(existing.start) == run(start)
    };
    let entry = table.entry(widen_hash(hash), is_same, |existing| widen_hash(existing.hash));
    entry.or_insert(InternedRange { start, len, hash }).get().start
}
