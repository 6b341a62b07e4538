//! A file in the layout of a record file, in any of the three formats.

use mixdata::{Map, Value};
use mixprops_schema::{Schema, Violation, bounded};
use mixprops_text::{Diagnostic, RecordText, in_text_order, misreads};

use crate::input::FileFormat;
use crate::json;

/// A valid text, in which faults can be placed.
pub(crate) enum RecordsFile<'b> {
    Text(RecordText),
    Json(&'b str),
}

impl<'b> RecordsFile<'b> {
    /// Reads a file, and returns its top-level entries too.
    pub(crate) fn parse(
        format: FileFormat,
        bytes: &'b [u8],
    ) -> Result<(Self, Map), Vec<Diagnostic>> {
        if let Some(format) = format.of_records() {
            return RecordText::parse(format, bytes.to_vec())
                .map(|(text, entries)| (Self::Text(text), entries));
        }
        match format.read_exactly(bytes)? {
            Value::Map(entries) => Ok((
                Self::Json(str::from_utf8(bytes).unwrap_or_default()),
                entries,
            )),
            other => {
                let fault = Diagnostic::new(format!(
                    "this file is a {}, not an object",
                    other.type_name()
                ));
                Err(vec![fault.with_hint(
                    "write each record under its key, as `mixprops export --to json` does",
                )])
            }
        }
    }

    /// Whether it has only white space, as a file does whose download or template failed.
    pub(crate) fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_blank())
    }

    /// The faults that a daemon cannot see, or cannot place, once it has only the `entries`.
    pub(crate) fn own_faults(&self, schema: &Schema, entries: &Map) -> Vec<Diagnostic> {
        let records = entries.iter().filter(|_| schema.primary_key().is_some());
        let strays = records.filter(|(_, value)| value.as_map().is_none());
        let strays = self.place(bounded(
            strays.map(|(key, value)| schema.not_a_record(key, value)),
        ));
        match self {
            Self::Text(text) => {
                in_text_order(strays.into_iter().chain(misreads(text, schema, &[])))
            }
            Self::Json(_) => strays,
        }
    }

    /// Each violation at the place that its path leads to, in the order of the text.
    pub(crate) fn place(&self, violations: Vec<Violation>) -> Vec<Diagnostic> {
        match self {
            _ if violations.is_empty() => Vec::new(),
            Self::Text(text) => text.place_all(violations),
            Self::Json(text) => in_text_order(json::place_all(text, violations)),
        }
    }
}
