//! Finds the conditions of a file that mutation testing can drop one at a time.

use crate::ast::{Body, Clause, Expr, ExprKind, File, ItemKind, Rule, Span, Stmt, StmtKind};

/// Returns the span of each `when` condition and of each operand of an `and`, in source order.
pub fn find_conditions(file: &File) -> Vec<Span> {
    let mut collector = ConditionCollector::default();
    for item in &file.items {
        match &item.kind {
            ItemKind::Rule(rule) => collector.visit_rule(rule),
            ItemKind::Include(include) => collector.visit_guards(&include.guard),
            ItemKind::Pipeline(pipeline) => collector.visit_guards(&pipeline.guard),
            ItemKind::Stage(stage) => {
                collector.visit_guards(&stage.guard);
                for rule in &stage.rules {
                    collector.visit_rule(rule);
                }
            }
            ItemKind::Definition(definition) => match &definition.body {
                Body::Needed => {}
                Body::Lattice(lattice) => collector.visit_exprs([&lattice.value]),
                Body::Function(value) | Body::NewLocal(value) | Body::Relation { condition: value, .. } => {
                    collector.visit_exprs([value])
                }
                Body::Yields { statements, .. } | Body::New(statements) | Body::Edits(statements) => {
                    collector.visit_statements(statements)
                }
                Body::Stack { steps, .. } => {
                    for step in steps {
                        collector.visit_guards(&step.guard);
                        collector.visit_exprs(&step.pushed);
                    }
                }
            },
            _ => {}
        }
    }
    collector.0.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    collector.0
}

#[derive(Default)]
struct ConditionCollector(Vec<Span>);

impl ConditionCollector {
    fn visit_rule(&mut self, rule: &Rule) {
        for clause in &rule.clauses {
            match clause {
                Clause::Match(_, source) => self.visit_exprs(source),
                Clause::When(condition) => self.visit_guards([condition]),
                Clause::Let(_, value) => self.visit_exprs([value]),
            }
        }
        self.visit_statements(&rule.edits);
    }

    fn visit_guards<'e>(&mut self, conditions: impl IntoIterator<Item = &'e Expr>) {
        for condition in conditions {
            if !matches!(condition.kind, ExprKind::And(_) | ExprKind::Bool(true)) {
                self.0.push(condition.span);
            }
            self.visit_exprs([condition]);
        }
    }

    fn visit_statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match &statement.kind {
                StmtKind::If(condition, then, otherwise) => {
                    self.visit_exprs([condition]);
                    self.visit_statements(then);
                    self.visit_statements(otherwise);
                }
                StmtKind::For(condition, body) => {
                    self.visit_exprs([condition]);
                    self.visit_statements(body);
                }
                StmtKind::Let(_, value)
                | StmtKind::Yield(value)
                | StmtKind::Erase(value)
                | StmtKind::Speculate(value)
                | StmtKind::Duplicate(value)
                | StmtKind::Apply(value) => self.visit_exprs([value]),
                StmtKind::Rewrite { old, .. } => self.visit_exprs([old]),
                StmtKind::Insert { at, order, .. } => self.visit_exprs(order.iter().chain([at])),
                StmtKind::Copy { at, what, order } => {
                    self.visit_exprs(order.iter().chain(&what.replacing).chain([at, &what.range]))
                }
                StmtKind::Move { what, at, order } => self.visit_exprs(order.iter().chain([what, at])),
                StmtKind::Cut { at, label, order } => self.visit_exprs(order.iter().chain(label).chain([at])),
                StmtKind::Replace { old: a, new: b, .. }
                | StmtKind::Set(a, b)
                | StmtKind::Merge { what: a, into: b }
                | StmtKind::Append { element: a, table: b }
                | StmtKind::Attribute { name: a, target: b, .. } => self.visit_exprs([a, b]),
                StmtKind::Report { message, locations, .. } => {
                    self.visit_exprs(locations.iter().chain([message]))
                }
                StmtKind::Declare(_) => {}
            }
        }
    }

    fn visit_exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            self.visit_expr(expr);
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::And(parts) => self.visit_guards(parts),
            ExprKind::Or(parts)
            | ExprKind::Format(parts)
            | ExprKind::Operator(_, parts)
            | ExprKind::Tuple(parts)
            | ExprKind::List(parts) => self.visit_exprs(parts),
            ExprKind::Unwrap(inner) | ExprKind::Not(inner) | ExprKind::Any(inner) => self.visit_expr(inner),
            ExprKind::Is(inner, _) | ExprKind::In(_, inner) | ExprKind::Let(_, inner) => {
                self.visit_expr(inner)
            }
            ExprKind::Index(a, b) | ExprKind::All(a, b) => self.visit_exprs([&**a, b]),
            ExprKind::If(condition, then, otherwise) => self.visit_exprs([&**condition, then, otherwise]),
            ExprKind::Reference { arguments, .. } => {
                self.visit_exprs(arguments.iter().flatten().map(|argument| &argument.value))
            }
            ExprKind::Field { of, arguments, .. } => {
                self.visit_exprs(arguments.iter().flatten().map(|argument| &argument.value).chain([&**of]))
            }
            ExprKind::Comprehension { element, generator } => {
                self.visit_exprs(generator.order.iter().chain([&**element, &generator.condition]))
            }
            ExprKind::Group { key, element, generator } => {
                self.visit_exprs(generator.order.iter().chain([&**key, element, &generator.condition]))
            }
            ExprKind::Case(subject, arms) => {
                self.visit_guards(arms.iter().flat_map(|arm| &arm.guard));
                self.visit_exprs(arms.iter().map(|arm| &arm.value).chain([&**subject]));
            }
            ExprKind::Scope(bindings, value) => {
                self.visit_exprs(bindings.iter().map(|(_, value)| value).chain([&**value]))
            }
            _ => {}
        }
    }
}
