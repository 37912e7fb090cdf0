//! A host that answers each read with a fine-grained salsa query, and so records it as a dependency.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rewright_base::ErrorKind;
use rewright_ir::{Attrs, Bytes, Context, Function, Metadata, Sym, Symbol, Symbols};
use rewright_rules::context::Key;
use rewright_rules::program::DefId;
use rewright_rules::value::OwnedValue;
use rewright_rules::{EvalResult, Host, PassContext, PendingModuleEdit, RuleDiagnostic, StageRunner};
use rustc_hash::FxHashMap;

use crate::database::Db;
use crate::ids::{Generation, Level, PassId, SegmentId, StageNumber, Unit};
use crate::input;
use crate::schedule::{Pipeline, Schedule};
use crate::state::SegmentResult;

/// The queries that a [`QueryHost`] calls. They create hosts themselves, so this trait breaks the cycle between the
/// two modules. Each method is documented at the function of the same name in `queries.rs`.
pub(crate) trait Queries {
    fn run_segment(&self, segment: SegmentId, function: Sym) -> Arc<SegmentResult>;
    fn get_level(&self, segment: SegmentId, function: Sym) -> Option<Level>;
    fn get_symbol(&self, generation: Generation, name: Sym) -> Option<Arc<Symbol>>;
    fn get_original_text(&self, generation: Generation, function: Sym) -> Option<Bytes>;
    fn list_functions(&self, generation: Generation) -> Vec<Sym>;
    fn list_symbols(&self, generation: Generation) -> Vec<Sym>;
    fn list_item_references(&self, generation: Generation, symbol: Option<Sym>) -> Vec<Sym>;
    fn get_object_key(&self, generation: Generation, name: Sym) -> Option<(PassId, Key)>;
    fn compute_summary(
        &self,
        segment: SegmentId,
        definition: DefId,
        arguments: &[OwnedValue],
    ) -> Option<EvalResult<OwnedValue>>;
    fn compute_callee_summary(
        &self,
        segment: SegmentId,
        level: Level,
        definition: DefId,
        arguments: &[OwnedValue],
    ) -> Option<EvalResult<OwnedValue>>;
}

/// The module at the start of a segment.
pub(crate) struct QueryHost<'db> {
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    queries: &'db dyn Queries,
    pub schedule: &'db Schedule,
    pub context: &'db dyn Context,
    pub segment: SegmentId,
    generation: Generation,
    /// The unit that the rules run on, or `None` if the host only serves a summary or a lookup.
    unit: Option<Unit>,
    /// In a `callees first` segment, the functions below this level are read in their state after the segment.
    level: Level,
    current_pass: Cell<PassId>,
    symbol_cache: RefCell<FxHashMap<Sym, Option<Arc<Symbol>>>>,
    parsed_attrs: Cell<Option<Attrs>>,
    /// The symbols declared by those functions below `level` whose bodies were read.
    inherited_symbols: RefCell<Vec<Arc<Symbol>>>,
}

impl<'db> QueryHost<'db> {
    /// Returns `None` if the input or a pass has errors.
    pub fn new(
        db: &'db dyn Db,
        pipeline: Pipeline<'db>,
        queries: &'db dyn Queries,
        segment: SegmentId,
        unit: Option<Unit>,
    ) -> Option<QueryHost<'db>> {
        let schedule = crate::schedule::build_schedule(db, pipeline).as_ref()?;
        let context = &*input::get_context(db, pipeline.file(db)).as_ref()?.0;
        let level = match unit {
            Some(Unit::Function(function)) if schedule[segment].callees_first => {
                queries.get_level(segment, function).unwrap_or(Level::LEAF)
            }
            _ => Level::LEAF,
        };
        Some(QueryHost {
            db,
            pipeline,
            queries,
            schedule,
            context,
            segment,
            generation: schedule.find_generation(segment),
            unit,
            level,
            current_pass: Cell::new(PassId(0)),
            symbol_cache: RefCell::default(),
            parsed_attrs: Cell::default(),
            inherited_symbols: RefCell::default(),
        })
    }

    pub fn with_level(self, level: Level) -> Self {
        QueryHost { level, ..self }
    }

    /// Makes `pass` the current pass, and returns its context.
    pub fn enter_pass(&self, pass: PassId) -> PassContext<'_> {
        self.current_pass.set(pass);
        let limits = self.pipeline.limits(self.db);
        let pass_context = self.schedule.create_pass_context(pass, limits, self.context, self);
        PassContext { timed: self.pipeline.timed(self.db), ..pass_context }
    }

    /// Returns the last result for `function` before this segment, or `None` if no segment has run on it.
    pub fn get_previous_result(&self, function: Sym) -> Option<Arc<SegmentResult>> {
        let previous = self.schedule.find_previous_function_segment(self.segment)?;
        self.get_original_text(self.schedule.find_generation(previous), function)?;
        Some(self.queries.run_segment(previous, function))
    }

    /// Returns the current function's attributes as parsed, if its body was parsed in this segment.
    pub fn get_parsed_attrs(&self) -> Option<Attrs> {
        self.parsed_attrs.get()
    }

    /// Verifies the current function as it is in the input. An error there is reported instead of the pass's error.
    pub fn find_input_error(&self) -> Option<Box<RuleDiagnostic>> {
        let function = self.get_current_function()?;
        let input = input::parse_input(self.db, self.pipeline.file(self.db)).as_ref().ok()?;
        let text = input.get_body_text(function);
        let body = input::parse_body(self.context, function, text, &*input.module).ok()??;
        let error = self.context.verify_function(&body, &*input.module).err()?;
        Some(RuleDiagnostic::from_function_diagnostic(
            ErrorKind::InvalidInput,
            function,
            error.to_diagnostic(&body),
        ))
    }

    pub fn take_inherited_symbols(&self) -> Vec<Arc<Symbol>> {
        self.inherited_symbols.take()
    }

    /// Returns the number of the stage at `index` in `pass`, unless side effects are propagated after it. A job with
    /// limited fuel keeps the barriers that it has without a limit.
    pub fn find_missing_barrier(&self, pass: PassId, index: usize) -> Option<StageNumber> {
        let segment = &self.schedule[self.segment];
        let is_last =
            segment.slices.last().is_some_and(|last| last.pass == pass && last.stages.end == index + 1);
        let has_barrier = segment.causes_rewrites && is_last;
        if has_barrier || self.pipeline.fuel_cutoff(self.db).is_some() {
            return None;
        }
        Some(self.schedule.get_stage_number(pass, index))
    }

    /// In a `callees first` segment, returns each callee of a lower level that has gained side effects.
    pub fn find_callee_side_effects(
        &self,
        runner: &mut StageRunner<'_>,
    ) -> EvalResult<Vec<(Sym, PendingModuleEdit)>> {
        let mut requests = Vec::new();
        if self.level > Level::LEAF
            && let Some(function) = self.get_current_function()
        {
            for callee in self.context.collect_references(&*runner.machine_mut().context.get_body(function)?)
            {
                if !self.is_on_lower_level(callee) {
                    continue;
                }
                let result = self.queries.run_segment(self.segment, callee);
                if let Some(request) = result.requests.iter().find(|request| request.side_effects().is_some())
                {
                    requests.push((callee, request.clone()));
                }
            }
        }
        Ok(requests)
    }

    fn get_current_function(&self) -> Option<Sym> {
        self.unit?.as_function()
    }

    fn is_current_function(&self, function: Sym) -> bool {
        self.unit == Some(Unit::Function(function))
    }

    fn get_level(&self, function: Sym) -> Option<Level> {
        self.queries.get_level(self.segment, function)
    }

    fn is_on_lower_level(&self, function: Sym) -> bool {
        self.level > Level::LEAF && self.get_level(function).is_some_and(|level| level < self.level)
    }

    /// Returns the text that `function` had when it was read or added.
    fn get_original_text(&self, generation: Generation, function: Sym) -> Option<Bytes> {
        if generation == Generation::INPUT {
            input::get_body_text(self.db, self.pipeline.file(self.db), function)
        } else {
            self.queries.get_original_text(generation, function)
        }
    }

    fn is_input_text(&self, function: Sym, text: &Bytes) -> bool {
        self.generation == Generation::INPUT
            || input::get_body_text(self.db, self.pipeline.file(self.db), function)
                .is_some_and(|original| original.as_ptr() == text.as_ptr() || original == text)
    }

    fn get_changed_body(&self, function: Sym) -> Option<Arc<Function>> {
        if self.level == Level::LEAF || self.get_level(function)? >= self.level {
            return self.get_previous_result(function)?.state.body.clone();
        }
        let result = self.queries.run_segment(self.segment, function);
        let mut inherited = self.inherited_symbols.borrow_mut();
        for symbol in &result.declared_symbols {
            if !inherited.contains(symbol) {
                self.symbol_cache.borrow_mut().remove(&symbol.name);
                inherited.push(symbol.clone());
            }
        }
        result.state.body.clone()
    }

    fn look_up_symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        let look_up_in_generation = || {
            if self.generation == Generation::INPUT {
                input::get_symbol(self.db, self.pipeline.file(self.db), name)
            } else {
                self.queries.get_symbol(self.generation, name)
            }
        };
        if self.is_on_lower_level(name) {
            let result = self.queries.run_segment(self.segment, name);
            if let Some(header) = result.get_updated_header(look_up_in_generation) {
                return Some(header);
            }
        }
        look_up_in_generation()
            .or_else(|| self.inherited_symbols.borrow().iter().find(|symbol| symbol.name == name).cloned())
    }

    /// In a `callees first` segment, a summary is computed on the state in which the functions among its `arguments`
    /// are read. Returns `None` if the caller must evaluate it itself.
    fn get_bottom_up_summary(
        &self,
        definition: DefId,
        arguments: &[OwnedValue],
    ) -> Option<EvalResult<OwnedValue>> {
        let mut functions = arguments.iter().filter_map(|argument| match argument {
            OwnedValue::Plain(plain) => plain.as_constant()?.as_global(),
            _ => None,
        });
        let max_level = functions.clone().filter_map(|function| self.get_level(function)).max();
        if self.enter_pass(self.current_pass.get()).program.definitions[definition].scans_all_functions {
            return self.queries.compute_summary(self.segment, definition, arguments);
        }
        if functions.any(|function| self.is_current_function(function)) {
            return None;
        }
        match max_level {
            // Within one level, summaries may depend on each other.
            Some(level) if level.next() == self.level && self.unit.is_none() => None,
            Some(level) if level < self.level => {
                self.queries.compute_callee_summary(self.segment, level, definition, arguments)
            }
            _ => self.queries.compute_summary(self.segment, definition, arguments),
        }
    }
}

impl Symbols for QueryHost<'_> {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        self.symbol_cache.borrow_mut().entry(name).or_insert_with(|| self.look_up_symbol(name)).clone()
    }

    fn metadata(&self) -> Option<Arc<Metadata>> {
        input::get_metadata(self.db, self.pipeline.file(self.db))
    }
}

impl Host for QueryHost<'_> {
    fn get_body(&self, function: Sym) -> EvalResult<Option<Arc<Function>>> {
        let Some(text) = self.get_original_text(self.generation, function) else { return Ok(None) };
        if self.is_current_function(function) {
            let body = input::parse_body(self.context, function, Some(text), self)?;
            self.parsed_attrs.set(body.as_ref().map(|body| body.attrs));
            return Ok(body);
        }
        match self.get_changed_body(function) {
            Some(changed) => Ok(Some(changed)),
            None if self.is_input_text(function, &text) => {
                input::parse_shared_body(self.db, self.pipeline.file(self.db), function)
            }
            None => input::parse_body(self.context, function, Some(text), self),
        }
    }

    fn get_body_text(&self, function: Sym) -> Option<Bytes> {
        let text = self.get_original_text(self.generation, function)?;
        (self.is_current_function(function) || self.get_changed_body(function).is_none()).then_some(text)
    }

    fn list_body_references(&self, function: Sym, context: &dyn Context) -> Option<Arc<[Sym]>> {
        let text = self.get_body_text(function)?;
        if self.is_input_text(function, &text) {
            input::list_body_references(self.db, self.pipeline.file(self.db), function)
        } else {
            Some(context.scan_canonical_references(&text).into())
        }
    }

    fn list_functions(&self) -> Vec<Sym> {
        self.queries.list_functions(self.generation)
    }

    fn list_symbols(&self) -> Vec<Sym> {
        self.queries.list_symbols(self.generation)
    }

    fn list_item_references(&self, symbol: Option<Sym>) -> Vec<Sym> {
        self.queries.list_item_references(self.generation, symbol)
    }

    fn get_object_key(&self, symbol: Sym) -> Option<Key> {
        let (pass, key) = self.queries.get_object_key(self.generation, symbol)?;
        (pass == self.current_pass.get()).then_some(key)
    }

    fn get_summary(&self, definition: DefId, arguments: &[OwnedValue]) -> Option<EvalResult<OwnedValue>> {
        if self.schedule[self.segment].callees_first {
            return self.get_bottom_up_summary(definition, arguments);
        }
        // Module rules run once, so sharing their summaries would save nothing.
        self.get_current_function()?;
        self.queries.compute_summary(self.segment, definition, arguments)
    }
}
