//! How far a history had come when a daemon last trusted it, to notice a journal that was replaced
//! by an older one.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::journal::Outline;
use crate::model::{AuditKey, Digest, Event, HighWater, Transition};
use crate::sidecar::Note;
use crate::store::History;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Trusted {
    /// The fingerprint of its key.
    pub(super) key: Digest,
    pub(super) reached: HighWater,
    /// The digest of its last event, which tells it from a copy that has gone its own way.
    last_event: Option<Digest>,
}

/// Written once the journal fails it, as only that daemon knows, and a restart must not forget.
impl Note for Trusted {
    const FILE: &str = "distrust.mix";
}

impl Trusted {
    pub(super) fn of(history: &History) -> Self {
        Self {
            key: history.audit_key.fingerprint(),
            reached: HighWater::of(&history.ledger),
            last_event: history.events.last().map(|event| event.audit_digest),
        }
    }

    pub(super) fn follow(&mut self, transitions: &[Transition]) {
        for Transition { event, .. } in transitions {
            self.reached.follow(event);
            self.last_event = Some(event.audit_digest);
        }
    }

    /// Whether a journal has all of that history, or was begun on purpose to follow it.
    pub(super) fn is_continued_by(&self, outline: &Outline<'_>, key: &AuditKey) -> Result<bool> {
        let Some(later_events) = outline.nseq().checked_sub(self.reached.nseq) else {
            return Ok(false);
        };
        if key.fingerprint() != self.key {
            return Ok(outline.checkpoint.follows == Some(self.key));
        }
        let in_its_place = outline.events.iter().nth_back(later_events as usize);
        let Some((item, digest)) = in_its_place.zip(self.last_event) else {
            return Ok(true);
        };
        let event: Event = outline.source.decode(item)?;
        // Far back, events that changed nothing are left out, and another may have its place.
        Ok(event.nseq != self.reached.nseq || event.audit_digest == digest)
    }
}
