//! The language server for rule files.
//!
//! One thread handles the messages in order. Every response is derived from the checker's result for a file
//! ([`Analysis`](analysis::Analysis)), so the editor and `rewright check` cannot disagree. Offsets are in
//! bytes, except in protocol messages.

mod analysis;
mod capabilities;
mod completion;
mod diagnostics;
mod error;
mod formatting;
mod highlight;
mod navigation;
mod outline;
mod positions;
mod rename;
mod shipped;
mod transport;
mod workspace;

use std::io::{BufReader, Write};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{LogMessageParams, MessageType};
use serde::Serialize;
use serde_json::Value;

use crate::{Context, Failure, Status};
use capabilities::Client;
use diagnostics::PublishedDiagnostics;
use error::{Error, Result, catch_panic, parse_field};
use transport::Incoming;
use workspace::Workspace;

/// Serves one editor until it sends `exit` or closes the stream.
pub(crate) fn serve(context: &mut Context) -> std::result::Result<Status, Failure> {
    let search_path = crate::pipeline::get_search_path(context)
        .iter()
        .map(|directory| context.cwd.join(directory))
        .collect();
    let workspace = Workspace::new(&context.shared.engine, search_path, shipped::ShippedCopies::new(context));
    let mut server = Server {
        workspace,
        client: Client::default(),
        published: PublishedDiagnostics::default(),
        phase: Phase::New,
        is_stale: false,
    };
    let mut input = BufReader::with_capacity(1 << 20, &mut context.stdin);
    let output = &mut context.stdout;
    loop {
        // Diagnostics are computed once for all the changes that are queued.
        if input.buffer().is_empty() {
            server.publish_diagnostics(output)?;
        }
        let incoming = transport::read_message(&mut input)
            .map_err(|error| Failure::Error(format!("cannot read the editor's message: {error}")))?;
        match incoming {
            Incoming::End => break,
            Incoming::Malformed { id, error } => transport::write_error_response(id, &error, output)?,
            Incoming::Message(Message::Request(request)) => {
                server.publish_diagnostics(output)?;
                Message::from(server.create_response(request)).write(output)?;
            }
            Incoming::Message(Message::Notification(notification)) if notification.method == "exit" => break,
            Incoming::Message(Message::Notification(notification))
                if notification.method == "initialized" =>
            {
                if let Some(request) = server.client.take_watcher_registration() {
                    Message::from(request).write(output)?;
                }
            }
            Incoming::Message(Message::Notification(notification)) => {
                if let Err(error) = catch_panic(|| server.handle_notification(&notification)) {
                    create_log_message(&format!("{}: {}", notification.method, error.message))
                        .write(output)?;
                }
            }
            Incoming::Message(Message::Response(_)) => {}
        }
    }
    Ok(Status::success_if(server.phase == Phase::ShutDown))
}

struct Server<'e> {
    workspace: Workspace<'e>,
    client: Client,
    published: PublishedDiagnostics,
    phase: Phase,
    /// A file has changed since diagnostics were last published.
    is_stale: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    New,
    Running,
    ShutDown,
}

impl Server<'_> {
    fn create_response(&mut self, Request { id, method, params }: Request) -> Response {
        match catch_panic(|| self.handle_request(&method, &params)) {
            Ok(result) => Response::new_ok(id, result),
            Err(error) => Response::new_err(id, error.code as i32, error.message),
        }
    }

    fn handle_request(&mut self, method: &str, params: &Value) -> Result<Value> {
        let workspace = &self.workspace;
        let client = &self.client;
        match (self.phase, method) {
            (Phase::New, "initialize") => {
                self.workspace.set_roots(params);
                self.phase = Phase::Running;
                self.client = Client::new(params);
                serialize_result(capabilities::describe_server(&self.client))
            }
            (Phase::New, _) => Err(Error::new(ErrorCode::ServerNotInitialized, "`initialize` comes first")),
            (Phase::ShutDown, _) => Err(Error::new(ErrorCode::InvalidRequest, "the server has shut down")),
            (_, "initialize") => Err(Error::new(ErrorCode::InvalidRequest, "`initialize` comes only once")),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            (_, "textDocument/hover") => {
                serialize_result(navigation::compute_hover(&workspace.get_cursor(params)?, client))
            }
            (_, "textDocument/definition") => {
                serialize_result(navigation::find_definition(workspace, &workspace.get_cursor(params)?)?)
            }
            (_, "textDocument/references") => {
                let with_definition = params["context"]["includeDeclaration"] != false;
                serialize_result(navigation::find_references(
                    workspace,
                    &workspace.get_cursor(params)?,
                    with_definition,
                )?)
            }
            (_, "textDocument/prepareRename") => {
                serialize_result(rename::prepare_rename(&workspace.get_cursor(params)?)?)
            }
            (_, "textDocument/rename") => serialize_result(rename::rename_symbol(
                workspace,
                &workspace.get_cursor(params)?,
                &parse_field::<String>(params, "/newName")?,
                client,
            )?),
            (_, "textDocument/completion") => serialize_result(completion::list_completions(
                workspace,
                &workspace.get_cursor(params)?,
                client,
            )),
            (_, "textDocument/formatting") => {
                serialize_result(formatting::compute_edits(&workspace.analyse_document(params)?.root().text))
            }
            (_, "textDocument/semanticTokens/full") => serialize_result(highlight::encode_tokens(
                &workspace.analyse_document(params)?,
                &client.token_legend,
            )),
            (_, "textDocument/documentSymbol") => {
                let uri = parse_field(params, "/textDocument/uri")?;
                serialize_result(outline::list_symbols(
                    workspace.analyse_document(params)?.root(),
                    &uri,
                    client,
                ))
            }
            _ => Err(Error::new(ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
        }
    }

    fn handle_notification(&mut self, Notification { method, params }: &Notification) -> Result<()> {
        match method.as_str() {
            _ if self.phase != Phase::Running => return Ok(()),
            "textDocument/didOpen" => self.workspace.open_buffer(params)?,
            "textDocument/didChange" => self.workspace.change_buffer(params)?,
            "textDocument/didClose" => self.workspace.close_buffer(params)?,
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {}
            _ => return Ok(()),
        }
        self.is_stale = true;
        Ok(())
    }

    fn publish_diagnostics(&mut self, output: &mut impl Write) -> std::io::Result<()> {
        if !std::mem::take(&mut self.is_stale) {
            return Ok(());
        }
        match catch_panic(|| Ok(self.published.update(&self.workspace, &self.client))) {
            Ok(updates) => updates.into_iter().try_for_each(|params| {
                create_notification("textDocument/publishDiagnostics", params).write(output)
            }),
            Err(error) => create_log_message(&error.message).write(output),
        }
    }
}

fn serialize_result(result: impl Serialize) -> Result<Value> {
    serde_json::to_value(result).map_err(|error| Error::new(ErrorCode::InternalError, error.to_string()))
}

fn create_notification(method: &str, params: impl Serialize) -> Message {
    Notification::new(method.into(), params).into()
}

fn create_log_message(error: &str) -> Message {
    create_notification(
        "window/logMessage",
        LogMessageParams { typ: MessageType::ERROR, message: error.into() },
    )
}
