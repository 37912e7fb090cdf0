//! Classifies each global by how the two programs define it.

use rewright_interp::llvm::Image;
use rewright_ir::llvm::semantics::Attribute;
use rewright_ir::{Attrs, Module, Sym, Symbol, SymbolKind};

pub(crate) struct GlobalInfo {
    pub name: Sym,
    pub visibility: Visibility,
    /// False for a local constant on which the two programs disagree. A pointer to one is compared by its
    /// pointee, so that strings may be merged and renamed.
    pub has_identity: bool,
    /// Whether the two programs give it different initialisers.
    pub is_changed: bool,
}

/// Specifies who can access an object, besides the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Public,
    /// Only the caller of the entry function, and any callee that receives a pointer to it.
    Private,
    Hidden,
}

/// Returns one element for each global of `image`, indexed by tag.
pub(crate) fn classify_globals(image: &Image, modules: [&dyn Module; 2]) -> Vec<GlobalInfo> {
    let unused = GlobalInfo {
        name: Sym::EMPTY,
        visibility: Visibility::Hidden,
        has_identity: true,
        is_changed: false,
    };
    let globals = image.globals[1..].iter().map(|global| classify_global(global.name, modules));
    std::iter::once(unused).chain(globals).collect()
}

fn classify_global(name: Sym, modules: [&dyn Module; 2]) -> GlobalInfo {
    let versions: Vec<_> = modules.iter().filter_map(|module| module.symbol(name)).collect();
    let first = &versions[0];
    let last = &versions[versions.len() - 1];
    let is_kept = versions.len() == 2 && first.ty == last.ty;
    let is_constant = versions.iter().any(|symbol| symbol.attrs.has(Attribute::Constant));
    let is_changed = first.kind == SymbolKind::Variable && (first.value != last.value || first.ty != last.ty);
    let is_new = modules[0].symbol(name).is_none();
    let visibility = match is_local(first) || is_local(last) {
        _ if matches!(name.as_str(), "__THREW__" | "__threwValue") => Visibility::Hidden,
        _ if is_new && first.defined => Visibility::Hidden,
        // Each module that needs a discardable global has a copy, so one that is dropped was not accessed.
        _ if versions.len() < 2 && is_discardable(first.attrs) => Visibility::Hidden,
        false => Visibility::Public,
        true if is_kept && !is_changed && !is_constant => Visibility::Private,
        true => Visibility::Hidden,
    };
    let has_identity = !(is_local(first) && is_constant) || is_kept && first.value == last.value;
    GlobalInfo { name, visibility, has_identity, is_changed }
}

pub(crate) fn is_local(symbol: &Symbol) -> bool {
    symbol.attrs.has(Attribute::Internal) || symbol.attrs.has(Attribute::Private)
}

/// Returns whether the linkage in `attrs` requires each module that uses the symbol to define it.
pub(crate) fn is_discardable(attrs: Attrs) -> bool {
    [Attribute::LinkOnce, Attribute::LinkOnceOdr, Attribute::AvailableExternally]
        .into_iter()
        .any(|linkage| attrs.has(linkage))
}
