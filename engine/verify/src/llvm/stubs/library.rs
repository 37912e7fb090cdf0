//! The functions of the C library, about which a compiler assumes more than their declarations state.

use rewright_interp::llvm::{Program, find_native_function};
use rewright_ir::llvm::semantics::LibraryFunction;
use rewright_ir::{Attrs, SymbolKind};

fn is_library_name(name: &str) -> bool {
    LibraryFunction::is_builtin_name(name) || find_native_function(name, Attrs::EMPTY).is_some()
}

/// Assumes that the attributes which AFTER declares for a library function are true, and applies them to
/// BEFORE too.
pub(crate) fn merge_library_declarations([before, after]: &mut [Program; 2]) {
    for name in before.module.symbol_names() {
        let is_declared = |program: &Program| {
            !program.bodies.contains_key(&name)
                && program.module.symbol(name).is_some_and(|symbol| symbol.kind == SymbolKind::Function)
        };
        if is_declared(before)
            && is_declared(after)
            && before.get_attributes(name) != after.get_attributes(name)
            && is_library_name(name.as_str())
        {
            let both =
                Attrs::new(&[after.get_attributes(name).list(), before.get_attributes(name).list()].concat());
            before.attribute_overrides.insert(name, both);
            after.attribute_overrides.insert(name, both);
        }
    }
}
