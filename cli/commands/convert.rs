use std::path::PathBuf;

use clap::Args;

use crate::failure::{Exit, Failure, Outcome};
use crate::input::{FileFormat, Input};
use crate::render::Output;
use crate::render::diagnostics::{self, Role};

/// Print a file as Mix, JSON or TOML, without its comments
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops convert state/accounts.mix --to json
  mixprops convert - --from json --to mix < accounts.json > accounts.mix")]
pub(crate) struct Convert {
    /// The file, or - for standard input
    file: PathBuf,

    /// The format to print
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: FileFormat,

    /// The file's format [default: by the extension, else mix]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,
}

impl Convert {
    pub(crate) fn run(self, output: &mut Output) -> Outcome {
        let input = Input::read(&self.file)?;
        let from = self.from.unwrap_or(FileFormat::of(&self.file));
        let value = match from.read_exactly(&input.bytes) {
            Ok(value) => value,
            Err(diagnostics) => {
                diagnostics::show(output, Role::Obstacle, &input, &diagnostics)?;
                return Ok(Exit::Failed);
            }
        };
        let text = self.to.write(&value).map_err(|obstacles| {
            Failure::new(format_args!(
                "{} cannot be written as {}",
                input.name,
                self.to.name()
            ))
            .details(obstacles)
        })?;
        output.verbatim(text.as_bytes())?;
        Ok(Exit::Fine)
    }
}
