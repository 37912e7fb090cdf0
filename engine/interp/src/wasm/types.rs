//! The canonicalised types of all modules in a store, and their subtyping.
//!
//! Two definitions are equivalent, and get the same ID, if they have the same index in structurally equal recursion
//! groups.

use rewright_ir::wat::decompose_reference_type;
use rewright_ir::{Sym, Type};
use rustc_hash::FxHashMap;
use wasmparser::{CompositeInnerType, FieldType, HeapType, RecGroup, StorageType, SubType, ValType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ValueType {
    /// A number, a vector or a packed field, by name.
    Plain(Sym),
    Reference {
        is_nullable: bool,
        heap: Heap,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Heap {
    /// An abstract heap type, such as `func` or `noextern`.
    Abstract(Sym),
    Defined(TypeId),
    /// A member of the recursion group that is being defined, by its index there.
    Sibling(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Definition {
    is_final: bool,
    supertype: Option<Heap>,
    /// `func`, `struct` or `array`.
    kind: &'static str,
    /// The parameters or the fields, each with whether it is mutable.
    members: Vec<(ValueType, bool)>,
    results: Vec<ValueType>,
}

#[derive(Default)]
pub(super) struct Types {
    /// Maps each recursion group to the ID of its first type.
    groups: FxHashMap<Vec<Definition>, usize>,
    /// For each type, its declared supertype, or else the abstract type of its kind.
    parents: Vec<Heap>,
}

impl Types {
    /// Appends the types of `group` to `module_types`, which has the earlier types of its module.
    pub fn define_group(&mut self, group: &RecGroup, module_types: &mut Vec<TypeId>) {
        let group: Vec<Definition> = group.types().map(|ty| make_definition(ty, module_types)).collect();
        let count = group.len();
        let first = self.intern_group(group);
        module_types.extend((first..first + count).map(TypeId));
    }

    /// Returns the type of an inline `signature`. `named` finds a type of the module by identifier or index.
    pub fn intern_signature(&mut self, signature: Type, named: impl Fn(&str) -> Option<TypeId>) -> TypeId {
        let value = |&ty: &Type| match decompose_reference_type(ty) {
            Some((is_nullable, heap)) => ValueType::Reference {
                is_nullable,
                heap: named(heap).map_or_else(|| Heap::Abstract(Sym::new(heap)), Heap::Defined),
            },
            None => ValueType::Plain(Sym::new(&super::values::get_wat_dialect().format_type(ty))),
        };
        let (params, results) = signature.signature();
        let members = params.iter().map(|ty| (value(ty), false)).collect();
        let results = results.iter().map(value).collect();
        TypeId(self.intern_group(vec![Definition {
            is_final: true,
            supertype: None,
            kind: "func",
            members,
            results,
        }]))
    }

    fn intern_group(&mut self, group: Vec<Definition>) -> usize {
        let first = self.parents.len();
        *self.groups.entry(group).or_insert_with_key(|group| {
            self.parents.extend(group.iter().map(|ty| match ty.supertype {
                Some(Heap::Sibling(index)) => Heap::Defined(TypeId(first + index)),
                other => other.unwrap_or_else(|| Heap::Abstract(Sym::new(ty.kind))),
            }));
            first
        })
    }

    #[inline]
    pub fn is_subtype(&self, ty: TypeId, expected: TypeId) -> bool {
        ty == expected || self.iter_supertypes(Heap::Defined(ty)).any(|heap| heap == Heap::Defined(expected))
    }

    /// Returns whether `ty` is a subtype of `expected`.
    pub fn matches(&self, ty: ValueType, expected: ValueType) -> bool {
        use ValueType::Reference;
        let (Reference { is_nullable, heap }, Reference { is_nullable: takes_null, heap: above }) =
            (ty, expected)
        else {
            return ty == expected;
        };
        let top_of_bottom = match heap {
            Heap::Abstract(name) if name.as_str() == "none" => Some("any"),
            Heap::Abstract(name) => name.as_str().strip_prefix("no"),
            _ => None,
        };
        let is_below = match top_of_bottom {
            Some(top) if self.iter_supertypes(above).last() == Some(Heap::Abstract(Sym::new(top))) => true,
            _ => self.iter_supertypes(heap).any(|ancestor| ancestor == above),
        };
        is_below && (takes_null || !is_nullable)
    }

    /// Returns `heap`, followed by its supertypes.
    fn iter_supertypes(&self, heap: Heap) -> impl Iterator<Item = Heap> {
        std::iter::successors(Some(heap), |heap| match *heap {
            Heap::Defined(TypeId(number)) => Some(self.parents[number]),
            Heap::Abstract(name) if matches!(name.as_str(), "struct" | "array" | "i31") => {
                Some(Heap::Abstract(Sym::new("eq")))
            }
            Heap::Abstract(name) if name.as_str() == "eq" => Some(Heap::Abstract(Sym::new("any"))),
            _ => None,
        })
    }
}

fn make_definition(ty: &SubType, module_types: &[TypeId]) -> Definition {
    let field = |field: &FieldType| match field.element_type {
        StorageType::Val(ty) => (convert_value_type(ty, module_types), field.mutable),
        packed => (ValueType::Plain(Sym::new(&packed.to_string())), field.mutable),
    };
    let (kind, members, results) = match &ty.composite_type.inner {
        CompositeInnerType::Func(signature) => (
            "func",
            signature.params().iter().map(|&ty| (convert_value_type(ty, module_types), false)).collect(),
            signature.results().iter().map(|&ty| convert_value_type(ty, module_types)).collect(),
        ),
        CompositeInnerType::Struct(record) => {
            ("struct", record.fields.iter().map(field).collect(), Vec::new())
        }
        CompositeInnerType::Array(array) => ("array", vec![field(&array.0)], Vec::new()),
        CompositeInnerType::Cont(_) => unreachable!("the validator rejects continuations"),
    };
    let supertype =
        ty.supertype_idxs.first().map(|index| resolve_type_index(index.as_module_index(), module_types));
    Definition { is_final: ty.is_final, supertype, kind, members, results }
}

/// Converts `ty`. `module_types` are the types of its module.
pub(super) fn convert_value_type(ty: ValType, module_types: &[TypeId]) -> ValueType {
    let ValType::Ref(ty) = ty else { return ValueType::Plain(Sym::new(&ty.to_string())) };
    let heap = match ty.heap_type() {
        HeapType::Abstract { ty, .. } => Heap::Abstract(Sym::new(&format!("{ty:?}").to_lowercase())),
        HeapType::Concrete(index) | HeapType::Exact(index) => {
            resolve_type_index(index.as_module_index(), module_types)
        }
    };
    ValueType::Reference { is_nullable: ty.is_nullable(), heap }
}

fn resolve_type_index(index: Option<u32>, module_types: &[TypeId]) -> Heap {
    let index = index.expect("a binary names types by their index in the module") as usize;
    module_types.get(index).map_or_else(|| Heap::Sibling(index - module_types.len()), |&id| Heap::Defined(id))
}
