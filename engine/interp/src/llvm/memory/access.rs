//! Loads and stores, with their bounds, lifetime, alignment and attribute checks.

use rewright_base::words::format_count;
use rewright_ir::llvm::semantics::{Access, Attribute};
use rewright_ir::{Layout, Symbol, SymbolKind};
use smallvec::SmallVec;

use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, UbKind, stop, undefined, unsupported};
use crate::llvm::memory::allocation::{self, Allocation, AllocationKind, Liveness, Word};
use crate::llvm::memory::image::{self, FOREIGN_LAYOUT};
use crate::llvm::runtime;
use crate::llvm::shape::{Leaf, ValueClass};
use crate::llvm::value::{Reg, Tag};

/// No object is below this address, so an access there is reported as a null dereference.
const NULL_PAGE: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    Read(ValueClass),
    Write,
}

impl Machine<'_, '_> {
    /// Loads `size` bytes, from 1 to 8. `align` is a base-2 logarithm.
    #[inline(always)]
    pub fn load(&mut self, pointer: Reg, size: u32, align: u8, class: ValueClass) -> Exec<Reg> {
        match self.check_access_bounds(pointer, size.into(), align, AccessKind::Read(class)) {
            Ok((tag, offset)) => {
                Ok(allocation::read_bytes(&self.memory.allocations[tag as usize].words, offset, size))
            }
            Err(_) if self.reads_poison(pointer, size, align) => Ok(Reg::POISON.truncate(size * 8)),
            Err(stop) => Err(stop),
        }
    }

    /// Returns whether this is a load from an alloca outside its lifetime in an open environment. LangRef defines
    /// the result as poison, so that passes may speculate the load. A program that runs alone reports a use after
    /// scope.
    #[cold]
    fn reads_poison(&self, pointer: Reg, size: u32, align: u8) -> bool {
        let allocation = &self.memory.allocations[self.resolve_pointer(pointer).tag as usize];
        let offset = pointer.bits.wrapping_sub(allocation.base);
        self.environment.is_open()
            && pointer.undef == 0
            && allocation.state == Liveness::OutOfScope
            && allocation.contains_range(offset, size.into())
            && allocation.is_aligned(offset, align)
    }

    #[inline(always)]
    pub fn store(&mut self, pointer: Reg, size: u32, align: u8, value: Reg) -> Exec<()> {
        let (tag, offset) = self.check_access_bounds(pointer, size.into(), align, AccessKind::Write)?;
        allocation::write_bytes(&mut self.memory.allocations[tag as usize].words, offset, size, value);
        Ok(())
    }

    pub(crate) fn load_pointer(&mut self, pointer: Reg) -> Exec<Reg> {
        self.load(pointer, self.pointer_size(), 0, ValueClass::Pointer)
    }

    pub(crate) fn store_pointer(&mut self, pointer: Reg, value: Reg) -> Exec<()> {
        self.store(pointer, self.pointer_size(), 0, value)
    }

    /// Copies `length` bytes as `memmove` does.
    pub fn copy_bytes(&mut self, to: Reg, from: Reg, length: u64) -> Exec<()> {
        if length == 0 {
            return Ok(());
        }
        let (source, start) =
            self.check_access_bounds(from, length, 0, AccessKind::Read(ValueClass::Unknown))?;
        let (target, target_start) = self.check_access_bounds(to, length, 0, AccessKind::Write)?;
        self.charge_steps(length / 64)?;
        let words = &self.memory.allocations[source as usize].words;
        let pieces = allocation::split_range(start, length, self.pointer_size());
        let values: SmallVec<[_; 8]> =
            pieces.map(|(at, size)| (at, size, allocation::read_bytes(words, at, size))).collect();
        let words = &mut self.memory.allocations[target as usize].words;
        for (at, size, value) in values {
            allocation::write_bytes(words, at - start + target_start, size, value);
        }
        Ok(())
    }

    pub fn fill_bytes(&mut self, pointer: Reg, byte: Reg, length: u64) -> Exec<()> {
        if length == 0 {
            return Ok(());
        }
        let (tag, start) = self.check_access_bounds(pointer, length, 0, AccessKind::Write)?;
        self.charge_steps(length / 64)?;
        let spread = |byte: u64| (byte & 0xFF) * 0x0101_0101_0101_0101;
        let value = Reg { bits: spread(byte.bits), undef: spread(byte.undef), tag: 0 };
        for (at, size) in allocation::split_range(start, length, 8) {
            allocation::write_bytes(&mut self.memory.allocations[tag as usize].words, at, size, value);
        }
        Ok(())
    }

    /// Checks an access of `size` bytes at `pointer`, and returns its allocation and offset.
    #[inline(always)]
    pub(crate) fn check_access_bounds(
        &mut self,
        pointer: Reg,
        size: u64,
        align: u8,
        access: AccessKind,
    ) -> Exec<(Tag, u64)> {
        let allocation = &self.memory.allocations[pointer.tag as usize];
        let offset = pointer.bits.wrapping_sub(allocation.base);
        let is_fast =
            if access == AccessKind::Write { allocation.has_fast_writes } else { allocation.has_fast_reads };
        if is_fast
            && !self.checker.checks_all_accesses
            && pointer.undef == 0
            && allocation.contains_range(offset, size)
            && allocation.is_aligned(offset, align)
        {
            return Ok((pointer.tag, offset));
        }
        self.check_access_slow(pointer, size, align, access)
    }

    #[inline(never)]
    fn check_access_slow(
        &mut self,
        pointer: Reg,
        size: u64,
        align: u8,
        access: AccessKind,
    ) -> Exec<(Tag, u64)> {
        let describe_access = || {
            format!(
                "{} of {}",
                if access == AccessKind::Write { "write" } else { "read" },
                format_count(size, "byte")
            )
        };
        if pointer.undef != 0 {
            return undefined(
                UbKind::InvalidAccess,
                format!("{} through {}", describe_access(), pointer.describe_undef()),
            );
        }
        let tag = self.resolve_pointer(pointer).tag;
        match (tag, pointer.bits) {
            (0, 0..NULL_PAGE) if self.frames.last().is_some_and(|frame| frame.code.null_is_valid) => {
                return match self.environment.get_object_at_null() {
                    Some(object) => {
                        self.check_access_slow(object.add_offset(pointer.bits), size, align, access)
                    }
                    None => unsupported("an access to address 0, where that is valid"),
                };
            }
            (0, 0..NULL_PAGE) => {
                return undefined(
                    UbKind::InvalidAccess,
                    format!("{} through a null pointer", describe_access()),
                );
            }
            (0, address) => {
                return undefined(
                    UbKind::InvalidAccess,
                    format!("{} at address {address:#x}, where there is no object", describe_access()),
                );
            }
            _ => self.materialize_object(tag)?,
        }
        let allocation = &self.memory.allocations[tag as usize];
        let offset = pointer.bits.wrapping_sub(allocation.base);
        let fits = allocation.contains_range(offset, size);
        let is_reached = fits
            && (allocation.kind != AllocationKind::Generated
                || self.environment.is_in_extent(tag, offset..offset + size));
        let is_aligned = allocation.is_aligned(offset, align)
            || allocation.is_exposed && pointer.bits.trailing_zeros() >= align.into();
        let name = || self.describe_allocation(tag);
        let message = match allocation.state {
            Liveness::Released if allocation.kind == AllocationKind::Stack => {
                format!("use after return: {} in {}", describe_access(), name())
            }
            Liveness::Released => format!("use after free: {} in {}", describe_access(), name()),
            Liveness::OutOfScope => {
                format!("use after scope: {} in {} outside its lifetime", describe_access(), name())
            }
            Liveness::Hidden => {
                format!("a `tail` call reaches its caller's frame: {} in {}", describe_access(), name())
            }
            _ if fits && !is_reached => {
                let position = self.format_pointer(Reg { tag, ..pointer });
                format!(
                    "out of bounds: {} at {position}, outside the extent that the object is known to have",
                    describe_access()
                )
            }
            _ if !fits => {
                format!("out of bounds: {} at offset {} of {}", describe_access(), offset as i64, name())
            }
            _ if !is_aligned => {
                let required = 1u64 << align;
                let guaranteed = 1u64 << offset.trailing_zeros().min(allocation.align_log2.into());
                format!(
                    "misaligned: {} claims alignment {required}, but offset {offset} of {} guarantees only {guaranteed}",
                    describe_access(),
                    name()
                )
            }
            _ if access == AccessKind::Write && allocation.is_constant => {
                format!("{} in {}, which is constant", describe_access(), name())
            }
            _ => {
                let access_flags = if access == AccessKind::Write { Access::WRITE } else { Access::READ };
                let through = if pointer.tag == 0 { tag } else { pointer.tag };
                let is_checked = through != tag || self.checker.checks_all_accesses;
                let Some(violated) =
                    is_checked.then(|| self.check_access(through, offset, size, access_flags)).flatten()
                else {
                    self.prepare_access(tag, offset, size, access)?;
                    return Ok((tag, offset));
                };
                format!(
                    "attribute violation: {} at {} violates {violated}",
                    describe_access(),
                    self.format_pointer(Reg { tag, ..pointer })
                )
            }
        };
        self.fail_with_allocation(UbKind::InvalidAccess, tag, message)
    }

    fn prepare_access(&mut self, tag: Tag, offset: u64, size: u64, access: AccessKind) -> Exec<()> {
        if self.memory.allocations[tag as usize].kind == AllocationKind::Generated {
            self.generate_contents(tag, offset, size, access)?;
        }
        if access == AccessKind::Write {
            self.record_write(tag);
        }
        Ok(())
    }

    /// Asks the environment to generate those of the `size` bytes at `offset` that have no value yet.
    fn generate_contents(&mut self, tag: Tag, offset: u64, size: u64, access: AccessKind) -> Exec<()> {
        if !self.environment.is_open() {
            return unsupported(format!(
                "the contents of `{}`, which is defined elsewhere",
                self.image.format_name(tag)
            ));
        }
        let class = if let AccessKind::Read(class) = access { class } else { ValueClass::Integer };
        let pieces: SmallVec<[(u64, u32); 4]> = match size <= 8 && class != ValueClass::Unknown {
            true => [(offset, size as u32)].into_iter().collect(),
            false => allocation::split_range(offset, size, self.pointer_size()).collect(),
        };
        for (at, size) in pieces {
            let leaf = Leaf { offset: None, bits: size * 8, class };
            let generated = self.environment.generate_contents(&mut self.memory, tag, at, &leaf, access);
            if let Some(value) = generated.filter(|&value| access != AccessKind::Write && value != Reg::ZERO)
            {
                let address = Reg::pointer(tag, self.memory.allocations[tag as usize].base + at);
                self.record_trace(|m| {
                    format!("{} holds {}", m.format_pointer(address), m.format_leaf(&leaf, value))
                });
            }
        }
        Ok(())
    }

    /// Saves the contents of the global or foreign object `tag` before its first write.
    fn record_write(&mut self, tag: Tag) {
        let allocation = &mut self.memory.allocations[tag as usize];
        if !allocation.has_fast_writes && self.memory.written.iter().all(|(written, _)| *written != tag) {
            allocation.has_fast_writes = allocation.kind == AllocationKind::Variable;
            self.memory
                .written
                .push((tag, if self.environment.is_open() { allocation.words.clone() } else { Vec::new() }));
        }
    }

    /// Stops with undefined behaviour, with notes on where the allocation `tag` was made and freed.
    pub(crate) fn fail_with_allocation<T>(&self, kind: UbKind, tag: Tag, message: String) -> Exec<T> {
        let allocation = &self.memory.allocations[tag as usize];
        let locations =
            [(allocation.allocation_site, "allocated here"), (allocation.release_site, "freed here")];
        stop(Stop::Undefined(
            kind,
            message,
            locations.into_iter().filter_map(|(address, note)| Some((address?, note.into()))).collect(),
        ))
    }

    pub fn describe_allocation(&self, tag: Tag) -> String {
        let allocation = &self.memory.allocations[tag as usize];
        let bytes = format_count(allocation.size, "byte");
        match allocation.kind {
            AllocationKind::Stack => format!("a stack slot of {bytes}"),
            AllocationKind::Heap(_) => format!("a heap block of {bytes}"),
            AllocationKind::Library => format!("a block of {bytes} that the runtime owns"),
            _ => self.image.format_name(tag),
        }
    }

    /// Returns `pointer` with the tag of its underlying object. An untagged pointer is resolved by its address.
    pub fn resolve_pointer(&self, pointer: Reg) -> Reg {
        if pointer.tag != 0 || pointer.undef != 0 || pointer.bits < NULL_PAGE {
            return Reg { tag: self.get_underlying_tag(pointer.tag), ..pointer };
        }
        let exists = |&tag: &Tag| {
            tag < self.image.foreign_tags().start || self.environment.get_object_size(tag).is_some()
        };
        let tag = self
            .memory
            .find_by_address(pointer.bits)
            .or_else(|| Some(self.image.find_preceding_object(pointer.bits)).filter(exists));
        Reg { tag: tag.unwrap_or(0), ..pointer }
    }

    /// Creates the initial contents of the global or foreign object `tag`, unless it already has them.
    pub fn materialize_object(&mut self, tag: Tag) -> Exec<()> {
        if tag == 0 || self.memory.allocations[tag as usize].state != Liveness::Untouched {
            return Ok(());
        }
        let symbol =
            self.image.globals.get(tag as usize).and_then(|global| self.program.module.symbol(global.name));
        let Layout { size, align } = symbol.as_ref().map_or(
            Layout {
                size: self.environment.get_object_size(tag).unwrap_or(FOREIGN_LAYOUT.size),
                ..FOREIGN_LAYOUT
            },
            |symbol| image::get_global_layout(symbol, self.program.shapes.types),
        );
        self.memory.charge_bytes(size)?;
        self.charge_steps(size / 256)?;
        let mut words = vec![Word::default(); size.div_ceil(8) as usize];
        let kind = match &symbol {
            None => AllocationKind::Generated,
            Some(symbol) => self.initialize_global(tag, symbol, &mut words)?,
        };
        if let Some(generated) = self.environment.get_generated_contents(tag) {
            for (word, generated) in words.iter_mut().zip(generated) {
                *word = *generated;
            }
        }
        let base = self.image.get_base_address(tag);
        let align = align.trailing_zeros() as u8;
        let reads_freely = kind != AllocationKind::Generated;
        let is_constant = symbol.is_some_and(|symbol| symbol.attrs.has(Attribute::Constant));
        self.memory.allocations[tag as usize] = Allocation {
            base,
            size,
            align_log2: align,
            kind,
            state: Liveness::Live,
            has_fast_reads: reads_freely,
            is_constant,
            words,
            ..Allocation::default()
        };
        self.memory.touched.push(tag);
        Ok(())
    }

    /// Writes the initialiser of `symbol` into the zeroed `words`, and returns the kind of its allocation.
    fn initialize_global(&mut self, tag: Tag, symbol: &Symbol, words: &mut [Word]) -> Exec<AllocationKind> {
        match (symbol.kind, symbol.value) {
            (SymbolKind::Other, _) => self.program.report_unreadable(symbol.name),
            (SymbolKind::Variable, Some(_)) if self.environment.overrides_initializer(tag, symbol) => {
                Ok(AllocationKind::Generated)
            }
            (SymbolKind::Variable, Some(value)) => {
                self.program
                    .write_constant(words, 0, value, self.environment.is_open())
                    .or_else(unsupported)?;
                Ok(AllocationKind::Variable)
            }
            (SymbolKind::Variable, None) => {
                let Some(value) = runtime::get_variable_value(symbol.name.as_str()) else {
                    return Ok(AllocationKind::Generated);
                };
                words[0].bits = value;
                Ok(AllocationKind::Variable)
            }
            _ => Ok(AllocationKind::Function),
        }
    }
}
