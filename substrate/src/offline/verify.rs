//! Whether a history's chain holds, and the records are what it says.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use mixdata::Value;
use mixprops_backends::{RecordFile, Sighting};
use serde::Serialize;

use super::inspection::{Known, Trust};
use super::{StoredNamespace, counted};
use crate::Result;

const LISTED_KEYS: usize = 20;

/// The result of checking a namespace's history, and its records against that.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    service: String,
    namespace: String,
    sound: bool,
    events: usize,
    records: usize,
    nseq: u64,
    /// The keys of the records that are not as the history says.
    differing: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl Verification {
    /// Whether the chain holds and every record agrees with it.
    pub fn is_sound(&self) -> bool {
        self.sound
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{} ", self.service, self.namespace)?;
        let Some(message) = &self.message else {
            let (events, records) = (
                counted(self.events, "event"),
                counted(self.records, "record"),
            );
            let nseq = self.nseq;
            return write!(f, "is sound: {events} up to nseq {nseq}, and {records}");
        };
        write!(f, "does not verify: {message}")
    }
}

impl StoredNamespace {
    /// Checks the MAC of every entry in the history, and then every record against it.
    pub fn verify(&self) -> Result<Verification> {
        let (known, found) = match self.file() {
            Some(file) => {
                let (known, sighting) = self.observe(&file, usize::MAX)?;
                let found = self.differing_in_file(&file, &known, sighting);
                (known, found)
            }
            None => {
                let known = self.survey_database(usize::MAX)?;
                let found = differing_in_database(&known);
                (known, found)
            }
        };
        let (differing, message) = match found {
            Ok(keys) if keys.is_empty() => (keys, None),
            Ok(keys) => {
                let message = self.describe_differing(&keys);
                (keys, Some(message))
            }
            Err(message) => (Vec::new(), Some(message)),
        };
        Ok(Verification {
            service: self.service.clone(),
            namespace: self.declaration.name.clone(),
            sound: message.is_none(),
            events: known.retained,
            records: known.ledger.len(),
            nseq: known.ledger.nseq,
            differing,
            message,
        })
    }

    /// The error says why the records cannot be compared.
    fn differing_in_file(
        &self,
        file: &RecordFile,
        known: &Known,
        sighting: Sighting,
    ) -> Result<Vec<String>, String> {
        let compared = match &known.trust {
            Trust::Absent => return Err("it has no journal".to_owned()),
            Trust::Lost(_) => return Err(self.distrust(file, known, sighting).unwrap_or_default()),
            Trust::Sound => self.compare(known, sighting.found),
        };
        let divergence = compared.map_err(|trouble| self.describe(file, &trouble))?;
        Ok(divergence.changes.into_iter().map(|one| one.key).collect())
    }

    fn describe_differing(&self, keys: &[String]) -> String {
        let records = counted(keys.len(), "record");
        let mut lines = vec![format!("its history is sound, but disagrees on {records}")];
        let listed = keys.iter().take(LISTED_KEYS);
        lines.extend(listed.map(|key| format!("    {}", Value::from(key.as_str()))));
        lines.extend((keys.len() > LISTED_KEYS).then(|| "    ...".to_owned()));
        lines.push(match self.file() {
            Some(_) => format!("See the pending hand edit with {}", self.command("diff")),
            None => format!(
                "The database was changed behind the daemon's back. See what it wrote with {}",
                self.command("log")
            ),
        });
        lines.join("\n")
    }
}

fn differing_in_database(known: &Known) -> Result<Vec<String>, String> {
    if let Trust::Lost(cause) = &known.trust {
        return Err(cause.clone());
    }
    let last: HashMap<_, _> = (known.events.iter())
        .map(|event| (event.key.as_str(), event.new.as_ref()))
        .collect();
    let is_whole = known.retained as u64 == known.ledger.nseq;
    let altered = known.ledger.records().filter(|(key, record)| {
        let is_as_written = match last.get(key) {
            Some(written) => {
                written.is_some_and(|new| (new.version, new.hash) == (record.version, record.hash))
            }
            None => !is_whole,
        };
        !is_as_written || known.audit_key.of_record(key, &record.content.fields) != record.hash
    });
    let gone = (last.iter()).filter(|(key, new)| new.is_some() && known.ledger.get(key).is_none());
    let keys: BTreeSet<_> =
        (altered.map(|(key, _)| key).chain(gone.map(|(key, _)| *key))).collect();
    Ok(keys.into_iter().map(str::to_owned).collect())
}
