//! The operator's commands, as far as they need the daemon's own program.

use std::sync::Arc;

use mixprops_admin::{Checks, Consent, StoredNamespace, acknowledge};
use mixprops_backends::Sidecar;

use super::ServiceBuilder;
use crate::api::{Error, Result};

impl ServiceBuilder {
    /// Does the job of a daemon's `--acknowledge-reconcile` flag, in place of [`open`](Self::open):
    /// lets in the hand edit that holds `namespace`, if it passes the validators, and no later one.
    ///
    /// `namespace` is such as `accounts` or `maild.accounts`. The daemon may be running or not.
    /// Returns a report for the operator, which shows no secret. It is no error if nothing is held.
    pub fn acknowledge_reconcile(self, namespace: &str) -> Result<String> {
        let namespace = self.stored_namespace(namespace)?;
        let repair = acknowledge(&namespace, Consent::Edit, None)?.conclude(&namespace)?;
        if repair.is_complete() {
            Ok(repair.to_string())
        } else {
            Err(Error::unavailable(repair.to_string()))
        }
    }

    /// A namespace as this builder declares it, for an operator's command in place of serving.
    #[doc(hidden)]
    pub fn stored_namespace(self, name: &str) -> Result<StoredNamespace> {
        let declared = self.specs.into_iter().map(|mut spec| {
            let sidecar = Sidecar::new(&self.host, &self.state_dir, &spec.declaration.name);
            if let Ok(Some((_, stored))) = sidecar.registered() {
                spec.declaration.succeed(&stored);
            }
            let (schema, validators) = (spec.declaration.schema.clone(), spec.validators);
            let checks: Checks = Arc::new(move |key, record| validators.run(&schema, key, record));
            (spec.declaration, checks)
        });
        Ok(StoredNamespace::among(
            &self.host,
            &self.state_dir,
            &self.name,
            declared,
            name,
        )?)
    }
}
