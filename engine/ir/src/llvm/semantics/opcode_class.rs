//! Opcode classes: the operands that each instruction has, and its effects.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{AtomicOrdering, Attribute, Opcode, Predicate};
use crate::{AttrValue, Effects, InstData, Sym};

/// A set of opcodes that are parsed, verified and printed alike. Operands are in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpcodeClass {
    IntBinary,
    Division,
    FloatBinary,
    FNeg,
    Freeze,
    /// The predicate is the attribute `predicate`.
    ICmp,
    FCmp,
    Cast,
    Select,
    /// Pairs of a value and a block.
    Phi,
    /// `aux` is the allocated type, and a count is a trailing operand.
    Alloca,
    Load,
    Store,
    /// `aux` is the type that is indexed.
    GetElementPtr,
    Fence,
    /// It has the attributes `ordering` and `failure_ordering`.
    CmpXchg,
    /// It has the attributes `operation` and `ordering`.
    AtomicRmw,
    ExtractElement,
    InsertElement,
    ShuffleVector,
    /// The indices are `i32` constants.
    ExtractValue,
    InsertValue,
    VaArg,
    /// The callee and the arguments; trailing, the operands of bundles and then any labels. `aux` is
    /// the signature if that is variadic. The attribute `bundles` lists tags and sizes: `"funclet" 1`.
    Call,
    Invoke,
    CallBr,
    Ret,
    Br,
    /// The condition, the default, then pairs of a constant and a block.
    Switch,
    IndirectBr,
    Resume,
    Unreachable,
    /// A clause of array type is a filter.
    LandingPad,
    /// The parent, the handlers, then the unwind label unless it has the flag `to_caller`.
    CatchSwitch,
    /// `catchpad` and `cleanuppad`: the parent, then the arguments.
    FuncletPad,
    CatchRet,
    CleanupRet,
    /// A debug record, with its number of operands besides the location. If the first operand is
    /// `!DIArgList`, its values are trailing operands.
    Debug(usize),
    /// An opcode of a later LLVM version. The attribute `text` is the text after the opcode, with a NUL for
    /// each operand.
    Unknown,
}

/// Returns the symbol and the class of the opcode `name`, for the reader.
#[inline]
pub(in crate::llvm) fn find_opcode(name: &[u8]) -> Option<(Sym, OpcodeClass)> {
    static OPCODES: LazyLock<FxHashMap<&[u8], (Sym, OpcodeClass)>> = LazyLock::new(|| {
        Opcode::ALL.iter().map(|opcode| (opcode.name().as_bytes(), (opcode.sym(), opcode.class()))).collect()
    });
    OPCODES.get(name).copied()
}

impl OpcodeClass {
    #[inline]
    pub fn of(opcode: Sym) -> OpcodeClass {
        static CLASSES: LazyLock<Vec<OpcodeClass>> = LazyLock::new(|| {
            let opcodes = super::index_by_sym(Opcode::ALL).into_iter();
            opcodes.map(|opcode| opcode.map_or(OpcodeClass::Unknown, Opcode::class)).collect()
        });
        CLASSES.get(opcode.index()).copied().unwrap_or(OpcodeClass::Unknown)
    }

    pub fn is_call(self) -> bool {
        matches!(self, OpcodeClass::Call | OpcodeClass::Invoke | OpcodeClass::CallBr)
    }

    /// Returns the names of the predicates of `ICmp` or `FCmp`.
    pub fn get_predicate_names(self) -> &'static [&'static str] {
        static NAMES: LazyLock<[Vec<&str>; 2]> = LazyLock::new(|| {
            [Predicate::INTEGER, Predicate::FLOAT]
                .map(|predicates| predicates.iter().map(|predicate| predicate.name()).collect())
        });
        if self == OpcodeClass::ICmp { &NAMES[0] } else { &NAMES[1] }
    }

    /// Returns the allowed numbers of main operands.
    #[inline]
    pub fn arity(self) -> RangeInclusive<usize> {
        use OpcodeClass::*;
        match self {
            Alloca | Fence | Unreachable => 0..=0,
            FNeg | Freeze | Cast | Load | VaArg | Resume => 1..=1,
            IntBinary | Division | FloatBinary | ICmp | FCmp => 2..=2,
            Store | AtomicRmw | ExtractElement | CatchRet => 2..=2,
            Select | CmpXchg | InsertElement | ShuffleVector => 3..=3,
            Debug(count) => count..=count,
            Ret => 0..=1,
            CleanupRet => 1..=2,
            Br => 1..=3,
            Phi | LandingPad | Unknown => 0..=usize::MAX,
            GetElementPtr | Call | Invoke | CallBr | IndirectBr | FuncletPad => 1..=usize::MAX,
            ExtractValue | Switch | CatchSwitch => 2..=usize::MAX,
            InsertValue => 3..=usize::MAX,
        }
    }

    #[inline]
    pub fn get_effects(self, data: &InstData) -> Effects {
        use OpcodeClass::*;
        const TERMINATOR: Effects = Effects::TERMINATOR.union(Effects::BARRIER);
        const MEMORY: Effects = Effects::READS.union(Effects::WRITES);
        const CALL: Effects = Effects::CALL.union(MEMORY).union(Effects::TRAPS).union(Effects::THROWS);
        const PAD: Effects = Effects::PAD.union(Effects::PINNED);
        let only_if = |condition: bool, effects| if condition { effects } else { Effects::empty() };
        match self {
            Division => Effects::TRAPS,
            Phi => Effects::PHI,
            Alloca => Effects::PINNED,
            Load => Effects::READS | Effects::TRAPS | only_if(is_ordered(data), MEMORY | Effects::PINNED),
            Store => Effects::WRITES | Effects::TRAPS | only_if(is_ordered(data), MEMORY | Effects::PINNED),
            Fence => MEMORY | Effects::PINNED,
            CmpXchg | AtomicRmw => MEMORY | Effects::TRAPS | Effects::PINNED,
            VaArg => MEMORY | Effects::TRAPS,
            Call => CALL,
            Invoke | CallBr => CALL | TERMINATOR,
            Ret | Br | Switch | IndirectBr | Unreachable => TERMINATOR,
            // The personality function destroys the exception object, which runs arbitrary code.
            CatchRet => TERMINATOR | MEMORY,
            Resume => TERMINATOR | Effects::THROWS,
            CleanupRet => TERMINATOR | only_if(data.operands.len() == 1, Effects::THROWS),
            CatchSwitch => TERMINATOR | PAD | only_if(data.attrs.has(Attribute::ToCaller), Effects::THROWS),
            // The personality function copies the exception object to an argument of the `catchpad`.
            FuncletPad => PAD | only_if(data.opcode == Opcode::CatchPad, MEMORY),
            LandingPad => PAD,
            Debug(_) => Effects::DEBUG,
            Unknown => Effects::ANYTHING | (data.effects & TERMINATOR),
            IntBinary | FloatBinary | FNeg | Freeze | ICmp | FCmp | Cast | Select | GetElementPtr => {
                Effects::empty()
            }
            ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue => Effects::empty(),
        }
    }
}

/// Returns whether `data` is a volatile access, or an atomic one that is not `unordered`.
fn is_ordered(data: &InstData) -> bool {
    data.attrs.list().iter().any(|attr| match attr.value {
        AttrValue::Flag => attr.key == Attribute::Volatile,
        AttrValue::Word(ordering) => attr.key == Attribute::Ordering && ordering != AtomicOrdering::Unordered,
        _ => false,
    })
}
