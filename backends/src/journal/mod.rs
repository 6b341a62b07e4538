//! The append-only history of a file store.

mod entry;
mod frame;
mod outline;
mod salvage;
mod snapshot;
mod writer;

pub(crate) use entry::{Checkpoint, Head, Intent, decode, encode};
pub(crate) use frame::{FORMAT, claimed_format};
pub(crate) use outline::Outline;
pub(crate) use salvage::HighWater;
pub(crate) use snapshot::{retained, snapshot};
pub(crate) use writer::Journal;
