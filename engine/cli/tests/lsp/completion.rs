//! Completion items and their text edits.

use serde_json::json;

use crate::LIBRARY;
use crate::editor::{Editor, apply_edits};

#[test]
fn completion_works_in_unfinished_code() {
    let start = "dialect llvm\nuse \"std/execution\"\nuse \"std/flow\" as flow\nfn own() -> Int = 1\n";
    let rule = "rule r {\n  match inst: `add ?type ?left, _`\n  ";
    for (typed, expected, unexpected) in [
        ("RULE when inst.|\n}", "opcode block users", "successors idom"),
        ("RULE when inst.block.su|", "successors", "opcode"),
        ("RULE when inst.next.|", "opcode", "idom"),
        ("RULE when own() > min([u.block.| for u in inst.users])!\n}", "idom", "opcode"),
        ("RULE if inst.|", "opcode", "idom"),
        ("RULE remark \"😀 {inst.|", "opcode", "idom"),
        ("RULE replace inst with `add ?{inst.|", "opcode", "idom"),
        ("fn f(b: Block) -> Int = if b.|\nfn g() -> Int = 1", "idom", "opcode"),
        ("fn f() -> Int = unknown.|", "idom opcode", "own"),
        (
            "RULE when (any u in inst.users: true) and le|",
            "left inst own has_effect min flow not Inst",
            "u opcode",
        ),
        ("RULE er|\n}", "erase left", "opcode"),
        ("ru|", "rule", "opcode"),
        ("RULE replace inst with `|", "mul getelementptr", "left rule"),
        ("RULE replace inst with `mul ?type ?l|`\n}", "left", "mul rule"),
        ("use \"|", "std/ssa costs", "rule"),
        ("include \"d|\"", "dce", "rule"),
        ("dialect |", "llvm mir wat", "rule"),
        ("// inst.|", "", "opcode rule"),
        ("RULE remark \"a.|\"\n}", "", "opcode rule"),
    ] {
        let mut editor = Editor::new();
        editor.save_file("costs", LIBRARY);
        let marked = format!("{start}{}", typed.replace("RULE ", rule));
        editor.open_file("a", &marked.replace('|', ""));
        let items = editor.request_at("completion", "a", &marked, json!({})).unwrap();
        let has = |label: &str| items.as_array().unwrap().iter().any(|item| item["label"] == label);
        assert!(expected.split_whitespace().all(has) && !unexpected.split(' ').any(has), "{typed}\n{items}");
    }
}

#[test]
fn a_completion_replaces_the_typed_prefix() {
    let mut editor = Editor::new();
    editor.save_file("lib", "fn helper() -> Int = 1");
    for (marked, label, result) in [
        (
            "dialect wat\nrule r { match `local.g|` }",
            "local.get",
            "dialect wat\nrule r { match `local.get` }",
        ),
        ("use \"std/s|\"", "std/ssa", "use \"std/ssa\""),
        ("use \"lib\" as l\nfn f() -> Int = l::h|", "helper", "use \"lib\" as l\nfn f() -> Int = l::helper"),
    ] {
        editor.open_file("a", &marked.replace('|', ""));
        let items = editor.request_at("completion", "a", marked, json!({})).unwrap();
        let item = items.as_array().unwrap().iter().find(|item| item["label"] == label).expect(label);
        assert_eq!(apply_edits(&marked.replace('|', ""), &json!([item["textEdit"]])), result);
    }
}
