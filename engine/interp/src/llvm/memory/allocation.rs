//! One allocation: its bytes, with shadow state for undef bits and pointer provenance.

use rewright_ir::arith::mask;

use crate::Location;
use crate::llvm::value::{Reg, Tag};

#[derive(Clone, Default)]
pub struct Allocation {
    pub base: u64,
    pub size: u64,
    /// The base-2 logarithm of the guaranteed alignment.
    pub align_log2: u8,
    pub kind: AllocationKind,
    pub state: Liveness,
    /// Whether an aligned load in bounds needs no other check. `has_fast_writes` is the same for stores.
    pub has_fast_reads: bool,
    pub has_fast_writes: bool,
    /// Whether the program has observed its address, and so may have aligned a pointer itself.
    pub is_exposed: bool,
    pub is_constant: bool,
    pub words: Vec<Word>,
    /// Distinguishes the allocations that have had the same tag.
    pub serial: u64,
    /// The serial number of the frame that allocated it.
    pub owner_frame: u64,
    pub allocation_site: Option<Location>,
    pub release_site: Option<Location>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AllocationKind {
    #[default]
    Variable,
    Function,
    /// The environment generates its contents when they are first accessed.
    Generated,
    Stack,
    Heap(AllocatorFamily),
    /// It belongs to the C or C++ runtime, and so is never a leak.
    Library,
    /// It has no bytes, and is an alias of another allocation. See `attribute_checker`.
    View(u32),
}

/// An allocation must be released by the family of allocators that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocatorFamily {
    Malloc,
    New,
    NewArray,
    Custom,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Liveness {
    /// A global or foreign object that this run has not accessed.
    #[default]
    Untouched,
    Live,
    /// An alloca of a frame that is making a `tail` call.
    Hidden,
    OutOfScope,
    Released,
}

/// Eight bytes, in the encoding of a [`Reg`], with a tag for each half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub bits: u64,
    pub undef: u64,
    pub tags: [Tag; 2],
}

impl Word {
    pub const UNDEF: Word = Word { bits: 0, undef: u64::MAX, tags: [0; 2] };
}

impl Allocation {
    pub fn set_state(&mut self, state: Liveness) {
        self.state = state;
        self.has_fast_reads = state == Liveness::Live;
        self.has_fast_writes = state == Liveness::Live;
    }

    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) <= self.size
    }

    #[inline]
    pub fn contains_range(&self, offset: u64, size: u64) -> bool {
        offset <= self.size && size <= self.size - offset
    }

    #[inline]
    pub fn is_aligned(&self, offset: u64, align: u8) -> bool {
        align <= self.align_log2 && offset.trailing_zeros() >= align.into()
    }
}

/// Reads `size` bytes, from 1 to 8, at `offset`.
#[inline(always)]
pub fn read_bytes(words: &[Word], offset: u64, size: u32) -> Reg {
    let index = (offset / 8) as usize;
    let shift = (offset % 8) as u32 * 8;
    let word = &words[index];
    let mut bits = word.bits >> shift;
    let mut undef = word.undef >> shift;
    let mut tag = word.tags[(shift / 32) as usize];
    let mut last_tag = word.tags[1];
    if shift + size * 8 > 64 {
        let next = &words[index + 1];
        bits |= next.bits << (64 - shift);
        undef |= next.undef << (64 - shift);
        last_tag = next.tags[0];
    }
    if !(shift.is_multiple_of(32) && (size == 4 || size == 8 && tag == last_tag)) {
        tag = 0;
    }
    Reg { bits, undef, tag }.truncate(size * 8)
}

/// Writes the low `size` bytes of `value`, from 1 to 8, at `offset`.
#[inline(always)]
pub fn write_bytes(words: &mut [Word], offset: u64, size: u32, value: Reg) {
    let index = (offset / 8) as usize;
    let shift = (offset % 8) as u32 * 8;
    let tag = if shift.is_multiple_of(32) && size.is_multiple_of(4) { value.tag } else { 0 };
    let merge = |word: &mut Word, byte_mask: u64, bits: u64, undef: u64| {
        word.bits = word.bits & !byte_mask | bits & byte_mask;
        word.undef = word.undef & !byte_mask | undef & byte_mask;
        word.tags[0] = if byte_mask as u32 != 0 { tag } else { word.tags[0] };
        word.tags[1] = if byte_mask >> 32 != 0 { tag } else { word.tags[1] };
    };
    let byte_mask = mask(size * 8);
    merge(&mut words[index], byte_mask << shift, value.bits << shift, value.undef << shift);
    if shift + size * 8 > 64 {
        let back = 64 - shift;
        merge(&mut words[index + 1], byte_mask >> back, value.bits >> back, value.undef >> back);
    }
}

/// Splits `length` bytes from `start` into `(offset, size)` chunks that never divide an aligned pointer.
pub fn split_range(start: u64, length: u64, pointer_size: u32) -> impl Iterator<Item = (u64, u32)> {
    let mut at = start;
    let end = start + length;
    std::iter::from_fn(move || {
        let fits = |size: &u32| at.is_multiple_of((*size).into()) && u64::from(*size) <= end - at;
        let size = [pointer_size.max(4), 4, 1].into_iter().find(fits)?;
        at += u64::from(size);
        Some((at - u64::from(size), size))
    })
}
