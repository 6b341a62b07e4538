//! A service on a simulated disk, and what an operator's commands do to it.

use std::path::Path;
use std::sync::Arc;

use mixprops::{Namespace, NamespaceSpec, Service, Timestamp};
use mixprops_backends::{
    Acknowledgement, History, Ledger, RecordFile, Retention, Sidecar, StoreError,
};
use mixprops_reconcile::assess;

use crate::sim::SimDisk;

pub(crate) const STATE: &str = "/state";
pub(crate) const SIDECAR: &str = "/state/accounts.sidecar";
pub(crate) const JOURNAL: &str = "/state/accounts.sidecar/history.journal.mix";
pub(crate) const KEY: &str = "/state/accounts.sidecar/audit.key";

pub(crate) fn open_with(
    disk: &SimDisk,
    spec: NamespaceSpec,
    retention: Retention,
) -> mixprops::Result<Service> {
    let builder = Service::builder("maild", STATE).register(spec);
    builder.__simulate(Arc::new(disk.clone()), retention).open()
}

pub(crate) fn open(disk: &SimDisk, spec: NamespaceSpec) -> (Service, Namespace) {
    let service = open_with(disk, spec, Retention::default()).unwrap();
    let namespace = service.namespaces().next().unwrap();
    (service, namespace)
}

/// Acknowledges the divergence that there is, if any, in the name of the keys that it touches.
pub(crate) fn acknowledge(disk: &SimDisk) -> Result<Option<String>, StoreError> {
    let sidecar = Sidecar::new(Arc::new(disk.clone()), Path::new(STATE), "accounts");
    let Some((_, declaration)) = sidecar.registered()? else {
        return Ok(None);
    };
    let _lock = sidecar.lock_commits()?;
    let format = mixprops_text::Format::of_storage(declaration.storage).unwrap();
    let survey = RecordFile::new(sidecar.clone(), declaration.clone().into(), format).survey(0)?;
    let (ledger, new_history) = match survey.history {
        History::Sound { ledger, .. } => (ledger, false),
        _ => (Ledger::new(&declaration), true),
    };
    let (found, key) = (survey.sighting.found, &survey.audit_key);
    let Ok(reading) = assess(found, &declaration.schema, &ledger, key, &|_, _| Vec::new()).0 else {
        return Ok(None);
    };
    let keys = reading.divergence.changes.iter().map(|change| &*change.key);
    let by = Vec::from_iter(keys).join(" ");
    sidecar.acknowledge(&Acknowledgement {
        token: reading.divergence.token(&ledger, key),
        by: by.clone(),
        at: Timestamp::now(),
        new_history,
    })?;
    Ok(Some(by))
}
