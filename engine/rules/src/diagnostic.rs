//! The diagnostics of evaluation: its errors, and the warnings and remarks that rules emit.

use rewright_base::ErrorKind;
use rewright_ir::{Diagnostic, Label, Severity, Span, Sym};

use crate::program::{Program, Site};

/// A diagnostic with relative locations, which stay valid when the rule file is reformatted or the function is moved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleDiagnostic {
    pub kind: ErrorKind,
    pub severity: Severity,
    pub message: String,
    pub labels: Vec<(SourceLocation, String)>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceLocation {
    Rule(Site),
    /// A span relative to the start of this symbol's text.
    Code(Sym, Span),
}

pub type EvalResult<T> = Result<T, Box<RuleDiagnostic>>;

impl RuleDiagnostic {
    /// Creates an error of kind [`ErrorKind::Evaluation`].
    pub fn error(message: impl Into<String>) -> Box<RuleDiagnostic> {
        RuleDiagnostic::from_kind(ErrorKind::Evaluation, message)
    }

    pub fn from_kind(kind: ErrorKind, message: impl Into<String>) -> Box<RuleDiagnostic> {
        Box::new(RuleDiagnostic {
            kind,
            severity: Severity::Error,
            message: message.into(),
            labels: Vec::new(),
            help: None,
        })
    }

    /// Converts `diagnostic`, whose spans are relative to the text of `function`.
    pub fn from_function_diagnostic(
        kind: ErrorKind,
        function: Sym,
        diagnostic: Diagnostic,
    ) -> Box<RuleDiagnostic> {
        let Diagnostic { severity, message, labels, help, .. } = diagnostic;
        let labels = labels
            .into_iter()
            .map(|label| (SourceLocation::Code(function, label.span), label.message))
            .collect();
        Box::new(RuleDiagnostic { kind, severity, message, labels, help })
    }

    /// Adds a label at `location`, unless that is `None`.
    pub(crate) fn with_label(
        mut self: Box<Self>,
        location: impl Into<Option<SourceLocation>>,
        label: impl Into<String>,
    ) -> Box<RuleDiagnostic> {
        if let Some(location) = location.into() {
            self.labels.push((location, label.into()));
        }
        self
    }

    pub(crate) fn with_help(mut self: Box<Self>, help: impl Into<String>) -> Box<RuleDiagnostic> {
        self.help = Some(help.into());
        self
    }

    /// Resolves the locations to files and offsets. `locate` returns the file and the offset of a symbol, or `None` if
    /// an edit added it.
    pub fn to_diagnostic(
        &self,
        program: &Program,
        locate: impl Fn(Sym) -> Option<(std::sync::Arc<str>, u32)>,
    ) -> Diagnostic {
        let labels = self.labels.iter().filter_map(|(location, message)| match *location {
            SourceLocation::Rule(site) => Some(program.make_label(site, message)),
            SourceLocation::Code(function, span) => {
                let (file, offset) = locate(function)?;
                Some(Label { file, span: span.shifted(offset), message: message.clone() })
            }
        });
        Diagnostic {
            kind: self.kind,
            severity: self.severity,
            message: self.message.clone(),
            labels: labels.collect(),
            help: self.help.clone(),
        }
    }
}
