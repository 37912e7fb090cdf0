//! Provenance: each stage's change to a function and the rules responsible, found by running one stage at a time.

use std::collections::HashMap;
use std::sync::Arc;

use rewright_ir::{Function, Inst, Origin, Sym};
use rewright_rules::StageRunner;
use rewright_rules::program::{RuleId, Site, Stage};

use crate::engine::Engine;
use crate::ids::{PassId, StageNumber, Unit};
use crate::job::Job;

/// A rule of one of a job's passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RuleRef {
    pub pass: PassId,
    pub rule: RuleId,
}

/// A source location in the rules of one of a job's passes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleSite {
    pub pass: PassId,
    pub site: Site,
}

/// The changes that a job made to one function.
pub struct FunctionHistory<'j> {
    pub function: Sym,
    /// One entry for each stage that changed the function. Never empty.
    pub stages: Vec<StageChange<'j>>,
}

pub struct StageChange<'j> {
    pub pass: PassId,
    pub stage: &'j Stage,
    /// Each rule that fired, and how often.
    pub fired: Vec<(RuleRef, u64)>,
    pub change: Change,
}

/// Two states of one function. An instruction or a block has the same index in both.
#[derive(Clone)]
pub struct Change {
    pub before: Arc<Function>,
    pub after: Arc<Function>,
    /// The edits that created, changed, moved or erased each instruction, in order.
    pub edits: HashMap<Inst, Vec<RuleSite>>,
    /// The rule that fired, if there is only one. All other changes are then attributed to it too.
    pub sole_rule: Option<RuleSite>,
}

impl Engine {
    /// Returns the history of each of `functions` that `job` changes, in the same order. The job must be known to
    /// succeed.
    pub fn history<'j>(&self, job: &'j Job, functions: &[Sym]) -> Vec<FunctionHistory<'j>> {
        if functions.is_empty() {
            return Vec::new();
        }
        let mut changes: HashMap<Sym, Vec<StageChange>> =
            functions.iter().map(|&function| (function, Vec::new())).collect();
        for (number, (pass, stage)) in job.all_stages().enumerate() {
            self.visit_before_stage(job, StageNumber(number), stage.is_module_scope, |unit, runner| {
                if let Unit::Function(function) = unit
                    && let Some(changes) = changes.get_mut(&function)
                {
                    changes.extend(StageChange::record(job, PassId(pass), stage, function, runner));
                }
            });
        }
        let found = functions.iter().filter_map(|function| changes.remove_entry(function));
        found
            .filter(|(_, stages)| !stages.is_empty())
            .map(|(function, stages)| FunctionHistory { function, stages })
            .collect()
    }
}

impl FunctionHistory<'_> {
    /// Returns the function after the job.
    pub fn result(&self) -> &Function {
        &self.stages[self.stages.len() - 1].change.after
    }

    /// Returns the rule that created or last changed `inst`, an instruction of the [`result`](Self::result).
    pub fn last_editor(&self, inst: Inst) -> Option<RuleRef> {
        let (Origin::Created(bits) | Origin::Edited(bits)) = self.result()[inst].origin else { return None };
        // An origin does not say which pass its rule is in.
        let editing = self.stages.iter().rev().filter(|stage| stage.change.edits.contains_key(&inst));
        let mut fired = editing.flat_map(|stage| &stage.fired).map(|&(fired, _)| fired);
        fired.find(|fired| fired.rule == RuleId::from_bits(bits))
    }

    /// Returns the composition of the changes of all stages.
    pub fn whole_change(&self) -> Change {
        let mut whole = self.stages[0].change.clone();
        for StageChange { change, .. } in &self.stages[1..] {
            whole.after = change.after.clone();
            whole.sole_rule = None;
            for (&inst, sites) in &change.edits {
                whole.edits.entry(inst).or_default().extend(sites);
            }
        }
        whole
    }
}

impl<'j> StageChange<'j> {
    /// Runs `stage` on `function`. Returns `None` if it changes nothing.
    fn record(
        job: &Job,
        pass: PassId,
        stage: &'j Stage,
        function: Sym,
        runner: &mut StageRunner<'_>,
    ) -> Option<Self> {
        let before = runner.machine_mut().context.get_body(function).ok()?;
        runner.machine_mut().context.edit_log = Some(Vec::new());
        if !runner.run_stage(stage).ok()? {
            return None;
        }
        let mut edits: HashMap<Inst, Vec<RuleSite>> = HashMap::new();
        for (inst, site) in runner.machine_mut().context.edit_log.take()? {
            let sites = edits.entry(inst).or_default();
            let site = RuleSite { pass, site };
            if !sites.contains(&site) {
                sites.push(site);
            }
        }
        let fired = runner.statistics.match_counts.iter().filter(|(_, count)| **count > 0);
        let fired: Vec<_> = fired.map(|(rule, &count)| (RuleRef { pass, rule }, count)).collect();
        let sole_rule = if let [(rule, _)] = fired[..] { Some(job.site_of(rule)) } else { None };
        let change =
            Change { before, after: runner.machine_mut().context.get_body(function).ok()?, edits, sole_rule };
        Some(StageChange { pass, stage, fired, change })
    }
}

impl Change {
    /// Returns the number of instructions in the larger of the two states.
    pub fn instructions(&self) -> usize {
        self.before.insts().count().max(self.after.insts().count())
    }
}

impl Job {
    /// Returns the source location of a rule.
    pub fn site_of(&self, RuleRef { pass, rule }: RuleRef) -> RuleSite {
        RuleSite { pass, site: self[pass].checked().program.rules[rule].site }
    }
}
