//! The `check` and `on_change` hooks where they meet the rest of a running daemon.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::hook_processes::with_hook;

#[test]
fn a_check_that_needs_the_daemon_gets_another_run_once_that_listens() {
    let sandbox = with_hook("", "check", "[ -S state/props.sock ]");
    sandbox.write("state/sites.mix", "blog: {}\n");
    let _daemon = sandbox.serve("web.mix");
    sandbox.run("status --wait 30").succeeds();
}

#[test]
fn a_check_is_told_the_cause_of_a_restore() {
    let sandbox = with_hook("", "check", "echo \"$MIXPROPS_CAUSE\" > cause");
    let _daemon = sandbox.serve("web.mix");
    sandbox.run("set web.sites blog").succeeds();
    sandbox
        .run("restore web.sites --before 1 --cause oops")
        .succeeds();
    sandbox.run("status --wait 30").succeeds();
    assert_eq!(sandbox.read("cause"), "oops\n");
}

#[test]
fn a_monitor_hears_of_a_write_that_failed_through_no_fault_of_its_own() {
    let script = "read -r input; case $input in *slow*) exec /bin/sleep 60;; *bad*) exit 1;; esac";
    let sandbox = with_hook("", "check", script);
    sandbox.edit("web.mix", "hooks: {", "hooks: { timeout_s: 2,");
    let _daemon = sandbox.serve("web.mix");
    sandbox.run("set web.sites bad").exits(1);
    sandbox.run("status --check").succeeds();
    sandbox.run("set web.sites slow").exits(1);
    sandbox.run("status --check").exits(1);
    sandbox.run("set web.sites blog").succeeds();
    sandbox.run("status --check").succeeds();

    fs::set_permissions(
        sandbox.path("state/sites.mix"),
        Permissions::from_mode(0o440),
    )
    .unwrap();
    sandbox.run("set web.sites shop").exits(1);
    sandbox.run("set web.sites blog").succeeds();
    sandbox.run("status --check").exits(1);
}

#[test]
fn on_change_cannot_quote_the_secret_that_is_still_in_effect() {
    let script = r#"read -r input; if [ -e fail ]; then read -r old < applied; echo "$old" >&2; exit 1; fi; echo "$input" > applied"#;
    let sandbox = with_hook("", "on_change", script);
    let _daemon = sandbox.serve("web.mix");
    sandbox
        .run("set web.sites blog token=in-effect --wait")
        .succeeds();
    sandbox.write("fail", "");
    let said = sandbox
        .run("set web.sites blog token=next --wait")
        .exits(1)
        .stderr;
    assert!(
        said.contains(r#""token":"***""#) && !said.contains("in-effect"),
        "{said}"
    );
}
