//! The register bytecode that a function is decoded into before it runs.
//!
//! Operands are indices of registers in the frame. Constants are registers too, which are copied in on entry.
//! Vectors and aggregates are scalarised, and phis become moves on edges.

pub(super) mod constant;
pub(super) mod decode;

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use rewright_ir::arith::{Comparison, Flags, FloatOp, Format, IntOp, Operation, Scalar};
use rewright_ir::llvm::semantics::FunctionAttributes;
use rewright_ir::{Attrs, Layout, Span, Sym, Type};

use smallvec::SmallVec;

use crate::llvm::machine::compute::OffsetStep;
use crate::llvm::machine::stop::UbKind;

use crate::Location;
use crate::llvm::attribute_checker::values::{Assumption, ValueConstraints};
use crate::llvm::observer::AliasMetadata;
use crate::llvm::runtime::NativeFunction;
use crate::llvm::shape::{Leaf, ValueClass};
use crate::llvm::value::{Reg, Tag};

/// The index of a register in its frame.
pub type RegIndex = u32;

pub struct Code {
    pub name: Sym,
    pub ops: Vec<Op>,
    /// The source of each operation, relative to the text of the module.
    pub spans: Vec<Span>,
    /// The control-flow edges. Edge 0 leads to the entry block.
    pub edges: Vec<Edge>,
    /// The `(destination, source)` moves of all edges, in execution order.
    pub moves: Vec<(RegIndex, RegIndex)>,
    pub calls: Vec<CallSite>,
    pub switches: Vec<Switch>,
    pub slow_ops: Vec<SlowOp>,
    /// The parameters, which occupy the first registers.
    pub params: Vec<Argument>,
    pub is_variadic: bool,
    pub is_nounwind: bool,
    pub null_is_valid: bool,
    /// `None` unless the environment is open and the attributes constrain the body.
    pub attributes: Option<Rc<FunctionAttributes>>,
    pub result: ValueConstraints,
    /// The initial values of the registers from `first_constant` on.
    pub constants: Vec<Reg>,
    pub first_constant: RegIndex,
    /// For each basic block, whether any run has reached it.
    pub covered: Vec<Cell<bool>>,
}

#[derive(Clone, Copy)]
pub enum Op {
    Move {
        to: RegIndex,
        from: RegIndex,
    },
    /// The operands are at most 64 bits wide, as are those of `Compare` and `Resize`.
    Integer {
        op: IntOp,
        flags: Flags,
        bits: u8,
        to: RegIndex,
        a: RegIndex,
        b: RegIndex,
    },
    Compare {
        predicate: Comparison,
        flags: Flags,
        bits: u8,
        to: RegIndex,
        a: RegIndex,
        b: RegIndex,
    },
    Resize {
        is_signed: bool,
        flags: Flags,
        from_bits: u8,
        to_bits: u8,
        to: RegIndex,
        from: RegIndex,
    },
    Float {
        op: FloatOp,
        flags: Flags,
        format: Format,
        to: RegIndex,
        a: RegIndex,
        b: RegIndex,
    },
    CompareFloats {
        predicate: Comparison,
        flags: Flags,
        format: Format,
        to: RegIndex,
        a: RegIndex,
        b: RegIndex,
    },
    Select {
        to: RegIndex,
        condition: RegIndex,
        a: RegIndex,
        b: RegIndex,
    },
    Offset {
        step: OffsetStep,
        to: RegIndex,
        base: RegIndex,
        index: RegIndex,
    },
    /// `align` is a base-2 logarithm, and `offset` is added to the pointer.
    Load {
        bits: u8,
        align: u8,
        class: ValueClass,
        to: RegIndex,
        pointer: RegIndex,
        offset: u32,
    },
    Store {
        bits: u8,
        align: u8,
        from: RegIndex,
        pointer: RegIndex,
        offset: u32,
    },
    /// An alloca that is not `in_scope` is inaccessible until `llvm.lifetime.start`.
    Alloca {
        align: u8,
        in_scope: bool,
        to: RegIndex,
        count: RegIndex,
        size: u64,
    },
    Jump {
        edge: u32,
    },
    /// Takes `edge` if `condition` is true, and `edge + 1` otherwise.
    Branch {
        condition: RegIndex,
        edge: u32,
    },
    Switch {
        value: RegIndex,
        table: u32,
    },
    Call {
        site: u32,
    },
    Return {
        from: RegIndex,
        count: u32,
    },
    Slow {
        index: u32,
    },
}

/// An operation that is large or infrequent, and so is kept out of the dispatch loop.
pub enum SlowOp {
    Freeze {
        bits: u32,
        to: RegIndex,
        from: RegIndex,
    },
    /// Records that the program has observed the address of an allocation.
    Expose {
        pointer: RegIndex,
    },
    /// Gives an untagged address the tag of the allocation that contains it.
    Resolve {
        pointer: RegIndex,
    },
    Volatile {
        pointer: RegIndex,
    },
    Compute(Computation),
    ApplyConstraints {
        value: Argument,
        role: &'static str,
    },
    Assume {
        assumption: Assumption,
        operands: Vec<RegIndex>,
    },
    RecordAliasMetadata {
        pointer: RegIndex,
        size: u64,
        metadata: Rc<AliasMetadata>,
    },
    /// Makes `to` poison if `from` is poison.
    PropagatePoison {
        to: RegIndex,
        from: RegIndex,
    },
    /// Checks the result of an intrinsic against its `returned` argument.
    CheckReturned {
        result: RegIndex,
        argument: RegIndex,
        count: u32,
    },
    /// Makes all registers of one wide number poison if any of them is.
    SpreadPoison {
        first: RegIndex,
        count: u32,
    },
    /// Redistributes the same bits, zero-extended, over registers of other widths.
    Repack {
        from_leaves: Vec<Leaf>,
        to_leaves: Vec<Leaf>,
        to: RegIndex,
        from: RegIndex,
    },
    /// Copies one element of `width` registers between a vector and `element`.
    Element {
        is_insert: bool,
        lanes: u32,
        width: u32,
        vector: RegIndex,
        index: RegIndex,
        index_width: u32,
        element: RegIndex,
    },
    /// Stores the exception in flight and its selector in the registers of a pad.
    LandingPad {
        to: RegIndex,
        clauses: Vec<Clause>,
    },
    Resume {
        exception: RegIndex,
    },
    Undefined(UbKind, String),
    Unsupported(String),
}

/// A scalar operation on numbers of any width.
pub struct Computation {
    pub operation: Operation,
    pub flags: Flags,
    pub types: SmallVec<[Scalar; 3]>,
    pub result: Scalar,
    pub to: RegIndex,
    pub operands: SmallVec<[RegIndex; 3]>,
}

pub struct Edge {
    pub pc: u32,
    pub block: u32,
    /// The number of instructions in the target block.
    pub cost: u32,
    pub moves: Range<u32>,
}

pub struct Switch {
    /// The `(value, edge)` pairs, sorted by value.
    pub cases: Vec<(u64, u32)>,
    /// `None` for an `indirectbr`.
    pub default: Option<u32>,
}

pub struct CallSite {
    pub callee: Callee,
    pub arguments: Vec<Argument>,
    pub result: Argument,
    /// The expanded attributes, in which `Slot::Operand` counts the arguments from 0. In an open environment, a
    /// direct call also has those of its callee.
    pub attrs: Attrs,
    /// The call's own attributes, decoded. They are enforced on a callee that has a body.
    pub attributes: Option<Rc<FunctionAttributes>>,
    pub convention: Sym,
    pub flags: Flags,
    pub tail: TailKind,
    pub is_nounwind: bool,
    /// Whether it goes through one of Emscripten's `invoke_` wrappers, which stop any unwinding.
    pub is_wrapped: bool,
    /// The edges of an `invoke`.
    pub normal: Option<u32>,
    pub unwind: Option<Unwind>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Direct(Tag),
    Indirect(RegIndex),
    Intrinsic(NativeFunction),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TailKind {
    No,
    /// The callee may not access the caller's allocas.
    May,
    Must,
}

/// An argument, parameter or result.
#[derive(Clone)]
pub struct Argument {
    pub first: RegIndex,
    pub count: u32,
    pub ty: Type,
    pub has_pointers: bool,
    pub constraints: ValueConstraints,
    /// The layout of the copy that `byval` requires.
    pub byval_layout: Option<Layout>,
}

pub struct Unwind {
    pub edge: u32,
    /// Whether the pad is entered even if no clause matches.
    pub is_cleanup: bool,
    pub clauses: Vec<Clause>,
}

#[derive(Clone)]
pub enum Clause {
    /// Catches the type with this descriptor, or any exception if the tag is 0.
    Catch(Tag),
    Filter(Vec<Tag>),
}

impl Code {
    pub fn get_location(&self, pc: u32) -> Location {
        Location { function: self.name, span: self.spans[pc as usize] }
    }

    pub fn get_call_site(&self, pc: u32) -> Option<&CallSite> {
        match self.ops[pc as usize] {
            Op::Call { site } => Some(&self.calls[site as usize]),
            _ => None,
        }
    }
}

impl Switch {
    #[inline]
    pub fn find_edge(&self, value: u64) -> Option<u32> {
        match self.cases.binary_search_by_key(&value, |&(case, _)| case) {
            Ok(index) => Some(self.cases[index].1),
            Err(_) => self.default,
        }
    }
}
