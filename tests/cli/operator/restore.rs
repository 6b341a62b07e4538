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
        shop.operate("restore shop.users --before 9").exits(1);
        shop.operate("restore shop.users bob --before 4").succeeds();
        shop.show(&shop.file("users"));
        shop.operate("restore shop.users --before 4").succeeds();
        assert_eq!(shop.text("users"), before);
        shop.snapshot_as("restore_before");
    }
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
    assert_eq!(shop.read("linked.mix"), before);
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
    let refusal = shop.operate("restore shop.settings --before 2").exits(1);
    shop.paste_with_editor(&refusal, "--resume", "echo \"pin: 'x'\" >>")
        .succeeds();
    assert!(shop.text("settings").contains("port: 81"));
}
