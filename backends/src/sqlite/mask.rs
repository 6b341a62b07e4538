//! Takes a field that has become secret out of a namespace's history.

use mixprops_schema::Declaration;
use rusqlite::{Connection, TransactionBehavior, params};

use super::tables::{Sql, Tables};
use crate::error::Result;
use crate::journal::encode;

impl Tables {
    /// The list of masked fields changes last, so a crash on the way leaves the job to do again.
    pub(super) fn follow_secrets(
        &self,
        db: &mut Connection,
        declaration: &Declaration,
    ) -> Result<()> {
        let fields = declaration.schema.fields().iter();
        let secrets = fields.filter(|field| field.is_secret());
        let secrets: Vec<_> = secrets.map(|field| field.name().to_owned()).collect();
        let chain = self.chain(db)?;
        if secrets == chain.secrets {
            return Ok(());
        }
        let has_history = chain.tip != chain.anchor;
        if has_history && !secrets.iter().all(|name| chain.secrets.contains(name)) {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate);
            let transaction = transaction.sql(self)?;
            self.mask_history(&transaction, declaration)?;
            transaction.commit().sql(self)?;
            self.scrub(db)?;
        }
        let row = params![encode(&secrets)?, self.namespace];
        self.run(
            db,
            "UPDATE namespaces SET secrets = ?1 WHERE name = ?2",
            row,
        )
    }

    fn mask_history(&self, db: &Connection, declaration: &Declaration) -> Result<()> {
        let chain = self.chain(db)?;
        // Sealing anew must not bless a history that was tampered with.
        self.verify_chain(db, &chain)?;
        let events = &self.events;
        let rewrite = format!("UPDATE {events} SET body = ?2, mac = ?3 WHERE nseq = ?1");
        let mut tip = chain.anchor;
        for mut event in self.last_events(db, usize::MAX)? {
            event.mask(&declaration.schema, &chain.key);
            let body = encode(&event)?;
            tip = chain.key.link(tip, body.as_bytes());
            let row = params![event.nseq.cast_signed(), body, tip.as_bytes()];
            self.run(db, &rewrite, row)?;
        }
        let mut ledger = self.ledger(db, declaration)?;
        ledger.withhold_reasons();
        let rewrite = format!("UPDATE {} SET body = ?2 WHERE key = ?1", self.records);
        (ledger.records_in_any_order())
            .filter(|(_, record)| record.lifecycle.is_some())
            .try_for_each(|(key, record)| self.run(db, &rewrite, params![key, encode(&**record)?]))
    }

    /// Old rows live on in free pages and in the log. The copy that `VACUUM` makes has the
    /// secrets, so it stays in memory.
    fn scrub(&self, db: &Connection) -> Result<()> {
        db.execute_batch("PRAGMA temp_store = MEMORY; VACUUM")
            .sql(self)?;
        self.empty_log(db)
    }
}
