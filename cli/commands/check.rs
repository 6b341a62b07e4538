use std::path::PathBuf;

use clap::Args;
use mixprops_backends::Severity;

use crate::failure::{Outcome, Status};
use crate::findings::{self, Role};
use crate::input::{FileFormat, Input};
use crate::output::{GOOD, Output, escaped, paint};

/// Report the mistakes and likely slips in files
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops check state/accounts.mix state/settings.toml
  mixprops check --from toml - < settings.conf")]
pub(crate) struct Check {
    /// The files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Their format [default: by the extension, else mix]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,
}

impl Check {
    pub(crate) fn run(self, output: &mut Output) -> Outcome {
        super::each_file(&self.files, output, |path, input, output| {
            self.check(self.from.unwrap_or(FileFormat::of(path)), input, output)
        })
    }

    fn check(&self, format: FileFormat, input: &Input, output: &mut Output) -> Outcome {
        let findings = format.check(&input.bytes);
        findings::show(output, Role::Result, input, &findings)?;
        if findings.is_empty() && !output.is_json() {
            output.line(format_args!(
                "{}: {}",
                escaped(&input.name),
                paint(GOOD, "ok")
            ))?;
        }
        Ok(Status::fine_if(
            findings
                .iter()
                .all(|finding| finding.severity == Severity::Warning),
        ))
    }
}
