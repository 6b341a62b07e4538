//! The text with which a namespace's file begins its life.

use mixdata::{Map, Value, is_unprintable};
use mixprops_schema::{Declaration, Field};

use crate::{Format, Layout, toml};

/// The first text of a namespace's file: a comment that explains the fields. A singleton that needs
/// no field to be given also gets its defaults, each under its help.
pub fn new_file(format: Format, declaration: &Declaration) -> String {
    let schema = &declaration.schema;
    let fields: Vec<_> = (schema.fields().iter())
        .filter(|field| !field.is_deprecated() && Some(field.name()) != schema.primary_key())
        .collect();
    let title = [&declaration.help, &declaration.name]
        .into_iter()
        .find(|text| !text.is_empty());
    let mut text = comment(title.map_or("", String::as_str));
    match Layout::of(schema) {
        Layout::Collection { primary_key: key } => {
            text += &comment(&format!("One record for each {key}, with these fields:"));
            text += &table(&fields);
        }
        Layout::Singleton { .. } if fields.iter().any(|field| field.is_required()) => {
            text += &comment("One record, with these fields:");
            text += &table(&fields);
        }
        Layout::Singleton { .. } => text.extend(fields.iter().map(|field| setting(format, field))),
    }
    text
}

/// A comment line for each field, in columns.
fn table(fields: &[&Field]) -> String {
    let width = fields
        .iter()
        .map(|field| field.name().chars().count())
        .max();
    let row = |field: &&Field| {
        let mut row = format!(
            "  {:1$}  {2}",
            field.name(),
            width.unwrap_or(0),
            traits(field)
        );
        if let Some(default) = field.default_value().filter(|_| !field.holds_secret()) {
            row += &format!(", default {default}");
        }
        if !field.help_text().is_empty() {
            row += &format!(". {}", field.help_text().replace('\n', " "));
        }
        comment(&row)
    };
    fields.iter().map(row).collect()
}

/// A field of a singleton under its help, with its default if it has one.
fn setting(format: Format, field: &Field) -> String {
    let default = field
        .default_value()
        .filter(|default| !default.is_nil() && (field.is_secret() || !field.holds_secret()));
    let pair = default.and_then(|default| pair(format, field.name(), default));
    let traits = match pair {
        Some(_) => traits(field),
        None => format!("{}: {}", field.name(), traits(field)),
    };
    let help = comment(field.help_text());
    format!("\n{help}{}{}", comment(&traits), pair.unwrap_or_default())
}

fn pair(format: Format, key: &str, value: &Value) -> Option<String> {
    let entry = Map::from([(key, value.clone())]);
    match format {
        _ if !format.unrepresentable(&entry).is_empty() => None,
        Format::Mix => format.write(&entry.into()).ok(),
        Format::Toml => Some(toml::pair(key, value)),
    }
}

fn traits(field: &Field) -> String {
    let mut traits = vec![field.field_type().to_string()];
    traits.extend(field.is_required().then(|| "required".to_owned()));
    traits.extend(field.is_secret().then(|| "secret".to_owned()));
    traits.join(", ")
}

/// `text` as comment lines, whatever it holds.
fn comment(text: &str) -> String {
    let line = |line: &str| {
        format!("# {}", line.replace(is_unprintable, " "))
            .trim_end()
            .to_owned()
            + "\n"
    };
    text.lines().map(line).collect()
}
