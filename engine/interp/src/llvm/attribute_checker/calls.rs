//! Checks that a call agrees with its callee's type, calling convention and ABI attributes.

use rewright_ir::llvm::semantics::{Attribute, annotations, get_abi_attributes};
use rewright_ir::{Attrs, Slot, Type, TypeKind};

use crate::llvm::bytecode::CallSite;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::value::Reg;

pub(crate) const NORETURN_RETURNS: &str = "a `noreturn` function returns";

/// Checks one register of a function's `result` against that of its `returned` `argument`.
pub(crate) fn check_returned_argument(argument: Reg, result: Reg) -> Exec<()> {
    if argument.undef | result.undef == 0 && argument.bits != result.bits {
        return undefined(
            UbKind::AttributeViolation,
            "a function returns something other than its `returned` argument",
        );
    }
    Ok(())
}

/// Describes why `site` cannot call a function with the type `ty` and the attributes `attrs`, or returns `None` if
/// it can. Unless `is_strict`, only the calling convention is checked. A caller may extend an integer for a callee
/// that does not rely on it.
pub fn find_signature_mismatch(site: &CallSite, ty: Type, attrs: Attrs, is_strict: bool) -> Option<String> {
    let expected_convention = annotations::get_calling_convention(attrs).key;
    if site.convention != expected_convention {
        return Some(format!("with the convention `{}`, but has `{expected_convention}`", site.convention));
    }
    let TypeKind::Function { params, results, variadic } = ty.kind() else { return None };
    if !is_strict {
        return None;
    }
    let result_differs = site.result.ty != Type::VOID && results.first() != Some(&site.result.ty);
    if result_differs
        || !variadic && site.arguments.len() > params.len()
        || !site.arguments.iter().map(|argument| argument.ty).take(params.len()).eq(params.iter().copied())
    {
        return Some("with other types than its own".into());
    }
    let is_extension = |attribute: &Attribute| matches!(attribute, Attribute::ZeroExt | Attribute::SignExt);
    (0..params.len() as u32).find_map(|index| {
        let actual = get_abi_attributes(site.attrs, Slot::Operand(index));
        let expected = get_abi_attributes(attrs, Slot::Operand(index));
        let is_harmless = |attribute| is_extension(attribute) && !expected.iter().any(is_extension);
        let extra = actual.iter().find(|attribute| !expected.contains(attribute) && !is_harmless(attribute));
        let attribute = extra.or(expected.iter().find(|attribute| !actual.contains(attribute)))?;
        Some(format!("with an argument on whose `{attribute}` the two disagree"))
    })
}
