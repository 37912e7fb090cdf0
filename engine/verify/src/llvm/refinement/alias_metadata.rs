//! Detects generated inputs that violate BEFORE's alias metadata.
//!
//! Whether the metadata is really violated depends on more than a run can observe, such as the reuse of
//! memory. A violation is therefore never attributed to AFTER, and only suppresses the report of a
//! difference.

use std::ops::Range;
use std::rc::Rc;

use rewright_interp::llvm::{AliasMetadata, Allocation, Tag};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(crate) struct AliasViolationDetector {
    /// The distinct annotated accesses of each allocation, keyed by its tag and serial number.
    accesses: FxHashMap<(Tag, u64), Vec<AnnotatedAccess>>,
    /// The allocations that metadata declares invariant.
    pub invariant: FxHashSet<Tag>,
    pub violated_metadata: Option<&'static str>,
}

type AnnotatedAccess = (Range<u64>, Rc<AliasMetadata>);

/// Only this many of the most recent accesses of an allocation are kept.
const MAX_RECORDED_ACCESSES: usize = 64;

impl AliasViolationDetector {
    pub fn record_access(
        &mut self,
        tag: Tag,
        allocation: &Allocation,
        offsets: Range<u64>,
        metadata: &Rc<AliasMetadata>,
    ) {
        if metadata.is_invariant {
            self.invariant.insert(tag);
        }
        let accesses = self.accesses.entry((tag, allocation.serial)).or_default();
        let overlapping =
            accesses.iter().filter(|(other, _)| other.start < offsets.end && offsets.start < other.end);
        let mut conflicting = overlapping.filter(|(_, other)| other.is_write || metadata.is_write);
        self.violated_metadata = self
            .violated_metadata
            .or_else(|| conflicting.find_map(|(_, other)| find_violated_metadata(metadata, other)));
        if !accesses.iter().any(|(range, other)| *range == offsets && Rc::ptr_eq(other, metadata)) {
            if accesses.len() == MAX_RECORDED_ACCESSES {
                accesses.remove(0);
            }
            accesses.push((offsets, metadata.clone()));
        }
    }
}

/// Returns the name of the metadata according to which the accesses `a` and `b` do not alias.
fn find_violated_metadata(a: &AliasMetadata, b: &AliasMetadata) -> Option<&'static str> {
    let is_noalias =
        |a: &AliasMetadata, b: &AliasMetadata| a.scopes.iter().any(|scope| b.noalias_scopes.contains(scope));
    let has_other_type = match (a.types.first(), b.types.first()) {
        (Some(x), Some(y)) if x == y => a.field.is_some() && b.field.is_some() && a.field != b.field,
        (Some(x), Some(y)) => !a.types.contains(y) && !b.types.contains(x),
        _ => false,
    };
    if has_other_type {
        Some("`!tbaa`")
    } else {
        (is_noalias(a, b) || is_noalias(b, a)).then_some("`!noalias`")
    }
}
