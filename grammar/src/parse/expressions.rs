//! Expressions and patterns.

use std::iter::Peekable;

use super::errors::MAX_NESTING;
use super::{Builder, Children, Pair, Rule};
use crate::ast::{Argument, Arm, Expr, ExprKind, Generator, Name, Pattern, PatternKind, Span};

/// Binary operators, from the lowest precedence to the highest.
const PRECEDENCE: [&[&str]; 8] =
    [&["??"], &[".."], &["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-", "++"], &["*", "/", "%"]];

impl Builder<'_> {
    pub(super) fn build_expr(&self, pair: Pair<'_>) -> Expr {
        let span = self.get_span(&pair);
        let parts = pair.clone().into_inner();
        // A chain of n operators becomes a tree that is n deep. A pair with one child adds no depth.
        let levels = match pair.as_rule() {
            Rule::expr => parts.filter(|part| part.as_rule() == Rule::not).count(),
            Rule::binary_expr | Rule::operand | Rule::comparison => parts.len() / 2,
            _ => 1,
        };
        self.with_nesting(span, levels, || self.build_expr_unchecked(pair, span))
            .unwrap_or(Expr { kind: ExprKind::None, span })
    }

    /// Runs `build` unless that would make the tree too deep.
    pub(super) fn with_nesting<T>(&self, span: Span, levels: usize, build: impl FnOnce() -> T) -> Option<T> {
        let outer = self.depth.get();
        if outer + levels > MAX_NESTING {
            self.report_error(span, format!("this is nested more than {MAX_NESTING} deep"));
            return None;
        }
        self.depth.set(outer + levels);
        let built = build();
        self.depth.set(outer);
        Some(built)
    }

    fn build_expr_unchecked(&self, pair: Pair<'_>, span: Span) -> Expr {
        let mut parts = Children::new(pair.clone());
        let boxed = |pair: Pair<'_>| Box::new(self.build_expr(pair));
        let kind = match pair.as_rule() {
            Rule::expr => return self.build_disjunction(parts),
            Rule::comparison => return self.build_comparison(parts, span),
            Rule::binary_expr => return self.build_binary_expr(&mut parts.0, 0),
            Rule::operand => return self.build_operand(parts),
            Rule::let_condition => ExprKind::Let(self.build_pattern(parts.next()), boxed(parts.next())),
            Rule::in_condition => ExprKind::In(self.build_pattern(parts.next()), boxed(parts.next())),
            Rule::integer | Rule::signed => ExprKind::Int(pair.as_str().replace('_', "")),
            Rule::string | Rule::plain_string => self.build_string(parts),
            Rule::code => ExprKind::Code(self.build_code(pair)),
            Rule::literal => match pair.as_str() {
                "none" => ExprKind::None,
                "function" => ExprKind::ThisFunction,
                "module" => ExprKind::ThisModule,
                word => ExprKind::Bool(word == "true"),
            },
            Rule::reference => {
                let first = self.build_name(parts.next());
                let second = parts
                    .take_if(Rule::name)
                    .or_else(|| parts.take_if(Rule::upper_name))
                    .map(|name| self.build_name(name));
                let arguments = self.build_arguments(&mut parts);
                match second {
                    Some(name) => ExprKind::Reference { library: Some(first), name, arguments },
                    None => ExprKind::Reference { library: None, name: first, arguments },
                }
            }
            Rule::tuple => {
                match <[Expr; 1]>::try_from(parts.take_all(Rule::expr, |expr| self.build_expr(expr))) {
                    Ok([inner]) => inner.kind,
                    Err(elements) => ExprKind::Tuple(elements),
                }
            }
            Rule::list => {
                let mut elements = parts.take_all(Rule::expr, |expr| self.build_expr(expr));
                match parts.take_if(Rule::generator) {
                    Some(generator) => self.build_comprehension(elements.remove(0), generator),
                    None => ExprKind::List(elements),
                }
            }
            Rule::group => ExprKind::Group {
                key: boxed(parts.next()),
                element: boxed(parts.next()),
                generator: self.build_generator(parts.next()),
            },
            Rule::if_expr => ExprKind::If(boxed(parts.next()), boxed(parts.next()), boxed(parts.next())),
            Rule::quantifier => self.build_quantifier(parts, span),
            Rule::case => {
                ExprKind::Case(boxed(parts.next()), parts.take_all(Rule::arm, |arm| self.build_arm(arm)))
            }
            _ => ExprKind::Scope(
                parts.take_all(Rule::binding, |binding| self.build_binding(binding)),
                boxed(parts.next()),
            ),
        };
        Expr { kind, span }
    }

    fn build_disjunction(&self, mut parts: Children<'_>) -> Expr {
        let join = |mut terms: Vec<Expr>, kind: fn(Vec<Expr>) -> ExprKind| match terms.as_slice() {
            [first, .., last] => Expr { span: first.span.to(last.span), kind: kind(terms) },
            _ => terms.remove(0),
        };
        let mut alternatives = Vec::new();
        let mut conjuncts = Vec::new();
        loop {
            let nots = parts.take_all(Rule::not, |not| self.get_span(&not));
            conjuncts.push(nots.into_iter().rfold(self.build_expr(parts.next()), |inner, not| Expr {
                span: not.to(inner.span),
                kind: ExprKind::Not(inner.into()),
            }));
            let connective = parts.take_if(Rule::connective);
            if connective.as_ref().is_none_or(|connective| connective.as_str() == "or") {
                alternatives.push(join(std::mem::take(&mut conjuncts), ExprKind::And));
            }
            if connective.is_none() {
                return join(alternatives, ExprKind::Or);
            }
        }
    }

    fn build_comparison(&self, mut parts: Children<'_>, span: Span) -> Expr {
        let left = self.build_expr(parts.next());
        let (negated, kind) = if parts.take_if(Rule::is).is_some() {
            (parts.take_if(Rule::not).is_some(), ExprKind::Is(left.into(), self.build_pattern(parts.next())))
        } else if let Some(comparator) = parts.take_if(Rule::comparator) {
            let mut operator = self.build_name(comparator);
            let negated = operator.text.starts_with("not");
            if negated {
                "in".clone_into(&mut operator.text);
            }
            (negated, ExprKind::Operator(operator, vec![left, self.build_expr(parts.next())]))
        } else {
            return left;
        };
        let test = Expr { kind, span };
        if negated { Expr { kind: ExprKind::Not(test.into()), span } } else { test }
    }

    /// Precedence climbing over `operand (operator operand)*`.
    fn build_binary_expr<'p>(
        &self,
        parts: &mut Peekable<impl Iterator<Item = Pair<'p>>>,
        min_precedence: usize,
    ) -> Expr {
        let level =
            |pair: &Pair<'_>| PRECEDENCE.iter().position(|level| level.contains(&pair.as_str())).unwrap_or(0);
        let mut left = self.build_expr(parts.next().expect("an operand follows every operator"));
        while let Some(operator) = parts.next_if(|operator| level(operator) >= min_precedence) {
            let right = self.build_binary_expr(parts, level(&operator) + 1);
            left = Expr {
                span: left.span.to(right.span),
                kind: ExprKind::Operator(self.build_name(operator), vec![left, right]),
            };
        }
        left
    }

    fn build_operand(&self, mut parts: Children<'_>) -> Expr {
        let prefixes = parts.take_all(Rule::prefix, |prefix| Name {
            text: prefix.as_str().split_whitespace().next().unwrap_or_default().to_owned(),
            span: self.get_span(&prefix),
        });
        let primary = self.build_expr(parts.next());
        let inner = parts.into_remaining().fold(primary, |of, postfix| {
            let span = of.span.to(self.get_span(&postfix));
            let mut parts = Children::new(postfix.clone());
            let kind = match postfix.as_rule() {
                Rule::field => ExprKind::Field {
                    of: of.into(),
                    name: self.build_name(parts.next()),
                    arguments: self.build_arguments(&mut parts),
                },
                Rule::index => ExprKind::Index(of.into(), self.build_expr(parts.next()).into()),
                _ => ExprKind::Unwrap(of.into()),
            };
            Expr { kind, span }
        });
        prefixes.into_iter().rfold(inner, |inner, prefix| Expr {
            span: prefix.span.to(inner.span),
            kind: ExprKind::Operator(prefix, vec![inner]),
        })
    }

    fn build_arguments(&self, parts: &mut Children<'_>) -> Option<Vec<Argument>> {
        let list = parts.take_if(Rule::arguments)?;
        let mut parts = Children::new(list);
        let mut arguments = parts.take_all(Rule::argument, |argument| {
            let mut parts = Children::new(argument);
            Argument {
                label: parts.take_if(Rule::word_name).map(|label| self.build_name(label)),
                value: self.build_expr(parts.next()),
            }
        });
        if let Some(generator) = parts.take_if(Rule::generator) {
            let Argument { label, value } = arguments.remove(0);
            let span = value.span.to(self.get_span(&generator));
            arguments.push(Argument {
                label,
                value: Expr { kind: self.build_comprehension(value, generator), span },
            });
        }
        Some(arguments)
    }

    fn build_comprehension(&self, element: Expr, generator: Pair<'_>) -> ExprKind {
        ExprKind::Comprehension { element: element.into(), generator: self.build_generator(generator) }
    }

    fn build_generator(&self, pair: Pair<'_>) -> Generator {
        let mut parts = Children::new(pair);
        Generator {
            condition: self.build_expr(parts.next()).into(),
            order: self.build_order_keys(&mut parts),
        }
    }

    fn build_quantifier(&self, mut parts: Children<'_>, span: Span) -> ExprKind {
        let universal = parts.next().as_str() == "all";
        let domain = self.build_expr(parts.next());
        match (universal, parts.take_if(Rule::expr).map(|body| self.build_expr(body))) {
            (true, Some(body)) => ExprKind::All(domain.into(), body.into()),
            (false, Some(body)) => ExprKind::Any(
                Expr { span: domain.span.to(body.span), kind: ExprKind::And(vec![domain, body]) }.into(),
            ),
            (_, None) => {
                if universal {
                    self.report_error(span, "`all` needs a `:` followed by a condition");
                }
                ExprKind::Any(domain.into())
            }
        }
    }

    fn build_arm(&self, pair: Pair<'_>) -> Arm {
        let mut parts = Children::new(pair);
        Arm {
            pattern: self.build_pattern(parts.next()),
            guard: self.build_guard(&mut parts),
            value: self.build_expr(parts.next()),
        }
    }

    fn build_string(&self, parts: Children<'_>) -> ExprKind {
        let mut pieces: Vec<Expr> = Vec::new();
        let mut plain = true;
        for part in parts.into_remaining() {
            let text = match (part.as_rule(), part.as_str()) {
                (Rule::splice, _) => {
                    plain = false;
                    pieces.push(self.build_expr(Children::new(part).next()));
                    continue;
                }
                (Rule::escape, "\\n") => "\n",
                (Rule::escape, "\\t") => "\t",
                (Rule::escape, escape) => &escape[1..],
                (_, text) => text,
            };
            match pieces.last_mut() {
                Some(Expr { kind: ExprKind::Text(prefix), .. }) => prefix.push_str(text),
                _ => pieces.push(Expr { kind: ExprKind::Text(text.to_owned()), span: self.get_span(&part) }),
            }
        }
        if plain {
            pieces.pop().map_or(ExprKind::Text(String::new()), |piece| piece.kind)
        } else {
            ExprKind::Format(pieces)
        }
    }

    pub(super) fn build_pattern(&self, pair: Pair<'_>) -> Pattern {
        let span = self.get_span(&pair);
        let kind =
            self.with_nesting(span, 1, || self.build_pattern_kind(pair)).unwrap_or(PatternKind::Wildcard);
        Pattern { kind, span }
    }

    fn build_pattern_kind(&self, pair: Pair<'_>) -> PatternKind {
        let mut parts = Children::new(pair.clone());
        let all = |list: Pair<'_>| list.into_inner().map(|part| self.build_pattern(part)).collect::<Vec<_>>();
        let unwrap_single = |patterns: Vec<Pattern>, kind: fn(Vec<Pattern>) -> PatternKind| {
            <[Pattern; 1]>::try_from(patterns).map_or_else(kind, |[only]| only.kind)
        };
        match pair.as_rule() {
            Rule::pattern => unwrap_single(all(pair), PatternKind::Alternatives),
            Rule::tuple_pattern => unwrap_single(all(pair), PatternKind::Tuple),
            Rule::list_pattern => PatternKind::List(all(pair)),
            Rule::rest => PatternKind::Rest(parts.take_if(Rule::name).map(|name| self.build_name(name))),
            Rule::wildcard => PatternKind::Wildcard,
            Rule::named => PatternKind::Name(
                self.build_name(parts.next()),
                parts.take_if(Rule::pattern).map(|inner| self.build_pattern(inner).into()),
            ),
            Rule::code => PatternKind::Code(self.build_code(pair)),
            Rule::commuted => PatternKind::Commuted(self.build_code(parts.next())),
            Rule::variant_pattern => PatternKind::Constructor(
                self.build_name(parts.next()),
                parts.take_if(Rule::patterns).map_or_else(Vec::new, all),
            ),
            Rule::some => PatternKind::Some(self.build_pattern(parts.next()).into()),
            Rule::new_pattern => PatternKind::Created(self.build_name(parts.next()), all(parts.next())),
            _ => PatternKind::Literal(self.build_expr(pair).into()),
        }
    }
}
