use clap::Args;

use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::history;

/// Show the history with old and new values, newest first
#[derive(Args)]
#[command(after_help = "\
Each event starts with its nseq, which `mixprops restore --before` takes.

Examples:
  mixprops log maild.accounts | head
  mixprops log maild.accounts ann@example.org")]
pub(crate) struct Log {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Only the events of this record
    key: Option<String>,
}

impl Log {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let namespace = globals.open(&self.target)?;
        let entries = mixprops_admin::log(&namespace, self.key.as_deref())?;
        if entries.is_empty() && !output.is_json() {
            let of = self.target.record(self.key.as_deref().unwrap_or_default());
            output.line(format_args!("{of} has no events"))?;
        }
        entries
            .iter()
            .try_for_each(|entry| history::entry(output, &namespace, entry))?;
        Ok(Exit::Fine)
    }
}
