//! Explains why the rules of a job did or did not fire, and lists the contents of its relations.

mod list;
mod names;
mod source_map;

use rewright_base::ErrorKind;
use rewright_ir::{Diagnostic, Severity};
use rewright_rules::RuleDiagnostic;
use rewright_rules::explain::{Explainer, Finding, Findings, Verdict};
use rewright_rules::program::{Program, RuleId, Stage};

use crate::engine::Engine;
use crate::ids::{StageNumber, Unit};
use crate::job::Job;
use names::check_name_exists;
use source_map::{Selection, SourceMap};

/// Selects the matches to explain. A match must satisfy every filter that is set.
pub struct Question {
    /// A 1-based line number. The first line of a function selects the whole function.
    pub line: Option<usize>,
    pub function: Option<String>,
    pub stage: Option<String>,
    pub rule: Option<String>,
    /// The maximum number of matches to explain for each rule and verdict.
    pub limit: usize,
    /// The maximum call depth to which the derivation of a match that fired is shown.
    pub depth: usize,
    /// Whether to include secondary reasons.
    pub in_full: bool,
}

#[derive(Default)]
pub struct Answer {
    /// Each explanation is a remark with the verdict and its location, and the lines that give the reasons.
    pub explanations: Vec<(Diagnostic, Vec<String>)>,
    /// The rows that [`Engine::list`] returns.
    pub rows: Vec<String>,
    /// The errors that stopped the job. The stages before them are still explained.
    pub errors: Vec<Diagnostic>,
}

impl Engine {
    /// Explains the matches that `question` selects. Returns an error if it contains an unknown name, or a line
    /// outside any function.
    pub fn explain(&self, job: &Job, question: &Question) -> Result<Answer, Diagnostic> {
        let stages: Vec<(&Program, &Stage)> =
            job.all_stages().map(|(pass, stage)| (&job.passes[pass].checked.program, stage)).collect();
        question.check_names(&stages)?;
        let mut answer = Answer { errors: self.collect_errors(job, None), ..Answer::default() };
        let Some(source_map) = SourceMap::new(self, job) else { return Ok(answer) };
        let function = source_map.find_function(question.function.as_deref())?;
        let selection = match question.line {
            Some(line) => source_map.select_line(line, function)?,
            None => Selection { function, line: None },
        };

        let mut explainers = Vec::new();
        for (number, &(program, stage)) in stages.iter().enumerate() {
            let Some(mut explainer) = question.create_explainer(program, stage, &selection) else { continue };
            let is_reached = answer.errors.is_empty() || self.collect_errors(job, Some(number)).is_empty();
            if !is_reached {
                continue;
            }
            self.visit_before_stage(job, StageNumber(number), stage.is_module_scope, |unit, runner| {
                if selection.function.is_none_or(|selected| unit == Unit::Function(selected))
                    && let Err(diagnostic) = explainer.explain_function(runner)
                    && answer.errors.is_empty()
                {
                    answer.errors.push(source_map.resolve_diagnostic(&diagnostic, program));
                }
            });
            explainers.push(explainer);
        }
        answer.add_explanations(&explainers, question.line, &source_map);
        Ok(answer)
    }

    /// Returns the errors of the first `stages` stages of `job`, or of all stages for `None`.
    fn collect_errors(&self, job: &Job, stages: Option<usize>) -> Vec<Diagnostic> {
        self.run(&Job { stages, ..job.clone() })
            .diagnostics
            .into_iter()
            .filter(Diagnostic::is_error)
            .collect()
    }
}

impl Question {
    fn check_names(&self, stages: &[(&Program, &Stage)]) -> Result<(), Diagnostic> {
        check_name_exists(
            "stage",
            self.stage.as_deref(),
            stages.iter().map(|(_, stage)| stage.name.as_str()),
        )?;
        let rules = stages
            .iter()
            .filter(|(_, stage)| self.selects_stage(stage))
            .flat_map(|(program, stage)| stage.rules.iter().map(|&rule| program.rules[rule].name.as_str()));
        check_name_exists("rule", self.rule.as_deref(), rules)
    }

    fn selects_stage(&self, stage: &Stage) -> bool {
        self.stage.as_ref().is_none_or(|name| *name == stage.name)
    }

    /// Returns `None` if no rule of `stage` is selected.
    fn create_explainer<'p>(
        &self,
        program: &'p Program,
        stage: &'p Stage,
        selection: &Selection,
    ) -> Option<Explainer<'p>> {
        let mut rules = stage.rules.clone();
        rules.retain(|&rule| self.rule.as_ref().is_none_or(|name| *name == program.rules[rule].name));
        (self.selects_stage(stage) && !rules.is_empty()).then(|| Explainer {
            program,
            stage,
            rules,
            is_rule_named: self.rule.is_some(),
            line: selection.line,
            limit: self.limit,
            depth: self.depth,
            is_verbose: self.in_full,
            findings: Default::default(),
            truncated_repeats: Vec::new(),
        })
    }
}

impl Answer {
    fn add_explanations(
        &mut self,
        explainers: &[Explainer<'_>],
        line: Option<usize>,
        source_map: &SourceMap,
    ) {
        // Near misses are shown only if no pattern matches.
        let mut verdicts = explainers.iter().flat_map(|explainer| explainer.findings.keys());
        let show_near_misses = verdicts.all(|&(_, verdict)| verdict == Verdict::Unmatched);
        for explainer in explainers {
            for (function, round) in &explainer.truncated_repeats {
                let stage = &explainer.stage.name;
                self.add_remark(format!(
                    "stage `{stage}` continues in `{function}` after round {round}; later matches are omitted"
                ));
            }
            for &rule in &explainer.rules {
                let found = explainer.findings.range((rule, Verdict::Fired)..=(rule, Verdict::Unmatched));
                if line.is_none() && self.errors.is_empty() && found.clone().next().is_none() {
                    self.add_remark(format!(
                        "rule `{}` finds nothing to match",
                        explainer.program.rules[rule].name
                    ));
                }
                for (&(_, verdict), findings) in found {
                    if verdict != Verdict::Unmatched || show_near_misses {
                        self.add_rule_explanations(source_map, explainer, rule, verdict, findings);
                    }
                }
            }
        }
        if let Some(line) = line
            && self.explanations.is_empty()
            && self.errors.is_empty()
        {
            self.add_remark(format!("no rule matches anything on line {line} of `{}`", source_map.name));
        }
    }

    fn add_remark(&mut self, message: String) {
        self.explanations.push((Diagnostic::new(Severity::Remark, message), Vec::new()));
    }

    fn add_rule_explanations(
        &mut self,
        source_map: &SourceMap,
        explainer: &Explainer<'_>,
        rule: RuleId,
        verdict: Verdict,
        findings: &Findings,
    ) {
        let rule = &explainer.program.rules[rule].name;
        let outcome = match verdict {
            Verdict::Fired => "fires",
            Verdict::Lost => "conflicts with an earlier match",
            Verdict::Failed | Verdict::Unmatched => "does not fire",
            Verdict::Skipped => "is not tried",
        };
        for Finding { subject, function, round, tree: account, .. } in &findings.shown {
            let mut message = format!("rule `{rule}` {outcome}");
            if let Some(subject) = subject
                && verdict != Verdict::Skipped
            {
                message += &format!(" for {subject}");
            }
            if !explainer.stage.is_module_scope {
                message += &format!(" in `{function}`");
            }
            if let Some(round) = round {
                message += &format!(", in round {round} of `{}`", explainer.stage.name);
            }
            let diagnostic = RuleDiagnostic {
                kind: ErrorKind::Other,
                severity: Severity::Remark,
                message,
                labels: account.labels.clone(),
                help: None,
            };
            let lines = account.lines.iter().flat_map(|line| source_map.format_line(line)).collect();
            self.explanations.push((source_map.resolve_diagnostic(&diagnostic, explainer.program), lines));
        }
        if let more @ 1.. = findings.count - findings.shown.len() {
            let further = if findings.shown.is_empty() { "" } else { " more" };
            let plural = if more == 1 { "" } else { "s" };
            self.add_remark(format!(
                "rule `{rule}` {outcome} at {more}{further} location{plural}; select a line, or raise `--limit`"
            ));
        }
    }
}
