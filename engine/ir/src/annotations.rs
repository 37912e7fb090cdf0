//! The dialect-specific semantics of attributes. The default methods suit a dialect in which
//! attributes have no aliases and none can be dropped.

use crate::{Attr, AttrValue, Attrs, Slot, Sym};

pub trait Annotations {
    /// Returns `attrs` with attribute groups expanded and all aliases added, so that
    /// `captures(none)` also matches `nocapture`, and `memory(none)` matches `readnone` and
    /// `readonly`.
    fn expand_aliases(&self, attrs: Attrs) -> Attrs {
        attrs
    }

    /// Whether `key` is implied by its absence from `attrs`, as the linkage `external` is.
    fn is_default_attribute(&self, _attrs: Attrs, _key: Sym) -> bool {
        false
    }

    /// Returns the effective attributes of a direct call, expanded: its `own`, and those that `callee` has
    /// `declared`. `first_argument` is the index of the call's operand for parameter 0.
    fn get_call_attributes(&self, own: Attrs, _callee: Sym, declared: Attrs, first_argument: u32) -> Attrs {
        let own = self.expand_aliases(own);
        let inherited = self.expand_aliases(declared.shift_operand_indices(first_argument));
        let is_new = |attr: &&Attr| own.get(attr.slot, attr.key).is_none();
        Attrs::new(
            &own.list().iter().chain(inherited.list().iter().filter(is_new)).copied().collect::<Vec<_>>(),
        )
    }

    /// Returns `attrs` with `key`, under any alias, set to `value`, or removed if `value` is
    /// `None`.
    fn set_attribute(&self, attrs: Attrs, slot: Slot, key: Sym, value: Option<AttrValue>) -> Attrs {
        value.map_or_else(|| attrs.without(slot, key), |value| attrs.with(Attr { slot, key, value }))
    }

    /// Whether a function body carries all the attributes of its symbol.
    fn body_has_all_attributes(&self) -> bool {
        false
    }

    /// Returns the tags of a call's operand bundles.
    fn get_bundle_tags(&self, _attrs: Attrs) -> Vec<Sym> {
        Vec::new()
    }

    /// Returns the attributes that must be equal for one instruction to replace another.
    fn get_essential_attributes(&self, _opcode: Sym, attrs: Attrs) -> Attrs {
        attrs
    }

    /// Returns the attributes that are valid for both of two instructions with equal essential
    /// attributes.
    fn intersect_attributes(&self, _opcode: Sym, kept: Attrs, _other: Attrs) -> Attrs {
        kept
    }

    /// Returns the attributes that remain valid when the instruction is executed speculatively.
    fn drop_unspeculatable_attributes(&self, _opcode: Sym, attrs: Attrs) -> Attrs {
        attrs
    }
}
