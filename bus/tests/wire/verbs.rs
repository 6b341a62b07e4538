use serde_json::{Value, json};

use crate::support::Daemon;

fn keys(page: &Value) -> Vec<&str> {
    let records = page["records"].as_array().unwrap();
    records
        .iter()
        .map(|record| record["key"].as_str().unwrap())
        .collect()
}

#[test]
fn a_reply_names_its_request_and_its_sender() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.send_text(
        "---\ncommand: maild.props.list\nid: a-7\nnamespace: accounts\nto: maild\n---\n",
    );
    let expected = [
        ("type", "response"),
        ("command", "maild.props.list"),
        ("id", "a-7"),
        ("from", "maild"),
        ("rc", "0"),
    ];
    assert_eq!(
        wire.receive().headers,
        expected.map(|(n, v)| (n.into(), v.into())).into()
    );
}

#[test]
fn set_get_and_delete_reply_in_the_specified_shapes() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    assert_eq!(
        wire.call(
            "set ns=accounts key=ann",
            r#"{"quota": 18446744073709551615}"#
        )
        .ok(),
        json!({"namespace": "accounts", "key": "ann", "version": 1, "nseq": 1, "created": true, "changed": true})
    );
    assert_eq!(
        wire.ask("get ns=accounts key=ann").ok(),
        json!({"namespace": "accounts", "key": "ann", "version": 1, "nseq": 1, "fields": {"id": "ann", "quota": u64::MAX}})
    );
    assert_eq!(
        wire.ask("delete ns=accounts key=ann").ok(),
        json!({"namespace": "accounts", "key": "ann", "deleted": true, "tombstone_version": 2, "nseq": 2})
    );
    wire.ask("get ns=accounts key=ann").refused("not_found");
    wire.ask("delete ns=accounts key=ann").refused("not_found");
}

#[test]
fn a_set_merges_unless_told_to_replace_and_null_unsets() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let mut after = |headers: &str, body| {
        wire.call(&format!("set ns=accounts key=a{headers}"), body)
            .ok();
        wire.ask("get ns=accounts key=a").ok()["fields"].take()
    };
    after("", r#"{"nick": "n", "quota": 1}"#);
    assert_eq!(
        after("", r#"{"nick": null, "tags": []}"#),
        json!({"id": "a", "quota": 1, "tags": []})
    );
    assert_eq!(
        after(" merge=false", r#"{"nick": "m"}"#),
        json!({"id": "a", "nick": "m"})
    );
}

#[test]
fn if_version_is_checked_against_records_and_tombstones() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a if_version=0", "{}").ok();
    let clash = wire
        .call("set ns=accounts key=a if_version=0", "{}")
        .refused("version_mismatch");
    assert_eq!(
        (&clash["expected_version"], &clash["current_version"]),
        (&json!(0), &json!(1))
    );
    wire.ask("delete ns=accounts key=a if_version=9")
        .refused("version_mismatch");
    wire.ask("delete ns=accounts key=a if_version=1").ok();
    wire.call("set ns=accounts key=a if_version=0", "{}")
        .refused("version_mismatch");
    assert_eq!(
        wire.call("set ns=accounts key=a if_version=2", "{}").ok()["version"],
        3
    );
}

#[test]
fn field_path_addresses_one_value() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a", r#"{"tags": ["x", "y"]}"#)
        .ok();
    wire.call(r#"set ns=accounts key=a field_path=["tags",1]"#, r#""z""#)
        .ok();
    assert_eq!(
        wire.ask(r#"get ns=accounts key=a field_path=["tags"]"#)
            .ok(),
        json!({"namespace": "accounts", "key": "a", "version": 2, "nseq": 2, "value": ["x", "z"]})
    );
    wire.ask(r#"get ns=accounts key=a field_path=["tags",2]"#)
        .refused("not_found");
}

#[test]
fn a_singleton_takes_no_key_or_an_empty_one() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    assert_eq!(
        wire.call("set ns=settings", r#"{"level": "debug"}"#).ok()["key"],
        "current"
    );
    assert_eq!(
        wire.ask("get ns=settings key=").ok()["fields"]["level"],
        "debug"
    );
    wire.ask("get ns=settings key=other")
        .refused("validation_error");
    wire.ask("get ns=accounts").refused("validation_error");
}

#[test]
fn a_key_that_a_header_cannot_carry_travels_in_args() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call(r#"set ns=accounts args={"key":"\u0020a\n---\n"}"#, "{}")
        .ok();
    assert_eq!(keys(&wire.ask("list ns=accounts").ok()), [" a\n---\n"]);
}

#[test]
fn a_listing_pages_in_key_order_under_the_first_pages_nseq() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    for key in ["c", "a", "b"] {
        wire.call(&format!("set ns=accounts key={key}"), "{}").ok();
    }
    let first = wire.ask("list ns=accounts limit=2").ok();
    wire.ask("delete ns=accounts key=a").ok();
    let cursor = first["next_cursor"].as_str().unwrap();
    let second = wire
        .ask(&format!("list ns=accounts limit=2 cursor={cursor}"))
        .ok();
    assert_eq!((keys(&first), keys(&second)), (vec!["a", "b"], vec!["c"]));
    assert_eq!(
        (&second["nseq"], &second["next_cursor"]),
        (&json!(3), &Value::Null)
    );
}

#[test]
fn a_page_of_large_records_ends_early() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let body = json!({"text": "x".repeat(1_000_000)}).to_string();
    for key in 0..10 {
        wire.call(&format!("set ns=notes key={key}"), &body).ok();
    }
    let page = wire.ask("list ns=notes").ok();
    assert!(keys(&page).len() < 10 && page["next_cursor"].is_string());
}

#[test]
fn a_listing_filters_and_projects() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a", r#"{"quota": 1, "nick": "x"}"#)
        .ok();
    wire.call("set ns=accounts key=b", r#"{"quota": 9, "nick": "y"}"#)
        .ok();
    let query = r#"{"filter": {"quota": {"gt": 1}}, "fields": ["id", "nick"]}"#;
    assert_eq!(
        wire.call("list ns=accounts", query).ok()["records"],
        json!([{"key": "b", "version": 1, "fields": {"id": "b", "nick": "y"}}])
    );
    wire.call("list ns=accounts", r#"{"filter": {"quota": "1"}}"#)
        .refused("validation_error");
}

#[test]
fn a_secret_is_absent_unless_named() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a", r#"{"token": "hunter2"}"#)
        .ok();
    for read in ["get ns=accounts key=a", "list ns=accounts"] {
        assert!(!wire.ask(read).ok().to_string().contains("hunter2"));
        assert!(
            wire.call(read, r#"{"fields": ["token"]}"#)
                .ok()
                .to_string()
                .contains("hunter2")
        );
    }
}

#[test]
fn validate_lists_what_a_set_would_be_refused_for_and_writes_nothing() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let faulty = r#"{"quota": 0, "tags": [1]}"#;
    let dry_run = wire.call("validate ns=accounts key=a", faulty).ok();
    let refusal = wire
        .call("set ns=accounts key=a", faulty)
        .refused("validation_error");
    assert_eq!(dry_run["validation_errors"], refusal["validation_errors"]);
    assert_eq!(
        dry_run["validation_errors"][1]["field_path"],
        json!(["tags", 0])
    );
    assert_eq!(
        wire.call("validate ns=gated key=a", "{}").ok(),
        json!({"namespace": "gated", "key": "a", "validation_errors": []})
    );
    assert!(!daemon.path("started").exists());
    assert_eq!(wire.ask("list ns=gated").ok()["nseq"], 0);
}

#[test]
fn a_unique_clash_is_a_conflict() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a", r#"{"nick": "n"}"#).ok();
    wire.call("set ns=accounts key=b", r#"{"nick": "n"}"#)
        .refused("conflict");
}

#[test]
fn describe_gives_the_public_view_unless_asked() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    assert!(
        !wire
            .ask("describe ns=accounts")
            .ok()
            .to_string()
            .contains("token")
    );
    assert_eq!(
        wire.ask("describe ns=accounts view=full").ok()["fields"][4]["name"],
        "token"
    );
}

#[test]
fn a_saga_replies_with_both_steps_and_a_failed_one_is_no_error() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    assert_eq!(
        wire.call("set ns=sagas key=a", "{}").ok(),
        json!({"namespace": "sagas", "key": "a", "set_version": 1, "set_nseq": 1,
               "complete_version": 2, "complete_nseq": 2, "lifecycle": "active", "created": true, "changed": true})
    );
    let failed = wire.call("set ns=sagas key=doomed", "{}").ok();
    assert_eq!(failed["lifecycle"], "failed");
    assert!(failed["reason"].as_str().unwrap().contains("no room"));
    wire.ask("delete ns=sagas key=a").refused("hook_error");
}

#[test]
fn a_broken_namespace_is_unavailable_for_writes_and_reads_on() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    std::fs::write(daemon.path("state/settings.mix"), "level: $x").unwrap();
    wire.call("set ns=settings", r#"{"level": "debug"}"#)
        .refused("unavailable");
    assert_eq!(wire.ask("get ns=settings").ok()["state"], "broken");
}

#[test]
fn a_verb_above_the_namespaces_level_is_refused() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.ask("list ns=frozen").ok();
    for verb in ["set", "validate", "delete", "watch", "audit.watch"] {
        let body = if ["set", "validate"].contains(&verb) {
            "{}"
        } else {
            ""
        };
        let refusal = wire
            .call(&format!("{verb} ns=frozen"), body)
            .refused("auth_denied");
        assert!(
            refusal["message"].as_str().unwrap().contains("L1"),
            "{refusal}"
        );
    }
}

#[test]
fn help_and_info_describe_the_service() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    assert!(
        wire.ask("HELP")
            .ok()
            .to_string()
            .contains("maild.props.audit.watch")
    );
    let info = wire.ask("INFO").ok();
    assert_eq!(
        (&info["name"], &info["props_level"]),
        (&json!("maild"), &json!("L5"))
    );
}

#[test]
fn the_manuals_exchange_is_what_the_daemon_says() {
    let manual = std::fs::read_to_string("../docs/wire.md").unwrap();
    let examples: Vec<_> = manual
        .split("```")
        .filter_map(|block| block.strip_prefix("abp\n"))
        .collect();
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.send_text(examples[0]);
    assert_eq!(
        wire.socket.read().unwrap().to_text().unwrap(),
        examples[1].trim_end()
    );
}

#[test]
fn read_at_refuses_a_write_only_if_its_key_may_have_been_deleted_since() {
    let daemon = Daemon::from_file(
        r#"service: "maild"
        namespaces: { seats: { key: "id", storage: "memory", delete_mode: "hard",
            replay_window: { events: 4 }, fields: { id: { type: "string" } } } }"#,
    );
    let mut wire = daemon.connect();
    for verb in ["set key=a", "set key=b", "delete key=a", "set key=a"] {
        wire.call(&format!("{verb} ns=seats"), "{}").ok();
    }
    let mut set = |headers| wire.call(&format!("set ns=seats {headers}"), "{}");
    let refusal = set("key=a if_version=1 read_at=2").refused("version_mismatch");
    assert_eq!(refusal["current_version"], 1);
    set("key=b if_version=1 read_at=2").ok();
    set("key=a if_version=1 read_at=4").ok();
    set("key=c").ok();
    // The events since have left the window.
    set("key=b if_version=2 read_at=2").refused("version_mismatch");
    set("key=b read_at=soon").refused("validation_error");
}

#[test]
fn merge_may_be_patch_or_replace() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set namespace=accounts key=a", r#"{"nick": "n"}"#)
        .ok();
    for (merge, keeps_nick) in [("patch", true), ("replace", false)] {
        wire.call(
            &format!("set namespace=accounts key=a merge={merge}"),
            r#"{"quota": 2}"#,
        )
        .ok();
        let record = wire.ask("get namespace=accounts key=a").ok();
        assert_eq!(record["fields"]["nick"] == "n", keeps_nick);
    }
}

#[test]
fn a_response_is_never_run_or_answered() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.send("set namespace=accounts key=a type=response", "{}");
    assert_eq!(
        wire.call("set namespace=accounts key=a", "{}").ok()["version"],
        1
    );
}

#[test]
fn a_sagas_completion_keeps_the_cause_of_its_set() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set namespace=sagas key=a cause=signup", "{}")
        .ok();
    let replay = wire.ask("watch namespace=sagas since_nseq=1").ok();
    assert_eq!(replay["events"][0]["kind"], "completed");
    assert_eq!(replay["events"][0]["cause"], "signup");
}
