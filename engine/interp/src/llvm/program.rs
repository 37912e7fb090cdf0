//! A module prepared for execution. A function is parsed, verified and decoded when it is first called.

use std::rc::Rc;

use rewright_ir::llvm::{TypeTable, find_type_table};
use rewright_ir::{Attrs, Body, Diagnostic, Module, Span, Sym, SymbolKind};
use rustc_hash::FxHashMap;

use crate::llvm::bytecode::Code;
use crate::llvm::bytecode::decode::decode_function;
use crate::llvm::machine::stop::{Exec, Stop, stop};
use crate::llvm::memory::image::Image;
use crate::llvm::runtime::{self, NativeFunction};
use crate::llvm::shape::Shapes;
use crate::llvm::value::Tag;

use crate::body::{MAIN_NAMES, read_verified_function};

pub struct Program<'m> {
    pub module: &'m dyn Module,
    pub image: Rc<Image>,
    pub shapes: Shapes<'m>,
    pub triple: String,
    /// Whether the module specifies a triple or a data layout.
    pub has_target: bool,
    /// Whether it runs in an open environment, in which all attributes and metadata are enforced.
    pub is_open: bool,
    pub bodies: FxHashMap<Sym, Body>,
    /// Expanded attributes that replace those of a declaration.
    pub attribute_overrides: FxHashMap<Sym, Attrs>,
    /// The cached call targets, indexed by tag.
    targets: Vec<Option<CallTarget>>,
}

/// What a call of a global executes.
#[derive(Clone)]
pub enum CallTarget {
    Code(Rc<Code>),
    NativeFunction(NativeFunction),
    /// A function that has no body and no model.
    External,
    NotAFunction,
}

/// Returns the type table of `module`, or a usage error if the interpreter does not support its target.
pub fn get_type_table(module: &dyn Module) -> Result<&TypeTable, String> {
    match find_type_table(&**module.context()) {
        Some(types) if !types.is_big_endian() => Ok(types),
        _ => Err("only LLVM IR for a little-endian target can be run".into()),
    }
}

impl<'m> Program<'m> {
    pub fn new(module: &'m dyn Module, types: &'m TypeTable, image: Rc<Image>, is_open: bool) -> Program<'m> {
        Program {
            module,
            is_open,
            has_target: ["triple", "datalayout"]
                .iter()
                .any(|name| module.context().get_property(name).is_some_and(|text| !text.is_empty())),
            shapes: Shapes::new(types),
            triple: module.context().get_property("triple").unwrap_or_else(|| "x86_64".into()),
            bodies: module.bodies().iter().map(|body| (body.name, *body)).collect(),
            attribute_overrides: FxHashMap::default(),
            targets: vec![None; image.globals.len()],
            image,
        }
    }

    /// Returns the name of C's `main`, if the module defines it.
    pub fn find_main(&self) -> Option<Sym> {
        MAIN_NAMES.into_iter().map(Sym::new).find(|name| self.bodies.contains_key(name))
    }

    #[inline]
    pub fn get_call_target(&mut self, tag: Tag) -> Exec<CallTarget> {
        match self.targets.get(tag as usize) {
            Some(Some(target)) => Ok(target.clone()),
            Some(None) => {
                let target = self.load_call_target(self.image.globals[tag as usize].name)?;
                Ok(self.targets[tag as usize].insert(target).clone())
            }
            None if self.image.foreign_tags().contains(&tag) => Ok(CallTarget::External),
            None => Ok(CallTarget::NotAFunction),
        }
    }

    /// Makes calls of the function `tag` stop the machine, even if it has a body or a model.
    pub fn mark_external(&mut self, tag: Tag) {
        self.targets[tag as usize] = Some(CallTarget::External);
    }

    fn load_call_target(&mut self, name: Sym) -> Exec<CallTarget> {
        if let Some(&body) = self.bodies.get(&name) {
            let function =
                read_verified_function(self.module, body).or_else(|error| stop(Stop::Invalid(error)))?;
            return Ok(CallTarget::Code(Rc::new(decode_function(self, &function, body.span.start))));
        }
        Ok(match self.module.symbol(name) {
            Some(symbol) if symbol.kind == SymbolKind::Other => return self.report_unreadable(name),
            Some(symbol) if symbol.kind == SymbolKind::Function => {
                runtime::find_native_function(name.as_str(), self.expand_attributes(symbol.attrs))
                    .map_or(CallTarget::External, CallTarget::NativeFunction)
            }
            _ => CallTarget::NotAFunction,
        })
    }

    /// Stops with the error for the symbol `name`, whose header cannot be parsed.
    pub fn report_unreadable<T>(&self, name: Sym) -> Exec<T> {
        let fallback = || Diagnostic::error(Span::default(), format!("`@{name}` cannot be read"));
        stop(Stop::Invalid(self.module.check_items().into_iter().next().unwrap_or_else(fallback)))
    }

    pub fn expand_attributes(&self, attrs: Attrs) -> Attrs {
        self.module.context().expand_aliases(attrs)
    }

    /// Returns the expanded attributes of the symbol `name`.
    pub fn get_attributes(&self, name: Sym) -> Attrs {
        if let Some(&attrs) = self.attribute_overrides.get(&name) {
            return attrs;
        }
        self.module.symbol(name).map_or(Attrs::EMPTY, |symbol| self.expand_attributes(symbol.attrs))
    }
}
