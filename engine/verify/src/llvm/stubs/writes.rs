//! The memory writes of a stubbed call. They are chosen in BEFORE, and applied in both programs.

use rewright_interp::llvm::{AllocationKind, Leaf, Liveness, Reg, Tag, ValueClass, read_bytes, split_range};

use crate::choices::hash_key;
use crate::llvm::Run;
use crate::llvm::globals::Visibility;
use crate::llvm::inputs::ValueRequirements;

/// The maximum number of uninitialised bytes that a call initialises through one pointer.
const MAX_INITIALIZED_BYTES: u64 = 128;

#[derive(Clone, Copy)]
pub(crate) struct Write {
    /// An allocation of BEFORE.
    tag: Tag,
    offset: u64,
    size: u32,
    value: Reg,
}

impl Run<'_, '_> {
    /// Returns writes that initialise the undef bytes behind `arguments`, the pointers that the call may
    /// write through.
    pub(crate) fn initialize_undef_bytes(&mut self, call_key: u64, arguments: &[Reg]) -> Vec<Write> {
        let mut writes = Vec::new();
        for (index, &pointer) in (0u32..).zip(arguments) {
            if !self.may_write(pointer) {
                continue;
            }
            let (checker, memory) = self.0.borrow_environment_and_memory();
            let inputs = &mut checker.inputs;
            let tag = pointer.tag;
            let allocation = &memory.allocations()[pointer.tag as usize];
            let is_undef = |offset, size| read_bytes(&allocation.words, offset, size) == Reg::undef(size * 8);
            let start = pointer.bits - allocation.base;
            let length = (allocation.size - start).min(MAX_INITIALIZED_BYTES);
            for (offset, size) in split_range(start, length, inputs.image.pointer_bits / 8) {
                if is_undef(offset, size) {
                    let leaf = Leaf { offset: None, bits: size * 8, class: ValueClass::Unknown };
                    let value = inputs.generate_leaf(
                        hash_key((call_key, index, offset)),
                        &leaf,
                        &ValueRequirements::default(),
                        2,
                    );
                    writes.push(Write { tag, offset, size, value });
                } else {
                    let undef_offsets =
                        (offset..offset + u64::from(size)).filter(|&offset| is_undef(offset, 1));
                    writes.extend(undef_offsets.map(|offset| Write {
                        tag,
                        offset,
                        size: 1,
                        value: Reg::ZERO,
                    }));
                }
            }
        }
        writes
    }

    /// In one call out of three, returns a write that flips a bit behind one of `arguments` or, if
    /// `may_write_public`, anywhere in public memory.
    pub(crate) fn choose_bit_flip(
        &mut self,
        call_key: u64,
        arguments: &[Reg],
        may_write_public: bool,
    ) -> Option<Write> {
        let draw = self.checker_mut().inputs.choices.draw_bits(hash_key((call_key, "writes")));
        if draw % 3 != 1 {
            return None;
        }
        let mut candidates = arguments.to_vec();
        if may_write_public {
            let exclusive: Vec<Tag> = self.iter_noalias_allocations().collect();
            candidates
                .extend(self.iter_public_addresses().filter(|address| !exclusive.contains(&address.tag)));
        }
        candidates.retain(|&pointer| self.may_write(pointer));
        let pointer = candidates[((draw >> 8) as usize).checked_rem(candidates.len())?];
        let allocation = self.get_allocation(pointer.tag);
        let offset = pointer.bits - allocation.base;
        let byte = read_bytes(&allocation.words, offset, 1);
        // Corrupting a pointer would only cause undefined behaviour.
        let contains_pointer = read_bytes(&allocation.words, offset & !3, 4).tag != 0;
        let flip = Write { tag: pointer.tag, offset, size: 1, value: Reg::new(byte.bits ^ 1) };
        (!contains_pointer && byte.undef == 0).then_some(flip)
    }

    /// Returns the base addresses of the allocations that any call can reach, and the addresses of public
    /// generated integers.
    fn iter_public_addresses(&self) -> impl Iterator<Item = Reg> {
        let checker = self.0.environment();
        let is_public =
            |tag: &Tag| self.get_global(*tag).is_some_and(|global| global.visibility == Visibility::Public);
        let globals = self.memory().touched().iter().copied().filter(is_public);
        let tags = globals.chain(checker.cursor.escaped.iter().map(|allocation| allocation.tag));
        let integers = checker
            .inputs
            .integer_addresses
            .iter()
            .filter(|integer| checker.inputs.get_visibility(integer.tag) == Visibility::Public);
        tags.map(|tag| self.get_address(tag, 0)).chain(integers.copied())
    }

    fn may_write(&self, pointer: Reg) -> bool {
        let allocation = self.get_allocation(pointer.tag);
        allocation.state == Liveness::Live
            && !allocation.is_constant
            && allocation.kind != AllocationKind::Library
            && allocation.contains_range(pointer.bits.wrapping_sub(allocation.base), 1)
            && self.iter_jump_buffers().all(|(buffer, _)| buffer.tag != pointer.tag)
    }

    /// Returns the address of `write` in BEFORE.
    pub(crate) fn get_write_address(&self, write: Write) -> Reg {
        self.get_address(write.tag, write.offset)
    }

    /// Returns the current program's allocation that corresponds to `tag` in BEFORE.
    pub(crate) fn find_counterpart(&self, tag: Tag) -> Option<Tag> {
        let cursor = &self.0.environment().cursor;
        let is_shared = tag < self.image().foreign_tags().end;
        cursor
            .counterparts
            .get(&tag)
            .map(|allocation| allocation.tag)
            .or((is_shared || !cursor.is_after).then_some(tag))
    }

    pub(crate) fn apply_write(&mut self, write: Write) {
        if let Some(tag) = self.find_counterpart(write.tag)
            && self.materialize_object(tag).is_ok()
        {
            // If AFTER's allocation is too small for the write, AFTER cannot read those bytes either.
            let address = self.get_address(tag, write.offset);
            _ = self.without_checks(|machine| machine.store(address, write.size, 0, write.value));
        }
    }

    pub(crate) fn get_address(&self, tag: Tag, offset: u64) -> Reg {
        Reg::pointer(tag, self.get_allocation(tag).base + offset)
    }
}
