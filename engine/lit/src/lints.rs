//! Lints a test after its FileCheck invocations, and therefore its prefixes, are known.

use std::fs;
use std::path::Path;

use crate::filecheck::lint::{Lint, lint_file};
use crate::filecheck::scan::scan_directives;
use crate::shell::CheckCall;
use crate::{Diagnostic, Host, Source, Test};

pub(crate) struct Linter<'a> {
    pub host: &'a dyn Host,
    pub test: &'a Test,
    pub text: &'a [u8],
    pub allowed: &'a [Lint],
    pub calls: &'a [CheckCall],
}

impl Linter<'_> {
    /// Returns the rendered lint errors. Files that `split-file` wrote to `scratch` are linted as part of the test.
    pub fn render_errors(&self, scratch: Option<&Path>) -> String {
        let own_path = fs::canonicalize(&self.test.path).unwrap_or_default();
        let own = Source { name: &self.test.name, text: self.text };
        let mut errors = self.render_findings(own, self.lint_source(own));
        for (index, call) in self.calls.iter().enumerate() {
            let is_own = call.path == own_path;
            let name = if is_own {
                self.test.name.as_str().into()
            } else {
                call.options.check_file.to_string_lossy()
            };
            let file = Source { name: &name, text: &call.checks };
            let mut findings = Vec::from_iter(lint_missing_directives(call, &name));
            let is_new = self.calls[..index].iter().all(|earlier| earlier.path != call.path);
            if is_new && !is_own && scratch.is_none_or(|scratch| !call.path.starts_with(scratch)) {
                // Other tests may use the other prefixes of a shared file.
                findings.extend(
                    self.lint_source(file).into_iter().filter(|(lint, _)| *lint != Lint::UnusedPrefix),
                );
            }
            errors += &self.render_findings(file, findings);
        }
        errors
    }

    fn lint_source(&self, file: Source) -> Vec<(Lint, Diagnostic)> {
        let prefixes: Vec<_> = self.calls.iter().flat_map(|call| call.options.prefixes()).collect();
        let comments =
            self.calls.iter().flat_map(|call| call.options.comment_prefixes()).chain(["COM", "RUN"]);
        lint_file(file, &prefixes, &comments.collect::<Vec<_>>())
    }

    fn render_findings(&self, file: Source, findings: Vec<(Lint, Diagnostic)>) -> String {
        let denied = findings.into_iter().filter(|(lint, _)| !self.allowed.contains(lint));
        self.host.render_diagnostics(&denied.map(|(_, error)| error).collect::<Vec<_>>(), &[file])
    }
}

/// Reports a `call` that has no directive. FileCheck rejects it too, but `not` would turn that into success.
fn lint_missing_directives(call: &CheckCall, name: &str) -> Option<(Lint, Diagnostic)> {
    let prefixes = call.options.prefixes();
    let has_none = scan_directives(&call.checks, &prefixes, &call.options.comment_prefixes()).is_empty();
    if !has_none || call.options.needs_no_directive() {
        return None;
    }
    let message = format!(
        "a call of FileCheck checks nothing: `{name}` has no `{}` directive",
        prefixes.join("` or `")
    );
    Some((Lint::NoDirective, Diagnostic::unplaced(message)))
}
