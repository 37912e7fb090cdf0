//! Parses text with pest, and builds the [`ast`](crate::ast).

mod errors;
mod expressions;
mod items;
mod outline;
mod statements;

use std::cell::{Cell, RefCell};

use pest::Parser as _;
use rewright_base::Diagnostic;

use crate::ast::{Code, Expr, File, Name, Span};
pub(crate) use outline::Outline;

/// Decodes `bytes` as UTF-8. Each invalid byte becomes `?`, which preserves offsets and is harmless in a
/// comment.
pub fn decode_source(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

/// Returns the valid items of `text`, and an error for each invalid one.
pub fn parse(text: &str) -> (File, Vec<Diagnostic>) {
    let builder = Builder::new(text, 0);
    let file = builder.parse_rule(Rule::file).map(|file| builder.build_file(file));
    (file.unwrap_or_default(), builder.errors.into_inner())
}

/// Parses `text`, the expression in a `?{...}`, which starts at `offset` of its file.
pub fn parse_expression(text: &str, offset: u32) -> Result<Expr, Diagnostic> {
    let builder = Builder::new(text, offset);
    let expr =
        builder.parse_rule(Rule::single_expr).map(|lone| builder.build_expr(Children::new(lone).next()));
    match builder.errors.into_inner().into_iter().next() {
        Some(error) => Err(error),
        None => Ok(expr.expect("text without errors was parsed")),
    }
}

#[derive(pest_derive::Parser)]
#[grammar = "rules.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// Builds the syntax tree from pest's pairs.
struct Builder<'a> {
    text: &'a str,
    offset: u32,
    /// The nesting depth of the current expression. It is limited so that no later phase can overflow the
    /// stack.
    depth: Cell<usize>,
    errors: RefCell<Vec<Diagnostic>>,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, offset: u32) -> Self {
        Builder { text, offset, depth: Cell::new(0), errors: RefCell::default() }
    }

    fn parse_rule(&self, rule: Rule) -> Option<Pair<'a>> {
        if !self.check_bracket_depth() || rule == Rule::file && !self.check_line_endings() {
            return None;
        }
        Grammar::parse(rule, self.text)
            .map_err(|_| self.report_syntax_error(rule, 0..self.text.len()))
            .ok()?
            .next()
    }

    fn report_error(&self, span: Span, message: impl Into<String>) {
        self.errors.borrow_mut().push(Diagnostic::error(span, message));
    }

    fn span_at(&self, start: usize, end: usize) -> Span {
        Span { start: self.offset + start as u32, end: self.offset + end as u32 }
    }

    /// Returns the span of `pair` without trailing white space and comments, which pest includes if a rule
    /// ends in an optional part.
    fn get_span(&self, pair: &Pair<'_>) -> Span {
        let start = pair.as_span().start();
        let mut text = pair.as_str().trim_end();
        if text[text.rfind('\n').unwrap_or(0)..].contains("//") {
            let last = pair
                .clone()
                .into_inner()
                .flatten()
                .filter(|inner| inner.clone().into_inner().next().is_none());
            let tokens =
                last.last().map_or(text.len(), |token| (token.as_span().end() - start).min(text.len()));
            while let Some(comment) = text[tokens.min(text.len())..].rfind("//") {
                if text[tokens + comment..].contains('\n') {
                    break;
                }
                text = text[..tokens + comment].trim_end_matches('/').trim_end();
            }
        }
        self.span_at(start, start + text.len())
    }

    fn build_name(&self, pair: Pair<'_>) -> Name {
        Name { text: pair.as_str().to_owned(), span: self.get_span(&pair) }
    }

    fn build_code(&self, pair: Pair<'_>) -> Code {
        let start = pair.as_span().start() + 1;
        let end = pair.as_span().end() - 1;
        Code { text: self.text[start..end].to_owned(), span: self.span_at(start, end) }
    }
}

/// The children of a pair, consumed in order.
struct Children<'a>(std::iter::Peekable<pest::iterators::Pairs<'a, Rule>>);

impl<'a> Children<'a> {
    fn new(pair: Pair<'a>) -> Self {
        Children(pair.into_inner().peekable())
    }

    fn next(&mut self) -> Pair<'a> {
        self.0.next().expect("the grammar requires this part")
    }

    fn take_if(&mut self, rule: Rule) -> Option<Pair<'a>> {
        self.0.next_if(|pair| pair.as_rule() == rule)
    }

    fn take_all<T>(&mut self, rule: Rule, build: impl FnMut(Pair<'a>) -> T) -> Vec<T> {
        std::iter::from_fn(|| self.take_if(rule)).map(build).collect()
    }

    fn into_remaining(self) -> impl Iterator<Item = Pair<'a>> {
        self.0
    }
}
