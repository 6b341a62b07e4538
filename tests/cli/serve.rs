//! The life of `mixprops serve`.

use rustix::process::Signal;

use crate::harness::{Sandbox, wait_for};

#[test]
fn it_logs_its_start_and_sigterm_leaves_the_record_files_alone() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    sandbox
        .run_quietly("set maild.billing acme balance_cents=1")
        .succeeds();
    let files = [
        "state/accounts.mix",
        "state/settings.toml",
        "state/billing.mix",
    ];
    let stamps = || {
        files.map(|file| {
            (
                sandbox.read(file),
                sandbox.path(file).metadata().unwrap().modified().unwrap(),
            )
        })
    };
    let before = stamps();
    sandbox.note(daemon.status());
    sandbox.record("serve mail.service.mix", daemon.stop());
    assert_eq!(stamps(), before);
    assert!(!sandbox.path("state/props.sock").exists());
    sandbox.snapshot("serve");
}

#[test]
fn a_second_owner_is_refused_and_the_first_serves_on() {
    let sandbox = Sandbox::new();
    let _first = sandbox.serve_mail();
    sandbox.run("serve mail.service.mix").exits(1);
    sandbox
        .run("serve mail.service.mix --socket other.sock")
        .exits(1);
    sandbox
        .run("serve mail.service.mix --state-dir other --socket state/props.sock")
        .exits(1);
    sandbox.run_quietly("get maild.settings").succeeds();
    sandbox.snapshot("second_owner");
}

#[test]
fn a_restart_after_kill_9_needs_no_clean_up() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    sandbox
        .run_quietly("set maild.billing acme balance_cents=1")
        .succeeds();
    daemon.kill();
    sandbox.run_quietly("get maild.billing acme").exits(3);
    let _daemon = sandbox.serve_mail();
    assert_eq!(
        sandbox.run_quietly("get maild.billing acme --json").json()["version"],
        1
    );
}

#[test]
fn systemd_is_told_what_is_held_or_broken_as_that_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("state/billing.mix", "acme: { balance_cents: 1 }\n");
    sandbox.write("state/settings.toml", "log_level = debug\n");
    let mut daemon = sandbox.serve_mail();
    assert_eq!(
        daemon.status(),
        "serving maild; settings is broken; billing is held"
    );
    sandbox.edit("state/settings.toml", "debug", "\"debug\"");
    daemon.wait_for_notification("STATUS=serving maild; billing is held");
}

#[test]
fn a_bad_service_file_is_explained_and_creates_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "bad.mix",
        "service: \"t\"\nnamespaces: {\n  a: {\n    storge: \"toml\",\n    fields: { n: { type: \"u46\" } },\n  },\n}\n",
    );
    sandbox.run("serve bad.mix").exits(1);
    sandbox.run("serve missing.mix").exits(1);
    sandbox.snapshot("bad_service_file");
    assert!(!sandbox.path("state").exists());
}

#[test]
fn a_hangup_is_ignored() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    daemon.process.signal(Signal::HUP);
    wait_for("the log line", || {
        daemon.process.stderr().contains("SIGHUP").then_some(())
    });
    sandbox.run_quietly("get maild.settings").succeeds();
}

#[test]
fn a_service_file_can_be_checked_before_a_restart() {
    let sandbox = Sandbox::new();
    let good = include_str!("../../examples/mail.service.mix");
    sandbox.write("good.mix", good);
    sandbox.write("bad.mix", good.replacen("min:", "mni:", 1));
    sandbox.run("check --service good.mix").succeeds();
    sandbox.run("check --service bad.mix").exits(1);
    sandbox.run("check good.mix --service good.mix").exits(2);
    sandbox.snapshot("check_service_file");
}
