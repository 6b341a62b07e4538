//! A namespace in SQLite: one transaction for each commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mixdata::Map;
use mixprops_schema::Declaration;
use mixprops_text::RecordText;
use serde::{Deserialize, Serialize};

use super::connection::{Connection, database_file, log_files};
use super::database::{Database, Generation};
use super::tables::{Chain, Tables};
use crate::error::{Result, StoreError};
use crate::model::{HighWater, Ledger, NewHistory, Origin, Retention, Transition};
use crate::sidecar::{Acknowledgement, Keep, Note, Owner, RestoreRequest, Sidecar, Vault};
use crate::store::{Depth, History, Scope, Standing, Store, WatchedPaths};
use crate::timing::SHORT_LOCK_WAIT;

pub(crate) struct SqliteStore {
    database: Arc<Database>,
    owner: Owner,
    declaration: Arc<Declaration>,
    retention: Retention,
    tables: Tables,
    /// `None` before the first load, and after a failure.
    loaded: Option<Loaded>,
    /// The last event that was loaded or acknowledged.
    reached: u64,
    /// The last event when the history was last trimmed.
    trimmed_at: u64,
    vault: Vault,
    /// Whether the log may have a secret that nothing is to keep.
    log_has_secret: bool,
}

struct Loaded {
    chain: Chain,
    keeps_tombstones: bool,
    /// The database's when the chain was last checked; `None` once it is known to have moved on.
    verified: Option<Generation>,
}

/// While it is there, a database that is lost does not pass for a first start.
#[derive(Serialize, Deserialize)]
pub(super) struct InDatabase {}

impl Note for InDatabase {
    const FILE: &str = "in-database.mix";
    const HEADING: &str = "# The records of this namespace are in properties.sqlite.\n";
}

/// Reads a namespace and its last `events` events, and checks its pages and its chain.
pub(crate) fn inspect(
    sidecar: &Sidecar,
    declaration: &Declaration,
    events: usize,
) -> Result<History> {
    let tables = Tables::new(sidecar.namespace());
    Ok(read(sidecar, &tables, declaration, events, None)?.0)
}

fn read(
    sidecar: &Sidecar,
    tables: &Tables,
    declaration: &Declaration,
    events: usize,
    view: Option<Connection>,
) -> Result<(History, Chain, Connection)> {
    let (db, chain, damage) = verify(sidecar, tables, view)?;
    let mut ledger = tables.ledger(&db, declaration)?;
    let last_events = |count| {
        if damage.is_none() {
            tables.last_events(&db, count)
        } else {
            Ok(Vec::new())
        }
    };
    let last = last_events(1)?
        .pop()
        .map(|last| (last.nseq, last.audit_epoch));
    (ledger.nseq, ledger.audit_epoch) = last.unwrap_or((chain.trimmed_to, 0));
    let history = History {
        events: last_events(events)?,
        retained: tables.count_events(&db)?,
        standing: damage.map_or(Standing::Sound { file: None }, Standing::Damaged),
        audit_key: chain.key.clone(),
        lineage: None,
        ledger,
    };
    Ok((history, chain, db))
}

/// A view of the database, the namespace's chain in it, and where that breaks. The connection is
/// its own, so that reading a large namespace holds up no other's writes.
fn verify(
    sidecar: &Sidecar,
    tables: &Tables,
    view: Option<Connection>,
) -> Result<(Connection, Chain, Option<String>)> {
    let path = database_file(sidecar.state_dir());
    sidecar
        .disk()
        .info_if_present(&path)?
        .ok_or_else(|| loss(sidecar))?;
    let db = view.map_or_else(|| Connection::to_read(sidecar.disk(), &path), Ok)?;
    if !tables.exist(&db)? {
        return Err(loss(sidecar));
    }
    tables.verify_pages(&db)?;
    let chain = tables.chain(&db)?;
    let damage = tables.damage(&db, &chain)?;
    Ok((db, chain, damage))
}

fn loss(sidecar: &Sidecar) -> StoreError {
    let (name, folder) = (sidecar.namespace(), sidecar.folder().display());
    let problem = format!(
        "is missing, or no longer has {name}; put it back, or remove {folder} and restart to begin with no records"
    );
    StoreError::damaged(&database_file(sidecar.state_dir()), problem)
}

impl SqliteStore {
    pub(crate) fn new(
        database: Arc<Database>,
        owner: Owner,
        declaration: Arc<Declaration>,
        retention: Retention,
    ) -> Self {
        let tables = Tables::new(&declaration.name);
        Self {
            vault: Vault::new(owner.sidecar(), &declaration),
            trimmed_at: 0,
            log_has_secret: false,
            database,
            owner,
            declaration,
            retention,
            tables,
            loaded: None,
            reached: 0,
        }
    }

    /// Drops old events and tombstones, once enough have gathered to be worth a transaction.
    fn trim(&mut self, ledger: &Ledger) -> Result<()> {
        // The last event always stays: the counters are read from it.
        let (retention, window) = (self.retention, self.declaration.replay_window.events.max(1));
        let keep = retention.events.max(window) as u64;
        let is_due = |it: &Loaded| {
            let full_at = it
                .chain
                .trimmed_to
                .saturating_add(keep)
                .max(self.trimmed_at);
            ledger.nseq > full_at.saturating_add(keep / 8)
        };
        if self.loaded.as_ref().is_some_and(is_due) {
            let now = self.owner.sidecar().host().clock.timestamp();
            self.transact(|tables, db, loaded| {
                tables.trim_events(db, &mut loaded.chain, retention, window)?;
                tables.forget_tombstones(db, |key| !ledger.is_buried(key, now))
            })?;
            self.trimmed_at = ledger.nseq;
        }
        Ok(())
    }

    /// Runs `work` in a transaction, unless someone else has changed the database since its check.
    fn transact(
        &mut self,
        work: impl FnOnce(&Tables, &Connection, &mut Loaded) -> Result<()>,
    ) -> Result<()> {
        let mut loaded = self.loaded.take().ok_or(StoreError::Stale)?;
        let done = self.database.transact(|db, generation| {
            loaded.verified.take_if(|verified| *verified != generation);
            loaded.verified.ok_or(StoreError::Stale)?;
            work(&self.tables, db, &mut loaded)
        });
        if matches!(done, Ok(()) | Err(StoreError::Stale)) {
            self.loaded = Some(loaded);
        }
        done
    }
}

impl Store for SqliteStore {
    fn load(&mut self) -> Result<History> {
        self.loaded = None;
        let lock = self.owner.register()?;
        let (sidecar, tables, declaration) =
            (self.owner.sidecar(), &self.tables, &*self.declaration);
        sidecar.sweep(&lock)?;
        drop(lock);
        let was_created = sidecar.has_note::<InDatabase>()?;
        if was_created && self.database.is_missing()? {
            return Err(loss(sidecar));
        }
        let generation = self.database.with(|db, generation| {
            db.transact(|| match tables.find(db, &declaration.aliases)? {
                true => Ok(()),
                false if was_created || self.reached > 0 => Err(loss(sidecar)),
                false => tables.create(db),
            })?;
            tables.follow_secrets(db, declaration).map(|()| generation)
        })?;
        if !was_created {
            sidecar.write_note(&InDatabase {})?;
        }
        let (history, chain, view) = read(
            sidecar,
            tables,
            declaration,
            declaration.replay_window.events,
            self.database.spare_view(),
        )?;
        self.database.end_view(view);
        if let Standing::Sound { .. } = history.standing {
            if history.ledger.nseq < self.reached {
                let problem = "was rewound under the daemon; restart it to go on from there";
                return Err(StoreError::damaged(&self.database.path, problem));
            }
            self.reached = history.ledger.nseq;
            let keeps_tombstones = history.ledger.keeps_tombstones();
            self.loaded = Some(Loaded {
                chain,
                keeps_tombstones,
                verified: Some(generation),
            });
        }
        Ok(history)
    }

    fn is_loaded(&mut self, depth: Depth) -> Result<bool> {
        let Some(mut loaded) = self.loaded.take() else {
            return Ok(false);
        };
        // A commit looks for itself.
        if depth > Depth::Quick || loaded.verified.is_none() {
            let generation = Some(self.database.with(|_, generation| Ok(generation))?);
            if !self.owner.is_registered()? {
                return Ok(false);
            }
            if depth == Depth::Chain || loaded.verified != generation {
                let (_, chain, damage) = verify(self.owner.sidecar(), &self.tables, None)?;
                if damage.is_some() || chain.tip != loaded.chain.tip {
                    return Ok(false);
                }
                loaded.verified = generation;
            }
        }
        self.loaded = Some(loaded);
        Ok(true)
    }

    fn commit(&mut self, transitions: &[Transition]) -> Result<()> {
        let key = &self.loaded.as_ref().ok_or(StoreError::Stale)?.chain.key;
        let former_secrets = self.vault.lines(Keep::Former, key, transitions)?;
        if !former_secrets.is_empty() {
            self.vault
                .add(&self.owner.lock_commits()?, &former_secrets)?;
        }
        let has_secret = |it: &Transition| it.has_former_secret(&self.declaration.schema);
        self.log_has_secret |= former_secrets.is_empty() && transitions.iter().any(has_secret);
        let declaration = self.declaration.clone();
        self.transact(
            |tables,
             db,
             Loaded {
                 chain,
                 keeps_tombstones,
                 ..
             }| {
                chain.tip = tables.append(
                    db,
                    &declaration.schema,
                    &chain.key,
                    chain.tip,
                    transitions,
                    *keeps_tombstones,
                )?;
                Ok(())
            },
        )?;
        self.reached = transitions
            .last()
            .map_or(self.reached, |last| last.event.nseq);
        Ok(())
    }

    fn begin_new_history(
        &mut self,
        _: Option<&RecordText>,
        records: Vec<(String, Map)>,
        origin: &Origin,
    ) -> Result<()> {
        let (lock, sidecar, tables) = (
            &self.owner.lock_commits()?,
            self.owner.sidecar(),
            &self.tables,
        );
        let (db, chain, _) = verify(sidecar, tables, None)?;
        let (last, events) = tables.dump_events(&db)?;
        let mut reached = HighWater::of(&tables.ledger(&db, &self.declaration)?);
        reached.nseq = last.max(self.reached).max(chain.trimmed_to);
        reached.salvage(events.as_bytes());
        let time = sidecar.time_prefix();
        sidecar.set_aside(lock, &format!("{time}events.txt"), events.as_bytes())?;
        sidecar.set_aside(lock, &format!("{time}audit.key"), chain.key.as_bytes())?;
        let now = sidecar.host().clock.timestamp();
        let new = NewHistory::after(reached, &self.declaration, records, origin, now)?;
        drop(db);
        self.database
            .transact(|db, _| tables.start_over(db, &self.declaration.schema, &new))
    }

    fn maintain(&mut self, ledger: &Ledger, scope: Scope, now: Instant) -> Result<Option<Instant>> {
        self.trim(ledger)?;
        let Some(loaded) = &self.loaded else {
            return Ok(None);
        };
        if scope != Scope::Urgent && self.vault.due_in() == Some(Duration::ZERO) {
            let Some(lock) = self.owner.lock_commits_within(Duration::ZERO)? else {
                return Ok(Some(now + SHORT_LOCK_WAIT));
            };
            self.vault.prune(&lock, &loaded.chain.key, ledger)?;
            self.log_has_secret |= self.declaration.schema.has_secret();
        }
        if scope != Scope::Urgent && self.log_has_secret {
            self.log_has_secret = !self.database.with(|db, _| db.try_to_empty_log())?;
        }
        let vault_due = self.vault.due_in().and_then(|it| now.checked_add(it));
        Ok(self.log_has_secret.then_some(now).or(vault_due))
    }

    fn watched_paths(&self) -> Option<WatchedPaths> {
        let (sidecar, database) = (self.owner.sidecar(), &self.database.path);
        let log = log_files(sidecar.disk(), database).into_iter().flatten();
        Some(WatchedPaths {
            file: None,
            companions: vec![
                sidecar.note_file::<Acknowledgement>(),
                sidecar.note_file::<RestoreRequest>(),
                sidecar.declaration_file(),
            ],
            fence: sidecar.owner_lock_file(),
            polled: log.chain([database.clone()]).collect(),
        })
    }

    fn owner(&mut self) -> Option<&mut Owner> {
        Some(&mut self.owner)
    }
}
