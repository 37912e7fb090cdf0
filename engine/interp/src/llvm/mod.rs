//! The interpreter for LLVM IR.
//!
//! `bytecode` decodes a function into register bytecode, which `machine` runs on a `memory` of checked allocations.
//! `runtime` models the C and C++ runtimes, and `attribute_checker` enforces attributes and metadata. `observer` is
//! the interface to everything outside the program.

mod attribute_checker;
mod bytecode;
mod machine;
mod memory;
mod observer;
mod program;
mod runtime;
mod shape;
mod value;

pub use self::attribute_checker::values::{ValueBounds, ValueConstraints};
pub use self::bytecode::constant::LABEL_OFFSETS;
pub use self::bytecode::{Argument, CallSite, Callee, Code, TailKind};
pub use self::machine::Machine;
pub use self::machine::display::format_output;
pub use self::machine::run::is_main;
pub(crate) use self::machine::run::run;
pub use self::machine::stop::{Exec, Notes, Stop, UbKind, stop, undefined, unsupported};
pub use self::memory::access::AccessKind;
pub use self::memory::allocation::{
    Allocation, AllocationKind, AllocatorFamily, Liveness, Word, read_bytes, split_range, write_bytes,
};
pub use self::memory::image::{
    FOREIGN_LAYOUT, FOREIGN_ORIGIN, Global, Image, MAX_FOREIGN_OBJECTS, MAX_FOREIGN_SIZE, get_global_layout,
};
pub use self::memory::{Memory, Origin, StackMark};
pub use self::observer::{AliasMetadata, Choice, Environment, MachineOptions, RunSummary};
pub use self::program::{CallTarget, Program, get_type_table};
pub use self::runtime::{Call, find_native_function};
pub use self::shape::{Leaf, ValueClass, format_type, get_lanes};
pub use self::value::{Reg, Tag};
