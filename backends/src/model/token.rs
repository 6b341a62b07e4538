//! The tokens of revision lines. Each is random in part, so that none is used twice, and sealed
//! with the audit key, so that a history knows its own even when it has forgotten them.

use mixprops_text::Revision;

use super::digest::AuditKey;
use crate::error::{Result, StoreError};

/// The bits of a tag that are its seal. A forged one gains nothing that editing the file would not.
const SEAL: u64 = (1 << 24) - 1;

/// Who wrote a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issuer {
    /// The daemon, whose journal lists the token.
    Daemon,
    /// A command, which writes no journal. The text is an edit of the records at the token's `nseq`.
    Command,
}

impl AuditKey {
    /// A fresh token for a text that is written when the history has come to `nseq`.
    pub fn issue(&self, issuer: Issuer, nseq: u64) -> Result<Revision> {
        let random = getrandom::u64()
            .map_err(|error| StoreError::Unstorable(format!("no random token: {error}")))?;
        Ok(self.sealed(issuer, Revision { nseq, tag: random }))
    }

    /// Who issued `revision`, if it was sealed with this key.
    pub(crate) fn issuer_of(&self, revision: Revision) -> Option<Issuer> {
        let issuers = [Issuer::Daemon, Issuer::Command];
        issuers
            .into_iter()
            .find(|&issuer| self.sealed(issuer, revision) == revision)
    }

    fn sealed(&self, issuer: Issuer, Revision { nseq, tag }: Revision) -> Revision {
        let random = tag & !SEAL;
        let mac = self.mac(&[
            b"revision\0",
            &[issuer as u8],
            &nseq.to_be_bytes(),
            &random.to_be_bytes(),
        ]);
        let seal = mac
            .as_bytes()
            .first_chunk()
            .map_or(0, |&it| u64::from_be_bytes(it));
        Revision {
            nseq,
            tag: random | seal & SEAL,
        }
    }
}
