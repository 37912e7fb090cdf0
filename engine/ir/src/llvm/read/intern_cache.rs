//! A direct-mapped cache in front of the interners. Code repeats a few words, numbers and attribute
//! lists so often that hashing them would take a fifth of the parsing time.

use std::cell::RefCell;

use crate::{Attr, AttrValue, Attrs, Const, Sym, Type};

const SLOTS: usize = 1 << 10;

struct InternCache {
    /// A word of up to 16 bytes, padded with zeros.
    words: [(u128, Sym); SLOTS],
    integers: [Option<(Type, u64, Const)>; SLOTS],
    lists: [(&'static [Attr], Attrs); SLOTS],
}

thread_local! {
    static CACHE: RefCell<InternCache> = const {
        RefCell::new(InternCache {
            words: [(0, Sym::EMPTY); SLOTS],
            integers: [None; SLOTS],
            lists: [(&[], Attrs::EMPTY); SLOTS],
        })
    };
}

fn slot_index(hash: u64) -> usize {
    (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOTS.ilog2())) as usize
}

/// Interns `text[start..end]`.
#[inline]
pub(super) fn intern_word(text: &[u8], start: usize, end: usize) -> Sym {
    let (Some(window), length @ 1..=16) = (text[start..].first_chunk::<16>(), end - start) else {
        return Sym::from_bytes(&text[start..end]);
    };
    let padded = u128::from_le_bytes(*window) & (u128::MAX >> (128 - 8 * length));
    CACHE.with_borrow_mut(|cache| {
        let entry = &mut cache.words[slot_index(padded as u64 ^ (padded >> 64) as u64)];
        if entry.0 != padded {
            *entry = (padded, Sym::from_bytes(&text[start..end]));
        }
        entry.1
    })
}

#[inline]
pub(super) fn intern_integer(ty: Type, value: u64) -> Const {
    CACHE.with_borrow_mut(|cache| {
        match &mut cache.integers[slot_index(value << 8 ^ u64::from(ty.bits().unwrap_or(0)))] {
            Some(entry) if (entry.0, entry.1) == (ty, value) => entry.2,
            entry => entry.insert((ty, value, Const::int(ty, value.into()))).2,
        }
    })
}

#[inline]
pub(super) fn intern_attrs(list: &[Attr]) -> Attrs {
    if list.is_empty() {
        return Attrs::EMPTY;
    }
    let hash = list.iter().fold(0u64, |hash, attr| {
        let value = match attr.value {
            AttrValue::Int(number) => number,
            AttrValue::Word(word) => word.index() as u64,
            _ => 0,
        };
        (hash.rotate_left(9) ^ attr.key.index() as u64).rotate_left(13) ^ value
    });
    CACHE.with_borrow_mut(|cache| {
        let entry = &mut cache.lists[slot_index(hash)];
        if entry.0 != list {
            let attrs = Attrs::new(list);
            *entry = (attrs.list(), attrs);
        }
        entry.1
    })
}
