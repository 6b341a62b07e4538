//! `transact` and `apply` as messages, whole and in parts.

use mixprops::{ApplyOptions, AuthPolicy, Field, FieldType, Map, NamespaceSpec, Service, Storage};
use mixprops_bus::{Client, MAX_MESSAGE_BYTES};
use serde_json::json;

use crate::support::Daemon;

#[test]
fn transact_takes_every_kind_of_op() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=ann", r#"{"nick": "a", "quota": 5}"#)
        .ok();
    let ops = json!({"ops": [
        {"op": "check", "key": "ann", "if_version": 1},
        {"op": "set", "key": "ann", "fields": {"quota": 6}, "merge": false},
        {"op": "set", "key": "bob", "fields": {"nick": "a"}, "if_absent": true},
        {"op": "rename", "key": "bob", "to": "rob"},
        {"op": "delete", "key": "ann", "if_version": 2},
    ]});
    assert_eq!(
        wire.call("transact ns=accounts dry_run=true", &ops.to_string())
            .ok()["nseq"],
        1
    );
    let reply = wire
        .call("transact ns=accounts cause=why", &ops.to_string())
        .ok();
    assert_eq!(
        (&reply["nseq"], &reply["results"][3]["key"]),
        (&json!(6), &json!("rob"))
    );
    let replay = wire.ask("watch ns=accounts since_nseq=1").ok();
    let events = replay["events"].as_array().unwrap();
    assert!(
        events.len() == 5
            && events
                .iter()
                .all(|it| it["transaction"] == 6 && it["cause"] == "why")
    );

    let stale = wire
        .call("transact ns=accounts", &ops.to_string())
        .refused("version_mismatch");
    assert_eq!(
        (&stale["op"], &stale["current_version"]),
        (&json!(0), &json!(3))
    );
    wire.call("transact ns=frozen", r#"{"ops": []}"#)
        .refused("auth_denied");
}

#[test]
fn each_malformed_op_is_named() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let ops = json!({"ops": [
        {"op": "set", "key": "fine", "fields": {}},
        {"op": "set", "key": "a", "fields": {}, "if_verison": 1},
        {"op": "put", "key": "a"},
        {"op": "delete", "key": "a", "fields": {}},
        {"op": "set", "key": 1, "fields": {}},
        {"op": "check", "key": "a", "if_version": -1},
        {"op": "set", "key": "a"},
        [],
    ]});
    let refusal = wire
        .call("transact ns=accounts", &ops.to_string())
        .refused("validation_error");
    let faults = refusal["validation_errors"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(faults.iter().map(|it| it["op"].as_u64().unwrap())),
        [1, 2, 3, 4, 5, 6, 7]
    );
    assert_eq!(
        faults[0]["message"],
        r#"a set cannot have "if_verison" (did you mean `if_version`?)"#
    );
    for body in [
        "",
        "[]",
        "{}",
        r#"{"ops": {}}"#,
        r#"{"ops": [], "dry_run": true}"#,
    ] {
        wire.call("transact ns=accounts", body)
            .refused("validation_error");
    }
    wire.ask("get ns=accounts key=fine").refused("not_found");
}

#[test]
fn a_body_may_come_in_parts_among_other_requests() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let id = wire.send("apply ns=accounts more=true", r#"{"ann": {"qu"#);
    wire.ask("get ns=accounts key=ann").refused("not_found");
    wire.call("apply ns=accounts more=true", "{")
        .refused("validation_error");
    wire.send_text(&format!("---\nid: {id}\nmore: true\n---\nota\": "));
    wire.send_text(&format!("---\nid: {id}\n---\n7}}}}"));
    assert_eq!(wire.receive().ok()["created"], 1);
    assert_eq!(
        wire.ask("get ns=accounts key=ann").ok()["fields"]["quota"],
        7
    );
    wire.call("set ns=accounts key=ann more=true", "{")
        .refused("validation_error");
}

fn notes(auth: AuthPolicy) -> Daemon {
    let fields = ["id", "text"].map(|name| Field::new(name, FieldType::String));
    let spec = NamespaceSpec::collection("notes", "id", fields)
        .storage(Storage::Memory)
        .auth(auth);
    Daemon::with(|folder| Service::builder("maild", folder).register(spec))
}

#[test]
fn parts_are_kept_only_for_a_writer_and_up_to_a_limit() {
    let daemon = notes(AuthPolicy::new(|_, _| false));
    daemon
        .connect()
        .call("apply ns=notes more=true", "{")
        .refused("auth_denied");

    let daemon = notes(AuthPolicy::default());
    let (mut wire, part) = (daemon.connect(), " ".repeat(15 << 20));
    let id = wire.send("apply ns=notes more=true", &part);
    (0..8).for_each(|_| wire.send_text(&format!("---\nid: {id}\nmore: true\n---\n{part}")));
    assert!(
        wire.receive().refused("validation_error")["message"]
            .as_str()
            .unwrap()
            .contains("128 MiB")
    );
    wire.call("apply ns=notes", "{}").ok();
}

#[tokio::test]
async fn the_client_splits_what_is_too_large_for_one_message() {
    let daemon = notes(AuthPolicy::default());
    let notes = Client::connect(daemon.socket())
        .await
        .unwrap()
        .namespace("maild", "notes");
    let record = Map::from([("text", "€".repeat(MAX_MESSAGE_BYTES / 60))]);
    let entries = Map::from_iter((0..21).map(|n| (n.to_string(), record.clone())));
    assert_eq!(
        notes
            .apply(entries, &ApplyOptions::default())
            .await
            .unwrap()
            .created,
        21
    );
    assert_eq!(
        notes.get("20").await.unwrap().fields.unwrap().get("text"),
        record.get("text")
    );
}
