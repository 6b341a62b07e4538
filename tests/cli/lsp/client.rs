//! An editor's side of the protocol, against the real binary.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::harness::Sandbox;

pub(super) struct Client {
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    uri: String,
    version: i32,
    /// The buffer. Its helpers count columns in bytes.
    pub(super) text: String,
    /// All that the server has sent.
    pub(super) heard: String,
}

impl Client {
    pub(super) fn start(sandbox: &Sandbox, arguments: &str, encodings: &[&str]) -> Self {
        let mut command = sandbox.command(arguments);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, output) = mpsc::channel();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut stdout) {
                let _ = sender.send(json!(message));
            }
        });
        let input = server.stdin.take().unwrap();
        let mut client = Self {
            server,
            input,
            output,
            uri: String::new(),
            version: 0,
            text: String::new(),
            heard: String::new(),
        };
        let general = json!({ "positionEncodings": encodings });
        client.request(
            "initialize",
            json!({ "capabilities": { "general": general } }),
        );
        client
    }

    pub(super) fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub(super) fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params))
            .write(&mut self.input)
            .unwrap();
    }

    pub(super) fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.output.recv_timeout(Duration::from_secs(60)).unwrap();
            self.heard += &message.to_string();
            if is_it(&message) {
                return message;
            }
        }
    }

    pub(super) fn request(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(&mut self.input)
            .unwrap();
        self.wait_for(|message| message["id"] == 1)
    }

    /// The result of a request about the document, at the `|` that was last typed.
    pub(super) fn ask(&mut self, method: &str, at: &Value) -> Value {
        let params = json!({
            "textDocument": { "uri": self.uri }, "position": at, "range": { "start": at, "end": at }, "context": { "diagnostics": [] },
        });
        let answer = self.request(&format!("textDocument/{method}"), params);
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].clone()
    }

    pub(super) fn open(&mut self, path: &std::path::Path, text: &str) -> Vec<Value> {
        (self.uri, self.text) = (
            format!("file://{}", path.display()).replace(' ', "%20"),
            text.into(),
        );
        self.version += 1;
        let item =
            json!({ "uri": self.uri, "languageId": "", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
        self.diagnostics()
    }

    /// Replaces the text, and gives its diagnostics and the position of the `|` that it had.
    pub(super) fn type_in(&mut self, text: &str) -> (Vec<Value>, Value) {
        let before = text.split('|').next().unwrap();
        let at = json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len() });
        (self.text, self.version) = (text.replace('|', ""), self.version + 1);
        let document = json!({ "uri": self.uri, "version": self.version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": self.text }] }),
        );
        (self.diagnostics(), at)
    }

    pub(super) fn diagnostics(&mut self) -> Vec<Value> {
        let version = self.version;
        let report = self.wait_for(|message| message["params"]["version"] == version);
        report["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// The text with these edits made.
    pub(super) fn edited(&self, edits: &Value) -> String {
        let offset = |at: &Value| {
            let lines = self
                .text
                .split_inclusive('\n')
                .take(at["line"].as_u64().unwrap() as usize);
            lines.map(str::len).sum::<usize>() + at["character"].as_u64().unwrap() as usize
        };
        let mut text = self.text.clone();
        for edit in edits.as_array().unwrap().iter().rev() {
            let span = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
            text.replace_range(span, edit["newText"].as_str().unwrap());
        }
        text
    }

    /// What each quick fix would make of the text.
    pub(super) fn fixed(&mut self, at: &Value) -> Vec<String> {
        let actions = self.ask("codeAction", at);
        let fixed = |action: &Value| self.edited(&action["edit"]["changes"][&self.uri]);
        actions.as_array().unwrap().iter().map(fixed).collect()
    }

    pub(super) fn shut_down(&mut self) {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
