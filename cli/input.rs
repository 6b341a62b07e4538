//! The files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use clap::ValueEnum;
use mixdata::Value;
use mixprops_schema::Violation;
use mixprops_text::{Diagnostic, Format};

use crate::failure::Failure;
use crate::json;

const MAX_MIB: u64 = mixprops_backends::MAX_FILE_BYTES >> 20;

/// The formats of record files, and JSON.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum FileFormat {
    Mix,
    Json,
    Toml,
}

impl FileFormat {
    /// By the extension, and Mix otherwise.
    pub(crate) fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        Self::from_str(&extension, true).unwrap_or(Self::Mix)
    }

    pub(crate) fn name(self) -> String {
        self.of_records()
            .map_or("JSON".to_owned(), |format| format.to_string())
    }

    pub(crate) fn of_records(self) -> Option<Format> {
        match self {
            Self::Mix => Some(Format::Mix),
            Self::Toml => Some(Format::Toml),
            Self::Json => None,
        }
    }

    pub(crate) fn read(self, bytes: &[u8]) -> Result<Value, Vec<Diagnostic>> {
        match self.of_records() {
            Some(format) => format.read(bytes),
            None => json::read(bytes).map_err(|diagnostic| vec![diagnostic]),
        }
    }

    /// Mix and JSON read an integer past 64 bits as a float, which would lose its last digits.
    pub(crate) fn read_exactly(self, bytes: &[u8]) -> Result<Value, Vec<Diagnostic>> {
        let (value, text) = (self.read(bytes)?, String::from_utf8_lossy(bytes));
        let long_integer = match self {
            Self::Json => json::first_long_integer(&text),
            Self::Mix => mixdata::first_rounded_integer(&text),
            Self::Toml => None,
        };
        long_integer.map_or(Ok(value), |span| {
            let error =
                mixdata::Error::new("this integer needs more than 64 bits, and would be rounded");
            let hint = "put it in double quotes to keep every digit, or end it in `.0`";
            Err(vec![error.with_hint(hint).at(&text, span).into()])
        })
    }

    pub(crate) fn check(self, bytes: &[u8]) -> Vec<Diagnostic> {
        match self.of_records() {
            Some(format) => mixprops_text::check(format, bytes),
            None => json::read(bytes).err().into_iter().collect(),
        }
    }

    pub(crate) fn write(self, value: &Value) -> Result<String, Vec<Violation>> {
        match self.of_records() {
            Some(format) => format.write(value),
            None => json::write(value),
        }
    }
}

pub(crate) struct Input {
    /// What to call the file in messages.
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let (name, bytes) = if is_stdin(path) {
            ("<stdin>".to_owned(), read_bounded(io::stdin(), 0))
        } else {
            let read = |file: File| read_bounded(&file, file.metadata()?.len());
            (path.display().to_string(), File::open(path).and_then(read))
        };
        match bytes {
            Ok(bytes) => Ok(Self { name, bytes }),
            Err(error) => Err(Failure::new(format_args!("cannot read {name}: {error}"))),
        }
    }
}

fn read_bounded(reader: impl Read, known_length: u64) -> io::Result<Vec<u8>> {
    let limit = MAX_MIB << 20;
    let mut bytes = Vec::new();
    if known_length > limit || reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {MAX_MIB} MiB"
        )));
    }
    Ok(bytes)
}
