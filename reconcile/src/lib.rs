//! What a hand edit means to mixprops.
