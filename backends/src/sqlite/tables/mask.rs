//! Takes a field that has become secret out of a namespace's history.

use mixprops_schema::Declaration;
use rusqlite::params;

use super::{Chain, Tables};
use crate::error::Result;
use crate::model::{Rewind, encode};
use crate::sqlite::connection::Connection;

impl Tables {
    /// The list of masked fields changes last, so a crash on the way leaves the job to do again.
    pub(in crate::sqlite) fn follow_secrets(
        &self,
        db: &Connection,
        declaration: &Declaration,
    ) -> Result<()> {
        let secrets = declaration.schema.secret_labels();
        let chain = self.chain(db)?;
        // Sealing anew must not bless a history that was tampered with.
        if secrets == chain.secrets || self.damage(db, &chain)?.is_some() {
            return Ok(());
        }
        let has_history = chain.tip != chain.anchor;
        if has_history && !secrets.iter().all(|name| chain.secrets.contains(name)) {
            db.transact(|| self.mask_history(db, &chain, declaration))?;
            db.scrub()?;
        }
        let row = params![encode(&secrets)?, self.namespace];
        db.run("UPDATE namespaces SET secrets = ?1 WHERE name = ?2", row)
    }

    fn mask_history(
        &self,
        db: &Connection,
        chain: &Chain,
        declaration: &Declaration,
    ) -> Result<()> {
        let rewrite = format!(
            "UPDATE {} SET body = ?2, mac = ?3 WHERE nseq = ?1",
            self.events
        );
        let mut ledger = self.ledger(db, declaration)?;
        let (mut events, mut rewind) = (self.last_events(db, usize::MAX)?, Rewind::new(&ledger));
        for event in events.iter_mut().rev() {
            rewind.mask(event, &declaration.schema, &chain.key);
        }
        let mut tip = chain.anchor;
        for event in events {
            let body = encode(&event)?;
            tip = chain.key.link(tip, body.as_bytes());
            db.run(
                &rewrite,
                params![event.nseq.cast_signed(), body, tip.as_bytes()],
            )?;
        }
        ledger.withhold_reasons();
        let rewrite = format!("UPDATE {} SET body = ?2 WHERE key = ?1", self.records);
        let mut sagas = ledger
            .records_in_any_order()
            .filter(|(_, record)| record.lifecycle.is_some());
        sagas.try_for_each(|(key, record)| db.run(&rewrite, params![key, encode(&**record)?]))
    }
}
