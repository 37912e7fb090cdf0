//! Rename. The edit is checked on drafts first, and rejected unless every name resolves as before.

use std::collections::HashMap;

use lsp_types::{
    DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier, Range, TextDocumentEdit, TextEdit,
    WorkspaceEdit,
};
use rewright_driver::Pass;
use rewright_rules::{NameReference, ReferenceKind};

use super::analysis::{Analysis, Cursor};
use super::capabilities::Client;
use super::navigation::{Occurrences, is_local};
use super::outline::{self, Kind};
use super::positions::Lines;
use super::workspace::{Drafts, Workspace};
use super::{Error, Result};

pub(super) fn prepare_rename(cursor: &Cursor) -> Result<Range> {
    Ok(Lines::new(&cursor.analysis.root().text)
        .to_range(find_renamable_mention(cursor)?.location.span.range()))
}

pub(super) fn rename_symbol(
    workspace: &Workspace,
    cursor: &Cursor,
    new: &str,
    client: &Client,
) -> Result<WorkspaceEdit> {
    let analysis = &cursor.analysis;
    let mention = find_renamable_mention(cursor)?;
    let old = analysis.get_text(mention.location);
    check_name_syntax(new, mention.kind)?;
    let kind = [(ReferenceKind::Rule, Kind::Rule), (ReferenceKind::Stage, Kind::Stage)];
    let has_same_name =
        |entry: &outline::Entry| entry.name.text == new && kind.contains(&(mention.kind, entry.kind));
    if new != old && outline::list_entries(analysis.root()).iter().any(has_same_name) {
        return Err(Error::request_failed(format!("`{new}` is already in use")));
    }

    let found = Occurrences::find(workspace, analysis, mention)?;
    let mut sources = found.analyses.iter().flat_map(|analysis| &analysis.checked.program.sources);
    if !is_local(analysis, mention)
        && let Some(invalid) = sources.find(|source| !source.errors.is_empty() && source.text.contains(old))
    {
        return Err(Error::request_failed(format!(
            "`{}` has a syntax error, which may hide a use of `{old}`",
            invalid.name
        )));
    }

    let mut drafts = Drafts::new();
    let mut changes = Vec::new();
    for (name, (source, spans)) in &found.files {
        let lines = Lines::new(&source.text);
        let mut draft = source.text.clone();
        for &(start, end) in spans.iter().rev() {
            draft.replace_range(start..end, new);
        }
        drafts.insert(name.to_string(), draft);
        let edits = spans.iter().map(|&(start, end)| TextEdit::new(lines.to_range(start..end), new.into()));
        let version = workspace.buffers.get(&**name).and_then(|buffer| buffer.version);
        let document = OptionalVersionedTextDocumentIdentifier { uri: workspace.get_uri(name)?, version };
        changes.push((document, edits.collect()));
    }
    let mut affected = found.analyses;
    if !is_local(analysis, mention) {
        // A file that does not contain the old name may import the new one from another library, which would
        // conflict.
        let others = workspace.find_files_containing(new, &analysis.root().name)?;
        affected.extend(others.iter().filter_map(|name| workspace.analyse_file(name, &Drafts::new()).ok()));
    }
    for before in &affected {
        check_same_bindings(before, &workspace.analyse_file(&before.root().name, &drafts)?, new)?;
    }
    Ok(create_workspace_edit(changes, client))
}

/// With `documentChanges`, the client can reject an edit of a buffer that has changed since the request.
fn create_workspace_edit(
    changes: Vec<(OptionalVersionedTextDocumentIdentifier, Vec<TextEdit>)>,
    client: &Client,
) -> WorkspaceEdit {
    if !client.supports_document_changes {
        return WorkspaceEdit::new(
            changes.into_iter().map(|(document, edits)| (document.uri, edits)).collect(),
        );
    }
    let changes = changes.into_iter().map(|(text_document, edits)| TextDocumentEdit {
        text_document,
        edits: edits.into_iter().map(OneOf::Left).collect(),
    });
    WorkspaceEdit { document_changes: Some(DocumentChanges::Edits(changes.collect())), ..Default::default() }
}

fn find_renamable_mention(cursor: &Cursor) -> Result<&NameReference> {
    let mention = cursor.find_mention().ok_or(Error::request_failed("there is nothing to rename here"))?;
    let name = cursor.analysis.get_text(mention.location);
    let Some(at) = mention.definition_location else {
        return Err(Error::request_failed(format!("`{name}` is built in")));
    };
    match Pass::shipped_path(&cursor.analysis.get_source(at.source).name) {
        _ if mention.kind == ReferenceKind::File => {
            Err(Error::request_failed("this names a file; rename the file itself"))
        }
        Some(path) => Err(Error::request_failed(format!(
            "`{name}` is defined in \"{path}\", which ships with Rewright"
        ))),
        None => Ok(mention),
    }
}

fn check_name_syntax(name: &str, kind: ReferenceKind) -> Result<()> {
    let (item, start) = match kind {
        ReferenceKind::Enum | ReferenceKind::Variant => {
            (format!("enum {name} {{ A }}"), "an uppercase letter")
        }
        _ => (format!("rule {name} {{}}"), "a lowercase letter"),
    };
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word && rewright_grammar::parse(&item).1.is_empty() {
        return Ok(());
    }
    Err(Error::request_failed(format!(
        "`{name}` is not a valid name: it must start with {start}, contain only letters, digits and `_`, and not be a keyword"
    )))
}

fn check_same_bindings(before: &Analysis, after: &Analysis, new: &str) -> Result<()> {
    let errors = |analysis: &Analysis| -> Vec<String> {
        let errors = analysis.checked.diagnostics.iter().filter(|found| found.is_error());
        errors.map(|error| error.message.clone()).collect()
    };
    if compute_bindings(before) != compute_bindings(after) {
        return Err(Error::request_failed(format!("`{new}` is already in use")));
    }
    let old_errors = errors(before);
    let errors = errors(after);
    match errors.iter().find(|error| errors.len() > old_errors.len() && !old_errors.contains(error)) {
        Some(error) => Err(Error::request_failed(format!("`{new}` would cause an error: {error}"))),
        None => Ok(()),
    }
}

/// Returns, for each mention, the index of the first one with the same definition. The result depends on
/// neither names nor offsets.
fn compute_bindings(analysis: &Analysis) -> Vec<usize> {
    let mut first = HashMap::new();
    let mentions = analysis.checked.references.iter().enumerate();
    mentions
        .map(|(index, mention)| *first.entry(analysis.resolve_mention(mention)).or_insert(index))
        .collect()
}
