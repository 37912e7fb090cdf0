//! The 64-bit tagged representation of values.
//!
//! The lowest 5 bits are the kind. An integer uses the other 59, and every other kind has a narrow field of 27 bits
//! and a wide field of 32. Each value has one representation, so words compare and hash as their values do.

use std::sync::{LazyLock, PoisonError, RwLock};

use rewright_ir::{Block, Const, Inst, Local, Param, Sym, Type};
use rustc_hash::FxHashMap;

use super::{Tag, Val, ValKind};

const KIND_BITS: u32 = 5;
const NARROW_BITS: u32 = 32 - KIND_BITS;
pub(crate) const MAX_LIST_LENGTH: usize = (1 << NARROW_BITS) - 1;

const NONE: u64 = 0;
const MODULE: u64 = 1;
const BOOL: u64 = 2;
const INT: u64 = 3;
const BIG: u64 = 4;
const STR: u64 = 5;
const TYPE: u64 = 6;
const CONST: u64 = 7;
const WORD: u64 = 8;
const INST: u64 = 9;
const BLOCK: u64 = 10;
const PARAM: u64 = 11;
const LOCAL: u64 = 12;
const USE: u64 = 13;
const LARGE_USE: u64 = 14;
const LIST: u64 = 15;
const RECORD: u64 = 16;
const GROUPS: u64 = 17;
const STACK: u64 = 18;
const STACKED: u64 = 19;
const FRESH: u64 = 20;

/// The bit widths of the three fields of a use: function, instruction and operand index.
const USE_BITS: [u32; 3] = [22, 21, 16];

type Use = (Sym, Inst, u32);

/// The uses that are too large to pack, which are interned process-wide instead.
static LARGE_USES: LazyLock<RwLock<LargeUses>> = LazyLock::new(RwLock::default);

#[derive(Default)]
struct LargeUses {
    uses: Vec<Use>,
    indices: FxHashMap<Use, u32>,
}

impl Val {
    pub const NONE: Val = Val(NONE);
    pub const MODULE: Val = Val(MODULE);
    pub const FALSE: Val = Val::pack(BOOL, 0, 0);
    pub const TRUE: Val = Val::pack(BOOL, 0, 1);
    pub const EMPTY_LIST: Val = Val::list(0, 0);

    #[inline(always)]
    const fn pack(kind: u64, narrow: u32, wide: u32) -> Val {
        assert!(narrow >> NARROW_BITS == 0, "`narrow` exceeds 27 bits despite the `--max-facts` limit");
        Val(kind | (narrow as u64) << KIND_BITS | (wide as u64) << 32)
    }

    #[inline(always)]
    fn kind_bits(self) -> u64 {
        self.0 & ((1 << KIND_BITS) - 1)
    }

    #[inline(always)]
    fn narrow_field(self) -> u32 {
        self.0 as u32 >> KIND_BITS
    }

    #[inline(always)]
    fn wide_field(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn kind(self) -> ValKind {
        let narrow = self.narrow_field();
        let wide = self.wide_field();
        let owner = Sym::from_bits(narrow);
        match self.kind_bits() {
            MODULE => ValKind::Module,
            BOOL => ValKind::Bool(wide != 0),
            INT => ValKind::Int(self.0.cast_signed() >> KIND_BITS),
            BIG => ValKind::Big(wide),
            STR => ValKind::Str(Sym::from_bits(wide)),
            TYPE => ValKind::Type(Type::from_bits(wide)),
            CONST => ValKind::Const(Const::from_bits(wide)),
            WORD => ValKind::Word(Sym::from_bits(wide)),
            INST => ValKind::Inst(owner, Inst::from_bits(wide)),
            BLOCK => ValKind::Block(owner, Block::from_bits(wide)),
            PARAM => ValKind::Param(owner, Param::from_bits(wide)),
            LOCAL => ValKind::Local(owner, Local::from_bits(wide)),
            USE | LARGE_USE => {
                let (owner, user, index) = self.unpack_use();
                ValKind::Use(owner, user, index)
            }
            LIST => ValKind::List(wide, narrow),
            RECORD => ValKind::Record(Tag(narrow), wide),
            GROUPS => ValKind::Groups(wide),
            STACK => ValKind::Stack(wide),
            STACKED => ValKind::Stacked(narrow, Inst::from_bits(wide)),
            FRESH => ValKind::Fresh(wide),
            _ => ValKind::None,
        }
    }

    /// Returns the raw bits. Their order is nondeterministic, and must never be observable.
    pub(crate) fn to_bits(self) -> u64 {
        self.0
    }

    /// Returns `None` if `value` is too large for a [`ValKind::Int`].
    #[inline]
    pub fn try_from_int(value: impl TryInto<i64>) -> Option<Val> {
        let value = value.try_into().ok()?;
        (value << KIND_BITS >> KIND_BITS == value).then_some(Val(INT | (value << KIND_BITS).cast_unsigned()))
    }

    /// Packs a count or an index. Any other integer may need [the heap](crate::context::heap::Heap::alloc_int).
    #[inline]
    pub fn int(value: i64) -> Val {
        Val::try_from_int(value).expect("a count or an index fits in 59 bits")
    }

    pub(crate) fn big(number: u32) -> Val {
        Val::pack(BIG, 0, number)
    }

    #[inline]
    pub fn string(text: Sym) -> Val {
        Val::pack(STR, 0, text.to_bits())
    }

    #[inline]
    pub fn from_type(ty: Type) -> Val {
        Val::pack(TYPE, 0, ty.to_bits())
    }

    #[inline]
    pub fn constant(constant: Const) -> Val {
        Val::pack(CONST, 0, constant.to_bits())
    }

    #[inline]
    pub fn word(word: Sym) -> Val {
        Val::pack(WORD, 0, word.to_bits())
    }

    #[inline]
    pub fn inst(owner: Sym, inst: Inst) -> Val {
        Val::pack(INST, owner.to_bits(), inst.as_bits())
    }

    #[inline]
    pub fn block(owner: Sym, block: Block) -> Val {
        Val::pack(BLOCK, owner.to_bits(), block.as_bits())
    }

    #[inline]
    pub fn param(owner: Sym, param: Param) -> Val {
        Val::pack(PARAM, owner.to_bits(), param.as_bits())
    }

    #[inline]
    pub fn local(owner: Sym, local: Local) -> Val {
        Val::pack(LOCAL, owner.to_bits(), local.as_bits())
    }

    #[inline]
    pub fn from_use(owner: Sym, user: Inst, index: u32) -> Val {
        let [owner_bits, user_bits, index_bits] = USE_BITS;
        if owner.to_bits() >> owner_bits | user.as_bits() >> user_bits | index >> index_bits != 0 {
            return Val::intern_large_use((owner, user, index));
        }
        let fields = (u64::from(index) << user_bits | u64::from(user.as_bits())) << owner_bits;
        Val(USE | (fields | u64::from(owner.to_bits())) << KIND_BITS)
    }

    #[cold]
    fn intern_large_use(operand: Use) -> Val {
        let LargeUses { uses: all, indices: numbers } =
            &mut *LARGE_USES.write().unwrap_or_else(PoisonError::into_inner);
        let number = numbers.entry(operand).or_insert_with(|| {
            all.push(operand);
            all.len() as u32 - 1
        });
        Val::pack(LARGE_USE, 0, *number)
    }

    #[inline(always)]
    fn unpack_use(self) -> Use {
        #[cold]
        fn look_up_large_use(number: u32) -> Use {
            LARGE_USES.read().unwrap_or_else(PoisonError::into_inner).uses[number as usize]
        }
        if self.kind_bits() == LARGE_USE {
            return look_up_large_use(self.wide_field());
        }
        let [owner_bits, user_bits, index_bits] = USE_BITS;
        let field = |from: u32, bits: u32| (self.0 >> (KIND_BITS + from)) as u32 & ((1 << bits) - 1);
        let owner = field(0, owner_bits);
        let user = field(owner_bits, user_bits);
        (Sym::from_bits(owner), Inst::from_bits(user), field(owner_bits + user_bits, index_bits))
    }

    #[inline]
    pub(crate) const fn list(start: u32, len: u32) -> Val {
        Val::pack(LIST, len, start)
    }

    #[inline]
    pub(crate) fn record(tag: Tag, start: u32) -> Val {
        Val::pack(RECORD, tag.0, start)
    }

    pub(crate) fn groups(number: u32) -> Val {
        Val::pack(GROUPS, 0, number)
    }

    pub(crate) fn stack(number: u32) -> Val {
        Val::pack(STACK, 0, number)
    }

    pub(crate) fn stacked(number: u32, at: Inst) -> Val {
        Val::pack(STACKED, number, at.as_bits())
    }

    pub(crate) fn fresh(number: u32) -> Val {
        Val::pack(FRESH, 0, number)
    }

    // These are cheaper than a `match` on the kind.

    #[inline(always)]
    pub fn as_int(self) -> Option<i64> {
        (self.kind_bits() == INT).then_some(self.0.cast_signed() >> KIND_BITS)
    }

    #[inline(always)]
    pub fn as_constant(self) -> Option<Const> {
        (self.kind_bits() == CONST).then_some(Const::from_bits(self.wide_field()))
    }

    #[inline(always)]
    pub fn as_inst(self) -> Option<(Sym, Inst)> {
        (self.kind_bits() == INST)
            .then_some((Sym::from_bits(self.narrow_field()), Inst::from_bits(self.wide_field())))
    }

    #[inline(always)]
    pub fn as_block(self) -> Option<(Sym, Block)> {
        (self.kind_bits() == BLOCK)
            .then_some((Sym::from_bits(self.narrow_field()), Block::from_bits(self.wide_field())))
    }

    #[inline(always)]
    pub fn as_use(self) -> Option<(Sym, Inst, u32)> {
        matches!(self.kind_bits(), USE | LARGE_USE).then(|| self.unpack_use())
    }

    #[inline(always)]
    pub(crate) fn as_list(self) -> Option<(u32, u32)> {
        (self.kind_bits() == LIST).then_some((self.wide_field(), self.narrow_field()))
    }

    #[inline(always)]
    pub(crate) fn as_record(self) -> Option<(Tag, u32)> {
        (self.kind_bits() == RECORD).then_some((Tag(self.narrow_field()), self.wide_field()))
    }

    // The type checker guarantees the kind of the receiver of these accessors.

    #[inline]
    pub fn as_sym(self) -> Sym {
        if self.kind_bits() == STR { Sym::from_bits(self.wide_field()) } else { Sym::EMPTY }
    }

    #[inline]
    pub fn as_type(self) -> Type {
        if self.kind_bits() == TYPE { Type::from_bits(self.wide_field()) } else { Type::VOID }
    }

    /// Returns the heap index of a list's first element and the list of the others, or `None` if it is empty.
    #[inline(always)]
    pub(crate) fn split_first(self) -> Option<(u32, Val)> {
        let (start, len) = self.as_list()?;
        (len > 0).then(|| (start, Val::list(start + 1, len - 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_integers_up_to_59_bits() {
        for value in [0, 1, -1, (1 << 58) - 1, -(1 << 58)] {
            assert_eq!(Val::try_from_int(value).map(Val::kind), Some(ValKind::Int(value)));
        }
        for value in [1 << 58, -(1 << 58) - 1, i64::MAX.into(), i64::MIN.into(), 1i128 << 64] {
            assert_eq!(Val::try_from_int(value), None);
        }
    }

    #[test]
    fn packs_each_use_uniquely() {
        let edges = |bits: u32| [0, (1 << bits) - 1, 1 << bits, u32::MAX - 1];
        let mut seen = std::collections::HashSet::new();
        for owner in edges(USE_BITS[0]).map(Sym::from_bits) {
            for user in edges(USE_BITS[1]).map(Inst::from_bits) {
                for index in edges(USE_BITS[2]) {
                    let packed = Val::from_use(owner, user, index);
                    assert!(packed.as_use() == Some((owner, user, index)));
                    assert!(packed == Val::from_use(owner, user, index) && seen.insert(packed));
                }
            }
        }
    }
}
