//! The environment in which one `mir` function runs in isolation.
//!
//! Every callee is stubbed. Every address is valid, and unwritten memory is generated on demand. A callee
//! that may write can clobber all memory except the stack, so that memory is generated again after the call.
//! A callee that throws abandons its frame, and the catch must restore the stack pointer.

use std::ops::Range;

use rewright_interp::Location;
use rewright_interp::wasm::callees::CalleeEffects;
use rewright_interp::wasm::code::{CallSite, Callee, Code, GlobalId, Pc, StorageId, StorageOp};
use rewright_interp::wasm::environment::{BranchEvent, CallReply, Exec, HostEnvironment};
use rewright_interp::wasm::storage::pop_operands;
use rewright_ir::{Type, sym};
use rustc_hash::FxHashMap;

use super::compare_mir::SymbolTable;
use super::events::{Action, CalleeId, Cell, Read, Snapshot};
use super::stubs::{CallBehaviour, Stubs, Throwable};
use crate::Side;
use crate::choices::hash_key;

/// The stack pointer starts at `STACK.end`.
pub(super) const STACK: Range<u64> = 0x7000_0000..0x7080_0000;
/// A fill or copy of more bytes than this is stubbed like a call.
const MAX_INLINE_COPY_BYTES: u64 = 256;

pub(super) struct SandboxConfig<'a> {
    pub names: &'a SymbolTable,
    pub side: Side,
    pub tags: Vec<Throwable>,
    pub stack_pointer: GlobalId,
    /// A function that never reads the stack pointer cannot be expected to restore it.
    pub checks_stack_pointer: bool,
    /// Before `wasm-late-eh-prepare`, entering an EH pad implicitly restores the stack pointer.
    pub pads_restore_stack: bool,
}

pub(super) struct Sandbox<'s, 'a> {
    config: SandboxConfig<'s>,
    stubs: &'s mut Stubs<'a>,
    /// The aligned words that have been read or written, on the stack and elsewhere.
    stack_words: FxHashMap<u64, u32>,
    shared_words: FxHashMap<u64, u32>,
    /// For each word written since the last event, its value at that event.
    written: FxHashMap<u64, u32>,
    /// The number of calls so far that could have written to memory.
    epoch: u32,
    /// Each global's value at the last event, and its current value.
    globals: FxHashMap<GlobalId, (u64, u64)>,
    stack_pointer: u64,
    is_stack_pointer_unspecified: bool,
}

impl<'s, 'a> Sandbox<'s, 'a> {
    pub fn new(config: SandboxConfig<'s>, stubs: &'s mut Stubs<'a>) -> Sandbox<'s, 'a> {
        Sandbox {
            config,
            stubs,
            stack_words: FxHashMap::default(),
            shared_words: FxHashMap::default(),
            written: FxHashMap::default(),
            epoch: 0,
            globals: FxHashMap::default(),
            stack_pointer: STACK.end,
            is_stack_pointer_unspecified: false,
        }
    }

    /// Records the final event. The contents of the function's own frame are not observable.
    pub fn finish_run(mut self, action: Action, backtrace: Vec<Location>) {
        self.written.retain(|address, _| !STACK.contains(address));
        let mut state = self.take_snapshot();
        if !matches!(action, Action::Return(..)) {
            state.stack_pointer = None;
        }
        self.stubs.record_termination(action, state, backtrace);
    }

    fn take_snapshot(&mut self) -> Snapshot {
        let mut changes = Vec::new();
        for (address, old) in self.written.drain() {
            let words = if STACK.contains(&address) { &self.stack_words } else { &self.shared_words };
            let new = words[&address];
            let bytes = (0..4)
                .zip(old.to_le_bytes().into_iter().zip(new.to_le_bytes()))
                .filter(|(_, (old, new))| old != new);
            changes.extend(
                bytes.map(|(offset, (_, new))| {
                    (Cell::Byte { memory: 0, address: address + offset }, new.into())
                }),
            );
        }
        for (&global, (old, new)) in self.globals.iter_mut().filter(|(_, (old, new))| old != new) {
            changes.push((Cell::Global(self.config.names.get_name(global).as_str()), *new));
            *old = *new;
        }
        changes.sort_unstable();
        let is_observable = self.config.checks_stack_pointer && !self.is_stack_pointer_unspecified;
        Snapshot { changes, stack_pointer: is_observable.then_some(self.stack_pointer) }
    }

    /// Returns the word at `address`, and generates it on first use. `is_read` is whether the program sees
    /// that value.
    fn get_word(&mut self, address: u64, is_read: bool) -> &mut u32 {
        let is_shared = !STACK.contains(&address);
        let words = if is_shared { &mut self.shared_words } else { &mut self.stack_words };
        words.entry(address).or_insert_with(|| {
            let key = hash_key(("word", address, if is_shared { self.epoch } else { 0 }));
            let value = if is_read {
                self.stubs.generate_input(key, Type::I32)
            } else {
                self.stubs.generate_value(key, Type::I32)
            };
            if value != 0 && is_read {
                self.stubs.trace.reads.push(Read {
                    event_index: self.stubs.trace.events.len(),
                    address,
                    value,
                });
            }
            value as u32
        })
    }

    fn stub_call(
        &mut self,
        callee: CalleeId,
        effects: CalleeEffects,
        ty: Type,
        arguments: &[u64],
        call_site: Option<(&Code, Pc)>,
    ) -> Exec<CallReply> {
        if let CalleeId::Named(name) = callee
            && let Some(reply) = self.stubs.get_ignored_reply(name, ty)
        {
            return Ok(reply);
        }
        let state = self.take_snapshot();
        if effects.may_write {
            self.shared_words.clear();
            self.epoch += 1;
        }
        let CalleeEffects { may_return, may_throw, result_bits, .. } = effects;
        let reply = self.stubs.stub_call(
            CallBehaviour { callee, ty, result_bits, may_return, may_throw, tags: &self.config.tags },
            arguments,
            state,
            call_site,
        )?;
        self.is_stack_pointer_unspecified |= matches!(reply, CallReply::Throw(_));
        Ok(reply)
    }
}

impl HostEnvironment for Sandbox<'_, '_> {
    fn call(
        &mut self,
        caller: &Code,
        pc: Pc,
        site: &CallSite,
        pointer: u64,
        arguments: &[u64],
    ) -> Exec<CallReply> {
        let (callee, effects) = match site.callee {
            Callee::Direct(function) => {
                let SandboxConfig { names, side, .. } = self.config;
                (CalleeId::Named(names.get_name(function)), names.get_effects(function, side))
            }
            _ => (CalleeId::Address(pointer), CalleeEffects::UNKNOWN),
        };
        self.stub_call(callee, effects, site.ty, arguments, Some((caller, pc)))
    }

    fn load(&mut self, _: StorageId, address: u64, bytes: u8) -> Exec<u64> {
        if bytes == 4 && address.is_multiple_of(4) {
            return Ok((*self.get_word(address, true)).into());
        }
        let addresses = (0..bytes.into()).rev().map(|offset| address.wrapping_add(offset));
        Ok(addresses.fold(0, |value, byte_address| {
            value << 8
                | u64::from(self.get_word(byte_address & !3, true).to_le_bytes()[byte_address as usize & 3])
        }))
    }

    fn store(&mut self, _: StorageId, address: u64, bytes: u8, value: u64) -> Exec<()> {
        for (offset, byte) in (0..bytes.into()).zip(value.to_le_bytes()) {
            let byte_address = address.wrapping_add(offset);
            let word = self.get_word(byte_address & !3, false);
            let old = *word;
            let shift = 8 * (byte_address & 3);
            *word = old & !(0xff << shift) | u32::from(byte) << shift;
            self.written.entry(byte_address & !3).or_insert(old);
        }
        Ok(())
    }

    fn get_global(&mut self, global: GlobalId) -> u64 {
        if global == self.config.stack_pointer {
            return self.stack_pointer;
        }
        let name = self.config.names.get_name(global).as_str();
        self.globals
            .entry(global)
            .or_insert_with(|| [self.stubs.generate_input(hash_key(("global", name)), Type::I32); 2].into())
            .1
    }

    fn set_global(&mut self, global: GlobalId, value: u64) {
        if global == self.config.stack_pointer {
            self.stack_pointer = value;
            self.is_stack_pointer_unspecified = false;
        } else {
            let old = self.get_global(global);
            self.globals.entry(global).or_insert((old, old)).1 = value;
        }
    }

    fn add_gc_roots(&self, roots: &mut Vec<u64>) {
        roots.extend(self.globals.values().map(|&(_, now)| now));
    }

    fn execute_storage_op(&mut self, op: StorageOp, stack: &mut Vec<u64>) -> Exec<u64> {
        let effects = CalleeEffects { may_throw: false, ..CalleeEffects::UNKNOWN };
        let (name, arguments, results): (_, Vec<u64>, &[Type]) = match op {
            StorageOp::MemorySize(_) => (sym!("&memory.size"), Vec::new(), &[Type::I32]),
            StorageOp::MemoryGrow(_) => (sym!("&memory.grow"), pop_operands::<1>(stack).into(), &[Type::I32]),
            _ => match (pop_operands(stack), matches!(op, StorageOp::MemoryFill(_))) {
                ([to, source, count @ ..=MAX_INLINE_COPY_BYTES], is_fill) => {
                    let byte = |offset| {
                        if is_fill { Ok(source) } else { self.load(0, source.wrapping_add(offset), 1) }
                    };
                    let bytes = (0..count).map(byte).collect::<Exec<Vec<u64>>>()?;
                    for (offset, byte) in (0..).zip(bytes) {
                        self.store(0, to.wrapping_add(offset), 1, byte)?;
                    }
                    return Ok(count);
                }
                (arguments, true) => (sym!("&memory.fill"), arguments.into(), &[]),
                (arguments, false) => (sym!("&memory.copy"), arguments.into(), &[]),
            },
        };
        let ty = Type::function(&vec![Type::I32; arguments.len()], results, false);
        if let CallReply::Return(values) =
            self.stub_call(CalleeId::Named(name), effects, ty, &arguments, None)?
        {
            stack.extend(values);
        }
        Ok(0)
    }

    fn on_basic_block(&mut self, code: &Code, block: u32) {
        self.stubs.mark_block_reached(code, block);
    }

    fn on_branch(&mut self, code: &Code, branch: BranchEvent) {
        self.stubs.record_branch(code, branch, None);
    }

    fn on_landing_pad(&mut self, _: &Code) {
        self.is_stack_pointer_unspecified &= !self.config.pads_restore_stack;
    }
}
