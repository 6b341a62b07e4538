//! A service on a simulated disk, and what an operator's commands do to it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mixprops::{Namespace, NamespaceSpec, Service, Timestamp};
use mixprops_backends::{
    Acknowledgement, Host, Inspection, RecordFile, Retention, Sidecar, Standing, StoreError,
    inspect_locked,
};
use mixprops_reconcile::{Evidence, Reading};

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
    builder
        .live_edits(false)
        .simulate(disk.host(), retention)
        .open()
}

/// Moves the simulated clock on, and does the background work at each time that it asks for.
pub(crate) fn let_time_pass(host: &Host, service: &Service, duration: Duration) {
    let end = host.clock.now() + duration;
    loop {
        let (next, now) = (service.run_due_work(), host.clock.now());
        if now >= end {
            return;
        }
        host.clock
            .sleep(next.min(end).saturating_duration_since(now));
    }
}

pub(crate) fn open(disk: &SimDisk, spec: NamespaceSpec) -> (Service, Namespace) {
    let service = open_with(disk, spec, Retention::default()).unwrap();
    let namespace = service.namespaces().next().unwrap();
    (service, namespace)
}

/// Acknowledges the divergence that there is, if any, in the name of the keys that it touches.
pub(crate) fn acknowledge(disk: &SimDisk) -> Result<Option<String>, StoreError> {
    let sidecar = Sidecar::new(&disk.host(), Path::new(STATE), "accounts");
    let Some((_, declaration)) = sidecar.registered()? else {
        return Ok(None);
    };
    let (lock, declaration) = (sidecar.lock_commits()?, &Arc::new(declaration));
    let Inspection {
        history,
        file,
        ancestry,
        ..
    } = inspect_locked(&lock, &RecordFile::of(&sidecar, declaration).unwrap(), 0)?;
    let evidence = Evidence {
        declaration,
        standing: &history.standing,
        ledger: &history.ledger,
        audit_key: &history.audit_key,
        accepted_text: &[],
        ancestry: &ancestry,
        is_starting: false,
        vetting: mixprops_reconcile::Vetting::Edits,
        request: None,
        acknowledgement: None,
        check: &|_, _| Vec::new(),
        check_state: &|_, _| Vec::new(),
        refusal: None,
    };
    let Ok(Reading { divergence, .. }) = evidence.read(file) else {
        return Ok(None);
    };
    let by = Vec::from_iter(divergence.changes.iter().map(|change| &*change.key)).join(" ");
    let given = Acknowledgement {
        token: evidence.token(&divergence).unwrap_or_default(),
        by: by.clone(),
        at: Timestamp::now(),
        new_history: !matches!(history.standing, Standing::Sound { .. }),
    };
    sidecar.acknowledge(&lock, &given).map(|()| Some(by))
}
