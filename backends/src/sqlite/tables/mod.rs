//! The database's layout, and the statements that change it.
//!
//! `namespaces` has a row for each namespace, with its key and the start of its chain.
//! `"<name>.records"` has records and tombstones, and `"<name>.events"` the history. Bodies are
//! Mix, as in a journal.

mod mask;
mod read;
mod transfer;
mod trim;

use mixprops_schema::Schema;
use rusqlite::params;

use super::connection::{Connection, FORMAT};
use crate::error::Result;
use crate::model::{AuditKey, Digest, Event, NewHistory, Transition, encode};

/// One namespace's part of the database.
pub(super) struct Tables {
    namespace: String,
    /// The names of its tables, quoted.
    records: String,
    events: String,
    insert_event: String,
    put_record: String,
    delete_record: String,
}

/// The ends of a namespace's chain of events.
#[derive(Clone)]
pub(super) struct Chain {
    pub(super) key: AuditKey,
    /// The fields that are masked in every event.
    secrets: Vec<String>,
    /// The events up to here are gone.
    pub(super) trimmed_to: u64,
    /// The MAC before the first event that is left.
    anchor: Digest,
    /// The MAC of the last event.
    pub(super) tip: Digest,
}

impl Tables {
    pub(super) fn new(namespace: &str) -> Self {
        let quoted = |table| format!("\"{}.{table}\"", namespace.replace('"', "\"\""));
        let (records, events) = (quoted("records"), quoted("events"));
        Self {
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

    /// Whether the tables are there. Those of a former name are taken over.
    pub(super) fn find(&self, db: &Connection, former_names: &[String]) -> Result<bool> {
        if self.exist(db)? {
            return Ok(true);
        }
        for former in former_names.iter().map(|name| Self::new(name)) {
            if former.exist(db)? {
                for (from, to) in [
                    (&former.records, &self.records),
                    (&former.events, &self.events),
                ] {
                    db.run_all(&format!("ALTER TABLE {from} RENAME TO {to}"))?;
                }
                let names = [&self.namespace, &former.namespace];
                db.run("UPDATE namespaces SET name = ?1 WHERE name = ?2", names)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn exist(&self, db: &Connection) -> Result<bool> {
        let query = "SELECT 1 FROM namespaces WHERE name = ?1";
        Ok(db.has_table("namespaces")? && db.row::<(i64,)>(query, [&self.namespace])?.is_some())
    }

    pub(super) fn create(&self, db: &Connection) -> Result<()> {
        let (records, events) = (&self.records, &self.events);
        db.run_all(&format!(
            "CREATE TABLE IF NOT EXISTS namespaces (
                name TEXT PRIMARY KEY, audit_key BLOB NOT NULL, secrets TEXT NOT NULL,
                trimmed_to INTEGER NOT NULL, anchor BLOB NOT NULL) STRICT;
             CREATE TABLE {records} (
                key TEXT PRIMARY KEY, version INTEGER NOT NULL, body TEXT, deleted_at TEXT) STRICT;
             CREATE TABLE {events} (
                nseq INTEGER PRIMARY KEY, body TEXT NOT NULL, mac BLOB NOT NULL) STRICT;
             PRAGMA user_version = {FORMAT};"
        ))?;
        let (key, anchor) = (AuditKey::generate()?, Digest::default());
        let row = params![self.namespace, key.as_bytes(), anchor.as_bytes()];
        db.run("INSERT INTO namespaces VALUES (?1, ?2, '[]', 0, ?3)", row)
    }

    /// Adds the transitions to the chain that ends at `tip`, and returns its new end.
    pub(super) fn append(
        &self,
        db: &Connection,
        schema: &Schema,
        key: &AuditKey,
        mut tip: Digest,
        transitions: &[Transition],
        keeps_tombstones: bool,
    ) -> Result<Digest> {
        for transition @ Transition { event, record, .. } in transitions {
            tip = self.add_event(db, key, tip, &transition.told(schema, key))?;
            if record.is_none() && !keeps_tombstones {
                db.run(&self.delete_record, [&event.key])?;
                continue;
            }
            let body = record.as_deref().map(encode).transpose()?;
            let deleted_at = record.is_none().then(|| event.at.to_string());
            db.run(
                &self.put_record,
                params![event.key, event.version.cast_signed(), body, deleted_at],
            )?;
        }
        Ok(tip)
    }

    fn add_event(
        &self,
        db: &Connection,
        key: &AuditKey,
        tip: Digest,
        event: &Event,
    ) -> Result<Digest> {
        let body = encode(event)?;
        let tip = key.link(tip, body.as_bytes());
        let row = params![event.nseq.cast_signed(), body, tip.as_bytes()];
        db.run(&self.insert_event, row).map(|()| tip)
    }

    /// Replaces the history and the records by those of `new`.
    pub(super) fn start_over(
        &self,
        db: &Connection,
        schema: &Schema,
        new: &NewHistory,
    ) -> Result<()> {
        let (records, events, anchor) = (&self.records, &self.events, Digest::default());
        db.run_all(&format!("DELETE FROM {records}; DELETE FROM {events}"))?;
        db.run(
            "UPDATE namespaces SET audit_key = ?2, trimmed_to = ?3, anchor = ?4 WHERE name = ?1",
            params![
                self.namespace,
                new.key.as_bytes(),
                new.ledger.nseq.cast_signed(),
                anchor.as_bytes()
            ],
        )?;
        self.append(db, schema, &new.key, anchor, &new.transitions, false)
            .map(drop)
    }

    pub(super) fn forget_tombstones(
        &self,
        db: &Connection,
        is_expired: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut expired = Vec::new();
        let query = format!("SELECT key FROM {} WHERE body IS NULL", self.records);
        db.each_row(&query, [], |(key,): (String,)| {
            expired.extend(is_expired(&key).then_some(key));
            Ok(())
        })?;
        expired
            .iter()
            .try_for_each(|key| db.run(&self.delete_record, [key]))
    }
}
