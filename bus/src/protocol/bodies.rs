//! The JSON of recent record events, so that a hundred watchers cost one serialization.

use mixprops::UnmadeEvent;
use parking_lot::Mutex;

use super::json;
use super::reply::EventHead;

const SLOTS: u64 = 1024;
/// Keeps the whole cache small when events carry large records.
const MAX_BODY_BYTES: usize = 4 << 10;

/// A slot for each `nseq`, modulo their number. A namespace never uses an `nseq` twice, and every
/// watcher is sent the same body.
pub(crate) struct EventBodies(Vec<Mutex<Option<Body>>>);

struct Body {
    namespace: String,
    nseq: u64,
    json: String,
}

impl Default for EventBodies {
    fn default() -> Self {
        Self((0..SLOTS).map(|_| Mutex::default()).collect())
    }
}

impl EventBodies {
    /// The message for `event` under `head`.
    pub(super) fn message(&self, head: &EventHead, event: &UnmadeEvent) -> String {
        let (namespace, nseq) = event.identity();
        let mut slot = self.0[(nseq % SLOTS) as usize].lock();
        let is_it = |body: &&Body| body.nseq == nseq && body.namespace == namespace;
        if let Some(body) = slot.as_ref().filter(is_it) {
            return head.with_body(&body.json);
        }
        let json = json(event);
        let message = head.with_body(&json);
        *slot = (json.len() <= MAX_BODY_BYTES).then(|| Body {
            namespace: namespace.to_owned(),
            nseq,
            json,
        });
        message
    }
}
