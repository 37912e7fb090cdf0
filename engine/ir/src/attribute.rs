//! Attributes: the properties of an instruction, block, local or symbol other than its operands.

use std::sync::LazyLock;

use crate::intern::{Cache, Interner};
use crate::{Hole, Sym, Type};

/// An interned list of [`Attr`]s, in the order written.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Attrs(u32);

/// A flag (`nsw`, `tail`), a setting (`align 8`, `predicate eq`), an attribute (`allocsize(0)`,
/// `"alloc-family"="malloc"`, `#7`) or a metadata attachment (`!tbaa !3`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attr {
    pub slot: Slot,
    /// A string attribute's key keeps its quotes, and an attachment's keeps its `!`.
    pub key: Sym,
    pub value: AttrValue,
}

/// What an attribute describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Whole,
    Result,
    /// An operand index on an instruction, or a parameter index on a symbol.
    Operand(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    Flag,
    Int(u64),
    Type(Type),
    /// Text without its outer parentheses or quotes: `0,1`, `alloc,zeroed`, `!3`.
    Word(Sym),
    /// Only in a [`Snippet`](crate::Snippet).
    Hole(Hole),
    /// Only in a pattern, for `volatile?`: the attribute may be present or absent.
    Optional,
}

static LISTS: LazyLock<Interner<[Attr]>> = LazyLock::new(|| Interner::with_initial_items([&[][..]]));
thread_local!(static CACHE: Cache<[Attr]> = Cache::default());

impl Attr {
    pub fn flag(key: impl Into<Sym>) -> Attr {
        Attr { slot: Slot::Whole, key: key.into(), value: AttrValue::Flag }
    }
}

impl Attrs {
    pub const EMPTY: Attrs = Attrs(0);

    pub fn new(list: &[Attr]) -> Attrs {
        if list.is_empty() {
            return Attrs::EMPTY;
        }
        Attrs(CACHE.with(|cache| LISTS.intern(cache, list, || list.into())))
    }

    #[inline]
    pub fn list(self) -> &'static [Attr] {
        if self == Attrs::EMPTY { &[] } else { LISTS.get(self.0) }
    }

    /// Ignores aliases and groups; see
    /// [`Annotations::expand_aliases`](crate::Annotations::expand_aliases).
    #[inline]
    pub fn get(self, slot: Slot, key: impl Into<Sym>) -> Option<AttrValue> {
        let key = key.into();
        self.list().iter().find(|attr| attr.key == key && attr.slot == slot).map(|attr| attr.value)
    }

    /// Whether `key` is present in [`Slot::Whole`].
    #[inline]
    pub fn has(self, key: impl Into<Sym>) -> bool {
        self.get(Slot::Whole, key).is_some()
    }

    /// Returns this list with `attr` replacing the entry with the same slot and key, or appended.
    pub fn with(self, attr: Attr) -> Attrs {
        let mut list = self.list().to_vec();
        match list.iter_mut().find(|old| old.key == attr.key && old.slot == attr.slot) {
            Some(old) => *old = attr,
            None => list.push(attr),
        }
        Attrs::new(&list)
    }

    pub fn without(self, slot: Slot, key: impl Into<Sym>) -> Attrs {
        let key = key.into();
        self.retain(|attr| attr.key != key || attr.slot != slot)
    }

    /// Adds `first` to every operand index, which maps a callee's parameters to a call's operands.
    pub fn shift_operand_indices(self, first: u32) -> Attrs {
        self.map_operand_indices(|index| Some(index + first))
    }

    /// Maps every operand index through `map_index`, and drops the attributes for which it returns
    /// `None`.
    pub fn map_operand_indices(self, map_index: impl Fn(u32) -> Option<u32>) -> Attrs {
        let moved = self.list().iter().filter_map(|&attr| match attr.slot {
            Slot::Operand(index) => Some(Attr { slot: Slot::Operand(map_index(index)?), ..attr }),
            _ => Some(attr),
        });
        Attrs::new(&moved.collect::<Vec<_>>())
    }

    pub fn retain(self, keep: impl Fn(&Attr) -> bool) -> Attrs {
        Attrs::new(&self.list().iter().copied().filter(keep).collect::<Vec<_>>())
    }
}

impl std::fmt::Debug for Attrs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.list().fmt(f)
    }
}
