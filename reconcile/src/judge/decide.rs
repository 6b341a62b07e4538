//! The table of what follows from usable records that the history does not have.

use mixprops_backends::Acknowledgement;
use mixprops_schema::ExternalEditPolicy;

/// What was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Situation {
    /// Valid records were added, changed or removed. With no journal, all of them are new.
    Edited,
    /// They would undo writes, and that may or may not be meant.
    InDoubt,
    /// The history or its key is damaged, or was replaced.
    HistoryDamaged,
}

/// What an operator has agreed to, for exactly the divergence that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Consent {
    /// Nothing, or something else.
    None,
    Edit,
    /// The edit, and giving up the history.
    NewHistory,
}

impl Consent {
    pub(crate) fn of(acknowledgement: Option<&Acknowledgement>) -> Self {
        match acknowledgement {
            Some(given) if given.new_history => Self::NewHistory,
            Some(_) => Self::Edit,
            None => Self::None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    TakeIn,
    BeginNewHistory,
    Hold,
}

pub(crate) fn decide(
    situation: Situation,
    policy: ExternalEditPolicy,
    consent: Consent,
) -> Decision {
    let is_guarded = policy != ExternalEditPolicy::ReconcileAndContinue;
    match (situation, consent) {
        (Situation::Edited, Consent::None) if is_guarded => Decision::Hold,
        (Situation::InDoubt, Consent::None) => Decision::Hold,
        (Situation::Edited | Situation::InDoubt, _) => Decision::TakeIn,
        (Situation::HistoryDamaged, Consent::NewHistory) => Decision::BeginNewHistory,
        (Situation::HistoryDamaged, Consent::None | Consent::Edit) => Decision::Hold,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_has_its_decision() {
        use Decision::*;
        use ExternalEditPolicy::{ReconcileAndContinue as Open, RefuseStartup as Guarded};
        use Situation::*;
        let consents = [Consent::None, Consent::Edit, Consent::NewHistory];
        for (situation, policy, decisions) in [
            (Edited, Open, [TakeIn; 3]),
            (Edited, Guarded, [Hold, TakeIn, TakeIn]),
            (InDoubt, Open, [Hold, TakeIn, TakeIn]),
            (InDoubt, Guarded, [Hold, TakeIn, TakeIn]),
            (HistoryDamaged, Open, [Hold, Hold, BeginNewHistory]),
            (HistoryDamaged, Guarded, [Hold, Hold, BeginNewHistory]),
        ] {
            let decided = consents.map(|consent| decide(situation, policy, consent));
            assert_eq!(decided, decisions, "{situation:?} under {policy}");
        }
    }
}
