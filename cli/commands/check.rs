use std::path::{Path, PathBuf};

use clap::Args;
use mixprops_backends::Host;
use mixprops_schema::ServiceFile;
use mixprops_text::{Diagnostic, Format, RecordText};

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::hook_programs;
use crate::input::{FileFormat, Input};
use crate::render::diagnostics::{self, Role};
use crate::render::{GOOD, Output, escaped, paint};

/// Report the mistakes and likely slips in files
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops check state/accounts.mix state/settings.toml
  mixprops check accounts.mix --namespace maild.accounts --service mail.service.mix
  mixprops check --service mail.service.mix
  mixprops check --service new.service.mix --state-dir state
  mixprops check --from toml - < settings.conf")]
pub(crate) struct Check {
    /// The files, or - for standard input
    #[arg(required_unless_present = "service", value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Their format [default: by the extension, else mix]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,

    /// Also check the records against this namespace's schema, as its daemon registered it
    #[arg(long, value_name = "NS")]
    namespace: Option<Qualified>,

    /// Check this service file, against --state-dir if that is given, or take the schema for --namespace from it
    #[arg(long, value_name = "FILE")]
    service: Option<PathBuf>,
}

impl Check {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        if let Some(file) = &self.service {
            if !self.files.is_empty() && self.namespace.is_none() {
                return Err(Failure::usage(
                    "say with --namespace which schema the files are for",
                ));
            }
            let input = Input::read(file)?;
            let mut faults = diagnostics::of_service_file(&input);
            if self.files.is_empty() && faults.is_empty() {
                faults = forecast(&input, file, globals.state_dir.as_deref())?;
            }
            if self.files.is_empty() || !faults.is_empty() {
                return Self::report(&faults, &input, output);
            }
        }
        let open = |target| globals.open_declared(target, self.service.as_deref());
        let namespace = self.namespace.as_ref().map(open).transpose()?;
        super::each_file(&self.files, output, |path, input, output| {
            let format = self.from.unwrap_or(FileFormat::of(path));
            let diagnostics = match (&namespace, format.of_records()) {
                (None, _) => format.check(&input.bytes),
                (Some(namespace), Some(format)) => {
                    mixprops_admin::check(&namespace.declaration.schema, format, &input.bytes)
                }
                (Some(_), None) => {
                    return Err(Failure::usage("a record file is Mix or TOML, not JSON"));
                }
            };
            Self::report(&diagnostics, input, output)
        })
    }

    fn report(diagnostics: &[Diagnostic], input: &Input, output: &mut Output) -> Outcome {
        diagnostics::show(output, Role::Result, input, diagnostics)?;
        if diagnostics.is_empty() && !output.is_json() {
            output.line(format_args!(
                "{}: {}",
                escaped(&input.name),
                paint(GOOD, "ok")
            ))?;
        }
        Ok(Exit::fine_if(!diagnostics.iter().any(Diagnostic::is_error)))
    }
}

/// What stands in the way of serving a sound service file, on `state_dir` if there is one, at its
/// places in that file.
fn forecast(
    input: &Input,
    path: &Path,
    state_dir: Option<&Path>,
) -> Result<Vec<Diagnostic>, Failure> {
    let (Ok(file), Ok((text, _))) = (
        ServiceFile::parse(&String::from_utf8_lossy(&input.bytes)),
        RecordText::parse(Format::Mix, input.bytes.clone()),
    ) else {
        return Ok(Vec::new());
    };
    let unrunnable = hook_programs::unrunnable(&file, path).into_iter();
    let mut found = Vec::from_iter(unrunnable.map(|fault| text.place(fault)));
    let Some(state_dir) = state_dir else {
        return Ok(found);
    };
    for namespace in file.namespaces {
        let at = mixdata::Path::from(["namespaces", &namespace.declaration.name]);
        for mut fault in mixprops_admin::forecast(&Host::real(), state_dir, namespace.declaration)?
        {
            let steps = at.segments().iter().chain(fault.field_path.segments());
            fault.field_path = steps.cloned().collect();
            found.push(text.place(fault));
        }
    }
    Ok(found)
}
