//! Command hooks and sagas, as a daemon in any language would use them.

use mixprops_bus::{Client, Request};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Daemon, Process, Sandbox, wait_for};

/// Each hook notes its call, then runs the script of its name if the test wrote one.
const HOOK: &str = r#"
printf '["%s", %s]\n' "$1" "$(cat)" >> calls
if [ -e "$1.sh" ]; then . "./$1.sh"; fi
"#;

/// The service lies in a folder of its own, which is where hooks run.
fn sandbox(settings: &str, timeout_s: u32) -> Sandbox {
    let names = [
        "before_set",
        "after_set",
        "before_delete",
        "after_delete",
        "after_reconcile",
    ];
    let hooks = names
        .map(|name| format!(r#"{name}: ["/bin/sh", "hook.sh", "{name}"]"#))
        .join(", ");
    let fields = r#"name: { type: "string" }, port: { type: "u64" }, token: { type: "option<string>", secret: true }"#;
    let namespace = format!(
        r#"{settings} key: "name", fields: {{ {fields} }}, hooks: {{ {hooks}, timeout_s: {timeout_s} }}"#
    );
    let sandbox = Sandbox::new();
    sandbox.write(
        "etc/web.mix",
        format!("service: \"web\"\nnamespaces: {{ sites: {{ {namespace} }} }}\n"),
    );
    sandbox.write("etc/hook.sh", HOOK);
    sandbox.write("etc/calls", "");
    sandbox
}

fn saga() -> Sandbox {
    sandbox(r#"lifecycle: "saga","#, 60)
}

/// A hook that waits, once it has made the file `etc/waiting`, until the test takes that away.
const WAIT: &str = "touch waiting; while [ -e waiting ]; do sleep 0.02; done";

fn wait_for_hook(sandbox: &Sandbox) {
    wait_for("the hook to wait", || {
        sandbox.path("etc/waiting").exists().then_some(())
    });
}

/// A daemon, and a set that waits in its `after_set`.
fn saga_in_its_hook() -> (Sandbox, Daemon, Process) {
    let sandbox = saga();
    sandbox.write("etc/after_set.sh", WAIT);
    let daemon = sandbox.serve("etc/web.mix");
    let set = sandbox.start("set web.sites a port=80");
    wait_for_hook(&sandbox);
    (sandbox, daemon, set)
}

fn remove(sandbox: &Sandbox, name: &str) {
    std::fs::remove_file(sandbox.path(name)).unwrap();
}

fn lifecycle(sandbox: &Sandbox) -> Value {
    sandbox
        .run_quietly("get web.sites a --json")
        .succeeds()
        .json()["fields"]["_lifecycle"]["state"]
        .take()
}

#[test]
fn hooks_run_in_order_with_the_old_and_the_new_record() {
    let sandbox = sandbox("", 60);
    let _daemon = sandbox.serve("etc/web.mix");
    sandbox.run("set web.sites a port=80 token=t").succeeds();
    sandbox.run("validate web.sites a port=81").succeeds();
    sandbox.edit("state/sites.mix", "80", "82");
    wait_for("after_reconcile", || {
        sandbox
            .read("etc/calls")
            .contains("after_reconcile")
            .then_some(())
    });
    sandbox.run("delete web.sites a").succeeds();
    sandbox.show("etc/calls");
    sandbox.snapshot("hooks");
}

#[test]
fn a_hook_that_fails_refuses_before_the_commit_and_warns_after_it() {
    let sandbox = sandbox("", 60);
    let daemon = sandbox.serve("etc/web.mix");
    let fail = "printf 'port taken; token was hunter2 \\033[2J\\n' >&2; exit 1";
    for (hook, command, status) in [
        ("before_set", "set web.sites a port=80 token=hunter2", 1),
        ("after_set", "set web.sites a port=80 token=hunter2", 0),
        ("before_delete", "delete web.sites a", 1),
        ("after_delete", "delete web.sites a", 0),
    ] {
        sandbox.write(&format!("etc/{hook}.sh"), fail);
        let run = sandbox.run(command).exits(status);
        assert!(
            run.stderr.contains("port taken") && !run.stderr.contains("hunter2"),
            "{run}"
        );
        sandbox.run("list web.sites").succeeds();
        remove(&sandbox, &format!("etc/{hook}.sh"));
    }
    sandbox.snapshot("failing_hooks");
    let log = daemon.stop().stderr;
    assert!(!log.contains("hunter2") && !log.contains('\x1b'), "{log:?}");
}

#[test]
fn a_hook_that_hangs_is_stopped_at_its_timeout() {
    let sandbox = sandbox("", 1);
    sandbox.write("etc/before_set.sh", WAIT);
    let _daemon = sandbox.serve("etc/web.mix");
    sandbox.run("set web.sites a port=80").exits(1);
    sandbox.snapshot("hook_timeout");
}

#[test]
fn a_saga_ends_active_or_failed_and_a_failed_one_exits_1() {
    let sandbox = saga();
    let _daemon = sandbox.serve("etc/web.mix");
    sandbox.run("set web.sites a port=80").succeeds();
    sandbox.write("etc/after_set.sh", "echo 'no certificate' >&2; exit 1");
    sandbox.run("set web.sites b port=443").exits(1);
    sandbox.run("set web.sites b --json").exits(1);
    sandbox.run("list web.sites").succeeds();
    sandbox.run("get web.sites b").succeeds();
    let mut watch = sandbox.start("watch web.sites --since 0");
    watch.wait_for_output("caught up");
    sandbox.note(watch.stdout());
    sandbox.snapshot("sagas");
}

#[test]
fn a_saga_cut_short_is_replayed_while_the_daemon_already_serves() {
    let (sandbox, daemon, set) = saga_in_its_hook();
    daemon.kill();
    sandbox
        .record("set web.sites a port=80", set.finish())
        .exits(1);
    sandbox.snapshot("write_cut_short");
    remove(&sandbox, "etc/waiting");

    let _daemon = sandbox.serve("etc/web.mix");
    wait_for_hook(&sandbox);
    assert_eq!(lifecycle(&sandbox), json!("provisioning"));
    remove(&sandbox, "etc/waiting");
    wait_for("the saga to end", || {
        (lifecycle(&sandbox) == json!("active")).then_some(())
    });
}

#[test]
fn sigterm_lets_a_write_that_has_begun_finish() {
    let (sandbox, mut daemon, set) = saga_in_its_hook();
    daemon.process.signal(Signal::TERM);
    daemon.wait_for_notification("STOPPING=1");
    remove(&sandbox, "etc/waiting");
    assert!(set.finish().succeeds().stdout.contains("active"));
    daemon.process.finish().succeeds();
}

#[test]
fn a_second_signal_does_not_wait_for_a_hook() {
    let (_sandbox, mut daemon, _set) = saga_in_its_hook();
    daemon.process.signal(Signal::INT);
    daemon.wait_for_notification("STOPPING=1");
    daemon.process.signal(Signal::INT);
    daemon.process.finish().exits(1);
}

#[test]
fn sigterm_lets_the_hooks_of_a_hand_edit_run() {
    let sandbox = sandbox("", 60);
    sandbox.write("etc/after_reconcile.sh", WAIT);
    sandbox.write(
        "state/sites.mix",
        "a: { port: 1 }\nb: { port: 2 }\nc: { port: 3 }\n",
    );
    let mut daemon = sandbox.serve("etc/web.mix");
    wait_for_hook(&sandbox);
    daemon.process.signal(Signal::TERM);
    daemon.wait_for_notification("STOPPING=1");
    remove(&sandbox, "etc/after_reconcile.sh");
    remove(&sandbox, "etc/waiting");
    daemon.process.finish().succeeds();
    assert_eq!(sandbox.read("etc/calls").lines().count(), 3);
}

#[tokio::test]
async fn signals_are_still_heard_after_a_quit() {
    let (sandbox, mut daemon, _set) = saga_in_its_hook();
    let client = Client::connect(sandbox.path("state/props.sock"))
        .await
        .unwrap();
    client.request::<Value>(Request::new("QUIT")).await.unwrap();
    daemon.process.signal(Signal::INT);
    daemon.wait_for_notification("STOPPING=1");
    daemon.process.signal(Signal::INT);
    daemon.process.finish().exits(1);
}

#[test]
fn no_hook_runs_without_the_socket_and_the_log_says_what_is_left() {
    let sandbox = saga();
    sandbox.write("state/sites.mix", "a: { port: 1 }\n");
    let failed = sandbox
        .run("serve etc/web.mix --socket etc/calls/props.sock")
        .exits(1);
    assert!(
        failed
            .stderr
            .contains("before after_reconcile had run for 1"),
        "{failed}"
    );
    assert_eq!(sandbox.read("etc/calls"), "");
}
