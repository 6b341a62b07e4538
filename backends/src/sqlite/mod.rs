//! The store that keeps a namespace in two tables of a database that the service shares.

mod identity;
mod mask;
mod read;
mod tables;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use mixprops_schema::Declaration;
use rusqlite::{Connection, OpenFlags, TransactionBehavior, params};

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
    /// `None` before the first load, and after a failure.
    open: Option<Open>,
    /// That of the database that was first loaded.
    identity: Option<Identity>,
}

struct Open {
    connection: Connection,
    log: LogFiles,
    /// Its files have lost their names. It stays open so as not to lose what they hold.
    is_adrift: bool,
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
            open: None,
            identity: None,
        }
    }

    fn resolved_path(&self) -> Result<PathBuf> {
        let path = self.tables.path();
        self.sidecar.disk.resolve(path).at("resolve", path)
    }

    fn connect(&self) -> Result<Connection> {
        let path = self.tables.path();
        let [log, _] = LogFiles::paths(self.resolved_path()?);
        if self.identity.is_none() && fs::metadata(&log).is_ok_and(|log| log.len() > 0) {
            // A new database would discard it, with the last writes of every namespace.
            let problem = "is missing, but its -wal file is there; put it back, or remove that too";
            return Err(StoreError::damaged(path, problem));
        }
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
        // SQLite takes in a commit that a killed process wrote but did not sync. It holds no lock
        // on the log, so we may open that.
        (self.sidecar.disk.sync(&log).if_present()).at("sync", &log)?;
        self.tables.connect_to_write()
    }

    /// SQLite would go on committing to files that have lost their names.
    fn check_identity(&mut self) -> Result<()> {
        let path = self.tables.path();
        let found = identity_of(path)?;
        let problem = if self.identity.is_some_and(|ours| found != Some(ours)) {
            "was removed or replaced under the daemon; put it back, or restart"
        } else if let Some(open) = &self.open
            && !open.log.is_in_place()?
        {
            "has lost its -wal or -shm file under the daemon; restart it"
        } else {
            self.identity = found;
            return Ok(());
        };
        // What is only in the log would be lost, or replayed onto whatever has the name next.
        if let Some(open) = &mut self.open {
            open.is_adrift = true;
            self.tables.empty_log(&open.connection)?;
        }
        Err(StoreError::damaged(path, problem))
    }

    fn marker(&self) -> PathBuf {
        self.sidecar.folder().join("in-database.mix")
    }

    /// A database that is lost must not pass for a first start.
    fn refuse_loss(&self) -> StoreError {
        let (name, sidecar) = (self.sidecar.namespace(), self.sidecar.folder().display());
        let problem = format!(
            "is missing, or no longer has {name}; put it back, or remove {sidecar} and restart to begin with no records"
        );
        StoreError::damaged(self.tables.path(), problem)
    }

    fn write(&self, open: &mut Open, transitions: &[Transition]) -> Result<()> {
        let tables = &self.tables;
        let transaction = open
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate);
        let transaction = transaction.sql(tables)?;
        let mut tip = open.tip;
        for Transition { event, record } in transitions {
            let body = encode(event)?;
            tip = open.key.link(tip, body.as_bytes());
            let row = params![event.nseq.cast_signed(), body, tip.as_bytes()];
            tables.run(&transaction, &tables.insert_event, row)?;
            if record.is_none() && !open.keeps_tombstones {
                tables.run(&transaction, &tables.delete_record, params![event.key])?;
                continue;
            }
            let body = record.as_deref().map(encode).transpose()?;
            let deleted_at = record.is_none().then(|| event.at.to_string());
            let row = params![event.key, event.version.cast_signed(), body, deleted_at];
            tables.run(&transaction, &tables.put_record, row)?;
        }
        transaction
            .commit()
            .sql(tables)
            .map_err(|error| error.unknown_outcome())?;
        open.tip = tip;
        Ok(())
    }
}

impl PropertyStore for SqliteStore {
    fn load(&mut self) -> Result<Loaded> {
        self.check_identity()?;
        self.open = None;
        let was_created = self.sidecar.read_small(&self.marker())?.is_some();
        if was_created && self.identity.is_none() {
            return Err(self.refuse_loss());
        }
        let mut connection = self.connect()?;
        self.check_identity()?;
        let (tables, declaration) = (&self.tables, &*self.declaration);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate);
        let transaction = transaction.sql(tables)?;
        if !tables.find(&transaction, &declaration.aliases)? {
            if was_created {
                return Err(self.refuse_loss());
            }
            tables.create(&transaction)?;
        }
        transaction.commit().sql(tables)?;
        self.sidecar
            .write_if_different(&self.marker(), MARKER.as_bytes())?;
        tables.follow_secrets(&mut connection, declaration)?;
        let transaction = connection.transaction().sql(tables)?;
        let chain = tables.chain(&transaction)?;
        let ledger = tables.ledger(&transaction, declaration)?;
        let recent = tables.last_events(&transaction, declaration.replay_window.events)?;
        transaction.commit().sql(tables)?;
        self.open = Some(Open {
            connection,
            log: LogFiles::of(self.resolved_path()?)?,
            is_adrift: false,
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
        self.open.as_ref().is_some_and(|open| !open.is_adrift)
    }

    fn sidecar(&self) -> Option<&Sidecar> {
        Some(&self.sidecar)
    }

    fn commit(&mut self, transitions: &[Transition]) -> Result<()> {
        self.check_identity()?;
        let mut open = self.open.take().ok_or(StoreError::Changed)?;
        self.write(&mut open, transitions)?;
        self.open = Some(open);
        Ok(())
    }

    fn tidy(&mut self, ledger: &Ledger, scope: Tidy) -> Result<()> {
        // A commit has just checked, and the next one will report it.
        if scope != Tidy::Urgent && self.open.is_some() && self.check_identity().is_err() {
            return Ok(());
        }
        let (Some(open), tables) = (&mut self.open, &self.tables) else {
            return Ok(());
        };
        // The last event always stays: the counters are read from it.
        let window = self.declaration.replay_window.events;
        let keep = self.retention.events.max(window).max(1) as u64;
        if ledger.nseq.saturating_sub(open.trimmed_to) <= keep + keep / 8 {
            return Ok(());
        }
        let transaction = open
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate);
        let transaction = transaction.sql(tables)?;
        tables.trim_events(&transaction, ledger.nseq - keep)?;
        let now = Timestamp::now();
        tables.forget_tombstones(&transaction, |key| ledger.version(key, now) == 0)?;
        transaction.commit().sql(tables)?;
        open.trimmed_to = ledger.nseq - keep;
        Ok(())
    }
}
