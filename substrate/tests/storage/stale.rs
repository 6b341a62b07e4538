//! Saves that were made from an earlier text of the record file, case by case.

use std::path::Path;
use std::time::Duration;

use mixprops::{
    ExternalEditPolicy, Field, FieldType, Map, Namespace, NamespaceSpec, OutageKind, ReplayWindow,
    Service, StaleSaves, Storage,
};
use mixprops_admin::{
    Consent, Draft, Health, Restore, Source, Status, StoredNamespace, Submission, acknowledge,
    author, restore, status,
};
use mixprops_backends::Retention;
use serde_json::json;

use crate::accounts::{Records, SECRET, account, contains, fields, quota, records, spec};
use crate::rig::keeping;
use crate::sim::{Image, Inode, SimDisk};
use crate::simulated::{JOURNAL, SIDECAR, STATE, let_time_pass, open_with};

const FILE: &str = "/state/accounts.mix";
const TEMPLATE: &str = "ann: { quota: 1 }\nbob: { quota: 2 }\n";
const WEEK: Duration = Duration::from_hours(7 * 24);

/// A daemon that has adopted [`TEMPLATE`].
struct Desk {
    disk: SimDisk,
    spec: NamespaceSpec,
    retention: Retention,
    service: Service,
}

impl Desk {
    fn new() -> Self {
        Self::with(spec(Storage::Mix), Retention::default())
    }

    fn with(spec: NamespaceSpec, retention: Retention) -> Self {
        let (mut image, spec) = (Image::new(), spec.replay_window(ReplayWindow::new(1, WEEK)));
        image.create_folder(STATE).unwrap();
        image.put(FILE, TEMPLATE.as_bytes());
        let disk = SimDisk::new(image);
        let service = open_with(&disk, spec.clone(), retention).unwrap();
        Self {
            disk,
            spec,
            retention,
            service,
        }
    }

    fn accounts(&self) -> Namespace {
        self.service.namespace("accounts").unwrap()
    }

    fn stored(&self) -> StoredNamespace {
        StoredNamespace::open(&self.disk.host(), Path::new(STATE), "maild.accounts").unwrap()
    }

    fn text(&self) -> String {
        String::from_utf8(self.disk.image().read(FILE).unwrap().to_vec()).unwrap()
    }

    /// Writes, and returns the file as an editor would then open it.
    fn set(&self, key: &str, amount: i64) -> String {
        self.accounts().set(key, quota(amount)).unwrap();
        self.text()
    }

    fn save(&self, text: &str) {
        self.disk.image().put(FILE, text.as_bytes());
        self.service.settle();
    }

    fn restart_with(&mut self, change: impl FnOnce(&mut Image)) {
        self.service.close();
        change(&mut self.disk.image());
        self.service = open_with(&self.disk, self.spec.clone(), self.retention).unwrap();
    }

    fn status(&self) -> Status {
        status(&self.disk.host(), Path::new(STATE), None, Duration::ZERO)
            .unwrap()
            .remove(0)
    }

    fn last_save(&self) -> serde_json::Value {
        serde_json::to_value(self.status().last_save).unwrap()
    }

    /// Such as `ann=1 bob=2`.
    fn quotas(&self) -> String {
        let quotas = records(&self.accounts()).into_iter();
        Vec::from_iter(quotas.map(|(key, (_, it))| format!("{key}={}", it.get("quota").unwrap())))
            .join(" ")
    }

    #[track_caller]
    fn assert_out(&self, kind: OutageKind, cause: &str) {
        let (outage, status) = (self.accounts().outage().unwrap(), self.status());
        assert!(
            outage.kind == kind && outage.message.contains(cause),
            "{outage}"
        );
        assert!(
            status.state.to_string() == kind.to_string() && status.message.unwrap().contains(cause)
        );
    }

    fn acknowledge(&self) {
        assert!(
            acknowledge(&self.stored(), Consent::Edit, None)
                .unwrap()
                .written
        );
        self.service.settle();
    }

    fn restore(&self, source: Source<'_>) {
        assert!(
            restore(
                &self.stored(),
                Restore {
                    source,
                    ..Restore::default()
                },
                &author(None).unwrap()
            )
            .unwrap()
            .written
        );
        self.service.settle();
    }

    /// Opens the file as `>>` does.
    fn open_to_append(&self) -> Inode {
        let mut image = self.disk.image();
        let inode = image.find(FILE).unwrap();
        image.file_mut(inode).unwrap().has_writer = true;
        inode
    }

    fn append_and_close(&self, inode: Inode, text: &str) {
        let mut image = self.disk.image();
        let file = image.file_mut(inode).unwrap();
        file.write(text.as_bytes(), file.cached.len());
        file.has_writer = false;
    }
}

#[test]
fn a_merge_keeps_the_persons_text_and_says_what_it_did() {
    let desk = Desk::new();
    let buffer = desk.set("ann", 10);
    desk.set("ann", 11);
    desk.set("bob", 20);
    desk.accounts().set("cat", account(30)).unwrap();
    let saved = buffer.replace("10 }", "0x0c }  # mine");
    desk.save(&saved);
    let merged = desk.text();
    assert_ne!(merged.lines().next(), saved.lines().next());
    let expected = format!(
        "ann: {{ quota: 0x0c }}  # mine\nbob: {{ quota: 20 }}\ncat: {{ quota: 30, password: \"{SECRET}-30\" }}\n"
    );
    assert_eq!(merged.split_once('\n').unwrap().1, expected);
    let copy = format!("{SIDECAR}/copies/merged-000001.mix");
    let report = json!({"outcome": "merged", "kept_writes": 2, "undone_writes": 1, "clashes": ["ann.quota"], "copy": copy});
    assert_eq!((desk.last_save(), desk.status().nseq), (report, 7));

    desk.restore(Source::File(Path::new(&copy)));
    assert_eq!(
        (&*desk.quotas(), desk.last_save()),
        ("ann=12 bob=2", json!(null))
    );
}

#[test]
fn a_change_to_a_deleted_record_becomes_a_conflict_copy() {
    let desk = Desk::new();
    let buffer = desk.set("ann", 10);
    desk.accounts().delete("bob").unwrap();
    desk.set("bob", 99);
    let saved = buffer
        .replace("quota: 2 ", "quota: 3 ")
        .replace("10 }", "11 }");
    desk.save(&saved);
    assert_eq!(desk.quotas(), "ann=11 bob=99");
    let copies = desk.status().conflict_copies;
    assert_eq!(
        desk.disk.image().read(&copies[0]).unwrap(),
        saved.as_bytes()
    );
}

#[test]
fn a_save_with_no_line_is_judged_by_the_writes_that_it_has() {
    for (saved, quotas) in [
        (
            "ann: { quota: 1 }\nbob: { quota: 2 }\ncat: { quota: 3 }\n",
            Some("ann=10 bob=20 cat=3"),
        ),
        (
            "# mixprops revision 3-0123456789abcdef\nann: { quota: 1 }\nbob: { quota: 7 }\n",
            Some("ann=10 bob=7"),
        ),
        (
            "ann: { quota: 10 }\nbob: { quota: 20 }\ncat: { quota: 3 }\n",
            Some("ann=10 bob=20 cat=3"),
        ),
        ("ann: { quota: 10 }\nbob: { quota: 2 }\n", None),
    ] {
        let desk = Desk::new();
        desk.set("ann", 10);
        desk.set("bob", 20);
        desk.save(saved);
        if quotas.is_none() {
            desk.assert_out(OutageKind::Held, "only some of the daemon's writes");
            desk.acknowledge();
            assert_eq!(desk.last_save()["undone_writes"], 1);
        }
        assert_eq!(desk.quotas(), quotas.unwrap_or("ann=10 bob=2"));
        assert!(desk.text().matches("# mixprops revision").count() <= 1);
    }
}

#[test]
fn a_file_that_replaces_one_of_the_daemons_making_is_taken_whole_and_can_be_undone() {
    let mut desk = Desk::new();
    desk.restart_with(|image| *image = Image::new());
    desk.set("cat", 3);
    desk.save(TEMPLATE);
    let report = desk.last_save();
    assert_eq!(
        (
            &*desk.quotas(),
            &report["outcome"],
            &report["undone_writes"]
        ),
        ("ann=1 bob=2", &json!("replaced"), &json!(1))
    );
    assert!(desk.status().last_save.unwrap().explanation[1].contains("restore --before 2"));
    desk.restore(Source::Before(2));
    assert_eq!(desk.quotas(), "cat=3");
}

#[test]
fn a_namespace_can_take_every_save_whole() {
    let desk = Desk::with(
        spec(Storage::Mix).stale_saves(StaleSaves::Replace),
        Retention::default(),
    );
    assert_eq!(desk.set("ann", 10), TEMPLATE.replace('1', "10"));
    desk.save(TEMPLATE);
    assert_eq!(
        (&*desk.quotas(), &desk.last_save()["outcome"]),
        ("ann=1 bob=2", &json!("replaced"))
    );
}

#[test]
fn a_base_outlives_the_history_for_a_week_and_a_template_for_good() {
    let desk = Desk::with(spec(Storage::Mix), keeping(2));
    let churn =
        || (100..130).for_each(|amount| drop((desk.set("bob", amount), desk.service.settle())));
    let (buffer, other_buffer) = (desk.set("ann", 10), desk.set("cat", 3));
    churn();
    desk.disk.host().clock.sleep(WEEK - Duration::from_hours(1));
    churn();
    assert!(!contains(
        desk.disk.image().read(JOURNAL).unwrap(),
        "{ nseq: 5, audit_epoch"
    ));
    desk.save(&buffer.replace("10 }", "11 }"));
    assert_eq!(desk.quotas(), "ann=11 bob=129 cat=3");

    desk.disk.host().clock.sleep(Duration::from_hours(2));
    churn();
    desk.save(&other_buffer);
    desk.assert_out(OutageKind::Held, "too old to merge");
    desk.restore(Source::Accepted);
    desk.save(&format!("{TEMPLATE}dan: {{ quota: 4 }}\n"));
    assert_eq!(desk.quotas(), "ann=11 bob=129 cat=3 dan=4");
}

#[test]
fn an_old_copy_that_is_found_at_the_start_waits_for_a_word() {
    for takes_it in [true, false] {
        let mut desk = Desk::new();
        let backup = desk.set("ann", 10);
        desk.set("ann", 11);
        desk.service.close();
        desk.disk.image().put(FILE, backup.as_bytes());
        assert_eq!(desk.status().state, Health::Held);
        desk.restart_with(|_| ());
        desk.assert_out(OutageKind::Held, "no change of its own");
        if takes_it {
            desk.acknowledge()
        } else {
            desk.restore(Source::Accepted)
        }
        assert_eq!(
            desk.quotas(),
            if takes_it {
                "ann=10 bob=2"
            } else {
                "ann=11 bob=2"
            }
        );
    }
}

#[test]
fn a_line_from_beyond_a_restored_sidecar_counts_as_none() {
    let mut desk = Desk::new();
    let backup = desk.disk.image().clone();
    let buffer = desk.set("ann", 10);
    desk.restart_with(|image| *image = backup);
    assert_ne!(desk.set("bob", 20).lines().next(), buffer.lines().next());
    desk.save(&buffer);
    assert_eq!(desk.quotas(), "ann=10 bob=20");
}

#[test]
fn a_save_that_cannot_be_merged_breaks_the_namespace_and_is_left_alone() {
    let mut fields = fields();
    fields.push(Field::new("port", FieldType::option(FieldType::U64)).unique());
    let desk = Desk::with(
        NamespaceSpec::collection("accounts", "name", fields),
        Retention::default(),
    );
    let buffer = desk.set("ann", 10);
    desk.accounts()
        .set("bob", Map::from([("port", 25)]))
        .unwrap();
    let line = buffer.lines().next().unwrap();
    for (saved, cause) in [
        (
            buffer.replace("10 }", "10, port: 25 }"),
            "accounts.mix:2:19: ann.port: must be unique",
        ),
        (format!("{line}\n{buffer}"), "second revision line"),
        (desk.text().replace("5 }\n", ""), "was cut off"),
        (buffer.replace("10 }", "10--20\n}"), "a comment mark cuts"),
    ] {
        desk.save(&saved);
        desk.assert_out(OutageKind::Broken, cause);
        assert_eq!(desk.text(), saved);
    }
    // None of those was a base.
    desk.save(&buffer.replace("10 }", "10, port: 26 }"));
    assert!(desk.text().contains("port: 26") && desk.text().contains("port: 25"));
}

#[test]
fn a_guarded_namespace_asks_only_about_what_the_merge_would_change() {
    let desk = Desk::with(
        spec(Storage::Mix).external_edit_policy(ExternalEditPolicy::RefuseStartup),
        Retention::default(),
    );
    desk.acknowledge();
    let buffer = desk.set("ann", 10);
    desk.set("bob", 20);
    desk.save(&format!("{buffer}# a remark\n"));
    assert!(desk.text().ends_with("bob: { quota: 20 }\n# a remark\n"));
    desk.save(&buffer.replace("10 }", "11 }"));
    desk.assert_out(OutageKind::Held, "1 record");
    desk.acknowledge();
    assert_eq!(desk.quotas(), "ann=11 bob=20");
}

#[test]
fn an_open_buffer_undoes_neither_an_edit_nor_a_restore() {
    let desk = Desk::new();
    let buffer = desk.set("ann", 10);
    let mut draft = Draft::of(&desk.stored()).unwrap();
    draft.text = buffer.replace("quota: 2 ", "quota: 22 ").into();
    assert!(matches!(
        draft.submit(&desk.stored(), &author(None).unwrap()),
        Ok(Submission::Done(_))
    ));
    desk.service.settle();
    desk.save(&format!("{buffer}cat: {{ quota: 3 }}\n"));
    assert_eq!(desk.quotas(), "ann=10 bob=22 cat=3");

    let buffer = desk.text();
    desk.restore(Source::Before(5));
    desk.save(&buffer.replace("10 }", "11 }"));
    assert_eq!(desk.quotas(), "ann=11 bob=22");
}

#[test]
fn a_history_that_has_vanished_is_warned_of() {
    let mut desk = Desk::new();
    desk.set("ann", 10);
    desk.restart_with(|image| image.remove(SIDECAR).unwrap());
    desk.set("ann", 11);
    let status = desk.status();
    assert!(status.state == Health::Clean && status.warnings.concat().contains("had a history"));
    desk.disk.host().clock.sleep(WEEK);
    assert!(!desk.status().warnings.concat().contains("had a history"));
}

#[test]
fn an_append_is_merged_when_its_writer_closes_however_late_and_only_once() {
    let mut desk = Desk::new();
    desk.set("ann", 10);
    let appender = desk.open_to_append();
    desk.set("ann", 11);
    let_time_pass(&desk.disk.host(), &desk.service, Duration::from_secs(120));
    desk.restart_with(|_| ());
    desk.set("bob", 20);
    desk.append_and_close(appender, "cat: { quota: 3 }  # late\n");
    assert_eq!(desk.status().state, Health::Edited);
    let_time_pass(&desk.disk.host(), &desk.service, Duration::from_secs(1));
    assert!(desk.quotas() == "ann=11 bob=20 cat=3" && desk.text().contains("# late"));
    desk.set("cat", 30);
    desk.restart_with(|_| ());
    desk.service.settle();
    assert_eq!(
        (&*desk.quotas(), desk.status().conflict_copies.len()),
        ("ann=11 bob=20 cat=30", 0)
    );
}

#[test]
fn a_file_that_is_being_rewritten_is_not_read_and_a_write_says_so_within_five_seconds() {
    let desk = Desk::new();
    let (writer, clock) = (desk.open_to_append(), desk.disk.host().clock);
    desk.disk
        .image()
        .file_mut(writer)
        .unwrap()
        .truncate("ann: { quota: 1 }\n".len());
    let started = clock.now();
    for _ in 0..3 {
        let refusal = desk
            .accounts()
            .set("cat", quota(3))
            .unwrap_err()
            .to_string();
        assert!(
            refusal.contains("/state/accounts.mix open for writing"),
            "{refusal}"
        );
    }
    assert!(clock.now() - started < Duration::from_secs(5));
    let_time_pass(&desk.disk.host(), &desk.service, Duration::from_secs(120));
    assert_eq!(
        (&*desk.quotas(), desk.status().state),
        ("ann=1 bob=2", Health::Edited)
    );
    desk.append_and_close(writer, "bob: { quota: 22 }\n");
    let_time_pass(&desk.disk.host(), &desk.service, Duration::from_secs(3));
    assert_eq!(desk.quotas(), "ann=1 bob=22");
}

#[test]
fn a_hand_edit_larger_than_the_history_is_undone_whole() {
    let desk = Desk::with(spec(Storage::Mix), keeping(10));
    let many =
        String::from_iter((0..100).map(|n| format!("k{n}: {{ password: \"{SECRET}-{n}\" }}\n")));
    desk.save(&many);
    let (before, first) = (records(&desk.accounts()), desk.status().nseq + 1);
    desk.save("# none\n");
    (0..9).for_each(|amount| drop((desk.set("ann", amount), desk.service.settle())));
    desk.restore(Source::Before(first));
    let fields = |records: Records| Vec::from_iter(records.into_values().map(|it| it.1));
    assert_eq!(fields(records(&desk.accounts())), fields(before));
}

#[test]
fn the_template_that_is_kept_for_good_has_its_secrets_masked() {
    let retention = Retention {
        trail_bytes: 1000,
        ..keeping(2)
    };
    let desk = Desk::with(spec(Storage::Mix), retention);
    desk.save(&format!("ann: {{ quota: 1, password: \"{SECRET}\" }}\n"));
    for amount in 2..40 {
        desk.set("ann", amount);
        desk.service.settle();
        assert!(!contains(desk.disk.image().read(JOURNAL).unwrap(), SECRET));
    }
}
