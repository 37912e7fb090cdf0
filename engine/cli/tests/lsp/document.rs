//! Requests about a whole file: formatting, highlighting and the outline.

use serde_json::{Value, json};

use crate::PASS;
use crate::editor::{Editor, apply_edits, to_byte_range};

#[test]
fn formatting_agrees_with_fmt() {
    let mut editor = Editor::new();
    for text in ["// é😀\r\nfn  a( )->Int=1\r\n\r\nfn b() -> Int = 2\r\nfn c()->Int=3", "fn a()->Int=1"] {
        editor.open_file("a", text);
        let edits = editor.request_at("formatting", "a", "|", json!({})).unwrap();
        assert_eq!(apply_edits(text, &edits).as_bytes(), rewright_grammar::format(text.as_bytes()).unwrap());
    }
}

#[test]
fn semantic_tokens_and_symbols_cover_the_right_text() {
    let mut editor = Editor::with_pass("\r\n");
    editor.edit_file("pass", "?type ?x,| ?{", 0, "\r\n");
    let data = editor.request_at("semanticTokens/full", "pass", "|", json!({})).unwrap();
    let data: Vec<u64> = serde_json::from_value(data["data"].clone()).unwrap();
    let text = editor.texts["pass"].clone();
    let mut line = 0;
    let mut column = 0;
    let mut tokens = Vec::new();
    for token in data.chunks(5) {
        line += token[0];
        column = if token[0] == 0 { column + token[1] } else { token[1] };
        let [start, end] =
            [column, column + token[2]].map(|character| json!({ "line": line, "character": character }));
        let class = editor.legend[token[3] as usize].as_str().unwrap();
        tokens
            .push(format!("{}={class}", &text[to_byte_range(&text, &json!({ "start": start, "end": end }))]));
    }
    let tokens = tokens.join("|");
    assert!(!tokens.contains(['\r', '\n']));
    for part in [
        "/// Doubles by adding.=comment|rule=keyword|twice=function",
        "`=string|mul=macro| ?=string|type=variable",
        "\"größer 😀 {=string|x=variable|}\"=string|at=keyword|product=variable",
        "Mode=type|Fast=enumMember",
    ] {
        assert!(tokens.contains(part), "{part} is not in {tokens}");
    }

    let symbols = editor.request_at("documentSymbol", "pass", "|", json!({})).unwrap();
    let names: Vec<&Value> = symbols.as_array().unwrap().iter().map(|symbol| &symbol["name"]).collect();
    assert_eq!(names, ["Mode", "mode", "most", "simplify"]);
    assert_eq!(&text[to_byte_range(&text, &symbols[3]["children"][0]["selectionRange"])], "twice");
}

#[test]
fn every_prefix_of_a_file_gets_answers() {
    let mut editor = Editor::with_pass("\n");
    for (end, _) in PASS.char_indices() {
        editor.open_file("pass", &PASS[..end]);
        for method in ["completion", "hover", "semanticTokens/full", "documentSymbol", "formatting"] {
            let response = editor.request_at(method, "pass", &format!("{}|", &PASS[..end]), json!({}));
            assert!(response.is_ok(), "{method} after {:?}: {response:?}", &PASS[..end]);
        }
    }
    assert_eq!(editor.log_messages, [""; 0]);
}
