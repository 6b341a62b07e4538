//! The hand edits that the daemon has not taken in.

use std::fmt;

use mixprops_backends::RecordFile;
use mixprops_reconcile::{Divergence, Outcome, Trouble};
use serde::Serialize;

use super::changes::RecordDiff;
use super::inspection::{Inspection, Known};
use super::{State, StoredNamespace};
use crate::Result;

/// The pending hand edits of a namespace, by record and field.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    service: String,
    namespace: String,
    state: State,
    changes: Vec<RecordDiff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl Diff {
    /// [`State::Clean`] if there is nothing pending.
    pub fn state(&self) -> State {
        self.state
    }

    /// Names exactly these edits, for [`StoredNamespace::acknowledge`].
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in &self.changes {
            writeln!(f, "{change}")?;
        }
        let name = format!("{}.{}", self.service, self.namespace);
        let Some(message) = &self.message else {
            return write!(f, "{name} has no pending hand edits");
        };
        f.write_str(if self.changes.is_empty() { "" } else { "\n" })?;
        (self.token.iter()).try_for_each(|token| writeln!(f, "token: {token}"))?;
        write!(f, "{name} is {}: {message}", self.state)
    }
}

impl StoredNamespace {
    /// Compares the file with the accepted records. It fails if the file cannot be used.
    pub fn diff(&self) -> Result<Diff> {
        let file = self.require_file()?;
        let (known, sighting) = self.observe(&file, 0)?;
        let inspection = self.usable(&file, self.inspect(&known, sighting))?;
        let (state, mut message) = self.state_of(&file, &known, &inspection);
        if let (Some(trouble @ Trouble::Unacknowledged(_)), Some(token)) =
            (&inspection.trouble, &inspection.token)
        {
            message = Some(format!(
                "{}\nAccept exactly this with {}, or undo it with {}",
                trouble.cause(file.path()),
                self.command(&format!("--expect {token} --acknowledge-reconcile")),
                self.command("restore"),
            ));
        }
        Ok(Diff {
            service: self.service.clone(),
            namespace: self.declaration.name.clone(),
            state,
            token: inspection.token.clone(),
            changes: self.changes(&known, inspection.divergence),
            message,
        })
    }

    pub(super) fn usable(&self, file: &RecordFile, inspection: Inspection) -> Result<Inspection> {
        match &inspection.trouble {
            Some(trouble) if inspection.outcome == Outcome::Break => {
                Err(self.refusal(file, trouble))
            }
            _ => Ok(inspection),
        }
    }

    pub(super) fn changes(&self, known: &Known, divergence: Divergence) -> Vec<RecordDiff> {
        RecordDiff::all(&self.declaration.schema, known, divergence)
    }
}
