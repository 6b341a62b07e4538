//! Read, write and losslessly edit Mix strict-data files: configuration with comments, for people
//! and programs to share.
//!
//! ```
//! #[derive(Debug, serde::Deserialize)]
//! struct Config {
//!     host: String,
//!     ports: Vec<u16>,
//! }
//!
//! let text = "host: 'mx1'  # the public name\nports: [25]\n";
//! let config: Config = mixdata::from_str(text)?;
//! assert_eq!((config.host.as_str(), config.ports), ("mx1", vec![25]));
//!
//! // An edit changes only the bytes that it must.
//! let mut document = mixdata::Document::parse(text)?;
//! document.set("ports", &[25, 587])?;
//! assert_eq!(document.as_str(), "host: 'mx1'  # the public name\nports: [25, 587]\n");
//!
//! // An error says where, what, and what to type.
//! let error = mixdata::from_str::<Config>("host: mx1\nports: 25\n").unwrap_err();
//! assert_eq!(
//!     error.to_string(),
//!     "line 2, column 8: ports: expected a list, found a whole number; \
//!      put the items in [ ], even if there is only one"
//! );
//! # Ok::<(), mixdata::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read into your own types | [`from_str`], [`from_slice`], [`from_reader`], or a [`Deserializer`] |
//! | Learn where a value stands | [`Spanned`] |
//! | Write them | [`to_string_pretty`], [`to_string`], [`to_writer_pretty`], [`to_writer`] |
//! | Hold data of any shape | [`Value`], by [`str::parse`], [`to_value`] and [`from_value`] |
//! | Change a file and keep its comments and layout | [`Document`], with a [`Path`] |
//! | Find every slip at once | [`check`] |
//! | Tidy a file | [`format()`] |
//! | Show an [`Error`] with its line and a caret | `Error::render`, with the feature `render` |
//!
//! Reading never runs, expands or looks up anything. Repeated keys are refused, 64-bit integers
//! are exact, and nesting is limited to 200 levels. Errors never quote values, so they are safe to
//! log even if the file holds secrets.
//!
//! # Serde
//! `None` and `()` are `nil`. An enum variant is its name, or `{ Name: content }`; serde's other
//! representations work too. Bytes are a list of numbers. Map keys that are integers or booleans
//! are written as strings.
//!
//! Serde buffers what `flatten`, `tag` and `untagged` read. Inside those, an error points at the
//! whole map, a float such as `1e3` is not taken for an integer, and keys are only strings.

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
#[doc(hidden)]
pub use check::{first_rounded_integer, looks_like_nil};
pub use de::{Deserializer, from_reader, from_slice, from_str, from_value};
pub use edit::Document;
#[doc(hidden)]
pub use edit::{CommentLine, CommentRun, Parts, Source, Written, align, integer_like};
pub use error::{Error, ErrorKind};
pub use format::format;
pub use path::{Path, Segment};
pub use ser::{to_string, to_string_pretty, to_value, to_writer, to_writer_pretty};
/// A key or value with its bytes in the text. It is the type that `toml` uses, and cannot be read
/// from a [`Value`], nor inside `flatten`, `tag` or `untagged`.
pub use serde_spanned::Spanned;
#[doc(hidden)]
pub use spell::is_unprintable;
pub use syntax::{MAX_DEPTH, decode_utf8};
#[doc(hidden)]
pub use syntax::{
    lexer::{Token, tokens},
    starts_comment,
};
#[doc(hidden)]
pub use value::disguise::JSON_NUMBER_FIELD;
pub use value::{Map, MapIntoIter, MapIter, Number, Value};
