//! Converts output into directives, with FileCheck variables replacing the names of values.
//!
//! FileCheck matches a part of a line, so `BR 1` would accept `BR 10`, and `call` a `tail call`. Each line
//! is therefore anchored at both ends, and no line within a function is skipped.

use std::path::Path;

use rewright_ir::llvm::scanner::{measure_name, strip_comment};

use super::functions::{Function, Syntax, find_functions};
use super::locals::Locals;
use crate::Test;
use crate::script::KEYWORDS;
use crate::shell::CheckCall;

/// The pattern for a comment, whose text is not checked.
const COMMENT: &str = "{{ *;.*}}";

/// The directives for one function, or for a whole output that is not a program.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Section {
    pub function: Option<String>,
    /// The directives without their prefix, such as `-NEXT: ret void`.
    pub directives: Vec<String>,
}

pub(super) fn generate_sections(call: &CheckCall, test: &Test, scratch: Option<&Path>) -> Vec<Section> {
    let input = String::from_utf8_lossy(call.recorded_input.as_deref().unwrap_or_default());
    let lines: Vec<_> = input.lines().collect();
    let is_message =
        |line: &&str| ["error:", "warning:", "remark:", "@@ "].iter().any(|word| line.starts_with(word));
    let functions = if lines.iter().any(is_message) { Vec::new() } else { find_functions(&lines) };
    let writer = || Writer {
        call,
        test,
        scratch,
        directives: Vec::new(),
        has_previous_line: false,
        locals: Locals::default(),
    };
    if functions.is_empty() {
        return vec![Section { function: None, directives: writer().emit_whole_output(&lines) }];
    }
    let section = |function: Function| Section {
        directives: writer().emit_function(&function, &lines),
        function: Some(function.name),
    };
    functions.into_iter().map(section).collect()
}

struct Writer<'a> {
    call: &'a CheckCall,
    test: &'a Test,
    scratch: Option<&'a Path>,
    directives: Vec<String>,
    /// Whether the previous directive matches the preceding line, so that the next one can use `-NEXT`.
    has_previous_line: bool,
    locals: Locals,
}

impl Writer<'_> {
    fn emit_whole_output(mut self, lines: &[&str]) -> Vec<String> {
        let end = lines.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
        for line in &lines[..end] {
            self.emit_line(&self.escape_text(line));
        }
        self.directives
    }

    fn emit_function(mut self, function: &Function, lines: &[&str]) -> Vec<String> {
        let header = lines[function.header];
        let body = &lines[function.body.clone()];
        match function.syntax {
            Syntax::Llvm => self.emit_llvm_function(function, header, body),
            Syntax::Mir => {
                self.emit_mir_function(&function.name, body, lines.get(function.body.end).copied())
            }
            Syntax::Wasm => self.emit_wasm_function(header, body),
        }
        self.directives
    }

    fn emit_llvm_function(&mut self, function: &Function, header: &str, body: &[&str]) {
        // A label cannot define variables, and a whole line cannot be shared with `CHECK-SAME`.
        self.locals = Locals::from_llvm(if self.call.options.match_full_lines { "" } else { header }, body);
        let (label, parameters) = header.split_at(function.find_parameters_start(header));
        let label = self.generalize_operands(label);
        let parameters = self.generalize_line(parameters);
        if parameters.contains("[[") {
            self.emit_directive("-LABEL", &label);
            self.emit_directive("-SAME", &parameters);
        } else {
            self.emit_directive("-LABEL", &(label + &parameters));
        }
        self.has_previous_line = true;
        self.emit_instructions(body);
    }

    /// A Machine IR body has no closing delimiter, so `next_line`, which follows it, is checked too.
    fn emit_mir_function(&mut self, name: &str, body: &[&str], next_line: Option<&str>) {
        self.locals = Locals::from_mir(body);
        self.emit_directive("-LABEL", &("name:{{ +}}".to_owned() + &self.escape_text(name) + "{{$}}"));
        self.emit_instructions(body);
        match next_line {
            Some(line) => self.emit_line(&self.escape_text(line)),
            None => self.emit_directive("-NOT", "{{.}}"),
        }
    }

    fn emit_wasm_function(&mut self, header: &str, body: &[&str]) {
        self.emit_directive("-LABEL", &self.anchor_pattern(&self.escape_text(header)));
        self.has_previous_line = true;
        for line in body {
            self.emit_line(&self.escape_text(line));
        }
    }

    fn emit_instructions(&mut self, lines: &[&str]) {
        for line in lines {
            let pattern = self.generalize_line(line);
            self.emit_line(&pattern);
        }
    }

    /// Emits a directive that matches one whole line.
    fn emit_line(&mut self, pattern: &str) {
        if !pattern.trim().is_empty() {
            self.emit_directive(
                if self.has_previous_line { "-NEXT" } else { "" },
                &self.anchor_pattern(pattern),
            );
            self.has_previous_line = true;
        } else if self.has_previous_line && pattern.is_empty() {
            self.directives.push("-EMPTY:".into());
        } else if self.has_previous_line {
            self.emit_directive("-NEXT", &["{{^", pattern, "$}}"].concat());
        }
    }

    fn anchor_pattern(&self, pattern: &str) -> String {
        if self.call.options.match_full_lines { pattern.into() } else { ["{{^}}", pattern, "{{$}}"].concat() }
    }

    fn emit_directive(&mut self, suffix: &str, pattern: &str) {
        // The padding aligns the patterns in one column.
        let width = if self.call.options.preserves_outer_whitespace() { 0 } else { "-LABEL: ".len() };
        let pattern = if width == 0 { pattern } else { pattern.trim_end() };
        self.directives.push(format!("{:width$}{pattern}", format!("{suffix}:")));
    }

    /// Returns the pattern for an instruction or a label, including any trailing comment.
    fn generalize_line(&mut self, line: &str) -> String {
        let (code, rest) = line.split_at(strip_comment(line).len());
        let pattern =
            match code.strip_suffix(':').and_then(|label| self.locals.format_occurrence(label, true)) {
                Some(label) => label + ":",
                None => self.generalize_operands(code),
            };
        match rest.split_once(';') {
            Some((blanks, _)) if blanks.contains('\t') => pattern + blanks + COMMENT,
            Some(_) => pattern + COMMENT,
            None => pattern + rest,
        }
    }

    /// Generalises local names, and the numbers of attribute groups and metadata.
    fn generalize_operands(&mut self, mut rest: &str) -> String {
        let mut pattern = String::new();
        let mut literal = String::new();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '%' | '#' | '!' => 1 + measure_name(&rest.as_bytes()[1..]),
                '"' => measure_name(rest.as_bytes()).max(1),
                _ => first.len_utf8(),
            };
            let token = &rest[..length];
            let name = &rest[first.len_utf8()..length];
            let generalized = match first {
                '%' => self.locals.format_occurrence(name, false),
                '#' | '!' if name.parse::<u32>().is_ok() => Some(format!("{first}{{{{[0-9]+}}}}")),
                _ => None,
            };
            match generalized {
                Some(generalized) => {
                    pattern += &(self.escape_text(&std::mem::take(&mut literal)) + &generalized)
                }
                None => literal += token,
            }
            rest = &rest[length..];
        }
        pattern + &self.escape_text(&literal)
    }

    /// Returns a pattern that matches `text` literally, except for paths that vary between machines or runs.
    fn escape_text(&self, text: &str) -> String {
        let mut pattern =
            text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}").replace(['\u{fffd}', '\r'], "{{.+}}");
        for keyword in KEYWORDS {
            pattern = pattern.replace(&format!("{keyword}:"), &format!("{{{{{keyword}}}}}:"));
        }
        if let Some(scratch) = &self.scratch {
            pattern = pattern.replace(&*scratch.to_string_lossy(), "{{.*}}");
        }
        for directory in [self.test.directory(), &self.test.suite.root]
            .into_iter()
            .filter(|directory| directory.parent().is_some())
        {
            pattern = pattern.replace(&format!("{}/", directory.display()), "{{.*}}");
        }
        pattern
    }
}
