//! `edit`, with a line of shell for the editor.

use std::fs;

use mixprops::{Field, FieldType, Map, NamespaceSpec, Service, Violation};
use mixprops_backends::timing::DAEMON_WAIT;

use super::{FILE_FORMATS, Shop};
use crate::harness::{Run, Sandbox};

/// An editor that is left with nothing saved.
const QUITS: &str = "true --wait";

impl Shop {
    fn edit_with(&self, namespace: &str, editor: &str) -> Run {
        self.note(format_args!("EDITOR={editor}"));
        let run = self.shell(&format!("mixprops edit shop.{namespace}"), editor);
        assert_eq!(
            fs::read_dir(self.path("tmp")).unwrap().count(),
            0,
            "a draft was left behind"
        );
        run
    }
}

#[test]
fn an_edit_keeps_its_comments_and_the_writes_made_meanwhile() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let _daemon = shop.open();
        let meanwhile = "for write in 'set shop.users ann plan=paid' 'set shop.users cat quota=3' \
                         'delete shop.users bob'; do mixprops $write >/dev/null; done";
        shop.edit_with(
            "users",
            &format!(r"{meanwhile}; sed -i -E 's/111(,?)/1_000\1  # raised/'"),
        )
        .succeeds();
        shop.show(&shop.file("users"));
        shop.edit_with("users", QUITS).succeeds();
        shop.edit_with("tills", "sed -i s/100/250/").succeeds();
        shop.snapshot_as("edit");
    }
}

#[test]
fn a_draft_with_a_mistake_or_a_clash_is_kept_and_can_be_resumed() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let (_daemon, before) = (shop.open(), shop.text("users"));
        let mistaken = shop
            .edit_with("users", "sed -i 's/111/0/; s/ann-/mine-/'")
            .exits(1);
        assert_eq!(shop.text("users"), before);
        shop.set("users ann quota=7 password=their-hunter2");
        shop.set("users bob quota=8");
        let clashed = shop
            .paste_with_editor(&mistaken, "--resume", "sed -i 's/ 0/ 5/'")
            .exits(1);
        let theirs = shop.text("users");
        shop.paste_with_editor(&clashed, "--resume", QUITS).exits(1);
        assert_eq!(shop.text("users"), theirs, "quitting is no consent");
        shop.paste_with_editor(&clashed, "--resume", "touch")
            .succeeds();
        shop.show(&shop.file("users"));
        shop.snapshot_as("edit_clash");
    }
}

#[test]
fn an_editor_that_fails_or_empties_the_draft_changes_nothing() {
    let shop = Shop::new("mix");
    let before = shop.text("users");
    for editor in [
        "false",
        "2>/dev/null no-such-editor",
        ": >",
        "f() { sed -i s/111/5/ $1; exit 3; }; f",
        "rm",
    ] {
        shop.edit_with("users", editor).exits(1);
    }
    assert_eq!(shop.text("users"), before);
    shop.snapshot("operator_edit_failures");
}

#[test]
fn a_broken_or_missing_file_can_be_edited() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let (_daemon, before) = (shop.open(), shop.text("users"));
        shop.change("users", "111", "$x");
        let refusal = shop.operate("set shop.users ann quota=1").exits(1);
        shop.paste_with_editor(&refusal, "edit", QUITS).exits(1);
        shop.paste_with_editor(&refusal, "edit", "sed -i 's/$x/112/'")
            .succeeds();
        fs::remove_file(shop.path(&shop.file("users"))).unwrap();
        shop.edit_with("users", "sed -i s/222/223/").succeeds();
        assert_eq!(
            shop.text("users"),
            before.replace("111", "112").replace("222", "223")
        );
        shop.snapshot_as("edit_broken");
    }
}

#[test]
fn a_draft_outlives_a_hangup() {
    let shop = Shop::new("mix");
    let editor = "f() { sed -i s/111/5/ $1; kill -HUP $PPID; }; f";
    shop.shell("exec mixprops edit shop.users", editor);
    shop.shell("mixprops edit shop.users --resume tmp/*/users.mix", "touch")
        .succeeds();
    assert!(shop.text("users").contains("quota: 5,"));
}

#[test]
fn a_byte_order_mark_and_crlf_survive_a_merge() {
    for shop in FILE_FORMATS.map(Shop::new) {
        let text = format!(
            "\u{feff}{}",
            shop.text("users").trim_end().replace('\n', "\r\n")
        );
        shop.save(&shop.file("users"), &text);
        let _daemon = shop.open();
        let editor = "mixprops set shop.users bob quota=8; sed -i s/111/5/";
        shop.edit_with("users", editor).succeeds();
        assert_eq!(
            shop.text("users"),
            text.replace("111", "5").replace("222", "8")
        );
    }
}

#[test]
fn a_file_that_someone_broke_meanwhile_is_replaced_only_when_asked_twice() {
    let shop = Shop::new("mix");
    let refused = shop
        .edit_with("users", "echo 'cat: {' >> state/users.mix; sed -i s/111/5/")
        .exits(1);
    let theirs = shop.text("users");
    assert!(theirs.ends_with("cat: {\n"));
    shop.paste_with_editor(&refused, "--resume", "touch")
        .succeeds();
    assert_eq!(
        shop.body("state/users.sidecar/copies/before-edit-000001.mix"),
        theirs
    );
    shop.snapshot("operator_edit_unmergeable");
}

#[test]
fn an_interrupt_is_left_to_the_editor() {
    let shop = Shop::new("mix");
    for (signal, quota) in [("INT", 5), ("QUIT", 6)] {
        let editor = format!("kill -{signal} $PPID $$; sed -i 's/quota: .*/quota: {quota},/'");
        shop.edit_with("users", &editor).succeeds();
        assert!(shop.text("users").contains(&format!("quota: {quota},")));
    }
}

#[test]
fn a_save_that_keeps_the_time_still_counts() {
    let shop = Shop::new("mix");
    let editor = "f() { cp -p $1 was; sed -i s/111/5/ $1; touch -r was $1; }; f";
    shop.edit_with("users", editor).succeeds();
    assert!(shop.text("users").contains("quota: 5,"));
}

#[test]
fn a_file_that_the_daemon_refuses_is_explained_and_the_editor_offered_again() {
    let sandbox = Sandbox::new();
    let spec = NamespaceSpec::singleton("settings", [Field::new("port", FieldType::U64)]);
    let spec = spec.validator(
        |record| match record.get("port").and_then(|it| it.as_u64()) {
            Some(22) => vec![Violation::new("port", "sshd has it")],
            Some(25) => {
                std::thread::sleep(DAEMON_WAIT + DAEMON_WAIT / 4);
                vec![Violation::new("port", "smtpd has it")]
            }
            _ => Vec::new(),
        },
    );
    let service = Service::builder("web", sandbox.path("state")).register(spec);
    let settings = service.open().unwrap().namespace("settings").unwrap();
    settings.set("", Map::from([("port", 80)])).unwrap();
    let edit = |editor: &str, typed| {
        let mut command = sandbox.command("edit web.settings");
        command.env("EDITOR", editor);
        Sandbox::at_terminal(command, typed)
    };

    // Each visit to the editor takes the port one step on.
    let mended = edit("sed -i 's/: 22/: 81/; s/: 80/: 22/'", "y\n").succeeds();
    assert!(mended.stdout.contains("sshd has it"), "{mended}");
    assert_eq!(mended.stdout.matches("Edit it again?").count(), 1);
    assert!(sandbox.read("state/settings.mix").contains("port: 81"));
    assert_eq!(settings.outage(), None);

    let declined = edit("sed -i 's/: 81/: 25/'", "n\n").exits(1);
    assert!(declined.stdout.contains("smtpd has it"), "{declined}");
    assert!(declined.stdout.contains("mixprops restore"), "{declined}");
}

#[test]
fn the_draft_stays_for_an_editor_that_returns_at_once() {
    let shop = Shop::new("mix");
    let left = shop.shell("mixprops edit shop.users", "true").succeeds();
    assert!(left.stderr.contains("code --wait"), "{left}");
    shop.shell("sed -i s/111/5/ tmp/*/users.mix", "").succeeds();
    shop.paste_with_editor(&left, "--resume", "touch")
        .succeeds();
    assert!(shop.text("users").contains("quota: 5,"));
}
