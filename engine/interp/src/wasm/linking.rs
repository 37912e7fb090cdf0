//! Import matching: the subtyping of external types.

use rewright_ir::wat::Space;
use wasmparser::{TypeRef, ValType};

use super::store::Store;
use super::types::{TypeId, ValueType, convert_value_type};

/// The type of an importable item. It excludes the current size of a table or memory, which can grow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExternalType {
    Function(TypeId),
    Tag(TypeId),
    Global { content: ValueType, is_mutable: bool },
    Table { element: ValueType, is_64_bit: bool, maximum: Option<u64> },
    Memory { is_shared: bool, is_64_bit: bool, maximum: Option<u64> },
}

impl ExternalType {
    /// Converts `ty`. `module_types` are the types of the module that declares it.
    pub fn new(ty: TypeRef, module_types: &[TypeId]) -> ExternalType {
        match ty {
            TypeRef::Func(index) | TypeRef::FuncExact(index) => {
                ExternalType::Function(module_types[index as usize])
            }
            TypeRef::Tag(tag) => ExternalType::Tag(module_types[tag.func_type_idx as usize]),
            TypeRef::Global(ty) => ExternalType::Global {
                content: convert_value_type(ty.content_type, module_types),
                is_mutable: ty.mutable,
            },
            TypeRef::Table(ty) => ExternalType::Table {
                element: convert_value_type(ValType::Ref(ty.element_type), module_types),
                is_64_bit: ty.table64,
                maximum: ty.maximum,
            },
            TypeRef::Memory(ty) => {
                ExternalType::Memory { is_shared: ty.shared, is_64_bit: ty.memory64, maximum: ty.maximum }
            }
        }
    }
}

impl Store {
    /// Returns whether item `id` of `space` matches `import`, in a module with the types `module_types`.
    pub(super) fn matches_import(
        &self,
        space: Space,
        id: u32,
        import: TypeRef,
        module_types: &[TypeId],
    ) -> bool {
        use ExternalType::*;
        let within = |maximum: Option<u64>, limit: Option<u64>| {
            limit.is_none_or(|limit| maximum.is_some_and(|maximum| maximum <= limit))
        };
        let actual = self.external_types[space as usize][id as usize];
        let expected = ExternalType::new(import, module_types);
        match (actual, expected, import) {
            (Function(actual), Function(expected), _) => self.types.is_subtype(actual, expected),
            (Global { content, is_mutable: false }, Global { content: expected, is_mutable: false }, _) => {
                self.types.matches(content, expected)
            }
            (Table { element, is_64_bit, maximum }, Table { element: expected, .. }, TypeRef::Table(ty)) => {
                let size = self.state.tables[id as usize].elements.len() as u64;
                element == expected
                    && is_64_bit == ty.table64
                    && size >= ty.initial
                    && within(maximum, ty.maximum)
            }
            (Memory { is_shared, is_64_bit, maximum }, _, TypeRef::Memory(ty)) => {
                let size = self.memories[id as usize].page_count();
                (is_shared, is_64_bit) == (ty.shared, ty.memory64)
                    && size >= ty.initial
                    && within(maximum, ty.maximum)
            }
            _ => actual == expected,
        }
    }

    /// Returns whether a `call_indirect` of the type `expected` may call `function`.
    #[inline]
    pub(super) fn has_type(&self, function: u32, expected: TypeId) -> bool {
        let actual = self.external_types[Space::Func as usize].get(function as usize);
        matches!(actual, Some(&ExternalType::Function(actual)) if self.types.is_subtype(actual, expected))
    }
}
