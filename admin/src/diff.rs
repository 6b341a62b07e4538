//! The hand edits that the daemon has not taken in.

use mixprops_reconcile::{Outcome, Problem};
use serde::Serialize;

use crate::changes::RecordDiff;
use crate::error::Result;
use crate::namespace::StoredNamespace;
use crate::status::{Health, health_of};
use crate::view::View;

/// The pending hand edits of a namespace, by record and field.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// The service's name.
    pub service: String,
    /// The namespace's name within it.
    pub namespace: String,
    /// Clean if there is nothing pending.
    pub state: Health,
    /// In key order.
    pub changes: Vec<RecordDiff>,
    /// Names exactly these edits, for an acknowledgement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Unless it is clean: the cause, then the command that helps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Compares the file with the accepted records. It fails if the file cannot be used.
pub fn diff(namespace: &StoredNamespace) -> Result<Diff> {
    let view = View::read(namespace, 0)?;
    let judgement = view.judge_usable()?;
    let (state, mut message) = health_of(&view, &judgement);
    let token = view.evidence().token(&judgement.divergence);
    if let (
        Outcome::Refuse(problem @ (Problem::Unacknowledged(_) | Problem::Stale(..))),
        Some(token),
    ) = (&judgement.outcome, &token)
    {
        message = Some(format!(
            "{}\nAccept exactly this with {}, or undo it with {}",
            problem.cause(&namespace.place()),
            namespace.command(&format!("--expect {token} --acknowledge-reconcile")),
            namespace.command("restore"),
        ));
    }
    Ok(Diff {
        service: namespace.service.clone(),
        namespace: namespace.declaration.name.clone(),
        state,
        changes: view.changes(judgement.divergence),
        token,
        message,
    })
}
