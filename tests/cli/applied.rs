//! `on_change` as a command, `--wait`, and `status --check`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mixprops::{Field, FieldType, Map, Namespace, NamespaceSpec, Service};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Daemon, Sandbox, wait_for};

const SERVICE: &str = r#"
service: "web"
namespaces: { sites: {
  key: "name",
  fields: { name: { type: "string" }, port: { type: "u64", default: 80 } },
  hooks: { on_change: ["/bin/sh", "hook.sh"] },
} }
"#;

const HOOK: &str = r#"
cat > input
while [ -e stuck ]; do touch waiting; sleep 0.02; done
if [ -e failing ]; then echo "port in use" >&2; exit 1; fi
mv input applied
"#;

fn served() -> (Sandbox, Daemon) {
    let sandbox = Sandbox::new();
    sandbox.write("web.mix", SERVICE);
    sandbox.write("hook.sh", HOOK);
    let daemon = sandbox.serve("web.mix");
    sandbox.run_quietly("status --wait").succeeds();
    (sandbox, daemon)
}

fn applied(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("applied")).unwrap()
}

fn remove(sandbox: &Sandbox, name: &str) {
    fs::remove_file(sandbox.path(name)).unwrap();
}

/// What `status --check` holds against the first namespace.
#[track_caller]
fn problems(sandbox: &Sandbox) -> String {
    let checked = sandbox.run_quietly("status --check --json").exits(1);
    checked.json()["namespaces"][0]["problems"].to_string()
}

#[test]
fn writes_and_status_wait_for_the_hook_and_tell_of_its_failure() {
    let (sandbox, _daemon) = served();
    sandbox.run("set --wait web.sites a --cause new").succeeds();
    let record = json!({"key": "a", "fields": {"name": "a", "port": 80}});
    let input = applied(&sandbox);
    assert_eq!(
        (&input["nseq"], &input["records"]),
        (&json!(1), &json!([record]))
    );
    assert_eq!(
        (&input["namespace"], &input["cause"]),
        (&json!("sites"), &json!("new"))
    );
    sandbox.run("status --check").succeeds();

    sandbox.write("stuck", "");
    sandbox.run("set web.sites a port=81 --wait 0.1").exits(1);
    sandbox.run("status").succeeds();
    sandbox.run("status --wait 0.1").exits(1);
    sandbox.run("status --check --wait 0.1").exits(1);
    remove(&sandbox, "stuck");
    sandbox.run_quietly("status --wait").succeeds();

    sandbox.write("failing", "");
    sandbox.run("set web.sites b --wait").exits(1);
    sandbox.run("delete web.sites a --wait --json").exits(1);
    sandbox.run("status --json").succeeds();
    sandbox.run("status --check").exits(1);
    remove(&sandbox, "failing");
    sandbox.run("status --wait").succeeds();
    assert_eq!(applied(&sandbox)["nseq"], 4);
    sandbox.snapshot("applied");
}

#[test]
fn apply_and_rename_wait_for_the_hook() {
    let (sandbox, _daemon) = served();
    sandbox.write("sites.mix", "a: {}\nb: {}\n");
    sandbox
        .run_quietly("apply web.sites --wait sites.mix")
        .succeeds();
    assert_eq!(applied(&sandbox)["nseq"], 2);
    sandbox.write("failing", "");
    for arguments in [
        "rename web.sites a c --wait",
        "apply web.sites sites.mix --wait",
    ] {
        let failed = sandbox.run_quietly(arguments).exits(1);
        assert!(failed.stderr.contains("port in use"), "{failed}");
    }
    sandbox
        .run_quietly("apply web.sites sites.mix --prune --dry-run --wait")
        .succeeds();
}

#[test]
fn edit_waits_for_the_hook() {
    let (sandbox, _daemon) = served();
    let edit = |key: &str| {
        let mut command = sandbox.command("edit web.sites --wait");
        command.env("EDITOR", format!("echo '{key}: {{}}' >>"));
        sandbox.record("edit web.sites --wait", command.output().unwrap().into())
    };
    edit("a").succeeds();
    assert_eq!(applied(&sandbox)["nseq"], 1);
    sandbox.write("failing", "");
    edit("b").exits(1);
    sandbox.snapshot("applied_edit");
}

#[test]
fn the_last_state_is_applied_after_a_crash_and_before_a_stop() {
    let (sandbox, daemon) = served();
    sandbox.write("stuck", "");
    sandbox.run_quietly("set web.sites a").succeeds();
    wait_for("the hook", || {
        sandbox.path("waiting").exists().then_some(())
    });
    sandbox.run_quietly("set web.sites b").succeeds();
    daemon.process.signal(Signal::TERM);
    remove(&sandbox, "stuck");
    daemon.process.finish().succeeds();
    assert_eq!(applied(&sandbox)["nseq"], 2);

    sandbox.write("failing", "");
    let daemon = sandbox.serve("web.mix");
    sandbox.run_quietly("status --wait 0.1").exits(1);
    sandbox.run_quietly("set web.sites c --wait").exits(1);
    daemon.kill();
    remove(&sandbox, "failing");
    let _daemon = sandbox.serve("web.mix");
    sandbox.run_quietly("status --wait").succeeds();
    assert_eq!(applied(&sandbox)["nseq"], 3);
}

#[test]
fn the_check_fails_for_a_daemon_that_is_stopped_or_killed() {
    let (sandbox, daemon) = served();
    daemon.process.signal(Signal::STOP);
    assert!(problems(&sandbox).contains("props.sock within 5 s"));
    remove(&sandbox, "state/props.sock");
    assert!(problems(&sandbox).contains("no answer within 5 s"));
    daemon.process.signal(Signal::CONT);
    sandbox.run_quietly("status --check").succeeds();
    daemon.kill();
    sandbox.run_quietly("status").succeeds();
    assert!(problems(&sandbox).contains("not running"));
}

#[test]
fn the_check_passes_for_a_busy_daemon_with_no_socket() {
    let sandbox = Sandbox::new();
    let fields = [Field::new("count", FieldType::U64).default(0)];
    // Each run makes another change, so the hook is always behind.
    let counter = Arc::new(OnceLock::<Namespace>::new());
    let in_hook = counter.clone();
    let spec = NamespaceSpec::singleton("counter", fields).on_change(move |_, nseq| {
        std::thread::sleep(Duration::from_millis(20));
        in_hook.wait().set("", Map::from([("count", nseq)]))?;
        Ok(())
    });
    let service = Service::builder("web", sandbox.path("state"));
    let service = service.register(spec).open().unwrap();
    counter.set(service.namespace("counter").unwrap()).unwrap();
    sandbox.run_quietly("status --check").succeeds();
    sandbox.run_quietly("status --wait").succeeds();
    sandbox
        .run_quietly("status --check --socket state/none.sock")
        .exits(1);
    service.close();
    assert!(problems(&sandbox).contains("not running"));
}

#[test]
fn the_check_fails_from_a_failed_write_until_one_succeeds() {
    let (sandbox, _daemon) = served();
    let set_mode = |mode| {
        fs::set_permissions(
            sandbox.path("state/sites.mix"),
            PermissionsExt::from_mode(mode),
        )
        .unwrap();
    };
    set_mode(0o400);
    sandbox.run_quietly("set web.sites a").exits(1);
    set_mode(0o600);
    assert!(problems(&sandbox).contains("last write failed"));
    sandbox.run_quietly("set web.sites a").succeeds();
    sandbox.run_quietly("set web.sites a port=none").exits(1);
    sandbox.run_quietly("status --check").succeeds();

    // A report that is lost is written again.
    remove(&sandbox, "state/sites.sidecar/report.mix");
    sandbox.run_quietly("status --check").succeeds();
}
