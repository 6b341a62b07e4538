//! Saying why a text is not valid.

use crate::Error;
use crate::syntax::Stop;

/// Why reading `text` stopped.
#[cold]
pub(crate) fn first_error(text: &str, stop: Stop) -> Error {
    let mut reader = crate::syntax::Walker::new(crate::syntax::Reader::new(text));
    let form = reader.reader.root();
    let _ = reader.skip_container(form);
    Error::from(stop).at(text, reader.reader.at..reader.reader.at)
}
