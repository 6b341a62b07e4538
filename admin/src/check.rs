//! Mistakes in a text that is meant for a namespace's file.

use mixprops_reconcile::check_records;
use mixprops_schema::Schema;
use mixprops_text::{Diagnostic, Format, RecordText};

/// Checks the syntax of a file's `text`, and every record in it against the schema.
pub fn check(schema: &Schema, format: Format, text: &[u8]) -> Vec<Diagnostic> {
    let mut found = format.check(text);
    match RecordText::parse(format, text.to_vec()) {
        Ok((text, _)) if text.is_blank() => found.push(emptiness("file")),
        Ok((text, entries)) => found.extend(check_records(schema, &text, entries)),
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
