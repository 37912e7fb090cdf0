//! Chooses the IR locations to label while the explanation tree is built from the top down.
//!
//! Each location that a line references is a candidate while that line's causes are being added. A candidate whose
//! subtree ends without referencing another location is a root cause, and gets a label.

use super::reason::Reason;
use crate::context::EvalContext;
use crate::diagnostic::SourceLocation;
use crate::program::Site;
use crate::value::{Val, ValKind};

const MAX_ROOT_CAUSES: usize = 4;

pub(super) struct CandidateLocations {
    pub labels: Vec<(SourceLocation, String)>,
    /// The locations referenced on the path from the root to the current line.
    path: Vec<CandidateLocation>,
    /// The number of root causes that may still get a label.
    remaining_labels: usize,
}

struct CandidateLocation {
    location: SourceLocation,
    /// The most specific message about the location, and the rule site that it comes from.
    pending_label: Option<(Site, String)>,
    is_root_cause: bool,
}

impl CandidateLocations {
    /// The `root` of the match is always labelled, and root causes only if `label_root_causes` is set.
    pub fn new(root: Option<SourceLocation>, label_root_causes: bool) -> CandidateLocations {
        let labels = Vec::from_iter(root.map(|location| (location, String::new())));
        let mut candidates = CandidateLocations {
            labels,
            path: Vec::new(),
            remaining_labels: if label_root_causes { MAX_ROOT_CAUSES } else { 0 },
        };
        candidates.push_candidates(root.as_slice());
        candidates
    }

    pub fn len(&self) -> usize {
        self.path.len()
    }

    pub fn has_label_budget(&self) -> bool {
        self.remaining_labels > 0
    }

    /// Returns the locations of `values`, and of their first few elements, that are not candidates yet.
    pub fn find_new_locations(
        &self,
        context: &mut EvalContext<'_>,
        values: impl IntoIterator<Item = Val>,
    ) -> Vec<SourceLocation> {
        const MAX_ELEMENTS: usize = 4;
        let mut locations = Vec::new();
        for outer in values {
            let inner = context.heap.get_items(outer);
            for value in [&[outer], &inner[..inner.len().min(MAX_ELEMENTS)]].concat() {
                if matches!(value.kind(), ValKind::Inst(..) | ValKind::Use(..) | ValKind::Block(..))
                    && let Some(location) = context.get_location(value)
                    && !locations.contains(&location)
                    && self.path.iter().all(|candidate| candidate.location != location)
                {
                    locations.push(location);
                }
            }
        }
        locations
    }

    pub fn push_candidates(&mut self, locations: &[SourceLocation]) {
        self.path.extend(locations.iter().map(|&location| CandidateLocation {
            location,
            pending_label: None,
            is_root_cause: false,
        }));
    }

    /// Sets the label of the last candidate if it has none, or if its location is in `verdict_on`.
    pub fn set_pending_label(&mut self, site: Site, message: String, verdict_on: &[SourceLocation]) {
        if let Some(last) = self.path.last_mut()
            && (last.pending_label.is_none() || verdict_on.contains(&last.location))
        {
            last.pending_label = Some((site, message));
        }
    }

    /// Flags the last candidate as a root cause.
    pub fn mark_root_cause(&mut self) {
        if let Some(last) = self.path.last_mut() {
            last.is_root_cause = true;
        }
    }

    /// Drops all but the first `count` candidates.
    pub fn truncate(&mut self, count: usize) {
        self.path.truncate(count);
    }

    /// Like `truncate`, but labels the root causes among the dropped candidates, which `reason` referenced.
    pub fn label_and_truncate(&mut self, count: usize, reason: &Reason) {
        for CandidateLocation { location, pending_label, is_root_cause } in self.path.split_off(count) {
            if !is_root_cause || !self.has_label_budget() {
                continue;
            }
            let Some((site, message)) = pending_label else { continue };
            match self.labels.iter_mut().find(|(labelled, _)| *labelled == location) {
                // A property of an instruction is more informative than the path by which it was reached.
                Some((_, earlier)) if reason.holds || reason.causes.is_empty() => *earlier = message,
                Some(_) => {}
                None => {
                    self.remaining_labels -= 1;
                    self.add_label(location, &message);
                    self.add_label(SourceLocation::Rule(site), "asked here");
                }
            }
        }
    }

    /// Labels `location` unless it has a label already.
    pub fn add_label(&mut self, location: SourceLocation, message: &str) {
        if self.labels.iter().all(|(labelled, _)| *labelled != location) {
            self.labels.push((location, message.to_owned()));
        }
    }
}
