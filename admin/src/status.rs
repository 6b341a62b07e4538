//! Whether each namespace's records and history agree, and what to do if not.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use mixprops_backends::timing::ORPHAN_WARNING;
use mixprops_backends::{
    BrokerState, Daemon, Descent, Host, Inventory, RecordFile, Refusal, SaveOutcome, Sidecar,
    StoreError, Vault,
};
use mixprops_reconcile::{
    Judgement, Outcome, Problem, lookalike_warnings, orphan_warning, quoted, unserved_warnings,
};
use mixprops_schema::ExternalEditPolicy;
use mixprops_text::Diagnostic;
use serde::Serialize;

use crate::applied::Applied;
use crate::error::{AdminError, ErrorKind, Result};
use crate::namespace::{StoredNamespace, sidecars, unregistered};
use crate::owner::as_owner_of;
use crate::poll::poll;
use crate::view::View;
use mixprops_reconcile::counted;

/// How a namespace's records stand to its history and its daemon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// The store has the accepted records, and a daemon that runs serves them.
    #[default]
    Clean,
    /// It is in order, but the daemon is yet to take it in.
    Edited,
    /// It waits for an operator to acknowledge a change, or to undo it.
    Held,
    /// It waits for its file, or its disk, to be fixed.
    Broken,
}

impl fmt::Display for Health {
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
#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    /// The service's name; empty if its registration cannot be read.
    pub service: String,
    /// The namespace's name within it.
    pub namespace: String,
    /// Clean, edited, held or broken.
    pub state: Health,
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
    /// How far its `on_change` hook has come, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<Applied>,
    /// Why the running daemon's last write failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_error: Option<String>,
    /// How the running daemon stands with its broker, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broker: Option<BrokerState>,
    /// Whether a daemon runs that has not been able to tell those things.
    #[serde(skip)]
    pub(crate) lacks_report: bool,
    /// What became of the last hand edit, if it met writes that its author had not seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_save: Option<LastSave>,
    /// The places at which the daemon uses a value of its own, whatever the file has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<String>,
    /// The saves that are not in effect, or not all of them. They stay until someone removes them.
    pub conflict_copies: Vec<PathBuf>,
    /// Unless it is clean: the cause, then the command that helps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// What deserves a look, whatever the state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The file's mistakes, if they are why it is broken.
    #[serde(skip)]
    pub(crate) mistakes: Vec<Diagnostic>,
}

/// A save that was merged with writes that its author had not seen, or that undid them.
#[derive(Clone, Debug, Serialize)]
pub struct LastSave {
    outcome: SaveOutcome,
    kept_writes: usize,
    undone_writes: usize,
    clashes: Vec<String>,
    /// The save as it was before the merge, or else the file that it replaced.
    copy: Option<PathBuf>,
    /// What happened, then the command that has it the other way.
    #[serde(skip)]
    pub explanation: [String; 2],
}

impl LastSave {
    fn of(view: &View<'_>) -> Option<Self> {
        let (file, report) = (
            view.namespace.file.as_ref()?,
            view.history.lineage.as_ref()?.last_save.clone()?,
        );
        Some(Self {
            explanation: view.namespace.subject().explain(file, &report),
            outcome: report.outcome,
            kept_writes: report.kept_writes,
            undone_writes: report.undone_writes,
            clashes: report.clashes,
            copy: report
                .copy
                .map(|name| file.sidecar().copies_folder().join(name)),
        })
    }
}

/// The status of every namespace in a state folder, or of `only` one such as `maild.accounts`.
/// It waits up to `patience` for all of them to be [settled](Status::is_settled).
pub fn status(
    host: &Host,
    state_dir: &Path,
    only: Option<&str>,
    patience: Duration,
) -> Result<Vec<Status>> {
    let mut survey = Survey::new(host, state_dir, only);
    poll(
        &*host.clock,
        patience,
        || survey.look(),
        |looked| match looked {
            Ok(all) => all.iter().all(Status::is_settled),
            Err(error) => !may_pass(error),
        },
    )
}

/// Whether the daemon may be about to start for the first time, or be in a long commit.
pub(crate) fn may_pass(error: &AdminError) -> bool {
    matches!(error.kind, ErrorKind::NotFound | ErrorKind::Unavailable)
}

/// The state folder is listed once in a look, for all its namespaces.
type Listing = OnceLock<std::result::Result<Inventory, StoreError>>;

/// Repeated looks at a state folder.
pub(crate) struct Survey<'a> {
    host: &'a Host,
    state_dir: &'a Path,
    only: Option<&'a str>,
    /// The `nseq` at which each namespace was first clean. Under a stream of writes `on_change` is
    /// always a little behind, so this is what it must catch up with.
    due: HashMap<String, u64>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(host: &'a Host, state_dir: &'a Path, only: Option<&'a str>) -> Self {
        Self {
            host,
            state_dir,
            only,
            due: HashMap::new(),
        }
    }

    pub(crate) fn look(&mut self) -> Result<Vec<Status>> {
        let (host, state_dir) = (self.host, self.state_dir);
        let mut all = match self.only {
            Some(name) => vec![Status::of(&StoredNamespace::open(host, state_dir, name)?)?],
            None => {
                let sidecars = sidecars(host, state_dir)?;
                let listing = &Listing::new();
                sidecars
                    .iter()
                    .map(|sidecar| Status::of_sidecar(sidecar, listing))
                    .collect::<Result<_>>()?
            }
        };
        for status in all.iter_mut().filter(|it| it.state == Health::Clean) {
            if let Some(applied) = &mut status.applied {
                applied.due = *self
                    .due
                    .entry(status.namespace.clone())
                    .or_insert(status.nseq);
            }
        }
        Ok(all)
    }
}

impl Status {
    /// Whether it is clean, and its `on_change` is up to date.
    pub fn is_settled(&self) -> bool {
        let is_applied = |applied: &Applied| applied.is_up_to_date() && !self.lacks_report;
        self.state == Health::Clean && self.applied.as_ref().is_none_or(is_applied)
    }

    pub(crate) fn of(namespace: &StoredNamespace) -> Result<Self> {
        Self::among(namespace, &Listing::new())
    }

    fn among(namespace: &StoredNamespace, listing: &Listing) -> Result<Self> {
        let status = View::read(namespace, 0).and_then(|view| Self::of_view(&view, listing));
        status.or_else(|error| Self::failed(&namespace.service, &namespace.sidecar, error))
    }

    fn of_sidecar(sidecar: &Sidecar, listing: &Listing) -> Result<Self> {
        let missing = || {
            unregistered(format_args!(
                "{} is missing",
                sidecar.declaration_file().display()
            ))
        };
        match StoredNamespace::registered(sidecar.clone())
            .and_then(|found| found.ok_or_else(missing))
        {
            Ok(namespace) => Self::among(&namespace, listing),
            Err(error) => Self::failed("", sidecar, error),
        }
    }

    fn of_view(view: &View<'_>, listing: &Listing) -> Result<Self> {
        let (namespace, ledger, judgement) = (view.namespace, &view.history.ledger, view.judge());
        let (state, message) = health_of(view, &judgement);
        let (conflict_copies, warnings) = namespace.as_owner(|| {
            let mut found = namespace
                .file
                .as_ref()
                .map_or_else(Vec::new, |file| warnings(view, file, listing));
            let schema = &namespace.declaration.schema;
            found.extend(unserved_warnings(
                schema,
                Some(ledger),
                &judgement.divergence,
            ));
            found.extend(namespace.sidecar.remarks()?);
            if let Err(error) = Vault::check(&namespace.sidecar) {
                found.push(format!("{error}, so a restore cannot find former secrets"));
            }
            Ok((namespace.sidecar.conflict_copies()?, found))
        })?;
        // After the view: a daemon that serves has replaced the report of the one before it.
        let (report, is_outdated) = namespace.as_owner(|| {
            let sidecar = &namespace.sidecar;
            Ok((sidecar.report()?, sidecar.is_report_outdated()?))
        })?;
        let daemon_running = view.daemon != Daemon::Down;
        let lacks_report = daemon_running && (report.is_none() || is_outdated);
        let report = report.unwrap_or_default();
        Ok(Self {
            applied: report.on_change.map(|it| Applied::new(it, ledger.nseq)),
            write_error: report.write_error.filter(|_| daemon_running),
            broker: report.broker.filter(|_| daemon_running),
            lacks_report,
            mistakes: match &judgement.outcome {
                Outcome::Refuse(problem) => problem.findings().to_vec(),
                _ => Vec::new(),
            },
            service: namespace.service.clone(),
            namespace: namespace.declaration.name.clone(),
            state,
            daemon_running,
            records: ledger.len(),
            pending: judgement.divergence.changes.len(),
            nseq: ledger.nseq,
            audit_epoch: ledger.audit_epoch,
            last_save: LastSave::of(view),
            overridden: namespace
                .declaration
                .schema
                .overrides
                .paths()
                .map(ToString::to_string)
                .collect(),
            conflict_copies,
            message,
            warnings,
        })
    }

    /// Storage that fails is a state of its namespace, and must not hide the others.
    fn failed(service: &str, sidecar: &Sidecar, error: AdminError) -> Result<Self> {
        if error.kind != ErrorKind::Storage {
            return Err(error);
        }
        let (daemon, refusal) = as_owner_of(sidecar.folder(), || {
            Ok((sidecar.daemon().ok(), sidecar.refusal().ok()))
        })?;
        let daemon_running = daemon.is_some_and(|daemon| daemon != Daemon::Down);
        let message = match refusal.flatten() {
            Some(Refusal::Failed(cause)) if daemon_running => cause,
            _ => error.message,
        };
        Ok(Self {
            service: service.to_owned(),
            namespace: sidecar.namespace().to_owned(),
            state: Health::Broken,
            daemon_running,
            message: Some(message),
            ..Self::default()
        })
    }
}

/// The judgement of the files, and on top of it what only a running daemon knows.
pub(crate) fn health_of(view: &View<'_>, judgement: &Judgement) -> (Health, Option<String>) {
    let namespace = view.namespace;
    let records = counted(judgement.divergence.changes.len(), "record");
    let when = match view.daemon {
        Daemon::Down => "The daemon takes that in when it starts",
        _ => "The daemon is running, and has not taken that in yet",
    };
    let path = namespace.place();
    let (path, is_merged) = (
        path.display(),
        judgement
            .save
            .as_ref()
            .is_some_and(|it| it.merged.is_some()),
    );
    let (health, message) = match (&judgement.outcome, &view.refusal, view.daemon) {
        _ if view.is_open && !view.is_accepted() => (
            Health::Edited,
            format!(
                "Another program has {path} open for writing. It is read once that has closed it"
            ),
        ),
        // The daemon's migration was to mend them, and it knows why that failed.
        (
            Outcome::Refuse(Problem::Unfit(_) | Problem::UnfitRows(_)),
            Some(Refusal::Failed(cause)),
            Daemon::Unready,
        ) => (Health::Broken, cause.clone()),
        (Outcome::Refuse(problem), ..) if !problem.is_held() => {
            (Health::Broken, namespace.describe(problem))
        }
        (_, Some(Refusal::Failed(cause)), Daemon::Unready | Daemon::Serving) => (
            Health::Broken,
            format!("{cause}\nThe daemon recovers by itself once that is mended"),
        ),
        (Outcome::Refuse(problem), ..) => (Health::Held, namespace.describe(problem)),
        (Outcome::Serve, ..) if view.has_late_save => (
            Health::Edited,
            format!("A program wrote to {path} as it was being replaced. {when}"),
        ),
        (Outcome::Serve, ..) if is_merged => (
            Health::Edited,
            format!("{path} lacks some writes, which are to be put back. {when}"),
        ),
        (Outcome::Serve, _, Daemon::Down | Daemon::Serving) => return (Health::Clean, None),
        (Outcome::Serve, _, Daemon::Unready) => {
            let message = "The records are in order, but the daemon does not serve them yet. If that lasts, see its log";
            (Health::Edited, message.to_owned())
        }
        (Outcome::BeginNewHistory { .. }, ..) => (
            Health::Edited,
            format!("A new history of {records} is acknowledged. {when}"),
        ),
        (Outcome::TakeIn { .. }, ..) => {
            let kind = match namespace.declaration.external_edit_policy {
                ExternalEditPolicy::ReconcileAndContinue => "a valid",
                _ => "an acknowledged",
            };
            (
                Health::Edited,
                format!("{path} has {kind} edit of {records}. {when}"),
            )
        }
    };
    (health, Some(message))
}

fn warnings(view: &View<'_>, file: &RecordFile, listing: &Listing) -> Vec<String> {
    let (namespace, mut warnings) = (view.namespace, Vec::new());
    // A tool that replaces the file, as git does, gives it the mode of any new file.
    let is_exposed = namespace
        .sidecar
        .disk()
        .info(file.path())
        .is_ok_and(|it| it.mode & 0o004 != 0);
    if is_exposed && view.bytes().is_some() && namespace.declaration.schema.has_secret() {
        let path = quoted(file.path());
        warnings.push(format!(
            "its file may hold secrets, but is readable by all; run `chmod o-r {path}`"
        ));
    }
    warnings.extend(file.access_warnings());
    match listing.get_or_init(|| Inventory::of(file.sidecar().host(), file.sidecar().state_dir())) {
        Ok(inventory) => warnings.extend(lookalike_warnings(inventory, file)),
        Err(error) => warnings.push(error.to_string()),
    }
    let (now, lineage) = (
        namespace.sidecar.host().clock.timestamp(),
        view.history.lineage.as_ref(),
    );
    let is_recent = lineage
        .and_then(|it| it.orphaned_at)
        .is_some_and(|at| now.since(at) < ORPHAN_WARNING);
    if is_recent || view.ancestry.descent == Descent::Orphan {
        warnings.push(orphan_warning(file));
    }
    warnings
}
