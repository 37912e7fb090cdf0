//! The instruction set of the register machine.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::builtins::BuiltinFn;
use crate::program::{DefId, EditKind, OptionId, PatternId, RuleId, Scan, Site};
use crate::types::Ty;
use crate::value::{Tag, Val};

pub(crate) type Reg = u32;
/// An index into [`Bytecode::instructions`](super::Bytecode::instructions).
pub(crate) type Pc = u32;

/// A range of [`Bytecode::register_lists`](super::Bytecode::register_lists).
#[derive(Clone, Copy)]
pub(crate) struct RegisterList {
    pub start: u32,
    pub len: u32,
}

/// A range of [`Bytecode::literals`](super::Bytecode::literals).
#[derive(Clone, Copy)]
pub(crate) struct Literals {
    pub start: u32,
    pub len: u32,
}

/// An operation, and the instruction to run next if it succeeds.
pub(crate) struct Instruction {
    pub op: Op,
    pub next: Pc,
    pub site: Site,
}

/// The jump target for each value, which replaces a chain of tests.
#[derive(Clone)]
pub(crate) struct JumpTable {
    pub cases: FxHashMap<Val, Pc>,
    pub otherwise: Pc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TableId(u32);
entity_impl!(TableId);

impl JumpTable {
    #[inline]
    pub fn get_target(&self, value: Val) -> Pc {
        self.cases.get(&value).copied().unwrap_or(self.otherwise)
    }
}

// Two instructions fill one cache line.
const _: () = assert!(size_of::<Instruction>() == 32);

#[repr(u8)]
pub(crate) enum Op {
    Load {
        to: Reg,
        value: Val,
    },
    LoadBig {
        to: Reg,
        value: Box<num_bigint::BigInt>,
    },
    LoadOption {
        to: Reg,
        option: OptionId,
    },
    Copy {
        to: Reg,
        from: Reg,
    },
    Opcode {
        to: Reg,
        inst: Reg,
    },
    Builtin {
        to: Reg,
        implementation: BuiltinFn,
        arguments: [Reg; 2],
    },
    /// Calls a built-in whose second argument is the literal with index `literal`.
    BuiltinWith {
        to: Reg,
        receiver: Reg,
        literal: u32,
        implementation: BuiltinFn,
    },
    /// Calls a built-in with three arguments.
    Ternary {
        to: Reg,
        implementation: BuiltinFn,
        arguments: RegisterList,
    },
    Scan {
        to: Reg,
        scan: Box<Scan>,
    },
    Record {
        to: Reg,
        tag: Tag,
        fields: RegisterList,
    },
    LoadList {
        to: Reg,
        literals: Literals,
    },
    List {
        to: Reg,
        elements: RegisterList,
    },

    Call {
        to: Reg,
        callee: DefId,
        arguments: RegisterList,
    },
    /// A call within the caller's stratum, which returns the callee's current approximation.
    CallInStratum {
        to: Reg,
        callee: DefId,
        arguments: RegisterList,
    },
    /// Suspends the continuation as a consumer of a set in the caller's stratum, and jumps to `fail`.
    Subscribe {
        callee: DefId,
        arguments: RegisterList,
        fail: Pc,
    },
    /// Loads the consumer's next answer, or ends its run if there is none yet.
    Answer {
        to: Reg,
    },
    Yield {
        value: Reg,
    },
    Return {
        value: Reg,
    },
    ReturnLiteral {
        value: Val,
    },

    /// Rarely executed, since jump threading redirects its predecessors.
    Jump {
        fail: Pc,
    },
    /// Saves the backtracking address of an `or` in `to`, for `Retry`.
    SaveRetry {
        to: Reg,
        fail: Pc,
    },
    Retry {
        from: Reg,
    },
    Test {
        value: Reg,
        fail: Pc,
    },
    TestBuiltin {
        fail: Pc,
        implementation: BuiltinFn,
        arguments: [Reg; 2],
    },
    TestBuiltinWith {
        fail: Pc,
        receiver: Reg,
        literal: u32,
        implementation: BuiltinFn,
    },
    Equal {
        a: Reg,
        b: Reg,
        fail: Pc,
    },
    EqualTo {
        value: Reg,
        fail: Pc,
        literal: Val,
    },
    IsOneOf {
        value: Reg,
        fail: Pc,
        literals: Literals,
    },
    Switch {
        value: Reg,
        table: Box<JumpTable>,
    },
    IsSome {
        value: Reg,
        fail: Pc,
    },
    IsKind {
        value: Reg,
        fail: Pc,
        kind: Box<Ty>,
    },
    /// Stores the fields of a record in consecutive registers starting at `to`.
    Unpack {
        value: Reg,
        tag: Tag,
        to: Reg,
        fail: Pc,
    },
    UnpackList {
        value: Reg,
        len: u32,
        /// The index of the part that receives a sublist, or `len` if none does.
        rest: u32,
        to: Reg,
        fail: Pc,
    },
    UnpackKey {
        value: Reg,
        definition: DefId,
        to: Reg,
        fail: Pc,
    },
    /// Tests whether the IR instruction in `value` has any of `effects`.
    HasEffect {
        value: Reg,
        effects: rewright_ir::Effects,
        fail: Pc,
    },
    MatchInst {
        value: Reg,
        pattern: PatternId,
        to: Reg,
        fail: Pc,
        /// If more patterns follow, the jump table that has the next applicable one for each opcode.
        next_pattern_table: PackedOption<TableId>,
    },
    /// Removes the first element from the list in the register `list`.
    Next {
        list: Reg,
        to: Reg,
        fail: Pc,
    },
    NoMatchError,

    /// Saves the height of the scratch stack, on which a comprehension pushes its keys and elements.
    BeginCollect {
        to: Reg,
    },
    Push {
        value: Reg,
    },
    EndCollect {
        to: Reg,
        from: Reg,
        ordered: bool,
        grouped: bool,
    },

    NewStack {
        to: Reg,
        insts: Reg,
        backward: bool,
        scan: Box<Scan>,
    },
    EndStack {
        stack: Reg,
        backward: bool,
    },
    RecordStackState {
        stack: Reg,
        inst: Reg,
    },
    PushEntry {
        stack: Reg,
        value: Reg,
    },
    PopEntry {
        stack: Reg,
        inst: Reg,
    },

    /// The rule's condition with index `condition` has no further solution. If it can have several, the register
    /// `solved` says whether it had one.
    Exhausted {
        condition: u32,
        solved: Option<Reg>,
        fail: Pc,
    },
    Match {
        rule: RuleId,
        bound: RegisterList,
    },
    Edit {
        kind: EditKind,
        arguments: RegisterList,
    },
}

impl Op {
    pub(super) fn failure_target_mut(&mut self) -> Option<&mut Pc> {
        match self {
            Op::Subscribe { fail, .. }
            | Op::Jump { fail }
            | Op::SaveRetry { fail, .. }
            | Op::Test { fail, .. }
            | Op::TestBuiltin { fail, .. }
            | Op::TestBuiltinWith { fail, .. }
            | Op::Equal { fail, .. }
            | Op::EqualTo { fail, .. }
            | Op::IsOneOf { fail, .. }
            | Op::IsSome { fail, .. }
            | Op::IsKind { fail, .. }
            | Op::Unpack { fail, .. }
            | Op::UnpackList { fail, .. }
            | Op::UnpackKey { fail, .. }
            | Op::HasEffect { fail, .. }
            | Op::MatchInst { fail, .. }
            | Op::Next { fail, .. }
            | Op::Exhausted { fail, .. } => Some(fail),
            _ => None,
        }
    }
}
