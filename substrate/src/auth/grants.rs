//! The `grants` of a service file as a policy, and the user database behind them.

use mixprops_schema::{Grant, Grantee, Id, Permission};
use nix::unistd::{Group, Uid, User};

use super::{AuthPolicy, Capability, Peer};
use crate::api::{Error, Result};

enum Who {
    User(u32),
    Group(u32),
    Anyone,
}

/// The default policy, and on top of it what `grants` give. Names are looked up now.
pub(crate) fn policy_of(grants: &[Grant]) -> Result<AuthPolicy> {
    let (mut resolved, mut by_name) = (Vec::new(), Vec::new());
    for grant in grants {
        let capabilities: Vec<_> = grant.can.iter().copied().filter_map(capability).collect();
        match &grant.to {
            Grantee::Peer(name) => by_name.push((name, capabilities)),
            Grantee::Anyone => resolved.push((Who::Anyone, capabilities)),
            Grantee::User(id) => resolved.push((Who::User(uid_of(id)?), capabilities)),
            Grantee::Group(id) => resolved.push((Who::Group(gid_of(id)?), capabilities)),
        }
    }
    let policy = AuthPolicy::new(move |peer, wanted| {
        peer.is_owner()
            || resolved
                .iter()
                .any(|(who, can)| can.contains(&wanted) && who.includes(peer))
    });
    Ok(by_name
        .into_iter()
        .fold(policy, |policy, (name, can)| policy.grant_peer(name, can)))
}

impl Who {
    fn includes(&self, peer: &Peer) -> bool {
        match *self {
            Self::User(uid) => peer.is_user(uid),
            Self::Group(gid) => peer.is_in_group(gid),
            Self::Anyone => !peer.is_through_broker(),
        }
    }
}

fn uid_of(user: &Id) -> Result<u32> {
    look_up("user", user, |name| {
        Some(User::from_name(name).ok()??.uid.as_raw())
    })
}

fn gid_of(group: &Id) -> Result<u32> {
    look_up("group", group, |name| {
        Some(Group::from_name(name).ok()??.gid.as_raw())
    })
}

fn look_up(kind: &str, id: &Id, find: impl Fn(&str) -> Option<u32>) -> Result<u32> {
    match id {
        Id::Number(number) => Ok(*number),
        Id::Name(name) => find(name)
            .ok_or_else(|| Error::invalid(format!("grants: this machine has no {kind} {name:?}"))),
    }
}

fn capability(permission: Permission) -> Option<Capability> {
    Some(match permission {
        Permission::Read => Capability::Read,
        Permission::Secrets => Capability::Secrets,
        Permission::Write => Capability::Write,
        Permission::Describe => Capability::Describe,
        Permission::DescribeFull => Capability::DescribeFull,
        Permission::Audit => Capability::Audit,
        _ => return None,
    })
}

/// The groups of a user, for a peer whose own are not known.
pub(super) fn groups_of(uid: u32, gid: u32) -> Vec<u32> {
    let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
    user.and_then(|user| group_list(&user.name, gid))
        .unwrap_or_default()
}

#[cfg(not(target_vendor = "apple"))]
fn group_list(user: &str, gid: u32) -> Option<Vec<u32>> {
    let groups = nix::unistd::getgrouplist(&std::ffi::CString::new(user).ok()?, gid.into()).ok()?;
    Some(groups.into_iter().map(|group| group.as_raw()).collect())
}

#[cfg(target_vendor = "apple")]
fn group_list(_: &str, _: u32) -> Option<Vec<u32>> {
    None
}
