//! Operand bundles. A call's attribute `bundles` lists the quoted tag and the operand count of each bundle, as in
//! `"funclet" 1`. The operands are the call's first trailing operands.

use super::{Access, Attribute, annotations};
use crate::{AttrValue, Attrs, InstData, Slot, Sym, Value};

pub(in crate::llvm) const FUNCLET_TAG: &str = "\"funclet\"";

/// Returns the quoted tag and the operand count of each bundle among `attrs`, the attributes of a call.
pub fn iter_bundles(attrs: Attrs) -> impl Iterator<Item = (&'static str, usize)> {
    let mut rest = attrs.get_word(Attribute::Bundles).map(Sym::as_str);
    std::iter::from_fn(move || {
        let text = rest?.trim_start();
        let (tag, after) = text.split_at(text.get(1..)?.find('"')? + 2);
        let after = after.trim_start();
        let (count, after) = after.split_at(after.find(' ').unwrap_or(after.len()));
        rest = Some(after);
        Some((tag, count.parse().ok()?))
    })
}

/// Returns the quoted tag and the operands of each bundle of `call`.
pub(in crate::llvm) fn iter_bundle_operands(
    call: &InstData,
) -> impl Iterator<Item = (&'static str, &[Value])> {
    let mut rest = call.trailing_operands();
    iter_bundles(call.attrs)
        .map(move |(tag, count)| (tag, rest.split_off(..count.min(rest.len())).unwrap_or_default()))
}

/// Returns `attrs` with `bundles`, which are pairs of a quoted tag and an operand count, as their bundles.
pub(in crate::llvm) fn with_bundles(attrs: Attrs, bundles: &[(&str, usize)]) -> Attrs {
    let entries: Vec<String> = bundles.iter().map(|(tag, count)| format!("{tag} {count}")).collect();
    let value = (!entries.is_empty()).then(|| AttrValue::Word(Sym::new(&entries.join(" "))));
    annotations::set_attribute(attrs, Slot::Whole, Attribute::Bundles.sym(), value)
}

/// Returns the memory access that a bundle with `tag` adds to a call, whatever the callee's attributes are.
pub(super) fn get_bundle_access(tag: &str) -> Access {
    use Attribute::*;
    match Attribute::from_bundle_tag(tag) {
        Some(PtrAuth | Kcfi | ConvergenceCtrl | DeactivationSymbol) => Access::empty(),
        Some(Deopt | Funclet) => Access::READ,
        _ => Access::all(),
    }
}
