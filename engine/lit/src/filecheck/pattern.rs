//! The pattern of a directive: text, `{{regexes}}` and `[[variables]]`.

use std::ops::Range;

use memchr::memmem;
use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;

use super::numeric::{Block, Expression, Format};
use super::scan::Kind;
use super::text::{is_blank, replace_non_ascii};
use super::variables::{Values, Variables};
use super::{Grammar, Options, Rule};
use crate::error::SpannedError;
use crate::regex::{self, Assertion, ByteSet, Item, Node, Regex};
use crate::text::contains_substring;

/// These limits bound recursion: matching recurses once per part, and parsing once per parenthesis.
const MAX_PARTS: usize = 20_000;
const MAX_NESTING_DEPTH: usize = 100;

#[derive(Default)]
pub(super) struct Pattern {
    parts: Vec<Part>,
    captures: Vec<Capture>,
    group_count: usize,
    ignore_case: bool,
}

enum Part {
    Fixed(Item),
    /// The value of a variable that an earlier directive defined.
    String {
        name: String,
        span: Range<usize>,
    },
    Number {
        expression: Expression,
        format: Format,
        span: Range<usize>,
    },
}

struct Capture {
    name: String,
    group: usize,
    /// The format of a numeric variable.
    format: Option<Format>,
}

/// A pattern with the values of its variables substituted.
pub(super) struct CompiledPattern<'a> {
    pattern: &'a Pattern,
    strategy: SearchStrategy,
}

enum SearchStrategy {
    Text(Vec<u8>),
    Regex(Box<Regex>),
}

impl Pattern {
    /// Parses `text`. The span of an error is relative to `text`.
    pub fn parse(
        mut text: &[u8],
        kind: Kind,
        is_literal: bool,
        line: Option<usize>,
        options: &Options,
        variables: &mut Variables,
    ) -> Result<Pattern, SpannedError> {
        if !options.preserves_outer_whitespace() {
            text = &text[..text.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)];
        }
        let mut pattern = Pattern { ignore_case: options.ignore_case, ..Pattern::default() };
        let look = |look| Item::Node(Node::Assertion(look));
        match (kind, text.is_empty()) {
            (Kind::Empty, true) => {
                pattern.push_items([Item::Literal(b"\n".into()), look(Assertion::LineEnd)])
            }
            (Kind::Empty, false) => {
                return Err(SpannedError::new(0..text.len(), "`-EMPTY` takes no pattern"));
            }
            (_, true) => return Err(SpannedError::new(0..0, "the pattern is empty")),
            _ if is_literal => pattern.push_items([Item::Literal(text.into())]),
            _ if options.match_full_lines && kind != Kind::Not => {
                let padding = (!options.strict_whitespace)
                    .then(|| Item::Node(Node::zero_or_more(ByteSet::from_bytes([b' ']))));
                pattern.push_items([look(Assertion::LineStart)].into_iter().chain(padding.clone()));
                pattern.parse_parts(text, line, variables)?;
                pattern.push_items(padding.into_iter().chain([look(Assertion::LineEnd)]));
            }
            _ => pattern.parse_parts(text, line, variables)?,
        }
        if pattern.parts.len() > MAX_PARTS {
            return Err(SpannedError::new(
                0..text.len(),
                format!("the pattern has more than {MAX_PARTS} parts"),
            ));
        }
        Ok(pattern)
    }

    fn parse_parts(
        &mut self,
        text: &[u8],
        line: Option<usize>,
        variables: &mut Variables,
    ) -> Result<(), SpannedError> {
        if !contains_substring(text, "{{") && !contains_substring(text, "[[") {
            self.push_items([Item::Literal(text.into())]);
            return Ok(());
        }
        let ascii = replace_non_ascii(text);
        for token in Grammar::parse(Rule::pattern, &ascii).expect("every text is a pattern") {
            let span = get_span(&token);
            match token.as_rule() {
                Rule::text => self.push_items([Item::Literal(text[span].into())]),
                Rule::regex => self.parse_regex(text, span)?,
                Rule::block => {
                    let block = parse_block(token.as_str());
                    let read =
                        |block| self.add_block(block, &text[span.clone()], span.clone(), line, variables);
                    block.and_then(read).map_err(|error| error.shift_span(span.start))?;
                }
                Rule::unclosed => {
                    let message = format!(
                        "this `{}` is never closed; for plain text, use `{{LITERAL}}`",
                        token.as_str()
                    );
                    return Err(SpannedError::new(span, message));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn parse_regex(&mut self, text: &[u8], span: Range<usize>) -> Result<(), SpannedError> {
        self.push_items(regex::parse(&text[span.clone()]).map_err(|error| error.shift_span(span.start))?);
        Ok(())
    }

    /// `text` is the content between the brackets, and `span` is its range in the pattern.
    fn add_block(
        &mut self,
        block: Pair<Rule>,
        text: &[u8],
        span: Range<usize>,
        line: Option<usize>,
        variables: &mut Variables,
    ) -> Result<(), SpannedError> {
        match block.as_rule() {
            Rule::name => {
                let name = block.as_str();
                match self.captures.iter().rfind(|capture| capture.name == name && capture.format.is_none()) {
                    Some(capture) => self.push_items([Item::BackReference(self.group_count - capture.group)]),
                    None => self.parts.push(Part::String { name: name.into(), span }),
                }
            }
            Rule::definition => {
                let name = block.into_inner().next().expect("a definition begins with its name");
                variables.declare_string(name.as_str()).map_err(|message| make_error_at(&name, message))?;
                self.open_capture(name.as_str().into(), None);
                let regex = name.as_str().len() + 1..text.len();
                if !regex.is_empty() {
                    self.parse_regex(text, regex)?;
                }
                self.push_items([Item::Close]);
            }
            _ => {
                let Block { format, target, expression } = Block::parse(block, line, variables)?;
                let close = target.is_some().then_some(Item::Close);
                if let Some(name) = target {
                    self.open_capture(name, Some(format));
                }
                match expression {
                    Some(expression) => self.parts.push(Part::Number { expression, format, span }),
                    None => self.push_items(format.build_wildcard_regex()),
                }
                self.push_items(close);
            }
        }
        Ok(())
    }

    fn open_capture(&mut self, name: String, format: Option<Format>) {
        self.captures.push(Capture { name, group: self.group_count, format });
        self.push_items([Item::Open]);
    }

    fn push_items(&mut self, items: impl IntoIterator<Item = Item>) {
        for item in items {
            self.group_count += usize::from(matches!(item, Item::Open));
            self.parts.push(Part::Fixed(item));
        }
    }

    /// Whether the pattern defines or uses a variable. As in LLVM, the definition of a numeric variable does not
    /// count.
    pub fn has_variables(&self) -> bool {
        self.parts.iter().any(|part| !matches!(part, Part::Fixed(_)))
            || self.captures.iter().any(|capture| capture.format.is_none())
    }

    /// Substitutes `values`. Fails if a variable is undefined or an expression cannot be evaluated.
    pub fn compile(&self, values: &Values) -> Result<CompiledPattern<'_>, SpannedError> {
        let items: Result<_, _> = self.parts.iter().map(|part| part.substitute_values(values)).collect();
        Ok(self.compile_items(items?))
    }

    /// Like [`Self::compile`], but a part that cannot be resolved matches any text. Used for diagnostics.
    pub fn compile_leniently(&self, values: &Values) -> CompiledPattern<'_> {
        let anything = |_| Item::Node(Node::zero_or_more(ByteSet::ANY));
        self.compile_items(
            self.parts.iter().map(|part| part.substitute_values(values).unwrap_or_else(anything)).collect(),
        )
    }

    fn compile_items(&self, items: Vec<Item>) -> CompiledPattern<'_> {
        let is_literal = items.iter().all(|item| matches!(item, Item::Literal(_)));
        let is_text = is_literal && (!self.ignore_case || concatenate_literals(&items).is_empty());
        let engine = if is_text {
            SearchStrategy::Text(concatenate_literals(&items))
        } else {
            SearchStrategy::Regex(Box::new(Regex::new(&items, self.ignore_case)))
        };
        CompiledPattern { pattern: self, strategy: engine }
    }

    /// Returns the concatenated literal parts of the pattern, after substituting `values`.
    pub fn collect_literal_text(&self, values: &Values) -> Vec<u8> {
        concatenate_literals(
            &self.parts.iter().filter_map(|part| part.substitute_values(values).ok()).collect::<Vec<_>>(),
        )
    }

    /// Returns the span and the substituted text of each variable use and expression.
    pub fn collect_substitutions(&self, values: &Values) -> Vec<(Range<usize>, Vec<u8>)> {
        let substitution = |part: &Part| match (part, part.substitute_values(values)) {
            (Part::String { span, .. } | Part::Number { span, .. }, Ok(Item::Literal(text))) => {
                Some((span.clone(), text))
            }
            _ => None,
        };
        self.parts.iter().filter_map(substitution).collect()
    }
}

impl Part {
    fn substitute_values(&self, values: &Values) -> Result<Item, SpannedError> {
        match self {
            Part::Fixed(item) => Ok(item.clone()),
            Part::String { name, span } => match values.strings.get(name) {
                Some(value) => Ok(Item::Literal(value.clone())),
                None => Err(SpannedError::new(span.clone(), format!("the variable `{name}` is not defined"))),
            },
            Part::Number { expression, format, span } => {
                let text = expression.evaluate(values).and_then(|value| format.format_value(&value));
                text.map(|text| Item::Literal(text.into()))
                    .map_err(|message| SpannedError::new(span.clone(), message))
            }
        }
    }
}

impl CompiledPattern<'_> {
    /// Returns the first match in `text`, and stores the captured variables in `values`.
    pub fn find(&self, text: &[u8], values: &mut Values) -> Option<Range<usize>> {
        let found = match &self.strategy {
            // Only an empty variable produces an empty literal, and LLVM never matches an empty regex.
            SearchStrategy::Text(literal) if literal.is_empty() => return None,
            SearchStrategy::Text(literal) => {
                return memmem::find(text, literal).map(|start| start..start + literal.len());
            }
            SearchStrategy::Regex(regex) => regex.find(text)?,
        };
        for Capture { name, group, format } in &self.pattern.captures {
            let captured = &text[found.groups[*group].clone()];
            match format {
                Some(format) => {
                    if let Some(value) = format.parse_value(captured) {
                        values.numbers.insert(name.clone(), value);
                    }
                }
                None => {
                    values.strings.insert(name.clone(), captured.into());
                }
            }
        }
        Some(found.range)
    }
}

fn concatenate_literals(items: &[Item]) -> Vec<u8> {
    items
        .iter()
        .flat_map(|item| if let Item::Literal(text) = item { &text[..] } else { &[] })
        .copied()
        .collect()
}

/// Returns the span of the first variable definition in the pattern `text`.
pub(super) fn find_first_definition(text: &[u8]) -> Option<Range<usize>> {
    let defines = |block: Pair<Rule>| {
        block.as_rule() == Rule::definition || block.into_inner().any(|part| part.as_rule() == Rule::target)
    };
    let ascii = replace_non_ascii(text);
    let blocks: Vec<_> =
        Grammar::parse(Rule::pattern, &ascii).ok()?.filter(|token| token.as_rule() == Rule::block).collect();
    // `[[X:.*]] = add [[X]]` uses its own definition, so no later directive needs to rely on it.
    let is_used_here = |definition: &Pair<Rule>| {
        blocks
            .iter()
            .any(|other| definition.as_str().split_once(':').is_some_and(|(name, _)| name == other.as_str()))
    };
    blocks
        .iter()
        .find(|block| parse_block(block.as_str()).is_ok_and(defines) && !is_used_here(block))
        .map(get_span)
}

/// Parses the content between `[[` and `]]`.
pub(super) fn parse_block(text: &str) -> Result<Pair<'_, Rule>, SpannedError> {
    let is_numeric = text.starts_with('#');
    if is_numeric && measure_nesting(text) > MAX_NESTING_DEPTH {
        return Err(SpannedError::new(0..text.len(), "the expression is nested too deeply"));
    }
    match Grammar::parse(Rule::block_content, text) {
        Ok(mut pairs) => Ok(pairs.next().expect("a block has content")),
        Err(error) => {
            let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
            let message = if is_numeric {
                "invalid numeric block: the form is `[[#%FORMAT,NAME:EXPRESSION]]`, and each part is optional"
            } else {
                "invalid variable: the forms are `[[NAME]]`, `[[NAME:REGEX]]` and `[[@LINE+N]]`"
            };
            Err(SpannedError::new(offset..text.len(), message))
        }
    }
}

/// Returns the maximum nesting depth of parentheses in `text`.
fn measure_nesting(text: &str) -> usize {
    let mut depth = 0usize;
    let mut max_depth = 0;
    for byte in text.bytes() {
        match byte {
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        max_depth = max_depth.max(depth);
    }
    max_depth
}

pub(super) fn make_error_at(pair: &Pair<Rule>, message: impl Into<String>) -> SpannedError {
    SpannedError::new(get_span(pair), message)
}

fn get_span(pair: &Pair<Rule>) -> Range<usize> {
    pair.as_span().start()..pair.as_span().end()
}
