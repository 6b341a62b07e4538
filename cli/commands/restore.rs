use clap::Args;

use crate::failure::Outcome;
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::report;

/// Put back the last accepted records, or those before an event
#[derive(Args)]
#[command(after_help = "\
It counts as a hand edit. The present file is kept in the sidecar's copies folder.

Examples:
  mixprops restore maild.accounts
  mixprops restore maild.accounts ann@example.org --before 41")]
pub(crate) struct Restore {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Only this record
    key: Option<String>,

    /// Undo this event, as `log` numbers it, and all after it
    #[arg(long, value_name = "NSEQ")]
    before: Option<u64>,
}

impl Restore {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let namespace = globals.open(&self.target)?;
        let (key, before) = (self.key.as_deref(), self.before);
        let effect = mixprops_admin::restore(&namespace, mixprops_admin::Restore { key, before })?;
        report::conclude(output, &namespace, effect)
    }
}
