//! Types, shared by all dialects.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::intern::{Cache, Interner, handle_bits};
use crate::{Hole, Sym};

/// An interned [`TypeKind`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);
handle_bits!(Type);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Int(u32),
    Float(FloatKind),
    /// A pointer into an address space.
    Ptr(u32),
    Label,
    Metadata,
    Token,
    Array(u64, Type),
    Vector {
        len: u32,
        scalable: bool,
        element: Type,
    },
    Struct {
        packed: bool,
        fields: Box<[Type]>,
    },
    /// A named structure, which [`Context::resolve_type`](crate::Context::resolve_type) resolves.
    Named(Sym),
    Function {
        params: Box<[Type]>,
        results: Box<[Type]>,
        variadic: bool,
    },
    /// Any other type, as source text: `v128`, `funcref`, `target("a")`.
    Other(Sym),
    /// Only in a [`Snippet`](crate::Snippet).
    Hole(Hole),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
    DoubleDouble,
}

static COMMON: [TypeKind; 12] = [
    TypeKind::Void,
    TypeKind::Int(1),
    TypeKind::Int(8),
    TypeKind::Int(16),
    TypeKind::Int(32),
    TypeKind::Int(64),
    TypeKind::Float(FloatKind::Single),
    TypeKind::Float(FloatKind::Double),
    TypeKind::Ptr(0),
    TypeKind::Label,
    TypeKind::Metadata,
    TypeKind::Token,
];
static TYPES: LazyLock<Interner<TypeKind>> = LazyLock::new(|| Interner::with_initial_items(&COMMON));
thread_local!(static CACHE: Cache<TypeKind> = Cache::default());

impl Type {
    pub const VOID: Type = Type(0);
    pub const I1: Type = Type(1);
    pub const I8: Type = Type(2);
    pub const I16: Type = Type(3);
    pub const I32: Type = Type(4);
    pub const I64: Type = Type(5);
    pub const F32: Type = Type(6);
    pub const F64: Type = Type(7);
    pub const PTR: Type = Type(8);
    pub const LABEL: Type = Type(9);
    pub const METADATA: Type = Type(10);
    pub const TOKEN: Type = Type(11);

    pub fn new(kind: TypeKind) -> Type {
        Type(CACHE.with(|cache| TYPES.intern(cache, &kind, || Box::new(kind.clone()))))
    }

    pub fn int(bits: u32) -> Type {
        match bits {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => Type::new(TypeKind::Int(bits)),
        }
    }

    /// Returns a function type. `void` is dropped from `results`, so a void function has no
    /// results.
    pub fn function(params: &[Type], results: &[Type], variadic: bool) -> Type {
        const SLOTS: usize = 1 << 8;
        thread_local!(static RECENT: [Cell<Type>; SLOTS] = const { [const { Cell::new(Type::VOID) }; SLOTS] });
        let results: SmallVec<[Type; 2]> =
            results.iter().copied().filter(|&result| result != Type::VOID).collect();
        let slot = FxBuildHasher.hash_one((params, &results)) as usize % SLOTS;
        RECENT.with(|recent| {
            if !matches!(recent[slot].get().kind(), TypeKind::Function { params: a, results: b, variadic: c }
                if (&a[..], &b[..], *c) == (params, &results[..], variadic))
            {
                recent[slot].set(Type::new(TypeKind::Function {
                    params: params.into(),
                    results: results[..].into(),
                    variadic,
                }));
            }
            recent[slot].get()
        })
    }

    #[inline]
    pub fn kind(self) -> &'static TypeKind {
        COMMON.get(self.0 as usize).unwrap_or_else(|| TYPES.get(self.0))
    }

    /// Returns the width of an integer type, or `None` for any other type.
    #[inline]
    pub fn bits(self) -> Option<u32> {
        match *self.kind() {
            TypeKind::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// Returns the parameter and result types of a function type, or empty slices for any other
    /// type.
    pub fn signature(self) -> (&'static [Type], &'static [Type]) {
        match self.kind() {
            TypeKind::Function { params, results, .. } => (params, results),
            _ => (&[], &[]),
        }
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(f)
    }
}
