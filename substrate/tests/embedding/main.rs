//! The library as a daemon's author uses it.

#[cfg(feature = "tokio")]
mod awaitable;
mod current;
mod field_types;
mod lookups;
mod nested;
mod one_way;
mod overrides;
mod releases;
mod secrets_within;
mod shapes;
mod spellings;
mod support;
mod typed;
mod undeclared;
mod unlocked_reads;
