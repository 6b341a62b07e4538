//! The table of outcomes.

use mixprops_backends::Acknowledgement;
use mixprops_schema::ExternalEditPolicy;

/// What was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    /// The file has the last-known records, however it spells them.
    SameRecords,
    /// Valid records were added, changed or removed. With no journal, all of them are new.
    Edited,
    /// The file has an error, or is missing or blank though records are known.
    Unusable,
    /// The file is usable, but the journal or its key is damaged or was replaced.
    HistoryUntrusted,
}

/// What an operator has agreed to, for exactly the divergence that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// Nothing, or something else.
    None,
    /// The edit.
    Edit,
    /// The edit, and giving up the history.
    NewHistory,
}

impl Consent {
    /// What `acknowledgement` gives to the divergence named `token`.
    pub fn of(acknowledgement: Option<&Acknowledgement>, token: impl FnOnce() -> String) -> Self {
        match acknowledgement.filter(|given| given.token == token()) {
            Some(given) if given.new_history => Self::NewHistory,
            Some(_) => Self::Edit,
            None => Self::None,
        }
    }
}

/// What the daemon does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It serves, with no event.
    Serve,
    /// It commits an event for each record that differs, and serves.
    Reconcile,
    /// It sets the history aside, adopts the records, and serves.
    BeginNewHistory,
    /// It waits for an operator's word.
    Hold,
    /// It waits for the file to be fixed.
    Break,
}

/// Looks a situation up in the table.
pub fn decide(situation: Situation, policy: ExternalEditPolicy, consent: Consent) -> Outcome {
    let guarded = policy != ExternalEditPolicy::ReconcileAndContinue;
    match (situation, consent) {
        (Situation::SameRecords, _) => Outcome::Serve,
        (Situation::Unusable, _) => Outcome::Break,
        (Situation::Edited, Consent::None) if guarded => Outcome::Hold,
        (Situation::Edited, _) => Outcome::Reconcile,
        (Situation::HistoryUntrusted, Consent::NewHistory) => Outcome::BeginNewHistory,
        (Situation::HistoryUntrusted, Consent::None | Consent::Edit) => Outcome::Hold,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_has_its_outcome() {
        use ExternalEditPolicy::{ReconcileAndContinue, RefuseStartup};
        use Outcome::*;
        let consents = [Consent::None, Consent::Edit, Consent::NewHistory];
        for (situation, policy, outcomes) in [
            (Situation::SameRecords, ReconcileAndContinue, [Serve; 3]),
            (Situation::SameRecords, RefuseStartup, [Serve; 3]),
            (Situation::Edited, ReconcileAndContinue, [Reconcile; 3]),
            (
                Situation::Edited,
                RefuseStartup,
                [Hold, Reconcile, Reconcile],
            ),
            (Situation::Unusable, ReconcileAndContinue, [Break; 3]),
            (Situation::Unusable, RefuseStartup, [Break; 3]),
            (
                Situation::HistoryUntrusted,
                ReconcileAndContinue,
                [Hold, Hold, BeginNewHistory],
            ),
            (
                Situation::HistoryUntrusted,
                RefuseStartup,
                [Hold, Hold, BeginNewHistory],
            ),
        ] {
            let decided = consents.map(|consent| decide(situation, policy, consent));
            assert_eq!(decided, outcomes, "{situation:?} under {policy}");
        }
    }
}
