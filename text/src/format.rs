//! The two formats of record files.

use std::fmt;

use mixdata::{Map, Path, Value};
use mixprops_schema::{Storage, Violation};

use crate::limits::{self, Grammar, Nils};
use crate::{Diagnostic, toml};

/// The format of a record file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Mix strict data.
    Mix,
    /// TOML. We read version 1.1 and write 1.0. A date reads as the string that spells it.
    Toml,
}

impl Format {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Mix, Self::Toml];

    /// The format that a file's extension names.
    pub fn of_path(path: &std::path::Path) -> Option<Self> {
        let extension = path.extension()?;
        (Self::ALL.into_iter()).find(|format| extension == format.extension())
    }

    /// The format of a kind of storage, if it is a file.
    pub fn of_storage(storage: Storage) -> Option<Self> {
        match storage {
            Storage::Mix => Some(Self::Mix),
            Storage::Toml => Some(Self::Toml),
            _ => None,
        }
    }

    /// The extension of a file's name, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Mix => "mix",
            Self::Toml => "toml",
        }
    }

    /// What a file cannot hold of `record`. A nil in a map counts as unset, so it is no obstacle.
    pub fn unrepresentable(self, record: &Map) -> Vec<Violation> {
        limits::of_map(self.grammar(), Nils::AreUnset, record)
    }

    /// The value of a whole file.
    pub fn read(self, bytes: &[u8]) -> Result<Value, Vec<Diagnostic>> {
        let text = mixdata::decode_utf8(bytes).map_err(|error| vec![error.into()])?;
        match self {
            Self::Mix => text.parse().map_err(|error| mix_errors(text, error)),
            Self::Toml => toml::Document::parse(text.to_owned()).map(|(_, map)| map.into()),
        }
    }

    /// Everything that is wrong with a file, warnings included, in order.
    pub fn check(self, bytes: &[u8]) -> Vec<Diagnostic> {
        match (self, mixdata::decode_utf8(bytes)) {
            (Self::Mix, Ok(text)) => mixdata::check(text).into_iter().map(Into::into).collect(),
            _ => self.read(bytes).err().unwrap_or_default(),
        }
    }

    /// A whole file that reads as exactly `value`, or else what stands in the way.
    pub fn write(self, value: &Value) -> Result<String, Vec<Violation>> {
        let refuse = |message: &str| vec![Violation::new(Path::root(), message)];
        let obstacles = limits::of_value(self.grammar(), Nils::AreValues, value);
        match (self, value) {
            _ if !obstacles.is_empty() => Err(obstacles),
            (Self::Mix, Value::Map(_) | Value::List(_)) => {
                mixdata::to_string_pretty(value).map_err(|error| refuse(error.message()))
            }
            (Self::Mix, _) => Err(refuse("a Mix document must be a map or a list")),
            (Self::Toml, Value::Map(map)) => Ok(toml::to_string(map)),
            (Self::Toml, _) => Err(refuse("a TOML document must be a map")),
        }
    }

    /// A key as it is written.
    pub fn spell_key(self, key: &str) -> String {
        match self {
            Self::Mix => {
                let entry = Value::from(Map::from([(key, Value::Nil)])).to_string();
                entry["{ ".len()..entry.len() - ": nil }".len()].to_owned()
            }
            Self::Toml => toml::key(key),
        }
    }

    /// Whether an entry with this value is written at all. TOML has no nil.
    pub(crate) fn stores(self, value: &Value) -> bool {
        self == Self::Mix || !value.is_nil()
    }

    fn grammar(self) -> Grammar {
        match self {
            Self::Mix => Grammar::MIX,
            Self::Toml => Grammar::TOML,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mix => "Mix",
            Self::Toml => "TOML",
        })
    }
}

/// All the errors of a Mix text, of which the quick reader found only `first`.
pub(crate) fn mix_errors(text: &str, first: mixdata::Error) -> Vec<Diagnostic> {
    let mut errors = mixdata::check(text);
    errors.retain(|error| !error.is_warning());
    if errors.is_empty() {
        errors.push(first);
    }
    errors.into_iter().map(Diagnostic::from).collect()
}
