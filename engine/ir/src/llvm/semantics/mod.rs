//! LLVM's opcodes, attributes and intrinsics as enums, with what LangRef says of each.
//!
//! Besides the reader and the printer, this is the only module that spells LLVM's names as strings.
//! [`InstData::opcode`](crate::InstData::opcode) and [`Attr::key`](crate::Attr::key) are [`Sym`]s, because all
//! dialects share them. Each enum converts to and from a `Sym` in O(1), and compares equal to its `Sym`.

/// Declares a fieldless enum with the spelling of each variant. Discriminants are dense and start at 0.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $spelling:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every variant, indexed by `variant as usize`.
            pub const ALL: &[$name] = &[$($name::$variant,)*];
            /// The spelling of every variant, indexed by `variant as usize`.
            pub const NAMES: &[&str] = &[$($spelling,)*];

            #[inline]
            pub const fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            pub fn from_name(name: &str) -> Option<$name> {
                match name {
                    $($spelling => Some($name::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }
    };
}

/// Like `named_enum!`, with O(1) conversions to and from [`Sym`]. The spellings are interned on first use.
macro_rules! interned_enum {
    ($(#[$meta:meta])* $name:ident { $($variants:tt)* }) => {
        named_enum! { $(#[$meta])* $name { $($variants)* } }

        impl $name {
            #[inline]
            pub fn sym(self) -> $crate::Sym {
                static SYMS: std::sync::LazyLock<[$crate::Sym; $name::ALL.len()]> =
                    std::sync::LazyLock::new(|| std::array::from_fn(|index| $crate::Sym::new($name::NAMES[index])));
                SYMS[self as usize]
            }

            #[inline]
            pub fn from_sym(sym: $crate::Sym) -> Option<$name> {
                static VARIANTS: std::sync::LazyLock<Vec<Option<$name>>> =
                    std::sync::LazyLock::new(|| $crate::llvm::semantics::index_by_sym($name::ALL));
                *VARIANTS.get(sym.index())?
            }
        }

        impl From<$name> for $crate::Sym {
            #[inline]
            fn from(variant: $name) -> $crate::Sym {
                variant.sym()
            }
        }

        impl PartialEq<$name> for $crate::Sym {
            #[inline]
            fn eq(&self, variant: &$name) -> bool {
                *self == variant.sym()
            }
        }
    };
}

pub mod annotations;
mod attribute;
pub(super) mod calling_convention;
mod decoded_attributes;
mod intrinsic;
mod intrinsic_signature;
mod library_function;
mod opcode;
mod opcode_class;
mod operand_bundle;

pub use self::annotations::{Access, MemoryEffects, MemoryLocation};
pub use self::attribute::Attribute;
pub use self::decoded_attributes::{
    FunctionAttributes, ParameterAttributes, ValueAttributes, flushes_subnormals, get_abi_attributes,
};
pub use self::intrinsic::{Intrinsic, IntrinsicGlobal, is_reserved_name};
pub(super) use self::intrinsic::{
    is_convergence_intrinsic, is_objc_intrinsic, is_renamed_intrinsic, is_target_intrinsic,
};
pub use self::library_function::{CType, LibraryFunction, LibrarySignature};
pub use self::opcode::{AtomicOrdering, AtomicRmwOperation, Opcode, Predicate};
pub use self::opcode_class::OpcodeClass;
pub(super) use self::opcode_class::find_opcode;
pub use self::operand_bundle::iter_bundles;
pub(super) use self::operand_bundle::{FUNCLET_TAG, iter_bundle_operands, with_bundles};
use crate::Sym;

/// Returns a table that maps [`Sym::index`] to the element of `variants` with that spelling.
fn index_by_sym<T: Copy + Into<Sym>>(variants: &[T]) -> Vec<Option<T>> {
    let mut table = Vec::new();
    for &variant in variants {
        let index = variant.into().index();
        table.resize(table.len().max(index + 1), None);
        table[index] = Some(variant);
    }
    table
}
