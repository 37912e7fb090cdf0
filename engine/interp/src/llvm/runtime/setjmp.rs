//! `setjmp` and `longjmp`, and the two runtimes that Emscripten's lowering replaces them with.
//!
//! The lowered forms keep their state in the program's memory, as the real runtimes do, so a stale, freed or leaked
//! table is detected like any other allocation.

use rewright_ir::llvm::semantics::LibraryFunction;

use super::{Call, NativeFunction, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::memory::allocation::{AllocationKind, AllocatorFamily};
use crate::llvm::shape::ValueClass;
use crate::llvm::value::Reg;

/// Setjmp IDs start here, so that a buffer with generated contents is unlikely to contain one.
const FIRST_SETJMP_ID: u64 = 0x5E7_1000;

pub(super) fn find_model(function: LibraryFunction) -> Option<NativeFunction> {
    use LibraryFunction as F;
    Some(match function {
        F::Setjmp | F::Sigsetjmp => |m, call| {
            // The contents of the buffer are opaque to the program.
            m.fill_bytes(call.get_argument(0), Reg::undef(8), 2 * u64::from(m.pointer_size()))?;
            m.register_setjmp(call.get_argument(0), true);
            return_integer(0)
        },
        F::Longjmp => |m, call| {
            m.long_jump(call.get_argument(0), call.get_argument(1)).map(|()| NativeResult::Transferred)
        },
        F::SaveSetjmp => save_setjmp,
        F::TestSetjmp => test_setjmp,
        F::WasmSetjmp => |m, call| {
            m.store_pointer(call.get_argument(0), call.get_argument(2))?;
            m.store(call.get_argument(0).add_offset(m.pointer_size().into()), 4, 0, call.get_argument(1))?;
            m.register_setjmp(call.get_argument(0), false);
            return_integer(0)
        },
        F::WasmSetjmpTest => |m, call| match m.load_pointer(call.get_argument(0))? {
            activation if activation.bits != call.get_argument(1).bits => return_integer(0),
            _ => m
                .load(call.get_argument(0).add_offset(m.pointer_size().into()), 4, 0, ValueClass::Integer)
                .map(NativeResult::Value),
        },
        _ => return None,
    })
}

/// Returns pointers to the setjmp ID and the label in row `index` of `table`. An ID of 0 ends the table.
fn get_row_pointers(m: &Machine, table: Reg, index: u64) -> (Reg, Reg) {
    let size = u64::from(m.pointer_size());
    (table.add_offset(2 * index * size), table.add_offset((2 * index + 1) * size))
}

/// Loads the setjmp ID in row `index`. The lowering writes the first ID as an `i32` on every target.
fn load_setjmp_id(m: &mut Machine, table: Reg, index: u64) -> Exec<u64> {
    match m.load(get_row_pointers(m, table, index).0, 4, 0, ValueClass::Integer)? {
        Reg { bits, undef: 0, .. } => Ok(bits),
        _ => undefined(UbKind::InvalidUnwind, "the setjmp table is not initialised"),
    }
}

fn save_setjmp(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let mut table = m.resolve_pointer(call.get_argument(2));
    let mut rows = call.get_unsigned(3)?;
    let mut used = 0;
    while load_setjmp_id(m, table, used)? != 0 {
        used += 1;
    }
    if used > rows {
        return undefined(UbKind::InvalidUnwind, "`saveSetjmp` is given a stale table size");
    }
    // The initial table has 40 bytes, which with 64-bit pointers is fewer rows than its stated size.
    let row_size = 2 * u64::from(m.pointer_size());
    if used == rows || m.memory.allocations[table.tag as usize].size < (used + 1) * row_size + 4 {
        rows = rows.max(1) * 2;
        let moved = m.memory.allocate(
            AllocationKind::Heap(AllocatorFamily::Malloc),
            (rows + 1).saturating_mul(row_size),
            16,
            m.get_origin(),
        )?;
        m.copy_bytes(moved, table, used * row_size)?;
        m.memory.release(std::mem::replace(&mut table, moved).tag, m.get_origin().location);
    }
    m.unwinding.setjmp_count += 1;
    let setjmp_id = Reg::new(FIRST_SETJMP_ID + m.unwinding.setjmp_count);
    let (own, label) = get_row_pointers(m, table, used);
    m.store_pointer(call.get_argument(0), setjmp_id)?;
    m.store(own, 4, 0, setjmp_id)?;
    m.store(label, 4, 0, call.get_argument(1))?;
    m.store(get_row_pointers(m, table, used + 1).0, 4, 0, Reg::ZERO)?;
    m.unwinding.temp_ret = Reg::new(rows);
    m.register_setjmp(call.get_argument(0), false);
    Ok(NativeResult::Value(table))
}

fn test_setjmp(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    for index in 0..call.get_unsigned(2)? {
        match load_setjmp_id(m, call.get_argument(1), index)? {
            0 => break,
            found if found == call.get_unsigned(0)? => {
                return m
                    .load(get_row_pointers(m, call.get_argument(1), index).1, 4, 0, ValueClass::Integer)
                    .map(NativeResult::Value);
            }
            _ => {}
        }
    }
    return_integer(0)
}
