use clap::{Args, ValueEnum};
use mixprops::Storage;
use mixprops_admin::{MigrationStep, counted};

use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::progress::Progress;
use crate::render::{Output, report};

/// Move a namespace and its history to another kind of storage, with the daemon stopped
#[derive(Args)]
#[command(after_help = "\
Afterwards, change the namespace's `storage` in the service file or the daemon's code. If this is
interrupted, the old store or the new one is whole; run it again.

Example:
  mixprops migrate maild.accounts --to sqlite")]
pub(crate) struct Migrate {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// The storage to move to
    #[arg(long, value_name = "STORAGE", ignore_case = true)]
    to: Destination,
}

#[derive(Clone, Copy, ValueEnum)]
enum Destination {
    Mix,
    Toml,
    Sqlite,
}

impl Migrate {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let namespace = globals.open(&self.target)?;
        let to = match self.to {
            Destination::Mix => Storage::Mix,
            Destination::Toml => Storage::Toml,
            Destination::Sqlite => Storage::Sqlite,
        };
        let progress = Progress::start("Opening the state folder");
        let migrated = mixprops_admin::migrate(&namespace, to, |step| match step {
            MigrationStep::Reading => progress.step("Checking the records and their history"),
            MigrationStep::Writing(records) => progress.step(format_args!(
                "Writing {} to {to}",
                counted(records, "record")
            )),
        })?;
        drop(progress);
        report::migrated(output, &migrated)?;
        Ok(Exit::Fine)
    }
}
