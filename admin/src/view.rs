//! A namespace's files at one moment, and what its daemon makes of them.

use mixprops_backends::{
    Acknowledgement, CommitLock, Daemon, FileContent, History, Inspection, RecordFile, Refusal,
    Standing, StoreError, inspect, inspect_locked,
};
use mixprops_reconcile::{Divergence, Evidence, Judgement, Outcome, Problem, judge};

use crate::changes::RecordDiff;
use crate::error::Result;
use crate::namespace::StoredNamespace;

pub(crate) struct View<'n> {
    pub(crate) namespace: &'n StoredNamespace,
    pub(crate) history: History,
    /// `None` for a database.
    pub(crate) file: Option<FileContent>,
    acknowledgement: Option<Acknowledgement>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) daemon: Daemon,
}

impl<'n> View<'n> {
    /// Reads the namespace with its last `events` events.
    pub(crate) fn read(namespace: &'n StoredNamespace, events: usize) -> Result<Self> {
        let inspect = || inspect(&namespace.sidecar, &namespace.declaration, events);
        namespace.as_owner(|| Self::around(namespace, inspect))
    }

    /// The same, for a command that goes on to write `file`.
    pub(crate) fn read_locked(
        namespace: &'n StoredNamespace,
        lock: &CommitLock,
        file: &RecordFile,
        events: usize,
    ) -> Result<Self> {
        let view = Self::around(namespace, || inspect_locked(lock, file, events))?;
        match &view.file {
            Some(FileContent::Unreadable(cause)) => {
                Err(namespace.refusal(&Problem::Unreadable(cause.clone())))
            }
            _ => Ok(view),
        }
    }

    fn around(
        namespace: &'n StoredNamespace,
        inspect: impl FnOnce() -> Result<Inspection, StoreError>,
    ) -> Result<Self> {
        let sidecar = &namespace.sidecar;
        // Before the files, as the daemon removes it after it has used it.
        let acknowledgement = sidecar.acknowledgement()?;
        let Inspection { history, file } = inspect()?;
        // After them, as it serves what they hold only some time after it has written them.
        let (daemon, refusal) = (sidecar.daemon()?, sidecar.refusal()?);
        Ok(Self {
            namespace,
            history,
            file,
            acknowledgement,
            refusal,
            daemon,
        })
    }

    pub(crate) fn evidence(&self) -> Evidence<'_> {
        Evidence {
            declaration: &self.namespace.declaration,
            standing: &self.history.standing,
            ledger: &self.history.ledger,
            audit_key: &self.history.audit_key,
            acknowledgement: self.acknowledgement.as_ref(),
            check: &*self.namespace.checks,
            refusal: self.refusal.as_ref(),
        }
    }

    /// The bytes of the record file, if there is one.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        match &self.file {
            Some(FileContent::Bytes(bytes)) => Some(bytes),
            _ => None,
        }
    }

    /// The same, if they are something that a person wrote, valid or not.
    pub(crate) fn text(&self) -> Option<&[u8]> {
        self.bytes().filter(|bytes| {
            let content = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            !content.trim_ascii().is_empty() && content.iter().any(|&byte| byte != 0)
        })
    }

    /// Whether there is a file, and it is as the history last left it.
    pub(crate) fn is_accepted(&self) -> bool {
        let hash = self
            .bytes()
            .map(|bytes| self.history.audit_key.of_file(bytes));
        hash.is_some() && hash == self.history.standing.accepted_hash()
    }

    pub(crate) fn judge(&self) -> Judgement {
        let edited = self.file.as_ref().filter(|_| !self.is_accepted());
        judge(&self.evidence(), edited.cloned())
    }

    /// The same, unless the namespace is broken.
    pub(crate) fn judge_usable(&self) -> Result<Judgement> {
        let judgement = self.judge();
        match &judgement.outcome {
            Outcome::Refuse(problem) if !problem.is_held() => Err(self.namespace.refusal(problem)),
            _ => Ok(judgement),
        }
    }

    /// How the records would differ if the file held `bytes`, or why they could not go in.
    pub(crate) fn compare(&self, bytes: &[u8]) -> Result<Divergence, Problem> {
        let content = FileContent::Bytes(bytes.to_vec());
        Ok(self.evidence().compare(Some(content))?.1)
    }

    pub(crate) fn changes(&self, divergence: Divergence) -> Vec<RecordDiff> {
        RecordDiff::all(&self.evidence(), divergence)
    }

    /// Why the history cannot be believed, if so, and what is still to be done about it.
    pub(crate) fn damage(&self) -> Option<String> {
        let Standing::Damaged(cause) = &self.history.standing else {
            return None;
        };
        Some(match self.judge().outcome {
            Outcome::BeginNewHistory { .. } => {
                format!("{cause}\nA new history is acknowledged, and waits for the daemon")
            }
            _ => self
                .namespace
                .describe(&Problem::HistoryDamaged(cause.clone())),
        })
    }
}
