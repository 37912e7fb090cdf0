//! The rounds of one stage: find all matches in a snapshot, resolve conflicts among them, and commit their edits.

use std::time::Instant;

use rewright_base::{ErrorKind, LimitKind};
use rewright_ir::Inst;

use super::StageRunner;
use crate::bytecode::get_root_scan;
use crate::commit::{self, CommitResult};
use crate::context::{Dependency, MatchAttempt};
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::program::Stage;
use crate::value::Val;

/// A round of a `repeat` tracks its dependencies, so that the next round retries only the invalidated attempts. A
/// rescan is cheaper after a round that edits more than one in this many instructions, and after a first round whose
/// attempts are fewer than that.
const RESCAN_RATIO: usize = 6;

impl StageRunner<'_> {
    /// Returns whether the function changed.
    pub(super) fn run_rounds(&mut self, stage: &Stage) -> EvalResult<bool> {
        if self.fuel == Some(0)
            || stage.guard.map(|guard| self.machine.run_definition(guard, &[])).transpose()?
                == Some(Val::FALSE)
        {
            return Ok(false);
        }
        let mut attempts = self.collect_all_attempts(stage)?;
        if self.may_rescan && attempts.len() * RESCAN_RATIO < self.get_inst_count() {
            self.stop_tracking();
        }
        let mut changed = false;
        let mut limit = None;
        for round in 0.. {
            self.run_attempts(&attempts)?;
            commit::expand_procedures(&mut self.machine, 0)?;
            let deferred = self.select_matches(stage);
            if self.machine.edits.is_empty() {
                self.machine.matches.clear();
                break;
            }
            let size = self.get_inst_count();
            let rounds = self.machine.context.pass.limits.rounds;
            if round > *limit.get_or_insert(rounds.saturating_add(size)) {
                return Err(self.create_nonconvergence_error(stage, round));
            }
            if self.may_rescan && self.machine.edits.len() * RESCAN_RATIO > size {
                self.stop_tracking();
            }
            attempts = deferred;
            attempts.extend(self.machine.matches.iter().map(|found| (found.rule, found.root)));
            let CommitResult { changed: round_changed, diagnostics, invalidated, changed_insts } =
                commit::commit_edits(&mut self.machine)?;
            let is_repeated =
                |diagnostic: &RuleDiagnostic| round > 0 && self.diagnostics.contains(diagnostic);
            let diagnostics: Vec<RuleDiagnostic> =
                diagnostics.into_iter().filter(|diagnostic| !is_repeated(diagnostic)).collect();
            self.diagnostics.extend(diagnostics);
            changed |= round_changed;
            self.machine.clear_caches();
            if !stage.repeat || !round_changed || self.fuel == Some(0) {
                break;
            }
            if self.machine.context.tracker.is_some() {
                self.collect_next_attempts(stage, &mut attempts, invalidated, &changed_insts)?;
            } else {
                attempts = self.collect_all_attempts(stage)?;
            }
        }
        Ok(changed)
    }

    /// Returns the number of instructions of the function, including erased ones, or 0 if its body is not parsed.
    fn get_inst_count(&mut self) -> usize {
        let context = &mut self.machine.context;
        context
            .bodies
            .find_index(context.current_function)
            .map_or(0, |indexed| context.bodies.functions[indexed].body.inst_count())
    }

    pub(super) fn stop_tracking(&mut self) {
        if let Some(tracker) = self.machine.context.tracker.take() {
            self.machine.scratch_buffers.tracker = tracker;
        }
    }

    /// Returns the attempts of a full scan. In a `repeat`, this also resets dependency tracking.
    fn collect_all_attempts(&mut self, stage: &Stage) -> EvalResult<Vec<MatchAttempt>> {
        if stage.repeat {
            self.machine
                .context
                .tracker
                .insert(std::mem::take(&mut self.machine.scratch_buffers.tracker))
                .clear();
            self.machine.clear_caches();
        }
        let mut attempts = Vec::new();
        for &rule in &stage.rules {
            match get_root_scan(&self.machine.context.pass.program.rules[rule]) {
                Some(scan) => attempts.extend(
                    self.machine.context.scan_instructions(scan)?.into_iter().map(|root| (rule, Some(root))),
                ),
                None => attempts.push((rule, None)),
            }
        }
        Ok(attempts)
    }

    /// Adds to `attempts` those that depend on a change and those rooted at a new instruction, and sorts all of them
    /// into the order of a full scan.
    fn collect_next_attempts(
        &mut self,
        stage: &Stage,
        attempts: &mut Vec<MatchAttempt>,
        invalidated: Vec<Dependency>,
        changed_insts: &[Inst],
    ) -> EvalResult<()> {
        let context = &mut self.machine.context;
        attempts.extend(
            context.tracker.as_mut().expect("a repeat is tracked").invalidate_dependents(invalidated),
        );
        let rules = &context.pass.program.rules;
        let number = context.load_body(context.current_function)?.expect("it was just edited");
        let indexed = &context.bodies.functions[number];
        for &rule in &stage.rules {
            let Some(scan) = get_root_scan(&rules[rule]) else { continue };
            let is_root = |&&inst: &&Inst| {
                if scan.opcodes.is_empty() {
                    indexed.is_non_debug(inst)
                } else {
                    scan.opcodes.contains(&indexed.body[inst].opcode)
                }
            };
            attempts.extend(changed_insts.iter().filter(is_root).map(|&inst| (rule, Some(inst))));
        }
        attempts.retain(|(_, root)| root.is_none_or(|root| indexed.body.block_of(root).is_some()));
        attempts.sort_unstable();
        attempts.dedup();
        if attempts.len() > 1 {
            attempts.sort_by_key(|&(rule, root)| (rule, root.map(|root| indexed.get_position(root))));
        }
        Ok(())
    }

    fn run_attempts(&mut self, attempts: &[MatchAttempt]) -> EvalResult<()> {
        for group in attempts.chunk_by(|a, b| a.0 == b.0) {
            let rule = group[0].0;
            let conditions = &self.machine.context.pass.program.rules[rule].conditions;
            let started = self.machine.profile.as_mut().map(|profile| {
                profile.take_sample(None, self.machine.context.parse_time);
                (Instant::now(), self.machine.context.parse_time)
            });
            self.machine.failed_conditions.clear();
            self.machine.failed_conditions.resize(conditions.len(), false);
            for &(rule, root) in group {
                if let Some(tracker) = &mut self.machine.context.tracker {
                    tracker.begin_dependent(Some((rule, root)));
                }
                self.machine
                    .match_rule(rule, root)
                    .map_err(|error| self.add_attempt_labels(error, (rule, root)))?;
            }
            for (condition, _) in
                conditions.iter().zip(&self.machine.failed_conditions).filter(|(_, failed)| **failed)
            {
                if !self.statistics.failed_conditions.contains(&condition.site) {
                    self.statistics.failed_conditions.push(condition.site);
                }
            }
            if let Some((started, reading)) = started {
                self.statistics.rule_time[rule] +=
                    started.elapsed().saturating_sub(self.machine.context.parse_time - reading);
            }
        }
        Ok(())
    }

    /// Labels an error in a rule file with the rule and the root instruction of the attempt in which it occurred.
    fn add_attempt_labels(
        &mut self,
        mut error: Box<RuleDiagnostic>,
        (rule, root): MatchAttempt,
    ) -> Box<RuleDiagnostic> {
        let context = &mut self.machine.context;
        let program = context.pass.program;
        let rule = &program.rules[rule];
        let root = root.and_then(|root| context.get_location(Val::inst(context.current_function, root)));
        if !error.labels.iter().any(|(location, _)| matches!(location, SourceLocation::Rule(_))) {
            return error;
        }
        let source = program.sites[rule.site].source;
        let is_in_own_file = error.labels.iter().any(
            |(location, _)| matches!(*location, SourceLocation::Rule(site) if program.sites[site].source == source),
        );
        if !is_in_own_file {
            error = error.with_label(SourceLocation::Rule(rule.site), "called from this rule");
        }
        error.with_label(root, format!("while matching `{}` here", rule.name))
    }

    /// Drops the edits of the matches that conflict with an earlier one or exceed the fuel. Returns the attempts of the
    /// conflicting ones.
    fn select_matches(&mut self, stage: &Stage) -> Vec<MatchAttempt> {
        let machine = &mut self.machine;
        let mut dropped = if stage.earliest_wins {
            commit::find_conflicting_matches(machine)
        } else {
            vec![false; machine.matches.len()]
        };
        let deferred = machine
            .matches
            .iter()
            .zip(&dropped)
            .filter(|(_, dropped)| **dropped)
            .map(|(found, _)| (found.rule, found.root))
            .collect();
        for (found, dropped) in machine.matches.iter().zip(&mut dropped).filter(|(_, dropped)| !**dropped) {
            *dropped = self.fuel == Some(0);
            self.fuel = self.fuel.map(|fuel| fuel.saturating_sub(1));
            self.statistics.match_counts[found.rule] += u64::from(!*dropped);
        }
        machine.edits.retain(|edit| !dropped[edit.match_index]);
        deferred
    }

    fn create_nonconvergence_error(&mut self, stage: &Stage, rounds: usize) -> Box<RuleDiagnostic> {
        let program = self.machine.context.pass.program;
        let this = self.machine.context.current_function;
        let mut active_matches = self.machine.matches.clone();
        active_matches.dedup_by_key(|found| found.rule);
        let names: Vec<String> =
            active_matches.iter().map(|found| format!("`{}`", program.rules[found.rule].name)).collect();
        let message = format!(
            "stage `{}` has not converged on `{this}` after {rounds} rounds; still firing: {}",
            stage.name,
            names.join(", ")
        );
        let mut diagnostic = RuleDiagnostic::from_kind(ErrorKind::LimitExceeded(LimitKind::Rounds), message);
        for found in &active_matches {
            diagnostic = diagnostic.with_label(SourceLocation::Rule(program.rules[found.rule].site), "");
        }
        let root = active_matches
            .iter()
            .find_map(|found| self.machine.context.get_location(Val::inst(this, found.root?)));
        diagnostic
            .with_label(root, "last matched here")
            .with_help("look for rules that undo each other, or raise the limit with `--max-rounds`")
    }
}
