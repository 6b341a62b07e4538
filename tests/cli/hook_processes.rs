//! How the processes of hooks live and end, what they are told, and whether they can be found.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Daemon, Process, Sandbox, wait_for};

/// Waits for the file `go`, or for the sandbox to be removed.
const WAIT: &str = "while [ ! -e go ] && [ -e web.mix ]; do sleep 0.02; done";

/// Runs its arguments in a session of their own, as a daemon puts itself.
const ESCAPE: &str = "#include <unistd.h>
int main(int count, char **words) { setsid(); return execvp(words[1], words + 1); }";

/// The service `web.mix`, whose `hook` is the shell `script`.
pub(crate) fn with_hook(settings: &str, hook: &str, script: &str) -> Sandbox {
    let sandbox = with_hooks(settings, &format!(r#"{hook}: ["/bin/sh", "hook.sh"]"#));
    sandbox.write("hook.sh", script);
    sandbox
}

fn with_hooks(settings: &str, hooks: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let fields = r#"name: { type: "string" }, token: { type: "option<string>", secret: true }"#;
    let sites = format!("{settings} key: \"name\", fields: {{ {fields} }},\nhooks: {{ {hooks} }}");
    let service = format!("service: \"web\"\nnamespaces: {{ sites: {{ {sites} }} }}\n");
    sandbox.write("web.mix", service);
    sandbox
}

/// The id that a script writes to this file.
pub(crate) fn process_in(sandbox: &Sandbox, file: &str) -> i32 {
    wait_for(file, || {
        let text = fs::read_to_string(sandbox.path(file)).ok()?;
        text.strip_suffix('\n')?.parse().ok()
    })
}

fn is_running(process: i32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|it| !it.contains(") Z "))
}

fn wait_for_file(sandbox: &Sandbox, name: &str) {
    wait_for(name, || sandbox.path(name).exists().then_some(()));
}

#[test]
fn a_hook_and_its_children_die_with_the_daemon() {
    // The hook is given its input once it is tied to the daemon.
    let script = format!(
        "read -r input; trap '' HUP IO TERM; ({WAIT}) & echo $! > child; echo $$ > hook; {WAIT}"
    );
    let sandbox = with_hook("", "after_set", &script);
    let daemon = sandbox.serve("web.mix");
    let _set = sandbox.start("set web.sites a");
    let processes = ["hook", "child"].map(|file| process_in(&sandbox, file));
    assert_eq!(processes.map(is_running), [true; 2]);
    daemon.kill();
    wait_for("both to die", || {
        (processes.map(is_running) == [false; 2]).then_some(())
    });
}

#[test]
fn a_child_that_left_the_group_is_gone_before_the_rerun_unless_its_hook_succeeded() {
    let script = format!(
        "if [ ! -e worker ]; then ./escape sh -c 'echo $$ > worker; {WAIT}' &
         elif [ ! -e stray ]; then ./escape sh -c 'echo $$ > stray; {WAIT}' & wait
         else ls /proc/$(cat stray)/fd > open 2> /dev/null; touch rerun; fi"
    );
    let sandbox = with_hook(r#"lifecycle: "saga","#, "after_set", &script);
    sandbox.compile("escape", ESCAPE);
    let daemon = sandbox.serve("web.mix");
    sandbox.run("set web.sites a").succeeds();
    let worker = process_in(&sandbox, "worker");
    let _set = sandbox.start("set web.sites a token=new");
    let stray = process_in(&sandbox, "stray");
    daemon.kill();
    assert!(is_running(stray));

    let _daemon = sandbox.serve("web.mix");
    wait_for_file(&sandbox, "rerun");
    assert!(sandbox.read("open").lines().count() < 3);
    wait_for("it to die", || (!is_running(stray)).then_some(()));
    assert!(is_running(worker));
}

#[test]
fn what_a_hook_started_outlives_the_daemon_and_can_write_to_standard_error() {
    let chatter = "head -c 3000000 /dev/zero >&2";
    let script = format!("set -e; ({chatter}; touch during; {WAIT}; {chatter}; touch after) &");
    for stop in [Daemon::kill, |daemon: Daemon| drop(daemon.stop())] {
        let sandbox = with_hook("", "after_set", &script);
        let daemon = sandbox.serve("web.mix");
        sandbox.run("set web.sites a").succeeds();
        wait_for_file(&sandbox, "during");
        stop(daemon);
        sandbox.write("go", "");
        wait_for_file(&sandbox, "after");
    }
}

#[test]
#[ignore = "needs root"]
fn the_timeout_holds_for_a_hook_that_changes_its_user_and_no_run_overlaps_it() {
    let source = r#"#define _GNU_SOURCE
        #include <unistd.h>
        int main(void) { uid_t it = geteuid(); return setresuid(it, it, it) || sleep(100); }"#;
    let hooks = r#"before_set: ["/bin/sh", "-c", "echo $$ >> state/runs; exec ./other"]"#;
    let sandbox = with_hooks("", &format!("{hooks}, timeout_s: 1"));
    sandbox.compile("other", source);
    fs::create_dir(sandbox.path("state")).unwrap();
    fs::copy(env!("CARGO_BIN_EXE_mixprops"), sandbox.path("mixprops")).unwrap();
    for (name, user, mode) in [
        ("", 0, 0o755),
        ("state", 61001, 0o750),
        ("other", 61002, 0o4750),
    ] {
        chown(sandbox.path(name), Some(user), Some(61001)).unwrap();
        fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
    }
    // The build's own folder may be closed to that user.
    let wrapper =
        r#"setpriv --reuid 61001 --regid 61001 --clear-groups sh -c 'exec ./mixprops "$@"'"#;
    let daemon = Process::start(sandbox.command_under(wrapper, "serve web.mix"));
    wait_for("the socket", || {
        daemon.stderr().contains("listening").then_some(())
    });

    let runs = [(); 2].map(|()| sandbox.run("set web.sites a").exits(1).stderr);
    let hook = process_in(&sandbox, "state/runs");
    kill_process(Pid::from_raw(hook).unwrap(), Signal::KILL).unwrap();
    let timed_out = format!("timed out after 1 s, and its process {hook} cannot be killed");
    assert!(runs[0].contains(&timed_out), "{runs:?}");
    assert!(runs[1].contains("an earlier run has not ended"), "{runs:?}");
    sandbox.save("other", "#!/bin/sh\n");
    fs::set_permissions(sandbox.path("other"), Permissions::from_mode(0o755)).unwrap();
    sandbox.run("set web.sites a").succeeds();
}

#[test]
fn a_hook_can_ask_its_own_daemon_with_no_flags() {
    let binary = env!("CARGO_BIN_EXE_mixprops");
    let script = format!("cat > input; (cd /; '{binary}' get web.sites a --json) > got; env > env");
    let sandbox = with_hook("", "after_set", &script);
    let _daemon = sandbox.serve("web.mix --socket other.sock");
    let set = sandbox.run("set web.sites a --socket other.sock --cause 'a $new site'");
    assert_eq!(set.succeeds().stderr, "");

    let json = |file| serde_json::from_str::<Value>(&sandbox.read(file)).unwrap();
    assert_eq!(json("got")["key"], "a");
    let (input, environment) = (json("input"), sandbox.read("env"));
    let actor = format!("operator:uid-{}", rustix::process::getuid().as_raw());
    for (name, value) in [
        ("actor", json!(actor)),
        ("cause", json!("a $new site")),
        ("socket", json!(sandbox.path("other.sock"))),
        ("state_dir", json!(sandbox.path("state"))),
    ] {
        assert_eq!(input[name], value);
        let line = format!(
            "MIXPROPS_{}={}",
            name.to_uppercase(),
            value.as_str().unwrap()
        );
        assert!(environment.lines().any(|it| it == line), "{environment}");
    }
    assert!(!environment.contains("NOTIFY_SOCKET"), "{environment}");
}

#[test]
fn after_reconcile_runs_again_after_a_kill_and_not_after_a_stop() {
    let sandbox = with_hook(
        "",
        "after_reconcile",
        &format!("echo $$ > hook; {WAIT}; echo >> ended"),
    );
    sandbox.write("state/sites.mix", "a: {}\nb: {}\n");
    let daemon = sandbox.serve("web.mix");
    let hook = process_in(&sandbox, "hook");
    daemon.kill();
    wait_for("it to die", || (!is_running(hook)).then_some(()));
    sandbox.write("go", "");
    for _ in 0..2 {
        sandbox.serve("web.mix").stop();
        assert_eq!(sandbox.read("ended").lines().count(), 2);
    }
}

#[test]
fn a_hooks_output_has_the_secrets_of_other_records_masked() {
    let script = "grep -q '\"b\"' || exit 0; grep -h token state/sites.mix >&2; exit 1";
    let sandbox = with_hook("", "after_set", script);
    let daemon = sandbox.serve("web.mix");
    sandbox
        .run(r#"set web.sites a 'token=hunter"2'"#)
        .succeeds();
    let warning = sandbox.run("set web.sites b").succeeds().stderr;
    for text in [warning, daemon.stop().stderr] {
        assert!(text.contains("***") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn a_program_that_cannot_be_run_fails_the_check_and_is_warned_of_at_the_start() {
    let hooks = r#"
        check: ["./absent"],
        after_set: ["./plain"],
        before_delete: ["plain"],
        after_delete: ["true --quiet"],
        after_reconcile: ["./etc"],"#;
    let sandbox = with_hooks("", hooks);
    sandbox.write("etc/plain", "#!/bin/sh\n");
    sandbox.write("etc/etc/file", "");
    sandbox.write("etc/web.mix", sandbox.read("web.mix"));
    sandbox.run("check --service etc/web.mix").exits(1);
    sandbox.snapshot("unrunnable_hooks");
    let log = sandbox.serve("etc/web.mix").stop().stderr;
    assert_eq!(log.matches("namespaces.sites.hooks.").count(), 5, "{log}");

    fs::set_permissions(sandbox.path("etc/plain"), Permissions::from_mode(0o700)).unwrap();
    let sound = with_hooks("", r#"before_set: ["./plain"], after_set: ["true"]"#);
    sandbox.write("etc/web.mix", sound.read("web.mix"));
    sandbox.run("check --service etc/web.mix").succeeds();
}
