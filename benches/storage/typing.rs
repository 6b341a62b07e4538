//! The language server in the real binary.

use std::fs;
use std::io::BufReader;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use mixprops::Storage;
use mixprops_admin::StoredNamespace;
use mixprops_backends::Host;
use serde_json::{Value, json};

use crate::common::report::{Target, time_row};
use crate::common::timing::{race, time};
use crate::fixture::Fixture;

const BURST: usize = 50;

struct Editor {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    uri: String,
    version: usize,
}

impl Editor {
    fn notify(&mut self, method: &str, params: Value) {
        let notification = Notification::new(format!("textDocument/{method}"), params);
        Message::from(notification).write(&mut self.input).unwrap();
    }

    /// Returns how many checks it took to get the diagnostics of the last keystroke.
    fn type_spaces(&mut self, count: usize) -> usize {
        let at = json!({ "line": 500, "character": 0 });
        for _ in 0..count {
            self.version += 1;
            let change = json!({ "range": { "start": at, "end": at }, "text": " " });
            let document = json!({ "uri": self.uri, "version": self.version });
            self.notify(
                "didChange",
                json!({ "textDocument": document, "contentChanges": [change] }),
            );
        }
        let mut reports =
            std::iter::repeat_with(|| json!(Message::read(&mut self.output).unwrap().unwrap()));
        1 + reports
            .position(|report| report["params"]["version"] == self.version)
            .unwrap()
    }
}

pub(crate) fn keystroke() {
    for storage in [Storage::Mix, Storage::Toml] {
        let fixture = Fixture::new(storage, 10_000);
        let namespace =
            StoredNamespace::open(&Host::real(), fixture.folder.path(), "maild.accounts").unwrap();
        let text = fs::read_to_string(fixture.file()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mixprops"));
        let mut server = command
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (input, output) = (
            server.stdin.take().unwrap(),
            BufReader::new(server.stdout.take().unwrap()),
        );
        let mut editor = Editor {
            input,
            output,
            uri: format!("file://{}", fixture.file().display()),
            version: 0,
        };
        Message::from(Request::new(0.into(), "initialize".into(), json!({})))
            .write(&mut editor.input)
            .unwrap();
        let item = json!({ "uri": editor.uri, "languageId": "", "version": 0, "text": text });
        editor.notify("didOpen", json!({ "textDocument": item }));
        editor.type_spaces(0);

        let check = || {
            mixprops_admin::check(
                &namespace.declaration.schema,
                fixture.format(),
                text.as_bytes(),
            )
        };
        let [check, one] = race(
            15,
            [&mut || time(check), &mut || time(|| editor.type_spaces(1))],
        );
        let mut checks = 0;
        let burst = time(|| checks = editor.type_spaces(BURST));
        let row = |title: &str, time, target| {
            time_row(&format!("{storage}: {title}"), time, check.median, target)
        };
        row("one check, in process", check.median, Target::None);
        row("a keystroke", one.median, Target::AtMost(2.0));
        row(
            &format!("{BURST} keystrokes, checks: {checks}"),
            burst,
            Target::None,
        );
        drop(editor);
        server.wait().unwrap();
    }
}
