//! What a daemon would do without mixprops.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use rusqlite::{Connection, params};

use crate::common::accounts::account;

/// Writes a temporary file, syncs it, renames it and syncs the folder.
pub(crate) fn bare_replace(path: &Path, bytes: &[u8]) {
    let temporary = path.with_extension("tmp");
    let mut file = File::create(&temporary).unwrap();
    file.write_all(bytes).unwrap();
    file.sync_all().unwrap();
    fs::rename(&temporary, path).unwrap();
    File::open(path.parent().unwrap())
        .unwrap()
        .sync_all()
        .unwrap();
}

/// Reads a TOML file, changes one value with `toml_edit`, and replaces the file.
pub(crate) fn toml_edit_rewrite(path: &Path, key: &str, quota: i64) {
    let mut document: toml_edit::DocumentMut = fs::read_to_string(path).unwrap().parse().unwrap();
    document[key]["quota_mb"] = toml_edit::value(quota);
    bare_replace(path, document.to_string().as_bytes());
}

/// WAL and `synchronous=FULL`; each write is a transaction with a record row and an event row.
/// Writers share one connection, which is quicker than making them poll SQLite's busy handler.
pub(crate) struct PlainSqlite(Mutex<Connection>);

impl PlainSqlite {
    pub(crate) fn new(folder: &Path, count: usize) -> Self {
        let connection = Connection::open(folder.join("plain.sqlite")).unwrap();
        let setup = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            CREATE TABLE records (key TEXT PRIMARY KEY, version INTEGER, body TEXT);
            CREATE TABLE events (nseq INTEGER PRIMARY KEY, key TEXT, body TEXT);";
        connection.execute_batch(setup).unwrap();
        let database = Self(Mutex::new(connection));
        (0..count).for_each(|n| database.set_quota(n, 0));
        database
    }

    pub(crate) fn set_quota(&self, n: usize, turn: usize) {
        let mut account = account(n);
        account.quota_mb = 10_000 + turn as u64;
        let body = serde_json::to_string(&account).unwrap();
        let mut connection = self.0.lock().unwrap();
        let transaction = connection.transaction().unwrap();
        for statement in [
            "INSERT INTO records VALUES (?1, 1, ?2)
             ON CONFLICT (key) DO UPDATE SET version = version + 1, body = ?2",
            "INSERT INTO events (key, body) VALUES (?1, ?2)",
        ] {
            let mut statement = transaction.prepare_cached(statement).unwrap();
            statement.execute(params![account.email, body]).unwrap();
        }
        transaction.commit().unwrap();
    }
}
