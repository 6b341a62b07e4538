//! Typed, versioned, audited state for a daemon, in plain files that an operator may also edit.
//!
//! ```
//! use mixprops::{EventKind, Property, Service};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Property, Serialize, Deserialize)]
//! struct Account {
//!     #[property(primary_key)]
//!     email: String,
//!     /// Mailbox size limit
//!     #[property(default = 500, min = 1)]
//!     quota_mb: u32,
//!     #[property(secret)]
//!     password_hash: Option<String>,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let state_dir = folder.path();
//! let service = Service::builder("maild", state_dir)
//!     .register(Account::spec("accounts"))
//!     .open()?;
//! let accounts = service.typed::<Account>("accounts")?;
//! let mut events = accounts.watch()?;
//!
//! // An operator adds a record by hand, and the daemon hears of it.
//! let file = state_dir.join("accounts.mix");
//! std::fs::write(&file, "\"ann@example.org\": { quota_mb: 900 }  # for the archive\n")?;
//! assert_eq!(events.next().unwrap()?.kind, EventKind::Reconciled);
//!
//! // The daemon's write changes only the bytes of that value, and a first line of its own.
//! accounts.update("ann@example.org", |account| account.quota_mb += 100)?;
//! assert_eq!(
//!     std::fs::read_to_string(&file)?.split_once('\n').unwrap().1,
//!     "\"ann@example.org\": { quota_mb: 1000 }  # for the archive\n",
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Service`] owns a state folder and has namespaces, each declared by a [`NamespaceSpec`].
//! [`Typed`] gives a namespace's records as structs, and [`Namespace`] as maps, with every verb of
//! the wire. All are synchronous, `Send` and `Sync`. `mixprops-bus` serves a service on a socket.
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `sqlite` | on | [`Storage::Sqlite`], with SQLite compiled in |
//! | `tokio` | off | awaitable writes, such as `Typed::update_async` |

mod api;
mod applier;
mod auth;
mod engine;
mod flat;
mod hooks;
mod namespace;
mod service;
mod typed;
mod watch;

pub use mixdata::{self, Map, Path as FieldPath, Value};
pub use mixprops_admin::{ExportOptions, RecordDiff};
pub use mixprops_backends::{BrokerState, Change, Lifecycle, Timestamp};
pub use mixprops_derive::Property;
#[doc(hidden)]
pub use mixprops_schema as __schema;
pub use mixprops_schema::{
    CardinalityKind, ConformanceLevel, DeleteMode, Description, ExternalEditPolicy, Field,
    FieldType, LifecycleMode, PropertyType, ReplayWindow, SchemaPublic, SchemaVersion, StaleSaves,
    Storage, SubscribePayload, UnknownFields, View, Violation,
};

pub use api::{
    ApplyOptions, ApplyReply, AuditEvent, Completion, DeleteReply, Error, ErrorCode, EventKind,
    ExportReply, GetOptions, GetReply, HookResult, ListOptions, ListReply, ListedRecord, MAX_OPS,
    Op, OpResult, Outage, OutageKind, PathEvent, RecordEvent, Result, ServiceEvent, SetReply,
    TransactOptions, TransactReply, ValidateReply, WriteOptions,
};
pub use auth::{AuthPolicy, Capability, Peer};
pub use engine::Records;
pub use flat::{Leaf, PathDescription};
pub use namespace::Namespace;
#[doc(hidden)]
pub use namespace::UnmadeEvent;
pub use service::{HookCall, NamespaceSpec, Property, Service, ServiceBuilder};
#[doc(hidden)]
pub use typed::Staged;
pub use typed::{Current, Transacted, Transaction, Typed, Versioned};
pub use watch::{Watch, WatchStream};
