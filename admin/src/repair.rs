//! What came of a command that changes something. Its text is here, and not with the binary's,
//! because a daemon that embeds the library shows it for `--acknowledge-reconcile`.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use mixdata::Path;
use mixprops_backends::RecordFile;
use mixprops_backends::timing::{DAEMON_WAIT, VERDICT_WAIT};
use mixprops_text::Diagnostic;
use serde::Serialize;

use crate::changes::RecordDiff;
use crate::error::{ErrorKind, Result};
use crate::namespace::StoredNamespace;
use crate::poll::poll;
use crate::status::{Health, Status};

/// Whether a command writes anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Run {
    /// It does.
    #[default]
    ForReal,
    /// It only says what it would do.
    Dry,
}

impl Run {
    /// From a `--dry-run` flag.
    pub fn dry_if(is_dry: bool) -> Self {
        if is_dry { Self::Dry } else { Self::ForReal }
    }
}

/// What an acknowledgement, an edit or a restore did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Effect {
    /// Whether anything was written.
    pub written: bool,
    /// From the accepted records to those in the file.
    pub(crate) changes: Vec<RecordDiff>,
    /// Where the file that was replaced is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kept: Option<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) lost_secrets: Vec<LostSecret>,
    /// The copies of saves that it displaced. The status lists them.
    #[serde(skip)]
    pub(crate) displaced: Vec<PathBuf>,
    #[serde(skip)]
    pub(crate) is_dry_run: bool,
    /// The epoch of a database in which a restore was asked for.
    #[serde(skip)]
    pub(crate) requested_at_epoch: Option<u64>,
    /// What was done, for people.
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
}

/// A secret that could not be brought back.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct LostSecret {
    pub(crate) key: String,
    pub(crate) field: String,
    #[serde(skip)]
    pub(crate) path: Path,
}

/// An effect, and how the namespace stands afterwards.
#[derive(Clone, Debug, Serialize)]
pub struct Repair {
    #[serde(flatten)]
    status: Status,
    #[serde(flatten)]
    effect: Effect,
    /// Whether the operator asked that the change be applied too.
    #[serde(skip)]
    is_awaited: bool,
}

impl Effect {
    pub(crate) fn none(note: &str) -> Self {
        let notes = vec![note.to_owned()];
        Self {
            notes,
            ..Self::default()
        }
    }

    pub(crate) fn note_lost(&mut self, secrets: Vec<LostSecret>) {
        let lines = secrets.iter().map(ToString::to_string);
        self.notes.extend(mixprops_schema::bounded_lines(lines));
        self.lost_secrets = secrets;
    }

    /// Waits for a running daemon's answer, since only it can run its own checks.
    pub fn conclude(mut self, namespace: &StoredNamespace) -> Result<Repair> {
        let losses = namespace.file.iter().flat_map(RecordFile::take_warnings);
        self.notes
            .extend(losses.map(|loss| format!("Warning: {loss}")));
        let is_awaited = |status: &Status| {
            status.state == Health::Edited
                && status.daemon_running
                && !self.is_dry_run
                && (self.written || status.pending == 0)
        };
        let clock = &*namespace.sidecar.host().clock;
        let deadline = clock.now() + DAEMON_WAIT;
        let is_judging = || {
            let report = namespace.as_owner(|| Ok(namespace.sidecar.report()?));
            report.is_ok_and(|it| it.is_some_and(|it| it.is_judging))
        };
        // In this order, so that a verdict in between is not missed.
        let look = || {
            (
                clock.now() < deadline || is_judging(),
                Status::of(namespace),
            )
        };
        let (_, status) = poll(clock, VERDICT_WAIT, look, |(may_answer, status)| {
            !(*may_answer && status.as_ref().is_ok_and(is_awaited))
        });
        let status = status?;
        if status.state == Health::Clean && self.requested_at_epoch == Some(status.audit_epoch) {
            return Err(ErrorKind::Invalid.because("the daemon's own checks refused those records, so nothing was restored; its log says why"));
        }
        Ok(Repair {
            status,
            effect: self,
            is_awaited: false,
        })
    }
}

impl Repair {
    /// Waits until the daemon has taken the change in, and its `on_change` has run for that.
    pub fn wait(&mut self, namespace: &StoredNamespace, patience: Duration) -> Result<()> {
        let clock = &*namespace.sidecar.host().clock;
        let is_pending = |status: &Status| status.state == Health::Edited && status.daemon_running;
        let started = clock.now();
        if is_pending(&self.status) {
            let is_final = |status: &Result<Status>| !status.as_ref().is_ok_and(is_pending);
            self.status = poll(clock, patience, || Status::of(namespace), is_final)?;
        }
        self.is_awaited = true;
        match (self.status.state, &mut self.status.applied) {
            (Health::Clean, Some(applied)) => {
                applied.wait(namespace, patience.saturating_sub(clock.now() - started))
            }
            _ => Ok(()),
        }
    }

    /// What the daemon has against the file that was just saved, if it refuses that.
    pub fn objections(&self) -> &[Diagnostic] {
        match self.status.state {
            Health::Broken if self.effect.written => &self.status.mistakes,
            _ => &[],
        }
    }

    /// False if the namespace is broken afterwards, a secret could not be brought back, someone
    /// else's save was displaced, or a [`wait`](Self::wait) was in vain.
    pub fn is_complete(&self) -> bool {
        let Effect {
            lost_secrets,
            displaced,
            ..
        } = &self.effect;
        (self.status.state != Health::Broken || self.effect.is_dry_run)
            && lost_secrets.is_empty()
            && displaced.is_empty()
            && (!self.is_awaited || self.status.is_settled())
    }
}

impl fmt::Display for LostSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Path::from_iter(
            Path::from(&self.key)
                .segments()
                .iter()
                .chain(self.path.segments())
                .cloned(),
        );
        write!(
            f,
            "No copy holds the secret {path}, so it was not put back; set it again"
        )
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, effect, .. } = self;
        effect
            .changes
            .iter()
            .try_for_each(|change| writeln!(f, "{change}"))?;
        f.write_str(if effect.changes.is_empty() { "" } else { "\n" })?;
        effect
            .notes
            .iter()
            .try_for_each(|note| writeln!(f, "{note}"))?;
        if effect.is_dry_run {
            writeln!(f, "Nothing was written, as this is a dry run")?;
        }
        for copy in &effect.displaced {
            writeln!(
                f,
                "Someone else's save was displaced, and is kept as {}",
                copy.display()
            )?;
        }
        write!(
            f,
            "{}.{} is {}",
            status.service, status.namespace, status.state
        )?;
        match &status.message {
            Some(message) => write!(f, ": {message}"),
            None if effect.written && !effect.changes.is_empty() => {
                write!(f, ": the daemon took that in, up to nseq {}", status.nseq)
            }
            None => Ok(()),
        }?;
        match &status.applied {
            Some(applied) if self.is_awaited && status.state == Health::Clean => {
                write!(f, "\n{applied}")
            }
            _ => Ok(()),
        }
    }
}
