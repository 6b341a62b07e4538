//! The `mixprops` command.

fn main() {}
