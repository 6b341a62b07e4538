//! A namespace's way into an outage, and out of it.

use mixprops_backends::{Acknowledgement, Digest, RecordFile, StoreError};
use mixprops_reconcile::{Assessment, Reading, Trouble};

use super::Core;
use crate::hooks::Reconciled;
use crate::{Outage, OutageKind};

type Result<T> = std::result::Result<T, StoreError>;

impl Core {
    /// Whatever `acknowledgement` was for is over.
    pub(super) fn serve(
        &self,
        file: &RecordFile,
        acknowledgement: Option<Acknowledgement>,
    ) -> Result<()> {
        file.sidecar().leave_verdict(None);
        acknowledgement
            .iter()
            .try_for_each(|given| file.sidecar().retire(given))?;
        self.set_outage(None);
        Ok(())
    }

    /// An `acknowledgement` that does not lift the hold is void.
    pub(super) fn hold(
        &self,
        file: &RecordFile,
        trouble: &Trouble,
        acknowledgement: Option<Acknowledgement>,
    ) -> Result<()> {
        file.sidecar().leave_verdict(None);
        self.report(file, trouble);
        acknowledgement
            .iter()
            .try_for_each(|given| file.sidecar().retire(given))
    }

    /// The reading of the file with this `hash`. If there is none, the namespace is now broken.
    pub(super) fn usable(
        &self,
        file: &RecordFile,
        hash: Option<Digest>,
        assessment: Assessment,
    ) -> Option<Reading> {
        let reading = assessment.0.inspect_err(|trouble| {
            self.leave_rejection(file, hash, trouble);
            self.report(file, trouble);
        });
        reading.ok()
    }

    fn report(&self, file: &RecordFile, trouble: &Trouble) {
        let kind = if trouble.is_held() {
            OutageKind::Held
        } else {
            OutageKind::Broken
        };
        let remedy = trouble.remedy(&self.qualified, file.sidecar().state_dir());
        self.set_outage(Some((
            kind,
            format!("{}. {remedy}", trouble.cause(file.path())),
        )));
    }

    pub(super) fn set_outage(&self, outage: Option<(OutageKind, String)>) {
        self.set_outage_then(outage, Vec::new());
    }

    pub(super) fn set_outage_then(
        &self,
        outage: Option<(OutageKind, String)>,
        reconciled: Vec<Reconciled>,
    ) {
        let outage = outage.map(|(kind, cause)| {
            let message = format!("{} is {kind}: {cause}", self.qualified);
            Outage { kind, message }
        });
        let (was, has_served) = {
            let state = self.state.read();
            (state.outage.clone(), state.has_served)
        };
        let starts_serving = outage.is_none() && (was.is_some() || !has_served);
        if was != outage || starts_serving {
            let mut state = self.state.write();
            state.outage.clone_from(&outage);
            state.has_served |= starts_serving;
        }
        if was != outage {
            match &outage {
                Some(outage) => tracing::warn!("{outage}"),
                None => tracing::info!("{} is serving", self.qualified),
            }
            self.on_outage
                .iter()
                .for_each(|listener| listener(&self.declaration.name, outage.as_ref()));
        }
        if starts_serving {
            self.mirror_to_flat_tree();
        }
        if starts_serving || !reconciled.is_empty() {
            self.follow_up(reconciled);
        }
    }

    pub(super) fn mirror_to_flat_tree(&self) {
        let state = self.state.read();
        if let Some(key) = self
            .declaration
            .schema
            .canonical_key()
            .filter(|_| self.declaration.flat && state.has_served)
        {
            self.flat.mirror(
                &self.declaration,
                state.ledger.get(key).map(|record| &**record),
                None,
            );
        }
    }
}
