//! From a declaration to its kind of store: opened by the daemon, or inspected from outside.

use std::path::Path;
use std::sync::Arc;

use mixprops_schema::{Declaration, Storage};

use crate::disk::Host;
use crate::error::{IoContext, Result, StoreError};
use crate::file::{self, FileStore};
use crate::journal;
use crate::memory::MemoryStore;
use crate::model::Retention;
use crate::relocation::{Mover, Relocation};
use crate::sidecar::{CommitLock, Owner, RecordFile, Sidecar, StateFolder};
#[cfg(feature = "sqlite")]
use crate::sqlite::{self, Database, SqliteStore};
use crate::store::{Inspection, Scope, Store};
use crate::timing::{LOCK_WAIT, SHORT_LOCK_WAIT};

/// The state folder of one daemon, and what its stores share.
pub struct Stores {
    folder: Arc<StateFolder>,
    retention: Retention,
    #[cfg(feature = "sqlite")]
    database: Arc<Database>,
}

impl Stores {
    /// Makes the state folder if need be, and takes it for this process.
    pub fn claim(
        host: Host,
        state_dir: &Path,
        service: &str,
        retention: Retention,
    ) -> Result<Self> {
        Ok(Self {
            #[cfg(feature = "sqlite")]
            database: Arc::new(Database::new(host.clone(), state_dir)),
            folder: Arc::new(StateFolder::claim(host, state_dir, service)?),
            retention,
        })
    }

    /// Whether the folder that has the state folder's name is this process's, or could be taken.
    pub fn owns_folder(&self) -> bool {
        self.folder.reclaim().is_ok()
    }

    /// Runs `load_all`, which loads the stores one after another, and lets them share what they can.
    pub fn starting<T>(&self, load_all: impl FnOnce() -> T) -> T {
        #[cfg(feature = "sqlite")]
        let load_all = || self.database.sharing_a_reader(load_all);
        load_all()
    }

    /// Gives the state folder up. Its stores must have been dropped.
    pub fn release(&self) {
        #[cfg(feature = "sqlite")]
        self.database.close();
        self.folder.release();
    }

    /// The sidecar that a namespace has now, which may be under a former name. It fails if a later
    /// release wrote the namespace, or a migration moved it to another storage.
    pub fn existing_sidecar(&self, declaration: &Declaration) -> Result<Option<Sidecar>> {
        for name in [&declaration.name].into_iter().chain(&declaration.aliases) {
            let sidecar = self.sidecar(name);
            if sidecar.exists()? {
                check_format(&sidecar)?;
                sidecar.require_storage(declaration)?;
                // The store in use is whole, and can be served meanwhile.
                if let Err(error) = self.settle(&sidecar) {
                    tracing::warn!("cannot clear up after the migration of {name}: {error}");
                }
                return Ok(Some(sidecar));
            }
        }
        Ok(None)
    }

    /// Takes a namespace's files, from its `existing` sidecar if that has a former name. The store
    /// is yet to be loaded.
    pub fn open(
        &self,
        declaration: &Arc<Declaration>,
        existing: Option<Sidecar>,
    ) -> Result<Box<dyn Store>> {
        if declaration.storage == Storage::Memory {
            return Ok(Box::new(MemoryStore::new(declaration)?));
        }
        let sidecar = self.sidecar(&declaration.name);
        let file = RecordFile::of(&sidecar, declaration);
        match file.as_ref().map(RecordFile::writable_target) {
            Some(Err(refusal @ StoreError::Bootstrap(_))) if declaration.file.is_none() => {
                return Err(refusal);
            }
            None if !cfg!(feature = "sqlite") => return Err(no_sqlite(declaration)),
            _ => {}
        }
        let claim = |sidecar: &Sidecar| {
            Owner::claim(self.folder.clone(), sidecar.clone(), declaration.clone())
        };
        if let Some(former) = existing.filter(|it| it.namespace() != declaration.name) {
            let _former_owner = claim(&former)?;
            sidecar.take_over(&former, declaration)?;
            let (old, new) = (former.namespace(), &declaration.name);
            tracing::info!("moved the files of {old} to its new name, {new}");
        }
        let (owner, mut retention) = (claim(&sidecar)?, self.retention);
        retention.events = declaration.history_events.unwrap_or(retention.events);
        match file {
            Some(file) => Ok(Box::new(FileStore::new(file, owner, retention))),
            #[cfg(feature = "sqlite")]
            None => Ok(Box::new(SqliteStore::new(
                self.database.clone(),
                owner,
                declaration.clone(),
                retention,
            ))),
            #[cfg(not(feature = "sqlite"))]
            None => Err(no_sqlite(declaration)),
        }
    }

    /// Repairs whatever a crash left of a namespace, as a daemon that starts and stops would, but
    /// takes no hand edit in.
    pub fn bring_to_rest(&self, declaration: &Arc<Declaration>) -> Result<()> {
        let sidecar = self.sidecar(&declaration.name);
        check_format(&sidecar)?;
        sidecar.require_storage(declaration)?;
        self.settle(&sidecar)?;
        let mut store = self.open(declaration, None)?;
        let ledger = store.load()?.ledger;
        store
            .maintain(&ledger, Scope::All, self.folder.host.clock.now())
            .map(drop)
    }

    /// Moves a namespace that is [at rest](Self::bring_to_rest) to another store.
    pub fn relocate(&self, lock: &CommitLock, relocation: Relocation<'_>) -> Result<()> {
        let sidecar = self.sidecar(&relocation.declaration.name);
        self.mover(&sidecar)
            .run(lock, &self.folder.service, relocation)
    }

    fn settle(&self, sidecar: &Sidecar) -> Result<()> {
        match sidecar.placement()?.and_then(|it| it.unused) {
            Some(_) => self.mover(sidecar).settle(&sidecar.lock_commits()?),
            None => Ok(()),
        }
    }

    fn mover<'a>(&'a self, sidecar: &'a Sidecar) -> Mover<'a> {
        Mover {
            sidecar,
            #[cfg(feature = "sqlite")]
            database: &self.database,
        }
    }

    fn sidecar(&self, namespace: &str) -> Sidecar {
        Sidecar::new(&self.folder.host, &self.folder.path, namespace)
    }
}

/// Reads a namespace with its last `events` events, and writes nothing. Commits wait only while
/// the bytes are read. If someone keeps the commit lock, as a backup does, a reading that no change
/// overlapped is as good.
pub fn inspect(
    sidecar: &Sidecar,
    declaration: &Arc<Declaration>,
    events: usize,
) -> Result<Inspection> {
    let Some(file) = RecordFile::of(sidecar, declaration) else {
        return inspect_database(sidecar, declaration, events);
    };
    let clock = &sidecar.host().clock;
    let deadline = clock.now() + LOCK_WAIT;
    let metadata = || {
        [&sidecar.journal_file(), &sidecar.key_file(), file.path()]
            .map(|path| sidecar.disk().info(path).ok())
    };
    while clock.now() < deadline {
        let lock = sidecar.lock_commits_within(SHORT_LOCK_WAIT)?;
        let (before, mut is_steady) = (lock.is_none().then(metadata), true);
        let inspection = file::inspect(&file, events, || {
            drop(lock);
            is_steady = before.is_none_or(|before| before == metadata());
        });
        if is_steady {
            return inspection;
        }
    }
    Err(sidecar.busy())
}

/// As [`inspect`], for a command that goes on to write.
pub fn inspect_locked(_: &CommitLock, file: &RecordFile, events: usize) -> Result<Inspection> {
    file::inspect(file, events, || ())
}

/// A transaction gives it a steady view, so it needs no lock.
fn inspect_database(
    sidecar: &Sidecar,
    declaration: &Declaration,
    events: usize,
) -> Result<Inspection> {
    #[cfg(feature = "sqlite")]
    if declaration.storage == Storage::Sqlite {
        let history = sqlite::inspect(sidecar, declaration, events)?;
        return Ok(Inspection {
            history,
            file: None,
            is_open: false,
            has_late_save: false,
            ancestry: crate::model::Ancestry::default(),
        });
    }
    let _ = (sidecar, events);
    Err(no_sqlite(declaration))
}

fn no_sqlite(Declaration { name, storage, .. }: &Declaration) -> StoreError {
    StoreError::Unstorable(match storage {
        Storage::Sqlite => {
            format!("{name} is kept in SQLite, but mixprops was built without its `sqlite` feature")
        }
        _ => format!("{name} cannot be read from here: it lives in the daemon's memory"),
    })
}

/// Refuses a journal, or else a database, that a later release wrote.
fn check_format(sidecar: &Sidecar) -> Result<()> {
    let path = sidecar.journal_file();
    let Some(file) = sidecar.disk().open(&path).if_present().at("open", &path)? else {
        #[cfg(feature = "sqlite")]
        sqlite::check_format(sidecar)?;
        return Ok(());
    };
    let mut start = vec![
        0;
        file.info()
            .at("read", &path)?
            .bytes
            .min(journal::START_BYTES as u64) as usize
    ];
    file.read_at(&mut start, 0).at("read", &path)?;
    journal::format_of(&journal::Source::whole(&path, start)).map(drop)
}
