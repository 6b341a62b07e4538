//! What a series of edits comes to, entry by entry.

use hashbrown::HashMap;
use mixdata::{Map, Value};

/// Edits that can be made together, since each is about another key.
#[derive(Default)]
pub(crate) struct Batch {
    /// New entries go last, in this order.
    pub(crate) puts: Map,
    pub(crate) removals: Vec<String>,
}

/// The edits of one key so far.
struct Fate {
    /// When the entry was first put since its last removal, and the value that it was last given.
    put: Option<(usize, Value)>,
    was_removed: bool,
}

impl Batch {
    /// Batches with the effect of `edits`, where no value means a removal. An entry that is removed
    /// and then put again is a new one, so its removal is in a batch ahead of the rest.
    pub(crate) fn series(edits: impl IntoIterator<Item = (String, Option<Value>)>) -> [Self; 2] {
        let mut fates: HashMap<String, Fate> = HashMap::new();
        for (turn, (key, new)) in edits.into_iter().enumerate() {
            let fate = fates.entry(key).or_insert(Fate {
                put: None,
                was_removed: false,
            });
            let since = fate.put.as_ref().map_or(turn, |(since, _)| *since);
            fate.was_removed |= new.is_none();
            fate.put = new.map(|new| (since, new));
        }
        let (mut ahead, mut rest, mut puts) = (Self::default(), Self::default(), Vec::new());
        for (key, fate) in fates {
            let Some((since, value)) = fate.put else {
                rest.removals.push(key);
                continue;
            };
            if fate.was_removed {
                ahead.removals.push(key.clone());
            }
            puts.push((since, key, value));
        }
        puts.sort_unstable_by_key(|(since, ..)| *since);
        rest.puts = puts
            .into_iter()
            .map(|(_, key, value)| (key, value))
            .collect();
        [ahead, rest]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.puts.is_empty() && self.removals.is_empty()
    }

    /// Makes the edits in `entries`.
    pub(crate) fn apply_to(self, entries: &mut Map) {
        let removals: hashbrown::HashSet<_> = self.removals.into_iter().collect();
        entries.retain(|key, _| !removals.contains(key));
        entries.extend(self.puts);
    }
}
