//! The life of a server, and which feature answers which request.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::{
    CodeActionParams, DidChangeTextDocumentParams, DidOpenTextDocumentParams, LogMessageParams,
    MessageType, PublishDiagnosticsParams, TextDocumentPositionParams, Uri,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::buffer::Encoding;
use crate::document::Document;
use crate::features::{colours, completion, diagnostics, fixes, formatting, hover, symbols};
use crate::locate::Sources;
use crate::transport::{Incoming, listen};

/// How often an idle server looks for the daemon's writes.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// The bounds of the pause in typing that a check waits for.
const PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(200)];

/// How a server came to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The client asked it to shut down first.
    ShutDown,
    /// The client left without that.
    Abandoned,
}

/// Serves one client until it leaves.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write,
    sources: Sources,
) -> io::Result<Ending> {
    Server::new(output, sources).run(&listen(input)?)
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    New,
    Serving,
    ShutDown,
}

type Refusal = (ErrorCode, &'static str);

struct Server<W> {
    output: W,
    sources: Sources,
    stage: Stage,
    encoding: Encoding,
    /// By the text of their URI.
    documents: HashMap<String, Document>,
    /// A third of the last check, so that a burst is checked once and one keystroke hardly waits.
    pause: Duration,
}

impl<W: Write> Server<W> {
    fn new(output: W, sources: Sources) -> Self {
        Self {
            output,
            sources,
            stage: Stage::New,
            encoding: Encoding::default(),
            documents: HashMap::new(),
            pause: PAUSES[0],
        }
    }

    fn run(mut self, input: &Receiver<Incoming>) -> io::Result<Ending> {
        loop {
            let is_due = self.documents.values().any(|document| document.is_due);
            match input.recv_timeout(if is_due { self.pause } else { LOOK_EVERY }) {
                Ok(Incoming::Message(Message::Notification(it)))
                    if it.method == told::Exit::METHOD =>
                {
                    break;
                }
                Ok(incoming) => self.take(incoming)?,
                Err(RecvTimeoutError::Timeout) => self.publish()?,
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(if self.stage == Stage::ShutDown {
            Ending::ShutDown
        } else {
            Ending::Abandoned
        })
    }

    fn take(&mut self, incoming: Incoming) -> io::Result<()> {
        match incoming {
            Incoming::Message(Message::Request(Request { id, method, params })) => {
                let answer = survive(|| self.answer(&method, &params));
                let response = match answer {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, message)) => Response::new_err(id, code as i32, message.into()),
                };
                Message::from(response).write(&mut self.output)
            }
            Incoming::Message(Message::Notification(it)) if self.stage == Stage::Serving => {
                match survive(|| self.note(&it)) {
                    Ok(Some(closed)) => self.tell::<told::PublishDiagnostics>(
                        PublishDiagnosticsParams::new(closed, Vec::new(), None),
                    ),
                    Ok(None) => Ok(()),
                    Err((_, message)) => self.complain(message),
                }
            }
            Incoming::Message(_) => Ok(()),
            Incoming::Malformed => self.complain("a message was not JSON-RPC, and was skipped"),
            Incoming::TooLarge => {
                // It may have changed any of them, and a fix for another text would do harm.
                self.documents.clear();
                self.complain(
                    "a message was larger than the limit of 256 MiB; open the files again",
                )
            }
        }
    }

    fn answer(&mut self, method: &str, params: &Json) -> Result<Json, Refusal> {
        match (self.stage, method) {
            (Stage::New, "initialize") => return Ok(self.initialize(params)),
            (Stage::New, _) => {
                return Err((ErrorCode::ServerNotInitialized, "send `initialize` first"));
            }
            (Stage::ShutDown, _) | (_, "initialize") => {
                return Err((ErrorCode::InvalidRequest, "it is too late for this request"));
            }
            (_, "shutdown") => {
                self.stage = Stage::ShutDown;
                self.documents.clear();
                return Ok(Json::Null);
            }
            _ => {}
        }
        let document = self
            .documents
            .get_mut(uri_in(params))
            .ok_or((ErrorCode::InvalidParams, "no such document is open"));
        let position = || read::<TextDocumentPositionParams>(params).map(|it| it.position);
        Ok(match method {
            "textDocument/completion" => json!(completion::at(document?, position()?)),
            "textDocument/hover" => json!(hover::at(document?, position()?)),
            "textDocument/formatting" => json!(formatting::edits(document?)),
            "textDocument/documentSymbol" => json!(symbols::tree(document?)),
            "textDocument/semanticTokens/full" => {
                json!(
                    colours::tokens(document?).map(|data| lsp_types::SemanticTokens {
                        result_id: None,
                        data
                    })
                )
            }
            "textDocument/codeAction" => {
                let asked: CodeActionParams = read(params)?;
                json!(fixes::in_range(
                    document?,
                    &asked.text_document.uri,
                    asked.range
                ))
            }
            _ => return Err((ErrorCode::MethodNotFound, "this request is not served")),
        })
    }

    /// Reads only what it needs of the parameters, so that no oddity of a client's is fatal.
    fn initialize(&mut self, params: &Json) -> Json {
        let offered = params["capabilities"]["general"]["positionEncodings"].as_array();
        let known = |name: &Json| {
            Encoding::ALL
                .into_iter()
                .find(|it| name == it.name().as_str())
        };
        self.encoding = offered
            .into_iter()
            .flatten()
            .find_map(known)
            .unwrap_or_default();
        self.stage = Stage::Serving;
        json!({
            "serverInfo": { "name": "mixprops", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": self.encoding.name(),
                "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true },
                "completionProvider": { "triggerCharacters": ["\"", "."] },
                "hoverProvider": true,
                "codeActionProvider": true,
                "documentFormattingProvider": true,
                "documentSymbolProvider": true,
                "semanticTokensProvider": { "legend": { "tokenTypes": colours::LEGEND, "tokenModifiers": [] }, "full": true },
            },
        })
    }

    /// Returns the document that was closed, if one was.
    fn note(
        &mut self,
        Notification { method, params }: &Notification,
    ) -> Result<Option<Uri>, Refusal> {
        let uri = uri_in(params);
        match (method.as_str(), self.documents.get_mut(uri)) {
            (told::DidOpenTextDocument::METHOD, _) => {
                let item = read::<DidOpenTextDocumentParams>(params)?.text_document;
                self.documents.insert(
                    uri.into(),
                    Document::open(item, self.encoding, &self.sources),
                );
            }
            (told::DidChangeTextDocument::METHOD, Some(document)) => {
                let changed: DidChangeTextDocumentParams = read(params)?;
                document.change(changed.text_document.version, changed.content_changes);
            }
            // It may be a service file that others wait for.
            (told::DidSaveTextDocument::METHOD, _) => self
                .documents
                .values_mut()
                .for_each(|it| it.note_save(&self.sources)),
            (told::DidCloseTextDocument::METHOD, _) => {
                return Ok(self.documents.remove(uri).and(uri.parse().ok()));
            }
            _ => {}
        }
        Ok(None)
    }

    fn publish(&mut self) -> io::Result<()> {
        let (started, mut reports) = (Instant::now(), Vec::new());
        for (uri, document) in &mut self.documents {
            let found = survive(|| {
                document.look_around(&self.sources);
                Ok(std::mem::take(&mut document.is_due).then(|| diagnostics::all(document)))
            });
            if let (Ok(Some(found)), Ok(uri)) = (found, uri.parse()) {
                reports.push(PublishDiagnosticsParams::new(
                    uri,
                    found,
                    Some(document.version),
                ));
                self.pause = (started.elapsed() / 3).clamp(PAUSES[0], PAUSES[1]);
            }
        }
        reports
            .into_iter()
            .try_for_each(|report| self.tell::<told::PublishDiagnostics>(report))
    }

    fn tell<N: told::Notification>(&mut self, params: N::Params) -> io::Result<()> {
        Message::from(Notification::new(N::METHOD.into(), params)).write(&mut self.output)
    }

    fn complain(&mut self, message: &str) -> io::Result<()> {
        self.tell::<told::LogMessage>(LogMessageParams {
            typ: MessageType::ERROR,
            message: message.into(),
        })
    }
}

fn uri_in(params: &Json) -> &str {
    params["textDocument"]["uri"].as_str().unwrap_or_default()
}

/// Serde's own message could quote the text.
fn read<'p, T: Deserialize<'p>>(params: &'p Json) -> Result<T, Refusal> {
    T::deserialize(params).map_err(|_| {
        (
            ErrorCode::InvalidParams,
            "the parameters do not fit the method",
        )
    })
}

fn survive<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err((
        ErrorCode::InternalError,
        "this is a fault in mixprops; please report it",
    )))
}

#[cfg(test)]
mod tests;
