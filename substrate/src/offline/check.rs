//! Mistakes in a text that is meant for a namespace's file.

use std::ops::Range;

use mixprops_backends::{Finding, Format, RecordText, Severity, format_of};
use mixprops_reconcile::check_records;
use mixprops_schema::Storage;

use super::StoredNamespace;

/// A fault at a place in a text. It quotes no value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mistake {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The bytes to blame.
    pub span: Range<usize>,
    /// Whether the text may be accepted in spite of it.
    pub is_warning: bool,
    /// What is wrong.
    pub message: String,
    /// What to type.
    pub hint: Option<String>,
}

impl Mistake {
    pub(super) fn all(findings: Vec<Finding>) -> Vec<Self> {
        let convert = |finding: Finding| Self {
            line: finding.line,
            column: finding.column,
            span: finding.span,
            is_warning: finding.severity == Severity::Warning,
            message: finding.message,
            hint: finding.hint,
        };
        findings.into_iter().map(convert).collect()
    }
}

impl StoredNamespace {
    /// Checks the syntax of a file's `text`, and every record in it against the schema. It is read
    /// as TOML for [`Storage::Toml`], and otherwise as Mix. The state folder is not consulted.
    pub fn check(&self, text: &[u8], storage: Storage) -> Vec<Mistake> {
        let format = format_of(storage).unwrap_or(Format::Mix);
        let mut findings = format.check(text);
        match RecordText::parse(format, text.to_vec()) {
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
        Mistake::all(findings)
    }
}
