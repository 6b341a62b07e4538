//! `migrate`, and what a daemon makes of it.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use serde_json::Value;

use super::{SECRET, SERVICE, STORES, Shop};

impl Shop {
    /// Writes the service file with the users in `storage`.
    fn declare(&self, storage: &str) {
        let service = SERVICE
            .replacen("STORAGE", storage, 1)
            .replace("STORAGE", self.storage);
        self.write("shop.mix", service.replace("POLICY", ""));
    }

    /// The users with their secrets, and their history.
    fn everything(&self) -> (Value, Vec<Value>) {
        (self.export("users --secrets"), self.log(""))
    }

    #[track_caller]
    fn migrate(&self, to: &str) {
        self.operate(&format!("migrate shop.users --to {to}"))
            .succeeds();
    }
}

#[test]
fn comments_and_former_secrets_outlast_a_tour_of_the_stores() {
    let shop = Shop::new("mix");
    shop.change("users", "ann: {", "# The first of all\nann: {");
    shop.change("users", "222,", "222, -- as agreed");
    fs::set_permissions(
        shop.path("state/users.mix"),
        PermissionsExt::from_mode(0o660),
    )
    .unwrap();
    let daemon = shop.open();
    shop.set(&format!("users ann password=new-{SECRET}"));
    shop.operate("migrate shop.users --to toml").exits(1);
    daemon.kill();
    let before = shop.everything();

    shop.migrate("toml");
    assert_eq!(
        shop.path("state/users.toml")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o660
    );
    shop.note(shop.body("state/users.toml"));
    shop.operate("status shop.users").succeeds();
    shop.run_quietly("purge shop.users --dry-run").succeeds();
    shop.operate("check --service shop.mix --state-dir state")
        .exits(1);
    shop.operate("serve shop.mix").exits(1);
    shop.migrate("sqlite");
    shop.migrate("sqlite");
    // Not even without its registration does the daemon begin anew in a file.
    let registration = shop.read("state/users.sidecar/schema.spec.mix");
    fs::remove_file(shop.path("state/users.sidecar/schema.spec.mix")).unwrap();
    shop.operate("serve shop.mix").exits(1);
    shop.write("state/users.sidecar/schema.spec.mix", registration);
    shop.migrate("mix");
    shop.note(shop.text("users"));
    let database = fs::read(shop.path("state/properties.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&database).contains(SECRET));

    let _daemon = shop.open();
    assert_eq!(shop.everything(), before);
    shop.operate("restore shop.users --before 3").succeeds();
    assert_eq!(
        shop.export("users --secrets")["ann"]["password"],
        format!("ann-{SECRET}")
    );
    shop.snapshot("operator_migrate");
}

#[test]
fn a_singleton_moves_with_or_without_its_record() {
    for from in STORES {
        let shop = Shop::new(from);
        for change in ["get shop.settings", "set shop.settings pin=1"] {
            let daemon = shop.open();
            shop.run_quietly(change);
            daemon.stop();
            let before = shop.export("settings --secrets");
            for to in STORES.into_iter().filter(|it| *it != from).chain([from]) {
                shop.operate(&format!("migrate shop.settings --to {to}"))
                    .succeeds();
                assert_eq!(shop.export("settings --secrets"), before);
                shop.operate("verify shop.settings").succeeds();
            }
        }
    }
}

#[test]
fn what_stands_in_the_way_is_named_and_nothing_moves() {
    let shop = Shop::new("mix");
    shop.declare("sqlite");
    shop.operate("serve shop.mix").exits(1);
    shop.declare("mix");
    shop.write("state/users.toml", "# Mine\n");
    shop.operate("migrate shop.users --to toml").exits(1);
    assert_eq!(shop.read("state/users.toml"), "# Mine\n");
    fs::remove_file(shop.path("state/users.toml")).unwrap();
    shop.change("users", "111", "18446744073709551615");
    shop.operate("migrate shop.users --to sqlite").exits(1);
    shop.open().stop();
    shop.operate("migrate shop.users --to toml").exits(1);
    shop.damage_journal("users");
    shop.operate("migrate shop.users --to sqlite").exits(1);
    assert!(!shop.path("state/users.sidecar/storage.mix").exists());
    shop.snapshot("operator_migrate_refusals");
}

#[test]
fn a_buffer_from_before_a_migration_undoes_no_write() {
    let shop = Shop::new("mix");
    let buffer = shop.read("state/users.mix");
    let daemon = shop.open();
    shop.set("users ann quota=5");
    daemon.stop();
    shop.migrate("sqlite");
    shop.migrate("mix");
    shop.save("state/users.mix", &buffer);
    let _daemon = shop.open();
    assert_eq!(
        shop.run("status shop.users --json").json()["namespaces"][0]["state"],
        "held"
    );
}

#[test]
#[ignore = "needs strace"]
fn killed_at_any_step_it_leaves_the_old_store_or_the_new() {
    thread::scope(|scope| {
        for from in STORES {
            for to in STORES.into_iter().filter(|to| *to != from) {
                scope.spawn(move || kill_throughout(&Shop::new(from), to));
            }
        }
    });
}

/// strace kills the command as it enters each sync, rename and removal, and every fifth write.
fn kill_throughout(shop: &Shop, to: &str) {
    let (from, before, mut outcomes) = (shop.storage, shop.everything(), Vec::new());
    shop.shell("mv state pristine", "").succeeds();
    for (calls, stride) in [
        ("fsync", 1),
        ("fdatasync", 1),
        ("/^rename", 1),
        ("/^unlink", 1),
        ("pwrite64", 5),
    ] {
        for count in (1..).step_by(stride) {
            let line = format!(
                "rm -rf state && cp -a pristine state && exec strace -f -o /dev/null -e trace={calls} \
                 -e inject={calls}:signal=KILL:when={count} mixprops migrate shop.users --to {to}"
            );
            let run = shop.shell(&line, "");
            if run.status.is_some() {
                run.succeeds();
                break;
            }
            assert_eq!(shop.everything(), before, "{line}");
            let registration = shop.read("state/users.sidecar/schema.spec.mix");
            let has_moved = registration.contains(&format!("storage: \"{to}\""));
            outcomes.push(has_moved);
            // A daemon clears up, or else the next migration does.
            let is_repeated = count % 2 == 0;
            if is_repeated {
                shop.migrate(to);
            }
            let (survivor, other) = if has_moved || is_repeated {
                (to, from)
            } else {
                (from, to)
            };
            shop.declare(survivor);
            let daemon = shop.open();
            assert_eq!(shop.everything(), before, "{line}");
            shop.set("users ann quota=5");
            daemon.stop();
            // Any leftover would be in its way.
            shop.migrate(other);
            shop.operate("verify shop.users").succeeds();
        }
    }
    println!("{from} to {to}: {} kills", outcomes.len());
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}
