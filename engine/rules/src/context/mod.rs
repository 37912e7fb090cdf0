//! The evaluation context: the module snapshot as built-ins see it. Every read of the current function goes through
//! here, so that it is recorded as a dependency.

pub(crate) mod bodies;
mod dependencies;
pub(crate) mod epoch_map;
mod format;
pub(crate) mod heap;
mod matcher;
mod module_edit;
mod objects;
mod ordering;
pub(crate) mod stacks;
mod uses;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use rewright_ir::{
    Attrs, Block, Components, Const, Context, Function, Inst, InstData, Sym, Symbol, SymbolKind, Symbols,
    Type, Value,
};
use rustc_hash::FxHashMap;

use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::host::PassContext;
use crate::program::Scan;
use crate::types::Ty;
use crate::value::{MAX_LIST_LENGTH, Tag, Val, ValKind};
use bodies::Bodies;
pub use bodies::IndexedFunction;
pub(crate) use dependencies::{Dependency, DependencyTracker, Dependent, MatchAttempt};
pub(crate) use epoch_map::EpochMap;
use heap::Heap;
pub use module_edit::{ModuleEdit, PendingModuleEdit};
pub(crate) use objects::Fresh;
pub use objects::{Key, Objects};
pub(crate) use uses::Uses;

pub struct EvalContext<'a> {
    pub pass: PassContext<'a>,
    /// The current function. It is empty in a module rule and while summaries are evaluated.
    pub current_function: Sym,
    /// Whether a commit has changed the current function since it was parsed.
    pub(crate) is_changed: bool,
    /// The time spent waiting for the host to parse bodies, if timing is enabled.
    pub(crate) parse_time: std::time::Duration,
    pub heap: Heap,
    pub objects: Objects,
    pub(crate) bodies: Bodies,
    pub(crate) caches: BuiltinCaches,
    /// The objects of `new` that do not exist yet, by the index in their [`Val::fresh`].
    pub(crate) fresh_objects: Vec<Fresh>,
    pub(crate) fresh_symbols: FxHashMap<Sym, u32>,
    pub(crate) tracker: Option<DependencyTracker>,
    /// If present, each commit appends every instruction that it creates, changes, moves or erases, with the edit's
    /// site.
    pub edit_log: Option<Vec<(Inst, crate::program::Site)>>,
}

/// Caches for built-ins. `clear_module_caches` resets those that depend on a symbol.
#[derive(Default)]
pub(crate) struct BuiltinCaches {
    symbols: FxHashMap<Sym, Option<Arc<Symbol>>>,
    pub cross_function: CrossFunctionCaches,
    /// Maps (call-site attributes, callee) to the call's effective attributes.
    pub effective_call_attributes: FxHashMap<(Attrs, Sym), Attrs>,
    pub formatted_attributes: FxHashMap<Attrs, Sym>,
    pub reference_graph_sccs: Components<Sym>,
    pub call_graph_sccs: Components<Sym>,
    /// Maps (list kind, owner) to a long list. It refers to the heap, and is cleared with it.
    pub lists: FxHashMap<(&'static str, Val), Val>,
    /// The search table of `nearest_dominator` for each candidate list. It is also cleared with the heap.
    pub dominator_regions: FxHashMap<Val, Vec<(u64, Val)>>,
    /// A Bloom filter of the owners in `lists`, which saves the other values a hash lookup.
    pub list_owner_filter: [u64; 16],
}

/// Caches that are valid in all modules with an equal `Context`, and so are reused across functions.
#[derive(Default)]
pub(crate) struct CrossFunctionCaches {
    /// The dialect's name, and the context's fingerprint.
    identity: (&'static str, u128),
    expanded_attributes: FxHashMap<Attrs, Attrs>,
    /// Maps (call-site attributes, callee, callee attributes, first argument index) to the effective attributes.
    pub effective_call_attributes: FxHashMap<(Attrs, Sym, Attrs, u32), Attrs>,
    pub essential_attributes: FxHashMap<(Sym, Attrs), Sym>,
    /// Parsed declarations, by their text.
    pub declarations: FxHashMap<String, rewright_ir::Declaration>,
}

impl BuiltinCaches {
    pub fn switch_context(&mut self, context: &dyn Context) {
        let identity = (context.dialect().name(), context.fingerprint());
        if self.cross_function.identity != identity
            || self.cross_function.effective_call_attributes.len() > 1 << 13
        {
            self.cross_function = CrossFunctionCaches { identity, ..CrossFunctionCaches::default() };
        }
    }

    /// Clears the caches that depend on a symbol.
    pub fn clear_module_caches(&mut self) {
        epoch_map::recycle_map(&mut self.symbols);
        epoch_map::recycle_map(&mut self.effective_call_attributes);
        self.reference_graph_sccs = Components::default();
        self.call_graph_sccs = Components::default();
    }
}

/// The cap on `--max-facts`. The limit is checked only periodically, so this is well below `MAX_LIST_LENGTH`.
const MAX_FACTS: usize = 100_000_000;
const _: () = assert!(MAX_FACTS < MAX_LIST_LENGTH);

/// A list with more elements than this is cached.
const MAX_UNCACHED_LIST_LENGTH: usize = 12;

impl EvalContext<'_> {
    #[inline(always)]
    pub(crate) fn record_dependency(&mut self, owner: Sym, dependency: Dependency) {
        if let Some(tracker) = &mut self.tracker
            && owner == self.current_function
        {
            tracker.record_read(dependency);
        }
    }

    /// Returns the index of the body of `name`, loading it if necessary, or `None` for a declaration.
    #[inline(always)]
    pub(crate) fn load_body(&mut self, name: Sym) -> EvalResult<Option<usize>> {
        match self.bodies.find_index(name) {
            Some(index) => Ok(Some(index)),
            None => self.fetch_body(name),
        }
    }

    #[cold]
    fn fetch_body(&mut self, name: Sym) -> EvalResult<Option<usize>> {
        let started = self.pass.timed.then(std::time::Instant::now);
        let body = self.pass.host.get_body(name)?;
        self.parse_time += started.map(|started| started.elapsed()).unwrap_or_default();
        Ok(body.map(|body| self.bodies.add_function(IndexedFunction::new(body))))
    }

    #[inline(always)]
    pub(crate) fn get_body_index(&mut self, owner: Sym, dependency: Dependency) -> EvalResult<usize> {
        self.record_dependency(owner, dependency);
        self.bodies.get_recent(owner).map_or_else(|| self.get_body_index_slow(owner), Ok)
    }

    #[inline(never)]
    fn get_body_index_slow(&mut self, owner: Sym) -> EvalResult<usize> {
        self.load_body(owner)?.ok_or_else(|| RuleDiagnostic::error(format!("`{owner}` has no body")))
    }

    #[inline(always)]
    pub(crate) fn get_function(
        &mut self,
        owner: Sym,
        dependency: Dependency,
    ) -> EvalResult<&mut IndexedFunction> {
        let index = self.get_body_index(owner, dependency)?;
        Ok(&mut self.bodies.functions[index])
    }

    /// Returns the current body of the function `name`.
    pub fn get_body(&mut self, name: Sym) -> EvalResult<Arc<Function>> {
        Ok(self.get_function(name, Dependency::Everything)?.body.clone())
    }

    #[inline(always)]
    pub(crate) fn resolve_inst(&mut self, value: Val) -> EvalResult<(&mut IndexedFunction, Sym, Inst)> {
        let Some((owner, inst)) =
            value.as_inst().or_else(|| value.as_use().map(|(owner, user, _)| (owner, user)))
        else {
            return Err(self.make_uncommitted_error(value));
        };
        Ok((self.get_function(owner, Dependency::Inst(inst))?, owner, inst))
    }

    #[inline(always)]
    pub(crate) fn get_inst_data(&mut self, value: Val) -> EvalResult<&InstData> {
        let (function, _, inst) = self.resolve_inst(value)?;
        Ok(&function.body[inst])
    }

    /// Resolves an instruction and its block. Fails if the instruction was erased.
    #[inline]
    pub(crate) fn resolve_inst_and_block(
        &mut self,
        value: Val,
    ) -> EvalResult<(&mut IndexedFunction, Sym, Inst, Block)> {
        let (function, owner, inst) = self.resolve_inst(value)?;
        let block = function
            .body
            .block_of(inst)
            .ok_or_else(|| RuleDiagnostic::error("this instruction was erased by an earlier stage"))?;
        Ok((function, owner, inst, block))
    }

    /// Resolves a block, and records a dependency on the control-flow graph but not on the block's instructions.
    #[inline]
    pub(crate) fn resolve_block(&mut self, value: Val) -> EvalResult<(&mut IndexedFunction, Sym, Block)> {
        let Some((owner, block)) = value.as_block() else { return Err(self.make_uncommitted_error(value)) };
        Ok((self.get_function(owner, Dependency::Graph)?, owner, block))
    }

    /// Resolves a block, and records a dependency on its instruction list.
    #[inline]
    pub(crate) fn resolve_block_contents(
        &mut self,
        value: Val,
    ) -> EvalResult<(&mut IndexedFunction, Sym, Block)> {
        let Some((owner, block)) = value.as_block() else { return Err(self.make_uncommitted_error(value)) };
        Ok((self.get_function(owner, Dependency::Block(block))?, owner, block))
    }

    /// Returns the error for inspecting an object of `new` that has not been created yet.
    #[cold]
    pub(crate) fn make_uncommitted_error(&mut self, value: Val) -> Box<RuleDiagnostic> {
        RuleDiagnostic::error(format!(
            "{} does not exist until this stage is committed",
            self.format_value(value)
        ))
        .with_help("until then it can only be compared, and used in edits")
    }

    /// Returns the list that `fill` builds. A long list is cached under the key `(kind, of)`.
    #[inline]
    pub(crate) fn get_or_build_list(
        &mut self,
        kind: &'static str,
        of: Val,
        (owner, dependency): (Sym, Dependency),
        fill: impl FnOnce(&mut IndexedFunction, &mut Heap) -> Val,
    ) -> EvalResult<Val> {
        let index = self.get_body_index(owner, dependency)?;
        let bit = match (of.as_inst(), of.as_block()) {
            (Some((_, inst)), _) => inst.index() * 2,
            (_, Some((_, block))) => block.index() * 2 + 1,
            _ => 0,
        };
        let word = bit / 64 % self.caches.list_owner_filter.len();
        let mask = 1 << (bit % 64);
        if self.caches.list_owner_filter[word] & mask != 0
            && let Some(&list) = self.caches.lists.get(&(kind, of))
        {
            return Ok(list);
        }
        let list = fill(&mut self.bodies.functions[index], &mut self.heap);
        if self.heap.get_items(list).len() > MAX_UNCACHED_LIST_LENGTH {
            self.caches.lists.insert((kind, of), list);
            self.caches.list_owner_filter[word] |= mask;
        }
        Ok(list)
    }

    /// Returns the instructions of the current function that `scan` selects. The body is not parsed if its text
    /// rules out every match.
    pub fn scan_instructions(&mut self, scan: &Scan) -> EvalResult<Vec<Inst>> {
        if self.bodies.find_index(self.current_function).is_none()
            && let Some(text) = self.pass.host.get_body_text(self.current_function)
        {
            let dialect = self.pass.context.dialect();
            let has_opcode = || {
                scan.opcodes.is_empty()
                    || scan.opcodes.iter().any(|&opcode| dialect.may_contain(&text, opcode))
            };
            let has_callee = || {
                scan.callees.is_empty()
                    || (self.pass.host.list_body_references(self.current_function, self.pass.context))
                        .is_none_or(|referenced| referenced.iter().any(|name| scan.callees.contains(name)))
            };
            if !has_callee() || !has_opcode() {
                return Ok(Vec::new());
            }
        }
        Ok(self.get_function(self.current_function, Dependency::Everything)?.scan_instructions(scan))
    }

    pub(crate) fn get_symbol(&mut self, name: Sym) -> Option<&Symbol> {
        let cached = self.caches.symbols.entry(name).or_insert_with(|| self.pass.host.symbol(name));
        cached.as_deref().or_else(|| Some(&*self.objects.get_declaration(name)?.symbol))
    }

    /// Returns `attrs` together with all their aliases.
    #[inline]
    pub(crate) fn expand_attributes(&mut self, attrs: Attrs) -> Attrs {
        if attrs == Attrs::EMPTY {
            return attrs;
        }
        *self
            .caches
            .cross_function
            .expanded_attributes
            .entry(attrs)
            .or_insert_with(|| self.pass.context.expand_aliases(attrs))
    }

    #[inline]
    pub(crate) fn get_type(&mut self, value: Val) -> EvalResult<Type> {
        if value.as_inst().is_some() {
            return Ok(self.get_inst_data(value)?.ty);
        }
        match value.as_operand() {
            Some((Some(owner), operand)) => {
                Ok(self.get_function(owner, Dependency::Graph)?.body.type_of(operand))
            }
            Some((None, Value::Const(constant))) => Ok(constant.ty()),
            Some(_) => Ok(Type::METADATA),
            None => Err(self.make_uncommitted_error(value)),
        }
    }

    /// Returns whether `value` satisfies `is kind`.
    #[inline(always)]
    pub fn is_kind(&mut self, value: Val, kind: &Ty) -> bool {
        match kind {
            Ty::Inst if value.as_inst().is_some() => true,
            Ty::Block if value.as_block().is_some() => true,
            _ => self.is_other_kind(value, kind),
        }
    }

    #[inline(never)]
    fn is_other_kind(&mut self, value: Val, kind: &Ty) -> bool {
        match (value.kind(), kind) {
            (ValKind::Param(..), Ty::Param) | (ValKind::Local(..), Ty::Local) => true,
            (ValKind::Const(_), Ty::Constant)
            | (ValKind::Use(..), Ty::Use)
            | (ValKind::Type(_), Ty::Type)
            | (ValKind::Module, Ty::Module) => true,
            (ValKind::Bool(_), Ty::Bool)
            | (ValKind::Int(_) | ValKind::Big(_), Ty::Int)
            | (ValKind::Str(_), Ty::String)
            | (_, Ty::Any) => true,
            (ValKind::Const(constant), Ty::Global) => constant.as_global().is_some(),
            (ValKind::Const(constant), Ty::Function) => {
                constant.as_global().is_some_and(|name| self.is_function(name))
            }
            (ValKind::Record(Tag::COPIED, start), _) => self.is_kind(self.heap.get_cell(start), kind),
            (ValKind::Record(tag, ..), Ty::Point) => tag.is_point(),
            (ValKind::Fresh(_), _) => self.get_fresh_type(value).is_some_and(|ty| ty.is_subtype_of(kind)),
            (ValKind::Word(_), Ty::Metadata | Ty::Location) | (ValKind::Int(_), Ty::Location) => true,
            (_, Ty::Value) => !matches!(value.kind(), ValKind::Type(_)) && value.as_operand().is_some(),
            _ => false,
        }
    }

    /// A name that the module lacks can only be an external function, as `&memcpy` is in Machine IR.
    pub(crate) fn is_function(&mut self, name: Sym) -> bool {
        match self.get_symbol(name) {
            Some(symbol) => symbol.kind == SymbolKind::Function,
            None => self.get_fresh_type(Val::symbol(name)) != Some(&Ty::Global),
        }
    }

    /// Returns whether rules run for the whole module, with no current function.
    pub(crate) fn is_module_scope(&self) -> bool {
        self.current_function == Sym::EMPTY
    }

    /// Returns the location of `value` in the input.
    pub fn get_location(&mut self, value: Val) -> Option<SourceLocation> {
        let (owner, span) = match value.kind() {
            ValKind::Inst(owner, _) | ValKind::Use(owner, ..) => {
                (owner, self.get_inst_data(value).ok()?.span)
            }
            ValKind::Block(owner, block) => {
                let body = &self.get_function(owner, Dependency::Graph).ok()?.body;
                let label = body.blocks[block].span;
                match body.first(block) {
                    Some(first) if label.is_empty() => (owner, body[first].span),
                    _ => (owner, label),
                }
            }
            ValKind::Param(owner, _) | ValKind::Local(owner, _) => (owner, Default::default()),
            ValKind::Const(constant) => {
                let name = constant.as_global()?;
                self.get_symbol(name)?;
                (name, Default::default())
            }
            _ => return None,
        };
        Some(SourceLocation::Code(owner, span))
    }

    /// Fails if the heap size plus `more` exceeds the `--max-facts` limit.
    pub(crate) fn check_memory_limit(&self, more: usize) -> EvalResult<()> {
        let limit = self.pass.limits.facts.min(MAX_FACTS);
        if self.heap.size().saturating_add(more) <= limit {
            return Ok(());
        }
        let kind = rewright_base::ErrorKind::LimitExceeded(rewright_base::LimitKind::Facts);
        Err(RuleDiagnostic::from_kind(kind, format!("more than {limit} facts were derived in one stage"))
            .with_help("look for unbounded recursion, or raise the limit with `--max-facts`"))
    }

    pub(crate) fn get_function_value(&self) -> Val {
        Val::constant(Const::global(self.current_function))
    }
}

/// The module's symbols, and those that the pass has declared or copied for this function.
pub(crate) struct VisibleSymbols<'a>(pub &'a dyn Symbols, pub &'a Objects);

impl Symbols for VisibleSymbols<'_> {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        let copy =
            || Some(Arc::new(Symbol { name, ..(*self.0.symbol(self.1.get_clone_original(name)?)?).clone() }));
        self.0.symbol(name).or_else(|| Some(self.1.get_declaration(name)?.symbol.clone())).or_else(copy)
    }

    fn metadata(&self) -> Option<Arc<rewright_ir::Metadata>> {
        self.0.metadata()
    }
}
