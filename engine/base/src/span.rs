//! Source spans.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A range of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Texts of 4 GiB or more are rejected, so `start` and `end` fit in 32 bits.
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn shifted(self, offset: u32) -> Span {
        Span { start: self.start + offset, end: self.end + offset }
    }

    /// Returns the span from the start of this one to the end of `last`.
    #[inline]
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}
