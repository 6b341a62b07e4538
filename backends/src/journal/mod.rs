//! The append-only history of a file store.

mod entry;
mod frame;
mod outline;
mod snapshot;
mod trail;
mod writer;

pub(crate) use entry::{Checkpoint, Head, Intent};
pub(crate) use outline::{Outline, check_format};
pub(crate) use snapshot::Snapshot;
pub(crate) use trail::Past;
pub(crate) use writer::Journal;
