//! A module's named types and data layout, which determine the sizes and fields of types.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use crate::{FloatKind, Layout, Sym, Type, TypeKind};

/// The maximum nesting depth of a type, including through named types. It also stops at a recursive
/// type.
const MAX_DEPTH: usize = 400;

#[derive(Default)]
pub struct TypeTable {
    /// A unique ID, except among default tables, which have no data layout and no types.
    pub(super) id: u64,
    named: FxHashMap<Sym, Named>,
    /// The ABI alignments of the data layout, as (specifier letter, width in bits, alignment in
    /// bytes).
    alignments: Vec<(u8, u32, u64)>,
    /// The address space, size in bits and ABI alignment in bytes of each kind of pointer.
    pointers: Vec<(u32, u32, u64)>,
    /// The cached layouts of the most common types, which are slow to compute from the two lists
    /// above.
    common_layouts: Vec<(Type, Layout)>,
    big_endian: bool,
    pub(super) alloca_address_space: u32,
    pub(super) global_address_space: u32,
    pub(super) program_address_space: u32,
}

struct Named {
    /// The type that the name resolves to.
    ty: Type,
    definition: Option<Type>,
    layout: OnceLock<Layout>,
    offsets: OnceLock<Option<Vec<u64>>>,
}

impl TypeTable {
    pub(super) fn new(data_layout: &str) -> TypeTable {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let mut table = TypeTable { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), ..TypeTable::default() };
        for part in data_layout.split('-') {
            let Some((letter, numbers)) = part.split_at_checked(1) else { continue };
            let numbers: Vec<u32> = numbers.split(':').map(|number| number.parse().unwrap_or(0)).collect();
            let bytes = |bits: u32| u64::from(bits / 8).next_power_of_two();
            match (letter.as_bytes()[0], &numbers[..]) {
                (b'E', _) => table.big_endian = true,
                (b'A', &[space]) => table.alloca_address_space = space,
                (b'G', &[space]) => table.global_address_space = space,
                (b'P', &[space]) => table.program_address_space = space,
                (b'p', &[space, bits @ (1..), align, ..]) => table.pointers.push((space, bits, bytes(align))),
                (letter @ (b'i' | b'f' | b'v'), &[bits, align, ..]) => {
                    table.alignments.push((letter, bits, bytes(align)));
                }
                _ => {}
            }
        }
        table.alignments.extend([(b'i', 8, 1), (b'i', 16, 2), (b'i', 32, 4), (b'i', 64, 4)]);
        let common = [Type::PTR, Type::I32, Type::I8, Type::I64, Type::I16, Type::F64];
        table.common_layouts =
            common.into_iter().filter_map(|ty| Some((ty, table.get_layout(ty)?))).collect();
        table
    }

    pub(super) fn define_type(&mut self, name: Sym, definition: Option<Type>) {
        let aliased = definition.filter(|ty| !matches!(ty.kind(), TypeKind::Struct { .. }));
        let ty = aliased.unwrap_or_else(|| Type::new(TypeKind::Named(name)));
        self.named.insert(name, Named { ty, definition, layout: OnceLock::new(), offsets: OnceLock::new() });
    }

    /// Resolves `%name`. A structure stays a named type, and any other name is an alias for its
    /// definition.
    pub(super) fn resolve_name(&self, name: Sym) -> Option<Type> {
        self.named.get(&name).map(|named| named.ty)
    }

    pub(super) fn type_names(&self) -> impl Iterator<Item = &'static str> {
        self.named.keys().map(|name| name.as_str())
    }

    /// Returns the body of a named structure, or `None` if it is opaque. Returns any other `ty`
    /// unchanged.
    pub fn resolve_type(&self, ty: Type) -> Option<Type> {
        match ty.kind() {
            TypeKind::Named(name) => self.named.get(name)?.definition,
            _ => Some(ty),
        }
    }

    /// Returns the type of element `index` of a structure or array.
    pub fn get_element_type(&self, aggregate: Type, index: u64) -> Option<Type> {
        match self.resolve_type(aggregate)?.kind() {
            TypeKind::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            TypeKind::Array(len, element) if index < *len => Some(*element),
            _ => None,
        }
    }

    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.get_pointer_spec(address_space).0
    }

    /// Returns the width in bits of an integer, floating-point, pointer or vector type.
    pub fn get_bit_width(&self, ty: Type) -> Option<u64> {
        Some(match *ty.kind() {
            TypeKind::Int(bits) => bits.into(),
            TypeKind::Float(FloatKind::Half | FloatKind::BFloat) => 16,
            TypeKind::Float(FloatKind::Single) => 32,
            TypeKind::Float(FloatKind::Double) => 64,
            TypeKind::Float(FloatKind::X87) => 80,
            TypeKind::Float(FloatKind::Quad | FloatKind::DoubleDouble) => 128,
            TypeKind::Ptr(space) => self.pointer_bits(space).into(),
            TypeKind::Vector { len, element, .. } => self.get_bit_width(element)?.checked_mul(len.into())?,
            _ => return None,
        })
    }

    /// Returns `None` if `ty` has no fixed size.
    pub fn get_layout(&self, ty: Type) -> Option<Layout> {
        self.compute_layout(ty, 0)
    }

    /// Returns the byte offset of each field of `structure`.
    pub fn compute_field_offsets(&self, structure: Type) -> Option<Vec<u64>> {
        let TypeKind::Struct { packed, fields } = self.resolve_type(structure)?.kind() else { return None };
        let mut offsets = Vec::with_capacity(fields.len());
        self.compute_struct_layout(fields, *packed, 0, |offset| offsets.push(offset))?;
        Some(offsets)
    }

    pub(super) fn field_offset(&self, structure: Type, index: usize) -> Option<u64> {
        let TypeKind::Named(name) = structure.kind() else {
            return self.compute_field_offsets(structure)?.get(index).copied();
        };
        self.named
            .get(name)?
            .offsets
            .get_or_init(|| self.compute_field_offsets(structure))
            .as_ref()?
            .get(index)
            .copied()
    }

    /// Whether a value of `ty` can be stored in memory, even if its size is known only at run time.
    #[inline]
    pub(super) fn is_sized(&self, ty: Type) -> bool {
        matches!(ty.kind(), TypeKind::Int(_) | TypeKind::Ptr(_))
            || self.get_layout(ty).is_some()
            || self.has_dynamic_size(ty)
    }

    fn has_dynamic_size(&self, ty: Type) -> bool {
        let dynamic = |ty: &Type| matches!(ty.kind(), TypeKind::Vector { .. } | TypeKind::Other(_));
        match self.resolve_type(ty).map(Type::kind) {
            Some(TypeKind::Struct { fields, .. }) => fields.iter().any(dynamic),
            Some(TypeKind::Array(_, element)) => dynamic(element),
            _ => dynamic(&ty),
        }
    }

    fn compute_layout(&self, ty: Type, depth: usize) -> Option<Layout> {
        if depth > MAX_DEPTH {
            return None;
        } else if let Some(&(_, layout)) = self.common_layouts.iter().find(|(common, _)| *common == ty) {
            return Some(layout);
        }
        let letter = match ty.kind() {
            TypeKind::Named(name) => {
                let named = self.named.get(name)?;
                if named.layout.get().is_none() {
                    _ = named.layout.set(self.compute_layout(named.definition?, depth + 1)?);
                }
                return named.layout.get().copied();
            }
            TypeKind::Struct { packed, fields } => {
                return self.compute_struct_layout(fields, *packed, depth, |_| {});
            }
            TypeKind::Array(len, element) => {
                let element = self.compute_layout(*element, depth + 1)?;
                return Some(Layout { size: element.size.checked_mul(*len)?, align: element.align });
            }
            TypeKind::Int(_) => b'i',
            TypeKind::Float(_) => b'f',
            TypeKind::Ptr(_) => b'p',
            TypeKind::Vector { scalable: false, .. } => b'v',
            _ => return None,
        };
        let bits = self.get_bit_width(ty)?;
        let specified = self.alignments.iter().filter(|entry| entry.0 == letter);
        let align = match *ty.kind() {
            TypeKind::Ptr(space) => self.get_pointer_spec(space).1,
            // Use the next wider integer type in the data layout, or else the widest one.
            TypeKind::Int(bits) => specified.min_by_key(|entry| (entry.1 < bits, entry.1.abs_diff(bits)))?.2,
            _ => specified
                .filter(|entry| u64::from(entry.1) == bits)
                .map(|entry| entry.2)
                .next()
                .unwrap_or(bits.div_ceil(8).next_power_of_two()),
        };
        Some(Layout { size: bits.div_ceil(8).next_multiple_of(align), align })
    }

    fn compute_struct_layout(
        &self,
        fields: &[Type],
        packed: bool,
        depth: usize,
        mut visit: impl FnMut(u64),
    ) -> Option<Layout> {
        let mut size = 0u64;
        let mut align = 1;
        for &field in fields {
            let field = self.compute_layout(field, depth + 1)?;
            if !packed {
                size = size.checked_next_multiple_of(field.align)?;
                align = align.max(field.align);
            }
            visit(size);
            size = size.checked_add(field.size)?;
        }
        Some(Layout { size: size.checked_next_multiple_of(align)?, align })
    }

    fn get_pointer_spec(&self, address_space: u32) -> (u32, u64) {
        let find = |space| self.pointers.iter().rfind(|entry| entry.0 == space);
        find(address_space).or_else(|| find(0)).map_or((64, 8), |&(_, bits, align)| (bits, align))
    }
}
