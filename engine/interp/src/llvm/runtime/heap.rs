//! `malloc`, `new`, and the allocators that `allockind` describes. An allocation fails if its size exceeds the
//! address space, or if the environment chooses so.

use rewright_ir::llvm::semantics::{Attribute, LibraryFunction};
use rewright_ir::{Attrs, Slot};

use super::{Call, NativeFunction, NativeResult, return_integer};

use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::memory::allocation::{AllocationKind, AllocatorFamily, Liveness};
use crate::llvm::observer::Choice;
use crate::llvm::value::{Reg, Tag};

/// The alignment that `malloc` guarantees.
const ALIGN: u64 = 16;
/// The size of the placeholder for an allocation that exceeds the address space but succeeds.
const PLACEHOLDER_BYTES: u64 = 4096;
/// `EINVAL`
const INVALID_ARGUMENT: u64 = 22;

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Malloc => |m, call| {
            m.allocate(AllocatorFamily::Malloc, call.get_unsigned(0)?, ALIGN).map(NativeResult::Value)
        },
        F::Calloc => |m, call| match call.get_unsigned(0)?.checked_mul(call.get_unsigned(1)?) {
            Some(size) => m.allocate_zeroed(AllocatorFamily::Malloc, size, ALIGN),
            None => return_integer(0),
        },
        F::AlignedAlloc | F::Memalign => |m, call| {
            m.allocate(AllocatorFamily::Malloc, call.get_unsigned(1)?, call.get_unsigned(0)?)
                .map(NativeResult::Value)
        },
        F::PosixMemalign => |m, call| match m.allocate(
            AllocatorFamily::Malloc,
            call.get_unsigned(2)?,
            call.get_unsigned(1)?,
        )? {
            Reg::ZERO => return_integer(INVALID_ARGUMENT),
            allocation => m.store_pointer(call.get_argument(0), allocation).and(return_integer(0)),
        },
        F::Realloc => |m, call| {
            m.reallocate(AllocatorFamily::Malloc, call.get_argument(0), call.get_unsigned(1)?, ALIGN)
        },
        F::Free => |m, call| m.free(AllocatorFamily::Malloc, call.get_argument(0)),
        F::Strdup => |m, call| duplicate_string(m, call.get_argument(0), u64::MAX),
        F::Strndup => |m, call| duplicate_string(m, call.get_argument(0), call.get_unsigned(1)?),
        F::OperatorNew => |m, call| operator_new(m, call, AllocatorFamily::New),
        F::OperatorNewArray => |m, call| operator_new(m, call, AllocatorFamily::NewArray),
        F::OperatorDelete => |m, call| m.free(AllocatorFamily::New, call.get_argument(0)),
        F::OperatorDeleteArray => |m, call| m.free(AllocatorFamily::NewArray, call.get_argument(0)),
        _ => return None,
    })
}

fn operator_new(m: &mut Machine, call: &Call, family: AllocatorFamily) -> Exec<NativeResult> {
    let name = m.get_callee_name(call).as_str();
    let align = if name.contains("align_val_t") { call.get_unsigned(1)? } else { ALIGN };
    match m.allocate(family, call.get_unsigned(0)?, align)? {
        Reg::ZERO if !name.contains("nothrow") => super::exceptions::throw_bad_alloc(m),
        allocation => Ok(NativeResult::Value(allocation)),
    }
}

fn duplicate_string(m: &mut Machine, pointer: Reg, limit: u64) -> Exec<NativeResult> {
    let text = m.read_bounded_string(pointer, limit)?;
    let copy = m.allocate(AllocatorFamily::Malloc, text.len() as u64 + 1, ALIGN)?;
    if copy == Reg::ZERO {
        return return_integer(0);
    }
    m.write_string(copy, &text).map(|()| NativeResult::Value(copy))
}

pub(super) fn find_model_by_attributes(attrs: Attrs) -> Option<NativeFunction> {
    let kind = get_text(attrs, Attribute::AllocKind);
    (kind.contains("free") || !kind.is_empty() && attrs.has(Attribute::AllocSize))
        .then_some(call_custom_allocator as NativeFunction)
}

/// Returns the value of the function attribute `attribute`, or an empty string if it has none.
fn get_text(attrs: Attrs, attribute: Attribute) -> &'static str {
    attrs.get_word(attribute).map_or("", |text| text.as_str())
}

fn call_custom_allocator(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let attrs = m.program.get_attributes(m.get_callee_name(call));
    let find_argument = |key| {
        (0..call.site.arguments.len()).find(|&index| attrs.get(Slot::Operand(index as u32), key).is_some())
    };
    let has_kind = |kind| get_text(attrs, Attribute::AllocKind).split(',').any(|written| written == kind);
    let family = if get_text(attrs, Attribute::AllocFamily) == "malloc" {
        AllocatorFamily::Malloc
    } else {
        AllocatorFamily::Custom
    };
    let old = call.get_argument(find_argument(Attribute::AllocPtr).unwrap_or(0));
    if has_kind("free") {
        return m.free(family, old);
    }
    let mut factors = get_text(attrs, Attribute::AllocSize).split(',').filter_map(|index| index.parse().ok());
    let size = factors
        .try_fold(1u64, |size, index| call.get_unsigned(index).map(|factor| size.saturating_mul(factor)))?;
    let stated = [attrs, call.site.attrs].into_iter().filter_map(|attrs| attrs.get_alignment(Slot::Result));
    let align = find_argument(Attribute::AllocAlign).map_or(Ok(ALIGN), |index| call.get_unsigned(index))?;
    let align = stated.fold(align, u64::max);
    if has_kind("realloc") {
        m.reallocate(family, old, size, align)
    } else if has_kind("zeroed") {
        m.allocate_zeroed(family, size, align)
    } else {
        m.allocate(family, size, align).map(NativeResult::Value)
    }
}

impl Machine<'_, '_> {
    fn allocate(&mut self, family: AllocatorFamily, size: u64, align: u64) -> Exec<Reg> {
        if !align.is_power_of_two() || align > 1 << 24 {
            return Ok(Reg::ZERO);
        }
        if size >= 1 << (self.image.pointer_bits - 1).min(46) {
            // A compiler that removes the allocation makes it succeed, and then only its address is used.
            if self.environment.choose(Choice::Estimate) == 0 {
                return Ok(Reg::ZERO);
            }
            return self.memory.allocate(
                AllocationKind::Heap(family),
                PLACEHOLDER_BYTES,
                align.max(ALIGN),
                self.get_origin(),
            );
        }
        if family == AllocatorFamily::Malloc && self.environment.choose(Choice::AllocationFailure(size)) != 0
        {
            return Ok(Reg::ZERO);
        }
        self.charge_steps(size / 64)?;
        self.memory.allocate(AllocationKind::Heap(family), size, align.max(ALIGN), self.get_origin())
    }

    fn allocate_zeroed(&mut self, family: AllocatorFamily, size: u64, align: u64) -> Exec<NativeResult> {
        let allocation = self.allocate(family, size, align)?;
        let size = self.memory.allocations[allocation.tag as usize].size;
        self.fill_bytes(allocation, Reg::ZERO, size).map(|()| NativeResult::Value(allocation))
    }

    fn reallocate(&mut self, family: AllocatorFamily, old: Reg, size: u64, align: u64) -> Exec<NativeResult> {
        let Some(tag) = self.check_free(family, old)? else {
            return self.allocate(family, size, align).map(NativeResult::Value);
        };
        let new = if size == 0 { Reg::ZERO } else { self.allocate(family, size, align)? };
        if new != Reg::ZERO {
            let allocation = &self.memory.allocations[tag as usize];
            let kept = size.min(allocation.base + allocation.size - old.bits);
            let old = Reg { tag, ..old };
            self.without_checks(|m| m.copy_bytes(new, old, kept))?;
        }
        if new != Reg::ZERO || size == 0 {
            self.memory.release(tag, self.get_origin().location);
        }
        Ok(NativeResult::Value(new))
    }

    fn free(&mut self, family: AllocatorFamily, pointer: Reg) -> Exec<NativeResult> {
        if let Some(tag) = self.check_free(family, pointer)? {
            self.memory.release(tag, self.get_origin().location);
        }
        return_integer(0)
    }

    /// Checks that `family` may free `pointer`, and returns its allocation. Returns `None` for null.
    fn check_free(&mut self, family: AllocatorFamily, pointer: Reg) -> Exec<Option<Tag>> {
        let may_free = self.may_free(pointer.tag);
        let pointer = self.resolve_pointer(pointer);
        let tag = pointer.tag;
        match pointer {
            Reg { undef: 1.., .. } => {
                return undefined(
                    UbKind::InvalidFree,
                    format!("bad free: the pointer is {}", pointer.describe_undef()),
                );
            }
            Reg { bits: 0, .. } => return Ok(None),
            Reg { tag: 0, bits, .. } => {
                return undefined(
                    UbKind::InvalidFree,
                    format!("bad free: there is no block at address {bits:#x}"),
                );
            }
            _ => self.materialize_object(tag)?,
        }
        let allocation = &self.memory.allocations[tag as usize];
        let is_foreign = self.image.foreign_tags().contains(&tag);
        let offset = pointer.bits.wrapping_sub(if is_foreign {
            self.image.get_pointer(tag).bits
        } else {
            allocation.base
        }) as i64;
        let message = match allocation.kind {
            kind if !is_foreign && !matches!(kind, AllocationKind::Heap(_)) => {
                format!("bad free: {} is not from the heap", self.describe_allocation(tag))
            }
            _ if allocation.state == Liveness::Released => {
                format!("double free of {}", self.describe_allocation(tag))
            }
            _ if offset != 0 => {
                format!("bad free: the pointer is at offset {offset} of {}", self.describe_allocation(tag))
            }
            AllocationKind::Heap(own) if own != family => {
                format!("bad free: {} came from another family of allocators", self.describe_allocation(tag))
            }
            _ if !may_free => {
                format!("attribute violation: freeing {} violates `nofree`", self.describe_allocation(tag))
            }
            _ => return Ok(Some(tag)),
        };
        self.fail_with_allocation(UbKind::InvalidFree, tag, message)
    }
}
