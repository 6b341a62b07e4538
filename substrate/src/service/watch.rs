//! The watches that span a whole service.

use mixprops_schema::ConformanceLevel::{self, L2, L5};

use super::Service;
use crate::api::{AuditEvent, Result, ServiceEvent};
use crate::auth::Capability;
use crate::flat::PathFeed;
use crate::namespace::{Namespace, Present, to_auditor, to_watcher};
use crate::watch::{Feed, Watch};

impl Service {
    /// The changes from now on in the flat tree, and in every namespace that the caller may read.
    pub fn watch_all(&self) -> Result<Watch<ServiceEvent>> {
        self.admit(L2)?;
        let present = |event, hosted: &_| ServiceEvent::Record(Box::new(to_watcher(event, hosted)));
        let readable = self
            .namespaces()
            .filter(|namespace| namespace.admit(Capability::Read, L2).is_ok());
        let flat: Box<dyn Feed<_>> =
            Box::new(PathFeed::new(&self.shared.flat, "", ServiceEvent::Path));
        Ok(Watch::new(
            readable
                .map(|namespace| live_feed(namespace, present))
                .chain([flat]),
        ))
    }

    /// The audit events of every namespace from now on. A peer needs [`Capability::AuditAll`].
    pub fn audit_all(&self) -> Result<Watch<AuditEvent>> {
        (self.namespaces()).try_for_each(|namespace| {
            namespace.admit(Capability::AuditAll, ConformanceLevel::L0)
        })?;
        self.admit(L5)?;
        let audited = self
            .namespaces()
            .filter(|namespace| namespace.admit(Capability::AuditAll, L5).is_ok());
        Ok(Watch::new(
            audited.map(|namespace| live_feed(namespace, to_auditor)),
        ))
    }
}

fn live_feed<T: 'static>(namespace: Namespace, present: Present<T>) -> Box<dyn Feed<T>> {
    let nseq = namespace.published().read().ledger.nseq;
    namespace.hosted.feed(nseq, present)
}
