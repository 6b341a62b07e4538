use mixprops_bus::MAX_MESSAGE_BYTES;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message as Frame;

use crate::support::Daemon;

/// Each request must be refused for its reason, on a connection that goes on, with nothing written.
#[track_caller]
fn assert_invalid(cases: &[(&str, &str, &str)]) {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    for (request, body, reason) in cases {
        let refusal = wire
            .call(request, body)
            .refused("validation_error")
            .to_string();
        assert!(refusal.contains(reason), "{reason}: {refusal}");
        assert!(
            refusal.len() < 1000 && !refusal.contains("hunter2"),
            "{refusal}"
        );
    }
    assert_eq!(wire.ask("list ns=accounts").ok()["nseq"], 0);
}

const SET: &str = "set ns=accounts key=a";

#[test]
fn a_malformed_message_is_refused_under_its_id_if_it_has_one() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let many_headers: String = (0..100).map(|n| format!("h{n}: x\n")).collect();
    let cases = [
        ("", None),
        ("{\"command\": \"INFO\"}", None),
        ("---\ncommand: INFO\n---\n", None),
        (
            &format!("---\ncommand: INFO\nid: {}\n---\n", "7".repeat(5000)),
            None,
        ),
        ("---\nid: 7\n---\n", Some("7")),
        ("---\ncommand: INFO\nid: 7\n", Some("7")),
        ("---\nno colon\ncommand: INFO\nid: 7\n---\n", Some("7")),
        (
            &format!("---\ncommand: INFO\nid: 7\n{many_headers}---\n"),
            Some("7"),
        ),
    ];
    for (text, id) in cases {
        wire.send_text(text);
        let reply = wire.receive();
        assert_eq!(reply.headers.get("id").map(String::as_str), id, "{text}");
        reply.refused("validation_error");
    }
    wire.socket.send(Frame::binary(&b"---\n"[..])).unwrap();
    wire.receive().refused("validation_error");
    wire.ask("INFO").ok();
}

#[test]
fn a_repeated_header_or_member_is_refused() {
    assert_invalid(&[
        ("get ns=accounts key=a key=b", "", "repeated"),
        (r#"get ns=accounts key=a args={"key":"b"}"#, "", "repeated"),
        (
            r#"get ns=accounts args={"key":"a","key":"b"}"#,
            "",
            "repeated",
        ),
        (SET, r#"{"quota": 1, "quota": 2}"#, "repeated"),
        (
            SET,
            r#"{"token": {"hunter2": 1, "hunter2": 2}}"#,
            "repeated",
        ),
        (
            "list ns=accounts",
            r#"{"filter": {}, "filter": {}}"#,
            "repeated",
        ),
    ]);
}

#[test]
fn a_header_of_the_wrong_form_is_refused() {
    assert_invalid(&[
        ("set ns=accounts key=a if_version=-1", "{}", "if_version"),
        ("set ns=accounts key=a if_version=", "{}", "if_version"),
        ("set ns=accounts key=a merge=no", "{}", "merge"),
        ("set ns=accounts key=a field_path=quota", "1", "field_path"),
        ("set key=a", "{}", "namespace"),
        (
            r#"delete ns=accounts key=a field_path=["nick"]"#,
            "",
            "field_path",
        ),
        ("list ns=accounts limit=0", "", "limit"),
        ("list ns=accounts limit=1001", "", "limit"),
        ("list ns=accounts cursor=?", "", "cursor"),
        ("describe ns=accounts view=all", "", "view"),
        ("watch ns=accounts since_nseq=1.5", "", "since_nseq"),
        ("get ns=accounts args=[]", "", "args"),
        ("topic.subscribe", "", "name"),
    ]);
}

#[test]
fn bad_json_is_refused_without_being_quoted() {
    assert_invalid(&[
        (SET, r#"{"token": "hunter2"#, "JSON"),
        (SET, r#"{"token": hunter2}"#, "JSON"),
        (SET, r#"{"quota": 1e999}"#, "JSON"),
        (SET, r#"{"nick": "\ud800"}"#, "JSON"),
        (SET, "{} {}", "JSON"),
        (SET, r#""hunter2""#, "object"),
        (SET, "", "body"),
        (SET, r#"{"token": ["hunter2"]}"#, "expected a string"),
        ("list ns=accounts", r#"{"filter": "hunter2"}"#, "filter"),
        ("list ns=accounts", r#"{"filtre": {}}"#, "filtre"),
        ("get ns=accounts key=a", r#"{"fields": "nick"}"#, "fields"),
    ]);
}

#[test]
fn what_is_past_a_limit_is_refused_by_naming_it() {
    let regex = json!({"filter": {"nick": {"regex": "((a{99}){99}){99}"}}}).to_string();
    assert_invalid(&[
        (SET, &"[".repeat(1_000_000), "nest"),
        (
            &format!("get ns=accounts key=a field_path={}", "[".repeat(9000)),
            "",
            "field_path",
        ),
        (
            &format!("set ns=accounts key={}", "k".repeat(1025)),
            "{}",
            "1024",
        ),
        (
            &format!("set ns=accounts key={}", "k".repeat(1 << 20)),
            "{}",
            "limit",
        ),
        (
            SET,
            &json!({"nick": "n".repeat(1 << 20)}).to_string(),
            "1048576",
        ),
        (SET, &format!("[{}", "[],".repeat(600_000)), "1048576"),
        ("list ns=accounts", &regex, "limit"),
    ]);
}

#[test]
fn an_oversized_message_is_refused_and_only_its_connection_ends() {
    let daemon = Daemon::start();
    let (mut sender, mut other) = (daemon.connect(), daemon.connect());
    sender.send(SET, &" ".repeat(MAX_MESSAGE_BYTES));
    let refusal = sender.receive().refused("validation_error");
    assert!(refusal["message"].as_str().unwrap().contains("16777216"));
    assert!(sender.is_closed());
    other.ask("INFO").ok();
}

#[test]
fn an_unknown_command_or_namespace_is_not_found() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    for request in [
        "complete ns=accounts",
        "reconcile ns=accounts",
        "list ns=nothing",
        "list ns=../x",
    ] {
        wire.ask(request).refused("not_found");
    }
    wire.send_text("---\ncommand: other.props.list\nid: 1\nnamespace: accounts\n---\n");
    wire.receive().refused("not_found");
}
