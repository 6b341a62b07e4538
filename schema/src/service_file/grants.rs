//! Who, besides the daemon's own user and root, may do what.

use mixdata::Value;

use crate::Violation;
use crate::choice::choice;
use crate::settings::{Read, Setting, Settings, expected, listed};

/// One entry of a namespace's `grants`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// Who gets it.
    pub to: Grantee,
    /// What they may do, with all that is implied: read and write bring describe, and write brings
    /// describe_full.
    pub can: Vec<Permission>,
}

/// Whom a grant is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grantee {
    /// One user.
    User(Id),
    /// The members of a group.
    Group(Id),
    /// Whoever can reach the socket.
    Anyone,
    /// Whoever holds this local name at the broker.
    Peer(String),
}

/// A user or a group, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Id {
    /// A name, to be looked up.
    Name(String),
    /// A uid or gid.
    Number(u32),
}

choice! {
    /// Something that a grant allows.
    #[derive(PartialOrd, Ord)]
    Permission {
        /// get, list and watch.
        Read = "read",
        /// Naming a secret field in a read.
        Secrets = "secrets",
        /// set, delete and validate.
        Write = "write",
        /// The public view of the schema.
        Describe = "describe",
        /// The full view of the schema.
        DescribeFull = "describe_full",
        /// audit.watch.
        Audit = "audit",
    }
}

/// [`is_peer_name`] in words.
pub const PEER_NAME_RULE: &str = "a name at the broker has 2 to 31 of a-z, 0-9 and `-`, with a letter first, and is not `noded` or `noded-…`";

/// Whether the broker would register `name`.
pub fn is_peer_name(name: &str) -> bool {
    (2..=31).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && name.split('-').next() != Some("noded")
}

pub(super) fn read_grants(value: &Value) -> Read<Option<Vec<Grant>>> {
    listed(value, |grant| Settings::read(grant, read_grant))
}

fn read_grant(settings: &mut Settings) -> Option<Grant> {
    let user = settings.get("user").map(Grantee::User);
    let group = settings.get("group").map(Grantee::Group);
    let anyone = settings.get::<bool>("anyone");
    let peer = settings.get::<String>("peer");
    if peer.as_ref().is_some_and(|name| !is_peer_name(name)) {
        settings.report(
            Violation::new("peer", "no caller can have this name").with_hint(PEER_NAME_RULE),
        );
    }
    let named = ["user", "group", "peer", "anyone"].map(|who| settings.has(who));
    if named.iter().filter(|&&named| named).count() != 1 || anyone == Some(false) {
        let message = "a grant needs exactly one of `user`, `group`, `peer` and `anyone: true`";
        settings.report(Violation::whole(message));
    }
    settings.require("can", r#"list what is allowed, as in `can: ["read"]`"#);
    let mut can: Vec<Permission> = settings.get("can")?;
    if can.contains(&Permission::Write) {
        can.extend([Permission::Describe, Permission::DescribeFull]);
    }
    if can.contains(&Permission::Read) {
        can.push(Permission::Describe);
    }
    can.sort_unstable();
    can.dedup();
    let to = user
        .or(group)
        .or(peer.map(Grantee::Peer))
        .or(anyone.map(|_| Grantee::Anyone))?;
    Some(Grant { to, can })
}

impl Setting for Id {
    fn read(value: &Value) -> Result<Self, Violation> {
        match (value.as_u64().map(u32::try_from), value.as_str()) {
            (Some(Ok(number)), _) => Ok(Self::Number(number)),
            (_, Some(name)) => Ok(Self::Name(name.into())),
            _ => Err(expected("a name, or an id that fits in 32 bits", value)),
        }
    }
}
