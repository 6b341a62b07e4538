use std::thread;

use serde_json::{Value, json};

use crate::support::Daemon;

fn nseqs(reply: &Value) -> Vec<u64> {
    let events = reply["events"].as_array().unwrap();
    events
        .iter()
        .map(|event| event["nseq"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_watch_replays_then_is_caught_up_then_goes_live_in_the_same_shape() {
    let daemon = Daemon::start();
    let (mut writer, mut watcher) = (daemon.connect(), daemon.connect());
    writer.call("set ns=accounts key=a", "{}").ok();
    writer.call("set ns=accounts key=b", "{}").ok();
    let reply = watcher.ask("watch ns=accounts since_nseq=1").ok();
    assert_eq!(nseqs(&reply), [2]);
    assert_eq!(
        (&reply["live"], &reply["observed_nseq"]),
        (&json!(true), &json!(2))
    );
    assert_eq!(
        reply["caught_up"],
        json!({"event_type": "caught_up", "namespace": "accounts", "nseq": 2})
    );

    writer
        .call(
            "set ns=accounts key=a cause=why",
            r#"{"quota": 1, "token": "hunter2"}"#,
        )
        .ok();
    let mut live = watcher.receive();
    for (name, value) in [
        ("type", "event"),
        ("command", "maild.props.records.changed"),
        ("reply-to", "1"),
    ] {
        assert_eq!(live.headers[name], value);
    }
    assert_eq!(
        writer.ask("watch ns=accounts since_nseq=2").ok()["events"][0],
        live.body
    );
    assert!(live.body.as_object_mut().unwrap().remove("ts").is_some());
    let actor = format!("operator:uid-{}", rustix::process::geteuid().as_raw());
    assert_eq!(
        live.body,
        json!({"namespace": "accounts", "key": "a", "kind": "updated", "verb": "maild.props.set",
               "nseq": 3, "transaction": 3, "version": 2, "audit_epoch": 0, "actor": actor, "cause": "why",
               "fields_changed": ["quota"], "paths_changed": ["quota"], "secret_fields_changed_count": 1})
    );
}

#[test]
fn caught_up_is_the_daemons_high_water_mark() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a", "{}").ok();
    for request in ["watch ns=accounts", "watch ns=accounts since_nseq=99"] {
        let reply = wire.ask(request).ok();
        assert_eq!(
            (nseqs(&reply), &reply["caught_up"]["nseq"]),
            (vec![], &json!(1))
        );
    }
}

#[test]
fn list_then_watch_has_no_gap_under_concurrent_writes() {
    let daemon = Daemon::start();
    thread::scope(|scope| {
        for key in 0..4 {
            let mut wire = daemon.connect();
            scope.spawn(move || {
                (0..100)
                    .for_each(|_| drop(wire.call(&format!("set ns=accounts key={key}"), "{}").ok()))
            });
        }
        let mut wire = daemon.connect();
        let listed = wire.ask("list ns=accounts").ok()["nseq"].as_u64().unwrap();
        let mut seen = nseqs(
            &wire
                .ask(&format!("watch ns=accounts since_nseq={listed}"))
                .ok(),
        );
        while *seen.last().unwrap_or(&listed) < 400 {
            seen.push(wire.receive().body["nseq"].as_u64().unwrap());
        }
        assert_eq!(seen, Vec::from_iter(listed + 1..=400));
    });
}

#[test]
fn a_start_outside_the_window_is_refused_by_both_watch_verbs() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    (0..10).for_each(|_| drop(wire.call("set ns=notes key=a", "{}").ok()));
    for verb in ["watch", "audit.watch"] {
        let refusal = wire
            .ask(&format!("{verb} ns=notes since_nseq=1"))
            .refused("replay_window_exceeded");
        assert_eq!(
            (&refusal["since_nseq"], &refusal["oldest_nseq"]),
            (&json!(1), &json!(3))
        );
        assert_eq!(
            nseqs(&wire.ask(&format!("{verb} ns=notes since_nseq=2")).ok()).len(),
            8
        );
    }
}

#[test]
fn a_watcher_that_never_reads_slows_no_writer_and_is_told_what_it_missed() {
    let daemon = Daemon::start();
    let (mut writer, mut stalled) = (daemon.connect(), daemon.connect());
    stalled.ask("watch ns=notes").ok();
    let body = json!({"text": "x".repeat(100_000)}).to_string();
    (0..60).for_each(|_| drop(writer.call("set ns=notes key=a", &body).ok()));

    let mut event = stalled.receive();
    for nseq in 1.. {
        if event.headers.contains_key("rc") {
            break;
        }
        assert_eq!(event.body["nseq"], nseq);
        event = stalled.receive();
    }
    assert_eq!(event.headers["reply-to"], "1");
    event.refused("replay_window_exceeded");
    stalled.ask("INFO").ok();
}

#[test]
fn many_watches_share_a_connection_and_each_event_names_its_own() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    assert!(
        wire.ask("audit.watch ns=accounts")
            .ok()
            .get("caught_up")
            .is_none()
    );
    wire.ask("audit.watch ns=*").ok();
    assert_eq!(wire.ask("watch").ok(), json!({"live": true}));
    wire.ask("watch ns=notes").ok();
    daemon.connect().call("set ns=accounts key=a", "{}").ok();

    let mut events = [(); 3].map(|()| wire.receive());
    events.sort_by_key(|event| event.headers["reply-to"].clone());
    let topics = events.each_ref().map(|event| &*event.headers["command"]);
    assert_eq!(
        topics,
        [
            "maild.props.audit",
            "maild.props.audit",
            "maild.props.records.changed"
        ]
    );
    assert_eq!(events[0].body["audit_digest"].as_str().unwrap().len(), 64);
    assert_eq!(events[0].body, events[1].body);
}

#[test]
fn a_replay_needs_one_namespace() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    for request in [
        "audit.watch ns=* since_nseq=0",
        "watch since_nseq=0",
        "watch path=settings since_nseq=0",
    ] {
        wire.ask(request).refused("validation_error");
    }
}

#[test]
fn watches_on_a_connection_are_bounded() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    (0..128).for_each(|_| drop(wire.ask("watch ns=accounts").ok()));
    let refusal = wire.ask("watch ns=accounts").refused("unavailable");
    assert!(refusal["message"].as_str().unwrap().contains("128"));
    daemon.connect().ask("watch ns=accounts").ok();
}

#[test]
fn an_audit_watch_must_name_a_namespace() {
    Daemon::start()
        .connect()
        .ask("audit.watch")
        .refused("validation_error");
}

#[test]
fn events_of_two_namespaces_with_one_nseq_each_keep_their_own_body() {
    let daemon = Daemon::start();
    let mut writer = daemon.connect();
    for namespace in ["accounts", "notes"] {
        let mut watchers = [daemon.connect(), daemon.connect()];
        for watcher in &mut watchers {
            watcher.ask(&format!("watch ns={namespace}")).ok();
        }
        writer.call(&format!("set ns={namespace} key=a"), "{}").ok();
        for body in watchers.map(|mut watcher| watcher.receive().body) {
            assert_eq!(
                (&body["namespace"], &body["nseq"]),
                (&json!(namespace), &json!(1))
            );
        }
    }
}

#[test]
fn a_replay_that_would_not_fit_in_a_message_is_refused() {
    let daemon = Daemon::from_file(
        r#"service: "maild"
        namespaces: { notes: {
          key: "id", storage: "memory", subscribe_payload: "full",
          fields: { id: { type: "string" }, text: { type: "string" } },
        } }"#,
    );
    let notes = daemon.service.namespace("notes").unwrap();
    let large = mixprops::Map::from([("text", "x".repeat(1_000_000))]);
    for _ in 0..17 {
        notes.set("a", large.clone()).unwrap();
    }
    let mut watcher = daemon.connect();
    watcher
        .ask("watch ns=notes since_nseq=0")
        .refused("replay_window_exceeded");
    assert_eq!(
        nseqs(&watcher.ask("watch ns=notes since_nseq=16").ok()),
        [17]
    );
}
