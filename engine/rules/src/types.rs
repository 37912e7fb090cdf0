//! The types of the rule language.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    /// The bottom type: a subtype of every type. It is the type of an erroneous expression and of the elements of
    /// `[]`.
    Never,
    Any,
    Bool,
    Int,
    String,
    Type,
    Point,
    Use,
    Module,
    Value,
    Inst,
    Block,
    Param,
    Local,
    Constant,
    Global,
    Function,
    Metadata,
    /// A debug location. As an integer it is the number of its node.
    Location,
    /// The enum's name, and the tag of its first variant.
    Enum(Arc<str>, u32),
    List(Arc<Ty>),
    Tuple(Arc<[Ty]>),
    Optional(Arc<Ty>),
    Groups(Arc<Ty>, Arc<Ty>),
    Stack(Arc<Ty>),
    /// The state of a stack at one instruction.
    Stacked(Arc<Ty>),
    /// `T` or `U` in the signature of a built-in.
    Generic(usize),
}

pub static NAMED: [(&str, Ty); 18] = [
    ("Any", Ty::Any),
    ("Bool", Ty::Bool),
    ("Int", Ty::Int),
    ("String", Ty::String),
    ("Type", Ty::Type),
    ("Point", Ty::Point),
    ("Use", Ty::Use),
    ("Module", Ty::Module),
    ("Value", Ty::Value),
    ("Inst", Ty::Inst),
    ("Block", Ty::Block),
    ("Param", Ty::Param),
    ("Local", Ty::Local),
    ("Constant", Ty::Constant),
    ("Global", Ty::Global),
    ("Function", Ty::Function),
    ("Metadata", Ty::Metadata),
    ("Location", Ty::Location),
];

impl Ty {
    pub fn from_name(name: &str) -> Option<Ty> {
        NAMED.iter().find(|(type_name, _)| *type_name == name).map(|(_, ty)| ty.clone())
    }

    /// Returns whether no file may define `name`. A definition of `Location` or `Metadata` shadows the built-in
    /// type.
    pub fn is_reserved(name: &str) -> bool {
        Ty::from_name(name).is_some_and(|ty| !matches!(ty, Ty::Metadata | Ty::Location))
    }

    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        NAMED.iter().map(|(name, _)| *name)
    }

    pub fn into_list(self) -> Ty {
        Ty::List(self.into())
    }

    /// Returns the optional form of this type. Optional types do not nest.
    pub fn into_optional(self) -> Ty {
        if matches!(self, Ty::Optional(_) | Ty::Any) { self } else { Ty::Optional(self.into()) }
    }

    pub fn without_optional(&self) -> &Ty {
        if let Ty::Optional(inner) = self { inner } else { self }
    }

    /// Returns the element type of a list or a stack.
    pub fn element_type(&self) -> Ty {
        match self {
            Ty::List(inner) | Ty::Stack(inner) => (**inner).clone(),
            _ => Ty::Never,
        }
    }

    fn get_supertype(&self) -> Option<Ty> {
        match self {
            Ty::Function => Some(Ty::Global),
            Ty::Global => Some(Ty::Constant),
            Ty::Inst | Ty::Block | Ty::Param | Ty::Local | Ty::Constant | Ty::Metadata => Some(Ty::Value),
            Ty::Location => Some(Ty::Int),
            _ => None,
        }
    }

    /// Returns whether every value of this type is a value of `expected`.
    pub fn is_subtype_of(&self, expected: &Ty) -> bool {
        self.match_generic(expected, &mut [Ty::Never, Ty::Never])
    }

    /// Like `is_subtype_of`, but widens the bindings in `generics` of the type parameters in `expected` as needed.
    pub fn match_generic(&self, expected: &Ty, generics: &mut [Ty; 2]) -> bool {
        match (self, expected) {
            (Ty::Never, _) | (_, Ty::Any) => true,
            (_, Ty::Generic(index)) => {
                let Some(joined) = generics[*index].join(self) else { return false };
                generics[*index] = joined;
                true
            }
            (_, Ty::Optional(inner)) => self.without_optional().match_generic(inner, generics),
            (Ty::List(a), Ty::List(b)) | (Ty::Stack(a), Ty::Stack(b)) | (Ty::Stacked(a), Ty::Stacked(b)) => {
                a.match_generic(b, generics)
            }
            (Ty::Groups(a, x), Ty::Groups(b, y)) => {
                a.match_generic(b, generics) && x.match_generic(y, generics)
            }
            (Ty::Tuple(a), Ty::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.match_generic(b, generics))
            }
            _ => {
                self == expected || self.get_supertype().is_some_and(|parent| parent.is_subtype_of(expected))
            }
        }
    }

    pub fn substitute_generics(&self, generics: &[Ty; 2]) -> Ty {
        match self {
            Ty::Generic(index) => generics[*index].clone(),
            Ty::List(inner) => inner.substitute_generics(generics).into_list(),
            Ty::Optional(inner) => inner.substitute_generics(generics).into_optional(),
            Ty::Stacked(inner) => Ty::Stacked(inner.substitute_generics(generics).into()),
            Ty::Tuple(parts) => {
                Ty::Tuple(parts.iter().map(|part| part.substitute_generics(generics)).collect())
            }
            other => other.clone(),
        }
    }

    /// Returns the least common supertype, or `None` if that would be `Any`.
    pub fn join(&self, other: &Ty) -> Option<Ty> {
        Some(match (self, other) {
            _ if self.is_subtype_of(other) => other.clone(),
            _ if other.is_subtype_of(self) => self.clone(),
            (Ty::Optional(_), _) | (_, Ty::Optional(_)) => {
                self.without_optional().join(other.without_optional())?.into_optional()
            }
            (Ty::List(a), Ty::List(b)) => a.join(b)?.into_list(),
            (Ty::Tuple(a), Ty::Tuple(b)) if a.len() == b.len() => {
                Ty::Tuple(a.iter().zip(&**b).map(|(a, b)| a.join(b)).collect::<Option<_>>()?)
            }
            _ => self.get_supertype()?.join(other)?,
        })
    }

    /// Returns whether values of this type have the same meaning in every function of a module.
    pub fn is_module_wide(&self) -> bool {
        match self {
            Ty::Bool | Ty::Int | Ty::String | Ty::Type | Ty::Constant | Ty::Global | Ty::Function => true,
            Ty::List(inner) | Ty::Optional(inner) => inner.is_module_wide(),
            Ty::Tuple(parts) => parts.iter().all(Ty::is_module_wide),
            _ => false,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Never => write!(f, "_"),
            Ty::Enum(name, _) => write!(f, "{name}"),
            Ty::List(inner) => write!(f, "[{inner}]"),
            Ty::Tuple(parts) => {
                write!(f, "({})", parts.iter().map(Ty::to_string).collect::<Vec<_>>().join(", "))
            }
            Ty::Optional(inner) if **inner == Ty::Never => write!(f, "none"),
            Ty::Optional(inner) => write!(f, "{inner}?"),
            Ty::Groups(key, element) => write!(f, "{{{key} => {element}}}"),
            Ty::Stack(inner) => write!(f, "Stack<{inner}>"),
            Ty::Stacked(inner) => write!(f, "Stacked<{inner}>"),
            Ty::Generic(index) => write!(f, "{}", ["T", "U"][*index]),
            named => write!(f, "{}", NAMED.iter().find(|(_, ty)| ty == named).map_or("", |(name, _)| name)),
        }
    }
}
