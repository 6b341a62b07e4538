//! The append-only history of a file store.

mod entry;
mod frame;
mod item;
mod lines;
mod outline;
mod snapshot;
mod source;
mod trail;
mod writer;

pub(crate) use entry::{Checkpoint, Head, Intent};
pub(crate) use frame::{START_BYTES, format_of};
pub(crate) use item::Item;
pub(crate) use outline::Outline;
pub(crate) use snapshot::Snapshot;
pub(crate) use source::Source;
pub(crate) use trail::Past;
pub(crate) use writer::Journal;
