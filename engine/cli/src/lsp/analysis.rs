//! A checked file, with the name resolution for it and its libraries.

use std::sync::Arc;

use rewright_ir::Span;
use rewright_rules::program::Location;
use rewright_rules::{Checked, NameReference, ReferenceKind, Source};

pub(super) struct Analysis {
    pub checked: Arc<Checked>,
}

/// A byte offset in the root file of an analysis.
pub(super) struct Cursor {
    pub analysis: Analysis,
    pub offset: usize,
}

/// The definition that a name refers to. Unlike a [`Location`], it is the same in every analysis.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum ResolvedName {
    Defined {
        file: Arc<str>,
        span: Span,
    },
    /// A built-in, identified by its signature.
    Builtin(String),
}

/// The source index of the file that the request is about.
pub(super) const ROOT: u32 = 0;

impl Analysis {
    pub fn new(checked: Arc<Checked>) -> Analysis {
        Analysis { checked }
    }

    pub fn root(&self) -> &Arc<Source> {
        self.get_source(ROOT)
    }

    pub fn get_source(&self, index: u32) -> &Arc<Source> {
        &self.checked.program.sources[index as usize]
    }

    pub fn get_text(&self, at: Location) -> &str {
        &self.get_source(at.source).text[at.span.range()]
    }

    pub fn list_mentions(&self, source: u32) -> impl Iterator<Item = &NameReference> {
        self.checked.references.iter().filter(move |mention| mention.location.source == source)
    }

    pub fn resolve_mention(&self, mention: &NameReference) -> ResolvedName {
        match mention.definition_location {
            Some(at) => {
                ResolvedName::Defined { file: self.get_source(at.source).name.clone(), span: at.span }
            }
            None => ResolvedName::Builtin(mention.signature.clone()),
        }
    }

    /// Returns the span of each path that `source` uses or includes, with the index of the imported source.
    pub fn list_imports(&self, source: u32) -> impl Iterator<Item = (Span, u32)> {
        let files = self.list_mentions(source).filter(|mention| mention.kind == ReferenceKind::File);
        files.filter_map(|mention| Some((mention.location.span, mention.definition_location?.source)))
    }
}

impl Cursor {
    /// Returns the name that contains the cursor, or else the one that ends at it.
    pub fn find_mention(&self) -> Option<&NameReference> {
        let mentions = || self.analysis.list_mentions(ROOT);
        let inside = mentions().find(|mention| mention.location.span.range().contains(&self.offset));
        inside.or_else(|| mentions().find(|mention| mention.location.span.end as usize == self.offset))
    }
}
