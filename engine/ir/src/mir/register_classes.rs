//! Register classes and machine value types, as [`Type`]s.

use crate::{Diagnostic, Span, Sym, Type, TypeKind};

const CLASSES: [&str; 8] = ["i32", "i64", "f32", "f64", "v128", "funcref", "externref", "exnref"];

/// Parses a register class name. Vector types such as `v4i32` map to the class `v128`.
pub(super) fn parse_register_class(name: &[u8], span: Span) -> Result<Type, Diagnostic> {
    Ok(match name {
        b"i32" => Type::I32,
        b"i64" => Type::I64,
        b"f32" => Type::F32,
        b"f64" => Type::F64,
        b"v128" | b"v16i8" | b"v8i16" | b"v4i32" | b"v2i64" | b"v8f16" | b"v4f32" | b"v2f64" => {
            Type::new(TypeKind::Other(Sym::new("v128")))
        }
        b"funcref" | b"externref" | b"exnref" => Type::new(TypeKind::Other(Sym::from_bytes(name))),
        _ => {
            let name = String::from_utf8_lossy(name);
            let message = format!("`{name}` is not a WebAssembly register class");
            return Err(Diagnostic::error(span, message).did_you_mean(&name, CLASSES));
        }
    })
}

/// Returns `None` if `ty` is not a register class.
pub(super) fn get_class_name(ty: Type) -> Option<&'static str> {
    match (ty, ty.kind()) {
        (Type::I32, _) => Some("i32"),
        (Type::I64, _) => Some("i64"),
        (Type::F32, _) => Some("f32"),
        (Type::F64, _) => Some("f64"),
        (_, TypeKind::Other(name)) => CLASSES.into_iter().find(|&class| class == name.as_str()),
        _ => None,
    }
}

/// Returns the type of the physical register `name`, which includes its `$`.
pub(super) fn get_physical_register_type(name: &[u8]) -> Option<Type> {
    match name {
        b"$sp32" | b"$fp32" => Some(Type::I32),
        b"$sp64" | b"$fp64" => Some(Type::I64),
        b"$arguments" | b"$value_stack" => Some(Type::TOKEN),
        _ => parse_register_class(name.strip_prefix(b"$")?.strip_suffix(b"_0")?, Span::default()).ok(),
    }
}

/// Lowers the LLVM function type `ty` to register classes. Returns `None` unless each type fits in
/// one register.
pub(super) fn lower_signature(ty: Type, pointer: Type) -> Option<Type> {
    let TypeKind::Function { params, results, variadic } = ty.kind() else { return None };
    let lower = |ty: &Type| match *ty.kind() {
        TypeKind::Int(..=32) => Some(Type::I32),
        TypeKind::Int(..=64) => Some(Type::I64),
        TypeKind::Ptr(0) => Some(pointer),
        _ => get_class_name(*ty).map(|_| *ty),
    };
    let params: Vec<Type> =
        params.iter().map(lower).chain(variadic.then_some(Some(pointer))).collect::<Option<_>>()?;
    Some(Type::function(&params, &results.iter().map(lower).collect::<Option<Vec<_>>>()?, false))
}
