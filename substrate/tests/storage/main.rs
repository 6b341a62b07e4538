//! The promises of the four stores, held through a real service.

mod accounts;
mod every_store;
mod model;
mod rig;
