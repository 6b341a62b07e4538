use mixprops::ConformanceLevel::{L0, L1, L2, L3, L4, L5};
use mixprops::Service;
use serde_json::json;

use crate::support::Daemon;

#[test]
fn a_path_reads_a_leaf_or_a_subtree_with_secrets_masked() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=settings", r#"{"password": "hunter2"}"#)
        .ok();
    assert_eq!(wire.ask("get path=lifecycle.props_level").ok(), "L5");
    let settings = json!({"level": "info", "password": "***"});
    assert_eq!(wire.ask("get path=settings").ok(), settings);
    assert_eq!(wire.ask("get").ok()["settings"], settings);
    assert!(
        wire.ask("list")
            .ok()
            .as_array()
            .unwrap()
            .contains(&json!("settings.level"))
    );
    assert_eq!(
        wire.ask("describe path=settings.password").ok()["sensitive"],
        true
    );
    wire.ask("get path=accounts").refused("not_found");
}

#[test]
fn a_request_cannot_have_both_a_path_and_a_namespace() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    for verb in [
        "get",
        "list",
        "describe",
        "watch",
        "set",
        "delete",
        "validate",
        "audit.watch",
    ] {
        wire.ask(&format!("{verb} path=settings ns=settings"))
            .refused("validation_error");
    }
}

#[test]
fn a_flat_path_cannot_be_written() {
    let daemon = Daemon::start();
    let refusal = daemon
        .connect()
        .call("set path=settings.level", r#""debug""#)
        .refused("validation_error");
    assert!(
        refusal["message"]
            .as_str()
            .unwrap()
            .contains("flat_path_mutation_deferred")
    );
}

#[test]
fn a_path_watch_and_the_changed_topic_carry_leaf_changes_without_caught_up() {
    let daemon = Daemon::start();
    let mut watchers = [
        "watch path=settings",
        "topic.subscribe name=maild.props.changed",
    ]
    .map(|request| {
        let mut wire = daemon.connect();
        assert!(wire.ask(request).ok().get("caught_up").is_none());
        wire
    });
    let mut writer = daemon.connect();
    writer.call("set ns=accounts key=a", "{}").ok();
    writer
        .call("set ns=settings cause=why", r#"{"level": "debug"}"#)
        .ok();
    for wire in &mut watchers {
        let mut event = wire.receive();
        assert_eq!(event.headers["command"], "maild.props.changed");
        assert!(event.body.as_object_mut().unwrap().remove("ts").is_some());
        assert_eq!(
            event.body,
            json!({"path": "settings.level", "old": "info", "new": "debug", "cause": "why"})
        );
    }
}

#[test]
fn the_world_topic_is_retained_and_follows_changes() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.ask("topic.subscribe name=world.maild").ok();
    let retained = wire.receive();
    assert_eq!(retained.headers["command"], "world.maild");
    assert_eq!(retained.body["settings"]["level"], "info");
    daemon
        .connect()
        .call("set ns=settings", r#"{"level": "debug"}"#)
        .ok();
    assert_eq!(wire.receive().body["settings"]["level"], "debug");
}

#[test]
fn the_reserved_topics_are_refused_even_to_the_owner() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.ask("topic.subscribe name=maild.props.audit")
        .refused("auth_denied");
    wire.ask("topic.subscribe name=maild.props.records.changed")
        .refused("auth_denied");
    wire.ask("topic.subscribe name=world.other")
        .refused("not_found");
}

#[test]
fn each_command_is_served_from_its_level_up() {
    let requests = [
        ("HELP", L0),
        ("INFO", L0),
        ("get path=lifecycle", L1),
        ("watch", L2),
        ("topic.subscribe name=maild.props.changed", L2),
        ("topic.subscribe name=world.maild", L3),
        ("audit.watch ns=*", L5),
    ];
    for level in [L0, L1, L2, L3, L4, L5] {
        let daemon =
            Daemon::with(|folder| Service::builder("maild", folder).conformance_level(level));
        for (request, needs) in requests {
            let reply = daemon.connect().ask(request);
            if level >= needs {
                reply.ok()
            } else {
                reply.refused("auth_denied")
            };
        }
    }
}

#[test]
fn a_path_may_come_in_the_body() {
    let daemon = Daemon::start();
    let (mut wire, body) = (daemon.connect(), r#"{"path": "settings.level"}"#);
    assert_eq!(wire.call("get", body).ok(), "info");
    assert_eq!(wire.call("describe", body).ok()["path"], "settings.level");
    wire.call("watch", r#"{"path": "no.such"}"#)
        .refused("not_found");
    wire.call("get", r#"{"path": 1}"#)
        .refused("validation_error");
    assert!(wire.call("get path=settings", body).ok().is_object());
}
