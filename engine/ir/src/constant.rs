//! Constants, shared by all dialects.

use std::cell::Cell;
use std::sync::LazyLock;

use num_bigint::{BigInt, BigUint};
use num_traits::ToPrimitive;

use crate::intern::{Cache, Interner, handle_bits};
use crate::{Attrs, Sym, Type};

/// An interned [`ConstData`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Const(u32);
handle_bits!(Const);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstData {
    pub ty: Type,
    pub kind: ConstKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// An integer of up to 128 bits, zero-extended. If the type is a hole, the width is 128.
    Int(u128),
    /// An integer of a type wider than 128 bits.
    WideInt(BigUint),
    /// The bits of a floating-point number in its own format.
    Float(u128),
    /// `null`, `none` or `zeroinitializer`. It is never used for an integer or floating-point type.
    Zero,
    Undef,
    Poison,
    /// The address of, or a reference to, a module-level symbol. The name has no sigil.
    Global(Sym),
    /// An array, vector or structure.
    Aggregate(Box<[Const]>),
    /// An array of `i8`.
    Bytes(Box<[u8]>),
    Splat(Const),
    /// A constant expression, whose fields mean what they do in an instruction.
    Expr {
        opcode: Sym,
        aux: Type,
        attrs: Attrs,
        operands: Box<[Const]>,
    },
    BlockAddress {
        function: Sym,
        label: Sym,
    },
    /// Any other constant, as source text.
    Other(Sym),
}

/// Tag bits in a handle, so that the common case needs no interner lookup.
const IS_NON_CANONICAL: u32 = 1 << 31;
const IS_GLOBAL: u32 = 1 << 30;

static CONSTS: LazyLock<Interner<ConstData>> = LazyLock::new(|| Interner::with_initial_items([]));
thread_local!(static CACHE: Cache<ConstData> = Cache::default());

impl Const {
    pub fn new(ty: Type, kind: ConstKind) -> Const {
        let data = ConstData { ty, kind };
        let number = CACHE.with(|cache| CONSTS.intern(cache, &data, || Box::new(data.clone())));
        Const(match data.kind {
            ConstKind::Global(_) => number | IS_GLOBAL,
            _ if canonicalize_step(&data).is_some() => number | IS_NON_CANONICAL,
            _ => number,
        })
    }

    /// Returns the canonical form of this value: `splat (i32 1)` for `<i32 1, i32 1>`.
    #[inline]
    pub fn canonicalize(self) -> Const {
        if self.0 & IS_NON_CANONICAL == 0 { self } else { self.canonicalize_slow() }
    }

    #[cold]
    fn canonicalize_slow(self) -> Const {
        canonicalize_step(self.data()).map_or(self, |kind| Const::new(self.ty(), kind).canonicalize())
    }

    #[inline]
    fn data(self) -> &'static ConstData {
        CONSTS.get(self.0 & !(IS_NON_CANONICAL | IS_GLOBAL))
    }

    /// Returns the elements of an aggregate or a splat, or the operands of a constant expression.
    pub fn operands(self) -> &'static [Const] {
        match self.kind() {
            ConstKind::Aggregate(parts) | ConstKind::Expr { operands: parts, .. } => parts,
            ConstKind::Splat(lane) => std::slice::from_ref(lane),
            _ => &[],
        }
    }

    /// Returns the symbols that this constant references, in order.
    pub fn collect_symbols(self) -> smallvec::SmallVec<[Sym; 2]> {
        match *self.kind() {
            ConstKind::Global(name) | ConstKind::BlockAddress { function: name, .. } => {
                smallvec::smallvec![name]
            }
            _ => self.operands().iter().copied().flat_map(Self::collect_symbols).collect(),
        }
    }

    /// Returns element `index`, of type `ty`, of an array, vector or structure in any
    /// representation.
    pub fn get_element(self, index: u64, ty: Type) -> Option<Const> {
        match self.kind() {
            ConstKind::Aggregate(parts) => parts.get(index as usize).copied(),
            ConstKind::Bytes(bytes) => Some(Const::int(ty, (*bytes.get(index as usize)?).into())),
            ConstKind::Splat(lane) => Some(*lane),
            ConstKind::Zero => Some(Const::zero(ty)),
            kind @ (ConstKind::Undef | ConstKind::Poison) => Some(Const::new(ty, kind.clone())),
            _ => None,
        }
    }

    /// Returns this constant with `change` applied to each of its [operands](Const::operands).
    pub fn map_operands(self, mut change: impl FnMut(Const) -> Const) -> Const {
        let mut kind = self.kind().clone();
        match &mut kind {
            ConstKind::Aggregate(parts) | ConstKind::Expr { operands: parts, .. } => {
                for part in parts {
                    *part = change(*part);
                }
            }
            ConstKind::Splat(lane) => *lane = change(*lane),
            _ => return self,
        }
        Const::new(self.ty(), kind)
    }

    /// Returns `value` wrapped to the width of `ty`.
    pub fn int(ty: Type, value: i128) -> Const {
        match ty.bits().unwrap_or(128) {
            bits @ 1..=128 => Const::new(ty, ConstKind::Int(value as u128 & (u128::MAX >> (128 - bits)))),
            _ => Const::big_int(ty, &value.into()),
        }
    }

    /// Returns `value` wrapped to the width of `ty`.
    pub fn big_int(ty: Type, value: &BigInt) -> Const {
        let bits = ty.bits().unwrap_or(128);
        let (_, wrapped) = (value & ((BigInt::from(1) << bits) - 1u8)).into_parts();
        match wrapped.to_u128() {
            Some(narrow) if bits <= 128 => Const::new(ty, ConstKind::Int(narrow)),
            _ => Const::new(ty, ConstKind::WideInt(wrapped)),
        }
    }

    /// Returns the canonical all-zero constant of `ty`.
    pub fn zero(ty: Type) -> Const {
        match ty.kind() {
            crate::TypeKind::Int(_) => Const::int(ty, 0),
            crate::TypeKind::Float(_) => Const::new(ty, ConstKind::Float(0)),
            _ => Const::new(ty, ConstKind::Zero),
        }
    }

    /// Returns the symbol `name` with type `ptr`, which is its type in every dialect except `llvm`.
    pub fn global(name: Sym) -> Const {
        const SLOTS: usize = 1 << 11;
        thread_local!(static RECENT: [Cell<Option<(Sym, Const)>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] });
        RECENT.with(|recent| match recent[name.index() % SLOTS].get() {
            Some((cached_name, constant)) if cached_name == name => constant,
            _ => {
                let constant = Const::new(Type::PTR, ConstKind::Global(name));
                recent[name.index() % SLOTS].set(Some((name, constant)));
                constant
            }
        })
    }

    #[inline]
    pub fn ty(self) -> Type {
        self.data().ty
    }

    #[inline]
    pub fn kind(self) -> &'static ConstKind {
        &self.data().kind
    }

    #[inline]
    pub fn as_global(self) -> Option<Sym> {
        match (self.0 & IS_GLOBAL != 0).then(|| self.kind()) {
            Some(&ConstKind::Global(name)) => Some(name),
            _ => None,
        }
    }

    /// Whether this is the canonical form of an all-zero constant.
    #[inline]
    pub fn is_zero(self) -> bool {
        match self.kind() {
            ConstKind::Zero | ConstKind::Int(0) | ConstKind::Float(0) => true,
            ConstKind::WideInt(value) => value.bits() == 0,
            _ => false,
        }
    }

    /// Returns the sign-extended value of an integer of up to 128 bits.
    #[inline]
    pub fn as_i128(self) -> Option<i128> {
        let ConstKind::Int(value) = *self.kind() else { return None };
        let unused_bits = 128 - self.ty().bits().unwrap_or(128);
        Some((value as i128) << unused_bits >> unused_bits)
    }

    /// Returns the unsigned value of an integer of any width.
    pub fn to_unsigned(self) -> Option<BigInt> {
        match self.kind() {
            ConstKind::Int(value) => Some((*value).into()),
            ConstKind::WideInt(value) => Some(value.clone().into()),
            _ => None,
        }
    }

    /// Returns the two's complement value of an integer of any width.
    pub fn to_signed(self) -> Option<BigInt> {
        let value = self.to_unsigned()?;
        let bits = self.ty().bits().unwrap_or(128);
        Some(if value.bit(u64::from(bits) - 1) { value - (BigInt::from(1) << bits) } else { value })
    }
}

/// Performs one step of canonicalisation, towards the form that LLVM prints. Returns `None` if
/// `data` is canonical.
fn canonicalize_step(data: &ConstData) -> Option<ConstKind> {
    let is_zero =
        |part: &Const| matches!(part.kind(), ConstKind::Zero | ConstKind::Int(0) | ConstKind::Float(0));
    let parts = match &data.kind {
        ConstKind::Aggregate(parts) => parts,
        ConstKind::Splat(lane) => std::slice::from_ref(lane),
        ConstKind::Bytes(bytes) => return bytes.iter().all(|&byte| byte == 0).then_some(ConstKind::Zero),
        _ => return None,
    };
    let byte =
        |part: &Const| if part.ty() == Type::I8 { part.as_i128().map(|byte| byte as u8) } else { None };
    let is_listed = matches!(data.kind, ConstKind::Aggregate(_));
    match (parts, data.ty.kind()) {
        _ if parts.iter().all(is_zero) => Some(ConstKind::Zero),
        _ if parts.iter().all(|part| *part.kind() == ConstKind::Poison) => Some(ConstKind::Poison),
        _ if parts.iter().all(|part| *part.kind() == ConstKind::Undef) => Some(ConstKind::Undef),
        ([first, rest @ ..], crate::TypeKind::Vector { .. })
            if is_listed && rest.iter().all(|lane| lane == first) =>
        {
            Some(ConstKind::Splat(*first))
        }
        (_, crate::TypeKind::Array(_, Type::I8)) => {
            parts.iter().map(byte).collect::<Option<_>>().map(ConstKind::Bytes)
        }
        _ if is_listed && parts.iter().any(|part| part.0 & IS_NON_CANONICAL != 0) => {
            Some(ConstKind::Aggregate(parts.iter().map(|part| part.canonicalize()).collect()))
        }
        _ => None,
    }
}

impl std::fmt::Debug for Const {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.data().fmt(f)
    }
}
