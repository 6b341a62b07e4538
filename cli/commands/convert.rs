use std::path::PathBuf;

use clap::Args;
use mixdata::Value;
use mixprops_text::Diagnostic;

use crate::failure::{Exit, Failure, Outcome};
use crate::input::{FileFormat, Input};
use crate::json;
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
        let value = match read_exactly(from, &input.bytes) {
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

/// Mix and JSON read an integer past 64 bits as a float, which would lose its last digits.
fn read_exactly(format: FileFormat, bytes: &[u8]) -> Result<Value, Vec<Diagnostic>> {
    let (value, text) = (format.read(bytes)?, String::from_utf8_lossy(bytes));
    let long_integer = match format {
        FileFormat::Json => json::first_long_integer(&text),
        FileFormat::Mix => mixdata::first_rounded_integer(&text),
        FileFormat::Toml => None,
    };
    long_integer.map_or(Ok(value), |span| {
        let error =
            mixdata::Error::new("this integer needs more than 64 bits, and would be rounded");
        let hint = "put it in double quotes to keep every digit, or end it in `.0`";
        Err(vec![error.with_hint(hint).at(&text, span).into()])
    })
}
