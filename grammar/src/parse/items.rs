//! Top-level items, and types.

use rewright_base::text::BYTE_ORDER_MARK;

use super::{Builder, Children, Pair, Rule};
use crate::ast::{
    self, Body, Clause, Definition, Expr, File, Item, ItemKind, Name, StackStep, Stage, Ty, TyKind,
};

impl Builder<'_> {
    pub(super) fn build_file(&self, file: Pair<'_>) -> File {
        let header =
            self.text.trim_start_matches(BYTE_ORDER_MARK).lines().filter_map(|line| line.strip_prefix("//!"));
        let items = file.into_inner().filter_map(|pair| match pair.as_rule() {
            Rule::EOI => None,
            Rule::invalid_item => {
                self.report_syntax_error(Rule::single_item, pair.as_span().start()..pair.as_span().end());
                None
            }
            _ => Some(Item {
                span: self.get_span(&pair),
                doc: self.find_doc_comment(&pair),
                kind: self.build_item(pair),
            }),
        });
        File { doc: join_comments(header), items: items.collect() }
    }

    fn build_item(&self, pair: Pair<'_>) -> ItemKind {
        let mut parts = Children::new(pair.clone());
        match pair.as_rule() {
            Rule::dialect => ItemKind::Dialect(self.build_name(parts.next())),
            Rule::import => ItemKind::Use(ast::Use {
                path: self.build_path(parts.next()),
                alias: parts.take_if(Rule::name).map(|alias| self.build_name(alias)),
                arguments: parts.take_all(Rule::import_argument, |argument| {
                    let mut names = Children::new(argument);
                    (self.build_name(names.next()), self.build_name(names.next()))
                }),
            }),
            Rule::include => ItemKind::Include(self.build_include(pair)),
            Rule::pipeline => ItemKind::Pipeline(self.build_pipeline(pair)),
            Rule::option => ItemKind::Option {
                name: self.build_name(parts.next()),
                ty: self.build_type(parts.next()),
                default: self.build_expr(parts.next()),
            },
            Rule::enumeration => ItemKind::Enum {
                name: self.build_name(parts.next()),
                variants: parts.take_all(Rule::variant, |variant| {
                    let mut parts = Children::new(variant);
                    (self.build_name(parts.next()), parts.take_all(Rule::ty, |ty| self.build_type(ty)))
                }),
            },
            Rule::declare => ItemKind::Declare(self.build_code(parts.next())),
            Rule::stage => ItemKind::Stage(Stage {
                name: self.build_name(parts.next()),
                repeat: parts.take_if(Rule::schedule).is_some_and(|schedule| schedule.as_str() == "repeat"),
                earliest_wins: parts.take_if(Rule::earliest).is_some(),
                guard: self.build_guard(&mut parts),
                rules: parts.take_all(Rule::rule_item, |rule| self.build_rule(rule)),
            }),
            Rule::rule_item => ItemKind::Rule(self.build_rule(pair)),
            kind => ItemKind::Definition(self.build_definition(kind, parts)),
        }
    }

    fn build_include(&self, pair: Pair<'_>) -> ast::Include {
        let mut parts = Children::new(pair);
        ast::Include { path: self.build_path(parts.next()), guard: self.build_guard(&mut parts) }
    }

    fn build_pipeline(&self, pair: Pair<'_>) -> ast::Pipeline {
        let span = self.get_span(&pair);
        let mut parts = Children::new(pair);
        let member = |member: Pair<'_>| match member.as_rule() {
            Rule::include => Some(ast::Member::Include(self.build_include(member))),
            _ => self.with_nesting(span, 1, || ast::Member::Pipeline(self.build_pipeline(member))),
        };
        ast::Pipeline {
            name: self.build_name(parts.next()),
            repeat_count: parts
                .take_if(Rule::repeat_count)
                .map(|times| self.build_expr(Children::new(times).next())),
            callees_first: parts.take_if(Rule::callees_first).is_some(),
            guard: self.build_guard(&mut parts),
            members: parts.into_remaining().filter_map(member).collect(),
        }
    }

    fn build_lattice(&self, mut spec: Children<'_>, value: Expr) -> ast::Lattice {
        ast::Lattice {
            bottom: self.build_expr(spec.next()),
            join: self.build_name(spec.next()),
            widening: spec
                .take_if(Rule::widening)
                .map(Children::new)
                .map(|mut parts| (self.build_expr(parts.next()), self.build_expr(parts.next()))),
            value,
        }
    }

    fn build_definition(&self, kind: Rule, mut parts: Children<'_>) -> Definition {
        let greatest = parts.take_if(Rule::greatest).is_some();
        let name = self.build_name(parts.next());
        let params = parts.take_if(Rule::params).map_or_else(Vec::new, |params| {
            Children::new(params).take_all(Rule::param, |param| {
                let mut parts = Children::new(param);
                (self.build_name(parts.next()), self.build_type(parts.next()))
            })
        });
        let ty = parts.take_if(Rule::ty).map(|ty| self.build_type(ty));
        let spec = parts.take_if(Rule::lattice_spec);
        let expr = parts.take_if(Rule::expr).map(|expr| self.build_expr(expr));
        let statements = parts.take_if(Rule::block).map_or_else(Vec::new, |block| self.build_block(block));
        let body = match (kind, expr) {
            (Rule::function, Some(value)) => Body::Function(value),
            (_, Some(value)) if let Some(spec) = spec => {
                Body::Lattice(self.build_lattice(Children::new(spec), value).into())
            }
            (Rule::relation, Some(condition)) => Body::Relation { greatest, condition },
            (Rule::relation, None) => Body::Yields { greatest, statements },
            (Rule::new_item, Some(ty)) => Body::NewLocal(ty),
            (Rule::new_item, None) => Body::New(statements),
            (Rule::edit_item, _) => Body::Edits(statements),
            (Rule::stack, _) => Body::Stack {
                backward: parts.next().as_str() == "backward",
                steps: parts.take_all(Rule::stack_step, |step| self.build_stack_step(step)),
            },
            _ => Body::Needed,
        };
        Definition { name, params, ty, body }
    }

    fn build_stack_step(&self, pair: Pair<'_>) -> StackStep {
        let span = self.get_span(&pair);
        let mut parts = Children::new(pair);
        let pushed = parts.take_if(Rule::pushed).map(|pushed| self.build_expr(Children::new(pushed).next()));
        StackStep { pushed, at: self.build_pattern(parts.next()), guard: self.build_guard(&mut parts), span }
    }

    fn build_rule(&self, pair: Pair<'_>) -> ast::Rule {
        let span = self.get_span(&pair);
        let doc = self.find_doc_comment(&pair);
        let mut parts = Children::new(pair);
        let is_of_module = parts.take_if(Rule::of_module).is_some();
        let name = self.build_name(parts.next());
        let mut clauses = Vec::new();
        loop {
            clauses.push(if let Some(clause) = parts.take_if(Rule::match_clause) {
                let mut parts = Children::new(clause);
                Clause::Match(
                    self.build_pattern(parts.next()),
                    parts.take_if(Rule::binary_expr).map(|source| self.build_expr(source)),
                )
            } else if let Some(binding) = parts.take_if(Rule::binding) {
                let (pattern, value) = self.build_binding(binding);
                Clause::Let(pattern, value)
            } else if let Some(condition) = self.build_guard(&mut parts) {
                Clause::When(condition)
            } else {
                break;
            });
        }
        ast::Rule {
            name,
            doc,
            is_module_rule: is_of_module,
            clauses,
            edits: parts.into_remaining().map(|edit| self.build_statement(edit)).collect(),
            span,
        }
    }

    pub(super) fn build_guard(&self, parts: &mut Children<'_>) -> Option<Expr> {
        parts.take_if(Rule::guard).map(|guard| self.build_expr(Children::new(guard).next()))
    }

    fn build_type(&self, pair: Pair<'_>) -> Ty {
        let mut parts = Children::new(pair.clone());
        let base = parts.next();
        let mut inner = Children::new(base.clone());
        let kind = match base.as_rule() {
            Rule::list_ty => TyKind::List(self.build_type(inner.next()).into()),
            Rule::tuple_ty => TyKind::Tuple(inner.take_all(Rule::ty, |ty| self.build_type(ty))),
            Rule::groups_ty => {
                TyKind::Groups(self.build_type(inner.next()).into(), self.build_type(inner.next()).into())
            }
            _ => TyKind::Named(base.as_str().to_owned()),
        };
        let base = Ty { kind, span: self.get_span(&base) };
        match parts.take_if(Rule::optional) {
            Some(_) => Ty { kind: TyKind::Optional(base.into()), span: self.get_span(&pair) },
            None => base,
        }
    }

    fn build_path(&self, string: Pair<'_>) -> Name {
        Name { text: string.as_str().trim_matches('"').to_owned(), span: self.get_span(&string) }
    }

    fn find_doc_comment(&self, pair: &Pair<'_>) -> String {
        let before = self.text[..pair.as_span().start()].trim_end_matches([' ', '\t']);
        let mut lines: Vec<&str> =
            before.lines().rev().map_while(|line| line.trim_start().strip_prefix("///")).collect();
        lines.reverse();
        join_comments(lines.into_iter())
    }
}

fn join_comments<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect::<Vec<_>>().join("\n")
}
