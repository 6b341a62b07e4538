//! The daemon's own code around a write: it runs with the key's lock held, and no other.

mod backlog;
mod command;
mod key_locks;
mod runner;
mod saga;
mod table;

pub(crate) use command::commands;
pub(crate) use key_locks::KeyLocks;
pub(crate) use runner::{Finished, Hooks};
pub use table::HookResult;
pub(crate) use table::{HookTable, Invocation, Stage};
