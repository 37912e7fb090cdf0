//! Responses use only what the client has declared.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::{LIBRARY, PASS};

fn open_pass(capabilities: Value) -> Editor {
    let mut editor = Editor::with_capabilities(capabilities);
    editor.save_file("costs", LIBRARY);
    editor.open_file("pass", PASS);
    editor
}

fn find_item(items: &Value, key: &str, expected: &str) -> Value {
    items.as_array().unwrap().iter().find(|item| item[key] == expected).expect(expected).clone()
}

#[test]
fn symbols_are_flat_and_have_basic_kinds_by_default() {
    let mut editor = open_pass(json!({}));
    let symbols = editor.request_at("documentSymbol", "pass", "|", json!({})).unwrap();
    let variant = find_item(&symbols, "name", "Fast");
    assert_eq!(variant["containerName"], "Mode");
    assert_eq!(variant["location"]["uri"], editor.get_uri("pass"));
    assert_eq!(variant["kind"], 14);

    let kinds = json!({ "symbolKind": { "valueSet": Vec::from_iter(1..=26) } });
    let mut editor = open_pass(json!({ "textDocument": { "documentSymbol": kinds } }));
    let symbols = editor.request_at("documentSymbol", "pass", "|", json!({})).unwrap();
    assert_eq!(find_item(&symbols, "name", "Fast")["kind"], 22);
}

#[test]
fn hover_uses_the_preferred_markup_kind() {
    for hover in [json!({}), json!({ "contentFormat": ["plaintext", "markdown"] })] {
        let mut editor = open_pass(json!({ "textDocument": { "hover": hover } }));
        let response = editor.request_at("hover", "pass", "add ?|type", json!({})).unwrap();
        assert_eq!(response["contents"], json!({ "kind": "plaintext", "value": "type: Type" }));
    }
}

#[test]
fn completion_uses_supported_kinds_and_documentation_formats() {
    let documentation = "What an instruction costs.";
    let declared = json!({
        "completionItem": { "documentationFormat": ["markdown"] },
        "completionItemKind": { "valueSet": Vec::from_iter(1..=25) },
    });
    for (completion, expected_kind, expected_documentation) in [
        (json!({}), 12, json!(documentation)),
        (declared, 20, json!({ "kind": "markdown", "value": documentation })),
    ] {
        let mut editor = open_pass(json!({ "textDocument": { "completion": completion } }));
        let items = editor.request_at("completion", "pass", "mode == |Fast", json!({})).unwrap();
        assert_eq!(find_item(&items, "label", "Fast")["kind"], expected_kind);
        assert_eq!(find_item(&items, "label", "cost")["documentation"], expected_documentation);
    }
}

#[test]
fn related_information_moves_into_the_message_unless_supported() {
    for is_supported in [false, true] {
        let diagnostics = json!({ "relatedInformation": is_supported });
        let mut editor =
            Editor::with_capabilities(json!({ "textDocument": { "publishDiagnostics": diagnostics } }));
        editor.open_file("a", "fn one() -> Int = 1\nfn one() -> Int = 2\n");
        let problems = editor.get_diagnostics("a");
        assert_eq!(problems[0].contains("\na.rules:"), !is_supported, "{problems:?}");
        assert_eq!(
            editor.diagnostics[&editor.get_uri("a")][0].get("relatedInformation").is_some(),
            is_supported
        );
    }
}

#[test]
fn rename_options_and_versioned_edits_need_client_support() {
    assert_eq!(Editor::with_capabilities(json!({})).server_capabilities["renameProvider"], true);

    let mut editor = open_pass(json!({
        "workspace": { "workspaceEdit": { "documentChanges": true } },
        "textDocument": { "rename": { "prepareSupport": true } },
    }));
    assert_eq!(editor.server_capabilities["renameProvider"], json!({ "prepareProvider": true }));
    let edit = editor.request_at("rename", "pass", "fn |most", json!({ "newName": "maximum" })).unwrap();
    assert_eq!(
        edit["documentChanges"][0]["textDocument"],
        json!({ "uri": editor.get_uri("pass"), "version": 1 })
    );
    assert_eq!(edit.get("changes"), None);
}

#[test]
fn semantic_tokens_have_only_supported_types() {
    let tokens = json!({ "tokenTypes": ["number", "decorator"], "formats": ["relative"] });
    let mut editor = Editor::with_capabilities(json!({ "textDocument": { "semanticTokens": tokens } }));
    editor.open_file("a", "fn one() -> Int = 1\n");
    assert_eq!(editor.legend, json!(["number"]));
    assert_eq!(
        editor.request_at("semanticTokens/full", "a", "|", json!({})).unwrap()["data"],
        json!([0, 18, 1, 0, 0])
    );
}

#[test]
fn file_watchers_are_registered_only_with_dynamic_registration() {
    for is_supported in [false, true] {
        let watching = json!({ "dynamicRegistration": is_supported });
        let mut editor =
            Editor::with_capabilities(json!({ "workspace": { "didChangeWatchedFiles": watching } }));
        editor.request("shutdown", json!(null)).unwrap();
        let methods: Vec<_> =
            editor.registrations.iter().map(|params| &params["registrations"][0]["method"]).collect();
        let expected: &[&str] = if is_supported { &["workspace/didChangeWatchedFiles"] } else { &[] };
        assert_eq!(methods, expected);
    }
}
