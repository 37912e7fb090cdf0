//! Lints for lines that look like directives but check nothing.
//!
//! Only the first word of a comment or line is considered as a possible directive.

use std::collections::HashSet;
use std::ops::Range;

use rewright_base::spelling::{format_suggestion, is_one_edit_apart};
use rewright_base::text::strip_byte_order_mark;

use super::scan::{self, Kind, RawDirective, is_word_byte};
use super::{Options, pattern};
use crate::script::KEYWORDS;
use crate::text::contains_substring;
use crate::{Diagnostic, Severity, Source};

/// A reason why a test checks less than it appears to. `ALLOW_LINT:` suppresses lints by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Lint {
    NearMiss,
    UnusedPrefix,
    CaptureInNot,
    NoDirective,
    NoChange,
    Echo,
}

/// A word with more bytes than this is treated as data.
const MAX_WORD_BYTES: usize = 100;
const SUFFIXES: [&str; 6] = ["NEXT", "SAME", "EMPTY", "NOT", "DAG", "LABEL"];
/// Uppercase words that commonly start a prose comment.
const PROSE_MARKERS: [&str; 24] = [
    "BUG",
    "CAUTION",
    "COM",
    "ERROR",
    "EXAMPLE",
    "EXPECT",
    "EXPECTED",
    "FIXME",
    "HACK",
    "IMPORTANT",
    "INFO",
    "ISSUE",
    "NB",
    "NOTE",
    "NOTES",
    "PR",
    "SAFETY",
    "SEE",
    "TEST",
    "TODO",
    "UTC_ARGS",
    "VERDICT",
    "WARNING",
    "XXX",
];

/// Returns the lints that are reliable for a single FileCheck invocation, which does not know the prefixes of other
/// invocations.
pub(super) fn collect_warnings(checks: Source, options: &Options) -> Vec<Diagnostic> {
    let findings = lint_file(checks, &options.prefixes(), &options.comment_prefixes());
    let reliable = findings.into_iter().filter(|(lint, _)| *lint != Lint::UnusedPrefix);
    reliable.map(|(_, diagnostic)| Diagnostic { severity: Severity::Warning, ..diagnostic }).collect()
}

/// Lints `file`, given the check `prefixes` and the comment prefixes that are known to be used with it.
pub(crate) fn lint_file(file: Source, prefixes: &[&str], comments: &[&str]) -> Vec<(Lint, Diagnostic)> {
    let directives = scan::scan_directives(file.text, prefixes, comments);
    let mut findings: Vec<_> =
        directives.iter().flatten().filter_map(|found| lint_capture_in_not(file, found)).collect();

    let lines = || file.text.split(|&byte| byte == b'\n');
    let is_command = |line: &&[u8]| {
        line.contains(&b':') && (contains_substring(line, "RUN:") || contains_substring(line, "DEFINE:"))
    };
    let words = lines().filter(is_command).flat_map(|line| line.split(|&byte| !is_word_byte(byte)));
    let classifier = WordClassifier { prefixes, comments, command_words: words.collect() };
    let heads = directives
        .iter()
        .map(|found| found.as_ref().map_or_else(|fault| fault.span.start, |found| found.head.start));
    let mut heads = heads.peekable();
    let mut start = 0;
    for line in lines() {
        let mut has_directive = false;
        while heads.next_if(|&head| head < start + line.len()).is_some() {
            has_directive = true;
        }
        if !has_directive
            && let Some(head) = LeadingWord::parse(line)
            && let Some((lint, diagnostic)) = classifier.lint_word(&head)
        {
            let label = file.create_label(start + head.span.start..start + head.span.end, "");
            findings.push((lint, diagnostic.with_label(label)));
        }
        start += line.len() + 1;
    }
    findings.sort_by_key(|(_, diagnostic)| diagnostic.labels[0].span.start);
    findings
}

fn lint_capture_in_not(file: Source, found: &RawDirective) -> Option<(Lint, Diagnostic)> {
    if found.kind != Kind::Not || found.is_literal {
        return None;
    }
    let span = pattern::find_first_definition(&file.text[found.pattern.clone()])?;
    let label = file.create_label(found.pattern.start + span.start..found.pattern.start + span.end, "");
    let error =
        Diagnostic::unplaced(format!("a variable defined in `{}-NOT` never gets a value", found.prefix));
    let help = "to use the variable, write `[[NAME]]`; to match anything, write `{{.*}}`";
    Some((Lint::CaptureInNot, error.with_label(label).help(help)))
}

/// The first word of a line or of its comment.
struct LeadingWord<'a> {
    word: &'a str,
    span: Range<usize>,
    /// The text between the braces that follow the word.
    modifier: Option<&'a [u8]>,
    colon: Colon,
    in_comment: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Colon {
    Present,
    AfterWhitespace,
    Missing,
}

impl<'a> LeadingWord<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let text = strip_byte_order_mark(line).trim_ascii_start();
        let marker = text.iter().take_while(|byte| b";#/*".contains(byte)).count();
        let text = text[marker..].trim_ascii_start();
        let (word, mut rest) = text.split_at(text.iter().take_while(|&&byte| is_word_byte(byte)).count());
        let mut modifier = None;
        if let (Some(b'{'), Some(close)) = (rest.first(), memchr::memchr(b'}', rest)) {
            modifier = Some(&rest[1..close]);
            rest = &rest[close + 1..];
        }
        let colon = match rest.first() {
            Some(b':') => Colon::Present,
            _ if rest.trim_ascii_start().starts_with(b":") => Colon::AfterWhitespace,
            None | Some(b' ' | b'\t' | b'\r' | b';') => Colon::Missing,
            Some(_) => return None,
        };
        let span = line.len() - text.len()..line.len() - rest.len();
        let word = str::from_utf8(word).ok().filter(|word| (1..=MAX_WORD_BYTES).contains(&word.len()))?;
        Some(LeadingWord { word, span, modifier, colon, in_comment: marker > 0 })
    }
}

struct WordClassifier<'a> {
    prefixes: &'a [&'a str],
    comments: &'a [&'a str],
    /// The words of the RUN lines. Any of them may be the prefix of a FileCheck invocation that was not observed.
    command_words: HashSet<&'a [u8]>,
}

impl WordClassifier<'_> {
    fn lint_word(&self, head: &LeadingWord) -> Option<(Lint, Diagnostic)> {
        let word = head.word;
        let (stem, has_suffix) = strip_directive_suffix(word).map_or((word, false), |stem| (stem, true));
        let near_miss =
            |message: String, help: String| Some((Lint::NearMiss, Diagnostic::unplaced(message).help(help)));
        let is_keyword = KEYWORDS.contains(&word);
        if self.prefixes.contains(&stem) || is_keyword {
            // A prefix such as `A` or `OK` also begins sentences, and any prefix may begin a line of data.
            let is_likely_directive =
                has_suffix || (head.in_comment && (stem.starts_with("CHECK") || is_keyword));
            return match head.colon {
                Colon::Present if head.modifier.is_some() => near_miss(
                    format!("`{word}` has an unknown modifier"),
                    "the only one is `{LITERAL}`".into(),
                ),
                Colon::AfterWhitespace => {
                    near_miss(format!("`{word}` has a space before its colon"), format!("write `{word}:`"))
                }
                Colon::Missing if is_likely_directive => near_miss(
                    format!("`{word}` has no colon, so it is not a directive"),
                    format!("write `{word}:`, or begin a remark with `COM:`"),
                ),
                _ => None,
            };
        }
        let is_known = self.comments.contains(&word)
            || PROSE_MARKERS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
        let is_mentioned =
            stem != "RUN" && is_uppercase(stem) && self.command_words.contains(stem.as_bytes());
        if head.colon != Colon::Present || is_known || is_mentioned {
            return None;
        }
        if let Some(suggestion) = self.suggest_directive(head) {
            return near_miss(format!("`{word}` is not a directive"), format_suggestion(&suggestion));
        }
        let is_likely_directive =
            has_suffix || word.starts_with("CHECK") || (head.in_comment && !self.prefixes.is_empty());
        if !is_likely_directive || !is_uppercase(word) {
            return None;
        }
        let error = Diagnostic::unplaced(format!("no RUN line uses the prefix `{stem}`"));
        let help = format!("pass `--check-prefix={stem}` to FileCheck, or begin a remark with `COM:`");
        Some((Lint::UnusedPrefix, error.help(help)))
    }

    /// Returns the directive of which `head` is probably a misspelling.
    fn suggest_directive(&self, head: &LeadingWord) -> Option<String> {
        let word = head.word;
        // Any other word cannot be mistaken for a directive. This excludes most labels and fields.
        if !head.in_comment && !is_uppercase(word) && !word.contains('-') {
            return None;
        }
        let upper = word.to_ascii_uppercase();
        // `check:` may be a label, and `Check:` may be prose.
        let may_be_bare = is_uppercase(word) || (head.in_comment && word == word.to_ascii_lowercase());
        let bare = if may_be_bare { self.prefixes } else { &[] };
        let keywords = if is_uppercase(word) { KEYWORDS.as_slice() } else { &[] };
        let suffixed =
            self.prefixes.iter().flat_map(|prefix| SUFFIXES.map(|suffix| format!("{prefix}-{suffix}")));
        let is_misspelling = |suggestion: &String| {
            if suggestion.len().abs_diff(word.len()) > 1 {
                return false;
            }
            let suggestion = suggestion.to_ascii_uppercase();
            let is_close =
                is_one_edit_apart(&suggestion, &upper) && !are_distinct_prefixes(&upper, &suggestion);
            suggestion == upper || (is_close && (is_uppercase(word) || word.contains('-')))
        };
        let counted = self.prefixes.iter().find(|prefix| {
            let count = word.strip_prefix(**prefix).and_then(|rest| rest.strip_prefix("-COUNT"));
            count.is_some_and(|count| count.bytes().all(|byte| byte.is_ascii_digit()))
        });
        let unsuffixed = bare.iter().chain(keywords).map(|name| name.to_string());
        unsuffixed
            .chain(suffixed)
            .find(is_misspelling)
            .or(counted.map(|prefix| format!("{prefix}-COUNT-<n>")))
    }
}

/// Whether two words that differ by one character look like deliberately distinct prefixes: `CHECK-O1` and
/// `CHECK-O2`, `CHECK-A` and `CHECK-B`, or `X86-NEXT` and `X64-NEXT`.
fn are_distinct_prefixes(one: &str, other: &str) -> bool {
    let (one, other) = strip_directive_suffix(one).zip(strip_directive_suffix(other)).unwrap_or((one, other));
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let ends_in_a_letter = one.rsplit('-').next().is_some_and(|last| last.len() == 1);
    letters(one) == letters(other) || one.len().max(other.len()) < 5 || ends_in_a_letter
}

/// Returns `word` without its directive suffix, or `None` if it has no such suffix.
fn strip_directive_suffix(word: &str) -> Option<&str> {
    let (stem, last) = word.rsplit_once('-')?;
    if SUFFIXES.contains(&last) {
        return Some(stem);
    }
    last.parse::<u32>().ok()?;
    stem.strip_suffix("-COUNT")
}

fn is_uppercase(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase()) && !word.contains(|c: char| c.is_ascii_lowercase())
}
