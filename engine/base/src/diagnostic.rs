//! Diagnostics as plain data. Their source text is needed only to render them.

use std::sync::Arc;

use crate::{Span, spelling};

/// An error, a warning or a remark, with source locations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// Classifies the diagnostic. Match on this, never on `message`, whose wording may change.
    pub kind: ErrorKind,
    pub severity: Severity,
    pub message: String,
    /// The first label is the primary location.
    pub labels: Vec<Label>,
    pub help: Option<String>,
}

/// The cause of a [`Diagnostic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input does not parse, or fails verification.
    InvalidInput,
    /// A rule file does not parse, or fails name resolution or type checking.
    InvalidRules,
    /// A rule executed an `error`, `warning` or `remark` statement.
    RaisedByRule,
    /// Evaluating a rule failed, for example by a division by zero.
    Evaluation,
    /// Two edits write different values to the same part of the program.
    ConflictingEdits,
    /// An edit cannot be applied.
    InvalidEdit,
    /// The output of a pass or an external tool fails verification, or cannot be printed.
    InvalidOutput,
    /// A pass exceeded a configurable resource limit.
    LimitExceeded(LimitKind),
    /// The job's deadline passed.
    Timeout,
    /// An argument is invalid, such as an unknown pass, stage or option.
    Usage,
    /// A file cannot be read or written.
    Io,
    /// An external tool failed.
    ToolFailure,
    /// Rewright panicked.
    Internal,
    /// Any other diagnostic, such as a remark that explains a match.
    Other,
}

/// A configurable resource limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LimitKind {
    Facts,
    Rounds,
    Growth,
}

impl LimitKind {
    /// Returns the name of the command-line flag that sets this limit, without the leading `--`.
    pub fn flag_name(self) -> &'static str {
        match self {
            LimitKind::Facts => "max-facts",
            LimitKind::Rounds => "max-rounds",
            LimitKind::Growth => "max-growth",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// Empty while the span is relative to a fragment of a file; see [`Diagnostic::located`].
    pub file: Arc<str>,
    pub span: Span,
    pub message: String,
}

impl Diagnostic {
    /// Creates a diagnostic of kind [`ErrorKind::Other`], without labels.
    pub fn new(severity: Severity, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            kind: ErrorKind::Other,
            severity,
            message: message.into(),
            labels: Vec::new(),
            help: None,
        }
    }

    /// Creates an error of the given `kind`, without labels.
    pub fn from_kind(kind: ErrorKind, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, message).with_kind(kind)
    }

    /// Creates an error of kind [`ErrorKind::InvalidInput`] at `span` of the text being parsed.
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::from_kind(ErrorKind::InvalidInput, message).label(span, "")
    }

    /// Creates an error of kind [`ErrorKind::Other`], without labels.
    pub fn unplaced(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, message)
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Diagnostic {
        self.kind = kind;
        self
    }

    /// Adds a label at `span` of the text being parsed.
    pub fn label(self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.label_in("".into(), span, message)
    }

    pub fn label_in(mut self, file: Arc<str>, span: Span, message: impl Into<String>) -> Diagnostic {
        self.labels.push(Label { file, span, message: message.into() });
        self
    }

    pub fn with_label(mut self, label: Label) -> Diagnostic {
        self.labels.push(label);
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    /// Suggests the candidate that `name` is most likely a misspelling of, if there is one.
    pub fn did_you_mean<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match spelling::find_nearest(name, candidates) {
            Some(suggestion) => self.help(spelling::format_suggestion(suggestion)),
            None => self,
        }
    }

    /// Relocates the labels that have no file yet, given that the parsed text starts at `offset` of `file`. `file` may
    /// itself still be empty.
    pub fn located(mut self, file: &Arc<str>, offset: u32) -> Diagnostic {
        for label in self.labels.iter_mut().filter(|label| label.file.is_empty()) {
            label.file = file.clone();
            label.span = label.span.shifted(offset);
        }
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
