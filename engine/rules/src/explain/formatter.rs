//! Formats claims, values and rule fragments as short text.

use rewright_grammar::{TokenKind, tokenize};
use rewright_ir::Value;

use super::bindings::Binding;
use super::reason::{Claim, Goal, Part, Reason};
use crate::context::EvalContext;
use crate::program::{DefId, Program, Site};
use crate::value::{Val, ValKind};

// In characters.
const MAX_VALUE_CHARS: usize = 72;
const MAX_NAME_CHARS: usize = 48;
const MAX_QUOTE_CHARS: usize = 100;
const MAX_DOC_CHARS: usize = 200;

pub(super) struct Formatter<'t, 'a> {
    pub program: &'t Program,
    pub context: &'t mut EvalContext<'a>,
    /// The variables whose values have been printed already, and are not repeated.
    pub printed_bindings: Vec<Binding>,
}

impl Formatter<'_, '_> {
    /// Formats the claim of `reason` as one line.
    pub fn format_claim(&mut self, reason: &Reason) -> String {
        let mark = if reason.holds { '✓' } else { '✗' };
        match &reason.claim {
            Claim::Test(parts) => {
                format!("{mark} {}{}", self.format_test(reason), self.format_where_clause(reason.site, parts))
            }
            &Claim::Matches { subject, value, .. } => {
                format!(
                    "{mark} {}{}",
                    self.format_test(reason),
                    self.format_where_clause(reason.site, &[(subject, value)])
                )
            }
            Claim::Never { tries } => {
                format!("{mark} {}: fails in all {tries} tries", self.quote_source(reason.site))
            }
            &Claim::All { cases, failures, .. } => {
                format!(
                    "{mark} all {}: {}",
                    self.quote_source(reason.site),
                    format_case_count(cases, failures)
                )
            }
            Claim::Call(goal, _) => {
                let call = self.format_call(goal);
                match goal.result.kind() {
                    _ if goal.is_element => {
                        format!("✓ {} in {call}", format_brief(self.context, goal.result))
                    }
                    ValKind::Bool(_) => format!("{mark} {call}"),
                    _ => format!("· {call} = {}", format_brief(self.context, goal.result)),
                }
            }
        }
    }

    /// Formats `reason` as a label on the IR, or returns `None` if it needs none.
    pub fn format_label(&mut self, reason: &Reason) -> Option<String> {
        Some(match &reason.claim {
            Claim::All { example, .. } if example.len() > 1 => {
                format!("counterexample: {}", self.format_bindings(&example[example.len() - 1..]))
            }
            Claim::All { .. } | Claim::Never { .. } => return None,
            Claim::Call(goal, _) => {
                let name = &self.program.definitions[goal.definition].name;
                match goal.result {
                    _ if goal.is_element => format!("`{name}` gives this"),
                    Val::TRUE => format!("`{name}` holds here"),
                    Val::FALSE => format!("`{name}` does not hold here"),
                    value => format!("`{name}` is {} here", format_brief(self.context, value)),
                }
            }
            _ => {
                format!("{} here: {}", if reason.holds { "holds" } else { "fails" }, self.format_test(reason))
            }
        })
    }

    /// Formats `bindings` as `a = 1, b = %x`.
    pub fn format_bindings(&mut self, bindings: &[Binding]) -> String {
        let pairs =
            bindings.iter().map(|(name, value)| format!("{name} = {}", format_brief(self.context, *value)));
        pairs.collect::<Vec<_>>().join(", ")
    }

    /// Formats `parts` as `, where a = 1, b = %x`, omitting values that are evident from the text at `whole`.
    pub fn format_where_clause(&mut self, whole: Site, parts: &[Part]) -> String {
        let mut shown: Vec<String> = Vec::new();
        for &(site, value) in parts {
            let written = self.quote_source(site);
            let text = format_brief(self.context, value);
            let is_literal = written == text
                || written.starts_with(['"', '`'])
                || written.starts_with("[\"")
                || text == "()";
            let is_whole = self.program.sites[site] == self.program.sites[whole];
            let name = written.trim_start_matches('?');
            if is_literal || is_whole || self.is_value_evident(name, value, &text) {
                continue;
            }
            let pair = format!("{} = {text}", if name.len() > MAX_NAME_CHARS { "it" } else { name });
            if !shown.contains(&pair) {
                shown.push(pair);
            }
        }
        if shown.is_empty() {
            return String::new();
        }
        format!(", where {}", truncate_text(shown.join(", "), MAX_QUOTE_CHARS))
    }

    /// Formats the arguments that change from each call of a recursion to the next.
    pub fn format_recursion_path(&mut self, first: &Reason, skipped: &[&Reason]) -> String {
        const CALLS_SHOWN_PER_END: usize = 2;
        let mut before = first.get_referenced_values();
        let mut shown = Vec::new();
        let hidden = if skipped.len() > 2 * CALLS_SHOWN_PER_END + 1 {
            CALLS_SHOWN_PER_END..skipped.len() - CALLS_SHOWN_PER_END
        } else {
            0..0
        };
        for (index, now) in skipped.iter().map(|reason| reason.get_referenced_values()).enumerate() {
            if !hidden.contains(&index) {
                let changed = now.iter().zip(&before).filter(|(now, before)| now != before);
                let changed: Vec<String> =
                    changed.map(|(&value, _)| format_brief(self.context, value)).collect();
                shown.push(changed.join(" and "));
            } else if index == hidden.start {
                shown.push(format!("{} others", hidden.len()));
            }
            before = now;
        }
        shown.join(", ")
    }

    /// Returns the source text at `site`, on one line and without comments.
    pub fn quote_source(&self, site: Site) -> String {
        let text = self.program.get_source_text(site);
        let mut quote = String::new();
        let mut end = 0;
        for token in tokenize(text).iter().filter(|token| token.kind != TokenKind::Comment) {
            if token.span.start > end {
                quote.push(' ');
            }
            quote += &text[token.span.range()].lines().map(str::trim).collect::<Vec<_>>().join(" ");
            end = token.span.end;
        }
        truncate_text(quote, MAX_QUOTE_CHARS)
    }

    /// Returns the first sentence of the doc comment of `definition`.
    pub fn get_doc_summary(&self, definition: DefId) -> String {
        let location = self.program.sites[self.program.definitions[definition].site];
        let items = &self.program.sources[location.source as usize].tree.items;
        let item = items.iter().find(|item| item.span.range().contains(&(location.span.start as usize)));
        let doc = collapse_whitespace(item.map_or("", |item| &item.doc));
        truncate_text(
            doc.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned(),
            MAX_DOC_CHARS,
        )
    }

    fn format_call(&mut self, goal: &Goal) -> String {
        let arguments: Vec<String> =
            goal.arguments.iter().map(|&argument| format_brief(self.context, argument)).collect();
        format!("{}({})", self.program.definitions[goal.definition].name, arguments.join(", "))
    }

    fn format_test(&self, reason: &Reason) -> String {
        let Claim::Matches { subject, conditions, .. } = &reason.claim else {
            return self.quote_source(reason.site);
        };
        let name = self.quote_source(*subject);
        let patterns: Vec<String> = conditions.iter().map(|&site| self.format_pattern(site, &name)).collect();
        format!(
            "{} is {}",
            truncate_text(name, MAX_NAME_CHARS),
            truncate_text(patterns.join(" | "), MAX_QUOTE_CHARS)
        )
    }

    /// Returns the pattern text of `subject is pattern`, of `let pattern = subject` or of an arm.
    fn format_pattern(&self, condition: Site, subject: &str) -> String {
        let text = collapse_whitespace(self.program.get_source_text(condition));
        let tested = ["is not ", "is "].iter().find_map(|is| text.strip_prefix(&format!("{subject} {is}")));
        let bound =
            || text.strip_suffix(&format!(" = {subject}")).map(|rest| rest.trim_start_matches("let "));
        tested.or_else(bound).unwrap_or(&text).to_owned()
    }

    /// Returns whether it is evident that the expression `written` has `value`, whose text is `shown`.
    fn is_value_evident(&self, written: &str, value: Val, shown: &str) -> bool {
        let is_printed =
            self.printed_bindings.iter().any(|(name, printed)| name == written && *printed == value);
        match value.kind() {
            _ if is_printed => true,
            // As in `before call`.
            ValKind::Record(tag, ..) if tag.is_point() => {
                self.printed_bindings.iter().any(|(name, _)| written.ends_with(&format!(" {name}")))
            }
            ValKind::Fresh(_) => written.split('(').next() == shown.split('(').next(),
            _ => false,
        }
    }
}

/// Formats `value` in at most `MAX_VALUE_CHARS` characters.
pub(super) fn format_brief(context: &mut EvalContext<'_>, value: Val) -> String {
    if let ValKind::Use(owner, user, index) = value.kind()
        && let Ok(body) = context.get_body(owner)
        && let Some(&used) = body[user].operands.get(index as usize)
    {
        let used = context.format_value(Val::from_operand(owner, used));
        return truncate_text(
            format!("{used} in `{}`", context.pass.context.format_inst(&body, user).trim()),
            MAX_VALUE_CHARS,
        );
    }
    // The text of a call is more informative than its result name.
    if let Some((Some(owner), Value::Inst(inst))) = value.as_operand()
        && let Ok(body) = context.get_body(owner)
        && body[inst].callee().is_some()
        && owner != context.current_function
    {
        return truncate_text(
            format!("`{}`", context.pass.context.format_inst(&body, inst).trim()),
            MAX_VALUE_CHARS,
        );
    }
    truncate_text(context.format_value(value), MAX_VALUE_CHARS)
}

fn truncate_text(text: String, max_chars: usize) -> String {
    let text = if text.contains('\n') { collapse_whitespace(&text) } else { text };
    let Some((end, _)) = text.char_indices().nth(max_chars) else { return text };
    let closer = if text[..end].matches('`').count() % 2 == 1 { "`" } else { "" };
    format!("{}…{closer}", text[..end].trim_end())
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn format_case_count(cases: usize, failures: usize) -> String {
    match (cases, failures) {
        (0, _) => "there is none".to_owned(),
        (1, 0) => "the only one passes".to_owned(),
        (_, 0) => format!("all {cases} pass"),
        (1, _) => "the only one fails".to_owned(),
        (_, 1) => format!("1 of {cases} fails"),
        _ => format!("{failures} of {cases} fail"),
    }
}
