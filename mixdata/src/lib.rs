//! Read, write and losslessly edit Mix strict-data files.

mod path;
mod spell;
mod value;

pub use path::{Path, Segment};
pub use value::{IntoIter, Iter, Map, Number, Value};
