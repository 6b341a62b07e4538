//! A service with the benchmark's accounts in it.

use std::fs;
use std::path::{Path, PathBuf};

use mixprops::{
    Field, FieldType, Map, Namespace, NamespaceSpec, Service, ServiceBuilder, Storage, Value,
};
use mixprops_text::Format;
use tempfile::TempDir;

use crate::common::accounts::{account, accounts};

pub(crate) struct Fixture {
    pub(crate) folder: TempDir,
    storage: Storage,
}

impl Fixture {
    /// An empty folder. It is under `target/`, since the system's temporary folder may be in memory.
    pub(crate) fn empty(storage: Storage) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { folder, storage }
    }

    /// A closed state folder with `count` accounts.
    pub(crate) fn new(storage: Storage, count: usize) -> Self {
        let fixture = Self::empty(storage);
        match mixprops_text::Format::of_storage(storage) {
            Some(format) => {
                fs::write(fixture.file(), format.write(&records(count)).unwrap()).unwrap();
                fixture.open();
            }
            None => {
                let accounts = fixture.accounts();
                for account in (0..count).map(account) {
                    accounts
                        .set(&account.email, mixdata::to_value(&account).unwrap())
                        .unwrap();
                }
            }
        }
        fixture
    }

    pub(crate) fn format(&self) -> Format {
        mixprops_text::Format::of_storage(self.storage).unwrap()
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder
            .path()
            .join(format!("accounts.{}", self.format().extension()))
    }

    pub(crate) fn open(&self) -> Service {
        open(self.folder.path(), self.storage)
    }

    pub(crate) fn accounts(&self) -> Namespace {
        self.open().namespace("accounts").unwrap()
    }
}

pub(crate) fn builder(state_dir: &Path, storage: Storage) -> ServiceBuilder {
    let fields = [
        Field::new("email", FieldType::Email),
        Field::new("username", FieldType::String)
            .regex("^[a-z0-9_-]+$")
            .unique(),
        Field::new("password_hash", FieldType::String).secret(),
        Field::new("quota_mb", FieldType::U64).default(500).min(1),
        Field::new("spam_enabled", FieldType::Bool).default(true),
        Field::new("spam_threshold", FieldType::F64).default(5.0),
        Field::new("aliases", FieldType::list(FieldType::Email)),
    ];
    let spec = NamespaceSpec::collection("accounts", "email", fields).storage(storage);
    Service::builder("maild", state_dir).register(spec)
}

pub(crate) fn open(state_dir: &Path, storage: Storage) -> Service {
    let service = builder(state_dir, storage).open().unwrap();
    assert_eq!(service.namespace("accounts").unwrap().outage(), None);
    service
}

/// The accounts as a record file has them: by key, without the key's field.
pub(crate) fn records(count: usize) -> Value {
    let mut records = mixdata::to_value(&accounts(count)).unwrap();
    for (_, record) in records.as_map_mut().unwrap().iter_mut() {
        record.as_map_mut().unwrap().remove("email");
    }
    records
}

pub(crate) fn key(n: usize) -> String {
    format!("user{n}@example.org")
}

/// Gives account `n` a quota that no fixture has, and that differs from turn to turn.
pub(crate) fn set_quota(accounts: &Namespace, n: usize, turn: usize) {
    accounts
        .set(&key(n), Map::from([("quota_mb", 10_000 + turn)]))
        .unwrap();
}
