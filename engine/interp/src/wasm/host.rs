//! The [`HostEnvironment`] that `wat` code runs in: a [`Store`], and a [`Host`] for its imports.

use rewright_ir::{Sym, Type};

use super::code::{CallSite, Callee, Code, FunctionId, GlobalId, Pc, StorageId, StorageOp};
use super::environment::{BranchEvent, CallReply, Completion, Exec, HostEnvironment, trap};
use super::machine::Machine;
use super::storage;
use super::store::{Body, Function, Store};
use crate::Location;

/// Implements the functions that no instance defines, and observes the run.
pub trait Host {
    /// Calls `import`. `call_site` is `None` if the import is itself the entry function.
    fn call(
        &mut self,
        store: &mut Store,
        import: Sym,
        ty: Type,
        arguments: &[u64],
        call_site: Option<(&Code, Pc)>,
    ) -> Exec<CallReply>;
    fn on_basic_block(&mut self, _code: &Code, _block: u32) {}
    fn on_branch(&mut self, _code: &Code, _turn: BranchEvent) {}
}

impl Store {
    /// Runs the start function of the first instance, and then [`Store::invoke`].
    pub fn start_and_invoke(
        &mut self,
        machine: &mut Machine,
        host: &mut impl Host,
        function: FunctionId,
        arguments: &[u64],
        steps: u64,
    ) -> (Completion, Vec<Location>) {
        if let Some(start) = self.instances[0].start {
            match self.invoke(machine, host, start, &[], steps) {
                (Completion::Returned(_), _) => {}
                ended => return ended,
            }
        }
        self.invoke(machine, host, function, arguments, steps)
    }

    /// Calls `function` with a limit of `steps`. Returns the termination and the backtrace, innermost first.
    pub fn invoke(
        &mut self,
        machine: &mut Machine,
        host: &mut impl Host,
        function: FunctionId,
        arguments: &[u64],
        steps: u64,
    ) -> (Completion, Vec<Location>) {
        let mut environment = StoreEnvironment { store: self, host };
        match environment.call_function(function, arguments, None) {
            Ok(CallReply::Enter(code)) => {
                (machine.run(&mut environment, code, arguments, steps), machine.get_backtrace())
            }
            Ok(CallReply::Return(values)) => (Completion::Returned(values), Vec::new()),
            Ok(CallReply::Throw(exception)) => (Completion::Threw(exception), Vec::new()),
            Err(stop) => (Completion::Stopped(*stop), Vec::new()),
        }
    }
}

struct StoreEnvironment<'a, H> {
    store: &'a mut Store,
    host: &'a mut H,
}

impl<H: Host> StoreEnvironment<'_, H> {
    fn call_function(
        &mut self,
        function: FunctionId,
        arguments: &[u64],
        call_site: Option<(&Code, Pc)>,
    ) -> Exec<CallReply> {
        match self.store.functions[function as usize] {
            Function { body: Body::Imported(import), ty, .. } => {
                self.host.call(self.store, import, ty, arguments, call_site)
            }
            _ => Ok(CallReply::Enter(self.store.get_code(function)?.expect("it is no import"))),
        }
    }
}

impl<H: Host> HostEnvironment for StoreEnvironment<'_, H> {
    fn call(
        &mut self,
        caller: &Code,
        pc: Pc,
        site: &CallSite,
        pointer: u64,
        arguments: &[u64],
    ) -> Exec<CallReply> {
        let function = match site.callee {
            Callee::Direct(function) => function,
            Callee::Pointer => {
                pointer.checked_sub(1).ok_or_else(|| trap("null function reference"))? as FunctionId
            }
            Callee::Table(table, _) => {
                let element = self.store.state.tables[table as usize]
                    .get_elements_mut(pointer, 1)
                    .map_err(|_| trap("undefined element"))?[0];
                element.checked_sub(1).ok_or_else(|| trap("uninitialized element"))? as FunctionId
            }
        };
        // A reference has the right type, unless a host has generated it.
        let arity = |ty: Type| (ty.signature().0.len(), ty.signature().1.len());
        let fits = match site.callee {
            Callee::Direct(_) => true,
            Callee::Table(_, expected) => self.store.has_type(function, expected),
            Callee::Pointer => {
                self.store.functions.get(function as usize).is_some_and(|own| arity(own.ty) == arity(site.ty))
            }
        };
        if !fits {
            return Err(trap("indirect call type mismatch"));
        }
        self.call_function(function, arguments, Some((caller, pc)))
    }

    #[inline]
    fn load(&mut self, memory: StorageId, address: u64, bytes: u8) -> Exec<u64> {
        self.store.memories[memory as usize].load(address, bytes)
    }

    #[inline]
    fn store(&mut self, memory: StorageId, address: u64, bytes: u8, value: u64) -> Exec<()> {
        self.store.memories[memory as usize].store(address, bytes, value)
    }

    fn get_global(&mut self, global: GlobalId) -> u64 {
        self.store.state.globals[global as usize]
    }

    fn set_global(&mut self, global: GlobalId, value: u64) {
        self.store.state.globals[global as usize] = value;
    }

    fn add_gc_roots(&self, roots: &mut Vec<u64>) {
        let state = &self.store.state;
        roots.extend(state.globals.iter().chain(state.tables.iter().flat_map(|table| &table.elements)));
    }

    fn execute_storage_op(&mut self, op: StorageOp, stack: &mut Vec<u64>) -> Exec<u64> {
        storage::execute_on_store(self.store, op, stack)
    }

    #[inline]
    fn on_basic_block(&mut self, code: &Code, block: u32) {
        self.host.on_basic_block(code, block);
    }

    #[inline]
    fn on_branch(&mut self, code: &Code, call_site: BranchEvent) {
        self.host.on_branch(code, call_site);
    }
}
