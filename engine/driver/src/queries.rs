//! The mutually recursive salsa queries that run a job.
//!
//! [`run_segment`] depends only on the function's own text, on the headers that its rules looked up, and on the
//! summaries and other bodies that they requested.
//!
//! [`compute_module_state`] depends on every function. Rules read it through projection queries such as
//! [`get_symbol`], which act as a firewall: a function is run again only if an item that it read has changed.
//!
//! All summaries of a segment share one evaluator, so a fact about a callee is derived once for all callers. That
//! evaluator depends on the whole module, but each [`compute_summary`] is a firewall too.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex};

use rewright_ir::{Bytes, EditedModule, Sym, Symbol, Symbols};
use rewright_rules::context::{Key, Objects};
use rewright_rules::eval::{Machine, MachineState};
use rewright_rules::program::DefId;
use rewright_rules::value::{OwnedValue, Val};
use rewright_rules::{EvalResult, Host, Rewrite, Snapshot, StageRunner};

use crate::call_graph::BottomUpOrder;
use crate::database::Db;
use crate::engine::lock;
use crate::hosts::{Queries, QueryHost, SnapshotHost};
use crate::ids::{Generation, Level, PassId, Position, SegmentId, Unit};
use crate::input;
use crate::schedule::{Pipeline, Schedule, build_schedule};
use crate::segment_runner::SegmentRunner;
use crate::state::{ModuleState, SegmentResult};

/// The evaluator's name for the current function while it computes a summary, which has none.
const NO_FUNCTION: Sym = Sym::EMPTY;

/// Returns the result for `unit` after all segments up to and including `segment`.
#[salsa::tracked(returns(clone))]
pub(crate) fn run_segment<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
    unit: Unit,
) -> Arc<SegmentResult> {
    let queries = PipelineQueries { db, pipeline };
    let Some(host) = QueryHost::new(db, pipeline, &queries, segment, Some(unit)) else {
        return Arc::default();
    };
    let _span = tracing::trace_span!("unit", segment = segment.0, name = %unit.to_symbol()).entered();
    db.count_function_run();
    let previous = unit.as_function().and_then(|function| host.get_previous_result(function));
    let state = previous.map(|result| result.state.clone()).unwrap_or_default();
    let rewrites = match (unit, host.schedule.find_rewrite_generation(segment)) {
        (Unit::Function(function), Some(_)) => {
            find_rewrites(db, pipeline, segment, function).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    let fuel = find_fuel(db, pipeline, host.schedule, segment, unit);
    let is_prefix = pipeline.max_stages(db).is_some();
    Arc::new(SegmentRunner::new(&host, unit, state, rewrites, fuel, is_prefix).run())
}

/// Returns the number of matches that `unit` may commit in `segment`, or `None` if it is unlimited.
fn find_fuel<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    schedule: &Schedule,
    segment: SegmentId,
    unit: Unit,
) -> Option<u64> {
    let cutoff = pipeline.fuel_cutoff(db)?;
    let order = schedule.get_fuel_order(segment, find_position(db, pipeline, segment, unit));
    match order.cmp(&schedule.get_fuel_order(cutoff.segment, cutoff.position)) {
        Ordering::Less => None,
        Ordering::Equal => Some(cutoff.remaining),
        Ordering::Greater => Some(0),
    }
}

/// Returns the position of `unit` in the order in which `segment` consumes fuel.
pub(crate) fn find_position<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
    unit: Unit,
) -> Position {
    match (build_schedule(db, pipeline), unit) {
        (Some(schedule), Unit::Function(function)) if schedule[segment].callees_first => {
            compute_bottom_up_order(db, pipeline, segment).get_position(function)
        }
        _ => input::get_position(db, pipeline.file(db), unit),
    }
}

/// Returns the rewrites of `function` that are caused by the module edits just before `segment`.
#[salsa::tracked(returns(clone))]
fn find_rewrites<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
    function: Sym,
) -> Option<Vec<Rewrite>> {
    let generation = build_schedule(db, pipeline).as_ref()?.find_rewrite_generation(segment)?;
    let by_symbol = &compute_module_state(db, pipeline, generation).as_ref()?.snapshot.rewrites;
    if by_symbol.is_empty() {
        return None;
    }
    let queries = PipelineQueries { db, pipeline };
    let host = QueryHost::new(db, pipeline, &queries, segment, None)?;
    let references = match host.get_body_text(function) {
        Some(text) => host.context.scan_canonical_references(&text),
        None => host.context.collect_references(&*host.get_body(function).ok()??),
    };
    let mut rewrites = by_symbol.get(&function).cloned().unwrap_or_default();
    for name in references.into_iter().filter(|&name| name != function) {
        let of_symbol = by_symbol.get(&name).into_iter().flatten();
        rewrites.extend(of_symbol.filter(|rewrite| rewrite.applies_to_users()).cloned());
    }
    // A single representation of "no rewrites" lets salsa detect an unchanged result.
    if rewrites.is_empty() { None } else { Some(rewrites) }
}

/// Returns the module's items in `generation`, by applying the edits of the segment that produces it.
#[salsa::tracked(returns(ref), no_eq)]
pub(crate) fn compute_module_state<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    generation: Generation,
) -> Option<Arc<ModuleState>> {
    let schedule = build_schedule(db, pipeline).as_ref()?;
    let input = input::parse_input(db, pipeline.file(db)).as_ref().ok()?;
    let Some(segment) = generation.producer else {
        let snapshot = Snapshot::new(EditedModule::new(input.module.clone()));
        return Some(Arc::new(ModuleState { snapshot, pass: PassId(0), error: None }));
    };
    let previous = compute_module_state(db, pipeline, schedule.find_generation(segment)).as_ref()?;
    let module = &previous.snapshot.module;
    let results: Vec<_> = Unit::list(schedule[segment].is_module_segment, module)
        .into_iter()
        .map(|unit| (unit, run_segment(db, pipeline, segment, unit)))
        .collect();
    let headers = results
        .iter()
        .filter_map(|(unit, result)| result.get_updated_header(|| module.symbol(unit.as_function()?)));
    let requests: Vec<_> = results.iter().flat_map(|(_, result)| &result.requests).collect();

    let pass = schedule[segment].slices.last()?.pass;
    let host = create_host_with_items(db, pipeline, previous.clone(), segment.next())?;
    let pass_context = schedule.create_pass_context(pass, pipeline.limits(db), host.get_context(), &host);
    let mut snapshot = Snapshot::new(module.clone());
    if previous.pass == pass {
        snapshot.objects = previous.snapshot.objects.clone();
    }
    tracing::debug!(segment = segment.0, request_count = requests.len(), "applying module edits");
    Some(Arc::new(match snapshot.apply_edits(pass_context, headers.collect(), &requests) {
        Ok(snapshot) => ModuleState { snapshot, pass, error: None },
        Err(error) => ModuleState { snapshot: Snapshot::new(module.clone()), pass, error: Some(*error) },
    }))
}

/// Returns a host for the module at the start of `segment`.
pub(crate) fn create_snapshot_host<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
) -> Option<SnapshotHost> {
    let generation = build_schedule(db, pipeline).as_ref()?.find_generation(segment);
    create_host_with_items(db, pipeline, compute_module_state(db, pipeline, generation).clone()?, segment)
}

/// Returns a host for the items of `module`, with the function bodies as they are at the start of `segment`.
fn create_host_with_items<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    module: Arc<ModuleState>,
    segment: SegmentId,
) -> Option<SnapshotHost> {
    let schedule = build_schedule(db, pipeline).as_ref()?;
    let input = input::parse_input(db, pipeline.file(db)).clone().ok()?;
    let results = match schedule.find_previous_function_segment(segment) {
        Some(previous) => list_functions(db, pipeline, schedule.find_generation(previous))
            .iter()
            .map(|&function| (function, run_segment(db, pipeline, previous, Unit::Function(function))))
            .collect(),
        None => Default::default(),
    };
    Some(SnapshotHost { input, module, results, pass: schedule.get_first_pass(segment) })
}

fn get_module<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    generation: Generation,
) -> Option<&'db EditedModule> {
    Some(&compute_module_state(db, pipeline, generation).as_ref()?.snapshot.module)
}

#[salsa::tracked(returns(clone))]
fn get_symbol<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    generation: Generation,
    name: Sym,
) -> Option<Arc<Symbol>> {
    get_module(db, pipeline, generation)?.symbol(name)
}

/// Returns the text that `function` had when it was read or added.
#[salsa::tracked(returns(clone))]
fn get_original_text<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    generation: Generation,
    function: Sym,
) -> Option<Bytes> {
    let module = compute_module_state(db, pipeline, generation).as_ref()?;
    module.get_original_text(input::parse_input(db, pipeline.file(db)).as_ref().ok()?, function)
}

#[salsa::tracked(returns(ref))]
fn list_functions<'db>(db: &'db dyn Db, pipeline: Pipeline<'db>, generation: Generation) -> Vec<Sym> {
    get_module(db, pipeline, generation).map(EditedModule::list_functions).unwrap_or_default()
}

#[salsa::tracked(returns(clone))]
fn list_symbols<'db>(db: &'db dyn Db, pipeline: Pipeline<'db>, generation: Generation) -> Vec<Sym> {
    get_module(db, pipeline, generation).map(EditedModule::symbol_names).unwrap_or_default()
}

/// Returns the symbols that the item of `symbol` references, or for `None`, those that all other items reference.
#[salsa::tracked(returns(clone))]
fn list_item_references<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    generation: Generation,
    symbol: Option<Sym>,
) -> Vec<Sym> {
    get_module(db, pipeline, generation)
        .map(|module| module.collect_references_from(symbol))
        .unwrap_or_default()
}

/// Returns the pass and the call of a `new` that created the symbol `name`.
#[salsa::tracked(returns(clone))]
fn get_object_key<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    generation: Generation,
    name: Sym,
) -> Option<(PassId, Key)> {
    let module = compute_module_state(db, pipeline, generation).as_ref()?;
    Some((module.pass, module.snapshot.objects.get(&name)?.clone()))
}

#[salsa::tracked(returns(ref))]
pub(crate) fn compute_bottom_up_order<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
) -> BottomUpOrder {
    let Some(host) = create_snapshot_host(db, pipeline, segment) else { return BottomUpOrder::default() };
    let context = host.get_context();
    let list_references = |function| match host.get_body_text(function) {
        Some(text) => context.dialect().scan_references(&text),
        None => host
            .get_body(function)
            .ok()
            .flatten()
            .map(|body| context.collect_references(&body))
            .unwrap_or_default(),
    };
    let references: Vec<_> =
        host.list_functions().into_iter().map(|function| (function, list_references(function))).collect();
    BottomUpOrder::new(&references)
}

/// Returns the level of `function` in a `callees first` segment, or `None` if it has no body.
#[salsa::tracked(returns(clone))]
fn get_level<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
    function: Sym,
) -> Option<Level> {
    compute_bottom_up_order(db, pipeline, segment).get_level(function)
}

/// Returns the module at the start of `segment`, and the memory of the evaluator that computes its summaries. The
/// memory caches results of the current rules, and is discarded with them because the host depends on the schedule.
#[salsa::tracked(returns(ref), no_eq)]
fn create_summary_state<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
) -> Option<Arc<(SnapshotHost, Mutex<MachineState>)>> {
    Some(Arc::new((create_snapshot_host(db, pipeline, segment)?, Mutex::default())))
}

/// Evaluates `definition` on the module at the start of `segment`.
#[salsa::tracked(returns(clone))]
fn compute_summary<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
    definition: DefId,
    arguments: Vec<OwnedValue>,
) -> Option<EvalResult<OwnedValue>> {
    let schedule = build_schedule(db, pipeline).as_ref()?;
    let (host, memory) = &**create_summary_state(db, pipeline, segment).as_ref()?;
    let pass = host.pass?;
    let pass_context = schedule.create_pass_context(pass, pipeline.limits(db), host.get_context(), host);
    let bytecode = schedule.get_bytecode(pass);
    let mut memory = lock(memory);
    let mut machine =
        Machine::new(pass_context, bytecode, NO_FUNCTION, Objects::default(), std::mem::take(&mut *memory));
    let value = evaluate_definition(&mut machine, definition, &arguments);
    if value.is_ok() {
        *memory = machine.into_state();
    }
    Some(value)
}

/// Evaluates `definition` in a `callees first` segment, after it has run on the functions up to and including `level`.
#[salsa::tracked(returns(clone))]
fn compute_callee_summary<'db>(
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
    segment: SegmentId,
    level: Level,
    definition: DefId,
    arguments: Vec<OwnedValue>,
) -> Option<EvalResult<OwnedValue>> {
    const STACK_RED_ZONE_BYTES: usize = 256 << 10;
    const STACK_GROWTH_BYTES: usize = 8 << 20;
    let queries = PipelineQueries { db, pipeline };
    let host = QueryHost::new(db, pipeline, &queries, segment, None)?.with_level(level.next());
    let pass = host.schedule.get_first_pass(segment)?;
    // Each level of a deep call chain adds a query to the stack.
    Some(stacker::maybe_grow(STACK_RED_ZONE_BYTES, STACK_GROWTH_BYTES, || {
        let bytecode = host.schedule.get_bytecode(pass);
        let mut runner = StageRunner::new(host.enter_pass(pass), bytecode, NO_FUNCTION, Objects::default());
        let value = evaluate_definition(runner.machine_mut(), definition, &arguments);
        runner.finish();
        value
    }))
}

fn evaluate_definition(
    machine: &mut Machine<'_>,
    definition: DefId,
    arguments: &[OwnedValue],
) -> EvalResult<OwnedValue> {
    let arguments: Vec<Val> =
        arguments.iter().map(|argument| machine.context.heap.import_value(argument)).collect();
    let value = machine.call_definition(definition, &arguments)?;
    machine.context.heap.export_value(value)
}

struct PipelineQueries<'db> {
    db: &'db dyn Db,
    pipeline: Pipeline<'db>,
}

impl Queries for PipelineQueries<'_> {
    fn run_segment(&self, segment: SegmentId, function: Sym) -> Arc<SegmentResult> {
        run_segment(self.db, self.pipeline, segment, Unit::Function(function))
    }

    fn get_level(&self, segment: SegmentId, function: Sym) -> Option<Level> {
        get_level(self.db, self.pipeline, segment, function)
    }

    fn get_symbol(&self, generation: Generation, name: Sym) -> Option<Arc<Symbol>> {
        get_symbol(self.db, self.pipeline, generation, name)
    }

    fn get_original_text(&self, generation: Generation, function: Sym) -> Option<Bytes> {
        get_original_text(self.db, self.pipeline, generation, function)
    }

    fn list_functions(&self, generation: Generation) -> Vec<Sym> {
        list_functions(self.db, self.pipeline, generation).clone()
    }

    fn list_symbols(&self, generation: Generation) -> Vec<Sym> {
        list_symbols(self.db, self.pipeline, generation)
    }

    fn list_item_references(&self, generation: Generation, symbol: Option<Sym>) -> Vec<Sym> {
        list_item_references(self.db, self.pipeline, generation, symbol)
    }

    fn get_object_key(&self, generation: Generation, name: Sym) -> Option<(PassId, Key)> {
        get_object_key(self.db, self.pipeline, generation, name)
    }

    fn compute_summary(
        &self,
        segment: SegmentId,
        definition: DefId,
        arguments: &[OwnedValue],
    ) -> Option<EvalResult<OwnedValue>> {
        compute_summary(self.db, self.pipeline, segment, definition, arguments.to_vec())
    }

    fn compute_callee_summary(
        &self,
        segment: SegmentId,
        level: Level,
        definition: DefId,
        arguments: &[OwnedValue],
    ) -> Option<EvalResult<OwnedValue>> {
        compute_callee_summary(self.db, self.pipeline, segment, level, definition, arguments.to_vec())
    }
}
