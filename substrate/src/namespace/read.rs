//! get, list, watch and audit.

use std::io;

use mixdata::{Map, Segment, Value};
use mixprops_backends::{Event, Record};
use mixprops_schema::ConformanceLevel::{L1, L2, L5};
use mixprops_schema::{Filter, LIFECYCLE_FIELD, LifecycleMode, Violation};

use super::Namespace;
use crate::engine::{Core, State};
use crate::projection::project;
use crate::watch::{Feed, LogFeed};
use crate::{
    AuditEvent, Capability, Error, ErrorCode, GetOptions, GetReply, ListOptions, ListReply,
    ListedRecord, RecordEvent, Result, Watch,
};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;
/// A page ends early once its JSON is this large, so that it fits in a message.
const MAX_PAGE_BYTES: usize = 8 << 20;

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

        let state = self.core.readable_state()?;
        let record = state
            .ledger
            .get(key)
            .ok_or_else(|| self.core.no_record(key))?;
        self.core.require_secrets(wants_secrets, record, &state)?;
        let fields = project(&self.core.declaration, key, record, named);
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
            state: state.outage.as_ref().map(|outage| outage.kind),
        })
    }

    /// One page of records. No record that exists throughout a listing is skipped or repeated.
    pub fn list(&self, options: &ListOptions) -> Result<ListReply> {
        self.admit(Capability::Read, L1)?;
        let (declaration, named) = (&self.core.declaration, options.fields.as_deref());
        let filtered = options.filter.iter().flat_map(|filter| filter.keys());
        let wants_secrets = self.admit_names(
            named
                .unwrap_or_default()
                .iter()
                .map(String::as_str)
                .chain(filtered),
        )?;
        let filter = options.filter.as_ref().map(|filter| self.compile(filter));
        let filter = filter.transpose()?;
        let limit = options.limit.unwrap_or(DEFAULT_PAGE);
        if !(1..=MAX_PAGE).contains(&limit) {
            return Err(Error::invalid(format!(
                "limit must be from 1 to {MAX_PAGE}"
            )));
        }
        let cursor = options.cursor.as_deref().map(Cursor::parse).transpose()?;

        let state = self.core.readable_state()?;
        let nseq = cursor
            .as_ref()
            .map_or(state.ledger.nseq, |cursor| cursor.nseq);
        let (mut records, mut next_cursor, mut size) =
            (Vec::<ListedRecord>::new(), None, ByteCount(0));
        for (key, record) in state
            .ledger
            .records_after(cursor.as_ref().map(|cursor| cursor.key.as_str()))
        {
            self.core.require_secrets(wants_secrets, record, &state)?;
            if filter
                .as_ref()
                .is_some_and(|filter| !filter.matches(key, &record.content.fields))
            {
                continue;
            }
            if let Some(last) = records
                .last()
                .filter(|_| records.len() == limit || size.0 > MAX_PAGE_BYTES)
            {
                next_cursor = Some(Cursor::spell(nseq, &last.key));
                break;
            }
            let fields = project(declaration, key, record, named);
            records.push(ListedRecord {
                key: key.to_owned(),
                version: record.version,
                fields,
            });
            // Counting cannot fail.
            let _ = serde_json::to_writer(&mut size, &records.last());
        }
        Ok(ListReply {
            namespace: self.name().to_owned(),
            nseq,
            records,
            next_cursor,
            state: state.outage.as_ref().map(|outage| outage.kind),
        })
    }

    /// Every change from now on, by a write or by hand; with `since`, every one after that `nseq`.
    pub fn watch(&self, since: Option<u64>) -> Result<Watch<RecordEvent>> {
        self.admit(Capability::Read, L2)?;
        self.follow(since, Core::record_event)
    }

    /// As [`watch`](Self::watch), with the digest of each change.
    pub fn audit(&self, since: Option<u64>) -> Result<Watch<AuditEvent>> {
        self.admit(Capability::Audit, L5)?;
        self.follow(since, Core::audit_event)
    }

    fn follow<T: 'static>(
        &self,
        since: Option<u64>,
        present: fn(&Event, &Core) -> T,
    ) -> Result<Watch<T>> {
        let state = self.core.readable_state()?;
        let (core, nseq) = (self.core.clone(), state.ledger.nseq);
        let replayed = state.replay(since.unwrap_or(nseq), &core.declaration)?;
        let replayed = replayed.map(|event| present(event, &core)).collect();
        let feed: Box<dyn Feed<T>> = Box::new(LogFeed {
            core,
            nseq,
            present,
        });
        Ok(Watch::new([feed]).after_replay(replayed, nseq))
    }

    fn compile(&self, filter: &Map) -> Result<Filter<'_>> {
        if filter.contains_key(LIFECYCLE_FIELD) {
            let fault = Violation::new(LIFECYCLE_FIELD, "a filter cannot look at a saga's state");
            return Err(fault.with_hint("every listed record has it").into());
        }
        Ok(Filter::new(&self.core.declaration.schema, filter)?)
    }

    /// Checks the fields that a read names, and says whether one is secret.
    fn admit_names<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Result<bool> {
        let declaration = &self.core.declaration;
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

impl Core {
    pub(crate) fn record_event(event: &Event, core: &Self) -> RecordEvent {
        RecordEvent::of(event, &core.service_name, &core.declaration)
    }

    pub(crate) fn audit_event(event: &Event, core: &Self) -> AuditEvent {
        AuditEvent::of(event, &core.service_name, &core.declaration)
    }

    /// A record recovered after a failed write has its secrets only once the file has been read.
    pub(crate) fn require_secrets(
        &self,
        wanted: bool,
        record: &Record,
        state: &State,
    ) -> Result<()> {
        match &state.outage {
            _ if !(wanted && record.is_masked()) => Ok(()),
            Some(outage) => Err(Error::unavailable(&outage.message)),
            None => Err(Error::unavailable(format!(
                "{} is recovering; try again",
                self.qualified
            ))),
        }
    }
}

/// The first page's `nseq`, and the last key listed.
struct Cursor {
    nseq: u64,
    key: String,
}

impl Cursor {
    fn spell(nseq: u64, key: &str) -> String {
        format!("{nseq}-{}", const_hex::encode(key))
    }

    fn parse(text: &str) -> Result<Self> {
        let parsed = text.split_once('-').and_then(|(nseq, key)| {
            let key = String::from_utf8(const_hex::decode(key).ok()?).ok()?;
            Some(Self {
                nseq: nseq.parse().ok()?,
                key,
            })
        });
        parsed.ok_or_else(|| Error::invalid("cursor is not one that a listing gave"))
    }
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
