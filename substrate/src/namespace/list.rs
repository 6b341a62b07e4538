//! list: filters and pages.

use std::io;

use mixdata::Map;
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{Filter, LIFECYCLE_FIELD, Violation};

use super::Namespace;
use crate::api::{Error, ListOptions, ListReply, ListedRecord, Result, Selection, project};
use crate::auth::Capability;

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;
/// A page ends early once its JSON is this large, so that it fits in a message.
const MAX_PAGE_BYTES: usize = 8 << 20;

impl Namespace {
    /// One page of records. No record that exists throughout a listing is skipped or repeated.
    pub fn list(&self, options: &ListOptions) -> Result<ListReply> {
        self.admit(Capability::Read, L1)?;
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

        let state = self.published().readable()?;
        let (nseq, after) = match &cursor {
            Some(cursor) => (cursor.nseq, Some(cursor.key.as_str())),
            None => (state.ledger.nseq, None),
        };
        let mut next_cursor = None;
        for (key, record) in state.ledger.records_after(after) {
            if wants_secrets {
                self.published().require_secrets(record, &state)?;
            }
            let stored = &record.content.fields;
            if !filter.iter().all(|filter| filter.matches(key, stored)) {
                continue;
            }
            if page.is_full() {
                next_cursor = (page.records.last()).map(|last| Cursor::spell(nseq, &last.key));
                break;
            }
            page.push(ListedRecord {
                key: key.to_owned(),
                version: record.version,
                fields: project(&self.rules().declaration, key, record, selection),
            });
        }
        Ok(ListReply {
            namespace: self.name().to_owned(),
            nseq,
            records: page.records,
            next_cursor,
            outage: state.outage.as_ref().map(|outage| outage.kind),
        })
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
    json_bytes: ByteCount,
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
            json_bytes: ByteCount(0),
        })
    }

    fn is_full(&self) -> bool {
        self.records.len() == self.limit || self.json_bytes.0 > MAX_PAGE_BYTES
    }

    fn push(&mut self, record: ListedRecord) {
        // Counting cannot fail.
        let _ = serde_json::to_writer(&mut self.json_bytes, &record);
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
