//! The store that keeps a namespace in two tables of a database that the service shares.

mod identity;
mod mask;
mod read;
mod tables;

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use mixprops_schema::Declaration;
use rusqlite::{Connection, OpenFlags, params};

use crate::atomic::sync_folder_of;
use crate::digest::{AuditKey, Digest};
use crate::error::{IoContext, Result, StoreError};
use crate::event::Transition;
use crate::journal::encode;
use crate::ledger::Ledger;
use crate::sidecar::Sidecar;
use crate::store::{Loaded, PropertyStore, Retention, Tidy};
use crate::time::Timestamp;

use identity::{Identity, LogFiles, identity_of};
pub use read::{DatabaseSurvey, survey_database};
use tables::{Sql, Tables};

const MARKER: &str = "# The records of this namespace are in properties.sqlite.\n";

/// A namespace in SQLite: one transaction for each commit, in WAL mode with every sync on.
pub struct SqliteStore {
    sidecar: Sidecar,
    declaration: Arc<Declaration>,
    retention: Retention,
    tables: Tables,
    /// It outlives a failure: closing it could discard a log that has lost its name.
    link: Option<Link>,
    /// `None` before the first load, and after a failure.
    position: Option<Position>,
    /// That of the database that was first loaded.
    identity: Option<Identity>,
    /// The last event that was loaded or acknowledged.
    reached: u64,
}

struct Link {
    connection: Connection,
    log: LogFiles,
}

/// Where the next commit goes on.
struct Position {
    key: AuditKey,
    /// The MAC of the last event.
    tip: Digest,
    /// The events up to here are gone.
    trimmed_to: u64,
    keeps_tombstones: bool,
}

/// Refuses a database that a later release wrote. Any other fault is left for `load` to find.
pub(crate) fn check_format(sidecar: &Sidecar) -> Result<()> {
    let tables = Tables::new(sidecar.database_file(), sidecar.namespace());
    // Unlike a reader, a writer removes the log and its index when it closes.
    match tables.connect(OpenFlags::SQLITE_OPEN_READ_WRITE) {
        Err(newer @ StoreError::NewerFormat { .. }) => Err(newer),
        _ => Ok(()),
    }
}

impl SqliteStore {
    /// A store that is yet to be loaded.
    pub fn new(sidecar: Sidecar, declaration: Arc<Declaration>, retention: Retention) -> Self {
        Self {
            tables: Tables::new(sidecar.database_file(), sidecar.namespace()),
            sidecar,
            declaration,
            retention,
            link: None,
            position: None,
            identity: None,
            reached: 0,
        }
    }

    fn connect(&self) -> Result<Link> {
        let path = self.tables.path();
        self.tables.refuse_orphaned_log()?;
        // SQLite would make it readable by all. Its other files copy this one's mode.
        match File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
        {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => drop(created.in_folder("create", path)?),
        }
        sync_folder_of(&*self.sidecar.disk, path)?;
        let resolved = self.sidecar.disk.resolve(path).at("resolve", path)?;
        let [log, _] = LogFiles::paths(resolved.clone());
        // SQLite takes in a commit that a killed process wrote but did not sync. It holds no lock
        // on the log, so we may open that.
        (self.sidecar.disk.sync(&log).if_present()).at("sync", &log)?;
        let connection = self.tables.connect_to_write()?;
        let log = LogFiles::of(resolved)?;
        Ok(Link { connection, log })
    }

    /// SQLite would go on committing to files that have lost their names.
    fn check_identity(&mut self) -> Result<()> {
        let path = self.tables.path();
        let found = identity_of(path)?;
        let problem = if self.identity.is_some_and(|ours| found != Some(ours)) {
            "was removed or replaced under the daemon; put it back, or restart"
        } else if let Some(link) = &self.link
            && !link.log.is_in_place()?
        {
            "has lost its -wal or -shm file under the daemon; restart it"
        } else {
            self.identity = found;
            return Ok(());
        };
        self.position = None;
        // What is only in the log would be lost, or replayed onto whatever has the name next.
        if let Some(link) = &self.link {
            self.tables.empty_log(&link.connection)?;
        }
        Err(StoreError::damaged(path, problem))
    }
}

fn marker(sidecar: &Sidecar) -> PathBuf {
    sidecar.folder().join("in-database.mix")
}

/// A database that is lost must not pass for a first start.
fn loss(sidecar: &Sidecar) -> StoreError {
    let (name, folder) = (sidecar.namespace(), sidecar.folder().display());
    let problem = format!(
        "is missing, or no longer has {name}; put it back, or remove {folder} and restart to begin with no records"
    );
    StoreError::damaged(&sidecar.database_file(), problem)
}

impl Position {
    fn write(&mut self, db: &Connection, tables: &Tables, steps: &[Transition]) -> Result<()> {
        for Transition { event, record } in steps {
            let body = encode(event)?;
            self.tip = self.key.link(self.tip, body.as_bytes());
            let row = params![event.nseq.cast_signed(), body, self.tip.as_bytes()];
            tables.run(db, &tables.insert_event, row)?;
            if record.is_none() && !self.keeps_tombstones {
                tables.run(db, &tables.delete_record, params![event.key])?;
                continue;
            }
            let body = record.as_deref().map(encode).transpose()?;
            let deleted_at = record.is_none().then(|| event.at.to_string());
            let row = params![event.key, event.version.cast_signed(), body, deleted_at];
            tables.run(db, &tables.put_record, row)?;
        }
        Ok(())
    }
}

impl PropertyStore for SqliteStore {
    fn load(&mut self) -> Result<Loaded> {
        self.position = None;
        self.check_identity()?;
        let was_created = self.sidecar.read_small(&marker(&self.sidecar))?.is_some();
        if was_created && self.identity.is_none() {
            return Err(loss(&self.sidecar));
        }
        if self.link.is_none() {
            self.link = Some(self.connect()?);
            self.check_identity()?;
        }
        let connection = &mut self.link.as_mut().ok_or(StoreError::Changed)?.connection;
        let (tables, declaration) = (&self.tables, &*self.declaration);
        tables.transact(connection, |db| {
            match tables.find(db, &declaration.aliases)? {
                true => Ok(()),
                false if was_created => Err(loss(&self.sidecar)),
                false => tables.create(db),
            }
        })?;
        (self.sidecar).write_if_different(&marker(&self.sidecar), MARKER.as_bytes())?;
        tables.follow_secrets(connection, declaration)?;
        let transaction = connection.transaction().sql(tables)?;
        let chain = tables.chain(&transaction)?;
        let ledger = tables.ledger(&transaction, declaration)?;
        let recent = tables.last_events(&transaction, declaration.replay_window.events)?;
        transaction.commit().sql(tables)?;
        if ledger.nseq < self.reached {
            let problem = "was rewound under the daemon; restart it to go on from there";
            return Err(StoreError::damaged(tables.path(), problem));
        }
        self.reached = ledger.nseq;
        self.position = Some(Position {
            key: chain.key.clone(),
            tip: chain.tip,
            trimmed_to: chain.trimmed_to,
            keeps_tombstones: ledger.keeps_tombstones(),
        });
        let audit_key = chain.key;
        Ok(Loaded {
            ledger,
            recent,
            audit_key,
        })
    }

    fn is_loaded(&self) -> bool {
        self.position.is_some()
    }

    fn sidecar(&self) -> Option<&Sidecar> {
        Some(&self.sidecar)
    }

    fn commit(&mut self, transitions: &[Transition]) -> Result<()> {
        self.check_identity()?;
        let (Some(link), Some(mut position)) = (&self.link, self.position.take()) else {
            return Err(StoreError::Changed);
        };
        let tables = &self.tables;
        tables.transact(&link.connection, |db| {
            position.write(db, tables, transitions)
        })?;
        self.position = Some(position);
        self.reached = (transitions.last()).map_or(self.reached, |last| last.event.nseq);
        Ok(())
    }

    fn tidy(&mut self, ledger: &Ledger, scope: Tidy) -> Result<()> {
        // A commit has just checked, and the next load will report it.
        if scope != Tidy::Urgent && self.link.is_some() && self.check_identity().is_err() {
            return Ok(());
        }
        let (Some(link), Some(position)) = (&self.link, &mut self.position) else {
            return Ok(());
        };
        // The last event always stays: the counters are read from it.
        let window = self.declaration.replay_window.events;
        let keep = self.retention.events.max(window).max(1) as u64;
        if ledger.nseq.saturating_sub(position.trimmed_to) <= keep + keep / 8 {
            return Ok(());
        }
        let (tables, now) = (&self.tables, Timestamp::now());
        tables.transact(&link.connection, |db| {
            tables.trim_events(db, ledger.nseq - keep)?;
            tables.forget_tombstones(db, |key| ledger.version(key, now) == 0)
        })?;
        position.trimmed_to = ledger.nseq - keep;
        Ok(())
    }
}
