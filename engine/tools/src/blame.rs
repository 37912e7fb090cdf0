//! Finds the rule match that introduces a difference, by bisecting on optimisation fuel.
//!
//! A partially applied lowering is often invalid. So the bisection looks for exactly the difference that the
//! complete job produces, and reports every candidate rule if it ends among inconclusive results.

use rewright_driver::{Engine, Job, Output, RuleRef};
use rewright_ir::{Diagnostic, Module, Severity};
use rewright_verify::{CompareOptions, Difference, Verdict};

use crate::parse_output;

#[derive(Clone, Copy, PartialEq)]
enum BisectionResult {
    Same,
    Reproduces,
    Inconclusive,
}

/// A job whose result differs from its input.
pub struct Blame<'a> {
    pub engine: &'a Engine,
    pub job: &'a Job,
    pub before: &'a dyn Module,
    pub after: &'a dyn Module,
    pub difference: &'a Difference,
    pub options: CompareOptions,
}

impl Blame<'_> {
    /// Returns an error that names the responsible rule. `output` is the output of the complete job.
    pub fn find_responsible_rule(mut self, output: &Output) -> Option<Diagnostic> {
        self.options.functions = Vec::from_iter(self.difference.entry.map(|entry| entry.to_string()));
        let total: u64 = output.matches.iter().map(|(_, count)| count).sum();
        let first_bad = bisect_range(total, |fuel| self.classify_fuel(fuel) == BisectionResult::Reproduces);
        let last_good = match self.classify_fuel(first_bad.checked_sub(1)?) {
            BisectionResult::Same => first_bad - 1,
            _ => bisect_range(first_bad, |fuel| self.classify_fuel(fuel) != BisectionResult::Same) - 1,
        };
        let mut candidates = self.find_rules_fired_between(last_good, first_bad);
        let editor = self.find_last_editor();
        if let Some(&matching) = candidates.iter().rfind(|&&candidate| Some(candidate) == editor) {
            candidates = vec![matching];
        }

        let named: Vec<String> =
            candidates.iter().map(|&candidate| describe_rule(self.job, candidate)).collect();
        let message = match &named[..] {
            [only] => format!("the difference comes with {only}"),
            _ => format!("the difference comes with one of these: {}", named.join("; ")),
        };
        let mut diagnostic = Diagnostic::new(Severity::Error, message);
        for RuleRef { pass, rule } in candidates {
            let program = &self.job[pass].checked().program;
            diagnostic.labels.push(program.make_label(program.rules[rule].site, ""));
        }
        Some(diagnostic.help(format!(
            "`opt --fuel {last_good}` gives a result without it, and `--fuel {first_bad}` one with it"
        )))
    }

    fn run_with_fuel(&self, fuel: u64) -> Output {
        let mut job = self.job.clone();
        job.fuel = Some(fuel);
        self.engine.run(&job)
    }

    fn classify_fuel(&self, fuel: u64) -> BisectionResult {
        let is_valid = |module: &dyn Module| {
            module.bodies().iter().all(|body| {
                let read = module.context().parse_body(body.name, module.text().slice(body.span.range()));
                read.is_ok_and(|function| module.context().verify_function(&function, module).is_ok())
            })
        };
        let Some(after) =
            parse_output(self.before, &self.run_with_fuel(fuel)).filter(|after| is_valid(&**after))
        else {
            return BisectionResult::Inconclusive;
        };
        match rewright_verify::compare(self.before, &*after, &self.options, &mut |_| {})
            .map(|report| report.verdict)
        {
            Ok(Verdict::Same) => BisectionResult::Same,
            Ok(Verdict::Differs(other)) if other.kind == self.difference.kind => BisectionResult::Reproduces,
            _ => BisectionResult::Inconclusive,
        }
    }

    fn find_rules_fired_between(&self, less: u64, more: u64) -> Vec<RuleRef> {
        let less = self.run_with_fuel(less).tallies;
        let more = self.run_with_fuel(more).tallies;
        let passes = self.job.pass_ids().zip(less.iter().zip(&more));
        let gained = passes.flat_map(|(pass, (less, more))| {
            more.match_counts
                .iter()
                .filter(|&(rule, &count)| count > less.match_counts[rule])
                .map(move |(rule, _)| RuleRef { pass, rule })
        });
        gained.collect()
    }

    /// Returns the rule that created or last changed the instruction at which `after` failed.
    fn find_last_editor(&self) -> Option<RuleRef> {
        let frame = self.difference.error.backtrace.first()?;
        let body = self.after.bodies().iter().find(|body| body.name == frame.function)?;
        let printed =
            self.after.context().parse_body(body.name, self.after.text().slice(body.span.range())).ok()?;
        let position =
            printed.insts().position(|inst| printed[inst].span.shifted(body.span.start) == frame.span)?;
        let history = self.engine.history(self.job, &[frame.function]).pop()?;
        history.last_editor(history.result().insts().nth(position)?)
    }
}

pub(crate) fn describe_rule(job: &Job, RuleRef { pass, rule }: RuleRef) -> String {
    let program = &job[pass].checked().program;
    let pass = job[pass].name();
    let stage =
        program.stages.iter().find(|stage| stage.rules.contains(&rule)).map_or("", |stage| &stage.name);
    format!("rule `{}` in stage `{stage}` of `{pass}`", program.rules[rule].name)
}

/// Returns an `n` in `1..=limit` such that `predicate` is true for `n` and false for `n - 1`. Assumes that it is
/// false for 0 and true for `limit`.
fn bisect_range(limit: u64, predicate: impl Fn(u64) -> bool) -> u64 {
    let mut low = 0;
    let mut high = limit;
    while low + 1 < high {
        let middle = low.midpoint(high);
        if predicate(middle) {
            high = middle;
        } else {
            low = middle;
        }
    }
    high
}
