//! A namespace's files at one moment, and what its daemon makes of them.

use std::borrow::Cow;

use mixprops_backends::{
    Acknowledgement, Ancestry, CommitLock, Daemon, Descent, FileContent, History, Inspection,
    Issuer, RecordFile, Refusal, RestoreRequest, Standing, StoreError, inspect, inspect_locked,
};
use mixprops_reconcile::{
    Divergence, Evidence, Judgement, Outcome, Problem, Reading, Vetting, judge,
};
use mixprops_schema::StaleSaves;
use mixprops_text::RecordText;

use crate::changes::RecordDiff;
use crate::error::{ErrorKind, Result};
use crate::namespace::StoredNamespace;

pub(crate) struct View<'n> {
    pub(crate) namespace: &'n StoredNamespace,
    pub(crate) history: History,
    /// `None` for a database.
    pub(crate) file: Option<FileContent>,
    /// Whether someone has that file open for writing.
    pub(crate) is_open: bool,
    pub(crate) has_late_save: bool,
    pub(crate) ancestry: Ancestry,
    accepted_text: Vec<u8>,
    acknowledgement: Option<Acknowledgement>,
    pub(crate) request: Option<RestoreRequest>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) daemon: Daemon,
}

impl<'n> View<'n> {
    /// Reads the namespace with its last `events` events.
    pub(crate) fn read(namespace: &'n StoredNamespace, events: usize) -> Result<Self> {
        let inspect = || inspect(&namespace.sidecar, &namespace.declaration, events);
        namespace.as_owner(|| Self::around(namespace, inspect))
    }

    /// The same, for a command that goes on to write.
    pub(crate) fn read_locked(
        namespace: &'n StoredNamespace,
        lock: &CommitLock,
        events: usize,
    ) -> Result<Self> {
        let view = Self::around(namespace, || match &namespace.file {
            Some(file) => inspect_locked(lock, file, events),
            None => inspect(&namespace.sidecar, &namespace.declaration, events),
        })?;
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
        let request = if namespace.file.is_none() {
            sidecar.restore_request()?
        } else {
            None
        };
        let accepted_text = namespace
            .file
            .as_ref()
            .map(RecordFile::accepted_copy)
            .transpose()?;
        let Inspection {
            history,
            file,
            is_open,
            has_late_save,
            ancestry,
        } = inspect()?;
        // After them, as it serves what they hold only some time after it has written them.
        let (daemon, refusal) = (sidecar.daemon()?, sidecar.refusal()?);
        let mut view = Self {
            namespace,
            history,
            file,
            is_open,
            has_late_save,
            ancestry,
            accepted_text: accepted_text.unwrap_or_default(),
            request,
            acknowledgement,
            refusal,
            daemon,
        };
        // The copy may lag.
        if view.is_accepted() {
            view.accepted_text = view.bytes().unwrap_or_default().to_vec();
        }
        Ok(view)
    }

    pub(crate) fn evidence(&self) -> Evidence<'_> {
        Evidence {
            declaration: &self.namespace.declaration,
            standing: &self.history.standing,
            ledger: &self.history.ledger,
            audit_key: &self.history.audit_key,
            accepted_text: &self.accepted_text,
            ancestry: &self.ancestry,
            is_starting: self.daemon == Daemon::Down,
            vetting: Vetting::All(&|_, _| Vec::new()),
            request: self.request.as_ref(),
            acknowledgement: self.acknowledgement.as_ref(),
            check: &*self.namespace.checks,
            check_state: &|_, _| Vec::new(),
            refusal: self.refusal.as_ref(),
        }
    }

    /// The bytes of the record file, if there is one.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        self.file.as_ref()?.bytes()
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
        let (evidence, mut records) = (self.evidence(), self.history.ledger.records_in_any_order());
        // The schema may have changed since the file was accepted. Only the file has the values
        // that are masked, and the place of one that no longer fits.
        if self.is_accepted() && !records.any(|(_, record)| record.is_masked()) {
            let judgement = judge(&evidence, None);
            if !matches!(judgement.outcome, Outcome::Refuse(_)) {
                return judgement;
            }
        }
        judge(&evidence, self.file.clone())
    }

    /// The same, unless the namespace is broken.
    pub(crate) fn judge_usable(&self) -> Result<Judgement> {
        let judgement = self.judge();
        match &judgement.outcome {
            Outcome::Refuse(problem) if !problem.is_held() => Err(self.namespace.refusal(problem)),
            _ => Ok(judgement),
        }
    }

    /// Whether the file, as it is, stands for the records that its author wants.
    pub(crate) fn has_no_stale_save(&self) -> bool {
        matches!(
            self.ancestry.descent,
            Descent::Current | Descent::Orphan | Descent::Replacement
        )
    }

    /// What a person wrote, as an edit of the accepted text: with the writes that it lacks, and that
    /// text's line. `None` if the file is lost, or is stale and cannot be merged.
    pub(crate) fn merged_text(&self) -> Option<Cow<'_, [u8]>> {
        if self.has_no_stale_save() {
            return self.text().map(Cow::from);
        }
        let evidence = Evidence {
            is_starting: false,
            refusal: None,
            ..self.evidence()
        };
        let reading = evidence
            .read(self.file.clone())
            .ok()
            .filter(|it| it.doubt.is_none())?;
        let mut text = reading.save?.into_text();
        self.give_present_line(&mut text);
        Some(text.as_str().as_bytes().to_vec().into())
    }

    /// What would come of saving `bytes`, which have this ancestry.
    pub(crate) fn read_save(&self, bytes: &[u8], ancestry: &Ancestry) -> Result<Reading, Problem> {
        let evidence = Evidence {
            ancestry,
            is_starting: false,
            ..self.evidence()
        };
        evidence.read(Some(FileContent::Bytes(bytes.to_vec())))
    }

    /// The same for an edit of the accepted text.
    pub(crate) fn read_as_edit(&self, bytes: &[u8]) -> Result<Reading, Problem> {
        self.read_save(bytes, &Ancestry::default())
    }

    /// Marks `text` as an edit of the accepted text.
    pub(crate) fn give_present_line(&self, text: &mut RecordText) {
        if let Some(lineage) = &self.history.lineage {
            text.set_revision(lineage.line);
        }
    }

    /// The same with a token of its own, so that a buffer from before cannot undo it. A history in
    /// format 1 would not know it.
    pub(crate) fn give_fresh_line(&self, text: &mut RecordText) -> Result<()> {
        let merges = self.namespace.declaration.stale_saves == StaleSaves::Merge;
        if merges
            && self.history.lineage.is_some()
            && self.history.standing.accepted_hash().is_some()
        {
            text.set_revision(Some(
                self.history
                    .audit_key
                    .issue(Issuer::Command, self.history.ledger.nseq)?,
            ));
        }
        Ok(())
    }

    pub(crate) fn changes(&self, divergence: Divergence) -> Vec<RecordDiff> {
        RecordDiff::all(&self.evidence(), divergence)
    }

    /// Fails if the history cannot be believed.
    pub(crate) fn require_history(&self) -> Result<()> {
        let name = &self.namespace.name;
        self.damage().map_or(Ok(()), |damage| {
            Err(ErrorKind::Unavailable
                .because(format_args!("{name} has no usable history\n{damage}")))
        })
    }

    /// Fails if there is a file, but no daemon has taken any version of it in.
    pub(crate) fn require_adoption(&self) -> Result<()> {
        if self.text().is_some() && self.evidence().has_accepted_nothing() {
            let (name, status) = (&self.namespace.name, self.namespace.command("status"));
            return Err(ErrorKind::Unavailable.because(format_args!(
                "no daemon has accepted the records of {name} yet\nSee why with {status}"
            )));
        }
        Ok(())
    }

    /// Whether the file, or a restore that waits, has other than the accepted records.
    pub(crate) fn has_pending_edit(&self) -> bool {
        self.has_late_save || self.judge().outcome != Outcome::Serve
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
