//! The verbs of one namespace.

#[cfg(feature = "tokio")]
mod awaitable;
mod list;
mod read;
mod saga;
mod write;

use std::fmt;
use std::sync::Arc;

use mixprops_schema::{ConformanceLevel, Description, SchemaPublic, View};

use crate::engine::{Core, Patience};
use crate::{Capability, Error, ErrorCode, Outage, Peer, Result, Service};

/// One namespace, with records as maps. For structs, see [`Service::typed`].
///
/// A singleton's key is `""`, or its canonical key. Reads never wait for the disk; writes return
/// once they are durable.
#[derive(Clone)]
pub struct Namespace {
    pub(crate) service: Service,
    pub(crate) core: Arc<Core>,
}

impl Namespace {
    /// Its name within the service.
    pub fn name(&self) -> &str {
        &self.core.declaration.name
    }

    /// Why it refuses writes, if it does.
    pub fn outage(&self) -> Option<Outage> {
        self.core.state.read().outage.clone()
    }

    /// Its schema. The public view leaves out secret fields and secret validators.
    pub fn describe(&self, view: View) -> Result<Description> {
        let declaration = &self.core.declaration;
        let capability = if view == View::Public {
            Capability::Describe
        } else {
            Capability::DescribeFull
        };
        self.admit(capability, ConformanceLevel::L1)?;
        if view == View::Public && declaration.schema_public == SchemaPublic::Deny {
            let message = format!("the schema of {} has no public view", self.core.qualified);
            return Err(Error::new(ErrorCode::AuthDenied, message));
        }
        Ok(declaration.describe(view))
    }

    /// Comes before any other check, since those could reveal a record.
    pub(crate) fn admit(&self, capability: Capability, needs: ConformanceLevel) -> Result<()> {
        let Some(peer) = &self.service.peer else {
            return Ok(());
        };
        let core = &self.core;
        if !core.auth.allows(peer, capability) {
            let message = format!(
                "uid {} lacks the capability {}",
                peer.uid(),
                capability.name(&core.qualified)
            );
            return Err(Error::new(ErrorCode::AuthDenied, message));
        }
        let level = core
            .declaration
            .conformance_level
            .min(self.service.conformance_level());
        crate::service::require_level(&core.qualified, level, needs)
    }

    /// The key as it is stored.
    pub(crate) fn stored_key<'a>(&'a self, key: &'a str) -> Result<&'a str> {
        let qualified = &self.core.qualified;
        match self.core.declaration.schema.canonical_key() {
            Some(canonical) if key.is_empty() || key == canonical => Ok(canonical),
            Some(_) => Err(Error::invalid(format!(
                "{qualified} is a singleton, so it takes no key"
            ))),
            None if key.is_empty() => Err(Error::invalid(format!(
                "{qualified} is a collection, so it needs a key"
            ))),
            None if key.len() > mixprops_schema::MAX_KEY_BYTES => {
                Err(self.core.declaration.schema.check_key(key).into())
            }
            None => Ok(key),
        }
    }
}

impl Core {
    /// Takes in a hand edit now, so that a hook is not shown a record that is out of date.
    pub(crate) fn catch_up(&self) -> Result<()> {
        match self.store.lock().as_mut() {
            Some(owned) => {
                (self.refresh(&mut *owned.store, Patience::Wait)).map_err(Error::storage)
            }
            None => Ok(()),
        }
    }

    /// Whether `peer` must not learn that the namespace exists.
    pub(crate) fn is_hidden_from(&self, peer: &Peer) -> bool {
        self.declaration.schema_public == SchemaPublic::Deny
            && !peer.is_owner()
            && !self.auth.allows_anything(peer)
    }
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Namespace")
            .field(&self.core.qualified)
            .finish()
    }
}
