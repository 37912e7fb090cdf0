//! Parses and validates the directives of a check file and of the command line.

use std::ops::Range;

use super::pattern::Pattern;
use super::scan::{self, Kind, RawDirective};
use super::text::is_blank;
use super::variables::Variables;
use super::{Files, Options};
use crate::Diagnostic;
use crate::error::SpannedError;

const DEFINE: &str = "-D";
const IMPLICIT_NOT: &str = "--implicit-check-not=";

pub(super) struct Script {
    pub directives: Vec<Directive>,
    pub implicit_nots: Vec<Directive>,
}

/// A parsed directive.
pub(super) struct Directive {
    /// The directive as written, without the colon, such as `CHECK-NEXT`.
    pub name: String,
    pub kind: Kind,
    pub pattern: Pattern,
    /// The span of the pattern in the check file, or in the command line if `line` is `None`.
    pub span: Range<usize>,
    pub line: Option<usize>,
}

impl Script {
    pub fn parse(options: &Options, files: &Files) -> Result<(Script, Variables), Diagnostic> {
        options.validate_prefixes().map_err(Diagnostic::unplaced)?;
        let mut variables = Variables::default();
        let implicit_nots = parse_command_line(options, &mut variables)
            .map_err(|error| files.command_line.make_diagnostic(error))?;
        let found =
            scan::scan_directives(&files.checks.bytes, &options.prefixes(), &options.comment_prefixes());
        let found = found
            .into_iter()
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| files.checks.make_diagnostic(error))?;
        let mut directives: Vec<Directive> = Vec::new();
        for found in &found {
            let directive = parse_directive(found, &directives, &files.checks.bytes, options, &mut variables);
            directives.push(directive.map_err(|error| files.checks.make_diagnostic(error))?);
        }

        let mut unused = options.prefixes();
        unused.retain(|prefix| found.iter().all(|found| found.prefix != *prefix));
        let is_allowed = (options.allow_unused_prefixes && !found.is_empty()) || options.needs_no_directive();
        if !unused.is_empty() && !is_allowed {
            let file = files.checks.name;
            let unused = unused.join("`, `");
            return Err(Diagnostic::unplaced(format!(
                "`{file}` has no directive with the prefix `{unused}`"
            )));
        }
        Ok((Script { directives, implicit_nots }, variables))
    }
}

/// Returns the options that contain definitions or patterns, one per line, as source text for diagnostics.
pub(super) fn format_command_line(options: &Options) -> String {
    let defines = options.defines.iter().map(|define| format!("{DEFINE}{define}\n"));
    let excluded = options.implicit_check_not.iter().map(|pattern| format!("{IMPLICIT_NOT}{pattern}\n"));
    defines.chain(excluded).collect()
}

/// Applies each `-D` and returns the implicit `CHECK-NOT`s. Spans are relative to [`format_command_line`].
fn parse_command_line(options: &Options, variables: &mut Variables) -> Result<Vec<Directive>, SpannedError> {
    let mut line_start = 0;
    let mut next_span = |option: &str, value: &str| {
        let start = line_start + option.len();
        line_start = start + value.len() + 1;
        start..start + value.len()
    };
    for define in &options.defines {
        let span = next_span(DEFINE, define);
        variables.apply_definition(define).map_err(|error| error.shift_span(span.start))?;
    }
    let read = |text: &String| {
        let span = next_span(IMPLICIT_NOT, text);
        let pattern = Pattern::parse(text.as_bytes(), Kind::Not, false, None, options, variables)
            .map_err(|error| error.shift_span(span.start))?;
        Ok(Directive { name: "--implicit-check-not".into(), kind: Kind::Not, pattern, span, line: None })
    };
    options.implicit_check_not.iter().map(read).collect()
}

fn parse_directive(
    found: &RawDirective,
    earlier: &[Directive],
    checks: &[u8],
    options: &Options,
    variables: &mut Variables,
) -> Result<Directive, SpannedError> {
    let name = String::from_utf8_lossy(&checks[found.head.start..found.head.end - 1]).into_owned();
    let mut span = found.pattern.clone();
    if !options.preserves_outer_whitespace() {
        span.start += checks[span.clone()].iter().take_while(|byte| is_blank(**byte)).count();
    }
    let kind = found.kind;
    let line = Some(found.line);
    let pattern = Pattern::parse(&checks[span.clone()], kind, found.is_literal, line, options, variables)
        .map_err(|error| error.shift_span(span.start))?;
    if kind == Kind::Label && pattern.has_variables() {
        return Err(SpannedError::new(span, format!("`{name}` cannot define or use a variable")));
    }
    if kind.requires_previous_match() && earlier.iter().all(|directive| directive.kind.is_unordered()) {
        return Err(SpannedError::new(
            found.head.clone(),
            format!("`{name}` has no earlier match to follow"),
        ));
    }
    Ok(Directive { name, kind, pattern, span: if span.is_empty() { found.head.clone() } else { span }, line })
}
