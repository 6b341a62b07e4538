use clap::Args;
use mixprops_admin::{ExportOptions, counted};
use mixprops_text::Format;

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::input::FileFormat;
use crate::render::Output;
use crate::render::progress::Progress;
use crate::when::When;

/// More lost secrets than this are only counted.
const LISTED_SECRETS: usize = 20;

/// Print the records as a record file, from the state folder
#[derive(Args)]
#[command(after_help = "\
`mixprops apply` reads the output. For the ways to write a time, see `mixprops log --help`.

Examples:
  mixprops export maild.accounts --to toml
  mixprops export maild.accounts --at tuesday
  (umask 077 && mixprops export maild.accounts --secrets > accounts.mix)")]
pub(crate) struct Export {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// The format to print [default: that of the namespace's file, else mix]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<FileFormat>,

    /// Include the secrets, which are otherwise left out
    #[arg(long)]
    secrets: bool,

    /// Include the default of each field that is unset
    #[arg(long)]
    defaults: bool,

    /// The records after this event, at this time or at the end of this day
    #[arg(long, value_name = "NSEQ|TIME", allow_hyphen_values = true)]
    at: Option<When>,
}

impl Export {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let (namespace, target) = (globals.open(&self.target)?, &self.target);
        let format = self
            .to
            .unwrap_or(match Format::of_storage(namespace.declaration.storage) {
                _ if output.is_json() => FileFormat::Json,
                Some(Format::Toml) => FileFormat::Toml,
                _ => FileFormat::Mix,
            });
        let mut options = ExportOptions::default();
        (options.secrets, options.defaults) = (self.secrets, self.defaults);

        let progress = Progress::start("Reading the records");
        let export = mixprops_admin::export(&namespace, options, self.at.map(|it| it.end))?;
        progress.step(format_args!("Writing {}", format.name()));
        let entries = export.entries.into();
        let text = format.write(&entries).map_err(|obstacles| {
            let failure = Failure::new(format_args!(
                "{target} cannot be written as {}",
                format.name()
            ));
            failure
                .details(obstacles)
                .hint("choose another format with --to")
        })?;
        drop(progress);

        match format {
            FileFormat::Json if output.is_json() => output.json(&entries)?,
            FileFormat::Json => output.verbatim(text.as_bytes())?,
            // With no records, the comment also tells the file from one that was lost.
            _ => {
                let lacks_secrets = !self.secrets && namespace.declaration.schema.has_secret();
                let without = if lacks_secrets {
                    ", without their secrets"
                } else {
                    ""
                };
                output.verbatim(format!("# The records of {target}{without}\n\n").as_bytes())?;
                output.verbatim(text.as_bytes())?;
            }
        }
        if let Some(at) = export.at {
            output.aside(format_args!(
                "These are the records after event {}, of {at}",
                export.nseq
            ));
        }
        if export.has_pending_edit {
            let diff = globals.suggest(&format!("diff {target}"));
            output.warn(&format!(
                "these are the accepted records, without a pending hand edit; see it with {diff}"
            ));
        }
        let lost = &export.lost_secrets;
        for path in lost.iter().take(LISTED_SECRETS) {
            output.warn(&format!(
                "the secret {path} is no longer kept, so it is left out"
            ));
        }
        if lost.len() > LISTED_SECRETS {
            output.warn(&format!(
                "{} are left out in all",
                counted(lost.len(), "secret")
            ));
        }
        Ok(Exit::fine_if(lost.is_empty()))
    }
}
