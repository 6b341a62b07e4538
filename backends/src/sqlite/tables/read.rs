//! Reads a namespace out of the database, and checks it.

use std::sync::Arc;

use mixprops_schema::Declaration;

use super::{Chain, Tables};
use crate::error::{Result, StoreError};
use crate::model::{AuditKey, Digest, Event, Ledger, Tombstone, Undo, decode};
use crate::sqlite::connection::Connection;

impl Tables {
    pub(in crate::sqlite) fn chain(&self, db: &Connection) -> Result<Chain> {
        let query = "SELECT audit_key, secrets, trimmed_to, anchor FROM namespaces WHERE name = ?1";
        let row: Option<(_, String, i64, _)> = db.row(query, [&self.namespace])?;
        let (key, secrets, trimmed_to, anchor) = row.ok_or(StoreError::Stale)?;
        let last = format!("SELECT mac FROM {} ORDER BY nseq DESC LIMIT 1", self.events);
        let (tip,): (Vec<u8>,) = db.row(&last, [])?.unwrap_or_default();
        Ok(Chain {
            key: AuditKey::new(key),
            secrets: decode(&db.path, &secrets)?,
            trimmed_to: trimmed_to.cast_unsigned(),
            anchor: Digest::from_bytes(anchor),
            tip: Digest::from_bytes(tip.try_into().unwrap_or(anchor)),
        })
    }

    /// The records and tombstones, with no counters.
    pub(in crate::sqlite) fn ledger(
        &self,
        db: &Connection,
        declaration: &Declaration,
    ) -> Result<Ledger> {
        let (mut ledger, mut records) = (Ledger::new(declaration), Vec::new());
        let query = format!(
            "SELECT key, version, body, deleted_at FROM {}",
            self.records
        );
        db.each_row(
            &query,
            [],
            |row: (String, i64, Option<String>, Option<String>)| {
                let (key, version, body, deleted_at) = row;
                if let Some(body) = body {
                    records.push((Arc::from(key), Arc::new(decode(&db.path, &body)?)));
                } else {
                    let at = mixdata::from_value(deleted_at.into());
                    let at = at.map_err(|_| {
                        StoreError::damaged(&db.path, "has an unreadable tombstone")
                    })?;
                    ledger.bury(
                        &key,
                        Tombstone {
                            version: version.cast_unsigned(),
                            at,
                        },
                    );
                }
                Ok(())
            },
        )?;
        ledger.fill(records);
        Ok(ledger)
    }

    /// The last `count` events, oldest first.
    pub(in crate::sqlite) fn last_events(
        &self,
        db: &Connection,
        count: usize,
    ) -> Result<Vec<Event>> {
        let query = format!(
            "SELECT body FROM {} ORDER BY nseq DESC LIMIT ?1",
            self.events
        );
        let mut events = Vec::new();
        db.each_row(
            &query,
            [i64::try_from(count).unwrap_or(i64::MAX)],
            |(body,): (String,)| decode(&db.path, &body).map(|event| events.push(event)),
        )?;
        events.reverse();
        Ok(events)
    }

    /// How many events there are.
    pub(in crate::sqlite) fn count_events(&self, db: &Connection) -> Result<usize> {
        let count = db.row(&format!("SELECT count(*) FROM {}", self.events), [])?;
        Ok(count.map_or(0, |(count,): (i64,)| count as usize))
    }

    /// The last `nseq` in the table, and its events as they are stored, one to a line.
    pub(in crate::sqlite) fn dump_events(&self, db: &Connection) -> Result<(u64, String)> {
        let (mut last, mut lines) = (0, String::new());
        let query = format!("SELECT nseq, body FROM {} ORDER BY nseq", self.events);
        db.each_row(&query, [], |(nseq, body): (i64, String)| {
            last = nseq.try_into().unwrap_or(last);
            lines.extend([&body, "\n"]);
            Ok(())
        })?;
        Ok((last, lines))
    }

    pub(in crate::sqlite) fn verify_pages(&self, db: &Connection) -> Result<()> {
        for table in [&self.records, &self.events] {
            let checked = db.row::<(String,)>(&format!("PRAGMA integrity_check({table})"), [])?;
            if let Some((finding,)) = checked.filter(|(finding,)| finding != "ok") {
                let problem = format!("is damaged: {finding}; put it back from a backup");
                return Err(StoreError::damaged(&db.path, problem));
            }
        }
        Ok(())
    }

    /// Where the chain breaks, if it does.
    pub(in crate::sqlite) fn damage(
        &self,
        db: &Connection,
        chain: &Chain,
    ) -> Result<Option<String>> {
        let query = format!("SELECT nseq, body, mac FROM {} ORDER BY nseq", self.events);
        let (mut tip, mut expected, mut first_bad) =
            (chain.anchor, chain.trimmed_to.cast_signed(), None);
        db.each_row(&query, [], |(nseq, body, mac): (i64, String, Vec<u8>)| {
            (tip, expected) = (
                chain.key.link(tip, body.as_bytes()),
                expected.saturating_add(1),
            );
            // The seal covers the number in the body. The first event follows the anchor at once.
            let follows_gap = || {
                (chain.trimmed_to.cast_signed().saturating_add(2)..nseq).contains(&expected)
                    && decode(&db.path, &body).is_ok_and(|it: Undo| it.nseq.cast_signed() == nseq)
            };
            if mac != tip.as_bytes() || (nseq != expected && !follows_gap()) {
                first_bad.get_or_insert(nseq);
            }
            expected = nseq;
            Ok(())
        })?;
        let (path, name) = (db.path.display(), &self.namespace);
        Ok(first_bad
            .map(|nseq| format!("{path} has a history of {name} that is damaged at event {nseq}")))
    }
}
