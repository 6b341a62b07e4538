//! The contract that all four stores keep.

use std::thread;
use std::time::Duration;

use mixprops::{
    DeleteMode, ErrorCode, EventKind, Field, FieldType, GetOptions, LifecycleMode, Map,
    NamespaceSpec, ReplayWindow, Storage, Timestamp, Value, WriteOptions,
};

use crate::accounts::{SECRET, account, events_after, quota, read_all, records, spec, wait_until};
use crate::rig::{Rig, keeping};

const HOUR: Duration = Duration::from_secs(3600);

macro_rules! for_every_store {
    ($($test:ident,)*) => {
        for_every_store!(@ mix: Mix, $($test)*);
        for_every_store!(@ toml: Toml, $($test)*);
        #[cfg(feature = "sqlite")]
        for_every_store!(@ sqlite: Sqlite, $($test)*);
        for_every_store!(@ memory: Memory, $($test)*);
    };
    (@ $module:ident: $storage:ident, $($test:ident)*) => {
        mod $module {$(
            #[test]
            fn $test() {
                super::$test(mixprops::Storage::$storage);
            }
        )*}
    };
}
pub(crate) use for_every_store;

for_every_store! {
    a_write_is_kept_with_its_version_secret_and_event,
    a_refused_write_changes_nothing,
    a_tombstone_carries_the_version_on,
    a_hard_delete_forgets_the_version,
    a_tombstone_expires,
    awkward_keys_and_values_come_back_exactly,
    a_singleton_is_set_emptied_and_deleted,
    a_saga_keeps_its_outcome,
    the_replay_window_outlasts_compaction,
    concurrent_writers_each_get_their_own_result,
    a_second_owner_is_refused,
}

fn at_version(version: u64) -> WriteOptions {
    WriteOptions::default().if_version(version)
}

fn a_write_is_kept_with_its_version_secret_and_event(storage: Storage) {
    let mut rig = Rig::new(storage, spec(storage));
    let accounts = rig.namespace();
    assert!(accounts.set("ann", account(1)).unwrap().created);
    let because = WriteOptions::default().cause("asked\tnicely\n");
    let reply = accounts.set_with("ann", quota(2), &because).unwrap();
    assert_eq!((reply.version, reply.nseq, reply.created), (2, 2, false));
    accounts.set("ann", quota(2)).unwrap();
    let events = events_after(&accounts, 0);
    let audit = accounts.audit(Some(0)).unwrap().take_replayed();
    assert_eq!((events.len(), audit.len()), (3, 3));
    assert!(!format!("{events:?}{audit:?}").contains(SECRET));

    let accounts = rig.reopened();
    let mut expected = account(1);
    expected.insert("quota", 2);
    assert_eq!(records(&accounts)["ann"], (3, expected));
    assert_eq!(events_after(&accounts, 0), events);
    assert_eq!(accounts.audit(Some(0)).unwrap().take_replayed(), audit);
    assert_eq!(accounts.set("bob", quota(1)).unwrap().nseq, 4);
}

fn a_refused_write_changes_nothing(storage: Storage) {
    let mut rig = Rig::new(storage, spec(storage));
    let accounts = rig.namespace();
    accounts.set("ann", account(1)).unwrap();
    let before = read_all(&accounts).unwrap();
    let refusals = [
        accounts.set("ann", Map::from([("quota", "many")])).err(),
        accounts.set_with("ann", quota(2), &at_version(7)).err(),
        accounts.delete("bob").err(),
    ];
    let expected = [
        ErrorCode::ValidationError,
        ErrorCode::VersionMismatch,
        ErrorCode::NotFound,
    ];
    assert_eq!(refusals.map(|error| error.unwrap().code()), expected);
    assert_eq!(read_all(&rig.reopened()).unwrap(), before);
}

fn a_tombstone_carries_the_version_on(storage: Storage) {
    let mut rig = Rig::retaining(storage, spec(storage), keeping(1));
    rig.namespace().set("ann", account(1)).unwrap();
    assert_eq!(rig.namespace().delete("ann").unwrap().tombstone_version, 2);
    for round in 0..8 {
        rig.namespace().set("bob", quota(round)).unwrap();
    }
    let accounts = rig.reopened();
    assert_eq!(accounts.get("ann").unwrap_err().code(), ErrorCode::NotFound);
    let refusal = accounts.set_with("ann", quota(1), &at_version(0));
    assert_eq!(refusal.unwrap_err().current_version(), Some(2));
    accounts.set_with("ann", quota(1), &at_version(2)).unwrap();
    assert_eq!(records(&rig.reopened())["ann"], (3, quota(1)));
}

fn a_hard_delete_forgets_the_version(storage: Storage) {
    let mut rig = Rig::new(storage, spec(storage).delete_mode(DeleteMode::Hard));
    rig.namespace().set("ann", account(1)).unwrap();
    rig.namespace().delete("ann").unwrap();
    let reply = rig.reopened().set_with("ann", quota(1), &at_version(0));
    assert_eq!(reply.map(|reply| (reply.version, reply.nseq)), Ok((1, 3)));
}

fn a_tombstone_expires(storage: Storage) {
    let life = Duration::from_secs(1);
    let mut rig = Rig::new(storage, spec(storage).tombstone_ttl(life));
    for key in ["ann", "bob"] {
        rig.namespace().set(key, account(1)).unwrap();
        rig.namespace().delete(key).unwrap();
    }
    let deleted = Timestamp::now();
    wait_until(|| Timestamp::now().since(deleted) > life);
    assert_eq!(rig.namespace().set("ann", quota(1)).unwrap().version, 1);
    assert_eq!(rig.reopened().set("bob", quota(1)).unwrap().version, 1);
}

fn awkward_keys_and_values_come_back_exactly(storage: Storage) {
    let mut rig = Rig::retaining(storage, spec(storage), keeping(100));
    let texts = [
        "a b.c",
        "\"'\\",
        "${HOME} $(id) ~",
        "# no comment",
        "é😀\u{2028}\u{feff}",
        "nil",
        "17",
        "],\tmac: \"\nentry_9: {\r\n",
        "\0\u{1b}\u{7f}",
        "'); DROP TABLE namespaces; --",
    ];
    let numbers = [i64::MIN, i64::MAX, 9_007_199_254_740_993].into_iter();
    for (text, number) in texts.into_iter().zip(numbers.cycle()) {
        let mut fields = quota(number);
        fields.extend([("note", text), ("password", text)]);
        fields.insert("tags", vec![text, ""]);
        rig.namespace().set(text, fields.clone()).unwrap();
        assert_eq!(records(&rig.reopened())[text], (1, fields));
    }
    assert_eq!(events_after(&rig.namespace(), 0).len(), texts.len());
}

fn a_singleton_is_set_emptied_and_deleted(storage: Storage) {
    let fields = [
        Field::new("port", FieldType::U64).default(25),
        Field::new("token", FieldType::String).default("").secret(),
    ];
    let mut rig = Rig::new(storage, NamespaceSpec::singleton("settings", fields));
    let both = GetOptions::default().fields(["port", "token"]);
    let written = Map::from([("port", Value::from(587)), ("token", SECRET.into())]);
    let replace = WriteOptions::default().replace();
    for body in [written.clone(), Map::new(), written] {
        let reply = rig
            .namespace()
            .set_with("", body.clone(), &replace)
            .unwrap();
        let read = rig.reopened().get_with("", &both).unwrap();
        assert_eq!(read.fields, Some(body));
        assert_eq!((read.version, read.nseq), (reply.version, reply.nseq));
    }
    let deleted = rig.namespace().delete("").unwrap();
    let settings = rig.reopened();
    assert_eq!(settings.get("").unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(settings.set("", Map::new()).unwrap().nseq, deleted.nseq + 1);
    assert_eq!(rig.reopened().get("").unwrap().fields, Some(Map::new()));
}

fn a_saga_keeps_its_outcome(storage: Storage) {
    let saga = spec(storage).lifecycle(LifecycleMode::Saga);
    let mut rig = Rig::new(storage, saga.after_set(|_| Err("no mailbox".into())));
    rig.namespace().set("ann", account(1)).unwrap();
    let accounts = rig.reopened();
    rig.service().settle();
    let kinds = events_after(&accounts, 0).into_iter().map(|e| e.kind);
    assert!(kinds.eq([EventKind::Created, EventKind::Completed]));
    let fields = accounts.get("ann").unwrap().fields.unwrap();
    let failed = Map::from([("state", "failed"), ("reason", "no mailbox")]);
    assert_eq!(fields.get("_lifecycle"), Some(&failed.into()));
}

fn the_replay_window_outlasts_compaction(storage: Storage) {
    let windowed = spec(storage).replay_window(ReplayWindow::new(10, HOUR));
    let mut rig = Rig::retaining(storage, windowed, keeping(2));
    for round in 0..40 {
        rig.namespace().set("ann", account(round)).unwrap();
    }
    let accounts = rig.reopened();
    let replayed = events_after(&accounts, 30).into_iter().map(|e| e.nseq);
    assert!(replayed.eq(31..=40));
    let refusal = accounts.watch(Some(29)).err().unwrap();
    assert_eq!(refusal.oldest_nseq(), Some(31));
}

fn concurrent_writers_each_get_their_own_result(storage: Storage) {
    const WRITERS: i64 = 8;
    let mut rig = Rig::retaining(storage, spec(storage), keeping(1000));
    let accounts = rig.namespace();
    let write = |writer: i64| {
        let won = accounts.set_with("prize", quota(writer), &at_version(0));
        for round in 1..=5 {
            let reply = accounts.set(&format!("w{writer}"), account(round)).unwrap();
            assert_eq!(reply.version, round as u64);
        }
        won.is_ok().then_some(writer)
    };
    let winners: Vec<_> = thread::scope(|scope| {
        let writers = Vec::from_iter((0..WRITERS).map(|n| scope.spawn(move || write(n))));
        let results = writers.into_iter().map(|writer| writer.join().unwrap());
        results.flatten().collect()
    });
    let accounts = rig.reopened();
    let mut stored = records(&accounts);
    assert_eq!(winners.len(), 1);
    assert_eq!(stored.remove("prize"), Some((1, quota(winners[0]))));
    assert_eq!(
        Vec::from_iter(stored.into_values()),
        vec![(5, account(5)); 8]
    );
    let numbers = events_after(&accounts, 0).into_iter().map(|e| e.nseq);
    assert!(numbers.eq(1..=41));
}

fn a_second_owner_is_refused(storage: Storage) {
    let rig = Rig::new(storage, spec(storage));
    let second = mixprops::Service::builder("maild", rig.folder()).register(spec(storage));
    let refusal = second.open().unwrap_err().to_string();
    assert!(refusal.contains("in use by another"), "{refusal}");
    rig.namespace().set("ann", quota(1)).unwrap();
}
