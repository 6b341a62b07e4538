//! What a daemon would do without mixprops.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::{Connection, params};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::common::accounts::{Account, account};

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

/// The writes and the four syncs of our commit, and nothing else: what any program that keeps its
/// promises this way must pay on this disk.
pub(crate) struct BareCommit {
    path: PathBuf,
    journal: File,
}

impl BareCommit {
    pub(crate) fn new(folder: &Path) -> Self {
        let path = folder.join("committed");
        fs::write(&path, "").unwrap();
        let journal = File::create(folder.join("journal")).unwrap();
        Self { path, journal }
    }

    pub(crate) fn commit(&mut self, bytes: &[u8], events: usize) {
        const EVENT_BYTES: usize = 900;
        const OUTCOME: [u8; 112] = [b'd'; 112];
        let staged = self.path.with_extension("staged");
        let mut file = File::create(&staged).unwrap();
        file.write_all(bytes).unwrap();
        file.sync_all().unwrap();
        self.journal
            .write_all(&vec![b' '; events * EVENT_BYTES + OUTCOME.len()])
            .unwrap();
        self.journal.sync_data().unwrap();
        renameat_with(CWD, &staged, CWD, &self.path, RenameFlags::EXCHANGE).unwrap();
        File::open(self.path.parent().unwrap())
            .unwrap()
            .sync_all()
            .unwrap();
        self.journal.seek_relative(-(OUTCOME.len() as i64)).unwrap();
        self.journal.write_all(&OUTCOME).unwrap();
        self.journal.sync_data().unwrap();
        fs::remove_file(staged).unwrap();
    }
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
        self.put_all(&[account]);
    }

    /// Writes the accounts in one transaction.
    pub(crate) fn put_all(&self, accounts: &[Account]) {
        let bodies = Vec::from_iter(accounts.iter().map(|it| serde_json::to_string(it).unwrap()));
        let mut connection = self.0.lock().unwrap();
        let transaction = connection.transaction().unwrap();
        for statement in [
            "INSERT INTO records VALUES (?1, 1, ?2)
             ON CONFLICT (key) DO UPDATE SET version = version + 1, body = ?2",
            "INSERT INTO events (key, body) VALUES (?1, ?2)",
        ] {
            let mut statement = transaction.prepare_cached(statement).unwrap();
            for (account, body) in accounts.iter().zip(&bodies) {
                statement.execute(params![account.email, body]).unwrap();
            }
        }
        transaction.commit().unwrap();
    }
}
