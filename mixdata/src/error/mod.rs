//! What went wrong, where, and what to type.

mod position;
#[cfg(feature = "render")]
mod render;
mod serde_impls;
mod slip;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

pub(crate) use position::Cursor;
pub(crate) use slip::Slip;

use crate::syntax::Stop;
use crate::{Path, Segment};

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The bytes are not UTF-8 text.
    Encoding,
    /// The text does not fit the grammar.
    Syntax,
    /// The text holds Mix code, such as a variable or a call, where only data may stand.
    Code,
    /// A map has the same key twice.
    DuplicateKey,
    /// The nesting is too deep, or the text too large.
    Limit,
    /// A value does not fit the type or the rule that it is read by.
    Data,
    /// A value cannot be written as Mix.
    Unwritable,
    /// An edit does not apply at its path.
    Edit,
    /// A reader or a writer failed.
    Io,
    /// The text is valid, but probably not what was meant. Reading never fails with this.
    Warning,
}

/// A fault in a document, or in reading, writing or editing one.
///
/// Files hold secrets, so `Display` and `Debug` show no source text and no values. The only part
/// of a document that they name is the keys in the [`path`](Self::path).
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: Cow<'static, str>,
    hint: Option<Cow<'static, str>>,
    path: Path,
    span: Option<Range<usize>>,
    line_and_column: Option<(usize, usize)>,
    /// The message comes from a `Deserialize` impl, which may have quoted a value in it.
    foreign: bool,
}

impl Error {
    /// An error of kind [`ErrorKind::Data`], for a rule of your own that a document breaks.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Data, message.into())
    }

    /// Adds advice on what to type.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into().into());
        self
    }

    /// Changes the kind to [`ErrorKind::Warning`].
    #[must_use]
    #[doc(hidden)]
    pub fn into_warning(mut self) -> Self {
        self.0.kind = ErrorKind::Warning;
        self
    }

    /// Names the value at fault.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<Path>) -> Self {
        self.0.path = path.into();
        self
    }

    /// Blames the bytes `span` of `text`, and works out their line and column.
    #[must_use]
    pub fn at(self, text: &str, span: Range<usize>) -> Self {
        self.placed(&mut Cursor::new(text), span)
    }

    /// The class of the fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the kind is [`ErrorKind::Warning`].
    pub fn is_warning(&self) -> bool {
        self.0.kind == ErrorKind::Warning
    }

    /// What is wrong, without the position or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to type.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The value at fault. It is the root for a fault of syntax.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The bytes to blame, if the error comes from text.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line_and_column.map(|(line, _)| line)
    }

    /// The column at which the span starts, in characters, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.0.line_and_column.map(|(_, column)| column)
    }

    #[cold]
    pub(crate) fn of(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            hint: None,
            path: Path::root(),
            span: None,
            line_and_column: None,
            foreign: false,
        }))
    }

    pub(crate) fn io(error: std::io::Error) -> Self {
        Self::of(ErrorKind::Io, error.to_string())
    }

    pub(crate) fn placed(mut self, cursor: &mut Cursor<'_>, span: Range<usize>) -> Self {
        self.0.line_and_column = Some(cursor.advance_to(span.start));
        self.0.span = Some(span);
        self
    }

    /// Notes the offset of the key or value being read, unless one inside it is already noted.
    #[cold]
    pub(crate) fn near(mut self, offset: usize) -> Self {
        self.0.span.get_or_insert(offset..offset);
        self
    }

    /// Puts `segment` in front of the path, on the way out of a container.
    #[cold]
    pub(crate) fn inside(mut self, segment: Segment) -> Self {
        let inner = self.0.path.segments().iter().cloned();
        self.0.path = std::iter::once(segment).chain(inner).collect();
        self
    }
}

impl From<Stop> for Error {
    #[cold]
    fn from(_: Stop) -> Self {
        Self::of(ErrorKind::Syntax, "this is not valid Mix")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, column)) = self.0.line_and_column {
            write!(f, "line {line}, column {column}: ")?;
        }
        if !self.path().is_root() {
            write!(f, "{}: ", self.path())?;
        }
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Error({:?}: {self})", self.kind())
    }
}

impl std::error::Error for Error {}
