//! The side effects that function attributes can exclude.

use crate::llvm::semantics::annotations::{Access, MemoryEffects};

/// What a function does, in the terms of LLVM's attributes. The default has no effects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SideEffects {
    pub(super) memory: MemoryEffects,
    pub(super) behaviours: Behaviours,
    /// Indexed by parameter number. The last element is never empty.
    pub(super) parameters: Vec<PointerUses>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Behaviours: u16 {
        const UNWINDS = 1;
        /// A call that may not return, or a volatile store.
        const DIVERGES = 1 << 1;
        const LOOPS = 1 << 2;
        const FREES = 1 << 3;
        const SYNCHRONIZES = 1 << 4;
        /// A call that may re-enter this module.
        const CALLS_BACK = 1 << 5;
        const RETURNS = 1 << 6;
        /// Undefined behaviour on some operands.
        const TRAPS = 1 << 7;
        /// A pointer from an allocator, which the function may return, is captured.
        const CAPTURES_ALLOCATION = 1 << 8;
        /// The function returns a value that it did not return before.
        const CHANGES_RESULT = 1 << 9;
    }

    /// What is done with one pointer.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct PointerUses: u8 {
        const READS = Access::READ.bits();
        const WRITES = Access::WRITE.bits();
        const FREES = 1 << 2;
        const CAPTURES = 1 << 3;
        const COMPARES = 1 << 4;
        const COMPARES_TO_NULL = 1 << 5;
        /// A write through the pointer may no longer happen first, or at all.
        const SKIPS_WRITE = 1 << 6;
    }
}

impl PointerUses {
    pub(super) fn from_access(access: Access) -> PointerUses {
        PointerUses::from_bits_truncate(access.bits())
    }

    pub(super) fn to_access(self) -> Access {
        Access::from_bits_truncate(self.bits())
    }
}

impl SideEffects {
    pub fn is_empty(&self) -> bool {
        *self == SideEffects::default()
    }

    /// Adds the effects of `other`, and returns whether any was new.
    pub fn merge(&mut self, other: &SideEffects) -> bool {
        let previous = self.clone();
        self.memory = self.memory.union(other.memory);
        self.behaviours |= other.behaviours;
        for (index, &uses) in other.parameters.iter().enumerate() {
            self.add_parameter_uses(index, uses);
        }
        *self != previous
    }

    pub(super) fn add_parameter_uses(&mut self, index: usize, uses: PointerUses) {
        if !uses.is_empty() {
            self.parameters.resize(self.parameters.len().max(index + 1), PointerUses::empty());
            self.parameters[index] |= uses;
        }
    }

    /// Removes the effects that an attribute of a caller excludes only if the callee has that attribute too.
    pub(super) fn remove_benign_effects(&mut self) {
        self.behaviours -= Behaviours::RETURNS
            | Behaviours::TRAPS
            | Behaviours::CAPTURES_ALLOCATION
            | Behaviours::CHANGES_RESULT;
        let benign = PointerUses::COMPARES | PointerUses::COMPARES_TO_NULL | PointerUses::SKIPS_WRITE;
        for (index, uses) in std::mem::take(&mut self.parameters).into_iter().enumerate() {
            self.add_parameter_uses(index, uses - benign);
        }
    }
}
