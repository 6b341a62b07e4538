use std::collections::BTreeSet;

use clap::Args;
use mixdata::{Map, Value};
use mixprops::{Description, ListReply, ListedRecord};

use crate::args::{Globals, Qualified};
use crate::daemon::{Daemon, selection};
use crate::failure::{Failure, Outcome, Status};
use crate::json;
use crate::output::{FAINT, Output, paint, word};
use crate::table::Table;

/// The most that the daemon gives at once.
const PAGE_SIZE: usize = 1000;

/// Show the records of a namespace
#[derive(Args)]
#[command(
    after_help = r#"In the table, a value in parentheses is a default, and - is unset.

Examples:
  mixprops list maild.accounts
  mixprops list maild.accounts --filter '{"quota_mb": {"gt": 500}}' --fields username,quota_mb"#
)]
pub(crate) struct List {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Only records that match: for each field a value, or an object with regex, in, gt or lt
    #[arg(long, value_name = "JSON")]
    filter: Option<String>,

    /// Only these fields; a secret is shown only when it is named
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Option<Vec<String>>,
}

impl List {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let filter = self
            .filter
            .as_ref()
            .map(|filter| json::read(filter.as_bytes()))
            .transpose();
        let filter = filter.map_err(|finding| {
            Failure::usage(format_args!("--filter is not valid JSON: {finding}"))
                .hint(r#"write it like --filter '{"username": "ann"}'"#)
        })?;
        let daemon = Daemon::connect(globals, &self.target)?;
        let reply = every_page(&daemon, &selection(self.fields.as_deref(), filter))?;
        if output.is_json() {
            return output.json(&reply).map(|()| Status::Fine);
        }
        let ListReply {
            records, outage, ..
        } = reply;
        match (records.is_empty(), &self.filter) {
            (true, None) => output.aside(format_args!("{} has no records", self.target)),
            (true, Some(_)) => output.aside(format_args!("no record of {} matches", self.target)),
            (false, _) => self
                .table(&records, daemon.describe().ok().as_ref())
                .print(output)?,
        }
        daemon.warn_if_stale(outage, output);
        Ok(Status::Fine)
    }

    fn table(&self, rows: &[ListedRecord], description: Option<&Description>) -> Table {
        let declared = description.map_or(&[][..], |description| &description.fields);
        let columns: Vec<&str> = match &self.fields {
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
        let defaults: Map = (declared.iter())
            .filter_map(|field| Some((field.name(), field.default_value()?.clone())))
            .collect();
        let headings = ["KEY", "VERSION"]
            .iter()
            .chain(&columns)
            .map(|name| word(name));
        let mut table = Table::new(headings);
        for row in rows {
            let fields =
                columns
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
        table
    }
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

/// The last page's reply, which has the first one's `nseq`, with the records of all pages.
fn every_page(daemon: &Daemon<'_>, body: &Value) -> Result<ListReply, Failure> {
    let (mut records, mut cursor) = (Vec::new(), None);
    loop {
        let request = daemon
            .request("list")
            .header("limit", PAGE_SIZE)
            .optional_header("cursor", cursor);
        let mut page: ListReply = daemon.ask(request.body(body))?;
        records.append(&mut page.records);
        cursor = page.next_cursor.take();
        if cursor.is_none() {
            page.records = records;
            return Ok(page);
        }
    }
}
