//! What a daemon with another declaration would make of a state folder.

use std::path::Path;
use std::sync::Arc;

use mixdata::Path as FieldPath;
use mixprops_backends::{Host, Sidecar};
use mixprops_reconcile::Outcome;
use mixprops_schema::{Declaration, Violation};

use crate::error::Result;
use crate::namespace::StoredNamespace;
use crate::view::View;

/// Why a daemon that declares this would be refused, or would find the namespace broken. Paths name
/// settings, as in [`Declaration::check`]. Nothing is written.
pub fn forecast(
    host: &Host,
    state_dir: &Path,
    mut declaration: Declaration,
) -> Result<Vec<Violation>> {
    let Some(stored) = predecessor(host, state_dir, &declaration)? else {
        return Ok(Vec::new());
    };
    if let Err(refusal) = stored.as_owner(|| Ok(stored.sidecar.require_storage(&declaration)?)) {
        return Ok(vec![Violation::new("storage", refusal.message)]);
    }
    let refusals = declaration.check_evolution(&stored.declaration);
    if !refusals.is_empty() {
        return Ok(refusals);
    }
    declaration.succeed(&stored.declaration);
    // The files move to a new name only when the daemon starts.
    declaration.name.clone_from(&stored.declaration.name);
    let checks = Arc::new(|_: &str, _: &_| Vec::new());
    let namespace = StoredNamespace::new(stored.sidecar, stored.service, declaration, checks);
    let mut view = View::read(&namespace, 0)?;
    // That is the verdict of the daemon that is to be replaced.
    view.refusal = None;
    Ok(match view.judge().outcome {
        Outcome::Refuse(problem) if !problem.is_held() => {
            let cause = problem.cause(&namespace.place());
            let message = format!("it would start broken: {cause}");
            vec![Violation::new(FieldPath::root(), message)]
        }
        _ => Vec::new(),
    })
}

/// The namespace as it is registered now, perhaps under a former name.
fn predecessor(
    host: &Host,
    state_dir: &Path,
    declaration: &Declaration,
) -> Result<Option<StoredNamespace>> {
    for name in [&declaration.name].into_iter().chain(&declaration.aliases) {
        let sidecar = Sidecar::new(host, state_dir, name);
        if sidecar.exists()? {
            return StoredNamespace::registered(sidecar);
        }
    }
    Ok(None)
}
