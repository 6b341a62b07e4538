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

/// The process at the other end of a socket, as the kernel names it, or a caller behind a broker.
#[derive(Clone, Debug)]
pub struct Peer {
    uid: u32,
    gid: u32,
    pid: Option<u32>,
    groups: Arc<OnceLock<Vec<u32>>>,
    has_hung_up: Arc<AtomicBool>,
    /// The user who had logged in, if that is another, and their name once a write has needed it.
    login: Option<(u32, Arc<OnceLock<String>>)>,
    route: Route,
}

#[derive(Clone, Debug)]
enum Route {
    Socket,
    /// With the local name that the caller holds there, if any.
    Broker(Option<Arc<str>>),
}

/// The uid and gid of a caller whose own are not known. No process can have it.
const NO_ID: u32 = u32::MAX;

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
            route: Route::Socket,
        }
    }

    /// A caller behind a broker, with its local `name` there, and its uid and gid if those are
    /// verified.
    #[doc(hidden)]
    pub fn through_broker(name: Option<&str>, verified: Option<(u32, u32)>) -> Self {
        let (uid, gid) = verified.unwrap_or((NO_ID, NO_ID));
        Self {
            route: Route::Broker(name.map(Into::into)),
            ..Self::new(uid, gid, None)
        }
    }

    /// Whether it calls through a broker. A policy is asked about it only if its uid is verified.
    pub fn is_through_broker(&self) -> bool {
        matches!(self.route, Route::Broker(_))
    }

    fn broker_name(&self) -> Option<&str> {
        match &self.route {
            Route::Broker(name) => name.as_deref(),
            Route::Socket => None,
        }
    }

    fn is_verified(&self) -> bool {
        self.uid != NO_ID
    }

    /// What to call it in a refusal.
    pub(crate) fn describe(&self) -> String {
        match self.broker_name() {
            _ if self.is_verified() => format!("uid {}", self.uid),
            Some(name) => format!("the peer {name}"),
            None => "an unverified caller".into(),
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
            actor: match &self.route {
                Route::Socket => actor_of(self.uid),
                Route::Broker(_) if self.is_verified() => format!("broker:uid-{}", self.uid),
                Route::Broker(name) => format!("peer:{}", name.as_deref().unwrap_or_default()),
            },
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
        self.is_verified() && self.uid == uid && !is_unmapped_user(uid)
    }

    /// Whether `gid` is its primary group, or one of its [others](Self::with_groups_of).
    pub fn is_in_group(&self, gid: u32) -> bool {
        let from_database = || grants::groups_of(self.uid, self.gid);
        self.is_user(self.uid)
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
pub struct AuthPolicy {
    decide: Arc<Decision>,
    by_name: Vec<(String, Capability)>,
}

type Decision = dyn Fn(&Peer, Capability) -> bool + Send + Sync;

impl AuthPolicy {
    /// A policy that asks `allows` for each request, so that should be quick.
    pub fn new(allows: impl Fn(&Peer, Capability) -> bool + Send + Sync + 'static) -> Self {
        Self {
            decide: Arc::new(allows),
            by_name: Vec::new(),
        }
    }

    /// Also gives `capabilities` to whoever holds the local `name` at the broker. Any process on
    /// the machine may take a name that is free, so `Secrets` still needs a verified uid.
    #[must_use]
    pub fn grant_peer(
        mut self,
        name: &str,
        capabilities: impl IntoIterator<Item = Capability>,
    ) -> Self {
        self.by_name
            .extend(capabilities.into_iter().map(|it| (name.to_owned(), it)));
        self
    }

    pub(crate) fn allows(&self, peer: &Peer, capability: Capability) -> bool {
        let has = |wanted| {
            let is_granted = |(name, granted): &(String, _)| {
                *granted == wanted && peer.broker_name() == Some(name)
            };
            (peer.is_verified() && (self.decide)(peer, wanted))
                || self.by_name.iter().any(is_granted)
        };
        match capability {
            Capability::Secrets => peer.is_verified() && has(capability),
            Capability::Audit => has(capability) || has(Capability::AuditAll),
            _ => has(capability),
        }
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
