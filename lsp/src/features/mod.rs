//! What the server can tell of a document, one request to a file.

pub(crate) mod colours;
pub(crate) mod completion;
pub(crate) mod diagnostics;
pub(crate) mod fixes;
pub(crate) mod formatting;
pub(crate) mod hover;
pub(crate) mod symbols;
