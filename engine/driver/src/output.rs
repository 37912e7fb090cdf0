//! Runs a job: every segment on every function, and then the assembly of the output module.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rewright_base::ErrorKind;
use rewright_ir::{Bytes, Diagnostic, Sym};
use rewright_rules::context::IndexedFunction;
use rewright_rules::program::Scope;
use rewright_rules::{RuleDiagnostic, StageRunner, Statistics};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::database::Database;
use crate::engine::Engine;
use crate::ids::{Generation, PassId, Position, SegmentId, StageNumber, Unit};
use crate::input::{self, ParsedInput};
use crate::job::Job;
use crate::queries;
use crate::schedule::{FuelCutoff, build_schedule};
use crate::state::{ModuleState, SegmentResult};

/// The result of a [`Job`].
#[derive(Default)]
#[non_exhaustive]
pub struct Output {
    /// Errors, warnings and remarks, in the order of the functions.
    pub diagnostics: Vec<Diagnostic>,
    /// The names of the functions that changed, in order.
    pub changed: Vec<&'static str>,
    /// The statistics of each pass.
    pub tallies: Vec<Statistics>,
    /// The name and the number of committed matches of each function. Each match consumes one unit of fuel.
    pub matches: Vec<(Sym, u64)>,
    chunks: Option<Vec<Bytes>>,
}

impl Output {
    /// Returns whether there is an output module, which is the case unless a diagnostic is an error.
    pub fn is_ok(&self) -> bool {
        self.chunks.is_some()
    }

    /// Returns the text of the output module, or `None` if the job failed.
    pub fn to_vec(&self) -> Option<Vec<u8>> {
        self.chunks.as_ref().map(|chunks| chunks.concat())
    }

    /// Writes the output module to `out` without concatenating it in memory. Writes nothing if the job failed.
    pub fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.chunks.iter().flatten().try_for_each(|chunk| out.write_all(chunk))
    }
}

/// The results of all segments of a job.
struct JobResult<'db> {
    /// Sorted by function, and then by segment.
    runs: Vec<UnitRun>,
    module: &'db ModuleState,
    barriers: Vec<StageNumber>,
}

/// The run of one segment on one unit.
struct UnitRun {
    unit: Unit,
    position: Position,
    segment: SegmentId,
    result: Arc<SegmentResult>,
}

impl Engine {
    /// Runs `job`, and reuses each earlier result whose dependencies are unchanged.
    pub fn run(&self, job: &Job) -> Output {
        self.with_database(|db| {
            let _span =
                tracing::info_span!("job", input = &*job.input.0.name(db), pass_count = job.passes.len())
                    .entered();
            let input = match validate_job(db, job) {
                Ok(input) => input,
                Err(diagnostics) => return Output { diagnostics, ..Output::default() },
            };
            let mut result = self.run_to_completion(db, job, input);
            if let Some(cutoff) = job.fuel.and_then(|fuel| result.find_fuel_cutoff(db, job, fuel)) {
                tracing::debug!(?cutoff, "running again with limited fuel");
                result = self.run_segments(db, job, input, &result.barriers, Some(cutoff));
            }
            let output = result.to_output(db, job, input);
            tracing::info!(changed_functions = output.changed.len(), is_ok = output.is_ok(), "finished job");
            output
        })
    }

    /// Calls `visit` for each function in its state before `stage`, or once for the module if `is_module_stage`.
    /// `stage` may be the number after the last stage. `visit` must not call the engine.
    pub(crate) fn visit_before_stage(
        &self,
        job: &Job,
        stage: StageNumber,
        is_module_stage: bool,
        mut visit: impl FnMut(Unit, &mut StageRunner<'_>),
    ) {
        let Some(last_pass) = job.pass_ids().last() else { return };
        let pass = job.all_stages().nth(stage.0).map_or(last_pass, |(pass, _)| PassId(pass));
        let prefix = Job { stages: Some(stage.0), ..job.clone() };
        self.with_database(|db| {
            let Ok(input) = validate_job(db, &prefix) else { return };
            let barriers = self.run_to_completion(db, &prefix, input).barriers;
            let pipeline = prefix.intern_pipeline(db, &barriers, None);
            let Some(schedule) = build_schedule(db, pipeline) else { return };
            let Some(mut host) = queries::create_snapshot_host(db, pipeline, schedule.get_end()) else {
                return;
            };
            host.pass = Some(pass);
            let pass_context = schedule.create_pass_context(pass, job.limits, host.get_context(), &host);
            for unit in Unit::list(is_module_stage, &host.module.snapshot.module) {
                let state = unit.as_function().and_then(|function| host.get_function_state(function));
                let state = state.cloned().unwrap_or_default();
                let mut runner = StageRunner::new(
                    pass_context,
                    schedule.get_bytecode(pass),
                    unit.to_symbol(),
                    state.objects,
                );
                if let Some(body) = state.body {
                    runner.set_body(IndexedFunction::new(body), true);
                }
                visit(unit, &mut runner);
            }
        });
    }

    /// Runs `job` with unlimited fuel, and restarts whenever a stage turns out to need a barrier. An unnecessary
    /// barrier changes nothing, so it does not matter which function reports one first. That is not true of a
    /// `callees first` segment, which therefore runs on every function.
    fn run_to_completion<'db>(&self, db: &'db Database, job: &Job, input: &ParsedInput) -> JobResult<'db> {
        let mut barriers = Vec::new();
        loop {
            let result = self.run_segments(db, job, input, &barriers, None);
            let Some(barrier) = result.runs.iter().filter_map(|run| run.result.missing_barrier).min() else {
                return result;
            };
            tracing::debug!(stage = barrier.0, "restarting with a barrier");
            barriers.push(barrier);
        }
    }

    /// Runs every segment on every unit. After an error, stops where the module would be edited next.
    fn run_segments<'db>(
        &self,
        db: &'db Database,
        job: &Job,
        input: &ParsedInput,
        barriers: &[StageNumber],
        fuel_cutoff: Option<FuelCutoff>,
    ) -> JobResult<'db> {
        let pipeline = job.intern_pipeline(db, barriers, fuel_cutoff);
        let schedule = build_schedule(db, pipeline).as_ref().expect("the job was validated");
        let get_module_state = |generation| {
            &**queries::compute_module_state(db, pipeline, generation)
                .as_ref()
                .expect("the job was validated")
        };
        let is_aborted = AtomicBool::new(false);
        let mut module = get_module_state(Generation::INPUT);
        let mut runs = Vec::new();
        for (id, segment) in schedule.iter() {
            let _span = tracing::debug_span!("segment", index = id.0).entered();
            // The units of one batch are independent of each other.
            let batches: Vec<Vec<Unit>> = if segment.callees_first && !segment.is_module_segment {
                let levels = &queries::compute_bottom_up_order(db, pipeline, id).levels;
                levels.iter().map(|level| level.iter().copied().map(Unit::Function).collect()).collect()
            } else {
                vec![Unit::list(segment.is_module_segment, &module.snapshot.module)]
            };
            let threads = if segment.is_sequential { 1 } else { job.threads };
            for units in &batches {
                tracing::debug!(unit_count = units.len(), threads, "running batch");
                let batch_runs =
                    self.map_in_parallel(db, threads, input.module.text().len(), units, |db, &unit| {
                        if is_aborted.load(Ordering::Relaxed) {
                            return None;
                        }
                        let position = queries::find_position(db, pipeline, id, unit);
                        let result = queries::run_segment(db, pipeline, id, unit);
                        if result.missing_barrier.is_some() && !segment.callees_first {
                            is_aborted.store(true, Ordering::Relaxed);
                        }
                        Some(UnitRun { unit, position, segment: id, result })
                    });
                runs.extend(batch_runs.into_iter().flatten());
            }
            if runs.iter().any(|run| run.result.missing_barrier.is_some()) {
                break;
            }
            if segment.edit_scope != Scope::Body {
                if runs.iter().any(|run| run.result.state.has_failed) {
                    break;
                }
                module = get_module_state(Generation::after(id));
                if module.error.is_some() {
                    break;
                }
            }
        }
        runs.sort_by_cached_key(|run| input::get_position(db, job.input.0, run.unit));
        JobResult { runs, module, barriers: barriers.to_vec() }
    }
}

impl JobResult<'_> {
    /// Returns `None` if `fuel` suffices for the whole job.
    fn find_fuel_cutoff(&self, db: &Database, job: &Job, fuel: u64) -> Option<FuelCutoff> {
        let schedule = build_schedule(db, job.intern_pipeline(db, &self.barriers, None)).as_ref()?;
        let mut runs: Vec<&UnitRun> = self.runs.iter().collect();
        runs.sort_by_key(|run| schedule.get_fuel_order(run.segment, run.position));
        let mut remaining = fuel;
        for run in runs {
            let match_count = run.result.count_matches();
            if match_count > remaining || remaining == 0 && run.result.state.has_failed {
                return Some(FuelCutoff { segment: run.segment, position: run.position, remaining });
            }
            remaining -= match_count;
        }
        None
    }

    fn collect_diagnostics(&self, db: &Database, job: &Job, input: &ParsedInput) -> Vec<Diagnostic> {
        let file_name = job.input.0.name(db);
        let mut diagnostics = Vec::new();
        let mut seen = FxHashSet::default();
        let mut add_diagnostic = |pass: PassId, unresolved: &RuleDiagnostic| {
            let program = &job[pass].key.get_checked(db).program;
            let diagnostic = unresolved
                .to_diagnostic(program, |symbol| Some((file_name.clone(), input.get_offset(symbol)?)));
            // Each caller that reads an invalid function reports the same error.
            if seen.insert(diagnostic.clone()) {
                diagnostics.push(diagnostic);
            }
        };
        for (pass, diagnostic) in self.runs.iter().flat_map(|run| &run.result.diagnostics) {
            add_diagnostic(*pass, diagnostic);
        }
        if let Some(error) = &self.module.error {
            add_diagnostic(self.module.pass, error);
        }
        diagnostics
    }

    fn to_output(&self, db: &Database, job: &Job, input: &ParsedInput) -> Output {
        let mut output = Output {
            diagnostics: self.collect_diagnostics(db, job, input),
            tallies: vec![Statistics::default(); job.passes.len()],
            ..Output::default()
        };
        let mut printed = FxHashMap::default();
        for UnitRun { unit, result, .. } in &self.runs {
            let name = unit.to_symbol();
            for (pass, statistics) in &result.statistics {
                output.tallies[pass.0].merge(statistics);
            }
            match output.matches.last_mut() {
                Some((last, count)) if *last == name => *count += result.count_matches(),
                _ => output.matches.push((name, result.count_matches())),
            }
            if let Some(text) = &result.printed {
                output.changed.push(name.as_str());
                printed.insert(name, text);
            }
        }
        if output.diagnostics.iter().any(Diagnostic::is_error) {
            return output;
        }
        let module = &self.module.snapshot.module;
        let get_changed_body = |name: Sym| {
            let text = *printed.get(&name)?;
            module.is_retained(name).then_some(text)
        };
        let bodies: Vec<_> = input.module.bodies().iter().map(|body| get_changed_body(body.name)).collect();
        let items = module.collect_changes(|function| Some(printed.get(&function)?.text.clone()));
        match input.module.assemble(&bodies, &items, job.output) {
            Ok(chunks) => {
                let is_edited = !output.changed.is_empty() || items != Default::default();
                output.diagnostics.extend(input.module.get_dropped_info_warning(is_edited, job.output));
                output.chunks = Some(chunks);
            }
            Err(error) => {
                output
                    .diagnostics
                    .push(error.with_kind(ErrorKind::InvalidOutput).located(&job.input.0.name(db), 0));
            }
        }
        output
    }
}

/// Checks the passes, options and dialect of `job`, and returns its parsed input.
fn validate_job<'db>(db: &'db Database, job: &Job) -> Result<&'db ParsedInput, Vec<Diagnostic>> {
    let diagnostics = job.passes.iter().flat_map(|pass| &pass.key.get_checked(db).diagnostics);
    let errors: Vec<Diagnostic> = diagnostics.filter(|diagnostic| diagnostic.is_error()).cloned().collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    job.check_options().map_err(|error| vec![error])?;
    let input = input::parse_input(db, job.input.0).as_ref().map_err(|error| vec![error.clone()])?;
    let actual = input.module.context().dialect().name();
    for pass in &job.passes {
        if let Some(expected) = pass.key.get_checked(db).program.dialect.map(|dialect| dialect.name())
            && expected != actual
        {
            let file_name = job.input.0.name(db);
            let message =
                format!("`{}` is a pass for `{expected}`, but `{file_name}` is in `{actual}`", pass.name);
            return Err(vec![Diagnostic::from_kind(ErrorKind::Usage, message)]);
        }
    }
    Ok(input)
}
