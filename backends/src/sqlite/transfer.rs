//! Builds a namespace in the database from a history that is kept elsewhere, and takes one out.

use mixprops_schema::Declaration;

use super::database::Database;
use super::store::InDatabase;
use super::tables::Tables;
use crate::error::Result;
use crate::sidecar::{RestoreRequest, Sidecar};
use crate::store::History;

impl Database {
    /// Whether it has tables for the namespace.
    pub(crate) fn has(&self, sidecar: &Sidecar) -> Result<bool> {
        let tables = Tables::new(sidecar.namespace());
        Ok(!self.is_missing()? && self.with(|db, _| tables.exist(db))?)
    }

    pub(crate) fn import(
        &self,
        sidecar: &Sidecar,
        declaration: &Declaration,
        history: &History,
    ) -> Result<()> {
        let tables = Tables::new(sidecar.namespace());
        self.with(|db, _| db.transact(|| tables.import(db, declaration, history)))?;
        sidecar.write_note(&InDatabase {})
    }

    /// Leaves nothing of the namespace, not even in the log.
    pub(crate) fn remove(&self, sidecar: &Sidecar) -> Result<()> {
        let tables = Tables::new(sidecar.namespace());
        if !self.is_missing()? {
            self.with(|db, _| {
                db.transact(|| tables.remove(db))
                    .and_then(|()| db.empty_log())
            })?;
        }
        sidecar.remove_note::<InDatabase>()?;
        sidecar.remove_note::<RestoreRequest>()
    }
}
