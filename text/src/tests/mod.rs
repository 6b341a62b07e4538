mod batches;
mod both_formats;
mod carrying;
mod misreads;
mod revisions;
mod toml_edits;
mod toml_generator;
mod toml_properties;
mod toml_reading;

use mixdata::Value;

use super::{Format, RecordText};

fn parse(format: Format, text: &str) -> RecordText {
    RecordText::parse(format, text.into()).unwrap().0
}

/// A value, written as Mix.
fn value(mix: &str) -> Value {
    let list: Value = format!("[{mix}]").parse().unwrap();
    list.as_list().unwrap()[0].clone()
}
