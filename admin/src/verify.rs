//! Whether a history's chain holds, and the records are what it says.

use std::collections::{BTreeSet, HashMap};

use mixdata::Value;
use mixprops_backends::{History, Standing};
use serde::Serialize;

use crate::error::Result;
use crate::namespace::StoredNamespace;
use crate::view::View;
use mixprops_reconcile::counted;

const LISTED_KEYS: usize = 20;

/// The result of checking a namespace's history, and its records against that.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// The service's name.
    pub service: String,
    /// The namespace's name within it.
    pub namespace: String,
    /// Whether the chain holds and every record agrees with it.
    pub sound: bool,
    /// How many events are kept.
    pub events: usize,
    /// How many records there are.
    pub records: usize,
    /// The number of the last event.
    pub nseq: u64,
    /// The keys of the records that are not as the history says.
    pub differing: Vec<String>,
    /// Unless it is sound: the cause, then the command that helps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Checks the MAC of every entry in the history, and then every record against it.
pub fn verify(namespace: &StoredNamespace) -> Result<Verification> {
    let view = View::read(namespace, usize::MAX)?;
    let (differing, message) = match differing(&view) {
        Ok(keys) if keys.is_empty() => (keys, None),
        Ok(keys) => {
            let message = describe_differing(namespace, &keys);
            (keys, Some(message))
        }
        Err(message) => (Vec::new(), Some(message)),
    };
    Ok(Verification {
        service: namespace.service.clone(),
        namespace: namespace.declaration.name.clone(),
        sound: message.is_none(),
        events: view.history.retained,
        records: view.history.ledger.len(),
        nseq: view.history.ledger.nseq,
        differing,
        message,
    })
}

/// The error says why the records cannot be compared.
fn differing(view: &View<'_>) -> Result<Vec<String>, String> {
    view.damage().map_or(Ok(()), Err)?;
    match (&view.history.standing, &view.file) {
        (Standing::Absent, _) => Err("it has no journal".to_owned()),
        (_, None) => Ok(differing_in_database(&view.history)),
        (_, file) => match view.evidence().read(file.clone()) {
            Ok(reading) => Ok(reading
                .divergence
                .changes
                .into_iter()
                .map(|it| it.key)
                .collect()),
            Err(problem) => Err(view.namespace.describe(&problem)),
        },
    }
}

fn differing_in_database(history: &History) -> Vec<String> {
    let History {
        ledger,
        events,
        audit_key,
        ..
    } = history;
    let last: HashMap<_, _> = events.iter().map(|it| (it.key.as_str(), it)).collect();
    let is_whole = events.first().map_or(ledger.nseq == 0, |it| it.nseq == 1);
    let gapless_from = events
        .get(history.before_last_gap())
        .map_or(0, |it| it.nseq);
    let altered = ledger.records().filter(|(key, record)| {
        let is_as_written = match last.get(key) {
            // An equal set raises the version, and may be gone from a gap.
            Some(event) => event.new.as_ref().is_some_and(|new| {
                let may_have_risen = event.nseq < gapless_from && new.version < record.version;
                new.hash == record.hash && (new.version == record.version || may_have_risen)
            }),
            None => !is_whole,
        };
        !is_as_written || audit_key.of_record(key, &record.content.fields) != record.hash
    });
    let gone = last
        .iter()
        .filter(|(key, event)| event.new.is_some() && ledger.get(key).is_none());
    let keys = altered.map(|(key, _)| key).chain(gone.map(|(key, _)| *key));
    BTreeSet::from_iter(keys)
        .into_iter()
        .map(str::to_owned)
        .collect()
}

fn describe_differing(namespace: &StoredNamespace, keys: &[String]) -> String {
    let records = counted(keys.len(), "record");
    let mut lines = vec![format!("its history is sound, but disagrees on {records}")];
    let listed = keys.iter().take(LISTED_KEYS);
    lines.extend(listed.map(|key| format!("    {}", Value::from(key.as_str()))));
    lines.extend((keys.len() > LISTED_KEYS).then(|| "    ...".to_owned()));
    lines.push(match namespace.file {
        Some(_) => format!(
            "See the pending hand edit with {}",
            namespace.command("diff")
        ),
        None => format!(
            "The database was changed behind the daemon's back. See what it wrote with {}",
            namespace.command("log")
        ),
    });
    lines.join("\n")
}
