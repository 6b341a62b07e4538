//! What is particular to the SQLite store.

use std::time::Duration;
use std::{fs, thread};

use mixprops::{ErrorCode, ReplayWindow, Service, Storage};
use mixprops_admin::{StoredNamespace, log, verify};
use mixprops_backends::Host;
use rusqlite::Connection;

use crate::accounts::{account, quota, read_all, records, spec};
use crate::rig::Rig;

fn with_ann() -> (Rig, Connection) {
    let rig = Rig::new(Storage::Sqlite, spec(Storage::Sqlite));
    rig.namespace().set("ann", account(1)).unwrap();
    let database = Connection::open(rig.path("properties.sqlite")).unwrap();
    (rig, database)
}

#[test]
fn reads_go_on_while_a_write_waits_for_the_database() {
    let (rig, database) = with_ann();
    let accounts = rig.namespace();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(|| accounts.set("ann", quota(2)));
        for _ in 0..200 {
            assert_eq!(records(&accounts)["ann"], (1, account(1)));
            thread::yield_now();
        }
        database.execute_batch("COMMIT").unwrap();
        assert_eq!(writer.join().unwrap().unwrap().version, 2);
    });
}

#[test]
fn a_record_and_its_event_are_written_together_or_not_at_all() {
    for table in ["accounts.records", "accounts.events"] {
        let (mut rig, database) = with_ann();
        let before = read_all(&rig.namespace()).unwrap();
        let fail = "BEGIN SELECT RAISE(FAIL, 'no room'); END";
        let trigger = format!("CREATE TRIGGER fault BEFORE INSERT ON \"{table}\" {fail}");
        database.execute_batch(&trigger).unwrap();
        let refusal = rig.namespace().set("bob", quota(1)).unwrap_err();
        assert_eq!(refusal.code(), ErrorCode::StorageError);
        assert_eq!(read_all(&rig.namespace()).unwrap(), before);
        database.execute_batch("DROP TRIGGER fault").unwrap();
        assert_eq!(rig.namespace().set("cat", quota(1)).unwrap().nseq, 2);
        assert!(records(&rig.reopened()).into_keys().eq(["ann", "cat"]));
    }
}

#[test]
fn a_database_that_lost_its_name_takes_no_write() {
    let (rig, _) = with_ann();
    let (path, aside) = (rig.path("properties.sqlite"), rig.path("aside"));
    fs::rename(&path, &aside).unwrap();
    for _ in 0..2 {
        let refusal = rig
            .namespace()
            .set("ann", quota(2))
            .unwrap_err()
            .to_string();
        assert!(refusal.contains("removed or replaced"), "{refusal}");
        fs::write(&path, "").unwrap();
    }
    fs::rename(&aside, &path).unwrap();
    assert_eq!(rig.namespace().set("ann", quota(2)).unwrap().nseq, 2);
}

#[test]
fn a_database_that_is_replaced_leaves_no_log_to_spoil_the_new_one() {
    let mut rig = Rig::new(Storage::Sqlite, spec(Storage::Sqlite));
    let [path, backup, aside] = ["properties.sqlite", "backup", "aside"].map(|it| rig.path(it));
    rig.namespace().set("ann", account(1)).unwrap();
    rig.stop();
    fs::copy(&path, &backup).unwrap();
    rig.reopened().set("bob", account(1)).unwrap();
    fs::rename(&path, &aside).unwrap();
    fs::rename(&backup, &path).unwrap();
    assert!(records(&rig.reopened()).into_keys().eq(["ann"]));

    rig.stop();
    fs::rename(&aside, &path).unwrap();
    assert!(records(&rig.reopened()).into_keys().eq(["ann", "bob"]));
}

#[test]
fn a_daemon_can_keep_a_shorter_history() {
    let folder = tempfile::tempdir().unwrap();
    let window = ReplayWindow::new(1, Duration::from_secs(60));
    let builder = Service::builder("maild", folder.path()).history_events(3);
    let service = builder
        .register(spec(Storage::Sqlite).replay_window(window))
        .open()
        .unwrap();
    for amount in 1..=10 {
        service
            .namespace("accounts")
            .unwrap()
            .set("ann", account(amount))
            .unwrap();
    }
    let stored = StoredNamespace::open(&Host::real(), folder.path(), "maild.accounts").unwrap();
    assert_eq!(
        log(&stored, None, Default::default())
            .unwrap()
            .entries()
            .count(),
        3
    );
}

#[test]
fn a_database_that_lost_its_log_keeps_what_it_had_and_takes_no_write() {
    for lost in ["properties.sqlite-wal", "properties.sqlite-shm"] {
        let mut rig = Rig::new(Storage::Sqlite, spec(Storage::Sqlite));
        rig.namespace().set("ann", account(1)).unwrap();
        fs::remove_file(rig.path(lost)).unwrap();
        let refusal = rig.namespace().set("bob", quota(1)).unwrap_err();
        assert!(refusal.to_string().contains("restart"), "{refusal}");
        assert!(rig.namespace().outage().is_some());
        assert!(rig.path("accounts.sidecar/verdict.mix").exists());
        // As a kill would leave it.
        fs::copy(rig.path("properties.sqlite"), rig.path("copy")).unwrap();
        rig.stop();
        fs::rename(rig.path("copy"), rig.path("properties.sqlite")).unwrap();
        assert!(records(&rig.reopened()).into_keys().eq(["ann"]));
        assert!(!rig.path("accounts.sidecar/verdict.mix").exists());
    }
}

#[test]
fn the_log_of_a_missing_or_emptied_database_is_never_discarded() {
    for is_emptied in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("properties.sqlite-wal");
        fs::write(&log, "the last writes").unwrap();
        if is_emptied {
            fs::write(folder.path().join("properties.sqlite"), "").unwrap();
        }
        for _ in ["first start", "restart"] {
            let builder = Service::builder("maild", folder.path());
            let service = builder.register(spec(Storage::Sqlite)).open().unwrap();
            assert!(service.namespace("accounts").unwrap().outage().is_some());
        }
        let stored = StoredNamespace::open(&Host::real(), folder.path(), "maild.accounts").unwrap();
        verify(&stored).unwrap_err();
        assert_eq!(fs::read(log).unwrap(), b"the last writes");
    }
}

#[test]
fn the_log_beside_the_missing_target_of_a_link_is_named_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("elsewhere.sqlite-wal");
    fs::write(&log, "the last writes").unwrap();
    let link = folder.path().join("properties.sqlite");
    std::os::unix::fs::symlink("elsewhere.sqlite", link).unwrap();
    let builder = Service::builder("maild", folder.path());
    let service = builder.register(spec(Storage::Sqlite)).open().unwrap();
    let outage = service.namespace("accounts").unwrap().outage().unwrap();
    assert!(outage.to_string().contains("-wal file"), "{outage}");
    assert_eq!(fs::read(log).unwrap(), b"the last writes");
}

#[test]
fn a_database_that_is_rewound_under_the_daemon_reuses_no_number() {
    let (mut rig, database) = with_ann();
    rig.namespace().set("bob", account(1)).unwrap();
    let rewind = r#"DELETE FROM "accounts.events" WHERE nseq = 2;
        CREATE TRIGGER fault BEFORE INSERT ON "accounts.events" BEGIN SELECT RAISE(FAIL, ''); END"#;
    database.execute_batch(rewind).unwrap();
    rig.namespace().set("cat", account(1)).unwrap_err();
    database.execute_batch("DROP TRIGGER fault").unwrap();
    let refusal = rig.namespace().set("cat", account(1)).unwrap_err();
    assert!(refusal.to_string().contains("rewound"), "{refusal}");
    rig.reopened().set("cat", account(1)).unwrap();
}

#[test]
fn a_lost_database_is_no_first_start_until_the_sidecar_goes_too() {
    let mut rig = Rig::new(Storage::Sqlite, spec(Storage::Sqlite));
    rig.namespace().set("ann", account(1)).unwrap();
    rig.stop();
    let path = rig.path("properties.sqlite");
    fs::remove_file(&path).unwrap();
    for _ in ["missing", "empty"] {
        rig.start().unwrap();
        assert!(
            rig.namespace()
                .outage()
                .unwrap()
                .message
                .contains("put it back")
        );
        rig.stop();
        let stored = StoredNamespace::open(&Host::real(), rig.folder(), "maild.accounts").unwrap();
        let refusal = verify(&stored).unwrap_err().to_string();
        assert!(refusal.contains("put it back"), "{refusal}");
        fs::write(&path, "").unwrap();
    }
    fs::remove_dir_all(rig.path("accounts.sidecar")).unwrap();
    assert!(records(&rig.reopened()).is_empty());
}
