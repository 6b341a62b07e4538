//! Drops the events that a history no longer keeps, and leaves its chain whole.

use rusqlite::params;

use super::{Chain, Tables};
use crate::error::Result;
use crate::model::{Digest, Retention};
use crate::sqlite::connection::Connection;

/// An event's number, body and MAC.
type Row = (i64, String, [u8; 32]);

impl Tables {
    /// Applies `retention`, and moves the ends of `chain` to match.
    pub(in crate::sqlite) fn trim_events(
        &self,
        db: &Connection,
        chain: &mut Chain,
        retention: Retention,
        window: usize,
    ) -> Result<()> {
        let (events, mut rows) = (&self.events, Vec::<Row>::new());
        let query = format!("SELECT nseq, body, mac FROM {events} ORDER BY nseq");
        db.each_row(&query, [], |row| {
            rows.push(row);
            Ok(())
        })?;
        let mut kept = retention.select(rows.iter().rev().map(|(_, body, _)| body), window);
        kept.reverse();
        let (dropped, rest) = rows.split_at(rows.len() - kept.len());
        if let (Some((_, _, anchor)), Some((first, ..))) = (dropped.last(), rest.first()) {
            let update = "UPDATE namespaces SET trimmed_to = ?1, anchor = ?2 WHERE name = ?3";
            db.run(update, params![first - 1, anchor, self.namespace])?;
            db.run(&format!("DELETE FROM {events} WHERE nseq < ?1"), [first])?;
            (chain.trimmed_to, chain.anchor) =
                ((first - 1).cast_unsigned(), Digest::from_bytes(*anchor));
        }
        // Taking events from between others rewrites the rest, so it waits until a third can go.
        let idle = kept.iter().filter(|is_kept| !**is_kept).count();
        // Sealing anew must not bless a history that was tampered with.
        if idle > 0 && idle >= kept.len() / 3 && self.damage(db, chain)?.is_none() {
            chain.tip = self.thin(db, chain, rest.iter().zip(kept))?;
        }
        Ok(())
    }

    /// Leaves only the rows that are kept, and returns the new end of their chain.
    fn thin<'r>(
        &self,
        db: &Connection,
        chain: &Chain,
        fates: impl Iterator<Item = (&'r Row, bool)>,
    ) -> Result<Digest> {
        let delete = format!("DELETE FROM {} WHERE nseq = ?1", self.events);
        let seal = format!("UPDATE {} SET mac = ?2 WHERE nseq = ?1", self.events);
        let mut tip = chain.anchor;
        for ((nseq, body, mac), is_kept) in fates {
            if !is_kept {
                db.run(&delete, [nseq])?;
                continue;
            }
            tip = chain.key.link(tip, body.as_bytes());
            if tip.as_bytes() != mac {
                db.run(&seal, params![nseq, tip.as_bytes()])?;
            }
        }
        Ok(tip)
    }
}
