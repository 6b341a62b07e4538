//! Mistakes in a text that is meant for a namespace's file.

use mixprops_reconcile::check_records;
use mixprops_schema::Storage;
use mixprops_text::{Diagnostic, Format, RecordText, Severity};

use super::StoredNamespace;

impl StoredNamespace {
    /// Checks the syntax of a file's `text`, and every record in it against the schema. It is read
    /// as TOML for [`Storage::Toml`], and otherwise as Mix. The state folder is not consulted.
    pub fn check(&self, text: &[u8], storage: Storage) -> Vec<Diagnostic> {
        let format = mixprops_text::Format::of_storage(storage).unwrap_or(Format::Mix);
        let mut findings = format.check(text);
        match RecordText::parse(format, text.to_vec()) {
            Ok((text, _)) if text.is_blank() => findings.push(emptiness("file")),
            Ok((text, entries)) => {
                findings.extend(check_records(&self.declaration.schema, &text, entries));
            }
            // Such as a list, which is valid Mix.
            Err(errors) if findings.iter().all(|f| f.severity == Severity::Warning) => {
                findings.extend(errors);
            }
            Err(_) => {}
        }
        findings.sort_by_key(|finding| finding.span.start);
        findings
    }
}

/// A daemon that knows of records takes a blank text for damage.
pub(super) fn emptiness(what: &str) -> Diagnostic {
    let error = mixdata::Error::new(format!("the {what} is empty"));
    (error.with_hint("to remove every record, leave only a comment")).into()
}
