use std::fs;
use std::path::PathBuf;

use clap::{Args, CommandFactory, ValueHint};

use super::Arguments;
use crate::failure::{Exit, Failure, Outcome};

/// Write the manual pages of this command and of each subcommand
#[derive(Args)]
#[command(after_help = "\
Example:
  mixprops man ~/.local/share/man/man1")]
pub(crate) struct Man {
    /// The folder for the pages, which is made if need be
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

impl Man {
    pub(crate) fn run(self) -> Outcome {
        let folder = &self.folder;
        fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
            .map_err(|error| {
                Failure::new(format_args!(
                    "cannot write in {}: {error}",
                    folder.display()
                ))
            })?;
        Ok(Exit::Fine)
    }
}
