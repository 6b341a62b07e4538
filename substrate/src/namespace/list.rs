//! list: filters and pages.

use mixdata::Map;
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{Filter, LIFECYCLE_FIELD, Violation};

use super::Namespace;
use crate::api::json_size;
use crate::api::{Error, ListOptions, ListReply, ListedRecord, Result, Selection, project};
use crate::auth::Capability;
use crate::engine::Snapshot;

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;
/// A page ends early once its JSON is this large, so that it fits in a message.
const MAX_PAGE_BYTES: usize = 8 << 20;
const SNAPSHOT_GROWTH: usize = 8;

impl Namespace {
    /// One page of records. No record that exists throughout a listing is skipped or repeated.
    pub fn list(&self, options: &ListOptions) -> Result<ListReply> {
        self.admit(Capability::Read, L1)?;
        self.require_listener()?;
        let named = self.paths_named(options.fields.as_deref());
        let filtered = options.filter.iter().flat_map(|filter| filter.keys());
        let wants_secrets = self.admit_paths(named.as_deref().unwrap_or_default(), filtered)?;
        let filter = options.filter.as_ref().map(|filter| self.compile(filter));
        let filter = filter.transpose()?;
        let mut page = Page::new(options.limit.unwrap_or(DEFAULT_PAGE))?;
        let cursor = options.cursor.as_deref().map(Cursor::parse).transpose()?;
        let selection = Selection {
            named: named.as_deref(),
            may_see_secrets: wants_secrets,
            with_defaults: options.defaults,
        };

        // One more than a page shows whether there is a next.
        let after = cursor.as_ref().map(|cursor| cursor.key.as_str());
        let found = self.find(filter, after, page.limit + 1, wants_secrets)?;
        let nseq = cursor.map_or(found.nseq, |cursor| cursor.nseq);
        let mut next_cursor = None;
        for (key, record) in &found.records {
            if page.is_full() {
                next_cursor = (page.records.last()).map(|last| Cursor::spell(nseq, &last.key));
                break;
            }
            self.require_listener()?;
            page.push(ListedRecord {
                key: key.to_string(),
                version: record.version,
                fields: project(&self.rules().declaration, key, record, selection),
            });
        }
        Ok(ListReply {
            namespace: self.name().to_owned(),
            nseq,
            records: page.records,
            next_cursor,
            outage: found.outage,
        })
    }

    /// The first `count` records `after` a key that pass `filter`, as they were at one moment.
    ///
    /// It takes ever longer snapshots until one has enough, so a page costs what it looks at and
    /// not what the namespace holds. If a commit has come between two, it filters from the start.
    fn find(
        &self,
        filter: Option<Filter<'_>>,
        after: Option<&str>,
        count: usize,
        needs_secrets: bool,
    ) -> Result<Snapshot> {
        let take = |length| self.published().snapshot(after, length, needs_secrets);
        let mut snapshot = take(count)?;
        let Some(mut filter) = filter else {
            return Ok(snapshot);
        };
        let (mut records, mut seen, mut length) = (Vec::new(), 0, count);
        loop {
            for entry @ (key, record) in &snapshot.records[seen..] {
                self.require_listener()?;
                if records.len() == count {
                    break;
                } else if filter.matches(key, &record.content.fields)? {
                    records.push(entry.clone());
                }
            }
            if records.len() == count || snapshot.records.len() < length {
                return Ok(Snapshot {
                    records,
                    ..snapshot
                });
            }
            (seen, length) = (length, length.saturating_mul(SNAPSHOT_GROWTH));
            let earlier = std::mem::replace(&mut snapshot, take(length)?);
            if snapshot.nseq != earlier.nseq || snapshot.records.len() < seen {
                (records, seen) = (Vec::new(), 0);
            }
        }
    }

    fn compile(&self, filter: &Map) -> Result<Filter<'_>> {
        if filter.contains_key(LIFECYCLE_FIELD) {
            let fault = Violation::new(LIFECYCLE_FIELD, "a filter cannot look at a saga's state");
            return Err(fault.with_hint("every listed record has it").into());
        }
        Ok(Filter::new(&self.rules().declaration.schema, filter)?)
    }
}

struct Page {
    records: Vec<ListedRecord>,
    limit: usize,
    json_bytes: usize,
}

impl Page {
    fn new(limit: usize) -> Result<Self> {
        if !(1..=MAX_PAGE).contains(&limit) {
            let message = format!("limit must be from 1 to {MAX_PAGE}");
            return Err(Error::invalid(message));
        }
        Ok(Self {
            records: Vec::new(),
            limit,
            json_bytes: 0,
        })
    }

    fn is_full(&self) -> bool {
        self.records.len() == self.limit || self.json_bytes > MAX_PAGE_BYTES
    }

    fn push(&mut self, record: ListedRecord) {
        self.json_bytes += json_size(&record);
        self.records.push(record);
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
