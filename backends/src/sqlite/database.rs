//! The one connection through which a daemon writes its database. SQLite takes one writer at a
//! time in any case, and with a single connection every other change is known to be a stranger's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::connection::{Connection, database_file, log_files, refuse_orphaned_log};
use crate::disk::{Access, FileInfo, Host, sync_folder_of};
use crate::error::{IoContext, Result, StoreError};
use crate::timing::LOCK_WAIT;

/// How often someone else has been seen to change the database.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Generation(u64);

pub(crate) struct Database {
    host: Host,
    pub(super) path: PathBuf,
    /// It outlives a failure: closing it could discard a log that has lost its name.
    link: Mutex<Option<Link>>,
    spare: Mutex<Spare>,
}

/// A connection to read with. Opening one parses the tables of every namespace, so those that start
/// together pass one on. Later readings must not trust its cache of pages.
#[derive(Default)]
struct Spare {
    is_wanted: bool,
    reader: Option<Connection>,
}

struct Link {
    connection: Connection,
    /// The log's files, and the inodes that the connection has open.
    log: Vec<(PathBuf, Option<(u64, u64)>)>,
    /// The database's file as we left it.
    left: FileInfo,
    changes: Changes,
}

/// What others have been seen to do to the database.
struct Changes {
    data_version: Option<(i64,)>,
    generation: Generation,
}

impl Changes {
    fn generation(&mut self, db: &Connection) -> Result<Generation> {
        let data_version = db.data_version()?;
        self.generation.0 += u64::from(data_version != self.data_version);
        self.data_version = data_version;
        Ok(self.generation)
    }
}

impl Database {
    pub(crate) fn new(host: Host, state_dir: &Path) -> Self {
        let (path, link) = (database_file(state_dir), Mutex::default());
        Self {
            host,
            path,
            link,
            spare: Mutex::default(),
        }
    }

    /// Has the loads that `work` makes share one connection.
    pub(crate) fn sharing_a_reader<T>(&self, work: impl FnOnce() -> T) -> T {
        self.spare.lock().is_wanted = true;
        let outcome = work();
        *self.spare.lock() = Spare::default();
        outcome
    }

    /// A steady view of the database, if an earlier load left a connection for one.
    pub(super) fn spare_view(&self) -> Option<Connection> {
        self.spare.lock().reader.take()?.begin_view().ok()
    }

    /// Ends a `view`, and keeps its connection if another load may want it.
    pub(super) fn end_view(&self, view: Connection) {
        let mut spare = self.spare.lock();
        spare.reader = (spare.is_wanted && view.roll_back().is_ok()).then_some(view);
    }

    pub(crate) fn close(&self) {
        if let Some(link) = self.link.lock().take() {
            // For what it does about a replaced file. Nobody is left to hear of that.
            drop(self.check_identity(&link));
        }
    }

    /// Runs `work` on the connection, making the database if need be.
    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&Connection, Generation) -> Result<T>,
    ) -> Result<T> {
        self.with_link(|db, changes| work(db, changes.generation(db)?))
    }

    /// The same in a write transaction, in which nobody else can move the generation on.
    pub(super) fn transact(
        &self,
        work: impl FnOnce(&Connection, Generation) -> Result<()>,
    ) -> Result<()> {
        self.with_link(|db, changes| db.transact(|| work(db, changes.generation(db)?)))
    }

    fn with_link<T>(&self, work: impl FnOnce(&Connection, &mut Changes) -> Result<T>) -> Result<T> {
        let mut link = self
            .link
            .try_lock_for(LOCK_WAIT)
            .ok_or_else(|| StoreError::Busy(self.path.clone()))?;
        let link = match &mut *link {
            Some(link) => link,
            none => none.insert(self.connect()?),
        };
        let found = self.check_identity(link)?;
        link.changes.generation.0 += u64::from(found != link.left);
        let result = work(&link.connection, &mut link.changes);
        // A checkpoint of ours changes the file too.
        let left = self
            .host
            .disk
            .info(&self.path)
            .ok()
            .filter(|it| it.identity == found.identity);
        link.left = left.unwrap_or(found);
        result
    }

    /// Whether this daemon has not opened it, and it is not there to be opened.
    pub(super) fn is_missing(&self) -> Result<bool> {
        Ok(self.host.disk.info_if_present(&self.path)?.is_none() && self.link.lock().is_none())
    }

    fn connect(&self) -> Result<Link> {
        let (disk, path) = (&*self.host.disk, &self.path);
        refuse_orphaned_log(disk, path)?;
        // SQLite would make it readable by all. Its other files copy this one's mode.
        match disk.create(path, Access::PRIVATE) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => drop(created.in_folder("create", path)?),
        }
        sync_folder_of(disk, path)?;
        let log = log_files(disk, path)?;
        // SQLite takes in a commit that a killed process wrote but did not sync. It holds no lock
        // on the log, so we may open that.
        disk.sync(&log[0]).if_present().at("sync", &log[0])?;
        let connection = Connection::to_write(disk, path)?;
        let log = log
            .into_iter()
            .map(|path| self.identity(&path).map(|found| (path, found)));
        Ok(Link {
            log: log.collect::<Result<_>>()?,
            left: disk.info(path).at("read", path)?,
            changes: Changes {
                data_version: connection.data_version()?,
                generation: Generation::default(),
            },
            connection,
        })
    }

    /// SQLite would go on committing to files that have lost their names.
    fn check_identity(&self, link: &Link) -> Result<FileInfo> {
        let found = self.host.disk.info_if_present(&self.path)?;
        let has_log = link.log.iter().try_fold(true, |so_far, (path, ours)| {
            self.identity(path).map(|found| so_far && found == *ours)
        })?;
        let problem = match found.filter(|found| found.identity == link.left.identity) {
            Some(found) if has_log => return Ok(found),
            Some(_) => "has lost its -wal or -shm file under the daemon; restart it",
            None => "was removed or replaced under the daemon; put it back, or restart",
        };
        // What is only in the log would be lost, or replayed onto whatever has the name next.
        link.connection.empty_log()?;
        Err(StoreError::damaged(&self.path, problem))
    }

    fn identity(&self, path: &Path) -> Result<Option<(u64, u64)>> {
        Ok(self
            .host
            .disk
            .info_if_present(path)?
            .map(|file| file.identity))
    }
}
