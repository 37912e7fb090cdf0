//! Finds the static differences between two modules, symbol by symbol.

use rewright_interp::llvm::{Image, Program, format_type, get_global_layout};
use rewright_ir::llvm::semantics::annotations::{self, Class};
use rewright_ir::llvm::semantics::{Attribute, get_abi_attributes, is_reserved_name};
use rewright_ir::{Attr, AttrValue, Attrs, MetadataRef, Module, Slot, Sym, SymbolKind, Type, TypeKind, sym};
use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::{GlobalInfo, is_local};
use super::references::{collect_globals, find_reachable, is_exported, read_function};
use crate::choices::hash_key;
use crate::{Difference, DifferenceKind};

/// Returns the symbols of BEFORE that AFTER removes or modifies.
pub(super) fn find_changed_symbols(programs: &[Program; 2]) -> Vec<Sym> {
    let [before, after] = programs;
    let shares_context = before.module.context().fingerprint() == after.module.context().fingerprint()
        && before.module.metadata() == after.module.metadata();
    let mut names = before.module.symbol_names();
    names.retain(|&name| {
        let [old, new] = programs.each_ref().map(|program| {
            (get_body_text(program, name), program.module.symbol(name).map(|symbol| symbol.value))
        });
        old != new
            || is_header_changed(programs, name)
            || !shares_context
                && (hash_body_context(before, name) != hash_body_context(after, name)
                    || describe_signature_types(before, name) != describe_signature_types(after, name))
    });
    names
}

/// Marks as changed each variable through which other modules reach a changed internal one, so that its
/// contents are compared in full and its pointers are followed.
pub(super) fn mark_referencing_variables(
    globals: &mut [GlobalInfo],
    image: &Image,
    modules: [&dyn Module; 2],
) {
    let changed = globals.iter().filter(|global| global.is_changed).map(|global| global.name);
    let changed: Vec<Sym> =
        changed.filter(|&name| modules[0].symbol(name).is_some_and(|symbol| is_local(&symbol))).collect();
    if changed.is_empty() {
        return;
    }
    let mut references = FxHashMap::<Sym, Vec<Sym>>::default();
    let mut referrers = FxHashMap::<Sym, Vec<Sym>>::default();
    let mut exported = Vec::new();
    for name in modules[0].symbol_names().into_iter().filter(|&name| !is_reserved_name(name)) {
        let [Some(old), Some(new)] = modules.map(|module| module.symbol(name)) else { continue };
        let Some(value) = old.value else { continue };
        if old.kind != SymbolKind::Variable || !new.defined {
            continue;
        }
        let targets = references.entry(name).or_default();
        collect_globals(value, targets);
        for &target in targets.iter() {
            referrers.entry(target).or_default().push(name);
        }
        if !is_local(&old) && !is_local(&new) {
            exported.push(name);
        }
    }
    let visible: FxHashSet<Sym> =
        find_reachable(exported, |name| references.get(&name).map_or(&[][..], Vec::as_slice))
            .into_iter()
            .collect();
    for name in find_reachable(changed, |name| referrers.get(&name).map_or(&[][..], Vec::as_slice)) {
        if visible.contains(&name)
            && let Some(tag) = image.find_tag(name)
        {
            globals[tag as usize].is_changed = true;
        }
    }
}

fn get_body_text<'m>(program: &Program<'m>, name: Sym) -> Option<&'m [u8]> {
    program.bodies.get(&name).map(|body| &program.module.text()[body.span.range()])
}

/// Returns whether the type or the attributes of `name` differ, regardless of attribute groups.
pub(super) fn is_header_changed(programs: &[Program; 2], name: Sym) -> bool {
    let [old, new] = programs.each_ref().map(|program| {
        let attrs = program.get_attributes(name).list().iter();
        let own = attrs
            .filter(|attr| !attr.is_group() && !attr.is_metadata() && attr.key != Attribute::Personality);
        Some((program.module.symbol(name)?.ty, own.copied().collect::<FxHashSet<Attr>>()))
    });
    old != new
}

/// Hashes what the body of `name` references in the rest of the module: attribute groups, metadata and named
/// types.
fn hash_body_context(program: &Program, name: Sym) -> Option<u64> {
    let function = read_function(program, name)?;
    let types = program.shapes.types;
    let metadata = program.module.metadata();
    let hash_attr = |attr: &Attr| match attr.value {
        _ if annotations::get_rows(attr.key).iter().all(|row| row.class == Class::Hint) => 0,
        AttrValue::Word(node) if attr.is_metadata() => {
            let node = metadata.as_ref().and_then(|metadata| metadata.get_node(MetadataRef::from_sym(node)));
            hash_key(node.map(|node| node.constants().collect::<Vec<_>>()))
        }
        _ => hash_key(attr),
    };
    Some(function.insts().map(|inst| &function[inst]).fold(0, |hash, data| {
        let attrs =
            program.expand_attributes(data.attrs).list().iter().map(hash_attr).fold(0, u64::wrapping_add);
        hash_key((
            hash,
            attrs,
            [data.ty, data.aux]
                .map(|ty| (types.resolve_type(ty), types.get_layout(ty).map(|layout| layout.size))),
        ))
    }))
}

/// Returns a difference if AFTER breaks the interface that `name` has for other modules.
pub(super) fn compare_interfaces(programs: &[Program; 2], name: Sym) -> Option<Difference> {
    if is_reserved_name(name) {
        return None;
    }
    let headers = programs.each_ref().map(|program| {
        let Some(symbol) = program.module.symbol(name).filter(|symbol| symbol.defined) else {
            return "does not define it".into();
        };
        match symbol.ty.kind() {
            TypeKind::Function { params, .. } => {
                format!(
                    "defines it as `{}`{}",
                    format_type(symbol.ty),
                    describe_abi(program.get_attributes(name), params.len() as u32)
                )
            }
            _ => {
                format!(
                    "gives it {} bytes",
                    program.shapes.get_layout(symbol.ty).map_or(0, |layout| layout.size)
                )
            }
        }
    });
    let differing = |descriptions: [String; 2]| (descriptions[0] != descriptions[1]).then_some(descriptions);
    let [before, after] = differing(headers)
        .or_else(|| differing(programs.each_ref().map(|program| describe_signature_types(program, name))))
        .or_else(|| compare_storage(programs, name))?;
    let is_function = programs[0].bodies.contains_key(&name);
    Some(Difference::new(DifferenceKind::Interface { symbol: name, is_function }, before, after))
}

/// Describes what the header of the function `name` leaves implicit: its named types, and the sizes of its
/// `byval` copies.
fn describe_signature_types(program: &Program, name: Sym) -> String {
    if !program.bodies.contains_key(&name) {
        return String::new();
    }
    let Some(symbol) = program.module.symbol(name) else { return String::new() };
    let (params, results) = symbol.ty.signature();
    let mut worklist: Vec<Type> = params.iter().chain(results).copied().collect();
    let mut seen = FxHashSet::default();
    let mut parts = Vec::new();
    while let Some(ty) = worklist.pop() {
        match ty.kind() {
            _ if !seen.insert(ty) => {}
            TypeKind::Named(_) => {
                if let Some(definition) = program.shapes.types.resolve_type(ty) {
                    parts.push(format!("`{}` as `{}`", format_type(ty), format_type(definition)));
                    worklist.push(definition);
                }
            }
            TypeKind::Struct { fields, .. } => worklist.extend(fields.iter().copied()),
            &TypeKind::Array(_, element) => worklist.push(element),
            _ => {}
        }
    }
    for index in 0..params.len() as u32 {
        if let Some(AttrValue::Type(ty)) =
            program.get_attributes(name).get(Slot::Operand(index), Attribute::ByVal)
            && let Ok(layout) = program.shapes.get_layout(ty)
        {
            parts.push(format!("parameter {} as a copy of {} bytes", index + 1, layout.size));
        }
    }
    format!("has {}", parts.join(", "))
}

/// Describes each program, if other modules can no longer write to `name` or rely on its alignment.
fn compare_storage(programs: &[Program; 2], name: Sym) -> Option<[String; 2]> {
    let [before, after] = programs;
    let old = before.module.symbol(name)?;
    let new = after.module.symbol(name)?;
    if !is_exported(before, name) || !is_exported(after, name) {
        return None;
    }
    if new.attrs.has(Attribute::Constant) && !old.attrs.has(Attribute::Constant) {
        return Some(["lets other modules write to it".into(), "makes it constant".into()]);
    }
    let required = match old.attrs.get_alignment(Slot::Whole) {
        Some(align) => align,
        None if old.kind == SymbolKind::Variable => before.shapes.get_layout(old.ty).ok()?.align,
        None => return None,
    };
    let actual = new
        .attrs
        .get_alignment(Slot::Whole)
        .unwrap_or_else(|| get_global_layout(&new, after.shapes.types).align);
    (actual < required && old.kind == new.kind)
        .then(|| [required, actual].map(|align| format!("gives it an alignment of {align}")))
}

/// Returns whether AFTER declares the external variable `name` as constant or more aligned, and BEFORE does
/// not.
pub(super) fn has_stronger_declaration(programs: &[Program; 2], name: Sym) -> bool {
    let [Some(old), Some(new)] = programs.each_ref().map(|program| {
        let symbol = program
            .module
            .symbol(name)
            .filter(|symbol| symbol.kind == SymbolKind::Variable && !symbol.defined)?;
        let natural = program.shapes.get_layout(symbol.ty).map_or(1, |layout| layout.align);
        Some((
            symbol.attrs.has(Attribute::Constant),
            symbol.attrs.get_alignment(Slot::Whole).unwrap_or(natural),
        ))
    }) else {
        return false;
    };
    new.0 && !old.0 || new.1 > old.1
}

fn describe_abi(attrs: Attrs, params: u32) -> String {
    let convention = Some(annotations::get_calling_convention(attrs).key).filter(|&key| key != sym!("ccc"));
    let of_params = (0..params).flat_map(|index| {
        get_abi_attributes(attrs, Slot::Operand(index))
            .into_iter()
            .map(move |key| format!(", `{key}` on parameter {}", index + 1))
    });
    let of_result =
        get_abi_attributes(attrs, Slot::Result).into_iter().map(|key| format!(", `{key}` on its result"));
    convention.map(|key| format!(", `{key}`")).into_iter().chain(of_params).chain(of_result).collect()
}

/// Returns a sentence for each module-level property that has changed.
pub(super) fn describe_module_changes(programs: &[Program; 2]) -> Vec<String> {
    let differs = |part: &dyn Fn(&Program) -> Option<String>| {
        let [old, new] = programs.each_ref().map(part);
        old.is_some() && new.is_some() && old != new
    };
    let assembly = |program: &Program| {
        let lines =
            program.module.text().split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"module asm"));
        Some(lines.map(|line| line.trim_ascii().escape_ascii().to_string()).collect())
    };
    let parts = [
        ("triple", differs(&|program| program.module.context().get_property("triple"))),
        ("assembly", differs(&assembly)),
    ];
    parts
        .into_iter()
        .filter(|&(_, differs)| differs)
        .map(|(part, _)| format!("the module's {part} has changed, which no run can check"))
        .collect()
}
