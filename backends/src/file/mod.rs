//! The store of `.mix` and `.toml` files: the operator's file, and a journal beside it.

mod commit;
mod displaced;
mod evidence;
mod live;
mod load;
mod recovery;
mod store;
mod trust;

pub(crate) use evidence::inspect;
pub(crate) use store::FileStore;
