//! How much history a store keeps.

use memchr::memmem;
use serde::Deserialize;

use super::event::Verb;
use crate::clock::Timestamp;

/// This many of the latest hand edits count against no limit, so that even a huge one can be undone.
const SPARED_EDITS: usize = 3;

/// How much history a store keeps. It never keeps less than the replay window.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The number of events.
    pub events: usize,
    /// Fewer are kept if they would take more bytes than this.
    pub bytes: usize,
    /// Of older events, at most this many bytes are kept to merge stale saves by.
    pub trail_bytes: usize,
    /// A journal grows by at least this much before it is compacted.
    pub slack_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            events: 10_000,
            bytes: 64 << 20,
            trail_bytes: 32 << 20,
            slack_bytes: 1 << 20,
        }
    }
}

impl Retention {
    /// How many to keep of these encoded events, which come newest first: at least `window`, and
    /// never a part of a hand edit.
    pub(crate) fn count_kept(
        self,
        events: impl IntoIterator<Item = impl AsRef<str>>,
        window: usize,
    ) -> usize {
        let (mut kept, mut counted, mut bytes) = (0, 0, 0);
        let (mut edits, mut later_edit) = (0, None);
        for event in events {
            let (length, edit) = (event.as_ref().len(), hand_edit_at(event.as_ref()));
            let continues = edit.is_some() && edit == later_edit;
            edits += usize::from(edit.is_some() && !continues);
            if edit.is_none() || edits > SPARED_EDITS {
                (counted, bytes) = (counted + 1, bytes + length);
            }
            if (counted > self.events || bytes > self.bytes) && kept >= window && !continues {
                break;
            }
            (kept, later_edit) = (kept + 1, edit);
        }
        kept
    }
}

/// The time of an encoded event, if it is of a hand edit. All events of one edit have the same.
fn hand_edit_at(event: &str) -> Option<Timestamp> {
    #[derive(Deserialize)]
    struct Head {
        verb: Verb,
        at: Timestamp,
    }
    memmem::find(event.as_bytes(), b"\"reconcile\"")?;
    let Head { verb, at } = mixdata::from_str(event).ok()?;
    (verb == Verb::Reconcile).then_some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `history`, newest first, a dot is a write and a digit an event of the edit at that second.
    #[test]
    fn a_hand_edit_is_kept_whole_or_not_at_all() {
        let retention = Retention {
            events: 2,
            ..Retention::default()
        };
        for (history, window, kept) in [
            (".....", 1, 2),
            (".....", 4, 4),
            (".1111..", 1, 6),
            ("...1111", 1, 2),
            ("...1111.", 4, 7),
            ("1122334444555", 1, 10),
        ] {
            let events = history.chars().map(|event| match event {
                '.' => {
                    r#"{ verb: "set", cause: "reconcile", at: "2026-01-01T00:00:00Z" }"#.to_owned()
                }
                _ => format!(r#"{{ verb: "reconcile", at: "2026-01-01T00:00:0{event}Z" }}"#),
            });
            assert_eq!(retention.count_kept(events, window), kept, "{history}");
        }
    }
}
