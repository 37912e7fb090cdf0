//! Hover, go to definition, and references.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind};
use rewright_grammar::ast::ItemKind;
use rewright_ir::Span;
use rewright_rules::{NameReference, ReferenceKind, Source};

use super::analysis::{Analysis, Cursor, ResolvedName};
use super::capabilities::Client;
use super::positions::Lines;
use super::workspace::{Drafts, Workspace};
use super::{Result, outline};

pub(super) fn compute_hover(cursor: &Cursor, client: &Client) -> Option<Hover> {
    let mention = cursor.find_mention()?;
    let analysis = &cursor.analysis;
    let is_item = !matches!(mention.kind, ReferenceKind::Variable | ReferenceKind::File);
    let entry = match mention.definition_location {
        Some(at) if is_item => outline::list_entries(analysis.get_source(at.source))
            .into_iter()
            .find(|entry| entry.name.span.start == at.span.start),
        _ => None,
    };
    let (signature, doc) =
        entry.as_ref().map_or((&mention.signature, &*mention.doc), |entry| (&entry.header, entry.doc));
    let (kind, text) = if client.prefers_markdown_hover {
        (MarkupKind::Markdown, format!("```rules\n{signature}\n```\n\n{doc}"))
    } else {
        (MarkupKind::PlainText, format!("{signature}\n\n{doc}"))
    };
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind, value: text.trim_end().into() }),
        range: Some(Lines::new(&analysis.root().text).to_range(mention.location.span.range())),
    })
}

pub(super) fn find_definition(workspace: &Workspace, cursor: &Cursor) -> Result<Option<Location>> {
    let Some(at) = cursor.find_mention().and_then(|mention| mention.definition_location) else {
        return Ok(None);
    };
    let source = cursor.analysis.get_source(at.source);
    let range = Lines::new(&source.text).to_range(at.span.range());
    Ok(Some(Location::new(workspace.get_uri(&source.name)?, range)))
}

pub(super) fn find_references(
    workspace: &Workspace,
    cursor: &Cursor,
    with_definition: bool,
) -> Result<Option<Vec<Location>>> {
    let Some(mention) = cursor.find_mention() else { return Ok(None) };
    let target = cursor.analysis.resolve_mention(mention);
    let mut locations = Vec::new();
    for (source, spans) in Occurrences::find(workspace, &cursor.analysis, mention)?.files.values() {
        let uri = workspace.get_uri(&source.name)?;
        let lines = Lines::new(&source.text);
        for &(start, end) in spans {
            let here = ResolvedName::Defined { file: source.name.clone(), span: Span::new(start, end) };
            if with_definition || here != target {
                locations.push(Location::new(uri.clone(), lines.to_range(start..end)));
            }
        }
    }
    Ok(Some(locations))
}

/// All references to one definition.
pub(super) struct Occurrences {
    /// Maps each file name to its source and the spans of the references in it.
    pub files: BTreeMap<Arc<str>, (Arc<Source>, Spans)>,
    /// The analysis of each file that contains the name and depends on the defining file.
    pub analyses: Vec<Analysis>,
}

/// Sorted (start, end) offsets.
type Spans = BTreeSet<(usize, usize)>;

impl Occurrences {
    pub fn find(workspace: &Workspace, analysis: &Analysis, mention: &NameReference) -> Result<Occurrences> {
        let target = analysis.resolve_mention(mention);
        let root = &*analysis.root().name;
        let mut analyses = vec![Analysis::new(analysis.checked.clone())];
        if !is_local(analysis, mention) {
            let word = analysis.get_text(mention.location).trim_matches('"').trim_end_matches(".rules");
            let others = workspace.find_files_containing(word.rsplit('/').next().unwrap_or(word), root)?;
            let others = others.iter().filter_map(|name| workspace.analyse_file(name, &Drafts::new()).ok());
            analyses.extend(others.filter(|other| match &target {
                ResolvedName::Defined { file, .. } => {
                    other.checked.program.sources.iter().any(|source| source.name == *file)
                }
                ResolvedName::Builtin(_) => true,
            }));
        }
        let mut files = BTreeMap::new();
        for analysis in &analyses {
            for found in
                analysis.checked.references.iter().filter(|other| analysis.resolve_mention(other) == target)
            {
                let source = analysis.get_source(found.location.source);
                let (_, spans) =
                    files.entry(source.name.clone()).or_insert((source.clone(), BTreeSet::new()));
                spans.insert((found.location.span.start as usize, found.location.span.end as usize));
            }
        }
        Ok(Occurrences { files, analyses })
    }
}

/// Returns whether only one item can refer to the definition of `mention`. That excludes parameters, which
/// callers may name, and a `new`, which is also a variable.
pub(super) fn is_local(analysis: &Analysis, mention: &NameReference) -> bool {
    match (mention.kind, mention.definition_location) {
        (ReferenceKind::Rule | ReferenceKind::Stage, _) => true,
        (ReferenceKind::Variable, Some(at)) => {
            !analysis.get_source(at.source).tree.items.iter().any(|item| {
                let ItemKind::Definition(definition) = &item.kind else { return false };
                let mut names = definition.params.iter().map(|(name, _)| name).chain([&definition.name]);
                names.any(|name| name.span.start == at.span.start)
            })
        }
        _ => false,
    }
}
