//! get, watch and audit.

use std::collections::BTreeSet;

use mixdata::{Path, Segment, Value};
use mixprops_schema::ConformanceLevel::{L1, L2, L5};
use mixprops_schema::{
    LIFECYCLE_FIELD, LifecycleMode, agree, enclosing_secret, inner_secrets, parse_path,
};

use super::{Namespace, Present, UnmadeEvent, to_auditor, to_watcher};
use crate::api::{
    AuditEvent, Error, ErrorCode, GetOptions, GetReply, RecordEvent, Result, Selection, project,
};
use crate::auth::Capability;
use crate::watch::Watch;

/// Each is compared with each secret of each record that is read.
const MAX_NAMED_PATHS: usize = 1000;

impl Namespace {
    /// A record, without its secret fields.
    pub fn get(&self, key: &str) -> Result<GetReply> {
        self.get_with(key, &GetOptions::default())
    }

    /// Some fields of a record, or one value in it. An unset field's value is nil.
    pub fn get_with(&self, key: &str, options: &GetOptions) -> Result<GetReply> {
        self.admit(Capability::Read, L1)?;
        let path = options.field_path.as_ref().filter(|path| !path.is_root());
        let named = match (path, &options.fields) {
            (None, names) => self.paths_named(names.as_deref()),
            (Some(path), None) if matches!(path.segments()[0], Segment::Key(_)) => {
                Some(vec![path.clone()])
            }
            (Some(_), None) => {
                return Err(Error::invalid(
                    "field_path must start with the name of a field",
                ));
            }
            (Some(_), Some(_)) => {
                return Err(Error::invalid("give either fields or field_path, not both"));
            }
        };
        let named = named.as_deref();
        let wants_secrets = self.admit_paths(named.unwrap_or_default(), [])?;
        let key = self.stored_key(key)?;

        let state = self.published().readable()?;
        let record = state
            .ledger
            .get(key)
            .ok_or_else(|| self.rules().no_record(key))?;
        if wants_secrets {
            self.published().require_secrets(record, &state)?;
        }
        let (record, nseq) = (record.clone(), state.ledger.nseq);
        let outage = state.outage.as_ref().map(|outage| outage.kind);
        drop(state);
        let selection = Selection {
            named,
            may_see_secrets: wants_secrets,
            with_defaults: options.defaults,
        };
        let fields = project(&self.rules().declaration, key, &record, selection);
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
            nseq,
            fields,
            value,
            outage,
        })
    }

    /// Every change from now on, by a write or by hand; with `since`, every one after that `nseq`.
    pub fn watch(&self, since: Option<u64>) -> Result<Watch<RecordEvent>> {
        self.admit(Capability::Read, L2)?;
        self.follow(since, to_watcher)
    }

    /// As [`watch`](Self::watch), for a server whose watchers share the text of each event.
    #[doc(hidden)]
    pub fn watch_unmade(&self, since: Option<u64>) -> Result<Watch<UnmadeEvent>> {
        self.admit(Capability::Read, L2)?;
        self.follow(since, UnmadeEvent::new)
    }

    /// As [`watch`](Self::watch), with the digest of each change.
    pub fn audit(&self, since: Option<u64>) -> Result<Watch<AuditEvent>> {
        self.admit(Capability::Audit, L5)?;
        self.follow(since, to_auditor)
    }

    fn follow<T: 'static>(&self, since: Option<u64>, present: Present<T>) -> Result<Watch<T>> {
        let (state, rules) = (self.published().readable()?, self.rules());
        let (nseq, declaration) = (state.ledger.nseq, &rules.declaration);
        let replayed = state.replay(since.unwrap_or(nseq), declaration, rules.clock.timestamp())?;
        let (replayed, hosted) = (Vec::from_iter(replayed.cloned()), self.hosted.clone());
        drop(state);
        let replayed = replayed
            .into_iter()
            .map(move |event| present(event, &hosted));
        Ok(Watch::new([self.hosted.feed(nseq, present)]).after_replay(replayed, nseq))
    }

    /// What the `fields` of a read stand for, without repeats: each a field, or else a path.
    pub(super) fn paths_named(&self, names: Option<&[String]>) -> Option<Vec<Path>> {
        let schema = &self.rules().declaration.schema;
        let path = |name: &String| {
            let path = parse_path(name).filter(|_| schema.field(name).is_none());
            let leads_to_secret = |it: &Path| {
                it.segments().len() > 1
                    && enclosing_secret(schema, it)
                        .is_some_and(|it| it.segments().len() > 1 || schema.is_undeclared())
            };
            path.filter(leads_to_secret).unwrap_or_else(|| name.into())
        };
        Some(BTreeSet::from_iter(names?).into_iter().map(path).collect())
    }

    /// Checks what a read names and filters by, and says whether that takes secrets.
    pub(super) fn admit_paths<'a>(
        &self,
        named: &'a [Path],
        filtered: impl IntoIterator<Item = &'a str>,
    ) -> Result<bool> {
        if named.iter().filter(|it| it.segments().len() > 1).count() > MAX_NAMED_PATHS {
            let message = format!("fields may have at most {MAX_NAMED_PATHS} paths into fields");
            return Err(Error::invalid(message));
        }
        let declaration = &self.rules().declaration;
        let (schema, filtered) = (&declaration.schema, Vec::from_iter(filtered));
        let fields = named
            .iter()
            .filter_map(|path| match path.segments().first()? {
                Segment::Key(name) => Some(&**name),
                Segment::Index(_) => None,
            });
        let names = fields.chain(filtered.iter().copied());
        let is_saga = declaration.lifecycle == LifecycleMode::Saga;
        let unknown = schema.check_names(
            names
                .clone()
                .filter(|&name| !(is_saga && name == LIFECYCLE_FIELD)),
        );
        // A filter on a field would give away a secret inside it, guess by guess.
        let could_reveal = |path: &Path, depth: usize| {
            inner_secrets(schema).iter().any(|it| {
                it.segments().len() <= depth
                    && (agree(it.segments(), path.segments())
                        || agree(path.segments(), it.segments()))
            })
        };
        let wants_secrets = names.clone().any(|name| schema.is_secret(name))
            || named
                .iter()
                .any(|path| path.segments().len() > 1 && could_reveal(path, path.segments().len()))
            || filtered
                .iter()
                .any(|&name| could_reveal(&name.into(), usize::MAX));
        if wants_secrets {
            self.admit(Capability::Secrets, L1)?;
        }
        if unknown.is_empty() {
            Ok(wants_secrets)
        } else {
            Err(unknown.into())
        }
    }
}
