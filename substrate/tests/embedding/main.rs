//! The library as a daemon's author uses it.

#[cfg(feature = "tokio")]
mod awaitable;
mod current;
mod field_types;
mod nested;
mod releases;
mod support;
mod typed;
mod undeclared;
