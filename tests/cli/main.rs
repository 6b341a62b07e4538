//! End-to-end tests: the real binary, in a fresh folder, with a cleared environment.

mod applied;
mod apply;
mod bounds;
mod broker;
mod check_hook;
mod editors;
mod evolution;
mod field_cases;
mod files;
mod harness;
mod hook_processes;
mod hooks;
mod inheritance;
mod kill;
mod kill_transfers;
mod lsp;
mod main_job;
mod manual;
mod nested;
mod nginx;
mod operator;
mod readme;
mod serve;
mod soak;
mod usage;
mod verbs;
