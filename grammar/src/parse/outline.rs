//! The syntactic roles of tokens that their text alone does not determine, by byte offset.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Builder, Pair, Rule};

#[derive(Default)]
pub(crate) struct Outline {
    /// The identifiers, many of which could be keywords elsewhere.
    pub names: HashSet<usize>,
    /// The ranges with syntax errors.
    pub invalid_ranges: Vec<Range<usize>>,
    /// The starts of items, clauses, statements, arms, arguments and elements.
    pub elements: HashSet<usize>,
    /// The tokens that no space precedes.
    pub attached: HashSet<usize>,
    /// The tokens that no space follows: a sign, or the opening brace of a type.
    pub prefixes: HashSet<usize>,
    /// The starts of the blocks of statements.
    pub blocks: HashSet<usize>,
    /// Maps the start of each expression to the end of the longest one that starts there.
    pub expression_ends: HashMap<usize, usize>,
}

impl Outline {
    pub fn new(text: &str) -> Outline {
        let mut outline = Outline::default();
        let builder = Builder::new(text, 0);
        let Some(file) = builder.parse_rule(Rule::file) else {
            outline.invalid_ranges.push(0..text.len());
            return outline;
        };
        outline.record_pair(&file, &builder);
        for pair in file.into_inner().flatten() {
            outline.record_pair(&pair, &builder);
        }
        outline
    }

    fn record_pair(&mut self, pair: &Pair<'_>, builder: &Builder<'_>) {
        let start = pair.as_span().start();
        let end = pair.as_span().end();
        let parts = || pair.clone().into_inner();
        let starts = |filter: fn(Rule) -> bool| {
            parts().filter(move |part| filter(part.as_rule())).map(|part| part.as_span().start())
        };
        match pair.as_rule() {
            Rule::name | Rule::word_name => self.names.extend([start]),
            Rule::invalid_item => self.invalid_ranges.push(start..end),
            Rule::expr => {
                self.expression_ends.entry(start).or_insert_with(|| builder.get_span(pair).end as usize);
            }
            Rule::prefix | Rule::signed if pair.as_str().starts_with('-') => self.prefixes.extend([start]),
            Rule::groups_ty => {
                self.prefixes.insert(start);
                self.attached.insert(end - 1);
            }
            Rule::rest if pair.as_str() != "..." => self.attached.extend([end - 3]),
            Rule::arguments | Rule::index | Rule::params | Rule::patterns => self.attached.extend([start]),
            Rule::variant | Rule::group => self.attached.extend(pair.as_str().find('(').map(|at| start + at)),
            Rule::block => self.blocks.extend([start]),
            _ => {}
        }
        match pair.as_rule() {
            Rule::file | Rule::block | Rule::scope | Rule::params | Rule::patterns | Rule::index => {
                self.elements.extend(starts(|_| true));
            }
            Rule::arguments | Rule::tuple | Rule::list | Rule::tuple_pattern | Rule::list_pattern => {
                self.elements.extend(starts(|rule| rule != Rule::generator));
            }
            Rule::group => self.elements.extend(starts(|_| true).take(1)),
            Rule::rule_item => self.elements.extend(starts(|rule| rule != Rule::of_module).skip(1)),
            Rule::arm => self.elements.extend(starts(|rule| rule != Rule::expr)),
            Rule::pipeline => {
                self.elements.extend(starts(|rule| matches!(rule, Rule::include | Rule::pipeline)))
            }
            Rule::variant | Rule::stack_step => self.elements.extend([start]),
            _ => {}
        }
        if pair.as_rule() == Rule::stage {
            self.elements.extend(starts(|rule| rule == Rule::rule_item));
        }
    }
}
