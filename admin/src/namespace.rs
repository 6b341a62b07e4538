//! One namespace of a state folder, seen from outside its daemon.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixdata::Map;
use mixprops_backends::{CommitLock, Host, RecordFile, Sidecar, StoreError};
use mixprops_reconcile::{Problem, Subject};
use mixprops_schema::{Declaration, Violation, fault_count, is_dotted_name, suggest};

use crate::error::{AdminError, ErrorKind, Result};
use crate::owner::as_owner_of;

/// More mistakes than this are only counted.
pub(crate) const LISTED_MISTAKES: usize = 20;

/// A daemon's own checks, given a key and a stored record.
pub type Checks = Arc<dyn Fn(&str, &Map) -> Vec<Violation> + Send + Sync>;

/// What the commands work on.
pub struct StoredNamespace {
    /// The name of its service.
    pub service: String,
    /// Its schema and policies.
    pub declaration: Arc<Declaration>,
    /// Such as `maild.accounts`.
    pub(crate) name: String,
    /// Only the daemon's own program has any. For others, the note of its refusal stands in.
    pub(crate) checks: Checks,
    pub(crate) sidecar: Sidecar,
    pub(crate) file: Option<RecordFile>,
}

impl StoredNamespace {
    /// The namespace called `name`, such as `accounts` or `maild.accounts`, among those that a
    /// daemon's program has `declared`.
    pub fn among(
        host: &Host,
        state_dir: &Path,
        service: &str,
        declared: impl IntoIterator<Item = (Declaration, Checks)>,
        name: &str,
    ) -> Result<Self> {
        let mut known = Vec::new();
        for (declaration, checks) in declared {
            let sidecar = Sidecar::new(host, state_dir, &declaration.name);
            let namespace = Self::new(sidecar, service.to_owned(), declaration, checks);
            if name == namespace.name || name == namespace.declaration.name {
                return Ok(namespace);
            }
            known.push(namespace.name);
        }
        Err(unknown(service, name, &known))
    }

    /// A namespace as its daemon last registered it. `name` is such as `maild.accounts`.
    pub fn open(host: &Host, state_dir: &Path, name: &str) -> Result<Self> {
        let own = name.split_once('.').map(|(_, own)| own);
        if let Some(own) = own.filter(|own| is_dotted_name(own))
            && let Some(found) = Self::registered(Sidecar::new(host, state_dir, own))?
            && found.name == name
        {
            return Ok(found);
        }
        let known = Vec::from_iter(Self::all(host, state_dir)?.into_iter().map(|it| it.name));
        Err(unknown(state_dir.display(), name, &known))
    }

    /// The namespace that a daemon has registered in `sidecar`, if any.
    pub fn registered(sidecar: Sidecar) -> Result<Option<Self>> {
        let registered = as_owner_of(sidecar.folder(), || match sidecar.registered() {
            Err(error @ StoreError::Damaged { .. }) => Err(unregistered(error)),
            registered => Ok(registered?),
        })?;
        Ok(registered.map(|(service, declaration)| {
            Self::new(sidecar, service, declaration, Arc::new(|_, _| Vec::new()))
        }))
    }

    pub(crate) fn new(
        sidecar: Sidecar,
        service: String,
        declaration: Declaration,
        checks: Checks,
    ) -> Self {
        let declaration = Arc::new(declaration);
        Self {
            name: format!("{service}.{}", declaration.name),
            file: RecordFile::of(&sidecar, &declaration),
            service,
            declaration,
            checks,
            sidecar,
        }
    }

    /// All that a daemon has registered in a state folder, but for those that cannot be read.
    pub fn all(host: &Host, state_dir: &Path) -> Result<Vec<Self>> {
        let registered = sidecars(host, state_dir)?.into_iter().map(Self::registered);
        Ok(registered.flatten().flatten().collect())
    }

    /// Such as `maild.accounts`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its record file, if it has one.
    pub fn file(&self) -> Option<&RecordFile> {
        self.file.as_ref()
    }

    /// The folder of its history.
    pub fn sidecar_folder(&self) -> &Path {
        self.sidecar.folder()
    }

    /// As over the socket, an empty key names a singleton's record.
    pub(crate) fn stored_key<'k>(&'k self, key: &'k str) -> &'k str {
        let canonical = self.declaration.schema.canonical_key();
        canonical.filter(|_| key.is_empty()).unwrap_or(key)
    }

    /// The record file, for a command that has no meaning without one.
    pub(crate) fn require_file(&self) -> Result<&RecordFile> {
        let (name, storage) = (&self.name, self.declaration.storage);
        self.file.as_ref().ok_or_else(|| {
            ErrorKind::Invalid.because(format_args!(
                "{name} is in `{storage}` storage, so it has no file to edit by hand; change it with `mixprops set`"
            ))
        })
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        let file = self.file.as_ref().map(RecordFile::path);
        Subject {
            name: &self.name,
            state_dir: self.sidecar.state_dir(),
            file,
        }
    }

    /// The file that a pending edit is in.
    pub(crate) fn place(&self) -> PathBuf {
        self.file.as_ref().map_or_else(
            || self.sidecar.restore_request_file(),
            |file| file.path().to_owned(),
        )
    }

    /// A command on this namespace, in backticks and fit to paste.
    pub(crate) fn command(&self, words: &str) -> String {
        format!("`{}`", self.subject().command(words))
    }

    /// The cause of a `problem`, and then the command that helps, on lines of their own.
    pub(crate) fn describe(&self, problem: &Problem) -> String {
        let path = &self.place();
        let mut lines = vec![problem.cause(path)];
        if let Problem::Invalid(errors) = problem {
            let listed = errors
                .iter()
                .filter(|it| it.omitted == 0)
                .take(LISTED_MISTAKES);
            lines = listed
                .map(|one| Problem::Invalid(vec![one.clone()]).cause(path))
                .collect();
            let more = fault_count(errors) - lines.len();
            lines.extend((more > 0).then(|| format!("and {more} more")));
        }
        lines.push(problem.remedy(self.subject()));
        lines.join("\n")
    }

    /// The error of a command that `problem` stands in the way of.
    pub(crate) fn refusal(&self, problem: &Problem) -> AdminError {
        let state = if problem.is_held() { "held" } else { "broken" };
        ErrorKind::Unavailable.because(format_args!(
            "{} is {state}\n{}",
            self.name,
            self.describe(problem)
        ))
    }

    /// Runs `work` as the sidecar's owner.
    pub(crate) fn as_owner<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        as_owner_of(self.sidecar.folder(), || {
            if !self.sidecar.exists()? {
                let (name, folder) = (&self.name, self.sidecar.state_dir().display());
                return Err(ErrorKind::NotFound.because(format_args!(
                    "{folder} has no {name} yet; start its daemon once"
                )));
            }
            work()
        })
    }

    /// The same, between two of the daemon's commits.
    pub(crate) fn locked<T: Send>(
        &self,
        work: impl FnOnce(&CommitLock) -> Result<T> + Send,
    ) -> Result<T> {
        self.as_owner(|| {
            let lock = self.sidecar.lock_commits()?;
            // It may have been migrated while someone sat in an editor.
            self.sidecar.require_storage(&self.declaration)?;
            // A command that was killed may have left half a copy.
            self.sidecar.sweep(&lock)?;
            work(&lock)
        })
    }
}

impl fmt::Debug for StoredNamespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StoredNamespace({})", self.name)
    }
}

/// The sidecars of a state folder, at least one.
pub(crate) fn sidecars(host: &Host, state_dir: &Path) -> Result<Vec<Sidecar>> {
    let lack = match Sidecar::all(host, state_dir) {
        Ok(all) if all.is_empty() => "has no namespace that a daemon has registered",
        Err(StoreError::Io { cause, .. }) if cause.kind() == std::io::ErrorKind::NotFound => {
            "does not exist"
        }
        all => return Ok(all?),
    };
    let folder = state_dir.display();
    Err(ErrorKind::NotFound.because(format_args!(
        "{folder} {lack}; name the folder that the daemon uses with --state-dir"
    )))
}

fn unknown(place: impl fmt::Display, name: &str, known: &[String]) -> AdminError {
    let help = match suggest(name, known.iter().map(String::as_str)) {
        Some(meant) => format!("; did you mean {meant}?"),
        None if known.is_empty() => String::new(),
        None => format!("; it has {}", known.join(", ")),
    };
    ErrorKind::NotFound.because(format_args!("{place} has no namespace {name}{help}"))
}

pub(crate) fn unregistered(cause: impl fmt::Display) -> AdminError {
    ErrorKind::Storage.because(format_args!(
        "{cause}. Restart the daemon, which writes it afresh"
    ))
}
