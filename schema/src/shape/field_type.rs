//! The types that a field can have.

use super::Field;

/// The type of a field.
///
/// `FromStr` and `Display` use the notation of a service file, such as `list<email>`; serde sees
/// the form that `describe` shows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldType {
    /// `true` or `false`.
    Bool,
    /// A whole number that fits `i64`.
    I64,
    /// A whole number that fits `u64`.
    U64,
    /// A finite number.
    F64,
    /// Any text.
    String,
    /// Bytes, as a string in standard, padded base64.
    Bytes,
    /// A file path: text that is not empty and has no NUL.
    Path,
    /// An email address, `local@domain`.
    Email,
    /// A URL with a scheme.
    Url,
    /// A value of any shape. It also stands for a type that only a later release knows.
    Any,
    /// One of these strings.
    Enum(Vec<String>),
    /// A list of items of one type.
    List(Box<FieldType>),
    /// A map from any strings to values of one type.
    Map(Box<FieldType>),
    /// A map with these fields.
    Struct(Vec<Field>),
    /// A value that may be left unset.
    Option(Box<FieldType>),
}

/// The types that are spelt as one word.
pub(super) const SIMPLE_TYPES: [FieldType; 10] = [
    FieldType::Bool,
    FieldType::I64,
    FieldType::U64,
    FieldType::F64,
    FieldType::String,
    FieldType::Bytes,
    FieldType::Path,
    FieldType::Email,
    FieldType::Url,
    FieldType::Any,
];

impl FieldType {
    /// `enum<…>` with these variants.
    pub fn enumeration(variants: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Enum(variants.into_iter().map(Into::into).collect())
    }

    /// `list<item>`
    pub fn list(item: Self) -> Self {
        Self::List(Box::new(item))
    }

    /// `map<string, value>`
    pub fn map(value: Self) -> Self {
        Self::Map(Box::new(value))
    }

    /// `option<inner>`
    pub fn option(inner: Self) -> Self {
        Self::Option(Box::new(inner))
    }

    /// The type inside an option, or else this one.
    #[doc(hidden)]
    pub fn without_option(&self) -> &Self {
        match self {
            Self::Option(inner) => inner.without_option(),
            other => other,
        }
    }

    /// Whether a value that is set is a string.
    #[doc(hidden)]
    pub fn is_text(&self) -> bool {
        use FieldType::{Bytes, Email, Enum, Path, String, Url};
        matches!(
            self.without_option(),
            String | Bytes | Path | Email | Url | Enum(_)
        )
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self.without_option(), Self::I64 | Self::U64 | Self::F64)
    }

    /// The word that the type's notation starts with.
    pub(crate) fn keyword(&self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F64 => "f64",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Path => "path",
            Self::Email => "email",
            Self::Url => "url",
            Self::Any => "any",
            Self::Enum(_) => "enum",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Struct(_) => "struct",
            Self::Option(_) => "option",
        }
    }

    pub(crate) fn simple_keywords() -> impl Iterator<Item = &'static str> {
        SIMPLE_TYPES.into_iter().map(|simple| simple.keyword())
    }

    pub(super) fn simple(keyword: &str) -> Option<Self> {
        SIMPLE_TYPES.into_iter().find(|t| t.keyword() == keyword)
    }

    /// What a list, map or option holds.
    pub(crate) fn contained(&self) -> Option<&Self> {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Option(inner) => Some(inner),
            _ => None,
        }
    }

    /// The type inside all lists, maps and options.
    pub(crate) fn innermost(&self) -> &Self {
        self.contained().map_or(self, Self::innermost)
    }

    /// The fields of the innermost type, if that is a struct.
    pub(crate) fn members(&self) -> Option<&[Field]> {
        match self.innermost() {
            Self::Struct(fields) => Some(fields),
            _ => None,
        }
    }

    /// [`Self::members`], to change in place.
    pub(crate) fn members_mut(&mut self) -> Option<&mut Vec<Field>> {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Option(inner) => inner.members_mut(),
            Self::Struct(fields) => Some(fields),
            _ => None,
        }
    }
}
