//! Field types, validators and service files for mixprops.
