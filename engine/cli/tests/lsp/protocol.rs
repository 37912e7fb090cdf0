//! Malformed messages, and the server's lifecycle.

use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::editor::Editor;

#[test]
fn malformed_messages_get_errors_and_the_server_continues() {
    let mut editor = Editor::with_pass("\n");
    let deep = "[".repeat(100_000);
    for (body, id, code) in [
        (&b"{\"id\": 1,"[..], json!(null), -32700),
        (b"\"\xff\"", json!(null), -32700),
        (deep.as_bytes(), json!(null), -32700),
        (b"[]", json!(null), -32600),
        (b"{\"id\": 7, \"method\": 3}", json!(7), -32600),
        (b"{\"id\": {}, \"method\": \"shutdown\"}", json!(null), -32600),
        (b"{\"id\": \"a\", \"method\": \"dance\"}", json!("a"), -32601),
        (b"{\"id\": 8, \"method\": \"textDocument/hover\"}", json!(8), -32602),
    ] {
        editor.send_body(body);
        let reply = editor.read_response();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
    }
    let at = |line: i64| json!({ "position": { "line": line, "character": i32::MAX } });
    assert_eq!(editor.request_at("hover", "pass", "|", at(-1)).unwrap_err().0, -32602);
    assert_eq!(editor.request_at("hover", "pass", "|", at(999)), Ok(Value::Null));
    editor.texts.insert("gone".into(), String::new());
    assert!(
        editor.request_at("hover", "gone", "|", json!({})).unwrap_err().1.contains("there is no such file")
    );

    let backwards = json!({ "start": { "line": 1, "character": 0 }, "end": { "line": 0, "character": 0 } });
    let changes = json!([{ "text": "" }, { "text": "a\nb" }, { "range": backwards, "text": "" }]);
    let document = json!({ "uri": editor.get_uri("pass") });
    editor.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    assert_eq!(editor.get_hover_text("pass", "add ?|type"), "```rules\ntype: Type\n```");
    assert_eq!(editor.log_messages, ["textDocument/didChange: this range ends before it starts"]);
}

#[test]
fn the_exit_status_reports_whether_shutdown_preceded_exit() {
    let mut early = Editor::start();
    assert_eq!(early.request("shutdown", json!(null)).unwrap_err().0, -32002);
    early.notify("exit", json!(null));
    assert_eq!(early.server.wait().unwrap().code(), Some(1));

    let mut orderly = Editor::new();
    assert_eq!(orderly.request("shutdown", json!(null)), Ok(Value::Null));
    assert_eq!(orderly.request("textDocument/hover", json!({})).unwrap_err().0, -32600);
    orderly.notify("exit", json!(null));
    assert_eq!(orderly.server.wait().unwrap().code(), Some(0));

    for (stream, reason) in [
        ("hello\n", "expected a header"),
        ("Content-Length: many\r\n\r\n", "no valid `Content-Length`"),
        ("Content-Length: 999999999999999\r\n\r\n{}", "shorter than its `Content-Length`"),
    ] {
        let mut editor = Editor::start();
        let mut stderr = String::new();
        editor.server.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        editor.server.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert!(stderr.contains(reason), "{stderr}");
        assert_eq!(editor.server.wait().unwrap().code(), Some(1));
    }
}
