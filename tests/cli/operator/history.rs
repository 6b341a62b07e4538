//! Who changed a record, why, and when.

use serde_json::{Value, json};

use super::{FILE_FORMATS, STORES, Shop};

const ANONYMOUS: &str = "external_edit_detected";

impl Shop {
    /// The events of the users that `log` gives with these flags, newest first.
    pub(super) fn log(&self, flags: &str) -> Vec<Value> {
        let run = self.run_quietly(&format!("log shop.users --json {flags}"));
        run.succeeds().json_lines()
    }

    /// Whether a command signed the last event of `key`, and that event's cause.
    fn last_signature(&self, key: &str) -> (bool, String) {
        let event = self.log(key).remove(0);
        assert_eq!(event["actor"], "daemon:reconciliation");
        let me = format!("operator:uid-{}", rustix::process::getuid().as_raw());
        (
            event["edited_by"] == me,
            event["cause"].as_str().unwrap().into(),
        )
    }

    fn edit_users(&self, script: &str, flags: &str) {
        let line = format!("mixprops edit shop.users {flags}");
        self.shell(&line, &format!("sed -i '3,$ {script}'"))
            .succeeds();
    }
}

#[test]
fn a_restore_says_who_ran_it_and_why_with_the_daemon_up_or_down() {
    for shop in STORES.map(Shop::new) {
        let daemon = shop.open();
        shop.set("users ann quota=5");
        shop.set("users bob quota=6");
        shop.operate("restore shop.users ann --before 3 --cause 'ticket 7'")
            .succeeds();
        assert_eq!(shop.last_signature("ann"), (true, "ticket 7".into()));
        daemon.stop();

        let line = "SUDO_USER=alice SUDO_UID=70001 mixprops restore shop.users bob --before 4";
        shop.shell(line, "false").succeeds();
        shop.open().stop();
        assert_eq!(shop.last_signature("bob"), (true, ANONYMOUS.into()));
        // The kernel's word goes before sudo's.
        let me = rustix::process::getuid().as_raw();
        let session = mixprops_admin::login_uid(std::process::id()).filter(|&uid| uid != me);
        let login = session.map_or("alice".into(), mixprops_admin::user_name);
        assert_eq!(shop.log("bob")[0]["login"], json!(login));
        let shown = shop.operate("log shop.users").stdout;
        assert!(
            shown.contains(&format!(
                "by hand, edited by operator:uid-{me}; login {login}\n"
            )),
            "{shown}"
        );
        assert!(shown.contains("; cause \"ticket 7\"\n"), "{shown}");
        assert!(!shop.path("state/users.sidecar/authors.mix").exists());
    }
}

#[test]
fn each_record_of_a_pending_edit_keeps_its_own_author() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let daemon = shop.open();
        shop.set("users cat quota=333");
        shop.set("users dan quota=444");
        daemon.stop();
        shop.edit_users("s/111/1/; s/444/4/", "--cause first");
        shop.change("users", "333", "3");
        shop.edit_users("s/222/2/", "--cause second");
        shop.change("users", " 4", " 45");

        let _daemon = shop.open();
        assert_eq!(shop.last_signature("ann"), (true, "first".into()));
        assert_eq!(shop.last_signature("bob"), (true, "second".into()));
        assert_eq!(shop.last_signature("cat"), (false, ANONYMOUS.into()));
        assert_eq!(shop.last_signature("dan"), (false, ANONYMOUS.into()));
    }
}

#[test]
fn an_edit_that_was_dropped_does_not_sign_the_same_change_by_another() {
    let shop = Shop::new("mix");
    shop.edit_users("s/111/1/", "--cause mine");
    shop.operate("restore shop.users").succeeds();
    shop.change("users", "111", "1");
    shop.open().stop();
    assert_eq!(shop.last_signature("ann"), (false, ANONYMOUS.into()));

    shop.edit_users("s/222/2/", "--cause mine");
    shop.change("users", "quota: 2", "quota: 222");
    shop.open().stop();
    shop.change("users", "222", "2");
    shop.open().stop();
    assert_eq!(shop.last_signature("bob"), (false, ANONYMOUS.into()));
}

#[test]
fn a_held_edit_keeps_its_author_until_it_is_acknowledged() {
    let shop = Shop::new("toml");
    let _daemon = shop.open();
    shop.shell(
        "mixprops edit shop.tills --cause recount",
        "sed -i '3,$ s/100/90/'",
    );
    shop.operate("--acknowledge-reconcile shop.tills")
        .succeeds();
    let event = &shop.run("log shop.tills --json").json_lines()[0];
    assert_eq!(event["cause"], "recount");
    assert_eq!(
        event["edited_by"],
        event["acknowledged_by"].as_str().unwrap()
    );
}

#[test]
fn log_takes_a_period_by_number_or_by_time() {
    let shop = Shop::new("mix");
    let _daemon = shop.open();
    shop.set("users ann quota=5");
    let numbers = |flags: &str| {
        Vec::from_iter(
            shop.log(flags)
                .iter()
                .map(|it| it["nseq"].as_u64().unwrap()),
        )
    };
    let second = shop.log("")[1]["ts"].clone();
    assert_eq!(numbers("--since 1 --until 2"), [2]);
    assert_eq!(numbers(&format!("--since {second}")), [3, 2]);
    assert_eq!(numbers(&format!("--until {second}")), [2, 1]);
    assert_eq!(numbers("ann --since yesterday --until today"), [3, 1]);
    assert_eq!(numbers("--since -2h"), [3, 2, 1]);
    assert_eq!(shop.log("ann --until 1")[0]["new"]["quota"], 111);
    shop.operate("log shop.users --until '3 days ago'")
        .succeeds();
    shop.operate("log shop.users --since 20260302").exits(1);
    shop.operate("log shop.users --since 03/04/2026").exits(2);
    shop.operate("log shop.users --since 1h --until 2h")
        .exits(2);
    shop.shell(
        "TZ=Nowhere/Land mixprops log shop.users --since today",
        "false",
    )
    .exits(2);
    shop.snapshot("operator_log_period");
}

#[test]
fn a_service_file_says_how_much_history_to_keep() {
    let shop = Shop::new("sqlite");
    let service = shop
        .read("shop.mix")
        .replace("    fields:", "    replay_window: { events: 1 }, fields:");
    let service = service.replace("key: \"id\",", "key: \"id\", history_events: 3,");
    shop.write("shop.mix", format!("history_events: 2{service}"));
    let daemon = shop.open();
    for number in 1..=5 {
        shop.set(&format!("users ann quota={number}"));
        shop.set(&format!("tills front cents={number}"));
    }
    daemon.stop();
    assert_eq!(shop.log("").len(), 2);
    assert_eq!(
        shop.run_quietly("log shop.tills --json").json_lines().len(),
        3
    );
    let warning = shop.run_quietly("log shop.users --since 1h").stderr;
    assert!(warning.contains("begins with event 6"), "{warning}");
}

#[test]
#[ignore = "needs a kernel that keeps login uids, and a process that has none yet"]
fn the_kernel_names_the_login_user_and_the_environment_cannot() {
    let shop = Shop::new("mix");
    let _daemon = shop.open();
    // This is what a login does. The shell is the test's own.
    let session = "printf 70001 > /proc/self/loginuid && export SUDO_USER=mallory
        mixprops set shop.users ann quota=5 && mixprops restore shop.users --before 3";
    shop.shell(session, "").succeeds();
    shop.shell("SUDO_USER=mallory mixprops set shop.users ann quota=6", "")
        .succeeds();
    let logins = Vec::from_iter(shop.log("--since 2").iter().map(|it| it["login"].clone()));
    assert_eq!(
        logins,
        [Value::Null, json!("uid-70001"), json!("uid-70001")]
    );
}
