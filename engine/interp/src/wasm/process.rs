//! The host environment of a whole `mir` file, whose functions call each other and a small runtime.

use std::rc::Rc;

use rewright_ir::{Body, Sym, sym};
use rustc_hash::FxHashMap;

use super::code::{CallSite, Callee, Code, FunctionId, GlobalId, Pc, StorageId, StorageOp};
use super::console::Console;
use super::environment::{
    CallReply, Exception, Exec, HostEnvironment, MEMORY_OUT_OF_BOUNDS, Stop, trap, unsupported,
};
use super::from_mir::translate_function;
use super::image::Image;
use super::memory::PAGE;
use super::storage::execute_on_memory;
use crate::body::read_verified_function;

pub(super) struct Process<'a, 'io> {
    pub image: Image<'a>,
    console: Console<'io>,
    bodies: FxHashMap<Sym, Body>,
    codes: FxHashMap<FunctionId, Rc<Code>>,
    globals: FxHashMap<GlobalId, u64>,
    /// The C++ exceptions whose handlers are running, the innermost last.
    handled: Vec<u64>,
}

impl<'a, 'io> Process<'a, 'io> {
    pub fn new(mut image: Image<'a>, console: Console<'io>) -> Process<'a, 'io> {
        let bodies = image.module.bodies().iter().map(|body| (body.name, *body)).collect();
        let globals = [(image.get_id(sym!("&__stack_pointer")), image.memory.page_count() * PAGE)]
            .into_iter()
            .collect();
        Process { image, console, bodies, codes: FxHashMap::default(), globals, handled: Vec::new() }
    }

    /// Returns the bytecode of `function`, or `None` if it has no body.
    pub fn get_code(&mut self, function: FunctionId) -> Exec<Option<Rc<Code>>> {
        if let Some(code) = self.codes.get(&function) {
            return Ok(Some(code.clone()));
        }
        let Some(&body) = self.bodies.get(&self.image.symbols[function as usize]) else { return Ok(None) };
        let module = self.image.module;
        let source = read_verified_function(module, body).map_err(Stop::Invalid)?;
        let code = Rc::new(translate_function(&source, body.span, &mut self.image));
        self.image.initialize_pending()?;
        self.codes.insert(function, code.clone());
        Ok(Some(code))
    }

    fn call_runtime(&mut self, name: &str, site: &CallSite, arguments: &[u64]) -> Exec<CallReply> {
        let limit = self.image.limits.memory;
        let result = match (name, arguments) {
            ("malloc" | "_Znwm" | "_Znam" | "__cxa_allocate_exception", &[size]) => self.allocate(size)?,
            ("calloc", &[count, size]) => self.allocate(count.saturating_mul(size))?,
            ("free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" | "__cxa_free_exception", _) => 0,
            ("memcpy" | "memmove" | "memset", &[to, _, _]) => {
                let op = if name == "memset" {
                    StorageOp::MemoryFill(0)
                } else {
                    StorageOp::MemoryCopy { to: 0, from: 0 }
                };
                execute_on_memory(&mut self.image.memory, op, &mut arguments.to_vec(), limit).map(|_| to)?
            }
            ("strlen", &[text]) => self.read_string(text)?.len() as u64,
            ("putchar", &[byte]) => self.console.print(&[byte as u8]).map(|()| byte)?,
            ("puts", &[text]) => {
                self.console.print(&[self.read_string(text)?, b"\n"].concat()).map(|()| 0)?
            }
            ("exit", &[status]) => return Err(Box::new(Stop::Exit(status as i32))),
            ("abort" | "_ZSt9terminatev", _) => {
                return Err(Box::new(Stop::Abort(format!("`{name}` was called"))));
            }
            ("__cxa_throw", &[object, ..]) => return Ok(self.throw(object)),
            ("__cxa_rethrow", []) if let Some(&object) = self.handled.last() => return Ok(self.throw(object)),
            ("__cxa_begin_catch", &[object]) => {
                self.handled.push(object);
                object
            }
            ("__cxa_end_catch", []) => self.handled.pop().unwrap_or(0),
            ("_Unwind_CallPersonality", _) => {
                return Err(unsupported("a typed catch, whose tables Machine IR does not hold"));
            }
            _ => return self.console.log_call(name, site.ty, arguments),
        };
        Ok(CallReply::Return(site.ty.signature().1.iter().map(|_| result).collect()))
    }

    fn allocate(&mut self, size: u64) -> Exec<u64> {
        let address = self.image.reserve_memory(size, 1);
        self.image.initialize_pending().map(|()| address)
    }

    fn read_string(&self, address: u64) -> Exec<&[u8]> {
        let rest = self
            .image
            .memory
            .read(address, (self.image.memory.page_count() * PAGE).saturating_sub(address))?;
        rest.iter()
            .position(|&byte| byte == 0)
            .map(|length| &rest[..length])
            .ok_or_else(|| trap(MEMORY_OUT_OF_BOUNDS))
    }

    fn throw(&mut self, object: u64) -> CallReply {
        let tag = Some(self.image.get_id(sym!("&__cpp_exception")));
        CallReply::Throw(Exception { tag, values: [object].into_iter().collect(), thrower: None })
    }
}

impl HostEnvironment for Process<'_, '_> {
    fn call(&mut self, _: &Code, _: Pc, site: &CallSite, pointer: u64, arguments: &[u64]) -> Exec<CallReply> {
        let function = match site.callee {
            Callee::Direct(function) => function,
            _ if (1..=self.image.symbols.len() as u64).contains(&pointer) => pointer as FunctionId - 1,
            _ => return Err(trap("undefined element")),
        };
        match self.get_code(function)? {
            Some(code) => Ok(CallReply::Enter(code)),
            None => self.call_runtime(
                self.image.symbols[function as usize].as_str().trim_start_matches('&'),
                site,
                arguments,
            ),
        }
    }

    #[inline]
    fn load(&mut self, _: StorageId, address: u64, bytes: u8) -> Exec<u64> {
        self.image.memory.load(address, bytes)
    }

    #[inline]
    fn store(&mut self, _: StorageId, address: u64, bytes: u8, value: u64) -> Exec<()> {
        self.image.memory.store(address, bytes, value)
    }

    fn get_global(&mut self, global: GlobalId) -> u64 {
        self.globals.get(&global).copied().unwrap_or(0)
    }

    fn set_global(&mut self, global: GlobalId, value: u64) {
        self.globals.insert(global, value);
    }

    fn add_gc_roots(&self, roots: &mut Vec<u64>) {
        roots.extend(self.globals.values());
    }

    fn execute_storage_op(&mut self, op: StorageOp, stack: &mut Vec<u64>) -> Exec<u64> {
        if let StorageOp::MemoryGrow(_) = op {
            return Err(unsupported("`MEMORY_GROW`"));
        }
        execute_on_memory(&mut self.image.memory, op, stack, self.image.limits.memory)
    }
}
