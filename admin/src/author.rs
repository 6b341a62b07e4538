//! Who runs a command, and how that reaches the history.

use std::{env, fs};

use mixdata::Value;
use mixprops_backends::{Author, Authorship, CommitLock, Origin};
use mixprops_reconcile::Divergence;
use mixprops_schema::same_record;
use nix::unistd::{Uid, User, getuid};

use crate::error::{ErrorKind, Result};
use crate::rebuild::Version;
use crate::repair::Effect;
use crate::view::View;

/// The user of this process as the author of an edit, for this `cause`.
pub fn author(cause: Option<String>) -> Result<Author> {
    let limit = Origin::MAX_CAUSE_BYTES;
    if cause.as_ref().is_some_and(|it| it.len() > limit) {
        let message = format_args!("cause is longer than the limit of {limit} bytes");
        return Err(ErrorKind::Invalid.because(message));
    }
    let uid = getuid().as_raw();
    let from_kernel = login_uid(std::process::id()).filter(|&login| login != uid);
    // Where no login session is kept, as in most containers, there is only sudo's word.
    let from_sudo = || {
        let is_another = env::var("SUDO_UID").ok() != Some(uid.to_string());
        let name = env::var("SUDO_USER").ok();
        name.filter(|name| is_another && (1..=256).contains(&name.len()))
    };
    Ok(Author {
        by: actor_of(uid),
        login: from_kernel.map(user_name).or_else(from_sudo),
        cause,
    })
}

/// How events name the user `uid`.
pub fn actor_of(uid: u32) -> String {
    format!("operator:uid-{uid}")
}

/// The user whose login a process descends from, if the kernel keeps that. sudo and su leave it.
pub fn login_uid(pid: u32) -> Option<u32> {
    let text = fs::read_to_string(format!("/proc/{pid}/loginuid")).ok()?;
    text.trim().parse().ok().filter(|&uid| uid != u32::MAX)
}

/// The name of a user, or else `uid-<n>`.
pub fn user_name(uid: u32) -> String {
    match User::from_uid(Uid::from_raw(uid)) {
        Ok(Some(user)) => user.name,
        _ => format!("uid-{uid}"),
    }
}

/// The claims that hold once `author` has replaced what `view` saw by records with this
/// `divergence`. A record that was waiting already stays whose it was.
pub(crate) fn authorship(
    view: &View<'_>,
    lock: &CommitLock,
    divergence: &Divergence,
    author: &Author,
) -> Result<Authorship> {
    let (namespace, audit_key) = (view.namespace, &view.history.audit_key);
    let (schema, audit_epoch) = (
        &namespace.declaration.schema,
        view.history.ledger.audit_epoch,
    );
    let earlier = namespace.sidecar.authorship_in(lock, audit_epoch)?;
    let pending = namespace.file.as_ref().filter(|_| !view.is_accepted());
    let pending = pending.and_then(|file| Version::parse(view, file, view.merged_text()?.into()));
    let mut claims = Authorship::new(audit_epoch);
    for change in &divergence.changes {
        let (key, new) = (&change.key, change.new.as_ref());
        let was_waiting = pending
            .as_ref()
            .is_some_and(|it| match (it.records.get(key), new) {
                (Some(Value::Map(old)), Some(new)) => {
                    same_record(&schema.stored_form(old.clone()), new)
                }
                (old, new) => old.is_none() && new.is_none(),
            });
        let author = if was_waiting {
            earlier.author(audit_key, key, new)
        } else {
            Some(author)
        };
        if let Some(author) = author {
            claims.claim(audit_key, key, new, author);
        }
    }
    Ok(claims)
}

/// Leaves the claims to an edit that has been made. That stands even if they cannot be written.
pub(crate) fn sign(view: &View<'_>, lock: &CommitLock, claims: &Authorship, effect: &mut Effect) {
    if let Err(error) = view.namespace.sidecar.leave_authorship(lock, claims) {
        let warning = format!("Warning: the history will not say who made this edit: {error}");
        effect.notes.push(warning);
    }
}
