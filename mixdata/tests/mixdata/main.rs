//! The behaviour of `mixdata`, through its public interface.

mod diagnostics;
mod grammar;
