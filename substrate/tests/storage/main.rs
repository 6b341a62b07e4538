//! The promises of the four stores, held through a real service.

mod accounts;
mod agreement;
mod background;
mod damage;
#[cfg(feature = "sqlite")]
mod database;
mod editor_model;
mod equal_sets;
mod every_store;
mod former_secrets;
mod large_records;
mod limits;
mod long_journals;
mod many_namespaces;
mod matrix;
mod mid_commit;
mod migration;
mod model;
mod relocation;
mod rig;
mod sidecar;
mod sim;
mod simulated;
mod stale;
mod untold;
mod upgrades;
