//! Instantiates a WebAssembly module in a [`Store`].

use std::rc::Rc;

use rewright_ir::wat::{Space, WatModule};
use rewright_ir::{Diagnostic, Module, Severity, Sym, Symbols, Type};
use rustc_hash::FxHashMap;
use wasmparser::{ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, Operator, Payload, TypeRef};

use super::code::FunctionId;
use super::environment::{Exec, Stop, unsupported};
use super::linking::ExternalType;
use super::memory::{Memory, PAGE};
use super::store::{Body, Function, Store, Table};
use super::types::TypeId;

pub struct Instance {
    pub module: WatModule,
    /// For each index space, maps an index in the module to an ID in the store.
    ids: [Vec<u32>; 8],
    pub(super) types: Vec<TypeId>,
    pub exports: FxHashMap<String, (Space, u32)>,
    pub start: Option<FunctionId>,
}

/// Resolves an import by its module and name. If it returns `None`, a new zero-initialised item is created.
pub type Resolver<'a> = &'a dyn Fn(&Store, &str, &str) -> Exec<Option<(Space, u32)>>;

impl Instance {
    pub fn get_id(&self, space: Space, index: u32) -> Option<u32> {
        self.ids[space as usize].get(index as usize).copied()
    }

    /// Finds a function by its export name, or else by its identifier.
    pub fn find_function(&self, name: &str) -> Option<FunctionId> {
        let own = || {
            let (space, index) =
                self.module.locate_symbol(Sym::new(name.strip_prefix('$').unwrap_or(name)))?;
            Some((space, self.get_id(space, index)?))
        };
        self.exports
            .get(name)
            .copied()
            .or_else(own)
            .filter(|&(space, _)| space == Space::Func)
            .map(|(_, id)| id)
    }
}

/// Instantiates `module` and returns the instance's index. The start function is not run.
pub(super) fn instantiate(store: &mut Store, module: WatModule, resolve: Resolver) -> Exec<usize> {
    let outline = module.encode_skeleton().map_err(Stop::Invalid)?;
    store.instances.push(Instance {
        module,
        ids: Default::default(),
        types: Vec::new(),
        exports: FxHashMap::default(),
        start: None,
    });
    let mut linker = Linker { instance_index: store.instances.len() - 1, store };
    for payload in wasmparser::Parser::new(0).parse_all(&outline) {
        linker.load_section(payload?, resolve)?;
    }
    Ok(linker.instance_index)
}

struct Linker<'a> {
    store: &'a mut Store,
    instance_index: usize,
}

impl Linker<'_> {
    fn load_section(&mut self, payload: Payload, resolve: Resolver) -> Exec<()> {
        match payload {
            Payload::TypeSection(groups) => {
                for group in groups {
                    self.store
                        .types
                        .define_group(&group?, &mut self.store.instances[self.instance_index].types);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?, resolve)?;
                }
            }
            Payload::FunctionSection(functions) => {
                for (body, ty) in functions.into_iter().enumerate() {
                    self.add_function(
                        TypeRef::Func(ty?),
                        Body::Defined { instance: self.instance_index, body, code: None },
                    );
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    let table = table?;
                    let element = if let wasmparser::TableInit::Expr(value) = table.init {
                        self.evaluate_constant(&value)?
                    } else {
                        0
                    };
                    self.add_table(table.ty, element)?;
                }
            }
            Payload::MemorySection(memories) => {
                memories.into_iter().try_for_each(|memory| self.add_memory(memory?))?
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.add_tag(tag?);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    self.add_global(global.ty, self.evaluate_constant(&global.init_expr)?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    let space = match export.kind {
                        ExternalKind::Table => Space::Table,
                        ExternalKind::Memory => Space::Memory,
                        ExternalKind::Global => Space::Global,
                        ExternalKind::Tag => Space::Tag,
                        _ => Space::Func,
                    };
                    let id = self.get_id(space, export.index);
                    self.instance_mut().exports.insert(export.name.to_owned(), (space, id));
                }
            }
            Payload::StartSection { func, .. } => {
                self.instance_mut().start = Some(self.get_id(Space::Func, func))
            }
            Payload::ElementSection(segments) => {
                segments.into_iter().try_for_each(|segment| self.add_element_segment(segment?))?
            }
            Payload::DataSection(segments) => {
                segments.into_iter().try_for_each(|segment| self.add_data_segment(segment?))?
            }
            _ => {}
        }
        Ok(())
    }

    fn add_import(&mut self, import: wasmparser::Import, resolve: Resolver) -> Exec<()> {
        let Some((found, id)) = resolve(self.store, import.module, import.name)? else {
            match import.ty {
                TypeRef::Table(ty) => self.add_table(ty, 0)?,
                TypeRef::Memory(ty) => self.add_memory(ty)?,
                TypeRef::Global(ty) => self.add_global(ty, 0),
                TypeRef::Tag(ty) => self.add_tag(ty),
                ty => self.add_function(
                    ty,
                    Body::Imported(Sym::new(&format!("{}.{}", import.module, import.name))),
                ),
            }
            return Ok(());
        };
        if !self.store.matches_import(found, id, import.ty, &self.store.instances[self.instance_index].types)
        {
            return Err(make_link_error(format!(
                "incompatible import type for `{}.{}`",
                import.module, import.name
            )));
        }
        self.bind_id(found, id as usize);
        Ok(())
    }

    fn add_function(&mut self, declared: TypeRef, body: Body) {
        let (name, ty) = self.next_symbol(Space::Func);
        self.add_item(Space::Func, declared);
        self.store.functions.push(Function { name, ty, body });
    }

    fn add_global(&mut self, ty: wasmparser::GlobalType, value: u64) {
        self.store.global_symbols.push(self.next_symbol(Space::Global));
        self.add_item(Space::Global, TypeRef::Global(ty));
        self.store.state.globals.push(value);
    }

    fn add_tag(&mut self, ty: wasmparser::TagType) {
        self.store.tags.push(self.next_symbol(Space::Tag));
        self.add_item(Space::Tag, TypeRef::Tag(ty));
    }

    fn add_table(&mut self, ty: wasmparser::TableType, element: u64) -> Exec<()> {
        let mut table = Table {
            elements: Vec::new(),
            max_size: ty.maximum.unwrap_or(u32::MAX.into()),
            is_64_bit: ty.table64,
        };
        table.grow(ty.initial, element, self.store.memory_limit)?;
        self.add_item(Space::Table, TypeRef::Table(ty));
        self.store.state.tables.push(table);
        Ok(())
    }

    fn add_memory(&mut self, ty: wasmparser::MemoryType) -> Exec<()> {
        let taken: u64 = self.store.memories.iter().map(|memory| memory.page_count() * PAGE).sum();
        // The memories of one module share the limit. A script has many modules, which are never dropped.
        let limit = if self.instance_index == 0 {
            self.store.memory_limit.saturating_sub(taken)
        } else {
            self.store.memory_limit
        };
        self.store.memories.push(Memory::new(ty.initial, ty.maximum, ty.memory64, limit)?);
        self.add_item(Space::Memory, TypeRef::Memory(ty));
        Ok(())
    }

    fn add_element_segment(&mut self, segment: wasmparser::Element) -> Exec<()> {
        let items: Rc<[u64]> = match segment.items {
            ElementItems::Functions(indices) => indices
                .into_iter()
                .map(|index| Ok(u64::from(self.get_id(Space::Func, index?)) + 1))
                .collect::<Exec<_>>()?,
            ElementItems::Expressions(_, values) => {
                values.into_iter().map(|value| self.evaluate_constant(&value?)).collect::<Exec<_>>()?
            }
        };
        self.bind_id(Space::Elem, self.store.state.elements.len());
        self.store.state.elements.push(if let ElementKind::Passive = segment.kind {
            items.clone()
        } else {
            Rc::default()
        });
        if let ElementKind::Active { table_index, offset_expr } = segment.kind {
            let table = self.get_id(Space::Table, table_index.unwrap_or(0));
            let offset = self.evaluate_constant(&offset_expr)?;
            self.store.state.tables[table as usize]
                .get_elements_mut(offset, items.len() as u64)?
                .copy_from_slice(&items);
        }
        Ok(())
    }

    fn add_data_segment(&mut self, segment: wasmparser::Data) -> Exec<()> {
        self.bind_id(Space::Data, self.store.state.data.len());
        self.store.state.data.push(if let DataKind::Passive = segment.kind {
            segment.data.into()
        } else {
            Rc::default()
        });
        if let DataKind::Active { memory_index, offset_expr } = segment.kind {
            let memory = self.get_id(Space::Memory, memory_index);
            let offset = self.evaluate_constant(&offset_expr)?;
            self.store.memories[memory as usize]
                .write(offset, segment.data.len() as u64)?
                .copy_from_slice(segment.data);
        }
        Ok(())
    }

    fn evaluate_constant(&self, expression: &ConstExpr) -> Exec<u64> {
        let mut stack: Vec<u64> = Vec::new();
        for operator in expression.get_operators_reader() {
            let mut combine = |combine: fn(u64, u64) -> u64| {
                let right = stack.pop().unwrap_or(0);
                let left = stack.pop().unwrap_or(0);
                combine(left, right)
            };
            let narrow = u64::from(u32::MAX);
            let value = match operator? {
                Operator::I32Const { value } => value as u64 & narrow,
                Operator::I64Const { value } => value as u64,
                Operator::F32Const { value } => value.bits().into(),
                Operator::F64Const { value } => value.bits(),
                Operator::RefNull { .. } => 0,
                Operator::RefFunc { function_index } => {
                    u64::from(self.get_id(Space::Func, function_index)) + 1
                }
                Operator::GlobalGet { global_index } => {
                    self.store.state.globals[self.get_id(Space::Global, global_index) as usize]
                }
                Operator::I32Add => combine(u64::wrapping_add) & narrow,
                Operator::I32Sub => combine(u64::wrapping_sub) & narrow,
                Operator::I32Mul => combine(u64::wrapping_mul) & narrow,
                Operator::I64Add => combine(u64::wrapping_add),
                Operator::I64Sub => combine(u64::wrapping_sub),
                Operator::I64Mul => combine(u64::wrapping_mul),
                Operator::End => break,
                _ => return Err(unsupported("a vector or a garbage-collected value in an initialiser")),
            };
            stack.push(value);
        }
        Ok(stack.pop().unwrap_or(0))
    }

    /// Returns the name and type of the next function, global or tag in `space`.
    fn next_symbol(&self, space: Space) -> (Sym, Type) {
        let instance = &self.store.instances[self.instance_index];
        let name = instance.module.get_symbol_name(space, instance.ids[space as usize].len() as u32);
        let symbol =
            name.and_then(|name| instance.module.symbol(name)).expect("the outline has the module's items");
        (symbol.name, symbol.ty)
    }

    /// Binds the instance's next index in `space` to a new item of the store, of type `ty`.
    fn add_item(&mut self, space: Space, ty: TypeRef) {
        let ty = ExternalType::new(ty, &self.instance_mut().types);
        self.bind_id(space, self.store.external_types[space as usize].len());
        self.store.external_types[space as usize].push(ty);
    }

    fn bind_id(&mut self, space: Space, id: usize) {
        self.instance_mut().ids[space as usize].push(id as u32);
    }

    fn get_id(&self, space: Space, index: u32) -> u32 {
        self.store.instances[self.instance_index].get_id(space, index).expect("the outline is valid")
    }

    fn instance_mut(&mut self) -> &mut Instance {
        &mut self.store.instances[self.instance_index]
    }
}

pub(super) fn make_link_error(message: String) -> Box<Stop> {
    Box::new(Stop::Invalid(Diagnostic::new(Severity::Error, message)))
}

/// Returns a store that contains only an instance of `module`.
pub fn load_store(module: &dyn Module, memory_limit: u64) -> Exec<Store> {
    let mut store = Store::new(memory_limit);
    instantiate(&mut store, WatModule::parse(module.text().clone()).map_err(Stop::Invalid)?, &|_, _, _| {
        Ok(None)
    })?;
    Ok(store)
}

impl From<wasmparser::BinaryReaderError> for Box<Stop> {
    fn from(error: wasmparser::BinaryReaderError) -> Box<Stop> {
        unsupported(error.message())
    }
}
