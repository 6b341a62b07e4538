//! How much history a store keeps.

use memchr::memmem;
use serde::Deserialize;

use super::event::Verb;
use super::undo::Undo;
use crate::clock::Timestamp;

/// This many of the latest hand edits count against no limit, so that even a huge one can be undone.
/// So do as many large transactions.
const SPARED_EDITS: usize = 3;

/// A transaction is large if it has more events than this. Only those further events are spared, so
/// that a stream of small transactions takes the place of no large one.
const SMALL_TRANSACTION: u64 = 100;

/// How much history a store keeps. It never keeps less than the replay window.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The number of changes. Up to as many events that changed nothing come on top.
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
    /// Whether to keep each of these encoded events, which come newest first, as far as the oldest
    /// that is kept. The last events stay with no gap, at least `window` of them. Before those, only
    /// changes stay, up to limits of their own, so that no number of equal sets pushes one out. A
    /// hand edit or a transaction stays whole or not at all.
    pub(crate) fn select(
        self,
        events: impl IntoIterator<Item = impl AsRef<str>>,
        window: usize,
    ) -> Vec<bool> {
        let (mut kept, mut all, mut changes) = (Vec::new(), Tally::default(), Tally::default());
        let (mut edits, mut later_edit, mut large_transactions) = (0, None, 0);
        for event in events {
            let (event, edit) = (event.as_ref(), hand_edit_at(event.as_ref()));
            let (continues, is_idle) = (edit.is_some() && edit == later_edit, is_idle(event));
            edits += usize::from(edit.is_some() && !continues);
            let followers = if edit.is_none() {
                followers_in_transaction(event)
            } else {
                0
            };
            large_transactions += usize::from(followers == SMALL_TRANSACTION);
            let is_spared = (edit.is_some() && edits <= SPARED_EDITS)
                || (followers >= SMALL_TRANSACTION && large_transactions <= SPARED_EDITS);
            if !is_spared {
                all.add(event);
                if !is_idle {
                    changes.add(event);
                }
            }
            let is_needed = kept.len() < window || continues || followers > 0;
            if changes.exceeds(self) && !is_needed {
                break;
            }
            kept.push(is_needed || !is_idle || !all.exceeds(self));
            later_edit = edit;
        }
        while kept.pop_if(|is_kept| !*is_kept).is_some() {}
        kept
    }
}

#[derive(Default)]
struct Tally {
    events: usize,
    bytes: usize,
}

impl Tally {
    fn add(&mut self, event: &str) {
        (self.events, self.bytes) = (self.events + 1, self.bytes + event.len());
    }

    fn exceeds(&self, retention: Retention) -> bool {
        self.events > retention.events || self.bytes > retention.bytes
    }
}

/// Whether an encoded event left its record's fields as they were. Most need no parsing.
fn is_idle(event: &str) -> bool {
    let has = |text: &str| memmem::find(event.as_bytes(), text.as_bytes()).is_some();
    has("\"updated\"")
        && !has("changed: [\"")
        && mixdata::from_str(event).is_ok_and(|event: Undo| event.is_idle())
}

/// How many events follow an encoded one in its transaction.
fn followers_in_transaction(event: &str) -> u64 {
    #[derive(Deserialize)]
    struct Head {
        nseq: u64,
        transaction: u64,
    }
    let head = memmem::find(event.as_bytes(), b"transaction: ")
        .and_then(|_| mixdata::from_str(event).ok());
    head.map_or(0, |Head { nseq, transaction }| {
        transaction.saturating_sub(nseq)
    })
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

    /// In `history`, newest first, a dot is a write, `=` an equal set, and a digit an event of the
    /// edit at that second. The result has a blank for each that goes from between the others.
    fn kept(history: &str, window: usize) -> String {
        let event = |sign| {
            let (verb, second) = if matches!(sign, '.' | '=') {
                ("set", '0')
            } else {
                ("reconcile", sign)
            };
            let changed = if sign == '=' { "" } else { r#"changed: ["a"]"# };
            format!(
                r#"{{ nseq: 1, key: "k", verb: "{verb}", change: "updated", cause: "reconcile",
                at: "2026-01-01T00:00:0{second}Z", {changed} }}"#
            )
        };
        let retention = Retention {
            events: 2,
            ..Retention::default()
        };
        let selected = retention.select(history.chars().map(event), window);
        let signs = history.chars().zip(selected);
        signs
            .map(|(sign, is_kept)| if is_kept { sign } else { ' ' })
            .collect()
    }

    #[test]
    fn a_hand_edit_is_kept_whole_or_not_at_all() {
        for (history, window, count) in [
            (".....", 1, 2),
            (".....", 4, 4),
            (".1111..", 1, 6),
            ("...1111", 1, 2),
            ("...1111.", 4, 7),
            ("1122334444555", 1, 10),
        ] {
            assert_eq!(kept(history, window), history[..count]);
        }
    }

    #[test]
    fn a_transaction_is_kept_whole_and_a_large_one_is_spared() {
        // The sizes of the transactions come newest first.
        let count_kept = |sizes: &[u64], limit| {
            let transaction = |size| {
                (1..=size)
                    .rev()
                    .map(move |nseq| format!("{{ nseq: {nseq}, transaction: {size} }}"))
            };
            let retention = Retention {
                events: limit,
                ..Retention::default()
            };
            retention
                .select(sizes.iter().copied().flat_map(transaction), 1)
                .len()
        };
        assert_eq!(count_kept(&[1, 5, 5], 2), 6);
        assert_eq!(count_kept(&[1, 1, 5], 2), 2);
        assert_eq!(count_kept(&[2, 2, 2, 2, 5000, 1, 1], 110), 5010);
        assert_eq!(count_kept(&[500, 500, 500, 500, 500], 450), 2000);
    }

    #[test]
    fn an_equal_set_pushes_no_change_out() {
        for (history, window, expected) in [
            ("=====.==.=.", 1, "==   .  ."),
            ("=====.==.=.", 4, "==== .  ."),
            ("======", 1, "=="),
            ("===11=..=.", 1, "== 11 .."),
        ] {
            assert_eq!(kept(history, window), expected);
        }
    }
}
