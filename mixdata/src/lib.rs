//! Read, write and losslessly edit Mix strict-data files.

mod check;
mod de;
mod edit;
mod error;
mod format;
mod path;
mod ser;
mod spell;
mod syntax;
mod value;

pub use check::check;
pub use de::{from_slice, from_str, from_value};
pub use edit::Document;
pub use error::{Error, ErrorKind};
pub use format::format;
pub use path::{Path, Segment};
pub use ser::{to_string, to_string_pretty, to_value};
pub use syntax::decode_utf8;
pub use value::{IntoIter, Iter, Map, Number, Value};
