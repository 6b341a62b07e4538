//! The journal's bytes: a preamble, then one sealed line of Mix for each entry.
//!
//! ```text
//! entry_7: { head: "done", items: [⇥{ … },⇥{ … },],⇥mac: "…" }
//! ```
//! The Mix writer escapes tabs and line breaks, so the raw ones are ours: they let a reader find
//! entries, items and seals without parsing.

use std::io::Write;

use memchr::{memchr, memmem};

use crate::model::{AuditKey, Digest};

/// The latest version of the journal's format.
pub(crate) const FORMAT: u64 = 2;

const COMMENT: &str = "# The history of a namespace. Do not edit it; `mixprops log` reads it.\n";
const ENTRY: &str = "entry_";
const HEAD: &str = ": { head: ";
const ITEMS: &str = ", items: [";
const SEAL: &str = "],\tmac: \"";
const CLOSE: &str = "\" }";
const SEAL_BYTES: usize = SEAL.len() + 64 + CLOSE.len();

/// The end of a chain of entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tip {
    pub(crate) entries: u64,
    pub(crate) mac: Digest,
    /// The offset just past the last entry's line break, even if that is missing.
    pub(crate) offset: u64,
}

impl Tip {
    /// Starts a journal of this format in `out`.
    pub(crate) fn begin(key: &AuditKey, format: u64, out: &mut Vec<u8>) -> Self {
        let preamble = format!("{COMMENT}format: {format}\n");
        out.extend_from_slice(preamble.as_bytes());
        Self {
            entries: 0,
            mac: key.link(Digest::default(), preamble.as_bytes()),
            offset: preamble.len() as u64,
        }
    }

    /// Adds the line of the next entry to `out`.
    pub(crate) fn then(
        self,
        key: &AuditKey,
        head: &str,
        items: impl IntoIterator<Item = impl AsRef<str>>,
        out: &mut Vec<u8>,
    ) -> Self {
        let (start, entries) = (out.len(), self.entries + 1);
        // Padded so that "done" and "abort" take the same room.
        write!(out, "{ENTRY}{entries}{HEAD}{head:7}{ITEMS}").expect("a Vec takes any write");
        for item in items {
            out.push(b'\t');
            out.extend_from_slice(item.as_ref().as_bytes());
            out.push(b',');
        }
        let mac = key.link(self.mac, &out[start..]);
        writeln!(out, "{SEAL}{mac}{CLOSE}").expect("a Vec takes any write");
        let offset = self.offset + (out.len() - start) as u64;
        Self {
            entries,
            mac,
            offset,
        }
    }
}

/// The version that a journal claims. It is read before any check, as those may change with it.
pub(crate) fn claimed_format(bytes: &[u8]) -> Option<u64> {
    let mut lines = bytes.split(|&byte| byte == b'\n').take(4);
    let digits = lines.find_map(|line| line.strip_prefix(b"format: "))?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// An entry whose seal is good.
pub(crate) struct Frame<'a> {
    pub(crate) head: &'a str,
    items: &'a str,
}

impl<'a> Frame<'a> {
    pub(crate) fn items(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let items = self.items.split('\t').skip(1);
        items.map(|item| item.strip_suffix(',').unwrap_or(item))
    }
}

/// The journal is not what we wrote, from this line on.
#[derive(Debug, PartialEq)]
pub(crate) struct BadLine(pub(crate) u64);

/// Reads entries while their seals hold.
pub(crate) struct Frames<'a> {
    bytes: &'a [u8],
    key: &'a AuditKey,
    seal: memmem::Finder<'static>,
    pub(crate) tip: Tip,
}

impl<'a> Frames<'a> {
    pub(crate) fn new(bytes: &'a [u8], key: &'a AuditKey, format: u64) -> Result<Self, BadLine> {
        let mut preamble = Vec::new();
        let tip = Tip::begin(key, format, &mut preamble);
        let seal = memmem::Finder::new(SEAL);
        let frames = Self {
            bytes,
            key,
            seal,
            tip,
        };
        bytes
            .starts_with(&preamble)
            .then_some(frames)
            .ok_or(BadLine(1))
    }

    /// The line of the next entry, counting from 1.
    pub(crate) fn line(&self) -> BadLine {
        BadLine(self.tip.entries + 3)
    }

    /// The next entry; `None` at the end, or where only a torn append is left.
    pub(crate) fn next(&mut self) -> Result<Option<Frame<'a>>, BadLine> {
        let rest = self
            .bytes
            .get(self.tip.offset as usize..)
            .unwrap_or_default();
        let Some((frame, mac, length)) = self.unseal(rest) else {
            // A crash tears only the last append, so no entry may follow.
            let later = memchr(b'\n', rest).map_or(&[][..], |end| &rest[end + 1..]);
            return if self.has_entry(later) {
                Err(self.line())
            } else {
                Ok(None)
            };
        };
        if rest.get(length) != Some(&b'\n') && self.has_entry(rest.get(length + 1..).unwrap_or(&[]))
        {
            return Err(self.line());
        }
        self.tip = Tip {
            entries: self.tip.entries + 1,
            mac,
            offset: self.tip.offset + length as u64 + 1,
        };
        Ok(Some(frame))
    }

    fn has_entry(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(ENTRY.as_bytes()) || self.seal.find(bytes).is_some()
    }

    /// The entry that `rest` starts with, its MAC, and its length without the line break.
    fn unseal(&self, rest: &'a [u8]) -> Option<(Frame<'a>, Digest, usize)> {
        let (content, after) = rest.split_at(self.seal.find(rest)?);
        let mac = self.key.link(self.tip.mac, content);
        let written = after
            .get(SEAL.len()..SEAL_BYTES)?
            .strip_suffix(CLOSE.as_bytes())?;
        if written != mac.to_hex().as_bytes() {
            return None;
        }
        let text = str::from_utf8(content).ok()?;
        let (opening, items) = text.split_at(text.find('\t').unwrap_or(text.len()));
        let head = opening.split_once(HEAD)?.1.strip_suffix(ITEMS)?;
        Some((Frame { head, items }, mac, content.len() + SEAL_BYTES))
    }
}
