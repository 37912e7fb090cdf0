//! Built-ins for types.

use rewright_ir::{Type, TypeKind};

use super::{Builtin, Role};
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::value::Val;

pub(super) const ALL: &[Builtin] = builtins! {
    /// The bit width of an integer type, as `Type::getIntegerBitWidth`.
    "Type.bits: Int?" (_, ty) => ty.as_type().bits().map(|bits| Val::int(bits.into())),
    /// The allocation size of the type in bytes, including padding, as `DataLayout::getTypeAllocSize`.
    "Type.size: Int?" (cx, ty) => {
        cx.pass.context.get_layout(ty.as_type()).map(|layout| cx.heap.alloc_int(layout.size))
    },
    /// The ABI alignment of the type in bytes, as `DataLayout::getABITypeAlign`.
    "Type.align: Int?" (cx, ty) => {
        cx.pass.context.get_layout(ty.as_type()).map(|layout| cx.heap.alloc_int(layout.align))
    },
    /// Whether the type is a floating-point type.
    "Type.is_float: Bool" (_, ty) => matches!(ty.as_type().kind(), TypeKind::Float(_)),
    /// Whether the type is a vector type.
    "Type.is_vector: Bool" (_, ty) => matches!(ty.as_type().kind(), TypeKind::Vector { .. }),
    /// The address space of a pointer type, as `Type::getPointerAddressSpace`.
    "Type.address_space: Int?" (_, ty) => match *ty.as_type().kind() {
        TypeKind::Ptr(space) => Val::int(space.into()),
        _ => Val::NONE,
    },
    /// The nullable form of a WebAssembly reference type such as `(ref func)`. Any other type is unchanged.
    "Type.nullable: Type" (cx, ty) => Val::from_type(cx.pass.context.dialect().make_nullable(ty.as_type())),
    /// The type of the elements of an array or a vector.
    "Type.element: Type?" (_, ty) => match *ty.as_type().kind() {
        TypeKind::Array(_, element) | TypeKind::Vector { element, .. } => Val::from_type(element),
        _ => Val::NONE,
    },
    /// The number of elements of an array, or of lanes of a vector whose length is fixed.
    "Type.length: Int?" (cx, ty) => match *ty.as_type().kind() {
        TypeKind::Array(len, _) => cx.heap.alloc_int(len),
        TypeKind::Vector { len, scalable: false, .. } => Val::int(len.into()),
        _ => Val::NONE,
    },
    /// The byte offset of the element with this index in a structure or an array, as `StructLayout::getElementOffset`.
    "Type.offset_of(Int): Int?" (cx, ty, index) => {
        let offset = index.as_index().and_then(|index| cx.pass.context.offset_of(ty.as_type(), index as u64));
        offset.map(|offset| cx.heap.alloc_int(offset))
    },
    /// The fields of a structure.
    "Type.fields: [Type]" (cx, ty) => match cx.pass.context.resolve_type(ty.as_type()).map(Type::kind) {
        Some(TypeKind::Struct { fields, .. }) => cx.alloc_type_list(fields),
        _ => Val::EMPTY_LIST,
    },
    /// The parameters of a function type.
    "Type.params: [Type]" (cx, ty) => cx.alloc_type_list(ty.as_type().signature().0),
    /// The results of a function type; none for `void`.
    "Type.results: [Type]" (cx, ty) => cx.alloc_type_list(ty.as_type().signature().1),
    /// Whether a function type is variadic, as `FunctionType::isVarArg`.
    "Type.is_variadic: Bool" (_, ty) => matches!(ty.as_type().kind(), TypeKind::Function { variadic: true, .. }),
    /// An operand that is only text, such as a keyword, a table or a lane in `wat`.
    "word(String): Value" (_, text) => Val::word(text.as_sym()),
    /// The integer type with this bit width, as `IntegerType::get`.
    "int_type(Int): Type" (cx, bits) => Val::from_type(Type::int(cx.check_int_range(bits, 1, 1 << 23, "a width")? as u32)),
    /// The pointer type of an address space, as `PointerType::get`.
    "pointer_type(Int): Type" (cx, space) => {
        Val::from_type(Type::new(TypeKind::Ptr(cx.check_int_range(space, 0, (1 << 24) - 1, "an address space")? as u32)))
    },
    /// The array type with this length and element type, as `ArrayType::get`.
    "array_type(Int, Type): Type" (cx, len, element) => {
        let mut nested = std::iter::successors(Some(element.as_type()), |ty| {
            if let TypeKind::Array(_, inner) = *ty.kind() { Some(inner) } else { None }
        });
        if nested.nth(100).is_some() {
            return Err(RuleDiagnostic::error("array types may not be nested more than 100 deep"));
        }
        Val::from_type(Type::new(TypeKind::Array(cx.check_int_range(len, 0, i64::MAX, "a length")? as u64, element.as_type())))
    },
    /// The function type with these parameters and results, as `FunctionType::get`. It is variadic if the last argument is true.
    "function_type([Type], [Type], Bool): Type" (cx, params, results, variadic) where role = Role::NonConstantCost => {
        let types = |list| cx.heap.get_items(list).iter().map(|ty| ty.as_type()).collect::<Vec<_>>();
        let params = types(params);
        let results = types(results);
        if params.iter().chain(&results).any(|ty| matches!(ty.kind(), TypeKind::Function { .. })) {
            return Err(RuleDiagnostic::error("a function type cannot take or return a function type"));
        }
        Val::from_type(Type::function(&params, &results, variadic == Val::TRUE))
    },
    /// The fixed vector type with this length and element type, as `FixedVectorType::get`.
    "vector_type(Int, Type): Type" (cx, len, element) => {
        let len = cx.check_int_range(len, 1, u32::MAX.into(), "a number of lanes")? as u32;
        Val::from_type(Type::new(TypeKind::Vector { len, scalable: false, element: element.as_type() }))
    },
};

impl EvalContext<'_> {
    fn check_int_range(&self, value: Val, min: i64, max: i64, what: &str) -> EvalResult<i64> {
        let value = self.heap.get_i128(value).and_then(|value| i64::try_from(value).ok());
        let value = value.filter(|value| (min..=max).contains(value));
        value.ok_or_else(|| RuleDiagnostic::error(format!("{what} must be from {min} to {max}")))
    }

    fn alloc_type_list(&mut self, types: &[Type]) -> Val {
        self.heap.alloc_flat_list(types.iter().copied().map(Val::from_type))
    }
}
