//! Records, as a table.

use std::collections::BTreeSet;

use mixdata::{Map, Value};
use mixprops::{Description, ListedRecord};

use super::output::{FAINT, Output, paint, word};
use super::table::Table;
use crate::failure::Failure;

/// A row for each record, with the `named` fields or else those in use.
pub(crate) fn print(
    output: &mut Output,
    rows: &[ListedRecord],
    named: Option<&[String]>,
    description: Option<&Description>,
) -> Result<(), Failure> {
    let declared = description.map_or(&[][..], |description| &description.fields);
    let columns: Vec<&str> = match named {
        Some(fields) => fields.iter().map(String::as_str).collect(),
        None => {
            let key_field =
                description.and_then(|description| description.primary_key_field.as_deref());
            let names = rows.iter().flat_map(|row| row.fields.keys());
            let in_use: BTreeSet<_> = names.filter(|name| Some(*name) != key_field).collect();
            let mut columns = Vec::from_iter(in_use);
            columns.sort_by_key(|name| declared.iter().position(|field| field.name() == *name));
            columns
        }
    };
    let defaults: Map = declared
        .iter()
        .filter_map(|field| Some((field.name(), field.default_value()?.clone())))
        .collect();
    let headings = ["KEY", "VERSION"]
        .iter()
        .chain(&columns)
        .map(|name| word(name));
    let mut table = Table::new(headings);
    for row in rows {
        let fields = columns
            .iter()
            .map(|name| match (row.fields.get(name), defaults.get(name)) {
                (Some(value), _) => cell(name, value),
                (None, Some(default)) => {
                    paint(FAINT, format_args!("({})", cell(name, default))).to_string()
                }
                (None, None) => paint(FAINT, "-").to_string(),
            });
        table.row(
            [word(&row.key).into_owned(), row.version.to_string()]
                .into_iter()
                .chain(fields),
        );
    }
    table.print(output)
}

fn cell(field: &str, value: &Value) -> String {
    let state = value
        .get("state")
        .filter(|_| field == mixprops_schema::LIFECYCLE_FIELD);
    match state.unwrap_or(value) {
        Value::String(text) => word(text).into_owned(),
        other => other.to_string(),
    }
}
