//! Builds a file store from a history that is kept elsewhere, and takes one apart.

use std::path::{Path, PathBuf};

use mixprops_schema::StaleSaves;
use mixprops_text::{Format, RecordText};

use super::ancestry::line_of;
use super::evidence::Evidence;
use crate::disk::{
    Access, MAX_FILE_BYTES, Rename, beside, rename_without_replacing, sync_folder_of, write_new,
};
use crate::error::{IoContext, Result, StoreError};
use crate::journal::{Checkpoint, Head, Item, Journal, Past, Snapshot};
use crate::model::{Intake, Issuer, Lineage, Mark};
use crate::sidecar::{CommitLock, RecordFile, Sidecar};
use crate::store::History;

/// Makes `file` with `text`, which has the records of `history`. If that is the history of a
/// `former` file, its journal serves on, and until [`accept`] takes the new text for an edit that
/// changes no record.
pub(crate) fn import(
    lock: &CommitLock,
    file: &RecordFile,
    former: Option<&RecordFile>,
    history: &History,
    mut text: RecordText,
) -> Result<()> {
    let (sidecar, path, key) = (file.sidecar(), file.path(), &history.audit_key);
    let issuer = former.map_or(Issuer::Daemon, |_| Issuer::Command);
    let knows_lines = former.is_none() || history.standing.accepted_hash().is_some();
    let has_line = knows_lines && file.declaration().stale_saves == StaleSaves::Merge;
    let line = has_line
        .then(|| key.issue(issuer, history.ledger.nseq))
        .transpose()?;
    text.set_revision(line);
    let bytes = text.as_str().as_bytes();
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let (path, limit) = (path.display(), MAX_FILE_BYTES >> 20);
        return Err(StoreError::Unstorable(format!(
            "{path} would be larger than the limit of {limit} MiB"
        )));
    }
    if former.is_none() {
        let snapshot = Snapshot {
            declaration: file.declaration(),
            ledger: &history.ledger,
            old: None,
            history: history.events.iter().map(Item::of).collect::<Result<_>>()?,
            past: Past::of_first_text(line, history.ledger.nseq),
            checkpoint: Checkpoint {
                file: Some(key.of_file(bytes)),
                lineage: Lineage {
                    line,
                    ..Lineage::default()
                },
                ..Checkpoint::default()
            },
        };
        sidecar.write(&sidecar.key_file(), key.as_bytes())?;
        Journal::create(lock, sidecar, key, snapshot)?;
    }
    sidecar.write(&sidecar.accepted_file(file.format()), bytes)?;

    let disk = sidecar.disk();
    let access = match former {
        Some(former) if disk.info_if_present(former.path())?.is_some() => {
            Access::Like(former.path())
        }
        _ => Access::Mode(file.initial_mode()),
    };
    let losses = write_new(disk, path, &unfinished(path), bytes, access)?;
    rename_without_replacing(disk, &unfinished(path), path).in_folder("create", path)?;
    file.note_losses(losses);
    sync_folder_of(disk, path)
}

/// Tells a journal that serves on that the imported text is the accepted one.
pub(crate) fn accept(lock: &CommitLock, file: &RecordFile) -> Result<()> {
    let (evidence, text) = (Evidence::open(file, None)?, file.accepted_copy()?);
    let chain = evidence.chain()?.ok_or(StoreError::Stale)?;
    let mark = Mark::exact(line_of(&text), chain.outline.nseq());
    let head = Head::Commit {
        file: Some(chain.key.of_file(&text)),
        intake: Some(Box::new(Intake {
            mark,
            ..Intake::default()
        })),
    };
    let (sidecar, declaration) = (file.sidecar(), file.declaration());
    Journal::resume(lock, sidecar, declaration, chain.key, &chain.outline)?.append(lock, &head, &[])
}

/// Removes the record file in `format` and its copy. If someone has saved the file since that copy
/// was made, their text is kept as a conflict.
pub(crate) fn remove_file(lock: &CommitLock, sidecar: &Sidecar, format: Format) -> Result<()> {
    let (path, accepted) = (sidecar.record_file(format), sidecar.accepted_file(format));
    let (disk, leaving) = (sidecar.disk(), beside(&path, "leaving", ""));
    let clear = || {
        if let Some(bytes) = disk.read_if_present(&leaving)?
            && !sidecar.holds(&accepted, &bytes)?
        {
            sidecar.keep_conflict(lock, "during-migration", format, &bytes)?;
        }
        sidecar.remove(&leaving)
    };
    // A crash may have left one. The file gives up its name first, so that no save can come between
    // the look and the removal.
    clear()?;
    disk.rename(&path, &leaving, Rename::Replace)
        .if_present()
        .in_folder("remove", &path)?;
    clear()?;
    sidecar.remove(&unfinished(&path))?;
    sync_folder_of(disk, &path)?;
    sidecar.remove(&accepted)
}

pub(crate) fn remove_journal(sidecar: &Sidecar) -> Result<()> {
    sidecar.remove(&sidecar.journal_file())?;
    sidecar.remove(&sidecar.key_file())
}

fn unfinished(path: &Path) -> PathBuf {
    beside(path, "migrating", "")
}
