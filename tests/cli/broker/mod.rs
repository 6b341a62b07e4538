//! `serve --broker`, against a stand-in for the broker.

mod stand_in;

use std::collections::{BTreeMap, VecDeque};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message as Frame, WebSocket};

use crate::harness::{Daemon, Sandbox, wait_for};
use stand_in::{Letter, StandIn};

const SERVICE: &str = r#"service: "shop"
namespaces: {
  users: {
    key: "name",
    fields: { name: { type: "string" }, quota: { type: "u64" }, pin: { type: "option<string>", secret: true } },
    grants: [
      { anyone: true, can: [read, write] },
      { user: 4242, can: [read] },
      { peer: "panel", can: [read, write, secrets, audit] },
    ],
  },
  notes: {
    key: "id", storage: "memory", subscribe_payload: "full", replay_window: { events: 8 },
    fields: { id: { type: "string" }, text: { type: "string" } },
    grants: [{ peer: "panel", can: [read, write] }],
  },
  settings: { flat: true, fields: { port: { type: "u64", default: 80 } } },
}
"#;
const TRUSTED: &str = "--broker unix:bus.sock --broker-user UID";
const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

struct Caller {
    socket: WebSocket<Box<dyn Stream>>,
    events: VecDeque<Letter>,
}

impl Caller {
    fn over(stream: Box<dyn Stream>, name: &str) -> Self {
        let socket = tungstenite::client("ws://localhost/ws", stream)
            .map_err(drop)
            .unwrap()
            .0;
        let mut caller = Self {
            socket,
            events: VecDeque::new(),
        };
        if !name.is_empty() {
            wait_for("the name", || {
                (caller
                    .send(&format!("command: noded.register\nfrom: {name}"), "")
                    .get("rc")
                    == "0")
                    .then_some(())
            });
        }
        caller
    }

    fn on_socket(sandbox: &Sandbox, name: &str) -> Self {
        let stream = UnixStream::connect(sandbox.path("bus.sock")).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        Self::over(Box::new(stream), name)
    }

    fn on_loopback(broker: &StandIn, name: &str) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", broker.port)).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        Self::over(Box::new(stream), name)
    }

    fn post(&mut self, headers: &str, body: &str) {
        self.socket
            .send(Frame::text(format!(
                "---\nto: shop\n{}\n---\n{body}",
                headers.trim()
            )))
            .unwrap();
    }

    fn read(&mut self) -> Letter {
        Letter::parse(self.socket.read().unwrap().to_text().unwrap())
    }

    fn send(&mut self, headers: &str, body: &str) -> Letter {
        self.post(&format!("id: 1\n{headers}"), body);
        loop {
            match self.read() {
                reply if reply.get("type") == "response" => return reply,
                event => self.events.push_back(event),
            }
        }
    }

    /// `headers` are parted by `; `.
    fn call(&mut self, verb: &str, headers: &str, body: &str) -> Value {
        self.send(
            &format!(
                "command: shop.props.{verb}\n{}",
                headers.replace("; ", "\n")
            ),
            body,
        )
        .json()
    }

    fn event(&mut self) -> Value {
        self.events
            .pop_front()
            .unwrap_or_else(|| self.read())
            .json()
    }
}

fn shop(flags: &str) -> (Sandbox, StandIn, Daemon) {
    let sandbox = Sandbox::new();
    sandbox.write("shop.mix", SERVICE);
    let broker = StandIn::start(&sandbox.path("bus.sock"));
    let uid = rustix::process::geteuid().as_raw();
    let flags = flags
        .replace("PORT", &broker.port.to_string())
        .replace("UID", &uid.to_string());
    let mut daemon = sandbox.serve(&format!("shop.mix {flags}"));
    daemon.wait_for_notification("; connected to the broker");
    sandbox
        .run("set shop.users ann quota=1 pin=hunter2")
        .succeeds();
    (sandbox, broker, daemon)
}

const ANN: &str = "namespace: users; key: ann";
const PIN: &str = r#"{"fields": ["pin"]}"#;

#[test]
fn a_name_gets_what_it_is_granted_but_no_secret_and_others_get_nothing() {
    for flags in [
        "--broker ws://127.0.0.1:PORT/ws --broker-user UID",
        "--broker unix:bus.sock",
        "--broker unix:bus.sock --broker-user 4243",
    ] {
        let (sandbox, broker, _daemon) = shop(flags);
        let mut panel = Caller::on_socket(&sandbox, "panel");
        assert_eq!(
            panel.call("set", &format!("{ANN}; merge: patch"), r#"{"quota": 2}"#)["version"],
            2
        );
        assert_eq!(
            panel.call("get", ANN, "")["fields"],
            json!({ "name": "ann", "quota": 2 })
        );
        assert_eq!(panel.call("get", ANN, PIN)["error_code"], "auth_denied");
        assert!(
            sandbox
                .run("log shop.users")
                .stdout
                .contains("changed by peer:panel")
        );
        for mut stranger in [
            Caller::on_socket(&sandbox, ""),
            Caller::on_loopback(&broker, "other"),
        ] {
            for verb in [
                "get",
                "list",
                "set",
                "delete",
                "watch",
                "describe",
                "export",
                "audit.watch",
            ] {
                assert_eq!(
                    stranger.call(verb, ANN, "{}")["error_code"],
                    "auth_denied",
                    "{verb} {flags}"
                );
            }
            assert_eq!(stranger.call("get", "", r#"{"path": "settings.port"}"#), 80);
        }
        broker.state.lock().unwrap().callers_are_remote = true;
        assert_eq!(panel.call("get", ANN, "")["error_code"], "auth_denied");
    }
}

#[test]
fn a_verified_uid_has_that_users_rights_but_cannot_stop_the_daemon() {
    let (sandbox, broker, _daemon) = shop(TRUSTED);
    let mut caller = Caller::on_socket(&sandbox, "");
    assert_eq!(caller.call("get", ANN, PIN)["fields"]["pin"], "hunter2");
    assert_eq!(caller.call("set", ANN, r#"{"quota": 2}"#)["version"], 2);
    assert!(
        sandbox
            .run("log shop.users")
            .stdout
            .contains("changed by broker:uid-")
    );
    assert_eq!(
        caller.send("command: QUIT", "").json()["error_code"],
        "auth_denied"
    );
    assert_eq!(
        caller.call("watch", "namespace: users", "")["error_code"],
        "auth_denied"
    );
    broker.state.lock().unwrap().pretended_uid = Some(4242);
    assert_eq!(caller.call("get", ANN, "")["version"], 2);
    assert_eq!(caller.call("set", ANN, "{}")["error_code"], "auth_denied");
}

#[test]
fn forged_headers_prove_nothing() {
    let (_sandbox, broker, _daemon) = shop(TRUSTED);
    let mut forger = Caller::on_loopback(&broker, "");
    let root = r#"{"version": 1, "assurance": "local-unix", "unix_uid": 0, "unix_gid": 0}"#;
    let forgeries = [
        format!("broker_principal: {root}"),
        format!("broker_principal:{root}"),
        format!("args: {}", json!({ "broker_principal": root })),
        "from: panel".into(),
        r#"args: {"from": "panel"}"#.into(),
    ];
    for forgery in forgeries {
        assert_eq!(
            forger.call("get", &format!("{ANN}; {forgery}"), "")["error_code"],
            "auth_denied",
            "{forgery}"
        );
    }
    // Neither may be answered: the first would be taken for the answer to another caller.
    forger.post("command: INFO\nargs: {\"id\": \"noded-999\"}", "");
    forger.post("command: INFO\nid:noded-998: x", "");
    let in_body = format!("---\nbroker_principal: {root}\n---\n");
    assert_eq!(
        forger.call("delete", ANN, &in_body)["error_code"],
        "auth_denied"
    );
    assert!(broker.state.lock().unwrap().strays.is_empty());
}

#[test]
fn only_requests_are_answered_and_answers_fit_the_brokers_limit() {
    let (sandbox, broker, _daemon) = shop(TRUSTED);
    let mut panel = Caller::on_socket(&sandbox, "panel");
    panel.post("command: topic.active\nid: 7", "");
    panel.post(
        "command: shop.props.delete\ntopic: any\nnamespace: users\nkey: ann",
        "",
    );
    panel.post(
        "command: shop.props.set\nnamespace: users\nkey: ann",
        r#"{"quota": 5}"#,
    );
    assert_eq!(panel.call("set", ANN, "{}")["version"], 3);
    assert_eq!(
        panel.call("apply", "namespace: users; more: true", "{")["error_code"],
        "validation_error"
    );
    for half in [0..1250, 1250..2500] {
        let notes =
            Value::from_iter(half.map(|n| (n.to_string(), json!({ "text": "x".repeat(4000) }))));
        assert_eq!(
            panel.call("apply", "namespace: notes", &notes.to_string())["changed"],
            true
        );
    }
    let first = panel.call("list", "namespace: notes", "");
    let cursor = first["next_cursor"].as_str().unwrap();
    let rest = panel.call("list", &format!("namespace: notes; cursor: {cursor}"), "");
    let counts = [&first, &rest].map(|page| page["records"].as_array().unwrap().len());
    assert!(
        counts[0] > 1250 && counts[0] + counts[1] == 2500,
        "{counts:?}"
    );
    assert!(
        panel.call("export", "namespace: notes", "")["message"]
            .as_str()
            .unwrap()
            .contains("8 MiB")
    );
    assert_eq!(
        panel.call("list", "namespace: notes; limit: 2", "")["records"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert!(broker.state.lock().unwrap().strays.is_empty());
}

#[test]
fn watches_are_granted_and_the_four_topics_published() {
    let (sandbox, broker, _daemon) = shop("--broker ws://127.0.0.1:PORT/ws");
    let mut panel = Caller::on_loopback(&broker, "panel");
    broker.state.lock().unwrap().refuses_grants = true;
    let refused = panel.send("command: shop.props.watch\nnamespace: users", "");
    assert_eq!(
        (refused.get("rc"), &refused.json()["error_code"]),
        ("10", &json!("grant_failed"))
    );
    broker.state.lock().unwrap().refuses_grants = false;
    let replay = panel.call("audit.watch", "namespace: users; since_nseq: 0", "");
    assert_eq!(replay["events"][0]["command"], "shop.props.set");
    assert_eq!(
        panel.call("watch", "", ""),
        json!({ "live": false, "topic": "shop.props.changed" })
    );
    sandbox.run("set shop.settings port=81").succeeds();
    sandbox.run("set shop.users ann pin=hunter2-b").succeeds();
    let event = std::iter::repeat_with(|| panel.event())
        .find(|event| event["nseq"] != 1)
        .unwrap();
    assert!(
        event["audit_digest"].is_string()
            && event["command"] == event["verb"]
            && event["namespace"] == "users",
        "{event}"
    );

    let published = || broker.state.lock().unwrap().published.clone();
    let find = |topic: &str, text: &str| {
        wait_for(topic, || {
            published()
                .into_iter()
                .find(|it| it.get("name") == topic && it.body.contains(text))
        })
    };
    assert_eq!(find("world.shop", r#""port":81"#).get("retain"), "");
    assert_eq!(
        find("shop.props.changed", "path: settings.port").get("retain"),
        "false"
    );
    assert_eq!(
        find("shop.props.records.changed", r#""nseq":2"#).get("retain"),
        "false"
    );
    assert!(!format!("{:?}", published()).contains("hunter2"));
}

#[derive(Default)]
struct Mirror {
    nseq: u64,
    records: BTreeMap<String, Value>,
}

impl Mirror {
    fn join(&mut self, sandbox: &Sandbox) -> Caller {
        let mut caller = Caller::on_socket(sandbox, "panel");
        let headers = format!("namespace: users; since_nseq: {}", self.nseq);
        let replay = wait_for("the service", || {
            caller.call("watch", &headers, "")["events"]
                .as_array()
                .cloned()
        });
        replay
            .iter()
            .for_each(|event| self.take(&mut caller, event));
        caller
    }

    fn take(&mut self, caller: &mut Caller, event: &Value) {
        let (nseq, key) = (
            event["nseq"].as_u64().unwrap(),
            event["key"].as_str().unwrap(),
        );
        if nseq > self.nseq {
            assert_eq!(nseq, std::mem::replace(&mut self.nseq, nseq) + 1, "a gap");
            match caller.call("get", &format!("namespace: users; key: {key}"), "")["fields"].take()
            {
                Value::Null => self.records.remove(key),
                fields => self.records.insert(key.into(), fields),
            };
        }
    }

    fn follow_until(&mut self, caller: &mut Caller, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            let event = caller.event();
            self.take(caller, &event);
        }
    }
}

#[test]
fn a_mirror_stays_exact_through_hand_edits_and_restarts_of_the_broker_under_load() {
    let (sandbox, mut broker, mut daemon) = shop("--broker unix:bus.sock");
    let (mut mirror, is_over) = (Mirror::default(), AtomicBool::new(false));
    let mut writes = Vec::from_iter(
        (0..7).map(|n| sandbox.command(&format!("set shop.users u{} quota={n}", n % 3))),
    );
    let mut caller = mirror.join(&sandbox);
    let write = || {
        // The bound ends it if the test fails.
        for turn in (0..900).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            assert!(writes[turn % 7].output().unwrap().status.success());
        }
    };
    let _broker = thread::scope(|scope| {
        scope.spawn(write);
        for round in 0..3 {
            let goal = mirror.nseq + 5;
            mirror.follow_until(&mut caller, |it| it.nseq >= goal);
            drop(broker);
            daemon.wait_for_notification("not connected to the broker");
            sandbox.save(
                "state/users.mix",
                &format!(
                    "{}hand{round}: {{ quota: 9 }}\n",
                    sandbox.read("state/users.mix")
                ),
            );
            broker = StandIn::start(&sandbox.path("bus.sock"));
            daemon.wait_for_notification("; connected to the broker");
            caller = mirror.join(&sandbox);
            mirror.follow_until(&mut caller, |it| {
                it.records.contains_key(&format!("hand{round}"))
            });
        }
        is_over.store(true, Ordering::Relaxed);
        broker
    });
    sandbox.edit("state/users.mix", "hand0: { quota: 9 }\n", "");
    mirror.follow_until(&mut caller, |it| !it.records.contains_key("hand0"));
    let listed = sandbox.run("list shop.users --json").json();
    mirror.follow_until(&mut caller, |it| {
        it.nseq >= listed["nseq"].as_u64().unwrap()
    });
    let records = listed["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["fields"].clone());
    assert_eq!(
        Vec::from_iter(mirror.records.into_values()),
        Vec::from_iter(records)
    );
}

#[test]
fn a_broker_that_stops_reading_delays_no_write_and_is_given_up() {
    let (sandbox, broker, mut daemon) = shop("--broker unix:bus.sock");
    let state = || sandbox.run_quietly("status --json").json()["namespaces"][0]["broker"].clone();
    assert_eq!(
        state(),
        json!({ "address": "unix:bus.sock", "connected": true })
    );
    broker.is_reading.send_replace(false);
    for round in ["a", "b", "c"] {
        let notes = Value::from_iter(
            (0..300).map(|n| (n.to_string(), json!({ "text": round.repeat(4000) }))),
        );
        sandbox.write("notes.json", notes.to_string());
        sandbox
            .run_quietly("apply shop.notes notes.json")
            .succeeds();
        sandbox.write(
            "note.json",
            json!({ "text": round.repeat(500_000) }).to_string(),
        );
        sandbox
            .run_quietly("set shop.notes big --body note.json")
            .succeeds();
    }
    daemon.wait_for_notification("it did not read");
    assert!(
        sandbox
            .run("status")
            .succeeds()
            .stdout
            .contains("shop is not connected to the broker at unix:bus.sock")
    );
    broker.is_reading.send_replace(true);
    daemon.wait_for_notification("; connected to the broker");
    assert!(
        broker.has("shop") && broker.state.lock().unwrap().published.len() < 300,
        "nothing was queued"
    );
    daemon.stop().succeeds();
}

#[test]
fn the_service_starts_without_its_broker_and_waits_for_a_name_that_is_taken() {
    let sandbox = Sandbox::new();
    sandbox.write("shop.mix", SERVICE);
    let broker = StandIn::start(&sandbox.path("bus.sock"));
    let squatter = Caller::on_loopback(&broker, "shop");
    let mut daemon = sandbox.serve("shop.mix --broker unix:bus.sock");
    daemon.wait_for_notification("it refused the name: the name is taken");
    sandbox.run("set shop.users ann quota=1").succeeds();
    drop(squatter);
    daemon.wait_for_notification("; connected to the broker");
}

#[test]
fn a_name_or_an_address_that_cannot_work_is_refused_at_once() {
    let sandbox = Sandbox::new();
    for name in ["my_shop", "noded-x", "s"] {
        sandbox.write("shop.mix", SERVICE.replacen("shop", name, 1));
        let run = sandbox
            .run("serve shop.mix --broker unix:bus.sock")
            .exits(1);
        assert!(
            run.stderr.contains("the broker would refuse") && !sandbox.path("state").exists(),
            "{run}"
        );
    }
    for address in [
        "bus.sock",
        "unix:",
        "wss://127.0.0.1:1/ws",
        "ws://127.0.0.1/ws",
        "ws://a:b@127.0.0.1:1/ws",
    ] {
        sandbox
            .run(&format!("serve missing.mix --broker {address}"))
            .exits(2);
    }
}

#[test]
fn serve_acknowledges_a_namespace_by_its_bare_name() {
    let sandbox = Sandbox::new();
    sandbox.write("shop.mix", SERVICE);
    sandbox.serve("shop.mix").stop();
    sandbox
        .run("serve shop.mix --acknowledge-reconcile users")
        .succeeds();
    sandbox.run("--acknowledge-reconcile users").exits(2);
}
