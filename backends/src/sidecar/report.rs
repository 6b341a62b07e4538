//! What a running daemon tells the commands of its writes and its hooks.
//!
//! A full disk is one of the things to tell of, so the file is overwritten in place, which takes no
//! new block. If even that fails, a lock on the file says that it is out of date. It is never
//! synced: the next start writes it afresh.

use std::path::PathBuf;
use std::{fmt, io};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::folder::Sidecar;
use super::locks::{claim, is_held};
use crate::disk::{Access, FileInfo, Lock};
use crate::error::{IoContext, Result};
use crate::model::encode;
use crate::timing::LOCK_POLL;

/// How often to read a report that may have been read while it was overwritten.
const MAX_READS: usize = 20;

/// What only a running daemon knows of a namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// How far `on_change` has come, if there is such a hook.
    pub on_change: Option<Progress>,
    /// Why the last write failed, if it did.
    pub write_error: Option<String>,
    /// Whether it is judging a save, which a hook may make last.
    pub is_judging: bool,
    /// How its service stands with the broker, if it was given one.
    pub broker: Option<BrokerState>,
}

/// How a service stands with its broker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BrokerState {
    /// Where the broker is.
    pub address: String,
    /// Whether the service is registered there.
    pub connected: bool,
    /// Why not, if it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl BrokerState {
    /// Connected, unless there is an `error`.
    #[doc(hidden)]
    pub fn new(address: String, error: Option<String>) -> Self {
        Self {
            address,
            connected: error.is_none(),
            error,
        }
    }
}

impl fmt::Display for BrokerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.error {
            None => write!(f, "connected to the broker at {}", self.address),
            Some(error) => write!(
                f,
                "not connected to the broker at {}: {error}",
                self.address
            ),
        }
    }
}

/// How far an `on_change` hook has come since its daemon started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The last event whose state is applied.
    pub applied: Option<u64>,
    /// The last run, if it failed.
    pub failed: Option<FailedRun>,
}

/// A run of `on_change` that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedRun {
    /// The last event of the state that it was given.
    pub nseq: u64,
    /// What the hook reported, with secrets masked.
    pub reason: String,
}

impl Progress {
    /// What came of the state at `nseq`, or of a later one; `None` if no run has ended for it yet.
    pub fn outcome(&self, nseq: u64) -> Option<Result<(), &str>> {
        if self.applied >= Some(nseq) {
            return Some(Ok(()));
        }
        let failed = self.failed.as_ref().filter(|run| run.nseq >= nseq);
        failed.map(|run| Err(&*run.reason))
    }
}

impl Sidecar {
    /// The daemon's last report, unless it is missing or damaged.
    pub fn report(&self) -> Result<Option<Report>> {
        for _ in 0..MAX_READS {
            let Some(bytes) = self.disk().read_if_present(&self.report_file())? else {
                break;
            };
            let parts = str::from_utf8(&bytes)
                .ok()
                .and_then(|it| it.split_once('\n'));
            if let Some((_, body)) = parts.filter(|(first, body)| *first == heading(body)) {
                return Ok(mixdata::from_str(body).ok());
            }
            self.host().clock.sleep(LOCK_POLL);
        }
        Ok(None)
    }

    /// Whether the daemon has more to report, and cannot write it.
    pub fn is_report_outdated(&self) -> Result<bool> {
        Ok(is_held(self.host(), &self.report_file())? == Some(true))
    }

    fn report_file(&self) -> PathBuf {
        self.folder().join("report.mix")
    }
}

/// The first line, by which a reader tells a whole report from a mix of two.
fn heading(body: &str) -> String {
    let hash = blake3::hash(body.as_bytes()).to_hex();
    format!("# For `mixprops status`; checksum {}", &hash[..16])
}

/// Keeps a daemon's report up to date. It only informs, so no failure is passed on.
pub struct Reporter {
    sidecar: Sidecar,
    posting: Mutex<Posting>,
}

#[derive(Default)]
struct Posting {
    report: Report,
    /// The identity of `owner.lock`, while the daemon holds it.
    owner_lock: Option<(u64, u64)>,
    /// The file as it was left, if that has the report.
    written: Option<FileInfo>,
    outdated: Option<Lock>,
}

impl Reporter {
    pub(super) fn new(sidecar: Sidecar) -> Self {
        Self {
            sidecar,
            posting: Mutex::default(),
        }
    }

    /// Writes from now on to the sidecar in which the daemon holds this lock, or to none.
    pub(super) fn follow(&self, owner_lock: Option<&Lock>) {
        let (mut posting, identity) = (self.posting.lock(), owner_lock.map(|it| it.identity));
        if posting.owner_lock != identity {
            (posting.owner_lock, posting.outdated) = (identity, None);
            self.post(&mut posting);
        }
    }

    /// Changes the report.
    pub fn update(&self, change: impl FnOnce(&mut Report)) {
        let mut posting = self.posting.lock();
        let before = posting.report.clone();
        change(&mut posting.report);
        if posting.report != before {
            self.post(&mut posting);
        }
    }

    /// Answers a ping, and writes the report again if that failed or the file is gone.
    pub fn tend(&self) {
        let mut posting = self.posting.lock();
        if self.sidecar.is_pinged() && self.is_ours(&posting) {
            self.sidecar.answer_ping();
        }
        let found = self.sidecar.disk().info(&self.sidecar.report_file()).ok();
        if found.is_none() || found != posting.written {
            self.post(&mut posting);
        }
    }

    fn is_ours(&self, posting: &Posting) -> bool {
        let found = |held| {
            let info = self.sidecar.disk().info(&self.sidecar.owner_lock_file());
            info.is_ok_and(|it| it.identity == held)
        };
        posting.owner_lock.is_some_and(found)
    }

    fn post(&self, posting: &mut Posting) {
        if !self.is_ours(posting) {
            return;
        }
        let (host, path) = (self.sidecar.host(), self.sidecar.report_file());
        let text = encode(&posting.report).map(|line| line + "\n");
        let written = text.and_then(|body| {
            let text = format!("{}\n{body}", heading(&body));
            self.overwrite(text.as_bytes()).at("write", &path)
        });
        match written {
            Ok(info) => (posting.written, posting.outdated) = (Some(info), None),
            Err(error) => {
                tracing::debug!("no report for `mixprops status`: {error}");
                posting.written = None;
                if posting.outdated.is_none() {
                    posting.outdated = claim(host, &path).ok().flatten();
                }
            }
        }
    }

    fn overwrite(&self, text: &[u8]) -> io::Result<FileInfo> {
        let (disk, path) = (self.sidecar.disk(), self.sidecar.report_file());
        let file = match disk.open(&path).if_present()? {
            Some(file) => file,
            None => disk.create(&path, Access::PRIVATE)?,
        };
        file.write_at(text, 0)?;
        file.truncate(text.len() as u64)?;
        file.info()
    }
}
