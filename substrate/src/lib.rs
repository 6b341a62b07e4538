//! Typed, versioned, audited daemon state in files that an operator may also edit.
