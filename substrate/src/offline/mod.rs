//! What an operator does to a state folder, with the daemon up or down.
//!
//! These are the `mixprops` commands `status`, `diff`, `log`, `verify`, `edit`, `restore`, `check`
//! and `--acknowledge-reconcile`. None writes the journal, and none shows a secret. Each report
//! displays as text for people, and serializes as the command's `--json` output. Called by root,
//! they touch files only as the owner of the namespace's sidecar.
//!
//! The commands are supported, but this API is the binary's and may change. A daemon has
//! [`ServiceBuilder::acknowledge_reconcile`].

mod acknowledge;
mod changes;
mod check;
mod copies;
mod database;
mod diff;
mod edit;
mod inspection;
mod install;
mod log;
mod owner;
mod rebuild;
mod repair;
mod restore;
mod status;
mod verdict;
mod verify;

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use mixprops_backends::{Disk, Lock, OsDisk, RecordFile, Sidecar, StoreError};
use mixprops_reconcile::command_line;
use mixprops_schema::{Declaration, is_dotted_name, suggest};

use crate::validators::Validators;
use crate::{Error, ErrorCode, NamespaceSpec, Result, ServiceBuilder};

pub use diff::Diff;
pub use edit::{Draft, Submission};
pub use log::LogEntry;
pub use repair::Repair;
pub use status::{State, Status, status};
pub use verify::Verification;

/// One namespace of a state folder, seen from outside its daemon.
pub struct StoredNamespace {
    service: String,
    declaration: Arc<Declaration>,
    /// Only the daemon's own program has any. For others, its verdict stands in for them.
    validators: Validators,
    sidecar: Sidecar,
}

impl ServiceBuilder {
    /// A namespace as this builder declares it, for an operator's command in place of serving.
    /// `name` is such as `accounts` or `maild.accounts`.
    #[doc(hidden)]
    pub fn offline(mut self, name: &str) -> Result<StoredNamespace> {
        let service = self.name.clone();
        let named = |spec: &NamespaceSpec| {
            let own = &spec.declaration.name;
            name == own || name == format!("{service}.{own}")
        };
        let Some(position) = self.specs.iter().position(named) else {
            let known = self.specs.iter().map(|spec| &spec.declaration.name);
            let known: Vec<_> = known.map(|own| format!("{service}.{own}")).collect();
            return Err(unknown(&service, name, &known));
        };
        let spec = self.specs.swap_remove(position);
        Ok(StoredNamespace {
            sidecar: Sidecar::new(disk(), &self.state_dir, &spec.declaration.name),
            service,
            declaration: Arc::new(spec.declaration),
            validators: spec.validators,
        })
    }
}

impl StoredNamespace {
    /// A namespace as its daemon last registered it. `name` is such as `maild.accounts`.
    pub fn open(state_dir: impl AsRef<Path>, name: &str) -> Result<Self> {
        let state_dir = state_dir.as_ref();
        let own = name.split_once('.').map(|(_, own)| own);
        if let Some(own) = own.filter(|own| is_dotted_name(own))
            && let Some(found) = Self::registered(Sidecar::new(disk(), state_dir, own))?
            && found.name() == name
        {
            return Ok(found);
        }
        let registered = sidecars(state_dir)?.into_iter().map(Self::registered);
        let known: Vec<_> = (registered.flatten().flatten())
            .map(|namespace| namespace.name())
            .collect();
        Err(unknown(state_dir.display(), name, &known))
    }

    fn registered(sidecar: Sidecar) -> Result<Option<Self>> {
        let read = || match sidecar.registered() {
            Err(error @ StoreError::Damaged { .. }) => Err(unregistered(error)),
            registered => registered.map_err(explain),
        };
        let registered = owner::as_owner_of(sidecar.folder(), read)?;
        Ok(registered.map(|(service, declaration)| Self {
            service,
            declaration: Arc::new(declaration),
            validators: Validators::default(),
            sidecar,
        }))
    }

    fn name(&self) -> String {
        format!("{}.{}", self.service, self.declaration.name)
    }

    /// As over the socket, an empty key names a singleton's record.
    fn stored_key<'k>(&'k self, key: &'k str) -> &'k str {
        let canonical = self.declaration.schema.canonical_key();
        canonical.filter(|_| key.is_empty()).unwrap_or(key)
    }

    fn file(&self) -> Option<RecordFile> {
        let format = mixprops_text::Format::of_storage(self.declaration.storage)?;
        let declaration = self.declaration.clone();
        Some(RecordFile::new(self.sidecar.clone(), declaration, format))
    }

    /// The record file, for a command that has no meaning without one.
    fn require_file(&self) -> Result<RecordFile> {
        self.file().ok_or_else(|| {
            Error::invalid(format!(
                "{} is in `{}` storage, so it has no file to edit by hand; change it with {}",
                self.name(),
                self.declaration.storage,
                "`mixprops set`",
            ))
        })
    }

    /// A command on this namespace, in backticks and fit to paste.
    fn command(&self, words: &str) -> String {
        let line = command_line(words, &self.name(), self.sidecar.state_dir());
        format!("`{line}`")
    }

    /// Runs `work` as the sidecar's owner, between two of the daemon's commits.
    fn locked<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.with_lock(|_lock| work())
    }

    fn with_lock<T: Send>(&self, work: impl FnOnce(Lock) -> Result<T> + Send) -> Result<T> {
        owner::as_owner_of(self.sidecar.folder(), || {
            if !self.sidecar.exists().map_err(explain)? {
                let (name, folder) = (self.name(), self.sidecar.state_dir().display());
                let message = format!("{folder} has no {name} yet; start its daemon once");
                return Err(Error::new(ErrorCode::NotFound, message));
            }
            work(self.sidecar.lock_commits().map_err(explain)?)
        })
    }
}

impl fmt::Debug for StoredNamespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StoredNamespace({})", self.name())
    }
}

fn disk() -> Arc<dyn Disk> {
    Arc::new(OsDisk)
}

/// The sidecars of a state folder, at least one.
fn sidecars(state_dir: &Path) -> Result<Vec<Sidecar>> {
    let lacking = |what: &str| {
        let message = format!(
            "{} {what}; name the folder that the daemon uses with --state-dir",
            state_dir.display()
        );
        Err(Error::new(ErrorCode::NotFound, message))
    };
    match Sidecar::all(&disk(), state_dir) {
        Ok(all) if all.is_empty() => lacking("has no namespace that a daemon has registered"),
        Err(StoreError::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
            lacking("does not exist")
        }
        all => all.map_err(explain),
    }
}

fn unknown(place: impl fmt::Display, name: &str, known: &[String]) -> Error {
    let help = match suggest(name, known.iter().map(String::as_str)) {
        Some(meant) => format!("; did you mean {meant}?"),
        None if known.is_empty() => String::new(),
        None => format!("; it has {}", known.join(", ")),
    };
    let message = format!("{place} has no namespace {name}{help}");
    Error::new(ErrorCode::NotFound, message)
}

fn unregistered(cause: impl fmt::Display) -> Error {
    let message = format!("{cause}. Restart the daemon, which writes it afresh");
    Error::new(ErrorCode::StorageError, message)
}

fn explain(error: StoreError) -> Error {
    match &error {
        StoreError::Io { cause, .. } if cause.kind() == ErrorKind::PermissionDenied => Error::new(
            ErrorCode::AuthDenied,
            format!("{error}. Run this as root or as the daemon's user, who must own the sidecar"),
        ),
        _ => Error::storage(error),
    }
}

/// Such as "1 record" or "2 records".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
