//! Explains why rules did or did not fire, and lists the values of relations.
//!
//! ```text
//! matches --tree_walker--> attempts --search--> reasons --tree--> lines and labels
//! ```
//!
//! This module needs no annotations in the rules, and does not run during an ordinary pass.

mod attempts;
mod bindings;
mod formatter;
mod locations;
mod query;
mod reason;
#[cfg(test)]
mod reference;
mod search;
mod tree;
mod tree_walker;

use std::collections::BTreeMap;

use rewright_ir::{Span, Sym};

use crate::StageRunner;
use crate::diagnostic::EvalResult;
use crate::eval::Machine;
use crate::program::{Program, RuleId, Stage};
use crate::value::Val;
use attempts::AttemptRecord;
pub use query::{Row, can_enumerate, query_definition};
pub use tree::{ExplanationTree, Line};

/// The explanations of one stage, gathered function by function.
pub struct Explainer<'p> {
    /// The program whose text and comments are quoted.
    pub program: &'p Program,
    pub stage: &'p Stage,
    /// The rules of the stage to explain.
    pub rules: Vec<RuleId>,
    /// Whether the rule was requested by name, so that even an instruction with another opcode is a near miss.
    pub is_rule_named: bool,
    /// If set, only the matches that bind a value in this span of the function's text are explained.
    pub line: Option<Span>,
    /// The maximum number of matches to explain for each rule and verdict. The others are only counted.
    pub limit: usize,
    /// The maximum call depth to which the reasons for a fired match are followed.
    pub depth: usize,
    /// Whether to include secondary causes.
    pub is_verbose: bool,
    pub findings: BTreeMap<(RuleId, Verdict), Findings>,
    /// The functions in which a `repeat` had too many rounds to explain, each with the last round explained.
    pub truncated_repeats: Vec<(Sym, usize)>,
}

/// Explaining a round scans the whole function. This bounds the total number of instructions scanned.
const MAX_SCANNED_INSTRUCTIONS: usize = 1_000_000;
/// This many rounds are explained however large the function is.
const MIN_ROUNDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fired,
    /// The match overlaps an earlier one, in an `earliest wins` stage.
    Lost,
    Failed,
    /// The stage's `when` does not hold for the function.
    Skipped,
    /// The instruction on the requested line does not match the rule's first pattern.
    Unmatched,
}

impl Verdict {
    /// Whether all of the rule's conditions held.
    fn is_match(self) -> bool {
        matches!(self, Verdict::Fired | Verdict::Lost)
    }
}

#[derive(Default)]
pub struct Findings {
    pub count: usize,
    /// The highest-ranked explanations, in the order in which they were found.
    pub shown: Vec<Finding>,
}

pub struct Finding {
    /// The element that the rule's first `match` selected.
    pub subject: Option<String>,
    pub function: Sym,
    /// Counted from 1, and only in a `repeat`.
    pub round: Option<usize>,
    pub tree: ExplanationTree,
    rank: usize,
}

impl Explainer<'_> {
    /// Explains the stage for the function of `run`, which must be in its state at the start of the stage.
    ///
    /// A `repeat` is run round by round. Matches that fire are explained in their round, and the others at the
    /// fixpoint. Deep recursions need a stack of 256 MiB.
    pub fn explain_function(&mut self, run: &mut StageRunner<'_>) -> EvalResult<()> {
        let machine = run.machine_mut();
        if let Some(guard) = self.stage.guard
            && machine.call_definition(guard, &[])? == Val::FALSE
        {
            let mut attempts = self.collect_attempts(machine)?;
            attempts.retain(|attempt| attempt.verdict != Verdict::Unmatched);
            attempts.dedup_by_key(|attempt| attempt.rule);
            for attempt in &mut attempts {
                attempt.verdict = Verdict::Skipped;
            }
            return self.record_attempts(machine, attempts, None);
        }
        if !self.stage.repeat {
            let attempts = self.collect_attempts(machine)?;
            return self.record_attempts(machine, attempts, None);
        }
        self.explain_rounds(run)
    }

    fn explain_rounds(&mut self, run: &mut StageRunner<'_>) -> EvalResult<()> {
        let one_round = Stage { repeat: false, guard: None, ..self.stage.clone() };
        let context = &run.machine_mut().context;
        let current_function = context.current_function;
        let rounds = context.pass.limits.rounds;
        let mut scanned_count = 0;
        for round in 1.. {
            scanned_count += run.machine_mut().context.get_body(current_function)?.inst_count();
            if round > rounds || round > MIN_ROUNDS && scanned_count > MAX_SCANNED_INSTRUCTIONS {
                self.truncated_repeats.push((current_function, round - 1));
                run.run_stage(&Stage { guard: None, ..self.stage.clone() })?;
                break;
            }
            let mut attempts = self.collect_attempts(run.machine_mut())?;
            attempts.retain(|attempt| attempt.verdict.is_match());
            self.record_attempts(run.machine_mut(), attempts, Some(round))?;
            if !run.run_stage(&one_round)? {
                break;
            }
        }
        let mut attempts = self.collect_attempts(run.machine_mut())?;
        attempts.retain(|attempt| !attempt.verdict.is_match());
        self.record_attempts(run.machine_mut(), attempts, None)
    }

    fn record_attempts<'a>(
        &mut self,
        machine: &mut Machine<'a>,
        attempts: Vec<AttemptRecord<'a>>,
        round: Option<usize>,
    ) -> EvalResult<()> {
        for attempt in attempts {
            let key = (attempt.rule, attempt.verdict);
            let findings = self.findings.entry(key).or_default();
            findings.count += 1;
            if findings.shown.len() >= self.limit {
                let least = findings.shown.iter().enumerate().rev().min_by_key(|(_, finding)| finding.rank);
                let Some((least, _)) = least.filter(|(_, least)| least.rank < attempt.rank) else { continue };
                findings.shown.remove(least);
            }
            let rank = attempt.rank;
            let function = machine.context.current_function;
            let subject = attempt.root.map(|root| formatter::format_brief(&mut machine.context, root));
            let tree = self.explain_attempt(attempt, machine)?;
            let finding = Finding { subject, function, round, tree, rank };
            self.findings.entry(key).or_default().shown.push(finding);
        }
        Ok(())
    }
}
