//! The interface between the machine and its host environment, and the ways in which a run terminates.

use std::rc::Rc;

use rewright_ir::Diagnostic;
use smallvec::SmallVec;

use super::code::{CallSite, Code, GlobalId, Pc, StorageId, StorageOp, TagId};
use crate::Limit;

pub type Values = SmallVec<[u64; 4]>;
pub type Exec<T> = Result<T, Box<Stop>>;

pub trait HostEnvironment {
    /// Resolves the call `site` at `pc` in `caller`. `pointer` selects the callee of an indirect call.
    fn call(
        &mut self,
        caller: &Code,
        pc: Pc,
        site: &CallSite,
        pointer: u64,
        arguments: &[u64],
    ) -> Exec<CallReply>;
    fn load(&mut self, memory: StorageId, address: u64, bytes: u8) -> Exec<u64>;
    fn store(&mut self, memory: StorageId, address: u64, bytes: u8, value: u64) -> Exec<()>;
    fn get_global(&mut self, global: GlobalId) -> u64;
    fn set_global(&mut self, global: GlobalId, value: u64);
    /// Executes `op`, whose operands are on `stack`. Returns its approximate cost in steps.
    fn execute_storage_op(&mut self, op: StorageOp, stack: &mut Vec<u64>) -> Exec<u64>;
    /// Appends to `roots` every stored value that may be a reference to an exception.
    fn add_gc_roots(&self, roots: &mut Vec<u64>);
    fn on_basic_block(&mut self, _code: &Code, _block: u32) {}
    fn on_branch(&mut self, _code: &Code, _turn: BranchEvent) {}
    /// Is called when a landing pad of a CFG has caught an exception.
    fn on_landing_pad(&mut self, _code: &Code) {}
}

/// The conditional branch at `pc` took successor `successor_index` of `successor_count`.
#[derive(Clone, Copy)]
pub struct BranchEvent {
    pub pc: Pc,
    pub successor_index: u32,
    pub successor_count: u32,
    /// The operands of the most recent binary operation, which is usually the branch's comparison.
    pub compared: [u64; 2],
}

pub enum CallReply {
    Enter(Rc<Code>),
    Return(Values),
    Throw(Exception),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    /// `None` for a foreign exception, which only a catch-all catches.
    pub tag: Option<TagId>,
    pub values: Values,
    /// If a stubbed call threw it, the index of that call's event.
    pub thrower: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Completion {
    Returned(Values),
    Threw(Exception),
    Stopped(Stop),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Trap(&'static str),
    Undefined(String),
    Unsupported(String),
    Limit(Limit),
    StackOverflow,
    Exit(i32),
    Abort(String),
    /// A stubbed callee that can neither return nor throw.
    NeverReturns,
    /// A function failed verification when it was first called.
    Invalid(Diagnostic),
}

pub(super) const MEMORY_OUT_OF_BOUNDS: &str = "out of bounds memory access";
pub(super) const TABLE_OUT_OF_BOUNDS: &str = "out of bounds table access";

pub(super) fn trap(message: &'static str) -> Box<Stop> {
    Box::new(Stop::Trap(message))
}

pub(super) fn undefined(reason: impl Into<String>) -> Box<Stop> {
    Box::new(Stop::Undefined(reason.into()))
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Box<Stop> {
    Box::new(Stop::Unsupported(what.to_string()))
}

/// Formats a verb phrase without a subject.
impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Stop::Trap(message) => write!(f, "traps: {message}"),
            Stop::Undefined(reason) => write!(f, "has undefined behaviour: {reason}"),
            Stop::Unsupported(what) => write!(f, "needed {what}, which is not supported"),
            Stop::Limit(limit) => limit.fmt(f),
            Stop::StackOverflow => f.write_str("overflowed the call stack"),
            Stop::Exit(status) => write!(f, "exits with status {status}"),
            Stop::Abort(reason) => write!(f, "aborts: {reason}"),
            Stop::NeverReturns => f.write_str("is in a call that never returns"),
            Stop::Invalid(error) => write!(f, "is invalid: {}", error.message),
        }
    }
}
