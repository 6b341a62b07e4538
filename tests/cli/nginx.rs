//! `examples/nginx` with a real nginx, on a loopback port and with a prefix of its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::{Daemon, Run, Sandbox, wait_for};

const FILE: &str = "state/hosts.mix";

struct Web {
    sandbox: Sandbox,
    address: SocketAddr,
}

impl Web {
    fn start() -> (Self, Daemon) {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let (sandbox, example) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
        let example = example.join("examples/nginx");
        let service = fs::read_to_string(example.join("web.service.mix")).unwrap();
        sandbox.write(
            "web.service.mix",
            service.replace("127.0.0.1:8080", &address.to_string()),
        );
        fs::copy(example.join("nginx-hook.py"), sandbox.path("nginx-hook.py")).unwrap();
        let web = Self { sandbox, address };
        let daemon = web.serve();
        (web, daemon)
    }

    fn serve(&self) -> Daemon {
        let mut command = self.sandbox.command("serve web.service.mix");
        command.envs(std::env::vars().filter(|(name, _)| name == "PATH" || name == "HOME"));
        Daemon::start(command)
    }

    fn run(&self, arguments: &str) -> Run {
        self.sandbox.run_quietly(arguments)
    }

    fn apply_hosts(&self, count: usize) {
        let host = |n| format!("\"h{n}.test\": {{ text: \"site {n}\" }}\n");
        self.sandbox
            .write("hosts.mix", String::from_iter((0..count).map(host)));
        self.run("apply web.hosts hosts.mix --wait").succeeds();
    }

    /// The status and the body that nginx answers with. More header lines may follow the host.
    fn get(&self, host: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(self.address).unwrap(), String::new());
        let request = format!("GET / HTTP/1.0\r\nHost: {host}\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (
            head.split(' ').nth(1).unwrap().parse().unwrap(),
            body.to_owned(),
        )
    }

    /// As nginx itself has logged them.
    fn reloads(&self) -> usize {
        self.sandbox
            .read("run/error.log")
            .matches("(SIGHUP) received")
            .count()
    }

    fn stop_nginx(&self) {
        let file = self.sandbox.path("run/nginx.pid");
        let pid = fs::read_to_string(&file)
            .ok()
            .and_then(|it| it.trim().parse().ok());
        if pid
            .and_then(Pid::from_raw)
            .is_some_and(|it| kill_process(it, Signal::TERM).is_ok())
        {
            wait_for("nginx to end", || (!file.exists()).then_some(()));
        }
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.stop_nginx();
    }
}

#[test]
#[ignore = "needs nginx and Python"]
fn three_hundred_hosts_at_once_cause_one_reload() {
    let (web, _daemon) = Web::start();
    web.run("status --wait").succeeds();
    assert_eq!((web.get("h0.test").0, web.reloads()), (404, 0));
    web.apply_hosts(300);
    for n in 0..300 {
        assert_eq!(web.get(&format!("h{n}.test")), (200, format!("site {n}")));
    }
    web.apply_hosts(300);
    web.run("set web.hosts h7.test 'text=site 7' --wait")
        .succeeds();
    assert_eq!(web.reloads(), 1);
    web.run("status --check").succeeds();
}

#[test]
#[ignore = "needs nginx and Python"]
fn what_nginx_rejects_is_refused_and_the_good_hosts_go_on_serving() {
    let (web, daemon) = Web::start();
    web.apply_hosts(3);
    let (good, reloads) = (web.sandbox.read(FILE), web.reloads());
    let reason = r#"h1.test: "client_max_body_size" directive invalid value"#;
    let refused = web.run("set web.hosts h1.test max_body=lots").exits(1);
    assert!(refused.stderr.contains(reason), "{refused}");
    assert_eq!(web.sandbox.read(FILE), good);

    web.sandbox
        .edit(FILE, r#"text: "site 1""#, r#"max_body: "lots""#);
    let is_explained = || web.run("status").stdout.contains(reason).then_some(());
    wait_for("the reason", is_explained);
    web.run("status --check").exits(1);
    assert_eq!(
        (web.get("h1.test"), web.reloads()),
        ((200, "site 1".into()), reloads)
    );

    // As after a reboot, with the mistake still in the file.
    daemon.stop();
    web.stop_nginx();
    let _daemon = web.serve();
    wait_for("the last good hosts", || {
        let status = web.run("status --json").json();
        (status["namespaces"][0]["applied"] == json!({"nseq": 3})).then_some(())
    });
    assert_eq!(
        (web.get("h1.test").1, is_explained()),
        ("site 1".into(), Some(()))
    );

    web.sandbox.edit(FILE, "lots", "10m");
    web.run("status --wait").succeeds();
    assert_eq!(web.get("h1.test").1, "It works\n");
}

#[test]
#[ignore = "needs nginx and Python"]
fn text_stays_text() {
    let (web, _daemon) = Web::start();
    let text = "\"; } } server { return 500; } # $host ${uri} \\n \\\" '\r\n\té\\";
    let token = r#"a$b") { return 200 "\"#;
    web.sandbox
        .write("body", json!({"text": text, "token": token}).to_string());
    web.run("set web.hosts a.test --body body --wait")
        .succeeds();
    assert_eq!(web.get("a.test").0, 401);
    let authorized = format!("a.test\r\nAuthorization: Bearer {token}");
    assert_eq!(web.get(&authorized), (200, text.to_owned()));
    web.run("set web.hosts b.test 'max_body=1m; autoindex on'")
        .exits(1);
}

#[test]
#[ignore = "needs nginx and Python"]
fn after_a_kill_among_writers_nginx_serves_exactly_the_records() {
    const WRITERS: usize = 4;
    let (web, mut daemon) = Web::start();
    let names = Vec::from_iter((0..WRITERS * 2).map(|n| format!("h{n}.test")));
    let nseq = || {
        web.run("status --json").json()["namespaces"][0]["nseq"]
            .as_u64()
            .unwrap()
    };
    for round in 0..3 {
        let goal = nseq() + 8 + round;
        // Each writer sets its two hosts and deletes one of them, until the daemon is gone.
        let steps = |own: &[String]| {
            let step = |n: usize| match (n % 3, &own[n / 3 % 2]) {
                (2, name) => format!("delete web.hosts {name}"),
                (at, _) => format!("set web.hosts {} text={round}-{n}", own[at]),
            };
            Vec::from_iter((0..100).map(|n| web.sandbox.command(&step(n))))
        };
        thread::scope(|scope| {
            for mut steps in names.chunks(2).map(steps) {
                scope.spawn(move || {
                    steps
                        .iter_mut()
                        .all(|it| it.output().unwrap().status.success())
                });
            }
            wait_for("some writes", || (nseq() >= goal).then_some(()));
            daemon.kill();
        });
        daemon = web.serve();
        web.run("status --wait").succeeds();

        let listed = web.run("list web.hosts --json").json();
        let records = listed["records"].as_array().unwrap().iter();
        let records = records.map(|it| (it["key"].as_str().unwrap(), it["fields"]["text"].clone()));
        let served = names.iter().map(|name| (name.as_str(), web.get(name)));
        let served = served.filter(|(_, (status, _))| *status != 404);
        let served = BTreeMap::from_iter(served.map(|(name, (_, body))| (name, json!(body))));
        assert!(!served.is_empty());
        assert_eq!(served, records.collect());
    }
}
