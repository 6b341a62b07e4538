//! What the benchmarks share: the records, the timing and the table of ratios.

#![allow(
    dead_code,
    unreachable_pub,
    reason = "each benchmark uses its own part of this"
)]

pub mod accounts;
pub mod memory;
pub mod report;
pub mod timing;
