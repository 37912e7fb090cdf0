//! Compares two `mir` files. Each function runs in isolation, in a [`Sandbox`].

use std::rc::Rc;

use rewright_interp::body::read_verified_function;
use rewright_interp::wasm::callees::CalleeEffects;
use rewright_interp::wasm::code::{Code, FunctionId, GlobalId, Op, TagId};
use rewright_interp::wasm::environment::{Completion, Exec, Stop};
use rewright_interp::wasm::from_mir::{Linker, is_64_bit, translate_function};
use rewright_interp::wasm::machine::Machine;
use rewright_interp::wasm::values::{format_symbol, format_value};
use rewright_ir::{Body, Effects, Function, Module, Sym, Type, sym};
use rustc_hash::FxHashMap;

use super::events::{Action, Thrown};
use super::initial_state::InitialStateChanges;
use super::pair::{EntryFunction, Programs, WasmPair};
use super::printer::ValueFormatter;
use super::sandbox::{STACK, Sandbox, SandboxConfig};
use super::stubs::{Stubs, Throwable};
use crate::choices::hash_key;
use crate::search::ProgramPair;
use crate::{CompareOptions, Error, Side};

/// Symbols are laid out at this spacing from `FIRST_SYMBOL_ADDRESS`, at addresses that depend only on their
/// names.
const SYMBOL_SPACING: u64 = 1 << 10;
const FIRST_SYMBOL_ADDRESS: u64 = 1 << 28;

struct MirPrograms<'a> {
    modules: [&'a dyn Module; 2],
    names: SymbolTable,
    /// Keyed by side and name.
    codes: FxHashMap<(usize, Sym), Translated>,
    machine: Machine,
}

struct Translated {
    code: Rc<Code>,
    /// If true, its EH pads do not yet contain the code that restores the stack pointer.
    needs_late_eh_prepare: bool,
}

/// One numbering for the functions, globals and tags of both files.
#[derive(Default)]
pub(super) struct SymbolTable {
    symbols: Vec<(Sym, [CalleeEffects; 2])>,
    ids: FxHashMap<Sym, u32>,
    by_address: FxHashMap<u64, u32>,
}

impl SymbolTable {
    pub fn get_name(&self, id: u32) -> Sym {
        self.symbols[id as usize].0
    }

    pub fn get_effects(&self, function: FunctionId, side: Side) -> CalleeEffects {
        self.symbols[function as usize].1[side as usize]
    }
}

pub(crate) fn create_pair<'a>(
    modules: [&'a dyn Module; 2],
    options: &CompareOptions,
) -> Result<impl ProgramPair + use<'a>, Error> {
    let machine = Machine::new(options.limits.memory);
    let programs =
        MirPrograms { modules, names: SymbolTable::default(), codes: FxHashMap::default(), machine };
    let is_changed = |name: &Sym| match modules.map(|module| module.symbol(*name)) {
        [Some(old), Some(new)] => old.value != new.value,
        _ => false,
    };
    let changed = modules[0].symbol_names().into_iter().filter(is_changed);
    let notes = changed
        .map(|name| format!("the initialiser of @{name} has changed, which no run can check"))
        .collect();
    WasmPair::new(programs, modules, InitialStateChanges { difference: None, notes }, options, |_, name| {
        Some(Sym::new(name.strip_prefix('@').unwrap_or(name)))
    })
}

struct SideLinker<'f, 'a> {
    files: &'f mut MirPrograms<'a>,
    side: Side,
}

impl MirPrograms<'_> {
    fn intern_symbol(&mut self, symbol: Sym) -> u32 {
        *self.names.ids.entry(symbol).or_insert_with(|| {
            self.names.symbols.push((symbol, self.modules.map(|module| CalleeEffects::of(module, symbol))));
            self.names.symbols.len() as u32 - 1
        })
    }

    /// Returns the type of every tag, whose payload is one pointer.
    fn get_tag_type(&self) -> Type {
        Type::function(&[if is_64_bit(self.modules[0]) { Type::I64 } else { Type::I32 }], &[], false)
    }

    /// Returns the tags that a stub may throw: that of C++ exceptions, and each that `before` catches.
    fn collect_throwable_tags(&mut self, before: &Code) -> Vec<Throwable> {
        let handlers = before.constructs.iter().flat_map(|construct| &construct.handlers);
        let caught = before.pads.iter().map(|pad| pad.tag).chain(handlers.map(|handler| handler.tag));
        let mut tags: Vec<Throwable> = Vec::new();
        for id in [self.intern_symbol(sym!("&__cpp_exception"))].into_iter().chain(caught.flatten()) {
            if tags.iter().all(|tag| tag.id != id) {
                tags.push(Throwable { id, name: self.names.get_name(id), ty: self.get_tag_type() });
            }
        }
        tags
    }
}

impl Linker for SideLinker<'_, '_> {
    fn get_address(&mut self, symbol: Sym) -> u64 {
        let address = FIRST_SYMBOL_ADDRESS + hash_key(symbol.as_str()) % (1 << 20) * SYMBOL_SPACING;
        let id = self.files.intern_symbol(symbol);
        self.files.names.by_address.entry(address).or_insert(id);
        address
    }

    fn get_function_id(&mut self, symbol: Sym) -> FunctionId {
        self.files.intern_symbol(symbol)
    }

    fn get_global_id(&mut self, symbol: Sym) -> GlobalId {
        self.files.intern_symbol(symbol)
    }

    fn get_tag_id(&mut self, symbol: Sym) -> TagId {
        self.files.intern_symbol(symbol)
    }

    fn may_throw(&self, callee: Sym) -> bool {
        let names = &self.files.names;
        names.ids.get(&callee).is_none_or(|&id| names.get_effects(id, self.side).may_throw)
    }
}

impl Programs for MirPrograms<'_> {
    fn get_code(&mut self, side: Side, body: Body) -> Exec<Rc<Code>> {
        if let Some(Translated { code, .. }) = self.codes.get(&(side as usize, body.name)) {
            return Ok(code.clone());
        }
        let module = self.modules[side as usize];
        let function = read_verified_function(module, body).map_err(Stop::Invalid)?;
        let code = Rc::new(translate_function(&function, body.span, &mut SideLinker { files: self, side }));
        self.codes.insert(
            (side as usize, body.name),
            Translated { code: code.clone(), needs_late_eh_prepare: needs_late_eh_prepare(&function) },
        );
        Ok(code)
    }

    fn run_entry(&mut self, side: Side, entry: &EntryFunction, stubs: &mut Stubs, steps: u64) -> u64 {
        let before = &entry.codes[0];
        let code = &entry.codes[side as usize];
        let tags = self.collect_throwable_tags(before);
        let stack_pointer = self.intern_symbol(sym!("&__stack_pointer"));
        let config = SandboxConfig {
            names: &self.names,
            side,
            tags,
            stack_pointer,
            checks_stack_pointer: before
                .ops
                .iter()
                .any(|op| matches!(*op, Op::GlobalGet(global) if global == stack_pointer)),
            pads_restore_stack: self.codes[&(side as usize, code.name)].needs_late_eh_prepare,
        };
        let arguments = stubs.generate_arguments(code.ty);
        let mut sandbox = Sandbox::new(config, stubs);
        self.machine.clear_exceptions();
        let action = match self.machine.run(&mut sandbox, code.clone(), &arguments, steps) {
            Completion::Returned(values) => Action::Return(code.ty, values),
            Completion::Threw(thrown) => {
                let tag = thrown.tag.map(|tag| (self.names.get_name(tag), self.get_tag_type()));
                Action::Throw(Thrown { tag, values: thrown.values, thrower: thrown.thrower })
            }
            Completion::Stopped(stop) => Action::Stop(stop),
        };
        sandbox.finish_run(action, self.machine.get_backtrace());
        self.machine.steps
    }
}

impl ValueFormatter for MirPrograms<'_> {
    fn format_symbol(&self, name: Sym) -> String {
        format_symbol(self.modules[0].context().dialect(), name)
    }

    fn format_value(&self, ty: Type, bits: u64) -> String {
        let offset = bits % SYMBOL_SPACING;
        match self
            .names
            .by_address
            .get(&(bits - offset))
            .map(|&id| self.format_symbol(self.names.get_name(id)))
        {
            _ if ty.bits().is_none() => format_value(ty, bits),
            Some(symbol) if offset == 0 => symbol,
            Some(symbol) => format!("{symbol} + {offset}"),
            None if bits == STACK.end => "sp".into(),
            None if STACK.contains(&bits) => format!("sp - {}", STACK.end - bits),
            None => format_value(if bits >> 32 == 0 { ty } else { Type::I64 }, bits),
        }
    }
}

/// Returns whether `function` shows that `wasm-late-eh-prepare` has not run yet.
fn needs_late_eh_prepare(function: &Function) -> bool {
    let is_pad = |block| function.blocks[block].attrs.has(sym!("landing-pad"));
    let lacks_catch = |block| !function.insts_of(block).any(|inst| function[inst].is(Effects::PAD));
    function.insts().any(|inst| [sym!("CATCHRET"), sym!("CLEANUPRET")].contains(&function[inst].opcode))
        || function.layout.iter().any(|&block| is_pad(block) && lacks_catch(block))
}
