//! State folders that releases wrote, which every later one must open whole.
//!
//! Never change a folder in `fixtures/`. When the storage format changes, name the new one in
//! `write_fixtures` and run
//! `cargo test -p mixprops --test embedding -- --ignored write_fixtures`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mixprops::{
    AuditEvent, ErrorCode, Lifecycle, LifecycleMode, NamespaceSpec, Property, RecordEvent,
    ReplayWindow, Service, ServiceBuilder, Storage,
};
use mixprops_admin::{StoredNamespace, verify};
use mixprops_backends::{Host, Retention};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const STORAGES: &[Storage] = &[
    Storage::Mix,
    Storage::Toml,
    #[cfg(feature = "sqlite")]
    Storage::Sqlite,
];
/// So that no tombstone or event of a fixture expires.
const AGES: Duration = Duration::from_secs(500 * 365 * 86_400);
const KEPT_EVENTS: usize = 12;
/// Under its own name, a sidecar's `.gitignore` would keep the sidecar out of the repository.
const GITIGNORE: [&str; 2] = [".gitignore", "dot-gitignore"];

#[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
struct Tenant {
    #[property(primary_key)]
    name: String,
    #[property(default = 1)]
    seats: i64,
    #[property(default = 0.5)]
    share: f64,
    domains: Vec<String>,
    #[property(secret)]
    token: Option<String>,
}

fn tenant(name: &str, seats: i64) -> Tenant {
    Tenant {
        name: name.to_owned(),
        seats,
        share: 0.1,
        domains: vec!["bücher.example".into()],
        token: Some(format!("secret of {name}")),
    }
}

fn spec(storage: Storage) -> NamespaceSpec {
    Tenant::spec("tenants")
        .storage(storage)
        .lifecycle(LifecycleMode::Saga)
        .tombstone_ttl(AGES)
        .replay_window(ReplayWindow::new(KEPT_EVENTS, AGES))
}

fn builder(folder: &Path, spec: NamespaceSpec) -> ServiceBuilder {
    Service::builder("hostd", folder).register(spec)
}

/// The last events, as the release that wrote them served them.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct History {
    nseq: u64,
    events: Vec<RecordEvent>,
    audit: Vec<AuditEvent>,
}

fn history(service: &Service) -> History {
    let tenants = service.namespace("tenants").unwrap();
    let nseq = tenants.watch(None).unwrap().caught_up().unwrap();
    let since = Some(nseq - KEPT_EVENTS as u64);
    History {
        nseq,
        events: tenants.watch(since).unwrap().take_replayed(),
        audit: tenants.audit(since).unwrap().take_replayed(),
    }
}

/// Every file below `folder`, by its relative path.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            let inner = files(&entry.path()).into_iter();
            found.extend(inner.map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

fn copy(from: &Path, to: &Path, [old_name, new_name]: [&str; 2]) {
    for (mut path, bytes) in files(from) {
        if path.ends_with(old_name) {
            path.set_file_name(new_name);
        }
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::write(to.join(path), bytes).unwrap();
    }
}

/// A copy of each fixture, with its history.
fn fixtures() -> Vec<(Storage, TempDir, History)> {
    let releases = fs::read_dir(FIXTURES).unwrap().map(|it| it.unwrap().path());
    let mut copies = Vec::new();
    for release in releases.filter(|path| path.is_dir()) {
        for &storage in STORAGES {
            let (fixture, folder) = (release.join(storage.to_string()), TempDir::new().unwrap());
            copy(&fixture, folder.path(), [GITIGNORE[1], GITIGNORE[0]]);
            let history = fs::read(fixture.with_extension("history.json")).unwrap();
            copies.push((storage, folder, serde_json::from_slice(&history).unwrap()));
        }
    }
    assert!(copies.len() >= STORAGES.len());
    copies
}

#[test]
fn every_releases_folder_opens_with_its_records_and_history() {
    for (storage, folder, mut expected) in fixtures() {
        // Through the stored schema, as the operator's commands read it.
        let stored = StoredNamespace::open(&Host::real(), folder.path(), "hostd.tenants").unwrap();
        let verification = verify(&stored).unwrap();
        assert!(verification.sound, "{verification:?}");

        let service = builder(folder.path(), spec(storage)).defer_hooks();
        let service = service.open().unwrap();
        // The same last event, so opening was not taken for a hand edit.
        let mut found = history(&service);
        // The first release's events named no paths, and each stood alone.
        for (event, expected) in found.events.iter_mut().zip(&mut expected.events) {
            expected.transaction = expected.transaction.max(expected.nseq);
            event.paths_changed.truncate(expected.paths_changed.len());
        }
        for event in &mut expected.audit {
            event.transaction = event.transaction.max(event.nseq);
        }
        assert_eq!(found, expected, "{storage}");

        let tenants = service.typed::<Tenant>("tenants").unwrap();
        let reason = "no room".to_owned();
        let edited_version = if storage == Storage::Sqlite { 4 } else { 3 };
        let records = [
            (tenant("active", i64::MAX), 20, Lifecycle::Active),
            (tenant("edited", 78), edited_version, Lifecycle::Active),
            (tenant("failed", 3), 2, Lifecycle::Failed { reason }),
            (tenant("pending", 4), 1, Lifecycle::Provisioning),
        ];
        assert_eq!(tenants.list().unwrap().len(), records.len());
        for (record, version, lifecycle) in records {
            let found = tenants.get_versioned(&record.name).unwrap().unwrap();
            let found = (found.record, found.version, found.lifecycle);
            assert_eq!(found, (record, version, Some(lifecycle)), "{storage}");
        }
    }
}

#[test]
fn every_releases_folder_finishes_its_saga_and_takes_writes() {
    for (storage, folder, before) in fixtures() {
        let builder = || builder(folder.path(), spec(storage));
        let service = builder().open().unwrap();
        service.settle();
        let tenants = service.typed::<Tenant>("tenants").unwrap();
        let pending = tenants.get_versioned("pending").unwrap().unwrap();
        assert_eq!(pending.lifecycle, Some(Lifecycle::Active), "{storage}");

        // Each goes on from its tombstone: one is in the snapshot, and one after it.
        for (name, nseq) in [("gone early", 2), ("gone late", 4)] {
            let reply = tenants.create(&tenant(name, 1)).unwrap();
            assert_eq!((reply.version, reply.nseq), (4, before.nseq + nseq));
        }
        let after = history(&service);
        service.close();
        assert_eq!(history(&builder().open().unwrap()), after, "{storage}");
    }
}

#[test]
fn a_folder_from_a_later_release_is_refused_untouched() {
    let respell = |old: &'static str, new: &'static str| {
        move |bytes: Vec<u8>| {
            let text = String::from_utf8(bytes).unwrap();
            text.replacen(old, new, 1).into_bytes()
        }
    };
    refused_untouched("history.journal.mix", respell("format: ", "format: 99"));
    refused_untouched(
        "schema.spec.mix",
        respell("format_version: ", "format_version: 99"),
    );
    #[cfg(feature = "sqlite")]
    refused_untouched("properties.sqlite", |mut bytes| {
        // `user_version`, in the database's header.
        bytes[60..64].copy_from_slice(&991_u32.to_be_bytes());
        bytes
    });
}

fn refused_untouched(name: &str, raise_version: impl Fn(Vec<u8>) -> Vec<u8>) {
    let mut tried = 0;
    for (storage, folder, _) in fixtures() {
        let folder = folder.path();
        let Some((path, bytes)) = files(folder).into_iter().find(|it| it.0.ends_with(name)) else {
            continue;
        };
        fs::write(folder.join(path), raise_version(bytes)).unwrap();
        let before = files(folder);
        // An earlier release is likely to declare something else.
        let opened = builder(folder, spec(storage).help("Older")).open();
        let error = opened.unwrap_err();
        assert_eq!(error.code(), ErrorCode::StorageError);
        let message = error.to_string();
        assert!(message.contains(name) && message.contains("99"), "{error}");
        let after = files(folder);
        let paths = before.keys().chain(after.keys());
        let touched = Vec::from_iter(paths.filter(|&path| before.get(path) != after.get(path)));
        assert!(touched.is_empty(), "{storage}, {name}: {touched:?}");
        tried += 1;
    }
    assert!(tried > 0, "no fixture has {name}");
}

#[test]
#[ignore = "writes into the repository"]
fn write_fixtures() {
    let release = Path::new(FIXTURES).join("format-2");
    fs::create_dir(&release).expect("a release's fixtures are written once");
    for &storage in STORAGES {
        let (folder, fixture) = (TempDir::new().unwrap(), release.join(storage.to_string()));
        live_a_life(folder.path(), storage);
        copy(folder.path(), &fixture, GITIGNORE);
        let reopened = builder(folder.path(), spec(storage)).defer_hooks().open();
        let history = serde_json::to_string_pretty(&history(&reopened.unwrap())).unwrap();
        fs::write(fixture.with_extension("history.json"), history + "\n").unwrap();
    }
}

fn live_a_life(folder: &Path, storage: Storage) {
    let spec = spec(storage).after_set(|call| match call.key() {
        "failed" => Err("no room".into()),
        "pending" => {
            call.service().close();
            Ok(())
        }
        _ => Ok(()),
    });
    let open = |slack_bytes| {
        let retention = Retention {
            events: KEPT_EVENTS,
            slack_bytes,
            ..Retention::default()
        };
        let builder = builder(folder, spec.clone())
            .live_edits(false)
            .simulate(Host::real(), retention);
        let service = builder.open().unwrap();
        (service.typed::<Tenant>("tenants").unwrap(), service)
    };

    // With no slack, the journal is compacted again and again.
    let (tenants, service) = open(0);
    tenants.set(&tenant("gone early", 1)).unwrap();
    tenants.delete("gone early").unwrap();
    tenants.set(&tenant("failed", 3)).unwrap();
    for seats in i64::MAX - 9..=i64::MAX {
        tenants.set(&tenant("active", seats)).unwrap();
        service.settle();
    }
    service.close();

    let (tenants, service) = open(u64::MAX);
    let edited = tenant("edited", 77);
    tenants.with_cause("a trial").set(&edited).unwrap();
    if storage == Storage::Sqlite {
        tenants.update("edited", |it| it.seats = 78).unwrap();
    } else {
        let file = folder.join(format!("tenants.{storage}"));
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, text.replace(" 77", " 78") + "# edited by hand\n").unwrap();
        service.settle();
    }
    tenants.set(&tenant("gone late", 1)).unwrap();
    tenants.delete("gone late").unwrap();
    tenants.set(&tenant("pending", 4)).unwrap_err();
}
