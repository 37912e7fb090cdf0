//! The interface for code that drives a [`Machine`] in an environment of its own.
//!
//! The caller implements [`Environment`], which supplies inputs, resolves nondeterministic choices and receives
//! events. A call of a function that has neither a body nor a native model stops the machine with
//! [`Stop::Calls`]. The caller may then inspect and change the state through the methods here, complete the call
//! with [`Machine::finish_call`], [`Machine::throw`] or [`Machine::long_jump`], and [resume](Machine::resume).

use std::io;
use std::ops::Range;
use std::rc::Rc;

use rewright_ir::{Const, MetadataRef, Sym, Symbol};

use crate::llvm::bytecode::Code;
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop};
use crate::llvm::memory::access::AccessKind;
use crate::llvm::memory::allocation::{Allocation, Liveness, Word};
use crate::llvm::memory::image::Image;
use crate::llvm::memory::{Memory, StackMark};
use crate::llvm::program::Program;
use crate::llvm::runtime::STDERR;
use crate::llvm::runtime::unwind::Exception;
use crate::llvm::shape::Leaf;
use crate::llvm::value::{Reg, Tag};
use crate::{Io, Limit, Limits, Location};

/// The settings of one run. The defaults are those of a program that runs alone.
#[derive(Clone, Copy, Default)]
pub struct MachineOptions {
    pub limits: Limits,
    /// Lays out the stack and the heap downward, which exposes a program that depends on addresses.
    pub mirrors_addresses: bool,
    /// Reports every floating-point operation as a [`Choice`], not only those with fast-math flags.
    pub reports_rounding: bool,
    /// Makes `freeze` return undef bits, so that one run represents every value that it could choose. A branch on
    /// such bits is then a [`Choice::Path`], and they satisfy `noundef`.
    pub keeps_frozen_bits_undef: bool,
    /// Replaces the undef bits of constants and loaded values by those of this pattern.
    pub undef_bit_pattern: Option<u64>,
    /// Disables the checks of function and parameter attributes.
    pub disables_checks: bool,
    /// Records where each frame was unwound, for [`Machine::get_unwind_location`].
    pub records_unwinding: bool,
}

/// What has happened in a run so far.
#[derive(Clone, Copy)]
pub struct RunSummary {
    pub steps: u64,
    /// Whether it reached a basic block that no earlier run of the [`Program`] reached.
    pub has_new_coverage: bool,
    /// Whether undef tracking may have marked more bits of some result as undef than really are.
    pub is_undef_widened: bool,
    /// Whether the environment saw a pointer that was captured in violation of `captures`.
    pub has_captured_pointer: bool,
    /// Whether `captures` applied to a pointer without an allocation, such as null, which cannot be tracked.
    pub has_untracked_pointer: bool,
    /// Whether attribute checks were disabled from the start or have exhausted their budget.
    pub checks_disabled: bool,
}

/// A nondeterministic choice: a point where LangRef allows several results. The answer 0 selects what real hardware
/// does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// One of this number of results.
    OneOf(u64),
    /// One of two results, where a compiler may be more precise than the interpreter, such as the last bit of a
    /// sine.
    Estimate,
    /// The bits of a frozen value that are in this mask.
    Bits(u64),
    /// One of this number of successors of a branch on a frozen value whose bits were kept undef.
    Path(u64),
    /// The bound that `llvm.objectsize` returns. 1 selects the exact size, and any greater number itself if it is a
    /// valid bound.
    SizeBound,
    /// How many preceding calls of the same function, which had no effect, a pass has removed. The answer is less
    /// than this number.
    RemovedCalls(u64),
    /// Whether an allocation of this size fails.
    AllocationFailure(u64),
    /// A floating-point operation has run, with or without a fast-math flag that allows rewriting it. 1 moves an
    /// inexact result by one ULP, 2 negates the result, and any greater number replaces it.
    Rounding { has_flag: bool, is_exact: bool },
    /// A floating-point comparison has run. 1 inverts its result.
    Comparison { has_flag: bool },
}

/// The alias metadata of one memory access.
#[derive(Default, PartialEq)]
pub struct AliasMetadata {
    pub is_write: bool,
    /// The access type of the `!tbaa` tag, followed by its ancestors.
    pub types: Vec<MetadataRef>,
    /// The base type and the offset of the `!tbaa` tag.
    pub field: Option<(MetadataRef, Const)>,
    pub scopes: Vec<MetadataRef>,
    pub noalias_scopes: Vec<MetadataRef>,
    pub is_invariant: bool,
}

/// Everything outside the running program. The default methods describe a program that runs alone.
pub trait Environment {
    /// Returns whether there is code outside the module, which calls it, is called by it and has memory of its own.
    fn is_open(&self) -> bool {
        false
    }

    /// Returns whether the run starts at `main`.
    fn is_whole_program(&self) -> bool {
        true
    }

    /// Writes `text` to `stream`, the address of a `FILE`. Only an open environment receives non-standard streams.
    fn write_output(&mut self, stream: u64, text: &[u8]) -> Exec<io::Result<()>>;

    /// Reads one byte of standard input, or returns `None` at its end. It is not called on an open environment.
    fn read_input(&mut self) -> Option<u8> {
        None
    }

    /// Returns the size of the foreign object `tag`, or `None` if the tag is not in use.
    fn get_object_size(&self, _tag: Tag) -> Option<u64> {
        None
    }

    /// Returns the object at address 0, for a function with `null_pointer_is_valid`.
    fn get_object_at_null(&mut self) -> Option<Reg> {
        None
    }

    /// Returns the contents that have been generated so far for the allocation `tag`.
    fn get_generated_contents(&self, _tag: Tag) -> Option<&[Word]> {
        None
    }

    /// Generates the bytes of a range of at most 8 that have no value yet. Returns the value, or `None` if all had
    /// one.
    fn generate_contents(
        &mut self,
        _: &mut Memory,
        _: Tag,
        _offset: u64,
        _: &Leaf,
        _: AccessKind,
    ) -> Option<Reg> {
        None
    }

    /// Returns whether the contents of a variable are generated although it has an initialiser.
    fn overrides_initializer(&mut self, _tag: Tag, _symbol: &Symbol) -> bool {
        false
    }

    fn choose(&mut self, _choice: Choice) -> u64 {
        0
    }

    /// Returns whether the generated allocation `tag` extends over `offsets`.
    fn is_in_extent(&mut self, _tag: Tag, _offsets: Range<u64>) -> bool {
        true
    }

    fn record_alias_metadata(&mut self, _: Tag, _: &Allocation, _offsets: Range<u64>, _: &Rc<AliasMetadata>) {
    }

    fn record_volatile_access(&mut self, _pointer: Reg) {}

    fn record_volatile_copy(&mut self) {}

    /// Returns the trace of events, or `None` if none is being recorded.
    fn trace_mut(&mut self) -> Option<&mut Vec<String>> {
        None
    }
}

impl Environment for Io<'_> {
    fn write_output(&mut self, stream: u64, text: &[u8]) -> Exec<io::Result<()>> {
        Ok(match stream == STDERR {
            true => self.stdout.flush().and(self.stderr.write_all(text)),
            false => self.stdout.write_all(text),
        })
    }

    fn read_input(&mut self) -> Option<u8> {
        let mut byte = [0];
        self.stdout.flush().and(self.stdin.read_exact(&mut byte)).ok().map(|()| byte[0])
    }
}

impl<E> Machine<'_, '_, E> {
    pub fn environment(&self) -> &E {
        &self.environment
    }

    pub fn environment_mut(&mut self) -> &mut E {
        &mut self.environment
    }

    pub fn borrow_environment_and_memory(&mut self) -> (&mut E, &Memory) {
        (&mut self.environment, &self.memory)
    }

    /// Ends the run. The memory can be reused by the next one.
    pub fn into_parts(self) -> (Memory, E) {
        (self.memory, self.environment)
    }
}

impl<'m> Machine<'_, 'm> {
    pub fn program(&self) -> &Program<'m> {
        self.program
    }

    pub fn program_mut(&mut self) -> &mut Program<'m> {
        self.program
    }

    pub fn image(&self) -> &Image {
        &self.image
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    pub fn get_allocation(&self, tag: Tag) -> &Allocation {
        &self.memory.allocations[tag as usize]
    }

    pub fn get_summary(&self) -> RunSummary {
        RunSummary {
            steps: self.steps,
            has_new_coverage: self.has_new_coverage,
            is_undef_widened: self.undef_tracker.is_widened,
            has_captured_pointer: self.checker.has_captured_pointer.get(),
            has_untracked_pointer: self.checker.has_untracked_pointer,
            checks_disabled: self.checker.is_disabled,
        }
    }

    /// Returns the bytecode of the innermost frame.
    pub fn get_current_code(&self) -> &Rc<Code> {
        &self.get_current_frame().code
    }

    /// The index of the current operation in the innermost frame.
    pub fn pc(&self) -> u32 {
        self.pc
    }

    /// Returns the function and the program counter of each frame, the innermost first.
    pub fn iter_program_counters(&self) -> impl Iterator<Item = (Sym, u32)> {
        let frames = self.frames.iter().rev().enumerate();
        frames.map(|(depth, frame)| (frame.code.name, if depth == 0 { self.pc } else { frame.pc }))
    }

    /// Returns the registers of all frames, except the constants of the innermost.
    pub fn get_live_registers(&self) -> &[Reg] {
        let frame = self.get_current_frame();
        &self.regs[..frame.base + frame.code.first_constant as usize]
    }

    /// Runs one more basic block after the step limit has stopped the machine. Returns false if it cannot resume,
    /// or stops for another reason.
    pub fn step_basic_block(&mut self) -> bool {
        self.max_steps = self.steps;
        self.is_paused && matches!(self.resume(), Stop::Limit(Limit::Steps))
    }

    /// Makes the innermost frame's allocas inaccessible for a `tail` call, except those made since `keep_from`.
    pub fn hide_caller_allocas(&mut self, keep_from: StackMark) {
        self.memory.set_alloca_states(
            self.get_current_frame().stack.allocas,
            Liveness::Live,
            Liveness::Hidden,
        );
        self.memory.set_alloca_states(keep_from.allocas, Liveness::Hidden, Liveness::Live);
    }

    /// Throws `object` from the current call. `ty` is the tag of its type descriptor, or 0 for an unknown type.
    pub fn throw(&mut self, object: Reg, ty: Tag) -> Exec<()> {
        self.unwinding.exceptions.insert(object.tag, Exception { ty, ..Exception::default() });
        self.raise_exception(object)
    }

    /// Returns the tag of the type descriptor of the exception `object`, or 0 if that is unknown.
    pub fn get_exception_type(&self, object: Reg) -> Tag {
        self.unwinding.exceptions.get(&object.tag).map_or(0, |exception| exception.ty)
    }

    /// Returns where the frame with the serial number `frame` was unwound, and a description of the cause.
    /// It needs [`MachineOptions::records_unwinding`].
    pub fn get_unwind_location(&self, frame: u64) -> Option<(Location, &'static str)> {
        self.unwinding.unwound.as_ref()?.get(&frame).copied()
    }

    /// Returns the buffer of each recorded call of `setjmp`, oldest first, and whether its frame is still live.
    pub fn iter_jump_buffers(&self) -> impl Iterator<Item = (Reg, bool)> {
        self.unwinding.targets.iter().map(|target| (target.buffer, target.is_live(&self.frames)))
    }
}

impl Memory {
    /// All allocations, indexed by tag.
    pub fn allocations(&self) -> &[Allocation] {
        &self.allocations
    }

    /// The globals and foreign objects that this run has accessed.
    pub fn touched(&self) -> &[Tag] {
        &self.touched
    }

    /// The globals and foreign objects that this run has written, each with its original contents.
    pub fn written(&self) -> &[(Tag, Vec<Word>)] {
        &self.written
    }

    /// The current height of the stack.
    pub fn stack(&self) -> StackMark {
        self.stack
    }

    /// The maximum size of the stack, in bytes.
    pub fn peak_stack(&self) -> u64 {
        self.peak_stack
    }

    /// The maximum number of bytes counted against the memory limit.
    pub fn peak_used(&self) -> u64 {
        self.peak_used
    }

    /// Returns the contents of the allocation `tag` and, if this run has written it, its original contents.
    pub fn get_contents_mut(&mut self, tag: Tag) -> (&mut Vec<Word>, Option<&mut Vec<Word>>) {
        let original = self.written.iter_mut().find(|(written, _)| *written == tag).map(|(_, words)| words);
        (&mut self.allocations[tag as usize].words, original)
    }
}
