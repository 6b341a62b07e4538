//! What goes into the verbs and what comes out: options, replies, events and errors.

mod error;
mod events;
mod json_size;
mod options;
mod outage;
mod projection;
mod replies;
mod transaction;
mod wire_lifecycle;
mod wire_ops;

pub(crate) use error::fit_to_show;
pub use error::{Error, ErrorCode, HookResult, Result};
pub use events::{AuditEvent, EventKind, PathEvent, RecordEvent, ServiceEvent};
pub(crate) use json_size::json_size;
pub use options::{GetOptions, ListOptions, WriteOptions};
pub use outage::{Outage, OutageKind};
pub(crate) use projection::{Selection, project};
pub use replies::{
    Completion, DeleteReply, ExportReply, GetReply, ListReply, ListedRecord, SetReply,
    ValidateReply,
};
pub(crate) use transaction::OpKind;
pub use transaction::{
    ApplyOptions, ApplyReply, MAX_OPS, Op, OpResult, TransactOptions, TransactReply,
};
