//! The language server, as an editor meets it.

mod client;

use std::fs::File;

use serde_json::{Value, json};

use crate::harness::{Sandbox, wait_for, without_line};
use client::Client;

const SERVICE: &str = r#"service: "web"
namespaces: {
  hosts: {
    key: "name",
    storage: "STORAGE",
    fields: {
      name: { type: "string" },
      port: { type: "option<u64>", min: 1, unique: true, help: "Where it listens" },
      level: { type: "enum<warn, info>", default: "info" },
      debug: { type: "bool", default: false },
      title: { type: "option<string>" },
      token: { type: "string", secret: true, default: "hunter2-a", one_of: ["hunter2-a", "hunter2-b"] },
      keys: { type: "option<map<string, string>>", secret: true },
      routes: { type: "list<struct>", default: [], fields: { mode: { type: "enum<pass, deny>" }, path: { type: "option<path>" } } },
    },
  },
}
"#;

/// An editor on a file in a repository, with no daemon anywhere.
fn editing(format: &str) -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    sandbox.write("web.mix", SERVICE.replace("STORAGE", format));
    let mut client = Client::start(&sandbox, "lsp --service web.mix", &["utf-8"]);
    client.open(&sandbox.path(&format!("my repo/hosts.{format}")), "");
    (sandbox, client)
}

fn texts(list: &Value, member: &str) -> Vec<String> {
    let text = |item: &Value| item[member].as_str().unwrap().to_owned();
    list.as_array().into_iter().flatten().map(text).collect()
}

#[test]
fn the_diagnostics_are_those_of_check() {
    let cases = [
        (
            "mix",
            "a: { port: 8, levle: info, token: 'hunter2-c' }\nb: { port: 8, debug: yes }\n",
        ),
        (
            "toml",
            "[a]\nport = 8\ntoken = 'hunter2-c'\n[b]\nport = 8\n[[b.routes]]\nmode = 'pas'\n",
        ),
        ("toml", "[a]\nlevel = info\ntoken = hunter2\n"),
    ];
    for (format, text) in cases {
        let (sandbox, mut client) = editing(format);
        let told = client.type_in(text).0.into_iter().map(|it| {
            let start = |member: &str| it["range"]["start"][member].as_u64().unwrap() + 1;
            format!(
                "{}:{} {}",
                start("line"),
                start("character"),
                it["message"].as_str().unwrap()
            )
        });
        let checked = sandbox.pipe(
            text,
            &format!("check - --from {format} --namespace web.hosts --service web.mix --json"),
        );
        let checked = checked.exits(1).json_lines().into_iter().map(|it| {
            let hint = it["hint"]
                .as_str()
                .map(|hint| format!("; {hint}"))
                .unwrap_or_default();
            format!(
                "{}:{} {}{hint}",
                it["line"],
                it["column"],
                it["message"].as_str().unwrap()
            )
        });
        assert_eq!(Vec::from_iter(told), Vec::from_iter(checked));
        assert!(!client.heard.contains("hunter2"), "{}", client.heard);
    }
}

#[test]
fn positions_are_in_the_encoding_that_the_client_chose() {
    let sandbox = Sandbox::new();
    for (offered, column) in [
        (&["utf-8", "utf-16"][..], 16),
        (&["utf-7", "utf-32"], 12),
        (&[], 13),
    ] {
        let mut client = Client::start(&sandbox, "lsp", offered);
        let found = client.open(&sandbox.path("any.mx"), "a: 1\r\n'é🦀': { b: $x }\r\n");
        assert_eq!(
            found[0]["range"]["start"],
            json!({ "line": 1, "character": column - 1 })
        );
    }
}

#[test]
fn fields_and_values_are_completed_at_any_depth_in_a_text_that_does_not_parse() {
    let cases = [
        (
            "mix",
            "a: {\n  port: 1\n  title: x, token: y, keys: {},\n  le|\nb: {}",
            "level debug routes",
            "  level: \n",
        ),
        (
            "mix",
            "a: { level: \"i|\nb: { title: \"x\" }",
            "warn info",
            "level: \"warn\"\n",
        ),
        (
            "mix",
            "a: { routes: [{ mode: pass }, { path: 'x', mode: |",
            "pass deny",
            "mode: \"pass\"",
        ),
        ("mix", "'é': { debug: t|", "true false", "debug: true"),
        (
            "mix",
            "a: { routes: [{ m|o: 1 }] }",
            "mode path",
            "{ mode: 1 }",
        ),
        ("mix", "a: { level: \"w.|", "warn info", "level: \"warn\""),
        ("mix", "a: { token: |", "", ""),
        ("mix", "a: { # p|\n}", "", ""),
        ("mix", "|", "", ""),
        (
            "toml",
            "[a]\r\nlevel = \"|\"\r\n",
            "warn info",
            "level = \"warn\"\r\n",
        ),
        (
            "toml",
            "[a]\n[[a.routes]]\npath = 'x'\n[[a.routes]]\n|",
            "mode path",
            "\nmode = ",
        ),
        ("toml", "[a]\n[a.|]", "keys routes", "[a.keys]"),
    ];
    for (format, text, labels, with_first) in cases {
        let (_sandbox, mut client) = editing(format);
        let at = client.type_in(text).1;
        let items = client.ask("completion", &at);
        assert_eq!(texts(&items, "label").join(" "), labels, "{text}");
        if !labels.is_empty() {
            let completed = client.edited(&json!([items[0]["textEdit"]]));
            assert!(completed.contains(with_first), "{completed}");
        }
        assert!(!client.heard.contains("hunter2"), "{}", client.heard);
    }
}

#[test]
fn a_quick_fix_mends_the_slip() {
    let cases = [
        ("mix", "a: { |levle: info }", "a: { level: info }"),
        ("mix", "a: { |level: ifno }", "a: { level: \"info\" }"),
        ("mix", "a: { |debug: yes }", "a: { debug: true }"),
        (
            "mix",
            "a: {\r\n  |port: 1  # c\r\n  debug: 1,\r\n}",
            "a: {\r\n  port: 1,  # c\r\n  debug: 1,\r\n}",
        ),
        (
            "mix",
            "a: {\n  |title: mx1.example.org,  # c\n}",
            "a: {\n  title: \"mx1.example.org\",  # c\n}",
        ),
        (
            "mix",
            "a: { |title: Ann's café }",
            "a: { title: \"Ann's café\" }",
        ),
        ("mix", "a: { |title: 12 }", "a: { title: \"12\" }"),
        ("mix", "|ann@example.org: {}", "\"ann@example.org\": {}"),
        ("toml", "[a]\n|level = info\n", "[a]\nlevel = \"info\"\n"),
        ("toml", "[a]\n|debug = yes\n", "[a]\ndebug = true\n"),
        (
            "toml",
            "[a]\n|title = C:\\dir # c\n",
            "[a]\ntitle = \"C:\\\\dir\" # c\n",
        ),
        (
            "toml",
            "[[a.routes]]\n|mdoe = 'pass'\n",
            "[[a.routes]]\nmode = 'pass'\n",
        ),
        (
            "toml",
            "[a]\nroutes = [\n  { mode = 'pass' }\n  |{ mode = 'deny' },\n]\n",
            "[a]\nroutes = [\n  { mode = 'pass' },\n  { mode = 'deny' },\n]\n",
        ),
        (
            "mix",
            "a: { |title: hello debug: true }",
            "a: { title: hello, debug: true }",
        ),
        (
            "mix",
            "a: { |title: a@b.c,debug: true }",
            "a: { title: \"a@b.c\",debug: true }",
        ),
        (
            "mix",
            "a: {\n  |title: /a/b\n  port: 1\n}",
            "a: {\n  title: \"/a/b\"\n  port: 1\n}",
        ),
        ("mix", "\u{feff}|my site: {}", "\u{feff}\"my site\": {}"),
        ("toml", "[a]\n|other = [x,y]\n", "[a]\nother = [\"x\",y]\n"),
        (
            "toml",
            "[a]\n|title = 10.0.0.1\n",
            "[a]\ntitle = \"10.0.0.1\"\n",
        ),
        ("toml", "|[ann@example.org]\n", "[\"ann@example.org\"]\n"),
    ];
    let mut wrong = Vec::new();
    for (format, text, mended) in cases {
        let (_sandbox, mut client) = editing(format);
        let at = client.type_in(text).1;
        let fixed = client.fixed(&at);
        wrong.extend((fixed != [mended]).then_some((text, fixed)));
    }
    assert_eq!(wrong, []);
    let (_sandbox, mut client) = editing("mix");
    for beyond_help in [
        "port: 0",
        "port: 10 MB",
        "port: 1,000",
        "debug: true;",
        "title: x;",
    ] {
        let at = client.type_in(&format!("a: {{ |{beyond_help} }}")).1;
        assert_eq!(client.fixed(&at), [""; 0], "{beyond_help}");
    }
    let at = client.type_in("a: { |other: ['x' 'y' 'z'] }").1;
    assert!(client.fixed(&at).iter().all(|it| !it.contains('"')));
}

#[test]
fn a_service_file_is_checked_and_completed() {
    let (sandbox, mut client) = editing("mix");
    client.open(&sandbox.path("other.mix"), "");
    let found = client.type_in(&SERVICE.replace("STORAGE", "tmol")).0;
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .contains("did you mean `toml`")
    );
    let cases = [
        ("|", "service history_events namespaces"),
        ("namespaces: { n: { storage: |", "mix toml sqlite memory"),
        ("namespaces: { n: { flat: |", "true false"),
        (
            "namespaces: { n: { grants: [{}, { anyone: true, |",
            "user group peer can",
        ),
        (
            "namespaces: { n: { grants: [{ can: [read, |",
            "read secrets write describe describe_full audit",
        ),
        (
            "namespaces: { n: { fields: { a: { fields: { b: { type: |",
            "bool i64 u64 f64 string bytes path email url any",
        ),
        ("namespaces: { n: { fields: { |", ""),
    ];
    for (text, labels) in cases {
        let at = client.type_in(text).1;
        let mut offered = texts(&client.ask("completion", &at), "label");
        let mut expected = Vec::from_iter(labels.split_whitespace());
        offered.sort();
        expected.sort();
        assert_eq!(offered, expected, "{text}");
    }
}

#[test]
fn a_service_file_that_cannot_be_used_is_named_until_it_is_mended() {
    let (sandbox, mut client) = editing("tmol");
    let told = client.open(&sandbox.path("hosts.mix"), "a: { port: 0 }");
    assert!(
        told[0]["message"].as_str().unwrap().contains("web.mix"),
        "{told:?}"
    );
    sandbox.save("web.mix", &SERVICE.replace("STORAGE", "mix"));
    assert_eq!(
        client.diagnostics()[0]["message"],
        "a.port: must be at least 1"
    );
}

#[test]
fn any_mix_file_is_formatted_outlined_and_coloured() {
    let (sandbox, mut client) = editing("mix");
    client.type_in("a: { keys: { hunter2: x }, port: 1 }");
    let symbols = client.ask("documentSymbol", &Value::Null);
    assert_eq!(texts(&symbols[0]["children"], "name"), ["keys", "port"]);
    assert!(!client.heard.contains("hunter2"));

    client.open(&sandbox.path("any.mx"), "# é\nb:-1\nc: [nil, 'x\r\ny']\n");
    let edits = client.ask("formatting", &Value::Null);
    assert_eq!(
        client.edited(&edits),
        mixdata::format(&client.text).unwrap()
    );
    assert_eq!(edits[0]["range"]["start"]["line"], 1);
    let expected = [
        [0, 0, 4, 4, 0],
        [1, 0, 1, 0, 0],
        [0, 2, 2, 2, 0],
        [1, 0, 1, 0, 0],
        [0, 4, 3, 3, 0],
        [0, 5, 2, 1, 0],
        [1, 0, 2, 1, 0],
    ];
    assert_eq!(
        client.ask("semanticTokens/full", &Value::Null)["data"],
        json!(expected.concat())
    );
    assert_eq!(
        client.open(&sandbox.path("Cargo.toml"), "not ours"),
        [Value::Null; 0]
    );
}

#[test]
fn a_live_file_shows_its_history_and_the_writes_that_the_buffer_lacks() {
    for (format, setting, outcome) in [
        ("mix", "", "merge"),
        ("toml", "stale_saves: replace,", "replace"),
    ] {
        let (sandbox, file) = (Sandbox::new(), format!("state/hosts.{format}"));
        let service = SERVICE
            .replace("STORAGE", format)
            .replace("key: ", &format!("{setting} key: "));
        sandbox.write("web.mix", service);
        let _daemon = sandbox.serve("web.mix");
        sandbox
            .run("set web.hosts blog port=81 debug=true token=hunter2-b --cause 'moved [it](x)'")
            .succeeds();
        let (mut client, text) = (
            Client::start(&sandbox, "lsp --state-dir elsewhere", &["utf-8"]),
            sandbox.read(&file),
        );
        assert_eq!(client.open(&sandbox.path(&file), &text), [Value::Null; 0]);

        // A server that took this lock would wait for it.
        let lock = File::open(sandbox.path("state/hosts.sidecar/commit.lock")).unwrap();
        lock.lock().unwrap();
        let mut hover = |word: &str| {
            let (before, after) = text.split_at(text.rfind(word).unwrap());
            let at = client.type_in(&format!("{before}|{after}")).1;
            client.ask("hover", &at)["contents"]["value"]
                .as_str()
                .unwrap()
                .to_owned()
        };
        assert_eq!(
            hover("port"),
            "port: option<u64>\nWhere it listens\nRules: min:1, unique"
        );
        assert_eq!(hover("debug"), "debug: bool\nDefault: false");
        assert_eq!(hover("token"), "token: string\nRules: secret");
        let record = hover("blog");
        assert!(
            record.contains("by operator:uid-")
                && record.contains(" at 20")
                && record.ends_with("Cause: \"moved [it](x)\""),
            "{record}"
        );
        drop(lock);

        sandbox.run("set web.hosts blog port=82").succeeds();
        let hint = wait_for("the hint", || client.diagnostics().pop());
        assert!(
            hint["severity"] == 4 && hint["message"].as_str().unwrap().contains(outcome),
            "{hint}"
        );
        let fresh = sandbox.read(&file);
        assert_eq!(client.type_in(&fresh).0, [Value::Null; 0]);
        let unlined = client.type_in(&without_line(&fresh)).0;
        assert_eq!(
            json!(unlined).to_string().contains("revision line"),
            setting.is_empty()
        );

        client.type_in(&fresh);
        sandbox.edit(&file, "true", "false");
        let hint = wait_for("the hint of a hand edit", || client.diagnostics().pop());
        assert!(
            hint["message"].as_str().unwrap().contains("will replace"),
            "{hint}"
        );
        assert!(!client.heard.contains("hunter2"), "{}", client.heard);
    }
}

#[test]
fn the_schema_is_found_for_a_draft_and_a_file_elsewhere_and_follows_the_daemon() {
    let sandbox = Sandbox::new();
    let service = SERVICE.replace("storage: \"STORAGE\"", "file: \"etc/sites.mix\"");
    sandbox.write("web.mix", &service);
    sandbox.write("etc/sites.mix", "a: {}\n");
    sandbox.serve("web.mix").stop();
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut edit = sandbox.command("edit web.hosts");
    edit.env("TMPDIR", sandbox.path("tmp"))
        .env("EDITOR", "echo");
    let draft = String::from_utf8(edit.output().unwrap().stdout).unwrap();
    for (path, arguments) in [
        (draft.lines().next().unwrap(), "lsp --state-dir none"),
        ("etc/sites.mix", "lsp"),
    ] {
        let mut client = Client::start(&sandbox, arguments, &[]);
        let is_error = |found: &Value| found["severity"] == 1;
        assert!(
            client
                .open(&sandbox.path(path), "a: { port: 0 }")
                .iter()
                .any(is_error),
            "{path}"
        );
        sandbox.write("web.mix", service.replace("min: 1, ", ""));
        sandbox.serve("web.mix").stop();
        wait_for("the new schema", || {
            (!client.diagnostics().iter().any(is_error)).then_some(())
        });
        sandbox.write("web.mix", &service);
        sandbox.serve("web.mix").stop();
    }
}

#[test]
fn bad_requests_and_huge_documents_do_not_end_it() {
    let (sandbox, mut client) = editing("mix");
    client.send_bytes(
        b"junk\r\n\r\nContent-Length: many\r\n\r\nContent-Length: 9\r\n\r\n{hunter2\xff",
    );
    client.send_bytes(b"Content-Length: 2\r\n\r\n[]");
    client.notify("textDocument/didChange", json!({ "textDocument": 1 }));
    client.notify("textDocument/didOpen", json!("hunter2"));
    assert_eq!(
        client.request("no/such", Value::Null)["error"]["code"],
        -32601
    );
    assert_eq!(
        client.request("textDocument/hover", json!([]))["error"]["code"],
        -32602
    );
    assert_eq!(
        client.request("initialize", Value::Null)["error"]["code"],
        -32600
    );
    let far = json!({ "line": 4_000_000_000_u32, "character": 4_000_000_000_u32 });
    for text in [
        "a: {".repeat(50_000),
        "[".repeat(100_000),
        "a: 1, ".repeat(30_000),
        format!("a: '{}' 1", "x".repeat(17 << 20)),
    ] {
        assert!(!client.type_in(&text).0.is_empty());
        for method in [
            "completion",
            "hover",
            "documentSymbol",
            "semanticTokens/full",
            "formatting",
        ] {
            client.ask(method, &far);
        }
    }
    let (length, mebibyte) = (257 << 20, vec![b' '; 1 << 20]);
    client.send_bytes(format!("Content-Length: {length}\r\n\r\n").as_bytes());
    (0..257).for_each(|_| client.send_bytes(&mebibyte));
    client.wait_for(|message| message.to_string().contains("limit of 256 MiB"));
    assert_eq!(
        client
            .open(&sandbox.path("hosts.mix"), "a: { port: 0 }")
            .len(),
        1
    );
    assert!(!client.heard.contains("hunter2"));
    client.shut_down();
}
