//! Hover, definitions and references.

use std::fs;

use serde_json::json;

use crate::LIBRARY;
use crate::editor::{Editor, find_position, to_byte_range};

#[test]
fn hover_shows_types_and_doc_comments() {
    let mut editor = Editor::with_pass("\n");
    let cost = "```rules\nfn cost(inst: Inst, scale: Int) -> Int\n```\n\nWhat an instruction costs.";
    assert_eq!(editor.get_hover_text("pass", "co|st("), cost);
    assert_eq!(editor.get_hover_text("pass", "add ?|type"), "```rules\ntype: Type\n```");
    assert_eq!(editor.get_hover_text("pass", "😀 {|x"), "```rules\nx: Value\n```");
    assert_eq!(editor.get_hover_text("pass", "match |product"), "```rules\nproduct: Inst\n```");
    assert_eq!(editor.get_hover_text("pass", "|twice"), "```rules\nrule twice\n```\n\nDoubles by adding.");
    assert!(editor.get_hover_text("pass", "\"co|sts").ends_with("Costs."));
    assert_eq!(editor.get_hover_text("pass", "wh|en"), "");
    editor.open_file("costs", LIBRARY);
    assert!(editor.get_hover_text("costs", ".|operands").contains("Inst.operands: [Value]"));
}

#[test]
fn definitions_in_the_standard_library_open_read_only() {
    let mut editor = Editor::with_pass("\n");
    let local = editor.request_at("definition", "pass", "|cost(", json!({})).unwrap();
    assert_eq!(
        (&local["uri"], &local["range"]["start"]),
        (&json!(editor.get_uri("costs")), &find_position(LIBRARY, "fn |cost"))
    );

    let shipped = editor.request_at("definition", "pass", "|has_effect", json!({})).unwrap();
    let path = shipped["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    let text = fs::read_to_string(path).unwrap();
    assert_eq!(Some(text.as_str()), rewright_passes::get_text("std/execution"));
    assert_eq!(&text[to_byte_range(&text, &shipped["range"])], "has_effect");
    assert!(fs::metadata(path).unwrap().permissions().readonly());

    let document = json!({ "uri": shipped["uri"], "version": 1, "text": text });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let params =
        json!({ "textDocument": document, "position": shipped["range"]["start"], "newName": "mine" });
    let users = editor.request("textDocument/references", params.clone()).unwrap();
    assert!(users.as_array().unwrap().iter().any(|user| user["uri"] == editor.get_uri("pass")));
    assert!(editor.request("textDocument/rename", params).unwrap_err().1.contains("ships with Rewright"));
}

#[test]
fn references_include_closed_files_and_holes() {
    let mut editor = Editor::with_pass("\n");
    editor.save_file(
        "deep/other",
        "\u{feff}use \"../costs\" with limit = one fn one() -> Int = cost(function.insts[0], 1)",
    );
    let mut count = |marker, with_definition: bool| {
        let context = json!({ "context": { "includeDeclaration": with_definition } });
        editor.request_at("references", "pass", marker, context).unwrap().as_array().unwrap().len()
    };
    assert_eq!([count("|cost(", true), count("|cost(", false), count("?|x, 2", true)], [4, 3, 4]);
}

#[test]
fn a_buffer_without_a_file_is_checked() {
    let mut editor = Editor::new();
    let document = json!({ "uri": "untitled:Untitled-1", "version": 1, "text": "fn a() -> Int = a()" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let params = json!({ "textDocument": document, "position": { "line": 0, "character": 16 } });
    assert_eq!(editor.request("textDocument/definition", params).unwrap()["uri"], document["uri"]);
}
