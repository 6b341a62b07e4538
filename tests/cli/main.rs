//! End-to-end tests: the real binary, in a fresh folder, with a cleared environment.

mod files;
mod harness;
mod hooks;
mod kill;
mod main_job;
mod operator;
mod readme;
mod serve;
mod usage;
mod verbs;
