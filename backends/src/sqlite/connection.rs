//! One connection to a service's database, whose errors name the file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{OpenFlags, Params, Row};

use crate::disk::Disk;
use crate::error::{IoContext, Result, StoreError};
use crate::sidecar::Sidecar;
use crate::timing::LOCK_WAIT;

/// The latest version of the layout, kept in `user_version`.
pub(super) const FORMAT: u64 = 2;
/// Each namespace has three statements that its commits use.
const CACHED_STATEMENTS: usize = 512;

pub(super) struct Connection {
    inner: rusqlite::Connection,
    pub(super) path: PathBuf,
}

pub(super) fn database_file(state_dir: &Path) -> PathBuf {
    state_dir.join("properties.sqlite")
}

/// The write-ahead log and its index, which stay while any connection is open.
pub(super) fn log_files(disk: &dyn Disk, database: &Path) -> Result<[PathBuf; 2]> {
    let resolved = disk.resolve(database).at("resolve", database)?;
    Ok(["-wal", "-shm"].map(|suffix| {
        let mut path = resolved.clone();
        path.as_mut_os_string().push(suffix);
        path
    }))
}

/// SQLite discards the log of a missing or empty database, with the last writes in it.
pub(super) fn refuse_orphaned_log(disk: &dyn Disk, database: &Path) -> Result<()> {
    let has_content = |path: &Path| disk.info(path).is_ok_and(|file| file.bytes > 0);
    let [log, _] = log_files(disk, database)?;
    // In this order, since another connection may be making both.
    if has_content(&log) && !has_content(database) {
        let problem =
            "is missing or empty, but its -wal file is there; put it back, or remove that too";
        return Err(StoreError::damaged(database, problem));
    }
    Ok(())
}

/// Refuses a database that a later release wrote. Any other fault is left for the load to find.
pub(crate) fn check_format(sidecar: &Sidecar) -> Result<()> {
    let path = database_file(sidecar.state_dir());
    // Unlike a reader, a writer removes the log and its index when it closes.
    match Connection::open(sidecar.disk(), &path, OpenFlags::SQLITE_OPEN_READ_WRITE) {
        Err(newer @ StoreError::NewerFormat { .. }) => Err(newer),
        _ => Ok(()),
    }
}

/// Clears the free pages and the log, whether or not a daemon has the database open.
pub(crate) fn scrub(sidecar: &Sidecar) -> Result<()> {
    let path = database_file(sidecar.state_dir());
    Connection::open(sidecar.disk(), &path, OpenFlags::SQLITE_OPEN_READ_WRITE)?.scrub()
}

impl Connection {
    /// A steady view of the database, until it is dropped.
    pub(super) fn to_read(disk: &dyn Disk, path: &Path) -> Result<Self> {
        let connection = Self::open(disk, path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.begin_view()
    }

    /// Begins a steady view on a connection that has none.
    pub(super) fn begin_view(self) -> Result<Self> {
        self.run_all("BEGIN").map(|()| self)
    }

    /// In WAL mode, with every sync on. What it deletes is overwritten.
    pub(super) fn to_write(disk: &dyn Disk, path: &Path) -> Result<Self> {
        let connection = Self::open(disk, path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection
            .inner
            .set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        for (pragma, value) in [
            ("journal_mode", "WAL"),
            ("synchronous", "FULL"),
            ("secure_delete", "ON"),
            // Or the log would keep the size of the largest transaction.
            ("journal_size_limit", "8388608"),
        ] {
            connection.named(connection.inner.pragma_update(None, pragma, value))?;
        }
        // Format 1 differs in that its events are whole, and its free pages have deleted secrets.
        if connection.row("PRAGMA user_version", [])? == Some((1,)) {
            connection.scrub()?;
            connection.run_all(&format!("PRAGMA user_version = {FORMAT}"))?;
        }
        // The log and its index appear with the first read.
        connection.data_version().map(|_| connection)
    }

    fn open(disk: &dyn Disk, path: &Path, flags: OpenFlags) -> Result<Self> {
        refuse_orphaned_log(disk, path)?;
        let opened =
            rusqlite::Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX);
        let (inner, path) = (
            opened.map_err(|error| failure(path, &error))?,
            path.to_owned(),
        );
        let connection = Self { inner, path };
        connection.named(connection.inner.busy_timeout(LOCK_WAIT))?;
        let (found,): (u32,) = connection
            .row("PRAGMA user_version", [])?
            .unwrap_or_default();
        match u64::from(found) {
            found if found > FORMAT => Err(StoreError::NewerFormat {
                path: connection.path,
                found,
            }),
            _ => Ok(connection),
        }
    }

    /// A number that changes whenever another connection has committed.
    pub(super) fn data_version(&self) -> Result<Option<(i64,)>> {
        self.row("PRAGMA data_version", [])
    }

    /// Does `work` in one write transaction. rusqlite's own would compile its two statements each
    /// time.
    pub(super) fn transact(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        // Left open by a panic, or by a rollback that failed.
        self.roll_back()?;
        self.run("BEGIN IMMEDIATE", [])?;
        let commit = || self.run("COMMIT", []).map_err(StoreError::unknown_outcome);
        work()
            .and_then(|()| commit())
            .inspect_err(|_| drop(self.roll_back()))
    }

    pub(super) fn roll_back(&self) -> Result<()> {
        if self.inner.is_autocommit() {
            return Ok(());
        }
        self.run("ROLLBACK", [])
    }

    /// Moves all that the write-ahead log has into the database.
    pub(super) fn empty_log(&self) -> Result<()> {
        match self.row::<(bool,)>("PRAGMA wal_checkpoint(TRUNCATE)", [])? {
            Some((true,)) => Err(StoreError::Busy(self.path.clone())),
            _ => Ok(()),
        }
    }

    /// The same if no reader is in the way, for whom every writer would have to wait.
    pub(super) fn try_to_empty_log(&self) -> Result<bool> {
        self.named(self.inner.busy_timeout(Duration::ZERO))?;
        let emptied = self.empty_log();
        self.named(self.inner.busy_timeout(LOCK_WAIT))?;
        match emptied {
            Err(StoreError::Busy(_)) => Ok(false),
            emptied => emptied.map(|()| true),
        }
    }

    /// Old rows live on in free pages and in the log. The copy that `VACUUM` makes has the
    /// secrets, so it stays in memory.
    pub(super) fn scrub(&self) -> Result<()> {
        self.run_all("PRAGMA temp_store = MEMORY; VACUUM")?;
        self.empty_log()
    }

    pub(super) fn has_table(&self, name: &str) -> Result<bool> {
        self.named(self.inner.table_exists(None, name))
    }

    pub(super) fn run(&self, statement: &str, values: impl Params) -> Result<()> {
        let prepared = self.inner.prepare_cached(statement);
        self.named(prepared.and_then(|mut statement| statement.execute(values)))
            .map(drop)
    }

    pub(super) fn run_all(&self, statements: &str) -> Result<()> {
        self.named(self.inner.execute_batch(statements))
    }

    /// The first row of a query.
    pub(super) fn row<R: FromRow>(&self, query: &str, values: impl Params) -> Result<Option<R>> {
        let mut first = None;
        self.each_row(query, values, |row| {
            first.get_or_insert(row);
            Ok(())
        })?;
        Ok(first)
    }

    pub(super) fn each_row<R: FromRow>(
        &self,
        query: &str,
        values: impl Params,
        mut take: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let mut query = self.named(self.inner.prepare_cached(query))?;
        let mut rows = self.named(query.query_map(values, |row| row.try_into()))?;
        rows.try_for_each(|row| take(self.named(row)?))
    }

    fn named<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| failure(&self.path, &error))
    }
}

/// A tuple of a row's first columns.
pub(super) trait FromRow: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error> {}

impl<T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>> FromRow for T {}

fn failure(path: &Path, error: &rusqlite::Error) -> StoreError {
    let (path, message) = (path.to_owned(), error.to_string());
    StoreError::Database { path, message }
}
