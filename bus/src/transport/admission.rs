//! How many connections there may be, so that no user can shut the others out.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;

const MAX_CONNECTIONS: usize = 1024;

/// Blocking requests that one user may have running. All users together have 512 threads.
pub(super) const WORKERS_PER_USER: usize = 64;

/// Who is connected. The owner (the daemon's own user, and root) may use every connection. The
/// guests together get half of them, and each guest an eighth.
#[derive(Debug)]
pub(super) struct Admission {
    capacity: usize,
    users: Mutex<HashMap<u32, User>>,
}

#[derive(Debug)]
struct User {
    guest: bool,
    connections: usize,
    workers: Arc<Semaphore>,
}

/// One connection's place, given back on drop.
pub(super) struct Permit {
    admission: Arc<Admission>,
    uid: u32,
    /// Shared by all connections of the user.
    pub(super) workers: Arc<Semaphore>,
}

impl Admission {
    /// Leaves half of the process's file descriptors alone, since a commit needs some.
    pub(super) fn within_descriptor_limit() -> Arc<Self> {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::new(MAX_CONNECTIONS.min(usize::try_from(descriptors / 2).unwrap_or(usize::MAX)))
    }

    fn new(capacity: usize) -> Arc<Self> {
        let users = Mutex::default();
        Arc::new(Self { capacity, users })
    }

    /// A place for one more connection, or else the limit that was reached.
    pub(super) fn admit(self: &Arc<Self>, uid: u32, guest: bool) -> Result<Permit, usize> {
        let mut users = self.users.lock();
        let connections = |user: &User| user.connections;
        let guests = users.values().filter(|user| user.guest);
        let limits = [
            (users.values().map(connections).sum(), self.capacity),
            (guests.map(connections).sum(), self.capacity / 2),
            (users.get(&uid).map_or(0, connections), self.capacity / 8),
        ];
        let applicable = &limits[..if guest { limits.len() } else { 1 }];
        if let Some(&(_, limit)) = applicable.iter().find(|(used, limit)| used >= limit) {
            return Err(limit);
        }
        let user = users.entry(uid).or_insert_with(|| User {
            guest,
            connections: 0,
            workers: Arc::new(Semaphore::new(WORKERS_PER_USER)),
        });
        user.connections += 1;
        Ok(Permit {
            admission: self.clone(),
            uid,
            workers: user.workers.clone(),
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut users = self.admission.users.lock();
        if let Some(user) = users.get_mut(&self.uid) {
            user.connections -= 1;
            if user.connections == 0 {
                users.remove(&self.uid);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(admission: &Arc<Admission>, uid: u32, guest: bool) -> Vec<Permit> {
        std::iter::from_fn(|| admission.admit(uid, guest).ok()).collect()
    }

    #[test]
    fn guests_cannot_shut_out_each_other_or_the_owner() {
        let admission = Admission::new(32);
        let guests: Vec<_> = (1..=5).map(|uid| fill(&admission, uid, true)).collect();
        assert_eq!(
            guests.iter().map(Vec::len).collect::<Vec<_>>(),
            [4, 4, 4, 4, 0]
        );
        assert_eq!(fill(&admission, 0, false).len(), 16);
    }

    #[test]
    fn a_closed_connection_frees_its_place() {
        let admission = Admission::new(32);
        drop(fill(&admission, 1, true));
        assert!(admission.users.lock().is_empty());
        assert_eq!(fill(&admission, 0, false).len(), 32);
    }
}
