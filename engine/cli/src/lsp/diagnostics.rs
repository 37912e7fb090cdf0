//! Publishes the diagnostics of each open file.

use std::collections::BTreeMap;

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Location, PublishDiagnosticsParams, Url};
use rewright_ir::{Diagnostic, Label, Severity, Span};

use super::analysis::{Analysis, ROOT};
use super::capabilities::Client;
use super::positions::Lines;
use super::workspace::{Drafts, Workspace};

/// The diagnostics that were last published for each URI.
#[derive(Default)]
pub(super) struct PublishedDiagnostics(BTreeMap<Url, PublishDiagnosticsParams>);

impl PublishedDiagnostics {
    /// Checks every open file, and returns the diagnostics that differ from those last published. The
    /// engine's result is cached for a file whose imports and text are unchanged.
    pub fn update(&mut self, workspace: &Workspace, client: &Client) -> Vec<PublishDiagnosticsParams> {
        let mut previous = std::mem::take(&mut self.0);
        let mut updates = Vec::new();
        for (name, buffer) in &workspace.buffers {
            let mut diagnostics = match workspace.analyse_file(name, &Drafts::new()) {
                Ok(analysis) => convert_diagnostics(workspace, &analysis),
                Err(error) => vec![lsp_types::Diagnostic {
                    severity: Some(DiagnosticSeverity::ERROR),
                    message: error.message,
                    ..Default::default()
                }],
            };
            if !client.supports_related_information {
                diagnostics.iter_mut().for_each(inline_related_information);
            }
            let version = if client.supports_diagnostic_versions { buffer.version } else { None };
            let params = PublishDiagnosticsParams::new(buffer.uri.clone(), diagnostics, version);
            if previous.remove(&buffer.uri).as_ref() != Some(&params) {
                updates.push(params.clone());
            }
            self.0.insert(buffer.uri.clone(), params);
        }
        updates.extend(
            previous.into_keys().map(|closed| PublishDiagnosticsParams::new(closed, Vec::new(), None)),
        );
        updates
    }
}

/// Moves each related location into the message, as a line `FILE:LINE: MESSAGE`.
fn inline_related_information(diagnostic: &mut lsp_types::Diagnostic) {
    for related in diagnostic.related_information.take().into_iter().flatten() {
        let Location { uri, range } = related.location;
        let path = uri.to_file_path().unwrap_or_else(|()| uri.as_str().into());
        let file_name = path.file_name().unwrap_or_default().display();
        diagnostic.message += &format!("\n{file_name}:{}: {}", range.start.line + 1, related.message);
    }
}

fn convert_diagnostics(workspace: &Workspace, analysis: &Analysis) -> Vec<lsp_types::Diagnostic> {
    let root = analysis.root();
    let sources = &analysis.checked.program.sources;
    let lines: Vec<Lines> = sources.iter().map(|source| Lines::new(&source.text)).collect();
    let source_of = |label: &Label| sources.iter().position(|source| source.name == label.file);
    let related = |label: &Label| {
        let range = lines[source_of(label)?].to_range(label.span.range());
        let location = Location::new(workspace.get_uri(&label.file).ok()?, range);
        let message = if label.message.is_empty() { "here" } else { &label.message };
        Some(DiagnosticRelatedInformation { location, message: message.into() })
    };
    let convert = |diagnostic: &Diagnostic| {
        let root_label = diagnostic.labels.iter().position(|label| label.file == root.name);
        let mut message = diagnostic.message.clone();
        let span = match (root_label.map(|index| &diagnostic.labels[index]), diagnostic.labels.first()) {
            // Warnings in an imported library are published only for that library's own buffer.
            (_, Some(_)) if root_label != Some(0) && !diagnostic.is_error() => return None,
            (Some(label), _) => {
                if !label.message.is_empty() {
                    message += &format!(": {}", label.message);
                }
                label.span
            }
            (None, Some(label)) => {
                let file = label.file.rsplit(['/', '\\']).next().unwrap_or_default();
                message = format!("in {file}: {message}");
                source_of(label)
                    .and_then(|source| find_import_of(analysis, source as u32))
                    .unwrap_or_default()
            }
            (None, None) => Span::default(),
        };
        if let Some(help) = &diagnostic.help {
            message += &format!("\nhelp: {help}");
        }
        let others = diagnostic.labels.iter().enumerate().filter(|(index, _)| Some(*index) != root_label);
        Some(lsp_types::Diagnostic {
            range: lines[ROOT as usize].to_range(span.range()),
            severity: Some(match diagnostic.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Remark => DiagnosticSeverity::INFORMATION,
            }),
            source: Some("rewright".into()),
            message,
            related_information: Some(others.filter_map(|(_, label)| related(label)).collect()),
            ..Default::default()
        })
    };
    analysis.checked.diagnostics.iter().filter_map(convert).collect()
}

/// Returns the span of the root's `use` or `include` that imports the source `target`, directly or
/// transitively.
fn find_import_of(analysis: &Analysis, target: u32) -> Option<Span> {
    let mut reached: Vec<(Span, u32)> = analysis.list_imports(ROOT).collect();
    let mut next = 0;
    while let Some(&(span, source)) = reached.get(next) {
        if source == target {
            return Some(span);
        }
        for (_, imported) in analysis.list_imports(source) {
            if reached.iter().all(|&(_, visited)| visited != imported) {
                reached.push((span, imported));
            }
        }
        next += 1;
    }
    None
}
