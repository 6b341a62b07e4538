//! Mistakes in a text that is meant for a namespace's file.

use std::path::Path;

use mixprops_backends::{Disk, MAX_FILE_BYTES, OsDisk};
use mixprops_reconcile::{Problem, RecordCheck, check_records};
use mixprops_schema::{Declaration, Schema};
use mixprops_text::{Diagnostic, Format, RecordText};

use crate::error::{ErrorKind, Result};

/// Checks the syntax of a file's `text`, and every record in it against the schema.
pub fn check(schema: &Schema, format: Format, text: &[u8]) -> Vec<Diagnostic> {
    let mut found = mixprops_text::check(format, text);
    match RecordText::parse(format, text.to_vec()) {
        Ok((text, _)) if text.is_blank() => found.push(emptiness("file")),
        Ok((text, entries)) => {
            found.extend(check_records(schema, &text, entries, &|_, _| Vec::new()))
        }
        // Such as a list, which is valid Mix.
        Err(errors) if !found.iter().any(Diagnostic::is_error) => found.extend(errors),
        Err(_) => {}
    }
    found.sort_by_key(|diagnostic| diagnostic.span.start);
    found
}

/// A daemon that knows of records takes a blank text for damage.
pub(crate) fn emptiness(what: &str) -> Diagnostic {
    Diagnostic::new(format!("the {what} is empty"))
        .with_hint("to remove every record, leave only a comment")
}

/// Judges the file at `path` as the first file of a namespace, by a daemon's own `check` too.
/// Returns the warnings.
pub fn check_file(
    declaration: &Declaration,
    path: &Path,
    check: RecordCheck<'_>,
) -> Result<Vec<String>> {
    let (schema, shown) = (&declaration.schema, path.display());
    let bytes = OsDisk.read(path, MAX_FILE_BYTES).map_err(|error| {
        ErrorKind::NotFound.because(format_args!("cannot read {shown}: {error}"))
    })?;
    let format = Format::of_path(path)
        .or(Format::of_storage(declaration.storage))
        .unwrap_or(Format::Mix);
    let (found, remarks) = match RecordText::parse(format, bytes) {
        Ok((text, entries)) => {
            let remarks = schema.remarks(Some(&entries).filter(|_| schema.is_undeclared()));
            (check_records(schema, &text, entries, check), remarks)
        }
        Err(errors) => (errors, Vec::new()),
    };
    let (errors, warnings): (Vec<_>, Vec<_>) = found.into_iter().partition(Diagnostic::is_error);
    let lines = |found: Vec<_>| {
        Vec::from_iter(
            found
                .into_iter()
                .map(|it| Problem::Invalid(vec![it]).cause(path)),
        )
    };
    match errors.is_empty() {
        true => Ok([lines(warnings), remarks].concat()),
        false => Err(ErrorKind::Invalid.because(lines(errors).join("\n"))),
    }
}
