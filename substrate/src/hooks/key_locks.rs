//! Makes the writes of one key, with their hooks, run one after another.

use std::collections::{HashMap, HashSet};
use std::io;
use std::thread::{self, ThreadId};
use std::time::Instant;

use mixprops_backends::timing::KEY_WAIT;
use nix::unistd::{Pid, getpgid};
use parking_lot::{Condvar, Mutex};

use crate::api::{Error, ErrorCode, Result};
use crate::auth::Peer;

/// A namespace's position in its service, and a key.
type Slot = (usize, String);

/// The locks of a whole service, since a hook may write to another namespace.
#[derive(Default)]
pub(crate) struct KeyLocks {
    table: Mutex<Table>,
    released: Condvar,
}

#[derive(Default)]
struct Table {
    holders: HashMap<Slot, Holder>,
    /// What each thread, or the command that it runs as a hook, waits for.
    waits: Vec<(ThreadId, Slot)>,
    /// The thread behind each command hook's process group.
    commands: HashMap<i32, ThreadId>,
}

struct Holder {
    thread: ThreadId,
    /// The process group that asked, if it is a command hook's.
    asked_by: Option<i32>,
}

/// Proof that a key is held. No hook runs without one.
pub(crate) struct KeyGuard<'a> {
    locks: &'a KeyLocks,
    slot: Slot,
}

impl KeyLocks {
    /// Waits for a key, unless its holder is waiting for the caller.
    pub(crate) fn lock(
        &self,
        namespace: usize,
        key: &str,
        peer: Option<&Peer>,
    ) -> Result<KeyGuard<'_>> {
        let (slot, me) = ((namespace, key.to_owned()), thread::current().id());
        let deadline = Instant::now() + KEY_WAIT;
        let mut table = self.table.lock();
        let asked_by = table.command_behind(peer);
        let hook_thread = asked_by.map(|group| table.commands[&group]);
        let waiters = Vec::from_iter([me].into_iter().chain(hook_thread));
        while table.holders.contains_key(&slot) {
            if table.leads_to(&slot, &waiters) {
                let message =
                    "a hook cannot write the key that it runs for, or one whose hook waits for it";
                return Err(Error::new(ErrorCode::HookError, message));
            }
            table
                .waits
                .extend(waiters.iter().map(|&waiter| (waiter, slot.clone())));
            let timed_out = self.released.wait_until(&mut table, deadline).timed_out();
            table
                .waits
                .retain(|(waiter, wanted)| !(waiters.contains(waiter) && *wanted == slot));
            if timed_out {
                return Err(Error::unavailable(
                    "a hook has been running for this key for too long",
                ));
            }
        }
        table.holders.insert(
            slot.clone(),
            Holder {
                thread: me,
                asked_by,
            },
        );
        Ok(KeyGuard { locks: self, slot })
    }

    /// Starts a command that leads its own process group. Until [`forget`](Self::forget), what
    /// that group asks over the socket counts as asked by this thread.
    pub(crate) fn spawn(&self, start: impl FnOnce() -> io::Result<Pid>) -> io::Result<Pid> {
        let mut table = self.table.lock();
        let child = start()?;
        table
            .commands
            .insert(child.as_raw(), thread::current().id());
        Ok(child)
    }

    pub(crate) fn forget(&self, child: Pid) {
        self.table.lock().commands.remove(&child.as_raw());
    }
}

impl Table {
    fn command_behind(&self, peer: Option<&Peer>) -> Option<i32> {
        let pid = peer?.pid().filter(|_| !self.commands.is_empty())?;
        let group = getpgid(Some(Pid::from_raw(pid.cast_signed()))).ok()?;
        Some(group.as_raw()).filter(|group| self.commands.contains_key(group))
    }

    /// Whether the holder of `slot` is one of `threads`, or waits for one.
    fn leads_to(&self, slot: &Slot, threads: &[ThreadId]) -> bool {
        let (mut to_visit, mut seen) = (vec![slot], HashSet::new());
        while let Some(slot) = to_visit.pop() {
            let Some(Holder { thread, .. }) = self.holders.get(slot) else {
                continue;
            };
            if threads.contains(thread) {
                return true;
            }
            if seen.insert(thread) {
                to_visit.extend(self.awaited_by(thread));
            }
        }
        false
    }

    /// The keys that `thread` wants, and those that are being written for its command.
    fn awaited_by<'a>(&'a self, thread: &'a ThreadId) -> impl Iterator<Item = &'a Slot> {
        let wanted = self
            .waits
            .iter()
            .filter(move |(waiter, _)| waiter == thread);
        let delegated = self.holders.iter().filter(move |(_, holder)| {
            holder.asked_by.and_then(|group| self.commands.get(&group)) == Some(thread)
        });
        (wanted.map(|(_, slot)| slot)).chain(delegated.map(|(slot, _)| slot))
    }
}

impl KeyGuard<'_> {
    pub(crate) fn key(&self) -> &str {
        &self.slot.1
    }
}

impl Drop for KeyGuard<'_> {
    fn drop(&mut self) {
        self.locks.table.lock().holders.remove(&self.slot);
        self.locks.released.notify_all();
    }
}
