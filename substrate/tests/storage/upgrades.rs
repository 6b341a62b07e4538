//! State that an earlier or a later daemon wrote.

use std::fs;
use std::path::PathBuf;

use mixprops::{Field, FieldType, LifecycleMode, Map, NamespaceSpec, Storage};

use crate::accounts::{SECRET, account, contains, events_after, fields, quota, read_all, spec};
use crate::rig::{DURABLE_STORES, FILE_STORES, Rig, keeping};

fn files_with(rig: &Rig, text: &str) -> Vec<PathBuf> {
    let mut files = Rig::files_in(rig.folder());
    files.retain(|_, bytes| contains(bytes, text));
    files.into_keys().collect()
}

/// A saga whose failures quote the password.
fn with_password(version: u32, mark: fn(Field) -> Field) -> NamespaceSpec {
    let mut fields = fields();
    let text = FieldType::Option(Box::new(FieldType::String));
    *fields.last_mut().unwrap() = mark(Field::new("password", text));
    NamespaceSpec::collection("accounts", "name", fields)
        .since_version(version)
        .lifecycle(LifecycleMode::Saga)
        .after_set(|call| Err(format!("cannot use {:?}", call.new_fields()).into()))
}

#[test]
fn a_field_that_becomes_secret_leaves_no_trace_in_the_history() {
    for &storage in DURABLE_STORES {
        // It has been secret before, which must not pass for its being masked still.
        let mut rig = Rig::retaining(storage, with_password(2, Field::secret), keeping(4));
        rig.spec = with_password(3, |field| field);
        let accounts = rig.reopened();
        for amount in 100..112 {
            accounts
                .set(&format!("k{}", amount % 3), account(amount))
                .unwrap();
        }
        accounts.delete("k0").unwrap();
        let (nseq, _) = read_all(&accounts).unwrap();
        rig.stop();
        assert_ne!(
            files_with(&rig, &format!("{SECRET}-105")),
            [""; 0].map(PathBuf::from)
        );

        rig.spec = with_password(4, Field::secret);
        let accounts = rig.reopened();
        for earlier in 100..109 {
            let traces = files_with(&rig, &format!("{SECRET}-{earlier}"));
            assert!(traces.is_empty(), "{earlier} in {traces:?}");
        }
        let holders = files_with(&rig, SECRET);
        assert!(
            !holders
                .iter()
                .any(|path| path.ends_with("history.journal.mix"))
        );
        let told = format!("{:?}{:?}", events_after(&accounts, 0), accounts.get("k1"));
        assert!(!told.contains(SECRET), "{told}");
        let (found, records) = read_all(&rig.reopened()).unwrap();
        assert_eq!((found, &records["k1"].1), (nseq, &account(109)));
    }
}

#[test]
fn a_namespace_renamed_through_an_alias_keeps_its_records_and_history() {
    for &storage in DURABLE_STORES {
        let mut rig = Rig::new(
            storage,
            NamespaceSpec::collection("users", "name", fields()),
        );
        rig.namespace().set("ann", account(1)).unwrap();
        let before = read_all(&rig.namespace()).unwrap();
        rig.spec = spec(storage).alias("users");
        let accounts = rig.reopened();
        assert_eq!(read_all(&accounts).unwrap(), before);
        assert_eq!(accounts.set("ann", quota(2)).unwrap().version, 2);
        assert_eq!(events_after(&rig.reopened(), 0).len(), 2);
        let mut names = Rig::files_in(rig.folder()).into_keys();
        assert_eq!(
            names.find(|path| path.to_string_lossy().contains("/users")),
            None
        );
    }
}

#[track_caller]
fn assert_refused_untouched(mut rig: Rig) {
    let before = Rig::files_in(rig.folder());
    let refusal = rig.start().unwrap_err().to_string();
    assert!(refusal.contains("version 3, which is newer"), "{refusal}");
    assert!(Rig::files_in(rig.folder()) == before);
}

/// Stopped, and about to start with a declaration that would have to be stored.
fn upgraded(storage: Storage) -> Rig {
    let mut rig = Rig::new(storage, spec(storage));
    rig.namespace().set("ann", Map::new()).unwrap();
    rig.stop();
    rig.spec = spec(storage).help("Mail accounts");
    rig
}

#[test]
fn a_newer_journal_or_declaration_is_refused_untouched() {
    for (name, label) in [
        ("history.journal.mix", "format"),
        ("schema.spec.mix", "format_version"),
    ] {
        let rig = upgraded(Storage::Mix);
        let path = rig.path("accounts.sidecar").join(name);
        let text = fs::read_to_string(&path).unwrap();
        fs::write(
            path,
            text.replacen(&format!("{label}: 2"), &format!("{label}: 3"), 1),
        )
        .unwrap();
        assert_refused_untouched(rig);
    }
}

#[test]
#[cfg(feature = "sqlite")]
fn a_newer_database_is_refused_untouched() {
    let rig = upgraded(Storage::Sqlite);
    let database = rusqlite::Connection::open(rig.path("properties.sqlite")).unwrap();
    database.pragma_update(None, "user_version", 3).unwrap();
    drop(database);
    assert_refused_untouched(rig);
}

#[test]
fn a_secret_that_left_the_schema_behind_its_back_stays_hidden() {
    for storage in FILE_STORES {
        let mut rig = Rig::new(storage, spec(storage));
        rig.namespace().set("ann", account(1)).unwrap();
        rig.stop();
        fs::remove_file(rig.path("accounts.sidecar/schema.spec.mix")).unwrap();
        let others = fields().into_iter().filter(|field| !field.is_secret());
        rig.spec = NamespaceSpec::collection("accounts", "name", others);
        let accounts = rig.reopened();
        assert!(!format!("{:?}", accounts.get("ann").unwrap()).contains(SECRET));
        accounts.delete("ann").unwrap();
        let journal = fs::read(rig.path("accounts.sidecar/history.journal.mix")).unwrap();
        assert!(!contains(&journal, SECRET));
    }
}
