//! Published diagnostics.

use serde_json::{Value, json};

use crate::LIBRARY;
use crate::editor::Editor;

#[test]
fn diagnostics_update_after_each_edit() {
    for line_end in ["\n", "\r\n"] {
        let mut editor = Editor::with_pass(line_end);
        assert_eq!(editor.get_diagnostics("pass"), [""; 0]);
        editor.edit_file("pass", "\" at |product", 7, "prodct");
        assert_eq!(
            editor.get_diagnostics("pass"),
            ["prodct: there is no variable `prodct`\nhelp: did you mean `product`?"]
        );
        editor.edit_file("pass", "prod|ct", 0, "u");
        assert_eq!(editor.get_diagnostics("pass"), [""; 0]);
    }
}

#[test]
fn a_syntax_error_does_not_affect_other_items() {
    let mut editor = Editor::new();
    editor.open_file("a", "fn broken( -> Int = 1\nfn wrong() -> Int = true\nfn fine() -> Int = wrong()\n");
    let underlined: Vec<String> = editor
        .get_diagnostics("a")
        .iter()
        .map(|diagnostic| diagnostic.split(": ").next().unwrap().into())
        .collect();
    assert!(
        underlined.len() == 2 && underlined[0].starts_with('-') && underlined[1] == "true",
        "{underlined:?}"
    );
    assert_eq!(editor.get_hover_text("a", "= |wrong"), "```rules\nfn wrong() -> Int\n```");
    assert_eq!(editor.request_at("formatting", "a", "|", json!({})), Ok(Value::Null));
}

#[test]
fn importers_see_an_unsaved_library() {
    let mut editor = Editor::with_pass("\n");
    editor.open_file("costs", LIBRARY);
    editor.edit_file("costs", "|scale\n", 5, "true");
    assert_eq!(editor.get_diagnostics("costs").len(), 1);
    let problems = editor.get_diagnostics("pass");
    assert!(
        matches!(&problems[..], [diagnostic] if diagnostic.starts_with("\"costs\": in costs.rules: `*` cannot")),
        "{problems:?}"
    );
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.get_uri("costs") } }));
    assert_eq!((editor.get_diagnostics("costs").len(), editor.get_diagnostics("pass").len()), (0, 0));
}
