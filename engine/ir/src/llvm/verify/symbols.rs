//! Checks function headers, global variables and aliases.

use super::CheckResult;
use super::attributes::{self, AttributeOwner, Signature};
use super::metadata::check_attachment;
use crate::llvm::context::LlvmContext;
use crate::llvm::print::{format_constant, format_type};
use crate::llvm::semantics::annotations::{self, SyntaxPosition};
use crate::llvm::semantics::{Attribute, Intrinsic, IntrinsicGlobal, calling_convention, is_reserved_name};
use crate::llvm::shape;
use crate::{
    AttrValue, Attrs, Const, ConstKind, MetadataRef, Slot, Sym, Symbol, SymbolKind, Symbols, Type, TypeKind,
};

pub(in crate::llvm) fn verify_symbol(
    symbol: &Symbol,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> CheckResult {
    let attrs = context.inline_groups(symbol.attrs);
    match symbol.kind {
        // LLVM replaces the attributes of an intrinsic's declaration by its own.
        SymbolKind::Function if !symbol.defined && Intrinsic::from_symbol(symbol.name).is_some() => {
            return check_linkage(symbol);
        }
        SymbolKind::Function => attributes::check_placement(attrs, AttributeOwner::Function)?,
        // The attribute group of a variable may contain any function attribute.
        _ => attributes::check_placement(symbol.attrs, AttributeOwner::Variable)?,
    }
    check_linkage(symbol)?;
    for attr in attrs.list().iter().filter(|attr| attr.is_metadata()) {
        if let AttrValue::Word(node) = attr.value {
            check_attachment(attr.key, MetadataRef::from_sym(node), symbols.metadata().as_deref())?;
        }
    }
    match (symbol.kind, symbol.value) {
        (SymbolKind::Function, _) => check_function(symbol, attrs, context, symbols),
        (SymbolKind::Alias, Some(target)) => check_alias(symbol, target, symbols),
        _ => check_variable(symbol, context),
    }?;
    symbol.value.map_or(Ok(()), |value| check_constant(value, context, symbols))
}

/// Returns the attribute that `attrs` have in `position`.
fn find_at(attrs: Attrs, position: SyntaxPosition) -> Option<Attribute> {
    let found = attrs
        .list()
        .iter()
        .find(|attr| attr.slot == Slot::Whole && annotations::get_position(attr.key) == position);
    found?.attribute()
}

fn check_linkage(symbol: &Symbol) -> CheckResult {
    use Attribute::*;
    let attrs = symbol.attrs;
    let linkage = find_at(attrs, SyntaxPosition::Linkage).unwrap_or(External);
    let is_visible =
        find_at(attrs, SyntaxPosition::Visibility).is_none_or(|visibility| visibility == Default);
    let is_defined_elsewhere = !symbol.defined || linkage == AvailableExternally;
    let declaration = if symbol.kind == SymbolKind::Function {
        "a function without a body"
    } else {
        "a variable without a value"
    };
    Err(match (linkage, find_at(attrs, SyntaxPosition::Storage)) {
        (External | ExternWeak, _) if !symbol.defined && attrs.has(Comdat) => {
            format!("{declaration} cannot be in a comdat")
        }
        _ if !symbol.defined && !matches!(linkage, External | ExternWeak) => {
            format!("{declaration} cannot be `{linkage}`")
        }
        (ExternWeak, _) if symbol.defined => "a definition cannot be `extern_weak`".into(),
        (Appending | Common, _) if symbol.kind == SymbolKind::Alias => {
            format!("only a variable can be `{linkage}`")
        }
        (AvailableExternally, _) if attrs.has(Ifunc) => "an ifunc cannot be `available_externally`".into(),
        (AvailableExternally | Common, _) if attrs.has(Comdat) => {
            format!("a symbol that is `{linkage}` cannot be in a comdat")
        }
        (Internal | Private, storage) if !is_visible || storage.is_some() => {
            format!("a symbol that is `{linkage}` has no visibility and no DLL storage class")
        }
        (_, Some(DllImport)) if !is_defined_elsewhere || !is_visible || attrs.has(DsoLocal) => {
            "a symbol that is `dllimport` must be visible, and defined in another module".into()
        }
        (_, Some(DllExport)) if attrs.has(Hidden) => "a symbol that is `dllexport` cannot be `hidden`".into(),
        _ => return Ok(()),
    })
}

fn check_function(
    symbol: &Symbol,
    attrs: Attrs,
    context: &LlvmContext,
    symbols: &dyn Symbols,
) -> CheckResult {
    let TypeKind::Function { params, results, variadic } = symbol.ty.kind() else { return Ok(()) };
    let result = results.first().copied().unwrap_or(Type::VOID);
    let signature = Signature { result, params, fixed_count: params.len(), first: 0 };
    attributes::check_values(attrs, &signature, &context.types)?;
    attributes::check_function_attributes(attrs, &signature)?;
    let is_special = |ty: &Type| [Type::TOKEN, Type::METADATA, Type::LABEL].contains(ty);
    let has = |key: Attribute| attrs.list().iter().any(|attr| attr.key == key);
    let convention = annotations::get_calling_convention(attrs).key;
    let message = match is_reserved_name(symbol.name) {
        true if symbol.defined => "an intrinsic cannot have a body",
        // Its signature matters only where it is called.
        true => return Ok(()),
        _ if params.iter().chain(results).any(is_special) => {
            "only an intrinsic can take or return a token, metadata or a label"
        }
        _ if has(Attribute::ImmArg) || has(Attribute::ElementType) => {
            "only an intrinsic can have `immarg` or `elementtype`"
        }
        _ if attrs.has(Attribute::JumpTable) && !attrs.has(Attribute::UnnamedAddr) => {
            "`jumptable` needs `unnamed_addr`"
        }
        _ if !symbol.defined && attrs.has(Attribute::Personality) => {
            "a function without a body cannot have a `personality`"
        }
        _ if calling_convention::is_kernel(convention) && !results.is_empty() => {
            "a kernel must return `void`"
        }
        _ if *variadic && !calling_convention::allows_varargs(convention) => {
            return Err(format!("a `{convention}` function cannot be variadic"));
        }
        _ if symbol.defined
            && let Some(node) = super::find_verified_subprogram(attrs, context)
            && let Some(metadata) = symbols.metadata()
            && metadata.get_kind(node) != Some("DISubprogram") =>
        {
            "a function's `!dbg` must be a `DISubprogram`"
        }
        _ => return Ok(()),
    };
    Err(message.into())
}

fn check_variable(symbol: &Symbol, context: &LlvmContext) -> CheckResult {
    use IntrinsicGlobal::*;
    let attrs = symbol.attrs;
    let ty = symbol.ty;
    if symbol.defined && !context.types.is_sized(ty)
        || matches!(ty.kind(), TypeKind::Vector { scalable: true, .. })
    {
        return Err(format!("this variable's type `{}` has no size", format_type(ty)));
    }
    let is_zero = symbol.value.is_some_and(|value| value.canonicalize() == Const::zero(ty));
    let element =
        if let TypeKind::Array(_, element) = *ty.kind() { context.types.resolve_type(element) } else { None };
    let is_entry = |ty: Type| match ty.kind() {
        TypeKind::Struct { fields, .. } => {
            matches!(fields[..], [Type::I32, a, b] if [a, b].iter().all(|ty| matches!(ty.kind(), TypeKind::Ptr(_))))
        }
        _ => false,
    };
    let entries = symbol.value.map_or(&[][..], Const::operands);
    Err(match IntrinsicGlobal::from_sym(symbol.name) {
        _ if [Type::TOKEN, Type::METADATA, Type::LABEL].contains(&ty) => {
            format!("a variable cannot have the type `{}`", format_type(ty))
        }
        _ if attrs.has(Attribute::Common) && (!is_zero || attrs.has(Attribute::Constant)) => {
            "a `common` variable must be initialized to zero, and cannot be `constant`".into()
        }
        _ if attrs.has(Attribute::Appending) && !matches!(ty.kind(), TypeKind::Array(..)) => {
            "only an array can be `appending`".into()
        }
        Some(name @ (GlobalCtors | GlobalDtors | Used | CompilerUsed))
            if symbol.defined && !attrs.has(Attribute::Appending) =>
        {
            format!("`@{name}` must be `appending`")
        }
        Some(name @ (GlobalCtors | GlobalDtors)) if symbol.defined && !element.is_some_and(is_entry) => {
            format!("`@{name}` must be an array of `{{ i32, ptr, ptr }}`")
        }
        Some(name @ (Used | CompilerUsed))
            if !entries.iter().all(|&entry| find_base_symbol(entry).is_some()) =>
        {
            format!("`@{name}` can list only symbols")
        }
        _ => return Ok(()),
    })
}

/// Returns the symbol that the constant `address` is based on.
fn find_base_symbol(address: Const) -> Option<Sym> {
    address.as_global().or_else(|| address.operands().iter().find_map(|&part| find_base_symbol(part)))
}

fn check_alias(alias: &Symbol, target: Const, symbols: &dyn Symbols) -> CheckResult {
    if !matches!(target.ty().kind(), TypeKind::Ptr(_))
        || !matches!(target.kind(), ConstKind::Global(_) | ConstKind::Expr { .. })
    {
        return Err("an alias must refer to an address in a symbol".into());
    }
    let is_ifunc = alias.attrs.has(Attribute::Ifunc);
    let is_misplaced = |key: &Sym| match annotations::get_position(*key) {
        SyntaxPosition::Linkage
        | SyntaxPosition::Preemption
        | SyntaxPosition::Visibility
        | SyntaxPosition::Storage => false,
        SyntaxPosition::FirstFlag | SyntaxPosition::UnnamedAddress | SyntaxPosition::Partition => false,
        SyntaxPosition::Attachment => !is_ifunc,
        _ => *key != Attribute::Ifunc,
    };
    if let Some(key) = alias.attrs.list().iter().map(|attr| attr.key).find(is_misplaced) {
        return Err(format!("an alias cannot have `{key}`"));
    }
    let mut seen = vec![alias.name];
    let mut next = find_base_symbol(target).and_then(|name| symbols.symbol(name));
    while let Some(symbol) = next {
        let name = format_constant(Const::global(symbol.name));
        let is_defined_elsewhere =
            |symbol: &Symbol| !symbol.defined || symbol.attrs.has(Attribute::AvailableExternally);
        if seen.contains(&symbol.name) {
            return Err(format!("this alias is part of a cycle through `{name}`"));
        } else if is_defined_elsewhere(&symbol) && !is_defined_elsewhere(alias) {
            return Err(format!("an alias must refer to a definition, and `{name}` is not one"));
        } else if is_ifunc && symbol.kind != SymbolKind::Alias && !is_resolver(&symbol) {
            return Err(format!("an ifunc needs a function that returns a pointer, and `{name}` is not one"));
        } else if symbol.kind != SymbolKind::Alias {
            break;
        } else if symbol.attrs.has(Attribute::Weak) || symbol.attrs.has(Attribute::LinkOnce) {
            return Err(format!("an alias cannot refer to `{name}`, which the linker may replace"));
        }
        seen.push(symbol.name);
        next = symbol.value.and_then(find_base_symbol).and_then(|name| symbols.symbol(name));
    }
    Ok(())
}

fn is_resolver(symbol: &Symbol) -> bool {
    symbol.kind == SymbolKind::Other
        || matches!(symbol.ty.signature().1, [result] if matches!(result.kind(), TypeKind::Ptr(_)))
}

/// Checks that the symbols in `constant` exist, and are in the address spaces that it uses them in.
pub(super) fn check_constant(constant: Const, context: &LlvmContext, symbols: &dyn Symbols) -> CheckResult {
    let (&ConstKind::Global(name) | &ConstKind::BlockAddress { function: name, .. }) = constant.kind() else {
        return constant.operands().iter().try_for_each(|&part| check_constant(part, context, symbols));
    };
    let format_name = || format_constant(Const::global(name));
    match symbols.symbol(name) {
        symbol
            if is_reserved_name(name)
                && symbol.as_ref().is_none_or(|symbol| symbol.kind == SymbolKind::Function) =>
        {
            Err(format!("`{}` is an intrinsic, and has no address", format_name()))
        }
        None => Err(format!("`{}` is not declared", format_name())),
        Some(symbol) => match shape::get_address_type(&symbol, &context.types) {
            ty if ty == constant.ty() || symbol.kind == SymbolKind::Other => Ok(()),
            ty => Err(format!(
                "`{}` is a `{}`, but is used as `{}`",
                format_name(),
                format_type(ty),
                format_type(constant.ty())
            )),
        },
    }
}
