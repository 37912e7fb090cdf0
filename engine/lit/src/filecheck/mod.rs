//! An implementation of FileCheck that accepts and rejects the same inputs as LLVM's.
//!
//! `text` canonicalises both files, `scan` finds the directives, and `pattern` parses them into a `script`.
//! `matcher` produces a list of events, from which `explain` builds the diagnostics and `dump` the annotated input.
//! `lint` detects directives that check nothing.

mod dump;
pub(crate) mod echo;
mod explain;
pub(crate) mod lint;
mod matcher;
mod numeric;
mod options;
mod pattern;
pub(crate) mod scan;
mod script;
mod text;
mod variables;

use crate::{Diagnostic, Source};
use options::DumpInput;
pub use options::Options;
use script::Script;
use text::Text;

#[derive(pest_derive::Parser)]
#[grammar = "filecheck/directives.pest"]
struct Grammar;

/// The file name that diagnostics use for spans in [`Report::command_line`].
pub const COMMAND_LINE: &str = "<command line>";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Matched,
    Mismatched,
    /// The directives or the options are invalid, or the input is empty.
    Invalid,
}

pub struct Report {
    pub verdict: Verdict,
    pub diagnostics: Vec<Diagnostic>,
    /// The annotated input for `--dump-input`. Empty if no dump was requested.
    pub dump: String,
    /// The options that contain patterns or definitions, one per line.
    pub command_line: String,
}

/// Checks `input` against the directives in `checks`.
pub fn check(options: &Options, checks: Source, input: Source) -> Report {
    let command_line = script::format_command_line(options);
    let files = Files {
        checks: Text::canonicalize(checks, options.strict_whitespace),
        input: Text::canonicalize(input, options.strict_whitespace),
        command_line: Text::verbatim(Source { name: COMMAND_LINE, text: command_line.as_bytes() }),
    };
    let mut diagnostics = lint::collect_warnings(checks, options);
    diagnostics.extend(echo::check_for_echoes(checks, input, options));
    let mut dump = String::new();
    let verdict = match Script::parse(options, &files) {
        Err(diagnostic) => {
            diagnostics.push(diagnostic);
            Verdict::Invalid
        }
        Ok(_) if input.text.is_empty() && !options.allow_empty => {
            let error = Diagnostic::unplaced(format!("the input `{}` is empty", input.name));
            diagnostics.push(error.help("if that is expected, pass `--allow-empty`"));
            Verdict::Invalid
        }
        Ok((script, variables)) => {
            let events = matcher::match_script(&script, variables, &files.input.bytes, options);
            let failed = events.iter().any(matcher::MatchEvent::is_error);
            let should_dump = options.dump_input() == DumpInput::Always
                || (failed && options.dump_input() == DumpInput::Fail);
            if should_dump {
                dump = dump::format_annotated_input(&files.input, &events, options);
            }
            let shown =
                events.iter().filter(|event| event.is_error() || (options.is_verbose() && !should_dump));
            diagnostics.extend(shown.map(|event| explain::explain_event(event, &script, &files)));
            if failed { Verdict::Mismatched } else { Verdict::Matched }
        }
    };
    Report { verdict, diagnostics, dump, command_line }
}

struct Files<'a> {
    checks: Text<'a>,
    input: Text<'a>,
    command_line: Text<'a>,
}
