//! A daemon's own function that changes stored records for a new schema.

use mixprops::{Field, FieldType, NamespaceSpec, OutageKind, SchemaVersion, Storage, Value};

use crate::support::*;

fn first(storage: Storage) -> NamespaceSpec {
    accounts_with([quota(), text("token").secret()])
        .storage(storage)
        .since_version(1)
}

/// The quota was in thousands.
fn second(storage: Storage) -> NamespaceSpec {
    first(storage).since_version(2).migrate(|from, record| {
        assert_eq!(from, SchemaVersion::from(1));
        let quota = record
            .get("quota")
            .and_then(Value::as_u64)
            .ok_or("no quota")?;
        record.insert("quota", quota * 1000);
        Ok(())
    })
}

/// The quota has become text, and is called `limit`.
fn retyped(storage: Storage) -> NamespaceSpec {
    let spec = accounts_with([Field::new("limit", FieldType::String)]);
    spec.storage(storage).since_version(1).migrate(|_, record| {
        let quota = record.remove("quota").ok_or("no quota")?;
        record.insert("limit", format!("{quota}k"));
        Ok(())
    })
}

fn stored(storage: Storage) -> Folder {
    let daemon = Daemon::start(first(storage));
    daemon.put("ann", 1);
    daemon.put("bob", 2);
    daemon.stop()
}

#[test]
fn a_higher_version_migrates_every_record_once_and_is_audited() {
    for &storage in DURABLE_STORAGES {
        let daemon = stored(storage).open(second(storage));
        let events = daemon.audit(Some(2)).unwrap().take_replayed();
        let actors = Vec::from_iter(events.iter().map(|event| &*event.actor));
        assert_eq!(actors, ["daemon:migration"; 2]);

        // As after a crash between the commit and the note of it.
        let folder = daemon.stop();
        folder.write("accounts.sidecar/reached.mix", "version: \"1\"\n");
        let daemon = folder.open(second(storage));
        daemon.put("cy", 3);
        let daemon = daemon
            .stop()
            .open(first(storage))
            .stop()
            .open(second(storage));
        let quotas = ["ann", "bob", "cy"].map(|key| daemon.fields(key)["quota"].clone());
        assert_eq!(quotas, [1000, 2000, 3]);
    }
}

#[test]
fn a_migration_is_still_due_after_a_start_that_failed_it() {
    for &storage in DURABLE_STORAGES {
        let daemon = stored(storage).open(first(storage));
        daemon.set("bob", value!({"token": "hunter2"})).unwrap();
        let failing = second(storage).migrate(|_, record| match record.get("token") {
            Some(token) => Err(format!("bad token {token}").into()),
            None => Ok(_ = record.insert("quota", 7)),
        });
        let daemon = daemon.stop().open(failing);
        let outage = daemon.outage().unwrap();
        assert_eq!(outage.kind, OutageKind::Broken);
        assert!(
            outage.message.contains(r#"record "bob": bad token "***""#),
            "{outage}"
        );
        let daemon = daemon.stop().open(second(storage));
        assert_eq!(daemon.fields("ann")["quota"], 1000);
    }
}

#[test]
fn records_that_cannot_be_read_are_migrated_without_a_higher_version() {
    for &storage in DURABLE_STORAGES {
        let daemon = stored(storage)
            .open(retyped(storage))
            .stop()
            .open(retyped(storage));
        assert_wire!(daemon.fields("bob"), {"id": "bob", "limit": "2k"});
        assert_eq!(daemon.history().len(), 4);
    }
}

#[test]
fn an_edit_from_before_the_upgrade_is_migrated_with_the_rest() {
    let folder = stored(Storage::Mix);
    folder.write(
        "accounts.mix",
        &(folder.read("accounts.mix") + "cy: { quota: 3 }\n"),
    );
    let daemon = folder.open(retyped(Storage::Mix));
    assert_wire!(daemon.fields("cy"), {"id": "cy", "limit": "3k"});
}
