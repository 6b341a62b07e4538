use std::sync::mpsc;
use std::thread;

use mixprops_schema::ServiceFile;
use mixprops_text::Format;

use super::*;
use crate::guide::Guide;

const URI: &str = "untitled:one";

fn opening(language: &str, text: &str) -> Notification {
    let item = json!({ "uri": URI, "languageId": language, "version": 0, "text": text });
    Notification::new(
        "textDocument/didOpen".into(),
        json!({ "textDocument": item }),
    )
}

#[test]
fn a_burst_of_keystrokes_is_checked_once() {
    let (sender, receiver) = mpsc::channel();
    let start = json!({ "line": 0, "character": 0 });
    let keystrokes = (1..=50).map(|version| {
        let change = json!({ "range": { "start": start, "end": start }, "text": "a" });
        let params = json!({ "textDocument": { "uri": URI, "version": version }, "contentChanges": [change] });
        Notification::new("textDocument/didChange".into(), params)
    });
    for message in [opening("mix", ": $x")].into_iter().chain(keystrokes) {
        sender.send(Incoming::Message(message.into())).unwrap();
    }
    let (output, input) = io::pipe().unwrap();
    let server = thread::spawn(move || {
        let mut server = Server::new(input, Sources::default());
        server.initialize(&Json::Null);
        server.run(&receiver).unwrap()
    });
    let mut output = io::BufReader::new(output);
    let first = json!(Message::read(&mut output).unwrap());
    assert_eq!(first["params"]["version"], 50);
    assert_eq!(
        first["params"]["diagnostics"][0]["range"]["start"]["character"],
        52
    );
    drop(sender);
    assert_eq!(server.join().unwrap(), Ending::Abandoned);
    assert!(Message::read(&mut output).unwrap().is_none());
}

/// It calls past the guard that would hide a panic.
#[test]
fn no_text_and_no_position_makes_a_feature_panic() {
    let service = r#"service: s, namespaces: { n: { key: k, fields: {
        k: { type: string }, on: { type: bool }, tls: { type: "list<struct{mode: enum<a, b>}>" } } } }"#;
    let schema = &ServiceFile::parse(service).unwrap().namespaces[0]
        .declaration
        .schema;
    let pieces = [
        "{",
        "}",
        "[",
        "]",
        "[[",
        ":",
        "=",
        ",",
        ".",
        " ",
        "\n",
        "\r\n",
        "\r",
        "\"",
        "'",
        "\\",
        "#",
        "--",
        "-",
        "<<E\n",
        "E",
        "on",
        "onn",
        "tls",
        "mode",
        "a",
        "1",
        "yes",
        "é",
        "🦀",
        "\u{feff}",
        "\0",
        "x: {",
        "[x]\n",
        "namespaces: {",
        "fields",
    ];
    let methods = [
        "completion",
        "hover",
        "formatting",
        "documentSymbol",
        "semanticTokens/full",
        "codeAction",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..3000 {
        let text = String::from_iter(
            (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]),
        );
        let mut server = Server::new(io::sink(), Sources::default());
        server.initialize(&Json::Null);
        server.encoding = Encoding::ALL[random.usize(..3)];
        server.note(&opening("mix", &text)).unwrap();
        let document = server.documents.get_mut(URI).unwrap();
        (document.format, document.guide) = match round % 3 {
            0 => (Format::Mix, Guide::ServiceFile),
            1 => (Format::Mix, Guide::records(schema)),
            _ => (Format::Toml, Guide::records(schema)),
        };
        diagnostics::all(document);
        let at = json!({ "line": random.u32(..3), "character": random.u32(..12) });
        let params = json!({
            "textDocument": { "uri": URI }, "position": at, "range": { "start": at, "end": at }, "context": { "diagnostics": [] },
        });
        for method in methods {
            let answer = server.answer(&format!("textDocument/{method}"), &params);
            assert!(answer.is_ok(), "{method} of {text:?}");
        }
    }
}
