//! What a namespace is, and what its daemon asks of its records.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_backends::{Batch, Clock, Origin};
use mixprops_reconcile::Subject;
use mixprops_schema::{Declaration, MAX_KEY_BYTES, SchemaVersion};

use super::state::State;
use super::validators::Validators;
use crate::api::{Error, ErrorCode, Result};

/// All of a namespace that does not change while it is open.
pub(crate) struct Rules {
    pub(crate) service: String,
    /// `<service>.<namespace>`
    pub(crate) qualified: String,
    pub(crate) state_dir: PathBuf,
    pub(crate) declaration: Arc<Declaration>,
    pub(crate) validators: Validators,
    pub(crate) migration: Option<Migration>,
    pub(crate) has_after_reconcile: bool,
    pub(crate) clock: Arc<dyn Clock>,
}

/// A daemon's function that changes a record that was stored under the given version.
pub(crate) type Migrate = Arc<
    dyn Fn(SchemaVersion, &mut Map) -> Result<(), Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync,
>;

pub(crate) struct Migration {
    pub(crate) run: Migrate,
    /// What was registered before this start, or else what is now.
    pub(crate) earlier: Declaration,
}

impl Rules {
    /// A batch with no change yet, on top of `state`.
    pub(crate) fn batch<'a>(&'a self, state: &'a State) -> Result<Batch<'a>> {
        let audit_key = state.audit_key.as_ref();
        let audit_key = audit_key
            .ok_or_else(|| Error::unavailable(format!("{} is not loaded", self.qualified)))?;
        Ok(Batch::new(
            &state.ledger,
            &self.declaration,
            audit_key,
            self.clock.timestamp(),
        ))
    }

    pub(crate) fn no_record(&self, key: &str) -> Error {
        let key = Value::from(&key[..key.floor_char_boundary(MAX_KEY_BYTES)]);
        Error::new(
            ErrorCode::NotFound,
            format!("{} has no record {key}", self.qualified),
        )
    }

    /// The namespace, for advice about it.
    pub(crate) fn subject<'a>(&'a self, file: Option<&'a Path>) -> Subject<'a> {
        Subject {
            name: &self.qualified,
            state_dir: &self.state_dir,
            file,
        }
    }

    /// The origin of what the daemon itself writes.
    pub(crate) fn own_origin(&self) -> Origin {
        let actor = format!("daemon:{}", self.service);
        Origin {
            actor,
            ..Origin::default()
        }
    }
}
