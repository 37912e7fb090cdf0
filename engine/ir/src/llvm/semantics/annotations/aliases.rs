//! Attributes that imply others or are aliases of them, and the effective attributes of a call.

use std::sync::LazyLock;

use super::get_position;
use super::memory::{LEGACY_ATTRIBUTES, MemoryEffects};
use crate::llvm::semantics::operand_bundle::{get_bundle_access, iter_bundles};
use crate::llvm::semantics::{Attribute, Intrinsic, calling_convention};
use crate::{Attr, AttrValue, Attrs, Slot, Sym, sym};

/// The flags that `fast` implies, in the order in which LLVM prints them.
pub(super) const FAST_MATH_FLAGS: [Attribute; 7] = {
    use Attribute::*;
    [Reassoc, Nnan, Ninf, Nsz, Arcp, Contract, Afn]
};

/// Returns whether `key` is the default for its position, as `ccc` and `external` are.
#[inline]
pub(super) fn is_default(key: Sym) -> bool {
    static DEFAULTS: LazyLock<[Sym; 4]> = LazyLock::new(|| {
        [sym!("ccc"), Attribute::External.sym(), Attribute::Default.sym(), Attribute::DsoPreemptable.sym()]
    });
    DEFAULTS.contains(&key)
}

/// Returns whether `key` is a default, and `attrs` have nothing else in its position.
pub(in crate::llvm) fn holds_by_default(attrs: Attrs, key: Sym) -> bool {
    is_default(key)
        && !attrs
            .list()
            .iter()
            .any(|attr| attr.slot == Slot::Whole && get_position(attr.key) == get_position(key))
}

/// Returns the flags that `attr` implies. A function's memory attributes are handled by [`MemoryEffects`].
pub(super) fn get_implied_flags(attr: &Attr) -> &'static [Attribute] {
    match attr.attribute() {
        Some(Attribute::Fast) => &FAST_MATH_FLAGS,
        Some(Attribute::InBounds) => &[Attribute::Nusw],
        Some(Attribute::ReadNone) if attr.slot != Slot::Whole => &[Attribute::ReadOnly, Attribute::WriteOnly],
        Some(Attribute::Captures) if attr.value == AttrValue::Word(sym!("none")) => &[Attribute::NoCapture],
        _ => &[],
    }
}

/// Adds to `list` the attributes that its elements imply, and their aliases from other LLVM versions.
pub(in crate::llvm) fn add_aliases(list: &mut Vec<Attr>) {
    for attr in list.clone() {
        for &flag in get_implied_flags(&attr) {
            add_if_absent(list, Attr { slot: attr.slot, ..Attr::flag(flag) });
        }
        if attr.key == Attribute::NoCapture {
            add_if_absent(
                list,
                Attr { key: Attribute::Captures.sym(), value: AttrValue::Word(sym!("none")), ..attr },
            );
        } else if let Some((name, number)) = calling_convention::find_aliases(attr.key) {
            add_if_absent(list, Attr::flag(name));
            add_if_absent(list, Attr::flag(number));
        }
    }
    if FAST_MATH_FLAGS.iter().all(|&flag| list.contains(&Attr::flag(flag))) {
        add_if_absent(list, Attr::flag(Attribute::Fast));
    }
    set_memory_aliases(list, MemoryEffects::of(list));
}

/// Replaces the memory attributes in `list` with all those that are true of `effects`.
fn set_memory_aliases(list: &mut Vec<Attr>, effects: MemoryEffects) {
    list.retain(|attr| MemoryEffects::from_attribute(attr).is_none());
    let flags = LEGACY_ATTRIBUTES.iter().filter(|(_, allowed)| effects.is_within(*allowed));
    list.extend(flags.map(|&(flag, _)| Attr::flag(flag)).chain(effects.to_attribute()));
}

fn add_if_absent(list: &mut Vec<Attr>, new: Attr) {
    if !list.iter().any(|attr| attr.slot == new.slot && attr.key == new.key) {
        list.push(new);
    }
}

/// Returns the effective attributes of a direct call: its `own`, those `inherited` from `callee`, and those of an
/// intrinsic. Both lists are expanded, and number the parameters as the call's operands.
pub(in crate::llvm) fn merge_call_attributes(own: Attrs, callee: Sym, inherited: Attrs) -> Attrs {
    let intrinsic = Intrinsic::from_symbol(callee);
    let mut inherited = inherited.list().to_vec();
    if let Some(intrinsic) = intrinsic {
        inherited.extend(intrinsic.iter_attributes());
        add_aliases(&mut inherited);
    }
    let mut effects = MemoryEffects::of(&inherited);
    if intrinsic != Some(Intrinsic::Assume) {
        for (tag, _) in iter_bundles(own) {
            effects = effects.union(MemoryEffects::uniform(get_bundle_access(tag)));
        }
    }
    let mut list = own.list().to_vec();
    for attr in inherited {
        add_if_absent(&mut list, attr);
    }
    set_memory_aliases(&mut list, effects.intersection(MemoryEffects::of(own.list())));
    Attrs::new(&list)
}
