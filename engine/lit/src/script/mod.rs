//! Parses a test's lit directives, such as `RUN:`, `DEFINE:` and `REQUIRES:`.
//!
//! As in lit, a keyword is recognised anywhere in a line, so it works with any comment syntax.

mod condition;
mod substitution;

use std::ops::Range;

use pest::Parser;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::Test;
use crate::error::SpannedError;
use crate::filecheck::lint::Lint;
use crate::filecheck::scan::is_word_byte;
use substitution::Substitutions;
pub(crate) use substitution::{format_command, substitute_scratch_directory, unprotect_word};

#[derive(pest_derive::Parser)]
#[grammar = "script/script.pest"]
struct Grammar;

pub(crate) const KEYWORDS: [&str; 8] =
    ["RUN", "REQUIRES", "UNSUPPORTED", "XFAIL", "DEFINE", "REDEFINE", "ALLOW_LINT", "ALLOW_RETRIES"];

#[derive(Default)]
pub(crate) struct Script {
    pub commands: Vec<Command>,
    /// The reason why the test is unsupported on this machine. If it is set, `commands` is empty.
    pub unsupported: Option<String>,
    pub expects_failure: bool,
    pub allowed_lints: Vec<Lint>,
    pub retries: u32,
}

pub(crate) struct Command {
    /// The command with all substitutions expanded except the scratch directory; see
    /// [`substitute_scratch_directory`].
    pub text: String,
    pub line: usize,
    pub span: Range<usize>,
}

/// A keyword and its text, with any continuation lines joined.
struct Directive {
    keyword: &'static str,
    text: String,
    line: usize,
    span: Range<usize>,
}

impl Script {
    pub fn parse(text: &[u8], test: &Test) -> Result<Script, SpannedError> {
        let mut script = Script { allowed_lints: test.suite.allowed_lints.clone(), ..Script::default() };
        let (shell, others): (Vec<_>, Vec<_>) = scan_directives(text)?
            .into_iter()
            .partition(|directive| matches!(directive.keyword, "RUN" | "DEFINE" | "REDEFINE"));
        for directive in others {
            script
                .apply_directive(&directive, test)
                .map_err(|message| SpannedError::new(directive.span, message))?;
        }
        if script.unsupported.is_some() {
            return Ok(script);
        }
        let mut substitutions = Substitutions::new(test);
        for Directive { keyword, text, line, span } in shell {
            let make_error = |message| SpannedError::new(span.clone(), message);
            if keyword == "RUN" {
                let text = substitutions.expand_text(&text).map_err(make_error)?;
                script.commands.push(Command { text, line, span });
            } else {
                let mut parts = Grammar::parse(Rule::definition, &text)
                    .map_err(|_| make_error(format!("`{keyword}:` must be followed by `%{{name}} = value`")))?
                    .map(|part| part.as_str());
                let key = parts.next().unwrap_or_default();
                let value = parts.next().unwrap_or_default();
                substitutions.define_key(key, value, keyword == "REDEFINE").map_err(make_error)?;
            }
        }
        Ok(script)
    }

    fn apply_directive(&mut self, directive: &Directive, test: &Test) -> Result<(), String> {
        let Directive { keyword, text, .. } = directive;
        match *keyword {
            "ALLOW_RETRIES" => self.retries = text.parse().map_err(|_| "`ALLOW_RETRIES:` takes a number")?,
            "ALLOW_LINT" => {
                for name in text.split(',') {
                    let lint = Lint::deserialize(StrDeserializer::<Error>::new(name.trim()));
                    self.allowed_lints
                        .push(lint.map_err(|error| error.to_string().replace("variant", "lint"))?);
                }
            }
            _ => {
                for (condition, is_true) in condition::evaluate_list(text, &test.suite, *keyword == "XFAIL")?
                {
                    match (*keyword, is_true) {
                        ("XFAIL", true) => self.expects_failure = true,
                        ("REQUIRES", false) => self.unsupported = Some(format!("requires {condition}")),
                        ("UNSUPPORTED", true) => {
                            self.unsupported = Some(format!("unsupported with {condition}"))
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }
}

fn scan_directives(text: &[u8]) -> Result<Vec<Directive>, SpannedError> {
    let mut directives: Vec<Directive> = Vec::new();
    let mut start = 0;
    for (index, line) in text.split(|&byte| byte == b'\n').enumerate() {
        let line_start = start;
        start += line.len() + 1;
        let line = line.trim_ascii_end();
        let Some((offset, keyword)) = find_keyword(line) else {
            if line.strip_suffix(b"END.").is_some_and(|before| !before.iter().any(|&byte| is_word_byte(byte)))
            {
                break;
            }
            continue;
        };
        let value = String::from_utf8_lossy(line[offset + keyword.len() + 1..].trim_ascii());
        let value = substitution::substitute_line_numbers(&value, index + 1);
        let span = line_start + offset..line_start + line.len();
        match directives.last_mut().filter(|last| last.text.ends_with('\\')) {
            Some(last) if last.keyword == keyword => {
                last.text = format!("{} {value}", last.text[..last.text.len() - 1].trim_end());
            }
            Some(_) => break,
            None => directives.push(Directive { keyword, text: value, line: index + 1, span }),
        }
    }
    match directives.last().filter(|last| last.text.ends_with('\\')) {
        Some(Directive { keyword, span, .. }) => Err(SpannedError::new(
            span.clone(),
            format!("this ends in `\\`, but no `{keyword}:` line continues it"),
        )),
        None => Ok(directives),
    }
}

fn find_keyword(line: &[u8]) -> Option<(usize, &'static str)> {
    memchr::memchr_iter(b':', line).find_map(|colon| {
        let start =
            line[..colon].iter().rposition(|&byte| !is_word_byte(byte)).map_or(0, |offset| offset + 1);
        KEYWORDS
            .into_iter()
            .find(|keyword| keyword.as_bytes() == &line[start..colon])
            .map(|keyword| (start, keyword))
    })
}
