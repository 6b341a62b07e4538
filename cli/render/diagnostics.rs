//! Showing what is wrong in a file.

use std::io::{self, IsTerminal};
use std::num::NonZero;

use mixprops_schema::ServiceFile;
use mixprops_text::{Diagnostic, Severity};
use serde::Serialize;

use super::output::{ERROR, HINT, Output, WARNING, escaped, paint};
use crate::failure::Failure;
use crate::input::Input;

/// What the diagnostics are to the command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// What it was asked for, so they go to standard output.
    Result,
    /// Why it cannot go on, so they go to standard error.
    Obstacle,
}

#[derive(Serialize)]
struct JsonDiagnostic<'f> {
    file: &'f str,
    line: usize,
    column: usize,
    severity: Severity,
    message: String,
    hint: Option<&'f str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<NonZero<usize>>,
}

pub(crate) fn of_service_file(input: &Input) -> Vec<Diagnostic> {
    let text = mixdata::decode_utf8(&input.bytes).map_err(|error| vec![error]);
    let faults = text.and_then(ServiceFile::parse).err();
    faults.into_iter().flatten().map(Diagnostic::from).collect()
}

/// Only a terminal is shown the lines at fault: they may hold secrets, and a pipe may end in a log.
pub(crate) fn show(
    output: &mut Output,
    role: Role,
    input: &Input,
    diagnostics: &[Diagnostic],
) -> Result<(), Failure> {
    let is_terminal = match role {
        Role::Result => io::stdout().is_terminal(),
        Role::Obstacle => io::stderr().is_terminal(),
    };
    let source = str::from_utf8(&input.bytes).ok().filter(|_| is_terminal);
    for diagnostic in diagnostics {
        if output.is_json() {
            output.json(&as_json(&input.name, diagnostic))?;
            continue;
        }
        let text = match source.filter(|_| diagnostic.omitted == 0) {
            Some(source) => with_excerpt(&input.name, source, diagnostic),
            None => plain(&input.name, diagnostic),
        };
        match role {
            Role::Result => output.line(text)?,
            Role::Obstacle => output.aside(text),
        }
    }
    Ok(())
}

/// The diagnostics as `--json` prints them, in one list.
pub(crate) fn as_value(file: &str, diagnostics: &[Diagnostic]) -> mixdata::Value {
    let list = Vec::from_iter(diagnostics.iter().map(|it| as_json(file, it)));
    mixdata::to_value(&list).unwrap_or_default()
}

fn as_json<'f>(file: &'f str, diagnostic: &'f Diagnostic) -> JsonDiagnostic<'f> {
    let Diagnostic {
        line,
        column,
        severity,
        ..
    } = *diagnostic;
    JsonDiagnostic {
        file,
        line,
        column,
        severity,
        message: diagnostic.summary(),
        hint: diagnostic.hint.as_deref(),
        omitted: NonZero::new(diagnostic.omitted),
    }
}

/// The form that editors and build tools can jump to.
pub(crate) fn plain(file: &str, diagnostic: &Diagnostic) -> String {
    let severity = match diagnostic.severity {
        Severity::Warning => paint(WARNING, "warning:"),
        _ => paint(ERROR, "error:"),
    };
    let Diagnostic { line, column, .. } = diagnostic;
    let mut text = format!(
        "{}:{line}:{column}: {severity} {}",
        escaped(file),
        escaped(&diagnostic.summary())
    );
    if let Some(hint) = &diagnostic.hint {
        text += &format!("\n  {} {}", paint(HINT, "hint:"), escaped(hint));
    }
    text
}

fn with_excerpt(file: &str, source: &str, diagnostic: &Diagnostic) -> String {
    let mut error =
        mixdata::Error::new(escaped(&diagnostic.summary())).at(source, diagnostic.span.clone());
    if let Some(hint) = &diagnostic.hint {
        error = error.with_hint(escaped(hint));
    }
    if diagnostic.severity == Severity::Warning {
        error = error.into_warning();
    }
    error
        .render_ansi(&escaped(file), source)
        .trim_end()
        .to_owned()
        + "\n"
}
