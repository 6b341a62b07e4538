//! Who made a pending hand edit with a command, and why. A command writes no history, so it leaves
//! this for the daemon. Each claim is to one exact content of one record, so it cannot pass to
//! somebody else's save.

use std::collections::BTreeMap;

use mixdata::Map;
use serde::{Deserialize, Serialize};

use super::folder::Sidecar;
use super::locks::CommitLock;
use super::notes::{Note, void_if_damaged};
use crate::error::Result;
use crate::model::{AuditKey, Digest, Origin};

/// Who runs a command, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    /// Such as `operator:uid-0`.
    pub by: String,
    /// The user who had logged in, if that is another.
    pub login: Option<String>,
    /// Why, in their words.
    pub cause: Option<String>,
}

/// The authors of the records that wait to be taken in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Authorship {
    /// The history's epoch. Taking any edit in raises that, and so makes the claims void.
    audit_epoch: u64,
    authors: Vec<Author>,
    /// For each key, its author's position and the record's hash; none for a removal.
    claims: BTreeMap<String, (usize, Option<Digest>)>,
}

impl Note for Authorship {
    const FILE: &str = "authors.mix";
}

impl Authorship {
    /// One with no claim, for a history in this epoch.
    pub fn new(audit_epoch: u64) -> Self {
        Self {
            audit_epoch,
            ..Self::default()
        }
    }

    /// Notes that `author` gave the record at `key` these `fields`, or removed it.
    pub fn claim(
        &mut self,
        audit_key: &AuditKey,
        key: &str,
        fields: Option<&Map>,
        author: &Author,
    ) {
        let known = self.authors.iter().position(|it| it == author);
        let position = known.unwrap_or(self.authors.len());
        self.authors.extend(known.is_none().then(|| author.clone()));
        let hash = fields.map(|fields| audit_key.of_record(key, fields));
        self.claims.insert(key.to_owned(), (position, hash));
    }

    /// Who made just that change, if a command did.
    pub fn author(&self, audit_key: &AuditKey, key: &str, fields: Option<&Map>) -> Option<&Author> {
        let &(position, hash) = self.claims.get(key)?;
        let is_as_claimed = hash == fields.map(|fields| audit_key.of_record(key, fields));
        self.authors.get(position).filter(|_| is_as_claimed)
    }
}

impl Author {
    /// The origin of a hand edit, as this author's.
    pub fn sign(&self, origin: Origin) -> Origin {
        Origin {
            edited_by: Some(self.by.clone()),
            login: self.login.clone(),
            cause: self.cause.clone().or(origin.cause),
            ..origin
        }
    }
}

impl Sidecar {
    /// The claims that are there, void or not. Damaged ones claim nothing.
    pub fn authorship(&self) -> Result<Option<Authorship>> {
        void_if_damaged(self.note())
    }

    /// Those that count in this epoch. A command writes them after its edit, so that a crash leaves
    /// no claim to an edit that was never made; the lock waits for that.
    pub fn authorship_in(&self, _: &CommitLock, audit_epoch: u64) -> Result<Authorship> {
        let current = self
            .authorship()?
            .filter(|it| it.audit_epoch == audit_epoch);
        Ok(current.unwrap_or_default())
    }

    /// Leaves claims for the daemon, in place of any that are there.
    pub fn leave_authorship(&self, _: &CommitLock, authorship: &Authorship) -> Result<()> {
        if authorship.claims.is_empty() {
            self.remove_note::<Authorship>()
        } else {
            self.write_note(authorship)
        }
    }
}
