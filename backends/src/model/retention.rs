//! How much history a store keeps.

/// How much history a store keeps. It never keeps less than the replay window.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The number of events.
    pub events: usize,
    /// Fewer are kept if they would take more bytes than this.
    pub bytes: usize,
    /// A journal grows by at least this much before it is compacted.
    pub slack_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            events: 10_000,
            bytes: 64 << 20,
            slack_bytes: 1 << 20,
        }
    }
}
