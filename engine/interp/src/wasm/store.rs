//! The state of WebAssembly instances.

use std::rc::Rc;

use rewright_ir::{Module, Sym, Type};

use super::code::{Code, FunctionId, TagId};
use super::environment::{Exec, Stop, TABLE_OUT_OF_BOUNDS, trap};
use super::from_wat;
use super::instance::Instance;
use super::linking::ExternalType;
use super::memory::Memory;
use super::storage::check_range;
use super::types::Types;
use super::values::{format_symbol, format_values, get_wat_dialect};
use crate::Limit;
use crate::body::read_verified_function;

#[derive(Default)]
pub struct Store {
    pub instances: Vec<Instance>,
    pub functions: Vec<Function>,
    pub tags: Vec<(Sym, Type)>,
    pub global_symbols: Vec<(Sym, Type)>,
    pub memories: Vec<Memory>,
    pub state: GlobalsAndTables,
    pub memory_limit: u64,
    pub(super) types: Types,
    /// Indexed by index space, and then by ID in the store.
    pub(super) external_types: [Vec<ExternalType>; 5],
}

/// The mutable state besides memories: globals, tables, and the segments that code may drop.
#[derive(Clone, Default)]
pub struct GlobalsAndTables {
    pub globals: Vec<u64>,
    pub tables: Vec<Table>,
    pub data: Vec<Rc<[u8]>>,
    pub elements: Vec<Rc<[u64]>>,
}

pub struct Function {
    pub name: Sym,
    pub ty: Type,
    pub body: Body,
}

pub enum Body {
    /// `code` is `None` until the function is first called.
    Defined { instance: usize, body: usize, code: Option<Rc<Code>> },
    /// An import, named `module.name`.
    Imported(Sym),
}

#[derive(Clone)]
pub struct Table {
    pub elements: Vec<u64>,
    pub max_size: u64,
    pub is_64_bit: bool,
}

impl Store {
    pub fn new(memory_limit: u64) -> Store {
        Store { memory_limit, ..Store::default() }
    }

    /// Returns the bytecode of `function`, or `None` for an import.
    pub fn get_code(&mut self, function: FunctionId) -> Exec<Option<Rc<Code>>> {
        let Body::Defined { instance, body, code } = &mut self.functions[function as usize].body else {
            return Ok(None);
        };
        if code.is_none() {
            let instance = &self.instances[*instance];
            let body = instance.module.bodies()[*body];
            let function = read_verified_function(&instance.module, body).map_err(Stop::Invalid)?;
            *code =
                Some(Rc::new(from_wat::translate_function(&function, body.span, instance, &mut self.types)));
        }
        Ok(code.clone())
    }

    pub fn format_exception(&self, tag: TagId, values: &[u64]) -> String {
        let (name, ty) = self.tags[tag as usize];
        format!("{}({})", format_symbol(get_wat_dialect(), name), format_values(ty.signature().0, values))
    }
}

impl Table {
    /// Appends `count` copies of `element`. Returns the old size, or -1 if that exceeds the maximum size.
    pub fn grow(&mut self, count: u64, element: u64, limit: u64) -> Exec<u64> {
        let old = self.elements.len() as u64;
        match old.checked_add(count).filter(|&new| new <= self.max_size) {
            None => return Ok(if self.is_64_bit { u64::MAX } else { u32::MAX.into() }),
            Some(new) if new > limit / 8 => return Err(Box::new(Stop::Limit(Limit::Memory))),
            Some(new) => self.elements.resize(new as usize, element),
        }
        Ok(old)
    }

    pub fn get_elements_mut(&mut self, start: u64, count: u64) -> Exec<&mut [u64]> {
        check_range(self.elements.len(), start, count)
            .map(|range| &mut self.elements[range])
            .ok_or_else(|| trap(TABLE_OUT_OF_BOUNDS))
    }
}
