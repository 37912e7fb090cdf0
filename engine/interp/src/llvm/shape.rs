//! How a value of any type is split into registers and laid out in memory.

use std::rc::Rc;

use rewright_ir::llvm::TypeTable;
use rewright_ir::{Dialect, Layout, Type, TypeKind};
use rustc_hash::FxHashMap;

/// The part of a value that one register contains. A number wider than 64 bits has several, the least significant
/// first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The offset in bytes, or `None` for an element of a vector whose elements are not whole bytes.
    pub offset: Option<u64>,
    pub bits: u32,
    pub class: ValueClass,
}

/// How bits are interpreted, which determines the values that an environment generates for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueClass {
    Integer,
    Boolean,
    Pointer,
    Float,
    Text,
    Unknown,
}

const MAX_LEAVES: usize = 1 << 16;

pub struct Shapes<'m> {
    pub types: &'m TypeTable,
    cache: FxHashMap<Type, Rc<[Leaf]>>,
}

impl<'m> Shapes<'m> {
    pub fn new(types: &'m TypeTable) -> Shapes<'m> {
        Shapes { types, cache: FxHashMap::default() }
    }

    /// Returns the leaves of `ty`. The error describes an unsupported type.
    pub fn get_leaves(&mut self, ty: Type) -> Result<Rc<[Leaf]>, String> {
        if let Some(leaves) = self.cache.get(&ty) {
            return Ok(leaves.clone());
        }
        let mut leaves = Vec::new();
        let fits = match ty.kind() {
            TypeKind::Void | TypeKind::Metadata | TypeKind::Label => true,
            // The token of a pad has the same contents as a landing pad: the exception and its selector.
            TypeKind::Token => self
                .flatten_type(Type::PTR, None, &mut leaves)
                .and(self.flatten_type(Type::I32, None, &mut leaves))
                .is_some(),
            _ => {
                self.types.get_layout(ty).and_then(|_| self.flatten_type(ty, Some(0), &mut leaves)).is_some()
            }
        };
        if !fits {
            return Err(format!("a value of type `{}`", format_type(ty)));
        }
        Ok(self.cache.entry(ty).or_insert(leaves.into()).clone())
    }

    pub fn get_layout(&self, ty: Type) -> Result<Layout, String> {
        self.types.get_layout(ty).ok_or_else(|| format!("the size of `{}`", format_type(ty)))
    }

    /// Returns the type and byte offset of each element of `ty`, or `None` if it is no aggregate or vector.
    pub fn iter_elements(&self, ty: Type) -> Option<Box<dyn Iterator<Item = (Type, Option<u64>)>>> {
        let repeated = |len: u64, element, stride: Option<u64>| {
            (0..len).map(move |index| (element, stride.map(|stride| index * stride)))
        };
        Some(match self.types.resolve_type(ty)?.kind() {
            TypeKind::Struct { fields, .. } => Box::new(
                fields.iter().copied().zip(self.types.compute_field_offsets(ty)?.into_iter().map(Some)),
            ),
            &TypeKind::Array(len, element) => {
                let size = self.types.get_layout(element)?.size;
                Box::new(repeated(if size == 0 { 0 } else { len }, element, Some(size)))
            }
            &TypeKind::Vector { len, element, .. } => {
                let bits = self.types.get_bit_width(element)?;
                Box::new(repeated(len.into(), element, bits.is_multiple_of(8).then_some(bits / 8)))
            }
            _ => return None,
        })
    }

    fn flatten_type(&self, ty: Type, offset: Option<u64>, leaves: &mut Vec<Leaf>) -> Option<()> {
        let class = match ty.kind() {
            TypeKind::Int(_) => ValueClass::Integer,
            TypeKind::Float(_) => ValueClass::Float,
            TypeKind::Ptr(_) => ValueClass::Pointer,
            _ => {
                let mut elements = self.iter_elements(ty)?;
                return elements.try_for_each(|(ty, at)| {
                    self.flatten_type(ty, offset.zip(at).map(|(a, b)| a + b), leaves)
                });
            }
        };
        let bits = self.types.get_bit_width(ty)?;
        for low in (0..bits).step_by(64) {
            leaves.push(Leaf {
                offset: offset.map(|offset| offset + low / 8),
                bits: (bits - low).min(64) as u32,
                class,
            });
        }
        (leaves.len() <= MAX_LEAVES).then_some(())
    }
}

/// Returns the element count and element type of `ty`. A type other than a vector has one element.
pub fn get_lanes(ty: Type) -> (u32, Type) {
    match *ty.kind() {
        TypeKind::Vector { len, element, .. } => (len, element),
        _ => (1, ty),
    }
}

pub fn format_type(ty: Type) -> String {
    rewright_ir::llvm::Llvm.format_type(ty)
}
