//! The verbs of one namespace.

mod applied;
mod apply;
#[cfg(feature = "tokio")]
mod awaitable;
mod commit;
mod dropped_secrets;
mod export;
mod hosted;
mod list;
mod read;
mod transact;
mod write;

use std::fmt;
use std::sync::Arc;

use mixprops_schema::{ConformanceLevel, Description, SchemaPublic, View};

use crate::api::{Error, ErrorCode, Outage, Result};
use crate::auth::{Capability, Peer, require_level};
use crate::engine::{Published, Rules};
pub use hosted::UnmadeEvent;
pub(crate) use hosted::{Hosted, Present, to_auditor, to_watcher};

/// One namespace, with records as maps. For structs, see [`Service::typed`](crate::Service::typed).
///
/// A singleton's key is `""`, or its canonical key. Reads never wait for the disk; writes return
/// once they are durable.
#[derive(Clone)]
pub struct Namespace {
    pub(crate) hosted: Arc<Hosted>,
    /// `None` for the daemon itself, which may do anything.
    pub(crate) peer: Option<Peer>,
    /// Keeps the service open.
    pub(crate) _service: Option<Arc<dyn Send + Sync>>,
}

impl Namespace {
    /// Its name within the service.
    pub fn name(&self) -> &str {
        &self.rules().declaration.name
    }

    /// Why it refuses writes, if it does.
    pub fn outage(&self) -> Option<Outage> {
        self.published().read().outage.clone()
    }

    /// Its schema. The public view leaves out secret fields and secret validators.
    pub fn describe(&self, view: View) -> Result<Description> {
        let declaration = &self.rules().declaration;
        let capability = if view == View::Public {
            Capability::Describe
        } else {
            Capability::DescribeFull
        };
        self.admit(capability, ConformanceLevel::L1)?;
        if view == View::Public && declaration.schema_public == SchemaPublic::Deny {
            let message = format!(
                "the schema of {} has no public view",
                self.rules().qualified
            );
            return Err(Error::new(ErrorCode::AuthDenied, message));
        }
        Ok(declaration.describe(view))
    }

    /// Comes before any other check, since those could reveal a record.
    pub(crate) fn admit(&self, capability: Capability, needs: ConformanceLevel) -> Result<()> {
        let Some(peer) = &self.peer else {
            return Ok(());
        };
        let qualified = &self.rules().qualified;
        if !self.hosted.auth.allows(peer, capability) {
            let message = format!(
                "{} lacks the capability {}",
                peer.describe(),
                capability.name(qualified)
            );
            return Err(Error::new(ErrorCode::AuthDenied, message));
        }
        require_level(qualified, self.hosted.level, needs)
    }

    /// Ends the work for a peer who has gone.
    fn require_listener(&self) -> Result<()> {
        match self.peer.as_ref().is_some_and(Peer::has_hung_up) {
            true => Err(Error::unavailable("the caller has hung up")),
            false => Ok(()),
        }
    }

    pub(crate) fn rules(&self) -> &Rules {
        self.hosted.rules()
    }

    pub(crate) fn published(&self) -> &Published {
        self.hosted.published()
    }

    /// The key as it is stored.
    pub(crate) fn stored_key<'a>(&'a self, key: &'a str) -> Result<&'a str> {
        let qualified = &self.rules().qualified;
        match self.rules().declaration.schema.canonical_key() {
            Some(canonical) if key.is_empty() || key == canonical => Ok(canonical),
            Some(_) => Err(Error::invalid(format!(
                "{qualified} is a singleton, so it takes no key"
            ))),
            None if key.is_empty() => Err(Error::invalid(format!(
                "{qualified} is a collection, so it needs a key"
            ))),
            None if key.len() > mixprops_schema::MAX_KEY_BYTES => {
                Err(self.rules().declaration.schema.check_key(key).into())
            }
            None => Ok(key),
        }
    }
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Namespace")
            .field(&self.rules().qualified)
            .finish()
    }
}
