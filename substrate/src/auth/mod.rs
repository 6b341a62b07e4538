//! Who is calling, and what they may do.

mod grants;
mod unmapped;

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use mixprops_admin::{actor_of, login_uid, user_name};
use mixprops_backends::Origin;
use mixprops_schema::ConformanceLevel;
use nix::unistd::geteuid;

use crate::api::{Error, ErrorCode, Result};
pub(crate) use grants::policy_of;
use unmapped::{is_unmapped_group, is_unmapped_user};

/// The process at the other end of a socket, as the kernel names it.
#[derive(Clone, Debug)]
pub struct Peer {
    uid: u32,
    gid: u32,
    pid: Option<u32>,
    groups: Arc<OnceLock<Vec<u32>>>,
    has_hung_up: Arc<AtomicBool>,
    /// The user who had logged in, if that is another, and their name once a write has needed it.
    login: Option<(u32, Arc<OnceLock<String>>)>,
}

impl Peer {
    /// A peer with these credentials.
    pub fn new(uid: u32, gid: u32, pid: Option<u32>) -> Self {
        let groups = Arc::default();
        Self {
            uid,
            gid,
            pid,
            groups,
            has_hung_up: Arc::default(),
            login: None,
        }
    }

    /// Asks the kernel whose login its process descends from, for the `login` of its events. Call
    /// this as it connects, before its pid can pass to another process. No grant goes by it.
    #[must_use]
    pub fn with_login(mut self) -> Self {
        let login = self.pid.and_then(login_uid).filter(|&uid| uid != self.uid);
        self.login = login.map(|uid| (uid, Arc::default()));
        self
    }

    /// Who it is, as its events say.
    pub(crate) fn origin(&self) -> Origin {
        let name = |(uid, name): &(u32, Arc<OnceLock<String>>)| {
            name.get_or_init(|| user_name(*uid)).clone()
        };
        Origin {
            actor: actor_of(self.uid),
            login: self.login.as_ref().map(name),
            ..Origin::default()
        }
    }

    /// Gives it the supplementary groups that the process at the other end of a Unix `socket` had
    /// when it connected, where the system tells. Otherwise the group database stands in.
    pub fn with_groups_of(mut self, socket: impl AsFd) -> io::Result<Self> {
        if let Some(groups) = mixprops_backends::peer_groups(socket.as_fd())? {
            self.groups = Arc::new(groups.into());
        }
        Ok(self)
    }

    /// Notes, for every clone too, that its connection has ended. Its listings then stop.
    #[doc(hidden)]
    pub fn hang_up(&self) {
        self.has_hung_up.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_hung_up(&self) -> bool {
        self.has_hung_up.load(Ordering::Relaxed)
    }

    /// Its user. To grant by it, use [`is_user`](Self::is_user).
    pub fn uid(&self) -> u32 {
        self.uid
    }

    /// Its primary group.
    pub fn gid(&self) -> u32 {
        self.gid
    }

    /// Its process, where the system tells.
    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    /// Whether it runs as root or as the daemon's own user.
    pub fn is_owner(&self) -> bool {
        self.is_user(0) || self.is_user(geteuid().as_raw())
    }

    /// Whether it runs as `uid`. A peer that the daemon's user namespace does not map is no user,
    /// and is in no group.
    pub fn is_user(&self, uid: u32) -> bool {
        self.uid == uid && !is_unmapped_user(uid)
    }

    /// Whether `gid` is its primary group, or one of its [others](Self::with_groups_of).
    pub fn is_in_group(&self, gid: u32) -> bool {
        let from_database = || grants::groups_of(self.uid, self.gid);
        !is_unmapped_user(self.uid)
            && !is_unmapped_group(gid)
            && (gid == self.gid || self.groups.get_or_init(from_database).contains(&gid))
    }
}

/// Something that a peer may be allowed to do in a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// get, list and watch: `props.read:N`.
    Read,
    /// Naming a secret field in a read or a filter: `props.read:N:secrets`.
    Secrets,
    /// set, delete and validate: `props.write:N`.
    Write,
    /// The public view of the schema: `props.describe:N:public`.
    Describe,
    /// The full view of the schema: `props.describe:N:full`.
    DescribeFull,
    /// audit.watch: `props.audit:N`.
    Audit,
    /// audit.watch here and, if every namespace grants it, on `*`: `props.audit:*`.
    AuditAll,
}

impl Capability {
    /// Its name for the namespace with this qualified name.
    pub(crate) fn name(self, qualified: &str) -> String {
        match self {
            Self::Read => format!("props.read:{qualified}"),
            Self::Secrets => format!("props.read:{qualified}:secrets"),
            Self::Write => format!("props.write:{qualified}"),
            Self::Describe => format!("props.describe:{qualified}:public"),
            Self::DescribeFull => format!("props.describe:{qualified}:full"),
            Self::Audit => format!("props.audit:{qualified}"),
            Self::AuditAll => "props.audit:*".to_owned(),
        }
    }
}

/// Decides what each peer may do in a namespace. By default the owner may do all, and others
/// nothing.
///
/// ```
/// use mixprops::{AuthPolicy, Capability};
///
/// let readable = AuthPolicy::new(|peer, capability| {
///     peer.is_owner() || capability == Capability::Read
/// });
/// ```
#[derive(Clone)]
pub struct AuthPolicy(Arc<Decision>);

type Decision = dyn Fn(&Peer, Capability) -> bool + Send + Sync;

impl AuthPolicy {
    /// A policy that asks `allows` for each request, so that should be quick.
    pub fn new(allows: impl Fn(&Peer, Capability) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(allows))
    }

    pub(crate) fn allows(&self, peer: &Peer, capability: Capability) -> bool {
        self.0(peer, capability)
            || (capability == Capability::Audit && self.0(peer, Capability::AuditAll))
    }

    pub(crate) fn allows_anything(&self, peer: &Peer) -> bool {
        use Capability::*;
        let all = [Read, Secrets, Write, Describe, DescribeFull, Audit];
        all.into_iter().any(|wanted| self.allows(peer, wanted))
    }
}

/// Refuses a verb that `needs` a higher conformance level than `subject` is served at.
pub(crate) fn require_level(
    subject: &str,
    level: ConformanceLevel,
    needs: ConformanceLevel,
) -> Result<()> {
    if level < needs {
        let message =
            format!("{subject} is served at conformance level {level}, and this needs {needs}");
        return Err(Error::new(ErrorCode::AuthDenied, message));
    }
    Ok(())
}

impl Default for AuthPolicy {
    fn default() -> Self {
        Self::new(|peer, _| peer.is_owner())
    }
}

impl fmt::Debug for AuthPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuthPolicy").finish_non_exhaustive()
    }
}
