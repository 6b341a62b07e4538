//! From one reading of the record file to what it means for the records.

use mixdata::Map;
use mixprops_backends::{AuditKey, Found, Ledger};
use mixprops_schema::{Declaration, Schema, Violation};
use mixprops_text::{Diagnostic, RecordText, Severity};

use crate::compare::{Divergence, RecordCheck, compare, validate_all};
use crate::decide::Situation;
use crate::trouble::{Loss, Trouble};

/// A file that can be taken as it is.
pub struct Reading {
    /// Its text; `None` if there is no file, and no record that it should hold.
    pub text: Option<RecordText>,
    /// How its records differ from those last known.
    pub divergence: Divergence,
}

/// A reading, or why the namespace is broken.
pub struct Assessment(pub Result<Reading, Trouble>);

impl Assessment {
    /// The row of the table of outcomes, given a history that can be trusted.
    pub fn situation(&self) -> Situation {
        match &self.0 {
            Ok(reading) if reading.divergence.changes.is_empty() => Situation::SameRecords,
            Ok(_) => Situation::Edited,
            Err(_) => Situation::Unusable,
        }
    }
}

/// Compares what was `found` with `ledger`, and validates what changed.
pub fn assess(
    found: Found,
    schema: &Schema,
    ledger: &Ledger,
    audit_key: &AuditKey,
    check: RecordCheck<'_>,
) -> Assessment {
    let lost = |loss| Assessment(Err(Trouble::Lost(loss)));
    let (text, entries) = match found {
        Found::Missing if ledger.is_empty() => {
            let (text, divergence) = (None, Divergence::default());
            return Assessment(Ok(Reading { text, divergence }));
        }
        Found::Missing => return lost(Loss::Missing),
        Found::Blank(text) if ledger.is_empty() => (text, Map::new()),
        Found::Blank(_) => return lost(Loss::Blank),
        Found::Zeroed => return lost(Loss::Zeroed),
        Found::Unreadable(cause) => return Assessment(Err(Trouble::Unreadable(cause.to_string()))),
        Found::Malformed(findings) => return Assessment(Err(Trouble::Invalid(findings))),
        Found::Entries(text, entries) => (text, entries),
    };
    Assessment(match compare(schema, ledger, entries, audit_key, check) {
        Ok(divergence) => Ok(Reading {
            text: Some(text),
            divergence,
        }),
        Err(violations) => Err(Trouble::Invalid(place(&text, violations))),
    })
}

/// What is wrong with the records of a file, whatever was accepted before. A deprecated field is
/// only a warning, since a record that already has it may keep it.
pub fn check_records(schema: &Schema, text: &RecordText, entries: Map) -> Vec<Diagnostic> {
    let (errors, deprecated) = validate_all(schema, entries);
    let mut findings = place(text, deprecated);
    (findings.iter_mut()).for_each(|finding| finding.severity = Severity::Warning);
    findings.extend(place(text, errors));
    findings
}

fn place(text: &RecordText, violations: Vec<Violation>) -> Vec<Diagnostic> {
    let findings = violations
        .into_iter()
        .map(|violation| text.place(violation));
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| finding.span.start);
    findings
}

/// As [`assess`], when the journal cannot say which records there were. All that the file has are
/// new, and a missing or blank file is a loss. Tokens are then taken against an empty ledger.
pub fn assess_without_history(
    found: Found,
    declaration: &Declaration,
    audit_key: &AuditKey,
    check: RecordCheck<'_>,
) -> Assessment {
    match found {
        Found::Missing => Assessment(Err(Trouble::Lost(Loss::Missing))),
        Found::Blank(_) => Assessment(Err(Trouble::Lost(Loss::Blank))),
        found => assess(
            found,
            &declaration.schema,
            &Ledger::new(declaration),
            audit_key,
            check,
        ),
    }
}
