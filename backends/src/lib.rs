//! Crash-safe stores for mixprops.
