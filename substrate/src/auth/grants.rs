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
    let resolved = grants.iter().map(|grant| {
        let capabilities: Vec<_> = grant.can.iter().copied().filter_map(capability).collect();
        Ok((resolve(&grant.to)?, capabilities))
    });
    let resolved = resolved.collect::<Result<Vec<_>>>()?;
    Ok(AuthPolicy::new(move |peer, wanted| {
        peer.is_owner()
            || resolved
                .iter()
                .any(|(who, can)| can.contains(&wanted) && who.includes(peer))
    }))
}

impl Who {
    fn includes(&self, peer: &Peer) -> bool {
        match *self {
            Self::User(uid) => peer.is_user(uid),
            Self::Group(gid) => peer.is_in_group(gid),
            Self::Anyone => true,
        }
    }
}

fn resolve(grantee: &Grantee) -> Result<Who> {
    let unknown =
        |kind, name| Error::invalid(format!("grants: this machine has no {kind} {name:?}"));
    Ok(match grantee {
        Grantee::Anyone => Who::Anyone,
        Grantee::User(Id::Number(uid)) => Who::User(*uid),
        Grantee::Group(Id::Number(gid)) => Who::Group(*gid),
        Grantee::User(Id::Name(name)) => {
            let user = User::from_name(name).ok().flatten();
            Who::User(user.ok_or_else(|| unknown("user", name))?.uid.as_raw())
        }
        Grantee::Group(Id::Name(name)) => {
            let group = Group::from_name(name).ok().flatten();
            Who::Group(group.ok_or_else(|| unknown("group", name))?.gid.as_raw())
        }
    })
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
