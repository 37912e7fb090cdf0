//! Compares the initial states of two `wat` modules.

use rewright_interp::wasm::memory::Memory;
use rewright_interp::wasm::store::Store;
use rewright_ir::wat::Space;

use crate::{Difference, DifferenceKind};

const PAGE_BYTES: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct InitialStateChanges {
    /// A difference that the host can observe immediately.
    pub difference: Option<Difference>,
    /// Descriptions of the other changes, which are observable only through the code that uses them.
    pub notes: Vec<String>,
}

/// Returns the indices of the memories that the host can read and write.
pub(super) fn find_shared_memories(store: &Store) -> Vec<usize> {
    let exported = store.instances[0].exports.values().filter(|(space, _)| *space == Space::Memory);
    let mut memories: Vec<usize> = exported.map(|&(_, id)| id as usize).collect();
    let module = &store.instances[0].module;
    for name in rewright_ir::Module::symbol_names(module) {
        let is_imported = rewright_ir::Symbols::symbol(module, name)
            .is_some_and(|symbol| symbol.attrs.has(rewright_ir::sym!("import")));
        if let (Some((Space::Memory, index)), true) = (module.locate_symbol(name), is_imported) {
            memories.extend(store.instances[0].get_id(Space::Memory, index).map(|id| id as usize));
        }
    }
    memories.sort_unstable();
    memories.dedup();
    memories
}

fn get_bytes(memory: &Memory) -> &[u8] {
    memory.read(0, memory.page_count() * PAGE_BYTES).unwrap_or_default()
}

pub(super) fn compare_initial_states(stores @ [before, after]: [&Store; 2]) -> InitialStateChanges {
    let mut changes = InitialStateChanges::default();
    // A start function runs before the host can inspect the state.
    let has_no_start = stores.iter().all(|store| store.instances[0].start.is_none());
    let mut exports: Vec<_> = before.instances[0].exports.iter().collect();
    exports.sort_by_key(|&(name, _)| name);
    for (name, &(space, old)) in exports {
        let Some(&(_, new)) =
            after.instances[0].exports.get(name).filter(|(other_space, _)| *other_space == space)
        else {
            let kind = DifferenceKind::MissingExport { name: name.to_string() };
            changes.record_difference(kind, ["has it".into(), "does not".into()]);
            continue;
        };
        let sides = [(before, old as usize), (after, new as usize)];
        let kind = DifferenceKind::InitialState { export: name.to_string() };
        match space {
            Space::Memory if has_no_start => {
                let [old, new] = sides.map(|(store, id)| get_bytes(&store.memories[id]));
                if old != new
                    && let Some(address) = old.iter().zip(new).position(|(old, new)| old != new)
                {
                    changes.record_difference(
                        kind,
                        [old, new].map(|bytes| format!("has {} at address {address}", bytes[address])),
                    );
                }
            }
            Space::Global if has_no_start && before.global_symbols[old as usize].1.bits().is_some() => {
                changes.record_difference(
                    kind,
                    sides.map(|(store, id)| format!("has {} in it", store.state.globals[id])),
                );
            }
            Space::Func => {
                let [old, new] = sides.map(|(store, id)| store.functions[id].name);
                if old != new && !old.as_str().starts_with("func[") {
                    changes.notes.push(format!(
                        "the export `{name}` is another function in AFTER, and the two are not compared"
                    ));
                }
            }
            _ => {}
        }
    }
    let mut memories = before.memories.iter().zip(&after.memories);
    let has_other_data = memories.any(|(old, new)| get_bytes(old) != get_bytes(new))
        || !after.state.data.starts_with(&before.state.data);
    let elements = |store: &Store| -> Vec<_> {
        let name = |element: &u64| {
            store.functions.get(element.wrapping_sub(1) as usize).map(|function| function.name)
        };
        store
            .state
            .tables
            .iter()
            .take(before.state.tables.len())
            .flat_map(|table| &table.elements)
            .map(name)
            .collect()
    };
    let has_other_globals = before.global_symbols.iter().zip(&before.state.globals).any(|(symbol, value)| {
        after
            .global_symbols
            .iter()
            .zip(&after.state.globals)
            .any(|(other, new)| other == symbol && new != value)
    });
    let [old_start, new_start] =
        stores.map(|store| store.instances[0].start.map(|id| store.functions[id as usize].name));
    let parts = [
        ("the data", has_other_data),
        ("a table", elements(before) != elements(after)),
        ("the initial value of a global", has_other_globals),
        ("the start function", old_start != new_start),
    ];
    for (part, is_changed) in parts {
        if is_changed {
            changes
                .notes
                .push(format!("{part} has changed, which is checked only as far as the runs used it"));
        }
    }
    changes
}

impl InitialStateChanges {
    fn record_difference(&mut self, kind: DifferenceKind, [before, after]: [String; 2]) {
        if before != after && self.difference.is_none() {
            self.notes.push(kind.to_string());
            self.difference = Some(Difference::new(kind, before, after));
        }
    }
}
