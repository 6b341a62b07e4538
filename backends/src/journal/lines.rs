//! Writes sealed entries, in the form that [`frame`](super::frame) describes.

use std::io::Write;

use serde::Serialize;

use super::entry::Head;
use super::frame::{CLOSE, ENTRY, HEAD, ITEMS, SEAL, Tip, preamble};
use super::source::WINDOW_BYTES;
use crate::error::Result;
use crate::model::{AuditKey, encode};

/// Takes bytes, and their offset in the journal.
pub(super) type Spill<'a> = &'a mut dyn FnMut(&[u8], u64) -> Result<()>;

/// Entries on their way to a journal.
pub(super) struct Lines<'a> {
    key: &'a AuditKey,
    pub(super) tip: Tip,
    /// Those that have not been spilt. They end at the tip.
    pub(super) bytes: Vec<u8>,
    /// Is given the bytes whenever they fill a window.
    spill: Option<Spill<'a>>,
}

impl<'a> Lines<'a> {
    /// The start of a journal of this format.
    pub(super) fn begin(key: &'a AuditKey, format: u64) -> Self {
        let (bytes, tip) = preamble(key, format);
        Self {
            key,
            tip,
            bytes,
            spill: None,
        }
    }

    /// What follows the entries up to `tip`.
    pub(super) fn after(key: &'a AuditKey, tip: Tip) -> Self {
        Self {
            key,
            tip,
            bytes: Vec::with_capacity(2048),
            spill: None,
        }
    }

    pub(super) fn spilling_to(self, spill: Spill<'a>) -> Self {
        Self {
            spill: Some(spill),
            ..self
        }
    }

    /// Adds an entry. `push` is to write the text of an item.
    pub(super) fn add<T>(
        &mut self,
        head: &Head,
        items: impl IntoIterator<Item = T>,
        mut push: impl FnMut(T, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let (bytes, entries, head) = (&mut self.bytes, self.tip.entries + 1, head.encode()?);
        let (mut offset, mut unhashed) = (self.tip.offset - bytes.len() as u64, bytes.len());
        let mut content = blake3::Hasher::new();
        // Padded so that "done" and "abort" take the same room.
        write!(bytes, "{ENTRY}{entries}{HEAD}{head:7}{ITEMS}").expect("a Vec takes any write");
        for item in items {
            bytes.push(b'\t');
            push(item, bytes)?;
            bytes.push(b',');
            if let Some(spill) = self.spill.as_mut().filter(|_| bytes.len() >= WINDOW_BYTES) {
                content.update(&bytes[unhashed..]);
                spill(bytes, offset)?;
                (offset, unhashed) = (offset + bytes.len() as u64, 0);
                bytes.clear();
            }
        }
        let mac = self
            .key
            .link_hashed(self.tip.mac, content.update(&bytes[unhashed..]));
        writeln!(bytes, "{SEAL}{mac}{CLOSE}").expect("a Vec takes any write");
        let offset = offset + bytes.len() as u64;
        self.tip = Tip {
            entries,
            mac,
            offset,
        };
        Ok(())
    }

    /// Adds an entry whose `items` are to be encoded.
    pub(super) fn add_encoded(
        &mut self,
        head: &Head,
        items: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<()> {
        self.add(head, items, |item, bytes| {
            bytes.extend_from_slice(encode(&item)?.as_bytes());
            Ok(())
        })
    }

    /// Adds an entry with no items.
    pub(super) fn add_head(&mut self, head: &Head) -> Result<()> {
        self.add_encoded(head, [(); 0])
    }
}
