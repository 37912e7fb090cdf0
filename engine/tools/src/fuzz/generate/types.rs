//! Chooses random types.

use rewright_ir::llvm::Llvm;
use rewright_ir::{Dialect, FloatKind, Type, TypeKind};

use super::{Feature, Generator};
use crate::fuzz::dictionary::Dictionary;
use crate::fuzz::random::Random;

const WIDTHS: [u32; 24] =
    [1, 2, 3, 4, 5, 7, 8, 8, 8, 8, 16, 16, 24, 32, 32, 32, 32, 33, 64, 64, 65, 96, 128, 128];

/// A class of types. Every class except `Pointer` includes vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::fuzz) enum TypeClass {
    Any,
    Integer,
    /// An integer wider than `i1`, so that it can be the result of an extension.
    Wide,
    Boolean,
    Float,
    Pointer,
}

pub(super) struct Preferences {
    pub integers: [Type; 2],
    float: Type,
    pub aggregate: Type,
    /// The probability, in percent, that an unconstrained operand is a constant.
    pub constant_percent: usize,
    lanes: Option<u32>,
    /// The probability, in percent, that a value of class `Any` is a floating-point value.
    float_percent: usize,
}

impl Preferences {
    pub fn new(dictionary: &Dictionary, random: &mut Random) -> Preferences {
        let integers = [(); 2].map(|()| choose_integer_type(dictionary, random));
        let has_lanes = dictionary.contains_any("extractelement insertelement shufflevector");
        let lanes = random
            .next_chance(if has_lanes { 40 } else { 10 })
            .then(|| random.choose_element(&[1, 2, 2, 3, 4]));
        let has_floats =
            random.next_chance(if dictionary.contains_any("is_float fadd fmul fcmp") { 40 } else { 10 });
        let float = choose_float_type(random);
        let constants = random.choose_element(&[0, 0, 0, 0, 25, 60]);
        let other = random.choose_element(&[integers[0], integers[1], Type::I1, Type::PTR, float]);
        let pair = make_struct_type(&[integers[0], other]);
        let array = Type::new(TypeKind::Array(2, integers[0]));
        let aggregate = random.choose_element(&[
            pair,
            pair,
            make_struct_type(&[other, integers[0]]),
            array,
            make_struct_type(&[other, array]),
        ]);
        Preferences {
            integers,
            float,
            aggregate,
            constant_percent: constants,
            lanes,
            float_percent: if has_floats { 60 } else { 0 },
        }
    }
}

/// Chooses an integer type. It may be a type from `dictionary`, or have a width close to one of its numbers.
fn choose_integer_type(dictionary: &Dictionary, random: &mut Random) -> Type {
    match random.next_below(10) {
        0..=1
            if let Some(&ty) =
                random.try_choose_element(&dictionary.types).filter(|ty| ty.bits().is_some()) =>
        {
            ty
        }
        2 if let Some(&bits @ 4..128) = random.try_choose_element(&dictionary.numbers) => {
            Type::int(bits as u32 + random.choose_element(&[0, 0, 1]))
        }
        _ => Type::int(random.choose_element(&WIDTHS)),
    }
}

fn choose_float_type(random: &mut Random) -> Type {
    random.choose_element(&[
        Type::F32,
        Type::F32,
        Type::F64,
        Type::F64,
        Type::new(TypeKind::Float(FloatKind::Half)),
    ])
}

pub(super) fn make_struct_type(fields: &[Type]) -> Type {
    Type::new(TypeKind::Struct { packed: false, fields: fields.into() })
}

/// Returns the field types of `ty`. Empty unless it is a structure or an array of fewer than 16 elements.
pub(super) fn get_field_types(ty: Type) -> Vec<Type> {
    match *ty.kind() {
        TypeKind::Struct { ref fields, .. } => fields.to_vec(),
        TypeKind::Array(length @ ..16, element) => vec![element; length as usize],
        _ => Vec::new(),
    }
}

pub(super) fn format_type(ty: Type) -> String {
    Llvm.format_type(ty)
}

pub(super) fn get_lane_count(ty: Type) -> Option<u32> {
    if let TypeKind::Vector { len, .. } = *ty.kind() { Some(len) } else { None }
}

pub(super) fn get_scalar_type(ty: Type) -> Type {
    if let TypeKind::Vector { element, .. } = *ty.kind() { element } else { ty }
}

pub(super) fn with_lanes(lanes: Option<u32>, element: Type) -> Type {
    lanes.map_or(element, |len| Type::new(TypeKind::Vector { len, scalable: false, element }))
}

pub(super) fn is_float(ty: Type) -> bool {
    matches!(get_scalar_type(ty).kind(), TypeKind::Float(_))
}

/// Returns the bit width of `ty`, or of its element if it is a vector.
pub(super) fn get_bit_width(ty: Type) -> u32 {
    match *get_scalar_type(ty).kind() {
        TypeKind::Int(bits) => bits,
        TypeKind::Float(FloatKind::Half | FloatKind::BFloat) => 16,
        TypeKind::Float(FloatKind::Single) => 32,
        _ => 64,
    }
}

/// Returns `ty` as it is mangled in the name of an overloaded intrinsic.
pub(super) fn mangle_type(ty: Type) -> String {
    let prefix = get_lane_count(ty).map_or(String::new(), |len| format!("v{len}"));
    match get_scalar_type(ty).kind() {
        TypeKind::Ptr(space) => format!("{prefix}p{space}"),
        TypeKind::Struct { fields, .. } => {
            format!("sl_{}s", fields.iter().map(|&field| mangle_type(field)).collect::<String>())
        }
        TypeKind::Array(length, element) => format!("a{length}{}", mangle_type(*element)),
        TypeKind::Float(_) => format!("{prefix}f{}", get_bit_width(ty)),
        _ => format!("{prefix}i{}", get_bit_width(ty)),
    }
}

impl Generator<'_> {
    pub(super) fn choose_type(&mut self, kind: TypeClass) -> Type {
        self.choose_type_with_lanes(self.preferences.lanes, kind)
    }

    /// Chooses the type of a value that is only copied, such as that of a phi or of a stored value.
    pub(super) fn choose_copied_type(&mut self) -> Type {
        if self.has_feature(Feature::Aggregate) && self.random.next_chance(40) {
            self.preferences.aggregate
        } else if self.function.last_access.is_some() && self.random.next_chance(15) {
            Type::PTR
        } else {
            self.choose_type(TypeClass::Any)
        }
    }

    pub(super) fn choose_type_with_lanes(&mut self, lanes: Option<u32>, kind: TypeClass) -> Type {
        let is_preferred = self.random.next_chance(85);
        let element = match kind {
            TypeClass::Pointer => return Type::PTR,
            TypeClass::Boolean => Type::I1,
            TypeClass::Any if self.random.next_chance(self.preferences.float_percent) => {
                self.preferences.float
            }
            TypeClass::Any if self.random.next_chance(8) => Type::I1,
            TypeClass::Float if is_preferred => self.preferences.float,
            TypeClass::Float => choose_float_type(self.random),
            _ if is_preferred => self.preferences.integers[self.random.choose_element(&[0, 0, 0, 1])],
            _ => choose_integer_type(self.dictionary, self.random),
        };
        with_lanes(lanes, if kind == TypeClass::Wide && element == Type::I1 { Type::I32 } else { element })
    }

    /// Chooses a type of class `kind` with the lane count of `other`. Tries to find a width for which
    /// `is_valid_width` is true.
    pub(super) fn choose_related_type(
        &mut self,
        other: Type,
        kind: TypeClass,
        is_valid_width: impl Fn(u32) -> bool,
    ) -> Type {
        let mut element = self.choose_type_with_lanes(None, kind);
        for _ in 0..40 {
            if is_valid_width(get_bit_width(element)) {
                break;
            }
            element = if kind == TypeClass::Float {
                choose_float_type(self.random)
            } else {
                choose_integer_type(self.dictionary, self.random)
            };
        }
        with_lanes(get_lane_count(other), element)
    }
}
