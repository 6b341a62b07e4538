//! A daemon's hold on its state folder and its sidecars. A lock is on a file and not on its name,
//! so a hold counts only while the name still leads there.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mixprops_schema::Declaration;
use parking_lot::Mutex;

use super::authorship::Authorship;
use super::folder::Sidecar;
use super::locks::{CommitLock, claim, ensure_file};
use super::notes::{Acknowledgement, Note, Refusal, Remarks, RestoreRequest, Told};
use super::record_file::refuse_bootstrap;
use super::report::Reporter;
use crate::disk::{Host, Lock, discard, ensure_folder};
use crate::error::{IoContext, Result, StoreError};
use crate::timing::LOCK_WAIT;

/// The state folder of a running service.
pub(crate) struct StateFolder {
    pub(crate) host: Host,
    pub(crate) path: PathBuf,
    pub(crate) service: String,
    /// `None` once it has been given up.
    lock: Mutex<Option<Lock>>,
}

impl StateFolder {
    /// Makes the folder if need be, and takes it for this process.
    pub(crate) fn claim(host: Host, path: &Path, service: &str) -> Result<Self> {
        let resolved = path.ancestors().find_map(|ancestor| {
            let rest = path.strip_prefix(ancestor).ok()?;
            Some(host.disk.resolve(ancestor).ok()?.join(rest))
        });
        refuse_bootstrap(path)?;
        refuse_bootstrap(resolved.as_deref().unwrap_or(path))?;
        ensure_folder(&*host.disk, path, 0o750)?;
        let lock = claim(&host, path)?.ok_or_else(|| StoreError::Owned(path.into()))?;
        Ok(Self {
            host,
            path: path.to_owned(),
            service: service.to_owned(),
            lock: Mutex::new(Some(lock)),
        })
    }

    /// Takes whichever folder has the name now. It makes none: whoever moved ours away must find
    /// the name free to move another in.
    pub(crate) fn reclaim(&self) -> Result<()> {
        let (mut lock, path) = (self.lock.lock(), &self.path);
        let held = lock.as_mut().ok_or(StoreError::Stale)?;
        if self.host.disk.info(path).at("open", path)?.identity != held.identity {
            *held = claim(&self.host, path)?.ok_or_else(|| StoreError::Owned(path.clone()))?;
            tracing::warn!(
                "{} was replaced; this daemon now uses the new folder",
                path.display()
            );
        }
        Ok(())
    }

    pub(crate) fn release(&self) {
        self.lock.lock().take();
    }
}

/// A daemon's hold on one namespace. Whatever a store writes, it writes through this.
pub struct Owner {
    folder: Arc<StateFolder>,
    sidecar: Sidecar,
    declaration: Arc<Declaration>,
    lock: Lock,
    /// On the sidecar's folder, while the daemon does not serve what the history has. Unlike a
    /// note, it needs no room on the disk and ends with the process.
    unready: Option<Lock>,
    reporter: Arc<Reporter>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.reporter.follow(None);
    }
}

impl Owner {
    /// Makes the sidecar if need be, and takes it for this process.
    pub(crate) fn claim(
        folder: Arc<StateFolder>,
        sidecar: Sidecar,
        declaration: Arc<Declaration>,
    ) -> Result<Self> {
        let (lock, unready) = Self::take_locks(&sidecar)?;
        Ok(Self {
            reporter: Arc::new(Reporter::new(sidecar.clone())),
            folder,
            sidecar,
            declaration,
            lock,
            unready,
        })
    }

    fn take_locks(sidecar: &Sidecar) -> Result<(Lock, Option<Lock>)> {
        let (host, path) = (sidecar.host(), sidecar.owner_lock_file());
        ensure_folder(sidecar.disk(), sidecar.folder(), 0o700)?;
        let unready = claim(host, sidecar.folder())?;
        ensure_file(host, &path)?;
        let lock = claim(host, &path)?.ok_or_else(|| StoreError::Owned(sidecar.folder().into()))?;
        Ok((lock, unready))
    }

    /// Tells the operator's commands how writes and `on_change` fare, from any thread.
    pub fn reporter(&self) -> &Arc<Reporter> {
        &self.reporter
    }

    /// The sidecar that is held.
    pub fn sidecar(&self) -> &Sidecar {
        &self.sidecar
    }

    fn is_in_place(&self) -> Result<bool> {
        self.sidecar
            .disk()
            .is_in_place(&self.lock, &self.sidecar.owner_lock_file())
    }

    /// Whether the sidecar is still ours, and has our declaration.
    pub(crate) fn is_registered(&self) -> Result<bool> {
        Ok(self.is_in_place()?
            && self
                .sidecar
                .has_registered(&self.folder.service, &self.declaration)?)
    }

    /// Takes the sidecar again if it was removed or replaced, records the declaration in force,
    /// and returns the commit lock.
    pub(crate) fn register(&mut self) -> Result<CommitLock> {
        if !self.is_in_place()? {
            self.folder.reclaim()?;
            self.unready = None;
            (self.lock, self.unready) = Self::take_locks(&self.sidecar)?;
        }
        self.reporter.follow(Some(&self.lock));
        let lock = self.lock_commits()?;
        self.sidecar
            .register(&lock, &self.folder.service, &self.declaration)?;
        Ok(lock)
    }

    /// Notes that the records are now as the declaration's version wants them.
    pub fn reach_declared_version(&self) -> Result<()> {
        let lock = self.lock_commits()?;
        self.sidecar
            .reach_version(&lock, self.declaration.since_version)
    }

    /// The commit lock, unless the sidecar is no longer ours.
    pub(crate) fn lock_commits(&self) -> Result<CommitLock> {
        self.lock_commits_within(LOCK_WAIT)?
            .ok_or_else(|| self.sidecar.busy())
    }

    pub(crate) fn lock_commits_within(&self, patience: Duration) -> Result<Option<CommitLock>> {
        let lock = self.sidecar.lock_commits_within(patience);
        if self.is_in_place()? {
            lock
        } else {
            Err(StoreError::Stale)
        }
    }

    /// Tells the operator's commands that what the history has is not being served.
    pub fn show_unready(&mut self) {
        if self.unready.is_none() && self.is_in_place().unwrap_or(false) {
            let claimed = claim(self.sidecar.host(), self.sidecar.folder());
            self.unready = claimed.unwrap_or_else(|error| {
                tracing::warn!("`mixprops status` may say clean too early: {error}");
                None
            });
        }
    }

    /// Tells them that it is.
    pub fn show_serving(&mut self) {
        self.unready = None;
    }

    /// Tells them why writes are refused, if they could not work it out, or withdraws that. The
    /// note only informs, so a failure is only logged.
    pub fn show_refusal(&self, refusal: Option<&Refusal>) {
        self.show(refusal);
    }

    /// Tells them the daemon's remarks, likewise.
    pub fn show_remarks(&self, remarks: &[String]) {
        self.show(Some(&Remarks(remarks.to_vec())).filter(|_| !remarks.is_empty()));
    }

    /// Notes the audit epoch up to which `after_reconcile` has run, or that there is no such hook.
    /// After a failure the next start repeats some hooks.
    pub fn note_told(&self, audit_epoch: Option<u64>) {
        self.show(audit_epoch.map(|audit_epoch| Told { audit_epoch }).as_ref());
    }

    fn show<N: Note>(&self, note: Option<&N>) {
        let shown = self.is_in_place().and_then(|is_ours| match note {
            _ if !is_ours => Ok(()),
            Some(note) => self.sidecar.write_note(note),
            None => self.sidecar.remove_note::<N>(),
        });
        if let Err(error) = shown {
            tracing::debug!("{} is out of date: {error}", N::FILE);
        }
    }

    /// Removes the notes that are used or void, unless later ones have taken their places.
    pub fn retire(
        &self,
        acknowledgement: Option<Acknowledgement>,
        request: Option<RestoreRequest>,
        authorship: Option<Authorship>,
    ) -> Result<()> {
        self.retire_note(acknowledgement)
            .and(self.retire_note(request))
            .and(self.retire_note(authorship))
    }

    /// Who made the hand edit that has been read, in this epoch.
    pub fn authorship_in(&self, audit_epoch: u64) -> Result<Authorship> {
        self.sidecar
            .authorship_in(&self.lock_commits()?, audit_epoch)
    }

    fn retire_note<N: Note + PartialEq>(&self, note: Option<N>) -> Result<()> {
        if note.is_some() {
            let _lock = self.lock_commits()?;
            if self.sidecar.note()? == note {
                discard(self.sidecar.disk(), &self.sidecar.note_file::<N>());
            }
        }
        Ok(())
    }
}
