//! Variadic arguments. All are passed in memory, as if the argument registers were exhausted, so the code that
//! clang emits for `va_arg` finds them on any target.

use rewright_ir::{Layout, Type};

use super::{Call, NativeResult, return_integer};
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined, unsupported};
use crate::llvm::memory::Origin;
use crate::llvm::memory::allocation::AllocationKind;
use crate::llvm::shape::{Leaf, ValueClass};
use crate::llvm::value::Reg;

/// The source of a library function's variadic arguments.
pub(super) enum Arguments<'a> {
    /// The arguments of a call, from this index on.
    Direct(&'a Call<'a>, usize),
    /// A pointer to the next argument in memory.
    Spilled(Reg),
}

/// The layout of a target's `va_list`.
struct VaListLayout {
    size: u64,
    /// The offset of the pointer to the next argument in memory.
    cursor: u64,
}

/// On x86-64, the values of `gp_offset` and `fp_offset` that leave no register to read.
const REGISTERS_EXHAUSTED: u64 = 48 | 304 << 32;

pub(super) fn va_start(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let list = call.get_argument(0);
    let VaListLayout { size, cursor } = m.get_va_list_layout(call.get_argument(0));
    m.fill_bytes(list, Reg::ZERO, size)?;
    if cursor != 0 {
        m.store(list, 8, 0, Reg::new(REGISTERS_EXHAUSTED))?;
    }
    m.store_pointer(list.add_offset(cursor), m.get_current_frame().varargs).and(return_integer(0))
}

pub(super) fn va_copy(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    m.copy_bytes(call.get_argument(0), call.get_argument(1), m.get_va_list_layout(call.get_argument(0)).size)
        .and(return_integer(0))
}

/// Executes the instruction `va_arg`.
pub(in crate::llvm) fn va_arg(m: &mut Machine, call: &Call) -> Exec<NativeResult> {
    let holder = call.get_argument(0).add_offset(m.get_va_list_layout(call.get_argument(0)).cursor);
    let ty = call.site.result.ty;
    let mut cursor = m.load_pointer(holder)?;
    let value = m.next_spilled(&mut cursor, ty)?;
    m.store_pointer(holder, cursor)?;
    let code = m.get_current_frame().code.clone();
    m.finish_call(&code, &value).map(|()| NativeResult::Transferred)
}

impl Machine<'_, '_> {
    /// Returns the layout of the `va_list` at `list`. In a module without a target, a pointer-sized alloca is a
    /// plain pointer.
    fn get_va_list_layout(&self, list: Reg) -> VaListLayout {
        let triple = self.program.triple.as_str();
        let allocation = &self.memory.allocations[list.tag as usize];
        if !self.program.has_target
            && allocation.kind == AllocationKind::Stack
            && allocation.size == self.pointer_size().into()
        {
            VaListLayout { size: allocation.size, cursor: 0 }
        } else if triple.starts_with("x86_64") && !triple.contains("windows") {
            VaListLayout { size: 24, cursor: 8 }
        } else if triple.starts_with("aarch64") && !triple.contains("apple") && !triple.contains("windows") {
            VaListLayout { size: 32, cursor: 0 }
        } else {
            VaListLayout { size: self.pointer_size().into(), cursor: 0 }
        }
    }

    /// Returns the layout in the argument area of an argument with the layout `natural`.
    fn get_spill_layout(&self, natural: Layout) -> Layout {
        let unit = u64::from(self.pointer_size()).next_power_of_two();
        Layout { size: natural.size.next_multiple_of(unit), align: natural.align.max(unit) }
    }

    /// Copies the arguments from index `fixed` on into a new alloca, and returns its address.
    pub(in crate::llvm) fn spill_varargs(&mut self, call: &Call, fixed: usize) -> Exec<Reg> {
        let mut offsets = Vec::new();
        let mut end = 0u64;
        for argument in call.site.arguments.iter().skip(fixed) {
            let layout = argument
                .byval_layout
                .map_or_else(|| self.program.shapes.get_layout(argument.ty), Ok)
                .or_else(unsupported)?;
            let Layout { size, align } = self.get_spill_layout(layout);
            offsets.push(end.next_multiple_of(align));
            end = end.next_multiple_of(align).saturating_add(size).min(1 << 60);
        }
        let area = self.memory.push_alloca(
            end,
            64,
            Origin { location: None, frame: self.get_current_frame().serial },
        )?;
        for ((index, argument), offset) in call.site.arguments.iter().enumerate().skip(fixed).zip(offsets) {
            if let Some(Layout { size, .. }) = argument.byval_layout {
                self.copy_bytes(area.add_offset(offset), call.get_argument(index), size)?;
                continue;
            }
            for (leaf, &value) in self
                .program
                .shapes
                .get_leaves(argument.ty)
                .or_else(unsupported)?
                .iter()
                .zip(call.get_registers(index))
            {
                self.store(
                    area.add_offset(offset + leaf.offset.unwrap_or(0)),
                    leaf.bits.div_ceil(8),
                    0,
                    value,
                )?;
            }
        }
        Ok(area)
    }

    fn next_spilled(&mut self, cursor: &mut Reg, ty: Type) -> Exec<Vec<Reg>> {
        let Layout { size, align } =
            self.get_spill_layout(self.program.shapes.get_layout(ty).or_else(unsupported)?);
        let start = cursor.add_offset(cursor.bits.wrapping_neg() & (align - 1));
        *cursor = start.add_offset(size);
        let leaves = self.program.shapes.get_leaves(ty).or_else(unsupported)?;
        let load = |leaf: &Leaf| {
            Ok(self
                .load(start.add_offset(leaf.offset.unwrap_or(0)), leaf.bits.div_ceil(8), 0, leaf.class)?
                .truncate(leaf.bits))
        };
        leaves.iter().map(load).collect()
    }

    /// Returns the arguments in `list`, a `va_list` that is passed to a library function.
    pub(super) fn read_va_list(&mut self, list: Reg) -> Exec<Arguments<'static>> {
        match self.get_va_list_layout(list) {
            VaListLayout { size: ..=8, .. } if self.program.has_target => Ok(Arguments::Spilled(list)),
            VaListLayout { cursor, .. } => {
                self.load(list.add_offset(cursor), 8, 0, ValueClass::Pointer).map(Arguments::Spilled)
            }
        }
    }

    /// Returns the next of `arguments`, whose expected type is `ty`.
    pub(super) fn next_argument(&mut self, arguments: &mut Arguments, ty: Type) -> Exec<Vec<Reg>> {
        let value = match arguments {
            Arguments::Direct(call, next) => call.get_registers(std::mem::replace(next, *next + 1)).to_vec(),
            Arguments::Spilled(cursor) => self.next_spilled(cursor, ty)?,
        };
        match value.iter().find(|limb| limb.undef != 0) {
            _ if value.is_empty() => undefined(
                UbKind::InvalidLibraryCall,
                "a format has more conversions than there are arguments",
            ),
            Some(limb) => undefined(
                UbKind::InvalidLibraryCall,
                format!("an argument to be formatted is {}", limb.describe_undef()),
            ),
            None => Ok(value),
        }
    }
}
