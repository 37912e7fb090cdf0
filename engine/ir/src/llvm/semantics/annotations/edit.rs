//! Edits of attribute lists: setting, removing, intersecting and speculating. Every list here has its
//! attribute groups inlined.

use super::aliases::{FAST_MATH_FLAGS, add_aliases, get_implied_flags, is_default};
use super::{Annotation, Class, Kind, MemoryEffects, Sites, SyntaxPosition, get_position, get_rows};
use crate::llvm::semantics::{Attribute, OpcodeClass};
use crate::{Attr, AttrValue, Attrs, Slot, Sym};

/// Returns `attrs` with `key`, under any alias, set to `value`, or removed if `value` is `None`.
pub(in crate::llvm) fn set_attribute(attrs: Attrs, slot: Slot, key: Sym, value: Option<AttrValue>) -> Attrs {
    let mut list = attrs.list().to_vec();
    match value {
        Some(value) => add_attribute(&mut list, Attr { slot, key, value }),
        None => remove_attribute(&mut list, slot, key),
    }
    Attrs::new(&list)
}

/// Adds `new` to `list`, and removes the attributes that it supersedes.
fn add_attribute(list: &mut Vec<Attr>, mut new: Attr) {
    use Attribute::*;
    let slot = new.slot;
    match new.attribute() {
        Some(Fast) => remove_all(list, slot, &FAST_MATH_FLAGS),
        Some(InBounds) => remove_all(list, slot, &[Nusw]),
        Some(NoCapture | Captures) => remove_all(list, slot, &[NoCapture, Captures]),
        Some(ZeroExt | SignExt | NoExt) => remove_all(list, slot, &[ZeroExt, SignExt, NoExt]),
        Some(ReadNone | ReadOnly | WriteOnly) if slot != Slot::Whole => {
            let old_count = list.len();
            list.retain(|old| {
                old.slot != slot || old.key == new.key || !is_one_of(old, &[ReadNone, ReadOnly, WriteOnly])
            });
            // Any two of these together allow no access.
            if list.len() < old_count {
                new.key = ReadNone.sym();
            }
        }
        attribute if slot == Slot::Whole && get_position(new.key).is_exclusive() => {
            // A symbol with local linkage has no visibility and no DLL storage class.
            let is_local = matches!(attribute, Some(Internal | Private));
            let is_superseded = |position| {
                position == get_position(new.key)
                    || is_local && matches!(position, SyntaxPosition::Visibility | SyntaxPosition::Storage)
            };
            list.retain(|old| old.slot != slot || !is_superseded(get_position(old.key)));
            if is_default(new.key) {
                return;
            }
        }
        _ => {}
    }
    if let Some(new_effects) = MemoryEffects::from_attribute(&new) {
        let old = MemoryEffects::of(list);
        if new.key == Attribute::Memory {
            return set_memory(list, new_effects);
        } else if old != MemoryEffects::UNKNOWN {
            return set_memory(list, old.intersection(new_effects));
        }
    }
    match list.iter_mut().find(|old| old.key == new.key && old.slot == slot) {
        Some(old) => *old = new,
        None => list.push(new),
    }
}

fn is_one_of(attr: &Attr, attributes: &[Attribute]) -> bool {
    attr.attribute().is_some_and(|attribute| attributes.contains(&attribute))
}

fn remove_all(list: &mut Vec<Attr>, slot: Slot, attributes: &[Attribute]) {
    list.retain(|attr| attr.slot != slot || !is_one_of(attr, attributes));
}

fn remove_attribute(list: &mut Vec<Attr>, slot: Slot, key: Sym) {
    if slot == Slot::Whole {
        if key == Attribute::Memory {
            return set_memory(list, MemoryEffects::UNKNOWN);
        } else if let Some(flag) = Attribute::from_sym(key).and_then(MemoryEffects::from_legacy_attribute) {
            return set_memory(list, MemoryEffects::of(list).without_constraint(flag));
        }
    }
    let is_alias = |attr: &Attr| {
        let mut aliases = vec![*attr];
        add_aliases(&mut aliases);
        aliases.iter().any(|other| other.key == key)
            || key == Attribute::Fast && is_one_of(attr, &FAST_MATH_FLAGS)
    };
    let mut kept = Vec::new();
    for attr in list.drain(..) {
        if attr.slot != slot || !is_alias(&attr) {
            kept.push(attr);
        } else if attr.key == Attribute::Fast && key != attr.key {
            kept.extend(FAST_MATH_FLAGS.into_iter().filter(|&flag| key != flag).map(Attr::flag));
        }
    }
    *list = kept;
}

fn set_memory(list: &mut Vec<Attr>, effects: MemoryEffects) {
    list.retain(|attr| MemoryEffects::from_attribute(attr).is_none());
    list.extend(effects.to_attribute());
}

/// Returns the row for `attr` on an instruction with `opcode`.
fn find_row(opcode: Sym, attr: &Attr) -> Option<&'static Annotation> {
    let sites = match attr.slot {
        Slot::Whole if OpcodeClass::of(opcode).is_call() => Sites::INSTRUCTION | Sites::CALL,
        Slot::Whole => Sites::INSTRUCTION,
        Slot::Result => Sites::RESULT,
        Slot::Operand(_) => Sites::PARAMETER,
    };
    get_rows(attr.key).iter().copied().find(|row| row.sites.intersects(sites) && row.allows_opcode(opcode))
}

/// Returns the class of `attr`, an element of `attrs`. Unknown metadata may always be dropped, and an unknown
/// attribute never.
fn classify(opcode: Sym, attrs: Attrs, attr: &Attr) -> Class {
    // On a `byval` or `byref` argument, the alignment is part of the ABI.
    let is_copied =
        || [Attribute::ByVal, Attribute::ByRef].iter().any(|&key| attrs.get(attr.slot, key).is_some());
    match find_row(opcode, attr) {
        Some(_) if attr.key == Attribute::Align && is_copied() => Class::Abi,
        Some(row) => row.class,
        None if get_position(attr.key) == SyntaxPosition::Attachment => Class::Undefined,
        None => Class::Semantic,
    }
}

/// Returns the attributes that must be equal for one instruction to replace another.
pub(in crate::llvm) fn retain_essential(opcode: Sym, attrs: Attrs) -> Attrs {
    attrs.retain(|attr| matches!(classify(opcode, attrs, attr), Class::Abi | Class::Semantic))
}

/// Returns the attributes that stay valid if the instruction is executed speculatively. The alignment of a
/// memory access is effectively an operand, so it stays.
pub(in crate::llvm) fn retain_speculatable(opcode: Sym, attrs: Attrs) -> Attrs {
    attrs.retain(|attr| match classify(opcode, attrs, attr) {
        Class::Undefined => find_row(opcode, attr).is_some_and(|row| row.kind == Kind::Setting),
        // A constraint on the callee is valid wherever it is called, but one on a value may not be.
        Class::Constraint => attr.slot == Slot::Whole,
        Class::Poison | Class::Nondeterministic | Class::Abi | Class::Semantic | Class::Hint => true,
    })
}

/// Returns the attributes that are valid for both of two instructions. `kept` and `other` must agree on
/// [`retain_essential`].
pub(in crate::llvm) fn intersect_attributes(opcode: Sym, kept: Attrs, other: Attrs) -> Attrs {
    let mut other_list = other.list().to_vec();
    add_aliases(&mut other_list);
    let find = |slot, key| {
        other_list.iter().find(|attr| attr.slot == slot && attr.key == key).map(|attr| attr.value)
    };
    let mut list = Vec::new();
    for attr in kept.list().iter().filter(|attr| MemoryEffects::from_attribute(attr).is_none()) {
        match (attr.value, find(attr.slot, attr.key)) {
            (own, Some(other)) if own == other => list.push(*attr),
            _ if matches!(classify(opcode, kept, attr), Class::Abi | Class::Semantic) => list.push(*attr),
            (AttrValue::Int(own), Some(AttrValue::Int(other))) if attr.key != Attribute::NoFpClass => {
                list.push(Attr { value: AttrValue::Int(own.min(other)), ..*attr })
            }
            // An access without an alignment has that of its type, which may be greater.
            _ if find_row(opcode, attr).is_some_and(|row| row.kind == Kind::Setting) => list.push(*attr),
            _ => {
                let weaker = get_implied_flags(attr).iter().map(|flag| flag.sym());
                let shared = weaker.filter(|&flag| find(attr.slot, flag).is_some());
                list.extend(shared.map(|flag| Attr { slot: attr.slot, ..Attr::flag(flag) }));
            }
        }
    }
    let own = MemoryEffects::of(kept.list());
    match own.union(MemoryEffects::of(&other_list)) {
        both if both == own => {
            list.extend(kept.list().iter().filter(|attr| MemoryEffects::from_attribute(attr).is_some()))
        }
        both => list.extend(both.to_attribute()),
    }
    let is_same = list.len() == kept.list().len() && list.iter().all(|attr| kept.list().contains(attr));
    if is_same { kept } else { Attrs::new(&list) }
}
