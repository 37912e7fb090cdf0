//! Compares two WebAssembly modules. Each run starts from a new instance, and only imports are stubbed.

use std::rc::Rc;

use rewright_interp::wasm::code::{Code, FunctionId, Pc};
use rewright_interp::wasm::environment::{BranchEvent, CallReply, Completion, Exec, Stop};
use rewright_interp::wasm::host::Host;
use rewright_interp::wasm::instance::load_store;
use rewright_interp::wasm::machine::Machine;
use rewright_interp::wasm::store::{GlobalsAndTables, Store};
use rewright_interp::wasm::values::{format_symbol, format_value, get_wat_dialect};
use rewright_ir::wat::Space;
use rewright_ir::{Body, Module, Sym, Symbols, Type, sym};

use super::events::{Action, CalleeId, Cell, Snapshot, Thrown};
use super::initial_state;
use super::pair::{EntryFunction, Programs, WasmPair, convert_load_error};
use super::printer::ValueFormatter;
use super::stubs::{CallBehaviour, Stubs, Throwable};
use crate::choices::{hash_key, mix_bits};
use crate::search::ProgramPair;
use crate::{CompareOptions, Error, Side};

/// The host writes this many bytes at each argument, and at up to `MAX_WRITTEN_CONSTANTS` of a function's
/// constants.
const WRITTEN_BYTES: u64 = 64;
const MAX_WRITTEN_CONSTANTS: usize = 16;

struct WatPrograms {
    /// Each store with its initial state.
    stores: [(Store, GlobalsAndTables); 2],
    machine: Machine,
    /// The memories that the host can write to.
    shared_memories: Vec<usize>,
}

pub(crate) fn create_pair(
    modules: [&dyn Module; 2],
    options: &CompareOptions,
) -> Result<impl ProgramPair + use<>, Error> {
    let open = |side: Side| {
        let store = load_store(modules[side as usize], options.limits.memory)
            .map_err(|stop| convert_load_error(side, *stop))?;
        let state = store.state.clone();
        Ok::<_, Error>((store, state))
    };
    let stores = [open(Side::Before)?, open(Side::After)?];
    let shared = initial_state::find_shared_memories(&stores[0].0);
    let initial_changes = initial_state::compare_initial_states([&stores[0].0, &stores[1].0]);
    let programs =
        WatPrograms { stores, machine: Machine::new(options.limits.memory), shared_memories: shared };
    WasmPair::new(
        programs,
        modules,
        initial_changes,
        options,
        |WatPrograms { stores: [(store, _), _], .. }, name| {
            Some(store.functions[store.instances[0].find_function(name)? as usize].name)
        },
    )
}

impl WatPrograms {
    fn find_function(&self, side: Side, name: Sym) -> FunctionId {
        let instance = &self.stores[side as usize].0.instances[0];
        instance
            .module
            .locate_symbol(name)
            .and_then(|(space, index)| instance.get_id(space, index))
            .expect("it has a body")
    }
}

impl Programs for WatPrograms {
    fn get_code(&mut self, side: Side, body: Body) -> Exec<Rc<Code>> {
        let function = self.find_function(side, body.name);
        Ok(self.stores[side as usize].0.get_code(function)?.expect("it has a body"))
    }

    fn run_entry(&mut self, side: Side, entry: &EntryFunction, stubs: &mut Stubs, steps: u64) -> u64 {
        let code = &entry.codes[side as usize];
        let function = self.find_function(side, code.name);
        let mut host =
            StubHost::new(stubs, &self.shared_memories, &self.stores[0].0, &self.stores[side as usize]);
        let (store, initial) = &mut self.stores[side as usize];
        store.state.clone_from(initial);
        for memory in &mut store.memories {
            memory.restore_checkpoint();
        }
        host.pages = store.memories.iter().take(host.pages.len()).map(|memory| memory.page_count()).collect();

        let arguments = host.stubs.generate_arguments(code.ty);
        if !self.shared_memories.is_empty() && host.stubs.choices.draw_one_in(hash_key("written memory"), 2) {
            let addresses =
                arguments.iter().chain(entry.constants.iter().take(MAX_WRITTEN_CONSTANTS)).chain(&[0]);
            host.write_memory(store, hash_key("at the start"), addresses);
        }
        self.machine.clear_exceptions();
        let (end, backtrace) =
            store.start_and_invoke(&mut self.machine, &mut host, function, &arguments, steps);
        let action = match end {
            Completion::Returned(values) => Action::Return(code.ty, values),
            Completion::Threw(thrown) => Action::Throw(Thrown {
                tag: thrown.tag.map(|tag| store.tags[tag as usize]),
                values: thrown.values,
                thrower: thrown.thrower,
            }),
            Completion::Stopped(stop) => Action::Stop(stop),
        };
        let state = host.take_snapshot(store);
        host.stubs.record_termination(action, state, backtrace);
        self.machine.steps
    }
}

impl ValueFormatter for WatPrograms {
    fn format_symbol(&self, name: Sym) -> String {
        if self.stores[0].0.instances[0].module.locate_symbol(name).is_some() {
            format_symbol(get_wat_dialect(), name)
        } else {
            name.to_string()
        }
    }

    fn format_value(&self, ty: Type, bits: u64) -> String {
        format_value(ty, bits)
    }
}

/// The host of one run.
struct StubHost<'p, 'a> {
    stubs: &'p mut Stubs<'a>,
    shared_memories: &'p [usize],
    /// The tags that the embedder can throw: those that BEFORE imports or exports.
    tags: Vec<Throwable>,
    /// The globals that also exist in BEFORE. Those that only AFTER has are not compared.
    globals: Vec<Global>,
    /// The size of each memory and the elements of each table, at the last event.
    pages: Vec<u64>,
    tables: Vec<Vec<u64>>,
}

struct Global {
    id: usize,
    name: Sym,
    /// Its value at the last event.
    last_value: u64,
}

impl<'p, 'a> StubHost<'p, 'a> {
    fn new(
        stubs: &'p mut Stubs<'a>,
        shared: &'p [usize],
        before: &Store,
        (store, initial): &(Store, GlobalsAndTables),
    ) -> StubHost<'p, 'a> {
        let old = &before.instances[0].module;
        let instance = &store.instances[0];
        let id = |name: Sym, expected_space: Space| {
            instance
                .module
                .locate_symbol(name)
                .filter(|&(space, _)| space == expected_space)
                .and_then(|(space, index)| instance.get_id(space, index))
        };
        let is_shared = |name: Sym| {
            old.symbol(name).is_some_and(|tag| tag.attrs.has(sym!("import")) || tag.attrs.has(sym!("export")))
        };
        let throwable = |&(name, ty): &(Sym, Type)| {
            let id = id(name, Space::Tag).filter(|&id| store.tags[id as usize].1 == ty)?;
            is_shared(name).then_some(Throwable { id, name, ty })
        };
        let global = |&(name, _): &(Sym, Type)| {
            let id = id(name, Space::Global)? as usize;
            Some(Global { id, name, last_value: initial.globals[id] })
        };
        StubHost {
            stubs,
            shared_memories: shared,
            tags: before.tags.iter().filter_map(throwable).collect(),
            globals: before.global_symbols.iter().filter_map(global).collect(),
            pages: vec![0; before.memories.len()],
            tables: initial
                .tables
                .iter()
                .take(before.state.tables.len())
                .map(|table| table.elements.clone())
                .collect(),
        }
    }

    /// Simulates writes by the host at each of `addresses`. Only zero bytes are overwritten, to preserve data
    /// segments.
    fn write_memory<'n>(
        &mut self,
        store: &mut Store,
        seed_key: u64,
        addresses: impl Iterator<Item = &'n u64> + Clone,
    ) {
        let seed = self.stubs.choices.draw_bits(seed_key);
        if seed == 0 {
            return;
        }
        for &memory_index in self.shared_memories {
            let Some(memory) = store.memories.get_mut(memory_index) else { continue };
            for &start in addresses.clone() {
                let Ok(bytes) = memory.write(start, WRITTEN_BYTES) else { continue };
                for (address, byte) in (start..).zip(bytes).filter(|(_, byte)| **byte == 0) {
                    // Half of the words are small, as lengths and addresses are.
                    let is_small = mix_bits(seed ^ (address / 4)).is_multiple_of(2);
                    *byte = if is_small && address % 4 != 0 { 0 } else { mix_bits(!seed ^ address) as u8 };
                }
            }
            // The host's own writes are not changes that the program made.
            memory.take_changes().for_each(drop);
        }
    }

    fn take_snapshot(&mut self, store: &mut Store) -> Snapshot {
        let mut changes = Vec::new();
        for (memory_index, (memory, pages)) in store.memories.iter_mut().zip(&mut self.pages).enumerate() {
            changes.extend(
                memory
                    .take_changes()
                    .map(|(address, byte)| (Cell::Byte { memory: memory_index, address }, byte.into())),
            );
            if std::mem::replace(pages, memory.page_count()) != memory.page_count() {
                changes.push((Cell::Pages { memory: memory_index }, *pages));
            }
        }
        for Global { id, name, last_value: last } in &mut self.globals {
            if std::mem::replace(last, store.state.globals[*id]) != *last {
                changes.push((Cell::Global(name.as_str()), *last));
            }
        }
        for (table, (now, old)) in store.state.tables.iter().zip(&mut self.tables).enumerate() {
            if now.elements == *old {
                continue;
            }
            let changed =
                now.elements.iter().enumerate().filter(|&(index, element)| old.get(index) != Some(element));
            changes.extend(changed.map(|(index, &element)| (Cell::Element { table, index }, element)));
            old.clone_from(&now.elements);
        }
        changes.sort_unstable();
        Snapshot { changes, stack_pointer: None }
    }
}

impl Host for StubHost<'_, '_> {
    fn call(
        &mut self,
        store: &mut Store,
        import: Sym,
        ty: Type,
        arguments: &[u64],
        call_site: Option<(&Code, Pc)>,
    ) -> Exec<CallReply> {
        if let ("wasi_snapshot_preview1.proc_exit", &[status]) = (import.as_str(), arguments) {
            return Err(Box::new(Stop::Exit(status as i32)));
        }
        if let Some(reply) = self.stubs.get_ignored_reply(import, ty) {
            return Ok(reply);
        }
        let state = self.take_snapshot(store);
        if !self.shared_memories.is_empty() && self.stubs.choices.draw_one_in(hash_key("written memory"), 2) {
            self.write_memory(
                store,
                hash_key(("in a call", self.stubs.trace.events.len())),
                arguments.iter(),
            );
        }
        let may_throw = !import.as_str().starts_with("wasi_");
        let behaviour = CallBehaviour {
            callee: CalleeId::Named(import),
            ty,
            result_bits: None,
            may_return: true,
            may_throw,
            tags: &self.tags,
        };
        self.stubs.stub_call(behaviour, arguments, state, call_site)
    }

    fn on_basic_block(&mut self, code: &Code, block: u32) {
        self.stubs.mark_block_reached(code, block);
    }

    fn on_branch(&mut self, code: &Code, branch: BranchEvent) {
        self.stubs.record_branch(code, branch, None);
    }
}
