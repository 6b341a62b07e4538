//! Puts a whole history into a database, and takes a namespace out of one.

use mixprops_schema::Declaration;
use rusqlite::params;

use super::Tables;
use crate::error::Result;
use crate::model::{Digest, encode};
use crate::sqlite::connection::Connection;
use crate::store::History;

impl Tables {
    /// Makes the tables, with all of `history` in them. Its records must have their secrets.
    pub(in crate::sqlite) fn import(
        &self,
        db: &Connection,
        declaration: &Declaration,
        history: &History,
    ) -> Result<()> {
        let History {
            ledger,
            events,
            audit_key,
            ..
        } = history;
        self.create(db)?;
        let trimmed_to = events.first().map_or(ledger.nseq, |first| first.nseq - 1);
        let secrets = encode(&declaration.schema.secret_labels())?;
        db.run(
            "UPDATE namespaces SET audit_key = ?2, secrets = ?3, trimmed_to = ?4 WHERE name = ?1",
            params![
                self.namespace,
                audit_key.as_bytes(),
                secrets,
                trimmed_to.cast_signed()
            ],
        )?;
        let mut tip = Digest::default();
        for event in events {
            tip = self.add_event(db, audit_key, tip, event)?;
        }
        for (key, record) in ledger.records() {
            let row = params![
                key,
                record.version.cast_signed(),
                encode(&**record)?,
                None::<&str>
            ];
            db.run(&self.put_record, row)?;
        }
        ledger.tombstones().try_for_each(|(key, tombstone)| {
            let row = params![
                key,
                tombstone.version.cast_signed(),
                None::<&str>,
                tombstone.at.to_string()
            ];
            db.run(&self.put_record, row)
        })
    }

    pub(in crate::sqlite) fn remove(&self, db: &Connection) -> Result<()> {
        if self.exist(db)? {
            db.run_all(&format!(
                "DROP TABLE {}; DROP TABLE {}",
                self.records, self.events
            ))?;
            db.run("DELETE FROM namespaces WHERE name = ?1", [&self.namespace])?;
        }
        Ok(())
    }
}
