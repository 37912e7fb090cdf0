//! Matches directives against the input.
//!
//! The `CHECK-LABEL`s partition the input into blocks, and a failure aborts only its block. Within a block, each
//! ordered directive is matched after the preceding `CHECK-DAG`s and before the preceding `CHECK-NOT`s, because its
//! match ends their search range.

use std::ops::Range;

use super::Options;
use super::pattern::CompiledPattern;
use super::scan::Kind;
use super::script::{Directive, Script};
use super::variables::{Values, Variables};
use crate::error::SpannedError;

/// The result of one search for a directive's pattern.
pub(super) struct MatchEvent<'a> {
    pub directive: &'a Directive,
    pub search_range: Range<usize>,
    pub result: MatchResult,
    /// The values of the variables after the search. Empty unless the event is an error.
    pub values: Values,
}

pub(super) enum MatchResult {
    Matched(Range<usize>),
    /// A `CHECK-NOT` pattern did not match.
    Absent,
    /// The pattern did not match. `previous_matches` counts the earlier matches of a `CHECK-COUNT`.
    Missing {
        previous_matches: u32,
    },
    /// The match is `distance` lines after the previous match, which the directive does not allow.
    WrongLine {
        found: Range<usize>,
        distance: usize,
    },
    /// A `CHECK-NOT` pattern matched this range.
    ExcludedMatch(Range<usize>),
    /// The pattern uses an undefined variable, or an expression that cannot be evaluated.
    SubstitutionFailed(SpannedError),
}

impl MatchEvent<'_> {
    pub fn is_error(&self) -> bool {
        !matches!(self.result, MatchResult::Matched(_) | MatchResult::Absent)
    }
}

/// Returns the error events, and the successful events if `options` are verbose.
pub(super) fn match_script<'a>(
    script: &'a Script,
    variables: Variables,
    input: &'a [u8],
    options: &'a Options,
) -> Vec<MatchEvent<'a>> {
    let mut matcher = Matcher { script, input, options, values: variables.values, events: Vec::new() };
    let mut blocks: Vec<_> =
        script.directives.split_inclusive(|directive| directive.kind == Kind::Label).collect();
    let label_of = |block: &'a [Directive]| block.last().filter(|last| last.kind == Kind::Label);
    if blocks.last().is_none_or(|block| label_of(block).is_some()) {
        blocks.push(&[]);
    }
    let mut start = 0;
    for (index, block) in blocks.into_iter().enumerate() {
        let end = match label_of(block).map(|label| matcher.require_match(label, start..input.len())) {
            Some(Ok(found)) => found.end,
            Some(Err(Failed)) => break,
            None => input.len(),
        };
        if index > 0 && options.enable_var_scope {
            matcher.values.clear_locals();
        }
        // A failure is recorded as an event, and does not prevent checking the next block.
        let _ = matcher.match_block(block, start..end);
        start = end;
    }
    matcher.events
}

/// Indicates that an error event has been recorded.
struct Failed;

struct Matcher<'a> {
    script: &'a Script,
    input: &'a [u8],
    options: &'a Options,
    values: Values,
    events: Vec<MatchEvent<'a>>,
}

impl<'a> Matcher<'a> {
    fn match_block(&mut self, directives: &'a [Directive], mut rest: Range<usize>) -> Result<(), Failed> {
        let mut nots: Vec<_> = self.script.implicit_nots.iter().collect();
        for run in directives.chunk_by(|a, b| a.kind == Kind::Dag && b.kind == Kind::Dag) {
            let found = match run[0].kind {
                Kind::Not => {
                    nots.push(&run[0]);
                    continue;
                }
                Kind::Dag => self.match_dag_group(run, rest.clone())?,
                _ => self.match_ordered(&run[0], rest.clone())?,
            };
            self.check_nots(nots.drain(..), rest.start..found.start)?;
            rest.start = found.end;
            match run[0].kind {
                Kind::Label => return Ok(()),
                Kind::Dag => {}
                _ => nots.extend(&self.script.implicit_nots),
            }
        }
        self.check_nots(nots, rest)
    }

    fn match_ordered(
        &mut self,
        directive: &'a Directive,
        range: Range<usize>,
    ) -> Result<Range<usize>, Failed> {
        let search = self.compile_pattern(directive, &range)?;
        let mut found = self.find_or_fail(&search, directive, range.clone(), 0)?;
        // Its pattern is the newline before the empty line.
        found.start += usize::from(directive.kind == Kind::Empty);
        if directive.kind.requires_previous_match() {
            let distance = count_line_ends(&self.input[range.start..found.start]);
            if distance != usize::from(directive.kind != Kind::Same) {
                return Err(self.record_failure(
                    directive,
                    range,
                    MatchResult::WrongLine { found, distance },
                ));
            }
        }
        self.record_success(directive, range.clone(), MatchResult::Matched(found.clone()));
        let count = if let Kind::Count(count) = directive.kind { count } else { 1 };
        for match_count in 1..count {
            let rest = found.end..range.end;
            let search = self.compile_pattern(directive, &rest)?;
            let next = self.find_or_fail(&search, directive, rest.clone(), match_count)?;
            if next.end == found.end {
                break;
            }
            found.end = next.end;
            self.record_success(directive, rest, MatchResult::Matched(next));
        }
        Ok(found)
    }

    /// Matches consecutive `CHECK-DAG`s, and returns the range that covers their matches.
    fn match_dag_group(
        &mut self,
        group: &'a [Directive],
        range: Range<usize>,
    ) -> Result<Range<usize>, Failed> {
        // The matches so far, in input order. They are disjoint unless overlaps are allowed.
        let mut matches: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let mut rest = range.clone();
            let mut index = 0;
            let found = loop {
                let found = self.require_match(directive, rest.clone())?;
                index += matches[index..].iter().take_while(|other| other.end <= found.start).count();
                match matches.get(index) {
                    Some(other) if other.start < found.end && !self.options.allow_deprecated_dag_overlap => {
                        rest.start = other.end;
                        index += 1;
                    }
                    _ => break found,
                }
            };
            matches.insert(index, found.clone());
            self.record_success(directive, rest, MatchResult::Matched(found));
        }
        Ok(matches
            .into_iter()
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .expect("a group is not empty"))
    }

    fn check_nots(
        &mut self,
        nots: impl IntoIterator<Item = &'a Directive>,
        range: Range<usize>,
    ) -> Result<(), Failed> {
        let mut result = Ok(());
        for directive in nots {
            match self
                .compile_pattern(directive, &range)
                .map(|search| self.search_range(&search, range.clone()))
            {
                Ok(None) => self.record_success(directive, range.clone(), MatchResult::Absent),
                Ok(Some(found)) => {
                    result =
                        Err(self.record_failure(directive, range.clone(), MatchResult::ExcludedMatch(found)))
                }
                Err(failed) => result = Err(failed),
            }
        }
        result
    }

    fn require_match(
        &mut self,
        directive: &'a Directive,
        range: Range<usize>,
    ) -> Result<Range<usize>, Failed> {
        let search = self.compile_pattern(directive, &range)?;
        self.find_or_fail(&search, directive, range, 0)
    }

    fn compile_pattern(
        &mut self,
        directive: &'a Directive,
        range: &Range<usize>,
    ) -> Result<CompiledPattern<'a>, Failed> {
        let search = directive.pattern.compile(&self.values);
        search.map_err(|fault| {
            self.record_failure(directive, range.clone(), MatchResult::SubstitutionFailed(fault))
        })
    }

    fn find_or_fail(
        &mut self,
        search: &CompiledPattern,
        directive: &'a Directive,
        range: Range<usize>,
        previous_matches: u32,
    ) -> Result<Range<usize>, Failed> {
        self.search_range(search, range.clone())
            .ok_or_else(|| self.record_failure(directive, range, MatchResult::Missing { previous_matches }))
    }

    fn search_range(&mut self, search: &CompiledPattern, range: Range<usize>) -> Option<Range<usize>> {
        let found = search.find(&self.input[range.clone()], &mut self.values)?;
        Some(range.start + found.start..range.start + found.end)
    }

    fn record_success(&mut self, directive: &'a Directive, searched: Range<usize>, outcome: MatchResult) {
        let should_record =
            if directive.kind == Kind::Not { self.options.very_verbose } else { self.options.is_verbose() };
        if should_record {
            self.events.push(MatchEvent {
                directive,
                search_range: searched,
                result: outcome,
                values: Values::default(),
            });
        }
    }

    fn record_failure(
        &mut self,
        directive: &'a Directive,
        searched: Range<usize>,
        outcome: MatchResult,
    ) -> Failed {
        self.events.push(MatchEvent {
            directive,
            search_range: searched,
            result: outcome,
            values: self.values.clone(),
        });
        Failed
    }
}

/// Counts the line endings in `text`. A lone CR counts as one, and so does an adjacent pair of CR and LF.
fn count_line_ends(mut text: &[u8]) -> usize {
    let mut count = 0;
    while let Some(offset) = memchr::memchr2(b'\n', b'\r', text) {
        let is_pair = matches!(text[offset..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]);
        text = &text[offset + 1 + usize::from(is_pair)..];
        count += 1;
    }
    count
}
