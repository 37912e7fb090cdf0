//! The capabilities of the client and of the server.
//!
//! Responses use only the base protocol and what the client has declared. Snippets, location links, tags and
//! multi-line tokens are never sent, so their capabilities are not read.

use lsp_server::Request;
use lsp_types::{
    CompletionItemKind, CompletionOptions, InitializeResult, MarkupKind, OneOf, PositionEncodingKind,
    RenameOptions, SemanticTokenType, SemanticTokensFullOptions, SemanticTokensLegend, SemanticTokensOptions,
    ServerCapabilities, ServerInfo, SymbolKind, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::{Value, json};

use super::{highlight, parse_field};

/// The client capabilities that affect a message of the server.
#[derive(Default)]
pub(super) struct Client {
    pub supports_hierarchical_symbols: bool,
    pub supports_related_information: bool,
    pub supports_diagnostic_versions: bool,
    pub supports_document_changes: bool,
    pub prefers_markdown_hover: bool,
    pub prefers_markdown_documentation: bool,
    /// The server's token types that the client supports.
    pub token_legend: Vec<SemanticTokenType>,
    supports_prepare_rename: bool,
    accepts_semantic_tokens: bool,
    /// The client can watch files on request, and has not been asked yet.
    needs_watcher_registration: bool,
    symbol_kinds: Option<Vec<SymbolKind>>,
    completion_kinds: Option<Vec<CompletionItemKind>>,
}

impl Client {
    /// Reads the parameters of `initialize`. A malformed capability counts as absent.
    pub fn new(params: &Value) -> Client {
        let workspace = &params["capabilities"]["workspace"];
        let document = &params["capabilities"]["textDocument"];
        let tokens = &document["semanticTokens"];
        let mut token_legend = highlight::LEGEND.to_vec();
        if let Ok(supported) = parse_field::<Vec<SemanticTokenType>>(tokens, "/tokenTypes") {
            token_legend.retain(|kind| supported.contains(kind));
        }
        Client {
            supports_hierarchical_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"]
                == true,
            supports_related_information: document["publishDiagnostics"]["relatedInformation"] == true,
            supports_diagnostic_versions: document["publishDiagnostics"]["versionSupport"] == true,
            supports_document_changes: workspace["workspaceEdit"]["documentChanges"] == true,
            prefers_markdown_hover: prefers_markdown(&document["hover"]["contentFormat"]),
            prefers_markdown_documentation: prefers_markdown(
                &document["completion"]["completionItem"]["documentationFormat"],
            ),
            token_legend,
            supports_prepare_rename: document["rename"]["prepareSupport"] == true,
            accepts_semantic_tokens: tokens["formats"]
                .as_array()
                .is_none_or(|formats| formats.contains(&json!("relative"))),
            needs_watcher_registration: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            symbol_kinds: parse_field(document, "/documentSymbol/symbolKind/valueSet").ok(),
            completion_kinds: parse_field(document, "/completion/completionItemKind/valueSet").ok(),
        }
    }

    /// Returns `kind`, or a substitute from the protocol's first version if the client does not support it.
    pub fn adapt_symbol_kind(&self, kind: SymbolKind) -> SymbolKind {
        let substitute = if kind == SymbolKind::ENUM_MEMBER { SymbolKind::CONSTANT } else { kind };
        match &self.symbol_kinds {
            None => substitute,
            // A symbol must have a kind, so any supported one is the last resort.
            Some(supported) => {
                let preferred = [kind, substitute, SymbolKind::FUNCTION]
                    .into_iter()
                    .find(|kind| supported.contains(kind));
                preferred.or(supported.first().copied()).unwrap_or(substitute)
            }
        }
    }

    /// Returns `kind`, a substitute from the protocol's first version, or `None` if the client supports neither.
    pub fn adapt_completion_kind(&self, kind: CompletionItemKind) -> Option<CompletionItemKind> {
        let substitute = match kind {
            CompletionItemKind::FOLDER => CompletionItemKind::FILE,
            CompletionItemKind::ENUM_MEMBER | CompletionItemKind::CONSTANT => CompletionItemKind::VALUE,
            CompletionItemKind::OPERATOR => CompletionItemKind::KEYWORD,
            other => other,
        };
        match &self.completion_kinds {
            None => Some(substitute),
            Some(supported) => [kind, substitute].into_iter().find(|kind| supported.contains(kind)),
        }
    }

    /// The request to report changes of rule files on disk, at most once and only if the client supports it.
    pub fn take_watcher_registration(&mut self) -> Option<Request> {
        const ID: &str = "watch-rule-files";
        if !std::mem::take(&mut self.needs_watcher_registration) {
            return None;
        }
        let registration = json!({
            "id": ID,
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": { "watchers": [{ "globPattern": "**/*.rules" }] },
        });
        let params = json!({ "registrations": [registration] });
        Some(Request::new(ID.to_owned().into(), "client/registerCapability".into(), params))
    }
}

/// `formats` lists markup kinds in the client's order of preference.
fn prefers_markdown(formats: &Value) -> bool {
    let mut formats = formats.as_array().into_iter().flatten();
    formats.find_map(|format| serde_json::from_value(format.clone()).ok()) == Some(MarkupKind::Markdown)
}

pub(super) fn describe_server(client: &Client) -> InitializeResult {
    let synchronised = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let renaming =
        RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
    let triggers = [".", "`", "?", "\"", "/"].map(String::from).into();
    let highlighting = SemanticTokensOptions {
        legend: SemanticTokensLegend {
            token_types: client.token_legend.clone(),
            token_modifiers: Vec::new(),
        },
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    };
    InitializeResult {
        server_info: Some(ServerInfo {
            name: "rewright".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        }),
        capabilities: ServerCapabilities {
            // Every client must support UTF-16, whichever encodings it lists.
            position_encoding: Some(PositionEncodingKind::UTF16),
            text_document_sync: Some(synchronised.into()),
            hover_provider: Some(true.into()),
            definition_provider: Some(OneOf::Left(true)),
            references_provider: Some(OneOf::Left(true)),
            rename_provider: Some(if client.supports_prepare_rename {
                OneOf::Right(renaming)
            } else {
                OneOf::Left(true)
            }),
            completion_provider: Some(CompletionOptions {
                trigger_characters: Some(triggers),
                ..Default::default()
            }),
            document_formatting_provider: Some(OneOf::Left(true)),
            document_symbol_provider: Some(OneOf::Left(true)),
            semantic_tokens_provider: client.accepts_semantic_tokens.then(|| highlighting.into()),
            ..Default::default()
        },
    }
}
