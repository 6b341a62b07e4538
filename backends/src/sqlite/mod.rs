//! The store that keeps a namespace in two tables of a database that the service shares.

mod connection;
mod database;
mod store;
mod tables;
mod transfer;

pub(crate) use connection::{check_format, scrub};
pub(crate) use database::Database;
pub(crate) use store::{SqliteStore, inspect};
