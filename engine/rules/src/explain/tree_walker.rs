//! A tree-walking interpreter for one body, which records the decisions that lead to each solution.
//!
//! It shares only the built-ins with the bytecode machine. Each call is delegated to a [`CallEvaluator`], so the
//! native stack grows only with the size of one body.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::Machine;
use crate::program::{Cond, CondKind, DefId, Expr, ExprKind, Pat, Site, Stmt, Var};
use crate::value::{Val, ValKind};

pub(super) trait CallEvaluator<'a> {
    fn context_mut(&mut self) -> &mut EvalContext<'a>;
    fn call_definition(&mut self, definition: DefId, arguments: &[Val]) -> EvalResult<Val>;
}

impl<'a> CallEvaluator<'a> for Machine<'a> {
    fn context_mut(&mut self) -> &mut EvalContext<'a> {
        &mut self.context
    }

    fn call_definition(&mut self, definition: DefId, arguments: &[Val]) -> EvalResult<Val> {
        Machine::call_definition(self, definition, arguments)
    }
}

pub(super) struct TreeWalker<'w, 'a> {
    pub calls: &'w mut dyn CallEvaluator<'a>,
    pub state: Environment<'a>,
}

/// The state of a walk. Variables that are out of scope keep their last values.
#[derive(Clone, Default)]
pub(super) struct Environment<'a> {
    values: SecondaryMap<Var, Option<Val>>,
    /// The expression that each variable was bound to directly, as by `let`.
    pub origins: SecondaryMap<Var, Option<&'a Expr>>,
    /// The decisions on the path to this state, with each `and` and `or` flattened.
    pub trail: Vec<Decision<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Decision<'a> {
    Held(&'a Cond),
    /// An `in` selected this element of this list.
    Selected(&'a Expr, Val),
    /// The condition failed, and its `else` branch was taken.
    Failed(&'a Cond),
}

pub(super) enum Effect<'a> {
    Yield(Val),
    /// Pushes the value, or pops if it is `None`.
    #[allow(dead_code, reason = "only the reference interpreter builds stacks")]
    Push(Option<Val>),
    Edit(&'a [Expr], Site),
}

/// The continuation that is called for each solution. It returns whether to stop the search.
type OnSolution<'k, 'w, 'a> = &'k mut dyn FnMut(&mut TreeWalker<'w, 'a>) -> EvalResult<bool>;

impl Environment<'_> {
    pub fn from_arguments(arguments: &[Val]) -> Self {
        let mut state = Environment::default();
        for (index, &value) in arguments.iter().enumerate() {
            state.set(Var::new(index), value);
        }
        state
    }

    pub fn get(&self, var: Var) -> Val {
        self.values[var].into()
    }

    pub fn set(&mut self, var: Var, value: Val) {
        self.values[var] = Some(value);
    }
}

impl<'w, 'a> TreeWalker<'w, 'a> {
    pub fn context_mut(&mut self) -> &mut EvalContext<'a> {
        self.calls.context_mut()
    }

    /// Returns whether `then` stopped the search.
    pub fn solve_condition(&mut self, condition: &'a Cond, then: OnSolution<'_, 'w, 'a>) -> EvalResult<bool> {
        let holds = match &condition.kind {
            CondKind::And(parts) => return self.solve_conjunction(parts, then),
            CondKind::Or(parts) => return try_any(parts, |part| self.solve_condition(part, then)),
            CondKind::In(pat, list) => {
                let elements = self.eval_list(list)?;
                return try_any(elements, |element| {
                    Ok(self.match_pattern(pat, element)?
                        && self.continue_with_decision(Decision::Selected(list, element), then)?)
                });
            }
            CondKind::Holds(test) => self.eval_expr(test)? == Val::TRUE,
            CondKind::Not(inner) => !self.has_solution(inner)?,
            CondKind::Once(inner) => self.has_solution(inner)?,
            CondKind::All(domain, body) => {
                !self.solve_condition(domain, &mut |walker| Ok(!walker.has_solution(body)?))?
            }
            CondKind::Is(subject, pat) => self.match_expr(subject, pat)?,
        };
        Ok(holds && self.continue_with_decision(Decision::Held(condition), then)?)
    }

    fn solve_conjunction(&mut self, parts: &'a [Cond], then: OnSolution<'_, 'w, 'a>) -> EvalResult<bool> {
        match parts {
            [] => then(self),
            [first, rest @ ..] => {
                self.solve_condition(first, &mut |walker| walker.solve_conjunction(rest, then))
            }
        }
    }

    /// Invokes `then` with `decision` pushed on the trail.
    fn continue_with_decision(
        &mut self,
        decision: Decision<'a>,
        then: OnSolution<'_, 'w, 'a>,
    ) -> EvalResult<bool> {
        self.state.trail.push(decision);
        let stopped = then(self);
        self.state.trail.pop();
        stopped
    }

    /// Returns whether `condition` has a solution, and leaves the variables as the first solution binds them.
    pub fn has_solution(&mut self, condition: &'a Cond) -> EvalResult<bool> {
        self.solve_condition(condition, &mut |_| Ok(true))
    }

    /// Invokes `visit` at each leaf of the search for the conjunction of `parts`, with the number of parts that held.
    pub fn explore_conjunction(
        &mut self,
        parts: &'a [Cond],
        held: usize,
        visit: &mut dyn FnMut(&mut Self, usize) -> EvalResult<()>,
    ) -> EvalResult<()> {
        let mut has_solution = false;
        if let Some(next) = parts.get(held) {
            self.solve_condition(next, &mut |walker| {
                has_solution = true;
                walker.explore_conjunction(parts, held + 1, visit).map(|()| false)
            })?;
        }
        if has_solution { Ok(()) } else { visit(self, held) }
    }

    fn match_expr(&mut self, subject: &'a Expr, pat: &'a Pat) -> EvalResult<bool> {
        if let Pat::Bind(var) = pat {
            self.state.origins[*var] = Some(subject);
        }
        let value = self.eval_expr(subject)?;
        self.match_pattern(pat, value)
    }

    fn match_pattern(&mut self, pat: &'a Pat, value: Val) -> EvalResult<bool> {
        Ok(match pat {
            Pat::Any => true,
            Pat::Bind(var) => {
                self.state.set(*var, value);
                true
            }
            Pat::Equal(other) => {
                let other = self.eval_expr(other)?;
                self.context_mut().heap.are_equal(value, other)
            }
            Pat::Kind(kind) => self.context_mut().is_kind(value, kind),
            Pat::Some => value != Val::NONE,
            Pat::And(first, second) => {
                self.match_pattern(first, value)? && self.match_pattern(second, value)?
            }
            Pat::Record(tag, parts) => {
                let fields = self.context_mut().heap.get_items(value).to_vec();
                matches!(value.kind(), ValKind::Record(found, ..) if found == *tag)
                    && self.match_patterns(parts, &fields)?
            }
            Pat::NewObject(definition, parts) => {
                let Some(key) = self.context_mut().get_object_key(value, *definition) else {
                    return Ok(false);
                };
                let fields = self.context_mut().heap.get_items(key).to_vec();
                self.match_patterns(parts, &fields)?
            }
            Pat::List { parts, rest } => {
                let mut pieces = vec![Val::NONE; parts.len()];
                self.context_mut().heap.destructure_list(value, *rest, &mut pieces)
                    && self.match_patterns(parts, &pieces)?
            }
            Pat::Inst(id, parts) => {
                let pattern = &self.context_mut().pass.program.patterns[*id];
                let mut holes = vec![Val::NONE; pattern.snippet.holes.len()];
                self.context_mut().match_instruction(pattern, value, &mut holes).is_ok()
                    && !try_any(parts, |(hole, part)| Ok(!self.match_pattern(part, holes[hole.index()])?))?
            }
            Pat::Or(alternatives) => try_any(alternatives, |(alternative, copies)| {
                if !self.match_pattern(alternative, value)? {
                    return Ok(false);
                }
                for &(from, to) in copies {
                    self.state.set(to, self.state.get(from));
                }
                Ok(true)
            })?,
        })
    }

    fn match_patterns(&mut self, parts: &'a [Pat], values: &[Val]) -> EvalResult<bool> {
        Ok(!try_any(parts.iter().zip(values), |(part, &value)| Ok(!self.match_pattern(part, value)?))?)
    }

    pub fn eval_expr(&mut self, expr: &'a Expr) -> EvalResult<Val> {
        self.eval_expr_kind(expr).map_err(|error| {
            let has_rule_location =
                error.labels.iter().any(|(location, _)| matches!(location, SourceLocation::Rule(_)));
            if has_rule_location {
                error
            } else {
                error.with_label(SourceLocation::Rule(expr.site), "while evaluating this")
            }
        })
    }

    pub fn eval_exprs(&mut self, exprs: &'a [Expr]) -> EvalResult<Vec<Val>> {
        exprs.iter().map(|expr| self.eval_expr(expr)).collect()
    }

    fn eval_list(&mut self, list: &'a Expr) -> EvalResult<Vec<Val>> {
        let list = self.eval_expr(list)?;
        self.context_mut().check_memory_limit(0)?;
        Ok(self.context_mut().heap.get_items(list).to_vec())
    }

    fn eval_expr_kind(&mut self, expr: &'a Expr) -> EvalResult<Val> {
        Ok(match &expr.kind {
            ExprKind::Literal(value) => *value,
            ExprKind::BigInt(value) => self.context_mut().heap.alloc_big_int(value.clone()),
            ExprKind::Var(var) => self.state.get(*var),
            ExprKind::Option(option) => {
                let context = self.context_mut();
                context.heap.import_value(&context.pass.options[*option])
            }
            ExprKind::Call(definition, arguments) => {
                let arguments = self.eval_exprs(arguments)?;
                self.calls.call_definition(*definition, &arguments)?
            }
            ExprKind::Builtin(builtin, arguments) => {
                let given = self.eval_exprs(arguments)?;
                let [a, b, c] = std::array::from_fn(|index| given.get(index).copied().into());
                (builtin.get_builtin().implementation)(self.context_mut(), a, b, c)?
            }
            ExprKind::Scan(scan) => {
                let current_function = self.context_mut().current_function;
                let insts = self.context_mut().scan_instructions(scan)?;
                self.context_mut()
                    .heap
                    .alloc_flat_list(insts.into_iter().map(|inst| Val::inst(current_function, inst)))
            }
            ExprKind::Record(tag, fields) => {
                let fields = self.eval_exprs(fields)?;
                self.context_mut().heap.intern_record(*tag, &fields)
            }
            ExprKind::List(elements) => {
                let elements = self.eval_exprs(elements)?;
                self.context_mut().heap.alloc_list(&elements)
            }
            ExprKind::Collect { condition, order, key, element } => {
                let mut rows = Vec::new();
                self.solve_condition(condition, &mut |walker| {
                    for part in order.iter().chain(key).chain([element]) {
                        rows.push(walker.eval_expr(part)?);
                    }
                    walker.context_mut().check_memory_limit(rows.len()).map(|()| false)
                })?;
                self.context_mut().finish_comprehension(&rows, order.is_some(), key.is_some())
            }
            ExprKind::Test(condition) => self.has_solution(condition)?.into(),
            ExprKind::Choose(arms) => {
                let chosen = self.choose_arm(arms)?;
                self.eval_expr(&arms[chosen].1)?
            }
        })
    }

    /// Returns the index of the first of `arms` whose condition holds.
    pub fn choose_arm(&mut self, arms: &'a [(Cond, Expr)]) -> EvalResult<usize> {
        for (index, (condition, _)) in arms.iter().enumerate() {
            if self.has_solution(condition)? {
                return Ok(index);
            }
        }
        Err(make_no_match_error())
    }

    pub fn run_statements(
        &mut self,
        statements: &'a [Stmt],
        effect: &mut dyn FnMut(&mut Self, Effect<'a>) -> EvalResult<()>,
    ) -> EvalResult<()> {
        for statement in statements {
            match statement {
                Stmt::If(condition, then, otherwise) => {
                    if !self.solve_condition(condition, &mut |walker| {
                        walker.run_statements(then, effect).map(|()| true)
                    })? {
                        self.continue_with_decision(Decision::Failed(condition), &mut |walker| {
                            walker.run_statements(otherwise, effect).map(|()| true)
                        })?;
                    }
                }
                Stmt::For(condition, body) => {
                    self.solve_condition(condition, &mut |walker| {
                        walker.run_statements(body, effect).map(|()| false)
                    })?;
                }
                Stmt::Let(value, pat) => {
                    if !self.match_expr(value, pat)? {
                        return Err(make_no_match_error()
                            .with_label(SourceLocation::Rule(value.site), "while evaluating this"));
                    }
                }
                Stmt::Yield(value) => {
                    let value = self.eval_expr(value)?;
                    effect(self, Effect::Yield(value))?;
                }
                Stmt::Push(value, _) => {
                    let value = value.as_ref().map(|value| self.eval_expr(value)).transpose()?;
                    effect(self, Effect::Push(value))?;
                }
                Stmt::Edit(_, arguments, site) => effect(self, Effect::Edit(arguments, *site))?,
            }
        }
        Ok(())
    }
}

fn try_any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> EvalResult<bool>,
) -> EvalResult<bool> {
    for item in items {
        if test(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn make_no_match_error() -> Box<RuleDiagnostic> {
    RuleDiagnostic::error("no pattern here matches the value")
}
