//! A journal that is damaged, or replaced under the daemon: noticing it, remembering it across a
//! restart, and starting a new history when an operator says so.

use std::path::PathBuf;

use mixdata::Map;
use serde::{Deserialize, Serialize};

use super::{FileStore, RecordFile};
use crate::atomic::discard;
use crate::batch::{Batch, Origin};
use crate::digest::{AuditKey, Digest};
use crate::error::{IoContext, Result};
use crate::event::Transition;
use crate::journal::{Checkpoint, HighWater, Outline, encode};
use crate::ledger::Ledger;
use crate::store::Loaded;
use crate::time::Timestamp;
use mixprops_text::RecordText;

/// How far the history had come when we last trusted it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Trusted {
    /// The fingerprint of its key.
    pub(super) key: Digest,
    reached: HighWater,
    /// The digest of its last event, which tells it from a copy that has gone its own way.
    last_event: Option<Digest>,
}

impl Trusted {
    /// Whether a journal has all of that history, or was begun on purpose to follow it.
    pub(super) fn is_continued_by(&self, outline: &Outline<'_>, key: &AuditKey) -> bool {
        let Some(later_events) = outline.nseq().checked_sub(self.reached.nseq) else {
            return false;
        };
        if key.fingerprint() != self.key {
            return outline.checkpoint.follows == Some(self.key);
        }
        let in_its_place = outline.events.iter().nth_back(later_events as usize);
        (in_its_place.zip(self.last_event))
            .is_none_or(|(event, digest)| event.contains(digest.to_hex().as_str()))
    }
}

impl RecordFile {
    fn distrust_file(&self) -> PathBuf {
        self.sidecar.folder().join("distrust.mix")
    }

    pub(super) fn read_distrust(&self) -> Result<Option<Trusted>> {
        let bytes = self.sidecar.read_small(&self.distrust_file())?;
        Ok(bytes.and_then(|bytes| mixdata::from_slice(&bytes).ok()))
    }
}

impl FileStore {
    /// Unloads the store if its journal or key is not as it left them.
    pub fn check_sidecar(&mut self) -> Result<()> {
        if let Some(journal) = &self.journal {
            let (disk, key_file) = (&self.file.sidecar.disk, self.file.sidecar.key_file());
            let same_key = disk.holds(&key_file, journal.key.as_bytes());
            if !(same_key.at("read", &key_file)? && journal.is_as_left()?) {
                self.journal = None;
            }
        }
        Ok(())
    }

    /// Unloads the store if an operator has given up its history, and the chain is indeed broken.
    /// [`check_sidecar`](Self::check_sidecar) looks only at the journal's end.
    pub fn check_doubted_history(&mut self) -> Result<()> {
        let (Some(journal), sidecar) = (&self.journal, &self.file.sidecar) else {
            return Ok(());
        };
        let Some(given) = sidecar.acknowledgement()?.filter(|given| given.new_history) else {
            return Ok(());
        };
        let bytes = sidecar.read_journal()?.unwrap_or_default();
        if Outline::read(&journal.path, &bytes, &journal.key)
            .is_ok_and(|read| read.tip == journal.tip)
        {
            return sidecar.retire(&given);
        }
        self.journal = None;
        Ok(())
    }

    /// The key for the token of a history that [`load`](crate::PropertyStore::load) found damaged.
    pub fn stand_in_key(&self) -> Result<AuditKey> {
        Ok(self.file.evidence()?.stand_in_key())
    }

    /// Sets the journal and key aside, and begins a history in which `records` are adopted from
    /// `text`, past every number that is still readable. The store must be loaded afterwards.
    pub fn begin_new_history(
        &mut self,
        text: &RecordText,
        records: Vec<(String, Map)>,
        origin: &Origin,
    ) -> Result<()> {
        let sidecar = self.file.sidecar.clone();
        let _lock = sidecar.lock_commits()?;
        self.secure_edit(text)?;
        let evidence = self.file.evidence()?;
        let mut reached = evidence
            .trusted
            .map(|trusted| trusted.reached)
            .unwrap_or_default();
        reached.salvage(evidence.journal.as_deref().unwrap_or_default());

        let stamp = Timestamp::now().to_string().replace(':', "");
        if let Some(journal) = &evidence.journal {
            sidecar.keep(&format!("set-aside-{stamp}-history.journal.mix"), journal)?;
        }
        if let Some(key) = sidecar.read_small(&sidecar.key_file())? {
            sidecar.keep(&format!("set-aside-{stamp}-audit.key"), &key)?;
        }

        self.set_strays_aside()?;

        let (key, declaration) = (AuditKey::generate()?, &self.file.declaration);
        let mut ledger = Ledger::new(declaration);
        // One number is left out, so that no watcher crosses over without listing again.
        (ledger.nseq, ledger.audit_epoch) = (reached.nseq + 1, reached.audit_epoch);
        let mut batch = Batch::new(&ledger, declaration, &key).above_version(reached.version);
        for (record_key, fields) in records {
            batch.reconcile(&record_key, Some(fields), origin.clone());
        }
        let mut history = Vec::new();
        for Transition { event, record } in batch.finish() {
            history.push(encode(&event)?);
            ledger.apply(&event, record);
        }
        let checkpoint = Checkpoint {
            file: Some(key.of_file(text.as_str().as_bytes())),
            follows: evidence.trusted.map(|trusted| trusted.key),
            ..Checkpoint::default()
        };
        // A crash between these two leaves the same token, so the same acknowledgement applies.
        sidecar.write(&sidecar.key_file(), key.as_bytes())?;
        self.write_journal(&ledger, &history, checkpoint, &key)
            .map(drop)
    }

    pub(super) fn trust(&mut self, loaded: &Loaded) {
        let ledger = &loaded.ledger;
        let versions = (ledger
            .records_in_any_order()
            .map(|(_, record)| record.version))
        .chain(ledger.tombstones().map(|(_, tombstone)| tombstone.version));
        self.last_seen = Some(Trusted {
            key: loaded.audit_key.fingerprint(),
            reached: HighWater {
                nseq: ledger.nseq,
                audit_epoch: ledger.audit_epoch,
                version: versions.max().unwrap_or(0),
            },
            last_event: loaded.recent.last().map(|event| event.audit_digest),
        });
        discard(&*self.file.sidecar.disk, &self.file.distrust_file());
    }

    pub(super) fn note_trusted(&mut self, transitions: &[Transition]) {
        let Some(Trusted {
            reached,
            last_event,
            ..
        }) = &mut self.last_seen
        else {
            return;
        };
        for Transition { event, .. } in transitions {
            (reached.nseq, reached.audit_epoch) = (event.nseq, event.audit_epoch);
            reached.version = reached.version.max(event.version);
            *last_event = Some(event.audit_digest);
        }
    }

    /// Tells the offline commands, and the next start, what only this process knows.
    pub(super) fn record_distrust(&self) -> Result<()> {
        let Some(trusted) = &self.last_seen else {
            return Ok(());
        };
        let text = encode(trusted)? + "\n";
        (self.file.sidecar).write_if_different(&self.file.distrust_file(), text.as_bytes())
    }

    /// Takes the sidecar again if it was removed or replaced, locks and all, under the daemon.
    pub(super) fn reclaim_sidecar(&mut self) -> Result<()> {
        let sidecar = &self.file.sidecar;
        if self.last_seen.is_some() && !(sidecar.exists()? && sidecar.is_owned()?) {
            // Whoever moved the state folder away must find its name free to move another in.
            let state_dir = sidecar.state_dir();
            sidecar.disk.list(state_dir).at("open", state_dir)?;
            self.owner_lock = sidecar.claim()?;
            sidecar.register(&self.service, &self.file.declaration)?;
        }
        Ok(())
    }
}
