//! NativeFunction models of functions that a module only declares: parts of the C, C++ and Emscripten runtimes, and the
//! intrinsics that access the machine. None of them accesses the host.

mod ctype;
mod exceptions;
mod fortify;
mod heap;
mod intrinsics;
mod math;
mod numbers;
mod printf;
mod rtti;
mod setjmp;
mod stdio;
mod strings;
mod system;
pub(super) mod unwind;
mod varargs;

use rewright_ir::arith::sign_extend;
use rewright_ir::llvm::semantics::{Attribute, LibraryFunction};
use rewright_ir::{Attrs, Sym};
use rustc_hash::FxHashMap;

pub(super) use self::intrinsics::find_intrinsic_model;
pub use self::stdio::STDERR;
pub(super) use self::stdio::get_variable_value;
pub(super) use self::varargs::va_arg;
use crate::llvm::bytecode::{Argument, CallSite};
use crate::llvm::machine::Machine;
use crate::llvm::machine::call::Values;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::memory::allocation::AllocationKind;
use crate::llvm::memory::{Origin, StackMark};
use crate::llvm::shape::ValueClass;
use crate::llvm::value::{Reg, Tag};

pub type NativeFunction = fn(&mut Machine, &Call) -> Exec<NativeResult>;

pub struct Call<'a> {
    pub site: &'a CallSite,
    /// The tag of the callee, or 0 for an intrinsic.
    pub callee: Tag,
    /// The registers of all the arguments.
    pub values: Values,
}

pub enum NativeResult {
    Value(Reg),
    /// A result of several registers.
    Values(Vec<Reg>),
    /// The model has already transferred control.
    Transferred,
    /// The model does not cover this call, so it is treated as a call of any function without a body.
    Declined,
}

#[derive(Default)]
pub struct RuntimeState {
    /// The runtime's static objects, each created on first use.
    objects: FxHashMap<&'static str, Reg>,
    /// The functions to call on exit, each with its argument.
    pub at_exit: Vec<(Reg, Reg)>,
    /// Maps the call depth and a result of `llvm.stacksave` to the saved stack height.
    saved_stacks: FxHashMap<(usize, u64), StackMark>,
    pushed_back_input: Vec<u8>,
    is_at_eof: bool,
}

/// Returns the model of the function `name`, whose declaration has the expanded attributes `attrs`.
pub fn find_native_function(name: &str, attrs: Attrs) -> Option<NativeFunction> {
    let function = LibraryFunction::from_symbol(name);
    // A function that is declared to access no memory does not free any.
    if function == Some(LibraryFunction::Free) && attrs.has(Attribute::ReadNone) {
        return None;
    }
    let modules = [
        heap::find_model,
        strings::find_model,
        ctype::find_model,
        stdio::find_model,
        numbers::find_model,
        math::find_model,
        exceptions::find_model,
        setjmp::find_model,
        system::find_model,
    ];
    function
        .and_then(|function| modules.iter().find_map(|find_model| find_model(function)))
        .or_else(|| fortify::find_model(name))
        .or_else(|| stdio::find_model(LibraryFunction::from_name(name.strip_suffix("_unlocked")?)?))
        .or_else(|| heap::find_model_by_attributes(attrs))
}

fn return_integer(bits: u64) -> Exec<NativeResult> {
    Ok(NativeResult::Value(Reg::new(bits)))
}

impl Call<'_> {
    /// Returns the registers of argument `index`, or an empty slice if there is no such argument.
    pub fn get_registers(&self, index: usize) -> &[Reg] {
        let mut counts = self.site.arguments.iter().map(|argument| argument.count as usize);
        let first: usize = counts.by_ref().take(index).sum();
        &self.values[first..first + counts.next().unwrap_or(0)]
    }

    pub fn get_argument(&self, index: usize) -> Reg {
        self.get_registers(index).first().copied().unwrap_or(Reg::POISON)
    }

    fn get_unsigned(&self, index: usize) -> Exec<u64> {
        match self.get_registers(index).first() {
            Some(value) if value.undef == 0 => Ok(value.bits),
            Some(value) => undefined(
                UbKind::InvalidLibraryCall,
                format!("argument {} of a library function is {}", index + 1, value.describe_undef()),
            ),
            None => {
                undefined(UbKind::InvalidLibraryCall, "a library function is called with too few arguments")
            }
        }
    }

    /// Returns the arguments and their registers without the indices in `dropped`.
    fn remove_arguments(&self, dropped: std::ops::Range<usize>) -> (Vec<Argument>, Values) {
        let kept = || (0..self.site.arguments.len()).filter(|index| !dropped.contains(index));
        (
            kept().map(|index| self.site.arguments[index].clone()).collect(),
            kept().flat_map(|index| self.get_registers(index)).copied().collect(),
        )
    }

    /// Returns argument `index` as C's `int`.
    fn get_int(&self, index: usize) -> Exec<i64> {
        Ok(sign_extend(self.get_unsigned(index)?, 32))
    }
}

impl Machine<'_, '_> {
    /// Returns the symbol that `call` calls.
    fn get_callee_name(&self, call: &Call) -> Sym {
        self.image.globals[call.callee as usize].name
    }

    fn get_library_function(&self, call: &Call) -> Option<LibraryFunction> {
        LibraryFunction::from_symbol(self.get_callee_name(call).as_str())
    }

    fn read_byte(&mut self, pointer: Reg, offset: u64) -> Exec<u8> {
        self.charge_steps(u64::from(offset.is_multiple_of(8)))?;
        match self.load(pointer.add_offset(offset), 1, 0, ValueClass::Text)? {
            Reg { bits, undef: 0, .. } => Ok(bits as u8),
            byte => undefined(
                UbKind::InvalidLibraryCall,
                format!("a library function reads a byte that is {}", byte.describe_undef()),
            ),
        }
    }

    /// Reads the string at `pointer`, up to its NUL or `limit` bytes.
    fn read_bounded_string(&mut self, pointer: Reg, limit: u64) -> Exec<Vec<u8>> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < limit {
            match self.read_byte(pointer, bytes.len() as u64)? {
                0 => break,
                byte => bytes.push(byte),
            }
        }
        Ok(bytes)
    }

    fn read_string(&mut self, pointer: Reg) -> Exec<Vec<u8>> {
        self.read_bounded_string(pointer, u64::MAX)
    }

    fn write_bytes(&mut self, pointer: Reg, bytes: &[u8]) -> Exec<()> {
        for (offset, &byte) in (0..).zip(bytes) {
            self.store(pointer.add_offset(offset), 1, 0, Reg::new(byte.into()))?;
        }
        Ok(())
    }

    fn write_string(&mut self, pointer: Reg, bytes: &[u8]) -> Exec<()> {
        self.write_bytes(pointer, bytes)?;
        self.write_bytes(pointer.add_offset(bytes.len() as u64), &[0])
    }

    pub(crate) fn allocate_bytes(&mut self, bytes: &[u8]) -> Exec<Reg> {
        let pointer =
            self.memory.allocate(AllocationKind::Library, bytes.len() as u64, 16, Origin::default())?;
        self.write_bytes(pointer, bytes).map(|()| pointer)
    }

    /// Returns the runtime's static object `name`, which `make` creates on first use.
    fn get_or_create_object(
        &mut self,
        name: &'static str,
        make: impl FnOnce(&mut Self) -> Exec<Reg>,
    ) -> Exec<Reg> {
        if let Some(&object) = self.runtime.objects.get(name) {
            return Ok(object);
        }
        let object = make(self)?;
        self.runtime.objects.insert(name, object);
        Ok(object)
    }
}
