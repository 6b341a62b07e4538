//! The daemon's own code around a write: it runs with the key's lock held, and no other.

mod backlog;
mod command;
mod key_locks;
mod process;
mod runner;
mod saga;
mod table;

pub(crate) use command::{Programs, Site};
pub(crate) use runner::Hooks;
pub(crate) use table::{HookTable, Invocation, Stage};
