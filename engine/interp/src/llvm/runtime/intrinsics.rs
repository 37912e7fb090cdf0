//! The intrinsics that access memory or affect control flow.

use rewright_ir::arith::sign_extend;
use rewright_ir::llvm::semantics::Intrinsic;

use super::{Call, NativeFunction, NativeResult, exceptions, return_integer, strings, varargs};

use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined, unsupported};
use crate::llvm::memory::allocation::{AllocationKind, Liveness, Word};
use crate::llvm::observer::{AliasMetadata, Choice};
use crate::llvm::shape::ValueClass;
use crate::llvm::value::{Reg, propagate_undef};

/// Returns the model of `intrinsic`, or `None` if it does not access the machine or is not supported.
pub(in crate::llvm) fn find_intrinsic_model(intrinsic: Intrinsic) -> Option<NativeFunction> {
    use Intrinsic as I;
    Some(match intrinsic {
        I::Memcpy | I::MemcpyInline | I::MemcpyElementUnorderedAtomic => {
            |m, call| call_memory_intrinsic(m, call, strings::memcpy)
        }
        I::Memmove | I::MemmoveElementUnorderedAtomic => {
            |m, call| call_memory_intrinsic(m, call, strings::memmove)
        }
        I::Memset | I::MemsetInline | I::MemsetElementUnorderedAtomic => {
            |m, call| call_memory_intrinsic(m, call, strings::memset)
        }
        I::LifetimeStart => |m, call| set_lifetime(m, call, Liveness::Live),
        I::LifetimeEnd => |m, call| set_lifetime(m, call, Liveness::OutOfScope),
        I::VaStart => varargs::va_start,
        I::VaCopy => varargs::va_copy,
        I::VaEnd => |_, _| return_integer(0),
        I::Assume => |_, call| {
            if call.get_argument(0) == Reg::new(1) {
                return_integer(0)
            } else {
                undefined(UbKind::FailedAssumption, "an `llvm.assume` does not hold")
            }
        },
        I::Trap | I::Debugtrap | I::Ubsantrap => |_, _| stop(Stop::Aborted("the program traps".into())),
        I::EhTypeidFor => exceptions::get_type_id,
        I::WasmRethrow => exceptions::resume_unwinding,
        I::Stacksave => save_stack,
        I::Stackrestore => restore_stack,
        I::Objectsize => get_object_size,
        I::IsConstant => |m, _| return_integer(m.environment.choose(Choice::Estimate)),
        I::InvariantStart => |m, call| {
            let metadata = AliasMetadata { is_invariant: true, ..AliasMetadata::default() };
            m.report_alias_metadata(call.get_argument(1), call.get_unsigned(0)?, &metadata.into())?;
            return_integer(0)
        },
        I::MaskedLoad | I::MaskedGather => |m, call| access_masked(m, call, false),
        I::MaskedStore | I::MaskedScatter => |m, call| access_masked(m, call, true),
        I::Ptrmask => |_, call| {
            let pointer = call.get_argument(0);
            let mask = call.get_argument(1);
            Ok(NativeResult::Value(
                propagate_undef([pointer, mask]).unwrap_or(Reg { bits: pointer.bits & mask.bits, ..pointer }),
            ))
        },
        I::LoadRelative => |m, call| {
            let offset =
                m.load(call.get_argument(0).add_offset(call.get_unsigned(1)?), 4, 0, ValueClass::Integer)?;
            Ok(NativeResult::Value(m.resolve_pointer(Reg {
                tag: 0,
                ..call.get_argument(0).add_offset(sign_extend(offset.bits, 32) as u64)
            })))
        },
        _ => return None,
    })
}

fn call_memory_intrinsic(m: &mut Machine, call: &Call, operation: NativeFunction) -> Exec<NativeResult> {
    if call.get_argument(3) == Reg::new(1) {
        m.environment.record_volatile_copy();
    }
    operation(m, call)
}

/// Loads or stores the elements of a vector that a mask selects, through one pointer or a vector of pointers.
fn access_masked(m: &mut Machine, call: &Call, is_store: bool) -> Exec<NativeResult> {
    let count = call.site.arguments.len().max(2);
    let (data, pointers, mask) = if is_store { (0, 1, count - 1) } else { (count - 1, 0, count - 2) };
    let ty = call.site.arguments.get(data).map_or(call.site.result.ty, |argument| argument.ty);
    let leaves = m.program.shapes.get_leaves(ty).or_else(unsupported)?;
    let mut values = call.get_registers(data).to_vec();
    let mask = call.get_registers(mask);
    let pointers = call.get_registers(pointers);
    if mask.len() != leaves.len() || leaves.iter().any(|leaf| leaf.offset.is_none()) || pointers.is_empty() {
        return unsupported("a masked access to elements of this size");
    }
    for (lane, (leaf, value)) in leaves.iter().zip(&mut values).enumerate() {
        let pointer = if pointers.len() == mask.len() {
            pointers[lane]
        } else {
            pointers[0].add_offset(leaf.offset.unwrap_or(0))
        };
        match mask[lane] {
            Reg::ZERO => {}
            Reg { undef: 1.., .. } if is_store => {
                return undefined(
                    UbKind::UndefinedOperand,
                    format!("the mask of a store is {}", mask[lane].describe_undef()),
                );
            }
            Reg { undef: 1.., .. } => *value = Reg::POISON,
            _ if is_store => m.store(pointer, leaf.bits / 8, 0, *value)?,
            _ => *value = m.load(pointer, leaf.bits / 8, 0, leaf.class)?,
        }
    }
    Ok(NativeResult::Values(values))
}

/// Executes a lifetime marker. It has no effect on an object other than an alloca.
fn set_lifetime(m: &mut Machine, call: &Call, state: Liveness) -> Exec<NativeResult> {
    let pointer = m.resolve_pointer(call.values.last().copied().unwrap_or(Reg::ZERO));
    let allocation = &mut m.memory.allocations[pointer.tag as usize];
    if allocation.kind == AllocationKind::Stack
        && allocation.base == pointer.bits
        && allocation.state != Liveness::Released
    {
        allocation.set_state(state);
        if state == Liveness::Live {
            allocation.words.fill(Word::UNDEF);
        }
    }
    return_integer(0)
}

fn save_stack(m: &mut Machine, _: &Call) -> Exec<NativeResult> {
    let handle = m.memory.stack.allocas as u64 + 1;
    m.runtime.saved_stacks.insert((m.frames.len(), handle), m.memory.stack);
    return_integer(handle)
}

fn restore_stack(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    match m.runtime.saved_stacks.get(&(m.frames.len(), call.get_unsigned(0)?)) {
        Some(&mark) if mark.allocas >= m.get_current_frame().stack.allocas => m.memory.pop_allocas(mark),
        _ => {
            return undefined(
                UbKind::InvalidLibraryCall,
                "`llvm.stackrestore` of something that this function did not save",
            );
        }
    }
    return_integer(0)
}

/// Models `llvm.objectsize`. A compiler may return any valid bound on the remaining size, or the unknown value.
fn get_object_size(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let pointer = m.resolve_pointer(call.get_argument(0));
    let is_minimum = call.get_argument(1) == Reg::new(1);
    let unknown = if is_minimum { 0 } else { u64::MAX };
    let bound = m.environment.choose(Choice::SizeBound);
    if bound == 0 {
        return return_integer(unknown);
    }
    m.materialize_object(pointer.tag)?;
    let allocation = &m.memory.allocations[pointer.tag as usize];
    let remaining = allocation.size.saturating_sub(pointer.bits.wrapping_sub(allocation.base));
    return_integer(match bound {
        _ if pointer.undef != 0 => bound - 1,
        1 => remaining,
        _ if is_minimum == (bound < remaining) => bound,
        _ => remaining,
    })
}
