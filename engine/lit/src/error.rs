//! Errors in a fragment of text whose file is not yet known.

use std::ops::Range;

/// An error message with a byte range in a text that the caller knows.
#[derive(Debug)]
pub(crate) struct SpannedError {
    pub span: Range<usize>,
    pub message: String,
}

impl SpannedError {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        SpannedError { span, message: message.into() }
    }

    /// Returns the error with `offset` added to its span.
    pub fn shift_span(self, offset: usize) -> Self {
        SpannedError { span: self.span.start + offset..self.span.end + offset, ..self }
    }
}
