//! The fields of a namespace, as a table.

use std::fmt::Display;

use mixprops::{Description, Field, FieldType};

use super::output::{Output, escaped, word};
use super::table::Table;
use crate::failure::Failure;

pub(crate) fn print(
    output: &mut Output,
    name: &impl Display,
    description: Description,
) -> Result<(), Failure> {
    let Description {
        schema_version,
        primary_key_field,
        fields,
        ..
    } = description;
    let shape = primary_key_field
        .as_ref()
        .map_or("one record".to_owned(), |key| {
            format!("a record for each {}", word(key))
        });
    output.line(format_args!(
        "{name}: {shape}, schema version {schema_version}\n"
    ))?;
    let mut table = Table::new(["FIELD", "TYPE", "DEFAULT", "RULES", "HELP"]);
    for field in &fields {
        let is_key = primary_key_field.as_deref() == Some(field.name());
        add_rows(&mut table, "", field, is_key);
    }
    table.print(output)
}

/// A row for `field`, then one for each member of a struct in it.
fn add_rows(table: &mut Table, indent: &str, field: &Field, is_key: bool) {
    let marks = [
        (is_key, "key"),
        (
            field.is_required() && !is_key && field.name() != mixprops_schema::LIFECYCLE_FIELD,
            "required",
        ),
        (field.is_secret(), "secret"),
        (field.is_deprecated(), "deprecated"),
    ];
    let marks = marks
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, mark)| mark.to_owned());
    let rules: Vec<_> = marks.chain(field.validators()).collect();
    let (type_name, members) = outline(field.field_type());
    table.row([
        format!("{indent}{}", word(field.name())),
        escaped(&type_name).into_owned(),
        field
            .default_value()
            .map(ToString::to_string)
            .unwrap_or_default(),
        escaped(&rules.join(", ")).into_owned(),
        escaped(&field.help_text().replace('\n', " ")).into_owned(),
    ]);
    members
        .iter()
        .for_each(|member| add_rows(table, &format!("{indent}  "), member, false));
}

/// A type without the members of its struct, and those members.
fn outline(field_type: &FieldType) -> (String, &[Field]) {
    let (wrapper, inner) = match field_type {
        FieldType::Struct(members) => return ("struct".to_owned(), members),
        FieldType::List(inner) => ("list", inner),
        FieldType::Map(inner) => ("map", inner),
        FieldType::Option(inner) => ("option", inner),
        plain => return (plain.to_string(), &[]),
    };
    let (name, members) = outline(inner);
    (format!("{wrapper}<{name}>"), members)
}
