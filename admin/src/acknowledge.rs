//! An operator's word that the edit which holds a namespace may go in.

use mixprops_backends::Acknowledgement;
use mixprops_reconcile::{Outcome, Problem};

use crate::author::actor_of;
use crate::error::{ErrorKind, Result};
use crate::namespace::StoredNamespace;
use crate::repair::Effect;
use crate::view::View;

/// What an operator agrees to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// The edit.
    Edit,
    /// Also that a damaged history is set aside, and a new one begun from the present records.
    NewHistory,
}

/// Lets in the hand edit that holds the namespace, and no later one. With `expect`, it fails unless
/// that is the edit's token. It is no error if nothing is held.
pub fn acknowledge(
    namespace: &StoredNamespace,
    consent: Consent,
    expect: Option<&str>,
) -> Result<Effect> {
    let view = View::read(namespace, 0)?;
    let judgement = view.judge_usable()?;
    let token = view.evidence().token(&judgement.divergence);
    if expect
        .zip(token.as_deref())
        .is_some_and(|(expected, token)| expected != token)
    {
        let (name, diff) = (&namespace.name, namespace.command("diff"));
        return Err(ErrorKind::Conflict.because(format_args!(
            "the edit of {name} is not the one with that token, so nothing was acknowledged\n\
             Look at it again with {diff}"
        )));
    }
    let new_history = match &judgement.outcome {
        Outcome::Refuse(Problem::Unacknowledged(_) | Problem::Stale(..) | Problem::Unadopted) => {
            Some(false)
        }
        Outcome::Refuse(Problem::HistoryDamaged(_)) if consent == Consent::NewHistory => Some(true),
        Outcome::Refuse(problem) => return Err(namespace.refusal(problem)),
        _ => None,
    };
    let mut effect = Effect::none("Nothing to acknowledge");
    if let Some((new_history, token)) = new_history.zip(token) {
        (effect.written, effect.notes) = (true, vec![format!("Acknowledged, with token {token}")]);
        let by = actor_of(nix::unistd::getuid().as_raw());
        let at = namespace.sidecar.host().clock.timestamp();
        let given = Acknowledgement {
            token,
            by,
            at,
            new_history,
        };
        // Should the file have changed since it was read, the token is void.
        namespace.locked(|lock| Ok(namespace.sidecar.acknowledge(lock, &given)?))?;
    }
    effect.changes = view.changes(judgement.divergence);
    Ok(effect)
}
