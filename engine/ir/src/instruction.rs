//! Instructions and their operands.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use crate::llvm::metadata::GeneratedId;
use crate::{Attrs, Block, Const, Hole, Local, Name, Param, Span, Sym, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// An instruction's result. In `wat`, the label of the construct that the instruction opens.
    Inst(Inst),
    Param(Param),
    /// In `wat`, where a function is one block, the label of the function itself.
    Block(Block),
    /// A `mir` register or a `wat` local.
    Local(Local),
    Const(Const),
    Type(Type),
    /// A dialect-specific operand, as source text: `!12`, `<mcsymbol >`.
    Word(Sym),
    /// Only in a [`Snippet`](crate::Snippet).
    Hole(Hole),
}

/// One instruction of any dialect. Each dialect's opcode table says how it uses these fields.
#[derive(Clone, Debug, PartialEq)]
pub struct InstData {
    pub opcode: Sym,
    /// Derived from the opcode and attributes by
    /// [`Context::complete_inst`](crate::Context::complete_inst).
    pub effects: Effects,
    /// The type of the result, or `void`.
    pub ty: Type,
    /// An auxiliary type, or `void`: the allocated type of an `alloca`, the source element type of
    /// a `getelementptr`, or the signature of a variadic `llvm` call or of a `wat` construct or
    /// call.
    pub aux: Type,
    /// The registers defined, then the main operands, then the trailing ones.
    pub operands: SmallVec<[Value; 3]>,
    /// The number of leading operands that are registers which the instruction defines.
    pub defs: u16,
    /// The number of final operands that a pattern may omit: implicit operands, the labels of an
    /// `invoke`, the contents of operand bundles.
    pub trailing: u32,
    pub attrs: Attrs,
    pub location: Option<MetadataRef>,
    pub name: Name,
    /// The span in [`Function::source`](crate::Function::source). An instruction that an edit
    /// created has the span of its anchor.
    pub span: Span,
    /// The comments before and after it in the source, which are printed with it.
    pub comments: Span,
    pub origin: Origin,
}

/// A metadata node, such as a debug location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MetadataRef {
    /// `!7`
    Numbered(u32),
    /// A node that is written at its use: `!DILocation(line: 0, scope: !7)`.
    Inline(Sym),
    /// A node that an edit created. It is numbered when the module is assembled.
    Generated(GeneratedId),
}

impl MetadataRef {
    pub fn from_sym(spelled: Sym) -> MetadataRef {
        let number = spelled.as_str().strip_prefix('!').and_then(|digits| digits.parse().ok());
        let generated = || GeneratedId::parse_placeholder(spelled.as_str()).map(MetadataRef::Generated);
        number.map(MetadataRef::Numbered).or_else(generated).unwrap_or(MetadataRef::Inline(spelled))
    }

    pub fn to_sym(self) -> Sym {
        Sym::new(&self.to_string())
    }
}

impl std::fmt::Display for MetadataRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            MetadataRef::Numbered(number) => write!(f, "!{number}"),
            MetadataRef::Inline(text) => text.fmt(f),
            MetadataRef::Generated(id) => id.fmt(f),
        }
    }
}

/// Whether an instruction still corresponds to the source text of its span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Source,
    /// Parsed, then modified by the editor with this ID.
    Edited(u32),
    Created(u32),
}

bitflags::bitflags! {
    /// What an instruction may do. A call's attributes are not taken into account.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u16 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// Undefined behaviour or a trap on some operands, as in a division or a load.
        const TRAPS = 1 << 2;
        const THROWS = 1 << 3;
        /// Its first main operand is the callee and the others are the arguments.
        const CALL = 1 << 4;
        const TERMINATOR = 1 << 5;
        /// Control never falls through to the next instruction or block.
        const BARRIER = 1 << 6;
        /// Its operands are pairs of a value and a predecessor.
        const PHI = 1 << 7;
        /// It describes the source program and changes nothing.
        const DEBUG = 1 << 8;
        /// It opens an exception-handling pad.
        const PAD = 1 << 9;
        /// It cannot be moved, for a reason not listed here: `volatile`, a fence, a marker.
        const PINNED = 1 << 10;
        /// The conservative effects of an unknown opcode.
        const ANYTHING = 0b1111 | Self::PINNED.bits();
    }
}

impl InstData {
    /// Creates an instruction with `opcode` and no operands, type or attributes.
    pub fn new(opcode: Sym) -> InstData {
        InstData {
            opcode,
            effects: Effects::empty(),
            ty: Type::VOID,
            aux: Type::VOID,
            operands: SmallVec::new(),
            defs: 0,
            trailing: 0,
            attrs: Attrs::EMPTY,
            location: None,
            name: Name::Unnamed,
            span: Span::default(),
            comments: Span::default(),
            origin: Origin::Source,
        }
    }

    #[inline]
    pub fn is(&self, effects: Effects) -> bool {
        self.effects.intersects(effects)
    }

    #[inline]
    pub fn def_operands(&self) -> &[Value] {
        &self.operands[..self.defs as usize]
    }

    #[inline]
    pub fn main_operands(&self) -> &[Value] {
        &self.operands[self.defs as usize..self.operands.len() - self.trailing as usize]
    }

    #[inline]
    pub fn trailing_operands(&self) -> &[Value] {
        &self.operands[self.operands.len() - self.trailing as usize..]
    }

    /// Iterates over the block operands, in order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.operands.iter().filter_map(|operand| match *operand {
            Value::Block(block) => Some(block),
            _ => None,
        })
    }

    /// Returns the operands after the defined registers and the direct callee. A debug record has
    /// none.
    pub fn operands_except_callee(&self) -> &[Value] {
        let skipped = usize::from(self.defs) + usize::from(self.callee().is_some());
        if self.is(Effects::DEBUG) { &[] } else { &self.operands[skipped..] }
    }

    /// Returns the callee of a direct call.
    #[inline]
    pub fn callee(&self) -> Option<Sym> {
        match self.is(Effects::CALL).then(|| self.main_operands().first())? {
            Some(Value::Const(callee)) => callee.as_global(),
            _ => None,
        }
    }
}
