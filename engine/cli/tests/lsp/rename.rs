//! Accepted and rejected renames.

use serde_json::json;

use crate::editor::{Editor, apply_edits};
use crate::{LIBRARY, PASS};

#[test]
fn rename_changes_every_mention() {
    for (marker, old, new) in [
        ("?|x, 2", "x", "factor"),
        ("|cost(", "cost", "price"),
        ("|scale:", "scale", "times"),
        ("|limit", "limit", "bound"),
        ("== |Fast", "Fast", "Quick"),
        ("|Mode =", "Mode", "Speed"),
        ("|mode ==", "mode", "speed"),
        ("|twice", "twice", "double"),
    ] {
        let mut editor = Editor::with_pass("\r\n");
        let edit = editor.request_at("rename", "pass", marker, json!({ "newName": new })).unwrap();
        for (name, text) in [("pass", PASS.replace('\n', "\r\n")), ("costs", LIBRARY.into())] {
            let renamed = apply_edits(&text, &edit["changes"][editor.get_uri(name)]);
            assert_eq!(renamed, replace_word(&text, old, new));
        }
    }
}

#[test]
fn rename_rejects_conflicting_and_invalid_names() {
    let mut editor = Editor::with_pass("\n");
    editor.open_file("costs", LIBRARY);
    editor.open_file("b", "fn least(a: Int) -> Int = a\nfn both() -> Int? = min([least(1)])\n");
    for (file, marker, new, reason) in [
        ("costs", "|operands", "inputs", "`operands` is built in"),
        ("pass", "|has_effect", "acts", "ships with Rewright"),
        ("pass", "\"|costs", "prices", "this names a file"),
        ("pass", "|when", "given", "nothing to rename"),
        ("pass", "?|x, 2", "product", "`product` is already in use"),
        ("pass", "?|x, 2", "mode", "`mode` is already in use"),
        ("pass", "|cost(", "most", "`most` is already in use"),
        ("pass", "|cost(", "is_cheap", "`is_cheap` is already in use"),
        ("pass", "|cost(", "has_effect", "`has_effect` is already in use"),
        ("pass", "|Slow", "Inst", "is already in use"),
        ("b", "|least", "min", "`min` is already in use"),
        ("pass", "|cost(", "when", "is not a valid name"),
        ("pass", "|cost(", "Cost", "is not a valid name"),
        ("pass", "|cost(", "a {} rule b", "is not a valid name"),
        ("pass", "|cost(", "", "is not a valid name"),
        ("pass", "|Slow", "slow", "is not a valid name"),
    ] {
        let response = editor.request_at("rename", file, marker, json!({ "newName": new }));
        assert!(
            matches!(&response, Err((-32803, message)) if message.contains(reason)),
            "{new}: {response:?}"
        );
    }
    editor.save_file("half", "use \"costs\" with limit = one\nfn one() -> Int = cost(");
    let (_, message) =
        editor.request_at("rename", "pass", "|cost(", json!({ "newName": "price" })).unwrap_err();
    assert!(message.contains("half.rules` has a syntax error"), "{message}");
}

fn replace_word(text: &str, old: &str, new: &str) -> String {
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    let swap = |piece: &str| {
        if piece.trim_end_matches(is_gap) == old { piece.replacen(old, new, 1) } else { piece.into() }
    };
    text.split_inclusive(is_gap).map(swap).collect()
}
