//! Hooks that are programs, from a service file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use mixprops::ErrorCode::HookError;
use mixprops::{Peer, Value};
use serde_json::Value as Json;

use crate::support::*;

fn with_hooks(hooks: &str) -> Daemon {
    let folder = Folder::new();
    let fields = r#"id: { type: "string" }, note: { type: "option<string>" },
        password: { type: "option<string>", secret: true }"#;
    let namespace =
        format!(r#"accounts: {{ key: "id", fields: {{ {fields} }}, hooks: {{ {hooks} }} }}"#);
    folder
        .try_open(folder.declare(&namespace).unwrap())
        .unwrap()
}

fn shell(script: &str) -> Value {
    value!(["sh", "-c", script])
}

fn before_set(script: &str) -> Daemon {
    with_hooks(&format!("before_set: {}", shell(script)))
}

fn reason(daemon: &Daemon, body: Value) -> String {
    let message = refused(daemon.set("ann", body), HookError).to_string();
    message
        .strip_prefix("before_set failed: ")
        .unwrap()
        .to_owned()
}

/// More than a pipe holds.
fn large() -> Value {
    value!({"note": "x".repeat(300_000)})
}

/// A line of a script that waits for the file `go`, or for the test's folder to be removed.
const WAIT: &str = "while [ ! -e go ] && [ -e maild.service ]; do sleep 0.01; done";

#[test]
fn each_command_gets_its_change_as_json_and_runs_in_the_service_files_folder() {
    let stages = [
        "before_set",
        "after_set",
        "before_delete",
        "after_delete",
        "after_reconcile",
    ];
    let hooks = stages.map(|stage| format!("{stage}: {}", shell(&format!("cat > {stage}.json"))));
    let daemon = with_hooks(&hooks.join(", "));
    daemon
        .set("a\"n\nn", value!({"password": "hunter2"}))
        .unwrap();
    daemon.delete("a\"n\nn").unwrap();
    daemon.folder.write("state/accounts.mix", "bob: {}\n");
    daemon.service.settle();
    let ann = serde_json::json!({"id": "a\"n\nn", "password": "hunter2"});
    let inputs = stages.map(|stage| {
        let mut input: Json =
            serde_json::from_str(&daemon.folder.read(&format!("{stage}.json"))).unwrap();
        for told_to_all in ["actor", "cause", "socket", "state_dir"] {
            input.as_object_mut().unwrap().remove(told_to_all).unwrap();
        }
        input
    });
    assert_wire!(inputs, [
        {"namespace": "accounts", "key": "a\"n\nn", "old": null, "new": ann},
        {"namespace": "accounts", "key": "a\"n\nn", "old": null, "new": ann},
        {"namespace": "accounts", "key": "a\"n\nn", "old": ann, "new": null},
        {"namespace": "accounts", "key": "a\"n\nn", "old": ann, "new": null},
        {"namespace": "accounts", "key": "bob", "old": null, "new": {"id": "bob"}},
    ]);
}

#[test]
fn a_relative_program_is_found_beside_the_service_file_and_its_arguments_meet_no_shell() {
    let daemon = with_hooks(&format!(
        "before_set: {}",
        value!(["./shell", "-c", "echo \"$0\" >&2; exit 1", "$HOME; * x"])
    ));
    std::os::unix::fs::symlink("/bin/sh", daemon.folder.join("shell")).unwrap();
    assert_eq!(reason(&daemon, value!({})), "$HOME; * x");
}

#[test]
fn standard_error_is_the_reason_only_of_a_command_that_fails() {
    for (script, expected) in [
        ("echo out; echo 'no room' >&2; exit 1", "no room"),
        (
            r"printf 'caf\351\n\033[2Jx\n' >&2; exit 1",
            "caf\u{fffd}  [2Jx",
        ),
        ("exit 3", "sh ended with exit status: 3"),
        ("kill -9 $$", "sh ended with signal: 9 (SIGKILL)"),
    ] {
        assert_eq!(reason(&before_set(script), value!({})), expected);
    }
    let daemon = with_hooks(&format!("after_set: {}", shell("echo grumble >&2")));
    assert_eq!(daemon.set("ann", value!({})).unwrap().warnings, [""; 0]);
}

#[test]
fn a_command_that_echoes_its_input_gives_no_secret_away() {
    let reason = reason(
        &before_set("cat >&2; exit 1"),
        value!({"password": "hunter2\n\"é"}),
    );
    assert!(reason.contains(r#""password":"***""#), "{reason}");
}

#[test]
fn a_program_that_cannot_be_started_is_named() {
    let daemon = with_hooks(r#"before_set: ["./provision"]"#);
    assert!(reason(&daemon, value!({})).starts_with("cannot run ./provision: No such file"));
    daemon.folder.write("provision", "#!/bin/sh\n");
    fs::set_permissions(
        daemon.folder.join("provision"),
        PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    assert!(reason(&daemon, value!({})).starts_with("cannot run ./provision: Permission denied"));
}

#[test]
fn a_command_need_not_read_its_input() {
    before_set("exit 0").set("ann", large()).unwrap();
    assert_eq!(
        reason(&before_set("exec 0<&-; echo no >&2; exit 1"), large()),
        "no"
    );
}

#[test]
fn a_command_may_fill_its_output_before_it_reads_a_large_input() {
    let daemon = before_set("yes | head -c 300000; yes | head -c 6000000 >&2; cat > input.json");
    daemon.set("ann", large()).unwrap();
    let input: Json = serde_json::from_str(&daemon.folder.read("input.json")).unwrap();
    assert_eq!(input["new"]["note"], wire(&large())["note"]);
}

#[test]
fn a_command_that_times_out_is_killed_with_its_children() {
    let script = format!("(exec 3> alive; {WAIT}) & {WAIT}");
    let daemon = with_hooks(&format!("timeout_s: 1, before_set: {}", shell(&script)));
    let alive = daemon.folder.join("alive");
    nix::unistd::mkfifo(&alive, nix::sys::stat::Mode::S_IRWXU).unwrap();
    // The read ends when the child's end of the pipe closes.
    let child_lives = thread::spawn(move || fs::read(alive).unwrap());
    assert_eq!(reason(&daemon, large()), "sh timed out after 1 s");
    wait_until(|| child_lives.is_finished());
    assert_eq!(daemon.history(), [""; 0]);
}

#[test]
fn a_child_that_a_command_leaves_behind_is_neither_waited_for_nor_killed() {
    let daemon = before_set(&format!("exec 3<&0; ({WAIT}; touch survived) <&3 &"));
    daemon.set("ann", large()).unwrap();
    daemon.folder.write("go", "");
    wait_until(|| daemon.folder.join("survived").exists());
}

/// The peer that the `nth` command, from 0, would be on the socket.
fn command_as_peer(daemon: &Daemon, nth: usize) -> mixprops::Namespace {
    let pid = || {
        fs::read_to_string(daemon.folder.join("pids"))
            .ok()?
            .lines()
            .nth(nth)?
            .parse()
            .ok()
    };
    wait_until(|| pid().is_some());
    daemon.as_peer(Peer::new(0, 0, pid()))
}

#[test]
fn a_command_cannot_write_a_key_whose_hook_is_waiting_for_it() {
    let daemon = with_hooks(&format!(
        "after_set: {}",
        shell(&format!("echo $$ >> pids; {WAIT}"))
    ));
    thread::scope(|scope| {
        let first = scope.spawn(|| daemon.set("ann", value!({})).unwrap());
        let for_ann = command_as_peer(&daemon, 0);
        refused(for_ann.set("ann", value!({})), HookError);
        scope.spawn(move || for_ann.set("bob", value!({})).unwrap());
        let for_bob = command_as_peer(&daemon, 1);
        refused(for_bob.delete("ann"), HookError);
        daemon.folder.write("go", "");
        assert_eq!(first.join().unwrap().warnings, [""; 0]);
    });
}
