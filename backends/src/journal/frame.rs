//! The journal's bytes: a preamble, then one sealed line of Mix for each entry.
//!
//! ```text
//! entry_7: { head: "done", items: [⇥{ … },⇥{ … },],⇥mac: "…" }
//! ```
//! The Mix writer escapes tabs and line breaks, so the raw ones are ours: they let a reader find
//! entries, items and seals without parsing.

use memchr::{memchr, memchr_iter, memmem};

use super::entry::Head;
use super::source::{Source, Span};
use crate::error::{Result, StoreError};
use crate::model::{AuditKey, Digest, decode};

/// The latest version of the journal's format.
pub(crate) const FORMAT: u64 = 2;

/// It is named within this many bytes.
pub(crate) const START_BYTES: usize = 512;

const COMMENT: &str = "# The history of a namespace. Do not edit it; `mixprops log` reads it.\n";
pub(super) const ENTRY: &str = "entry_";
pub(super) const HEAD: &str = ": { head: ";
pub(super) const ITEMS: &str = ", items: [";
pub(super) const SEAL: &str = "],\tmac: \"";
pub(super) const CLOSE: &str = "\" }";
const SEAL_BYTES: usize = SEAL.len() + 64 + CLOSE.len();

/// The end of a chain of entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tip {
    pub(crate) entries: u64,
    pub(crate) mac: Digest,
    /// The offset just past the last entry's line break, even if that is missing.
    pub(crate) offset: u64,
}

/// How a journal of this format starts.
pub(super) fn preamble(key: &AuditKey, format: u64) -> (Vec<u8>, Tip) {
    let bytes = format!("{COMMENT}format: {format}\n").into_bytes();
    let tip = Tip {
        entries: 0,
        mac: key.link(Digest::default(), &bytes),
        offset: bytes.len() as u64,
    };
    (bytes, tip)
}

/// The version that a journal claims, unless it is that of a later release. It is read before any
/// check, as those may change with it.
pub(crate) fn format_of(source: &Source) -> Result<u64> {
    let start = source.get(0..START_BYTES)?;
    let mut lines = start.split(|&byte| byte == b'\n').take(4);
    let digits = lines.find_map(|line| line.strip_prefix(b"format: "));
    match digits.and_then(|it| str::from_utf8(it).ok()?.parse().ok()) {
        Some(found) if found > FORMAT => Err(StoreError::NewerFormat {
            path: source.path.clone(),
            found,
        }),
        claimed => Ok(claimed.unwrap_or(FORMAT)),
    }
}

/// An entry whose seal is good.
pub(super) struct Frame {
    /// From its start to its first item.
    opening: Span,
    pub(super) items: Vec<Span>,
}

impl Frame {
    /// Where its line starts.
    pub(super) fn start(&self) -> usize {
        self.opening.start
    }

    pub(super) fn head(&self, source: &Source) -> Result<Head> {
        source.with_text(&self.opening, |opening| {
            let head = opening
                .split_once(HEAD)
                .and_then(|(_, it)| it.strip_suffix(ITEMS));
            let (head,) = decode(&source.path, &format!("[{}]", head.unwrap_or_default()))?;
            Ok(head)
        })?
    }
}

/// Reads entries while their seals hold.
pub(super) struct Frames<'a> {
    source: &'a Source,
    key: &'a AuditKey,
    seal: memmem::Finder<'static>,
    pub(super) tip: Tip,
}

impl<'a> Frames<'a> {
    pub(super) fn new(source: &'a Source, key: &'a AuditKey, format: u64) -> Result<Self> {
        let ((preamble, tip), seal) = (preamble(key, format), memmem::Finder::new(SEAL));
        if *source.get(0..preamble.len())? != *preamble {
            return Err(damaged(source, 1));
        }
        Ok(Self {
            source,
            key,
            seal,
            tip,
        })
    }

    /// That the journal is not what we wrote, from the next entry on.
    pub(super) fn damage(&self) -> StoreError {
        damaged(self.source, self.tip.entries + 3)
    }

    /// The next entry; `None` at the end, or where only a torn append is left.
    pub(super) fn next(&mut self) -> Result<Option<Frame>> {
        let start = self.tip.offset as usize;
        let Some((frame, mac, end)) = self.unseal(start)? else {
            // A crash tears only the last append, so no entry may follow.
            return match self.find(start, 1, |bytes| memchr(b'\n', bytes), |_, _| {})? {
                Some(end) if self.has_entry(end + 1)? => Err(self.damage()),
                _ => Ok(None),
            };
        };
        let is_ended = *self.source.get(end..end + 1)? == *b"\n";
        if !is_ended && self.has_entry(end + 1)? {
            return Err(self.damage());
        }
        self.tip = Tip {
            entries: self.tip.entries + 1,
            mac,
            offset: end as u64 + 1,
        };
        Ok(Some(frame))
    }

    fn has_entry(&self, start: usize) -> Result<bool> {
        let starts_one = *self.source.get(start..start + ENTRY.len())? == *ENTRY.as_bytes();
        Ok(starts_one || self.find_seal(start, |_, _| {})?.is_some())
    }

    /// The entry at `start`, its MAC, and where its line break is.
    fn unseal(&self, start: usize) -> Result<Option<(Frame, Digest, usize)>> {
        let (mut content, mut items) = (blake3::Hasher::new(), Vec::<Span>::new());
        let found = self.find_seal(start, |offset, bytes| {
            content.update(bytes);
            items.extend(memchr_iter(b'\t', bytes).map(|tab| offset + tab + 1..0));
        })?;
        let Some(seal) = found else { return Ok(None) };
        let mac = self.key.link_hashed(self.tip.mac, &content);
        let written = self.source.get(seal + SEAL.len()..seal + SEAL_BYTES)?;
        if written.strip_suffix(CLOSE.as_bytes()) != Some(mac.to_hex().as_bytes()) {
            return Ok(None);
        }
        // Each item lies between a tab and a comma.
        let mut end = seal;
        for item in items.iter_mut().rev() {
            (item.end, end) = (item.start.max(end - 1), item.start - 1);
        }
        let opening = start..end;
        Ok(Some((Frame { opening, items }, mac, seal + SEAL_BYTES)))
    }

    fn find_seal(&self, start: usize, pass: impl FnMut(usize, &[u8])) -> Result<Option<usize>> {
        self.find(start, SEAL.len(), |bytes| self.seal.find(bytes), pass)
    }

    /// The first place from `start` on at which `search` finds something of this `length`. `pass` is
    /// given the bytes before it, piece by piece, each with its offset.
    fn find(
        &self,
        mut start: usize,
        length: usize,
        search: impl Fn(&[u8]) -> Option<usize>,
        mut pass: impl FnMut(usize, &[u8]),
    ) -> Result<Option<usize>> {
        loop {
            let bytes = self.source.rest(start, length)?;
            if let Some(found) = search(&bytes) {
                pass(start, &bytes[..found]);
                return Ok(Some(start + found));
            }
            let Some(ruled_out) = bytes.len().checked_sub(length) else {
                return Ok(None);
            };
            pass(start, &bytes[..=ruled_out]);
            start += ruled_out + 1;
        }
    }
}

fn damaged(source: &Source, line: u64) -> StoreError {
    let problem = format!("is damaged at line {line}, or audit.key is not its key");
    StoreError::damaged(&source.path, problem)
}
