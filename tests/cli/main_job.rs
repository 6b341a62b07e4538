//! A daemon and an operator share one file, from the first start on.

use serde_json::Value;

use crate::harness::{Sandbox, without_line};

const ACCOUNTS: &str = "state/accounts.mix";
const BILLING: &str = "state/billing.mix";

/// All the events of a namespace so far. They also go into the transcript, as a person sees them.
fn events(sandbox: &Sandbox, namespace: &str) -> Vec<Value> {
    let replay = |flags: &str| {
        let mut watch = sandbox.start(&format!("watch maild.{namespace} --since 0 {flags}"));
        watch.wait_for_output("caught");
        watch.stdout()
    };
    sandbox.note(format_args!(
        "$ mixprops watch maild.{namespace} --since 0\n{}",
        replay("")
    ));
    let lines = replay("--json");
    let events = lines.lines().take_while(|line| !line.contains("caught_up"));
    events
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A stopped daemon that has written Ann and Bob.
fn two_accounts() -> Sandbox {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    sandbox
        .run("set maild.accounts ann@example.org username=ann")
        .succeeds();
    sandbox
        .run("set maild.accounts bob@example.org username=bob quota_mb=100")
        .succeeds();
    daemon.stop();
    sandbox
}

#[test]
fn hand_edits_become_one_event_a_record_and_survive_the_next_write() {
    let sandbox = two_accounts();
    sandbox.show(ACCOUNTS);
    sandbox.edit(ACCOUNTS, "\"ann@", "# The postmaster\n\"ann@");
    sandbox.edit(
        ACCOUNTS,
        "quota_mb: 100,",
        "quota_mb: 2_000,  # raised for the archive import",
    );
    let edited = sandbox.read(ACCOUNTS)
        + "\n# Starts on Monday\n'cat@example.org': { username: cat, quota_mb: 0x10 }\n";
    sandbox.save(ACCOUNTS, &edited);

    let _daemon = sandbox.serve_mail();
    let mut numbers: Vec<_> = (events(&sandbox, "accounts").iter().skip(2))
        .map(|event| {
            ["kind", "key", "version", "nseq", "audit_epoch"]
                .map(|name| event[name].to_string())
                .join(" ")
        })
        .collect();
    numbers.sort();
    assert_eq!(
        numbers,
        [
            r#""reconciled" "bob@example.org" 2 3 1"#,
            r#""reconciled" "cat@example.org" 1 4 2"#
        ]
    );
    assert_eq!(sandbox.read(ACCOUNTS), edited);

    sandbox
        .run("set maild.accounts bob@example.org quota_mb=3000")
        .succeeds();
    assert_eq!(
        sandbox.body(ACCOUNTS),
        without_line(&edited).replace("2_000", "3_000")
    );
    sandbox.show(ACCOUNTS);
    sandbox.snapshot("main_job");
}

#[test]
fn an_edit_of_comments_or_layout_causes_no_event() {
    let sandbox = two_accounts();
    let reworked = "\u{feff}-- reordered\r\n{ 'bob@example.org': {quota_mb: 1e2, username: bob},\r\n'ann@example.org': {username: 'ann'} }";
    sandbox.save(ACCOUNTS, reworked);
    let _daemon = sandbox.serve_mail();
    assert_eq!(events(&sandbox, "accounts").len(), 2);
    assert_eq!(sandbox.read(ACCOUNTS), reworked);
}

#[test]
fn a_hand_edit_made_while_the_daemon_runs_survives_its_next_write() {
    let sandbox = two_accounts();
    let daemon = sandbox.serve_mail();
    sandbox.edit(ACCOUNTS, "quota_mb: 100,", "quota_mb: 200, # by hand");
    let edited = sandbox.read(ACCOUNTS);
    sandbox
        .run("set maild.accounts ann@example.org username=annie")
        .succeeds();
    assert_eq!(events(&sandbox, "accounts").len(), 4);
    daemon.stop();
    assert_eq!(
        sandbox.body(ACCOUNTS),
        without_line(&edited).replace("\"ann\"", "\"annie\"")
    );
    sandbox.snapshot("live_edit");
}

#[test]
fn a_broken_file_is_reported_with_its_cause_and_never_overwritten() {
    let sandbox = two_accounts();
    let good = sandbox.read(ACCOUNTS);
    let damages = [
        good.replace("100", "$x"),
        good.replace("\"bob\",", "\"bob\""),
        good.replace("quota_mb: 100", "quota: 100"),
        String::new(),
    ];
    for damaged in damages {
        sandbox.save(ACCOUNTS, &damaged);
        let daemon = sandbox.serve_mail();
        sandbox
            .run("set maild.accounts ann@example.org quota_mb=1")
            .exits(1);
        sandbox.run_quietly("get maild.settings").succeeds();
        sandbox.record("serve mail.service.mix", daemon.stop());
        assert_eq!(sandbox.read(ACCOUNTS), damaged);
    }
    sandbox.snapshot("broken_files");
}

#[test]
fn a_file_broken_under_the_daemon_is_read_from_its_last_good_state_until_mended() {
    let sandbox = two_accounts();
    let _daemon = sandbox.serve_mail();
    sandbox.edit(ACCOUNTS, "100", "$x");
    sandbox
        .run("delete maild.accounts ann@example.org")
        .exits(1);
    sandbox.run("list maild.accounts").succeeds();
    sandbox.edit(ACCOUNTS, "$x", "100");
    sandbox
        .run("delete maild.accounts ann@example.org")
        .succeeds();
    sandbox.snapshot("broken_while_serving");
}

#[test]
fn a_hand_edit_of_billing_holds_it_until_that_edit_is_acknowledged() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve_mail();
    sandbox
        .run("set maild.billing acme balance_cents=100")
        .succeeds();
    daemon.stop();

    sandbox.edit(BILLING, "100", "250");
    let daemon = sandbox.serve_mail();
    sandbox.run("get maild.billing acme").exits(1);
    sandbox
        .run("set maild.accounts ann@example.org username=ann")
        .succeeds();
    sandbox.run("diff maild.billing").exits(1);
    daemon.stop();

    sandbox
        .run("--acknowledge-reconcile maild.billing")
        .succeeds();
    let daemon = sandbox.serve_mail();
    sandbox.run("get maild.billing acme").succeeds();
    daemon.stop();

    // An acknowledgement covers neither a later edit, nor one that replaces what it was shown.
    sandbox.edit(BILLING, "250", "300");
    sandbox.run("diff maild.billing").exits(1);
    sandbox
        .run_quietly("--acknowledge-reconcile maild.billing")
        .succeeds();
    sandbox.edit(BILLING, "300", "999");
    let _daemon = sandbox.serve_mail();
    sandbox.run("get maild.billing acme").exits(1);
    sandbox.snapshot("held");
}
