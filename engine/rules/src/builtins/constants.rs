//! Built-ins for constants.

use rewright_ir::{Const, ConstKind, FloatKind, Type, TypeKind};

use super::{Builtin, Role};
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic};
use crate::value::{Val, ValKind};

pub(super) const ALL: &[Builtin] = builtins! {
    /// The signed value of an integer constant, as `ConstantInt::getSExtValue` but for any width.
    "Value.signed: Int?" (cx, value) => value.as_constant().and_then(|constant| match constant.as_i128() {
        Some(narrow) => Some(cx.heap.alloc_int(narrow)),
        None => constant.to_signed().map(|wide| cx.heap.alloc_big_int(wide)),
    }),
    /// The unsigned value of an integer constant, as `ConstantInt::getZExtValue` but for any width.
    "Value.unsigned: Int?" (cx, value) => value.as_constant().and_then(|constant| match *constant.kind() {
        ConstKind::Int(narrow) => Some(cx.heap.alloc_int(narrow)),
        _ => constant.to_unsigned().map(|wide| cx.heap.alloc_big_int(wide)),
    }),
    /// Whether the value is a null constant, whose bits are all zero, as `Constant::isNullValue`.
    "Value.is_null: Bool" (_, value) => value.as_constant().is_some_and(Const::is_zero),
    /// Whether the value is the constant `poison`.
    "Value.is_poison: Bool" (_, value) => value.as_constant().is_some_and(|constant| matches!(constant.kind(), ConstKind::Poison)),
    /// Whether the value is the constant `undef`.
    "Value.is_undef: Bool" (_, value) => value.as_constant().is_some_and(|constant| matches!(constant.kind(), ConstKind::Undef)),
    /// The elements of a constant array, vector or structure in any representation, or the operands of a constant expression.
    "Value.elements: [Constant]" (cx, value) where role = Role::NonConstantCost => match value.kind() {
        ValKind::Const(constant) => cx.list_constant_elements(constant)?,
        _ => Val::EMPTY_LIST,
    },
    /// One element of a constant array, vector or structure, as `Constant::getAggregateElement`. This does not list the others.
    "Value.element(Int): Constant?" (cx, value, index) => match (value.kind(), index.as_index()) {
        (ValKind::Const(constant), Some(index)) if let (len, type_at) = cx.get_aggregate_shape(constant.ty()) && (index as u64) < len => {
            constant.get_element(index as u64, type_at(index as u64)).map(|element| Val::constant(element.canonicalize()))
        }
        _ => None,
    },
    /// The global symbols that a constant references. A symbol references itself.
    "Value.symbols: [Global]" (cx, value) => match value.kind() {
        ValKind::Const(constant) => cx.heap.alloc_flat_list(constant.collect_symbols().into_iter().map(Val::symbol)),
        _ => Val::EMPTY_LIST,
    },
    /// The text of a metadata string, or of a constant array of bytes up to its first zero.
    "Value.text: String?" (cx, value) => match value.kind() {
        ValKind::Const(constant) => match (constant.kind(), constant.ty().kind()) {
            (ConstKind::Bytes(bytes), _) => {
                let end = bytes.iter().position(|&byte| byte == 0);
                end.map(|end| cx.alloc_string(&String::from_utf8_lossy(&bytes[..end]))).transpose()?
            }
            (ConstKind::Zero, TypeKind::Array(1.., Type::I8)) => Some(Val::from_text("")),
            _ => None,
        },
        ValKind::Word(spelled) => rewright_ir::llvm::metadata::parse_metadata_string(spelled).map(Val::string),
        _ => None,
    },
    /// A numeric constant, as `ConstantInt::get` or `ConstantFP::get`: an integer wrapped to the width of a type, or rounded to `float` or `double`.
    "constant(Type, Int): Constant" (cx, ty, value) => Val::constant(cx.make_constant(ty.as_type(), value)?),
    /// The null constant of a type, as `Constant::getNullValue`: `0`, `null` or `zeroinitializer`.
    "zero(Type): Constant" (_, ty) => Val::constant(Const::zero(ty.as_type())),
    /// The constant `poison` of a type, as `PoisonValue::get`.
    "poison(Type): Constant" (_, ty) => Val::constant(Const::new(ty.as_type(), ConstKind::Poison)),
    /// The constant `undef` of a type, as `UndefValue::get`.
    "undef(Type): Constant" (_, ty) => Val::constant(Const::new(ty.as_type(), ConstKind::Undef)),
    /// A constant array, as `ConstantArray::get`. The elements must all have this type.
    "array(Type, [Constant]): Constant" (cx, element, parts) where role = Role::NonConstantCost => {
        cx.make_aggregate(Type::new(TypeKind::Array(cx.heap.get_items(parts).len() as u64, element.as_type())), parts)?
    },
    /// A constant structure of literal (unnamed) type, as `ConstantStruct::getAnon`.
    "structure([Constant]): Constant" (cx, parts) where role = Role::NonConstantCost => {
        let fields = cx.get_constants(parts).iter().map(|part| part.ty()).collect();
        cx.make_aggregate(Type::new(TypeKind::Struct { packed: false, fields }), parts)?
    },
    /// A constant aggregate: an array, a vector or a structure of this type, with these elements.
    "aggregate(Type, [Constant]): Constant" (cx, ty, parts) where role = Role::NonConstantCost => cx.make_aggregate(ty.as_type(), parts)?,
    /// A null-terminated array of the bytes of a string, as `ConstantDataArray::getString`.
    "c_string(String): Constant" (_, text) => {
        let bytes: Box<[u8]> = text.as_str().bytes().chain([0]).collect();
        Val::constant(Const::new(Type::new(TypeKind::Array(bytes.len() as u64, Type::I8)), ConstKind::Bytes(bytes)).canonicalize())
    },
};

impl EvalContext<'_> {
    fn get_constants(&self, list: Val) -> Vec<Const> {
        self.heap.get_items(list).iter().filter_map(|part| part.as_constant()).collect()
    }

    /// Returns the element count of the array, vector or structure type `ty`, and a function from index to element
    /// type.
    fn get_aggregate_shape(&self, ty: Type) -> (u64, impl Fn(u64) -> Type + use<>) {
        let (len, types): (u64, &'static [Type]) = match self.pass.context.resolve_type(ty).map(Type::kind) {
            Some(TypeKind::Array(len, element)) => (*len, std::slice::from_ref(element)),
            Some(TypeKind::Vector { len, scalable: false, element }) => {
                ((*len).into(), std::slice::from_ref(element))
            }
            Some(TypeKind::Struct { fields, .. }) => (fields.len() as u64, fields),
            _ => (0, &[]),
        };
        (len, move |index| types[(index as usize).min(types.len() - 1)])
    }

    fn list_constant_elements(&mut self, constant: Const) -> EvalResult<Val> {
        if let ConstKind::Expr { operands, .. } = constant.kind() {
            return Ok(self
                .heap
                .alloc_flat_list(operands.iter().map(|operand| Val::constant(operand.canonicalize()))));
        }
        let (len, type_at) = self.get_aggregate_shape(constant.ty());
        self.check_memory_limit(len as usize)?;
        Ok(self.heap.alloc_flat_list((0..len).filter_map(|index| {
            Some(Val::constant(constant.get_element(index, type_at(index))?.canonicalize()))
        })))
    }

    fn make_aggregate(&mut self, ty: Type, parts: Val) -> EvalResult<Val> {
        let (len, type_at) = self.get_aggregate_shape(ty);
        let parts = self.get_constants(parts);
        if len != parts.len() as u64 || parts.iter().zip(0..).any(|(part, index)| part.ty() != type_at(index))
        {
            return Err(RuleDiagnostic::error(format!(
                "these constants are not the elements of a `{}`",
                self.format_value(Val::from_type(ty))
            )));
        }
        Ok(Val::constant(Const::new(ty, ConstKind::Aggregate(parts.into())).canonicalize()))
    }

    pub(crate) fn make_constant(&mut self, ty: Type, value: Val) -> EvalResult<Const> {
        use num_traits::ToPrimitive;
        let float = |bits: Option<u128>| Const::new(ty, ConstKind::Float(bits.unwrap_or_default()));
        Ok(match (ty.kind(), self.heap.get_i128(value)) {
            (TypeKind::Int(_), Some(narrow)) => Const::int(ty, narrow),
            (TypeKind::Int(_), _) => Const::big_int(ty, &self.heap.get_big_int(value)),
            (TypeKind::Float(FloatKind::Single), _) => {
                float(self.heap.get_big_int(value).to_f32().map(|value| value.to_bits().into()))
            }
            (TypeKind::Float(FloatKind::Double), _) => {
                float(self.heap.get_big_int(value).to_f64().map(|value| value.to_bits().into()))
            }
            (&TypeKind::Vector { element, .. }, _) => {
                Const::new(ty, ConstKind::Splat(self.make_constant(element, value)?)).canonicalize()
            }
            _ => {
                return Err(RuleDiagnostic::error(format!(
                    "{} is not a constant of type {}",
                    self.format_value(value),
                    self.format_value(Val::from_type(ty))
                )));
            }
        })
    }
}
