//! Reads a namespace out of the database, and checks it.

use std::sync::Arc;

use mixprops_schema::Declaration;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::identity::identity_of;
use super::loss;
use super::tables::{Sql, Tables};
use crate::digest::{AuditKey, Digest};
use crate::error::{Result, StoreError};
use crate::event::Event;
use crate::journal::decode;
use crate::ledger::{Ledger, Tombstone};
use crate::sidecar::Sidecar;

/// The ends of a namespace's chain of events.
pub(super) struct Chain {
    pub(super) key: AuditKey,
    /// The fields that are masked in every event.
    pub(super) secrets: Vec<String>,
    pub(super) trimmed_to: u64,
    /// The MAC before the first event that is left.
    pub(super) anchor: Digest,
    pub(super) tip: Digest,
}

/// A SQLite namespace at one moment, seen from outside the daemon.
pub struct DatabaseSurvey {
    /// The records, with their secrets.
    pub ledger: Ledger,
    /// The last events, oldest first.
    pub events: Vec<Event>,
    /// How many events it has in all.
    pub retained: usize,
    /// The key of its hashes.
    pub audit_key: AuditKey,
    /// Where the chain of events breaks, if it does.
    pub damage: Option<StoreError>,
}

/// Reads a namespace and its last `events` events, and checks the chain, without writing.
pub fn survey_database(
    sidecar: &Sidecar,
    declaration: &Declaration,
    events: usize,
) -> Result<DatabaseSurvey> {
    let tables = Tables::new(sidecar.database_file(), sidecar.namespace());
    if identity_of(tables.path())?.is_none() {
        return Err(loss(sidecar));
    }
    let mut connection = tables.connect(OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let db = connection.transaction().sql(&tables)?;
    if !tables.exist(&db)? {
        return Err(loss(sidecar));
    }
    let chain = tables.chain(&db)?;
    let ledger = tables.ledger(&db, declaration)?;
    Ok(DatabaseSurvey {
        events: tables.last_events(&db, events)?,
        retained: ledger.nseq.saturating_sub(chain.trimmed_to) as usize,
        damage: (tables
            .verify_pages(&db)
            .and_then(|()| tables.verify_chain(&db, &chain)))
        .err(),
        audit_key: chain.key,
        ledger,
    })
}

impl Tables {
    pub(super) fn chain(&self, db: &Connection) -> Result<Chain> {
        let query = "SELECT audit_key, secrets, trimmed_to, anchor FROM namespaces WHERE name = ?1";
        let row = db.query_row(query, [&self.namespace], |row| row.try_into());
        let (key, secrets, trimmed_to, anchor): (_, String, i64, _) = row.sql(self)?;
        let query = format!("SELECT mac FROM {} ORDER BY nseq DESC LIMIT 1", self.events);
        let tip = db
            .query_row(&query, [], |row| row.get(0))
            .optional()
            .sql(self)?;
        Ok(Chain {
            key: AuditKey::new(key),
            secrets: decode(self.path(), &secrets)?,
            trimmed_to: trimmed_to.cast_unsigned(),
            anchor: Digest::from_bytes(anchor),
            tip: Digest::from_bytes(tip.unwrap_or(anchor)),
        })
    }

    pub(super) fn ledger(&self, db: &Connection, declaration: &Declaration) -> Result<Ledger> {
        let mut ledger = Ledger::new(declaration);
        if let Some(last) = self.last_events(db, 1)?.pop() {
            (ledger.nseq, ledger.audit_epoch) = (last.nseq, last.audit_epoch);
        }
        let query = format!(
            "SELECT key, version, body, deleted_at FROM {}",
            self.records
        );
        let mut query = db.prepare(&query).sql(self)?;
        let mut records = Vec::new();
        for row in query.query_map([], |row| row.try_into()).sql(self)? {
            let (key, version, body, deleted_at): (String, i64, Option<String>, Option<String>) =
                row.sql(self)?;
            if let Some(body) = body {
                records.push((Arc::from(key), Arc::new(decode(self.path(), &body)?)));
            } else if let Ok(at) = mixdata::from_value(deleted_at.into()) {
                let version = version.cast_unsigned();
                ledger.bury(&key, Tombstone { version, at });
            }
        }
        ledger.fill(records);
        Ok(ledger)
    }

    /// The last `count` events, oldest first.
    pub(super) fn last_events(&self, db: &Connection, count: usize) -> Result<Vec<Event>> {
        let query = format!(
            "SELECT body FROM {} ORDER BY nseq DESC LIMIT ?1",
            self.events
        );
        let mut query = db.prepare(&query).sql(self)?;
        let limit = i64::try_from(count).unwrap_or(i64::MAX);
        let bodies = query
            .query_map([limit], |row| row.get::<_, String>(0))
            .sql(self)?;
        let events = bodies.map(|body| decode(self.path(), &body.sql(self)?));
        let mut events = events.collect::<Result<Vec<Event>>>()?;
        events.reverse();
        Ok(events)
    }

    fn verify_pages(&self, db: &Connection) -> Result<()> {
        for table in [&self.records, &self.events] {
            let check = format!("PRAGMA integrity_check({table})");
            let finding: String = db.query_row(&check, [], |row| row.get(0)).sql(self)?;
            if finding != "ok" {
                return Err(StoreError::damaged(
                    self.path(),
                    format!("is damaged: {finding}"),
                ));
            }
        }
        Ok(())
    }

    pub(super) fn verify_chain(&self, db: &Connection, chain: &Chain) -> Result<()> {
        let query = format!("SELECT nseq, body, mac FROM {} ORDER BY nseq", self.events);
        let mut query = db.prepare(&query).sql(self)?;
        let mut tip = chain.anchor;
        for row in query.query_map([], |row| row.try_into()).sql(self)? {
            let (nseq, body, mac): (i64, String, [u8; 32]) = row.sql(self)?;
            tip = chain.key.link(tip, body.as_bytes());
            if tip.as_bytes() != &mac {
                let problem = format!(
                    "has a history of {} that is damaged at event {nseq}",
                    self.namespace
                );
                return Err(StoreError::damaged(self.path(), problem));
            }
        }
        Ok(())
    }
}
