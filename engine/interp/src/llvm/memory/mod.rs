//! The table of allocations, and the assignment of addresses.
//!
//! Heap addresses are never reused. Each allocation is at an odd multiple of its alignment, which exposes a program
//! that assumes more. The tag of a released allocation stays in quarantine before it is reused, so a dangling
//! pointer gets a precise report while memory use stays bounded.

pub(super) mod access;
pub(super) mod allocation;
pub(super) mod image;

use std::collections::{BTreeMap, VecDeque};

use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined};
use crate::llvm::memory::allocation::{Allocation, AllocationKind, Liveness, Word};
use crate::llvm::memory::image::Image;
use crate::llvm::value::{Reg, Tag};
use crate::{Limit, Limits, Location};

const ALLOCA_QUARANTINE_LENGTH: usize = 1 << 10;
const HEAP_QUARANTINE_LENGTH: usize = 1 << 18;
/// The bytes that each allocation counts against the memory limit in addition to its size.
const ALLOCATION_OVERHEAD_BYTES: u64 = 256;

#[derive(Default)]
pub struct Memory {
    pub(super) allocations: Vec<Allocation>,
    /// The allocas on the stack, the oldest first.
    pub(super) allocas: Vec<Tag>,
    /// The other live allocations of this run, by address.
    heap: BTreeMap<u64, Tag>,
    /// The globals and foreign objects that this run has accessed.
    pub(super) touched: Vec<Tag>,
    /// The globals and foreign objects that this run has written, each with its original contents.
    pub(super) written: Vec<(Tag, Vec<Word>)>,
    pub(super) stack: StackMark,
    used: u64,
    pub(super) peak_stack: u64,
    pub(super) peak_used: u64,
    heap_cursor: u64,
    heap_remaining: u64,
    /// Whether addresses grow downward, at even multiples of the alignment. This exposes a program that depends on
    /// them.
    is_mirrored: bool,
    limits: Limits,
    /// The serial number of the newest allocation.
    pub(super) serial: u64,
    quarantined_allocas: VecDeque<Tag>,
    quarantined_heap: VecDeque<Tag>,
}

/// A height of the stack.
#[derive(Clone, Copy, Default)]
pub struct StackMark {
    pub(super) allocas: usize,
    bytes: u64,
    cursor: u64,
}

/// The site that makes an allocation. The default is the runtime, outside any frame.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub location: Option<Location>,
    /// The serial number of the frame.
    pub frame: u64,
}

impl Memory {
    /// Clears the state of the previous run, in time proportional to what that run accessed.
    pub fn reset(&mut self, image: &Image, limits: Limits, is_mirrored: bool) {
        let mut blocks = std::mem::take(&mut self.allocations);
        blocks.resize_with(image.foreign_tags().end as usize, Allocation::default);
        for &tag in &self.touched {
            blocks[tag as usize] = Allocation::default();
        }
        let (heap_cursor, cursor, heap_room) = match (image.pointer_bits > 32, is_mirrored) {
            (true, false) => (0x5555_0000_0000, 0x7F00_0000_0000, 1 << 44),
            (true, true) => (0x6BCD_EF12_3450, 0x4321_9876_5430, 1 << 44),
            (false, false) => (0x4000_0000, 0xE000_0000, 0x9000_0000),
            (false, true) => (0xFEDC_BA90, 0x6543_2100, 0x9000_0000),
        };
        let stack = StackMark { cursor, ..StackMark::default() };
        *self = Memory {
            allocations: blocks,
            stack,
            heap_cursor,
            heap_remaining: heap_room,
            is_mirrored,
            limits,
            ..Memory::default()
        };
    }

    /// Counts `bytes` against the memory limit.
    pub fn charge_bytes(&mut self, bytes: u64) -> Exec<()> {
        self.used = self.used.saturating_add(bytes);
        self.peak_used = self.peak_used.max(self.used);
        if self.used > self.limits.memory { stop(Stop::Limit(Limit::Memory)) } else { Ok(()) }
    }

    pub fn allocate(&mut self, kind: AllocationKind, size: u64, align: u64, origin: Origin) -> Exec<Reg> {
        self.charge_bytes(size.saturating_add(ALLOCATION_OVERHEAD_BYTES))?;
        let Some(remaining) = self.heap_remaining.checked_sub(size + 3 * align + 16) else {
            return stop(Stop::Limit(Limit::Memory));
        };
        self.heap_remaining = remaining;
        let base = take_address(&mut self.heap_cursor, size, align, self.is_mirrored);
        let reused = if self.quarantined_heap.len() > HEAP_QUARANTINE_LENGTH {
            self.quarantined_heap.pop_front()
        } else {
            None
        };
        let pointer = self.init_allocation(reused, kind, (base, size, align), origin);
        self.heap.insert(base, pointer.tag);
        Ok(pointer)
    }

    pub fn release(&mut self, tag: Tag, location: Option<Location>) {
        let allocation = &mut self.allocations[tag as usize];
        allocation.set_state(Liveness::Released);
        allocation.release_site = location;
        if self.heap.remove(&allocation.base).is_some() {
            allocation.words = Vec::new();
            self.used -= allocation.size + ALLOCATION_OVERHEAD_BYTES;
            self.quarantined_heap.push_back(tag);
        }
    }

    #[inline]
    pub fn grow_stack(&mut self, bytes: u64) -> Exec<()> {
        self.stack.bytes = self.stack.bytes.saturating_add(bytes);
        if self.stack.bytes > self.peak_stack {
            if self.stack.bytes > self.limits.stack {
                let limit = self.limits.stack;
                return undefined(
                    UbKind::StackOverflow,
                    format!(
                        "stack overflow: more than {limit} bytes are needed (`--max-stack` sets the size)"
                    ),
                );
            }
            let growth = self.stack.bytes - std::mem::replace(&mut self.peak_stack, self.stack.bytes);
            self.charge_bytes(growth)?;
        }
        Ok(())
    }

    pub fn push_alloca(&mut self, size: u64, align: u64, origin: Origin) -> Exec<Reg> {
        self.grow_stack(size.max(1).checked_next_multiple_of(align).unwrap_or(u64::MAX))?;
        if self.is_mirrored {
            // A varying gap exposes a program that depends on whether a released alloca's address is reused.
            self.stack.cursor = self.stack.cursor.wrapping_sub(self.serial % 31 * 2 * align);
        }
        let base = take_address(&mut self.stack.cursor, size, align, self.is_mirrored);
        let reused = if self.quarantined_allocas.len() > ALLOCA_QUARANTINE_LENGTH {
            self.quarantined_allocas.pop_front()
        } else {
            None
        };
        let pointer = self.init_allocation(reused, AllocationKind::Stack, (base, size, align), origin);
        self.allocas.push(pointer.tag);
        self.stack.allocas += 1;
        Ok(pointer)
    }

    /// Releases the allocas made since the stack was at `mark`.
    pub fn pop_allocas(&mut self, mark: StackMark) {
        for tag in self.allocas.drain(mark.allocas.min(self.allocas.len())..) {
            let allocation = &mut self.allocations[tag as usize];
            allocation.set_state(Liveness::Released);
            if allocation.words.capacity() > 64 {
                allocation.words = Vec::new();
            }
            self.quarantined_allocas.push_back(tag);
        }
        self.stack = StackMark { allocas: self.allocas.len(), ..mark };
    }

    /// Changes the state of each alloca from index `first` on from `from` to `to`.
    pub fn set_alloca_states(&mut self, first: usize, from: Liveness, to: Liveness) {
        for &tag in &self.allocas[first..] {
            let allocation = &mut self.allocations[tag as usize];
            if allocation.state == from {
                allocation.set_state(to);
            }
        }
    }

    #[inline]
    fn init_allocation(
        &mut self,
        reused: Option<Tag>,
        kind: AllocationKind,
        (base, size, align): (u64, u64, u64),
        origin: Origin,
    ) -> Reg {
        let tag = reused.unwrap_or_else(|| {
            self.allocations.push(Allocation::default());
            self.allocations.len() as Tag - 1
        });
        self.serial += 1;
        let allocation = &mut self.allocations[tag as usize];
        allocation.base = base;
        allocation.size = size;
        allocation.align_log2 = align.trailing_zeros() as u8;
        allocation.kind = kind;
        allocation.serial = self.serial;
        allocation.is_exposed = false;
        allocation.release_site = None;
        allocation.allocation_site = origin.location;
        allocation.owner_frame = origin.frame;
        allocation.set_state(Liveness::Live);
        allocation.words.clear();
        allocation.words.resize(size.div_ceil(8) as usize, Word::UNDEF);
        Reg::pointer(tag, base)
    }

    /// Returns the alloca or heap allocation that contains `address` or ends at it.
    pub fn find_by_address(&self, address: u64) -> Option<Tag> {
        let base = |tag: &Tag| self.allocations[*tag as usize].base;
        let alloca = match self.is_mirrored {
            false => self.allocas.partition_point(|tag| base(tag) <= address).wrapping_sub(1),
            true => self.allocas.partition_point(|tag| base(tag) > address),
        };
        let candidates =
            [self.allocas.get(alloca), self.heap.range(..=address).next_back().map(|(_, tag)| tag)];
        candidates
            .into_iter()
            .flatten()
            .copied()
            .find(|&tag| self.allocations[tag as usize].contains(address))
    }

    /// Returns the heap allocations that the program has not freed, the oldest first.
    pub fn get_unfreed(&self) -> Vec<(Tag, &Allocation)> {
        let blocks = self.heap.values().map(|&tag| (tag, &self.allocations[tag as usize]));
        let mut unfreed: Vec<_> =
            blocks.filter(|(_, allocation)| matches!(allocation.kind, AllocationKind::Heap(_))).collect();
        unfreed.sort_by_key(|(_, allocation)| allocation.serial);
        unfreed
    }
}

/// Returns the address for an allocation of `size` bytes, and advances `cursor`.
#[inline]
fn take_address(cursor: &mut u64, size: u64, align: u64, is_mirrored: bool) -> u64 {
    const GAP: u64 = 8;
    if is_mirrored {
        *cursor = cursor.wrapping_sub(size + GAP) & !(2 * align - 1);
        return *cursor;
    }
    let base = cursor.wrapping_add(align - 1) & !(align - 1) | align;
    *cursor = base.wrapping_add(size + GAP);
    base
}
