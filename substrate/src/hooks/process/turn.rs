//! Keeps a hook from running beside what is left of an earlier run that was cut off.
//!
//! Killing the process group misses a process that has left the group or changed its user, and a
//! hook that was not yet tied when the daemon died. So every process of a run inherits a lock,
//! which ends when the hook exits by itself or else with the last of them. The next run, in this
//! daemon or a later one, needs that lock.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use mixprops_backends::timing::{HOOK_POLL, LONGEST_HOOK_POLL};
use nix::libc::off_t;
use nix::sys::signal::{Signal, kill};

use super::linux::ByteLock;

/// The right to run a hook. It is empty if the file cannot be locked: a failing disk need not stop
/// a hook.
pub(in crate::hooks) struct Turn(Option<Locks>);

struct Locks {
    /// The daemon's alone. Whoever has it knows that nobody waits for the holders of the other.
    attended: (ByteLock, File),
    inherited: (ByteLock, File),
}

impl Turn {
    /// Waits until no run for `subject` is left, killing what it may of one that was cut off.
    /// `None` if that takes longer than `patience`.
    pub(in crate::hooks) fn take(path: &Path, subject: &str, patience: Duration) -> Option<Self> {
        let taken = Locks::open(path, subject)
            .and_then(|locks| Ok(locks.take(path, patience)?.then_some(locks)));
        match taken {
            Ok(locks) => locks.map(|locks| Self(Some(locks))),
            Err(error) => {
                tracing::warn!("a hook runs without {}: {error}", path.display());
                Some(Self(None))
            }
        }
    }

    /// What the hook's processes are to keep open.
    pub(super) fn inherited(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(|locks| locks.inherited.1.as_fd())
    }

    /// The hook has exited by itself, so what it has left running is meant to be.
    pub(super) fn finish(self) {
        if let Some(Locks {
            inherited: (lock, file),
            ..
        }) = &self.0
        {
            lock.release(file);
        }
    }
}

impl Locks {
    fn open(path: &Path, subject: &str) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).mode(0o600);
        // FNV-1a, since a later release must come to the same byte.
        let hash = subject
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
            });
        let first = 2 * (hash % (off_t::MAX as u64 / 4)) as off_t;
        Ok(Self {
            attended: (ByteLock(first), options.open(path)?),
            inherited: (ByteLock(first + 1), File::open(path)?),
        })
    }

    fn take(&self, path: &Path, patience: Duration) -> io::Result<bool> {
        let ((attended, own), (inherited, shared)) = (&self.attended, &self.inherited);
        let (started, mut pause) = (Instant::now(), HOOK_POLL);
        loop {
            if attended.try_take(own)? {
                if inherited.is_free(own)? {
                    return inherited.share(shared).map(|()| true);
                }
                for leftover in inherited.heirs(path) {
                    if kill(leftover, Signal::SIGKILL).is_ok() {
                        tracing::warn!("killed process {leftover}, of a hook that was cut off");
                    }
                }
            }
            let Some(left) = patience.checked_sub(started.elapsed()) else {
                return Ok(false);
            };
            thread::sleep(pause.min(left));
            pause = LONGEST_HOOK_POLL.min(pause * 2);
        }
    }
}

impl Drop for Locks {
    /// Closing is not enough while a child between `fork` and `exec` shares the descriptor.
    fn drop(&mut self) {
        let (lock, file) = &self.attended;
        lock.release(file);
    }
}
