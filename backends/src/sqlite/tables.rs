//! The database's layout, and the statements that change it.
//!
//! `namespaces` has a row for each namespace, with its key and the start of its chain.
//! `"<name>.records"` has records and tombstones, and `"<name>.events"` the history. Bodies are
//! Mix, as in a journal.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Params, params};

use super::identity::LogFiles;
use crate::digest::{AuditKey, Digest};
use crate::disk::{Disk, OsDisk};
use crate::error::{IoContext, Result, StoreError};

/// The latest version of the layout, kept in `user_version`.
const FORMAT: u64 = 1;
const BUSY_WAIT: Duration = Duration::from_secs(10);

/// One namespace's part of the database.
pub(super) struct Tables {
    path: PathBuf,
    pub(super) namespace: String,
    /// The names of its tables, quoted.
    pub(super) records: String,
    pub(super) events: String,
    pub(super) insert_event: String,
    pub(super) put_record: String,
    pub(super) delete_record: String,
}

/// Names the database in a SQLite result.
pub(super) trait Sql<T> {
    fn sql(self, tables: &Tables) -> Result<T>;
}

impl<T> Sql<T> for rusqlite::Result<T> {
    fn sql(self, tables: &Tables) -> Result<T> {
        self.map_err(|error| StoreError::Database {
            path: tables.path.clone(),
            message: error.to_string(),
        })
    }
}

impl Tables {
    pub(super) fn new(path: PathBuf, namespace: &str) -> Self {
        let quoted = |table| format!("\"{}.{table}\"", namespace.replace('"', "\"\""));
        let (records, events) = (quoted("records"), quoted("events"));
        Self {
            path,
            namespace: namespace.to_owned(),
            insert_event: format!("INSERT INTO {events} VALUES (?1, ?2, ?3)"),
            put_record: format!(
                "INSERT INTO {records} VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (key) DO UPDATE SET version = ?2, body = ?3, deleted_at = ?4"
            ),
            delete_record: format!("DELETE FROM {records} WHERE key = ?1"),
            records,
            events,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// SQLite discards the log of a missing or empty database, with the last writes in it.
    pub(super) fn refuse_orphaned_log(&self) -> Result<()> {
        let has_content = |path: &Path| fs::metadata(path).is_ok_and(|file| file.len() > 0);
        let resolved = OsDisk.resolve(&self.path).at("resolve", &self.path)?;
        let [log, _] = LogFiles::paths(resolved);
        // In this order, since another connection may be making both.
        if has_content(&log) && !has_content(&self.path) {
            let problem =
                "is missing or empty, but its -wal file is there; put it back, or remove that too";
            return Err(StoreError::damaged(&self.path, problem));
        }
        Ok(())
    }

    /// Opens the database, unless a later release wrote it.
    pub(super) fn connect(&self, flags: OpenFlags) -> Result<Connection> {
        self.refuse_orphaned_log()?;
        let flags = flags | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags).sql(self)?;
        connection.busy_timeout(BUSY_WAIT).sql(self)?;
        let found = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        match u64::from(found.sql(self)?) {
            found if found > FORMAT => {
                let path = self.path.clone();
                Err(StoreError::NewerFormat { path, found })
            }
            _ => Ok(connection),
        }
    }

    pub(super) fn connect_to_write(&self) -> Result<Connection> {
        let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        for (pragma, value) in [("journal_mode", "WAL"), ("synchronous", "FULL")] {
            connection.pragma_update(None, pragma, value).sql(self)?;
        }
        // The log and its index appear with the first read.
        (connection.query_row("PRAGMA schema_version", [], |_| Ok(()))).sql(self)?;
        Ok(connection)
    }

    /// Does `work` in one write transaction. rusqlite's own would compile its two statements each
    /// time.
    pub(super) fn transact(
        &self,
        db: &Connection,
        work: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<()> {
        // Left open by a panic, or by a rollback that failed.
        self.roll_back(db)?;
        self.run(db, "BEGIN IMMEDIATE", [])?;
        let commit = || self.run(db, "COMMIT", []);
        let done = work(db).and_then(|()| commit().map_err(StoreError::unknown_outcome));
        done.inspect_err(|_| drop(self.roll_back(db)))
    }

    fn roll_back(&self, db: &Connection) -> Result<()> {
        if db.is_autocommit() {
            return Ok(());
        }
        self.run(db, "ROLLBACK", [])
    }

    /// Moves all that the write-ahead log has into the database.
    pub(super) fn empty_log(&self, db: &Connection) -> Result<()> {
        let is_blocked = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        if is_blocked.sql(self)? {
            return Err(StoreError::Busy(self.path.clone()));
        }
        Ok(())
    }

    pub(super) fn run(&self, db: &Connection, statement: &str, row: impl Params) -> Result<()> {
        let mut statement = db.prepare_cached(statement).sql(self)?;
        statement.execute(row).map(drop).sql(self)
    }

    /// Whether the tables are there. Those of a former name are taken over.
    pub(super) fn find(&self, db: &Connection, former_names: &[String]) -> Result<bool> {
        db.execute_batch(
            "CREATE TABLE IF NOT EXISTS namespaces (
                name TEXT PRIMARY KEY, audit_key BLOB NOT NULL, secrets TEXT NOT NULL,
                trimmed_to INTEGER NOT NULL, anchor BLOB NOT NULL) STRICT",
        )
        .sql(self)?;
        if self.exist(db)? {
            return Ok(true);
        }
        for name in former_names {
            let former = Self::new(self.path.clone(), name);
            if former.exist(db)? {
                self.take_over(db, &former)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn exist(&self, db: &Connection) -> Result<bool> {
        if !db.table_exists(None, "namespaces").sql(self)? {
            return Ok(false);
        }
        let query = db.prepare("SELECT 1 FROM namespaces WHERE name = ?1");
        (query.and_then(|mut query| query.exists([&self.namespace]))).sql(self)
    }

    pub(super) fn create(&self, db: &Connection) -> Result<()> {
        let (records, events) = (&self.records, &self.events);
        db.execute_batch(&format!(
            "CREATE TABLE {records} (
                key TEXT PRIMARY KEY, version INTEGER NOT NULL, body TEXT, deleted_at TEXT) STRICT;
             CREATE TABLE {events} (
                nseq INTEGER PRIMARY KEY, body TEXT NOT NULL, mac BLOB NOT NULL) STRICT;
             PRAGMA user_version = {FORMAT};"
        ))
        .sql(self)?;
        let (key, anchor) = (AuditKey::generate()?, Digest::default());
        let row = params![self.namespace, key.as_bytes(), anchor.as_bytes()];
        self.run(
            db,
            "INSERT INTO namespaces VALUES (?1, ?2, '[]', 0, ?3)",
            row,
        )
    }

    fn take_over(&self, db: &Connection, former: &Self) -> Result<()> {
        for (from, to) in [
            (&former.records, &self.records),
            (&former.events, &self.events),
        ] {
            self.run(db, &format!("ALTER TABLE {from} RENAME TO {to}"), [])?;
        }
        let names = [&self.namespace, &former.namespace];
        self.run(db, "UPDATE namespaces SET name = ?1 WHERE name = ?2", names)
    }

    /// Drops the events up to `nseq`. The MAC of that one anchors those that stay.
    pub(super) fn trim_events(&self, db: &Connection, nseq: u64) -> Result<()> {
        let (events, nseq) = (&self.events, nseq.cast_signed());
        let anchor = format!(
            "UPDATE namespaces SET trimmed_to = ?1, anchor = (SELECT mac FROM {events} WHERE nseq = ?1)
             WHERE name = ?2"
        );
        self.run(db, &anchor, params![nseq, self.namespace])?;
        self.run(
            db,
            &format!("DELETE FROM {events} WHERE nseq <= ?1"),
            [nseq],
        )
    }

    pub(super) fn forget_tombstones(
        &self,
        db: &Connection,
        is_expired: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let query = format!("SELECT key FROM {} WHERE body IS NULL", self.records);
        let mut query = db.prepare(&query).sql(self)?;
        let keys = query.query_map([], |row| row.get(0)).sql(self)?;
        let keys: Vec<String> = keys.collect::<Result<_, _>>().sql(self)?;
        let mut expired = keys.iter().filter(|key| is_expired(key));
        expired.try_for_each(|key| self.run(db, &self.delete_record, [key]))
    }
}
