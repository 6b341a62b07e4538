//! A journal with its seals checked and its items found, but not yet parsed.

use std::collections::HashMap;
use std::sync::Arc;

use memchr::memmem;
use mixprops_schema::{Declaration, Schema};
use mixprops_text::Revision;

use super::entry::{Buried, Checkpoint, Head, Intent, RecordHead};
use super::frame::{FORMAT, Frame, Frames, Tip, format_of};
use super::source::{Source, Span};
use crate::disk::Outcome;
use crate::error::Result;
use crate::model::{
    AuditKey, Digest, Event, Intake, Ledger, Lineage, Mark, Record, Tombstone, decode,
};

/// What a journal says. It has only the places of its items, which a reader parses only if it needs them.
pub(crate) struct Outline<'a> {
    pub(crate) source: &'a Source,
    format: u64,
    records: Vec<Span>,
    tombstones: Vec<Span>,
    /// What undoes the events before `events`, oldest first.
    pub(super) trail: Vec<Span>,
    /// The marks that the snapshot has, and then those made since. Of a line's, the last counts.
    pub(super) stored_marks: Vec<Span>,
    pub(super) new_marks: Vec<Mark>,
    pub(crate) lineage: Lineage,
    /// Every event that counts, oldest first.
    pub(crate) events: Vec<Span>,
    /// How many of `events` the snapshot already reflects.
    in_snapshot: usize,
    pub(crate) checkpoint: Checkpoint,
    pub(crate) snapshot_bytes: u64,
    /// The hash of the record file as last accepted.
    pub(crate) file: Option<Digest>,
    /// The commits with an outcome, by the name under which each may have left a file.
    pub(crate) swaps: HashMap<String, Intent>,
    /// An intent with no outcome, and its events.
    pending: Option<(Intent, Vec<Span>)>,
    pub(crate) tip: Tip,
    /// Where the last entry starts.
    pub(super) last_entry: usize,
}

impl<'a> Outline<'a> {
    /// Checks the whole chain. A torn last append is left out. Of the swaps, which may be a great
    /// many, it keeps those whose staged names are `wanted`.
    pub(crate) fn read(
        source: &'a Source,
        key: &'a AuditKey,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let format = format_of(source)?;
        let mut frames = Frames::new(source, key, format)?;
        let mut outline = Self {
            source,
            format,
            trail: Vec::new(),
            stored_marks: Vec::new(),
            new_marks: Vec::new(),
            lineage: Lineage::default(),
            records: Vec::new(),
            tombstones: Vec::new(),
            events: Vec::new(),
            in_snapshot: 0,
            checkpoint: Checkpoint::default(),
            snapshot_bytes: 0,
            file: None,
            swaps: HashMap::new(),
            pending: None,
            tip: frames.tip,
            last_entry: 0,
        };
        while let Some(frame) = frames.next()? {
            (outline.tip, outline.last_entry) = (frames.tip, frame.start());
            let unwanted = outline.pending().filter(|it| !wanted(&it.staged));
            let unwanted = unwanted.map(|it| it.staged.clone());
            outline.take(frame)?;
            if let Some(name) = unwanted {
                outline.swaps.remove(&name);
            }
        }
        // A snapshot is written atomically, so no crash explains one without its end.
        if outline.snapshot_bytes == 0 {
            return Err(frames.damage());
        }
        outline.supply_what_format_1_lacks();
        Ok(outline)
    }

    /// Format 1 wrote no revision line, so its file is the last text that had none.
    fn supply_what_format_1_lacks(&mut self) {
        if self.format == 1 {
            self.checkpoint.horizon = self.checkpoint.nseq.saturating_sub(self.in_snapshot as u64);
            self.new_marks = Vec::from_iter(self.file.map(|_| Mark::exact(None, self.nseq())));
        }
    }

    /// Whether it must be written anew before it can take an append.
    pub(crate) fn is_outdated(&self) -> bool {
        self.format < FORMAT
    }

    fn take(&mut self, mut frame: Frame) -> Result<()> {
        match frame.head(self.source)? {
            Head::Records => self.records = frame.items,
            Head::Tombstones => self.tombstones = frame.items,
            Head::Trail => self.trail = frame.items,
            Head::Marks => self.stored_marks = frame.items,
            Head::History => self.events = frame.items,
            Head::Checkpoint(checkpoint) => {
                let lingering = checkpoint.lingering.iter().cloned();
                (self.swaps).extend(lingering.map(|intent| (intent.staged.clone(), intent)));
                self.in_snapshot = self.events.len();
                self.snapshot_bytes = self.tip.offset;
                self.file = checkpoint.file;
                self.lineage = checkpoint.lineage.clone();
                self.checkpoint = *checkpoint;
            }
            Head::Commit { file, intake } => {
                self.events.append(&mut frame.items);
                let line = intake.as_ref().map_or(self.lineage.line, |it| it.mark.line);
                self.accept(file, line, intake);
            }
            Head::Intent(intent) => self.pending = Some((intent, frame.items)),
            Head::Done => self.conclude(Outcome::Landed)?,
            Head::Abort => self.conclude(Outcome::Aborted)?,
        }
        Ok(())
    }

    /// The record file now has this hash and line, and the records that the history has.
    fn accept(
        &mut self,
        file: Option<Digest>,
        line: Option<Revision>,
        intake: Option<Box<Intake>>,
    ) {
        (self.file, self.lineage.line) = (file, line);
        if let Some(intake) = intake {
            let Intake {
                mark,
                displaced,
                report,
                orphaned_at,
            } = *intake;
            (self.lineage.last_save, self.lineage.orphaned_at) = (report, orphaned_at);
            match displaced {
                Some((name, hash)) => {
                    if let Some(swap) = self.swaps.get_mut(&name) {
                        (swap.old, swap.left) = (Some(hash), Some(Box::new(mark)));
                    }
                }
                None => self.new_marks.push(mark),
            }
        }
        self.new_marks
            .extend(line.map(|_| Mark::exact(line, self.nseq())));
    }

    /// The place of the last event that counts.
    pub(crate) fn nseq(&self) -> u64 {
        self.checkpoint.nseq + (self.events.len() - self.in_snapshot) as u64
    }

    /// Whether it holds, in the clear, a field that is now secret.
    pub(crate) fn has_new_secret(&self, schema: &Schema) -> bool {
        schema
            .secret_labels()
            .iter()
            .any(|label| !self.checkpoint.secrets.contains(label))
    }

    /// Whether it masks a field that is no longer secret. That must leave the list, for it may become
    /// so again.
    pub(crate) fn has_former_secret(&self, schema: &Schema) -> bool {
        let (labels, masked) = (schema.secret_labels(), &self.checkpoint.secrets);
        !masked.iter().all(|label| labels.contains(label))
    }

    /// The intent that a crash left without an outcome.
    pub(crate) fn pending(&self) -> Option<&Intent> {
        self.pending.as_ref().map(|(intent, _)| intent)
    }

    /// Gives the pending intent an outcome.
    pub(crate) fn conclude(&mut self, outcome: Outcome) -> Result<()> {
        let Some((mut intent, events)) = self.pending.take() else {
            return Ok(());
        };
        let intake = intent.intake.take();
        let left = match outcome {
            Outcome::Landed => {
                let merged = intake.as_ref().filter(|it| it.displaced.is_none());
                let left = merged.map_or(Mark::exact(self.lineage.line, self.nseq()), |it| {
                    it.mark.clone()
                });
                self.events.extend(events);
                self.accept(Some(intent.new), intent.line, intake);
                left
            }
            // It may have been live for a moment, and so be the base of a save.
            Outcome::Aborted => {
                let mark = self.mark_of_aborted(intent.line, &events)?;
                self.new_marks.extend(intent.line.map(|_| mark.clone()));
                mark
            }
        };
        intent.left = Some(Box::new(left));
        self.swaps.insert(intent.staged.clone(), intent);
        self.supply_what_format_1_lacks();
        Ok(())
    }

    /// The last-known state, with secrets masked.
    pub(crate) fn ledger(&self, declaration: &Declaration) -> Result<Ledger> {
        self.ledger_of(declaration, |item| decode(&self.source.path, item))
    }

    /// The same, for a caller that will give each record its fields. It is much quicker to read.
    pub(crate) fn ledger_without_fields(&self, declaration: &Declaration) -> Result<Ledger> {
        let content = memmem::Finder::new(", content: ");
        self.ledger_of(declaration, |item| {
            // If those words are part of a key or a reason, what comes before them does not parse.
            let head = content
                .find(item.as_bytes())
                .map(|end| [&item[..end], "}]"].concat());
            let read = |text: &str| decode::<(_, RecordHead)>(&self.source.path, text);
            let (key, head) = head
                .and_then(|it| read(&it).ok())
                .map_or_else(|| read(item), Ok)?;
            Ok((key, head.into()))
        })
    }

    fn ledger_of(
        &self,
        declaration: &Declaration,
        read: impl Fn(&str) -> Result<(Arc<str>, Record)>,
    ) -> Result<Ledger> {
        let mut ledger = Ledger::new(declaration);
        (ledger.nseq, ledger.audit_epoch) = (self.checkpoint.nseq, self.checkpoint.audit_epoch);
        let records = self.records.iter().map(|item| {
            let (key, record) = self.source.with_text(item, &read)??;
            Ok((key, Arc::new(record)))
        });
        ledger.fill(records.collect::<Result<_>>()?);
        for item in &self.tombstones {
            let Buried { version, key, at } = self.source.decode(item)?;
            ledger.bury(&key, Tombstone { version, at });
        }
        for item in &self.events[self.in_snapshot..] {
            ledger.replay(self.source.decode(item)?);
        }
        Ok(ledger)
    }

    /// The last `count` events, oldest first.
    pub(crate) fn last_events(&self, count: usize) -> Result<Vec<Event>> {
        let last = &self.events[self.events.len().saturating_sub(count)..];
        last.iter().map(|item| self.source.decode(item)).collect()
    }
}
