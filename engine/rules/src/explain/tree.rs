//! Builds the explanation tree, a list of short indented lines, from reasons.
//!
//! The graph of reasons is too large to print. The tree keeps the paths from the match to other instructions, and
//! prunes causes that only add detail about instructions that it references already.

use std::collections::HashSet;
use std::rc::Rc;

use super::bindings::Binding;
use super::formatter::Formatter;
use super::locations::CandidateLocations;
use super::reason::{Claim, Followed, Goal, Part, Reason, Reasons};
use crate::context::EvalContext;
use crate::diagnostic::SourceLocation;
use crate::program::{DefId, Program, Site};
use crate::value::Val;

pub struct ExplanationTree {
    pub labels: Vec<(SourceLocation, String)>,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub depth: usize,
    pub text: String,
    /// The locations that this line references and the lines above it do not.
    pub locations: Vec<SourceLocation>,
    /// The first sentence of the callee's doc comment, on the first call of each definition.
    pub doc: String,
}

const MAX_LINES: usize = 60;
const MAX_VERBOSE_LINES: usize = 1000;
const MAX_INDENT: usize = 40;
/// The maximum number of reasons for one claim, and of edits.
const MAX_SIBLINGS: usize = 12;
/// At the top of the tree, causes are followed through this number of forks that reference no new location.
const MAX_TOP_LEVEL_FORKS: usize = 2;

/// The site of an edit, with the values of its operands.
pub(super) type Edit = (Site, Vec<Part>);

/// Builds an [`ExplanationTree`].
pub(super) struct TreeBuilder<'t, 'a> {
    pub formatter: Formatter<'t, 'a>,
    candidates: CandidateLocations,
    lines: Vec<Line>,
    is_verbose: bool,
    expanded_goals: HashSet<Goal>,
    documented: HashSet<DefId>,
}

/// The level of detail at which a reason is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    /// The claim alone.
    ClaimOnly,
    /// The claim and the callee's doc comment.
    Summary,
    /// The claim and its causes, through this number of forks that reference no new location.
    Causes(usize),
}

impl<'t, 'a> TreeBuilder<'t, 'a> {
    pub fn new(
        program: &'t Program,
        context: &'t mut EvalContext<'a>,
        candidates: CandidateLocations,
        is_verbose: bool,
    ) -> Self {
        let formatter = Formatter { program, context, printed_bindings: Vec::new() };
        TreeBuilder {
            formatter,
            candidates,
            lines: Vec::new(),
            is_verbose,
            expanded_goals: HashSet::new(),
            documented: HashSet::new(),
        }
    }

    pub fn finish(self) -> ExplanationTree {
        ExplanationTree { labels: self.candidates.labels, lines: self.lines }
    }

    pub fn add_top_level_line(&mut self, text: String) {
        self.add_line(0, text, Vec::new());
    }

    pub fn add_bindings(&mut self, bindings: Vec<Binding>) {
        if !bindings.is_empty() {
            let text = format!("with {}", self.formatter.format_bindings(&bindings));
            self.add_top_level_line(text);
            self.formatter.printed_bindings = bindings;
        }
    }

    pub fn add_edits(&mut self, edits: &[Edit]) {
        let max_count = if self.is_verbose { edits.len() } else { MAX_SIBLINGS };
        for (site, parts) in edits.iter().take(max_count) {
            let text = format!(
                "→ {}{}",
                self.formatter.quote_source(*site),
                self.formatter.format_where_clause(*site, parts)
            );
            let locations = self
                .candidates
                .find_new_locations(self.formatter.context, parts.iter().map(|&(_, value)| value));
            self.add_line(0, text, locations);
        }
        if edits.len() > max_count {
            self.add_top_level_line(format!("… and {} more edits", edits.len() - max_count));
        }
    }

    pub fn add_reasons(&mut self, reasons: &Reasons) {
        self.add_siblings(reasons, 0, MAX_TOP_LEVEL_FORKS);
    }

    /// Adds `reasons`. Those that lead to a new location are expanded, and their siblings only get one line. If
    /// none does, the deepest one is expanded while `forks` is not exhausted.
    fn add_siblings(&mut self, reasons: &Reasons, depth: usize, forks: usize) {
        let leads: Vec<bool> = reasons.iter().map(|reason| self.reaches_new_location(reason)).collect();
        let has_lead = leads.contains(&true);
        let is_fork = reasons.iter().filter(|reason| !reason.causes.is_empty()).count() > 1;
        let reach = |reason: &&Rc<Reason>| reason.iter_with_causes().last().map(|(_, distance)| distance);
        let furthest = reasons.iter().rev().max_by_key(reach);
        for (index, reason) in reasons.iter().enumerate() {
            if !self.is_within_limits(index, depth) {
                if self.lines.last().is_none_or(|last| last.text != "…") {
                    self.add_line(depth, "…".to_owned(), Vec::new());
                }
                return;
            }
            let detail = match forks {
                _ if self.is_verbose || leads[index] || depth == 0 => Detail::Causes(forks.max(1)),
                _ if has_lead && depth > 1 => Detail::ClaimOnly,
                _ if has_lead => Detail::Causes(0),
                _ if !is_fork => Detail::Causes(forks),
                2.. => Detail::Causes(forks - 1),
                1 if furthest.is_some_and(|furthest| Rc::ptr_eq(furthest, reason)) => Detail::Causes(0),
                _ => Detail::Summary,
            };
            self.add_reason(reason, depth, detail, !is_fork || leads[index]);
        }
    }

    fn is_within_limits(&self, siblings: usize, depth: usize) -> bool {
        let max_count = if self.is_verbose { MAX_VERBOSE_LINES } else { MAX_LINES };
        (self.is_verbose || siblings < MAX_SIBLINGS) && depth <= MAX_INDENT && self.lines.len() < max_count
    }

    fn reaches_new_location(&mut self, reason: &Reason) -> bool {
        reason.is_circular
            || !reason.is_plain_mismatch()
                && reason.iter_with_causes().any(|(cause, _)| !self.find_new_locations(cause).is_empty())
    }

    fn find_new_locations(&mut self, reason: &Reason) -> Vec<SourceLocation> {
        self.candidates.find_new_locations(self.formatter.context, reason.get_referenced_values())
    }

    /// Adds `reason` and its causes. `is_decisive` means that no sibling is as important.
    fn add_reason(&mut self, reason: &Reason, depth: usize, detail: Detail, is_decisive: bool) {
        let outer_candidate_count = self.candidates.len();
        let outer_bindings = self.formatter.printed_bindings.clone();
        self.add_claim_line(reason, depth, detail);
        self.propose_label(reason, is_decisive);
        // A sample of many failed attempts is expanded only to find a root cause.
        let is_idle = matches!(reason.claim, Claim::Never { .. })
            && !self.candidates.has_label_budget()
            && !self.is_verbose;
        let mut forks = match detail {
            _ if is_idle || reason.causes.is_empty() => None,
            Detail::Causes(_) if self.candidates.len() > outer_candidate_count => Some(1),
            Detail::Causes(forks) => Some(forks),
            Detail::ClaimOnly | Detail::Summary => None,
        };
        if let Claim::Call(goal, followed) = &reason.claim {
            let is_repeat = forks.is_some() && !self.expanded_goals.insert(goal.clone());
            if is_repeat {
                forks = None;
            }
            self.enter_call(goal, *followed, is_repeat, detail);
        }
        match forks {
            None => self.candidates.mark_root_cause(),
            Some(_)
                if !self.is_verbose
                    && let [skipped @ .., last] = &reason.get_recursion_chain()[..]
                    && !skipped.is_empty() =>
            {
                let text = format!("… by way of {}", self.formatter.format_recursion_path(reason, skipped));
                self.add_line(depth + 1, text, Vec::new());
                self.candidates.truncate(outer_candidate_count);
                self.add_reason(last, depth + 1, detail, true);
            }
            Some(forks) => self.add_siblings(&reason.causes, depth + 1, forks),
        }
        self.formatter.printed_bindings = outer_bindings;
        self.candidates.label_and_truncate(outer_candidate_count, reason);
    }

    /// Adds the line of `reason`, and that of its counterexample.
    fn add_claim_line(&mut self, reason: &Reason, depth: usize, detail: Detail) {
        let text = self.formatter.format_claim(reason);
        let locations = self.find_new_locations(reason);
        if detail != Detail::ClaimOnly {
            self.candidates.push_candidates(&locations);
        }
        match &reason.claim {
            Claim::All { example, .. } if !example.is_empty() => {
                let example_text = format!("for {}", self.formatter.format_bindings(example));
                self.add_line(depth, text, Vec::new());
                self.add_line(depth + 1, example_text, locations);
                self.formatter.printed_bindings.extend(example.iter().cloned());
            }
            _ => self.add_line(depth, text, locations),
        }
    }

    fn propose_label(&mut self, reason: &Reason, is_decisive: bool) {
        let Some(message) = self.formatter.format_label(reason) else { return };
        let verdict_on: Vec<SourceLocation> = match &reason.claim {
            Claim::Call(Goal { result: Val::TRUE | Val::FALSE, arguments, .. }, _) if is_decisive => {
                arguments
                    .iter()
                    .filter_map(|&argument| self.formatter.context.get_location(argument))
                    .collect()
            }
            _ => Vec::new(),
        };
        self.candidates.set_pending_label(reason.site, message, &verdict_on);
    }

    /// Completes the line of a call, and switches to the callee's variables for the lines below it.
    fn enter_call(&mut self, goal: &Goal, followed: Followed, is_repeat: bool, detail: Detail) {
        let line = self.lines.last_mut().expect("the line of the call was added");
        line.text += match followed {
            Followed::Cyclic => ", which leads back here",
            Followed::LimitReached if self.candidates.has_label_budget() => ", which is not followed further",
            _ if is_repeat => ", as above",
            _ => "",
        };
        if detail != Detail::ClaimOnly && self.documented.insert(goal.definition) {
            line.doc = self.formatter.get_doc_summary(goal.definition);
        }
        let params = self.formatter.program.definitions[goal.definition].params.iter();
        self.formatter.printed_bindings =
            params.zip(&goal.arguments).map(|((name, _), &value)| (name.clone(), value)).collect();
    }

    fn add_line(&mut self, depth: usize, text: String, locations: Vec<SourceLocation>) {
        self.lines.push(Line { depth, text, locations, doc: String::new() });
    }
}
