//! get, watch and audit.

use mixdata::{Segment, Value};
use mixprops_schema::ConformanceLevel::{L1, L2, L5};
use mixprops_schema::{LIFECYCLE_FIELD, LifecycleMode};

use super::{Namespace, Present};
use crate::api::{
    AuditEvent, Error, ErrorCode, GetOptions, GetReply, RecordEvent, Result, project,
};
use crate::auth::Capability;
use crate::watch::Watch;

impl Namespace {
    /// A record, without its secret fields.
    pub fn get(&self, key: &str) -> Result<GetReply> {
        self.get_with(key, &GetOptions::default())
    }

    /// Some fields of a record, or one value in it. An unset field's value is nil.
    pub fn get_with(&self, key: &str, options: &GetOptions) -> Result<GetReply> {
        self.admit(Capability::Read, L1)?;
        let path = options.field_path.as_ref().filter(|path| !path.is_root());
        let named_by_path = match (path.map(|path| &path.segments()[0]), &options.fields) {
            (None, _) => None,
            (Some(Segment::Key(name)), None) => Some(vec![name.clone()]),
            (Some(_), None) => {
                return Err(Error::invalid(
                    "field_path must start with the name of a field",
                ));
            }
            (Some(_), Some(_)) => {
                return Err(Error::invalid("give either fields or field_path, not both"));
            }
        };
        let named = named_by_path.as_deref().or(options.fields.as_deref());
        let wants_secrets =
            self.admit_names(named.unwrap_or_default().iter().map(String::as_str))?;
        let key = self.stored_key(key)?;

        let state = self.published().readable()?;
        let record = state
            .ledger
            .get(key)
            .ok_or_else(|| self.rules().no_record(key))?;
        if wants_secrets {
            self.published().require_secrets(record, &state)?;
        }
        let fields = project(&self.rules().declaration, key, record, named);
        let (fields, value) = match path {
            None => (Some(fields), None),
            Some(path) => match Value::from(fields).at(path) {
                None if path.segments().len() > 1 => {
                    return Err(Error::new(
                        ErrorCode::NotFound,
                        format!("the record has nothing at {path}"),
                    ));
                }
                value => (None, Some(value.cloned().unwrap_or_default())),
            },
        };
        Ok(GetReply {
            namespace: self.name().to_owned(),
            key: key.to_owned(),
            version: record.version,
            nseq: state.ledger.nseq,
            fields,
            value,
            outage: state.outage.as_ref().map(|outage| outage.kind),
        })
    }

    /// Every change from now on, by a write or by hand; with `since`, every one after that `nseq`.
    pub fn watch(&self, since: Option<u64>) -> Result<Watch<RecordEvent>> {
        self.admit(Capability::Read, L2)?;
        self.follow(since, RecordEvent::of)
    }

    /// As [`watch`](Self::watch), with the digest of each change.
    pub fn audit(&self, since: Option<u64>) -> Result<Watch<AuditEvent>> {
        self.admit(Capability::Audit, L5)?;
        self.follow(since, AuditEvent::of)
    }

    fn follow<T: 'static>(&self, since: Option<u64>, present: Present<T>) -> Result<Watch<T>> {
        let (state, rules) = (self.published().readable()?, self.rules());
        let (nseq, declaration) = (state.ledger.nseq, &rules.declaration);
        let replayed = state.replay(since.unwrap_or(nseq), declaration, rules.clock.timestamp())?;
        let replayed = replayed.map(|event| present(event, &rules.service, declaration));
        Ok(Watch::new([self.hosted.feed(nseq, present)]).after_replay(replayed.collect(), nseq))
    }

    /// Checks the fields that a read names, and says whether one is secret.
    pub(super) fn admit_names<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<bool> {
        let declaration = &self.rules().declaration;
        let wants_secrets = names.clone().any(|name| declaration.schema.is_secret(name));
        if wants_secrets {
            self.admit(Capability::Secrets, L1)?;
        }
        let is_saga = declaration.lifecycle == LifecycleMode::Saga;
        let unknown = declaration
            .schema
            .check_names(names.filter(|&name| !(is_saga && name == LIFECYCLE_FIELD)));
        if unknown.is_empty() {
            Ok(wants_secrets)
        } else {
            Err(unknown.into())
        }
    }
}
