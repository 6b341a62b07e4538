//! Removes every former secret of a namespace from the state folder.

use std::path::PathBuf;

use mixprops_backends::Purge;
use serde::Serialize;

use crate::error::{ErrorKind, Result};
use crate::namespace::StoredNamespace;
use crate::repair::Run;
use crate::view::View;

/// What a purge did.
#[derive(Clone, Debug, Serialize)]
pub struct Purged {
    /// The service's name.
    pub service: String,
    /// The namespace's name within it.
    pub namespace: String,
    /// False for a dry run.
    pub written: bool,
    /// The files that were removed, or would be.
    pub removed: Vec<PathBuf>,
}

/// Removes the vault and every copy of the record file, or clears a database's free pages and log.
/// The history stays, but no restore can bring a secret back from before.
pub fn purge(namespace: &StoredNamespace, run: Run) -> Result<Purged> {
    let removed = namespace.locked(|lock| {
        let view = View::read_locked(namespace, lock, 0)?;
        let is_settled = match &namespace.file {
            Some(_) => view.is_accepted(),
            None => view.request.is_none(),
        };
        if !is_settled {
            return Err(ErrorKind::Unavailable.because(format_args!(
                "{} has a change that is not taken in, and the copies may be needed to undo it\n\
                 Settle that first; see {}",
                namespace.name,
                namespace.command("status"),
            )));
        }
        let purge = Purge::plan(
            lock,
            &namespace.sidecar,
            namespace.file.as_ref().zip(view.bytes()),
        )?;
        if run == Run::ForReal {
            purge.run(lock)?;
        }
        Ok(purge.paths)
    })?;
    Ok(Purged {
        service: namespace.service.clone(),
        namespace: namespace.declaration.name.clone(),
        written: run == Run::ForReal,
        removed,
    })
}
