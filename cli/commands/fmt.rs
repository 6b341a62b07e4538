use std::path::{Path, PathBuf};

use clap::Args;
use mixdata::{Map, Value};
use mixprops_admin::rewrite_file;
use mixprops_backends::{Host, Replaced, StoreError};

use crate::failure::{Exit, Failure, Outcome};
use crate::input::{self, FileFormat, Input};
use crate::render::diagnostics::{self, Role};
use crate::render::{Output, escaped};

/// Tidy Mix files in place, keeping comments and spellings
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops fmt state/accounts.mix
  mixprops fmt --check *.mix")]
pub(crate) struct Fmt {
    /// The files, or - to go from standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Change nothing; name the files that would change, and exit 1 if there are any
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub(crate) fn run(self, output: &mut Output) -> Outcome {
        super::each_file(&self.files, output, |path, input, output| {
            self.format(path, input, output)
        })
    }

    fn format(&self, path: &Path, input: &Input, output: &mut Output) -> Outcome {
        let (name, format) = (&input.name, FileFormat::of(path));
        if format != FileFormat::Mix {
            let failure = Failure::new(format_args!(
                "{name} is {}, and fmt tidies only Mix",
                format.name()
            ));
            return Err(failure.hint("`mixprops check` reads all three formats"));
        }
        let tidy = match mixdata::decode_utf8(&input.bytes).and_then(mixdata::format) {
            Ok(tidy) => tidy,
            Err(first) => {
                let all = format
                    .read(&input.bytes)
                    .err()
                    .unwrap_or_else(|| vec![first.into()]);
                diagnostics::show(output, Role::Obstacle, input, &all)?;
                return Ok(Exit::Failed);
            }
        };
        if input::is_stdin(path) && !self.check {
            return output.verbatim(tidy.as_bytes()).map(|()| Exit::Fine);
        }
        let changed = tidy.as_bytes() != input.bytes;
        if changed && !self.check {
            let Replaced { displaced, losses } =
                rewrite_file(&Host::real(), path, &input.bytes, tidy.as_bytes()).map_err(
                    |error| match error {
                        StoreError::Changed => {
                            Failure::new(format_args!("{name} changed while it was being tidied"))
                                .hint("it is as it was saved; run the command again")
                        }
                        error => Failure::new(error),
                    },
                )?;
            for loss in losses {
                output.warn(&loss.describe(path));
            }
            if !displaced.is_empty() {
                let copies = displaced
                    .iter()
                    .map(|copy| format!("it is kept as {}", copy.display()));
                let failure = Failure::new(format_args!(
                    "{name} is tidied, but someone's save of it was displaced"
                ));
                return Err(failure.details(copies));
            }
        }
        if output.is_json() {
            output.json(&Map::from([
                ("file", Value::from(name)),
                ("changed", changed.into()),
            ]))?;
        } else if changed {
            let verb = if self.check {
                "would reformat"
            } else {
                "reformatted"
            };
            output.line(format_args!("{verb} {}", escaped(name)))?;
        }
        Ok(Exit::fine_if(!(changed && self.check)))
    }
}
