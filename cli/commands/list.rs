use clap::Args;
use mixprops::ListReply;
use mixprops_bus::Request;

use crate::daemon::{Daemon, selection};
use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::json;
use crate::render::{self, Output};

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

    /// Fill in the default of each unset field
    #[arg(long)]
    defaults: bool,
}

impl List {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let filter = self
            .filter
            .as_ref()
            .map(|filter| json::read(filter.as_bytes()))
            .transpose();
        let filter = filter.map_err(|diagnostic| {
            Failure::usage(format_args!("--filter is not valid JSON: {diagnostic}"))
                .hint(r#"write it like --filter '{"username": "ann"}'"#)
        })?;
        let daemon = Daemon::connect(globals, &self.target)?;
        let request = daemon
            .request("list")
            .header("limit", PAGE_SIZE)
            .optional_header("defaults", self.defaults.then_some(true))
            .body(&selection(self.fields.as_deref(), filter));
        let reply = every_page(&daemon, &request)?;
        if output.is_json() {
            return output.json(&reply).map(|()| Exit::Fine);
        }
        let ListReply {
            records, outage, ..
        } = reply;
        match (records.is_empty(), &self.filter) {
            (true, None) => output.aside(format_args!("{} has no records", self.target)),
            (true, Some(_)) => output.aside(format_args!("no record of {} matches", self.target)),
            (false, _) => {
                let description = daemon.describe().ok();
                render::records::print(
                    output,
                    &records,
                    self.fields.as_deref(),
                    description.as_ref(),
                )?;
            }
        }
        daemon.warn_if_stale(outage, output);
        Ok(Exit::Fine)
    }
}

/// The last page's reply, which has the first one's `nseq`, with the records of all pages.
fn every_page(daemon: &Daemon<'_>, request: &Request) -> Result<ListReply, Failure> {
    let (mut records, mut cursor) = (Vec::new(), None);
    loop {
        let mut page: ListReply = daemon.ask(request.clone().optional_header("cursor", cursor))?;
        records.append(&mut page.records);
        cursor = page.next_cursor.take();
        if cursor.is_none() {
            page.records = records;
            return Ok(page);
        }
    }
}
