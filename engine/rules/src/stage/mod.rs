//! Runs the stages of a pass on one function, and verifies their output.

mod rounds;
mod statistics;

use std::time::{Duration, Instant};

use rewright_base::ErrorKind;
use rewright_ir::{CalleeEffects, Function, Origin, Sym, Value, VerificationScope, VerifierError};

use crate::bytecode::BytecodeCache;
use crate::commit::module::{self, Rewrite};
use crate::context::{Dependency, IndexedFunction, Objects, PendingModuleEdit, VisibleSymbols};
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::{Machine, MachineState};
use crate::host::PassContext;
use crate::program::{DefId, RuleId, Scope, Site, Stage};
pub use statistics::Statistics;

/// Runs the stages of one pass on one function.
pub struct StageRunner<'a> {
    machine: Machine<'a>,
    /// The number of matches that may still be committed, or `None` if it is unlimited.
    pub fuel: Option<u64>,
    pub diagnostics: Vec<RuleDiagnostic>,
    pub statistics: Statistics,
    /// Whether a `repeat` may rescan the function instead of tracking dependencies. Tests disable this, since their
    /// functions are so small that a rescan would nearly always be chosen.
    pub(crate) may_rescan: bool,
    /// The stages, each with its guard, for which the current function is a fixpoint.
    converged_stages: Vec<(Site, Option<DefId>)>,
}

impl<'a> StageRunner<'a> {
    /// The body is requested from the host when a rule first needs it.
    pub fn new(
        pass: PassContext<'a>,
        plans: &'a BytecodeCache,
        function: Sym,
        objects: Objects,
    ) -> StageRunner<'a> {
        StageRunner {
            machine: Machine::new(pass, plans, function, objects, MachineState::take_from_pool()),
            fuel: None,
            diagnostics: Vec::new(),
            statistics: Statistics::default(),
            may_rescan: true,
            converged_stages: Vec::new(),
        }
    }

    /// Takes ownership of `body`, to edit it in place. `is_changed` is whether it differs from the host's text.
    pub fn set_body(&mut self, body: IndexedFunction, is_changed: bool) {
        self.machine.context.bodies.add_function(body);
        self.machine.context.is_changed = is_changed;
    }

    /// Returns the evaluator, for queries about the current state of the function.
    pub fn machine_mut(&mut self) -> &mut Machine<'a> {
        &mut self.machine
    }

    /// Returns the body if it was parsed, and the objects that the pass has created.
    pub fn finish(mut self) -> (Option<IndexedFunction>, Objects) {
        let context = &mut self.machine.context;
        let body = context
            .bodies
            .find_index(context.current_function)
            .map(|body_index| context.bodies.functions.swap_remove(body_index));
        let objects = std::mem::take(&mut context.objects);
        self.machine.into_state().return_to_pool();
        (body, objects)
    }

    /// Returns whether the function changed. An `error` statement ends the pass after its stage.
    pub fn run_stage(&mut self, stage: &Stage) -> EvalResult<bool> {
        let started = self.machine.profile.is_some().then(Instant::now);
        if let Some(profile) = &mut self.machine.profile {
            profile.take_sample(None, Duration::ZERO);
        }
        let is_at_fixpoint = self.converged_stages.contains(&(stage.site, stage.guard));
        let changed = !is_at_fixpoint && self.run_rounds(stage)?;
        self.stop_tracking();
        if changed {
            self.converged_stages.clear();
        }
        if !is_at_fixpoint && (!changed || stage.repeat) {
            self.converged_stages.push((stage.site, stage.guard));
        }
        if stage.ends_pass && self.machine.context.objects.clear_objects() {
            self.machine.clear_caches();
        }
        // The full verifier runs after the last stage.
        let is_last =
            self.machine.context.pass.program.stages.last().is_some_and(|last| std::ptr::eq(last, stage));
        if changed && (!is_last || self.fuel == Some(0) || stage.edits == Scope::Module) {
            let context = &mut self.machine.context;
            let body = context.get_body(context.current_function)?;
            let ir_context = context.pass.context;
            ir_context
                .verify_structure(&body)
                .map_err(|error| self.create_invalid_output_error(&body, error, stage.site))?;
        }
        if let (Some(started), Some(profile)) = (started, &mut self.machine.profile) {
            let reading = std::mem::take(&mut self.machine.context.parse_time);
            self.statistics.parse_time += reading;
            self.statistics.total_time += started.elapsed().saturating_sub(reading);
            for (definition, time) in std::mem::take(&mut profile.time_by_definition).iter() {
                self.statistics.definition_time[definition] += *time;
            }
        }
        Ok(changed)
    }

    /// Renumbers the function's instructions if many are erased, so that the tables indexed by instruction stay small.
    pub fn compact_body(&mut self) {
        let context = &mut self.machine.context;
        if !context.is_changed || !context.objects.is_empty() {
            return;
        }
        let Some(body_index) = context.bodies.find_index(context.current_function) else { return };
        let indexed = &mut context.bodies.functions[body_index];
        if indexed.body.inst_count() > 256 && indexed.body.is_sparse() {
            indexed.compact_instructions();
            self.machine.clear_caches();
        }
    }

    /// Applies the `rewrites` that module edits have caused. Returns the edit that changed the function, if any did.
    pub fn apply_rewrites(&mut self, rewrites: &[Rewrite]) -> EvalResult<Option<Site>> {
        let context = &mut self.machine.context;
        let mut body = Function::clone(&*context.get_body(context.current_function)?);
        let Some(changed) = module::apply_rewrites(context.pass, &mut body, rewrites)? else {
            return Ok(None);
        };
        if let Some(journal) = &mut context.edit_log {
            journal.extend(&changed);
        }
        self.replace_body(body)?;
        Ok(changed.first().map(|&(_, site)| site).or(rewrites.first().map(|rewrite| rewrite.site)))
    }

    /// Weakens the function's attributes for the effects that `callees` have gained, and propagates those to its callers.
    /// `cause` is the module edit of one of those callees. Returns whether the function changed.
    pub fn inherit_side_effects(
        &mut self,
        callees: &CalleeEffects,
        cause: &PendingModuleEdit,
    ) -> EvalResult<bool> {
        let context = &mut self.machine.context;
        let mut body = Function::clone(&*context.get_body(context.current_function)?);
        let previous_attrs = body.attrs;
        let (calls, effects) = module::inherit_side_effects(context.pass, &mut body, callees);
        if !effects.is_empty() {
            context.objects.add_side_effects(context.current_function, &effects, cause.rule, cause.site);
        }
        let is_changed = !calls.is_empty() || body.attrs != previous_attrs;
        if is_changed {
            self.replace_body(body)?;
        }
        Ok(is_changed)
    }

    fn replace_body(&mut self, body: Function) -> EvalResult<()> {
        let context = &mut self.machine.context;
        *context.get_function(context.current_function, Dependency::Everything)? =
            IndexedFunction::new(body.into());
        context.is_changed = true;
        self.machine.clear_caches();
        Ok(())
    }

    /// Verifies that the calls in this function match the signatures that the pass has set.
    pub fn verify_calls(&mut self, signature_changes: &[Rewrite]) -> EvalResult<()> {
        let context = &mut self.machine.context;
        module::verify_calls(context.pass, &*context.get_body(context.current_function)?, signature_changes)
    }

    /// Verifies the function after a pass that changed it. `last_change` is the last stage that did.
    pub fn verify_function(&mut self, last_change: Site) -> EvalResult<()> {
        let started = self.machine.profile.is_some().then(Instant::now);
        let result = self.verify_untimed(last_change);
        self.statistics.verify_time += started.map_or(Duration::ZERO, |started| started.elapsed());
        result
    }

    fn verify_untimed(&mut self, last_change: Site) -> EvalResult<()> {
        let context = &mut self.machine.context;
        let body_index = context.get_body_index(context.current_function, Dependency::Everything)?;
        let indexed = &mut context.bodies.functions[body_index];
        let symbols = VisibleSymbols(context.pass.host, &context.objects);
        let ir_context = context.pass.context;
        let header = Some((indexed.body.ty, indexed.body.attrs));
        let extent = if indexed.verified_signature == header {
            VerificationScope::Changes
        } else {
            VerificationScope::Whole
        };
        let result = ir_context.verify_edited(&indexed.body, &indexed.graph, extent, &symbols);
        debug_assert_eq!(result, ir_context.verify_function(&indexed.body, &symbols));
        if let Err(error) = result {
            let body = indexed.body.clone();
            return Err(self.create_invalid_output_error(&body, error, last_change));
        }
        // A shared body is not worth cloning to cache the result.
        if let Some(body) = std::sync::Arc::get_mut(&mut indexed.body) {
            body.mark_unchanged();
            indexed.verified_signature = header;
        }
        Ok(())
    }

    /// Attributes the verifier's `error` to the rule that caused it, or else to `stage`.
    fn create_invalid_output_error(
        &self,
        body: &Function,
        error: VerifierError,
        stage: Site,
    ) -> Box<RuleDiagnostic> {
        let program = self.machine.context.pass.program;
        let editor = error.locations.iter().find_map(|value| match *value {
            Value::Inst(inst) => match body[inst].origin {
                Origin::Created(rule) | Origin::Edited(rule) => program.rules.get(RuleId::from_bits(rule)),
                Origin::Source => None,
            },
            _ => None,
        });
        let fired = || {
            self.statistics
                .match_counts
                .iter()
                .filter(|(_, count)| **count > 0)
                .map(|(rule, _)| &program.rules[rule])
        };
        let blamed_rule = match editor {
            None if fired().count() == 1 => fired().next(),
            _ => editor,
        };
        let mut diagnostic = RuleDiagnostic::from_function_diagnostic(
            ErrorKind::InvalidOutput,
            body.name,
            error.to_diagnostic(body),
        );
        let subject = match blamed_rule {
            Some(rule) => format!("rule `{}`", rule.name),
            None if program.stages.iter().any(|other| other.site == stage) => {
                format!("stage `{}`", program.get_source_text(stage))
            }
            None => format!("the edit `{}`", program.get_source_text(stage)),
        };
        diagnostic.message = format!("{subject} leaves `{}` invalid: {}", body.name, diagnostic.message);
        if editor.is_some()
            && let Some(&Value::Inst(inst)) = error.locations.first()
        {
            diagnostic.labels[0].1 =
                format!("now `{}`", self.machine.context.pass.context.format_inst(body, inst).trim());
        }
        diagnostic.with_label(SourceLocation::Rule(blamed_rule.map_or(stage, |rule| rule.site)), "")
    }
}
