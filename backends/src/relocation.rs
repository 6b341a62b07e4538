//! Moves a namespace from one store to another. The new store is built beside the old, and takes
//! over in one atomic step, when the registration names it. Whichever of the two a crash leaves
//! unused, the next daemon or migration clears away.

use mixprops_schema::{Declaration, Storage};
use mixprops_text::{Format, RecordText};

use crate::disk::{is_staged_for, sync_folder_of};
use crate::error::{Result, StoreError};
use crate::file::transfer;
use crate::paths::folder_of;
use crate::sidecar::{CommitLock, CopyKind, Placement, RecordFile, Sidecar};
#[cfg(feature = "sqlite")]
use crate::sqlite::Database;
use crate::store::History;

/// What is to move, and where to.
pub struct Relocation<'a> {
    /// The declaration with the new storage.
    pub declaration: &'a Declaration,
    /// The storage that it leaves.
    pub from: Storage,
    /// All events, and the records with their secrets.
    pub history: &'a History,
    /// The file that it leaves, if it is in one, and what was read of it.
    pub old_file: Option<(&'a RecordFile, Option<&'a [u8]>)>,
    /// The file that it moves to, if any, and a text with those records.
    pub new_file: Option<(&'a RecordFile, RecordText)>,
}

/// A namespace's stores, in a state folder that this process has to itself.
pub(crate) struct Mover<'a> {
    pub(crate) sidecar: &'a Sidecar,
    #[cfg(feature = "sqlite")]
    pub(crate) database: &'a Database,
}

impl Mover<'_> {
    pub(crate) fn run(
        &self,
        lock: &CommitLock,
        service: &str,
        relocation: Relocation<'_>,
    ) -> Result<()> {
        self.require_room(&relocation)?;
        let (storage, unused) = (relocation.from, Some(relocation.declaration.storage));
        self.sidecar.write_note(&Placement { storage, unused })?;
        let moved = self.build_and_switch(lock, service, relocation);
        moved.and(self.settle(lock))
    }

    /// Whatever is in the way is not ours to clear.
    fn require_room(&self, relocation: &Relocation<'_>) -> Result<()> {
        let (sidecar, disk) = (self.sidecar, self.sidecar.disk());
        if let Some((file, _)) = relocation.old_file {
            let target = file.target()?;
            let names = sidecar.list(folder_of(&target))?;
            if names
                .iter()
                .any(|name| is_staged_for(&target, &target.with_file_name(name)))
            {
                return Err(StoreError::OpenForWriting(file.path().to_owned()));
            }
        }
        let obstacle = match &relocation.new_file {
            Some((file, _)) => {
                let is_taken = disk.info_if_present(file.path())?.is_some() || disk.read_link(file.path()).is_ok();
                is_taken.then(|| format!("{} is in the way; move it elsewhere", file.path().display()))
            }
            #[cfg(feature = "sqlite")]
            None => self.database.has(sidecar)?.then(|| {
                format!(
                    "properties.sqlite has earlier records of {0}; if they are not wanted, drop its tables \"{0}.records\" \
                     and \"{0}.events\", and its row in `namespaces`",
                    sidecar.namespace()
                )
            }),
            #[cfg(not(feature = "sqlite"))]
            None => Some("mixprops was built without its `sqlite` feature".to_owned()),
        };
        obstacle.map_or(Ok(()), |it| Err(StoreError::Unstorable(it)))
    }

    fn build_and_switch(
        &self,
        lock: &CommitLock,
        service: &str,
        relocation: Relocation<'_>,
    ) -> Result<()> {
        let Relocation {
            declaration,
            history,
            old_file,
            new_file,
            ..
        } = relocation;
        let sidecar = self.sidecar;
        let heir = old_file.and(new_file.as_ref().map(|(file, _)| *file));
        if let Some((file, text)) = new_file {
            transfer::import(lock, file, old_file.map(|(file, _)| file), history, text)?;
        } else {
            #[cfg(feature = "sqlite")]
            self.database.import(sidecar, declaration, history)?;
        }
        if let Some((file, read)) = old_file {
            if let Some(bytes) = read {
                sidecar.keep_next(lock, CopyKind::BeforeMigrate, file.format(), bytes)?;
                sidecar.write_if_different(&sidecar.accepted_file(file.format()), bytes)?;
            }
            if file.has_writer() == Some(true) {
                return Err(StoreError::OpenForWriting(file.path().to_owned()));
            }
            if file.read()?.bytes() != read {
                return Err(StoreError::Changed);
            }
        }
        sidecar.register(lock, service, declaration)?;
        heir.map_or(Ok(()), |file| transfer::accept(lock, file))
    }

    /// Clears away the store that a migration has left unused, if there is one.
    pub(crate) fn settle(&self, lock: &CommitLock) -> Result<()> {
        let sidecar = self.sidecar;
        let Some(
            placement @ Placement {
                storage,
                unused: Some(unused),
            },
        ) = sidecar.placement()?
        else {
            return Ok(());
        };
        // From here on, not even a damaged registration leads back to the unused store.
        sidecar.write_note(&placement)?;
        match Format::of_storage(unused) {
            Some(format) => transfer::remove_file(lock, sidecar, format)?,
            #[cfg(feature = "sqlite")]
            None => self.database.remove(sidecar)?,
            #[cfg(not(feature = "sqlite"))]
            None => return Ok(()),
        }
        if storage == Storage::Sqlite {
            transfer::remove_journal(sidecar)?;
        }
        sync_folder_of(sidecar.disk(), &sidecar.declaration_file())?;
        sidecar.write_note(&Placement {
            storage,
            unused: None,
        })
    }
}
