//! The locks that show whether a daemon runs and serves, and that let one commit or command work
//! at a time. Whoever only asks takes a shared lock, so that no two askers mistake each other for
//! a daemon.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::folder::Sidecar;
use crate::disk::{Access, Host, Lock, LockKind};
use crate::error::{IoContext, Result, StoreError};
use crate::timing::{LOCK_POLL, LOCK_WAIT, SHORT_LOCK_WAIT};

/// Keeps commits and the operator's commands out until it is dropped.
pub struct CommitLock {
    _held: Lock,
}

/// What a namespace's daemon is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Daemon {
    /// None has the namespace open.
    Down,
    /// It is starting, taking an edit in, or refusing writes.
    Unready,
    /// It serves what the history has.
    Serving,
}

impl Sidecar {
    /// Whether a daemon has the namespace, and serves it.
    pub fn daemon(&self) -> Result<Daemon> {
        let host = self.host();
        Ok(match is_held(host, &self.owner_lock_file())? {
            Some(false) => Daemon::Down,
            Some(true) if is_held(host, self.folder())? == Some(false) => Daemon::Serving,
            // Someone removed the lock's file, and a daemon that runs is about to make another.
            None if is_held(host, self.state_dir())? != Some(true) => Daemon::Down,
            _ => Daemon::Unready,
        })
    }

    /// Takes the commit lock, or gives up on whoever keeps it.
    pub fn lock_commits(&self) -> Result<CommitLock> {
        self.lock_commits_within(LOCK_WAIT)?
            .ok_or_else(|| self.busy())
    }

    pub(crate) fn lock_commits_within(&self, patience: Duration) -> Result<Option<CommitLock>> {
        let (host, path) = (self.host(), self.commit_lock_file());
        let deadline = host.clock.now() + patience;
        loop {
            let lock = try_lock_file(host, &path)?;
            if lock.is_some() || host.clock.now() >= deadline {
                return Ok(lock.map(|_held| CommitLock { _held }));
            }
            host.clock.sleep(LOCK_POLL);
        }
    }

    pub(crate) fn busy(&self) -> StoreError {
        StoreError::Busy(self.commit_lock_file())
    }

    /// Removes what a crash left of atomic writes. Without the lock, one could be under way.
    pub fn sweep(&self, _: &CommitLock) -> Result<()> {
        self.unfinished_files()?
            .iter()
            .try_for_each(|path| self.remove(path))
    }

    fn commit_lock_file(&self) -> PathBuf {
        self.folder().join("commit.lock")
    }
}

/// Whether someone holds `path` exclusively; `None` if it is not there.
pub(super) fn is_held(host: &Host, path: &Path) -> Result<Option<bool>> {
    let lock = host.disk.try_lock(path, LockKind::Shared).if_present();
    Ok(lock.at("lock", path)?.map(|lock| lock.is_none()))
}

/// Takes a lock that a daemon keeps, waiting only for those who ask whether one does.
pub(super) fn claim(host: &Host, path: &Path) -> Result<Option<Lock>> {
    let deadline = host.clock.now() + SHORT_LOCK_WAIT;
    loop {
        let lock = host
            .disk
            .try_lock(path, LockKind::Exclusive)
            .at("lock", path)?;
        if lock.is_some() || is_held(host, path)? != Some(false) || host.clock.now() >= deadline {
            return Ok(lock);
        }
        host.clock.sleep(LOCK_POLL);
    }
}

fn try_lock_file(host: &Host, path: &Path) -> Result<Option<Lock>> {
    let try_lock = || host.disk.try_lock(path, LockKind::Exclusive);
    match try_lock().if_present().at("lock", path)? {
        Some(lock) => Ok(lock),
        None => ensure_file(host, path).and_then(|()| try_lock().at("lock", path)),
    }
}

pub(super) fn ensure_file(host: &Host, path: &Path) -> Result<()> {
    if host.disk.info_if_present(path)?.is_some() {
        return Ok(());
    }
    match host.disk.create(path, Access::PRIVATE) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => created.map(drop).at("lock", path),
    }
}
