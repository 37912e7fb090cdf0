//! Checks rules and stages, and flattens includes and pipelines into a sequence of stages.

use rewright_grammar::ast::{self, Clause, ItemKind, Member, Name};
use rewright_ir::Diagnostic;

use super::statements::StatementContext;
use super::{Checker, ReferenceKind};
use crate::program::{Body, Cond, CondKind, DefId, ExprKind, Rule, RuleId, Scope, Stage};
use crate::types::Ty;
use crate::value::Val;

const MAX_STAGES: usize = 10_000;

/// The stages of each namespace that has been checked.
type StageCache = [Option<Vec<Stage>>];

impl Checker<'_> {
    /// Returns the stages of `namespace` in order, with the included ones. Consecutive rules outside any stage form
    /// one stage.
    pub(super) fn check_stages(&mut self, namespace: usize, stage_cache: &mut StageCache) -> Vec<Stage> {
        if let Some(stages) = &stage_cache[namespace] {
            return stages.clone();
        }
        self.current_namespace = namespace;
        let (mut stages, mut in_loose_rules): (Vec<Stage>, bool) = (Vec::new(), false);
        for item in &self.get_current_source().tree.items {
            match &item.kind {
                ItemKind::Rule(rule) => {
                    if !in_loose_rules
                        || stages.last().is_some_and(|last| last.is_module_scope != rule.is_module_rule)
                    {
                        stages.push(Stage {
                            is_module_scope: rule.is_module_rule,
                            ..self.create_empty_stage(&rule.name)
                        });
                    }
                    let rule = self.check_rule(rule);
                    stages.last_mut().expect("a stage was just begun").rules.push(rule);
                }
                ItemKind::Stage(stage) => stages.push(self.check_stage(stage)),
                ItemKind::Include(include) => {
                    let included = self.check_include(include, stage_cache);
                    self.append_stages(&mut stages, &included, &include.path);
                }
                ItemKind::Pipeline(pipeline) => {
                    let members = self.check_pipeline(pipeline, stage_cache);
                    self.append_stages(&mut stages, &members, &pipeline.name);
                }
                _ => continue,
            }
            in_loose_rules = matches!(item.kind, ItemKind::Rule(_));
        }
        stage_cache[namespace].insert(stages).clone()
    }

    /// Appends `more` to `stages`. Reports an error and returns `false` if that would exceed `MAX_STAGES`.
    fn append_stages(&mut self, stages: &mut Vec<Stage>, more: &[Stage], cause: &Name) -> bool {
        let fits = stages.len() + more.len() <= MAX_STAGES;
        if fits {
            stages.extend_from_slice(more);
        } else {
            self.report_error(cause.span, format!("a pass may not have more than {MAX_STAGES} stages"));
        }
        fits
    }

    fn check_include(&mut self, include: &ast::Include, stage_cache: &mut StageCache) -> Vec<Stage> {
        let here = self.current_namespace;
        let Some(&included) = self.namespaces[here].includes.get(&include.path.span.start) else {
            return Vec::new();
        };
        let mut stages = self.check_stages(included, stage_cache);
        self.current_namespace = here;
        self.apply_guard(&mut stages, include.guard.as_ref());
        stages
    }

    fn apply_guard(&mut self, stages: &mut [Stage], guard: Option<&ast::Expr>) {
        let Some(guard) = guard else { return };
        let mut created_guards: Vec<((Option<DefId>, bool), DefId)> = Vec::new();
        for stage in stages {
            let kind = (stage.guard, stage.is_module_scope);
            let cached = created_guards.iter().find(|(of, _)| *of == kind).map(|&(_, id)| id);
            self.scope.is_module_scope = stage.is_module_scope;
            let id = cached
                .unwrap_or_else(|| self.create_guard_relation(&stage.name, guard.span, stage.guard, guard));
            self.scope.is_module_scope = false;
            created_guards.push((kind, id));
            stage.guard = Some(id);
        }
    }

    /// Returns the stages of `pipeline` with its `repeat` unrolled. That is cheap, since a stage is skipped if
    /// nothing has changed since its last run without edits.
    fn check_pipeline(&mut self, pipeline: &ast::Pipeline, stage_cache: &mut StageCache) -> Vec<Stage> {
        self.record_title(&pipeline.name, ReferenceKind::Stage);
        let mut round = Vec::new();
        for member in &pipeline.members {
            let mut stages = match member {
                Member::Include(include) => self.check_include(include, stage_cache),
                Member::Pipeline(inner) => self.check_pipeline(inner, stage_cache),
            };
            if let Some(last) = stages.last_mut() {
                last.ends_pass = true;
            }
            self.append_stages(&mut round, &stages, &pipeline.name);
        }
        self.apply_guard(&mut round, pipeline.guard.as_ref());
        if pipeline.callees_first {
            for (index, stage) in round.iter_mut().enumerate() {
                stage.callees_first = Some(index == 0);
            }
        }
        let times = pipeline.repeat_count.as_ref().map_or(1, |times| self.check_count(times));
        let mut stages = Vec::new();
        for _ in 0..times {
            if round.is_empty() || !self.append_stages(&mut stages, &round, &pipeline.name) {
                break;
            }
        }
        stages
    }

    /// Rejects module edits in a `callees first` pipeline, where no other function sees a function's state at the
    /// start of a stage.
    pub(super) fn check_callees_first(&mut self) {
        for stage in self.program.stages.clone() {
            if stage.callees_first.is_some() && (stage.is_module_scope || stage.edits == Scope::Module) {
                let message = format!("`{}` edits the module, so it cannot run callees first", stage.name);
                let mut error = Diagnostic::new(rewright_ir::Severity::Error, message);
                error.labels.push(self.program.make_label(stage.site, ""));
                self.report_diagnostic(error.help("include it before or after that pipeline"));
            }
        }
    }

    fn create_empty_stage(&mut self, name: &Name) -> Stage {
        Stage {
            name: name.text.clone(),
            site: self.add_site(name.span),
            repeat: false,
            earliest_wins: false,
            guard: None,
            rules: Vec::new(),
            reads_module: false,
            is_module_scope: false,
            edits: Scope::Body,
            is_sequential: false,
            ends_pass: false,
            callees_first: None,
        }
    }

    fn check_stage(&mut self, stage: &ast::Stage) -> Stage {
        self.record_title(&stage.name, ReferenceKind::Stage);
        let is_module_scope = stage.rules.iter().any(|rule| rule.is_module_rule);
        if let Some(other) = stage.rules.iter().find(|rule| rule.is_module_rule != is_module_scope) {
            self.report_error(
                other.name.span,
                "a stage has either module rules or rules for functions, and not both",
            );
        } else if is_module_scope && stage.repeat {
            let error = Diagnostic::error(stage.name.span, "a stage of module rules runs once");
            self.report_diagnostic(error.help("compute the fixpoint with a `rel`"));
        }
        self.scope.is_module_scope = is_module_scope;
        let guard = stage
            .guard
            .as_ref()
            .map(|guard| self.create_guard_relation(&stage.name.text, stage.name.span, None, guard));
        self.scope.is_module_scope = false;
        let rules = stage.rules.iter().map(|rule| self.check_rule(rule)).collect();
        Stage {
            repeat: stage.repeat,
            earliest_wins: stage.earliest_wins,
            guard,
            rules,
            is_module_scope,
            ..self.create_empty_stage(&stage.name)
        }
    }

    /// Creates a relation for the conjunction of the stage's `earlier` guard and `guard`.
    fn create_guard_relation(
        &mut self,
        name: &str,
        span: ast::Span,
        earlier: Option<DefId>,
        guard: &ast::Expr,
    ) -> DefId {
        let id = self.add_definition(name, span);
        let mut condition = self.check_condition(guard);
        if let Some(earlier) = earlier {
            let site = self.program.definitions[earlier].site;
            let call = crate::program::Expr { kind: ExprKind::Call(earlier, Vec::new()), site };
            let earlier = Cond { kind: CondKind::Holds(call), site };
            condition = Cond { site: condition.site, kind: CondKind::And(vec![earlier, condition]) };
        }
        self.program.definitions[id].ty = Ty::Bool;
        self.finish_definition(id, Body::Relation { greatest: false, condition });
        id
    }

    fn check_rule(&mut self, rule: &ast::Rule) -> RuleId {
        self.record_title(&rule.name, ReferenceKind::Rule);
        self.scope.is_module_scope = rule.is_module_rule;
        let mut conditions = Vec::new();
        for clause in &rule.clauses {
            let condition = match clause {
                Clause::Match(pattern, source) => self.check_match_clause(pattern, source.as_ref()),
                Clause::When(condition) => self.check_condition(condition),
                Clause::Let(pattern, value) => {
                    self.check_let_condition(pattern, value, pattern.span.to(value.span))
                }
            };
            match condition.kind {
                CondKind::And(parts) => conditions.extend(parts),
                _ => conditions.push(condition),
            }
        }
        let is_false = |condition: &Cond| matches!(&condition.kind, CondKind::Holds(expr) if matches!(expr.kind, ExprKind::Literal(Val::FALSE)));
        if conditions.iter().any(is_false) {
            self.report_warning(
                rule.name.span,
                "this rule can never fire",
                "one of its conditions is `false`",
            );
        } else if rule.edits.is_empty() {
            self.report_warning(
                rule.name.span,
                "this rule does nothing",
                "add an edit or a `remark` after its conditions",
            );
        }
        let bound = self.get_bound_variables();
        let edits = self.check_block(&rule.edits, &StatementContext::Edits);
        let site = self.add_site(rule.name.span);
        let variables = self.leave_body();
        self.program.rules.push(Rule {
            name: rule.name.text.clone(),
            site,
            variables,
            conditions,
            edits,
            bound,
            is_module_scope: rule.is_module_rule,
        })
    }
}
