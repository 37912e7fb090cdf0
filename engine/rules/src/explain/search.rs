//! Determines why a condition holds or fails, as a graph of [`Reason`]s.
//!
//! The machine has evaluated every call already, so the search only chooses which cause to report: one witness, one
//! counterexample, the conjunct that ended the longest partial match, and all alternatives of a failed `or`. Each
//! call is followed once. A cause that does not lead back to an active call is preferred.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::bindings::{Binding, condition_binds};
use super::reason::{Claim, Followed, Goal, Reason, Reasons, is_circular, merge_mismatches};
use super::tree_walker::{Decision, Effect, Environment, TreeWalker};
use crate::diagnostic::EvalResult;
use crate::eval::Machine;
use crate::program::{Body, Cond, CondKind, DefId, Expr, ExprKind, Program, Site, Stmt, Variables};
use crate::value::{Val, ValKind};

/// The maximum number of calls that one explanation follows.
const MAX_GOALS: usize = 300_000;
/// The maximum native stack use. A limit on calls would not suffice, since bodies differ in depth.
const MAX_STACK_BYTES: usize = 128 << 20;
/// The maximum number of solutions that are compared for the best cause.
const MAX_CHOICES: usize = 500;

pub(super) struct Search<'w, 'a> {
    pub walker: TreeWalker<'w, 'a>,
    program: &'a Program,
    /// The variables of the body being walked.
    variables: &'a Variables,
    /// The reasons for each call, or `None` while the call is active.
    goals: FxHashMap<Goal, Option<Reasons>>,
    depth_left: usize,
    stack_base: usize,
}

impl<'w, 'a> Search<'w, 'a> {
    pub fn new(
        machine: &'w mut Machine<'a>,
        variables: &'a Variables,
        state: Environment<'a>,
        depth: usize,
    ) -> Self {
        let program = machine.context.pass.program;
        Search {
            walker: TreeWalker { calls: machine, state },
            program,
            variables,
            goals: FxHashMap::default(),
            depth_left: depth,
            stack_base: get_stack_address(),
        }
    }

    pub fn explain_failure(&mut self, condition: &'a Cond) -> EvalResult<Reasons> {
        match &condition.kind {
            CondKind::And(parts) => self.explain_failed_conjunction(parts),
            CondKind::Or(parts) => {
                let reasons =
                    parts.iter().map(|part| self.explain_failure(part)).collect::<EvalResult<Vec<_>>>()?;
                Ok(merge_mismatches(self.program, reasons.concat()))
            }
            CondKind::Not(inner) => self.explain_success(inner),
            CondKind::Once(inner) => self.explain_failure(inner),
            CondKind::All(domain, body) => self.explain_counterexample(domain, body),
            CondKind::Holds(test) => self.explain_bool(test, false),
            CondKind::Is(subject, _) => self.explain_pattern_match(condition.site, false, subject),
            CondKind::In(_, list) => self.explain_test(condition.site, false, std::slice::from_ref(list)),
        }
    }

    fn explain_success(&mut self, condition: &'a Cond) -> EvalResult<Reasons> {
        let before = self.walker.state.trail.len();
        let mut solutions = Vec::new();
        let searched = self.walker.solve_condition(condition, &mut |walker| {
            solutions.push(walker.state.clone());
            Ok(solutions.len() == MAX_CHOICES)
        });
        // The machine stopped at the first solution, so an error after it is ignored.
        if solutions.is_empty() {
            searched?;
        }
        self.choose_acyclic_reasons(solutions, |search| search.explain_trail(before))
    }

    /// Returns the reasons for the decisions of the current solution, starting at index `first`.
    pub fn explain_trail(&mut self, first: usize) -> EvalResult<Reasons> {
        let mut reasons = Vec::new();
        for index in first..self.walker.state.trail.len() {
            reasons.extend(match self.walker.state.trail[index] {
                Decision::Failed(condition) => self.explain_failure(condition)?,
                Decision::Selected(list, element) => self.explain_membership(list, element)?,
                Decision::Held(condition) => self.explain_held_condition(condition)?,
            });
        }
        Ok(reasons)
    }

    fn explain_held_condition(&mut self, condition: &'a Cond) -> EvalResult<Reasons> {
        match &condition.kind {
            CondKind::Holds(test) => self.explain_bool(test, true),
            CondKind::Not(inner) => self.explain_failure(inner),
            CondKind::All(domain, _) => {
                let mut cases = 0;
                self.walker.solve_condition(domain, &mut |_| {
                    cases += 1;
                    Ok(false)
                })?;
                Ok(Reason::new_list(
                    Claim::All { cases, failures: 0, example: Vec::new() },
                    true,
                    domain.site,
                    Vec::new(),
                ))
            }
            CondKind::Is(_, pat) if !pat.is_refutable() => Ok(Vec::new()),
            CondKind::Is(subject, _) => self.explain_pattern_match(condition.site, true, subject),
            CondKind::Once(inner) => self.explain_success(inner),
            CondKind::And(_) | CondKind::Or(_) | CondKind::In(..) => self.explain_success(condition),
        }
    }

    /// Explains why an `and` fails, by the conjunct that ended its longest partial matches.
    fn explain_failed_conjunction(&mut self, parts: &'a [Cond]) -> EvalResult<Reasons> {
        let mut max_held = 0;
        let mut tries = 0;
        let mut ends = Vec::new();
        self.walker.explore_conjunction(parts, 0, &mut |walker, held| {
            if held > max_held {
                max_held = held;
                tries = 0;
                ends.clear();
            }
            if held == max_held {
                tries += 1;
                if ends.len() < MAX_CHOICES {
                    ends.push(walker.state.clone());
                }
            }
            Ok(())
        })?;
        let Some(failed) = parts.get(max_held) else { return Ok(Vec::new()) };
        let causes = self.choose_acyclic_reasons(ends, |search| search.explain_failure(failed))?;
        Ok(if tries > 1 {
            Reason::new_list(Claim::Never { tries }, false, failed.site, causes)
        } else {
            causes
        })
    }

    fn explain_counterexample(&mut self, domain: &'a Cond, body: &'a Cond) -> EvalResult<Reasons> {
        let mut cases = 0;
        let mut failures = 0;
        let mut examples = Vec::new();
        let searched = self.walker.solve_condition(domain, &mut |walker| {
            cases += 1;
            if !walker.has_solution(body)? {
                failures += 1;
                if failures <= MAX_CHOICES {
                    examples.push(walker.state.clone());
                }
            }
            Ok(false)
        });
        if examples.is_empty() {
            searched?;
        }
        let named: Vec<_> = self
            .variables
            .iter()
            .filter(|&(var, name)| !name.is_empty() && condition_binds(domain, var))
            .collect();
        self.choose_acyclic_reasons(examples, |search| {
            let example: Vec<Binding> =
                named.iter().map(|&(var, name)| (name.clone(), search.walker.state.get(var))).collect();
            Ok(Reason::new_list(
                Claim::All { cases, failures, example },
                false,
                domain.site,
                search.explain_failure(body)?,
            ))
        })
    }

    /// Returns the reasons for the first of `states` in which they are not circular, or else for the first state.
    fn choose_acyclic_reasons(
        &mut self,
        states: Vec<Environment<'a>>,
        explain: impl Fn(&mut Self) -> EvalResult<Reasons>,
    ) -> EvalResult<Reasons> {
        let mut first = None;
        for state in states {
            let reasons = self.with_state(state, &explain)?;
            if !is_circular(&reasons) {
                return Ok(reasons);
            }
            first.get_or_insert(reasons);
        }
        Ok(first.unwrap_or_default())
    }

    fn with_state<T>(&mut self, state: Environment<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.walker.state, state);
        let result = work(self);
        self.walker.state = outer;
        result
    }

    /// Explains why the Boolean expression `test` has the value `holds`.
    fn explain_bool(&mut self, test: &'a Expr, holds: bool) -> EvalResult<Reasons> {
        match &test.kind {
            ExprKind::Builtin(builtin, operands) => {
                let is_membership = builtin.get_builtin().role == crate::builtins::Role::Membership;
                if holds && is_membership && matches!(operands[1].kind, ExprKind::Call(..)) {
                    let element = self.walker.eval_expr(&operands[0])?;
                    return self.explain_membership(&operands[1], element);
                }
                // `x not in list` has no site for its positive half.
                let after_element = || {
                    self.program
                        .get_source_text(test.site)
                        .strip_prefix(self.program.get_source_text(operands[0].site))
                };
                let is_negated =
                    is_membership && after_element().is_some_and(|rest| rest.trim_start().starts_with("not"));
                self.explain_test(test.site, holds != is_negated, operands)
            }
            ExprKind::Option(_) => {
                Ok(Reason::new_list(Claim::Test(Vec::new()), holds, test.site, Vec::new()))
            }
            _ => match self.explain_value(test)? {
                none if none.is_empty() => {
                    Ok(Reason::new_list(Claim::Test(Vec::new()), holds, test.site, none))
                }
                reasons => Ok(reasons),
            },
        }
    }

    fn explain_pattern_match(&mut self, site: Site, holds: bool, subject: &'a Expr) -> EvalResult<Reasons> {
        let claim = Claim::Matches {
            subject: subject.site,
            value: self.walker.eval_expr(subject)?,
            conditions: vec![site],
        };
        Ok(Reason::new_list(claim, holds, site, self.explain_value(subject)?))
    }

    fn explain_test(&mut self, site: Site, holds: bool, operands: &'a [Expr]) -> EvalResult<Reasons> {
        let mut values = Vec::new();
        let mut causes = Vec::new();
        for operand in operands {
            values.push((operand.site, self.walker.eval_expr(operand)?));
            causes.extend(self.explain_value(operand)?);
        }
        Ok(Reason::new_list(Claim::Test(values), holds, site, causes))
    }

    /// Explains the value of `expr` if it results from a decision: a Bool, a variant, `none` or an empty list.
    /// Other values need no explanation.
    fn explain_value(&mut self, expr: &'a Expr) -> EvalResult<Reasons> {
        let value = self.walker.eval_expr(expr)?;
        let is_decided = match value.kind() {
            ValKind::Record(tag, ..) => tag.variant_index().is_some(),
            other => matches!(other, ValKind::Bool(_) | ValKind::None | ValKind::List(_, 0)),
        };
        if let ExprKind::Collect { .. } = expr.kind
            && self.walker.context_mut().heap.get_items(value).contains(&Val::NONE)
        {
            return self.explain_membership(expr, Val::NONE);
        } else if !is_decided && !matches!((&expr.kind, value.kind()), (ExprKind::Var(_), ValKind::List(..)))
        {
            return Ok(Vec::new());
        }
        match &expr.kind {
            ExprKind::Call(definition, arguments) => {
                self.explain_call(*definition, arguments, value, false, expr.site)
            }
            ExprKind::Var(var) => {
                self.walker.state.origins[*var].map_or(Ok(Vec::new()), |origin| self.explain_value(origin))
            }
            ExprKind::Test(condition) if value == Val::TRUE => self.explain_success(condition),
            ExprKind::Test(condition) => self.explain_failure(condition),
            ExprKind::Collect { condition, .. } => {
                // No single candidate is the cause of an empty list.
                let mut reasons = self.explain_failure(condition)?;
                for reason in reasons.iter_mut().filter(|reason| matches!(reason.claim, Claim::Never { .. }))
                {
                    Rc::make_mut(reason).causes.clear();
                }
                Ok(reasons)
            }
            ExprKind::Choose(arms) => self.explain_choice(arms),
            ExprKind::Builtin(..) if matches!(value.kind(), ValKind::Bool(_)) => {
                self.explain_bool(expr, value == Val::TRUE)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Explains which arm an `if` or a `case` selected, and that arm's value.
    fn explain_choice(&mut self, arms: &'a [(Cond, Expr)]) -> EvalResult<Reasons> {
        let chosen = self.walker.choose_arm(arms)?;
        let (condition, value) = &arms[chosen];
        let own = match &value.kind {
            ExprKind::Builtin(_, operands) if self.walker.eval_expr(value)? == Val::NONE => {
                self.explain_test(value.site, false, operands)?
            }
            _ => self.explain_value(value)?,
        };
        let mut reasons = Vec::new();
        for (skipped, _) in &arms[..chosen] {
            reasons.extend(self.explain_failure(skipped)?);
        }
        let taken = self.explain_success(condition)?;
        // Mismatches of the other patterns are reported only if there is no other reason.
        if !taken.is_empty() || !own.is_empty() || !reasons.iter().all(|reason| reason.is_plain_mismatch()) {
            reasons.retain(|reason| !reason.is_plain_mismatch());
        }
        Ok([merge_mismatches(self.program, reasons), taken, own].concat())
    }

    /// Explains why `list` contains `element`.
    fn explain_membership(&mut self, list: &'a Expr, element: Val) -> EvalResult<Reasons> {
        match &list.kind {
            ExprKind::Call(definition, arguments) => {
                self.explain_call(*definition, arguments, element, true, list.site)
            }
            ExprKind::Collect { condition, element: element_expr, key: None, .. } => {
                let before = self.walker.state.trail.len();
                let mut derivations = Vec::new();
                self.walker.solve_condition(condition, &mut |walker| {
                    let element_expr = walker.eval_expr(element_expr)?;
                    if walker.context_mut().heap.are_equal(element_expr, element) {
                        derivations.push(walker.state.clone());
                    }
                    Ok(derivations.len() == MAX_CHOICES)
                })?;
                self.choose_acyclic_reasons(derivations, |search| {
                    if element == Val::NONE {
                        search.explain_value(element_expr)
                    } else {
                        search.explain_trail(before)
                    }
                })
            }
            _ => Ok(Vec::new()),
        }
    }

    fn explain_call(
        &mut self,
        definition: DefId,
        arguments: &'a [Expr],
        result: Val,
        is_element: bool,
        site: Site,
    ) -> EvalResult<Reasons> {
        let mut arguments = self.walker.eval_exprs(arguments)?;
        let heap = &mut self.walker.context_mut().heap;
        for argument in &mut arguments {
            *argument = heap.canonicalize(*argument);
        }
        let goal = Goal { definition, arguments, result, is_element };
        let (followed, causes) = match self.goals.get(&goal) {
            Some(Some(cached)) => (Followed::Fully, cached.clone()),
            Some(None) => (Followed::Cyclic, Vec::new()),
            None if self.depth_left == 0
                || self.goals.len() >= MAX_GOALS
                || get_stack_address().abs_diff(self.stack_base) > MAX_STACK_BYTES =>
            {
                (Followed::LimitReached, Vec::new())
            }
            None => {
                self.goals.insert(goal.clone(), None);
                self.depth_left -= 1;
                let causes = self.explain_goal(&goal)?;
                self.depth_left += 1;
                self.goals.insert(goal.clone(), Some(causes.clone()));
                (Followed::Fully, causes)
            }
        };
        let is_circular = followed == Followed::Cyclic || is_circular(&causes);
        let holds = goal.is_element || goal.result != Val::FALSE;
        Ok(vec![Rc::new(Reason { claim: Claim::Call(goal, followed), holds, site, causes, is_circular })])
    }

    pub fn explain_goal(&mut self, goal: &Goal) -> EvalResult<Reasons> {
        let outer =
            std::mem::replace(&mut self.variables, &self.program.definitions[goal.definition].variables);
        let reasons =
            self.with_state(Environment::from_arguments(&goal.arguments), |search| search.explain_body(goal));
        self.variables = outer;
        reasons
    }

    fn explain_body(&mut self, goal: &Goal) -> EvalResult<Reasons> {
        match &self.program.definitions[goal.definition].body {
            Body::Relation { condition, .. } if goal.result == Val::TRUE => self.explain_success(condition),
            Body::Relation { condition, .. } => self.explain_failure(condition),
            Body::Function(list) if goal.is_element => self.explain_membership(list, goal.result),
            Body::Function(value) => self.explain_value(value),
            Body::Yields(statements) if goal.is_element => self.explain_yield(statements, goal.result),
            Body::Yields(statements) => self.explain_empty_set(statements),
            _ => Ok(Vec::new()),
        }
    }

    fn explain_yield(&mut self, statements: &'a [Stmt], element: Val) -> EvalResult<Reasons> {
        let mut derivations = Vec::new();
        self.walker.run_statements(statements, &mut |walker, effect| {
            if let Effect::Yield(value) = effect
                && walker.context_mut().heap.are_equal(value, element)
                && derivations.len() < MAX_CHOICES
            {
                derivations.push(walker.state.clone());
            }
            Ok(())
        })?;
        self.choose_acyclic_reasons(derivations, |search| search.explain_trail(0))
    }

    fn explain_empty_set(&mut self, statements: &'a [Stmt]) -> EvalResult<Reasons> {
        let mut reasons = Vec::new();
        for statement in statements {
            match statement {
                Stmt::If(condition, ..) | Stmt::For(condition, _)
                    if !self.walker.has_solution(condition)? =>
                {
                    reasons.extend(self.explain_failure(condition)?);
                }
                Stmt::Let(..) => {
                    self.walker.run_statements(std::slice::from_ref(statement), &mut |_, _| Ok(()))?
                }
                _ => {}
            }
        }
        Ok(merge_mismatches(self.program, reasons))
    }
}

#[inline(never)]
fn get_stack_address() -> usize {
    let here = 0u8;
    std::ptr::from_ref(std::hint::black_box(&here)).addr()
}
