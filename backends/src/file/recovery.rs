//! Whether a swap happened, when a crash left its intent without an outcome. It was never
//! acknowledged, so either answer is right as long as the journal agrees with the file. An operator
//! may have saved since, so the answer goes by both names.

use crate::disk::Outcome;
use crate::journal::Intent;
use crate::model::Digest;

/// What is found under a name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Found {
    OldText,
    NewText,
    OtherText,
    Nothing,
}

impl Found {
    pub(super) fn of(hash: Option<Digest>, intent: &Intent) -> Self {
        match hash {
            None => Self::Nothing,
            _ if hash == intent.old => Self::OldText,
            Some(hash) if hash == intent.new => Self::NewText,
            Some(_) => Self::OtherText,
        }
    }
}

/// The swap happened if and only if something shows that it did.
pub(super) fn outcome(live: Found, staged: Found) -> Outcome {
    use Found::{NewText, Nothing, OldText, OtherText};
    match (live, staged) {
        // Swapped, and then put back by hand.
        (OldText, OldText) => Outcome::Landed,
        // Or a power cut undid the swap, though perhaps not a save into the new file.
        (OldText, NewText | OtherText | Nothing) => Outcome::Aborted,
        (NewText, _) | (OtherText | Nothing, OldText | OtherText) => Outcome::Landed,
        (OtherText | Nothing, NewText | Nothing) => Outcome::Aborted,
    }
}

#[cfg(test)]
mod tests {
    use super::Found::*;
    use super::*;

    #[test]
    fn every_combination_has_its_outcome() {
        // Landed or Aborted.
        let under_staged_name = [OldText, NewText, OtherText, Nothing];
        for (live, row) in [
            (OldText, "LAAA"),
            (NewText, "LLLL"),
            (OtherText, "LALA"),
            (Nothing, "LALA"),
        ] {
            for (staged, cell) in under_staged_name.into_iter().zip(row.chars()) {
                let has_landed = outcome(live, staged) == Outcome::Landed;
                assert_eq!(has_landed, cell == 'L', "{live:?}, {staged:?}");
            }
        }
    }
}
