//! Reads framed messages.
//!
//! `lsp_server`'s reader allocates whatever length a header declares. Unlike this one, it does not
//! distinguish an invalid header, which is fatal, from an invalid body, which only needs an error response.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

use super::Error;

pub(super) enum Incoming {
    Message(Message),
    /// `id` is null if it could not be found.
    Malformed {
        id: Value,
        error: Error,
    },
    End,
}

const MAX_HEADER_BYTES: u64 = 4096;

pub(super) fn read_message(input: &mut impl BufRead) -> io::Result<Incoming> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(Incoming::End);
        }
        let line = String::from_utf8_lossy(line.trim_ascii());
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            Some((name, _)) if name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-') => {}
            None if line.is_empty() => break,
            _ => return Err(io::Error::other("expected a header such as `Content-Length: 52`")),
        }
    }
    let length = length.ok_or_else(|| io::Error::other("it has no valid `Content-Length`"))?;
    let mut body = Vec::new();
    if input.take(length).read_to_end(&mut body)? as u64 != length {
        return Err(io::Error::other("it is shorter than its `Content-Length`"));
    }
    Ok(parse_message(&body))
}

fn parse_message(body: &[u8]) -> Incoming {
    let value: Value = match serde_json::from_slice(body) {
        Ok(value) => value,
        Err(error) => {
            let error = Error::new(ErrorCode::ParseError, format!("this is not JSON: {error}"));
            return Incoming::Malformed { id: Value::Null, error };
        }
    };
    let id = value["id"].clone();
    let is_object = value.is_object();
    match serde_json::from_value(value) {
        // A request whose id is unusable would otherwise parse as a notification, and never be answered.
        Ok(message) if is_object && (id.is_null() || !matches!(message, Message::Notification(_))) => {
            Incoming::Message(message)
        }
        _ => Incoming::Malformed {
            id: if id.is_number() || id.is_string() { id } else { Value::Null },
            error: Error::new(
                ErrorCode::InvalidRequest,
                "a request is an object with an `id` and a `method`",
            ),
        },
    }
}

/// Writes an error response directly, since a `lsp_server::Response` cannot have a null `id`.
pub(super) fn write_error_response(id: Value, error: &Error, output: &mut impl Write) -> io::Result<()> {
    let error = json!({ "code": error.code as i32, "message": error.message });
    let body = json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}
