//! The Property derive of mixprops.
