//! Who may write: one owning process, and one commit or offline command at a time.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::Sidecar;
use crate::atomic::ensure_folder;
use crate::disk::{Disk, Lock};
use crate::error::{IoContext, Result, StoreError};

const COMMIT_WAIT: Duration = Duration::from_secs(10);
/// Long enough to outlast [`Sidecar::is_owned`] in another process.
const OWNER_WAIT: Duration = Duration::from_millis(100);
/// `flock` has no timeout. A busy daemon leaves only short gaps, so look often.
const RETRY_INTERVAL: Duration = Duration::from_micros(250);
const BOOTSTRAP_TREE: &str = "/etc/cosmix";

/// Makes the state folder if need be, and takes it for this process.
pub fn claim_state_folder(disk: &dyn Disk, state_dir: &Path) -> Result<Lock> {
    let resolved = state_dir.ancestors().find_map(|ancestor| {
        let rest = state_dir.strip_prefix(ancestor).ok()?;
        Some(disk.resolve(ancestor).ok()?.join(rest))
    });
    refuse_bootstrap(state_dir)?;
    refuse_bootstrap(resolved.as_deref().unwrap_or(state_dir))?;
    ensure_folder(disk, state_dir, 0o750)?;
    lock_within(disk, state_dir, Duration::ZERO)?.ok_or_else(|| StoreError::Owned(state_dir.into()))
}

pub(crate) fn refuse_bootstrap(path: &Path) -> Result<()> {
    if path.starts_with(BOOTSTRAP_TREE) {
        return Err(StoreError::Bootstrap(path.to_owned()));
    }
    Ok(())
}

impl Sidecar {
    /// Makes the sidecar if need be, and takes it for this process.
    pub fn claim(&self) -> Result<Lock> {
        ensure_folder(&*self.disk, &self.folder, 0o700)?;
        lock_within(&*self.disk, &self.folder.join("owner.lock"), OWNER_WAIT)?
            .ok_or_else(|| StoreError::Owned(self.folder.clone()))
    }

    /// Whether a running daemon has the namespace.
    pub fn is_owned(&self) -> Result<bool> {
        let path = self.folder.join("owner.lock");
        Ok(self.disk.try_lock(&path).at("lock", &path)?.is_none())
    }

    /// Keeps commits and offline commands out until the lock is dropped.
    pub fn lock_commits(&self) -> Result<Lock> {
        let path = self.folder.join("commit.lock");
        lock_within(&*self.disk, &path, COMMIT_WAIT)?.ok_or(StoreError::Busy(path))
    }

    /// The file that `path` leads to now, unless it is one that we must not write.
    pub fn writable_target(&self, path: &Path) -> Result<std::path::PathBuf> {
        let target = self.disk.resolve(path).at("resolve", path)?;
        refuse_bootstrap(&target)?;
        Ok(target)
    }
}

fn lock_within(disk: &dyn Disk, path: &Path, patience: Duration) -> Result<Option<Lock>> {
    let deadline = Instant::now() + patience;
    loop {
        let lock = disk.try_lock(path).at("lock", path)?;
        if lock.is_some() || Instant::now() >= deadline {
            return Ok(lock);
        }
        thread::sleep(RETRY_INTERVAL);
    }
}
