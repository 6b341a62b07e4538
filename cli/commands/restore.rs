use std::path::PathBuf;

use clap::Args;
use mixprops_admin::{Run, Source, author};

use crate::failure::Outcome;
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::report;

/// Put back the last accepted records, those before an event, or those in a file
#[derive(Args)]
#[command(after_help = "\
It counts as a hand edit. The present file is kept in the sidecar's copies folder.

Examples:
  mixprops restore maild.accounts
  mixprops restore maild.accounts ann@example.org --before 41 --cause 'removed by mistake'
  mixprops restore maild.accounts --from /backup/accounts.mix --dry-run")]
pub(crate) struct Restore {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Only this record
    key: Option<String>,

    /// Undo this event, as `log` numbers it, and all after it
    #[arg(long, value_name = "NSEQ")]
    before: Option<u64>,

    /// Take the records of this file whole, undoing the writes that it lacks
    #[arg(long, value_name = "FILE", conflicts_with = "before")]
    from: Option<PathBuf>,

    /// Only show what would change
    #[arg(long)]
    dry_run: bool,

    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
}

impl Restore {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let namespace = globals.open(&self.target)?;
        let source = self
            .before
            .map(Source::Before)
            .or(self.from.as_deref().map(Source::File));
        let (key, source, run) = (
            self.key.as_deref(),
            source.unwrap_or_default(),
            Run::dry_if(self.dry_run),
        );
        let request = mixprops_admin::Restore { key, source, run };
        let effect = mixprops_admin::restore(&namespace, request, &author(self.cause)?)?;
        report::conclude(output, &namespace, effect)
    }
}
