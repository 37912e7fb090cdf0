//! A test client that starts its own language server.
//!
//! A position is given as a marker: a substring of the file with `|` for the cursor. Positions are computed
//! here from the text, independently of the server's code.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{LIBRARY, PASS};

pub struct Editor {
    pub server: Child,
    output: BufReader<ChildStdout>,
    home: TempDir,
    pub legend: Value,
    /// The open files, by their names without `.rules`.
    pub texts: HashMap<String, String>,
    /// The published diagnostics, by URI.
    pub diagnostics: HashMap<String, Value>,
    pub log_messages: Vec<String>,
    /// The parameters of each `client/registerCapability` request.
    pub registrations: Vec<Value>,
    pub server_capabilities: Value,
}

pub type Response = Result<Value, (i64, String)>;

impl Editor {
    pub fn start() -> Editor {
        let home = TempDir::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_rewright"));
        command
            .args(["lsp", "--stdio", &format!("--clientProcessId={}", std::process::id())])
            .env("XDG_CACHE_HOME", home.path().join("cache"));
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        Editor {
            server,
            output,
            home,
            legend: Value::Null,
            texts: HashMap::new(),
            diagnostics: HashMap::new(),
            log_messages: Vec::new(),
            registrations: Vec::new(),
            server_capabilities: Value::Null,
        }
    }

    pub fn new() -> Editor {
        Editor::with_capabilities(json!({ "textDocument": {
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
            "hover": { "contentFormat": ["markdown"] },
            "publishDiagnostics": { "relatedInformation": true },
        } }))
    }

    pub fn with_capabilities(capabilities: Value) -> Editor {
        let mut editor = Editor::start();
        let response = editor
            .request("initialize", json!({ "rootUri": editor.get_root_uri(), "capabilities": capabilities }))
            .unwrap();
        editor.legend = response["capabilities"]["semanticTokensProvider"]["legend"]["tokenTypes"].clone();
        editor.server_capabilities = response["capabilities"].clone();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn with_pass(line_end: &str) -> Editor {
        let mut editor = Editor::new();
        editor.save_file("costs", LIBRARY);
        editor.open_file("pass", &PASS.replace('\n', line_end));
        editor
    }

    fn get_root_uri(&self) -> String {
        format!("file://{}/my%20r%C3%A8gles", self.home.path().display())
    }

    pub fn get_uri(&self, name: &str) -> String {
        format!("{}/{name}.rules", self.get_root_uri())
    }

    pub fn save_file(&self, name: &str, text: &str) {
        let path = self.home.path().join(format!("my règles/{name}.rules"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn open_file(&mut self, name: &str, text: &str) {
        self.texts.insert(name.into(), text.into());
        let document =
            json!({ "uri": self.get_uri(name), "languageId": "rules", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Replaces `length` ASCII characters.
    pub fn edit_file(&mut self, name: &str, marker: &str, length: u64, new: &str) {
        let start = find_position(&self.texts[name], marker);
        let end =
            json!({ "line": start["line"], "character": start["character"].as_u64().unwrap() + length });
        let range = json!({ "start": start, "end": end });
        let text = self.texts.get_mut(name).unwrap();
        text.replace_range(to_byte_range(text, &range), new);
        let document = json!({ "uri": self.get_uri(name), "version": 2 });
        let change = json!({ "range": range, "text": new });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
    }

    /// Returns the diagnostics of the file `name`, each preceded by the text that it underlines.
    pub fn get_diagnostics(&mut self, name: &str) -> Vec<String> {
        self.request("$/wait", json!(null)).unwrap_err();
        let text = &self.texts[name];
        let all = self.diagnostics[&self.get_uri(name)].as_array().unwrap();
        all.iter()
            .map(|diagnostic| {
                format!(
                    "{}: {}",
                    &text[to_byte_range(text, &diagnostic["range"])],
                    diagnostic["message"].as_str().unwrap()
                )
            })
            .collect()
    }

    pub fn get_hover_text(&mut self, name: &str, marker: &str) -> String {
        self.request_at("hover", name, marker, json!({})).unwrap()["contents"]["value"]
            .as_str()
            .unwrap_or("")
            .into()
    }

    pub fn request_at(&mut self, method: &str, name: &str, marker: &str, mut params: Value) -> Response {
        params["textDocument"] = json!({ "uri": self.get_uri(name) });
        params.as_object_mut().unwrap().entry("position").or_insert(find_position(&self.texts[name], marker));
        self.request(&format!("textDocument/{method}"), params)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Response {
        self.send_body(
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string().as_bytes(),
        );
        let reply = self.read_response();
        let error = |key| &reply["error"][key];
        reply
            .get("result")
            .cloned()
            .ok_or_else(|| (error("code").as_i64().unwrap(), error("message").as_str().unwrap().into()))
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_body(
            json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string().as_bytes(),
        );
    }

    pub fn send_body(&mut self, body: &[u8]) {
        let message = [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        self.server.stdin.as_mut().unwrap().write_all(&message).unwrap();
    }

    /// Reads the next response, and records the notifications that precede it.
    pub fn read_response(&mut self) -> Value {
        loop {
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                assert_ne!(self.output.read_line(&mut header).unwrap(), 0, "the server has exited");
            }
            let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
            self.output.read_exact(&mut body).unwrap();
            let message: Value = serde_json::from_slice(&body).unwrap();
            let text = |key| message["params"][key].as_str().unwrap().to_owned();
            match message["method"].as_str() {
                None => return message,
                Some("window/logMessage") => self.log_messages.push(text("message")),
                Some("client/registerCapability") => self.registrations.push(message["params"].clone()),
                Some(_) => {
                    self.diagnostics.insert(text("uri"), message["params"]["diagnostics"].clone());
                }
            }
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // `wait` closes the server's standard input, which makes it exit.
        let _ = self.server.wait();
    }
}

/// Returns the position of the `|` in `marker`, at the first occurrence of the rest of `marker` in `text`.
pub fn find_position(text: &str, marker: &str) -> Value {
    let before = &text[..text.find(&marker.replace('|', "")).expect(marker) + marker.find('|').unwrap()];
    let last = before.rsplit('\n').next().unwrap();
    json!({ "line": before.matches('\n').count(), "character": last.encode_utf16().count() })
}

pub fn to_byte_range(text: &str, range: &Value) -> std::ops::Range<usize> {
    let [start, end] = ["start", "end"].map(|key| {
        let [line, column] = ["line", "character"].map(|part| range[key][part].as_u64().unwrap() as usize);
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        start
            + String::from_utf16(&text[start..].encode_utf16().take(column).collect::<Vec<_>>())
                .unwrap()
                .len()
    });
    start..end
}

pub fn apply_edits(text: &str, edits: &Value) -> String {
    let mut edited = text.to_owned();
    for edit in edits.as_array().into_iter().flatten().rev() {
        edited.replace_range(to_byte_range(text, &edit["range"]), edit["newText"].as_str().unwrap());
    }
    edited
}
