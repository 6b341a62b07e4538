//! An event as one line for people.

use mixdata::Value;
use mixprops::{AuditEvent, RecordEvent, Timestamp};
use mixprops_backends::Origin;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::output::{FAINT, HEADING, WARNING, escaped, paint, word};

pub(crate) trait EventLine: Serialize + DeserializeOwned {
    fn nseq(&self) -> u64;

    fn line(&self, names_namespace: bool) -> String;
}

impl EventLine for RecordEvent {
    fn nseq(&self) -> u64 {
        self.nseq
    }

    fn line(&self, names_namespace: bool) -> String {
        let mut line = opening(
            self.ts,
            names_namespace.then_some(&self.namespace),
            self.nseq,
        );
        line += &format!(
            "{} {} v{} ",
            wire_name(self.kind),
            paint(HEADING, word(&self.key)),
            self.version
        );
        line += &match self.change {
            Some(change) => paint(WARNING, format!("({} by hand)", wire_name(change))).to_string(),
            None => format!("by {}", escaped(&self.actor)),
        };
        let field = |name: &String| match &self.fields {
            Some(fields) => format!("{}={}", word(name), fields.get(name).unwrap_or(&Value::Nil)),
            None => word(name).into_owned(),
        };
        let secrets = self.secret_fields_changed_count;
        let secrets = (secrets > 0).then(|| format!("{secrets} secret"));
        line += &changes(self.fields_changed.iter().map(field).chain(secrets));
        line += &note("renamed from ", &self.renamed_from);
        if let Some(lifecycle) = &self.lifecycle {
            line += &note("", &Some(lifecycle.name().to_owned()));
            line += &note("reason ", &lifecycle.reason().map(str::to_owned));
        }
        line += &note("cause ", &stated_cause(self));
        line += &(note("edited by ", &self.edited_by) + &note("login ", &self.login));
        line + &note("acknowledged by ", &self.acknowledged_by)
    }
}

/// The cause, unless it only says that the event is a hand edit.
pub(super) fn stated_cause(event: &RecordEvent) -> Option<String> {
    let is_stated = |cause: &String| event.change.is_none() || cause != Origin::HAND_EDIT;
    event.cause.clone().filter(is_stated)
}

impl EventLine for AuditEvent {
    fn nseq(&self) -> u64 {
        self.nseq
    }

    fn line(&self, names_namespace: bool) -> String {
        let mut line = opening(
            self.at,
            names_namespace.then_some(&self.namespace),
            self.nseq,
        );
        let verb = escaped(self.verb.rsplit('.').next().unwrap_or_default());
        line += &format!(
            "{verb} {} v{} by {}",
            paint(HEADING, word(&self.key)),
            self.version,
            escaped(&self.actor)
        );
        line += &changes(
            self.fields_changed
                .iter()
                .map(|name| word(name).into_owned()),
        );
        line += &(note("cause ", &self.cause) + &note("acknowledged by ", &self.acknowledged_by));
        line += &(note("edited by ", &self.edited_by) + &note("login ", &self.login));
        let proof = format!(
            "epoch {} digest {}",
            self.audit_epoch,
            escaped(&self.audit_digest)
        );
        format!("{line}  {}", paint(FAINT, proof))
    }
}

fn opening(time: Timestamp, namespace: Option<&String>, nseq: u64) -> String {
    let namespace = namespace
        .map(|name| format!("{} ", escaped(name)))
        .unwrap_or_default();
    format!("{}  {namespace}#{nseq} ", paint(FAINT, time))
}

fn changes(fields: impl Iterator<Item = String>) -> String {
    let fields = fields.collect::<Vec<_>>().join(", ");
    if fields.is_empty() {
        fields
    } else {
        format!(": {fields}")
    }
}

fn note(label: &str, text: &Option<String>) -> String {
    text.iter()
        .map(|text| format!("; {label}{}", word(text)))
        .collect()
}

/// The word that stands for a variant in JSON.
fn wire_name(variant: impl Serialize) -> String {
    let name = mixdata::to_value(&variant).unwrap_or_default();
    name.as_str().unwrap_or_default().to_owned()
}
