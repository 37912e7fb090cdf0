//! Runs the stages of one segment on one unit.

use std::sync::Arc;

use rewright_ir::{Attrs, Function, Severity};
use rewright_rules::context::IndexedFunction;
use rewright_rules::{EvalResult, Rewrite, RewriteKind, StageRunner};

use crate::hosts::QueryHost;
use crate::ids::Unit;
use crate::schedule::PassSlice;
use crate::state::{FunctionState, SegmentResult};

pub(crate) struct SegmentRunner<'a> {
    host: &'a QueryHost<'a>,
    unit: Unit,
    result: SegmentResult,
    body: Option<IndexedFunction>,
    /// Whether the function differs from its original text.
    is_changed: bool,
    /// The function's attributes before the rules of this segment, if they differ from those of its text.
    initial_attrs: Option<Attrs>,
    fuel: Option<u64>,
    /// Whether the job runs only a prefix of its stages, so that its final state may be inspected.
    is_prefix: bool,
    /// The rewrites that module edits have caused, and that are still to be applied.
    pending_rewrites: Vec<Rewrite>,
}

impl<'a> SegmentRunner<'a> {
    pub fn new(
        host: &'a QueryHost<'a>,
        unit: Unit,
        mut state: FunctionState,
        pending_rewrites: Vec<Rewrite>,
        fuel: Option<u64>,
        is_prefix: bool,
    ) -> Self {
        SegmentRunner {
            host,
            unit,
            is_changed: state.body.is_some(),
            initial_attrs: state.body.as_ref().map(|body| body.attrs),
            body: state.body.take().map(IndexedFunction::new),
            result: SegmentResult { state, ..SegmentResult::default() },
            fuel,
            is_prefix,
            pending_rewrites,
        }
    }

    pub fn run(mut self) -> SegmentResult {
        let host = self.host;
        for slice in &host.schedule[host.segment].slices {
            if self.result.state.has_failed || self.result.missing_barrier.is_some() {
                break;
            }
            if let Err(error) = self.run_slice(slice) {
                self.result.diagnostics.push((slice.pass, *host.find_input_error().unwrap_or(error)));
            }
            self.result.state.has_failed =
                self.result.diagnostics.iter().any(|(_, diagnostic)| diagnostic.severity == Severity::Error);
        }
        self.into_result()
    }

    /// Returns whether instructions may be renumbered. A history tracks them by index from stage to stage.
    fn may_compact(&self) -> bool {
        !self.is_prefix && !self.host.context.printer_reads_erased()
    }

    fn into_result(self) -> SegmentResult {
        let may_compact = self.may_compact();
        let SegmentRunner { host, mut result, .. } = self;
        let callees_first = host.schedule[host.segment].callees_first;
        if callees_first {
            result.declared_symbols = host.take_inherited_symbols();
            result.declared_symbols.extend(result.state.objects.iter_declared_symbols());
        }
        result.requests = result.state.objects.take_module_edits();
        if !self.is_changed || result.state.has_failed {
            return result;
        }
        let Some(mut body) = self.body.map(|indexed| indexed.body) else { return result };
        if let Some(before) = self.initial_attrs.or(host.get_parsed_attrs())
            && before != body.attrs
        {
            result.attribute_change = Some((before, body.attrs));
        }
        let is_last = host.schedule.is_last_segment(host.segment);
        if is_last {
            result.printed = Some(host.context.print_body(&body));
        }
        if !is_last || self.is_prefix || callees_first {
            // The database retains the body, so its erased instructions should not take up memory.
            if may_compact
                && result.state.objects.is_empty()
                && let Some(body) = Arc::get_mut(&mut body)
                && body.is_sparse()
            {
                Function::compact(body);
            }
            result.state.body = Some(body);
        }
        result
    }

    fn run_slice(&mut self, slice: &PassSlice) -> EvalResult<()> {
        let host = self.host;
        let objects = std::mem::take(&mut self.result.state.objects);
        let bytecode = host.schedule.get_bytecode(slice.pass);
        let mut runner =
            StageRunner::new(host.enter_pass(slice.pass), bytecode, self.unit.to_symbol(), objects);
        if let Some(body) = self.body.take() {
            runner.set_body(body, self.is_changed);
        }
        runner.fuel = self.fuel;
        let status = self.run_stages(&mut runner, slice);

        self.fuel = runner.fuel;
        self.result.statistics.push((slice.pass, std::mem::take(&mut runner.statistics)));
        self.result
            .diagnostics
            .extend(runner.diagnostics.drain(..).map(|diagnostic| (slice.pass, diagnostic)));
        (self.body, self.result.state.objects) = runner.finish();
        if slice.ends_pass {
            self.result.state.objects.end_pass();
        }
        let ended_changing_pass = status?;
        if ended_changing_pass
            && !host.schedule.is_last_pass(slice.pass)
            && let Some(indexed) = &mut self.body
        {
            host.context.assign_names(Arc::make_mut(&mut indexed.body));
        }
        Ok(())
    }

    /// Returns whether `slice` has ended a pass that changed the function.
    fn run_stages(&mut self, runner: &mut StageRunner<'_>, slice: &PassSlice) -> EvalResult<bool> {
        self.inherit_side_effects(runner, slice)?;
        self.apply_pending_rewrites(runner)?;
        let stages = &self.host.enter_pass(slice.pass).program.stages;
        let may_compact = self.may_compact();
        let mut starts_pass = slice.stages.start == 0;
        let mut may_be_sparse = true;
        for index in slice.stages.clone() {
            let stage = &stages[index];
            if starts_pass && may_compact && may_be_sparse {
                runner.compact_body();
                may_be_sparse = false;
            }
            starts_pass = stage.ends_pass;
            let changed = runner.run_stage(stage)?;
            tracing::trace!(stage = %stage.name, changed, "ran stage");
            if changed {
                self.is_changed = true;
                self.result.state.unverified_change = Some(stage.site);
                may_be_sparse = true;
            }
            if runner.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
                return Ok(false);
            }
            // In a `callees first` segment, most callers run later and inherit the effects. One on a cycle does not.
            let objects = &runner.machine_mut().context.objects;
            let callees_first = self.host.schedule[self.host.segment].callees_first;
            let needs_barrier =
                if callees_first { objects.invalidates_callers } else { objects.has_side_effects() };
            if needs_barrier {
                self.result.missing_barrier = self.host.find_missing_barrier(slice.pass, index);
                if self.result.missing_barrier.is_some() {
                    return Ok(false);
                }
            }
        }
        if slice.ends_pass { self.verify_pass_output(runner) } else { Ok(false) }
    }

    /// In a `callees first` segment, propagates the side effects that callees have gained, before the first stage.
    fn inherit_side_effects(&mut self, runner: &mut StageRunner<'_>, slice: &PassSlice) -> EvalResult<()> {
        let requests = self.host.find_callee_side_effects(runner)?;
        let Some((_, cause)) = requests.first() else { return Ok(()) };
        let callees = requests
            .iter()
            .filter_map(|(callee, request)| Some((Some(*callee), request.side_effects()?.clone())));
        if runner.inherit_side_effects(&callees.collect(), cause)? {
            let stages = &self.host.enter_pass(slice.pass).program.stages;
            self.is_changed = true;
            self.result.state.unverified_change = Some(stages[slice.stages.start].site);
        }
        Ok(())
    }

    fn apply_pending_rewrites(&mut self, runner: &mut StageRunner<'_>) -> EvalResult<()> {
        let rewrites = std::mem::take(&mut self.pending_rewrites);
        if rewrites.is_empty() {
            return Ok(());
        }
        if let Some(edit) = runner.apply_rewrites(&rewrites)? {
            self.is_changed = true;
            self.result.state.unverified_change = Some(edit);
            self.initial_attrs = Some(runner.machine_mut().context.get_body(self.unit.to_symbol())?.attrs);
        }
        let leaves_calls_to_pass =
            |rewrite: &Rewrite| matches!(rewrite.kind, RewriteKind::Signature { updates_calls: false, .. });
        self.result.state.signature_changes.extend(rewrites.into_iter().filter(leaves_calls_to_pass));
        Ok(())
    }

    /// Returns whether the pass has changed the function.
    fn verify_pass_output(&mut self, runner: &mut StageRunner<'_>) -> EvalResult<bool> {
        let last_change = self.result.state.unverified_change.take();
        let signature_changes = std::mem::take(&mut self.result.state.signature_changes);
        // A pass that ran out of fuel may legitimately leave the function invalid.
        if runner.fuel != Some(0) {
            if let Some(site) = last_change {
                runner.verify_function(site)?;
            }
            if !signature_changes.is_empty() {
                runner.verify_calls(&signature_changes)?;
            }
        }
        Ok(last_change.is_some())
    }
}
