//! `restore`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{FILE_FORMATS, SECRET, Shop};

#[test]
fn a_lost_or_broken_file_comes_back_byte_for_byte() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let (_daemon, before, file) = (shop.open(), shop.text("users"), shop.file("users"));
        for damage in [Some(""), Some("\0\0\0"), Some("ann {"), None] {
            match damage {
                Some(text) => shop.save(&file, text),
                None => fs::remove_file(shop.path(&file)).unwrap(),
            }
            let refusal = shop.run_quietly("set shop.users ann quota=1").exits(1);
            shop.paste(&refusal, "restore").succeeds();
            assert_eq!(shop.text("users"), before);
        }
        assert_eq!(
            shop.path(&file).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        let kept = format!(
            "state/users.sidecar/copies/before-restore-000003.{}",
            shop.storage
        );
        assert_eq!(shop.read(&kept), "ann {");
        shop.operate("restore shop.users --json").succeeds();
        shop.snapshot_as("restore");
    }
}

#[test]
fn a_record_removed_by_hand_comes_back_with_its_secret() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let _daemon = shop.open();
        shop.change("users", "\n\n", "\n\n# Both are staff\n");
        shop.change("users", "222", "333");
        shop.run_quietly("status --wait 60").succeeds();
        let before = shop.text("users");
        shop.remove_bob();
        shop.set("users ann quota=5");
        shop.operate("log shop.users bob").succeeds();
        shop.operate("restore shop.users bob").exits(1);
        shop.operate("restore shop.users rob").exits(1);
        shop.operate("restore shop.users --before 9").exits(1);
        shop.operate("restore shop.users bob --before 4").succeeds();
        shop.show(&shop.file("users"));
        shop.operate("restore shop.users --before 4").succeeds();
        assert_eq!(shop.text("users"), before);
        shop.snapshot_as("restore_before");
    }
}

#[test]
fn the_command_offered_for_a_removed_record_works_whatever_its_key() {
    let shop = Shop::new("mix");
    let _daemon = shop.open();
    let run = |command: &str, key, rest: &str| {
        let key = shlex::try_quote(key).unwrap();
        shop.run(&format!("{command} shop.users -- {key} {rest}"))
    };
    let refusal = |key| {
        run("set", key, "quota=1").succeeds();
        run("delete", key, "").succeeds();
        run("restore", key, "").exits(1)
    };
    for key in ["plain", "--json", "o'neil $(touch ran) *; é"] {
        shop.paste(&refusal(key), "--before").succeeds();
        run("get", key, "").succeeds();
    }
    assert!(!shop.path("ran").exists());
    for key in ["a\nb", "a\u{1b}[2Jb", "a\u{202e}b"] {
        let said = refusal(key).stderr;
        assert_eq!(said.lines().count(), 2, "{said}");
        let flag = said.split('`').nth(1).unwrap();
        run(&format!("restore {flag}"), key, "").succeeds();
        run("get", key, "").succeeds();
    }
}

#[test]
fn a_deleted_record_comes_back_with_its_secret_after_restarts() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let daemon = shop.open();
        shop.set(&format!("settings pin=pin-{SECRET}"));
        shop.run_quietly("delete shop.settings current").succeeds();
        shop.set(&format!("users bob password=newer-{SECRET}"));
        shop.run_quietly("delete shop.users bob").succeeds();
        daemon.stop();
        let daemon = shop.open();
        shop.run_quietly("delete shop.users ann").succeeds();
        daemon.stop();
        let daemon = shop.open();
        shop.operate("restore shop.users --before 4").succeeds();
        shop.shell("mixprops restore shop.settings '' --before 2", "")
            .succeeds();
        let text = shop.text("users") + &shop.text("settings");
        for owner in ["ann", "newer", "pin"] {
            assert!(text.contains(&format!("{owner}-{SECRET}")), "{text}");
        }
        daemon.stop();
    }
}

#[test]
fn a_deleted_secret_does_not_outlast_its_tombstone() {
    for policy in [r#"delete_mode: "hard""#, "tombstone_ttl_s: 0"] {
        let shop = Shop::new("mix");
        let (kept, daemon) = ("state/users.sidecar/secrets.vault", shop.open());
        shop.run_quietly("delete shop.users bob").succeeds();
        daemon.stop();
        assert!(shop.read(kept).contains(SECRET));
        let key = r#"key: "name","#;
        shop.edit("shop.mix", key, &format!("{key} {policy},"));
        let daemon = shop.open();
        shop.run_quietly("delete shop.users ann").succeeds();
        daemon.stop();
        assert!(!shop.path(kept).exists());
        let report = shop.run_quietly("restore shop.users ann --before 4 --json");
        let lost = r#""lost_secrets":[{"key":"ann","field":"password"}]"#;
        assert!(report.exits(1).to_string().contains(lost));
    }
}

#[test]
fn after_a_change_of_format_the_records_come_back_with_their_secrets() {
    let shop = Shop::new("mix");
    let service = shop.read("shop.mix").replace(r#""mix""#, r#""toml""#);
    shop.write("shop.mix", service);
    let _daemon = shop.open();
    let status = shop.operate("status shop.users").exits(1);
    shop.paste(&status, "restore").succeeds();
    assert!(shop.read("state/users.toml").contains(SECRET));
    shop.operate("status shop.users").succeeds();
    shop.snapshot("operator_restore_other_format");
}

#[test]
fn a_file_that_was_never_accepted_is_not_emptied() {
    let shop = Shop::new("mix");
    let before = shop.text("tills");
    fs::remove_dir_all(shop.path("state/tills.sidecar")).unwrap();
    shop.write("state/till.mix", "# A misspelt name\n");
    let _daemon = shop.open();
    let status = shop.operate("status shop.tills").exits(1);
    shop.operate("restore shop.tills").exits(1);
    assert_eq!(shop.text("tills"), before);
    shop.paste(&status, "--acknowledge-reconcile").succeeds();
    shop.snapshot("operator_restore_unadopted");
}

#[test]
fn going_back_before_an_event_says_what_else_is_undone() {
    let shop = Shop::new("mix");
    shop.change("users", "111", "112");
    shop.operate("restore shop.users --before 1").succeeds();
    shop.snapshot("operator_restore_side_effects");
}

#[test]
fn a_copy_that_lags_is_brought_up_to_the_journal_and_a_lost_secret_is_named() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let accepted = format!("state/users.sidecar/accepted.{}", shop.storage);
        let (lagging, daemon) = (shop.read(&accepted), shop.open());
        shop.set("users ann quota=5");
        shop.set(&format!("users cat quota=3 password=cat-{SECRET}"));
        shop.run_quietly("delete shop.users bob").succeeds();
        daemon.stop();
        shop.write(&accepted, lagging);
        fs::remove_file(shop.path("state/users.sidecar/secrets.vault")).unwrap();
        fs::remove_file(shop.path(&shop.file("users"))).unwrap();
        shop.operate("restore shop.users").exits(1);
        shop.show(&shop.file("users"));
        shop.snapshot_as("restore_lagging");
    }
}

#[test]
fn records_that_lack_a_required_secret_become_a_draft() {
    let shop = Shop::new("mix");
    let daemon = shop.open();
    shop.set(&format!("settings port=81 pin={SECRET}"));
    shop.run_quietly("delete shop.settings current").succeeds();
    daemon.stop();
    fs::remove_file(shop.path("state/settings.sidecar/secrets.vault")).unwrap();
    let before = shop.text("settings");
    let refusal = shop.operate("restore shop.settings --before 2").exits(1);
    assert_eq!(shop.text("settings"), before);
    shop.paste_with_editor(&refusal, "--resume", "echo \"pin: 'new'\" >>")
        .succeeds();
    shop.snapshot("operator_restore_draft");
}

#[test]
fn without_a_sound_journal_the_last_copy_comes_back_and_a_link_stays() {
    let shop = Shop::new("mix");
    let before = shop.text("users");
    shop.damage_journal("users");
    fs::remove_file(shop.path("state/users.mix")).unwrap();
    symlink("../linked.mix", shop.path("state/users.mix")).unwrap();
    let status = shop.operate("status shop.users").exits(1);
    shop.operate("restore shop.users --before 1").exits(1);
    shop.paste(&status, "restore").succeeds();
    assert_eq!(shop.body("linked.mix"), before);
    shop.snapshot("operator_restore_untrusted");
}

#[test]
fn what_reads_as_the_accepted_records_but_is_not_valid_is_undone() {
    let shop = Shop::new("mix");
    let before = shop.text("users");
    for (key, mistake) in [
        (
            "ann",
            before.replace("quota: 111,", "quota: 111,\n  name: \"annie\","),
        ),
        ("cat", before.clone() + "cat: nil\n"),
    ] {
        for scope in ["", key] {
            shop.save(&shop.file("users"), &mistake);
            shop.operate("status shop.users").exits(1);
            shop.operate(&format!("restore shop.users {scope}"))
                .succeeds();
            assert_eq!(shop.text("users"), before);
        }
    }
}

#[test]
fn a_draft_made_for_a_lost_file_keeps_all_that_was_restored() {
    let shop = Shop::new("mix");
    let daemon = shop.open();
    shop.set(&format!("settings port=81 pin=old-{SECRET}"));
    shop.set(&format!("settings port=82 pin=new-{SECRET}"));
    daemon.stop();
    fs::remove_file(shop.path(&shop.file("settings"))).unwrap();
    fs::remove_file(shop.path("state/settings.sidecar/secrets.vault")).unwrap();
    let refusal = shop.operate("restore shop.settings --before 2").exits(1);
    shop.paste_with_editor(&refusal, "--resume", "echo \"pin: 'x'\" >>")
        .succeeds();
    assert!(shop.text("settings").contains("port: 81"));
}

#[test]
fn a_dry_run_a_file_and_a_purge_work_on_every_storage() {
    for shop in ["mix", "toml", "sqlite"].map(Shop::new) {
        let _daemon = shop.open();
        shop.set(&format!("users bob quota=5 password=newer-{SECRET}"));
        shop.operate("restore shop.users --before 3 --dry-run")
            .succeeds();
        shop.operate("restore shop.users --before 3").succeeds();
        shop.write("backup.toml", "[ann]\nquota = 1\n[cat]\nquota = 0\n");
        shop.operate("restore shop.users --from backup.toml --dry-run")
            .exits(1);
        shop.operate("restore shop.users ann --from backup.toml")
            .succeeds();
        shop.operate("restore shop.users --from nowhere.mix")
            .exits(1);
        shop.run_quietly("purge shop.users").succeeds();
        shop.operate("purge shop.users --json").succeeds();
        shop.operate("restore shop.users ann --before 5").exits(1);
        shop.snapshot_as("restore_from");
    }
}
