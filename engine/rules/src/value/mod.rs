//! The run-time values of the rule language.

mod packing;

use num_bigint::BigInt;
use rewright_ir::{Block, Const, Inst, Local, MetadataRef, Param, Sym, Type, Value};

pub(crate) use packing::MAX_LIST_LENGTH;

/// A [`ValKind`] packed into one word. Larger data is in the heap of the current stage.
///
/// An optional value is either [`Val::NONE`] or the value itself. Records and big integers are interned,
/// so `==` on two values is equality unless they are lists.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Val(u64);

/// An unpacked value. The `Sym` beside a part of a function is that function's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValKind {
    None,
    Module,
    Bool(bool),
    /// An integer of up to 59 bits.
    Int(i64),
    /// The heap index of a larger integer.
    Big(u32),
    Str(Sym),
    Type(Type),
    Const(Const),
    Word(Sym),
    Inst(Sym, Inst),
    Block(Sym, Block),
    Param(Sym, Param),
    Local(Sym, Local),
    /// An index into all of an instruction's operands.
    Use(Sym, Inst, u32),
    /// The start and length of a range of heap cells.
    List(u32, u32),
    /// The tag, and the heap index of the first field.
    Record(Tag, u32),
    Groups(u32),
    Stack(u32),
    Stacked(u32, Inst),
    /// An object from `new` that does not exist yet.
    Fresh(u32),
}

/// The kind of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tag(u32);

impl Tag {
    pub const TUPLE: Tag = Tag(0);
    pub const START: Tag = Tag(1);
    pub const BEFORE: Tag = Tag(2);
    pub const AFTER: Tag = Tag(3);
    pub const END: Tag = Tag(4);
    /// One field, which sorts in reverse order.
    pub const DESCENDING: Tag = Tag(5);
    /// A reference to the copy of a value, optionally with the key of that copy.
    pub const COPIED: Tag = Tag(6);

    /// A multiset. Its field order is nondeterministic, so it must be sorted before it is observed.
    pub const BAG: Tag = Tag(7);

    pub fn variant(index: u32) -> Tag {
        Tag(index + 8)
    }

    pub fn variant_index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(8)
    }

    pub fn is_point(self) -> bool {
        (Tag::START..=Tag::END).contains(&self)
    }
}

impl Val {
    #[inline]
    pub fn from_operand(owner: Sym, value: Value) -> Val {
        match value {
            Value::Inst(inst) => Val::inst(owner, inst),
            Value::Param(param) => Val::param(owner, param),
            Value::Block(block) => Val::block(owner, block),
            Value::Local(local) => Val::local(owner, local),
            Value::Const(constant) => Val::constant(constant.canonicalize()),
            Value::Type(ty) => Val::from_type(ty),
            Value::Word(word) => Val::word(word),
            Value::Hole(_) => Val::NONE,
        }
    }

    /// Returns the value as an IR operand, with the function that owns it, if any.
    #[inline]
    pub fn as_operand(self) -> Option<(Option<Sym>, Value)> {
        Some(match self.kind() {
            ValKind::Inst(owner, inst) => (Some(owner), Value::Inst(inst)),
            ValKind::Param(owner, param) => (Some(owner), Value::Param(param)),
            ValKind::Block(owner, block) => (Some(owner), Value::Block(block)),
            ValKind::Local(owner, local) => (Some(owner), Value::Local(local)),
            ValKind::Const(constant) => (None, Value::Const(constant)),
            ValKind::Type(ty) => (None, Value::Type(ty)),
            ValKind::Word(word) => (None, Value::Word(word)),
            _ => return None,
        })
    }

    pub fn symbol(name: Sym) -> Val {
        Val::constant(Const::global(name))
    }

    #[inline]
    pub fn from_usize(count: usize) -> Val {
        Val::int(count as i64)
    }

    pub fn from_text(text: &str) -> Val {
        Val::string(Sym::new(text))
    }

    pub fn as_str(self) -> &'static str {
        self.as_sym().as_str()
    }

    /// Converts a debug location. A numbered metadata node is represented by its number.
    pub fn from_location(location: MetadataRef) -> Val {
        match location {
            MetadataRef::Numbered(number) => Val::int(number.into()),
            _ => Val::word(location.to_sym()),
        }
    }

    /// Returns the metadata node that a location or a metadata operand refers to.
    pub fn as_metadata(self) -> Option<MetadataRef> {
        match self.kind() {
            ValKind::Int(number) => number.try_into().ok().map(MetadataRef::Numbered),
            ValKind::Word(spelled) => Some(MetadataRef::from_sym(spelled)),
            _ => None,
        }
    }

    /// Returns the value as a `usize`, or `None` unless it is a small non-negative integer.
    #[inline]
    pub fn as_index(self) -> Option<usize> {
        usize::try_from(self.as_int()?).ok()
    }
}

impl From<bool> for Val {
    #[inline]
    fn from(value: bool) -> Val {
        if value { Val::TRUE } else { Val::FALSE }
    }
}

impl From<Option<Val>> for Val {
    #[inline]
    fn from(value: Option<Val>) -> Val {
        value.unwrap_or(Val::NONE)
    }
}

impl std::fmt::Debug for Val {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(f)
    }
}

/// A value that is independent of the heap, and so can outlive its stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OwnedValue {
    Plain(Val),
    Big(BigInt),
    List(Vec<OwnedValue>),
    Record(Tag, Vec<OwnedValue>),
}

impl OwnedValue {
    pub const NONE: OwnedValue = OwnedValue::Plain(Val::NONE);
}
