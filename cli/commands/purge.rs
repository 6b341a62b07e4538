use clap::Args;
use mixprops_admin::Run;

use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::report;

/// Remove every former secret of a namespace from the state folder
#[derive(Args)]
#[command(after_help = "\
It removes the vault and all copies of the record file, drafts and conflict copies too. The history \
stays, but `restore` can no longer bring back a secret from before.

Examples:
  mixprops purge maild.accounts --dry-run
  mixprops purge maild.accounts")]
pub(crate) struct Purge {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Only name the files that would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Purge {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let purged =
            mixprops_admin::purge(&globals.open(&self.target)?, Run::dry_if(self.dry_run))?;
        report::purged(output, &purged).map(|()| Exit::Fine)
    }
}
