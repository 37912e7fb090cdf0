//! Runs a stage's rules as the machine does, but also records the attempts that fail, and explains each.

use std::collections::HashSet;

use rewright_ir::Span;

use super::bindings::get_bound_variables;
use super::formatter::format_brief;
use super::locations::CandidateLocations;
use super::reason::Goal;
use super::search::Search;
use super::tree::{Edit, ExplanationTree, TreeBuilder};
use super::tree_walker::{Decision, Effect, Environment, TreeWalker};
use super::{Explainer, Verdict};
use crate::bytecode::get_root_scan;
use crate::commit;
use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, SourceLocation};
use crate::eval::Machine;
use crate::program::{Body, CondKind, Pat, Rule, RuleId, Stmt};
use crate::value::{Val, ValKind};

/// A match, or the longest partial match of a rule from one root.
pub(super) struct AttemptRecord<'a> {
    pub rule: RuleId,
    pub verdict: Verdict,
    /// The element that the first `match` selected.
    pub root: Option<Val>,
    /// Higher for an attempt that is more relevant to report.
    pub rank: usize,
    /// The number of the rule's conditions that held.
    held_count: usize,
    state: Environment<'a>,
}

impl Explainer<'_> {
    pub(super) fn collect_attempts<'a>(
        &self,
        machine: &mut Machine<'a>,
    ) -> EvalResult<Vec<AttemptRecord<'a>>> {
        let conflicts = self.find_conflicting_matches(machine)?;
        let mut attempts = Vec::new();
        for &id in &self.rules {
            let mut walker = TreeWalker { calls: machine, state: Environment::default() };
            let mut lost = conflicts.iter().filter(|(rule, _)| *rule == id).map(|&(_, lost)| lost);
            let own = self.collect_rule_attempts(id, &mut walker, &mut lost)?;
            attempts.extend(if own.is_empty() { self.find_near_miss(id, machine)? } else { own });
        }
        Ok(attempts)
    }

    /// Returns, for each match in order, its rule and whether it conflicts with an earlier match.
    fn find_conflicting_matches(&self, machine: &mut Machine<'_>) -> EvalResult<Vec<(RuleId, bool)>> {
        if !self.stage.earliest_wins {
            return Ok(Vec::new());
        }
        for &rule in &self.stage.rules {
            let definition = &machine.context.pass.program.rules[rule];
            machine.failed_conditions.resize(definition.conditions.len(), false);
            match get_root_scan(definition) {
                Some(scan) => {
                    for root in machine.context.scan_instructions(scan)? {
                        machine.match_rule(rule, Some(root))?;
                    }
                }
                None => machine.match_rule(rule, None)?,
            }
        }
        let verdicts = commit::find_conflicting_matches(machine);
        let conflicts = machine.matches.iter().map(|found| found.rule).zip(verdicts).collect();
        machine.clear_caches();
        Ok(conflicts)
    }

    fn collect_rule_attempts<'a>(
        &self,
        id: RuleId,
        walker: &mut TreeWalker<'_, 'a>,
        lost: &mut dyn Iterator<Item = bool>,
    ) -> EvalResult<Vec<AttemptRecord<'a>>> {
        let rule = &walker.context_mut().pass.program.rules[id];
        let mut attempts: Vec<AttemptRecord> = Vec::new();
        walker.explore_conjunction(&rule.conditions, 0, &mut |walker, held| {
            let verdict = match held == rule.conditions.len() {
                true if lost.next() == Some(true) => Verdict::Lost,
                true => Verdict::Fired,
                false => Verdict::Failed,
            };
            let root = iter_selected_elements(&walker.state).next();
            let found_nothing = held == 0
                && rule.conditions.first().is_some_and(|first| matches!(first.kind, CondKind::In(..)));
            let mut rank = held;
            if let Some(line) = self.line {
                if !collect_involved_values(walker, rule, held)?
                    .into_iter()
                    .any(|value| is_on_line(walker.context_mut(), value, line))
                {
                    return Ok(());
                }
                // An attempt that starts on the line outranks all that only reach it.
                if root.is_some_and(|root| is_on_line(walker.context_mut(), root, line)) {
                    rank += rule.conditions.len();
                }
            }
            // Of the failures from one root, only the longest partial match is kept, and only if no match there
            // fires.
            attempts.pop_if(|last| {
                last.root == root && last.verdict == Verdict::Failed && last.held_count < held
            });
            let is_superseded =
                verdict == Verdict::Failed && attempts.last().is_some_and(|last| last.root == root);
            if !is_superseded && !found_nothing {
                attempts.push(AttemptRecord {
                    rule: id,
                    verdict,
                    root,
                    rank,
                    held_count: held,
                    state: walker.state.clone(),
                });
            }
            walker.context_mut().check_memory_limit(attempts.len())
        })?;
        Ok(attempts)
    }

    /// Returns an attempt for the instruction on the requested line, which no attempt of rule `id` has bound.
    fn find_near_miss<'a>(
        &self,
        id: RuleId,
        machine: &mut Machine<'a>,
    ) -> EvalResult<Vec<AttemptRecord<'a>>> {
        let context = &mut machine.context;
        let (Some(line), Some(scan)) = (self.line, get_root_scan(&context.pass.program.rules[id])) else {
            return Ok(Vec::new());
        };
        let current_function = context.current_function;
        let body = context.get_body(context.current_function)?;
        let is_near = |inst: &_| scan.opcodes.contains(&body[*inst].opcode) || self.is_rule_named;
        let root = body
            .insts()
            .filter(is_near)
            .map(|inst| Val::inst(current_function, inst))
            .find(|&inst| is_on_line(context, inst, line));
        if root.is_none() {
            return Ok(Vec::new());
        }
        let state = Environment::default();
        Ok(vec![AttemptRecord { rule: id, verdict: Verdict::Unmatched, root, rank: 0, held_count: 0, state }])
    }

    pub(super) fn explain_attempt<'a>(
        &self,
        attempt: AttemptRecord<'a>,
        machine: &mut Machine<'a>,
    ) -> EvalResult<ExplanationTree> {
        let AttemptRecord { verdict, root, held_count: held, state, .. } = attempt;
        let rule = &machine.context.pass.program.rules[attempt.rule];
        let bindings: Vec<_> = get_bound_variables(rule, held)
            .into_iter()
            .map(|var| (rule.variables[var].clone(), state.get(var)))
            .collect();
        let depth = if verdict.is_match() && !self.is_verbose { self.depth } else { usize::MAX };
        let mut search = Search::new(machine, &rule.variables, state, depth);
        let (site, label, reasons) = match (verdict, self.stage.guard) {
            (Verdict::Skipped, Some(definition)) => {
                let goal = Goal { definition, arguments: Vec::new(), result: Val::FALSE, is_element: false };
                (self.stage.site, "this stage is skipped", search.explain_goal(&goal)?)
            }
            (Verdict::Failed, _) => {
                (rule.conditions[held].site, "this fails", search.explain_failure(&rule.conditions[held])?)
            }
            (Verdict::Unmatched, _) => (rule.conditions[0].site, "this does not match", Vec::new()),
            _ => (rule.site, "", search.explain_trail(0)?),
        };
        let edits = if verdict == Verdict::Fired {
            collect_edits_with_objects(&mut search.walker, &rule.edits)?
        } else {
            Vec::new()
        };

        let mut candidates = CandidateLocations::new(
            root.and_then(|root| machine.context.get_location(root)),
            !verdict.is_match(),
        );
        candidates.add_label(SourceLocation::Rule(site), label);
        let mut builder = TreeBuilder::new(self.program, &mut machine.context, candidates, self.is_verbose);
        if verdict != Verdict::Skipped {
            builder.add_bindings(bindings);
        }
        builder.add_reasons(&reasons);
        builder.add_edits(&edits);
        if let (Verdict::Unmatched, Some(root)) = (verdict, root)
            && let CondKind::In(pat, _) = &rule.conditions[0].kind
        {
            let text = format!(
                "✗ {} does not match {}",
                format_brief(builder.formatter.context, root),
                builder.formatter.quote_source(site)
            );
            builder.add_top_level_line(text);
            if let Some(attribute) = find_excluded_attribute(builder.formatter.context, pat, root) {
                builder.add_top_level_line(format!(
                    "  it is `{attribute}`, which a pattern matches only if it says so"
                ));
            }
        }
        Ok(builder.finish())
    }
}

/// Returns the elements that each `match` and `in` selected, in order.
fn iter_selected_elements(state: &Environment<'_>) -> impl Iterator<Item = Val> {
    state.trail.iter().filter_map(|step| match *step {
        Decision::Selected(_, element) => Some(element),
        _ => None,
    })
}

/// Returns the values that an attempt selected or bound and, if all its conditions held, the operands of its edits.
fn collect_involved_values<'a>(
    walker: &mut TreeWalker<'_, 'a>,
    rule: &'a Rule,
    held: usize,
) -> EvalResult<Vec<Val>> {
    let mut values: Vec<Val> = iter_selected_elements(&walker.state).collect();
    values.extend(get_bound_variables(rule, held).into_iter().map(|var| walker.state.get(var)));
    if held == rule.conditions.len() {
        for (_, parts) in collect_edits(walker, &rule.edits)? {
            values.extend(parts.into_iter().map(|(_, value)| value));
        }
    }
    Ok(values)
}

fn collect_edits<'a>(walker: &mut TreeWalker<'_, 'a>, statements: &'a [Stmt]) -> EvalResult<Vec<Edit>> {
    let mut edits = Vec::new();
    walker.run_statements(statements, &mut |walker, effect| {
        if let Effect::Edit(arguments, site) = effect {
            let values = walker.eval_exprs(arguments)?;
            if !matches!(values[..], [only] if matches!(only.kind(), ValKind::List(_, 0))) {
                edits.push((site, arguments.iter().map(|argument| argument.site).zip(values).collect()));
            }
        }
        walker.context_mut().check_memory_limit(edits.len())
    })?;
    Ok(edits)
}

/// Returns the edits of `statements`, followed by the edits of the `new` objects that they reference.
fn collect_edits_with_objects<'a>(
    walker: &mut TreeWalker<'_, 'a>,
    statements: &'a [Stmt],
) -> EvalResult<Vec<Edit>> {
    const MAX_EDITS: usize = 100;
    let mut all = collect_edits(walker, statements)?;
    let mut seen = HashSet::new();
    let mut next = 0;
    while all.len() < MAX_EDITS
        && let Some((_, parts)) = all.get(next).cloned()
    {
        next += 1;
        for (_, object) in parts {
            let Some(crate::context::Fresh { definition, key, .. }) =
                walker.context_mut().get_fresh_object(object)
            else {
                continue;
            };
            if let Body::New(statements) = &walker.context_mut().pass.program.definitions[definition].body
                && seen.insert((definition, key))
            {
                walker.state = Environment::from_arguments(
                    &[walker.context_mut().heap.get_items(key), &[object]].concat(),
                );
                all.extend(collect_edits(walker, statements)?);
            }
        }
    }
    Ok(all)
}

/// Returns whether `value`, or one of its direct elements, overlaps `line` in the current function.
fn is_on_line(context: &mut EvalContext<'_>, value: Val, line: Span) -> bool {
    [&[value], context.heap.get_items(value)].concat().into_iter().any(|value| {
        matches!(context.get_location(value), Some(SourceLocation::Code(function, span))
            if function == context.current_function && span.start < line.end && line.start < span.end)
    })
}

/// Returns an attribute such as `volatile` that by itself prevents `inst` from matching `pat`.
fn find_excluded_attribute(context: &mut EvalContext<'_>, pat: &Pat, inst: Val) -> Option<rewright_ir::Sym> {
    match pat {
        Pat::And(first, _) => find_excluded_attribute(context, first, inst),
        Pat::Or(alternatives) => {
            alternatives.iter().find_map(|(pat, _)| find_excluded_attribute(context, pat, inst))
        }
        Pat::Inst(pattern, _) => {
            let pattern = &context.pass.program.patterns[*pattern];
            let data = context.get_inst_data(inst).ok()?;
            if !pattern.opcodes.contains(&data.opcode) {
                return None;
            }
            data.attrs.list().iter().map(|attr| attr.key).find(|key| pattern.excluded.contains(key))
        }
        _ => None,
    }
}
