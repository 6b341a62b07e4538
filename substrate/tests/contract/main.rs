//! The property contract, rule by rule, through the public API. `docs/conformance.md` maps the
//! specification to these tests.

#[macro_use]
mod support;

mod apply;
mod audit;
mod bounded_reads;
mod capabilities;
mod checks;
mod command_hooks;
mod evolution;
#[cfg(feature = "sqlite")]
mod failed_commits;
mod flat;
mod hook_reentry;
mod hooks;
mod last_good;
mod levels;
mod migrations;
mod on_change;
mod reads;
mod renames;
mod rollbacks;
mod saga_replay;
mod sagas;
mod secrets;
mod transactions;
mod unique;
mod untold_edits;
mod validation;
mod versions;
mod watch;
mod writes;
