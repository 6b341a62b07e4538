//! `--acknowledge-reconcile`, reached by pasting what the messages say.

use std::fs;

use super::{FILE_FORMATS, Shop};

#[test]
fn a_held_edit_goes_in_by_the_printed_commands_and_only_with_its_own_token() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let daemon = shop.open();
        shop.change("tills", "100", "250");
        let refusal = shop.operate("set shop.tills back cents=1").exits(1);
        let stale = shop.paste(&refusal, "diff").exits(1);
        shop.change("tills", "250", "260");
        shop.paste(&stale, "--expect").exits(1);
        let diff = shop.paste(&refusal, "diff").exits(1);
        shop.paste(&diff, "--expect").succeeds();
        shop.set("tills back cents=1");
        shop.paste(&refusal, "--acknowledge-reconcile").succeeds();
        daemon.stop();

        shop.change("tills", "260", "270");
        shop.operate("serve shop.mix --acknowledge-reconcile shop.tills")
            .succeeds();
        let _daemon = shop.open();
        shop.operate("log shop.tills front").succeeds();
        shop.change("tills", "270", "280");
        shop.paste(&refusal, "restore").succeeds();
        shop.set("tills back cents=2");
        shop.snapshot_as("acknowledge");
    }
}

#[test]
fn a_damaged_history_is_given_up_only_on_request() {
    for shop in FILE_FORMATS.map(Shop::new) {
        shop.damage_journal("users");
        shop.operate("verify shop.users").exits(1);
        shop.operate("log shop.users").exits(1);
        let _daemon = shop.open();
        let refusal = shop.operate("--acknowledge-reconcile shop.users").exits(1);
        shop.paste(&refusal, "--new-history").succeeds();
        shop.run_quietly("verify shop.users").succeeds();
        shop.set("users ann quota=1");
        shop.snapshot_as("new_history");
    }
}

#[test]
fn a_new_history_that_waits_for_the_daemon_is_not_asked_for_again() {
    let shop = Shop::new("mix");
    shop.damage_journal("users");
    let refusal = shop.operate("verify shop.users").exits(1);
    shop.paste(&refusal, "--new-history").succeeds();
    for command in ["verify", "log"] {
        let run = shop.operate(&format!("{command} shop.users")).exits(1);
        let said = run.stdout + &run.stderr;
        assert!(said.contains("waits for the daemon"), "{said}");
        assert!(!said.contains("--new-history"), "{said}");
    }
    let _daemon = shop.open();
    shop.operate("verify shop.users").succeeds();
}

#[test]
fn a_sidecar_removed_under_the_daemon_is_acknowledged_as_the_refusal_says() {
    let shop = Shop::new("mix");
    let _daemon = shop.open();
    fs::rename(shop.path("state/users.sidecar"), shop.path("gone")).unwrap();
    let refusal = shop.run("set shop.users ann quota=1").exits(1);
    shop.paste(&refusal, "--new-history").succeeds();
    shop.set("users ann quota=1");
}

#[test]
fn without_a_journal_nothing_is_acknowledged_until_the_daemon_has_begun_one() {
    let shop = Shop::new("mix");
    for name in ["history.journal.mix", "audit.key"] {
        fs::remove_file(shop.path("state/tills.sidecar").join(name)).unwrap();
    }
    let refusal = shop.operate("--acknowledge-reconcile shop.tills").exits(1);
    let _daemon = shop.open();
    shop.paste(&refusal, "--acknowledge-reconcile").succeeds();
    shop.set("tills front cents=1");
    shop.snapshot("operator_no_journal");
}

#[test]
fn a_printed_command_survives_an_awkward_folder_name() {
    let shop = Shop::new("mix");
    shop.change("tills", "100", "250");
    fs::rename(shop.path("state"), shop.path("ann's $tate")).unwrap();
    let status = shop.run(r#"status --state-dir "ann's \$tate""#).exits(1);
    assert!(
        shop.paste(&status, "diff")
            .exits(1)
            .stdout
            .contains("100 -> 250")
    );
}
