//! The store of `.mix` and `.toml` files: the operator's file, and a journal beside it.

mod ancestry;
mod commit;
mod displaced;
mod evidence;
mod live;
mod load;
mod recovery;
mod store;
pub(crate) mod transfer;
mod trust;
mod writing;

pub use evidence::{glance_at_events, trace};
pub(crate) use evidence::{inspect, spent_files};
pub(crate) use store::FileStore;
