//! End-to-end tests: the real binary, in a fresh folder, with a cleared environment.

mod files;
mod harness;
mod usage;
