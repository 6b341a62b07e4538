//! `status`, `diff`, `log`, `verify` and `check --namespace`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use mixprops::{Field, FieldType, NamespaceSpec, Service, Violation};
use serde_json::json;

use super::{FILE_FORMATS, SECRET, Shop};
use crate::harness::{Sandbox, wait_for};

#[test]
fn status_and_diff_show_each_state_and_write_nothing() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let journal = || shop.read("state/users.sidecar/history.journal.mix");
        let before = journal();
        shop.operate("status").succeeds();
        shop.operate("diff shop.users").succeeds();
        shop.remove_bob();
        shop.change("users", "111", "9007199254740993");
        shop.change("users", "ann-", "new-");
        shop.change("tills", "100", "250");
        shop.save(&shop.file("settings"), "port\n");
        shop.write("state/users.sidecar/copies/conflict-a.mix", "");
        shop.operate("status").exits(1);
        shop.operate("status --json").exits(1);
        shop.operate("diff shop.users").exits(1);
        shop.operate("diff shop.users --json").exits(1);
        shop.operate("diff shop.settings").exits(1);
        shop.operate("verify shop.users").exits(1);
        assert_eq!(journal(), before);
        shop.snapshot_as("states");
    }
}

#[test]
fn status_waits_for_the_daemon_to_take_an_edit_in() {
    let shop = Shop::new("mix");
    shop.change("users", "111", "5");
    shop.run_quietly("status --wait 0.05").exits(1);
    let waiting = shop.start("status --wait 60 --json");
    let _daemon = shop.open();
    let users = &waiting.finish().succeeds().json()["namespaces"][2];
    assert_eq!(
        (&users["audit_epoch"], &users["daemon_running"]),
        (&json!(1), &json!(true))
    );
}

#[test]
fn log_and_verify_cover_every_storage() {
    for shop in ["mix", "toml", "sqlite"].map(Shop::new) {
        let daemon = shop.open();
        shop.set(&format!(
            "users ann plan=paid password={SECRET} --cause '\u{1b}[2J'"
        ));
        shop.run_quietly("delete shop.users bob").succeeds();
        shop.operate("status").succeeds();
        shop.operate("log shop.users").succeeds();
        daemon.stop();
        let of_bob = shop.operate("log shop.users bob --json").succeeds();
        assert_eq!(of_bob.json_lines()[0]["old"]["password"], "***");
        shop.operate("log shop.users nobody").succeeds();
        shop.operate("verify shop.users").succeeds();
        shop.operate("verify shop.users --json").succeeds();
        shop.operate("diff shop.users");
        shop.snapshot_as("history");
    }
}

#[test]
fn verify_finds_a_database_that_was_changed_behind_the_daemon() {
    for statement in [
        r#"UPDATE "users.records" SET body = replace(body, '111', '999')"#,
        r#"DELETE FROM "users.records" WHERE key = 'ann'"#,
        r#"UPDATE "users.records" SET key = 'eve' WHERE key = 'ann'"#,
        r#"UPDATE "users.events" SET body = replace(body, 'operator', 'somebody')"#,
        r#"DELETE FROM "users.events" WHERE nseq = 2"#,
    ] {
        let shop = Shop::new("sqlite");
        let database = rusqlite::Connection::open(shop.path("state/properties.sqlite")).unwrap();
        assert!(database.execute(statement, []).unwrap() > 0);
        let verified = shop.run_quietly("verify shop.users --json").exits(1);
        assert_eq!(verified.json()["sound"], false, "{statement}");
    }
}

#[test]
fn check_reports_every_mistake_against_the_schema() {
    let shop = Shop::new("mix");
    shop.write(
        "a.mix",
        "ann: { quota: 0, plan: piad, pasword: 'hunter2' }\nbob: 7\n",
    );
    shop.write(
        "a.toml",
        "[ann]\nquota = 0\nplan = 'piad'\npassword = ['hunter2']\n",
    );
    shop.operate("check a.mix a.toml state/users.mix --namespace shop.users")
        .exits(1);
    shop.operate("check a.toml --json --namespace shop.users --service shop.mix --state-dir none")
        .exits(1);
    shop.operate("check a.mix --namespace shop.users --state-dir none")
        .exits(1);
    shop.snapshot("operator_check");
}

#[test]
fn a_wrong_name_or_folder_is_explained() {
    let shop = Shop::new("mix");
    for arguments in [
        "status shop.user",
        "log mail.users",
        "status --state-dir .",
        "status --state-dir none",
    ] {
        shop.operate(arguments).exits(1);
    }
    shop.operate("--acknowledge-reconcile shop.tills status")
        .exits(2);
    shop.write("state/tills.sidecar/schema.spec.mix", "{");
    fs::remove_file(shop.path("state/users.sidecar/schema.spec.mix")).unwrap();
    shop.operate("status").exits(1);
    shop.snapshot("operator_wrong_names");
}

#[test]
fn status_shows_what_an_embedding_daemon_rejected_by_its_own_checks() {
    let sandbox = Sandbox::new();
    let is_odd =
        |record: &mixprops::Map| record.get("port").and_then(|port| port.as_u64()) == Some(81);
    let spec = NamespaceSpec::singleton("settings", [Field::new("port", FieldType::U64)])
        .validator(move |record| {
            Vec::from_iter(is_odd(record).then(|| Violation::new("port", "must be even")))
        });
    let service = Service::builder("shop", sandbox.path("state"))
        .register(spec)
        .open()
        .unwrap();
    sandbox.save("state/settings.mix", "port: 81\n");
    let settings = service.namespace("settings").unwrap();
    wait_for("the rejection", || settings.outage());
    let status = sandbox.run_quietly("status").exits(1);
    assert!(
        status
            .stdout
            .contains("settings.mix:1:1: port: must be even"),
        "{status}"
    );
    sandbox.save("state/settings.mix", "port: 82\n");
    sandbox.run_quietly("status --wait 60").succeeds();
}

#[test]
fn status_warns_of_secrets_that_all_can_read() {
    let shop = Shop::new("mix");
    for namespace in ["users", "tills"] {
        fs::set_permissions(
            shop.path(&shop.file(namespace)),
            Permissions::from_mode(0o644),
        )
        .unwrap();
    }
    let status = shop.run_quietly("status").succeeds().stdout;
    assert!(
        status.ends_with("run `chmod o-r state/users.mix`\n"),
        "{status}"
    );
    assert_eq!(status.matches("warning").count(), 1);
}

#[test]
fn a_file_that_cannot_be_read_is_explained_and_left_alone() {
    let shop = Shop::new("mix");
    fs::remove_file(shop.path("state/users.mix")).unwrap();
    shop.write("state/users.mix/inside", "kept");
    let _daemon = shop.open();
    let refusal = shop.operate("set shop.users ann quota=1").exits(1);
    shop.paste(&refusal, "status").exits(1);
    shop.operate("restore shop.users").exits(1);
    assert_eq!(shop.read("state/users.mix/inside"), "kept");
    shop.snapshot("operator_unreadable");
}

#[test]
fn a_blank_file_fails_the_check_as_it_would_break_the_namespace() {
    let shop = Shop::new("mix");
    for (text, status) in [("", 1), ("\u{feff} \r\n", 1), ("# none\n", 0)] {
        for name in ["new.mix", "new.toml"] {
            shop.write(name, text);
            let run = shop.operate(&format!("check {name} --namespace shop.users"));
            assert_eq!(run.exits(status).stdout.contains("is empty"), status == 1);
        }
    }
}

#[test]
fn status_tells_of_a_database_that_the_daemon_cannot_write() {
    let shop = Shop::new("sqlite");
    let _daemon = shop.open();
    std::fs::remove_file(shop.path("state/properties.sqlite-wal")).unwrap();
    shop.operate("set shop.users ann quota=1").exits(1);
    assert!(
        shop.operate("status shop.users")
            .exits(1)
            .stdout
            .contains("restart")
    );
}

#[test]
fn status_names_a_drop_in_folder_but_no_file_of_an_editor() {
    let shop = Shop::new("toml");
    for name in [
        "users.d/a.toml",
        "users.toml.d/a.toml",
        ".#users.toml",
        "._users.toml",
        "#users.toml#",
        "users.toml~",
        ".users.toml.swp",
    ] {
        shop.write(&format!("state/{name}"), "");
    }
    let status = shop.run_quietly("status shop.users --json").json();
    let unread = |name| format!("state/{name} is not read; this namespace uses state/users.toml");
    assert_eq!(
        status["namespaces"][0]["warnings"],
        serde_json::json!(["users.d", "users.toml.d"].map(unread))
    );
}
