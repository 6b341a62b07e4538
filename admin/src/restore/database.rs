//! A database has no file to edit, and a command writes no history. So the records are left in the
//! sidecar, and the daemon takes them in as it would a hand edit.

use mixdata::{Map, Value};
use mixprops_backends::{CommitLock, RestoreRequest};

use super::{Plan, Source};
use crate::author::{authorship, sign};
use crate::error::{ErrorKind, Result};
use crate::namespace::LISTED_MISTAKES;
use crate::rebuild::unmask;
use crate::repair::{Effect, Run};

pub(super) fn restore(plan: &Plan<'_>, lock: &CommitLock) -> Result<Effect> {
    let (view, mut effect) = (plan.view, Effect::default());
    let (namespace, history) = (view.namespace, &view.history);
    view.require_history()?;
    let mut wanted = plan.wanted()?;
    plan.require_key(&wanted, |key| history.ledger.get(key).is_some())?;
    let present = |key: &str| Some(&history.ledger.get(key)?.content.fields);
    effect.note_lost(unmask(view, &mut wanted, present)?);

    let keys = history.ledger.records().map(|(key, _)| key);
    let unwanted = keys.filter(|key| {
        !wanted.contains_key(*key) && plan.request.key.is_none_or(|only| only == *key)
    });
    let mut records = Map::from_iter(unwanted.map(|key| (key, Value::Nil)));
    wanted.retain(|key, it| {
        !history
            .ledger
            .get(key)
            .is_some_and(|old| old.has_fields(key, &it.fields, &history.audit_key))
    });
    records.extend(
        wanted
            .into_iter()
            .map(|(key, content)| (key, content.fields)),
    );
    let request = RestoreRequest {
        audit_epoch: history.ledger.audit_epoch,
        records,
    };
    let divergence = view.evidence().read_request(&request).map_err(|problem| {
        let faults = problem
            .findings()
            .iter()
            .take(LISTED_MISTAKES)
            .map(|it| it.summary());
        let lines = Vec::from_iter(effect.notes.drain(..).chain(faults));
        ErrorKind::Invalid.because(format_args!(
            "those records are not valid now, so nothing was restored\n{}",
            lines.join("\n")
        ))
    })?;
    let claims = authorship(view, lock, &divergence, plan.author)?;
    effect.changes = view.changes(divergence);

    let request = Some(&request).filter(|_| !effect.changes.is_empty());
    let drops_pending = !view.judge().divergence.changes.is_empty();
    match request {
        Some(_) => effect.notes.extend(plan.side_effects()),
        None if drops_pending && plan.request.source == Source::Accepted => {
            effect.notes.push("That drops a pending restore".to_owned())
        }
        None => {
            effect.notes.push(plan.nothing_to_do("the database"));
            return Ok(effect);
        }
    }
    if plan.request.run == Run::ForReal {
        namespace.sidecar.request_restore(lock, request)?;
        sign(view, lock, &claims, &mut effect);
        (effect.written, effect.requested_at_epoch) = (true, request.map(|it| it.audit_epoch));
    }
    Ok(effect)
}
