//! The commands that go through the daemon.

use serde_json::json;

use crate::harness::Sandbox;

const ANN: &str = "maild.accounts ann@example.org";

const KINDS: &str = r#"
service: "t"
namespaces: {
  kinds: {
    key: "id",
    fields: {
      id: { type: "string" },
      text: { type: "option<string>" },
      whole: { type: "option<i64>" },
      big: { type: "option<u64>" },
      real: { type: "option<f64>" },
      flag: { type: "option<bool>" },
      words: { type: "option<list<string>>" },
      limits: { type: "option<map<string, u64>>" },
    },
  },
}
"#;

#[test]
fn records_are_set_read_listed_and_deleted() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    for command in [
        "list maild.accounts",
        &format!(r#"set {ANN} username=ann aliases='["a@example.org"]'"#),
        "set maild.accounts bob@example.org username=007 quota_mb=2000 spam_enabled=false",
        &format!("set {ANN} quota_mb=750 --if-version 1 --cause 'archive import'"),
        &format!("get {ANN}"),
        &format!("get {ANN} --fields quota_mb,spam_enabled"),
        "list maild.accounts",
        r#"list maild.accounts --filter '{"quota_mb": {"gt": 1000}}' --fields username"#,
        r#"list maild.accounts --filter '{"username": "cat"}'"#,
        &format!("set {ANN} --unset quota_mb"),
        &format!("set {ANN} username=annie --replace"),
        &format!("get {ANN}"),
        "delete maild.accounts bob@example.org --cause left",
    ] {
        sandbox.run(command).succeeds();
    }
    sandbox.snapshot("records");
}

#[test]
fn a_singleton_needs_no_key() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    sandbox.run("get maild.settings").succeeds();
    sandbox
        .run("set maild.settings log_level=debug max_message_mb=50")
        .succeeds();
    sandbox
        .run("set maild.settings --unset max_message_mb")
        .succeeds();
    sandbox.run("get maild.settings").succeeds();
    sandbox.run("list maild.settings").succeeds();
    sandbox.show("state/settings.toml");
    sandbox.snapshot("singleton");
}

#[test]
fn json_is_the_reply_or_the_error_as_the_daemon_sent_it() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    for (command, status) in [
        (&*format!("set {ANN} username=ann"), 0),
        (&format!("get {ANN}"), 0),
        ("list maild.accounts", 0),
        ("describe maild.billing", 0),
        (&format!("validate {ANN} quota_mb=1"), 0),
        (&format!("validate {ANN} quota_mb=0"), 1),
        (&format!("set {ANN} quota_mb=0"), 1),
        (&format!("set {ANN} quota_mb"), 2),
        (&format!("delete {ANN} --if-version 9"), 1),
        (&format!("delete {ANN}"), 0),
        (&format!("get {ANN} --socket none.sock"), 3),
    ] {
        assert_eq!(
            sandbox
                .run(&format!("{command} --json"))
                .exits(status)
                .stderr,
            ""
        );
    }
    sandbox.snapshot("json");
}

#[test]
fn a_refusal_says_what_to_do_next() {
    let sandbox = Sandbox::new();
    sandbox.run("get maild.settings").exits(3);
    sandbox
        .run("get maild.settings --state-dir 'other state'")
        .exits(3);
    let _daemon = sandbox.serve_mail();
    sandbox
        .run_quietly(&format!("set {ANN} username=ann"))
        .succeeds();
    for (command, status) in [
        ("get accounts", 2),
        ("get maild.acounts ann@example.org", 1),
        ("get mail.accounts ann@example.org", 1),
        ("get maild.accounts", 1),
        ("get maild.settings log_level", 1),
        ("get maild.accounts bob@example.org", 1),
        (&format!("get {ANN} --fields usernam"), 1),
        ("set maild.accounts username=bob", 2),
        ("set maild.accounts bob username=bob", 1),
        ("set maild.accounts bob@example.org username=ann", 1),
        (
            &format!("set {ANN} username=Ann quota=5 quota_mb=lots aliases=a@example.org"),
            1,
        ),
        (&format!("set {ANN} quota_mb = 5"), 2),
        (&format!("set {ANN} quota_mb=5 --unset quota_mb"), 2),
        (&format!("set {ANN} quota_mb=5 --if-version 0"), 1),
        (&format!("set {ANN} --body missing.json"), 1),
        ("set maild.settings log_level=verbose", 1),
        ("set maild.settings log_level debug", 2),
        ("list maild.accounts --filter username=ann", 2),
        ("delete maild.accounts bob@example.org", 1),
    ] {
        sandbox.run(command).exits(status);
    }
    sandbox.pipe("[1]", &format!("set {ANN} --body -")).exits(1);
    sandbox
        .pipe(r#"{"a": 1, "a": 2}"#, &format!("set {ANN} --body -"))
        .exits(1);
    sandbox.snapshot("refusals");
}

#[test]
fn describe_shows_secret_fields_only_in_full() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    for arguments in ["maild.accounts", "maild.accounts --full", "maild.settings"] {
        sandbox.run(&format!("describe {arguments}")).succeeds();
    }
    sandbox.snapshot("describe");
}

#[test]
fn validate_writes_nothing() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    sandbox
        .run(&format!("validate {ANN} username=ann"))
        .succeeds();
    sandbox.run(&format!("validate {ANN} quota_mb=0")).exits(1);
    sandbox.run(&format!("get {ANN}")).exits(1);
    sandbox.snapshot("validate");
}

#[test]
fn a_value_is_read_by_its_fields_type() {
    let sandbox = Sandbox::new();
    sandbox.write("t.mix", KINDS);
    let _daemon = sandbox.serve("t.mix");
    for (field, typed, expected) in [
        ("text", "007", json!("007")),
        ("text", "true", json!("true")),
        ("text", "", json!("")),
        ("text", "a=\"b\" ${c}", json!("a=\"b\" ${c}")),
        ("whole", "-9223372036854775808", json!(i64::MIN)),
        ("whole", "0o640", json!(416)),
        ("whole", "null", json!(null)),
        ("big", "18446744073709551615", json!(u64::MAX)),
        ("big", "1_000", json!(1000)),
        ("real", ".5", json!(0.5)),
        ("flag", "false", json!(false)),
        ("words", r#"["${a}", "\/"]"#, json!(["${a}", "/"])),
        ("words", "[a, b]", json!(["a", "b"])),
        ("limits", "{ a: 1 }", json!({ "a": 1 })),
    ] {
        sandbox
            .run_quietly(&format!("set t.kinds k '{field}={typed}'"))
            .succeeds();
        let record = sandbox.run_quietly("get t.kinds k --json").json();
        assert_eq!(record["fields"][field], expected, "{field}={typed}");
    }
    for typed in ["whole=1,2", "whole=", "flag=yes", "big=-1", "text=nil"] {
        sandbox
            .run_quietly(&format!("set t.kinds k {typed}"))
            .exits(1);
    }
}

#[test]
fn any_text_can_be_a_key_and_none_can_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("t.mix", KINDS);
    let _daemon = sandbox.serve("t.mix");
    let hostile = "\x1b[2J\u{9b}\u{202e}\nx";
    sandbox
        .run_quietly(&format!(
            "set t.kinds '{hostile}' 'text={hostile}' --cause '{hostile}'"
        ))
        .succeeds();
    for command in [
        "set t.kinds -5",
        "set t.kinds a=b text=日本",
        "set t.kinds text=b id=text=b",
        "set t.kinds ' '",
    ] {
        sandbox.run(command).succeeds();
    }
    sandbox.run("list t.kinds").succeeds();
    sandbox.snapshot("odd_keys");

    let mut watch = sandbox.start("watch t.kinds --since 0");
    watch.wait_for_output("caught up");
    let commands = [
        format!("get t.kinds '{hostile}'"),
        format!("get t.kinds '{hostile}' --json"),
        format!("get t.kinds '{hostile}?'"),
        format!("set t.kinds k '{hostile}=1'"),
        "list t.kinds".to_owned(),
    ];
    let shown = commands
        .map(|command| sandbox.on_terminal(&command))
        .concat()
        + &watch.stdout();
    assert!(
        !shown.contains("\x1b[2J") && !shown.contains(['\u{9b}', '\u{202e}']),
        "{shown:?}"
    );
}

#[test]
fn a_secret_is_shown_only_when_it_is_named() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    sandbox.write("secret.json", r#"{"password_hash": "hunter2"}"#);
    let mut said = String::new();
    for command in [
        &*format!("set {ANN} username=ann --body secret.json"),
        &format!("set {ANN} password_hash=correct hunter2"),
        &format!("set {ANN} quota_mb=hunter2"),
        "set maild.accounts password_hash=hunter2",
        &format!("get {ANN}"),
        "list maild.accounts",
    ] {
        said += &sandbox.run_quietly(command).to_string();
    }
    let named = sandbox
        .run_quietly(&format!("get {ANN} --fields password_hash"))
        .succeeds();
    assert!(named.stdout.contains("hunter2"));
    said += &daemon.stop().stderr;
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn list_gathers_every_page() {
    let sandbox = Sandbox::new();
    sandbox.write("t.mix", KINDS);
    sandbox.write(
        "state/kinds.mix",
        (0..2001)
            .map(|n| format!("k{n:04}: {{}}\n"))
            .collect::<String>(),
    );
    let _daemon = sandbox.serve("t.mix");
    let reply = sandbox.run_quietly("list t.kinds --json").json();
    let keys = reply["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["key"].as_str().unwrap());
    assert!(keys.eq((0..2001).map(|n| format!("k{n:04}"))));
    assert_eq!(
        (&reply["nseq"], &reply["next_cursor"]),
        (&json!(2001), &json!(null))
    );
}

#[test]
fn streams_replay_then_follow_until_the_daemon_goes() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    sandbox
        .run_quietly(&format!("set {ANN} username=ann password_hash=x"))
        .succeeds();
    let commands = [
        "watch maild.accounts --since 0",
        "watch maild.accounts --since 0 --json",
        "audit maild.accounts --since 0",
        "audit maild.accounts --since 0 --json",
        "audit 'maild.*'",
    ];
    let mut streams = commands.map(|command| sandbox.start(command));
    streams
        .iter_mut()
        .for_each(|stream| stream.wait_for_output("\n"));
    sandbox
        .run_quietly(&format!("set {ANN} quota_mb=9 --cause 'ticket 7'"))
        .succeeds();
    sandbox.edit("state/accounts.mix", "quota_mb: 9", "quota_mb: 10");
    sandbox
        .run_quietly(&format!("delete {ANN} --cause last"))
        .succeeds();
    streams
        .iter_mut()
        .for_each(|stream| stream.wait_for_output("last"));
    daemon.stop();
    for (command, stream) in commands.iter().zip(streams) {
        sandbox.record(command, stream.finish()).exits(3);
    }
    sandbox.snapshot("streams");
}

#[test]
fn an_argument_that_would_be_misread_is_refused() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    for command in [
        format!("set {ANN} username=ann quota_mb=5--3"),
        format!("set {ANN} username=null quota_mb=1.000"),
        format!("validate {ANN} username=ann 'aliases=[None]'"),
    ] {
        sandbox.run(&command).exits(1);
    }
    let refusal = sandbox.run_quietly(&format!("validate {ANN} quota_mb=1.000 --json"));
    let violation = &refusal.exits(1).json()["validation_errors"][0];
    assert_eq!(violation["field_path"][0], "quota_mb");
    sandbox.run_quietly(&format!("get {ANN}")).exits(1);
    sandbox
        .run(&format!("set {ANN} username=a--b quota_mb=1_000"))
        .succeeds();
    sandbox.snapshot("misread_arguments");
}

#[test]
fn get_and_list_fill_in_defaults_on_request() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    let json = |arguments: &str| sandbox.run_quietly(arguments).succeeds().json();
    json("set maild.accounts ann@example.org username=ann --json");
    let sparse = json("get maild.accounts ann@example.org --json");
    assert!(sparse["fields"].get("quota_mb").is_none());
    let dense = json("get maild.accounts ann@example.org --defaults --json");
    assert_eq!(dense["fields"]["quota_mb"], 500);
    let listed = json("list maild.accounts --defaults --json");
    assert_eq!(listed["records"][0]["fields"], dense["fields"]);
}
