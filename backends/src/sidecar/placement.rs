//! Which store has the records of a namespace that has been migrated.

use mixprops_schema::{Declaration, Storage};
use serde::{Deserialize, Serialize};

use super::folder::Sidecar;
use super::notes::{Note, void_if_damaged};
use crate::error::{Result, StoreError};

/// It stays for good, so that no declaration leads back to a store that was left.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub(crate) storage: Storage,
    /// A store that is half built or half removed, and is to be cleared away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unused: Option<Storage>,
}

impl Note for Placement {
    const FILE: &str = "storage.mix";
    const HEADING: &str = "# Where the records are. `mixprops migrate` writes this file.\n";
}

impl Sidecar {
    /// `None` if no migration was ever begun.
    pub(crate) fn placement(&self) -> Result<Option<Placement>> {
        let noted = void_if_damaged(self.note::<Placement>())?;
        let Some(Placement {
            storage,
            unused: Some(other),
        }) = noted
        else {
            return Ok(noted);
        };
        // A migration takes effect with the registration, which the note follows a moment later.
        Ok(match void_if_damaged(self.registered())? {
            Some((_, registered)) if registered.storage == other => Some(Placement {
                storage: other,
                unused: Some(storage),
            }),
            _ => noted,
        })
    }

    /// Fails if a migration has left the records elsewhere than `declaration` says.
    pub fn require_storage(&self, declaration: &Declaration) -> Result<()> {
        let Declaration {
            name,
            storage: declared,
            ..
        } = declaration;
        match self.placement()? {
            Some(Placement { storage, .. }) if storage != *declared => Err(StoreError::Misplaced {
                name: name.clone(),
                storage,
                declared: *declared,
            }),
            _ => Ok(()),
        }
    }
}
