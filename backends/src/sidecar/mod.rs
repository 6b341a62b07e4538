//! A namespace's files: the operator's record file, and the private folder beside it.

mod authorship;
mod copies;
mod folder;
mod inventory;
mod locks;
mod losses;
mod notes;
mod owner;
mod ping;
mod placement;
mod record_file;
mod registration;
mod report;
mod vault;
mod vault_lines;

pub use authorship::{Author, Authorship};
pub use copies::CopyKind;
pub use folder::Sidecar;
pub use inventory::Inventory;
pub use locks::{CommitLock, Daemon};
pub(crate) use notes::Note;
pub use notes::{Acknowledgement, Refusal, RestoreRequest};
pub use owner::Owner;
pub(crate) use owner::StateFolder;
pub(crate) use placement::Placement;
pub(crate) use record_file::is_operators_to_fix;
pub use record_file::{FileContent, RecordFile};
pub use report::{BrokerState, FailedRun, Progress, Report, Reporter};
pub(crate) use vault::Keep;
pub use vault::Vault;
