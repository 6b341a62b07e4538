use clap::Args;
use mixprops::{Description, Field, FieldType, View};

use crate::args::{Globals, Qualified};
use crate::daemon::Daemon;
use crate::failure::{Outcome, Status};
use crate::output::{Output, escaped, word};
use crate::table::Table;

/// Show the fields of a namespace, with their types, defaults and rules
#[derive(Args)]
#[command(after_help = "\
Example:
  mixprops describe maild.accounts --full")]
pub(crate) struct Describe {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Also show the secret fields and secret rules
    #[arg(long)]
    full: bool,
}

impl Describe {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let view = if self.full { View::Full } else { View::Public };
        let reply: Description = daemon.ask(daemon.request("describe").header("view", view))?;
        if output.is_json() {
            return output.json(&reply).map(|()| Status::Fine);
        }
        let Description {
            schema_version,
            primary_key_field,
            fields,
            ..
        } = reply;
        let shape = primary_key_field
            .as_ref()
            .map_or("one record".to_owned(), |key| {
                format!("a record for each {}", word(key))
            });
        output.line(format_args!(
            "{}: {shape}, schema version {schema_version}\n",
            self.target
        ))?;
        let mut table = Table::new(["FIELD", "TYPE", "DEFAULT", "RULES", "HELP"]);
        for field in &fields {
            let is_key = primary_key_field.as_deref() == Some(field.name());
            add_rows(&mut table, "", field, is_key);
        }
        table.print(output)?;
        Ok(Status::Fine)
    }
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
