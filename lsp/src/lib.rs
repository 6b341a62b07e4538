//! The language server of `mixprops lsp`. This crate is part of `mixprops` and has no stable API
//! of its own.
//!
//! Its diagnostics are those of `mixprops check`. All else works on an outline of the text, which
//! need not parse. It writes no file and takes no lock.

mod buffer;
mod document;
mod features;
mod guide;
mod live;
mod locate;
mod outline;
mod server;
mod transport;

pub use locate::Sources;
pub use server::{Ending, serve};
