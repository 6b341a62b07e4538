//! The values that masks stand for. A history has only the masks, so a restore finds former secrets
//! here. So does a merge find a new one that a stale save has overwritten.
//!
//! A value is used only if it gives its mask, so a torn or damaged line can be passed over.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mixdata::{Map, Value};
use mixprops_schema::Declaration;
use mixprops_text::{Format, Layout, RecordText};
use serde::{Deserialize, Serialize};

use super::folder::Sidecar;
use super::locks::CommitLock;
use super::notes::Note;
use super::vault_lines::{Line, Lines, Recent, push_line};
use crate::clock::Timestamp;
use crate::disk::sync_folder_of;
use crate::error::{IoContext, Result, StoreError};
use crate::model::{AuditKey, Content, Event, Ledger, Transition};
use crate::timing::LONGEST_VAULT_REST;

/// Past this, the oldest go until a quarter is free.
const MAX_BYTES: usize = 64 << 20;

/// What format 1 had in place of a vault: the secret fields of deleted records, by key.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Deleted(Map);

impl Note for Deleted {
    const FILE: &str = "deleted.mix";
}

/// Which of a commit's secrets are kept, besides those that it replaces or removes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    Former,
    /// Also those that it sets, which no other file has until the accepted text is copied.
    FormerAndNew,
}

/// A daemon's access to the vault of one namespace.
pub struct Vault {
    sidecar: Sidecar,
    declaration: Arc<Declaration>,
    /// When it next has something to drop. At first it is due, so that it gets a look.
    due: Option<Timestamp>,
    /// Whether the file's name is known to be durable.
    is_named: bool,
    /// What the last appends had, and the length at which they left the file.
    recent: (Recent, u64),
}

impl Vault {
    pub(crate) fn new(sidecar: &Sidecar, declaration: &Arc<Declaration>) -> Self {
        let due = Some(sidecar.host().clock.timestamp());
        Self {
            sidecar: sidecar.clone(),
            declaration: declaration.clone(),
            due,
            is_named: false,
            recent: Default::default(),
        }
    }

    /// Gives each mask among `records` the value that it stands for, from the vault or any copy of
    /// the record file. Those that are nowhere stay masked.
    pub fn unmask(
        sidecar: &Sidecar,
        declaration: &Declaration,
        audit_key: &AuditKey,
        records: &mut BTreeMap<String, Content>,
    ) -> Result<()> {
        let mut masked = Vec::from_iter(records.iter_mut().filter(|(_, it)| it.is_masked()));
        if masked.is_empty() {
            return Ok(());
        }
        let mut draw_on = |reveal: &dyn Fn(&str, &mut Content)| {
            masked.retain_mut(|(key, content)| {
                reveal(key, content);
                content.is_masked()
            });
            masked.is_empty()
        };
        let text = read(sidecar)?;
        let lines = Lines::of(text.lines());
        let find = |_: &mixdata::Path, mask| {
            let value = lines.find(mask).and_then(|it| mixdata::from_str(&it).ok());
            value.unwrap_or_default()
        };
        if draw_on(&|key, content| content.reveal(key, audit_key, find)) {
            return Ok(());
        }
        let mut draw_on_file = |layout: Layout<'_>, entries: &Map| {
            draw_on(&|key, content| {
                layout
                    .record_in(entries, key)
                    .into_iter()
                    .for_each(|it| content.reveal_from(key, audit_key, it))
            })
        };
        let current = Format::ALL.map(|it| [sidecar.accepted_file(it), sidecar.record_file(it)]);
        let current = current
            .into_iter()
            .flatten()
            .chain(declaration.file.clone());
        for path in current.chain(sidecar.copies_of_file()?.into_iter().rev()) {
            let format = Format::of_path(&path).or(Format::of_storage(declaration.storage));
            let bytes = sidecar.disk().read_if_present(&path)?;
            if let Some(Ok((_, entries))) = format
                .zip(bytes)
                .map(|(it, bytes)| RecordText::parse(it, bytes))
                && draw_on_file(Layout::of(&declaration.schema), &entries)
            {
                return Ok(());
            }
        }
        let Deleted(deleted) = sidecar.note()?.unwrap_or_default();
        draw_on_file(Layout::Collection { primary_key: "" }, &deleted);
        Ok(())
    }

    /// Why some of the vault cannot be read, if so.
    pub fn check(sidecar: &Sidecar) -> Result<()> {
        sidecar.note::<Deleted>()?;
        let text = read(sidecar)?;
        // The daemon may be in the middle of an append.
        let whole = text.rsplit_once('\n').unwrap_or_default().0;
        match whole
            .lines()
            .all(|line| line.is_empty() || Line::parse(line).is_some())
        {
            true => Ok(()),
            false => Err(StoreError::damaged(&path(sidecar), "is damaged")),
        }
    }

    /// The files that the vault may be in.
    pub(crate) fn files(sidecar: &Sidecar) -> [PathBuf; 2] {
        [path(sidecar), sidecar.note_file::<Deleted>()]
    }

    /// The lines that keep the secrets of these transitions; empty for most commits.
    pub(crate) fn lines(
        &self,
        keep: Keep,
        audit_key: &AuditKey,
        transitions: &[Transition],
    ) -> Result<String> {
        let schema = &self.declaration.schema;
        let with_secrets = transitions.iter().filter(|it| {
            (self.keeps_former() && it.has_former_secret(schema))
                || (keep == Keep::FormerAndNew && it.has_new_secret(schema))
        });
        self.lines_of(
            keep,
            audit_key,
            with_secrets.map(|it| Ok((it, it.told(schema, audit_key)))),
        )
    }

    fn keeps_former(&self) -> bool {
        !self.declaration.tombstone_lifetime().is_zero()
    }

    /// The same for transitions that come with their events as they are `told`.
    pub(crate) fn lines_of<'t>(
        &self,
        keep: Keep,
        audit_key: &AuditKey,
        told: impl Iterator<Item = Result<(&'t Transition, Event)>>,
    ) -> Result<String> {
        let (mut lines, mut unread) = (String::new(), Vec::new());
        for both in told {
            let (Transition { event, old, record }, told) = both?;
            let former = told.old.as_deref().zip(old.as_ref());
            let new = told.new.as_ref().map(|it| &it.content).zip(record.as_ref());
            let kept = [
                former.filter(|_| self.keeps_former()),
                new.filter(|_| keep == Keep::FormerAndNew),
            ];
            for (told, whole) in kept.into_iter().flatten() {
                let find = whole.content.finder();
                for (path, mask) in told.masks() {
                    match find(&path) {
                        Some(value) => push_line(&mut lines, mask, event.at, value)?,
                        // The file was edited while the daemon was down.
                        None => unread.push((&event.key, &whole.content, path, mask)),
                    }
                }
            }
        }
        let mut found = BTreeMap::new();
        for &(key, content, ..) in &unread {
            found.entry(key.clone()).or_insert_with(|| content.clone());
        }
        Self::unmask(&self.sidecar, &self.declaration, audit_key, &mut found)?;
        let finders = BTreeMap::from_iter(found.iter().map(|(key, it)| (key, it.finder())));
        for (key, _, path, mask) in unread {
            if let Some(value) = finders[key](&path) {
                push_line(&mut lines, mask, self.now(), value)?;
            }
        }
        Ok(lines)
    }

    /// Durably adds `lines`.
    pub(crate) fn add(&mut self, _: &CommitLock, lines: &str) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let (disk, path, now) = (self.sidecar.disk(), &path(&self.sidecar), self.now());
        self.due
            .get_or_insert(now.after(self.declaration.tombstone_lifetime()));
        let was_named = std::mem::take(&mut self.is_named);
        let file = disk.open(path).if_present().at("open", path)?;
        let end = file
            .as_ref()
            .map_or(Ok(0), |it| it.info().map(|it| it.bytes))
            .at("read", path)?;
        // After a failure or a purge, the earlier lines may not be there.
        let (mut recent, left_at) = std::mem::take(&mut self.recent);
        if end != left_at {
            recent = Recent::default();
        }
        // The line break ends whatever a failed append left.
        let mut text = String::from(if file.is_some() { "\n" } else { "" });
        recent.abridge(lines, &mut text);
        if let Some(file) = file {
            let written = file.write_at(text.as_bytes(), end);
            written
                .and_then(|()| file.sync_data())
                .at("append to", path)?;
            if !was_named {
                sync_folder_of(disk, path)?;
            }
            if end as usize + text.len() > MAX_BYTES {
                self.due = Some(now);
            }
        } else {
            self.sidecar.write(path, text.as_bytes())?;
        }
        (self.is_named, self.recent) = (true, (recent, end + text.len() as u64));
        Ok(())
    }

    /// How long it is until there is something to drop, if there ever will be.
    pub(crate) fn due_in(&self) -> Option<Duration> {
        self.due.map(|due| due.since(self.now()))
    }

    /// Drops what has outlived a tombstone. The present secrets must be safe elsewhere.
    pub(crate) fn prune(
        &mut self,
        lock: &CommitLock,
        audit_key: &AuditKey,
        ledger: &Ledger,
    ) -> Result<()> {
        let (sidecar, path, now) = (&self.sidecar, &path(&self.sidecar), self.now());
        let (stored, lifetime) = (read(sidecar)?, self.declaration.tombstone_lifetime());
        let inherited = self.inherited_lines(lock, audit_key, ledger)?;
        let texts = inherited
            .lines()
            .chain(stored.lines())
            .filter(|it| !it.is_empty());
        let (count, lines) = (texts.clone().count(), Lines::of(texts));
        if lines.all.len() < count {
            tracing::warn!("dropped the torn or damaged lines of {}", path.display());
        }
        let mut excess = match stored.len() > MAX_BYTES {
            true => stored.len() - MAX_BYTES / 4 * 3,
            false => 0,
        };
        let kept = Vec::from_iter(lines.all.iter().map(|line| {
            excess = excess.saturating_sub(line.text.len());
            excess == 0 && now.since(line.at) < lifetime
        }));
        let times = lines
            .all
            .iter()
            .zip(&kept)
            .filter(|(_, is_kept)| **is_kept)
            .map(|(it, _)| it.at);
        let (left, oldest) = (times.clone().count(), times.min());
        if left < count || !inherited.is_empty() {
            (self.is_named, self.recent) = Default::default();
        }
        if left == 0 && !stored.is_empty() {
            sidecar.remove(path)?;
        } else if left < count || !inherited.is_empty() {
            sidecar.write(path, lines.text_of(&kept).as_bytes())?;
        }
        sidecar.remove_note::<Deleted>()?;
        // Under a stream of new secrets, one would expire at every moment.
        let rested = now.after(LONGEST_VAULT_REST.min(lifetime / 16));
        self.due = oldest.map(|at| at.after(lifetime).max(rested));
        Ok(())
    }

    /// The lines for what a format 1 sidecar has, of records whose tombstones last.
    fn inherited_lines(
        &self,
        lock: &CommitLock,
        audit_key: &AuditKey,
        ledger: &Ledger,
    ) -> Result<String> {
        let (sidecar, mut lines) = (&self.sidecar, String::new());
        let Deleted(deleted) = match sidecar.note() {
            Err(damage @ StoreError::Damaged { .. }) => {
                let bytes = sidecar
                    .disk()
                    .read_if_present(&sidecar.note_file::<Deleted>())?;
                let name = sidecar.time_prefix() + Deleted::FILE;
                let copy = sidecar.set_aside(lock, &name, &bytes.unwrap_or_default())?;
                tracing::warn!("{damage}; it is kept as {}", copy.display());
                Deleted::default()
            }
            stored => stored?.unwrap_or_default(),
        };
        for (key, tombstone) in ledger
            .tombstones()
            .filter(|(key, _)| ledger.is_buried(key, self.now()))
        {
            for (name, value) in deleted
                .get(key)
                .and_then(Value::as_map)
                .into_iter()
                .flatten()
            {
                push_line(
                    &mut lines,
                    audit_key.of_secret(key, &name.into(), value),
                    tombstone.at,
                    value,
                )?;
            }
        }
        Ok(lines)
    }

    fn now(&self) -> Timestamp {
        self.sidecar.host().clock.timestamp()
    }
}

fn path(sidecar: &Sidecar) -> PathBuf {
    sidecar.folder().join("secrets.vault")
}

fn read(sidecar: &Sidecar) -> Result<String> {
    let path = path(sidecar);
    let bytes = sidecar
        .disk()
        .read(&path, u64::MAX)
        .if_present()
        .at("read", &path)?;
    Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
}
