//! Whether each namespace's file and history agree, and what to do if not.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use mixprops_backends::{Ledger, RecordFile, Sidecar, Verdict};
use mixprops_reconcile::{Outcome, quoted};
use mixprops_schema::ExternalEditPolicy;
use serde::Serialize;

use super::inspection::{Inspection, Known, Trust};
use super::owner::as_owner_of;
use super::{StoredNamespace, counted, explain, sidecars, unregistered};
use crate::{Error, ErrorCode, Result};

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How a namespace's file stands to its history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// The file has the accepted records.
    Clean,
    /// It has a valid edit that the daemon is yet to take in.
    Edited,
    /// It waits for an operator to acknowledge a change, or to undo it.
    Held,
    /// It waits for its file, or its disk, to be fixed.
    Broken,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Clean => "clean",
            Self::Edited => "edited",
            Self::Held => "held",
            Self::Broken => "broken",
        })
    }
}

/// One namespace at one moment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The service's name; empty if its registration cannot be read.
    pub service: String,
    /// The namespace's name within it.
    pub namespace: String,
    /// Clean, edited, held or broken.
    pub state: State,
    /// Whether a daemon has the namespace open.
    pub daemon_running: bool,
    /// How many records the history has.
    pub records: usize,
    /// How many records the file adds, changes or removes.
    pub pending: usize,
    /// The number of the last event.
    pub nseq: u64,
    /// How many records have been changed by hand so far.
    pub audit_epoch: u64,
    /// The saves that a write of the daemon displaced. They stay until someone removes them.
    pub conflict_copies: Vec<PathBuf>,
    /// Unless it is clean: the cause, then the command that helps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// What deserves a look, whatever the state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The status of every namespace in a state folder, or of `only` one such as `maild.accounts`.
/// It waits up to `patience` for all of them to be clean.
pub fn status(
    state_dir: impl AsRef<Path>,
    only: Option<&str>,
    patience: Duration,
) -> Result<Vec<Status>> {
    let state_dir = state_dir.as_ref();
    let look = || match only {
        Some(name) => {
            let namespace = StoredNamespace::open(state_dir, name)?;
            Ok(vec![namespace.status_even_if_unreadable()?])
        }
        None => sidecars(state_dir)?.into_iter().map(status_of).collect(),
    };
    poll(patience, look, |looked| match looked {
        Ok(all) => all.iter().all(|status| status.state == State::Clean),
        // The daemon may be about to start for the first time, or be in a long commit.
        Err(error) => !matches!(error.code(), ErrorCode::NotFound | ErrorCode::Unavailable),
    })
}

fn status_of(sidecar: Sidecar) -> Result<Status> {
    let error = match StoredNamespace::registered(sidecar.clone()) {
        Ok(Some(namespace)) => return namespace.status_even_if_unreadable(),
        Ok(None) => unregistered(format_args!(
            "{} is missing",
            sidecar.declaration_file().display()
        )),
        Err(error) => error,
    };
    Status::new("", &sidecar).failed(error)
}

/// Looks until the result `is_final`, or time is up.
pub(super) fn poll<T>(
    patience: Duration,
    mut look: impl FnMut() -> T,
    is_final: impl Fn(&T) -> bool,
) -> T {
    let started = Instant::now();
    loop {
        let this_look = Instant::now();
        let looked = look();
        let left = patience.saturating_sub(started.elapsed());
        if is_final(&looked) || left.is_zero() {
            return looked;
        }
        // A look at a large file is costly, so leave the daemon the processor too.
        let pause = this_look.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        thread::sleep(pause.min(left));
    }
}

impl Status {
    fn new(service: &str, sidecar: &Sidecar) -> Self {
        Self {
            service: service.to_owned(),
            namespace: sidecar.namespace().to_owned(),
            state: State::Clean,
            daemon_running: false,
            records: 0,
            pending: 0,
            nseq: 0,
            audit_epoch: 0,
            conflict_copies: Vec::new(),
            message: None,
            warnings: Vec::new(),
        }
    }

    fn count(&mut self, ledger: &Ledger) {
        (self.records, self.nseq) = (ledger.len(), ledger.nseq);
        self.audit_epoch = ledger.audit_epoch;
    }

    /// Storage that fails is a state of its namespace, and must not hide the others.
    fn failed(mut self, error: Error) -> Result<Self> {
        if error.code() != ErrorCode::StorageError {
            return Err(error);
        }
        (self.state, self.message) = (State::Broken, Some(error.to_string()));
        Ok(self)
    }
}

impl StoredNamespace {
    fn status_even_if_unreadable(&self) -> Result<Status> {
        self.status().or_else(|error| {
            let mut status = Status::new(&self.service, &self.sidecar);
            status.daemon_running = self.locked(|| Ok(self.sidecar.is_owned().ok()))? == Some(true);
            status.failed(error)
        })
    }

    pub(super) fn status(&self) -> Result<Status> {
        let mut status = Status::new(&self.service, &self.sidecar);
        let Some(file) = self.file() else {
            return self.database_status(status);
        };
        let (known, sighting) = self.observe(&file, 0)?;
        let conflicts = || self.sidecar.conflict_copies().map_err(explain);
        status.conflict_copies = as_owner_of(self.sidecar.folder(), conflicts)?;
        let inspection = self.inspect(&known, sighting);
        status.count(&known.ledger);
        status.daemon_running = known.is_served;
        status.warnings.extend(self.exposure(&file));
        status.warnings.extend(file.lookalikes());
        status.pending = inspection.divergence.changes.len();
        (status.state, status.message) = self.state_of(&file, &known, &inspection);
        Ok(status)
    }

    fn database_status(&self, mut status: Status) -> Result<Status> {
        let ask_daemon = || {
            Ok((
                self.sidecar.is_owned().map_err(explain)?,
                self.sidecar.verdict(),
            ))
        };
        let verdict;
        (status.daemon_running, verdict) = self.locked(ask_daemon)?;
        let database = self.survey_database(0);
        (database.iter()).for_each(|database| status.count(&database.ledger));
        let cause = match (verdict, database) {
            (Some(Verdict::Failed(cause)), _) if status.daemon_running => cause,
            (_, database) => match database?.trust {
                Trust::Lost(cause) => format!("{cause}\nPut the database back from a backup"),
                _ => return Ok(status),
            },
        };
        status.failed(Error::new(ErrorCode::StorageError, cause))
    }

    pub(super) fn state_of(
        &self,
        file: &RecordFile,
        known: &Known,
        inspection: &Inspection,
    ) -> (State, Option<String>) {
        let records = counted(inspection.divergence.changes.len(), "record");
        let when = match known.is_served {
            true => "The daemon is running, and has not taken that in yet",
            false => "The daemon takes that in when it starts",
        };
        let (state, message) = match (&inspection.trouble, &known.verdict, inspection.outcome) {
            (Some(trouble), ..) if trouble.is_held() => (State::Held, self.describe(file, trouble)),
            (Some(trouble), ..) => (State::Broken, self.describe(file, trouble)),
            (_, Some(Verdict::Failed(cause)), _) if known.is_served => (
                State::Broken,
                format!("{cause}\nThe daemon recovers by itself once that is mended"),
            ),
            (_, _, Outcome::Serve) => return (State::Clean, None),
            (_, _, Outcome::BeginNewHistory) => (
                State::Edited,
                format!("A new history of {records} is acknowledged. {when}"),
            ),
            _ => {
                let path = file.path().display();
                let kind = match self.declaration.external_edit_policy {
                    ExternalEditPolicy::ReconcileAndContinue => "a valid",
                    _ => "an acknowledged",
                };
                let edit = format!("{path} has {kind} edit of {records}. {when}");
                (State::Edited, edit)
            }
        };
        (state, Some(message))
    }

    /// A tool that replaces the file, as git does, gives it the mode of any new file.
    fn exposure(&self, file: &RecordFile) -> Option<String> {
        let mode = file
            .path()
            .metadata()
            .ok()
            .filter(|it| it.is_file())?
            .mode();
        (self.declaration.schema.has_secret() && mode & 0o004 != 0).then(|| {
            let path = quoted(file.path());
            format!("its file may hold secrets, but is readable by all; run `chmod o-r {path}`")
        })
    }
}
